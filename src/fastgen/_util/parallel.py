"""The two ways to run work side by side.

- Kernels go through `run_kernel` or `map_kernel`. There `workers` is a cap, and work that is too
  small to pay for a thread stays serial.
- Users' code goes through `map_tasks`. Its cost is unknown, so `workers` is obeyed.

Threads start and end within each call, so nothing is left to hang after `fork`. Callers cut work
into pieces of tens of milliseconds, and Ctrl-C is seen between two pieces.
"""

import itertools
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from fastgen._util import costs
from fastgen._util.arguments import whole
from fastgen._util.progress import progress_bar
from fastgen._util.system import usable_cores

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")
Workers: TypeAlias = "int | Executor | None"

_MAX_THREADS = 1024
# How far the workers may run ahead of the results that have been read, which bounds memory.
_AHEAD_ON_EXECUTOR, _AHEAD_PER_THREAD = 1024, 8
# Waking now and then lets Ctrl-C through even if the signal landed on another thread.
_POLL_SECONDS = 0.05


def available_threads() -> int:
    """The cores that affinity and `OMP_NUM_THREADS` allow."""
    # OpenMP allows a list, one count for each level of nesting.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(usable_cores(), (limit.isdecimal() and int(limit)) or _MAX_THREADS)


def is_executor(workers: Workers) -> bool:
    """Whether `workers` is an Executor. Its module is slow to import, and whoever made one has."""
    return isinstance(workers, getattr(sys.modules.get("concurrent.futures"), "Executor", ()))


def thread_count(workers: int | None, seconds: float) -> int:
    """Threads for a kernel that takes about `seconds` on one: those that pay, up to `workers`."""
    if workers is not None:
        most = whole("workers", workers, 1, _MAX_THREADS)
        return int(max(1, min(most, seconds / costs.REQUESTED_THREAD)))
    if seconds < 2 * costs.THREAD:
        return 1
    return int(min(available_threads(), seconds / costs.THREAD))


