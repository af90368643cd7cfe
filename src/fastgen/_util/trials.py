"""Runs numbered trials on threads or an executor, with the same results and errors on each."""

import math
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, Generic, TypeAlias, TypeVar

from fastgen._util.blas import on_one_thread, one_thread
from fastgen._util.estimators import Estimator
from fastgen._util.parallel import Workers, map_tasks, thread_count
from fastgen._util.progress import progress_bar

R = TypeVar("R")
# A trial takes its number and a function to call before each fit, which may cancel it.
Trial: TypeAlias = Callable[[int, Callable[[], None]], R]

# Handing a task to a thread costs about 0.1 ms. Long runs get enough of them for a smooth bar.
_TASK_SECONDS, _MOST_PER_THREAD = 0.05, 256
# Each task carries the data to an executor, so large data go in fewer tasks.
_FEWEST_SENT, _MOST_SENT, _BYTES_SENT = 8, 256, 2**28
# Long enough to time trials, and a run that is long enough to afford trying threads.
_PROBE_SECONDS, _THREADED_SECONDS = 0.05, 0.5


def _survives_pickling(error: Exception) -> bool:
    try:
        return bool(pickle.loads(pickle.dumps(error)).__notes__ == error.__notes__)
    except Exception:
        return False


@dataclass(frozen=True)
class _Task(Generic[R]):
    """Runs a range of trials wherever it is called."""

    trial: Trial[R]
    unit: str
    sklearn_config: dict[str, Any] | None
    # None on a caller's executor, to which an event could not be sent.
    stop: threading.Event | None = None

    def __call__(self, numbers: range) -> list[R]:
        with self._settings():
            return on_one_thread(lambda: [self._run(number) for number in numbers])

    def _settings(self) -> Any:
        """scikit-learn's settings belong to a thread, so workers must be given the caller's."""
        if self.sklearn_config is not None:
            import sklearn

            if sklearn.get_config() != self.sklearn_config:
                return sklearn.config_context(**self.sklearn_config)
        return nullcontext()

    def _checkpoint(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise CancelledError

    def _run(self, number: int) -> R:
        try:
            return self.trial(number, self._checkpoint)
        except Exception as error:
            error.add_note(f"Raised in {self.unit} {number}, counting from 0.")
            # One would pass for the end of the trials; the other would break a process pool.
            if isinstance(error, StopIteration) or not (self.stop or _survives_pickling(error)):
                raise RuntimeError("".join(traceback.format_exception(error))) from None
            raise


def _split(numbers: range, parts: int) -> list[range]:
    size = max(1, -(-len(numbers) // parts))
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


@dataclass
class _Run(Generic[R]):
    """The trials done so far, and the ways to do more."""

    task: _Task[R]
    count: int
    advance: Callable[[int], None]
    results: list[R] = field(default_factory=list)

    def extend(self, task: _Task[R], count: int, executor: Executor | None, parts: int) -> None:
        numbers = range(self.count)[len(self.results) :][:count]
        with closing(map_tasks(task, _split(numbers, parts), executor)) as chunks:
            for chunk in chunks:
                self.results += chunk
                self.advance(len(chunk))

    def on_threads(self, count: int, threads: int, rounds: int = 1) -> float:
        """Do up to `count` more trials, in `rounds` tasks a thread, and return the time taken."""
        started, stop = perf_counter(), threading.Event()
        pool = ThreadPoolExecutor(threads, "fastgen") if threads > 1 else None
        try:
            self.extend(replace(self.task, stop=stop), count, pool, threads * rounds)
        finally:
            stop.set()
            if pool:  # Ctrl-C need not wait for the fits under way, and `stop` ends the rest.
                pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))
        return perf_counter() - started

    def finish(self, threads: int) -> None:
        """Do the rest of the trials. The first on each thread shows how many make a task."""
        seconds = self.on_threads(threads, threads) * (self.count - len(self.results)) / threads
        rounds = min(2 + int(seconds / _TASK_SECONDS), _MOST_PER_THREAD)
        self.on_threads(self.count, threads, rounds)

    def best_threads(self) -> int:
        """Time the first trials without threads and with them. Fits that hold the GIL lose."""
        spent, alone = 0.0, math.inf
        while spent < _PROBE_SECONDS and len(self.results) < self.count:
            seconds = self.on_threads(1, 1)
            spent, alone = spent + seconds, min(alone, seconds)
        remaining = alone * (self.count - len(self.results))
        if remaining < _THREADED_SECONDS:
            return 1
        threads = thread_count(None, remaining)
        probe = threads * -(-len(self.results) // threads)
        return threads if self.on_threads(probe, threads) < probe * alone else 1


def run_trials(
    trial: Trial[R],
    count: int,
    workers: Workers,
    progress: bool | None,
    *,
    callables: Iterable[object],
    data_bytes: int,
    unit: str = "trial",
) -> list[R]:
    """The results of `count` trials, in order.

    `callables` are the user's code in a trial, or None. A function may close over one model that
    it fits again and again, so by default threads run only estimators, which are copied.
    """
    sklearn = sys.modules.get("sklearn")
    task = _Task(trial, unit, sklearn.get_config() if sklearn else None)
    with progress_bar(progress, count, unit) as advance:
        run = _Run(task, count, advance)
        if isinstance(workers, Executor):
            parts = min(max(_BYTES_SENT // max(data_bytes, 1), _FEWEST_SENT), _MOST_SENT)
            run.extend(task, count, workers, parts)
        else:
            is_safe = all(isinstance(each, Estimator | None) for each in callables)
            with one_thread():
                given = 0 if workers is None else math.inf
                automatic = workers is None and is_safe
                run.finish(run.best_threads() if automatic else thread_count(workers, given))
    return run.results
