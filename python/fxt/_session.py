"""The simulator, stepped from plain Python."""

from __future__ import annotations

import ctypes
import functools
import inspect
import math
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from fxt import _jobs
from fxt._answer import Answer
from fxt._backtest import open_stepped
from fxt._dataset import Dataset
from fxt._errors import DataError, SettingError, warn
from fxt._layout import read_layout
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, START_RUN, ask, check, declare
from fxt._market import Market
from fxt._result import Result
from fxt._settings import settings_help
from fxt._syntax import is_number
from fxt._values import kind_of, plain

if TYPE_CHECKING:
    import pyarrow as pa

_NEXT_EVENT = -(1 << 63)
_HOURS = ("seconds_since_open", "seconds_to_close")


class _Clock(ctypes.Structure):
    _fields_ = (("time", c_int64), ("event", c_int64), ("is_over", c_int32))


class _Request(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("action", "side", "tif")),
        ("order_id", c_int64),
        *((name, c_double) for name in ("qty", "price", "stop_price")),
    )


class _Order(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("id", "lots", "filled", "unanswered")),
        *((name, c_double) for name in ("price", "stop_price")),
    )


class _Fill(ctypes.Structure):
    _fields_ = (*((name, c_int64) for name in ("order_id", "lots", "is_maker")), ("price", c_double))


_open = declare("fxt_session", *START_RUN)
_info = declare("fxt_session_info", HANDLE, OUT_TEXT)
_elapse = declare("fxt_session_elapse", HANDLE, c_int64, POINTER(_Clock))
_view = declare("fxt_session_view", HANDLE, c_double, POINTER(c_double), c_size_t)
_send = declare("fxt_session_send", HANDLE, POINTER(_Request), POINTER(c_int64))
_orders = declare("fxt_session_orders", HANDLE, c_void_p, c_size_t, POINTER(c_size_t))
_fills = declare("fxt_session_fills", HANDLE, c_void_p, c_size_t, POINTER(c_size_t))
_result = declare("fxt_session_result", HANDLE, OUT_HANDLE)
_duration = declare("fxt_duration", c_char_p, POINTER(c_int64))


class Order(NamedTuple):
    """An order as it was last reported, or else as it was sent. `qty` is what remains.

    `in_flight` says that a request for it has yet to be answered.
    """

    id: int
    side: str
    qty: int
    price: float | None
    stop_price: float | None
    filled: int
    in_flight: bool


class ReportedFill(NamedTuple):
    """A fill whose report has come. Those of a day's close have no `order_id`."""

    order_id: int | None
    side: str
    qty: int
    price: float
    is_maker: bool


