"""Market data: loading it, generating it, and views of it."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_char_p
from typing import TYPE_CHECKING, Any

from fxt import _jobs, _labels
from fxt._display import counted, html_card
from fxt._errors import SettingError
from fxt._inputs import Inputs
from fxt._library import OUT_HANDLE, Handle, ask, check, declare, lib
from fxt._tables import is_table
from fxt._values import encode, is_list, plain, time_text, whole

if TYPE_CHECKING:
    import pyarrow as pa


class Dataset:
    """One instrument's order-book events, cut into trading days. `fxt.load` and `fxt.synthetic` make one."""

    def __init__(self, handle: Handle, info: dict[str, Any] | None = None) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("a Dataset is made by fxt.load or fxt.synthetic")
        self._handle = handle
        self._info = info or ask(lib.fxt_dataset_info, handle.get())

    def __len__(self) -> int:
        return int(self._info["events"])

    @property
    def symbol(self) -> str:
        return str(self._info["symbol"])

    @property
    def tick_size(self) -> float:
        return float(self._info["tick_size"])

    @property
    def multiplier(self) -> float:
        """The currency that one unit of size gains when the price rises by 1, or its face value if `inverse`."""
        return float(self._info["multiplier"])

    @property
    def lot_size(self) -> float:
        """The units of size in one lot. Positions and orders count lots."""
        return float(self._info["lot_size"])

    @property
    def inverse(self) -> bool:
        """Whether the contract is sized in the quote currency and settled in the base."""
        return bool(self._info["inverse"])

    @property
    def currency(self) -> str | None:
        """The currency of its money, such as "USD", or None if that is not known."""
        return str(self._info["currency"]) or None

    @property
    def by_order(self) -> bool:
        """Whether it follows each real order, as `queue_model="fifo"` needs."""
        return bool(self._info["by_order"])

    @property
    def report(self) -> dict[str, Any]:
        """What was read, assumed and dropped, and why."""
        return copy.deepcopy(self._info["report"] or {})

    @property
    def days(self) -> pa.Table:
        """One row for each trading day: date, symbol, start (its first row) and events."""
        return self._table({"table": "days"}, progress=False)

    def to_arrow(self, columns: Iterable[str] | None = None, *, progress: bool = True) -> pa.Table:
        """Returns one row for each event, with Databento's column names. `fxt.load` reads it back unchanged."""
        return self._table({"columns": [columns] if isinstance(columns, str) else columns}, progress)

    def labels(
        self, horizons: Iterable[int] | None = None, *, cost_ticks: float = 0, progress: bool = True
    ) -> pa.Table:
        """Returns a row for each event, with columns such as direction_30. Horizons are counted in events."""
        return _labels.labels(self._handle, horizons, cost_ticks, progress)

    def between(self, start: Any = None, end: Any = None) -> Dataset:
        """Returns a view from `start` up to but not including `end`. A date means a trading day, and None is open."""
        bounds = [None if bound is None else time_text(bound).encode() for bound in (start, end)]
        view = Handle("dataset")
        check(lib.fxt_dataset_between(self._handle.get(), *bounds, view.slot))
        return Dataset(view)

    def split(self, fraction: float) -> tuple[Dataset, Dataset]:
        """Returns views before and after a cut: at the nearest day's end, or at the event if there are under 5 days."""
        if not isinstance(share := plain(fraction, "fraction"), (int, float)):
            raise SettingError(f"fraction must be a number between 0 and 1, not {fraction!r}")
        first, second = Handle("dataset"), Handle("dataset")
        check(lib.fxt_dataset_split(self._handle.get(), share, first.slot, second.slot))
        return Dataset(first), Dataset(second)

    def close(self) -> None:
        """Drops this reference. The events stay in memory until their views and results are gone too."""
        self._handle.close()

    def __enter__(self) -> Dataset:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        closed = "" if self._handle.slot else ", closed"
        return f"<{self._title()}, tick_size={self.tick_size:g}, multiplier={self.multiplier:g}{closed}>"

    def _repr_html_(self) -> str:
        facts = {name: self._info[name] for name in ("tick_size", "multiplier", "depth", "hours")}
        return html_card(self._title(), facts, self.days if self._handle.slot else None)

    def _title(self) -> str:
        name = f"fxt.Dataset {self.symbol}".rstrip()
        return f"{name}: {counted(len(self), 'event')} in {counted(self._info['days'], 'day')}"

    def _table(self, options: Mapping[str, object], progress: bool) -> pa.Table:
        return _jobs.run(
            lib.fxt_dataset_table, self._handle.get(), encode(options), take=_jobs.take_table, progress=progress
        )


