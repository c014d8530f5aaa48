"""Exact queues on the real ES hour, against a plain simulation and hftbacktest. With -s it prints the counts."""

import functools
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import order_by_order as plain
import pyarrow as pa
import pytest

import fxt

TICK, SECOND = 250_000_000, 10**9
# Name: orders, their sizes, their ticks behind the touch, and their seconds in the book.
CASES = {
    "touch": (1500, [1], [0], 10),
    "large": (500, [2, 5, 20, 60], [0], 10),
    "behind": (300, [1], [1, 2, 3, 5], 60),
    "out of view": (200, [1], [10, 11, 12, 14], 900),
}


class Hour:
    """The market, and what the tests share of it."""

    def __init__(self, file):
        self.data, self.records = fxt.load(file), plain.read(file, TICK)
        self.orders = functools.cache(self._draw)
        self.fills = functools.cache(self._simulate)

    def _draw(self, case):
        """Orders arrive just after records picked at random, so most come when the market is busy."""
        count, sizes, depths, seconds = CASES[case]
        random, records = np.random.default_rng(17), self.records
        opened = next(r.ts for r in records if r.action == "T")
        pauses = [k for k, r in enumerate(records[:-1]) if opened < r.ts < records[k + 1].ts - 1]
        picked = set(
            random.choice([k for k in pauses if records[k].ts < records[-1].ts - seconds * SECOND], count, False)
        )
        book, orders = plain.Book(), []
        for k, r in enumerate(records):
            book.apply(r)
            if k in picked:
                side = "BA"[random.integers(2)]
                price = book.prices(side)[0] - plain.SIGN[side] * int(random.choice(depths))
                life = r.ts + 1, r.ts + seconds * SECOND
                orders.append(plain.Ours(len(orders) + 1, *life, side, price, int(random.choice(sizes))))
        return orders

    def _simulate(self, case, device="cpu", **settings):
        """Each order's lots filled in fxt, by time. Those of one call never overlap, or they would compete."""
        calls, fills = [], {order.id: Counter() for order in self.orders(case)}
        for order in self.orders(case):
            call = next((call for call in calls if call[-1].ends < order.arrives), None)
            call.append(order) if call else calls.append([order])
        for call in calls:
            result = fxt.simulate(self.data, requests(call), fee_per_lot=0, device=device, progress=False, **settings)
            table = result.fills()
            columns = table["order_id"], table["ts"].cast("int64"), table["qty"]
            for order_id, ts, lots in zip(*(column.to_pylist() for column in columns), strict=True):
                if order_id is not None:
                    fills[order_id][ts] += lots
        return fills


def requests(orders):
    """A request with a ts_arrived comes before the events of that time."""
    rows = [
        {"ts": ts, "ts_arrived": ts, "action": action, "order_id": order.id, "tif": "post_only"}
        | {"side": "buy" if order.side == "B" else "sell", "qty": order.lots, "price": order.price / 4}
        for order in orders
        for action, ts in (("new", order.arrives), ("cancel", order.ends + 1))
    ]
    return pa.Table.from_pylist(rows)


@pytest.fixture(scope="module")
def hour(market_data):
    pytest.importorskip("databento")
    return Hour(market_data / "dbn" / "esh4-2023-12-25.mbo.dbn.zst")


def agreement(name, ours, theirs):
    same = [order for order in theirs if ours[order] == theirs[order]]
    filled = sum(bool(fills) for fills in theirs.values())
    print(
        f"\n{name}: {len(same)} of {len(theirs)} agree; {sum(bool(theirs[o]) for o in same)} of the {filled} that fill"
    )
    return len(same) / len(theirs)


@pytest.mark.parametrize("case", CASES)
def test_orders_fill_as_they_do_in_the_real_queue(hour, case, device):
    expected = plain.simulate(hour.records, hour.orders(case))
    assert 0.1 < np.mean([bool(fills) for fills in expected.values()]) < 0.9
    # A large order can miss an iceberg's refill at a price that it has crossed, as the size shown stays the same.
    assert agreement(case, hour.fills(case, device), expected) >= (0.99 if case == "large" else 1)
    if case == "large":
        assert sum(0 < sum(expected[order.id].values()) < order.lots for order in hour.orders(case)) > 25
    if case == "touch":
        assert agreement("risk_averse", hour.fills(case, device, queue_model="risk_averse"), expected) < 0.95


class Watcher(fxt.Strategy):
    """Leaves one bid in its place, which is too large to fill whole."""

    price: float = 0
    second: float = 0

    def on_start(self, m):
        self.ahead = 0.0

    def on_event(self, m):
        if m.seconds_since_open >= self.second:
            m.quote_bid(self.price, 100_000 - m.position)
        self.ahead = m.queue_ahead(self.price)


