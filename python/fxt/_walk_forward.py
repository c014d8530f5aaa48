"""Choosing on the past and trading the next days, again and again."""

from __future__ import annotations

import contextlib
import datetime
import warnings
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_size_t
from typing import TYPE_CHECKING, Any, NamedTuple

from fxt import _jobs
from fxt._backtest import Data, check_datasets, run_policies
from fxt._dataset import Dataset
from fxt._display import counted, html_card
from fxt._errors import DataError, FxtWarning, SettingError
from fxt._grid import bounded_axes
from fxt._hosting import hosting
from fxt._instruments import Instrument, instruments_argument
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, START, ask, declare
from fxt._policy import Policy
from fxt._ranking import PERIOD_T_STAT
from fxt._recordings import reusable_recordings
from fxt._result import Result
from fxt._spans import Span
from fxt._values import encode, is_instance, whole
from fxt._walk_inputs import WalkInputs

if TYPE_CHECKING:
    import pyarrow as pa

_folds = declare("fxt_dataset_folds", HANDLE, c_char_p, OUT_TEXT)
_join = declare("fxt_results_join", *START)
_folds_many = declare("fxt_dataset_folds_many", POINTER(Instrument), c_size_t, c_char_p, OUT_TEXT)
_join_many = declare("fxt_results_join_many", POINTER(Instrument), c_size_t, c_char_p, OUT_HANDLE)

_MOST_HORIZONS = 8
# The library's words for a fault as a strategy runs.
_FAULT = "the strategy failed"


class WalkForward(NamedTuple):
    """`folds` has each fold's days, its chosen row and that row's test statistics; `result` joins the test spans."""

    folds: pa.Table
    result: Result

    def __repr__(self) -> str:
        pnl = self.result.summary["total_pnl_usd"][0].as_py()
        return f"<fxt.WalkForward: {counted(len(self.folds), 'fold')}, {pnl:,.2f} on the test spans>"

    def _repr_html_(self) -> str:
        return html_card(repr(self)[1:-1], self.result.placement, self.folds)


def walk_forward(
    data: Data,
    alphas: Any = None,
    *,
    train_days: int,
    test_days: int,
    grid: Any,
    by: str = PERIOD_T_STAT,
    min_trades: int | None = None,
    validation_days: int | None = None,
    policy: Policy | None = None,
    columns: Mapping[str, Any] | None = None,
    params: Mapping[str, float] | None = None,
    compile: bool = True,
    progress: bool = True,
    **settings: Any,
) -> WalkForward:
    """Picks a grid's best row on each training span, and trades it from a fresh state on the days that follow.

    Args:
        data: The market, or a dict of them. A function is then given a dict of views, unless it is itself in a dict
            by instrument.
        alphas: What `fxt.backtest` takes for all of `data`. Or a function `fit(train)`, such as `fxt.train`, that is
            called on each fold and returns a `Model` or a function from a view to its alphas.
        train_days: The trading days of each training span.
        test_days: The trading days of each test span, and the step from one fold to the next.
        grid: The rows to choose from.
        by: The statistic that ranks them, as in `Result.best`.
        min_trades: The round trips that a row needs to be chosen; by default as in `Result.best`.
        validation_days: The last days of a training span, which a fit does not see and on which its row is chosen.
            By default a quarter of them.
        columns: Those of `fxt.backtest`, of which any may be a function `fit(train)` that returns a function from a
            view to its values.

    The other arguments are those of `fxt.backtest`.
    """
    check_datasets(data)
    inputs = WalkInputs(data, alphas, columns)
    days = {"train_days": train_days, "test_days": test_days, "validation_days": validation_days}
    walk = {"fitted": inputs.fitted} | {key: whole(days[key]) for key in days}
    settings = reusable_recordings(settings)
    options, grid = {"settings": settings, "policy": policy, "params": params}, _reusable(grid, settings)

    def run(span: Span, rows: list[int] | None = None) -> Result:
        view, own_alphas, own_columns = inputs.of(span)
        chosen = options | {"rows": rows}
        if not isinstance(data, Dataset) and not isinstance(view, Dataset):
            chosen["span"] = {"absent": [name for name in data if name not in view]}
        try:
            return run_policies(view, own_alphas, chosen, grid=grid, columns=own_columns, progress=progress)
        except DataError as error:  # which counts rows from the span's first
            raise DataError(f"in {span}: {error}") from None

    def rehearse(dry: bool) -> Result | None:
        span = {} if isinstance(data, Dataset) else {"span": {"dry": dry}}
        return _rehearse(data, options | span, grid, inputs.column_names, by, min_trades)

    tests, lines = [], []
    with hosting(compile) as hosted:
        plan = _plan(data, walk, None if isinstance(data, Dataset) else rehearse(dry=True))
        if inputs.fitted and compile:
            rehearse(dry=False)
        for number, fold in enumerate(plan):
            if inputs.fitted:
                inputs.fit(Span.of(fold["fit"]))
            row, score = _choose(run(Span.of(fold["choose"])), by, min_trades)
            tests.append(run(Span.of(fold["test"]), [row]))
            lines.append(_line(number, fold, row, score, tests[-1].summary))
    handles = encode({"results": [test._handle.get() for test in tests]})
    start = (_join, data._handle.get()) if isinstance(data, Dataset) else (_join_many, *instruments_argument(data))
    joined = _jobs.run(*start, handles, take=_jobs.take_handle("result"), progress=progress)

    import pyarrow as pa

    result = Result(joined, progress)
    result._hosted = hosted
    return WalkForward(pa.concat_tables(lines), result)


