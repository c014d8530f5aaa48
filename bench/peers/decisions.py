"""The decisions of bench/strategies.py in Numba, for either peer to drive. Prices are in ticks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bench.peers.events import NANO, Events
from bench.peers.jit import hot

_PARAMS = ("rate", "width", "trail_usd", "cooldown_s", "lean_ticks", "skew_ticks", "half_spread_ticks")
_WHOLE_PARAMS = ("levels", "limit")
_STATE = ("mean", "variance", "best", "signal", "tick_usd", "fee", "last_pnl")
_ACCOUNT = ("latency_ns", "response_latency_ns", "position", "entry", "flat_since", "volume_lots")
_STRATEGY = np.dtype([(n, np.float64) for n in _PARAMS + _STATE] + [(n, np.int64) for n in _WHOLE_PARAMS + _ACCOUNT])
State = Any  # numba reads a record's fields as attributes, which no numpy type describes
_ON_TICK = 1e-6


def new_state(events: Events, settings: Mapping[str, Any]) -> State:
    """Return the state at a day's first event, given a row's settings with every parameter among its params."""
    s = np.zeros(1, _STRATEGY)[0]
    for name, value in settings["params"].items():
        s[name] = value
    s["latency_ns"], s["response_latency_ns"] = settings["latency_ns"], settings["response_latency_ns"]
    s["tick_usd"], s["fee"] = events.tick_size * events.multiplier, settings["fee_per_lot"]
    s["mean"], s["variance"] = events.twice_mid[events.tradable.argmax()] / 2, 1
    return s


@hot
def bands(s: State, mid: float, now: int) -> int:
    """Return the signed lots that Bands would take."""
    gap = mid - s.mean
    s.mean += s.rate * gap
    s.variance += s.rate * (gap * gap - s.variance)
    if s.position == 0:
        s.best = 0.0
        cooling = s.last_pnl < 0 and now - s.flat_since < s.cooldown_s * NANO
        return (-1 if gap > 0 else 1) if not cooling and abs(gap) > s.width * math.sqrt(s.variance) else 0
    gain = (mid - s.entry) * s.position * s.tick_usd
    s.best = max(s.best, gain)
    return int(-s.position) if gain < s.best - s.trail_usd else 0


@hot
def bands_filled(s: State, lots: int, price: int, now: int) -> None:
    """Enter a fill of one lot."""
    if s.position == 0:
        s.entry = price
    else:
        s.last_pnl, s.flat_since = (price - s.entry) * s.position * s.tick_usd - 2 * s.fee, now
    s.position += lots
    s.volume_lots += 1


@hot
def lean(s: State, mid: float, alpha: float) -> float:
    """Return Lean's fair price."""
    s.signal += s.rate * (2 * alpha - 1 - s.signal)
    return float(mid + s.lean_ticks * s.signal - s.skew_ticks * s.position)


@hot
def ladder(s: State, sign: int, fair: float, other_best: int) -> tuple[int, int]:
    """Return the nearest price that Lean wants on a side, times the side's sign, and how many follow from there.

    A ladder that would cross is moved back whole, where fxt adds its crossing lots together.
    """
    nearest = min(math.floor(sign * fair - s.half_spread_ticks + _ON_TICK), sign * other_best - 1)
    return nearest, max(0, min(s.levels, s.limit - sign * s.position))
