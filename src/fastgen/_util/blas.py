"""Runs work with BLAS and OpenMP held to one thread.

Trials always run this way, even one at a time: the thread count changes the order of sums, and so
the results. Some libraries keep a count for each thread, which each caller sets and restores for
itself. Others keep one for the process, which is restored when the last caller leaves.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

R = TypeVar("R")

_lock = threading.RLock()
_holders: list[int] = []
_process_counts: list[tuple[Any, int]] = []
_scanned: tuple[int, Any] = (0, None)


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.RLock()
    _holders[:] = [holder for holder in _holders if holder == threading.get_ident()]


os.register_at_fork(after_in_child=_forget_other_threads)


def _controller() -> Any:
    """The loaded libraries. A scan takes milliseconds, so only an import prompts another."""
    global _scanned
    if _scanned[0] != len(sys.modules):
        from threadpoolctl import ThreadpoolController

        _scanned = len(sys.modules), ThreadpoolController()
    return _scanned[1]


def _is_per_thread(library: Any) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api in ("openmp", "mkl") or (
        library.internal_api == "openblas" and layer == "openmp"
    )


def _set(controller: Any, library: Any, count: int) -> None:
    # threadpoolctl ignores other threads until the first to set a count leaves a `with` block.
    # Another thread may be the one to restore, so leave a block that itself restores nothing.
    with controller.select(user_api=[]).limit():
        library.set_num_threads(count)


@contextmanager
def one_thread() -> Iterator[Any]:
    """Hold the libraries that are loaded now to one thread, and yield their controller."""
    controller, me = _controller(), threading.get_ident()
    own_counts: list[tuple[Any, int]] = []
    _holders.append(me)
    try:
        with _lock:
            for library in controller.lib_controllers:
                if (count := library.get_num_threads() or 1) > 1:
                    saved = own_counts if _is_per_thread(library) else _process_counts
                    saved.append((library, count))
                    _set(controller, library, 1)
        yield controller
    finally:
        with _lock:
            _holders.remove(me)
            for saved in [own_counts] if _holders else [own_counts, _process_counts]:
                while saved:
                    _set(controller, *saved.pop())


def on_one_thread(work: Callable[[], R]) -> R:
    """`work()`, which must be repeatable: it runs again if it loads a library, which ran free."""
    while True:
        with one_thread() as controller:
            result = work()
        if len(_controller()) == len(controller):
            return result
