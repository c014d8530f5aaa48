"""The two calls that run backtests."""

from __future__ import annotations

import collections
import inspect
import os
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_size_t
from typing import Any, TypeAlias

from fxt import _jobs
from fxt._dataset import Dataset
from fxt._errors import SettingError
from fxt._grid import grid_option
from fxt._hosting import hosting
from fxt._inputs import Inputs
from fxt._instruments import (
    Instrument,
    alphas_by_instrument,
    check_several,
    columns_by_instrument,
    instruments_argument,
    is_several,
)
from fxt._library import OUT_HANDLE, Handle, Input, declare, lib
from fxt._policy import Policy
from fxt._recordings import with_recordings
from fxt._result import Result
from fxt._settings import settings_help
from fxt._signal import Imbalance, Signal
from fxt._values import is_instance, kind_of, plain, to_json

Data: TypeAlias = Dataset | Mapping[str, Dataset]

_START_MANY = (POINTER(Instrument), c_size_t, c_char_p, POINTER(Input), c_size_t, OUT_HANDLE)
_backtest_many, _simulate_many = declare("fxt_backtest_many", *_START_MANY), declare("fxt_simulate_many", *_START_MANY)


def backtest(
    data: Data,
    alphas: Any = None,
    *,
    policy: Policy | None = None,
    grid: Any = None,
    columns: Mapping[str, Any] | None = None,
    params: Mapping[str, float] | None = None,
    latency: Any = None,
    funding: Any = None,
    compile: bool = True,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Backtests a signal over every row of a grid.

    Args:
        data: The market, from `fxt.load` or `fxt.synthetic`. Or a dict of them by name: a `Strategy` trades those that
            it names, and any other policy runs on each as a portfolio. The alphas, each column, the fees, the
            latencies, the queue model and `max_lots` may then be dicts by the same names.
        alphas: Probabilities of a rise, as an array or table of shape [events] or [events, horizons], or as a table
            with an `available_at` column. A CUDA tensor stays on its GPU, and a table may be a file's path. Or a
            `Signal`, a `Model`, `fxt.imbalance`, or None if the policy reads no alphas.
        policy: A `Strategy`, or another policy. By default the alphas' horizons are combined.
        grid: A dict from settings, params or "policy" to lists, whose product is run, last key fastest. Or a table,
            whose rows are run.
        columns: Arrays, or tables with `available_at`, by the names that policies use for them. A dict of several
            under one name is an axis, whose keys go in the grid.
        params: Numbers, by the names that policies use for them.
        latency: In place of `latency_ns`, a table or a file with `req_ts`, `exch_ts` and `resp_ts`, such as
            hftbacktest's .npz. Or "feed", which follows the data's own latency. It may be a dict by instrument.
        funding: A table or a file with the `ts` and `rate` of each settlement, or False for none. By default it is the
            data's own. With several instruments it is a dict by their names.
        compile: False runs a `Strategy` as ordinary Python, for `print` and debuggers. That is far slower.
        progress: Whether a long call shows a progress bar.
    """
    options = {"settings": settings | {"latency": latency, "funding": funding}, "policy": policy, "params": params}
    with hosting(compile) as hosted:
        result = run_policies(data, alphas, options, grid=grid, columns=columns, progress=progress)
    result._hosted = hosted
    return result


def simulate(
    data: Data,
    orders: Any,
    *,
    grid: Any = None,
    latency: Any = None,
    funding: Any = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Replays your own requests, to check the simulator against live fills or to try orders from elsewhere.

    Args:
        data: The market, from `fxt.load` or `fxt.synthetic`. Or a dict of them by name, and the orders then have an
            `instrument` column.
        orders: A table with `ts` (when each is sent), `action` (new, cancel or modify), `order_id`, `side` (buy or
            sell), `qty`, `price` (null for a market order), and optionally `tif` (gtc, ioc, fok or post_only),
            `stop_price`, which makes a stop order, and `ts_arrived`, which replaces the latency.
        grid: A dict from settings to lists, whose product is run, or a table, whose rows are.
        latency: As in `fxt.backtest`.
        funding: As in `fxt.backtest`.
        progress: Whether a long call shows a progress bar.
    """
    options = {"settings": settings | {"latency": latency, "funding": funding}}
    return run_orders(data, {"orders": orders}, options, grid, progress)


backtest.__doc__ = f"{inspect.getdoc(backtest)}\n\n{settings_help(with_policy=True)}"
simulate.__doc__ = f"{inspect.getdoc(simulate)}\n\n{settings_help(with_policy=False)}"


def run_orders(data: Data, tables: Mapping[str, Any], options: dict[str, Any], grid: Any, progress: bool) -> Result:
    """Calls fxt_simulate, whose inputs and options are more than `simulate` offers."""
    check_datasets(data)
    inputs = Inputs()
    for name, table in tables.items():
        inputs.add_table(name, table)
    start = lib.fxt_simulate if isinstance(data, Dataset) else _simulate_many
    return _run(start, data, options, inputs, grid, progress)


def run_policies(
    data: Data, alphas: Any, options: dict[str, Any], *, grid: Any = None, columns: Any = None, progress: bool = True
) -> Result:
    """Calls fxt_backtest, whose options are more than `backtest` offers."""
    check_datasets(data)
    inputs = Inputs()
    if isinstance(data, Dataset):
        return _run(
            lib.fxt_backtest, data, options | _add_inputs(inputs, data, alphas, columns), inputs, grid, progress
        )
    events = collections.defaultdict(int, {name: len(one) for name, one in data.items()})
    if alphas is not None:
        _check_alphas(alphas)
        each = alphas_by_instrument(alphas, data).items()
        own = {name: _add_alphas(inputs, f"alphas[{name}]", values, events[name]) for name, values in each}
        options = {**options, "instruments": own}
    if columns is not None:
        for name, own_columns in columns_by_instrument(columns, data).items():
            for column, values in own_columns.items():
                inputs.add_numbers(f"columns[{name}].{column}", values, events[name])
    return _run(_backtest_many, data, options, inputs, grid, progress)


def open_stepped(
    start: Any, kind: str, data: Dataset, alphas: Any, columns: Any, options: dict[str, Any], progress: bool
) -> Handle:
    """Calls a function that takes what fxt_backtest does, but for one dataset and no grid."""
    check_data(data)
    if "grid" in options["settings"]:
        raise SettingError(f"a {kind} has one value of each setting, so it takes no grid")
    inputs = Inputs()
    return _start(start, kind, data, options | _add_inputs(inputs, data, alphas, columns), inputs, None, progress)


def _add_inputs(inputs: Inputs, data: Dataset, alphas: Any, columns: Any) -> dict[str, Any]:
    """Returns the options that go with them."""
    options = {} if alphas is None else _add_alphas(inputs, "alphas", alphas, len(data))
    if columns is not None:
        inputs.add_columns(columns, len(data))
    return options


def _add_alphas(inputs: Inputs, name: str, alphas: Any, events: int) -> dict[str, Any]:
    """Returns the options that go with them."""
    signal = alphas if isinstance(alphas, Signal) else Signal(alphas)
    _check_alphas(signal.values)
    built_in = isinstance(signal.values, Imbalance)
    options: dict[str, Any] = {"alphas": {"imbalance": built_in, "scale": signal.scale, "max_age": signal.max_age}}
    if is_instance(signal.values, "fxt._model", "Model"):
        options["model"] = signal.values._handle.get()
    elif not built_in:
        inputs.add_numbers(name, signal.values, events)
    return options


def _check_alphas(values: object) -> None:
    """Explains what is easily passed in the place of alphas."""
    if isinstance(values, Policy) or (isinstance(values, type) and issubclass(values, Policy)):
        raise SettingError(f"{kind_of(values)} is a policy, not alphas; pass it as policy=")
    if isinstance(values, (str, os.PathLike)) and os.fsdecode(values).endswith(".safetensors"):
        raise SettingError(f"{values} is a checkpoint, not alphas; pass fxt.load_model(path)")


def check_datasets(data: Any) -> None:
    """Is check_data where a dict of datasets will also do."""
    if is_several(data):
        check_several(data)
    else:
        check_data(data)


def check_data(data: object) -> None:
    if not isinstance(data, Dataset):
        advice = "pass it to fxt.load first"
        if isinstance(data, (tuple, list)) and any(isinstance(part, Dataset) for part in data):
            advice = "pass one part, as from train, test = data.split(0.7), or several in a dict by name"
        elif is_several(data):
            advice = "pass one of its datasets"
        elif isinstance(data, Mapping) and all(isinstance(path, (str, os.PathLike)) for path in data.values()):
            advice = "pass each of its paths to fxt.load first"
        elif isinstance(data, (Imbalance, Signal, Policy)) or is_instance(data, "fxt._model", "Model"):
            advice = "the data comes first"
        raise SettingError(f"data must be an fxt.Dataset, not {kind_of(data)}; {advice}")


def _run(start: Any, data: Data, options: dict[str, Any], inputs: Inputs, grid: Any, progress: bool) -> Result:
    return Result(_start(start, "result", data, options, inputs, grid, progress), progress)


def _start(
    start: Any, kind: str, data: Data, options: dict[str, Any], inputs: Inputs, grid: Any, progress: bool
) -> Handle:
    options = with_recordings(options, inputs)
    encoded = to_json({**plain(options), "grid": grid_option(grid, options.get("settings") or {}, inputs)}).encode()
    datasets = (data._handle.get(),) if isinstance(data, Dataset) else instruments_argument(data)
    arguments = *datasets, encoded, *inputs.arguments()
    return _jobs.run(start, *arguments, take=_jobs.take_handle(kind), borrows=inputs, progress=progress)
