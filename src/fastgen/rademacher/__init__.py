"""Rademacher complexity of a class of functions on a sample, and the bounds that rest on it.

URad = E sup_f Σ ε_i f(x_i) over independent signs ε, and Rad = URad / n. A class is a table with
one row for each example and one column for each function, a `fastgen.BitMatrix`, a `LinearBall`,
a `KernelBall`, `Stumps`, a `FittedClassifier`, or any object that follows `FunctionClass`.

Inside, `_classes.as_search` turns each class into a `_search.Search`, which cuts the work on a
batch of signs (`_signs`) into jobs. `_complexity` and `_bound` only see the suprema that result.
`_margin` needs no signs: it bounds Rad in closed form.
"""

from fastgen._util import stored
from fastgen.rademacher._bound import Bound, bound
from fastgen.rademacher._classes import KernelBall, LinearBall, Stumps
from fastgen.rademacher._closed_forms import frobenius, khintchine, massart, union_rule
from fastgen.rademacher._complexity import estimate, exact
from fastgen.rademacher._custom import FittedClassifier, FunctionClass
from fastgen.rademacher._margin import MarginBound, margin_bound

__all__ = [
    "Bound",
    "FittedClassifier",
    "FunctionClass",
    "KernelBall",
    "LinearBall",
    "MarginBound",
    "Stumps",
    "bound",
    "estimate",
    "exact",
    "frobenius",
    "khintchine",
    "margin_bound",
    "massart",
    "union_rule",
]

stored.publish(__name__, globals().values())
