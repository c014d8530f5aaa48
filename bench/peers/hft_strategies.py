"""The benchmark's strategies, written as hftbacktest's users write theirs: in Numba, waking at each update.

hftbacktest has no trading days, so the feed must lie within one.
"""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import hftbacktest as hft
import numpy as np
from numpy.typing import NDArray

from bench.peers.decisions import State, bands, bands_filled, ladder, lean, new_state
from bench.peers.events import Events
from bench.peers.hft_feed import Backtester, Feed
from bench.peers.jit import compiled, inlined
from bench.peers.trader import Trader, decide, fill, new_trader, summary_of

_A_DAY = 86_400 * 10**9
_END_OF_DATA, _FEED = 1, 2
_NONE, _NEW, _FILLED = hft.NONE, hft.NEW, hft.FILLED
_GTC, _POST_ONLY, _LIMIT, _MARKET = hft.GTC, hft.GTX, hft.LIMIT, hft.MARKET


def take(feed: Feed, settings: Mapping[str, Any]) -> dict[str, float]:
    """Run the default policy on ready-made alphas, and return the lots traded."""
    trader = new_trader(feed.events, settings)
    with closing(feed.backtester(settings["latency_ns"], settings["response_latency_ns"])) as backtester:
        _take(backtester, trader, feed.events.local, feed.events.alphas)
    return {"volume_lots": summary_of(trader)["volume_lots"]}


def make(feed: Feed, settings: Mapping[str, Any]) -> dict[str, float]:
    """Quote one lot at each side of the touch, and return the lots traded."""
    latencies = settings["latency_ns"], settings["response_latency_ns"]
    with closing(feed.backtester(*latencies, settings["queue_model"])) as backtester:
        return {"volume_lots": _make(backtester, settings["max_lots"], feed.events.tick_size)}


def run(feed: Feed, settings: Mapping[str, Any]) -> dict[str, float]:
    """Run Bands or Lean, and return the lots traded."""
    s = new_state(feed.events, settings)
    with closing(feed.backtester(settings["latency_ns"], settings["response_latency_ns"])) as backtester:
        (_lean if s["levels"] else _bands)(backtester, s, feed.events)
        return {"volume_lots": _volume(backtester, 0)}


def pair(perp: Feed, spot: Feed, settings: Mapping[str, Any]) -> dict[str, float]:
    """Run Pair, and return the lots traded."""
    assets = [feed.asset(settings["latency_ns"], settings["response_latency_ns"]) for feed in (perp, spot)]
    with closing(hft.ROIVectorMarketDepthBacktest(assets)) as backtester:
        _pair(backtester, new_state(perp.events, settings), perp.events, spot.events.local)
        return {"volume_lots": _volume(backtester, 0) + _volume(backtester, 1)}


def _volume(backtester: Backtester, asset: int) -> float:
    return float(backtester.state_values(asset).trading_volume + abs(backtester.position(asset)))


@compiled
def send(
    backtester: Backtester, order_id: int, lots: int, price: float, time_in_force: int, kind: int, asset: int = 0
) -> None:
    """Send an order for signed lots."""
    if lots > 0:
        backtester.submit_buy_order(asset, order_id, price, float(lots), time_in_force, kind, False)
    else:
        backtester.submit_sell_order(asset, order_id, price, float(-lots), time_in_force, kind, False)


@compiled
def _take(backtester: Backtester, trader: Trader, local: NDArray[np.int64], alphas: NDArray[np.float32]) -> None:
    orders = backtester.orders(0)
    event, lots = 0, 0
    while backtester.wait_next_feed(False, _A_DAY) != _END_OF_DATA:
        if lots != 0:
            order = orders.get(1)
            if order.status != _FILLED:
                continue
            fill(trader, lots, order.exec_price_tick)
            backtester.clear_inactive_orders(0)
        now = backtester.current_timestamp
        while event + 1 < len(local) and local[event + 1] <= now:
            event += 1
        lots = decide(trader, alphas, event)
        if lots != 0:
            send(backtester, 1, lots, 0.0, _GTC, _MARKET)


@compiled
def _make(backtester: Backtester, max_lots: int, tick_size: float) -> int:
    orders, depth = backtester.orders(0), backtester.depth(0)
    last_ids = [0, 1]
    while backtester.wait_next_feed(False, _A_DAY) != _END_OF_DATA:
        for side, lots, touch in ((0, 1, depth.best_bid_tick), (1, -1, depth.best_ask_tick)):
            order = orders.get(last_ids[side])
            if order is not None and order.status in (_NONE, _NEW):
                if order.req != _NONE or order.price_tick == touch:
                    continue
                # Sent with the new order, this stands for a modify, which hftbacktest 2.4.2 loses.
                backtester.cancel(0, last_ids[side], False)
            if lots * backtester.position(0) < max_lots:
                backtester.clear_inactive_orders(0)
                last_ids[side] += 2
                send(backtester, last_ids[side], lots, touch * tick_size, _POST_ONLY, _LIMIT)
    return int(backtester.state_values(0).trading_volume)


