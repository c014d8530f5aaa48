"""The figures of a whole grid. However many rows it has, each holds a bounded number of points."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._ranking import PERIOD_T_STAT
from fxt._report import map_axes, words
from fxt._report.evidence import Evidence
from fxt._report.map_axes import Axis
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
_MOST_LABELLED = 6
_MOST_TICKS, _MOST_NAMED_TICKS, _MOST_RANGES, _LONGEST_TICK = 7, 14, 4, 24
# Even the palest of these is plainly a gain or a loss. Only 0 is grey.
_GAINS, _LOSSES, _ZERO = ("#9cc4f2", "#1a5bab"), ("#b03a08", "#f7ac7e"), "#c4c9d1"
# A gain that is a smaller share than this of the worst loss stays pale.
_LEAST_GAIN = 0.02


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


def _layout(own: Axis) -> dict[str, Any]:
    most = _MOST_NAMED_TICKS if own.named else _MOST_TICKS
    if len(own.ends[0]) > 1:  # a range takes two lines
        most = _MOST_RANGES
    ticks = list(range(0, len(own.ends), math.ceil(len(own.ends) / most)))
    texts = ["<br>to ".join(label(end, _LONGEST_TICK) for end in own.ends[tick]) for tick in ticks]
    return axis(label(own.name), tickvals=ticks, ticktext=texts, showgrid=False, zeroline=False)


class _Cells(NamedTuple):
    means: NDArray[Any]
    # The row with each cell's median, or the lower of two; None in an empty cell.
    medians: NDArray[Any]
    counts: NDArray[Any]
    write: Callable[[float], str]

    def hover(self, evidence: Evidence, axes: list[Axis], title: str, at: tuple[int, ...]) -> str:
        if (count := self.counts[at]) == 0:
            return ""
        which = label(evidence.summary["cell"][self.medians[at]].as_py()) if count == 1 else f"Mean of {count:,} rows"
        where = ", ".join(" to ".join(map(label, each.ends[k])) for each, k in zip(axes, at, strict=True))
        return f"{which}<br>{where}<br>{title}: {self.write(float(self.means[at]))}"


def heatmap(evidence: Evidence, names: tuple[str, ...], value: str = "total_pnl_usd") -> Figure:
    """Maps a statistic over two axes, or draws it along one."""
    rows, axes = map_axes.arrange(evidence, names)[:2]
    values = evidence.summary[value].cast(pa.float64()).to_numpy()[rows]
    used = ~np.isnan(values)
    shape = [len(each.ends) for each in axes]
    cells = np.ravel_multi_index([each.places[used] for each in axes], shape)
    with np.errstate(invalid="ignore"):
        totals, counts = (np.bincount(cells, weights, math.prod(shape)) for weights in (values[used], None))
        means = (totals / counts).reshape(shape)
    by_cell = rows[used][np.lexsort([values[used], cells])]
    medians = np.full(len(counts), None)
    medians[counts > 0] = by_cell[(counts.cumsum() - counts // 2 - 1)[counts > 0]].tolist()
    write = words.money if value.endswith("_usd") else words.number
    found = _Cells(means, medians.reshape(shape), counts.reshape(shape), write)
    cell, title = label(evidence.line["cell"]), _title(evidence, value)
    # The report's row has no place among another policy's parameters.
    own = [[int(each.places[at]) for each in axes] for at in np.flatnonzero(rows == evidence.row)]
    if len(axes) == 1:
        texts = [found.hover(evidence, axes, title, (k,)) for k in range(shape[0])]
        hover = {"text": texts, "hovertemplate": "%{text}<extra></extra>", "customdata": found.medians.tolist()}
        style = {"mode": "lines+markers", "marker": {"size": 6}, "showlegend": False}
        drawn = line(title, list(range(shape[0])), floats(means), GAIN, **style, **hover)
        data = [drawn, *(ring(cell, place, floats(means)[place]) for (place,) in own)]
        return figure(data, _layout(axes[0]), axis(title), showlegend=True)
    x, y = (_layout(each) | {"range": [-0.5, len(each.ends) - 0.5]} for each in axes)
    layers = _layers(found, lambda at: found.hover(evidence, axes, title, at))
    return figure([*layers, *(_outline(cell, place) for place in own)], x, y, showlegend=True)


def _outline(name: str, place: list[int]) -> dict[str, Any]:
    corners = np.add(place, [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5]]).T
    return line(name, corners[0].tolist(), corners[1].tolist(), INK, hoverinfo="skip")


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
