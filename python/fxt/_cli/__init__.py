"""The fxt-backtest command."""

import argparse
import difflib
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import fxt
from fxt._cli import aggregate, calibrate, demo, devices, inspect, report, run, sweep, train

WRONG_CALL, FAILURE, INTERRUPTED = 2, 1, 130


class _Parser(argparse.ArgumentParser):
    """Reports a wrong call in one line, and names the flag that a misspelt one is nearest to."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise fxt.SettingError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, unknown = super().parse_known_args(args, namespace)
        if unknown:
            word = unknown[0].partition("=")[0]
            nearest = difflib.get_close_matches(word, self._option_string_actions, n=1)
            self.error(f"unknown argument {word}" + (f"; did you mean {nearest[0]}?" if nearest else ""))
        return options, unknown


def _parser() -> _Parser:
    parser = _Parser(prog="fxt-backtest", description="Order-book backtests with latency, queues and fees.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {fxt.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (run, sweep, aggregate, train, calibrate, report, inspect, devices, demo):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(execute=command.execute)
        command.add_arguments(subparser)
    return parser


def _show_warning(message: Warning | str, *origin: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            options = _parser().parse_args(arguments)
            options.execute(options)
    except (fxt.Error, OSError) as error:
        print(error, file=sys.stderr)
        return WRONG_CALL if isinstance(error, fxt.SettingError) else FAILURE
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
