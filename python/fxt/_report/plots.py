"""The report's figures, one at a time."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fxt._errors import Error, SettingError
from fxt._report import fill_figure, grid_figures, map_axes, row_figures, words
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
    """Each method returns a Plotly figure. `row` is a number or a name, by default the best row.

    `instrument` defaults to the one with most fills.
    """

    def __init__(self, result: ResultTables) -> None:
        self._result = result

    def equity(self, row: int | str | None = None) -> Any:
        """Equity over time, and its fall from the peak."""
        replay, currency = self._replay(row)
        return self._draw(row_figures.equity(replay.curve, currency))

    def latency(self, row: int | str | None = None) -> Any:
        """Net P&L when the row is run again at other latencies, and the break-even."""
        replay, currency = self._replay(row)
        return self._draw(row_figures.sensitivity(replay.latency, currency))

    def fees(self, row: int | str | None = None) -> Any:
        """Net P&L when the row is run again at other fees, and the break-even."""
        replay, currency = self._replay(row)
        return self._draw(row_figures.sensitivity(replay.fee, currency))

    def queues(self, row: int | str | None = None) -> Any:
        """Equity under the `risk_averse` and the `front` queue, for a row that rests orders."""
        replay, currency = self._replay(row)
        if not replay.queues:
            raise SettingError(f"row {replay.row} rests no orders, so the queue model changes nothing")
        return self._draw(row_figures.queues(replay, currency))

    def fills(
        self,
        row: int | str | None = None,
        *,
        first: int | None = None,
        count: int = fill_figure.SHOWN_FILLS,
        instrument: str | None = None,
    ) -> Any:
        """`count` fills and the resting orders over the exact bid and ask, from fill `first`, or the middle ones."""
        first, count = whole(first), whole(count)
        if type(count) is not int or count < 1 or not (first is None or type(first) is int):
            raise SettingError(f"first and count must be whole numbers, and count above 0, not {first!r} and {count!r}")
        replay, _ = self._replay(row)
        return self._draw(fill_figure.fills(replay, _chosen(replay, instrument), first, count))

    def markouts(self, row: int | str | None = None, horizons: Any = None, *, instrument: str | None = None) -> Any:
        """`Result.markouts`, beside the fees that they must cover."""
        replay, currency = self._replay(row)
        table = of_instrument(self._result.markouts(replay.row, horizons), _chosen(replay, instrument))
        return self._draw(row_figures.markouts(table, currency))

    def pareto(self, row: int | str | None = None) -> Any:
        """Every row's `period_t_stat` against its drawdown, with the frontier marked."""
        return self._draw(grid_figures.pareto(self._evidence(row)))

    def heatmap(
        self, x: str | None = None, y: str | None = None, value: str = "total_pnl_usd", *, row: int | str | None = None
    ) -> Any:
        """A statistic over two of the grid's axes, by default its longest; or along `x`, if only that is given."""
        evidence = self._evidence(row)
        given = tuple(dict.fromkeys(name for name in (x, y) if name is not None))
        if not evidence.axes or not (names := given or next(iter(map_axes.axis_pairs(evidence)), ())):
            raise SettingError("a heat map needs a grid in which some parameter or setting of the row varies")
        numeric = [field.name for field in evidence.summary.schema if field.type in (pa.int64(), pa.float64())]
        for name, known in [*((name, evidence.axes) for name in names), (value, numeric)]:
            if name not in known:
                raise SettingError(f"cannot plot {name!r}; choose from {', '.join(known)}")
        return self._draw(grid_figures.heatmap(evidence, names, value))

    def __repr__(self) -> str:
        return f"<fxt plots: {', '.join(name for name in vars(Plots) if not name.startswith('_'))}>"

    def _evidence(self, row: int | str | None) -> Evidence:
        return Evidence.of_result(self._result, row)

    def _replay(self, row: int | str | None) -> tuple[Replay, str | None]:
        """Also returns the currency."""
        evidence = self._evidence(row)
        return Replay(self._result, evidence.row), evidence.currency

    def _draw(self, figure: Figure) -> Any:
        return import_plotly("graph_objects").Figure(figure["data"], figure["layout"] | {"template": "none"})
