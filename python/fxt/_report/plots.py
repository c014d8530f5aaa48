"""The report's figures, one at a time."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fxt._errors import Error, SettingError
from fxt._report import grid_figures, row_figures, words
from fxt._report.evidence import Evidence, Replay, of_instrument
from fxt._report.style import Figure
from fxt._values import whole

if TYPE_CHECKING:
    from fxt._result_tables import ResultTables


def import_plotly(module: str) -> Any:
    try:
        return importlib.import_module(f"plotly.{module}")
    except ImportError:
        raise Error("plots and reports need Plotly: install fxt-backtest[plot], or pip install plotly") from None


def _chosen(replay: Replay, instrument: str | None) -> str | None:
    if instrument is None:
        return replay.busiest()[0]
    if instrument not in (names := [part["instrument"] for part in replay.parts]):
        advice = f"choose from {words.listed(names)}" if names else "the backtest ran on one dataset, so leave it out"
        raise SettingError(f"no instrument {instrument!r:.60} ran; {advice}")
    return instrument


class Plots:
    """Each method returns a Plotly figure. `row` defaults to the best row, as in the report.

    `instrument` defaults to the one with most fills.
    """

    def __init__(self, result: ResultTables) -> None:
        self._result = result

    def equity(self, row: int | None = None) -> Any:
        """Equity over time, and its fall from the peak."""
        return self._draw(row_figures.equity(self._replay(row).curve))

    def latency(self, row: int | None = None) -> Any:
        """Net P&L when the row is run again at other latencies, and the break-even."""
        return self._draw(row_figures.sensitivity(self._replay(row).latency))

    def fees(self, row: int | None = None) -> Any:
        """Net P&L when the row is run again at other fees, and the break-even."""
        return self._draw(row_figures.sensitivity(self._replay(row).fee))

    def queues(self, row: int | None = None) -> Any:
        """Equity under the `risk_averse` and the `front` queue, for a row that rests orders."""
        replay = self._replay(row)
        if not replay.queues:
            raise SettingError(f"row {replay.row} rests no orders, so the queue model changes nothing")
        return self._draw(row_figures.queues(replay))

    def fills(
        self,
        row: int | None = None,
        *,
        first: int | None = None,
        count: int = row_figures.SHOWN_FILLS,
        instrument: str | None = None,
    ) -> Any:
        """`count` fills over the bid and ask, starting at fill number `first`; by default those in the middle."""
        first, count = whole(first), whole(count)
        if type(count) is not int or count < 1 or not (first is None or type(first) is int):
            raise SettingError(f"first and count must be whole numbers, and count above 0, not {first!r} and {count!r}")
        replay = self._replay(row)
        instrument = _chosen(replay, instrument)
        fills = of_instrument(self._result.fills(replay.row), instrument)
        window = row_figures.fill_window(len(fills), first, count)
        return self._draw(row_figures.fills(replay, instrument, fills.slice(window.start, len(window))))

    def markouts(self, row: int | None = None, horizons: Any = None, *, instrument: str | None = None) -> Any:
        """`Result.markouts`, beside the fees that they must cover."""
        replay = self._replay(row)
        table = of_instrument(self._result.markouts(replay.row, horizons), _chosen(replay, instrument))
        return self._draw(row_figures.markouts(table))

    def pareto(self, row: int | None = None) -> Any:
        """Every row's `period_t_stat` against its drawdown, with the frontier marked."""
        return self._draw(grid_figures.pareto(Evidence.of_result(self._result, row)))

    def heatmap(
        self, x: str | None = None, y: str | None = None, value: str = "total_pnl_usd", *, row: int | None = None
    ) -> Any:
        """A statistic over two of the grid's axes, by default its longest; or along `x`, if only that is given."""
        evidence = Evidence.of_result(self._result, row)
        if not evidence.axes:
            raise SettingError("a heat map needs a grid in which something varies")
        names = (
            tuple(dict.fromkeys(name for name in (x, y) if name is not None)) or grid_figures.axis_pairs(evidence)[0]
        )
        numeric = [field.name for field in evidence.summary.schema if field.type in (pa.int64(), pa.float64())]
        for name, known in [*((name, evidence.axes) for name in names), (value, numeric)]:
            if name not in known:
                raise SettingError(f"cannot plot {name!r}; choose from {', '.join(known)}")
        return self._draw(grid_figures.heatmap(evidence, names, value))

    def __repr__(self) -> str:
        return f"<fxt plots: {', '.join(name for name in vars(Plots) if not name.startswith('_'))}>"

    def _replay(self, row: int | None) -> Replay:
        return Replay(self._result, Evidence.of_result(self._result, row).row)

    def _draw(self, figure: Figure) -> Any:
        return import_plotly("graph_objects").Figure(figure["data"], figure["layout"] | {"template": "none"})
