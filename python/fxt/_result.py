"""The outcome of a call's backtests: choosing among them, judging them and saving them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fxt import _jobs
from fxt._display import counted, html_card
from fxt._library import HANDLE, OUT_HANDLE, declare, lib
from fxt._ranking import PERIOD_T_STAT, pareto
from fxt._result_tables import ResultTables
from fxt._sweep import folder_path
from fxt._values import encode, whole

if TYPE_CHECKING:
    import os

    import pyarrow as pa

    from fxt._report.plots import Plots

_overfit = declare("fxt_result_overfit", HANDLE, OUT_HANDLE)


class Result(ResultTables):
    """The backtests of one call. A `row` is a row of `summary`, by its number or by its name in `cell`.

    Its details are replayed when asked for. Tables stay valid after the result and its dataset are gone.
    """

    def best(self, by: str = PERIOD_T_STAT, min_trades: int | None = None) -> int:
        """Returns the best of the rows that traded enough. If none did, it warns and ranks them all.

        Enough is `min_trades` round trips. By default it is 30, for which 60 orders and 60 fills will also do unless
        `by` is a statistic of round trips.
        """
        options = encode({"by": by, "min_trades": whole(min_trades)})
        return int(_jobs.run(lib.fxt_result_best, self._handle.get(), options, take=_jobs.take_json))

    def overfit(self) -> dict[str, Any]:
        """Says how much of the best row's result may be luck.

        `deflated_sharpe` is the confidence, from 0 to 1, that the row beats the luckiest of `n_trials` independent
        trials, which is what the rows amount to. `pbo` is how often the best row on half of the periods is no better
        than the median on the other half, and `loss_probability` how often it makes no money there. With too little
        data they are None, and `reason` says why.
        """
        return dict(_jobs.run(_overfit, self._handle.get(), take=_jobs.take_json, progress=self._progress))

    @property
    def plot(self) -> Plots:
        """The report's figures, such as `result.plot.equity()`. They need Plotly."""
        from fxt._report.plots import Plots

        return Plots(self)

    def report(self, path: str | os.PathLike[str], *, row: int | str | None = None) -> None:
        """Writes one HTML page that works offline, with a verdict on the best row or on `row`. It needs Plotly.

        `row` is a number, or the name that the page shows, such as "cell_0012".
        """
        from fxt._report import page
        from fxt._report.evidence import Evidence

        page.write(path, lambda: Evidence.of_result(self, row))

    def pareto(self, min_trades: int | None = None) -> pa.Table:
        """Returns the rows of `summary` that no other matches on `period_t_stat`, drawdown and fees and beats on one.

        Rows that traded too little for `best` are left out, unless all did. With `min_trades`, those that have that
        many round trips are compared instead, on `sharpe_ann`, drawdown and fees.
        """
        return pareto(self.summary, min_trades)

    def save(
        self, dir: str | os.PathLike[str], *, curve_points: int = 4096, max_folders: int = 1000, overwrite: bool = False
    ) -> None:
        """Writes the folder that `fxt-backtest run` would."""
        limits = {"curve_points": whole(curve_points), "max_folders": whole(max_folders)}
        options = encode({"dir": folder_path(dir), "overwrite": overwrite, **limits})
        _jobs.run(lib.fxt_result_write, self._handle.get(), options, take=_jobs.take_json, progress=self._progress)

    def __repr__(self) -> str:
        return f"<fxt.Result: {counted(len(self), 'backtest')} on {self.placement['device']}>"

    def _repr_html_(self) -> str:
        return html_card(f"fxt.Result: {counted(len(self), 'backtest')}", self.placement, self.summary)
