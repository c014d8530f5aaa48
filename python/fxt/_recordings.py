"""The tables of latency and of funding, which are given among a call's settings."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from fxt._errors import SettingError
from fxt._inputs import Inputs
from fxt._tables import is_table
from fxt._values import is_instance, kind_of

_COLUMNS = {"latency": "req_ts", "funding": "rate"}
_ADVICE = {
    "latency": 'a table, its path or "feed"; a constant is latency_ns',
    "funding": "a table with ts and rate, its path, or False for none",
}


def with_recordings(options: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """Moves them from the settings to the inputs, or to the options if they are text."""
    settings, own = dict(options.get("settings") or {}), dict(options.get("instruments", {}))
    shared: dict[str, str] = {}
    for key in _COLUMNS:
        value = _unpacked(settings.pop(key, None))
        if _is_by_instrument(key, value):
            for name, one in value.items():
                own[name] = own.get(name, {}) | _add(key, f"{key}[{name}]", _unpacked(one), inputs)
        else:
            shared |= _add(key, key, value, inputs)
    return options | shared | {"settings": settings} | ({"instruments": own} if own else {})


def reusable_recordings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Reads those that can be read only once."""

    def read(value: Any) -> Any:
        return value.read_all() if is_instance(value, "pyarrow", "RecordBatchReader") else value

    given = {key: settings[key] for key in _COLUMNS if key in settings}
    return dict(settings) | {
        key: {name: read(one) for name, one in value.items()} if _is_by_instrument(key, value) else read(value)
        for key, value in given.items()
    }


def _unpacked(value: Any) -> Any:
    """`np.load` gives hftbacktest's file as a mapping, which would pass for one by instrument."""
    return value["data"] if is_instance(value, "numpy.lib.npyio", "NpzFile") and list(value) == ["data"] else value


def _is_by_instrument(key: str, value: Any) -> bool:
    """A dict of columns is a table."""

    def is_whole(one: Any) -> bool:
        is_column = is_instance(one, "pandas", "Series") or is_instance(one, "polars", "Series")
        is_column = is_column or is_instance(one, "pyarrow", "Array", "ChunkedArray")
        return one is None or isinstance(one, (str, os.PathLike, bool)) or (is_table(one) and not is_column)

    return isinstance(value, Mapping) and _COLUMNS[key] not in value and any(map(is_whole, value.values()))


def _add(key: str, name: str, value: Any, inputs: Inputs) -> dict[str, str]:
    """Returns the option that names it, if it is not a table."""
    if value is False and key == "funding":
        return {key: "none"}
    if isinstance(value, (str, os.PathLike)) and os.fsdecode(value):
        return {key: os.path.expanduser(os.fsdecode(value))}  # noqa: PTH111 (it may be a word)
    if is_table(value):
        inputs.add_table(name, value)
    elif value is not None:
        raise SettingError(f"{name} cannot be {kind_of(value)}; it is {_ADVICE[key]}")
    return {}
