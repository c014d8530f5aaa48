"""The report: one HTML file that needs nothing else."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import pyarrow as pa

from fxt._display import counted
from fxt._errors import SettingError
from fxt._report import grid_figures, row_figures, tables, words
from fxt._report.evidence import Evidence, Replay, of_instrument
from fxt._report.plots import import_plotly
from fxt._report.style import Figure
from fxt._report.tables import STATISTICS
from fxt._report.verdict import Verdict, assumptions, findings, profits, verdict
from fxt._version import __version__

_PLOTTED_INSTRUMENTS = 4
_START_BYTES = 1 << 16


class _Panel(NamedTuple):
    title: str
    note: str
    figure: Figure
    wide: bool = False


def write(path: str | os.PathLike[str], gather: Callable[[], Evidence]) -> Verdict:
    """Checks the path before the evidence is gathered, and makes the page appear whole or not at all."""
    target = Path(path).expanduser().resolve()
    if target.is_dir() or not os.access(target.parent, os.W_OK) or not target.parent.is_dir():
        raise SettingError(f"cannot write the report to {path}; name a file in a folder that exists and can be written")
    _check_replaceable(target)
    plotly = import_plotly("offline").get_plotlyjs()
    evidence = gather()
    unfinished = target.with_name(f".fxt-unfinished-{secrets.token_hex(8)}")
    try:
        unfinished.write_text(_page(evidence, plotly), encoding="utf-8", errors="replace")
        _check_replaceable(target)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
    return verdict(evidence)


def _check_replaceable(target: Path) -> None:
    """Refuses all that exists but an empty file or a report. core/sweep knows a report by the same words."""
    if target.is_file():
        with target.open("rb") as opened:
            start = opened.read(_START_BYTES)
        if not start or (b'<link rel="icon" href="data:,">' in start[:1024] and b"Made by fxt " in start):
            return
    if target.exists():
        raise SettingError(f"{target} exists, and is not a report of fxt; choose another name, or delete it")


def _page(evidence: Evidence, plotly: str) -> str:
    about, judged, panels = evidence.about, verdict(evidence), list(_panels(evidence))
    facts = [counted(len(evidence.summary), "backtest")]
    if "days" in about:
        dates = " to ".join(dict.fromkeys([about["first_date"], about["last_date"]]))
        facts = [dates, counted(about["days"], "trading day"), counted(about["events"], "event"), *facts]
    figures = json.dumps([panel.figure for panel in panels], separators=(",", ":"), allow_nan=False)
    return Template(resources.files("fxt._report").joinpath("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(f"{about.get('symbol', '')} backtest report".strip()),
        facts=escape(" · ".join(facts)),
        tone=judged.tone,
        headline=escape(judged.headline),
        findings=_definitions(findings(evidence)),
        assumptions=_definitions(assumptions(evidence)),
        tiles="".join(
            f"<div><span>{escape(name)}</span><b>{escape(text)}</b></div>" for name, text in _tiles(evidence)
        ),
        panels="".join(map(_panel, panels)),
        instruments=tables.instruments(evidence.replay.parts if evidence.replay else []),
        rows=tables.best_rows(evidence),
        currency=escape(about.get("currency") or "the instrument's currency"),
        settings=_definitions(_settings(evidence.settings)),
        version=escape(__version__),
        figures=figures.replace("<", "\\u003c"),
        plotly=plotly,
    )


def _definitions(pairs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"<div><dt>{escape(name)}</dt><dd>{escape(text)}</dd></div>" for name, text in pairs)


def _settings(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _settings(value if name == "params" else {f"{name}[{key}]": own for key, own in value.items()})
        else:
            yield name, words.setting(name, value) if value is None or words.is_duration(name) else _exact(value)


def _exact(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _tiles(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for name in ("total_pnl_usd", "max_drawdown_usd", "n_trades", evidence.ranking.by):
        yield STATISTICS[name][0], STATISTICS[name][1](evidence.line[name])
    yield "Deflated Sharpe", words.confidence(evidence.overfit["deflated_sharpe"])
    if len(evidence.summary) > 1:
        yield "Chance of overfit", words.percent(evidence.overfit["pbo"])
    if evidence.replay and evidence.line["n_trades"] > 0:
        for name, curve in (("latency", evidence.replay.latency), ("fee", evidence.replay.fee)):
            if curve["break_even"] is not None:
                yield f"Break-even {name}", words.cost(curve["setting"], curve["break_even"])
            else:
                highest = words.cost(curve["setting"], curve["points"][-1]["value"])
                yield f"Break-even {name}", f"> {highest}" if profits(curve) else "none"


def _panel(panel: _Panel) -> str:
    return (
        f'<figure class="card{" wide" * panel.wide}"><h2>{escape(panel.title)}</h2>'
        f'<p class="note">{escape(panel.note)}</p><div class="plot"></div></figure>'
    )


def _panels(evidence: Evidence) -> Iterator[_Panel]:
    replay, deepest = evidence.replay, words.money(evidence.line["max_drawdown_usd"])
    if replay:
        note = (
            f"Net of fees and marked at the mid. The lines are sampled; over every event the deepest fall is {deepest}."
        )
        yield _Panel("Equity and drawdown", note, row_figures.equity(replay.curve), wide=True)
    elif evidence.stored_trades:
        note = f"Net of fees, after each round trip. Marked at every event, the deepest fall is {deepest}."
        yield _Panel("Equity and drawdown", note, row_figures.stored_equity(evidence.stored_trades), wide=True)
    if replay and replay.queues:
        truth = "The row had its exact place" if evidence.has_exact_queues else "The row guessed its place"
        note = (
            f"The same row, run again with the cautious place in the queue and with the first. {truth}, and a better "
            "one brings more fills, not always more profit."
        )
        yield _Panel("Place in the queue", note, row_figures.queues(replay), wide=True)
    grid = list(_grid_panels(evidence))
    yield from (panel._replace(wide=len(grid) % 2 == 1 and panel is grid[0]) for panel in grid)
    if replay and evidence.line["n_trades"] > 0:
        yield from _row_panels(replay)


def _grid_panels(evidence: Evidence) -> Iterator[_Panel]:
    if len(evidence.summary) > 1 and len(evidence.frontier) > 0:
        note = "No row beats one on the frontier in return for risk, drawdown and fees together."
        note += f" A row needs {evidence.ranking.needed}." * bool(evidence.ranking.enough.any())
        yield _Panel("Pareto frontier", note, grid_figures.pareto(evidence))
    for names in grid_figures.axis_pairs(evidence):
        note = f"Trust a plateau more than a lone peak. {grid_figures.heatmap_note(evidence, names)}"
        yield _Panel(f"Net P&L by {' and '.join(names)}", note, grid_figures.heatmap(evidence, names))


def _row_panels(replay: Replay) -> Iterator[_Panel]:
    for name, curve in (("latency", replay.latency), ("fees", replay.fee)):
        note = f"Each point is the row run again with another {curve['setting']}."
        if len(replay.parts) > 1:
            note += " The instruments keep their proportions, and the value is that of the one furthest from 0."
        yield _Panel(f"Net P&L against {name}", note, row_figures.sensitivity(curve))
    fills, markouts = replay.result.fills(replay.row), replay.result.markouts(replay.row)
    for instrument in replay.busiest()[:_PLOTTED_INSTRUMENTS]:
        own = of_instrument(fills, instrument), of_instrument(markouts, instrument)
        yield from _fill_panels(replay, instrument, *own) if len(own[0]) else ()


def _fill_panels(replay: Replay, instrument: str | None, fills: pa.Table, markouts: pa.Table) -> Iterator[_Panel]:
    whose, window = "" if instrument is None else f" of {instrument}", row_figures.fill_window(len(fills))
    note = (
        f"Fills {window.start + 1:,} to {window.stop:,} of {len(fills):,}. Drag to zoom, and double-click to go back."
    )
    figure = row_figures.fills(replay, instrument, fills.slice(window.start, len(window)))
    yield _Panel(f"Fills{whose}", note, figure, wide=True)
    if any(markouts["lots"].to_pylist()):
        note = "The mean gain from a fill's price to the later mid. Above the dotted line it covers the fill's fee."
        yield _Panel(f"Markouts{whose}", note, row_figures.markouts(markouts), wide=True)
