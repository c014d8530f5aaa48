"""A row's fills, each with its book, its order and the strategy's state, for the page to step through."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._errors import SettingError
from fxt._report import fill_figure, fill_steps, packing, words
from fxt._report.evidence import Replay, of_instrument
from fxt._report.fill_steps import Ints, Steps
from fxt._report.style import times

# Each is for all the instruments together.
MOST_FILLS, _MOST_STEPS, _MOST_STATE_VALUES = 10_000, 200_000, 160_000
_MOST_INSTRUMENTS, _RUN = 500, 50
_SECOND = 10**9


class AllFills(NamedTuple):
    # One for each instrument, from that with most fills on.
    data: list[dict[str, Any]]
    # What is left out.
    note: str


def shares(counts: list[int], most: int) -> list[int]:
    """Divides `most` evenly, but gives nobody more than its count, nor less than 1."""
    given = [0] * len(counts)
    for done, k in enumerate(np.argsort(counts)):
        given[k] = min(counts[k], max(1, most // (len(counts) - done)))
        most -= given[k]
    return given


def spread(total: int, most: int) -> Ints:
    """Returns all the fills if they fit, or else runs of them from the first to the last."""
    if total <= most:
        return np.arange(total)
    runs = min(most, max(2, most // _RUN))
    length = most // runs
    return np.unique(np.linspace(0, total - length, runs).round().astype(np.int64)[:, None] + np.arange(length))


def _by_instrument(table: pa.Table, names: list[str | None]) -> list[pa.Table]:
    if names == [None]:
        return [table]
    places = pc.index_in(table["instrument"], pa.array(names)).to_numpy()
    order = np.argsort(places, kind="stable")
    return [table.take(rows) for rows in np.split(order, np.searchsorted(places[order], range(1, len(names))))]


def gather(replay: Replay) -> AllFills:
    names = replay.busiest()
    every = replay.result.fills(replay.row)
    numbered = every.append_column("row", [np.arange(len(every))])
    tables = (_by_instrument(table, names) for table in (numbered, replay.result.orders(replay.row)))
    parts = [(name, fills, orders) for name, fills, orders in zip(names, *tables, strict=True) if len(fills)]
    traded, total = len(parts), sum(len(fills) for _, fills, _ in parts)
    parts = parts[:_MOST_INSTRUMENTS]
    counts = [len(fills) for _, fills, _ in parts]
    chosen = [spread(count, most) for count, most in zip(counts, shares(counts, MOST_FILLS), strict=True)]
    shown = sum(map(len, chosen))
    events = {name or "": fills["event"].to_numpy()[rows] for (name, fills, _), rows in zip(parts, chosen, strict=True)}
    states = _states(replay, events)
    state_names = states.column_names[states.column_names.index("event") + 1 :] if states else []
    kept_names = state_names[: max(1, _MOST_STATE_VALUES // shown)]

    data = []
    for (name, fills, orders), rows in zip(parts, chosen, strict=True):
        steps = fill_steps.around(replay, name, fills, orders, rows, _MOST_STEPS * len(rows) // shown)
        own = {}
        if states:
            at = of_instrument(states, name)
            at = at.take(np.searchsorted(at["event"].to_numpy(), events[name or ""]))
            own = {f"self.{state.removeprefix('self.')}": at[state] for state in kept_names}
        numbers = [{"name": state, "values": packing.numbers(values.to_numpy())} for state, values in own.items()]
        data.append(
            _packed(steps, _on_one_clock(orders, replay.clock_shifts.get(name or "", 0)), rows)
            | {"name": name, "total": len(fills), "states": numbers}
        )

    notes = {
        f"The page holds {shown:,} of the {total:,} fills, in runs spread from the first to the last; "
        "result.plot.fills(first=) draws any other.": shown < total,
        f"They are of the {len(parts):,} instruments with most fills.": len(parts) < traded,
        f"It holds the first {len(kept_names):,} of the state's {len(state_names):,} numbers.": kept_names
        != state_names,
    }
    return AllFills(data, " ".join(note for note, holds in notes.items() if holds))


def _on_one_clock(orders: pa.Table, shift: int) -> pa.Table:
    """Moves the times at which they were sent from a slow recorder's clock to the exchange's."""
    sent = pc.add(orders["ts_sent"], pa.scalar(shift, pa.duration("ns")))
    return orders.set_column(orders.column_names.index("ts_sent"), "ts_sent", sent)


def _states(replay: Replay, events: dict[str, Ints]) -> pa.Table | None:
    try:
        return replay.result._table(table="states", row=replay.row, events=events)
    except SettingError:  # only a compiled Strategy has any
        return None


def _packed(steps: Steps, orders: pa.Table, rows: Ints) -> dict[str, Any]:
    def ticks(prices: Any) -> packing.Packed:
        return packing.numbers(np.rint(np.asarray(prices) / steps.tick_size))

    def flags(table: pa.Table, name: str, value: object) -> packing.Packed:
        return packing.numbers(pc.equal(table[name], value).to_numpy())

    fills, resting = steps.fills, steps.resting
    first, last = resting["first"].to_numpy(), resting["last"].to_numpy()
    return {
        "tickSize": steps.tick_size,
        "decimals": fill_figure.decimals(steps.tick_size),
        "seconds": packing.numbers(steps.ts // _SECOND, differences=True),
        "nanoseconds": packing.numbers(steps.ts % _SECOND),
        "bid": ticks(steps.bid),
        "ask": ticks(steps.ask),
        "position": packing.numbers(steps.position),
        "gaps": packing.numbers(steps.gaps, differences=True),
        "fills": {
            "numbers": packing.numbers(rows, differences=True),
            # Among those of all the instruments, as `Result.explain` takes them; -1 for the close.
            "rows": packing.numbers(np.where(fills["order_id"].is_valid(), fills["row"], -1), differences=True),
            "steps": packing.numbers(fills["step"].to_numpy(), differences=True),
            "prices": ticks(fills["price"]),
            "isSell": flags(fills, "side", "sell"),
            "isMaker": flags(fills, "liquidity", "maker"),
        },
        "orders": {
            "firsts": packing.numbers(first, differences=True),
            "lengths": packing.numbers(last - first),
            "prices": ticks(resting["price"]),
            "isSell": flags(resting, "side", "sell"),
            "isStop": flags(resting, "is_stop", True),
        },
        **_details(steps, orders.take(fills["order"])),
    }


def _details(steps: Steps, orders: pa.Table) -> dict[str, list[packing.Packed]]:
    """Takes the order of each fill, which is null for the close."""

    def price(value: float) -> str:
        return words.fixed(value, fill_figure.decimals(steps.tick_size))

    def stamps(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.chunked_array([pa.array(times(column, "ns"), mask=column.is_null().to_numpy())])

    def book(prices: Any) -> pa.ChunkedArray:
        return pa.chunked_array([pa.array(prices[fills["step"].to_numpy()], from_pandas=True)])

    fills, count = steps.fills, "{:,}".format
    columns: dict[str, list[tuple[str, pa.ChunkedArray, Callable[[Any], str]]]] = {
        "ofFill": [
            ("Side", fills["side"], str),
            ("Lots", fills["qty"], count),
            ("Price", fills["price"], price),
            ("Bid before", book(steps.bid), price),
            ("Ask before", book(steps.ask), price),
            ("Liquidity", fills["liquidity"], str),
            ("Fee", fills["fee_usd"], words.money),
            ("Position after", fills["position"], lambda lots: words.fixed(lots, 0)),
        ],
        "ofOrder": [
            ("order_id", orders["order_id"].cast(pa.string()).fill_null("None: the close"), str),
            ("Sent", stamps(orders["ts_sent"]), str),
            ("Arrived", stamps(orders["ts_arrived"]), str),
            ("Ended", stamps(orders["ts_ended"]), str),
            ("Lots", orders["qty"], count),
            ("Limit", orders["price"], price),
            ("Stop", orders["stop_price"], price),
            ("Queue ahead", orders["queue_ahead"], words.number),
            ("Status", orders["status"], str),
        ],
    }
    return {part: [packing.written(*column) for column in own] for part, own in columns.items()}
