"""The report of a backtest."""

import os
from collections.abc import Callable, Iterator
from html import escape
from typing import Any, NamedTuple

from fxt._display import counted
from fxt._report import all_fills, all_rows, document, fill_figure, grid_figures, map_axes, row_figures, tables, words
from fxt._report.document import Document, Panel, definitions
from fxt._report.evidence import Evidence, Replay, of_instrument
from fxt._report.settings import listed_settings
from fxt._report.style import Figure
from fxt._report.tables import STATISTICS
from fxt._report.verdict import Verdict, assumptions, cost_tiles, findings, overfit_tile, verdict
from fxt._sweep_folder import Folder

_INSTRUMENTS_WITH_MARKOUTS = 4
_FILES = ("report.css", "unpack.js", "elements.js", "row_table.js", "row.js", "fill_plot.js", "fills.js", "report.js")


class _Part(NamedTuple):
    """Some HTML, the figures of its plots, and what its scripts read."""

    html: str
    figures: list[Figure]
    details: dict[str, Any]


def write(path: str | os.PathLike[str], gather: Callable[[], Evidence], folder: Folder | None = None) -> Verdict:
    return verdict(document.write(path, gather, lambda evidence: _page(evidence, folder)))


def _page(evidence: Evidence, folder: Folder | None) -> Document:
    about, judged, parts = evidence.about, verdict(evidence), list(_parts(evidence, folder))
    currency = evidence.currency or "the instrument's currency"
    facts = [counted(len(evidence.summary), "backtest"), f"amounts in {currency}"]
    if "days" in about:
        dates = f"Trading date{'s' * (about['days'] > 1)} {words.dates(about)}"
        facts = [dates, words.span(about), counted(about["events"], "event"), *facts]
    main = document.template("page.html").substitute(
        tone=judged.tone,
        headline=escape(judged.headline),
        findings=definitions(findings(evidence)),
        assumptions=definitions(assumptions(evidence)),
        tiles=document.tiles(_tiles(evidence)),
        folds=tables.folds(about.get("each_fold", [])),
        instruments=tables.instruments(evidence.replay.parts if evidence.replay else []),
        parts="".join(part.html for part in parts),
        settings=definitions(listed_settings(evidence)),
    )
    footer = (
        "Times are in UTC. A trading date is that of the market's close, so its session may begin the day before. Luck "
        "is judged by the deflated Sharpe ratio, and overfitting by combinatorially symmetric cross-validation. Both "
        "use daily P&L, or 64 slices of the events if there are under 16 days, and count only the backtests in this "
        "report."
    )
    figures = [figure for part in parts for figure in part.figures]
    details = {name: own for part in parts for name, own in part.details.items()}
    return Document(f"{about.get('symbol', '')} backtest report".strip(), facts, main, figures, footer, _FILES, details)


def _tiles(evidence: Evidence) -> Iterator[tuple[str, str]]:
    for name in ("total_pnl_usd", "max_drawdown_usd", "n_trades", evidence.ranking.by):
        title, write = STATISTICS[name]
        yield title, (evidence.money if name.endswith("_usd") else write)(evidence.line[name])
    if (confidence := evidence.overfit["deflated_sharpe"]) is not None:
        yield "Deflated Sharpe", words.confidence(confidence)
    if len(evidence.summary) > 1:
        yield overfit_tile(evidence)
    yield from cost_tiles(evidence)


def _parts(evidence: Evidence, folder: Folder | None) -> Iterator[_Part]:
    replay, traded = evidence.replay, evidence.line["n_trades"] > 0
    yield _plain(list(_equity_panels(evidence)))
    if replay and traded:
        fills = all_fills.gather(replay)
        html = document.template("fills.html").substitute(note=escape(fills.note), row=evidence.row)
        yield _Part(html, [fill_figure.empty()], {"fills": fills.data})
    yield _grid(evidence, folder) if len(evidence.summary) > 1 else _Part(tables.only_row(evidence), [], {})
    if replay:
        yield _plain([*_queue_panels(evidence, replay), *(_cost_panels(evidence, replay) if traded else ())])


