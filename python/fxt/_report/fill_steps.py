"""The exact book and the row's orders around some of its fills.

A step is a change of the best bid or ask, a fill, or a time at which an order was placed or ended. Plots space them
evenly, since a clock would squeeze each burst into one column. No step is sampled: where there are too many, those
furthest from any fill are left out, and a gap stands for them.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fxt._fill_orders import orders_of_fills
from fxt._report.evidence import Replay

Ints = NDArray[np.int64]

# The book is read this many events to either side of each fill, or further if there are few fills.
_LEAST_MARGIN, _EVENTS_PER_STEP = 20, 16
# The order of what has the same time and event.
_BOOK, _ORDER, _FILL = range(3)


class Steps(NamedTuple):
    """Of one instrument."""

    tick_size: float
    # For each step. All but the times are NaN in a gap, and so are prices while the book is not tradable.
    ts: Ints
    bid: NDArray[np.float64]
    ask: NDArray[np.float64]
    position: NDArray[np.float64]
    gaps: Ints
    # The chosen fills, with the `step` of each and the row of its `order` among all of the instrument's.
    fills: pa.Table
    # The `side`, `price`, `is_stop`, and the `first` and `last` step of each order that rested.
    resting: pa.Table


def nanoseconds(column: pa.ChunkedArray) -> Ints:
    """Null is 0."""
    return np.asarray(column.cast(pa.int64()).fill_null(0).to_numpy(), np.int64)


def tick_size(replay: Replay, instrument: str | None) -> float:
    about = replay.result._info["about"]
    return float(next((one for one in about.get("instruments", ()) if one["name"] == instrument), about)["tick_size"])


class _Book(NamedTuple):
    """Stretches of consecutive events."""

    event: Ints
    ts: Ints
    touch: NDArray[np.float64]  # [events, bid and ask]
    after_unread: NDArray[np.bool_]
    before_unread: NDArray[np.bool_]

    def changes(self) -> Ints:
        """Returns the places at which a price moves, and the first and the last."""
        prices = np.nan_to_num(self.touch, nan=np.inf)
        moved = np.r_[True, (prices[1:] != prices[:-1]).any(axis=1)]
        return np.flatnonzero(moved | self.after_unread | (self.event == self.event[-1]))


def _read_book(replay: Replay, instrument: str | None, events: Ints, margin: int) -> _Book:
    """Reads every event within `margin` of one of `events`, which ascend."""
    cuts = np.flatnonzero(np.diff(events) > 2 * margin + 1)
    begins, ends = events[np.r_[0, cuts + 1]] - margin, events[np.r_[cuts, -1]] + margin + 1
    table = pa.concat_tables(
        replay.result._table(table="touches", instrument=instrument, begin=begin, end=end, points=end - begin)
        for begin, end in zip(begins.tolist(), ends.tolist(), strict=True)
    )
    event, touch = table["event"].to_numpy(), np.column_stack([table[side].to_numpy() for side in ("bid", "ask")])
    unread = np.diff(event, prepend=-1, append=replay.events(instrument)) > 1
    return _Book(event, nanoseconds(table["ts"]), touch, unread[:-1], unread[1:])


class _Resting(NamedTuple):
    """The orders that rested."""

    table: pa.Table
    arrived: Ints
    ended: Ints
    # The row of the fill that ended each, or -1.
    last_fill: Ints


def _resting(orders: pa.Table, order_rows: Ints) -> _Resting:
    arrived, ended = nanoseconds(orders["ts_arrived"]), nanoseconds(orders["ts_ended"])
    last_fill = np.full(len(orders), -1)
    np.maximum.at(last_fill, order_rows[order_rows >= 0], np.flatnonzero(order_rows >= 0))
    last_fill[pc.not_equal(orders["status"], "filled").to_numpy()] = -1
    price = pc.coalesce(orders["price"], orders["stop_price"])
    table = pa.table({"side": orders["side"], "price": price, "is_stop": orders["stop_price"].is_valid()})
    rows = np.flatnonzero((ended > arrived) & price.is_valid().to_numpy())
    return _Resting(table.take(rows), arrived[rows], ended[rows], last_fill[rows])


class _Moments(NamedTuple):
    """What may become steps. `book` is the place of the book in force among those read, or -1 if it was not read."""

    ts: Ints
    event: Ints
    kind: Ints
    book: Ints


def _moments(*parts: tuple[Any, Any, Any, Any]) -> tuple[_Moments, list[Ints]]:
    """Sorts the parts' moments together, and also returns where each part's went."""
    columns = [np.concatenate(column) for column in zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)]
    order = np.lexsort(columns[2::-1])
    places = np.split(np.argsort(order), np.cumsum([len(part[0]) for part in parts])[:-1])
    return _Moments(*(column[order] for column in columns)), places


def _nearest(places: Ints, count: int) -> tuple[Ints, Ints]:
    """Returns, for each number below `count`, which of the ascending `places` is nearest, and how far it is."""
    every = np.arange(count)
    which = np.searchsorted((places[:-1] + places[1:]) / 2, every)
    return which, np.abs(places[which] - every)


def _interleave(book: _Book, fills: pa.Table, resting: _Resting) -> tuple[_Moments, Ints, Ints, Ints]:
    """Returns the moments, then that of each fill, and the first and the last of each order."""
    event, ts, changes, fill_events = book.event, book.ts, book.changes(), fills["event"].to_numpy()
    unfilled = resting.last_fill < 0
    times = np.union1d(resting.arrived, resting.ended[unfilled])
    # A request meets the book of the last event up to and including its time.
    met = np.searchsorted(ts, times, side="right") - 1
    of_fill = np.searchsorted(event, fill_events).clip(max=len(event) - 1)
    moments, (*_, at_time, at_fill) = _moments(
        (ts[changes], event[changes], _BOOK, changes),
        (ts[book.before_unread], event[book.before_unread] + 1, _BOOK, -1),
        (ts[book.after_unread], event[book.after_unread] - 1, _BOOK, -1),
        (times, np.where(met < 0, -1, event[met]), _ORDER, np.where(book.before_unread[met], -1, met)),
        (nanoseconds(fills["ts"]), fill_events, _FILL, np.where(event[of_fill] == fill_events, of_fill, -1)),
    )
    first, last = at_time[np.searchsorted(times, resting.arrived)], at_fill[resting.last_fill]
    last[unfilled] = at_time[np.searchsorted(times, resting.ended[unfilled])]
    return moments, at_fill, first, last


def around(
    replay: Replay, instrument: str | None, fills: pa.Table, orders: pa.Table, chosen: Ints, most_steps: int
) -> Steps:
    """Takes all of an instrument's fills and orders, and the rows of the fills to show, of which there must be one."""
    margin = max(_LEAST_MARGIN, _EVENTS_PER_STEP * most_steps // (2 * len(chosen)))
    book = _read_book(replay, instrument, np.sort(fills["event"].to_numpy()[chosen]), margin)
    order_rows = orders_of_fills(fills, orders)
    resting = _resting(orders, order_rows)
    moments, at_fill, first, last = _interleave(book, fills, resting)

    kept = _near_enough(moments.book >= 0, at_fill, chosen, first, most_steps)
    is_step = kept | np.r_[True, kept[:-1]]  # the first that is left out stands for its gap
    step, is_gap = np.cumsum(is_step) - 1, ~kept[is_step]
    fills_so_far = np.cumsum(moments.kind == _FILL)[is_step]
    held = np.r_[0, fills["position"].to_numpy()][fills_so_far]
    bid, ask, position = np.where(is_gap, np.nan, [*book.touch[moments.book[is_step]].T, held])

    shown = fills.take(chosen).append_column("step", [step[at_fill[chosen]]])
    shown = shown.append_column("order", [pa.array(order_rows[chosen], mask=order_rows[chosen] < 0)])
    lines = resting.table.append_column("first", [step[first]]).append_column("last", [step[last]])
    lines = lines.filter(pc.field("first") < pc.field("last"))
    ts = moments.ts[is_step]
    ts[0] = ts[int(is_gap[0])]  # or a first gap would be labelled with a time long before the plot
    size, gaps = tick_size(replay, instrument), np.flatnonzero(is_gap)
    return Steps(size, ts, bid, ask, position, gaps, shown, lines)


def _near_enough(is_read: NDArray[np.bool_], at_fill: Ints, chosen: Ints, placed: Ints, most: int) -> NDArray[np.bool_]:
    """Keeps the `most` moments nearest to the chosen fills, counting each order that is `placed` as one more."""
    in_order = np.argsort(at_fill)
    which, distance = _nearest(at_fill[in_order], len(is_read))
    wanted = is_read & np.isin(in_order, chosen)[which]
    costs = 1 + np.bincount(placed, minlength=len(is_read))
    within = np.bincount(distance[wanted], costs[wanted]).cumsum()
    return np.asarray(wanted & (distance < max(1, int(np.searchsorted(within, most, side="right")))))
