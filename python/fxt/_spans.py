"""Cutting the data, and its alphas and columns, to each span of a walk forward."""

from __future__ import annotations

import bisect
import dataclasses
import datetime
from collections.abc import Callable
from ctypes import c_char_p, c_void_p
from typing import TYPE_CHECKING, Any, NamedTuple

from fxt import _jobs
from fxt._backtest import Data, _check_alphas
from fxt._dataset import Dataset
from fxt._errors import DataError
from fxt._inputs import Inputs, keep_only_times, names_times
from fxt._library import HANDLE, OUT_HANDLE, declare
from fxt._signal import Signal, is_computed
from fxt._tables import from_path, is_table, to_reader
from fxt._values import encode

if TYPE_CHECKING:
    import pyarrow as pa

_align = declare("fxt_dataset_align", HANDLE, c_char_p, c_void_p, OUT_HANDLE)


class Span(NamedTuple):
    """The trading days from `first` up to but not including `end`."""

    first: datetime.date
    end: datetime.date

    @classmethod
    def of(cls, planned: dict[str, Any]) -> Span:
        first, last = (datetime.date.fromisoformat(planned[key]) for key in ("first_date", "last_date"))
        return cls(first, last + datetime.timedelta(1))

    def __str__(self) -> str:
        return f"the span from {self.first} to {self.end - datetime.timedelta(1)}"


class Calendar:
    """Finds the spans of one dataset."""

    def __init__(self, data: Dataset) -> None:
        days = data.days
        self.data, self._dates = data, days["date"].to_pylist()
        self._starts = [*days["start"].to_pylist(), len(data)]

    def rows(self, span: Span) -> slice:
        return slice(*(self._starts[bisect.bisect_left(self._dates, date)] for date in span))

    def trades_in(self, span: Span) -> bool:
        rows = self.rows(span)
        return bool(rows.start < rows.stop)


# Gives an input's part for a span, and the view of that span.
Source = Callable[[Data, Span], Any]


def is_fit(values: object) -> bool:
    """Whether an input is a function to be called on each fold's training days."""
    return callable(values) and not is_computed(values)


def source(calendar: Calendar, values: Any, name: str) -> Source:
    if isinstance(values, Signal):
        inner = source(calendar, values.values, name)
        return lambda view, span: dataclasses.replace(values, values=inner(view, span))
    if values is None or is_computed(values):
        return lambda view, span: values
    _check_alphas(values)
    data = calendar.data
    rows = from_path(values, len(data))
    if is_table(rows):
        rows = to_reader(keep_only_times(rows, len(data)), name).read_all()
        if any(map(names_times, rows.column_names)):
            return _timed_source(calendar, rows, name)
    elif not hasattr(rows, "__getitem__") or getattr(rows, "ndim", 1) == 0:
        import numpy as np

        rows = np.atleast_1d(rows)
    if len(rows) != len(data):
        raise DataError(
            f"{name} has {len(rows):,} rows, and the data {len(data):,} events; give one for each, or a table with "
            "available_at"
        )
    return lambda view, span: rows[calendar.rows(span)]


def _timed_source(calendar: Calendar, rows: pa.Table, name: str) -> Source:
    """A span starts a day, and no row outlasts its day, so a span needs only the rows that first apply in it."""
    import numpy as np
    import pyarrow as pa

    inputs = Inputs()
    arguments = calendar.data._handle.get(), encode({"name": name}), inputs.stream(rows, name)
    firsts = _jobs.run(_align, *arguments, take=_jobs.take_table, borrows=inputs, progress=False)["event"].to_numpy()
    if (firsts[1:] < firsts[:-1]).any():
        order = np.argsort(firsts, kind="stable")
        # pyarrow cannot reorder the views in which polars holds text.
        cells = [column.cast(pa.large_string()) if str(column.type) == "string_view" else column for column in rows]
        rows, firsts = pa.table(cells, rows.column_names, metadata=rows.schema.metadata).take(order), firsts[order]

    def part(view: Data, span: Span) -> pa.Table:
        events = calendar.rows(span)
        # With a row more at each end, a span that has none is not taken for the wrong table.
        begin, end = np.searchsorted(firsts, [events.start, events.stop])
        return rows[max(0, begin - 1) : end + 1]

    return part
