"""Plots of live against simulated fills."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt import _agreement
from fxt._candidates import ASSUMED, FIRST, HELD_OUT
from fxt._report import words
from fxt._report.calibration_words import Fit, model_name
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
    label,
    line,
    log_time,
    points,
    ring,
    time_axis,
    times,
)

_MOST_POINTS = 3000
_SOURCES = (("live", "Live", INK), ("sim", "Simulated", GAIN))
_DASHES = {"color": FAINT, "width": 1, "dash": "dash"}
_ERROR_EDGES = [10**power for power in (3, 6, 8, 9, 10)]
_ERROR_NAMES = ["< 1 ms", "< 100 ms", "< 1 s", "< 10 s", "≥ 10 s"]


def _sample(count: int) -> Any:
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int))


def _bars(name: str, x: list[str], y: list[Any], colour: Any) -> dict[str, Any]:
    return {"type": "bar", "name": name, "x": x, "y": y, "marker": {"color": colour}}


def running_total(orders: pa.Table, column: str, title: str) -> Figure:
    """Adds up a column of each source, in the order that the orders were sent."""
    rows = _sample(len(orders))
    stamps = times(orders["ts_sent"].take(rows))
    data = [
        line(name, stamps, floats(np.cumsum(orders[f"{source}_{column}"].to_numpy())[rows]), colour)
        for source, name, colour in _SOURCES
    ]
    data[1]["line"]["dash"] = "dot"  # or it would hide a line that it matches
    (cut,) = times(orders.filter(pc.field("part") == HELD_OUT)["ts_sent"][:1])
    divider = {"type": "line", "x0": cut, "x1": cut, "y0": 0, "y1": 1, "yref": "paper", "line": _DASHES}
    x, y = axis("Sent (UTC)", type="date"), axis(title, rangemode="tozero")
    return figure(data, x, y, shapes=[divider], hovermode="x unified")


def waits(orders: pa.Table) -> Figure:
    """Plots each order's time to its first fill. One that never fills lies on the edge."""
    filled = orders.filter((pc.field("live_filled") > 0) | (pc.field("sim_filled") > 0))
    shown = filled.take(_sample(len(filled)))
    live, sim = (
        np.maximum(0, pc.subtract(shown[f"{source}_ts"], shown["ts_sent"]).cast(pa.int64()).to_numpy())
        for source in _agreement.SOURCES
    )
    known = [wait for wait in (*live, *sim) if not np.isnan(wait)] or [0]
    least, never = log_time(min(known)), log_time(max(known)) + 0.5
    x, y = (np.array([never if np.isnan(wait) else log_time(wait) for wait in own]) for own in (live, sim))
    ids = np.array([f"order {label(order)}" for order in shown["order_id"].to_pylist()])
    data = [line("Equal", [least, never], [least, never], FAINT, line=_DASHES, showlegend=False, hoverinfo="skip")]
    for name, own, colour in (
        ("Both", ~np.isnan(live + sim), GAIN),
        ("Simulated only", np.isnan(live), LOSS),
        ("Live only", np.isnan(sim), ACCENT),
    ):
        marker = {"color": colour, "size": 6, "opacity": 0.55}
        data.append(points(name, floats(x[own]), floats(y[own]), marker, text=ids[own].tolist(), hoverinfo="text"))
    axes = [time_axis(title, known) for title in ("Live", "Simulated")]
    for own_axis in axes:
        own_axis["tickvals"].append(never)
        own_axis["ticktext"].append("never")
    return figure(data, axes[0], axes[1], showlegend=True)


def time_errors(orders: pa.Table) -> Figure:
    errors = _agreement.time_errors(orders)
    errors, middle = errors[~np.isnan(errors)], len(_ERROR_EDGES)
    places = middle + np.sign(errors).astype(int) * np.digitize(np.abs(errors), _ERROR_EDGES)
    names = [*(f"{name} early" for name in reversed(_ERROR_NAMES)), "same", *(f"{name} late" for name in _ERROR_NAMES)]
    colours = [LOSS] * middle + [GAIN] + [ACCENT] * middle
    counts = np.bincount(places, minlength=len(names)).tolist()
    return figure([_bars("Orders", list(map(label, names)), counts, colours)], axis(), axis("Orders"), showlegend=False)


def markouts(orders: pa.Table) -> Figure:
    horizons = list(_agreement.HORIZONS)
    data = [
        _bars(name, horizons, [_agreement.markout(orders, source, horizon) for horizon in horizons], colour)
        for source, name, colour in _SOURCES
    ]
    return figure(data, axis("Time after the fill"), axis("Ticks per lot"))


def candidates(fit: Fit) -> Figure:
    """Plots the first part's agreement against the latency, with a line for each model."""
    lines = fit.table.filter(pc.field("part") == FIRST).sort_by("latency_ns").to_pylist()
    chosen, names = fit.line(FIRST), sorted(set(map(model_name, lines)), reverse=True)
    data: list[dict[str, Any]] = []
    for name, colour in zip(names, itertools.cycle((GAIN, ACCENT, FAINT, MUTED, LOSS, INK))):
        for swept in (True, False):
            own = [one for one in lines if model_name(one) == name and (one["arrivals"] == ASSUMED) == swept]
            x, y = [log_time(one["latency_ns"]) for one in own], [one["agreement"] for one in own]
            hover = {"text": [words.duration(one["latency_ns"]) for one in own], "hovertemplate": "%{text}: %{y:.1%}"}
            shared = {"legendgroup": name, "showlegend": all(trace["name"] != name for trace in data), **hover}
            if len(own) > 1:
                data.append(line(name, x, y, colour, **shared))
            elif own:
                data.append(points(name, x, y, {"color": colour, "size": 8, "symbol": "diamond"}, **shared))
    data.append(ring("Chosen", log_time(chosen["latency_ns"]), chosen["agreement"]))
    across = time_axis("Latency", [one["latency_ns"] for one in lines])
    return figure(data, across, axis("Agreement", tickformat=".0%"), showlegend=True)
