"""The page's tables."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any, NamedTuple

import pyarrow.compute as pc

from fxt._ranking import PERIOD_T_STAT
from fxt._report import words
from fxt._report.evidence import FEW_DAYS, Evidence

_MOST_INSTRUMENTS = 30


class Statistic(NamedTuple):
    title: str
    write: Callable[[Any], str]


STATISTICS = {
    "total_pnl_usd": Statistic("Net P&L", words.money),
    "total_fees_usd": Statistic("Fees", words.money),
    "total_funding_usd": Statistic("Funding paid", words.money),
    "max_drawdown_usd": Statistic("Max drawdown", words.money),
    "n_trades": Statistic("Round trips", "{:,}".format),
    "win_rate": Statistic("Win rate", words.percent),
    "n_fills": Statistic("Fills", "{:,}".format),
    "maker_share": Statistic("Lots as maker", words.percent),
    PERIOD_T_STAT: Statistic("t-statistic", words.fixed),
    "t_stat": Statistic("t-statistic of round trips", words.fixed),
    "sharpe_daily": Statistic("Annual Sharpe", words.fixed),
}
_MEANINGS = {
    PERIOD_T_STAT: "The t-statistic is the mean P&L of a day, or of a slice of short data, over its standard error.",
    "t_stat": "The t-statistic is the mean P&L of a round trip over its standard error.",
    "sharpe_daily": "The annual Sharpe ratio is the mean P&L of a day over its standard deviation, scaled to a year.",
}
NO_ANNUAL_SHARPE = f"No annual Sharpe ratio is given, as under {FEW_DAYS} trading days say too little of a year."
# The others are shown for one row at a time.
IN_TABLES = set(STATISTICS) - {"total_funding_usd", "n_fills", "maker_share", "sharpe_daily"}


def statistics_of(evidence: Evidence) -> dict[str, Statistic]:
    """Leaves out the t-statistic that does not rank the rows, what no row has, and what the data is too short for."""
    summary, unused = evidence.summary, {PERIOD_T_STAT, "t_stat"} - {evidence.ranking.by}
    if not evidence.has_annual_figures:
        unused.add("sharpe_daily")
    for name in ("total_funding_usd", "sharpe_daily"):
        if name not in summary.column_names or not pc.any(pc.not_equal(summary[name], 0)).as_py():
            unused.add(name)
    return {name: one for name, one in STATISTICS.items() if name in summary.column_names and name not in unused}


def meanings(evidence: Evidence) -> str:
    """Explains each ratio of return to risk that the tables have."""
    told = [_MEANINGS[name] for name in statistics_of(evidence) if name in _MEANINGS]
    return " ".join(told if evidence.has_annual_figures else [*told, NO_ANNUAL_SHARPE])


def html_table(head: Iterable[str], lines: Iterable[Iterable[str]], chosen: int | None = None) -> str:
    def tags(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f'<tr class="{"chosen" * (k == chosen)}">{tags("td", line)}</tr>' for k, line in enumerate(lines))
    return f'<div class="scroll"><table><thead><tr>{tags("th", head)}</tr></thead><tbody>{body}</tbody></table></div>'


def _table(labels: list[str], lines: Iterable[dict[str, Any]], shown: dict[str, Statistic]) -> str:
    texts = ([line[name] for name in labels] + [one.write(line[name]) for name, one in shown.items()] for line in lines)
    return html_table([*labels, *(one.title for one in shown.values())], texts)


def only_row(evidence: Evidence) -> str:
    table = _table([], [evidence.line], statistics_of(evidence))
    note = f'<p class="note">{escape(meanings(evidence))}</p>'
    return f'<section id="statistics" class="card wide"><h2>Statistics</h2>{note}{table}</section>'


def instruments(parts: list[dict[str, Any]]) -> str:
    """Returns a section with each one's part of the row, or nothing unless there are several."""
    if len(parts) < 2:
        return ""
    note = "P&L and fees add up to the row's. Drawdowns do not, since the instruments fall at different times."
    if len(parts) > _MOST_INSTRUMENTS:
        half, ranked = _MOST_INSTRUMENTS // 2, sorted(parts, key=lambda part: -part["total_pnl_usd"])
        winners = sum(part["total_pnl_usd"] > 0 for part in parts)
        note = f"The {half} best and the {half} worst. {winners:,} of the {len(parts):,} made money."
        parts = ranked[:half] + ranked[-half:]
    table = _table(
        ["instrument"], parts, {name: one for name, one in STATISTICS.items() if name in IN_TABLES - {"t_stat"}}
    )
    heading = f'<h2>By instrument</h2><p class="note">{escape(note)}</p>'
    return f'<section id="instruments" class="card wide">{heading}{table}</section>'


def folds(each: list[dict[str, Any]]) -> str:
    """Returns a section with what each fold of a walk forward chose and made, or nothing."""
    if not each:
        return ""
    chosen = [{choice["name"]: choice["value"] for choice in fold["choices"]} for fold in each]
    writers = {name: words.settings_apart(name, list({own.get(name) for own in chosen})) for name in chosen[0]}
    shown = {name: STATISTICS[name] for name in ("total_pnl_usd", "n_trades")}
    lines = (
        [str(number), words.dates(fold)]
        + [one.write(fold[name]) for name, one in shown.items()]
        + [write(own.get(name)) for name, write in writers.items()]
        for number, (fold, own) in enumerate(zip(each, chosen, strict=True))
    )
    table = html_table(["Fold", "Trading dates tested", *(one.title for one in shown.values()), *writers], lines)
    note = "Each fold chose its row of the grid on earlier days. Choices that jump from fold to fold may be noise."
    return f'<section id="folds" class="card wide"><h2>The folds</h2><p class="note">{note}</p>{table}</section>'
