"""Replaying a live log under candidates, for all its instruments at once."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from fxt._backtest import Data, run_orders
from fxt._candidates import FOUND, STEPS, Candidate, Search
from fxt._dataset import Dataset
from fxt._errors import DataError, FxtWarning
from fxt._progress import Progress
from fxt._report.evidence import of_instrument
from fxt._result import Result
from fxt._tables import to_reader

# A dataset alone has the name None.
Name = str | None
_SEARCHED = ("queue_model", "queue_power", "latency_ns")


class LiveLog:
    """Checks a log when it is made, with the warnings of a first replay."""

    def __init__(
        self, data: Data, orders: Any, fills: Any, settings: Mapping[str, Any], held_out: float, progress: bool
    ) -> None:
        self._data, self._progress = data, progress
        self._orders, self._fills = to_reader(orders, "orders").read_all(), to_reader(fills, "fills").read_all()
        self._settings = {"fee_per_lot": 0, "funding": False, **settings}  # no figure here counts either
        self._fixed = {name for name in _SEARCHED if name in settings}
        datasets: dict[Name, Dataset] = {None: data} if isinstance(data, Dataset) else {**data}  # type: ignore[dict-item]
        first = self._simulate(None, find=False)
        in_force, compared = first.settings(0), first._table(table="live", row=0)
        self.searches: dict[Name, Search] = {}
        for name, one in datasets.items():
            defaults = {key: own[name] if isinstance(own := in_force[key], dict) else own for key in _SEARCHED}
            try:
                self.searches[name] = Search(
                    of_instrument(compared, name), one.tick_size, held_out, defaults, self._fixed
                )
            except DataError as error:
                raise DataError(f"{'orders' if name is None else f'instrument {name!r}'}: {error}") from None

    def search(self) -> None:
        with Progress(self._progress) as bar:
            for done, _ in enumerate(self._rounds()):
                if bar.due():
                    bar.show("calibrating", done, 0)

    def chosen_orders(self, name: Name) -> pa.Table:
        """Returns each of an instrument's orders, live beside simulated."""
        search = self.searches[name]
        return search.scored(of_instrument(self._chosen[search.choice()[0].arrivals == FOUND], name))

    def _rounds(self) -> Iterator[None]:
        """Yields after each replay."""
        searches = self.searches
        yield from self._try({name: search.opening() for name, search in searches.items()}, find=False)
        for step in STEPS:
            yield from self._try({name: search.closer(step) for name, search in searches.items()}, find=False)
        if any(search.sweeps_latency for search in searches.values()):
            found = self._replay_choices(find=True)
            yield from self._try(
                {name: one.with_found(of_instrument(found, name)) for name, one in searches.items()}, find=True
            )
        finds = {search.choice()[0].arrivals == FOUND for search in searches.values()}
        self._chosen = {find: self._replay_choices(find) for find in finds}

    def _try(self, wanted: Mapping[Name, list[Candidate]], find: bool) -> Iterator[None]:
        """Instruments do not affect each other, so a row tries one candidate of each."""
        rows = max(map(len, wanted.values()))
        if rows == 0:
            return
        padded = {name: own + own[-1:] * (rows - len(own)) for name, own in wanted.items() if own}
        result = self._replay(padded, find)
        for row in range(rows):
            compared = result._table(table="live", row=row)
            for name, own in wanted.items():
                if row < len(own):
                    self.searches[name].record(own[row], of_instrument(compared, name))
            yield

    def _replay_choices(self, find: bool) -> pa.Table:
        chosen = {name: [search.choice()[0]] for name, search in self.searches.items()}
        return self._replay(chosen, find)._table(table="live", row=0)

    def _replay(self, rows: Mapping[Name, list[Candidate]], find: bool) -> Result:
        grid = {
            key if name is None else f"{key}[{name}]": [getattr(candidate, key) for candidate in own]
            for name, own in rows.items()
            for key in _SEARCHED
            if key not in self._fixed
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FxtWarning)
            return self._simulate(pa.table(grid) if grid else None, find)

    def _simulate(self, grid: pa.Table | None, find: bool) -> Result:
        options = {"settings": self._settings, "find_arrivals": find}
        return run_orders(self._data, {"orders": self._orders, "fills": self._fills}, options, grid, self._progress)
