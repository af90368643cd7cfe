"""Keeps pickles readable as the source moves.

A pickle names the module of each class. Public classes name their public module, which never moves.
Release 0.1.0 named private modules, and those that have since gone are looked up in `MOVED`.
"""

import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {"fastgen._certify": "fastgen", "fastgen._certify._certificate": "fastgen"}


def publish(module: str, values: Iterable[object]) -> None:
    """Make the classes among `values` name the public `module` as their home."""
    for value in values:
        if isinstance(value, type) and "._" in value.__module__:
            value.__module__ = module


class _MovedModules:
    """The last resort of `import`: a module that reads its names from their new home."""

    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, cls, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        home = import_module(MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(home, name)


sys.meta_path.append(_MovedModules)
