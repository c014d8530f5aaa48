"""What is known of one row among many, each part worked out when first needed."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int64, c_void_p
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt import _jobs
from fxt._errors import DataError
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, START, ask, declare
from fxt._ranking import Ranking, pareto, rank
from fxt._report import words
from fxt._values import encode

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fxt._result_tables import ResultTables
    from fxt._sweep_folder import Folder

_overfit = declare("fxt_overfit", c_void_p, c_int64, c_int64, c_char_p, OUT_HANDLE)
_vary = declare("fxt_result_vary", *START)
_about = declare("fxt_result_about", HANDLE, c_int64, OUT_TEXT)
_unread_settings = declare("fxt_result_unread_settings", HANDLE, c_int64, OUT_TEXT)

_CURVE_POINTS = 1500
_NAMED_CELLS = 5
# With fewer trading days, periods are slices of the events, and nothing is scaled to a year.
FEW_DAYS = 16
# What a replay knows of the data, and an older folder may not.
_OF_DATA = ("currency", "days_covered", "span_ns", "synthetic", "instruments", "clock_shifts_ns")


def overfit_of(
    periods: NDArray[np.float64], row: int, n_trades: int, excluded: Sequence[int] = (), progress: bool = True
) -> dict[str, Any]:
    """Is `Result.overfit` for any row of any P&L. The `excluded` rows traded too little to be chosen."""
    pnl = np.require(periods, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    arguments = pnl.ctypes.data, *pnl.shape, encode({"row": row, "n_trades": n_trades, "excluded": list(excluded)})
    return dict(_jobs.run(_overfit, *arguments, take=_jobs.take_json, borrows=pnl, progress=progress))


@dataclass
class Replay:
    """A row that can be run again."""

    result: ResultTables
    row: int

    def _vary(self, what: str) -> Any:
        options = encode({"vary": what, "row": self.row, "points": _CURVE_POINTS})
        return _jobs.run(
            _vary, self.result._handle.get(), options, take=_jobs.take_json, progress=self.result._progress
        )

    @cached_property
    def curve(self) -> pa.Table:
        return self.result.pnl(self.row, _CURVE_POINTS)

    @cached_property
    def latency(self) -> dict[str, Any]:
        return dict(self._vary("latency"))

    @cached_property
    def fee(self) -> dict[str, Any]:
        return dict(self._vary("fee"))

    @cached_property
    def queues(self) -> list[dict[str, Any]]:
        """The row under `risk_averse`, then under `front`; empty if it rests no orders."""
        return list(self._vary("queue"))

    @cached_property
    def maker_markouts(self) -> list[dict[str, Any]]:
        """The lines of `Result.markouts` for resting orders, a second after the fill. Each instrument has its own."""
        lines = self.result.markouts(self.row, "1s").to_pylist()
        return [line for line in lines if line["liquidity"] == "maker" and line["fills"] > 0]

    @cached_property
    def clock_shifts(self) -> dict[str, int]:
        """How far each instrument's slow clock was moved. A dataset alone is "", and most data has none."""
        return dict(ask(_about, self.result._handle.get(), self.row).get("clock_shifts_ns", {}))

    @cached_property
    def unread_settings(self) -> list[str]:
        return list(ask(_unread_settings, self.result._handle.get(), self.row))

    @cached_property
    def parts(self) -> list[dict[str, Any]]:
        """The statistics and `events` of each instrument that ran. It is empty for a dataset alone."""
        events = {one["name"]: one["events"] for one in self.result._info["about"].get("instruments", ())}
        lines = self.result.by_instrument(self.row).to_pylist() if events else []
        return [line | {"events": events[line["instrument"]]} for line in lines if line["instrument"] in events]

    def busiest(self) -> list[str | None]:
        """Returns the instruments, from that with most fills on. A dataset alone is None."""
        return [part["instrument"] for part in sorted(self.parts, key=lambda part: -part["n_fills"])] or [None]

    def events(self, instrument: str | None) -> int:
        own = (part["events"] for part in self.parts if part["instrument"] == instrument)
        return int(next(own, self.result._info["about"]["events"]))


def of_instrument(table: pa.Table, instrument: str | None) -> pa.Table:
    return table if instrument is None else table.filter(pc.field("instrument") == instrument)


