"""The figures of a whole grid. However many rows it has, each holds a bounded number of points."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._ranking import PERIOD_T_STAT
from fxt._report import words
from fxt._report.evidence import Evidence
from fxt._report.packing import is_text, levels
from fxt._report.style import (
    GAIN,
    INK,
    MUTED,
    PLAIN_NUMBERS,
    Figure,
    axis,
    figure,
    floats,
    in_currency,
    label,
    line,
    points,
    ring,
)
from fxt._report.tables import STATISTICS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from numpy.typing import NDArray

MOST_POINTS = 2500
_MOST_BINS = 64
_MOST_LABELLED = 6
_MOST_TICKS, _MOST_NAMED_TICKS, _LONGEST_TICK = 7, 14, 24
# Even the palest of these is plainly a gain or a loss. Only 0 is grey.
_GAINS, _LOSSES, _ZERO = ("#9cc4f2", "#1a5bab"), ("#b03a08", "#f7ac7e"), "#c4c9d1"
# A gain that is a smaller share than this of the worst loss stays pale.
_LEAST_GAIN = 0.02
_MOST_AXES = 4


def _title(evidence: Evidence, statistic: str) -> str:
    title = STATISTICS[statistic].title if statistic in STATISTICS else label(statistic)
    return in_currency(title, evidence.currency) if statistic.endswith("_usd") else title


def _thinned(table: pa.Table) -> pa.Table:
    if len(table) <= MOST_POINTS:
        return table
    return table.take(np.sort(np.random.default_rng(0).choice(len(table), MOST_POINTS, replace=False)))


def pareto(evidence: Evidence) -> Figure:
    merit = PERIOD_T_STAT if evidence.ranking.by == PERIOD_T_STAT else "sharpe_ann"

    def scatter(name: str, table: pa.Table, marker: dict[str, Any]) -> dict[str, Any]:
        x, y = floats(table["max_drawdown_usd"]), floats(table[merit])
        texts = [
            f"{label(one['cell'])}<br>Net P&L {words.money(one['total_pnl_usd'])}<br>"
            f"Max drawdown {words.money(one['max_drawdown_usd'])}<br>Fees {words.money(one['total_fees_usd'])}<br>"
            f"{_title(evidence, merit)} {words.fixed(one[merit])}"
            for one in table.to_pylist()
        ]
        hover = {"text": texts, "hovertemplate": "%{text}<extra></extra>"}
        return points(name, x, y, marker, customdata=table["row"].to_pylist(), **hover)

    rows = evidence.summary.select(["cell", "total_pnl_usd", "max_drawdown_usd", merit, "total_fees_usd"])
    rows = rows.append_column("row", [np.arange(len(rows))])
    frontier = rows.filter(pc.is_in(rows["cell"], evidence.frontier["cell"].combine_chunks()))
    rows = (rows.filter(evidence.ranking.enough) if evidence.ranking.enough.any() else rows).drop_null()
    others = "Backtests" if len(rows) <= MOST_POINTS else f"{MOST_POINTS:,} of {len(rows):,} backtests"
    data = [
        scatter(others, _thinned(rows), {"color": MUTED, "size": 5, "opacity": 0.55}),
        scatter("Frontier", _thinned(frontier), {"color": GAIN, "size": 7}),
        ring(label(evidence.line["cell"]), evidence.line["max_drawdown_usd"], evidence.line[merit]),
    ]
    falls = rows["max_drawdown_usd"].to_numpy()
    scale = {"type": "log", "dtick": 1} if len(falls) and 0 < 100 * falls.min() < falls.max() else {}
    across = axis(_title(evidence, "max_drawdown_usd"), zeroline=False, **scale)
    return figure(data, across, axis(_title(evidence, merit)), showlegend=True)


class _Axis(NamedTuple):
    """A column as evenly spaced places."""

    name: str
    places: NDArray[np.intp]
    labels: list[str]
    most_ticks: int

    def layout(self) -> dict[str, Any]:
        ticks = list(range(0, len(self.labels), math.ceil(len(self.labels) / self.most_ticks)))
        texts = [label(self.labels[tick], _LONGEST_TICK) for tick in ticks]
        return axis(label(self.name), tickvals=ticks, ticktext=texts, showgrid=False, zeroline=False)


def _axis(summary: pa.Table, name: str, most: int) -> _Axis:
    distinct, places = levels(summary[name])
    named = is_text(summary[name])
    width = math.ceil(len(distinct) / (max(most, _MOST_BINS) if named else most))  # names have no neighbours
    labels = [words.setting(name, distinct[i].as_py()) for i in range(0, len(distinct), width)]
    return _Axis(name, places // width, labels, _MOST_NAMED_TICKS if named else _MOST_TICKS)


def axis_pairs(evidence: Evidence) -> list[tuple[str, ...]]:
    """Returns the pairs of the axes with most values, or the grid's only axis.

    A mean over other settings mixes their effects in, so such maps are drawn only if there are no others.
    """
    names = sorted(evidence.axes, key=lambda name: -len(evidence.summary[name].unique()))[:_MOST_AXES]
    names.sort(key=lambda name: is_text(evidence.summary[name]))  # long names read best down the side
    pairs = list(itertools.combinations(names, min(2, len(names)))) if names else []
    return [pair for pair in pairs if _through_row(evidence, pair) is not None] or pairs


def _through_row(evidence: Evidence, names: tuple[str, ...]) -> NDArray[np.bool_] | None:
    """Returns the rows that share the chosen row's other settings, if they fill the map."""
    same = np.ones(len(evidence.summary), dtype=bool)
    for other in set(evidence.axes) - set(names):
        places = levels(evidence.summary[other])[1]
        same &= places == places[evidence.row]
    return same if same.sum() >= math.prod(len(evidence.summary[name].unique()) for name in names) else None


