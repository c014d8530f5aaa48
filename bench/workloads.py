"""What is timed."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import fxt
from bench.markets import Market
from bench.strategies import Bands, Lean, Pair

FEE_PER_LOT = 1.25
LATENCIES_NS = (1_000_000, 3_000_000, 10_000_000, 100_000_000)


@dataclass(frozen=True)
class Workload:
    """A number of backtests over a market, and how often the median one must fill."""

    name: str
    backtests: int
    events: int
    rows: Callable[[int], pd.DataFrame]
    events_per_fill: int
    policy: fxt.Policy | None = None
    alphas: Callable[[Market], Any] = lambda data: fxt.imbalance
    real: bool = False
    by_order: bool = False
    on_cpu: bool = False
    peers: tuple[str, ...] = ()
    days: int = 5
    instruments: tuple[str, ...] = ()
    options: Callable[[Market], dict[str, Any]] = lambda data: {}

    @property
    def is_strategy(self) -> bool:
        """Whether the policy is a class."""
        return isinstance(self.policy, fxt.Strategy)

    def is_exact(self, peer: str) -> bool:
        """Whether a peer has all of fxt's rules, and so must give the same results."""
        return peer == "numba" and not self.is_strategy

    def scaled(self, backtests: float, events: float) -> "Workload":
        """Return the same workload at fractions of its size. One that is meant for the CPU keeps its size."""
        if self.on_cpu:
            return self
        rows, length = max(16, round(self.backtests * backtests)), max(10_000, round(self.events * events))
        return replace(self, backtests=rows, events=length)

    def run(self, data: Market, rows: pd.DataFrame, device: str) -> fxt.Result:
        """Make the one call that is timed."""
        options: dict[str, Any] = {"fee_per_lot": FEE_PER_LOT, "device": device, "progress": False}
        return fxt.backtest(data, self.alphas(data), policy=self.policy, grid=rows, **options | self.options(data))


