"""The `data` of a sweep that is given as a dict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fxt._dataset import Dataset
from fxt._errors import SettingError
from fxt._values import is_list, plain


def with_data(sections: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a sweep in which each dict of datasets is a list, since the library does not see the order of keys."""
    changed = dict(sections)
    if "base" in sections:
        changed["base"] = _options(sections["base"])
    if is_list(sections.get("cells")):
        changed["cells"] = plain(_options(cell) for cell in sections["cells"])
    return changed


def _options(options: Any) -> Any:
    data = options.get("data") if isinstance(options, Mapping) else None
    if isinstance(data, Dataset):
        return _origin(data) | {key: value for key, value in options.items() if key != "data"}
    if isinstance(data, Mapping) and data:
        entries = {name: entry if isinstance(entry, Mapping) else {"data": entry} for name, entry in data.items()}
        return {**options, "data": [{**_options(entry), "name": name} for name, entry in entries.items()]}
    return options


def _origin(data: Dataset) -> dict[str, Any]:
    """Returns the options that load a dataset again, as a resumed sweep and its workers must."""
    report = data._info["report"] or {}
    if len(data) == report.get("events") and report.get("source") == "synthetic":
        return {"synthetic": {key: value for key, value in report.items() if key != "source"}}
    if len(data) == report.get("events") and "origin" in report:
        return {"data": report["origin"]["data"], **report["origin"]["load"]}
    raise SettingError(
        "a sweep loads its data itself, so it cannot take a view or a table in memory; "
        "give it files, or use fxt.backtest(...).save(...)"
    )