def _most_bins(names: tuple[str, ...]) -> int:
    return _MOST_BINS if len(names) == 2 else MOST_POINTS


def heatmap_note(evidence: Evidence, names: tuple[str, ...]) -> str:
    others = [name for name in evidence.axes if name not in names]
    if (chosen := _through_row(evidence, names)) is None:
        return "Each cell is the mean of the backtests that fall in it, and a click shows their median."
    held = ", ".join(f"{name} = {words.setting(name, evidence.line[name])}" for name in others)
    counts = [len(evidence.summary[name].unique()) for name in names]
    notes = {
        f"At {held}.": held,
        "Neighbouring values are averaged, and a click shows their median.": max(counts) > _most_bins(names),
        "Backtests with the same settings are averaged.": chosen.sum() > math.prod(counts),
    }
    return " ".join(note for note, holds in notes.items() if holds)


class _Cells(NamedTuple):
    means: NDArray[Any]
    # The row with each cell's median, or the lower of two; None in an empty cell.
    medians: NDArray[Any]
    counts: NDArray[Any]
    write: Callable[[float], str]

    def hover(self, evidence: Evidence, axes: list[_Axis], title: str, at: tuple[int, ...]) -> str:
        if (count := self.counts[at]) == 0:
            return ""
        which = label(evidence.summary["cell"][self.medians[at]].as_py()) if count == 1 else f"Mean of {count:,} rows"
        where = ", ".join(label(each.labels[k]) for each, k in zip(axes, at, strict=True))
        return f"{which}<br>{where}<br>{title}: {self.write(float(self.means[at]))}"


