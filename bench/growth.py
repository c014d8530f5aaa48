"""How a call's time and the host's memory grow with ten times the events, the rows or the days."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from bench import markets
from bench.measure import LOADING_EVENTS
from bench.workloads import WORKLOADS

POLICIES = ("grid", "bands", "lean", "pair")
EVENTS, DAYS = 400_000, 4
ROWS = {"cpu": 64, "cuda": 16_384}
# What each case multiplies the rows, the events and the days by.
CASES = {"events": (1, 10, 1), "rows": (10, 1, 1), "days": (1, 10, 10)}


def run(device: str) -> dict[str, dict[str, dict[str, float]]]:
    """Print and return each case's time and peak memory, over those of the small call."""
    figures: dict[str, dict[str, dict[str, float]]] = {name: {} for name in POLICIES}
    for name, cases in figures.items():
        small = _in_a_process(name, device, (1, 1, 1))
        for case, factors in CASES.items():
            large = _in_a_process(name, device, factors)
            cases[case] = {"time": large[0] / small[0], "memory": large[1] / small[1]}
        ratios = (f"{case} {each['time']:.1f}x, {each['memory']:.1f}x" for case, each in cases.items())
        print(f"{'growth':<11} {name}: time and memory with ten times the", "; ".join(ratios), flush=True)
    return figures


def _in_a_process(name: str, device: str, factors: tuple[int, int, int]) -> tuple[float, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, name, device, *factors).result()


def _measure(name: str, device: str, rows: int, events: int, days: int) -> tuple[float, int]:
    """Return the least seconds of two calls, and what they and their market add to the peak."""
    workload = replace(next(each for each in WORKLOADS if each.name == name), days=DAYS * days)
    grid = workload.rows(ROWS[device.partition(":")[0]] * rows)
    workload.run(markets.synthetic(LOADING_EVENTS, workload.days, workload.instruments), grid, device)
    Path("/proc/self/clear_refs").write_text("5")  # which starts the peak again
    before, seconds = _peak(), []
    data = markets.synthetic(EVENTS * events, workload.days, workload.instruments)
    for _ in range(2):
        began = time.perf_counter()
        workload.run(data, grid, device).summary  # noqa: B018
        seconds.append(time.perf_counter() - began)
    return min(seconds), _peak() - before


def _peak() -> int:
    """Return this process's own. That of getrusage may be its parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
