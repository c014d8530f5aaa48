"""What the figures share. A figure is Plotly's JSON, which the page embeds as it is."""

import html
import math
from typing import Any

import numpy as np
import pyarrow as pa

from fxt._report import words

Figure = dict[str, Any]

INK, FAINT, GRID = "#1c2430", "#667085", "#e9ecf1"
# Blue and orange stay apart for readers who confuse red and green.
GAIN, LOSS, ACCENT, MUTED = "#1f66b8", "#d1541c", "#7a4cc2", "#a9b3c1"
PAPER = "#ffffff"
# What the page draws instead of each on a dark screen. The paper is that of browser/document.css.
DARK = {
    PAPER: "#1b212b",
    INK: "#e4e8ef",
    FAINT: "#9ba6b7",
    GRID: "#2b3442",
    GAIN: "#5ba3f5",
    LOSS: "#f58a55",
    ACCENT: "#b08cf0",
    MUTED: "#6b778a",
}
_FONTS = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_LONGEST_LABEL = 48
# 6,000 everywhere, where Plotly would write 6000 on one axis and 6k on the next.
PLAIN_NUMBERS = {"exponentformat": "none", "separatethousands": True}


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    """Keeps a user's text from being read as Plotly's markup, as a template or as TeX."""
    whole = str(text)
    short = whole if len(whole) <= longest else whole[: longest - 1] + "…"
    return html.escape(short, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def floats(values: Any) -> list[Any]:
    """Returns numbers with null for NaN, and without the digits that no plot can show."""
    array = np.asarray(values, dtype=float)
    return [None if value != value else float(f"{value:.9g}") for value in array.tolist()]


def amounts(values: Any) -> dict[str, Any]:
    """Returns a trace's `y`, and a `text` for its hover that is rounded as everywhere else."""
    exact = np.asarray(values, dtype=float).tolist()
    return {"y": floats(exact), "text": [words.money(value) for value in exact], "hovertemplate": "%{text}"}


def in_currency(title: str, currency: str | None) -> str:
    return f"{title} ({label(currency)})" if currency else title


def times(column: pa.ChunkedArray, unit: Any = "ms") -> list[str]:
    return [text.replace("T", " ") for text in np.datetime_as_string(column.to_numpy(), unit)]


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    named = {"text": title, "font": {"size": 12, "color": FAINT}, "standoff": 8}
    lines = {"gridcolor": GRID, "zerolinecolor": MUTED}
    return {"title": named, "automargin": True, "ticklabelstandoff": 6} | lines | PLAIN_NUMBERS | more


def log_time(nanoseconds: float) -> float:
    """A logarithmic scale that has a place for 0."""
    return math.log10(nanoseconds + 1500)


def time_axis(title: str, values: list[float]) -> dict[str, Any]:
    ticks = [0, *(10**power for power in range(4, 17) if 10**power <= max(values, default=0))]
    return axis(title, tickvals=list(map(log_time, ticks)), ticktext=list(map(words.duration, ticks)), zeroline=False)


def line(name: str, x: Any, y: Any, colour: str, **more: Any) -> dict[str, Any]:
    drawn = {"type": "scatter", "mode": "lines", "name": name, "line": {"color": colour, "width": 1.8}}
    return drawn | {"x": x, "y": y} | more


def points(name: str, x: Any, y: Any, marker: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker} | more


def ring(name: str, x: Any, y: Any) -> dict[str, Any]:
    """Marks the row that the report is about."""
    marker = {"symbol": "circle-open", "size": 15, "color": INK, "line": {"width": 2}}
    return points(name, [x], [y], marker, hoverinfo="skip", cliponaxis=False)


def figure(data: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **more: Any) -> Figure:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": 340,
        "font": {"family": _FONTS, "size": 12, "color": INK},
        "margin": {"l": 10, "r": 24, "t": 32, "b": 10},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    }
    return {"data": data, "layout": layout | more}
