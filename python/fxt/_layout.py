"""Where each name of `m` is among the numbers that the library shows under compile=False."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping

from fxt._errors import SettingError

# A name's number, or its run of numbers.
Places = Mapping[str, "int | slice"]


class Layout:
    """The places of plain `m`, which has the `named` instruments, or those of the one at `place` among them."""

    def __init__(self, present: Places, named: Mapping[str, Layout], place: int | None = None) -> None:
        self.present, self.named, self._place = present, named, place
        self.past = {name.removeprefix("ago."): at for name, at in present.items() if name.startswith("ago.")}

    def check_is_one(self) -> None:
        """Refuses plain `m` where it stands for several instruments."""
        if not self.past:
            name = next(iter(self.named))
            raise SettingError(
                f'this strategy has the text "{name}", and so names its instruments; say whose this is, as in '
                f'm["{name}"]; m itself has only day_pnl_usd, open_pnl_usd, seconds_since_open, seconds_to_close '
                "and wake_at"
            )

    def instrument(self) -> int:
        """Returns the place of the instrument that an order is for."""
        self.check_is_one()
        return self._place or 0

    def of(self, name: object) -> Layout:
        """Is m[name]."""
        if isinstance(name, str) and name in self.named:
            return self.named[name]
        if self._place is not None:
            raise SettingError("this is one instrument already; name another on m itself")
        if name is None and not self.named:
            raise SettingError('fill.instrument is None until the strategy names an instrument, as in m["spot"]')
        if not isinstance(name, str):
            raise SettingError(f'm[...] takes an instrument\'s name, as in m["spot"], not {name!r:.60}')
        close = "".join(f' (did you mean "{other}"?)' for other in difflib.get_close_matches(name, self.named, 1))
        raise SettingError(
            f'there is no instrument "{name:.60}"{close}; a name must be a key of the dict of datasets, and be written '
            "out whole in the strategy or in its constants"
        )


def read_layout(names: Iterable[str], first: int) -> Layout:
    """Takes the name of each number from the place `first` on."""
    instruments: list[str] = []
    places: dict[str, dict[str, int | slice]] = {"": {}}
    for place, name in enumerate(names, first):
        if name.startswith("instrument."):
            instruments.append(name.removeprefix("instrument."))
            continue
        owner, name = name.split(":", 1) if name[0].isdigit() else ("", name)
        own = places.setdefault(owner, {})
        if name.endswith("]") and not name.startswith("column."):
            run = own.get(name := name.partition("[")[0])
            own[name] = slice(run.start if isinstance(run, slice) else place, place + 1)
        else:
            own[name] = place
    return Layout(places[""], {name: Layout(places[str(k)], {}, k) for k, name in enumerate(instruments)})
