"""Finds sup_f Σ ε_i f(x_i) for batch after batch of signs, in bounded memory."""

import math
import operator
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastgen._util.arguments import require_memory
from fastgen._util.arrays import Floats
from fastgen._util.parallel import Workers, chunk_size, is_executor, map_kernel, thread_count
from fastgen._util.progress import progress_bar
from fastgen.rademacher._signs import SPAN, Batch, OrderedBatch, RandomBatch

Job: TypeAlias = Callable[[], Any]

# Shorter jobs spend their time holding the interpreter's lock, and gain nothing from threads.
_THREADED_JOB_SECONDS = 2e-4
# The relative error that we allow in numbers that the caller computed, perhaps in float32.
ROUNDING = 1e-6


def unit_for(magnitude: float) -> float:
    """A power of two near `magnitude`, by which division is exact."""
    return math.ldexp(1.0, max(-1022, math.frexp(magnitude)[1] - 1))


def cuts(total: int, most: int) -> list[slice]:
    """The fewest equal slices of `range(total)` that are at most `most` long."""
    count = -(-total // most)
    return [slice(k * total // count, (k + 1) * total // count) for k in range(count)]


class Search:
    """A class of functions, ready for signs. Its results never depend on the workers.

    Rad does not change when one vector is subtracted from every function, so a search may centre
    its class. Suprema are counted in multiples of `unit`, which keeps their squares finite.
    """

    n: int
    unit = 1.0
    # The Euclidean norm, in units, of per-example bounds on the centred |f(x_i)|, if it is known.
    spread: float | None
    # No |f(x_i)| is greater, for classes that hold -f along with f.
    magnitude = 0.0
    # Whether ε and -ε have the same supremum.
    is_symmetric = False
    is_lower_estimate = False
    # No centred |f(x_i)| is greater. Only a lower estimate needs it.
    reach = math.inf
    # The examples' pandas index, if it is known.
    index: Any = None
    # What the results take on trust, beyond the numbers that were read.
    assumes = ""
    random_batch = 1024
    ordered_batch = 4096
    jobs_per_batch: int
    # Rough and fixed: it picks thread counts and refuses long enumerations.
    seconds_per_draw: float

    def jobs(self, batch: Batch) -> Iterator[Job]:
        """`jobs_per_batch` calls, which can be pickled, that each take milliseconds."""
        raise NotImplementedError

    def combine(self, results: Iterator[Any]) -> Floats:
        """One batch's suprema, from the results of its jobs, which must not be changed."""
        raise NotImplementedError

    def as_losses(self, low: float, high: float) -> "Search":
        """This class, checked to lie in [low, high] and centred to within half that width."""
        if not self.magnitude * (1 - ROUNDING) <= min(-low, high):
            raise ValueError(
                f"F takes values from {-self.magnitude:.8g} to {self.magnitude:.8g}, outside "
                f"loss_range [{low}, {high}]; for a class of predictors, give lipschitz="
            )
        return self

    def sample(self, draws: int, seed: bytes, workers: Workers, progress: bool | None) -> Floats:
        """The suprema for `draws` random sign vectors."""
        size = self.random_batch
        is_lone_job = draws <= size and self.jobs_per_batch == 1
        if is_lone_job and progress is None and not is_executor(workers):
            # Scheduling it would take as long as a small table's own work.
            return self.combine(map(operator.call, self.jobs(RandomBatch(self.n, draws, seed, 0))))
        require_memory(16 * draws, f"draws={draws}")
        batches = (
            RandomBatch(self.n, min(size, draws - first), seed, first // size)
            for first in range(0, draws, size)
        )
        return np.concatenate(list(self._suprema(batches, size, draws, workers, progress)))

    def exact_seconds(self) -> float:
        """The rough cost of `exact_mean`."""
        return 2.0 ** (self.n - self.is_symmetric) * self.seconds_per_draw

    def exact_mean(self, workers: Workers, progress: bool | None) -> float:
        """The mean supremum over all sign vectors."""
        draws = 1 << (self.n - self.is_symmetric)
        size = min(draws, self.ordered_batch)
        batches = (OrderedBatch(self.n, size, first) for first in range(0, draws, size))
        suprema = self._suprema(batches, size, draws, workers, progress)
        return math.fsum(values.sum() / draws for values in suprema)

    def _suprema(
        self,
        batches: Iterable[Batch],
        size: int,
        draws: int,
        workers: Workers,
        progress: bool | None,
    ) -> Iterator[Floats]:
        count = -(-draws // size)
        jobs = (job for batch in batches for job in self.jobs(batch))
        total = count * self.jobs_per_batch
        results = self._run(jobs, total, draws * self.seconds_per_draw, workers)
        with closing(results), progress_bar(progress, total, "job") as advance:

            def next_result() -> Any:
                result = next(results)
                advance(1)
                return result

            for _ in range(count):
                yield self.combine(next_result() for _ in range(self.jobs_per_batch))

    def _run(
        self, jobs: Iterable[Job], count: int, seconds: float, workers: Workers
    ) -> Generator[Any, None, None]:
        threads_pay = count > 1 and seconds > count * _THREADED_JOB_SECONDS
        return map_kernel(operator.call, jobs, seconds if threads_pay else 0.0, workers)


class TableSearch(Search):
    """A search with one job for each span of rows and run of columns.

    With one span, a job keeps only the best score of each draw. With several, it returns the score
    of every column in its run, and these are added up in order before the best is taken.
    """

    merge: np.ufunc = np.maximum

    def cut(self, n: int, m: int, columns: int) -> None:
        """Cut an (n, m) table into runs of at most `columns`."""
        self.n = n
        self.spans = [slice(start, min(n, start + SPAN)) for start in range(0, n, SPAN)]
        self.runs = cuts(m, columns)
        self.jobs_per_batch = len(self.spans) * len(self.runs)

    def run_for(self, m: int, least: int, threads: int | None) -> int:
        """The columns to a job, at least `least`, where no cut can change the best score."""
        if m <= least:
            return least
        seconds = self.seconds_per_draw * self.random_batch
        return max(least, chunk_size(m, seconds, thread_count(threads, seconds)))

    def job(self, batch: Batch, rows: slice, columns: slice) -> Job:
        raise NotImplementedError

    def reduce(self, scores: NDArray[Any]) -> Floats:
        """One value for each draw, from one run's scores summed over the spans."""
        raise NotImplementedError

    def jobs(self, batch: Batch) -> Iterator[Job]:
        return (self.job(batch, rows, columns) for columns in self.runs for rows in self.spans)

    def combine(self, results: Iterator[Any]) -> Floats:
        merged = self._next_run(results)
        for _ in self.runs[1:]:
            merged = self.merge(merged, self._next_run(results))
        return merged

    def _next_run(self, results: Iterator[Any]) -> Floats:
        scores = next(results)
        for _ in self.spans[1:]:
            scores = scores + next(results)  # Not in place: Dask gives equal jobs one result.
        return self.reduce(scores)
