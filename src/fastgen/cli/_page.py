"""Plots as files, and the one-file HTML page of a comparison or a gate."""

import io
from base64 import b64encode
from html import escape
from typing import Any

import matplotlib.pyplot as plt

import fastgen
from fastgen._evaluation import Gate, Leaderboard
from fastgen._util.display import Section, as_html, plain

# Nothing on the page may run, or load from elsewhere.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# Below this share of its own size a plot's labels are too small to read, so it scrolls instead.
_LEAST_SCALE, _PIXELS_PER_INCH = 0.6, 96
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
  max-width: 56rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; line-height: 1.3; }
h2 { font-size: 1.1rem; margin: 2rem 0 0.3rem; }
ul { padding-left: 1.2rem; }
p:has(> b:empty), p:empty { display: none; }
.scrolls { overflow-x: auto; }
img { width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.7rem; overflow-wrap: normal; }
td { white-space: nowrap; }
td:nth-child(2) { white-space: normal; overflow-wrap: anywhere; min-width: 6rem; }
th { border-bottom: 2px solid #888; vertical-align: bottom; line-height: 1.2; }
tbody tr:nth-child(even) { background: #f3f4f6; }
footer { margin-top: 2rem; color: #595959; font-size: 0.85rem; }
@media (max-width: 34rem) {
  body { font-size: 15px; padding: 0.6rem; }
  h1 { font-size: 1.2rem; }
  table { font-size: 13px; }
  th, td { padding: 0.3rem 0.25rem; }
}
"""


def _save(ax: Any, target: Any, **options: Any) -> None:
    try:
        ax.figure.savefig(target, **options)
    finally:
        plt.close(ax.figure)


def save_plots(
    board: Leaderboard, intervals: str | None, beats: str | None, percent: bool, top: int | None
) -> None:
    plt.switch_backend("agg")  # The command opens no window, and may have no display.
    if intervals:
        _save(board.plot(top=top, percent=percent), intervals, dpi=150)
    if beats:
        _save(board.plot_beats(top=top), beats, dpi=150)


def _picture(ax: Any, title: str, caption: str) -> str:
    width = ax.figure.get_figwidth() * _PIXELS_PER_INCH
    # A fixed salt and no date make the same results give the same page.
    with plt.rc_context({"svg.hashsalt": "fastgen"}):
        _save(ax, svg := io.BytesIO(), format="svg", metadata={"Date": None})
    size = f"max-width:{width:.0f}px;min-width:{_LEAST_SCALE * width:.0f}px"
    return (
        f'<h2>{title}</h2>\n<p>{caption}</p>\n<div class="scrolls"><img alt="{title}" '
        f'style="{size}" src="data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"></div>'
    )


def page(result: Leaderboard | Gate, percent: bool, digits: int | None, top: int | None) -> str:
    """A page that needs no other file, in ASCII so that no console or editor can garble it."""
    title, header, _, rows, notes = result._styled(percent, digits, top)
    title, sentences = escape(plain(title)), [escape(plain(note)) for note in notes]
    if isinstance(result, Gate):
        parts = [f"<p>{' '.join(sentences)}</p>"]
    else:
        plt.switch_backend("agg")
        parts = [
            f'<div class="scrolls">{as_html(Section("", header, rows))}</div>',
            "<h2>Notes and assumptions</h2>",
            f"<ul>{''.join(f'<li>{sentence}</li>' for sentence in sentences)}</ul>",
            _picture(
                result.plot(top=top, percent=percent),
                "Intervals and ranks",
                "Each line holds a model's true mean, and its possible ranks are at the right.",
            ),
            _picture(
                result.plot_beats(top=top),
                "Who beats whom",
                "Models are compared on the same examples, so one can beat another although "
                "their intervals overlap.",
            ),
        ]
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        *parts,
        f"<footer>Made by fastgen {fastgen.__version__}.</footer>\n</body>\n</html>",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()
