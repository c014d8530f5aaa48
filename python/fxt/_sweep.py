"""Sweeps into a folder, which resume where they stopped."""

from __future__ import annotations

import os
from collections.abc import Mapping
from ctypes import c_char_p
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fxt import _jobs
from fxt._errors import Error, SettingError
from fxt._grid import bounded_axes
from fxt._library import OUT_HANDLE, declare
from fxt._strategy_files import with_strategies
from fxt._sweep_data import with_data
from fxt._sweep_handle import Sweep
from fxt._values import plain, whole

if TYPE_CHECKING:
    import pyarrow as pa

AGGREGATE = "aggregate.parquet"
_SHOWN_FAILURES = 20

_aggregate = declare("fxt_aggregate", c_char_p, OUT_HANDLE)


def sweep(
    grid: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    max_cells: int | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    ray: bool | str = False,
    ray_workers: int | None = None,
    progress: bool = True,
) -> pa.Table | None:
    """Runs a sweep into a folder, or what is left of it, and returns every backtest's summary row.

    If cells fail, the others are finished and written, and then an `fxt.Error` lists the failures.

    Args:
        grid: A YAML file with `base`, `cells` and `grid`, or a dict of the same. Its `data` is a path, a dataset,
            or a dict of those by instrument.
        out: The folder for the results.
        max_cells: Run only the first so many cells or, if none are listed, backtests.
        overwrite: Replace a different run in the folder, which is otherwise refused.
        shard: "I/N" runs the Ith of N shares, and returns None. Call `fxt.aggregate` after the last.
        ray: A Ray cluster's address; or True for the Ray that this process has joined, or else a local one.
        ray_workers: By default there is one for each GPU or, without any, for each node that offers CPUs.
        progress: Whether a long call shows a progress bar.
    """
    report = run_sweep(grid, out, max_cells, overwrite, shard, ray, ray_workers, progress)
    raise_failures(report)
    return _read_aggregate(out) if report["aggregated"] else None


def aggregate(dir: str | os.PathLike[str], *, progress: bool = True) -> pa.Table:
    """Joins a folder's finished parts into aggregate.parquet and the frontier, and returns that table.

    If backtests are missing, the rest are written, and then an `fxt.Error` lists the cells that lack some.
    """
    raise_failures(join_parts(dir, progress))
    return _read_aggregate(dir)


def folder_path(path: object) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise SettingError(f"a path is needed, not a {type(path).__name__}")
    return os.path.expanduser(os.fsdecode(path))  # noqa: PTH111 (Path would turn "" into ".")


def run_sweep(
    grid: Any,
    out: Any,
    max_cells: int | None,
    overwrite: bool,
    shard: str | None,
    ray: bool | str,
    ray_workers: int | None,
    progress: bool = True,
) -> dict[str, Any]:
    """Returns the library's report."""
    if ray and shard is not None:
        raise SettingError("--ray cuts the sweep into shards itself; leave --shard out")
    if ray_workers is not None and not (ray and type(whole(ray_workers)) is int and ray_workers >= 1):
        raise SettingError("--ray-workers needs --ray, and must be a whole number from 1")
    if shard == "":
        raise SettingError("--shard must be I/N, and is empty")
    options = {"dir": folder_path(out), "max_cells": whole(max_cells), "overwrite": plain(overwrite)}
    if isinstance(grid, Mapping):
        contents = plain(with_data(_bounded(grid)))
        options |= {
            "contents": contents,
            "axes": list(axes) if isinstance(axes := contents.get("grid"), dict) else None,
        }
    else:
        options["file"] = folder_path(grid)
    options = with_strategies(options)
    with Sweep(options, progress) as checked:
        if not ray:
            return checked.run(shard=shard)
        from fxt._sweep_ray import run_on_ray  # slow to import

        return run_on_ray(checked, options, None if ray is True else ray, whole(ray_workers), progress)


def _bounded(sections: Mapping[str, Any]) -> Mapping[str, Any]:
    """Refuses a grid that is too large for a cell, before it is built."""
    axes, base = sections.get("grid"), sections.get("base")
    if not isinstance(axes, Mapping):
        return sections
    inherited = isinstance(base, Mapping) and "cells" not in sections  # a cell may have fewer copies
    return {**sections, "grid": bounded_axes(axes, sections["base"] if inherited else {})}


def join_parts(folder: Any, progress: bool = True) -> dict[str, Any]:
    """Returns the library's report."""
    return dict(_jobs.run(_aggregate, os.fsencode(folder_path(folder)), take=_jobs.take_json, progress=progress))


def raise_failures(report: Mapping[str, Any]) -> None:
    if failures := report["failures"]:
        rest = len(failures) - _SHOWN_FAILURES
        raise Error("\n".join(failures[:_SHOWN_FAILURES] + [f"and {rest:,} more cells"] * (rest > 0)))


def _read_aggregate(folder: Any) -> pa.Table:
    import pyarrow as pa
    from pyarrow import parquet

    with pa.OSFile(str(Path(folder_path(folder), AGGREGATE))) as source:
        return parquet.ParquetFile(source).read()
