"""Bands, Lean and Pair as plain Numba loops over one day, with latency and a risk-averse queue.

They leave out the lots taken and used, the marks and the statistics, all of which favours them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.peers.decisions import State, bands, bands_filled, ladder, lean, new_state
from bench.peers.events import ASK, BID, Events, lots_at
from bench.peers.jit import hot

_NEVER = np.iinfo(np.int64).max
# An order of one lot: what the trader knows of it, what is on its way, and what the exchange holds.
_KNOWN, _BUSY, _PRICE, _CANCELS, _ARRIVAL, _NEWS_DUE, _FILL_DUE, _RESTS, _RESTS_AT, _AHEAD = range(10)


def run(events: Events, settings: Mapping[str, Any]) -> dict[str, float]:
    """Run one row, and return the lots traded."""
    s = new_state(events, settings)
    if s["levels"] == 0:
        _take(events, s)
    else:
        _make(events, s, _no_orders(s))
    return {"volume_lots": int(s["volume_lots"] + abs(s["position"]))}


def pair(perp: Events, spot: Events, settings: Mapping[str, Any]) -> dict[str, float]:
    """Run one row of Pair, and return the lots traded."""
    s = new_state(perp, settings)
    hedged = _pair(perp, spot.local, s, _no_orders(s))
    return {"volume_lots": int(s["volume_lots"] + abs(s["position"]) + hedged)}


def _no_orders(s: State) -> NDArray[np.int64]:
    orders = np.zeros((2, s["levels"], 10), np.int64)
    orders[:, :, _ARRIVAL : _FILL_DUE + 1] = _NEVER
    return orders


@hot
def _take(events: Events, s: State) -> None:
    exchange, local, prices = events.exchange, events.local, events.prices
    lots, price, arrival, due = 0, 0, _NEVER, _NEVER
    for event in range(len(exchange)):
        if arrival < exchange[event]:
            price, due, arrival = (
                prices[event - 1, ASK if lots > 0 else BID, 0],
                arrival + s.response_latency_ns,
                _NEVER,
            )
        if due <= local[event]:
            bands_filled(s, lots, price, due - s.response_latency_ns)
            lots, due = 0, _NEVER
        if events.tradable[event]:
            wanted = bands(s, events.twice_mid[event] / 2, local[event])
            if wanted != 0 and lots == 0:
                lots, arrival = wanted, local[event] + s.latency_ns


@hot
def _make(events: Events, s: State, orders: NDArray[np.int64]) -> None:
    for event in range(1, len(events.exchange)):
        if events.tradable[event]:
            _advance_all(events, s, orders, event)
            _decide(events, s, orders, event, events.local[event])


@hot
def _pair(perp: Events, spot_local: NDArray[np.int64], s: State, orders: NDArray[np.int64]) -> int:
    """Return the lots of the hedges, which are only counted, and so need no book."""
    spot_event, held, hedged, due = 0, 0, 0, 0
    for event in range(1, len(perp.exchange)):
        while spot_event < len(spot_local) and spot_local[spot_event] < perp.local[event]:
            _decide(perp, s, orders, event - 1, spot_local[spot_event])
            spot_event += 1
        if perp.tradable[event]:
            _advance_all(perp, s, orders, event)
            if held != -s.position and due <= perp.local[event]:
                hedged += abs(held + s.position)
                held, due = -s.position, perp.local[event] + s.latency_ns + s.response_latency_ns
            _decide(perp, s, orders, event, perp.local[event])
    return hedged + abs(held)


@hot
def _decide(events: Events, s: State, orders: NDArray[np.int64], event: int, now: int) -> None:
    fair = lean(s, events.twice_mid[event] / 2, events.alphas[event, 2])
    for side in (BID, ASK):
        nearest, count = ladder(s, 1 - 2 * side, fair, events.prices[event, 1 - side, 0])
        _keep(orders[side], nearest, count, now + s.latency_ns)


@hot
def _advance_all(events: Events, s: State, orders: NDArray[np.int64], event: int) -> None:
    for side in (BID, ASK):
        for slot in range(s.levels):
            _advance(events, s, orders[side, slot], side, event)


@hot
def _advance(events: Events, s: State, o: NDArray[np.int64], side: int, event: int) -> None:
    """Take one order through an event. Its prices are times its side's sign."""
    sign, prices = 1 - 2 * side, events.prices
    if o[_ARRIVAL] < events.exchange[event]:
        o[_NEWS_DUE], o[_ARRIVAL] = o[_ARRIVAL] + s.response_latency_ns, _NEVER
        is_gone = o[_CANCELS] or o[_FILL_DUE] != _NEVER or not o[_KNOWN]
        o[_RESTS], o[_RESTS_AT] = not is_gone and o[_PRICE] < sign * prices[event - 1, 1 - side, 0], o[_PRICE]
        o[_AHEAD] = lots_at(prices, events.shown, event - 1, side, sign * o[_PRICE])
    if o[_RESTS]:
        filled = o[_RESTS_AT] >= sign * prices[event, 1 - side, 0]
        if events.side_hit[event] == side and sign * events.trade_price[event] <= o[_RESTS_AT]:
            o[_AHEAD] -= events.trade_lots[event]
            filled = filled or o[_AHEAD] < 0 or sign * events.trade_price[event] < o[_RESTS_AT]
        if filled:
            o[_RESTS], o[_FILL_DUE] = 0, events.exchange[event] + s.response_latency_ns
        elif o[_AHEAD] > 0:
            o[_AHEAD] = min(o[_AHEAD], lots_at(prices, events.shown, event, side, sign * o[_RESTS_AT]))
    if o[_FILL_DUE] <= events.local[event]:
        o[_KNOWN], o[_FILL_DUE] = 0, _NEVER
        s.position += sign
        s.volume_lots += 1
    if o[_NEWS_DUE] <= events.local[event]:
        o[_BUSY], o[_NEWS_DUE], o[_KNOWN] = 0, _NEVER, o[_RESTS] or o[_FILL_DUE] != _NEVER


@hot
def _keep(orders: NDArray[np.int64], nearest: int, count: int, arrival: int) -> None:
    missing = (1 << count) - 1
    for o in orders:
        if o[_KNOWN] and not o[_CANCELS] and 0 <= nearest - o[_PRICE] < count:
            missing &= ~(1 << (nearest - o[_PRICE]))
    for o in orders:
        if o[_BUSY] or (0 <= nearest - o[_PRICE] < count if o[_KNOWN] else missing == 0):
            continue
        o[_KNOWN], o[_BUSY], o[_CANCELS], o[_ARRIVAL] = 1, 1, missing == 0, arrival
        for k in range(count):
            if missing >> k & 1:
                o[_PRICE], missing = nearest - k, missing & ~(1 << k)
                break
