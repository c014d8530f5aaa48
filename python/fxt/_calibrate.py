"""Choosing the latency and the queue model that best give a user's live fills."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from fxt._backtest import Data, check_datasets
from fxt._dataset import Dataset
from fxt._display import counted, html_card
from fxt._errors import SettingError, warn
from fxt._values import plain

if TYPE_CHECKING:
    import os

    import pyarrow as pa


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """What `fxt.calibrate` found.

    Attributes:
        settings: The chosen ones and those that you gave, for `fxt.backtest(data, **fit.settings)`.
        table: Each candidate's agreement with the log, on its first part and on the held-out part. The chosen is first.
        orders: Each order, live beside simulated under the chosen candidate.
        latency_range: The least and the greatest latency tried that agree about as well as the chosen, in nanoseconds.
            With several instruments it is a dict.
    """

    settings: dict[str, Any]
    table: pa.Table
    orders: pa.Table
    latency_range: Any

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one HTML page that works offline, with plots of live against simulated fills. It needs Plotly."""
        from fxt._report import calibration_page

        calibration_page.write(path, lambda: self)

    def __repr__(self) -> str:
        return f"<fxt.Calibration on {counted(len(self.orders), 'order')}: {self.settings}>"

    def _repr_html_(self) -> str:
        return html_card(f"fxt.Calibration on {counted(len(self.orders), 'order')}", self.settings, self.table)


def calibrate(
    data: Data, orders: Any, fills: Any, *, held_out: float = 0.3, progress: bool = True, **settings: Any
) -> Calibration:
    """Finds the latency and the queue model under which your live orders get the fills that they really got.

    Args:
        data: The market while you traded. Or a dict of them by name, and both tables then have an `instrument` column.
        orders: Your requests, as the table of `fxt.simulate`. With `ts_arrived` the latency is measured, not swept.
        fills: A table with `ts` (on the exchange's clock), `order_id`, `qty` and `price`, and a row for each fill.
        held_out: The share of the orders, at the end, on which a queue model must beat the default to be chosen.
        progress: Whether a long call shows a progress bar.
        settings: Those of `fxt.simulate`. Each is kept as given, so `latency_ns="5ms"` leaves only the queue to fit.
    """
    import pyarrow as pa

    from fxt._live import LiveLog
    from fxt._report.calibration_doubts import doubts
    from fxt._report.calibration_words import fits

    check_datasets(data)
    if type(share := plain(held_out, "held_out")) is not float or not 0 < share < 1:
        raise SettingError(f"held_out must be a number between 0 and 1, not {held_out!r}")
    if "grid" in settings:
        raise SettingError("calibrate makes its own grid; give a setting to keep it fixed")
    given = {name: value for name, value in settings.items() if value is not None}
    if refused := sorted(given.keys() & {"latency", "latency_scale"}):
        raise SettingError(f"calibrate fits latency_ns, and takes no {refused[0]}; give recorded times as ts_arrived")
    log = LiveLog(data, orders, fills, given, share, progress)
    log.search()

    def by_instrument(values: dict[Any, Any]) -> Any:
        return values[None] if isinstance(data, Dataset) else values

    lines = []
    for name, search in log.searches.items():
        lines += [line if name is None else {"instrument": name} | line for line in search.lines()]
    chosen = {name: search.choice()[0] for name, search in log.searches.items()}
    has_power = any(one.queue_model == "proportional" for one in chosen.values())
    fitted = {
        key: by_instrument({name: getattr(one, key) for name, one in chosen.items()})
        for key in ["latency_ns", "queue_model", *["queue_power"] * has_power]
    }
    calibration = Calibration(
        settings=fitted | given,
        table=pa.Table.from_pylist(lines),
        orders=pa.concat_tables(map(log.chosen_orders, log.searches)),
        latency_range=by_instrument({name: search.latency_range() for name, search in log.searches.items()}),
    )
    for fit in fits(calibration):
        for doubt in doubts(fit):
            warn(fit.titled(doubt))
    return calibration
