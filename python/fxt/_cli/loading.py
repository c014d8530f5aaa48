"""The flags that say how market data is read."""

import argparse
from collections.abc import Container
from typing import Any

import fxt


def count(text: str) -> int:
    """Reads a whole number, which may be written as 1e6."""
    if not (number := float(text)).is_integer():
        raise ValueError(text)
    return int(number)


def _renaming(text: str) -> list[str]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"write {text!r} as YOURS=THEIRS")
    return text.rsplit("=", 1)


# Each has the name of an argument of fxt.load.
_LOAD_OPTIONS: dict[str, dict[str, Any]] = {
    "instrument": {"metavar": "NAME", "help": "The symbol or id to keep."},
    "tick_size": {"metavar": "X", "type": float, "help": "The step between prices."},
    "multiplier": {
        "metavar": "X",
        "type": float,
        "help": "The currency gained by one unit when the price rises by 1; for an inverse contract, its face value.",
    },
    "lot_size": {"metavar": "X", "type": float, "help": "The size of one lot, where sizes are fractional."},
    "inverse": {
        "action": argparse.BooleanOptionalAction,
        "help": "Whether the contract is sized in the quote currency and settled in the base.",
    },
    "currency": {"metavar": "CODE", "help": "The currency of its money, such as EUR."},
    "trades": {"action": "store_false", "default": None, "help": "Accept data that says nothing of trades."},
    "hours": {"metavar": "TEXT", "help": 'The trading day, such as "17:00-16:00 America/Chicago".'},
    "timezone": {"metavar": "ZONE", "help": "The zone of times that name none."},
    "rename": {
        "metavar": "YOURS=THEIRS",
        "type": _renaming,
        "nargs": "+",
        "action": "extend",
        "help": "Your column names, and Databento's for them.",
    },
    "cache_dir": {"metavar": "DIR", "help": "A folder that keeps decoded data, so that the next load is quick."},
    "max_events": {"metavar": "N", "type": count, "help": "Stop after this many events."},
}
_OTHER_FLAGS = {"cache_dir": "--predecoded-dir", "trades": "--no-trades"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def add_data_argument(parser: argparse._ActionsContainer, *, required: bool = True) -> None:
    text = "Market files, folders or globs."
    parser.add_argument("--data", required=required, nargs="+", action="extend", metavar="PATH", help=text)


def add_load_arguments(parser: argparse.ArgumentParser, repeated: Container[str] = ()) -> None:
    """Each of the `repeated` gives a list of text, for `load_value` to read."""
    add = parser.add_argument_group("reading the data").add_argument
    for name, details in _LOAD_OPTIONS.items():
        as_list: dict[str, Any] = {"action": "append", "type": str} if name in repeated else {}
        add(_OTHER_FLAGS.get(name, flag(name)), dest=name, **details | as_list)


def load_value(name: str, text: str) -> Any:
    try:
        return _LOAD_OPTIONS.get(name, {}).get("type", str)(text)
    except ValueError:
        raise fxt.SettingError(f"argument {flag(name)}: invalid value: {text!r}") from None


def load_options(options: argparse.Namespace) -> dict[str, Any]:
    """Returns the keyword arguments of fxt.load that were given."""
    return {name: dict(value) if name == "rename" else value for name, value in given(options, *_LOAD_OPTIONS).items()}


def load(options: argparse.Namespace) -> fxt.Dataset:
    return fxt.load(options.data, **load_options(options))
