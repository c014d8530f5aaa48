"""Waiting for the library's jobs, in steps short enough to show progress and notice Ctrl-C."""

from __future__ import annotations

import atexit
import ctypes
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from fxt._errors import warn
from fxt._hosting import HOSTED, Server
from fxt._library import CANCELLED, RUNNING, Handle, ask, check, lib, release
from fxt._progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")

_POLL_MS = 50
# The sizes of struct ArrowSchema and struct ArrowArray, in 8-byte words.
_SCHEMA_WORDS, _ARRAY_WORDS = 9, 10

# Each unreleased job, with the memory that it borrows. An entry goes only once its job has stopped, so not even a
# second Ctrl-C can free an array that is still being read.
_running: dict[int, tuple[ctypes.c_uint64, object]] = {}


def run(start: Any, *arguments: object, take: Callable[[int], T], borrows: object = None, progress: bool = True) -> T:
    """Starts a job, waits for it, passes on its warnings and takes its output."""
    job = ctypes.c_uint64()
    _running[id(job)] = job, borrows
    try:
        check(start(*arguments, job))
        wait = Server(job).wait if HOSTED else functools.partial(lib.fxt_job_wait, job)
        with Progress(progress) as bar:
            while (status := wait(_POLL_MS)) == RUNNING:
                if bar.due():
                    report = ask(lib.fxt_job_progress, job)
                    bar.show(report["stage"], report["done"], report["total"])
        if status == CANCELLED:  # by _stop_jobs, so end this thread without a traceback
            raise SystemExit
        check(status)
        for message in ask(lib.fxt_job_progress, job)["warnings"]:
            warn(message)
        return take(job.value)
    finally:
        release(job)
        del _running[id(job)]


@atexit.register
def _stop_jobs() -> None:
    """Stops the jobs of daemon threads, which must not call into an interpreter that is shutting down."""
    jobs = [job.value for job, _ in list(_running.values())]
    for job in jobs:
        lib.fxt_job_cancel(job)
    for job in jobs:
        lib.fxt_job_wait(job, -1)


def take_handle(kind: str) -> Callable[[int], Handle]:
    def take(job: int) -> Handle:
        handle = Handle(kind)
        check(lib.fxt_job_take_handle(job, handle.slot))
        return handle

    return take


def take_json(job: int) -> Any:
    return ask(lib.fxt_job_take_json, job)


def take_table(job: int) -> pa.Table:
    import pyarrow as pa

    schema, array = (ctypes.c_uint64 * _SCHEMA_WORDS)(), (ctypes.c_uint64 * _ARRAY_WORDS)()
    check(lib.fxt_job_take_table(job, schema, array))
    return pa.Table.from_batches([pa.RecordBatch._import_from_c(ctypes.addressof(array), ctypes.addressof(schema))])
