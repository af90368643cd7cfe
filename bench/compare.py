"""Fails if the working tree is slower than a revision: `compare.py REVISION [FILE ...]`.

Each round times both builds in fresh processes, in an order that a coin picks. The working tree
loses a round if it takes over `TOLERANCE` times as long as the revision. Unless it really is that
much slower, it loses no more often than it wins, however busy the machine is. `fastgen.gate` tests
that, and rounds go on for the benchmarks that it cannot yet decide.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import defaultdict
from statistics import median

from run import BENCH, RESULTS, benchmark_files, run_pytest
from table import duration

import fastgen

TOLERANCE = 1.1
FALSE_ALARMS = 0.05
# A benchmark may be called slower only after these rounds, which share FALSE_ALARMS.
LOOKS = (12, 20, 30, 45)
# The chance, at each round, of clearing a benchmark that is slower.
MISSES = 0.02
ROOT = BENCH.parent
COMPILED = ["setup.py", *(f"src/*.{suffix}" for suffix in ("pyx", "pxd", "pxi", "c", "h"))]


def git(*arguments, check=True):
    done = subprocess.run(["git", *arguments], cwd=ROOT, stdout=subprocess.PIPE)
    if check and done.returncode:
        sys.exit(f"git {' '.join(arguments)} failed")
    return done


def built(revision):
    """A built copy of `revision`, which is kept for the next run."""
    commit = git("rev-parse", "--verify", f"{revision}^{{commit}}").stdout.decode().strip()
    directory = RESULTS / "builds" / f"{commit}-{sys.implementation.cache_tag}"
    if (directory / "built").exists():
        return directory
    directory.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x"], input=git("archive", commit).stdout, cwd=directory, check=True)
    if git("diff", "--quiet", commit, "--", *COMPILED, check=False).returncode:
        print(f"Compiling {revision}", file=sys.stderr)
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
    else:
        for library in (ROOT / "src").rglob("*.so"):
            shutil.copy(library, directory / library.relative_to(ROOT))
    (directory / "built").touch()
    return directory


def time_build(directory, targets, output):
    """{benchmark: seconds} for the build in `directory`, on the working tree's benchmarks."""
    paths = os.pathsep.join(map(str, [directory / "src", BENCH]))
    environment = {"PYTHONPATH": paths, "BENCH_PEERS": "0", "BENCH_THREADS": "1"}
    # The clock takes tens of microseconds to read, so each reading spans a millisecond of calls.
    timing = ["--benchmark-timer=clock.seconds", "--benchmark-min-time=0.001"]
    options = [*timing, "--continue-on-collection-errors"]
    done = run_pytest([*targets, *options], output, environment, seconds=0.1)
    if done.returncode and directory == ROOT:  # The revision may lack a new function.
        sys.exit(done.stdout + done.stderr)
    saved = output.read_text("utf-8") if output.exists() else ""
    records = json.loads(saved)["benchmarks"] if saved else []
    return {record["fullname"]: record["stats"]["min"] for record in records}


def verdict(pairs, benchmarks):
    """The verdict on one of this many benchmarks, from its (old, new) times so far."""
    lost = [new > TOLERANCE * old for old, new in pairs]

    def test(delta):
        won = [not each for each in lost]
        return fastgen.gate(lost, won, margin=0, higher_is_better=False, delta=delta).verdict

    if len(pairs) in LOOKS and test(FALSE_ALARMS / (benchmarks * len(LOOKS))) == "fail":
        return "SLOWER"
    return "not slower" if test(MISSES) == "pass" else "inconclusive"


def compare(timer, targets):
    """{benchmark: (verdict, pairs of times)}. `timer(side, targets, round)` times one build."""
    pairs, verdicts = defaultdict(list), {}
    for number in range(1, LOOKS[-1] + 1):
        times = {side: timer(side, targets, number) for side in random.sample(["old", "new"], 2)}
        shared = [name for name in times["new"] if name in times["old"]]
        if not shared:
            sys.exit("no benchmark ran on both builds")
        for name in shared:
            pairs[name].append((times["old"][name], times["new"][name]))
        verdicts |= {name: verdict(pairs[name], len(pairs)) for name in shared}
        targets = [name for name in shared if verdicts[name] == "inconclusive"]
        if not targets:
            break
    return {name: (verdicts[name], pairs[name]) for name in pairs}


def main(revision, *names):
    builds = {"old": built(revision), "new": ROOT}
    kept = RESULTS / "compare"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir()

    def timer(side, targets, number):
        print(f"Round {number}, {side}: {len(targets)} to time", file=sys.stderr)
        return time_build(builds[side], targets, kept / f"{number:02}-{side}.json")

    results = compare(timer, benchmark_files(names))
    summary = {name: {"verdict": said, "seconds": pairs} for name, (said, pairs) in results.items()}
    (kept / "verdicts.json").write_text(json.dumps(summary, indent=1), "utf-8")
    for name, (said, pairs) in results.items():
        old, new = (duration(median(side)) for side in zip(*pairs, strict=True))
        ratio = median(new / old for old, new in pairs)
        print(f"{old:>9} -> {new:>9}  {ratio:5.2f}  {len(pairs):2} rounds  {said:12}  {name}")
    verdicts = [said for said, _ in results.values()]
    print(
        f"{verdicts.count('SLOWER')} slower than {revision} by over {TOLERANCE - 1:.0%}, "
        f"{verdicts.count('not slower')} not slower, {verdicts.count('inconclusive')} inconclusive."
        f" The times are in {os.path.relpath(kept)}."
    )
    return "SLOWER" in verdicts


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
