"""The figures of one row."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._report import words
from fxt._report.evidence import Replay
from fxt._report.style import (
    ACCENT,
    FAINT,
    GAIN,
    INK,
    LOSS,
    MUTED,
    Figure,
    amounts,
    axis,
    figure,
    in_currency,
    line,
    log_time,
    ring,
    time_axis,
    times,
)

_MOST_TRIPS = 3000


def equity(curve: pa.Table, currency: str | None) -> Figure:
    stamps, values = times(curve["ts"]), curve["equity_usd"].to_numpy()
    fall = values - np.maximum.accumulate(np.maximum(values, 0))
    data = [
        line("Equity", stamps, [], GAIN) | amounts(values),
        line("Drawdown", stamps, [], LOSS, yaxis="y2", fill="tozeroy") | amounts(fall),
    ]
    data[1] |= {"fillcolor": "rgba(209, 84, 28, 0.18)", "line": {"color": LOSS, "width": 1}}
    x, y = (
        axis("UTC", type="date", anchor="y2"),
        axis(in_currency("Equity", currency), domain=[0.3, 1], rangemode="tozero"),
    )
    below = axis("Drawdown", domain=[0, 0.24], nticks=4)
    return figure(data, x, y, yaxis2=below, height=400, hovermode="x unified", showlegend=False)


def stored_equity(trades: pa.Table, currency: str | None) -> Figure:
    """Stands in for `equity` where only the round trips are left."""
    rows = np.unique(np.linspace(0, len(trades) - 1, _MOST_TRIPS).round().astype(int))
    totals = np.cumsum(trades["pnl_usd"].to_numpy())[rows]
    return equity(pa.table({"ts": trades["exit_ts"].take(rows), "equity_usd": totals}), currency)


def clicked_equity(period: str, currency: str | None) -> Figure:
    """Is what browser/row.js fills in, with the report's row behind the one that was clicked."""
    hover = {"hovertemplate": "%{x}: about %{y:,.3~r}"}
    data = [line("The report's row", [], [], MUTED, **hover), line("This row", [], [], GAIN, **hover)]
    x, y = axis(period, zeroline=False), axis(in_currency("Equity", currency), rangemode="tozero")
    return figure(data, x, y, height=260)


def queues(replay: Replay, currency: str | None) -> Figure:
    stamps = times(replay.curve["ts"])
    data = [
        line(f"{run['queue_model']} ({run['n_fills']:,} fills)", stamps, [], colour) | amounts(run["equity_usd"])
        for run, colour in zip(replay.queues, (GAIN, ACCENT), strict=True)
    ]
    return figure(
        data, axis("UTC", type="date"), axis(in_currency("Equity", currency), rangemode="tozero"), hovermode="x unified"
    )


def sensitivity(curve: dict[str, Any], currency: str | None) -> Figure:
    """Plots net P&L against a latency or a fee."""
    name, edge = curve["setting"], curve["break_even"]
    values, pnl = ([point[key] for point in curve["points"]] for key in ("value", "total_pnl_usd"))
    is_time = name.endswith("_ns")
    place = log_time if is_time else float
    marker = {"size": 6, "color": [GAIN if amount > 0 else LOSS for amount in pnl]}
    texts = [f"{words.setting(name, value)}: {words.money(amount)}" for value, amount in zip(values, pnl, strict=True)]
    hover = {"text": texts, "hovertemplate": "%{text}"}
    data = [line("Net P&L", list(map(place, values)), pnl, MUTED, mode="lines+markers", marker=marker, **hover)]
    data[0]["showlegend"] = False
    if curve["current"] in values:
        assumed = f"Assumed: {words.cost(name, curve['current'], 4)}"
        data.append(ring(assumed, place(curve["current"]), pnl[values.index(curve["current"])]))
    if edge is not None:
        dashes = {"line": {"color": INK, "width": 1, "dash": "dash"}, "hoverinfo": "skip"}
        data.append(
            line(f"Break-even: {words.cost(name, edge)}", [place(edge)] * 2, [min(pnl), max(pnl)], INK) | dashes
        )
    x = time_axis("Latency", values) if is_time else axis(name, zeroline=False)
    return figure(data, x, axis(in_currency("Net P&L", currency), rangemode="tozero"), showlegend=True)


def markouts(table: pa.Table, currency: str | None) -> Figure:
    data = []
    for liquidity, colour in (("maker", ACCENT), ("taker", GAIN)):
        own = table.filter((pc.field("liquidity") == liquidity) & (pc.field("lots") > 0)).to_pydict()
        if not own["lots"]:
            continue
        x = list(map(log_time, own["horizon_ns"]))
        counts = zip(own["horizon_ns"], own["markout_ticks"], own["fills"], own["markout_usd"], strict=True)
        texts = [
            f"{words.duration(ns)}: {words.fixed(ticks)} ticks over {count:,} fills<br>{words.money(gain)} per lot"
            for ns, ticks, count, gain in counts
        ]
        hover = {"text": texts, "hovertemplate": "%{text}"}
        data.append(
            line(f"{liquidity.capitalize()} fills", x, own["markout_usd"], colour, mode="lines+markers", **hover)
        )
        dots = {"color": colour, "width": 1, "dash": "dot"}
        data.append(line(f"{liquidity.capitalize()} fee", x, [], FAINT, line=dots) | amounts(own["fee_usd"]))
    across = time_axis("Time after the fill", table["horizon_ns"].to_pylist())
    return figure(
        data, across, axis(in_currency("Gain per lot, before fees", currency), rangemode="tozero"), showlegend=True
    )
