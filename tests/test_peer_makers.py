"""Two makers of the cookbook against the same ones in hftbacktest. With -s it prints docs/hftbacktest.md's table."""

import functools
import math
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np
import pytest
from peer_markets import reloaded

import fxt
from bench.recipes import recipe

pytest.importorskip("hftbacktest")

import hftbacktest as hft

from bench.peers.events import ASK, BID, NO_TRADE, events_of
from bench.peers.hft_feed import Feed

MS = 1_000_000
INTERVAL, MAX_LOTS = 100 * MS, 10
BINANCE = [f"binance/binance-futures_{channel}_BTCUSDT.csv.gz" for channel in ("incremental_book_L2", "trades")]
MARKETS = {  # files, hours and the open
    "ES": (["dbn/esh4-2023-12-25.mbp-10.dbn.zst"], "CME equity", "2023-12-25T23:00"),
    "BTCUSDT": (BINANCE, "00:00-00:00 UTC", "2024-08-08T00:00"),
}
PARAMS = {
    ("ES", "GridMaker"): {"half_spread": 0.5, "step": 1, "skew": 0.25, "levels": 5},
    ("ES", "GlftMaker"): {"gamma": 0.05, "a": 0.4, "k": 3, "halflife": 600},
    ("BTCUSDT", "GridMaker"): {"half_spread": 20, "step": 10, "skew": 2, "levels": 5},
    ("BTCUSDT", "GlftMaker"): {"gamma": 0.001, "a": 8, "k": 0.05, "halflife": 600},
}


def grid_maker(half_spread, step, skew, levels):
    """Like glft_maker, returns a function from the time, the touch and the position to the bids and asks, in ticks."""

    def wants(now, bid, ask, position):
        centre = (bid + ask) / 2 - skew * position
        top = math.floor(min(centre - half_spread, bid) / step) * step
        bottom = math.ceil(max(centre + half_spread, ask) / step) * step
        return range(top, top - levels * step, -step), range(bottom, bottom + levels * step, step)

    return wants


def glft_maker(gamma, a, k, halflife, first):
    (sampled_at, sampled_mid), squares, seconds = first, 0, 0

    def wants(now, bid, ask, position):
        nonlocal sampled_at, sampled_mid, squares, seconds
        mid, elapsed = (bid + ask) / 2, now - sampled_at
        if elapsed >= 1:
            decay = 2 ** (-elapsed / halflife)
            squares, seconds = decay * squares + (mid - sampled_mid) ** 2, decay * seconds + elapsed
            sampled_at, sampled_mid = now, mid
        if seconds < 30:
            return [], []
        c1 = math.log1p(gamma / k) / gamma
        c2 = math.sqrt(gamma / (2 * a * k) * (1 + gamma / k) ** (k / gamma + 1))
        skew = c2 * math.sqrt(squares / seconds)
        below, above = c1 + skew * (0.5 + position), c1 + skew * (0.5 - position)
        return [min(math.floor(mid - below), bid)], [max(math.ceil(mid + above), ask)]

    return wants


@dataclass
class Slot:
    """One of a side's orders. After a move, `id` is the new order and `old` the one being cancelled."""

    id: int | None
    price: int
    sent: int
    old: int | None = None
    in_flight: bool = True
    cancelling: bool = False