@pytest.mark.parametrize(("price", "second"), [(4807.0, 1200), (4808.75, 2400)])
def test_queue_ahead_is_the_real_queues(hour, price, second):
    result = fxt.backtest(hour.data, policy=Watcher(price=price, second=second), latency_ns=0, fee_per_lot=0)
    shown = result.states(0, points=len(hour.data))["ahead"].to_numpy()
    times = np.maximum.accumulate(hour.data.to_arrow(["ts_event"])["ts_event"].cast("int64").to_numpy())
    ours = {ts: lots for ts, lots in dict(zip(times.tolist(), shown, strict=True)).items() if not np.isnan(lots)}
    arrives = result.orders()["ts_arrived"][0].value
    order, book, real = plain.Ours(1, arrives, 0, "B", int(price * 4), 1), plain.Book(), {}
    for r in hour.records:
        if r.ts > arrives:
            book.queues["B"][order.price].setdefault(order, 1)
        book.apply(r)
        if r.ts > arrives and r.ts in ours:
            real[r.ts] = book.ahead(order, ())
    assert len(set(real.values())) > 5
    assert real == {ts: lots for ts, lots in ours.items() if ts > arrives}


def without_aggressors_fills(records):
    aggressor = None
    for r in records:
        aggressor = r.side if r.action == "T" else aggressor
        if r.action != "F" or r.side != aggressor:
            yield r


def with_refills_sent_back(records):
    book = plain.Book()
    for r in records:
        if book.apply(r) and r.action == "M":
            yield r._replace(action="C")
            r = r._replace(action="A")
        yield r


def with_reserves_as_orders(records):
    book = plain.Book()
    for r in records:
        yield r
        if r.action == "F" and r.side != "N" and r.size > book.queue_of(r.id)[r.id]:
            yield from (r._replace(action=action, id=1) for action in "AFC")
        book.apply(r)


def their_fills(records, orders):
    hft = pytest.importorskip("hftbacktest")
    kinds = {"A": hft.ADD_ORDER_EVENT, "C": hft.CANCEL_ORDER_EVENT, "M": hft.MODIFY_ORDER_EVENT, "F": hft.FILL_EVENT}
    kinds["T"], sides = hft.TRADE_EVENT, {"B": hft.BUY_EVENT, "A": hft.SELL_EVENT, "N": 0}
    start, clocks = next(r.ts for r in records if r.ts), hft.EXCH_EVENT | hft.LOCAL_EVENT
    feed = np.array(
        [
            (clocks | kinds[r.action] | sides[r.side], r.ts or start, r.ts or start, r.price / 4, r.size, r.id, 0, 0)
            for r in records
        ],
        hft.types.event_dtype,
    )
    asset = hft.BacktestAsset().data(feed).linear_asset(1.0).constant_order_latency(0, 0).tick_size(0.25).lot_size(1.0)
    with closing(hft.HashMapMarketDepthBacktest([asset.l3_fifo_queue_model().no_partial_fill_exchange()])) as them:
        them.elapse(0)
        for ts, order in sorted((ts, one) for one in orders for ts in (one.arrives, one.ends)):
            them.elapse(ts - them.current_timestamp)
            if ts == order.ends:
                them.cancel(0, order.id, False)
            else:
                send = them.submit_buy_order if order.side == "B" else them.submit_sell_order
                send(0, order.id, order.price / 4, float(order.lots), hft.GTX, hft.LIMIT, False)
        them.elapse(1)
        ended = {order.id: them.orders(0).get(order.id) for order in orders}
        return {k: {o.exch_timestamp: o.exec_qty} if o.status == hft.FILLED else {} for k, o in ended.items()}


def kind_of_difference(order, ours, theirs, trades):
    """Names what is left once the feed is mended, by evidence from the data; None if nothing explains it."""
    if ours == theirs:
        return "same fills" if ours else "neither fills"
    if not ours:
        return None
    first = min(ours)
    if theirs == {first: order.lots}:
        return "partial fill"
    went_through = any(plain.SIGN[order.side] * (order.price - price) > 0 for price in trades.get(first, ()))
    return "alone inside the spread" if went_through and all(ts > first for ts in theirs) else None


@pytest.mark.parametrize("case", CASES)
def test_hftbacktest_differs_only_where_its_rules_do(hour, case):
    """An order is counted under the change of the feed that last moved its fill in hftbacktest."""
    orders, records, ours, trades = hour.orders(case), hour.records, hour.fills(case, "cpu"), defaultdict(list)
    for r in records:
        if r.action == "T":
            trades[r.ts].append(r.price)
    theirs, causes = their_fills(records, orders), {}
    for change in (without_aggressors_fills, with_refills_sent_back, with_reserves_as_orders):
        records, before = list(change(records)), theirs
        theirs = their_fills(records, orders)
        causes |= {order: change.__name__ for order in theirs if theirs[order] != before[order]}
    kinds = {order.id: kind_of_difference(order, ours[order.id], theirs[order.id], trades) for order in orders}
    assert None not in kinds.values()
    print(f"\n{case}: {dict(Counter((kinds | causes).values()))}")