@dataclass
class Evidence:
    """A row of a result or of a folder. Without a `replay` there is only what the folder stored, and `why_not`."""

    summary: pa.Table
    ranking: Ranking
    row: int
    settings: dict[str, Any]
    about: dict[str, Any]
    periods: Callable[[], NDArray[np.float64]]
    replay: Replay | None
    why_not: str = ""
    stored_trades: pa.Table | None = None
    # The row's summary.json.
    stored: dict[str, Any] = field(default_factory=dict)
    progress: bool = True
    # The trading days of each market of a folder.
    days_of_markets: list[int] = field(default_factory=list)

    @classmethod
    def of_result(cls, result: ResultTables, row: int | str | None) -> Evidence:
        ranking = rank(result.summary)
        row = ranking.best if row is None else result._row(row)
        facts = result.summary, ranking, row, result.settings(row), ask(_about, result._handle.get(), row)
        return cls(*facts, lambda: result.periods, Replay(result, row), progress=result._progress)

    @classmethod
    def of_folder(cls, folder: Folder, row: int | None = None) -> Evidence:
        summary = folder.summary
        if len(summary) == 0:
            raise DataError("the folder holds no finished backtests yet")
        manifest, ranking = folder.manifest, rank(summary)
        row = ranking.best if row is None else row
        evidence = cls(summary, ranking, row, manifest["settings"], {}, lambda: folder.periods, None)
        try:
            result = folder.replay(row)
        except (DataError, OSError) as error:
            evidence.why_not = str(error)
            evidence._recall(folder)
        else:
            evidence.settings, evidence.replay = result.settings(), Replay(result, 0)
        evidence.about = evidence._about(manifest)
        evidence.days_of_markets = [_source_about(cell, manifest).get("days", 0) for cell in manifest["cells"]]
        if len(summary) < manifest["backtests"]:
            missing = f"only {len(summary):,} of the run's {manifest['backtests']:,} backtests are finished and counted"
            evidence.about["warnings"].append(missing)
        return evidence

    def _about(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """Trusts the folder over a replay, to which a saved model's alphas are only numbers."""
        name = self.line["cell"].partition("/")[0]
        cell = next((cell for cell in manifest["cells"] if cell["name"] == name), manifest["cells"][0])
        again = self.replay.result._info["about"] if self.replay else {}
        of_data = {key: again[key] for key in _OF_DATA if key in again}
        warnings = _warnings_for(cell, manifest, again.get("warnings", []))
        return {**_source_about(cell, manifest), **of_data, "warnings": warnings}

    def _recall(self, folder: Folder) -> None:
        """Takes from a folder's files what a replay would have told."""
        from pyarrow import csv

        self.settings = self.settings | {axis: self.line[axis] for axis in self.axes}
        if files := folder.files(self.row):
            self.stored = json.loads((files / "summary.json").read_bytes())
            self.settings = self.stored["settings"]
            self.stored_trades = csv.read_csv(files / "trades.csv")

    @cached_property
    def line(self) -> dict[str, Any]:
        """The row's line of the summary."""
        return dict(self.summary.slice(self.row, 1).to_pylist()[0])

    def setting(self, name: str) -> Any:
        """Returns a setting's value, or a dict if it differs between the instruments that ran."""
        if not isinstance(value := self.settings.get(name), dict):
            return value
        ran = {one["name"] for one in self.about.get("instruments", ())}
        value = {instrument: own for instrument, own in value.items() if instrument in ran} or value
        return value if len(set(value.values())) > 1 else next(iter(value.values()))

    def values(self, name: str) -> list[Any]:
        """Returns each value that a setting has on some instrument."""
        return list(dict.fromkeys(value.values())) if isinstance(value := self.setting(name), dict) else [value]

    @property
    def unread_settings(self) -> list[str]:
        return self.replay.unread_settings if self.replay else list(self.stored.get("unread_settings", ()))

    @cached_property
    def read_settings(self) -> dict[str, Any]:
        """Is `settings` without those that have no effect on the row, or on an instrument that ran.

        An older folder whose row cannot be run again does not say which those are.
        """
        unread = self.unread_settings
        ran = {one["name"] for one in self.about.get("instruments", ())}
        read = {}
        for name, value in self.settings.items():
            if name == "params" and value:
                if params := {key: own for key, own in value.items() if f"params.{key}" not in unread}:
                    read[name] = params
            elif name not in unread:
                of_some = isinstance(value, dict) and ran
                read[name] = {key: own for key, own in value.items() if key in ran} if of_some else value
        return read

    @property
    def currency(self) -> str | None:
        """That of the amounts, if it is known. Dollars and their stablecoins are added up, as in "USD/USDT"."""
        known = (one.get("currency") for one in self.about.get("instruments") or [self.about])
        return "/".join(dict.fromkeys(filter(None, known))) or None

    def money(self, value: float | None) -> str:
        return words.money(value, self.currency)

    @property
    def has_annual_figures(self) -> bool:
        """Whether every row has enough days to be scaled to a year."""
        return bool(min([self.about.get("days", 0), *self.days_of_markets]) >= FEW_DAYS)

    @property
    def is_under_a_day(self) -> bool:
        return bool(self.about.get("days_covered", self.about.get("days", 1)) < words.NEARLY_WHOLE)

    def model_is(self, flaw: str) -> bool:
        return flaw in self.about.get("model_flaws", ())

    @cached_property
    def winners(self) -> int:
        """How many rows made money."""
        return int(pc.sum(pc.greater(self.summary["total_pnl_usd"], 0)).as_py())

    @property
    def has_exact_queues(self) -> bool:
        return self.values("queue_model") == ["fifo"]

    @property
    def is_best(self) -> bool:
        return self.row == self.ranking.best

    @cached_property
    def axes(self) -> list[str]:
        """The summary's columns that the grid varies."""
        names = self.summary.column_names
        grid = [name for name in names[1 : names.index("total_pnl_usd")] if name != "copy"]
        axes = [name for name in grid if pc.count_distinct(self.summary[name], mode="all").as_py() > 1]
        if "result" in axes and pa.types.is_integer(self.summary["result"].type):  # of fxt.concat, and no parameter
            others = [name for name in names[1 : names.index("total_pnl_usd")] if name != "result"]
            if others and len(self.summary.group_by(others).aggregate([])) == len(self.summary):
                axes.remove("result")  # as the others tell the rows apart
        return axes

    @property
    def own_axes(self) -> list[str]:
        """Is `axes` without those of other rows' policies."""
        unread = self.unread_settings
        return [name for name in self.axes if self.line[name] is not None and f"params.{name}" not in unread]

    @cached_property
    def overfit(self) -> dict[str, Any]:
        try:
            periods = self.periods()
        except DataError as error:  # a sweep over several markets
            return {"deflated_sharpe": None, "pbo": None, "n_trials": None, "significant": False, "reason": str(error)}
        excluded = np.flatnonzero(~self.ranking.enough).tolist()
        return overfit_of(periods, self.row, int(self.ranking.trades[self.row]), excluded, self.progress)

    @cached_property
    def frontier(self) -> pa.Table:
        return pareto(self.summary)

    @cached_property
    def volume_share(self) -> float | None:
        """Is `Result.volume_share`, if `knows_volume`."""
        return self.replay.result.volume_share(self.replay.row) if self.replay else self.stored.get("volume_share")

    @property
    def knows_volume(self) -> bool:
        return self.replay is not None or "volume_share" in self.stored


def _source_about(cell: dict[str, Any], manifest: dict[str, Any]) -> dict[str, Any]:
    return dict(manifest["sources"][cell["source"]].get("about", {}))


def _warnings_for(cell: dict[str, Any], manifest: dict[str, Any], of_replay: list[str]) -> list[str]:
    """Returns a cell's own warnings and the whole run's, and points to the cells that have others."""
    of_settings = manifest.get("cell_warnings", {})
    by_cell = {
        each["name"]: [*_source_about(each, manifest).get("warnings", []), *of_settings.get(each["name"], [])]
        for each in manifest["cells"]
    }
    attributed = {warning for warnings in by_cell.values() for warning in warnings}
    of_run = [warning for warning in manifest["warnings"] if warning not in attributed]
    shown = list(dict.fromkeys([*of_replay, *by_cell[cell["name"]], *of_run]))
    if others := [name for name, warnings in by_cell.items() if not set(warnings).issubset(shown)]:
        names = ", ".join(others[:_NAMED_CELLS]) + ", ..." * (len(others) > _NAMED_CELLS)
        shown.append(f"run.json has further warnings about other cells, whose rows are counted here too: {names}")
    return shown
