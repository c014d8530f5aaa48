"""How well a simulation agrees with a live log, from the library's table of each order's live and simulated fills."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from numpy.typing import NDArray

# An error of time costs an eighth for each tenfold above a microsecond, and so everything at 100 s.
_FINEST_NS, _DECADES = 1000, 8
SOURCES, HORIZONS = ("live", "sim"), ("100ms", "1s", "10s")


def time_errors(orders: pa.Table) -> NDArray[np.float64]:
    """How many nanoseconds later each order's first fill is in the simulator, or NaN unless it fills in both."""
    late = pc.subtract(orders["sim_ts"], orders["live_ts"]).cast(pa.int64())
    return np.asarray(late.to_numpy(), dtype=float)


def scores(orders: pa.Table, tick_size: float) -> NDArray[np.float64]:
    """Is 1 for an order that has the same fills or none in both, and 0 for one that fills only in one."""
    live, sim = (orders[f"{source}_filled"].to_numpy() for source in SOURCES)
    lots = np.minimum(live, sim) / np.maximum(np.maximum(live, sim), 1)
    time = np.maximum(0, 1 - np.log10(1 + np.abs(time_errors(orders)) / _FINEST_NS) / _DECADES)
    price = 1 / (1 + np.abs(orders["sim_price"].to_numpy() - orders["live_price"].to_numpy()) / tick_size)
    return np.asarray(np.where(live + sim == 0, 1, np.nan_to_num(lots * time * price)).round(9))


def beats(one: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    """Whether the same orders' scores are higher by more than a standard error, which one order alone cannot make."""
    gains = one - other
    return bool(np.count_nonzero(gains) > 1 and gains.mean() > gains.std(ddof=1) / math.sqrt(len(gains)))


def markout(orders: pa.Table, source: str, horizon: str) -> float | None:
    """The mean over lots, in ticks."""
    ticks, lots = orders[f"{source}_markout_{horizon}"].to_numpy(), orders[f"{source}_filled"].to_numpy()
    known = ~np.isnan(ticks)
    return float(np.average(ticks[known], weights=lots[known])) if known.any() else None


def statistics(orders: pa.Table) -> dict[str, Any]:
    """Sums up orders that have the column `agreement`."""
    live, sim = (orders[f"{source}_filled"].to_numpy() for source in SOURCES)
    errors = time_errors(orders)[(live > 0) & (sim > 0)]
    return {
        "agreement": float(orders["agreement"].to_numpy().mean()),
        "orders": len(orders),
        "filled_both": len(errors),
        "filled_sim_only": int(((live == 0) & (sim > 0)).sum()),
        "filled_live_only": int(((live > 0) & (sim == 0)).sum()),
        "time_error_median_ns": round(np.median(errors)) if len(errors) else None,
        "time_error_p90_ns": round(np.quantile(np.abs(errors), 0.9)) if len(errors) else None,
        "live_lots": int(live.sum()),
        "sim_lots": int(sim.sum()),
        **{f"{source}_markout_1s": markout(orders, source, "1s") for source in SOURCES},
        **{f"{source}_pnl_usd": float(orders[f"{source}_pnl_usd"].to_numpy().sum()) for source in SOURCES},
    }
