"""Our events as hftbacktest's feed, and a backtester over it."""

from typing import Any

import hftbacktest as hft
import numpy as np
from numpy.typing import NDArray

from bench.peers.events import ASK, BID, DEPTH, NO_TRADE, Events, lots_at
from bench.peers.jit import compiled

_BOTH_CLOCKS = hft.EXCH_EVENT | hft.LOCAL_EVENT
_DEPTH_KINDS = tuple(_BOTH_CLOCKS | hft.DEPTH_EVENT | side for side in (hft.BUY_EVENT, hft.SELL_EVENT))
_TRADE_KINDS = tuple(_BOTH_CLOCKS | hft.TRADE_EVENT | side for side in (hft.SELL_EVENT, hft.BUY_EVENT))

Backtester = Any  # one of hftbacktest's jitclasses


class Feed:
    """The trades and changes of level of the tradable events. A level that leaves view keeps its last size."""

    def __init__(self, events: Events) -> None:
        self.events = events
        prices = events.prices[events.tradable][events.shown[events.tradable] > 0]
        self._lowest, self._highest = int(prices.min()) - DEPTH, int(prices.max()) + DEPTH
        known = np.zeros((2, self._highest - self._lowest + 1), np.int32)
        event, kind, price, lots = np.array(_changes(events, known, self._lowest)).T
        self._records = np.zeros(len(event), hft.types.event_dtype)
        fields = kind, events.exchange[event], events.local[event], price * events.tick_size, lots
        for name, values in zip(("ev", "exch_ts", "local_ts", "px", "qty"), fields, strict=True):
            self._records[name] = values

    def backtester(self, latency_ns: int, response_latency_ns: int, queue_model: str = "risk_averse") -> Backtester:
        """Return a backtester with hftbacktest's faster book and its default exchange. Close it before the feed."""
        return hft.ROIVectorMarketDepthBacktest([self.asset(latency_ns, response_latency_ns, queue_model)])

    def asset(self, latency_ns: int, response_latency_ns: int, queue_model: str = "risk_averse") -> Any:
        """Return one of the assets of such a backtester."""
        tick = self.events.tick_size
        asset = (
            hft.BacktestAsset()
            .data(self._records)
            .linear_asset(self.events.multiplier)
            .constant_order_latency(latency_ns, response_latency_ns)
            .no_partial_fill_exchange()
            .tick_size(tick)
            .lot_size(1.0)
            .roi_lb(self._lowest * tick)
            .roi_ub(self._highest * tick)
        )
        return asset.risk_adverse_queue_model() if queue_model == "risk_averse" else asset.power_prob_queue_model(1.0)


@compiled
def _changes(events: Events, known: NDArray[np.int32], lowest: int) -> list[tuple[Any, ...]]:
    """List (event, kind, price, lots), where `known` follows the book that hftbacktest has been told."""
    prices, shown = events.prices, events.shown
    changes: list[tuple[Any, ...]] = []
    previous = -1
    for event in range(len(prices)):
        if not events.tradable[event]:
            continue
        previous = event if previous < 0 else previous
        if events.side_hit[event] != NO_TRADE:
            kind = _TRADE_KINDS[events.side_hit[event]]
            changes.append((event, kind, np.int64(events.trade_price[event]), np.int64(events.trade_lots[event])))
        for removing in (True, False):  # removals go first, so that the book never crosses on the way
            for side, direction in ((BID, 1), (ASK, -1)):
                last = DEPTH - 1
                while shown[event, side, last] == 0:
                    last -= 1
                outermost = direction * max(direction * prices[previous, side, 0], direction * prices[event, side, 0])
                for price in range(outermost, prices[event, side, last] - direction, -direction):
                    lots = lots_at(prices, shown, event, side, price)
                    if lots != known[side, price - lowest] and removing == (lots == 0):
                        known[side, price - lowest] = lots
                        changes.append((event, _DEPTH_KINDS[side], price, np.int64(lots)))
        previous = event
    return changes
