"""A clock for regression runs that other processes disturb little."""

import time
from pathlib import Path

# Linux's second field here is the time that this thread has waited for a core, in nanoseconds.
STATISTICS = Path("/proc/thread-self/schedstat")


def waited():
    return int(STATISTICS.read_bytes().split()[1])


def wall_less_waiting():
    """Unlike processor time, this counts sleeps, locks and reads of files."""
    while True:
        before, now = waited(), time.perf_counter_ns()
        if waited() == before:
            return (now - before) / 1e9


seconds = wall_less_waiting if STATISTICS.exists() else time.perf_counter
