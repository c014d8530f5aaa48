"""Markets of a few events, written by hand. Times are milliseconds after START."""

import bisect
from typing import NamedTuple

import pyarrow as pa

import fxt

START = 1_704_207_600 * 10**9  # 2024-01-02T15:00:00Z
ORDER_COLUMNS = ["ts", "action", "order_id", "side", "qty", "price", "tif"]


def ns(ms):
    return START + round(ms * 10**6)


def market(events, *, depth=10, tick_size=1, multiplier=1, feed=None, roll=None, **options):
    """Loads events of (ms, bids, asks, trade): levels are (price, size), and a trade is (aggressor, price, size).

    Each is received `feed` ms after it happens. From the time `roll` on, they are of the next contract.
    """
    rows = []
    for ms, bids, asks, trade in events:
        aggressor, price, size = trade or (None, None, 0)
        row = {"ts_event": ns(ms), "action": "T" if trade else "A", "price": price, "size": size}
        row["side"] = {"buy": "B", "sell": "A", None: "N"}[aggressor]
        if feed is not None:
            row["ts_recv"] = ns(ms + feed)
        if roll is not None:
            row |= {"symbol": "X.c.0", "instrument_id": 1 + (ms >= roll)}
        for name, levels in (("bid", bids), ("ask", asks)):
            for k in range(depth):
                row[f"{name}_px_{k:02}"], row[f"{name}_sz_{k:02}"] = levels[k] if k < len(levels) else (None, 0)
        rows.append(row)
    return fxt.load(pa.Table.from_pylist(rows), tick_size=tick_size, multiplier=multiplier, **options)


def book(ms, bid=100, *, spread=1, size=10**6, trade=None):
    """An event with one level a side."""
    return ms, [(bid, size)], [(bid + spread, size)], trade


class View(NamedTuple):
    """A case as it is written, or with every price reflected, which swaps the sides and leaves each gain as it was."""

    sign: int

    def price(self, price):
        return price if price is None or self.sign > 0 else 20_000 - price

    def side(self, side):
        return side if self.sign > 0 else {"buy": "sell", "sell": "buy", None: None}[side]

    def events(self, events):
        def event(ms, bids, asks, trade):
            sides = [[(self.price(price), size) for price, size in levels] for levels in (bids, asks)]
            return ms, *sides[:: self.sign], trade and (self.side(trade[0]), self.price(trade[1]), trade[2])

        return [event(*parts) for parts in events]

    def rows(self, rows):
        """Orders or fills, which end with a side, lots, a price and one more item."""
        return [(*head, self.side(side), qty, self.price(price), last) for *head, side, qty, price, last in rows]

    def quote(self, price="{touch}", **options):
        """A Quote with a bid alone, or mirrored with an ask alone."""
        prices = price.format(touch="bid" if self.sign > 0 else "ask"), "0 / 0"
        return fxt.Quote(*prices[:: self.sign], **options)


def days(data, first, end):
    dates = [*data.days["date"].to_pylist(), None]
    return data.between(dates[first], dates[end])


def timed(name, rows):
    """Timed rows of (ms, value)."""
    return pa.table({"available_at": [ns(ms) for ms, _ in rows], name: [float(value) for _, value in rows]})


def order_table(orders):
    """Makes columns of rows of (ms, action, order_id, side, qty, price, tif), which may stop early."""
    rows = [[ns(ms), *rest] + [None] * (len(ORDER_COLUMNS) - 1 - len(rest)) for ms, *rest in orders]
    return {name: [row[i] for row in rows] for i, name in enumerate(ORDER_COLUMNS)}


def rows_of(table, names):
    """The named columns as a tuple for each row, with times in ms."""

    def values(column):
        if pa.types.is_timestamp(column.type):
            return [None if t is None else (t - START) / 10**6 for t in column.cast(pa.int64()).to_pylist()]
        return column.to_pylist()

    return list(zip(*(values(table[name]) for name in names.split()), strict=True))


def fills_of(result, row=0):
    return rows_of(result.fills(row), "ts order_id side qty price liquidity")


def assert_summary_matches_fills(result, multiplier=1):
    """Fills are replayed on the CPU, so this is what ties a device's own results to them."""
    for row, summary in enumerate(result.summary.to_pylist()):
        fills = rows_of(result.fills(row), "side qty price fee_usd")
        cash = sum((1 if side == "sell" else -1) * qty * price * multiplier - fee for side, qty, price, fee in fills)
        assert (summary["n_fills"], summary["volume_lots"]) == (len(fills), sum(fill[1] for fill in fills))
        assert abs(summary["total_pnl_usd"] - cash) < 1e-6


def run(events, alphas=None, *, load=None, **options):
    """Backtests without fees, and without latency unless it is given."""
    data = market(events, **load or {})
    result = fxt.backtest(data, alphas, **{"latency_ns": 0, "fee_per_lot": 0} | options)
    assert_summary_matches_fills(result, data.multiplier)
    return result


def held(result, times, row=0):
    """The position at each time, leaving out the closing trades of that very time."""
    fills = rows_of(result.fills(row), "ts order_id position")
    stamps = [(ms, order is None) for ms, order, _ in fills]
    positions = [0, *(position for *_, position in fills)]
    return [positions[bisect.bisect_right(stamps, (ms, False))] for ms in times]
