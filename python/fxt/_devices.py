"""The devices that calls can run on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fxt import _jobs
from fxt._library import OUT_HANDLE, declare

if TYPE_CHECKING:
    import pyarrow as pa

_start = declare("fxt_devices", OUT_HANDLE)


def devices() -> pa.Table:
    """Returns a row for the CPU and for each GPU.

    Columns:
        device, model: the name that `device=` takes, and the maker's.
        total_bytes, used_bytes: a GPU's memory, counting every process.
        own_bytes, idle_bytes: what fxt holds in this process, and the part of that which it may evict.
        room_bytes: the most that a call could take now, under the ceiling of 85%.
        load, from_target, on_target: the share in use, that less 0.8, and whether it is from 0.75 to 0.85.
        running, waiting: this process's calls that run, and that wait for a higher priority.
        note: why a GPU cannot be used or, for the CPU, why there is none.
    """
    import pyarrow as pa

    schema = pa.schema(
        dict.fromkeys(["device", "model"], pa.string())
        | dict.fromkeys(["total_bytes", "used_bytes", "own_bytes", "idle_bytes", "room_bytes"], pa.int64())
        | dict.fromkeys(["load", "from_target"], pa.float64())
        | {"on_target": pa.bool_(), "running": pa.int64(), "waiting": pa.int64(), "note": pa.string()}
    )
    return pa.Table.from_pylist(_jobs.run(_start, take=_jobs.take_json, progress=False), schema)
