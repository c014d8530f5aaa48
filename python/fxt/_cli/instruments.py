"""The flags of `run` that name several instruments, and the values that are given for one of them."""

import argparse
from typing import Any

import fxt
from fxt._cli.loading import add_data_argument, flag, load_value
from fxt._errors import SettingError
from fxt._settings import SETTINGS

_SETTINGS = [setting["name"] for setting in SETTINGS if setting["by_instrument"]]
_OF_DATASETS = ["instrument", "tick_size", "multiplier", "lot_size", "currency", "hours", "timezone", "max_events"]
_INPUTS = ["alphas", "checkpoint", "latency", "funding"]
# These flags may be repeated, with values as NAME=VALUE.
BY_INSTRUMENT = frozenset(_SETTINGS + _OF_DATASETS + _INPUTS)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group(required=True)
    add_data_argument(either, required=False)
    text = "One of several instruments. Its fees, latencies and the like are given as in --fee-bps NAME=2."
    either.add_argument("--dataset", nargs="+", action="append", metavar=("NAME PATH", "PATH"), help=text)
    text = "Several symbols or ids of --data, or all."
    parser.add_argument("--instruments", nargs="+", action="extend", metavar="NAME", help=text)


def with_instruments(base: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """Returns the base of a sweep, from one in which each of BY_INSTRUMENT is the list of its flag's values."""
    datasets, base = _datasets(options), dict(base)
    by_name = {dataset["name"]: dataset for dataset in datasets}
    for key in BY_INSTRUMENT & base.keys():
        values = dict(_split(key, text, by_name) for text in base.pop(key))
        if None in values:
            base[key] = values.pop(None)
        if key not in _SETTINGS:
            for name, value in values.items():
                by_name[name][key] = value
        elif values:
            base[key] = _for_each(key, base.get(key), by_name) | values
    if options.instruments and (options.dataset or "instrument" in base):
        raise SettingError("--instruments picks books from --data, and cannot go with --dataset or --instrument")
    if datasets:
        return base | {"data": datasets}
    return base | {"instruments": "all"} if options.instruments else base


def load_datasets(base: dict[str, Any]) -> fxt.Dataset | dict[str, fxt.Dataset]:
    """Loads the data of such a base, which has nothing else but options of `fxt.load`."""
    shared = {key: value for key, value in base.items() if key not in ("data", "instruments")}
    if "instruments" in base:
        return fxt.load_many(base["data"], **shared)
    if not isinstance(base["data"][0], dict):
        return fxt.load(base["data"], **shared)
    each = [shared | dataset for dataset in base["data"]]
    if len({own["name"] for own in each}) < len(each):
        raise SettingError("two instruments have the same name")
    return {own.pop("name"): fxt.load(own.pop("data"), **own) for own in each}


def _datasets(options: argparse.Namespace) -> list[dict[str, Any]]:
    if options.dataset:
        if lacking := [name for name, *paths in options.dataset if not paths]:
            raise SettingError(f"--dataset takes a name and then a path, and has only {lacking[0]!r}")
        return [{"name": name, "data": paths} for name, *paths in options.dataset]
    books = [] if options.instruments in (None, ["all"]) else options.instruments
    return [{"name": name, "data": options.data, "instrument": name} for name in books]


def _split(key: str, text: str, names: dict[str, Any]) -> tuple[Any, Any]:
    """Returns the instrument, or None for all, and the value. A path or a symbol may have a "=" of its own."""
    if key in _SETTINGS:
        name, separator, value = text.rpartition("=")
        return (name, None if value == "None" else value) if separator else (None, value)
    own = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
    return own, load_value(key, text if own is None else text[len(own) + 1 :])


def _for_each(key: str, value: str | None, names: dict[str, Any]) -> dict[str, str]:
    if value is None:
        return {}
    if not names:
        raise SettingError(f"{flag(key)} takes both VALUE and NAME=VALUE only if the instruments are listed")
    return dict.fromkeys(names, value)