def _plan(data: Data, walk: dict[str, Any], rehearsal: Result | None) -> Any:
    """Of several instruments, only those that the rehearsal would have run give their dates."""
    if isinstance(data, Dataset):
        return ask(_folds, data._handle.get(), encode(walk))
    about = {} if rehearsal is None else rehearsal._info["about"]
    running = {one["name"]: data[one["name"]] for one in about.get("instruments", ())} or data
    return ask(_folds_many, *instruments_argument(running), encode(walk | {"joint": about.get("joint", False)}))


def _reusable(grid: Any, settings: dict[str, Any]) -> Any:
    """Reads what can be read only once."""
    if isinstance(grid, Mapping):
        return bounded_axes(grid, settings)
    return grid.read_all() if is_instance(grid, "pyarrow", "RecordBatchReader") else grid


def _rehearse(
    data: Data, options: dict[str, Any], grid: Any, columns: list[str], by: str, min_trades: int | None
) -> Result | None:
    """Runs the grid on one event, so that a wrong setting does not have to wait for a fit."""

    def each(value: Any) -> Any:
        return value if isinstance(data, Dataset) else dict.fromkeys(data, value)

    view = _first(data) if isinstance(data, Dataset) else {name: _first(one) for name, one in data.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FxtWarning)
        blanks, errors = dict.fromkeys(columns, each((0.0,))), []
        for horizons in range(_MOST_HORIZONS, 0, -1):  # a strategy may need a certain number
            try:
                trials = run_policies(view, each([[0.5] * horizons]), options, grid=grid, columns=blanks)
            except SettingError as error:
                if _FAULT in str(error):  # which these made-up inputs may have caused
                    return None
                errors.append(error)
                continue
            with contextlib.suppress(DataError):  # one event leaves most statistics undefined
                trials.best(by, min_trades)
            return trials
    if len(set(map(str, errors))) == 1:  # otherwise only the real alphas can tell which is the mistake
        raise errors[0]
    return None


def _first(view: Dataset) -> Dataset:
    while len(view) > 1:  # a view of many days is split between two of them
        view, _ = view.split(0.5 / len(view))
    return view


def _choose(trials: Result, by: str, min_trades: int | None) -> tuple[int, pa.ChunkedArray]:
    import pyarrow as pa

    row = trials.best(by, min_trades)
    return row, pa.chunked_array([[trials.summary[by][row].as_py()]], pa.float64())


def _line(number: int, fold: dict[str, Any], row: int, score: pa.ChunkedArray, test: pa.Table) -> pa.Table:
    import pyarrow as pa

    dates = {
        "train_start": (fold["fit"] or fold["choose"])["first_date"],
        "choice_start": fold["choose"]["first_date"],
        "test_start": fold["test"]["first_date"],
        "test_last": fold["test"]["last_date"],
    }
    head = {"fold": [number]} | {name: [datetime.date.fromisoformat(text)] for name, text in dates.items()}
    head |= {"row": [row], "score": score}
    return pa.table([*head.values(), *test.columns], names=[*head, *test.column_names])
