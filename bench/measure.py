"""Timing fxt and its peers on a workload, with the checks that make the times mean something."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bench import machine, markets
from bench.markets import Market
from bench.peers import numba_rules, numba_strategies
from bench.peers.events import events_of
from bench.workloads import Workload

CHECKED_ROWS = 16
WARM_UP_EVENTS = 100_000
# A kernel is compiled at its first use, and which one a call uses depends on its rows and days.
LOADING_EVENTS = 200
PEER_EVENTS = 500_000
# One reading of a call this short says more of the machine's other work than of fxt.
BRIEF_SECONDS, BRIEF_CALLS = 0.1, 15
# A peer whose rules differ from ours (docs/hftbacktest.md) trades only about as much.
VOLUME_TOLERANCE = 0.2

RunRow = Callable[[Mapping[str, Any]], dict[str, float]]


class CheckError(Exception):
    """A result is wrong, or a workload is easier than it is meant to be."""


@dataclass(frozen=True)
class Timing:
    """So many backtests of so many events, by the wall clock."""

    backtests: int
    events: int
    seconds: float

    @property
    def rate(self) -> float:
        """Backtest-events a second."""
        return self.backtests * self.events / self.seconds


def time_fxt(workload: Workload, data: Market, rows: pd.DataFrame, device: str) -> tuple[Timing, list[float], float]:
    """Return the timing of a call, or the median of several brief ones; each one's seconds; and fills per event."""
    picked = _spread(len(rows), CHECKED_ROWS)
    sample = rows.iloc[picked]
    # A view's first use also uploads the whole market.
    with markets.closing(markets.head(data, WARM_UP_EVENTS)) as start:
        _check_rows(workload, start, sample, workload.run(start, sample, device).summary)
    make = markets.quiet_by_order if workload.by_order else partial(markets.synthetic, names=workload.instruments)
    with markets.closing(make(LOADING_EVENTS, workload.days)) as moments:
        workload.run(moments, rows, device)
    seconds: list[float] = []
    while not seconds or (seconds[0] < BRIEF_SECONDS and len(seconds) < BRIEF_CALLS):
        began = time.perf_counter()
        result = workload.run(data, rows, device)
        summary = result.summary
        seconds.append(time.perf_counter() - began)
    _check_rows(workload, data, sample, summary.take(picked))
    result.trades(picked[0])  # replays the row through every event, and fails unless its sums are the same
    fills_per_event = float(np.median(summary["n_fills"])) / markets.size(data)
    if fills_per_event * workload.events_per_fill < 1:
        raise CheckError(
            f"the median row makes {fills_per_event:.2g} fills an event, under 1 in {workload.events_per_fill}"
        )
    return Timing(len(rows), markets.size(data), float(np.median(seconds))), seconds, fills_per_event


def _check_rows(workload: Workload, data: Market, rows: pd.DataFrame, summary: Any) -> None:
    expected = workload.run(data, rows, "cpu").summary
    for name in expected.column_names:
        if name != "cell" and (found := summary[name].to_pylist()) != (wanted := expected[name].to_pylist()):
            raise CheckError(f'{name} is {found}, but on device="cpu" it is {wanted}')


def _spread(total: int, count: int) -> list[int]:
    """Pick rows at golden-ratio steps, so that every first few cover all the axes of a grid."""
    return list(dict.fromkeys(int((i + 0.5) * 0.6180339887 % 1 * total) for i in range(count)))


def peer_runner(peer: str, workload: Workload, data: Market) -> RunRow:
    """Return the function that runs one row of a workload on a peer."""
    events = [events_of(dataset) for dataset in markets.datasets(data)]
    if peer == "numba" and workload.instruments:
        return partial(numba_strategies.pair, events[0], events[1])
    if peer == "numba":
        return partial(numba_strategies.run if workload.is_strategy else numba_rules.backtest, events[0])
    from bench.peers import hft_feed, hft_strategies  # hftbacktest need not be installed

    feeds = [hft_feed.Feed(each) for each in events]
    if workload.instruments:
        return partial(hft_strategies.pair, feeds[0], feeds[1])
    run = hft_strategies.make if workload.policy else hft_strategies.take
    return partial(hft_strategies.run if workload.is_strategy else run, feeds[0])


def compile_peer(peer: str, workload: Workload) -> None:
    """Run a peer on a tiny market, so that no timing includes its compilation."""
    with markets.closing(markets.synthetic(1000, 1, workload.instruments)) as data:
        peer_runner(peer, workload, data)(workload.run(data, workload.rows(1), "cpu").settings(0))


def time_peer(
    peer: str, workload: Workload, data: Market, rows: pd.DataFrame, device: str, seconds: float
) -> tuple[Timing, float]:
    """Return a peer's timing on all cores over a sample that takes about so long, and its volume over ours."""
    cores = min(machine.cores(), len(rows))
    first_day = sum(dataset.days["events"][0].as_py() for dataset in markets.datasets(data))
    events = PEER_EVENTS if workload.is_exact(peer) else min(PEER_EVENTS, first_day - 1)
    with markets.closing(markets.head(data, events)) as start, ThreadPoolExecutor(cores) as pool:
        run_row = peer_runner(peer, workload, start)

        def run(count: int) -> tuple[Timing, float]:
            ours = workload.run(start, rows.iloc[_spread(len(rows), count)], device)
            settings = [ours.settings(row) for row in range(len(ours))]
            rounds = max(1, count // len(rows))
            began = time.perf_counter()
            theirs = list(pool.map(run_row, settings * rounds))
            timing = Timing(len(theirs), markets.size(start), time.perf_counter() - began)
            return timing, _check_peer(peer, workload.is_exact(peer), theirs, ours.summary.to_pylist() * rounds)

        trial, _ = run(cores)
        return run(cores * math.ceil(seconds / trial.seconds))


def _check_peer(peer: str, exact: bool, theirs: list[dict[str, float]], ours: list[dict[str, Any]]) -> float:
    if exact:
        for their_row, our_row in zip(theirs, ours, strict=True):
            if not all(math.isclose(value, our_row[name], rel_tol=1e-14) for name, value in their_row.items()):
                raise CheckError(f"Numba gives {their_row}, but fxt gives {our_row}")
    ratio = sum(row["volume_lots"] for row in theirs) / sum(int(row["volume_lots"]) for row in ours)
    if abs(ratio - 1) > VOLUME_TOLERANCE:
        raise CheckError(f"{peer} trades {ratio:.2f} times our lots, so it is not running the same strategy")
    return ratio
