"""Agents to train as they are, or to copy and change."""

from __future__ import annotations

import math
from typing import Any

from fxt._agent import Agent
from fxt._dataset import Dataset
from fxt._errors import DataError
from fxt._functions import require
from fxt._gymnasium import gymnasium
from fxt._market import Market

__all__ = ["Execution", "MarketMaker"]


def _signals(m: Market) -> list[float]:
    """The features of the book's imbalance and spread, and of the recent flows and returns."""
    return [m.features[k] for k in (0, 1, 2, 4, 7, 11, 12, 21, 22, 25, 26)]


def _cost_of_taking(m: Market, lots: float) -> float:
    """Returns what buying so many lots at once, or selling them, would lose against the mid, after fees."""
    prices, sizes = (m.ask_px, m.ask_sz) if lots > 0 else (m.bid_px, m.bid_sz)
    left, away, points = abs(lots), m.spread / 2, 0.0
    for k in range(10):
        if sizes[k] > 0:
            away = abs(prices[k] - m.mid)
            points += min(left, sizes[k]) * away
            left -= min(left, sizes[k])
    # The book is taken to go on as thickly as it is shown.
    points += left * (away + (away + m.tick_size / 2) * left / max(1, sum(sizes)) / 2)
    points += abs(lots * m.mid) * m.fee_bps / 10_000
    return points * m.multiplier * m.lot_size + abs(lots) * m.fee_per_lot


class MarketMaker(Agent):
    """Chooses for each side whether to quote at the touch, one or two ticks behind it, or not at all.

    Its reward is the P&L, less `risk_usd` a step for each squared lot that it holds.
    """

    lots: int = 1
    max_position: int = 5
    risk_usd: float = 0.0

    actions = gymnasium.spaces.MultiDiscrete([4, 4])

    def act(self, m: Market, action: Any) -> None:
        if action[0] < 3:
            m.quote_bid(m.bid - action[0] * m.tick_size, min(self.lots, self.max_position - m.position))
        if action[1] < 3:
            m.quote_ask(m.ask + action[1] * m.tick_size, min(self.lots, self.max_position + m.position))

    def observe(self, m: Market) -> list[Any]:
        # An observation of NaN, as for a side with no order at the touch, is 0.
        places = [1 - m.queue_ahead(m.bid) / (m.bid_sz[0] + 1), 1 - m.queue_ahead(m.ask) / (m.ask_sz[0] + 1)]
        return [m.position / self.max_position, m.episode_left, places, _signals(m)]

    def reward(self, m: Market, pnl_usd: float) -> float:
        return pnl_usd - self.risk_usd * m.position**2


class Execution(Agent):
    """Buys `lots` within an episode, or sells them if that is negative. Each step waits, joins the touch, or takes.

    Its rewards add up to the gain against the mid at the episode's start, after fees. Lots that are left at the end
    cost what taking them would then, and `penalty_ticks` more.
    """

    lots: int
    clip: int = 1
    penalty_ticks: float = 2.0

    actions = gymnasium.spaces.Discrete(3)

    def on_day(self, m: Market) -> None:
        require(self.lots != 0 and self.clip >= 1, "Execution needs lots other than 0, and a clip of 1 or more")
        self.arrival = m.mid
        self.gain = 0.0

    def act(self, m: Market, action: Any) -> None:
        side = math.copysign(1, self.lots)
        lots = min(self.clip, side * (self.lots - m.position))
        if action == 1:
            m.quote_bid(m.bid, lots * (side > 0))
            m.quote_ask(m.ask, lots * (side < 0))
        elif action == 2:
            m.target(m.position + side * lots)

    def observe(self, m: Market) -> list[Any]:
        side = math.copysign(1, self.lots)
        moved = side * (m.mid - self.arrival) / m.tick_size
        return [1 - m.position / self.lots, m.episode_left, math.tanh(moved / 8), _signals(m)]

    def reward(self, m: Market, pnl_usd: float) -> float:
        point = m.multiplier * m.lot_size
        gain = m.day_pnl_usd - self.lots * (m.mid - self.arrival) * point
        if m.episode_left == 0:
            left = self.lots - m.position
            gain -= _cost_of_taking(m, left) + abs(left) * self.penalty_ticks * m.tick_size * point
        gain, self.gain = gain - self.gain, gain
        return gain

    def _settings_for(self, data: Dataset) -> dict[str, Any]:
        if data.inverse:
            raise DataError("Execution values its lots as a linear contract's; for an inverse one, change its reward")
        # A quote and a taking order that are both on their way then cannot overshoot.
        return {"max_lots": max(1, abs(self.lots))} if hasattr(self, "lots") else {}
