"""A dataset as numpy arrays, derived from its exported columns and the rules alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import fxt
from bench.peers.jit import hot

BID, ASK, NO_TRADE = 0, 1, -1
DEPTH = 10
IMBALANCE_LEVELS = (1, 2, 3, 5, 10)
NANO = 1_000_000_000


class Events(NamedTuple):
    """One row per event. Prices are in ticks; books are [event, side, level]."""

    exchange: NDArray[np.int64]
    local: NDArray[np.int64]
    tradable: NDArray[np.bool_]
    twice_mid: NDArray[np.int32]
    prices: NDArray[np.int32]
    shown: NDArray[np.int32]
    used: NDArray[np.int32]
    side_hit: NDArray[np.int8]
    trade_price: NDArray[np.int32]
    trade_lots: NDArray[np.int32]
    alphas: NDArray[np.float32]
    day_ends: NDArray[np.int64]
    tick_size: float
    multiplier: float


def events_of(data: fxt.Dataset) -> Events:
    """Convert a ten-level dataset with trades on the tick and no slow clock; alphas are fxt.imbalance's."""
    table = data.to_arrow()

    def numbers(name: str) -> NDArray[np.float64]:
        return np.asarray(table[name].cast("float64").fill_null(0))

    def ticks(name: str) -> NDArray[np.int32]:
        return np.rint(np.nan_to_num(numbers(name)) / data.tick_size).astype(np.int32)

    def times(name: str) -> NDArray[np.int64]:
        return np.asarray(table[name].cast("int64"))

    def texts(name: str) -> NDArray[np.object_]:
        return np.asarray(table[name].cast("string"))

    prices = np.empty((len(data), 2, DEPTH), np.int32)
    shown = np.empty_like(prices)
    for side, name in enumerate(("bid", "ask")):
        for level in range(DEPTH):
            prices[:, side, level] = ticks(f"{name}_px_{level:02}")
            shown[:, side, level] = numbers(f"{name}_sz_{level:02}")
    exchange = np.maximum.accumulate(times("ts_event"))
    is_trade, aggressor = texts("action") == "T", texts("side")
    side_hit = np.select([is_trade & (aggressor == "A"), is_trade & (aggressor == "B")], [BID, ASK], NO_TRADE)
    events = Events(
        exchange=exchange,
        local=np.maximum.accumulate(np.maximum(times("ts_recv"), exchange)),
        tradable=(shown[:, BID, 0] > 0) & (shown[:, ASK, 0] > 0) & (prices[:, BID, 0] < prices[:, ASK, 0]),
        twice_mid=prices[:, BID, 0] + prices[:, ASK, 0],
        prices=prices,
        shown=shown,
        used=np.zeros_like(shown),
        side_hit=side_hit.astype(np.int8),
        trade_price=ticks("price"),
        trade_lots=numbers("size").astype(np.int32),
        alphas=_imbalance(shown),
        day_ends=np.cumsum(np.asarray(data.days["events"]), dtype=np.int64),
        tick_size=data.tick_size,
        multiplier=data.multiplier,
    )
    _find_used(events)
    return events


def _imbalance(shown: NDArray[np.int32]) -> NDArray[np.float32]:
    depth = shown.cumsum(axis=2, dtype=np.int32)[:, :, np.subtract(IMBALANCE_LEVELS, 1)]
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray(depth[:, BID] / (depth[:, BID] + depth[:, ASK]), np.float32)


@hot
def lots_at(prices: NDArray[np.int32], lots: NDArray[np.int32], event: int, side: int, price: int) -> int:
    """Look a price up in a book-shaped array; 0 if the book does not show it."""
    for level in range(DEPTH):
        if prices[event, side, level] == price:
            return int(lots[event, side, level])
    return 0


@hot
def _find_used(events: Events) -> None:
    prices, shown, used = events.prices, events.shown, events.used
    start = 0
    for end in events.day_ends:
        previous = -1
        for event in range(start, end):
            if not events.tradable[event]:
                continue
            previous = event if previous < 0 else previous
            for side in (BID, ASK):
                for level in range(DEPTH):
                    price = prices[event, side, level]
                    if shown[event, side, level] == lots_at(prices, shown, previous, side, price):
                        used[event, side, level] = lots_at(prices, used, previous, side, price)
                        if events.side_hit[event] == side and events.trade_price[event] == price:
                            used[event, side, level] += events.trade_lots[event]
                        elif events.side_hit[event] == side and (events.trade_price[event] < price) == (side == BID):
                            used[event, side, level] = max(used[event, side, level], shown[event, side, level])
            previous = event
        start = end
