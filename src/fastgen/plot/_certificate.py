"""The intervals of a certificate."""

import numpy as np

from fastgen._evaluation import Certificate
from fastgen._util.arguments import instance, whole
from fastgen.plot._axes import BLUE, GREY, SIZE, Axes, axes, plain_text

_LONGEST_NAME = 44
_INCHES_PER_MODEL = 0.19


def _shortened(name: str) -> str:
    # Names in a family differ at either end, so the middle goes.
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}...{name[2 - half :]}"


def certificate(result: Certificate, ax: Axes | None = None, *, top: int = 40) -> Axes:
    """Draw the `top` models of least mean loss, with their intervals, the best first.

    Models whose interval lies wholly above another's are grey.

    Examples
    --------
    >>> import fastgen
    >>> ax = certificate(fastgen.certify([[0, 1], [0, 0], [1, 1]]))
    """
    shown = instance("result", result, Certificate).ranking[: whole("top", top, 1)]
    names = [_shortened(result.name(j)) for j in shown]
    size = SIZE[0] + 0.04 * max(map(len, names)), 1.6 + _INCHES_PER_MODEL * len(shown)
    ax = axes(ax, size)
    best = result.could_be_best[shown]
    for group, colour, label in ((best, BLUE, "could be the best"), (~best, GREY, "is beaten")):
        if group.any():
            rows, models = np.flatnonzero(group), shown[group]
            ax.hlines(rows, result.low[models], result.high[models], color=colour)
            ax.plot(result.mean[models], rows, "o", color=colour, markersize=4, label=label)
    if not best.all():
        ax.axvline(result.high.min(), color=BLUE, linestyle=":", linewidth=1)
        ax.legend(loc="upper right", fontsize="small")
    ax.set_yticks(range(len(shown)), [plain_text(name) for name in names], fontsize="small")
    ax.set_ylim(len(shown) - 0.3, -0.7)
    ax.set_xlabel(f"risk (all intervals hold together at $\\delta$ = {result.delta:g})")
    m = len(result.mean)
    models_shown = f"{m:,} model{'s' * (m > 1)}"
    if m > len(shown):
        models_shown = f"The best {len(shown):,} of {models_shown}"
    ax.set_title(f"{models_shown}, $n$ = {result.n:,}")
    return ax
