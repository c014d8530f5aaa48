"""Find the latency and the queue model that best give your live fills."""

import argparse
import functools
import shlex
from collections.abc import Iterator
from typing import Any

import fxt
from fxt._cli.instruments import BY_INSTRUMENT, add_data_arguments, load_datasets, with_instruments
from fxt._cli.loading import add_load_arguments, flag, given, load_options
from fxt._cli.settings import add_setting_arguments
from fxt._display import table_text
from fxt._library import check, lib
from fxt._tables import from_path
from fxt._values import encode

_SETTINGS = ["latency_ns", "queue_model", "queue_power", "device", "priority"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --data PATH --orders FILE --fills FILE [--out FILE] [options]"
    add = parser.add_argument
    add_data_arguments(parser)
    add("--orders", required=True, metavar="FILE", help="Your requests, as CSV, Parquet or Arrow.")
    add("--fills", required=True, metavar="FILE", help="What they got: ts, order_id, qty and price.")
    add("--out", metavar="FILE", help="An HTML page to write, with plots of live against simulated fills.")
    add("--held-out", metavar="X", type=float, help="The share of the orders that test the fit. Default: 0.3.")
    add_load_arguments(parser, BY_INSTRUMENT)
    add_setting_arguments(parser, "settings, which are fitted unless given", _SETTINGS)


def _calibrate(options: argparse.Namespace) -> fxt.Calibration:
    # Whatever can be checked without the data is checked first, as loading may take minutes.
    base = with_instruments(given(options, "data", *_SETTINGS) | load_options(options), options)
    settings = {name: base.pop(name) for name in _SETTINGS if name in base}
    check(lib.fxt_settings_check(encode(settings)))
    orders, fills = from_path(options.orders), from_path(options.fills)
    return fxt.calibrate(load_datasets(base), orders, fills, **given(options, "held_out"), **settings)


def _flags(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        for text in [f"{key}={own}" for key, own in value.items()] if isinstance(value, dict) else [str(value)]:
            yield from (flag(name), text)


def execute(options: argparse.Namespace) -> None:
    from fxt._report import calibration_page
    from fxt._report.calibration_words import findings, fits, models_table, verdict

    run = functools.partial(_calibrate, options)
    calibration = run() if options.out is None else calibration_page.write(options.out, run)
    for fit in fits(calibration):
        print(f"{fit.titled(verdict(fit)[1])}.\n")
        print("\n".join(f"{name + ':':<12}{text}" for name, text in findings(fit)))
        print(f"\n{table_text(models_table(fit))}\n")
    print(f"Backtest with: {shlex.join(_flags(calibration.settings))}")
    if options.out is not None:
        print(f"Wrote {options.out}")
