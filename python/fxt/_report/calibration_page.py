"""The page of a calibration."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from html import escape
from typing import TypeVar

import pyarrow.compute as pc

from fxt._candidates import HELD_OUT
from fxt._display import counted
from fxt._report import calibration_figures as figures
from fxt._report import document, words
from fxt._report.calibration_doubts import doubts
from fxt._report.calibration_words import Calibrated, Fit, findings, fits, model_name, models_table, verdict
from fxt._report.document import Document, Panel
from fxt._report.style import times
from fxt._report.tables import html_table

C = TypeVar("C", bound=Calibrated)

_PLOTTED_INSTRUMENTS = 8
_FOOTER = (
    "The simulator replays your requests as they were logged, so an order that filled live is never cancelled there. "
    "P&L is before fees, and values each fill at the mid when that day's log ends."
)


def write(path: str | os.PathLike[str], gather: Callable[[], C]) -> C:
    return document.write(path, gather, _page)


def _page(calibration: Calibrated) -> Document:
    main = ""
    panels: list[Panel] = []
    for place, fit in enumerate(sorted(fits(calibration), key=lambda fit: -len(fit.orders))):
        own = [] if place >= _PLOTTED_INSTRUMENTS else [p._replace(title=fit.titled(p.title)) for p in _panels(fit)]
        main, panels = main + _section(fit, own), panels + own
    dates = sorted(stamp[:10] for stamp in times(calibration.orders["ts_sent"]))
    facts = [" to ".join(dict.fromkeys([dates[0], dates[-1]])), counted(len(dates), "order")]
    return Document("Live against simulated fills", facts, main, [panel.figure for panel in panels], _FOOTER)


def _section(fit: Fit, panels: list[Panel]) -> str:
    (tone, headline), models = verdict(fit), models_table(fit)
    warnings = [("Warning", f"{doubt[0].upper()}{doubt[1:]}.") for doubt in doubts(fit)]
    return document.template("calibration.html").substitute(
        tone="doubt" if warnings and tone == "good" else tone,
        headline=escape(fit.titled(headline)),
        findings=document.definitions([*warnings, *findings(fit)]),
        tiles=document.tiles(_tiles(fit)),
        panels="".join(panel.html() for panel in panels),
        title=escape(fit.titled("The queue models")),
        models=html_table(models.column_names, (line.values() for line in models.to_pylist()), chosen=0),
    )


def _tiles(fit: Fit) -> Iterator[tuple[str, str]]:
    line = fit.line()
    yield "Queue model", model_name(line)
    yield "Latency", words.duration(line["latency_ns"])
    yield "Held-out agreement", words.share(line["agreement"])
    yield "Held-out lots, live", f"{line['live_lots']:,}"
    yield "Held-out lots, simulated", f"{line['sim_lots']:,}"


def _panels(fit: Fit) -> Iterator[Panel]:
    held_out = fit.orders.filter(pc.field("part") == HELD_OUT)
    note = "Added up by order. Those after the dashed line were held out."
    yield Panel("Lots filled", note, figures.running_total(fit.orders, "filled", "Lots"))
    yield Panel("P&L before fees", note, figures.running_total(fit.orders, "pnl_usd", "P&L"))
    note = "From sending each held-out order to its first fill. Below the line the simulator is too quick."
    yield Panel("Time to fill", note, figures.waits(held_out))
    note = "The simulated fill against the live one, for held-out orders that fill in both."
    yield Panel("Errors of time", note, figures.time_errors(held_out))
    note = "The held-out fills' mean gain to the later mid. Where the simulated is higher, a backtest flatters."
    yield Panel("Markouts", note, figures.markouts(held_out))
    note = "On the first part. A diamond is at a latency that was measured or given."
    yield Panel("Agreement by latency", note, figures.candidates(fit))
