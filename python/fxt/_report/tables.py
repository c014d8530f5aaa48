"""The page's tables."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from fxt._ranking import PERIOD_T_STAT
from fxt._report import words
from fxt._report.evidence import Evidence

_BEST_ROWS, _MOST_INSTRUMENTS = 10, 30
STATISTICS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "total_pnl_usd": ("Net P&L", words.money),
    "total_fees_usd": ("Fees", words.money),
    "max_drawdown_usd": ("Max drawdown", words.money),
    "n_trades": ("Round trips", "{:,}".format),
    "win_rate": ("Win rate", words.percent),
    PERIOD_T_STAT: ("t-statistic", words.fixed),
    "t_stat": ("t-statistic of round trips", words.fixed),
    "sharpe_daily": ("Annual Sharpe, from days", words.fixed),
}


def html_table(head: Iterable[str], lines: Iterable[Iterable[str]], chosen: int | None = None) -> str:
    def tags(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f'<tr class="{"chosen" * (k == chosen)}">{tags("td", line)}</tr>' for k, line in enumerate(lines))
    return f'<div class="scroll"><table><thead><tr>{tags("th", head)}</tr></thead><tbody>{body}</tbody></table></div>'


def _statistics(labels: list[str], lines: Iterable[dict[str, Any]], unused: set[str], chosen: int | None = None) -> str:
    shown = {name: column for name, column in STATISTICS.items() if name not in unused}
    texts = (
        [words.setting(name, line[name]) for name in labels] + [write(line[name]) for name, (_, write) in shown.items()]
        for line in lines
    )
    return html_table([*labels, *(title for title, _ in shown.values())], texts, chosen)


def best_rows(evidence: Evidence) -> str:
    rows = list(dict.fromkeys([*evidence.ranking.order[:_BEST_ROWS].tolist(), evidence.row]))
    lines = (evidence.summary.slice(row, 1).to_pylist()[0] for row in rows)
    unused = {PERIOD_T_STAT, "t_stat"} - {evidence.ranking.by}
    title = "<h2>Statistics</h2>"
    if len(evidence.summary) > 1:
        title = (
            f'<h2>The best rows</h2><p class="note">By t-statistic. A row comes last unless it has '
            f"{evidence.ranking.needed}. Picked as the best, they all look better than they are likely to do again.</p>"
        )
    return title + _statistics(["cell", *evidence.axes], lines, unused, rows.index(evidence.row))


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
    table = _statistics(["instrument"], parts, unused={"t_stat"})
    heading = f'<h2>By instrument</h2><p class="note">{escape(note)}</p>'
    return f'<section id="instruments" class="card wide">{heading}{table}</section>'
