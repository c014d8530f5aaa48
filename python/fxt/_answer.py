"""What one method of a strategy asks for under compile=False, as the numbers that the library takes."""

from __future__ import annotations

import ctypes
import math

from fxt._errors import SettingError

# The places in an instrument's part of an answer, as docs/c-api.md lists them.
_ASKS, _ARGUMENT, _TARGETS, _LOTS, _LIMITS, _LIMIT, _WAKES, _WAKE, _ORDERS = range(9)
BIDS, ASKS, SELL_STOPS, BUY_STOPS = _GROUPS = range(4)
_MOST_ORDERS, _MOST_IN_A_GROUP_OF_SEVERAL = 64, 16


class Answer:
    """One backtest's answers. An instrument goes by its place among those that the strategy names."""

    def __init__(self, instruments: int) -> None:
        self._most_in_a_group = _MOST_IN_A_GROUP_OF_SEVERAL if instruments > 1 else _MOST_ORDERS
        self._part = _ORDERS + 2 * len(_GROUPS) * self._most_in_a_group
        self.numbers = (ctypes.c_double * (self._part * max(1, instruments)))()
        self.begin(may_rest=False)

    def begin(self, may_rest: bool) -> None:
        ctypes.memset(self.numbers, 0, ctypes.sizeof(self.numbers))
        self._may_rest = may_rest
        self._resting: list[tuple[int, int]] = []

    def question(self, argument: float | None) -> None:
        """Makes this a question, after which the same method comes back. None makes it an answer again."""
        self.numbers[_ASKS], self.numbers[_ARGUMENT] = argument is not None, argument or 0

    def target(self, instrument: int, lots: float, limit: float | None) -> None:
        first = instrument * self._part
        self.numbers[first + _TARGETS : first + _LIMIT + 1] = [1, float(lots), limit is not None, float(limit or 0)]

    def wake(self, seconds: float, since: float) -> None:
        """`since` is the seconds from the joint open to the one that `seconds` counts from."""
        if since and abs(seconds) < 1e9:  # compiled code adds whole nanoseconds, where a sum of floats may be one off
            nanoseconds = math.floor(seconds * 1e9 + 0.5)
            seconds = (nanoseconds + (nanoseconds / 1e9 < seconds) + round(since * 1e9)) / 1e9
        self.numbers[_WAKES], self.numbers[_WAKE] = 1, seconds

    def rest(self, instrument: int, group: int, price: float, lots: float) -> None:
        if not self._may_rest:
            raise SettingError("quotes and stops belong in on_event, since they last only while each decision asks")
        if len(self._resting) == _MOST_ORDERS:
            raise SettingError(f"a decision asks for more than {_MOST_ORDERS} resting orders; ask for fewer")
        if (earlier := self._resting.count((instrument, group))) == self._most_in_a_group:
            raise SettingError(
                f"under compile=False, each of several instruments has at most {earlier} bids, and as many asks, "
                "buy stops and sell stops; ask for fewer, or compile the strategy"
            )
        at = instrument * self._part + _ORDERS + 2 * (earlier * len(_GROUPS) + group)
        self.numbers[at], self.numbers[at + 1] = float(price), float(lots)
        self._resting.append((instrument, group))
