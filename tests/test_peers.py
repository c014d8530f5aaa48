"""fxt against two simulators that share no code with it. With -s it prints the counts of docs/hftbacktest.md."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

import fxt

pytest.importorskip("numba")

from bench.peers import numba_rules
from bench.peers.events import ASK, BID, events_of, lots_at

LATENCY = 1_000_000


@pytest.fixture(scope="module")
def es(market_data):
    return fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst")


def random_rows(count):
    pick = np.random.default_rng(0).choice
    choices = {
        "threshold": np.linspace(0, 0.5, 51),
        "exit_threshold": [0, 0, 0.05, 0.2],
        "rebalance_band": [0.3, 0.75, 1.5],
        "latency_ns": [0, 50_000, 10**6, 10**8, 10**10],
        "response_latency_ns": [0, 10**6, 10**8],
        "min_lots": [0, 1, 1, 3],
        "max_lots": [3, 5, 40, 900],  # the last walks past every level
        "kelly_prior": [0.2, 1],
        "kelly_warmup_trades": [4, 16, 10**6],
        "target_annual_vol_units": [50, 5000],
        "fee_per_lot": [0, 1.25],
    }
    return pa.table({name: pick(values, count) for name, values in choices.items()})


def with_crossed_books(data):
    table = data.to_arrow()
    crossed = np.convolve(np.random.default_rng(0).random(len(table)) < 0.02, np.ones(3), "same") > 0
    bids = np.where(crossed, table["ask_px_00"], table["bid_px_00"])
    return fxt.load(table.set_column(table.column_names.index("bid_px_00"), "bid_px_00", pa.array(bids)))


@pytest.mark.parametrize("market", ["synthetic", "crossed", "es"])
def test_the_rules_in_numba_give_our_results(market, request, device):
    data = request.getfixturevalue("es") if market == "es" else fxt.synthetic(40_000, days=8, seed=3)
    data = with_crossed_books(data) if market == "crossed" else data
    events = events_of(data)
    result = fxt.backtest(data, fxt.imbalance, grid=random_rows(150), device=device)
    assert np.median(result.summary["n_fills"]) > 50
    for row, ours in enumerate(result.summary.to_pylist()):
        theirs = numba_rules.backtest(events, result.settings(row))
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-14), result.settings(row)


class Order(NamedTuple):
    id: int
    sent: int
    lots: int  # negative to sell
    price: int | None  # in ticks; None at market
    cancelled: int | None


def draw_orders(events, every, sizes, depths, life):
    """Market orders, or post-only orders so many ticks behind the touch and cancelled `life` events later."""
    random = np.random.default_rng(1)
    orders = []
    for event in np.flatnonzero(events.tradable)[200 : -life - 100 : every]:
        sign, sent = int(random.choice([-1, 1])), int(events.local[event])
        price = cancelled = None
        if depths:
            price = int(events.prices[event, BID if sign > 0 else ASK, 0] - sign * random.choice(depths))
            cancelled = max(int(events.local[event + life]), sent + 3 * LATENCY)
        orders.append(Order(len(orders) + 1, sent, sign * int(random.choice(sizes)), price, cancelled))
    return orders


def requests_of(orders):
    new = [(order.sent, "new", order) for order in orders]
    return sorted(new + [(order.cancelled, "cancel", order) for order in orders if order.cancelled])


def our_fills(data, orders):
    """Each order's fills as (time, price in ticks, lots, liquidity)."""
    rows = [
        {
            "ts": ts,
            "action": action,
            "order_id": order.id,
            "side": "buy" if order.lots > 0 else "sell",
            "qty": abs(order.lots),
            "price": order.price * data.tick_size if order.price else np.nan,
            "tif": "post_only" if order.price else "gtc",
        }
        for ts, action, order in requests_of(orders)
    ]
    table = fxt.simulate(data, pa.Table.from_pylist(rows), latency_ns=LATENCY, fee_per_lot=0, device="cpu").fills()
    fills = {order.id: [] for order in orders}
    for ts, fill in zip(table["ts"].cast("int64").to_pylist(), table.drop_columns("ts").to_pylist(), strict=True):
        if fill["order_id"] is not None:
            price = round(fill["price"] / data.tick_size)
            fills[fill["order_id"]].append((ts, price, fill["qty"], fill["liquidity"]))
    return fills


