"""Times the functions that read data, over widths, kinds of input and sizes, for slow corners.

`survey.py [PATTERN]` prints nanoseconds for each 8 bytes of input, beside a bare read, and how much
longer ten times the input takes. BENCH_THREADS and FASTGEN_BACKEND choose the setting.
"""

import re
import sys
import timeit
from functools import partial
from pathlib import Path

from harness import THREADS, sized  # isort: skip

import numpy as np
import pandas as pd

import fastgen
import fastgen.numba as compiled
from fastgen import hypercube as hc
from fastgen import rademacher

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import c_api
from cases import sample_of_kind

WORDS = sized([1_600, 100_000, 1_000_000, 10_000_000], [200, 2_000])
SPREAD = {"workers": THREADS}
OUT = np.empty(3)

OF_SAMPLES = {
    "bare read": lambda S, k: np.bitwise_or.reduce(S.words, axis=None),
    "draw": lambda S, k: hc.Sample.draw(S.d, S.n, 0, **SPREAD),
    "labels": lambda S, k: S.labels(**SPREAD),
    "antipodes": lambda S, k: S.antipodes(**SPREAD),
    "to_bits": lambda S, k: S.to_bits(),
    "has_antipode": lambda S, k: S.has_antipode(**SPREAD),
    "risks": partial(hc.risks, **SPREAD),
    "risks from Numba": lambda S, k: compiled.risks(S.words, S.d, k),
    "risks from C": lambda S, k: c_api.call("risks", S.words, S.n, S.d, k, OUT),
    "sup_deviation": partial(hc.sup_deviation, **SPREAD),
    "analyze": partial(hc.analyze, **SPREAD),
    "worst_case_sample": hc.worst_case_sample,
    "predict": lambda S, k: hc.Interpolator(S).predict(S, **SPREAD),
    "Tracker": hc.Tracker,
    "simulate": lambda S, k: hc.simulate(S.d, S.n, k, 1, 0, **SPREAD),
}
OF_TABLES = {
    "from_bits": partial(hc.Sample.from_bits, **SPREAD),
    "BitMatrix": partial(fastgen.BitMatrix, **SPREAD),
    "certify": partial(fastgen.certify, **SPREAD),
    "compare": partial(fastgen.compare, higher_is_better=False, **SPREAD),
    "estimate": partial(rademacher.estimate, draws=100, rng=0, **SPREAD),
    "bound": partial(rademacher.bound, loss_range=(0, 1), draws=100, rng=0, **SPREAD),
    "Stumps": lambda X: rademacher.estimate(rademacher.Stumps(X), draws=100, rng=0, **SPREAD),
    "LinearBall": lambda X: rademacher.estimate(
        rademacher.LinearBall(X), draws=100, rng=0, **SPREAD
    ),
}


def sample_input(kind, width, words):
    return sample_of_kind(kind, 32 * width - 1, words // width), 5


def table_input(kind, columns, words):
    cells = words * (8 if kind == "bool" else 1)
    bits = np.random.default_rng(0).integers(2, size=(-(-cells // columns), columns), dtype=bool)
    table = bits if kind == "bool" else bits.astype(float)
    return (pd.DataFrame(table) if kind == "frame" else table,)


def report(calls, make, kinds, widths, pattern):
    for kind in kinds:
        for width in widths:
            labels = {name: f"{name}, {kind}, {width}" for name in calls}
            wanted = {name: label for name, label in labels.items() if re.search(pattern, label)}
            inputs = [make(kind, width, words) for words in WORDS] if wanted else []
            for name, label in wanted.items():
                timers = (partial(calls[name], *arguments) for arguments in inputs)
                seconds = [min(timeit.repeat(timer, number=1, repeat=3)) for timer in timers]
                costs = "".join(
                    f"{1e9 * s / words:11.2f}" for s, words in zip(seconds, WORDS, strict=True)
                )
                print(f"{label:38}{costs}{seconds[-1] / seconds[-2]:9.1f}")


def main(pattern=""):
    print(f"{'function, input, width':38}{''.join(f'{words:11,}' for words in WORDS)}   growth")
    report(
        OF_SAMPLES,
        sample_input,
        ["uniform", "crowded", "sorted", "all equal"],
        [1, 2, 3, 16, 100],
        pattern,
    )
    report(OF_TABLES, table_input, ["bool", "float", "frame"], [2, 64, 1024], pattern)


if __name__ == "__main__":
    main(*sys.argv[1:])
