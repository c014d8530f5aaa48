"""What a strategy's methods are given. These objects exist only under compile=False, and as types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fxt._errors import SettingError

MAX_ORDERS = 64
# The groups of resting orders, in the library's order.
_BIDS, _ASKS, _SELL_STOPS, _BUY_STOPS = range(4)
_WHOLE = frozenset(["position", "trades_today", "trade_size", "volume", "signed_volume", "bid_sz", "ask_sz"])

# The present book and the past one come first among the numbers shown, and end before this.
_BOOKS_END = 128
# Where each name's number, or its run of numbers, is among those that the library shows.
Places = Mapping[str, "int | slice"]


class Fill(NamedTuple):
    """A fill, as its report tells of it. `lots` are negative for a sale, and `price` is in points."""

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

    __slots__ = ("_numbers", "_places")

    def __init__(self, numbers: Any, places: Places) -> None:
        self._numbers, self._places = numbers, places

    if not TYPE_CHECKING:  # which would accept any misspelt name

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") or (place := self._places.get(name)) is None:
                advice = ", as there are no alphas" if name == "alpha" else ""
                raise AttributeError(f"m has no {name}{advice}", name=name, obj=self)
            kind = int if name in _WHOLE else float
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
    _seconds: float

    __slots__ = ("_ask", "_orders", "_past", "_target", "_wake")

    def __init__(self, numbers: Any, places: Places, past: Places, ask: Callable[[float], None]) -> None:
        super().__init__(numbers, places)
        self._past, self._ask = past, ask
        self._target: tuple[float, float | None] | None = None
        self._wake: float | None = None
        # This is None outside on_event.
        self._orders: list[tuple[int, float, float]] | None = None

    def ago(self, seconds: float) -> Book:
        """Returns the book and the trades as they were then, or at the day's start."""
        if not seconds >= 0:
            raise SettingError("m.ago needs 0 seconds or more, as it cannot see the future")
        self._ask(seconds)
        return Book(self._numbers[:_BOOKS_END], self._past)

    def column(self, name: str) -> float:
        """Returns the current value of one of the call's `columns`."""
        if f"column.{name}" not in self._places:
            raise SettingError(f'there is no column "{name}"; give it in columns=')
        return float(self._numbers[self._places[f"column.{name}"]])

    def working(self, price: float) -> int:
        """Returns the lots that are believed to rest at a price, or to be on their way there. An ask's are negative."""
        self._ask(price)
        return int(self._numbers[self._places["working"]])

    def queue_ahead(self, price: float) -> float:
        """Returns the lots ahead of our order at a price, or NaN until that is acknowledged and in view."""
        self._ask(price)
        return float(self._numbers[self._places["queue_ahead"]])

    def target(self, lots: float, limit: float | None = None) -> None:
        """Takes the difference from the known position: at market, or immediate-or-cancel at `limit`.

        It does nothing while an earlier one is unreported. Of several in one decision, the last counts.
        """
        self._target = float(lots), None if limit is None else float(limit)

    def quote_bid(self, price: float, lots: float) -> None:
        """Wants a post-only bid, which rests for as long as each decision asks for it."""
        self._rest(_BIDS, price, lots)

    def quote_ask(self, price: float, lots: float) -> None:
        """Wants a post-only ask, which rests for as long as each decision asks for it."""
        self._rest(_ASKS, price, lots)

    def stop_buy(self, trigger: float, lots: float) -> None:
        """Wants a stop at the exchange, which buys at market after a trade at or above `trigger`."""
        self._rest(_BUY_STOPS, trigger, lots)

    def stop_sell(self, trigger: float, lots: float) -> None:
        """Wants a stop at the exchange, which sells at market after a trade at or below `trigger`."""
        self._rest(_SELL_STOPS, trigger, lots)

    def wake_at(self, seconds_since_open: float) -> None:
        """Decides then, even without an event. A later call replaces it."""
        self._wake = float(seconds_since_open)

    def _rest(self, group: int, price: float, lots: float) -> None:
        if self._orders is None:
            raise SettingError("quotes and stops belong in on_event, since they last only while each decision asks")
        if len(self._orders) == MAX_ORDERS:
            raise SettingError(f"a decision asks for more than {MAX_ORDERS} resting orders; ask for fewer")
        self._orders.append((group, float(price), float(lots)))
