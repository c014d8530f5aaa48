"""The report of a backtest."""

import json
import os
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import pyarrow as pa

from fxt._display import counted
from fxt._report import document, grid_figures, row_figures, tables, words
from fxt._report.document import Document, Panel, definitions
from fxt._report.evidence import Evidence, Replay, of_instrument
from fxt._report.tables import STATISTICS
from fxt._report.verdict import Verdict, assumptions, cost_tiles, findings, overfit_tile, verdict

_PLOTTED_INSTRUMENTS = 4


def write(path: str | os.PathLike[str], gather: Callable[[], Evidence]) -> Verdict:
    return verdict(document.write(path, gather, _page))


def _page(evidence: Evidence) -> Document:
    about, judged, panels = evidence.about, verdict(evidence), list(_panels(evidence))
    facts = [counted(len(evidence.summary), "backtest")]
    if "days" in about:
        dates = " to ".join(dict.fromkeys([about["first_date"], about["last_date"]]))
        facts = [dates, counted(about["days"], "trading day"), counted(about["events"], "event"), *facts]
    main = document.template("page.html").substitute(
        tone=judged.tone,
        headline=escape(judged.headline),
        findings=definitions(findings(evidence)),
        assumptions=definitions(assumptions(evidence)),
        tiles=document.tiles(_tiles(evidence)),
        panels="".join(panel.html() for panel in panels),
        instruments=tables.instruments(evidence.replay.parts if evidence.replay else []),
        rows=tables.best_rows(evidence),
        settings=definitions(_settings(evidence.settings)),
    )
    currency = about.get("currency") or "the instrument's currency"
    footer = (
        f"Amounts are in {currency}. Luck is judged by the deflated Sharpe ratio, and overfitting by combinatorially "
        "symmetric cross-validation. Both use daily P&L, or 64 slices of the events if there are under 16 days, and "
        "count only the backtests in this report."
    )
    return Document(f"{about.get('symbol', '')} backtest report".strip(), facts, main, panels, footer)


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
        yield overfit_tile(evidence)
    yield from cost_tiles(evidence)


def _panels(evidence: Evidence) -> Iterator[Panel]:
    replay, deepest = evidence.replay, words.money(evidence.line["max_drawdown_usd"])
    if replay:
        note = (
            f"Net of fees and marked at the mid. The lines are sampled; over every event the deepest fall is {deepest}."
        )
        yield Panel("Equity and drawdown", note, row_figures.equity(replay.curve), wide=True)
    elif evidence.stored_trades:
        note = f"Net of fees, after each round trip. Marked at every event, the deepest fall is {deepest}."
        yield Panel("Equity and drawdown", note, row_figures.stored_equity(evidence.stored_trades), wide=True)
    if replay and replay.queues:
        truth = "The row had its exact place" if evidence.has_exact_queues else "The row guessed its place"
        note = (
            f"The same row, run again with the cautious place in the queue and with the first. {truth}, and a better "
            "one brings more fills, not always more profit."
        )
        yield Panel("Place in the queue", note, row_figures.queues(replay), wide=True)
    grid = list(_grid_panels(evidence))
    yield from (panel._replace(wide=len(grid) % 2 == 1 and panel is grid[0]) for panel in grid)
    if replay and evidence.line["n_trades"] > 0:
        yield from _row_panels(replay)


def _grid_panels(evidence: Evidence) -> Iterator[Panel]:
    if len(evidence.summary) > 1 and len(evidence.frontier) > 0:
        note = "No row beats one on the frontier in return for risk, drawdown and fees together."
        note += f" A row needs {evidence.ranking.needed}." * bool(evidence.ranking.enough.any())
        yield Panel("Pareto frontier", note, grid_figures.pareto(evidence))
    for names in grid_figures.axis_pairs(evidence):
        note = f"Trust a plateau more than a lone peak. {grid_figures.heatmap_note(evidence, names)}"
        yield Panel(f"Net P&L by {' and '.join(names)}", note, grid_figures.heatmap(evidence, names))


def _row_panels(replay: Replay) -> Iterator[Panel]:
    for name, curve in (("latency", replay.latency), ("fees", replay.fee)):
        note = f"Each point is the row run again with another {curve['setting']}."
        if len(replay.parts) > 1:
            note += " The instruments keep their proportions, and the value is that of the one furthest from 0."
        yield Panel(f"Net P&L against {name}", note, row_figures.sensitivity(curve))
    fills, markouts = replay.result.fills(replay.row), replay.result.markouts(replay.row)
    for instrument in replay.busiest()[:_PLOTTED_INSTRUMENTS]:
        own = of_instrument(fills, instrument), of_instrument(markouts, instrument)
        yield from _fill_panels(replay, instrument, *own) if len(own[0]) else ()


def _fill_panels(replay: Replay, instrument: str | None, fills: pa.Table, markouts: pa.Table) -> Iterator[Panel]:
    whose, window = "" if instrument is None else f" of {instrument}", row_figures.fill_window(len(fills))
    note = (
        f"Fills {window.start + 1:,} to {window.stop:,} of {len(fills):,}. Drag to zoom, and double-click to go back."
    )
    figure = row_figures.fills(replay, instrument, fills.slice(window.start, len(window)))
    yield Panel(f"Fills{whose}", note, figure, wide=True)
    if any(markouts["lots"].to_pylist()):
        note = "The mean gain from a fill's price to the later mid. Above the dotted line it covers the fill's fee."
        yield Panel(f"Markouts{whose}", note, row_figures.markouts(markouts), wide=True)
