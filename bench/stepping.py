"""The `env` workload: market makers that take random actions, beside a Python loop over hftbacktest's elapse."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import fxt
from bench import machine
from bench.measure import VOLUME_TOLERANCE, CheckError
from bench.peers.events import events_of

EVENTS, DAYS = 4_000_000, 20
# A day has 200,000 events in 23 hours, so a step has about 100.
STEP_SECONDS, EPISODE_STEPS, STEPS = 41, 100, 500
SETTINGS: dict[str, Any] = {"latency_ns": 1_000_000, "fee_per_lot": 1.25}
CHECKED = 64


def run(device: str, peers: list[str], peer_seconds: float) -> dict[str, Any]:
    """Time 65,536 environments on a GPU, if that is the device, and 1,024 on the CPU."""
    figures = {}
    with fxt.synthetic(EVENTS, days=DAYS) as data:
        for where, count in {device: 65_536, "cpu": 1024}.items():
            steps_a_second, events_a_step = _time_ours(data, where, count)
            figures[where] = {"steps_a_second": steps_a_second, "rate": steps_a_second * events_a_step}
            _say(f"fxt {where}", figures[where], f"{count:,} environments; {events_a_step:.0f} events a step")
        if "hftbacktest" in peers:
            figures["hftbacktest"] = theirs = _time_peer(data, peer_seconds)
            theirs["ratio"] = figures["cpu"]["rate"] / theirs["rate"]
            _say(
                "hftbacktest",
                theirs,
                f"the CPU is {theirs['ratio']:.1f}x as fast; {theirs['volume_ratio']:.1%} of our lots",
            )
    return figures


def _say(engine: str, figures: dict[str, float], more: str) -> None:
    rates = f"{figures['steps_a_second'] / 1e6:8.3f} M steps/s {figures['rate'] / 1e9:9.4f} G/s"
    print(f"{'env':<11} {engine:<12} {rates}  {more}", flush=True)


def _environments(data: fxt.Dataset, device: str, count: int) -> fxt.VectorEnv:
    lengths = {"step": f"{STEP_SECONDS}s", "episode": f"{STEP_SECONDS * EPISODE_STEPS}s"}
    options: dict[str, Any] = lengths | SETTINGS | {"autoreset_mode": "SameStep", "device": device}
    return fxt.VectorEnv(data, fxt.agents.MarketMaker(), count, **options)


def _random_actions(device: str, count: int) -> Callable[[], Any]:
    if device == "cpu":
        return partial(np.random.default_rng(0).integers, 0, 4, (count, 2))
    import torch

    return partial(torch.randint, 0, 4, (count, 2), device=device)


def _time_ours(data: fxt.Dataset, device: str, count: int) -> tuple[float, float]:
    """Return the steps a second, and the mean events in one."""
    draw = _random_actions(device, count)
    with _environments(data, device, count) as env, _environments(data, "cpu", CHECKED) as few:
        env.reset(seed=0)
        few.reset(seed=0)
        events = np.mean(env.episodes["last_event"].to_numpy() - env.episodes["first_event"].to_numpy())
        for _ in range(EPISODE_STEPS + 1):
            actions = draw()
            for got, wanted in zip(env.step(actions)[:4], few.step(actions[:CHECKED].tolist())[:4], strict=True):
                if not np.array_equal(np.asarray(got)[:CHECKED], wanted):
                    raise CheckError(f"the first {CHECKED} environments differ from as many on the CPU")
        began = time.perf_counter()
        for _ in range(STEPS):
            rewards = env.step(draw())[1]
        np.asarray(rewards)  # which waits for a GPU
        return STEPS * count / (time.perf_counter() - began), float(events) / EPISODE_STEPS


def _time_peer(data: fxt.Dataset, seconds: float) -> dict[str, float]:
    """Run the loop in a process on each core, as threads would share one interpreter."""
    cores = machine.cores()
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        runs = list(pool.map(_loop_over_days, [seconds] * cores))
    steps_a_second = sum(steps / elapsed for steps, _, _, elapsed in runs)
    steps, days, lots, _ = np.sum(runs, axis=0)
    with _environments(data, "cpu", 1) as env, _one_day() as day:
        choose = np.random.default_rng(0).integers
        results = [env.evaluate(lambda seen: choose(0, 4, (len(seen), 2)), day) for _ in range(16)]
        ours = np.mean([result.summary["volume_lots"][0].as_py() for result in results])
    if abs((ratio := float(lots / days / ours)) - 1) > VOLUME_TOLERANCE:
        raise CheckError(f"hftbacktest trades {ratio:.2f} times our lots, so it is not running the same agent")
    rate = steps_a_second * (EVENTS // DAYS) * float(days / steps)
    return {"steps_a_second": steps_a_second, "rate": rate, "volume_ratio": ratio}


def _one_day() -> fxt.Dataset:
    return fxt.synthetic(EVENTS // DAYS, days=1, seed=1)


def _loop_over_days(seconds: float) -> tuple[int, int, float, float]:
    """Return the steps, days and lots of about so many seconds, and how long they took."""
    from bench.peers import hft_feed, hft_stepping  # hftbacktest need not be installed

    with _one_day() as day:
        feed, random = hft_feed.Feed(events_of(day)), np.random.default_rng()
    play = partial(hft_stepping.make, feed, STEP_SECONDS * 10**9, SETTINGS["latency_ns"], random)
    play()
    steps, days, lots, began = 0, 0, 0.0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        own_steps, own_lots = play()
        steps, days, lots = steps + own_steps, days + 1, lots + own_lots
    return steps, days, lots, time.perf_counter() - began
