"""What every picture shares: its axes, its colours and the handling of users' text."""

from typing import TYPE_CHECKING

from fastgen._util.display import plain

try:
    import matplotlib
    from matplotlib.axes import Axes as Axes
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "fastgen.plot needs matplotlib; install it, or fastgen's `plot` extra", name=error.name
    ) from error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIZE = (6.4, 4.2)
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
GREY = "#666666"

_TEX = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def styled_axes(figure: "Figure") -> Axes:
    """Axes that fill `figure`, with a light grid and no box."""
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.set_axisbelow(True)
    return ax


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes as they are, or new ones on a pyplot figure of `size` inches."""
    if ax is None:
        from matplotlib import pyplot

        return styled_axes(pyplot.figure(figsize=size, layout="constrained"))
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes, got {type(ax).__name__}")
    return ax


def plain_text(value: object) -> str:
    """`value` escaped, so that matplotlib draws it as written and never as mathematics."""
    text = plain(value)
    if matplotlib.rcParams["text.usetex"]:
        return "".join(_TEX.get(c, c) for c in text)
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text
