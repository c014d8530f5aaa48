"""The flags that give settings."""

import argparse
from collections.abc import Container
from typing import Any

from fxt._cli.instruments import BY_INSTRUMENT
from fxt._cli.loading import flag
from fxt._settings import SETTINGS, describe

_PLACEHOLDERS = {"duration": "TIME", "integer": "N", "number": "X", "text": "NAME", "bool": "BOOL"}


def add_setting_arguments(parser: argparse.ArgumentParser, title: str, only: Container[str] | None = None) -> None:
    add = parser.add_argument_group(title).add_argument
    for setting in SETTINGS:
        if only is None or setting["name"] in only:
            alone: dict[str, Any] = {"nargs": "?", "const": "true"} if setting["type"] == "bool" else {}
            action = "append" if setting["name"] in BY_INSTRUMENT else "store"
            text = describe(setting).replace("%", "%%")
            add(flag(setting["name"]), metavar=_PLACEHOLDERS[setting["type"]], help=text, action=action, **alone)
