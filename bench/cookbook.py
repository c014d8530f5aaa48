"""The cookbook's strategies as they are written there, each beside the workload that is most like it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import fxt
from bench import markets, measure, recipes
from bench.workloads import WORKLOADS, Workload, no_alphas, scattered

CPU_SIZE = {"backtests": 256, "events": 1_000_000, "days": 5}
GPU_SIZE = {"backtests": 65_536, "events": 2_000_000, "days": 10}
LEAST_SHARE = 0.25

# Each recipe's nearest workload, and the ranges from which its rows are drawn.
RECIPES: dict[str, tuple[str, dict[str, tuple[float, float]]]] = {
    "Forecast": ("bands", {"margin": (1, 2)}),
    "Stops": ("bands", {"trail": (25, 100), "max_seconds": (300, 900)}),
    "VwapReversion": ("bands", {"window": (600, 3600), "band": (2, 3)}),
    "Breakout": ("bands", {"range_seconds": (1800, 3600)}),
    "Twap": ("bands", {"duration": (900, 3600)}),
    "Network": ("bands", {"entry": (1.5, 3)}),
    "Fade": ("bands", {"band_bps": (0.5, 2), "halflife": (30, 120)}),
    "GlftMaker": ("lean", {"gamma": (0.01, 0.2), "k": (1.5, 3)}),
    "QueueMaker": ("lean", {"share": (0.3, 0.5), "front": (1, 20)}),
    "GridMaker": ("ladder", {"half_spread": (0.5, 1.5), "skew": (0.1, 0.5)}),
    "Hedged": ("pair", {"edge_bps": (0.5, 2), "halflife": (15, 60)}),
    "LeadLag": ("pair", {"window": (0.25, 1), "hold": (2, 10)}),
}


def run(device: str) -> dict[str, dict[str, float]]:
    """Print and return each recipe's rate, and its share of the nearest workload's on the same market."""
    figures = {}
    size: dict[str, Any] = CPU_SIZE if device == "cpu" else GPU_SIZE
    for nearest in (replace(w, **size) for w in WORKLOADS if w.name in {name for name, _ in RECIPES.values()}):
        reference, _ = _time(nearest, device)
        for name in (name for name, (like, _) in RECIPES.items() if like == nearest.name):
            rate, fills = _time(workload_of(name, nearest), device)
            figures[name] = {"rate": rate, "share": rate / reference, "fills_per_event": fills}
            short = "" if rate >= LEAST_SHARE * reference else ", which is too slow"
            line = f"{rate / 1e9:9.4f} G/s  1 fill in {1 / fills:,.0f}; {rate / reference:.2f} of {nearest.name}{short}"
            print(f"{'cookbook':<11} {name:<14}{line}", flush=True)
    return figures


def workload_of(name: str, nearest: Workload) -> Workload:
    """Return a recipe at another workload's size. It must fill at least once a day."""
    limits = {"max_lots": 10} if name.endswith("Maker") else {}
    options: Callable[[Any], dict[str, Any]] = _forecast if name == "Forecast" else lambda data: limits
    own = replace(nearest, name=name, policy=recipes.recipe(name), alphas=no_alphas, options=options)
    names = ("leader", "laggard") if name == "LeadLag" else own.instruments
    return replace(own, rows=scattered(**RECIPES[name][1]), events_per_fill=own.events // own.days, instruments=names)


def _time(workload: Workload, device: str) -> tuple[float, float]:
    with markets.closing(markets.synthetic(workload.events, workload.days, workload.instruments)) as data:
        workload.options(data)  # so that making a column is not timed
        timing, _, fills = measure.time_fxt(workload, data, workload.rows(workload.backtests), device)
    return timing.rate, fills


@functools.lru_cache(3)
def _forecast(data: fxt.Dataset) -> dict[str, Any]:
    names = recipes.names_of("Forecast")
    flow, move = names["flow"], names["move"]
    return {"columns": {"forecast": names["order_flow"](data) * (flow @ move) / (flow @ flow)}}