class Maker:
    """Keeps one-lot orders at the wanted prices in hftbacktest, as core/sim/requests.go does in fxt.

    A `scout` is a backtester without latency, which gets each request at its arrival. It tells whether an order will
    have filled by then, so that a cancel and a new order can act as a modify.
    """

    def __init__(self, backtester, tick_size, latency, scout):
        self.backtester, self.tick_size, self.latency, self.scout = backtester, tick_size, latency, scout
        self.orders, self.slots = backtester.orders(0), {1: [], -1: []}
        self.fills, self.position, self.now, self.last_id = {}, 0, 0, 0

    def read_reports(self):
        trades = self.backtester.state_values(0).num_trades
        for side, slots in self.slots.items():
            for slot in slots:
                if slot.in_flight or trades > len(self.fills):
                    self.read(slot.old, side)
                    new = self.read(slot.id, side)
                    # Not order.req, which a fill clears while the cancel is still unanswered.
                    slot.in_flight = self.now < slot.sent + 2 * self.latency
                    slot.id = slot.id if new and new.status in (hft.NONE, hft.NEW) else None
                    slot.old = slot.old if slot.in_flight else None
            slots[:] = [slot for slot in slots if slot.id or slot.in_flight]

    def read(self, id, side):
        order = id and self.orders.get(id)
        if order and order.status == hft.FILLED and id not in self.fills:
            self.fills[id] = (order.exch_timestamp, side, order.exec_price_tick)
            self.position += side
        return order

    def keep(self, side, prices):
        slots, room = self.slots[side], max(MAX_LOTS - side * self.position, 0)
        prices = prices[:room]
        placed = {slot.price for slot in slots if slot.id and not slot.cancelling}
        spare = [slot for slot in slots if not slot.in_flight and slot.price not in prices]
        spare.sort(key=lambda slot: -side * slot.price)
        for price in prices:
            if price in placed:
                continue
            if spare:
                slot = spare.pop(0)
                too_late = self.has_filled_on_arrival(slot.id)
                self.cancel(slot)
                slot.price = price
                if not too_late:
                    slot.old, slot.id = slot.id, self.place(side, price)
            elif len(slots) < len(prices):
                slots.append(Slot(self.place(side, price), price, self.now))
        for slot in spare:
            self.cancel(slot)
            slot.cancelling = True

    def has_filled_on_arrival(self, id):
        return self.scout is not None and self.venues()[1].orders(0).get(id).status == hft.FILLED

    def venues(self):
        if self.scout is None:
            return [self.backtester]
        self.scout.elapse(self.now + self.latency - self.scout.current_timestamp)
        return [self.backtester, self.scout]

    def place(self, side, price):
        self.last_id += 1
        for venue in self.venues():
            submit = venue.submit_buy_order if side > 0 else venue.submit_sell_order
            submit(0, self.last_id, price * self.tick_size, 1.0, hft.GTX, hft.LIMIT, False)
        return self.last_id

    def cancel(self, slot):
        slot.in_flight, slot.sent = True, self.now
        for venue in self.venues():
            venue.cancel(0, slot.id, False)


