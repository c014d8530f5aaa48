"""The two calls that run backtests."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from typing import Any

from fxt import _jobs
from fxt._dataset import Dataset
from fxt._errors import SettingError
from fxt._grid import grid_option
from fxt._hosting import hosting
from fxt._inputs import Inputs
from fxt._library import lib
from fxt._policy import Policy
from fxt._result import Result
from fxt._settings import settings_help
from fxt._signal import Imbalance, Signal
from fxt._values import is_instance, kind_of, plain, to_json


def backtest(
    data: Dataset,
    alphas: Any = None,
    *,
    policy: Policy | None = None,
    grid: Any = None,
    columns: Mapping[str, Any] | None = None,
    params: Mapping[str, float] | None = None,
    compile: bool = True,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Backtests a signal over every row of a grid.

    Args:
        data: The market, from `fxt.load` or `fxt.synthetic`.
        alphas: Probabilities of a rise, as an array or table of shape [events] or [events, horizons], or as a table
            with an `available_at` column. A CUDA tensor stays on its GPU, and a table may be a file's path. Or a
            `Signal`, a `Model`, `fxt.imbalance`, or None if the policy reads no alphas.
        policy: A `Strategy`, or another policy. By default the alphas' horizons are combined.
        grid: A dict from settings, params or "policy" to lists, whose product is run, last key fastest. Or a table,
            whose rows are run.
        columns: Arrays, or tables with `available_at`, by the names that policies use for them. A dict of several
            under one name is an axis, whose keys go in the grid.
        params: Numbers, by the names that policies use for them.
        compile: False runs a `Strategy` as ordinary Python, for `print` and debuggers. That is far slower.
        progress: Whether a long call shows a progress bar.
    """
    options = {"settings": settings, "policy": policy, "params": params}
    with hosting(compile) as hosted:
        result = run_policies(data, alphas, options, grid=grid, columns=columns, progress=progress)
    result._hosted = hosted
    return result


def simulate(data: Dataset, orders: Any, *, grid: Any = None, progress: bool = True, **settings: Any) -> Result:
    """Replays your own requests, to check the simulator against live fills or to try orders from elsewhere.

    Args:
        data: The market, from `fxt.load` or `fxt.synthetic`.
        orders: A table with `ts` (when each is sent), `action` (new, cancel or modify), `order_id`, `side` (buy or
            sell), `qty`, `price` (null for a market order), and optionally `tif` (gtc, ioc, fok or post_only),
            `stop_price`, which makes a stop order, and `ts_arrived`, which replaces the latency.
        grid: A dict from settings to lists, whose product is run, or a table, whose rows are.
        progress: Whether a long call shows a progress bar.
    """
    check_data(data)
    inputs = Inputs()
    inputs.add_table("orders", orders)
    return _run(lib.fxt_simulate, data, {"settings": settings}, inputs, grid, progress)


backtest.__doc__ = f"{inspect.getdoc(backtest)}\n\n{settings_help(with_policy=True)}"
simulate.__doc__ = f"{inspect.getdoc(simulate)}\n\n{settings_help(with_policy=False)}"


def run_policies(
    data: Dataset, alphas: Any, options: dict[str, Any], *, grid: Any = None, columns: Any = None, progress: bool = True
) -> Result:
    """Calls fxt_backtest, whose options are more than `backtest` offers."""
    check_data(data)
    inputs = Inputs()
    if alphas is not None:
        signal = alphas if isinstance(alphas, Signal) else Signal(alphas)
        _check_alphas(signal.values)
        built_in = isinstance(signal.values, Imbalance)
        options = {**options, "alphas": {"imbalance": built_in, "scale": signal.scale, "max_age": signal.max_age}}
        if is_instance(signal.values, "fxt._model", "Model"):
            options["model"] = signal.values._handle.get()
        elif not built_in:
            inputs.add_numbers("alphas", signal.values, len(data))
    if columns is not None:
        inputs.add_columns(columns, len(data))
    return _run(lib.fxt_backtest, data, options, inputs, grid, progress)


def _check_alphas(values: object) -> None:
    """Explains what is easily passed in the place of alphas."""
    if isinstance(values, Policy) or (isinstance(values, type) and issubclass(values, Policy)):
        raise SettingError(f"{kind_of(values)} is a policy, not alphas; pass it as policy=")
    if isinstance(values, (str, os.PathLike)) and os.fsdecode(values).endswith(".safetensors"):
        raise SettingError(f"{values} is a checkpoint, not alphas; pass fxt.load_model(path)")


def check_data(data: object) -> None:
    if not isinstance(data, Dataset):
        advice = "pass it to fxt.load first"
        if isinstance(data, (tuple, list)) and any(isinstance(part, Dataset) for part in data):
            advice = "pass one part, as from train, test = data.split(0.7)"
        elif isinstance(data, (Imbalance, Signal, Policy)) or is_instance(data, "fxt._model", "Model"):
            advice = "the data comes first"
        raise SettingError(f"data must be an fxt.Dataset, not {kind_of(data)}; {advice}")


def _run(start: Any, data: Dataset, options: dict[str, Any], inputs: Inputs, grid: Any, progress: bool) -> Result:
    encoded = to_json({**plain(options), "grid": grid_option(grid, options.get("settings") or {}, inputs)}).encode()
    arguments = data._handle.get(), encoded, *inputs.arguments()
    handle = _jobs.run(start, *arguments, take=_jobs.take_handle("result"), borrows=inputs, progress=progress)
    return Result(handle, progress)
