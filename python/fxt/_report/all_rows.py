"""Every row's parameters, statistics and equity, for the page to show the one that is clicked."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import parquet

from fxt._display import counted
from fxt._errors import DataError
from fxt._report import packing, tables, words
from fxt._report.evidence import Evidence
from fxt._sweep_folder import Folder

MOST_ROWS = 65_536
# Of all the curves together. Up to the first limit a point takes two bytes, and then one.
_MOST_FINE_POINTS, _MOST_POINTS = 1 << 18, 1 << 21
_MOST_POINTS_EACH = 1500


class Curves(NamedTuple):
    """Equity at the ends of evenly spaced periods, in `steps` from each row's lowest to its highest."""

    heights: NDArray[np.int64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    steps: int
    # How many each row has. They differ only between the markets of a sweep.
    periods: NDArray[np.int64]


def curves(pnl: Sequence[NDArray[np.float64]]) -> Curves:
    """Takes each row's P&L by period."""
    periods = np.array([len(own) for own in pnl])
    points = min(int(periods.max()), _MOST_POINTS_EACH, _MOST_POINTS // min(len(pnl), MOST_ROWS))
    ends = {count: -(-np.arange(1, points + 1) * count // points) - 1 for count in set(periods.tolist())}
    equity = np.array([own.cumsum()[ends[len(own)]] for own in pnl])
    # Single precision is far finer than a step, and packs into half the room.
    low, high = (end.astype(np.float32).astype(float) for end in (equity.min(axis=1), equity.max(axis=1)))
    steps = 65_535 if equity.size <= _MOST_FINE_POINTS else 255
    heights = np.rint((equity - low[:, None]) / np.where(high > low, high - low, np.inf)[:, None] * steps)
    return Curves(heights.clip(0, steps).astype(np.int64), low, high, steps, periods)


def _period_pnl(evidence: Evidence, folder: Folder | None, rows: NDArray[np.int64]) -> list[NDArray[np.float64]]:
    try:
        periods = evidence.periods()
    except DataError:  # a sweep over several markets
        if folder is None:
            raise
        return _stored_period_pnl(folder, evidence.summary["cell"].take(rows).to_pylist())
    return [periods[row] for row in rows]


def _stored_period_pnl(folder: Folder, names: list[str]) -> list[NDArray[np.float64]]:
    files = sorted((folder.path / "parts").glob("[!.]*.parquet"))
    parts = pa.concat_tables(parquet.ParquetFile(file).read(["cell", "period_pnl_usd"]) for file in files)
    parts = parts.take(pc.index_in(pa.array(names), parts["cell"].combine_chunks()))
    return [np.frombuffer(own, "<f8") for own in parts["period_pnl_usd"].to_pylist()]


def _parameter(name: str, column: pa.ChunkedArray) -> packing.Packed:
    return packing.written(name, column, words.settings_apart(name, column.unique().to_pylist()))


class AllRows(NamedTuple):
    data: dict[str, Any]
    kept: int
    period: str
    resolution: str


def gather(evidence: Evidence, folder: Folder | None, plotted: Iterable[int]) -> AllRows:
    """Keeps the best `MOST_ROWS`, and any other that can be clicked in a plot."""
    order = evidence.ranking.order
    rows = np.union1d(order[:MOST_ROWS], [evidence.row, *plotted])
    parameters = [*evidence.axes, *["copy"] * ("copy" in evidence.summary.column_names)]
    statistics = tables.statistics_of(evidence)
    summary = evidence.summary.select(["cell", *parameters, *statistics]).take(rows)
    drawn = curves(_period_pnl(evidence, folder, rows))
    data = {
        "own": evidence.row,
        "total": len(order),
        "numbers": packing.numbers(rows, differences=True),
        "ranks": packing.numbers(np.argsort(order)[rows]),
        "names": packing.texts(summary["cell"].to_pylist()),
        "parameters": [_parameter(name, summary[name]) for name in parameters],
        "statistics": [
            packing.written(title, summary[name], write) | {"inTable": name in tables.IN_TABLES}
            for name, (title, write) in statistics.items()
        ],
        "curves": {
            # Differences that wrap around are as narrow as the heights, and more alike.
            "rises": packing.numbers(np.diff(drawn.heights, prepend=0) % (drawn.steps + 1)),
            "steps": drawn.steps,
            **{name: packing.numbers(getattr(drawn, name)) for name in ("low", "high", "periods")},
        },
    }
    return AllRows(data, len(rows), *_resolution(drawn, evidence.about.get("days")))


def _resolution(drawn: Curves, days: int | None) -> tuple[str, str]:
    """Returns what a period is, and how coarse the curves are."""
    points, periods = drawn.heights.shape[1], int(drawn.periods.max())
    if periods != drawn.periods.min():
        period, ends = "Trading day or slice", f"up to {points:,} of the row's days or slices of its data"
    else:
        period = "Trading day" if periods == days else "Slice of the data"
        ends = counted(periods, "trading day") if periods == days else f"{counted(periods, 'slice')} of the data"
        ends = f"{'each' if points == periods else f'{points:,}'} of {ends}"
    return period, f"Equity at the end of {ends}, to the nearest 1/{drawn.steps:,} of its range."
