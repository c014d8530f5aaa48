"""The markets that the workloads run on."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import overload

import numpy as np
import pyarrow as pa

import fxt

_ES_FILE = Path("dbn", "esh4-2023-12-25.mbp-10.dbn.zst")
_DAY_NS = 86_400 * 10**9

Market = fxt.Dataset | dict[str, fxt.Dataset]


def default_es_file() -> Path:
    """Return where the tests also look for the real ES file."""
    return Path(os.environ.get("FXT_MARKET_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data") / _ES_FILE


def repeated(file: Path, events: int) -> fxt.Dataset:
    """Return a file's events, which must span under a day, repeated on successive dates."""
    with fxt.load(file, progress=False) as once:
        table = once.to_arrow()
        instrument = once.tick_size, once.multiplier
    start = table["ts_event"].cast("int64")[0].as_py()

    def copies() -> Iterator[pa.RecordBatch]:
        for day in range(max(1, round(events / len(table)))):
            # Each copy starts at midnight UTC, where no change of the clocks can cut it.
            shift = day * _DAY_NS - start % _DAY_NS
            copy = table
            for name in ("ts_event", "ts_recv"):
                times = pa.array(np.asarray(table[name].cast("int64")) + shift).cast(table[name].type)
                copy = copy.set_column(table.column_names.index(name), table.field(name), times)
            yield from copy.to_batches()

    reader = pa.RecordBatchReader.from_batches(table.schema, copies())
    return fxt.load(reader, tick_size=instrument[0], multiplier=instrument[1], hours="00:00-00:00 UTC", progress=False)


def synthetic(events: int, days: int, names: tuple[str, ...]) -> Market:
    """Return so many events in all: of one market, or of a different one with the same hours for each name."""
    if not names:
        return fxt.synthetic(events, days=days, progress=False)
    return {n: fxt.synthetic(events // len(names), days=days, seed=k, progress=False) for k, n in enumerate(names)}


def datasets(data: Market) -> list[fxt.Dataset]:
    """List a market's instruments."""
    return list(data.values()) if isinstance(data, dict) else [data]


def size(data: Market) -> int:
    """Count the events of all instruments."""
    return sum(map(len, datasets(data)))


@contextmanager
def closing(data: Market) -> Iterator[Market]:
    """Close every instrument afterwards."""
    with ExitStack() as stack:
        for dataset in datasets(data):
            stack.enter_context(dataset)
        yield data


@overload
def head(data: fxt.Dataset, events: int) -> fxt.Dataset: ...
@overload
def head(data: Market, events: int) -> Market: ...
def head(data: Market, events: int) -> Market:
    """Return views of about the first so many events in all, which end at one time."""
    first = datasets(data)[0]
    end = _time_of(first, events * len(first) // size(data)) if events < size(data) else None
    if isinstance(data, dict):
        return {name: dataset.between(None, end) for name, dataset in data.items()}
    return data.between(None, end)


def _time_of(data: fxt.Dataset, event: int) -> int:
    day = next(day for day in data.days.to_pylist() if event < day["start"] + day["events"])
    with data.between(day["date"], day["date"] + timedelta(days=1)) as that_day:
        times = that_day.to_arrow(["ts_event"], progress=False)["ts_event"].cast("int64")
    return int(times[event - day["start"]].as_py())
