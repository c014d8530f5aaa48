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
    axis,
    figure,
    floats,
    line,
    log_time,
    points,
    ring,
    time_axis,
    times,
)

SHOWN_FILLS = 40
_MOST_TRIPS = 3000
_MONEY = "%{y:,.2f}"


def equity(curve: pa.Table) -> Figure:
    stamps, values = times(curve["ts"]), curve["equity_usd"].to_numpy()
    fall = values - np.maximum.accumulate(np.maximum(values, 0))
    data = [
        line("Equity", stamps, floats(values), GAIN, hovertemplate=_MONEY),
        line("Drawdown", stamps, floats(fall), LOSS, hovertemplate=_MONEY, yaxis="y2", fill="tozeroy"),
    ]
    data[1] |= {"fillcolor": "rgba(209, 84, 28, 0.18)", "line": {"color": LOSS, "width": 1}}
    x, y = axis("UTC", type="date", anchor="y2"), axis("Equity", domain=[0.3, 1], rangemode="tozero")
    below = axis("Drawdown", domain=[0, 0.24], nticks=4)
    return figure(data, x, y, yaxis2=below, height=400, hovermode="x unified", showlegend=False)


def stored_equity(trades: pa.Table) -> Figure:
    """Stands in for `equity` where only the round trips are left."""
    rows = np.unique(np.linspace(0, len(trades) - 1, _MOST_TRIPS).round().astype(int))
    totals = np.cumsum(trades["pnl_usd"].to_numpy())[rows]
    return equity(pa.table({"ts": trades["exit_ts"].take(rows), "equity_usd": totals}))


def queues(replay: Replay) -> Figure:
    stamps = times(replay.curve["ts"])
    data = [
        line(f"{run['queue_model']} ({run['n_fills']:,} fills)", stamps, floats(run["equity_usd"]), colour)
        | {"hovertemplate": _MONEY}
        for run, colour in zip(replay.queues, (GAIN, ACCENT), strict=True)
    ]
    data[1] |= {"fill": "tonexty", "fillcolor": "rgba(122, 76, 194, 0.08)"}
    return figure(data, axis("UTC", type="date"), axis("Equity", rangemode="tozero"), hovermode="x unified")


def sensitivity(curve: dict[str, Any]) -> Figure:
    """Plots net P&L against a latency or a fee."""
    name, edge = curve["setting"], curve["break_even"]
    values, pnl = ([point[key] for point in curve["points"]] for key in ("value", "total_pnl_usd"))
    is_time = name.endswith("_ns")
    place = log_time if is_time else float
    marker = {"size": 6, "color": [GAIN if amount > 0 else LOSS for amount in pnl]}
    hover = {"text": [words.setting(name, value) for value in values], "hovertemplate": "%{text}: " + _MONEY}
    data = [line("Net P&L", list(map(place, values)), pnl, MUTED, mode="lines+markers", marker=marker, **hover)]
    data[0]["showlegend"] = False
    if curve["current"] in values:
        assumed = f"Assumed: {words.cost(name, curve['current'])}"
        data.append(ring(assumed, place(curve["current"]), pnl[values.index(curve["current"])]))
    if edge is not None:
        dashes = {"line": {"color": INK, "width": 1, "dash": "dash"}, "hoverinfo": "skip"}
        data.append(
            line(f"Break-even: {words.cost(name, edge)}", [place(edge)] * 2, [min(pnl), max(pnl)], INK) | dashes
        )
    x = time_axis("Latency", values) if is_time else axis(name, zeroline=False)
    return figure(data, x, axis("Net P&L", rangemode="tozero"), showlegend=True)


def fill_window(total: int, first: int | None = None, count: int = SHOWN_FILLS) -> range:
    """By default the middle of the fills, which nobody chose for how it looks."""
    first = max(0, (total - count) // 2) if first is None else first
    return range(total)[first:][:count]


def fills(replay: Replay, instrument: str | None, shown: pa.Table) -> Figure:
    """Plots against events, since a clock would squeeze each burst of them into one column."""
    events = shown["event"].to_pylist() or [0, replay.events(instrument)]
    margin = max(20, (events[-1] - events[0]) // 30)
    touches = replay.touches(instrument, events[0] - margin, events[-1] + margin)
    x, step = touches["event"].to_pylist(), {"color": MUTED, "width": 1, "shape": "hv"}
    data = [
        line("Bid", x, floats(touches["bid"]), MUTED, line=step, showlegend=False, hoverinfo="skip"),
        line("Bid and ask", x, floats(touches["ask"]), MUTED, line=step, hoverinfo="skip", fill="tonexty"),
    ]
    data[1]["fillcolor"] = "rgba(169, 179, 193, 0.25)"
    for side, colour, symbol in (("buy", GAIN, "triangle-up"), ("sell", LOSS, "triangle-down")):
        for liquidity, variant in (("taker", ""), ("maker", "-open")):
            own = shown.filter((pc.field("side") == side) & (pc.field("liquidity") == liquidity))
            details = zip(times(own["ts"], "us"), own["qty"].to_pylist(), own["position"].to_pylist(), strict=True)
            texts = [f"{stamp}<br>{side} {qty}, to a position of {position}" for stamp, qty, position in details]
            marker = {"symbol": symbol + variant, "color": colour, "size": 9, "line": {"width": 1.5 if variant else 0}}
            hover = {"text": texts, "hovertemplate": "%{text}<br>at %{y}"}
            if texts:
                name = f"{side.capitalize()}, {liquidity}"
                data.append(points(name, own["event"].to_pylist(), floats(own["price"]), marker, **hover))
    ticks = touches.take(np.unique(np.linspace(0, len(touches) - 1, 7).round().astype(int)))
    stamps = ["<br>".join(reversed(stamp.split())) for stamp in times(ticks["ts"], "s")]
    across = axis("Events, evenly spaced (UTC)", tickvals=ticks["event"].to_pylist(), ticktext=stamps, zeroline=False)
    return figure(data, across, axis("Price", tickformat=",~f", zeroline=False), height=380, showlegend=True)


def markouts(table: pa.Table) -> Figure:
    data = []
    for liquidity, colour in (("maker", ACCENT), ("taker", GAIN)):
        own = table.filter((pc.field("liquidity") == liquidity) & (pc.field("lots") > 0)).to_pydict()
        if not own["lots"]:
            continue
        x = list(map(log_time, own["horizon_ns"]))
        counts = zip(own["horizon_ns"], own["markout_ticks"], own["fills"], strict=True)
        texts = [
            f"{words.duration(ns)}: {words.fixed(ticks)} ticks over {count:,} fills" for ns, ticks, count in counts
        ]
        hover = {"text": texts, "hovertemplate": "%{text}<br>" + _MONEY + " per lot"}
        data.append(
            line(f"{liquidity.capitalize()} fills", x, own["markout_usd"], colour, mode="lines+markers", **hover)
        )
        dots = {"color": colour, "width": 1, "dash": "dot"}
        data.append(line(f"{liquidity.capitalize()} fee", x, own["fee_usd"], FAINT, line=dots, hovertemplate=_MONEY))
    across = time_axis("Time after the fill", table["horizon_ns"].to_pylist())
    return figure(data, across, axis("Gain per lot, before fees", rangemode="tozero"), showlegend=True)