def load(
    source: Any,
    *,
    instrument: str | int | None = None,
    tick_size: float | None = None,
    multiplier: float | None = None,
    lot_size: float | None = None,
    inverse: bool | None = None,
    currency: str | None = None,
    trades: bool | None = None,
    hours: str | None = None,
    timezone: str | None = None,
    rename: Mapping[str, str] | None = None,
    max_events: int | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Dataset:
    """Reads market data.

    Args:
        source: A file, a folder, a glob, a list of those, or a table with Databento's column names.
        instrument: The symbol or id to keep, if the source holds several. A futures root, such as "ES", rolls.
        tick_size: The step between prices, if fxt does not know the instrument.
        multiplier: The currency that one unit of size gains when the price rises by 1. For an inverse contract it is
            the face value of one unit, in the quote currency.
        lot_size: The size of one lot, where sizes are fractional. Sizes are rounded down to it.
        inverse: Whether the contract is sized in the quote currency and settled in the base, if fxt does not know.
        currency: That of its money, such as "EUR". Instruments that are backtested together must share one.
        trades: False accepts a source that says nothing of trades, whose resting orders are otherwise refused.
        hours: The trading day, such as "17:00-16:00 America/Chicago".
        timezone: The zone of times that name none. It is needed unless the market's hours are in UTC.
        rename: Your column names, mapped to Databento's.
        max_events: Stop after this many events.
        cache_dir: A folder that keeps the decoded events of files, so that the next load only maps them.
        progress: Whether a long call shows a progress bar.
    """
    options = load_options(
        instrument=instrument,
        tick_size=tick_size,
        multiplier=multiplier,
        lot_size=lot_size,
        inverse=inverse,
        currency=currency,
        trades=trades,
        hours=hours,
        timezone=timezone,
        rename=rename,
        max_events=max_events,
        cache_dir=cache_dir,
    )
    return Dataset(run_load(lib.fxt_load, source, options, "dataset", progress))


def run_load(start: Any, source: Any, options: dict[str, Any], kind: str, progress: bool) -> Handle:
    """Runs a job that reads files or a table, and returns its output."""
    inputs, table = Inputs(), None
    if is_table(source):
        table = inputs.stream(source, "source")
    else:
        options["sources"] = _paths(source)
    return _jobs.run(start, encode(options), table, take=_jobs.take_handle(kind), borrows=inputs, progress=progress)


def inspect_files(source: Any, **options: Any) -> dict[str, Any]:
    """Returns the report that `load` would give, or a list of the books if the options leave several."""
    request = encode(load_options(**options) | {"sources": _paths(source)})
    return dict(_jobs.run(declare("fxt_inspect", c_char_p, OUT_HANDLE), request, take=_jobs.take_json))


def load_options(**given: Any) -> dict[str, Any]:
    converters: dict[str, Callable[[Any], Any]] = {
        "instrument": lambda name: str(plain(name, "instrument")),
        "timezone": str,
        "max_events": whole,
        "cache_dir": _folder,
    }
    options = given | {name: to(given[name]) for name, to in converters.items() if given.get(name) is not None}
    if options.get("max_events") == 0:  # which the library takes for no limit
        raise SettingError("max_events must be at least 1; leave it out to read everything")
    return options


def _folder(path: Any) -> str:
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path):
        raise SettingError(f"cache_dir must be the path of a folder, not {path!r}")
    return _paths(path)[0]


def _paths(source: Any) -> list[str]:
    paths = []
    for path in source if is_list(source) or isinstance(source, (set, frozenset)) else [source]:
        if not isinstance(path, (str, os.PathLike)):
            holding = "" if path is source else f" of {type(path).__name__}"
            raise SettingError(
                f"source must be a path, a list of paths or a table, not a {type(source).__name__}{holding}"
            )
        paths.append(os.path.expanduser(path))  # noqa: PTH111 (Path would rewrite the rest of a glob)
    return paths


def synthetic(events: int, *, days: int = 5, seed: int = 0, edge: float = 1.0, progress: bool = True) -> Dataset:
    """Generates a market like the E-mini S&P 500's, the same for a seed on every machine.

    Its book and order flow predict its next moves more strongly than any real market's. With `edge=0` they predict
    nothing.
    """
    options = encode({"events": whole(events), "days": whole(days), "seed": whole(seed), "edge": edge})
    return Dataset(_jobs.run(lib.fxt_synthetic, options, take=_jobs.take_handle("dataset"), progress=progress))
