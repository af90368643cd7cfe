"""Public classes name their public module, so that pickles outlive moves in the source."""

import doctest
from importlib import import_module

import pytest

PACKAGES = ["", ".concentration", ".hypercube", ".rademacher", ".regression", ".surrogates"]
MODULES = [import_module(f"fastgen{package}") for package in PACKAGES]
CLASSES = {
    f"{module.__name__}.{name}": (module, getattr(module, name))
    for module in MODULES
    for name in module.__all__
    if isinstance(getattr(module, name), type)
}


@pytest.mark.parametrize("path", CLASSES)
def test_a_class_names_its_public_module_and_its_examples_hold(path):
    module, kind = CLASSES[path]
    assert f"{kind.__module__}.{kind.__qualname__}" == path
    # --doctest-modules passes over a class that names another module than its file's.
    names = {name: getattr(module, name) for name in module.__all__}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(kind, module=False, globs=names):
        assert runner.run(example).failed == 0
