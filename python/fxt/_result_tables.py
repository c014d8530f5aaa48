"""The tables and settings of a call's backtests."""

from __future__ import annotations

import functools
from ctypes import c_int64
from typing import TYPE_CHECKING, Any

from fxt import _jobs
from fxt._errors import SettingError
from fxt._library import HANDLE, OUT_HANDLE, START, Handle, ask, declare, lib
from fxt._values import encode, is_list, whole

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

_volume_share = declare("fxt_result_volume_share", HANDLE, c_int64, OUT_HANDLE)
_explain = declare("fxt_result_explain", *START)


class ResultTables:
    """What a report reads of a `Result`, and what replaying a folder's row gives."""

    def __init__(self, handle: Handle, progress: bool = True) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("a Result is made by fxt.backtest or fxt.simulate")
        self._handle = handle
        self._progress = progress
        self._hosted: object = None  # keeps alive the strategies that its replays run in Python
        self._info = ask(lib.fxt_result_info, handle.get())

    def __len__(self) -> int:
        return int(self._info["backtests"])

    @functools.cached_property
    def summary(self) -> pa.Table:
        """One row for each backtest: its cell, the grid's columns and its statistics."""
        return self._table(table="summary")

    @functools.cached_property
    def periods(self) -> NDArray[np.float64]:
        """Net P&L, [backtests, periods]. It is read-only."""
        values = self._table(table="periods").column(0).chunk(0).flatten()
        periods: NDArray[np.float64] = values.to_numpy().reshape(len(self), -1)
        return periods

    @property
    def placement(self) -> dict[str, str]:
        """The `device` that ran the backtests, and the `reason`."""
        return dict(self._info["placement"])

    def fills(self, row: int | str = 0) -> pa.Table:
        """Returns each fill, with its fee, its liquidity, the position after it and the book's mid before it."""
        return self._table(table="fills", row=self._row(row))

    def orders(self, row: int | str = 0) -> pa.Table:
        """Returns each order, with when it was sent and arrived, its place in the queue and how it ended."""
        return self._table(table="orders", row=self._row(row))

    def trades(self, row: int | str = 0) -> pa.Table:
        """Returns each round trip, from flat to flat."""
        return self._table(table="trades", row=self._row(row))

    def pnl(self, row: int | str = 0, points: int = 4096) -> pa.Table:
        """Returns realised P&L, equity and position at evenly spaced events, or at every event if `points` is 0.

        If several instruments ran, the amounts are their sums, and each has a column such as `position[spot]`.
        """
        return self._table(table="pnl", row=self._row(row), points=whole(points))

    def by_instrument(self, row: int | str = 0) -> pa.Table:
        """Returns a row's statistics for each instrument, if the data was a dict."""
        return self._table(table="by_instrument", row=self._row(row))

    def states(self, row: int | str = 0, points: int = 4096) -> pa.Table:
        """Returns a `Strategy`'s state at the events of `pnl`, with a column for each number in it."""
        return self._table(table="states", row=self._row(row), points=whole(points))

    def explain(self, row: int | str, order_id: int | None = None, *, fill: int | None = None) -> dict[str, Any]:
        """Returns the decision of a `Strategy` that first sent an order, or that set the price of a `fill`.

        `fill` is a row of `fills`. If its order was modified, the decision is that of the modify.

        It has the `ts` and `event`; the `method`, and the `file`, `line` and `text` that asked for the order; and by
        their names the `state` that the method left, the `state_before` it, and the `inputs` that it read.
        """
        import pyarrow as pa

        if (order_id is None) == (fill is None):
            raise SettingError("explain takes either an order_id or fill=, a row of fills")
        order = {"order_id": whole(order_id)} if fill is None else self._order_of(self._row(row), whole(fill))
        arguments = self._handle.get(), encode({"row": self._row(row), **order})
        decision = dict(_jobs.run(_explain, *arguments, take=_jobs.take_json, progress=self._progress))
        for part in ("state", "state_before", "inputs"):
            decision[part] = {name: float(number) for name, number in decision[part].items()}
        return decision | {"ts": pa.scalar(decision["ts"], pa.timestamp("ns", "UTC"))}

    def markouts(self, row: int | str = 0, horizons: Any = None) -> pa.Table:
        """Returns the mean gain per lot from a fill's price to the mid at later times, for maker and for taker fills.

        `horizons` are durations, such as `["1ms", "1s"]`; by default from 0 to 5 minutes.
        """
        listed = horizons if horizons is None or is_list(horizons) else [horizons]
        return self._table(table="markouts", row=self._row(row), horizons=listed)

    def execution(self, row: int | str = 0) -> pa.Table:
        """Judges a row as an execution: for each day and side, its lots and their cost against two benchmarks.

        Those are the mid when its first order was sent, and the market's VWAP from then to its last fill. The fills of
        the close are left out.
        """
        return self._table(table="execution", row=self._row(row))

    def volume_share(self, row: int | str = 0) -> float | None:
        """Returns a row's lots as a share of those that the market traded while it was active.

        A replay cannot know how much of the market a large share would have moved. It is None if the row or the data
        has no trades.
        """
        arguments = self._handle.get(), self._row(row)
        share: float | None = _jobs.run(_volume_share, *arguments, take=_jobs.take_json, progress=self._progress)
        return share

    def settings(self, row: int | str = 0) -> dict[str, Any]:
        """Returns every setting in force, and `rules_version`, which rises when a rule changes results."""
        return dict(ask(lib.fxt_result_settings, self._handle.get(), self._row(row)))

    def _order_of(self, row: int, fill: object) -> dict[str, Any]:
        from fxt._fill_orders import orders_of_fills

        fills, orders = self.fills(row), self.orders(row)
        if type(fill) is not int or not -len(fills) <= fill < len(fills):
            raise SettingError(
                f"fill must be the number of one of row {row}'s {len(fills):,} fills, from 0, not {fill!r}"
            )
        if (line := int(orders_of_fills(fills, orders)[fill])) < 0:
            raise SettingError(f"fill {fill} is the close of the day, which no decision asked for")
        return {"order_id": orders["order_id"][line].as_py(), "ts_sent": orders["ts_sent"][line].value}

    def _row(self, row: object) -> int:
        if isinstance(row, str) and not row.isdigit():
            from fxt._report.names import row_number

            row = row_number(self.summary, row)
        number = whole(row)
        if type(number) is not int or not -len(self) <= number < len(self):
            raise SettingError(f"row must be a whole number from 0 to {len(self) - 1}, not {row!r}")
        return number % len(self)

    def _table(self, **options: object) -> pa.Table:
        arguments = self._handle.get(), encode(options)
        return _jobs.run(lib.fxt_result_table, *arguments, take=_jobs.take_table, progress=self._progress)
