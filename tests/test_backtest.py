"""Grids, settings and the parts of a result."""

import datetime
import itertools
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fxt

STATISTICS = [
    *("total_pnl_usd", "total_fees_usd", "n_trades", "sharpe_ann", "sortino_ann", "max_drawdown_usd", "calmar"),
    *("win_rate", "avg_win", "avg_loss", "profit_factor", "exposure_pct", "kelly_cap_history_sample", "t_stat"),
    *("sharpe_daily", "n_orders", "n_fills", "volume_lots", "maker_share", "period_t_stat", "total_funding_usd"),
]
TIME = pa.timestamp("ns", "UTC")


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(20_000, days=2)


def run(data, **options):
    return fxt.backtest(data, fxt.imbalance, **{"fee_per_lot": 1.25, **options})


def statistics(result):
    return result.summary.select(STATISTICS).to_pylist()


def test_a_grid_runs_the_product_with_the_last_key_fastest(data, device):
    result = run(data, grid={"threshold": np.array([0.2, 0.4]), "latency_ns": ["1ms", 2e6, 0]}, device=device)
    assert result.summary.column_names == ["cell", "threshold", "latency_ns", *STATISTICS]
    assert result.summary["cell"].to_pylist() == [f"cell_000{row}" for row in range(6)]
    assert result.summary["latency_ns"].type == pa.int64()
    for row, (threshold, latency) in enumerate(itertools.product([0.2, 0.4], [1_000_000, 2_000_000, 0])):
        assert result.summary["threshold"][row].as_py() == threshold
        assert result.summary["latency_ns"][row].as_py() == latency == result.settings(row)["response_latency_ns"]
        assert statistics(result)[row] == statistics(run(data, threshold=threshold, latency_ns=latency))[0]


@pytest.mark.parametrize("kind", ["pyarrow", "pandas", "polars"])
def test_a_table_runs_its_rows(data, kind):
    rows = {
        "latency_ns": [datetime.timedelta(milliseconds=1), datetime.timedelta(seconds=1)],
        "max_lots": [2.0, 1.0],
        "execution": ["passive", "market"],
        "flatten_at_close": [False, True],
    }
    table = pa.table(rows) if kind == "pyarrow" else pytest.importorskip(kind).DataFrame(rows)
    result = run(data, grid=table)
    assert result.summary.select(list(rows)).to_pydict() == {**rows, "latency_ns": [10**6, 10**9]}
    singles = [statistics(run(data, **{name: values[row] for name, values in rows.items()}))[0] for row in range(2)]
    assert statistics(result) == singles


def test_copies_differ_only_in_their_jitter(data):
    same = statistics(run(data, n_parallel=3))
    assert same[0] == same[1] == same[2]
    jittered = run(data, n_parallel=3, latency_jitter_ns="50ms", grid={"seed": [1, 1, 2]})
    assert jittered.summary["copy"].to_pylist() == [0, 1, 2] * 3
    first_arrivals = [jittered.orders(row)["ts_arrived"][0].value for row in range(9)]
    assert first_arrivals[:3] == first_arrivals[3:6]
    assert len(set(first_arrivals)) == 6


def test_policies_and_params_vary_in_a_grid(data, device):
    sized = fxt.Target("lots * sign(intent[0])")
    result = run(data, grid={"policy": [fxt.Leaf(2), sized], "lots": [1, 3]}, device=device)
    assert result.summary["policy"].to_pylist() == [repr(fxt.Leaf(2))] * 2 + [repr(sized)] * 2
    assert statistics(result)[1] == statistics(run(data, policy=fxt.Leaf(2)))[0]
    assert statistics(result)[3] == statistics(run(data, policy=sized, params={"lots": 3}))[0]
    assert result.settings(3)["params"] == {"lots": 3}
    assert np.abs(result.fills(3)["position"]).max() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treshold": 0.2}, 'did you mean "threshold"'),
        ({"grid": {"latency": [1]}}, 'did you mean "latency_ns"'),
        ({"grid": {"threshold": [0.1, np.nan]}}, "threshold"),
        ({"grid": {"threshold": []}}, "no values"),
        ({"grid": {"seed": range(4097), "max_lots": range(1, 4097)}}, "16,777,216"),
        ({"threshold": [0.1, 0.2]}, "put them in the grid"),
        ({"latency_ns": 0.001}, "nanoseconds"),
        ({"max_lots": 2.5}, "whole number"),
        ({"policy": fxt.Leaf(0), "grid": {"policy": [fxt.Leaf(1)]}}, "one way only"),
        ({"grid": {"policy": [fxt.Leaf(0), fxt.Leaf(5)]}}, "policy 1 of the grid"),
        ({"policy": fxt.Target("cell"), "grid": {"cell": [1]}}, "rename the parameter"),
        ({"grid": {"fee_per_lot": [1, 1e9]}}, "row 1 .* overflowed"),
    ],
)
def test_a_bad_call_is_explained(data, options, message):
    with pytest.raises(fxt.SettingError, match=message):
        run(data, **options)