def chunk_size(total: int, seconds: float, threads: int) -> int:
    """Items to a chunk, for work whose result does not depend on where it is cut."""
    chunks = max(math.ceil(seconds / costs.CHUNK), 1 if threads == 1 else 2 * threads)
    return max(1, -(-total // chunks))


def run_kernel(
    task: Callable[[int, int], R],
    total: int,
    seconds: float,
    workers: int | None,
    *,
    chunk: int | None = None,
    progress: bool | None = False,
    unit: str = "it",
) -> list[R]:
    """`task(start, stop)` for each chunk of `range(total)`, which takes about `seconds` in all.

    Give `chunk` if the result depends on where the range is cut.
    """
    threads = thread_count(workers, seconds)
    size = chunk or chunk_size(total, seconds, threads)
    if total <= size and not progress:
        return [task(0, total)]
    starts, results = range(0, total, size), []
    threads = min(threads, max(len(starts), 1))
    parts = _map(lambda start: task(start, min(start + size, total)), starts, threads, None)
    with progress_bar(progress, total, unit) as advance, closing(parts):
        for start, part in zip(starts, parts, strict=True):
            results.append(part)
            advance(min(size, total - start))
    return results


def map_kernel(
    task: Callable[[T], R], items: Iterable[T], seconds: float, workers: Workers
) -> Generator[R, None, None]:
    """`map_tasks` for a kernel whose items take about `seconds` in all."""
    capped: Any = workers
    return _map(task, items, capped if is_executor(capped) else thread_count(capped, seconds), None)


def map_tasks(
    task: Callable[[T], R], items: Iterable[T], workers: Workers
) -> Generator[R, None, None]:
    """Yield `task(item)` in order, from `workers` threads (None is one) or from an Executor.

    The error raised is that of the first item to fail. Close the iterator to cancel the rest.
    Never change a result in place: Dask gives equal tasks one shared result.
    """
    return _map(task, items, workers, _POLL_SECONDS)


def _map(
    task: Callable[[T], R], items: Iterable[T], workers: Workers, patience: float | None
) -> Generator[R, None, None]:
    """After Ctrl-C, wait `patience` seconds for the tasks under way.

    A user's fit may take minutes. A kernel may still be reading a buffer, so it is awaited (None).
    """
    given: Any = workers
    if is_executor(given):
        return _on_executor(task, items, given)
    threads = 1 if given is None else whole("workers", given, 1, _MAX_THREADS)
    if threads == 1:
        return (task(item) for item in items)
    return _Team(task, items, threads).results(patience)


class _Team(Generic[T, R]):
    """The calling thread and its helpers, each of which takes the next item when it is free."""

    def __init__(self, task: Callable[[T], R], items: Iterable[T], threads: int) -> None:
        self._task, self._items, self._threads = task, iter(items), threads
        self._changed = threading.Condition(threading.Lock())
        self._done: dict[int, tuple[Any, BaseException | None]] = {}
        self._taken = self._read = 0
        self._has_more = True

    def _work_once(self) -> bool:
        """Run the next item. False if there is none, or if too many results are unread."""
        number = None
        try:
            with self._changed:
                if not (self._has_more and self._has_room()):
                    return False
                number = self._taken
                self._taken += 1
                taken = list(itertools.islice(self._items, 1))
                if not taken:
                    self._taken, self._has_more = number, False
                    return False
            outcome: tuple[Any, BaseException | None] = self._task(taken[0]), None
        except BaseException as error:
            is_interrupt = isinstance(error, KeyboardInterrupt)
            if is_interrupt and threading.current_thread() is threading.main_thread():
                raise
            outcome, self._has_more = (None, error), False
        with self._changed:
            self._done[number] = outcome  # type: ignore[index]
            self._changed.notify_all()
        return True

    def _has_room(self) -> bool:
        return self._taken - self._read < _AHEAD_PER_THREAD * self._threads

    def _help(self) -> None:
        while self._has_more:
            if not self._work_once():
                with self._changed:
                    self._changed.wait_for(lambda: not self._has_more or self._has_room())

    def _next_outcome(self) -> tuple[Any, BaseException | None] | None:
        while True:
            if self._read in self._done or not self._work_once():
                with self._changed:
                    if self._read in self._done:
                        self._read += 1
                        self._changed.notify_all()
                        return self._done.pop(self._read - 1)
                    if self._read == self._taken and not self._has_more:
                        return None
                    self._changed.wait(_POLL_SECONDS)

    def results(self, patience: float | None) -> Generator[R, None, None]:
        helpers: list[threading.Thread] = []
        timeout = None
        try:
            for _ in range(self._threads - 1):
                helper = threading.Thread(target=self._help, name="fastgen")
                try:
                    helper.start()
                except RuntimeError:
                    break  # The system has no thread to spare; the others take its share.
                helpers.append(helper)
            while outcome := self._next_outcome():
                if outcome[1] is not None:
                    raise outcome[1]
                yield outcome[0]
        except KeyboardInterrupt:
            timeout = patience and patience / self._threads
            raise
        finally:
            with self._changed:
                self._has_more = False
                self._changed.notify_all()
            for helper in helpers:
                helper.join(timeout)
            # An error's traceback refers to this frame, and the cycle would keep buffers alive.
            outcome = None
            self._done.clear()


def _on_executor(
    task: Callable[[T], R], items: Iterable[T], executor: "Executor"
) -> Generator[R, None, None]:
    from concurrent.futures import wait

    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        while not pending[0].done():
            wait([pending[0]], _POLL_SECONDS)
        return pending.popleft().result()

    try:
        for item in items:
            pending.append(executor.submit(task, item))
            while pending and (len(pending) >= _AHEAD_ON_EXECUTOR or pending[0].done()):
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for future in pending:
            future.cancel()
