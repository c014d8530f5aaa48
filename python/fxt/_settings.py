"""The library's table of settings, and the help written from it."""

import json
import textwrap
from typing import Any

from fxt._library import ask, lib

SETTINGS: list[dict[str, Any]] = ask(lib.fxt_settings)


def describe(setting: dict[str, Any]) -> str:
    default = f"as {setting['follows']}" if setting.get("follows") else json.dumps(setting["default"])
    takes = setting["range"] + (", or a dict by instrument" if setting["by_instrument"] else "")
    return f"{setting['help']} Takes {takes}. Default: {setting.get('otherwise', default)}."


def settings_help(*, with_policy: bool) -> str:
    """Returns a docstring's section on the settings."""
    entries = [
        textwrap.fill(f"{s['name']}: {describe(s)}", 116, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for s in SETTINGS
        if with_policy or not s["policy_only"]
    ]
    return "\n".join(["Settings:", *entries])