def _plain(panels: list[Panel]) -> _Part:
    return _Part("".join(panel.html() for panel in panels), [panel.figure for panel in panels], {})


def _equity_panels(evidence: Evidence) -> Iterator[Panel]:
    deepest = evidence.money(evidence.line["max_drawdown_usd"])
    if replay := evidence.replay:
        note = (
            f"Net of fees and marked at the mid, at {counted(len(replay.curve), 'event')}. Over every event the "
            f"deepest fall is {deepest}."
        )
        figure = row_figures.equity(replay.curve, evidence.currency)
        yield Panel("Equity and drawdown", note, figure, wide=True, role="exact equity")
    elif evidence.stored_trades:
        note = f"Net of fees, after each round trip. Marked at every event, the deepest fall is {deepest}."
        figure = row_figures.stored_equity(evidence.stored_trades, evidence.currency)
        yield Panel("Equity and drawdown", note, figure, wide=True)


def _grid(evidence: Evidence, folder: Folder | None) -> _Part:
    panels = list(_grid_panels(evidence))
    plots = _plain([one._replace(wide=len(panels) % 2 == 1 and one is panels[0], role="chooses") for one in panels])
    rows = all_rows.gather(evidence, folder, (row for figure in plots.figures for row in grid_figures.rows_in(figure)))
    note = (
        f"Ranked by t-statistic. A row comes last unless it has {evidence.ranking.needed}. Picked as the best, the "
        f"first rows look better than they are likely to do again. {tables.meanings(evidence)}"
    )
    if rows.kept < len(evidence.summary):
        note += f" The page holds the best {all_rows.MOST_ROWS:,} of {len(evidence.summary):,}, and those in its plots."
    html = document.template("grid.html").substitute(
        panels=plots.html, note=escape(note), resolution=escape(rows.resolution)
    )
    return _Part(
        html, [*plots.figures, row_figures.clicked_equity(rows.period, evidence.currency)], {"rows": rows.data}
    )


def _grid_panels(evidence: Evidence) -> Iterator[Panel]:
    if len(evidence.frontier) > 0:
        note = "No row beats one on the frontier in return for risk, drawdown and fees together."
        note += f" A row needs {evidence.ranking.needed}." * bool(evidence.ranking.enough.any())
        yield Panel("Pareto frontier", f"{note} Click a point to see its row.", grid_figures.pareto(evidence))
    for names in map_axes.axis_pairs(evidence):
        note = f"Trust a plateau more than a lone peak. Click to see a row. {map_axes.note(evidence, names)}"
        yield Panel(f"Net P&L by {' and '.join(names)}", note, grid_figures.heatmap(evidence, names))


def _queue_panels(evidence: Evidence, replay: Replay) -> Iterator[Panel]:
    if replay.queues:
        truth = "The row had its exact place" if evidence.has_exact_queues else "The row guessed its place"
        note = (
            f"The same row, run again far back in the queue and at its front. {truth}. Another place brings other "
            "fills, so the true P&L may be below both lines or above them."
        )
        yield Panel("Place in the queue", note, row_figures.queues(replay, evidence.currency), wide=True)


def _cost_panels(evidence: Evidence, replay: Replay) -> Iterator[Panel]:
    for name, curve in (("latency", replay.latency), ("fees", replay.fee)):
        note = f"Each point is the row run again with another {curve['setting']}."
        if len(replay.parts) > 1:
            note += " The instruments keep their proportions, and the value is that of the one furthest from 0."
        yield Panel(f"Net P&L against {name}", note, row_figures.sensitivity(curve, evidence.currency))
    markouts = replay.result.markouts(replay.row)
    note = "The mean gain from a fill's price to the later mid. Above the dotted line it covers the fill's fee."
    for instrument in replay.busiest()[:_INSTRUMENTS_WITH_MARKOUTS]:
        if any((own := of_instrument(markouts, instrument))["lots"].to_pylist()):
            title = "Markouts" if instrument is None else f"Markouts of {instrument}"
            yield Panel(title, note, row_figures.markouts(own, evidence.currency), wide=True)