def _thresholds(lowest: float, highest: float) -> Callable[[int], pd.DataFrame]:
    def rows(count: int) -> pd.DataFrame:
        thresholds = np.linspace(lowest, highest, -(-count // len(LATENCIES_NS)))
        return _product(threshold=thresholds, latency_ns=LATENCIES_NS).head(count)

    return rows


def _product(**axes: Any) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


grid_rows = _thresholds(0.1, 0.7)


def _program_rows(count: int) -> pd.DataFrame:
    """Give each row of the grid its own program of 11 instructions: four shapes, any four horizons, its own weight."""
    orders = list(itertools.permutations([fxt.Leaf(horizon) for horizon in range(5)], 4))
    policies = []
    for row in range(count):
        *three, last = orders[row // 16 * 37 % len(orders)]
        ensemble = fxt.Ensemble(three, ("mean", "weighted_sharpe")[row // 4 % 2])
        weights = [0.7 + 0.1 * row / count, 0.25]
        policies.append(fxt.Portfolio([ensemble, last], weights, ("net", "flat")[row // 8 % 2]))
    return grid_rows(count).assign(policy=policies)


def _maker_rows(count: int) -> pd.DataFrame:
    latencies = np.geomspace(100_000, 100_000_000, -(-count // 8)).round().astype(np.int64)
    rows = _product(latency_ns=latencies, max_lots=(2, 3, 5, 10), queue_model=("risk_averse", "proportional"))
    return rows.head(count)


def _skew_rows(count: int) -> pd.DataFrame:
    return _maker_rows(count).assign(skew=np.resize([0.25, 0.5, 1], count))


def _passive_rows(count: int) -> pd.DataFrame:
    return grid_rows(count).assign(execution="passive")


def _instant_rows(count: int) -> pd.DataFrame:
    return _product(threshold=np.linspace(0.1, 0.7, count), latency_ns=[0])


def scattered(**ranges: tuple[float, float]) -> Callable[[int], pd.DataFrame]:
    """Give every row its own value of each parameter and its own latency, evenly spread in their logarithms."""

    def rows(count: int) -> pd.DataFrame:
        random = np.random.default_rng(0)
        spans = ranges | {"latency_ns": (100_000, 10_000_000)}
        draws = {name: random.uniform(np.log(low), np.log(high), count) for name, (low, high) in spans.items()}
        table = pd.DataFrame({name: np.exp(logs) for name, logs in draws.items()})
        return table.astype({"latency_ns": np.int64})

    return rows


_bands_rows = scattered(rate=(0.001, 0.02), width=(1.5, 3), trail_usd=(25, 100), cooldown_s=(10, 120))
_lean_rows = scattered(rate=(0.01, 0.2), lean_ticks=(0.2, 1), skew_ticks=(0.02, 0.2), half_spread_ticks=(0.1, 0.5))


def _flipping(data: Market) -> Any:
    """Eight horizons that are all certain, and all change their minds at every event."""
    return np.repeat(np.arange(len(data), dtype=np.float32)[:, None] % 2, 8, axis=1)


def no_alphas(data: Market) -> None:
    """Stand for `Workload.alphas` where the policy reads none."""
    return None


_TOUCH = fxt.Quote("bid", "ask", 1)
_SKEWED = fxt.Quote(
    "bid - skew * position", "ask - skew * position", 1, flatten_when="open_pnl_usd < -200", cooldown="60s"
)
_EXITS = fxt.Target("where(open_pnl_usd < -50 or seconds_in_position > 60, 0, intent[1])")
# Nearly the longest program allowed, of the dearest operations, and it moves both quotes at every event.
_SLOW = " + ".join(f"sqrt(abs(intent[{k % 8}]) / spread)" for k in range(38))
_HEAVY = fxt.Quote("bid - alpha[0]", "ask + alpha[0]", bid_size=f"1 + 0 * ({_SLOW})", ask_size=1)

_PEERS = ("numba", "hftbacktest")
_BANDS = Workload("bands", 65_536, 4_000_000, _bands_rows, 2000, Bands(), no_alphas, peers=_PEERS, days=20)
_LEAN = Workload("lean", 65_536, 4_000_000, _lean_rows, 300, Lean(), peers=_PEERS, days=20)
_PAIR = replace(_LEAN, name="pair", events_per_fill=600, policy=Pair(), instruments=("perp", "spot"))

# In this order, each market is made once.
WORKLOADS = (
    Workload("grid", 65_536, 45_000_000, grid_rows, 5000, peers=_PEERS),
    Workload("small", 1024, 45_000_000, grid_rows, 5000),
    Workload("program", 65_536, 45_000_000, _program_rows, 5000),
    Workload("busy", 65_536, 4_000_000, _thresholds(0.01, 0.16), 100),
    Workload("maker", 16_384, 4_000_000, _maker_rows, 200, _TOUCH, no_alphas, peers=("hftbacktest",)),
    Workload("cpu", 1024, 4_000_000, grid_rows, 5000, on_cpu=True, peers=_PEERS),
    Workload("one", 1, 4_000_000, grid_rows, 5000, on_cpu=True, peers=("hftbacktest",)),
    _BANDS,
    _LEAN,
    replace(_LEAN, name="ladder", policy=Lean(levels=5)),
    *(replace(w, name=f"{w.name}-small", backtests=1024, peers=()) for w in (_BANDS, _LEAN)),
    *(replace(w, name=f"{w.name}-cpu", backtests=256, on_cpu=True) for w in (_BANDS, _LEAN)),
    *(replace(w, name=f"{w.name}-one", backtests=1, on_cpu=True, peers=("hftbacktest",)) for w in (_BANDS, _LEAN)),
    _PAIR,
    replace(_PAIR, name="pair-cpu", backtests=256, on_cpu=True),
    Workload("real", 65_536, 4_000_000, grid_rows, 5000, real=True, peers=("numba",)),
    replace(_LEAN, name="fifo", real=True, by_order=True, peers=()),
    Workload("exits", 65_536, 400_000, grid_rows, 5000, _EXITS),
    Workload("skew", 16_384, 400_000, _skew_rows, 1000, _SKEWED, no_alphas),
    Workload("passive", 16_384, 400_000, _passive_rows, 50_000),
    Workload("churn", 65_536, 20_000, _instant_rows, 3, alphas=_flipping),
    Workload("worst", 16_384, 20_000, _instant_rows, 5000, _HEAVY, _flipping),
)
