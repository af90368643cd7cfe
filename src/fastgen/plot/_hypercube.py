"""Four pictures of the paper's section 5."""

import math
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from fastgen import hypercube as hc
from fastgen._util.arguments import whole
from fastgen._util.streams import RngLike
from fastgen.plot._axes import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, Axes, axes

# A curve needs no more values of k than these, nor simulated points than those.
_CURVE_POINTS, _SIMULATED_POINTS = 257, 17
_K_LABEL = "$k$, the number of coordinates that the surrogate redraws"


def _ks(d: Any, most: int = _CURVE_POINTS) -> NDArray[np.int64]:
    """0..2d, in even steps if there are more than `most`."""
    last = 2 * whole("d", d, 1)
    return np.append(np.arange(0, last, -(-last // (most - 1))), last)


def _listed(name: str, values: Any) -> list[int]:
    listed = [whole(name, value, 1) for value in (values if np.ndim(values) else [values])]
    if not listed:
        raise ValueError(f"{name} must hold at least one whole number")
    return listed


def _count(n: Any) -> str:
    """`n` for a label."""
    n = whole("n", n)
    for base in (10, 2):
        if n > 9999 and base ** (power := round(math.log(n, base))) == n:
            return f"${base}^{{{power}}}$"
    return f"{n:,}" if n < 10**12 else f"about $10^{{{round(math.log10(n))}}}$"


def _span(name: str, values: NDArray[Any]) -> str:
    first, last = _count(values[0]), _count(values[-1])
    return f"${name}$ = {first}" + ("" if first == last else f" to {last}")


def _mark_vacuous(ax: Axes) -> None:
    """Shade the part of a log axis where a bound on a probability says nothing."""
    top = ax.get_ylim()[1]
    if top > 1:
        ax.axhspan(1, top, color=GREY, alpha=0.12, linewidth=0)
        ax.set_ylim(top=top)
        ax.text(0.99, 1, "vacuous", transform=ax.get_yaxis_transform(), ha="right", va="bottom")


def _whole_ticks(ax: Axes, label: str) -> None:
    ax.set_xlabel(label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def generalization_bound(
    d: ArrayLike = (16, 24, 32), n: ArrayLike = (100, 10**4, 10**6), ax: Axes | None = None
) -> Axes:
    """Draw Theorem 5.7's bound against k/2d, for each d (by colour) and each n (by dashes).

    This reconstructs the paper's Figure 1 from its description; the sizes are not the paper's.

    Examples
    --------
    >>> ax = generalization_bound(d=[10, 20], n=1000)
    """
    colours = list(zip(_listed("d", d), cycle([BLUE, RED, GREEN, ORANGE, PURPLE])))
    dashes = list(zip(_listed("n", n), cycle(["-", "--", ":", "-."])))
    ax = axes(ax)
    for half, colour in colours:
        k = _ks(half)
        for size, dash in dashes:
            ax.semilogy(k / k[-1], hc.bounds.generalization(half, size, k), color=colour, ls=dash)
    keys = [Line2D([], [], color=colour, label=f"$d$ = {half}") for half, colour in colours]
    keys += [Line2D([], [], color=GREY, ls=dash, label=f"$n$ = {_count(n)}") for n, dash in dashes]
    ax.legend(handles=keys, loc="lower left", ncols=2)
    ax.set(xlim=(0, 1), xlabel="$k/2d$, the share of coordinates that the surrogate redraws")
    ax.set(ylabel="bound on the mean generalization gap")
    ax.set_title("Theorem 5.7 (a reconstruction of the paper's Figure 1)")
    _mark_vacuous(ax)
    return ax


def bound_tightness(
    d: int = 32, n: float = 1000, ax: Axes | None = None, *, trials: int = 50, rng: RngLike = None
) -> Axes:
    """Draw Theorem 5.7 as printed, its sharp form and the true mean gap, against k.

    The dots are simulated means of L_S(Q) plus the exact supremum. They estimate the best that any
    bound on the supremum could give. `trials=0` leaves them out, so that n can be huge.

    Examples
    --------
    >>> ax = bound_tightness(d=10, n=100, rng=0)
    """
    k, truth = _ks(d), hc.expected_risks(d, n, 0).population
    dots = _ks(d, _SIMULATED_POINTS)[:-1]
    run = hc.simulate(d, n, dots, trials, rng) if whole("trials", trials) else None
    ax = axes(ax)
    ax.semilogy(k, hc.bounds.generalization(d, n, k), color=RED, label="Theorem 5.7, as printed")
    ax.semilogy(k, hc.bounds.generalization(d, n, k, sharp=True), color=BLUE, label="sharp bound")
    if run is not None:
        best = run.expected.train + run.sup_deviation.mean(axis=0)
        ax.plot(dots, best, "o", color=BLUE, mfc="white", ms=4, label="exact supremum, simulated")
    ax.plot(k[[0, -1]], [truth, truth], color="black", ls="--", label="true mean gap")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 0.06))
    ax.set(xlim=(0, k[-1]), ylabel="mean generalization gap")
    ax.set_title(f"How loose is the bound? $d$ = {k[-1] // 2}, $n$ = {_count(n)}")
    _whole_ticks(ax, _K_LABEL)
    _mark_vacuous(ax)
    return ax


def risk_trade_off(d: int = 5, n: float = 200, ax: Axes | None = None) -> Axes:
    """Draw the surrogate's exact mean risks against k: training risk rises as antipodal risk falls.

    Where the true risk is too small to see beside 1, the axis is logarithmic above it.

    Examples
    --------
    >>> ax = risk_trade_off(d=10, n=1000)
    """
    k = _ks(d)
    train, antipodal, population = hc.expected_risks(d, n, k)
    ax = axes(ax)
    marker = "o" if len(k) <= 2 * _SIMULATED_POINTS else ""
    ax.plot(k, antipodal, color=RED, marker=marker, ms=4, label=r"on the antipodes, $L_{\bar S}$")
    ax.plot(k, population, color="black", ls="--", label="on the whole cube, $L_D$")
    ax.plot(k, train, color=BLUE, marker=marker, ms=4, label="on the training set, $L_S$")
    if 1e-300 < population[0] < antipodal[0] / 20:
        decades = math.log10(antipodal[0] / population[0])
        ax.set_yscale("symlog", linthresh=population[0], linscale=max(1, decades / 5))
    ax.legend(loc="upper right")
    ax.set_ylabel("mean risk of the surrogate")
    ax.set_title(f"The trade-off in $k$ at $d$ = {k[-1] // 2}, $n$ = {_count(n)}")
    _whole_ticks(ax, _K_LABEL)
    return ax


def uniform_convergence(
    d: Iterable[int] = range(2, 15),
    n: Callable[[int], float] | ArrayLike = lambda d: 4 * d * d,
    k: Callable[[int], int] | ArrayLike = lambda d: d,
    ax: Axes | None = None,
    *,
    trials: int = 200,
    rng: RngLike = None,
) -> Axes:
    """Draw the expected supremum of |L_D − L_S| as d grows, for interpolators and surrogates.

    Lines join simulated means. The true mean lies in the band, between the sharp bounds.

    Parameters
    ----------
    d : iterable of int
    n, k : callable, number or list
        A function of d, a constant, or one value for each d. By default n = 4d² and k = d.

    Examples
    --------
    >>> ax = uniform_convergence(range(2, 8), n=50, rng=0)
    """
    ds, count = _listed("d", list(d)), whole("trials", trials, 1)
    generator = np.random.default_rng(rng)
    runs = [hc.glivenko_cantelli(ds, n, rule, count, generator) for rule in (0, k)]
    ax = axes(ax)
    labels = ("interpolators ($k$ = 0)", f"surrogates ({_span('k', runs[1].k)})")
    for run, colour, label in zip(runs, (RED, BLUE), labels, strict=True):
        ax.fill_between(ds, run.lower_bound, run.upper_bound, color=colour, alpha=0.18, linewidth=0)
        ax.plot(ds, np.asarray(run.value), color=colour, marker="o", ms=4, label=label)
    ax.fill_between([], [], color=GREY, alpha=0.25, linewidth=0, label="proven range")
    ax.legend(loc="center right")
    ax.set(ylim=(-0.03, 1.03), ylabel=r"expected supremum of $|L_D - L_S|$")
    ax.set_title(f"Uniform convergence as $d$ grows ({_span('n', runs[0].n)})")
    _whole_ticks(ax, "$d$, half the number of coordinates")
    return ax
