"""Random strategies over several instruments give the same fills as Python and compiled, and never see the future."""

import functools
import os

import numpy as np
import pyarrow as pa
import pytest
from random_strategies import NAMES, strategy_of
from small_markets import START

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
SEEDS = int(os.environ.get("FXT_SEEDS", 28))
EVENTS, DAY, MS = 240, 86_400 * 10**9, 10**6
# Each day's events begin just before 15:01, where the last of these hours start the next date.
FIRST = START + 59_900 * MS
HOURS = ["15:00-16:00 UTC"] * 4 + ["14:00-15:30 UTC", "00:00-00:00 UTC", "15:01-15:01 UTC"]


@functools.cache
def books(seed):
    table = fxt.synthetic(EVENTS, days=1, seed=seed).to_arrow()
    return {name: table[name].to_numpy() for name in table.column_names}


def instrument(rng):
    """Columns and hours of three days, with their own feed latency, and perhaps a holiday and a roll."""
    dates = np.sort(rng.choice([[0, 1, 2], [0, 1, 2], [0, 0, 2], [1, 2, 2]][rng.integers(4)], EVENTS))
    gaps = rng.choice([0, 0, MS // 10, MS, 10 * MS], EVENTS).cumsum()
    times = FIRST + dates * DAY + gaps - gaps[np.searchsorted(dates, dates)] + rng.choice([0, 0, MS, 30 * MS])
    columns = books(int(rng.integers(8))) | {
        "ts_event": times,
        "ts_recv": times + rng.choice([0, MS // 4, 5 * MS, 40 * MS]),
        "symbol": np.full(EVENTS, "X.c.0"),
        "instrument_id": 1 + (np.arange(EVENTS) >= rng.integers(1, 3 * EVENTS)),
        "alpha": rng.random(EVENTS).repeat(7)[:EVENTS],
        "score": rng.normal(size=EVENTS).repeat(20)[:EVENTS],
    }
    return columns, rng.choice(HOURS)


def case(seed, folder):
    rng, count = np.random.default_rng(seed), [2, 2, 3, 2, 4, 3, 8][seed % 7]
    return {name: instrument(rng) for name in NAMES[:count]}, strategy_of(seed, folder, count)


def run(instruments, strategy, seed, **options):
    rng, markets, alphas, scores = np.random.default_rng(seed), {}, {}, {}
    for name, (columns, hours) in instruments.items():
        table = pa.table({key: pa.array(values, from_pandas=True) for key, values in columns.items()})
        markets[name] = fxt.load(table.drop_columns(["alpha", "score"]), tick_size=0.25, multiplier=50, hours=hours)
        alphas[name], scores[name] = columns["alpha"], columns["score"]

    def each(*values):
        drawn = {name: values[rng.integers(len(values))] for name in [*NAMES, "x", "y"]}
        return {name: drawn[name] for name in instruments}

    settings = {
        "latency_ns": each(0, MS, MS, 20 * MS),
        "queue_model": each("risk_averse", "proportional", "front"),
        "fee_per_lot": each(0, 1.25),
        "max_lots": [None, each(3, 12)][rng.integers(2)],
        "flatten_at_close": bool(rng.integers(4)),
        **[{}, {}, {}, {}, {"decision_stride": 3}, {"decision_interval": "3ms"}][rng.integers(6)],
    }
    if any(hours == HOURS[-1] for name, (_, hours) in instruments.items() if name in NAMES):
        settings.pop("decision_interval", None)  # its dates last a whole day, which is too many timers
    grid = [{"width": 0.5, "levels": 3}, {"width": 2, "levels": 1}]
    return fxt.backtest(markets, alphas, policy=strategy, columns={"score": scores}, grid=grid, **settings, **options)


def test_compiled_strategies_give_the_fills_of_python(device, tmp_path):
    traded, seeds = 0, range(SEEDS if device == "cpu" else SEEDS // 4)
    for seed in seeds:
        arguments = *case(seed, tmp_path), seed
        compiled, python = run(*arguments, device=device), run(*arguments, compile=False)
        assert compiled.placement["device"].startswith(device)
        assert compiled.summary.to_pylist() == python.summary.to_pylist(), seed
        assert compiled.fills(0).equals(python.fills(0)), seed
        traded += len(compiled.fills(0)) > 5
    assert traded >= 2 / 3 * len(seeds)


def test_the_parts_add_up(tmp_path):
    for seed in range(SEEDS // 2):
        result = run(*case(seed, tmp_path), seed)
        line, parts, fills = result.summary.to_pylist()[0], result.by_instrument(0).to_pydict(), result.fills(0)
        for name in ("total_pnl_usd", "total_fees_usd", "n_trades", "n_orders", "n_fills", "volume_lots"):
            assert line[name] == pytest.approx(sum(parts[name])), (seed, name)
        assert line["max_drawdown_usd"] <= sum(parts["max_drawdown_usd"]) + 1e-6, seed
        assert line["total_pnl_usd"] == pytest.approx(result.periods[0].sum()), seed
        cash = dict.fromkeys(parts["instrument"], 0)
        for fill in fills.drop_columns("ts").to_pylist():
            lots = fill["qty"] if fill["side"] == "sell" else -fill["qty"]
            cash[fill["instrument"]] += lots * fill["price"] * 50 - fill["fee_usd"]
        assert list(cash.values()) == pytest.approx(parts["total_pnl_usd"]), seed


def test_instruments_that_are_never_named_change_nothing(tmp_path):
    for seed in range(SEEDS // 2):
        (named, strategy), rng = case(seed, tmp_path), np.random.default_rng(1000 + seed)
        (columns, hours), other = instrument(rng), instrument(rng)
        # This one has a date of its own, and a slow recorder.
        early = columns | {"ts_event": columns["ts_event"] - DAY, "ts_recv": columns["ts_event"] - DAY - 500 * MS}
        alone, among = run(named, strategy, seed), run({"x": (early, hours), **named, "y": other}, strategy, seed)
        assert alone.summary.to_pylist() == among.summary.to_pylist(), seed
        assert alone.fills(0).equals(among.fills(0)), seed
        assert np.array_equal(alone.periods, among.periods), seed


def changed_from(columns, known_at):
    """Changes every event that is received then or later, and delays it further."""
    later, changed = columns["ts_recv"] >= known_at, dict(columns)
    for name, values in columns.items():
        if "_px_" in name or name in ("price", "score"):
            changed[name] = values + 2.0 * later
        elif "_sz_" in name:
            changed[name] = np.where(later, values * 2, values)
    return changed | {"alpha": abs(later - columns["alpha"]), "ts_recv": columns["ts_recv"] + MS * later}


def sent_before(result, known_at):
    orders = result.orders(0)
    rows = orders.select(["instrument", "order_id", "side", "price", "stop_price"]).to_pylist()
    times = orders["ts_sent"].cast("int64").to_pylist()
    # A modify has a row only if its order was still there when it arrived, so each order's first counts.
    firsts = {}
    for time, row in sorted(zip(times, rows, strict=True), key=lambda pair: pair[0]):
        firsts.setdefault((row["instrument"], row.pop("order_id")), (time, repr(row)))
    return sorted(first for first in firsts.values() if first[0] < known_at)


def test_changing_later_events_of_any_instrument_changes_no_earlier_order(tmp_path):
    compared = 0
    for seed in range(SEEDS):
        (instruments, strategy), rng = case(seed, tmp_path), np.random.default_rng(seed)
        result = run(instruments, strategy, seed)
        for name in rng.choice(list(instruments), 2, replace=False):
            columns, hours = instruments[name]
            known_at = rng.choice(columns["ts_recv"])
            other = run(instruments | {name: (changed_from(columns, known_at), hours)}, strategy, seed)
            assert sent_before(result, known_at) == sent_before(other, known_at), (seed, name)
            compared += len(sent_before(result, known_at))
    assert compared > 10 * SEEDS