def their_fills(events, orders):
    hft = pytest.importorskip("hftbacktest")
    from bench.peers.hft_feed import Feed
    from bench.peers.hft_strategies import send

    feed = Feed(events)
    with closing(feed.backtester(LATENCY, 0)) as backtester:
        backtester.elapse(0)
        for ts, action, order in requests_of(orders):
            backtester.elapse(ts - backtester.current_timestamp)
            if action == "cancel":
                backtester.cancel(0, order.id, False)
            elif order.price:
                send(backtester, order.id, order.lots, order.price * events.tick_size, hft.GTX, hft.LIMIT)
            else:
                send(backtester, order.id, order.lots, 0.0, hft.GTC, hft.MARKET)
        backtester.elapse(2 * LATENCY)
        fills = {order.id: [] for order in orders}
        for order in orders:
            final = backtester.orders(0).get(order.id)
            if final.status == hft.FILLED:
                liquidity = "maker" if final.arr[0]["maker"] else "taker"
                fills[order.id].append((final.exch_timestamp, final.exec_price_tick, final.exec_qty, liquidity))
    return fills


def kind_of_difference(data, events, order, ours, theirs):
    """Names the rule that explains why an order's fills differ, by evidence from the data; None if no rule does."""
    if ours == theirs:
        return "same fills" if ours else "neither fills"
    ours = our_fills(data, [order])[order.id]
    if ours == theirs:
        return "own orders compete"
    arrival = np.searchsorted(events.exchange, order.sent + LATENCY, "right") - 1
    own, other = (BID, ASK) if order.lots > 0 else (ASK, BID)
    if order.price is None:
        shown, used = events.shown[arrival, other, 0], events.used[arrival, other, 0]
        if abs(order.lots) > shown - used and order.lots * (ours[-1][1] - theirs[0][1]) > 0:
            return "larger than the touch" if abs(order.lots) > shown else "lots already traded"
        return None
    if order.lots * (events.prices[arrival, own, -1] - order.price) > 0:
        return "beyond the tenth level"
    if ours and theirs and ours[0][:2] == theirs[0][:2] and ours[0][2] < abs(order.lots):
        return "partial fill"
    if lots_at(events.prices, events.used, arrival, own, order.price) and ours and (not theirs or ours < theirs):
        return "lots already traded"
    return None


AGREEMENTS = {"same fills", "neither fills"}
COMPETITION, TRADED = "own orders compete", "lots already traded"


@pytest.mark.parametrize(
    ("name", "every", "sizes", "depths", "life", "kinds"),
    [
        ("market, 1 lot", 20, [1], None, 0, {COMPETITION, TRADED}),
        ("market, 2 to 5 lots", 20, [2, 3, 5], None, 0, {COMPETITION, TRADED, "larger than the touch"}),
        ("resting, 1 lot", 40, [1], [0, 0, 0, 1, 2], 300, {COMPETITION, TRADED}),
        ("resting, 2 or 5 lots", 23, [2, 5], [0, 1], 300, {COMPETITION, TRADED, "partial fill"}),
        ("resting, 1 lot, deep", 100, [1], [8, 9, 10, 11], 10_000, {COMPETITION, "beyond the tenth level"}),
    ],
)
def test_hftbacktest_differs_only_where_its_rules_do(es, name, every, sizes, depths, life, kinds):
    events = events_of(es)
    orders = draw_orders(events, every, sizes, depths, life)
    ours, theirs = our_fills(es, orders), their_fills(events, orders)
    counts = Counter()
    for order in orders:
        kind = kind_of_difference(es, events, order, ours[order.id], theirs[order.id])
        assert kind in AGREEMENTS | kinds, (order, ours[order.id], theirs[order.id])
        counts[kind] += 1
    print(f"\n{name}: {len(orders)} orders, {dict(counts)}")
    assert counts["same fills"] > len(orders) / 20
