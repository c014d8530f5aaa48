"""The markets that the workloads run on."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import fxt

_ES_FILE = Path("dbn", "esh4-2023-12-25.mbp-10.dbn.zst")
_SNAPSHOT, _LAST = 32, 128
_HOUR_NS = 3600 * 10**9
_DAY_NS = 86_400 * 10**9
_ORDER = np.dtype(
    {
        "names": ["ts_event", "order_id", "price", "size", "flags", "action", "side", "ts_recv"],
        "formats": ["<i8", "<u8", "<i8", "<u4", "u1", "S1", "S1", "<i8"],
        "offsets": [8, 16, 24, 32, 36, 38, 39, 40],
        "itemsize": 56,
    }
)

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
    return _load(reader, *instrument)


def by_order(file: Path) -> Path:
    """Return the MBO file beside one of Databento's, which may be that file itself."""
    return file.with_name(file.name.replace(".mbp-10.", ".mbo."))


def order_records(file: Path) -> NDArray[np.void]:
    """Return the records of a DBN file that has only the mbo schema."""
    content = pa.input_stream(str(file), compression="zstd" if file.suffix == ".zst" else None).read()
    return np.frombuffer(content, _ORDER, offset=8 + int.from_bytes(content[4:8], "little"))


def repeated_by_order(file: Path, events: int, days: int) -> fxt.Dataset:
    """Return an MBO file's records, which must start with a snapshot, repeated some times on each of so many dates."""
    with fxt.load(file, progress=False) as once:
        copies, instrument = max(1, round(events / len(once))), (once.tick_size, once.multiplier)
    records = order_records(file)
    columns = {name: pa.array(records[name]) for name in ("order_id", "size", "flags")}
    columns |= {name: pa.array(records[name].astype(str)) for name in ("action", "side")}
    columns["price"] = pa.array(records["price"] / 1e9, mask=records["price"] == np.iinfo(np.int64).max)
    times = {name: records[name] for name in ("ts_event", "ts_recv")}
    # A snapshot's own times may be long before the records that follow it.
    start = int(times["ts_event"][records["flags"] & _SNAPSHOT == 0][0])
    span = (int(times["ts_recv"].max()) - start) // _HOUR_NS * _HOUR_NS + _HOUR_NS
    each_day = min(-(-copies // days), _DAY_NS // span)

    def copy(number: int) -> pa.RecordBatch:
        shift = number // each_day * _DAY_NS + number % each_day * span - start % _DAY_NS
        moved = {name: pa.array(ns.clip(start) + shift, pa.timestamp("ns", "UTC")) for name, ns in times.items()}
        return pa.record_batch(columns | moved)

    reader = pa.RecordBatchReader.from_batches(copy(0).schema, map(copy, range(copies)))
    return _load(reader, *instrument)


def quiet_by_order(events: int, days: int) -> fxt.Dataset:
    """Return a market by order in which orders only join the touch."""
    number = np.arange(events)
    times = pa.array((20_000 + number * days // events) * _DAY_NS + number * 10**9, pa.timestamp("ns", "UTC"))
    orders = {"order_id": number + 1, "side": np.resize(["B", "A"], events), "price": 5000 + number % 2 / 4}
    alike = {name: [value] * events for name, value in {"action": "A", "size": 1, "flags": _LAST}.items()}
    return _load(pa.table({"ts_event": times, **orders, **alike}).to_reader(), 0.25, 50)


def _load(reader: pa.RecordBatchReader, tick_size: float, multiplier: float) -> fxt.Dataset:
    return fxt.load(reader, tick_size=tick_size, multiplier=multiplier, hours="00:00-00:00 UTC", progress=False)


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