def heatmap(evidence: Evidence, names: tuple[str, ...], value: str = "total_pnl_usd") -> Figure:
    """Maps a statistic over two axes, or draws it along one."""
    chosen = _through_row(evidence, names)
    # Scattered rows, as from a random search, get cells large enough to hold a few each.
    most = _most_bins(names) if chosen is not None else min(_MOST_BINS, max(4, math.isqrt(len(evidence.summary) // 4)))
    axes = [_axis(evidence.summary, name, most) for name in names]
    values = evidence.summary[value].cast(pa.float64()).to_numpy()
    used = ~np.isnan(values) & (True if chosen is None else chosen)
    shape = [len(each.labels) for each in axes]
    cells = np.ravel_multi_index([each.places[used] for each in axes], shape)
    with np.errstate(invalid="ignore"):
        totals, counts = (np.bincount(cells, weights, math.prod(shape)) for weights in (values[used], None))
        means = (totals / counts).reshape(shape)
    place, title = [int(each.places[evidence.row]) for each in axes], _title(evidence, value)
    by_cell = np.flatnonzero(used)[np.lexsort([values[used], cells])]
    medians = np.full(len(counts), None)
    medians[counts > 0] = by_cell[(counts.cumsum() - counts // 2 - 1)[counts > 0]].tolist()
    write = words.money if value.endswith("_usd") else words.number
    found = _Cells(means, medians.reshape(shape), counts.reshape(shape), write)
    cell = label(evidence.line["cell"])
    if len(axes) == 1:
        texts = [found.hover(evidence, axes, title, (k,)) for k in range(shape[0])]
        hover = {"text": texts, "hovertemplate": "%{text}<extra></extra>", "customdata": found.medians.tolist()}
        style = {"mode": "lines+markers", "marker": {"size": 6}, "showlegend": False}
        drawn = line(title, list(range(shape[0])), floats(means), GAIN, **style, **hover)
        data = [drawn, ring(cell, place[0], floats(means)[place[0]])]
        return figure(data, axes[0].layout(), axis(title), showlegend=True)
    x, y = (each.layout() | {"range": [-0.5, len(each.labels) - 0.5]} for each in axes)
    corners = np.add(place, [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5]]).T
    outline = line(cell, corners[0].tolist(), corners[1].tolist(), INK, hoverinfo="skip")
    layers = _layers(found, lambda at: found.hover(evidence, axes, title, at))
    return figure([*layers, outline], x, y, showlegend=True)


def _layers(cells: _Cells, hover: Callable[[tuple[int, ...]], str]) -> Iterator[dict[str, Any]]:
    """Colours gains and losses each on their own scale, or heavy losses would bleach every gain."""
    means = cells.means
    low, high = float(np.nanmin(means, initial=0)), float(np.nanmax(means, initial=0))

    def by_line(own: NDArray[np.bool_], cell: Callable[[tuple[int, ...]], Any], empty: Any) -> list[list[Any]]:
        return [[cell((x, y)) if own[x, y] else empty for x in range(own.shape[0])] for y in range(own.shape[1])]

    for own, limits, colours, height in (
        (means > 0, (0, max(high, -low * _LEAST_GAIN)), _GAINS, 0.75),
        (means < 0, (low, 0), _LOSSES, 0.25),
        (means == 0, (-1, 1), (_ZERO, _ZERO), None),
    ):
        if not own.any():
            continue
        bar = {"y": height, "len": 0.5} if low < 0 < high and height else {}
        layer = {
            "type": "heatmap",
            "z": [floats(column) for column in np.where(own, means, np.nan).T],
            "zmin": limits[0],
            "zmax": limits[1],
            "colorscale": list(enumerate(colours)),
            "showscale": height is not None,
            "colorbar": bar | PLAIN_NUMBERS | {"thickness": 12, "outlinewidth": 0, "nticks": 4, "ypad": 8},
            "customdata": by_line(own, cells.medians.__getitem__, None),
            "hovertext": by_line(own, hover, ""),
            "hovertemplate": "%{hovertext}<extra></extra>",
            "hoverongaps": False,
        }
        if max(means.shape) <= _MOST_LABELLED:
            layer |= {"text": by_line(own, lambda at: cells.write(float(means[at])), ""), "texttemplate": "%{text}"}
        yield layer


def rows_in(figure: Figure) -> Iterator[int]:
    """Returns the rows that can be clicked in one of these figures."""
    for trace in figure["data"]:
        yield from (row for row in np.ravel(np.array(trace.get("customdata", []), object)) if row is not None)