class Session:
    """Steps through a market, and sends orders that meet the latency, queues and fees of a backtest.

    >>> session = fxt.Session(data, latency_ns="1ms", fee_per_lot=1.25)
    >>> while session.elapse("100ms"):
    ...     if not session.orders and session.market.position == 0:
    ...         session.submit("buy", 1, price=session.market.bid, tif="post_only")
    >>> result = session.result()

    Args:
        data: The market. The session starts at its first tradable event.
        alphas: What `market.alpha` shows, as in `fxt.backtest`.
        columns: What `market.column` shows, as in `fxt.backtest`.
        latency: As in `fxt.backtest`.
        funding: As in `fxt.backtest`.
        progress: Whether a long call shows a progress bar.
    """

    def __init__(
        self,
        data: Dataset,
        alphas: Any = None,
        *,
        columns: Mapping[str, Any] | None = None,
        latency: Any = None,
        funding: Any = None,
        progress: bool = True,
        **settings: Any,
    ) -> None:
        options = {"settings": settings | {"latency": latency, "funding": funding}}
        self._handle = open_stepped(_open, "session", data, alphas, columns, options, progress)
        self._progress, self._clock = progress, _Clock()
        self._requests: list[tuple[Any, ...]] = []
        info = ask(_info, self._handle.get())
        numbers = (c_double * len(info["names"]))()
        # The market must not refer back to the session, which would keep the data until the next garbage collection.
        self._show = functools.partial(_show, self._handle, numbers)
        kind = _MarketWithoutHours if info["hours_unknown"] else Market
        self._market = kind(numbers, read_layout(info["names"], 0), _NoAnswer(1), self._show)
        self._move(0)

    def elapse(self, duration: Any) -> bool:
        """Moves the clock on, such as by "100ms". Returns False at the end of the data.

        From a day's end it goes no further than to the next day's first tradable event.
        """
        return self._move(_nanoseconds(duration if type(duration) is str else str(plain(duration, "the duration"))))

    def next_event(self) -> bool:
        """Moves the clock on to when the next event is received. Returns False at the end of the data."""
        return self._move(_NEXT_EVENT)

    @property
    def market(self) -> Market:
        """What a strategy's `m` shows. It is one object, which follows the clock."""
        return self._market

    @property
    def time_ns(self) -> int:
        """The time, on the clock of `ts_recv`."""
        return int(self._clock.time)

    @property
    def event(self) -> int:
        """The row of the last event received."""
        return int(self._clock.event)

    @property
    def orders(self) -> list[Order]:
        """Those that are not known to have ended, oldest first."""
        return [
            Order(o.id, _side(o.lots), abs(o.lots), _price(o.price), _price(o.stop_price), o.filled, o.unanswered > 0)
            for o in self._list(_orders, _Order)
        ]

    @property
    def fills(self) -> list[ReportedFill]:
        """Those whose reports came during the last move of the clock."""
        return [
            ReportedFill(fill.order_id or None, _side(fill.lots), abs(fill.lots), fill.price, bool(fill.is_maker))
            for fill in self._list(_fills, _Fill)
        ]

    def submit(
        self, side: str, qty: float, price: float | None = None, *, tif: str = "gtc", stop_price: float | None = None
    ) -> int:
        """Sends a "buy" or a "sell", at market unless it has a price, and returns its id.

        `tif` is "gtc", "ioc", "fok" or "post_only". With a `stop_price` it waits for a trade there.
        """
        return self._send("new", 0, side, qty, price, tif, stop_price)

    def cancel(self, id: int) -> None:
        """Sends a cancel. The order may still fill until that arrives."""
        self._send("cancel", id, None, None, None, None, None)

    def modify(self, id: int, qty: float, price: float | None = None, *, stop_price: float | None = None) -> None:
        """Sends new remaining lots and a price. The same price and no more lots keep the place in the queue."""
        self._send("modify", id, None, qty, price, None, stop_price)

    @property
    def requests(self) -> pa.Table:
        """All that has been sent, as the table that `fxt.simulate` takes."""
        import pyarrow as pa

        text, number = pa.string(), pa.float64()
        kinds = {"ts": pa.timestamp("ns", "UTC"), "action": text, "order_id": pa.int64(), "side": text}
        kinds |= {"qty": number, "price": number, "tif": text, "stop_price": number}
        columns = [pa.array([row[k] for row in self._requests], kind) for k, kind in enumerate(kinds.values())]
        return pa.table(columns, names=list(kinds))

    def result(self) -> Result:
        """Returns what `fxt.simulate` gives for the requests so far. It covers all the data, wherever the clock is."""
        if not self._clock.is_over and (self.orders or self._market.position):
            warn("the session is not over, so this result keeps its position and its orders until the close")
        take = _jobs.take_handle("result")
        return Result(_jobs.run(_result, self._handle.get(), take=take, progress=self._progress), self._progress)

    def close(self) -> None:
        """Frees the session now. Its results stay valid."""
        self._handle.close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if not self._handle.slot else "over" if self._clock.is_over else f"at event {self.event:,}"
        return f"<fxt.Session {state}>"

    def _move(self, nanoseconds: int) -> bool:
        check(_elapse(self._handle.get(), nanoseconds, self._clock))
        self._show(math.nan)
        return not self._clock.is_over

    def _list(self, function: Any, kind: Any) -> Any:
        count, items = c_size_t(16), ()
        while len(items) < count.value:
            items = (kind * count.value)()
            check(function(self._handle.get(), items, len(items), count))
        return items[: count.value]

    def _send(self, action: str, id: Any, side: Any, qty: Any, price: Any, tif: Any, stop_price: Any) -> int:
        if isinstance(id, bool) or not hasattr(id, "__index__") or not 0 <= id < 1 << 63:
            raise DataError(f"an order's id is the number that submit returned, not {id!r:.60}")
        qty, price, stop_price = _number("qty", qty), _number("price", price), _number("stop_price", stop_price)
        numbers = (math.nan if number is None else number for number in (qty, price, stop_price))
        order = c_int64()
        check(_send(self._handle.get(), _Request(action.encode(), _word(side), _word(tif), id, *numbers), order))
        self._requests.append((self._clock.time, action, order.value, side, qty, price, tif, stop_price))
        return order.value


Session.__doc__ = f"{inspect.getdoc(Session)}\n\n{settings_help(with_policy=False)}"


class _NoAnswer(Answer):
    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise SettingError("a session's market only shows; send orders with session.submit, and wait with elapse")

    target = wake = rest = _refuse


class _MarketWithoutHours(Market):
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in _HOURS:
            raise DataError(f"{name} needs the market's open and close, which are not known; load it with hours=")
        return super().__getattr__(name)  # type: ignore[misc]


def _show(handle: Any, numbers: Any, argument: float) -> None:
    check(_view(handle.get(), argument, numbers, len(numbers)))


@functools.lru_cache
def _nanoseconds(text: str) -> int:
    nanoseconds = c_int64()
    check(_duration(text.encode(), nanoseconds))
    if 0 < nanoseconds.value < 1000:
        raise SettingError(f'{text:.60} is under a microsecond, as a bare number is nanoseconds; write "1ms" or "1s"')
    return nanoseconds.value


def _number(name: str, value: Any) -> float | None:
    """NaN is refused, as a price that is missing makes a market order."""
    if value is not None and not (is_number(value) and math.isfinite(value)):
        raise DataError(f"{name} must be a finite number, not {value if is_number(value) else kind_of(value)}")
    return None if value is None else float(value)


def _word(value: object) -> bytes | None:
    return None if value is None else str(value).replace("\0", "?").encode(errors="replace")


def _side(lots: int) -> str:
    return "buy" if lots > 0 else "sell"


def _price(number: float) -> float | None:
    return None if math.isnan(number) else number
