"""Describes market data: its books, days, gaps and latency, and all that loading assumes or drops."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fxt._cli import loading
from fxt._dataset import inspect_files
from fxt._display import counted, table_text

_SHOWN_ROWS = 40
_TIMES = {"crossed": "Locked or crossed", "one_sided": "Without a bid or an ask", "halted": "Halted"}
_COUNTS = {
    "gaps": "Records after a gap in the feed",
    "out_of_order": "Records out of order",
    "unmatched_orders": "Records that fit no order",
    "crossed_levels_removed": "Levels whose delete was missed",
    "off_book_trades": "Trades far from the book",
    "unreliable_ts_recv": "Events with an unreliable ts_recv",
    "negative_latencies": "Events received before they happened",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="PATH", help="Market files, folders or globs.")
    parser.add_argument("--json", action="store_true", help="Print the whole report as JSON.")
    loading.add_load_arguments(parser)


def execute(options: argparse.Namespace) -> None:
    report = inspect_files(options.data, **loading.load_options(options))
    print(json.dumps(report, indent=2) if options.json else "\n\n".join(_sections(report)))


def _sections(report: Mapping[str, Any]) -> Iterator[str]:
    yield _table("Files", report["sources"], ["name", "format", "schema", "records"])
    if report["skipped_files"]:
        yield _table("Skipped", report["skipped_files"], ["path", "reason"])
    yield _table("Books", report["books"], ["instrument", "records"], report["book_count"])
    if "events" not in report:
        yield "Pick one book with --instrument to see its days, gaps and latency."
        return
    days = [day | {name: day[name][11:19] for name in ("first", "last")} for day in report["days"]]
    title = f"{report['symbol'] or 'The book'}: {counted(report['events'], 'event')}, depth {report['depth']}"
    columns = ["date", "symbol", "events", "trades", "first", "last", "crossed_seconds", "longest_silence_seconds"]
    yield _table(f"{title}. Days, with times in UTC", days, columns)
    if report["funding"]:
        yield _table("Funding", report["funding"], ["ts", "rate"])
    yield _facts("Quality", _quality(report))
    yield _facts("Assumed", report["assumed"])
    yield _facts("Dropped", {reason: counted(n, "record") for reason, n in report["dropped"].items() if n})


def _quality(report: Mapping[str, Any]) -> dict[str, str]:
    latency, missing = report["feed_latency_us"], report["missing_weekdays"]
    facts = {
        "Feed latency": ", ".join(f"{name} {latency[name]:,.1f} us" for name in ("min", "median", "p99", "max"))
        if latency
        else "not in the data",
        "Trades without a side": f"{report['trades_without_side']:,} of {report['trades']:,}",
        "Weekdays without events": ", ".join(missing[:_SHOWN_ROWS]) + ", ..." * (len(missing) > _SHOWN_ROWS) or "none",
        "Longest silence": f"{report['longest_silence_seconds']:,.3f} s",
    }
    facts |= {label: f"{report[f'{name}_seconds']:,.3f} s" for name, label in _TIMES.items()}
    facts |= {label: f"{report[name]:,}" for name, label in _COUNTS.items()}
    if report["stopped_at_max_events"]:
        facts["Read to the end"] = "no, because of --max-events"
    return facts


def _printable(text: str) -> str:
    """Keeps a file's text from steering the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _facts(title: str, facts: Mapping[str, str]) -> str:
    width = max(map(len, facts), default=0)
    lines = [_printable(f"  {name:<{width}}  {text}") for name, text in facts.items()]
    return "\n".join([title, *(lines or ["  nothing"])])


def _table(title: str, rows: Sequence[Mapping[str, Any]], names: Sequence[str], total: int = 0) -> str:
    import pyarrow as pa

    def cell(row: Mapping[str, Any], name: str) -> Any:
        value = row.get(name)
        if name.endswith("_seconds"):
            return float(row[name])
        if name in ("name", "path") and len(row[name]) > 60:  # the end of a path says most
            value = "..." + row[name][-57:]
        return _printable(value) if isinstance(value, str) else value

    shown = pa.table({name: [cell(row, name) for row in rows[:_SHOWN_ROWS]] for name in names})
    lines = [_printable(title), *(f"  {line}" for line in table_text(shown).splitlines())]
    if (more := max(total, len(rows)) - len(shown)) > 0:
        lines.append(f"  and {more:,} more (see --json)")
    return "\n".join(lines)
