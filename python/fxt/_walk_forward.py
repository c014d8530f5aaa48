"""Choosing on the past and trading the next days, again and again."""

from __future__ import annotations

import contextlib
import datetime
import warnings
from collections.abc import Callable, Mapping
from ctypes import c_char_p
from typing import TYPE_CHECKING, Any, NamedTuple

from fxt import _jobs
from fxt._backtest import check_data, run_policies
from fxt._dataset import Dataset
from fxt._display import counted, html_card
from fxt._errors import DataError, FxtWarning, SettingError
from fxt._grid import bounded_axes
from fxt._hosting import hosting
from fxt._inputs import each_column
from fxt._library import HANDLE, OUT_TEXT, START, ask, declare
from fxt._policy import Policy
from fxt._ranking import PERIOD_T_STAT
from fxt._result import Result
from fxt._signal import is_computed
from fxt._spans import Source, is_fit, source
from fxt._values import encode, is_instance, kind_of, whole

if TYPE_CHECKING:
    import pyarrow as pa

_folds = declare("fxt_dataset_folds", HANDLE, c_char_p, OUT_TEXT)
_join = declare("fxt_results_join", *START)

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
    data: Dataset,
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
        data: The market.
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
    check_data(data)
    named = {} if columns is None else each_column(columns, len(data))
    fitted = any(map(is_fit, [alphas, *named.values()]))
    days = {"train_days": train_days, "test_days": test_days, "validation_days": validation_days}
    plan = ask(_folds, data._handle.get(), encode({"fitted": fitted} | {key: whole(days[key]) for key in days}))
    options, grid = {"settings": settings, "policy": policy, "params": params}, _reusable(grid, settings)
    # The alphas go by the name None.
    inputs: dict[str | None, Any] = dict([(None, alphas), *named.items()])
    labels = {name: "alphas" if name is None else f'columns["{name}"]' for name in inputs}
    sources = {name: source(data, values, labels[name]) for name, values in inputs.items() if not is_fit(values)}

    def run(span: dict[str, Any], rows: list[int] | None = None) -> Result:
        view, events = _view(data, span), slice(span["begin"], span["end"])
        own_columns = {name: part(view, events) for name, part in sources.items()}
        own_alphas = own_columns.pop(None)
        try:
            chosen = options | {"rows": rows}
            return run_policies(view, own_alphas, chosen, grid=grid, columns=own_columns, progress=progress)
        except DataError as error:  # which counts rows from the span's first
            raise DataError(f"in the span from {span['first_date']} to {span['last_date']}: {error}") from None

    tests, lines = [], []
    with hosting(compile) as hosted:
        if fitted and compile:
            _rehearse(_view(data, plan[0]["choose"]), options, grid, list(named), by, min_trades)
        for number, fold in enumerate(plan):
            for name in (name for name, values in inputs.items() if is_fit(values)):
                sources[name] = _fit(inputs[name], _view(data, fold["fit"]), labels[name])
            row, score = _choose(run(fold["choose"]), by, min_trades)
            tests.append(run(fold["test"], [row]))
            lines.append(_line(number, fold, row, score, tests[-1].summary))
    handles = encode({"results": [test._handle.get() for test in tests]})
    joined = _jobs.run(_join, data._handle.get(), handles, take=_jobs.take_handle("result"), progress=progress)

    import pyarrow as pa

    result = Result(joined, progress)
    result._hosted = hosted
    return WalkForward(pa.concat_tables(lines), result)


def _view(data: Dataset, span: dict[str, Any]) -> Dataset:
    return data.between(span["first_date"], datetime.date.fromisoformat(span["last_date"]) + datetime.timedelta(1))


def _reusable(grid: Any, settings: dict[str, Any]) -> Any:
    """Reads what can be read only once."""
    if isinstance(grid, Mapping):
        return bounded_axes(grid, settings)
    return grid.read_all() if is_instance(grid, "pyarrow", "RecordBatchReader") else grid


def _rehearse(
    view: Dataset, options: dict[str, Any], grid: Any, columns: list[str], by: str, min_trades: int | None
) -> None:
    """Runs the grid on one event, so that a wrong setting does not have to wait for a fit."""
    while len(view) > 1:  # a view of many days is split between two of them
        view, _ = view.split(0.5 / len(view))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FxtWarning)
        blanks, errors = dict.fromkeys(columns, (0.0,)), []
        for horizons in range(_MOST_HORIZONS, 0, -1):  # a strategy may need a certain number
            try:
                trials = run_policies(view, [[0.5] * horizons], options, grid=grid, columns=blanks)
            except SettingError as error:
                if _FAULT in str(error):  # which these made-up inputs may have caused
                    return
                errors.append(error)
                continue
            with contextlib.suppress(DataError):  # one event leaves most statistics undefined
                trials.best(by, min_trades)
            return
    if len(set(map(str, errors))) == 1:  # otherwise only the real alphas can tell which is the mistake
        raise errors[0]


def _fit(fit: Callable[[Dataset], Any], train: Dataset, name: str) -> Source:
    signal = fit(train)
    if is_computed(signal) and name == "alphas":
        return lambda view, events: signal
    if not is_fit(signal):
        wanted = "a Model, or a function from a view to its alphas" if name == "alphas" else "a function of a view"
        raise SettingError(
            f"the function given as {name} returned {'None' if signal is None else kind_of(signal)}, but it is called "
            f"on training days only and must return {wanted}; if it learns nothing from its days, pass "
            "lambda train: function"
        )
    return lambda view, events: signal(view)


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
