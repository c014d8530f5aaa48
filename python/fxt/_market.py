"""What a strategy's methods are given. These objects exist only under compile=False, and as types."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fxt._answer import ASKS, BIDS, BUY_STOPS, SELL_STOPS, Answer
from fxt._errors import SettingError
from fxt._layout import Layout, Places

_WHOLE = frozenset(["position", "trades_today", "trade_size", "volume", "signed_volume", "bid_sz", "ask_sz"])


def _whole(number: float) -> Any:
    return number if math.isnan(number) else int(number)


class Fill(NamedTuple):
    """A fill, as its report tells of it. `lots` are negative for a sale, and `price` is in points.

    `instrument` is None unless the strategy names one.
    """

    lots: int
    price: float
    is_maker: bool
    instrument: str | None = None


class Book:
    """The book and the day's trades at one time. Prices are in points, and sizes in lots."""

    bid: float
    ask: float
    mid: float
    spread: float
    bid_px: Sequence[float]
    ask_px: Sequence[float]
    bid_sz: Sequence[int]
    ask_sz: Sequence[int]
    tick_size: float
    multiplier: float
    lot_size: float
    trade_price: float
    trade_size: int
    volume: int
    signed_volume: int
    turnover: float

    __slots__ = ("_layout", "_numbers", "_places")

    def __init__(self, numbers: Any, layout: Layout, places: Places) -> None:
        self._numbers, self._layout, self._places = numbers, layout, places

    def __getitem__(self, name: str | None) -> Book:
        """Returns the same of one instrument, by its key in the dict of datasets."""
        own = self._layout.of(name)
        return Book(self._numbers, own, own.past)

    # Without this, Python would loop over m by asking for m[0].
    __iter__ = None

    if not TYPE_CHECKING:  # which would accept any misspelt name

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") or (place := self._places.get(name)) is None:
                if name in Book.__annotations__ | Market.__annotations__:
                    self._layout.check_is_one()
                advice = ", as there are no alphas" if name == "alpha" else ""
                raise AttributeError(f"m has no {name}{advice}", name=name, obj=self)
            kind = _whole if name in _WHOLE else float
            return tuple(map(kind, self._numbers[place])) if type(place) is slice else kind(self._numbers[place])


class Market(Book):
    """The `m` of a strategy's methods: what has been received and reported, and the orders that it can ask for."""

    alpha: Sequence[float]
    seconds_since_open: float
    seconds_to_close: float
    position: int
    entry_price: float
    open_pnl_usd: float
    day_pnl_usd: float
    seconds_in_position: float
    seconds_flat: float
    last_trade_pnl_usd: float
    trades_today: int
    # Only an agent has these four.
    features: Sequence[float]
    episode_left: float
    fee_per_lot: float
    fee_bps: float
    _seconds: float
    _open: float

    __slots__ = ("_answer", "_ask", "_others")

    def __init__(self, numbers: Any, layout: Layout, answer: Answer, ask: Callable[[float], None]) -> None:
        super().__init__(numbers, layout, layout.present)
        self._answer, self._ask = answer, ask
        self._others = {own: Market(numbers, own, answer, ask) for own in layout.named.values()}

    def __getitem__(self, name: str | None) -> Market:
        """Returns one instrument's market and account, by its key in the dict of datasets."""
        return self._others[self._layout.of(name)]

    def ago(self, seconds: float) -> Book:
        """Returns the book and the trades as they were then, or at the day's start."""
        if not seconds >= 0:
            raise SettingError("m.ago needs 0 seconds or more, as it cannot see the future")
        self._ask(seconds)
        return Book(type(self._numbers).from_buffer_copy(self._numbers), self._layout, self._layout.past)

    def column(self, name: str) -> float:
        """Returns the current value of one of the call's `columns`."""
        if f"column.{name}" not in self._places:
            self._layout.check_is_one()
            raise SettingError(f'there is no column "{name}"; give it in columns=')
        return float(self._numbers[self._places[f"column.{name}"]])

    def working(self, price: float) -> int:
        """Returns the lots that are believed to rest at a price, or to be on their way there. An ask's are negative."""
        return int(self._at(price, "working"))

    def queue_ahead(self, price: float) -> float:
        """Returns the lots ahead of our order at a price, or NaN until that is acknowledged and in view."""
        return self._at(price, "queue_ahead")

    def target(self, lots: float, limit: float | None = None) -> None:
        """Takes the difference from the known position: at market, or immediate-or-cancel at `limit`.

        It does nothing while an earlier one is unreported. Of several in one decision, the last counts.
        """
        self._answer.target(self._layout.instrument(), lots, limit)

    def quote_bid(self, price: float, lots: float) -> None:
        """Wants a post-only bid, which rests for as long as each decision asks for it."""
        self._answer.rest(self._layout.instrument(), BIDS, price, lots)

    def quote_ask(self, price: float, lots: float) -> None:
        """Wants a post-only ask, which rests for as long as each decision asks for it."""
        self._answer.rest(self._layout.instrument(), ASKS, price, lots)

    def stop_buy(self, trigger: float, lots: float) -> None:
        """Wants a stop at the exchange, which buys at market after a trade at or above `trigger`."""
        self._answer.rest(self._layout.instrument(), BUY_STOPS, trigger, lots)

    def stop_sell(self, trigger: float, lots: float) -> None:
        """Wants a stop at the exchange, which sells at market after a trade at or below `trigger`."""
        self._answer.rest(self._layout.instrument(), SELL_STOPS, trigger, lots)

    def wake_at(self, seconds_since_open: float) -> None:
        """Decides then, even without an event. A later call replaces it."""
        self._answer.wake(float(seconds_since_open), self._open if "_open" in self._places else 0)

    def _at(self, price: float, name: str) -> float:
        self._layout.check_is_one()
        self._ask(price)
        return float(self._numbers[self._places[name]])