def test_the_tables_have_their_documented_columns(data):
    result = run(data, grid={"threshold": [0.2, 1]})
    count, number, text = pa.int64(), pa.float64(), pa.string()
    expected = {
        "fills": {"ts": TIME, "order_id": count, "side": text, "qty": count, "price": number, "fee_usd": number}
        | {"liquidity": text, "position": count, "event": count, "mid": number},
        "orders": {"order_id": count, "ts_sent": TIME, "ts_arrived": TIME, "side": text, "qty": count, "price": number}
        | {"tif": text, "queue_ahead": number, "filled": count, "status": text, "reason": text, "stop_price": number}
        | {"ts_ended": TIME},
        "trades": {"entry_ts": TIME, "exit_ts": TIME, "side": text, "peak_qty": count, "entry_price": number}
        | {"exit_price": number, "fees_usd": number, "pnl_usd": number, "funding_usd": number},
        "pnl": {"ts": TIME, "realised_usd": number, "equity_usd": number, "position": count},
    }
    result.summary.validate(full=True)
    for name, row in itertools.product(expected, [0, 1]):  # row 1 never trades
        table = getattr(result, name)(row)
        table.validate(full=True)
        assert table.schema == pa.schema(expected[name])
    assert [len(result.pnl(points=points)) for points in (1, 7, 0, 10**9)] == [1, 7, len(data), len(data)]
    assert result.settings()["rules_version"] == 2
    with pytest.raises(fxt.SettingError, match="points"):
        result.pnl(points=-1)


def test_an_order_that_never_arrives_has_no_arrival(data):
    orders = run(data, latency_ns="2d").orders().to_pylist()
    assert [(o["ts_arrived"], o["price"], o["filled"], o["status"]) for o in orders] == [(None, None, 0, "expired")] * 2


def test_best_ranks_rows_with_enough_trips(data):
    result = run(data, grid={"threshold": [1, 0.9, 0.6, 0.3, 0.1], "latency_ns": [0, "1s"]})
    summary = result.summary.to_pandas()
    enough = summary[summary.n_trades >= 30]
    assert 1 < len(enough) < len(summary)
    assert result.best() == enough.period_t_stat.idxmax()
    assert result.best("t_stat") == enough.t_stat.idxmax()
    assert result.best("n_fills") == enough.n_fills.idxmax()
    assert result.best("max_drawdown_usd") == enough.max_drawdown_usd.idxmin()
    assert result.best("total_pnl_usd", min_trades=0) == summary.total_pnl_usd.idxmax()
    with pytest.warns(UserWarning, match="1000000 round trips"):
        assert result.best(min_trades=1_000_000) == summary.period_t_stat.idxmax()
    with pytest.warns(UserWarning, match="undefined"):
        assert run(data, threshold=1).best(min_trades=0) == 0
    with pytest.raises(fxt.SettingError, match='did you mean "sharpe_ann"'):
        result.best("sharpe")


def test_free_trading_warns_unless_asked_for(data):
    with pytest.warns(UserWarning, match="no fee"):
        fxt.backtest(data, fxt.imbalance)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fxt.backtest(data, fxt.imbalance, fee_bps=0)
        fxt.backtest(data, fxt.imbalance, grid={"fee_per_lot": [0]})


def test_resting_orders_warn_when_trades_have_no_side(data):
    events = data.to_arrow()
    sideless = fxt.load(events.drop_columns("side").append_column("side", pa.repeat("N", len(events))), trades=False)
    for resting in (
        {"grid": {"execution": ["market", "passive"]}},
        {"policy": fxt.Quote(bid="bid", ask="ask", size=1)},
    ):
        with pytest.warns(UserWarning, match="100% of the data's trades have no aggressor"):
            run(sideless, **resting)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run(sideless)
        run(data, execution="passive")


def test_a_script_has_no_use_for_a_policys_settings(data):
    sent = data.to_arrow(["ts_recv"])["ts_recv"][100].value
    orders = pd.DataFrame([{"ts": sent, "action": "new", "order_id": "a", "side": "buy", "qty": 2, "price": None}])
    with pytest.warns(UserWarning, match="max_lots has no effect"):
        result = fxt.simulate(data, orders, fee_per_lot=1, max_lots=1)
    assert result.summary["volume_lots"].to_pylist() == [4]
    assert set(result.fills()["order_id"].to_pylist()) == {"a", None}
    assert result.summary["kelly_cap_history_sample"].to_pylist() == [None]
    with pytest.raises(fxt.SettingError, match="threshold has no effect"):
        fxt.simulate(data, orders, grid={"threshold": [0.1, 0.2]})
