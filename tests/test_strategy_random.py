"""Random strategies give the same fills as Python and compiled, and never see the future."""

import os

import numpy as np
import pyarrow as pa
import pytest
from random_strategies import strategy_of

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
SEEDS = int(os.environ.get("FXT_SEEDS", 60))


@pytest.fixture(scope="module")
def events():
    """Two days, squeezed so that latencies of milliseconds span several events."""
    table = fxt.synthetic(900, days=2, seed=5).to_arrow()
    gaps = np.random.default_rng(0).choice([0, 0, 10**5, 10**6, 10**7], len(table))
    times = 1_704_207_600 * 10**9 + gaps.cumsum() + 86_400 * 10**9 * (np.arange(len(table)) >= len(table) // 2)
    for name, delay in (("ts_event", 0), ("ts_recv", 250_000)):
        table = table.set_column(table.column_names.index(name), name, pa.array(times + delay, table[name].type))
    return table


def run(table, strategy, seed, **options):
    rng = np.random.default_rng(seed)
    alphas, score = rng.random(900).repeat(7)[: len(table)], rng.normal(size=900).repeat(20)[: len(table)]
    settings = {
        "latency_ns": [0, 10**6, 2 * 10**7][seed % 3],
        "max_lots": [None, 3, 12][rng.integers(3)],
        "queue_model": ["risk_averse", "proportional", "front"][rng.integers(3)],
        "flatten_at_close": bool(rng.integers(4)),
        **[{}, {}, {}, {}, {"decision_stride": 3}, {"decision_interval": "3ms"}][rng.integers(6)],
    }
    data, grid = fxt.load(table, hours="00:00-00:00 UTC"), [{"width": 0.5, "levels": 3}, {"width": 2, "levels": 1}]
    return fxt.backtest(data, alphas, policy=strategy, columns={"score": score}, grid=grid, **settings, **options)


def test_compiled_strategies_give_the_fills_of_python(events, device, tmp_path):
    traded, seeds = 0, range(SEEDS if device == "cpu" else SEEDS // 10)
    for seed in seeds:
        strategy = strategy_of(seed, tmp_path)
        compiled, python = run(events, strategy, seed, device=device), run(events, strategy, seed, compile=False)
        assert compiled.placement["device"].startswith(device)
        assert compiled.summary.to_pylist() == python.summary.to_pylist(), seed
        assert compiled.fills(0).equals(python.fills(0)), seed
        traded += len(compiled.fills(0)) > 5
    assert traded >= 2 / 3 * len(seeds)


def test_changing_later_events_changes_no_earlier_order(events, tmp_path):
    cut, compared = 300, 0
    later = {name: events[name][cut:] for name in events.column_names}
    for name in later:
        if "_px_" in name or name == "price":
            later[name] = pa.array(later[name].to_numpy() + 2.0, from_pandas=True).cast(events[name].type)
        elif "_sz_" in name:
            later[name] = pa.array(later[name].to_numpy() * 2).cast(events[name].type)
    changed = pa.concat_tables([events[:cut], pa.table(later, events.schema)])
    # An event is known only from its ts_recv on.
    known_at = events["ts_recv"][cut]
    for seed in range(SEEDS):
        strategy, sent = strategy_of(seed, tmp_path), []
        for table in (events, changed):
            orders = run(table, strategy, seed).orders(0)
            rows = orders.select(["order_id", "ts_sent", "side", "price", "stop_price"]).to_pylist()
            times = orders["ts_sent"].cast("int64").to_pylist()
            # A modify has a row only if its order was still there when it arrived, so each order's first counts.
            firsts = {row["order_id"]: (row, time) for row, time in reversed(list(zip(rows, times, strict=True)))}
            sent.append({order: row for order, (row, time) in firsts.items() if time < known_at.value})
        assert sent[0] == sent[1], seed
        compared += len(sent[0])
    assert compared > 10 * SEEDS
