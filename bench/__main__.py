"""Time fxt beside its peers, after checking their results."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import fxt
from bench import (
    calls,
    compiling,
    cookbook,
    csv_loading,
    growth,
    loading,
    machine,
    markets,
    measure,
    network,
    sampling,
    scaling,
    schedules,
    stepping,
)
from bench.markets import Market
from bench.workloads import WORKLOADS, Workload

# The shares of each workload's backtests and events that are run without a GPU.
CPU_SCALE = 1 / 1024, 1 / 45

# What else is timed: on the largest market, and on markets or files of its own.
ON_LARGEST: dict[str, Callable[[fxt.Dataset, str], Any]] = {"sample": sampling.run, "model": network.run}
ALONE: dict[str, Callable[[argparse.Namespace], Any]] = {
    "env": lambda arguments: stepping.run(arguments.device, arguments.peers, arguments.peer_seconds),
    "compile": lambda arguments: compiling.run(arguments.device),
    "cookbook": lambda arguments: cookbook.run(arguments.device),
    "schedules": lambda arguments: schedules.run(arguments.device),
    "growth": lambda arguments: growth.run(arguments.device),
    "scaling": lambda arguments: scaling.run(arguments.device),
    "calls": lambda arguments: calls.run(arguments.es_file, arguments.device),
    "load": lambda arguments: loading.run(arguments.es_file),
    "csv": lambda arguments: csv_loading.run(),
}
NEED_FILES = {"fifo": "es_orders", "load": "es_file", "real": "es_file"}

say = partial(print, flush=True)


def missing_files(arguments: argparse.Namespace) -> list[tuple[str, str, Path]]:
    """Return each chosen workload that lacks its market file, with the flag and the file."""
    return [
        (name, f"--{option.replace('_', '-')}", file)
        for name, option in NEED_FILES.items()
        if name in arguments.workloads and not (file := getattr(arguments, option)).exists()
    ]


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    names = [*(workload.name for workload in WORKLOADS), *ON_LARGEST, *ALONE]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    option = parser.add_argument
    option("workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(names)}; by default all")
    option("--device", help="cpu, cuda or cuda:N; by default a GPU if there is one")
    option("--scale", nargs=2, type=float, metavar=("BACKTESTS", "EVENTS"), help="fractions of the full sizes")
    option("--peers", nargs="*", choices=("numba", "hftbacktest"), help="those to time; by default both")
    option("--peer-seconds", type=float, default=2.0, help="about how long each peer's sample takes")
    option("--es-file", type=Path, default=markets.default_es_file(), help="the MBP-10 file that `real` repeats")
    option("--es-orders", type=Path, help="the MBO file that `fifo` repeats; by default the one beside --es-file")
    option("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(names):
        parser.error(f"there is no workload {unknown.pop()!r}; choose from {', '.join(names)}")
    if arguments.scale and not all(fraction > 0 for fraction in arguments.scale):
        parser.error("--scale takes two numbers above 0")
    if not arguments.peer_seconds > 0:
        parser.error("--peer-seconds takes a number above 0")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    arguments.es_orders = arguments.es_orders or markets.by_order(arguments.es_file)
    for name, flag, file in missing_files(arguments):
        parser.error(f"{name} needs a file for {flag}, and there is no {file}")
    arguments.workloads = set(arguments.workloads or names)
    return arguments


def settle(arguments: argparse.Namespace) -> list[Workload]:
    """Fit the arguments to this machine, saying what is left out or cut down, and return all the workloads."""
    if arguments.device is None:
        reason = machine.why_no_gpu()
        arguments.device = "cpu" if reason else "cuda"
        if reason:
            say(f"Timing the CPU engine: {reason}")
    arguments.scale = arguments.scale or (CPU_SCALE if arguments.device == "cpu" else (1, 1))
    if tuple(arguments.scale) != (1, 1):
        shares = "{:.3g} of the backtests and {:.3g} of the events".format(*arguments.scale)
        say(f"Not the full sizes, except in those for the CPU: {shares}")
    arguments.peers = ["numba", "hftbacktest"] if arguments.peers is None else arguments.peers
    if "hftbacktest" in arguments.peers and not find_spec("hftbacktest"):
        say("Leaving out hftbacktest, which is not installed")
        arguments.peers.remove("hftbacktest")
    for name, flag, file in missing_files(arguments):
        say(f"Leaving out {name}: there is no {file}; pass {flag}")
        arguments.workloads.remove(name)
    return [workload.scaled(*arguments.scale) for workload in WORKLOADS]


def prepare(first: Workload, workloads: Sequence[Workload], arguments: argparse.Namespace) -> tuple[Market, list[Any]]:
    """Return the first's market, and the workloads' rows. The peers compile while the market is being made."""
    synthetic = partial(markets.synthetic, days=first.days, names=first.instruments)
    make = partial(markets.repeated, arguments.es_file) if first.real else synthetic
    if first.by_order:
        make = partial(markets.repeated_by_order, arguments.es_orders, days=first.days)
    with ThreadPoolExecutor(1) as pool:
        market = pool.submit(make, first.events)
        for workload in workloads:
            for peer in set(workload.peers) & set(arguments.peers):
                measure.compile_peer(peer, workload)
        rows = [workload.rows(workload.backtests) for workload in workloads]
        return market.result(), rows


def run(workload: Workload, data: Market, rows: Any, arguments: argparse.Namespace) -> dict[str, Any]:
    """Time one workload and its peers, print a line for each, and return the figures."""
    device = "cpu" if workload.on_cpu else arguments.device
    ours, each, fills = measure.time_fxt(workload, data, rows, device)
    say(line(workload, f"fxt {device}", ours), f"{fills:.3g} fills an event (1 in {1 / fills:,.0f})")
    if len(each) > 1:
        first, median = 1e3 * each[0], 1e3 * ours.seconds
        say(f"{workload.name:<11} that is the median of {len(each)} calls, {median:.1f} ms; the first took {first:.1f}")
    peers = {}
    for peer in (peer for peer in workload.peers if peer in arguments.peers):
        theirs, volume = measure.time_peer(peer, workload, data, rows, device, arguments.peer_seconds)
        ratio = ours.rate / theirs.rate
        check = "the same results" if workload.is_exact(peer) else f"{volume:.1%} of our lots"
        say(line(workload, peer, theirs), f"fxt is {ratio:,.1f}x as fast; a sample, compiled beforehand; {check}")
        peers[peer] = asdict(theirs) | {"rate": theirs.rate, "ratio": ratio, "volume_ratio": volume}
    return asdict(ours) | {"rate": ours.rate, "each_call": each, "fills_per_event": fills, "peers": peers}


def line(workload: Workload, engine: str, timing: measure.Timing) -> str:
    """Format the columns that every engine has."""
    size = f"{timing.backtests:>7,} x {timing.events:>10,}"
    return f"{workload.name:<11} {engine:<12} {size} in {timing.seconds:6.2f} s {timing.rate / 1e9:9.4f} G/s "


def main() -> int:
    """Run the benchmark, and return 1 if any check failed."""
    arguments = parse_arguments()
    facts = machine.describe()
    say("; ".join(f"{name} {value}" for name, value in facts.items()))
    workloads = settle(arguments)
    say("Rates are backtests x events a second.")
    figures: dict[str, Any] = {}

    def record(name: str, measured: Callable[[], Any]) -> None:
        try:
            figures[name] = measured()
        except (measure.CheckError, fxt.Error) as error:
            say(f"{name:<11} FAILED: {error}")
            figures[name] = {"error": str(error)}
        if arguments.json:  # after each, so that an interrupted run keeps what it measured
            report = {"version": 1, "machine": facts, "device": arguments.device, "workloads": figures}
            arguments.json.write_text(json.dumps(report, indent=2) + "\n")

    for _, group in groupby(workloads, key=lambda w: (w.real, w.by_order, w.events, w.days, w.instruments)):
        sharing = list(group)
        chosen = [workload for workload in sharing if workload.name in arguments.workloads]
        others = [name for name in ON_LARGEST if name in arguments.workloads and sharing[0] is workloads[0]]
        if not chosen and not others:
            continue
        data, grids = prepare(sharing[0], chosen, arguments)
        with markets.closing(data):
            for workload, rows in zip(chosen, grids, strict=True):
                record(workload.name, partial(run, workload, data, rows, arguments))
            for name in others:
                record(name, partial(ON_LARGEST[name], markets.datasets(data)[0], arguments.device))
    for name, measured in ALONE.items():
        if name in arguments.workloads:
            record(name, partial(measured, arguments))
    return int(any("error" in figure for figure in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
