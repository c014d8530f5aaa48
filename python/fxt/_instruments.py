"""A dict of datasets, and the inputs that go with each of them."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from ctypes import c_char_p
from typing import Any

from fxt._dataset import Dataset
from fxt._errors import SettingError
from fxt._inputs import each_column, holds_several, keep_only_times, named_columns, names_times
from fxt._library import HANDLE
from fxt._signal import Signal, is_computed
from fxt._tables import from_path, is_table, to_reader
from fxt._values import kind_of


class Instrument(ctypes.Structure):
    """fxt_instrument."""

    _fields_ = (("name", c_char_p), ("dataset", HANDLE))


def is_several(data: object) -> bool:
    """Whether data is meant as a dict of datasets, and not as a table that has yet to be loaded."""
    return isinstance(data, Mapping) and (not data or any(isinstance(one, Dataset) for one in data.values()))


def check_several(data: Mapping[Any, Any]) -> None:
    if not data:
        raise SettingError("the data is an empty dict; give at least one dataset")
    for name, one in data.items():
        _check_name(name, "the data")
        if not isinstance(one, Dataset):
            raise SettingError(f"data[{name!r}] must be an fxt.Dataset, not {kind_of(one)}; pass it to fxt.load first")


def _check_name(name: object, what: str) -> None:
    if not isinstance(name, str):
        raise SettingError(f"{what} has the key {name!r}, but an instrument's name is text, such as {str(name)!r}")
    if not name.isprintable() or "[" in name or "]" in name:
        raise SettingError(f"{what} has the key {name!r}, but an instrument's name is printable text without brackets")


def instruments_argument(data: Mapping[str, Dataset]) -> tuple[ctypes.Array[Instrument], int]:
    listed = [Instrument(name.encode(), one._handle.get()) for name, one in data.items()]
    return (Instrument * len(listed))(*listed), len(listed)


def alphas_by_instrument(alphas: Any, data: Mapping[str, Dataset]) -> dict[str, Any]:
    """Returns the alphas of each instrument that has some. A `Signal` around a dict applies to each of its values."""
    values = alphas.values if isinstance(alphas, Signal) else alphas
    each = (
        _by_instrument(values, data, "alphas") if _is_dict_of(values, "", data) else _for_each(values, data, "alphas")
    )
    if isinstance(alphas, Signal):
        return {name: Signal(own, scale=alphas.scale, max_age=alphas.max_age) for name, own in each.items()}
    return each


def columns_by_instrument(columns: Any, data: Mapping[str, Dataset]) -> dict[str, dict[str, Any]]:
    """Returns the columns of each instrument that has some, with their choices named as `each_column` names them."""
    each: dict[str, dict[str, Any]] = {}
    for name, values in named_columns(columns, 0).items():
        what = f"columns[{name!r}]"
        if name in data and _is_inside_out(values, name, data):
            raise SettingError(f"{what}: the column's name comes first, as in columns={{'flow': {{{name!r}: ...}}}}")
        choices = {name: values} if names_any(values, data) else each_column({name: values}, 0)
        for choice, inner in choices.items():
            spread = _by_instrument if _is_dict_of(inner, name, data) else _for_each
            for instrument, own in spread(inner, data, what + choice.removeprefix(name)).items():
                each.setdefault(instrument, {}).update(each_column({choice: own}, 0))
    return each


def _is_inside_out(values: Any, name: str, data: Mapping[str, Dataset]) -> bool:
    """Whether values are one instrument's columns, and not a column by instrument or with choices that are."""
    if not holds_several(values, name) or names_any(values, data):
        return False
    return all(isinstance(key, str) and not names_any(one, data) for key, one in values.items())


def names_any(values: Any, data: Mapping[str, Dataset]) -> bool:
    return isinstance(values, Mapping) and any(key in data for key in values)


def _is_dict_of(values: Any, name: str, data: Mapping[str, Dataset]) -> bool:
    """Whether values are by instrument. With several, so is a dict that misspells them all, unless it is a table."""
    return names_any(values, data) or (len(data) > 1 and holds_several(values, name))


def _by_instrument(values: Mapping[Any, Any], data: Mapping[str, Dataset], what: str) -> dict[str, Any]:
    """The library refuses a name that the data does not have."""
    if not values:
        raise SettingError(f"{what} is an empty dict")
    for name in values:
        _check_name(name, what)
    return {name: own for name, own in values.items() if own is not None}


def _for_each(values: Any, data: Mapping[str, Dataset], what: str) -> dict[str, Any]:
    if len(data) > 1 and not is_computed(values) and (values := _timed(values)) is None:
        raise SettingError(
            f"with several datasets, {what} must be a dict by instrument, whose keys are among {list(data)!r:.200}, "
            "or a table with available_at, which applies to each"
        )
    return dict.fromkeys(data, values)


def _timed(values: Any) -> Any:
    """Returns a table with available_at in a form that can be read again and again, and anything else as None."""
    values = from_path(values)
    if not is_table(values):
        return None
    table = to_reader(keep_only_times(values, 0), "a table").read_all()
    return table if any(map(names_times, table.column_names)) else None
