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
_PHONE, _PHONE_INCHES = "(max-width: 34rem)", 5
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
  max-width: 56rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; line-height: 1.3; }
h2 { font-size: 1.1rem; margin: 2rem 0 0.3rem; }
ul { padding-left: 1.2rem; }
p:has(> b:empty), p:empty { display: none; }
.scrolls { overflow-x: auto; }
img { max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.7rem; overflow-wrap: normal; }
td { white-space: nowrap; }
td:nth-child(2) { white-space: normal; overflow-wrap: anywhere; min-width: 6rem; }
th { border-bottom: 2px solid #888; vertical-align: bottom; line-height: 1.2; }
tbody tr:nth-child(even) { background: #f3f4f6; }
footer { margin-top: 2rem; color: #595959; font-size: 0.85rem; }
"""
# On a phone each name has a line to itself, above its numbers.
_PHONE_STYLE = """
body { font-size: 15px; padding: 0.6rem; }
h1 { font-size: 1.2rem; }
table { width: 100%; font-size: 14px; }
tr { display: grid; grid-template-columns: 2.8rem repeat(5, 1fr); padding: 0.3rem 0; }
th, td { padding: 0 0.2rem; border: 0; white-space: normal; overflow-wrap: anywhere; }
thead tr { border-bottom: 2px solid #888; font-size: 12px; }
tr > :nth-child(1) { grid-row: span 2; }
tr > :nth-child(2) { grid-column: span 5; font-weight: 600; }
"""


def _save(ax: Any, path: str) -> None:
    plt.close(ax.figure)
    ax.figure.savefig(path, dpi=150, bbox_inches="tight")


def save_plots(
    board: Leaderboard, intervals: str | None, beats: str | None, percent: bool, top: int | None
) -> None:
    plt.switch_backend("agg")  # The command opens no window, and may have no display.
    if intervals:
        _save(board.plot(top=top, percent=percent), intervals)
    if beats:
        _save(board.plot_beats(top=top), beats)


def _as_address(figure: Any) -> str:
    # A fixed salt and no date make the same results give the same page.
    with plt.rc_context({"svg.hashsalt": "fastgen"}):
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()


def _picture(ax: Any, title: str, caption: str) -> str:
    """A plot at its own width, and drawn again narrower so that its labels show on a phone."""
    plt.close(ax.figure)
    wide = _as_address(ax.figure)
    ax.figure.set_figwidth(_PHONE_INCHES)
    ax.set_aspect("auto")
    ax.xaxis.label.set_fontsize("x-small")
    return (
        f"<h2>{title}</h2>\n<p>{caption}</p>\n<picture>"
        f'<source media="{_PHONE}" srcset="{_as_address(ax.figure)}">'
        f'<img alt="{title}" src="{wide}"></picture>'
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
        f"<title>{title}</title>\n<style>{_STYLE}@media {_PHONE} {{{_PHONE_STYLE}}}</style>",
        f"</head>\n<body>\n<h1>{title}</h1>",
        *parts,
        f"<footer>Made by fastgen {fastgen.__version__}.</footer>\n</body>\n</html>",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()
