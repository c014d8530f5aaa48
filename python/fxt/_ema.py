"""An average that strategies can keep. It is compiled from this source, like their own code."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from fxt._functions import require

if TYPE_CHECKING:
    from fxt._market import Market

_LN_2 = math.log(2)


class Ema:
    """An exponential moving average in time. `value` is NaN until the first update."""

    def __init__(self, halflife_seconds: float) -> None:
        require(halflife_seconds >= 0, "the half-life of an fxt.Ema must be 0 seconds or more")
        self.halflife_seconds = halflife_seconds
        self.value = math.nan
        self.updated = 0.0

    def update(self, value: float, m: Market) -> float:
        """Moves towards `value`, by half of the way in each half-life since the last update, and returns the average.

        A NaN is passed over. Time starts again at each day's open, so a night counts as none.
        """
        if not math.isnan(value):
            if math.isnan(self.value) or self.halflife_seconds <= 0:
                self.value = value
            else:
                elapsed = max(m._seconds - self.updated, 0.0)
                self.value += (1 - math.exp(elapsed * (-_LN_2 / self.halflife_seconds))) * (value - self.value)
            self.updated = m._seconds
        return self.value
