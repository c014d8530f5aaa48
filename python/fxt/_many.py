"""Loading several instruments from one reading of a source."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

from fxt._dataset import Dataset, load_options, run_load
from fxt._errors import SettingError
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, Handle, ask, check, declare
from fxt._values import is_list, kind_of, plain

_start = declare("fxt_load_many", c_char_p, c_void_p, OUT_HANDLE)
_describe = declare("fxt_collection_info", HANDLE, OUT_TEXT)
_take = declare("fxt_collection_take", HANDLE, c_size_t, OUT_HANDLE)


def load_many(
    source: Any,
    instruments: Iterable[str | int] | None = None,
    *,
    tick_size: float | None = None,
    multiplier: float | None = None,
    lot_size: float | None = None,
    inverse: bool | None = None,
    currency: str | None = None,
    trades: bool | None = None,
    hours: str | None = None,
    timezone: str | None = None,
    rename: Mapping[str, str] | None = None,
    max_events: int | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> dict[Any, Dataset]:
    """Returns `{name: fxt.load(source, instrument=name)}`, without reading the source again for each.

    Args:
        source: As for `load`. So are the keyword arguments, which apply to every instrument.
        instruments: The names to load, which become the keys. None loads every book, in the order of their symbols,
            and warns of any that cannot be loaded. The keys are then like "RIOT@41" if the source has several venues.
    """
    keys = None if instruments is None else _keys(instruments)
    options = load_options(
        instruments=None if keys is None else [str(plain(key)) for key in keys],
        tick_size=tick_size,
        multiplier=multiplier,
        lot_size=lot_size,
        inverse=inverse,
        currency=currency,
        trades=trades,
        hours=hours,
        timezone=timezone,
        rename=rename,
        max_events=max_events,
        cache_dir=cache_dir,
    )
    collection = run_load(_start, source, options, "collection", progress)
    handles: list[Handle] = []
    try:
        described = ask(_describe, collection.get())
        infos = described["datasets"]
        for index, info in enumerate(infos):
            handles.append(Handle("dataset"))
            check(_take(collection.get(), index, handles[-1].slot))
            _share_lists(infos[max(0, index - 1)]["report"], info["report"])
        return dict(zip(keys or described["names"], map(Dataset, handles, infos), strict=True))
    except BaseException:  # a traceback that is kept, as in a notebook, would keep them all
        for handle in handles:
            handle.close()
        raise
    finally:
        collection.close()


def _keys(instruments: Any) -> list[Any]:
    if not is_list(instruments):
        raise SettingError(f'instruments must be a list of names, such as ["ESH4", "NQH4"], not {kind_of(instruments)}')
    keys = list(instruments)
    for key in keys:
        if type(plain(key, "instruments")) not in (str, int):
            raise SettingError(f"instruments must hold symbols or ids, not {key!r}")
    return [key if isinstance(key, (str, int)) else plain(key) for key in keys]


def _share_lists(earlier: dict[str, Any], later: dict[str, Any]) -> None:
    """Gives a report the lists that it would repeat. Nobody can change them, as `Dataset.report` copies."""
    for key in ("books", "sources", "skipped_files"):
        later.setdefault(key, earlier[key])
    if "origin" in later:
        later["origin"].setdefault("data", earlier["origin"]["data"])