def their_fills(feed, opened, name, params, latency, modifies):
    events = feed.events
    first = events.tradable.argmax()
    start = ((events.local[first] - opened) / 1e9, events.twice_mid[first] / 2)
    wants = grid_maker(**params) if name == "GridMaker" else glft_maker(**params, first=start)
    times = np.arange(-(-events.local[first] // INTERVAL) * INTERVAL, events.local[-1] + 1, INTERVAL)
    times = times[events.tradable[np.searchsorted(events.local, times, "right") - 1]]
    with ExitStack() as stack:
        backtester = stack.enter_context(closing(feed.backtester(latency, latency)))
        scout = stack.enter_context(closing(feed.backtester(0, 0))) if modifies else None
        for venue in filter(None, (backtester, scout)):
            venue.elapse(0)
        maker, depth = Maker(backtester, events.tick_size, latency, scout), backtester.depth(0)
        for maker.now in times.tolist():
            backtester.elapse(maker.now - backtester.current_timestamp)
            maker.read_reports()
            bids, asks = wants((maker.now - opened) / 1e9, depth.best_bid_tick, depth.best_ask_tick, maker.position)
            maker.keep(-1, asks)
            maker.keep(1, bids)
        backtester.elapse(10**10)
        maker.read_reports()
    return Counter(maker.fills.values())


def our_fills(data, name, params, latency):
    """Fills as (time, side, price in ticks), without those of the close."""
    settings = {"latency_ns": latency, "decision_interval": INTERVAL, "max_lots": MAX_LOTS, "fee_per_lot": 0}
    table = fxt.backtest(data, policy=recipe(name, **params), device="cpu", **settings).fills(0)
    table = table.filter(table["order_id"].is_valid())
    assert set(table["qty"].to_pylist()) == {1}
    sides = np.where(np.asarray(table["side"]) == "buy", 1, -1)
    prices = np.rint(np.asarray(table["price"]) / data.tick_size).astype(int)
    return Counter(zip(table["ts"].cast("int64").to_pylist(), sides.tolist(), prices.tolist(), strict=True))


class DeepFeed(Feed):
    """A feed with an endless queue beyond the tenth level, so that an order there is last when it comes into view."""

    def __init__(self, events):
        super().__init__(events)
        ticks = np.arange(self._lowest, self._highest + 1)
        known, records, clocks = np.zeros((2, len(ticks))), [], hft.EXCH_EVENT | hft.LOCAL_EVENT
        for event in np.flatnonzero(events.tradable):
            assert events.shown[event].all()
            if (side := events.side_hit[event]) != NO_TRADE:
                kind = hft.TRADE_EVENT | (hft.SELL_EVENT if side == BID else hft.BUY_EVENT)
                records.append((event, kind, events.trade_price[event], events.trade_lots[event]))
            book, places = np.zeros_like(known), events.prices[event] - self._lowest
            book[BID, : places[BID, -1]] = book[ASK, places[ASK, -1] :] = 1e12
            book[[[BID], [ASK]], places] = events.shown[event]
            changes = [(book[side, k], side, k) for side, k in zip(*np.nonzero(book != known), strict=True)]
            for size, side, k in sorted(changes):  # removals go first, so that the book never crosses on the way
                records.append((event, hft.DEPTH_EVENT | (hft.SELL_EVENT if side else hft.BUY_EVENT), ticks[k], size))
            known = book
        event, kind, price, size = np.array(records, np.int64).T
        self._records = np.zeros(len(event), hft.types.event_dtype)
        fields = kind | clocks, events.exchange[event], events.local[event], price * events.tick_size, size
        for name, values in zip(("ev", "exch_ts", "local_ts", "px", "qty"), fields, strict=True):
            self._records[name] = values


@functools.cache
def steps_of(folder, market):
    """Each step takes away one more difference of rule: fxt's data, hftbacktest's feed, and whether it can modify."""
    files, hours, _ = MARKETS[market]
    if not all((folder / file).exists() for file in files):
        pytest.skip(f"needs {files}")
    raw = fxt.load([folder / file for file in files])
    data, instant = reloaded(raw, hours), reloaded(raw, hours, instant=True)
    feed, deep = Feed(events := events_of(data)), DeepFeed(events)
    return {
        "as they are": (data, feed, False),
        "a move after a fill": (data, feed, True),
        "beyond the tenth level": (data, deep, True),
        "own orders compete": (reloaded(raw, hours, 100), deep, True),
        "a report before its event": (reloaded(raw, hours, 100, instant=True), DeepFeed(events_of(instant)), True),
    }


@pytest.mark.parametrize("latency_ms", [1, 10, 250])
@pytest.mark.parametrize(("market", "name"), PARAMS)
def test_makers_differ_only_where_the_rules_do(market_data, market, name, latency_ms):
    opened = int(np.datetime64(MARKETS[market][2], "ns").astype(np.int64))
    case = name, PARAMS[market, name], latency_ms * MS
    gaps = {}
    print(f"\n{market}, {name}, {latency_ms} ms")
    for step, (data, feed, modifies) in steps_of(market_data, market).items():
        ours, theirs = our_fills(data, *case), their_fills(feed, opened, *case, modifies)
        lots, their_lots, same = (sum(fills.values()) for fills in (ours, theirs, ours & theirs))
        gaps[step] = their_lots / lots - 1
        print(f"  {step}: fxt {lots} lots, hftbacktest {their_lots} ({gaps[step]:+.1%}), the same fills {same}")
        assert lots > 100
    assert ours == theirs
    assert abs(gaps["a move after a fill"]) < 0.05
    assert abs(gaps["as they are"]) < 0.05 or (market, latency_ms) == ("BTCUSDT", 250)
