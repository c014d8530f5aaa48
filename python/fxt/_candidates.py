"""The settings that calibration tries for one instrument, and the choice among them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from fxt import _agreement
from fxt._errors import DataError

if TYPE_CHECKING:
    from numpy.typing import NDArray

FIRST, HELD_OUT = "first", "held_out"
# Where the times of arrival come from.
ASSUMED, LOGGED, FOUND = "assumed", "logged", "found"
LATENCIES = [digit * 10**power for power in range(3, 10) for digit in (1, 2, 5)][:-1]
# Each round looks two of these steps either side of the best latency so far.
STEPS = (1.35, 1.11, 1.035, 1.012)
_FEWEST_ORDERS = 10
_EXACT = "fifo"
# From the least generous to the most.
_MODELS = [("risk_averse", 1), *(("proportional", power) for power in (1, 2, 3)), ("front", 1)]


class Candidate(NamedTuple):
    queue_model: str
    queue_power: int
    latency_ns: int
    arrivals: str

    @property
    def model(self) -> tuple[str, int]:
        return self.queue_model, self.queue_power


class _Trial(NamedTuple):
    scores: dict[str, NDArray[np.float64]]
    statistics: dict[str, dict[str, Any]]


def _median_latency(orders: pa.Table) -> int | None:
    """Is None unless most orders have an arrival."""
    known = orders["latency_ns"].drop_null()
    return round(np.median(known.to_numpy())) if 2 * len(known) > len(orders) else None


class Search:
    """`orders` is the instrument's log under the `defaults`. The settings that are `fixed` keep those."""

    def __init__(
        self, orders: pa.Table, tick_size: float, held_out: float, defaults: Mapping[str, Any], fixed: Container[str]
    ) -> None:
        if len(orders) < _FEWEST_ORDERS:
            raise DataError(f"the data covers {len(orders)} of the log's orders, and {_FEWEST_ORDERS} are the fewest")
        cut = min(max(1, round(len(orders) * (1 - held_out))), len(orders) - 1)
        self._parts = {FIRST: slice(0, cut), HELD_OUT: slice(cut, len(orders))}
        self._tick_size = tick_size
        self._trials: dict[Candidate, _Trial] = {}

        model, power = defaults["queue_model"], defaults["queue_power"]
        models = [(_EXACT, 1)] * (model == _EXACT) + _MODELS  # it is the default wherever the data allows it
        self._models = [
            (name, n)
            for name, n in models
            if ("queue_model" not in fixed or name == model)
            and ("queue_power" not in fixed or name != "proportional" or n == power)
        ]
        logged = _median_latency(orders)
        self._arrivals = ASSUMED if logged is None else LOGGED
        self._latency = defaults["latency_ns"] if "latency_ns" in fixed else logged

    @property
    def sweeps_latency(self) -> bool:
        return self._latency is None

    def opening(self) -> list[Candidate]:
        latencies = LATENCIES if self._latency is None else [self._latency]
        return [Candidate(*model, latency, self._arrivals) for model in self._models for latency in latencies]

    def closer(self, step: float) -> list[Candidate]:
        """Returns untried latencies around each model's best."""
        near = (
            best._replace(latency_ns=round(float(f"{best.latency_ns * step**k:.3g}")))
            for best in (self._best_of_each(ASSUMED) if self.sweeps_latency else [])
            for k in (-2, -1, 1, 2)
        )
        return [one for one in near if one not in self._trials and LATENCIES[0] <= one.latency_ns <= LATENCIES[-1]]

    def with_found(self, orders: pa.Table) -> list[Candidate]:
        """Returns the candidates for orders whose arrivals were looked for in the data."""
        latency = _median_latency(orders) if self.sweeps_latency else None
        return [] if latency is None else [Candidate(*model, latency, FOUND) for model in self._models]

    def scored(self, orders: pa.Table) -> pa.Table:
        parts = np.repeat(list(self._parts), [rows.stop - rows.start for rows in self._parts.values()])
        scores = _agreement.scores(orders, self._tick_size)
        return orders.append_column("part", pa.array(parts)).append_column("agreement", pa.array(scores))

    def record(self, candidate: Candidate, orders: pa.Table) -> None:
        scored = self.scored(orders)
        parts = {name: scored[rows] for name, rows in self._parts.items()}
        self._trials[candidate] = _Trial(
            {name: part["agreement"].to_numpy() for name, part in parts.items()},
            {name: _agreement.statistics(part) for name, part in parts.items()},
        )

    def _agreement(self, candidate: Candidate) -> float:
        return round(float(self._trials[candidate].statistics[FIRST]["agreement"]), 12)

    def _best_of_each(self, arrivals: str) -> list[Candidate]:
        """Returns each model at its best latency, which among equals is the longest. The default model is first."""
        tried = [one for one in self._trials if one.arrivals == arrivals]
        return [
            max((one for one in tried if one.model == model), key=lambda one: (self._agreement(one), one.latency_ns))
            for model in (self._models if tried else [])
        ]

    def _best(self, candidates: Iterable[Candidate]) -> Candidate:
        """Among equals it is the first."""
        return max(candidates, key=self._agreement)

    def choice(self) -> tuple[Candidate, Candidate]:
        """Returns the chosen candidate, and the default model's best, which another must beat on the held-out part."""
        winner = self._best(self._best_of_each(FOUND) + self._best_of_each(self._arrivals))
        baseline = self._best_of_each(winner.arrivals)[0]
        proven = _agreement.beats(*(self._trials[one].scores[HELD_OUT] for one in (winner, baseline)))
        return winner if proven else baseline, baseline

    def latency_range(self) -> tuple[int, int]:
        """Returns the least and the greatest latency that the chosen one does not clearly beat."""
        chosen, _ = self.choice()
        as_good = [
            one.latency_ns
            for one, trial in self._trials.items()
            if (one.model, one.arrivals) == (chosen.model, chosen.arrivals)
            and not _agreement.beats(self._trials[chosen].scores[FIRST], trial.scores[FIRST])
        ]
        return min(as_good), max(as_good)

    def lines(self) -> list[dict[str, Any]]:
        """Returns a line for each part of each candidate: the chosen, and then the rest from the best down."""
        chosen, baseline = self.choice()
        ranked = sorted(self._trials, key=lambda one: (one != chosen, -self._agreement(one), -one.latency_ns))
        return [
            one._asdict() | {"chosen": one == chosen, "baseline": one == baseline, "part": part} | statistics
            for one in ranked
            for part, statistics in self._trials[one].statistics.items()
        ]
