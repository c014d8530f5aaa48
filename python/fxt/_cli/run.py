"""Backtest a strategy, a signal or a grid of policies, and write each backtest's files."""

import argparse
import functools

from fxt._cli.instruments import BY_INSTRUMENT, add_data_arguments, with_instruments
from fxt._cli.loading import add_load_arguments, count, given, load_options
from fxt._cli.overview import show_report
from fxt._cli.settings import add_setting_arguments
from fxt._errors import SettingError
from fxt._settings import SETTINGS
from fxt._strategy_files import with_strategies
from fxt._sweep_handle import Sweep
from fxt._values import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --data PATH --out DIR [--checkpoint FILE | --alphas FILE|imbalance] [options]"
    add = parser.add_argument
    add_data_arguments(parser)
    add("--out", required=True, metavar="DIR", help="The folder for the results.")
    signal = functools.partial(parser.add_mutually_exclusive_group().add_argument, action="append")
    signal("--checkpoint", metavar="FILE", help="A trained model.")
    signal("--alphas", metavar="FILE|imbalance", help="A .npy, Parquet, Arrow or CSV file, or the built-in signal.")
    policy = parser.add_mutually_exclusive_group().add_argument
    policy("--strategy", metavar="FILE.py:CLASS", help="A Strategy, with any values as in 'file.py:Bands(rate=0.01)'.")
    policy("--policy-grid", metavar="YAML", help="A list of policies, each run as one backtest.")
    add("--latency", action="append", metavar="FILE|feed", help="Recorded latency, or the feed's, for --latency-ns.")
    add("--funding", action="append", metavar="FILE|none", help="Each settlement's ts and rate. Default: the data's.")
    add("--curve-points", metavar="N", type=count, help="Length of pnl_curve.bin; 0 is every event. Default: 4096.")
    add("--max-folders", metavar="N", type=count, help="How many of the best backtests get a folder. Default: 1000.")
    add("--overwrite", action="store_true", help="Replace a different run in the folder.")

    add_load_arguments(parser, BY_INSTRUMENT)
    add_setting_arguments(parser, "settings")


def execute(options: argparse.Namespace) -> None:
    for path in options.alphas or ():
        if path.endswith(".safetensors"):
            raise SettingError(f"{path} is a checkpoint, not alphas; pass it with --checkpoint")
    names = ["data", "checkpoint", "alphas", "latency", "funding", "policy_grid", "curve_points", "max_folders"]
    base = given(options, *names, *(setting["name"] for setting in SETTINGS)) | load_options(options)
    if options.strategy is not None:
        base["policy"] = {"strategy": options.strategy}
    run = {
        "dir": options.out,
        "contents": {"base": plain(with_instruments(base, options))},
        "overwrite": options.overwrite,
    }
    with Sweep(with_strategies(run)) as sweep:
        report = sweep.run()
    show_report(report, options.out)
