"""Fills and resting orders over the bid and ask."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._report import fill_steps
from fxt._report.evidence import Replay, of_instrument
from fxt._report.style import FAINT, GAIN, INK, LOSS, MUTED, Figure, axis, figure, line, points, ring, times

SHOWN_FILLS = 40
_MOST_STEPS, _STEPS_BEYOND, _MOST_PRICES = 20_000, 10, 8
_SIDES = (("buy", GAIN, "triangle-up"), ("sell", LOSS, "triangle-down"))


def decimals(tick_size: float) -> int:
    return max(0, -int(Decimal(repr(tick_size)).normalize().as_tuple().exponent))


def _traces() -> list[dict[str, Any]]:
    """Returns them without their points. `meta` says which those are."""
    quiet, stairs = {"hoverinfo": "skip"}, {"color": FAINT, "width": 1, "shape": "hv"}
    data = [
        line("Bid", [], [], FAINT, line=stairs, meta={"book": "bid"}, showlegend=False, **quiet),
        line("Bid and ask", [], [], FAINT, line=stairs, meta={"book": "ask"}, **quiet),
    ]
    for side, colour, _ in _SIDES:
        for is_stop, name in ((False, f"Resting {side}"), (True, f"Stop {side}")):
            drawn = {"color": colour, "width": 4, "dash": "dot" if is_stop else "solid"}
            ends = {"mode": "lines+markers", "marker": {"symbol": "line-ns-open", "size": 7, "color": colour}}
            meta = {"orders": side, "is_stop": is_stop}
            data.append(line(name, [], [], colour, line=drawn, opacity=0.6, meta=meta, **ends, **quiet))
    for side, colour, symbol in _SIDES:
        for liquidity, variant in (("taker", ""), ("maker", "-open")):
            marker = {"symbol": symbol + variant, "color": colour, "size": 10, "line": {"width": 1.5 if variant else 0}}
            more = {"meta": {"fills": side, "liquidity": liquidity}, "hovertemplate": "%{text}<extra></extra>"}
            data.append(points(f"{side.capitalize()}, {liquidity}", [], [], marker, cliponaxis=False, **more))
    dashes = {"color": MUTED, "width": 1, "dash": "dash"}
    return [*data, line("Left out", [], [], MUTED, line=dashes, meta={"gaps": True}, **quiet)]


def _figure(data: list[dict[str, Any]], across: dict[str, Any], up: dict[str, Any], **more: Any) -> Figure:
    x = axis("Changes, evenly spaced (UTC)", zeroline=False, **across)
    return figure(data, x, axis("Price", zeroline=False, **up), showlegend=True, **more)


def empty() -> Figure:
    """Is what browser/fill_plot.js fills in. Under the prices it has the position, or a number of the state."""
    stairs = {"color": INK, "width": 1, "shape": "hv"}
    below = line("", [], [], INK, line=stairs, yaxis="y2", meta={"state": True}, hoverinfo="y", showlegend=False)
    below["marker"] = {"color": INK, "size": 5}
    chosen: dict[str, Any] = ring("This fill", None, None) | {"meta": {"chosen": True}, "showlegend": False}
    chosen["marker"]["size"] = 20
    y2 = axis(domain=[0, 0.2], tickformat=",.6~g", fixedrange=True, zeroline=False)
    up = {"domain": [0.26, 1], "fixedrange": True}
    return _figure([*_traces(), below, chosen], {"anchor": "y2", "tickangle": 0}, up, yaxis2=y2, height=480)


def window(total: int, first: int | None, count: int) -> range:
    """By default the middle of the fills, which nobody chose for how it looks."""
    first = max(0, (total - count) // 2) if first is None else first
    return range(total)[first:][:count]


def fills(replay: Replay, instrument: str | None, first: int | None, count: int) -> Figure:
    every = of_instrument(replay.result.fills(replay.row), instrument)
    if not (chosen := window(len(every), first, count)):
        return _figure([], {}, {})
    orders = of_instrument(replay.result.orders(replay.row), instrument)
    steps = fill_steps.around(replay, instrument, every, orders, np.array(chosen), max(_MOST_STEPS, 20 * len(chosen)))
    places = steps.fills["step"].to_numpy()
    x = np.arange(len(steps.ts))[max(0, places.min() - _STEPS_BEYOND) : places.max() + _STEPS_BEYOND + 1]
    data = [trace | _points(trace["meta"], steps, x, chosen) for trace in _traces()]
    prices = np.array([price for trace in data for price in trace["y"]], float)
    low, high = np.nanmin(prices), np.nanmax(prices)
    gaps = np.intersect1d(steps.gaps, x)
    data[-1] |= _segments(gaps, gaps, np.full(len(gaps), low), np.full(len(gaps), high))

    # Plotly chooses the ticks anew at each zoom, and each step's number is written as its time.
    stamps = times(pa.array(steps.ts[x], pa.timestamp("ns")), "ns")
    aliases = {str(step): "<br>".join(reversed(stamp.split())) for step, stamp in zip(x, stamps, strict=True)}
    across = {
        "labelalias": aliases,
        "tickformat": "d",
        "nticks": 5,
        "minallowed": x[0] - 0.4,
        "maxallowed": x[-1] + 0.4,
    }
    apart = steps.tick_size * _round_count((high - low) / steps.tick_size / _MOST_PRICES)
    up = {"tick0": 0, "dtick": apart, "tickformat": f",.{decimals(steps.tick_size)}f"}
    return _figure([trace for trace in data if trace["x"]], across, up, height=380)


def _round_count(least: float) -> int:
    power = 10 ** int(math.log10(max(1, least)))
    return int(next(power * factor for factor in (1, 2, 4, 10) if power * factor >= least))


def _segments(x0: Any, x1: Any, y0: Any, y1: Any) -> dict[str, list[Any]]:
    def apart(firsts: Any, lasts: Any) -> list[Any]:
        return [end for pair in zip(firsts.tolist(), lasts.tolist(), strict=True) for end in (*pair, None)]

    return {"x": apart(x0, x1), "y": apart(y0, y1)}


def _points(meta: dict[str, Any], steps: fill_steps.Steps, x: fill_steps.Ints, chosen: range) -> dict[str, Any]:
    if "book" in meta:
        prices = getattr(steps, meta["book"])[x].tolist()
        return {"x": x.tolist(), "y": [None if math.isnan(price) else price for price in prices]}
    if "orders" in meta:
        wanted = (pc.field("side") == meta["orders"]) & (pc.field("is_stop") == meta["is_stop"])
        own = steps.resting.filter(wanted & (pc.field("last") > x[0]) & (pc.field("first") < x[-1]))
        first, last, price = (own[name].to_numpy() for name in ("first", "last", "price"))
        return _segments(first.clip(x[0] - 1), last.clip(max=x[-1] + 1), price, price)  # these run off the plot
    if "fills" in meta:
        own = steps.fills.append_column("number", [np.array(chosen)])
        own = own.filter((pc.field("side") == meta["fills"]) & (pc.field("liquidity") == meta["liquidity"]))
        texts = [
            f"Fill {one['number'] + 1:,}, {stamp}<br>{one['side']} {one['qty']:,} at "
            f"{one['price']:,.{decimals(steps.tick_size)}f}, to a position of {one['position']:,}"
            for one, stamp in zip(
                own.select(["number", "side", "qty", "price", "position"]).to_pylist(),
                times(own["ts"], "ns"),
                strict=True,
            )
        ]
        return {"x": own["step"].to_pylist(), "y": own["price"].to_pylist(), "text": texts}
    return {}