@compiled
def _bands(backtester: Backtester, s: State, events: Events) -> None:
    orders = backtester.orders(0)
    event, lots = 0, 0
    while backtester.wait_next_feed(False, _A_DAY) != _END_OF_DATA:
        if lots != 0:
            order = orders.get(1)
            if order.status == _FILLED:
                bands_filled(s, lots, order.exec_price_tick, order.exch_timestamp)
                backtester.clear_inactive_orders(0)
                lots = 0
        now, wanted = backtester.current_timestamp, 0
        while event < len(events.local) and events.local[event] <= now:  # the averages take in every event
            wanted, event = bands(s, events.twice_mid[event] / 2, now), event + 1
        if wanted != 0 and lots == 0:
            lots = wanted
            send(backtester, 1, lots, 0.0, _GTC, _MARKET)


@compiled
def _lean(backtester: Backtester, s: State, events: Events) -> None:
    orders, depth = backtester.orders(0), backtester.depth(0)
    ids, free = np.zeros((2, s.levels), np.int64), np.zeros(s.levels, np.int8)
    event, sent, fair = 0, 0, 0.0
    while backtester.wait_next_feed(False, _A_DAY) != _END_OF_DATA:
        now, s.position = backtester.current_timestamp, backtester.position(0)
        while event < len(events.local) and events.local[event] <= now:
            fair, event = lean(s, events.twice_mid[event] / 2, events.alphas[event, 2]), event + 1
        sent = _quote(backtester, orders, depth, s, fair, ids, free, sent)


@compiled
def _pair(backtester: Backtester, s: State, perp: Events, spot_local: NDArray[np.int64]) -> None:
    orders, depth, hedges = backtester.orders(0), backtester.depth(0), backtester.orders(1)
    ids, free = np.zeros((2, s.levels), np.int64), np.zeros(s.levels, np.int8)
    event, spot_event, sent, fair, hedging = 0, 0, 0, 0.0, False
    while True:
        woken_by = backtester.wait_next_feed(True, _A_DAY)
        if woken_by == _END_OF_DATA:
            return
        now, s.position = backtester.current_timestamp, backtester.position(0)
        if hedging and hedges.get(1).req == _NONE:
            backtester.clear_inactive_orders(1)
            hedging = False
        lots = int(-s.position - backtester.position(1))
        if not hedging and spot_event > 0 and lots != 0:
            send(backtester, 1, lots, 0.0, _GTC, _MARKET, 1)
            hedging = True
        if woken_by != _FEED:
            continue
        while event < len(perp.local) and perp.local[event] <= now:
            fair, event = lean(s, perp.twice_mid[event] / 2, perp.alphas[event, 2]), event + 1
        while spot_event < len(spot_local) and spot_local[spot_event] <= now:
            spot_event += 1
            if event > 0:
                fair = lean(s, perp.twice_mid[event - 1] / 2, perp.alphas[event - 1, 2])
        if event > 0:
            sent = _quote(backtester, orders, depth, s, fair, ids, free, sent)


@inlined
def _quote(
    backtester: Backtester,
    orders: Any,
    depth: Any,
    s: State,
    fair: float,
    ids: NDArray[np.int64],
    free: NDArray[np.int8],
    sent: int,
) -> int:
    """Move the first asset's orders to Lean's prices, and return how many have been sent so far."""
    for side, sign, other_best in ((0, 1, depth.best_ask_tick), (1, -1, depth.best_bid_tick)):
        nearest, count = ladder(s, sign, fair, other_best)
        missing = (1 << count) - 1
        for slot in range(s.levels):
            order = orders.get(ids[side, slot])
            free[slot] = 1
            if order is not None and order.status in (_NONE, _NEW):
                if 0 <= nearest - sign * order.price_tick < count:
                    missing, free[slot] = missing & ~(1 << (nearest - sign * order.price_tick)), 0
                elif order.req != _NONE:
                    free[slot] = 0
                else:  # with the new order, this stands for a modify
                    backtester.cancel(0, ids[side, slot], False)
        slot = 0
        for k in range(count):
            while slot < s.levels and not free[slot]:
                slot += 1
            if missing >> k & 1 and slot < s.levels:
                backtester.clear_inactive_orders(0)
                sent += 1
                ids[side, slot], free[slot] = sent, 0
                send(backtester, sent, sign, sign * (nearest - k) * depth.tick_size, _POST_ONLY, _LIMIT)
    return sent
