"""The rate of `grid` against the number of backtests. `python -m bench.scaling FIGURES.json PLOT.svg` draws it."""

import json
import sys
import time
from pathlib import Path

import fxt
from bench import markets
from bench.measure import LOADING_EVENTS
from bench.workloads import WORKLOADS

EVENTS = 1_000_000
MOST_BACKTESTS = {"cpu": 4**6, "cuda": 4**10}


def run(device: str) -> dict[str, dict[int, float]]:
    """Print and return each device's backtest-events a second, for each power of four."""
    grid, rates = WORKLOADS[0], {}
    with fxt.synthetic(EVENTS, progress=False) as data:
        for each in dict.fromkeys((device, "cpu")):
            kind = each.partition(":")[0]
            for count in (1, 4096):  # few rows and many have a kernel each
                grid.run(markets.head(data, LOADING_EVENTS), grid.rows(count), each)
            rates[kind] = curve = dict[int, float]()
            count = 1
            while count <= MOST_BACKTESTS[kind]:
                rows, began = grid.rows(count), time.perf_counter()
                grid.run(data, rows, each).summary  # noqa: B018
                curve[count] = count * EVENTS / (time.perf_counter() - began)
                count *= 4
            print(f"scaling  fxt {each:<8}", "; ".join(f"{n:,}: {rate / 1e9:.3g}" for n, rate in curve.items()), "G/s")
    return rates


def draw(figures: Path, plot: Path) -> None:
    """Plot the curves in a file that `python -m bench --json` wrote."""
    from matplotlib.figure import Figure

    report = json.loads(figures.read_text())
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for kind, curve in report["workloads"]["scaling"].items():
        label = report["machine"]["cpu"] if kind == "cpu" else report["machine"]["gpu"].split(",")[0]
        axes.loglog([int(count) for count in curve], [rate / 1e9 for rate in curve.values()], marker="o", label=label)
    axes.set(xlabel=f"Backtests in one call, over {EVENTS:,} events", ylabel="G backtest-events a second")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1]), Path(sys.argv[2]))
