"""Some workloads with a stride or an interval, beside the same deciding at every event."""

from dataclasses import replace
from typing import Any

from bench import markets, measure
from bench.workloads import WORKLOADS, Workload

EVENTS, DAYS = 1_000_000, 5
POLICIES = ("bands", "lean", "grid", "exits")
# A day has 200,000 events in 23 hours, so there are about four timers of 100 ms to an event.
SCHEDULES: dict[str, dict[str, Any]] = {
    "every event": {},
    "stride 2": {"decision_stride": 2},
    "1s": {"decision_interval": "1s"},
    "100ms": {"decision_interval": "100ms"},
}


def run(device: str) -> dict[str, dict[str, float]]:
    """Print and return the seconds of each policy on each schedule."""
    figures = {}
    with markets.closing(markets.synthetic(EVENTS, DAYS, ())) as data:
        for workload in (w for w in WORKLOADS if w.name in POLICIES):
            rows = workload.rows(256 if device == "cpu" else 16_384)
            seconds = figures[workload.name] = {
                name: measure.time_fxt(_scheduled(workload, settings), data, rows, device)[0].seconds
                for name, settings in SCHEDULES.items()
            }
            line = "; ".join(f"{name} {each:.3f} s" for name, each in seconds.items())
            print(f"{'schedules':<11} {workload.name:<6} {len(rows):,} x {EVENTS:,}: {line}", flush=True)
    return figures


def _scheduled(workload: Workload, settings: dict[str, Any]) -> Workload:
    """Fewer decisions may fill half as often."""
    return replace(workload, days=DAYS, events_per_fill=2 * workload.events_per_fill, options=lambda data: settings)
