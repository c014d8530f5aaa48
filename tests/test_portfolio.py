"""A dict of datasets under a policy that names none of them, or under a table of orders."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from small_markets import book, days, market, order_table, rows_of, timed

import fxt

FREE = {"latency_ns": 0, "fee_per_lot": 0}
HOLD = fxt.Target("want")
SUMMED = ["total_pnl_usd", "total_fees_usd", "n_trades", "n_orders", "n_fills", "volume_lots"]
TABLES = ["fills", "orders", "trades", "markouts"]


class Dip(fxt.Strategy):
    depth: float = 0.1

    def on_start(self, m):
        self.high = m.mid

    def on_event(self, m):
        self.high = max(m.mid, self.high - 0.005)
        m.target(1 if self.high - m.mid > self.depth else 0)


@pytest.fixture(scope="module")
def three():
    """The third has only the last two of the others' three days."""
    whole = {name: fxt.synthetic(3000 + 500 * seed, days=3, seed=seed) for seed, name in enumerate("abc")}
    return whole | {"c": days(whole["c"], 1, 3)}


def pair():
    """Mids of 100.5, 104.5, 98.5 and 102.5 at the even times; 50.5, 49.5, 53.5 and 51.5 times 2 at the odd ones."""
    a = market([book(2 * k, bid) for k, bid in enumerate([100, 104, 98, 102])])
    b = market([book(2 * k + 1, bid) for k, bid in enumerate([50, 49, 53, 51])], multiplier=2)
    return {"a": a, "b": b}


def own(table, name):
    rows = table.filter(pc.equal(table["instrument"], name))
    return rows.drop_columns("instrument")


@pytest.mark.parametrize("policy", [None, fxt.Quote("bid", "ask"), Dip()], ids=["default", "quote", "strategy"])
def test_one_instrument_in_a_dict_gives_its_own_result(three, policy, device):
    alphas = None if policy else fxt.imbalance
    options = {"policy": policy, "fee_per_lot": 1, "grid": {"latency_ns": ["1ms", "1s"]}, "device": device}
    alone, named = fxt.backtest(three["a"], alphas, **options), fxt.backtest({"a": three["a"]}, alphas, **options)
    assert named.summary == alone.summary
    assert np.array_equal(named.periods, alone.periods)
    assert (named.pnl(1), named.settings(1)) == (alone.pnl(1), alone.settings(1))
    for table in TABLES:
        assert len(getattr(alone, table)(1)) > 0
        assert own(getattr(named, table)(1), "a") == getattr(alone, table)(1)
    line = own(named.by_instrument(1), "a")
    assert line == alone.summary.slice(1, 1).select(line.column_names)


def test_a_pair_worked_by_hand(device):
    wants = {"want": {"a": [1, 1, 1, 1], "b": [-1, -1, -1, -1]}}
    result = fxt.backtest(pair(), policy=HOLD, columns=wants, latency_ns=0, fee_per_lot={"a": 1, "b": 0}, device=device)
    assert rows_of(result.fills(), "instrument ts side price fee_usd position") == [
        ("a", 0, "buy", 101, 1, 1),
        ("b", 1, "sell", 50, 0, -1),
        ("a", 6, "sell", 102, 1, 0),
        ("b", 7, "buy", 52, 0, 0),
    ]
    assert rows_of(result.trades(), "instrument pnl_usd") == [("a", -1), ("b", -4)]
    # a is worth 2.5, -3.5 and then -1 from its second event on, and b 1, -7 and then -4.
    assert rows_of(result.pnl(points=0), "ts equity_usd position[a] position[b]")[3:] == [
        (3, 3.5, 1, -1),
        (4, -2.5, 1, -1),
        (5, -10.5, 1, -1),
        (6, -8, 0, -1),
        (7, -5, 0, 0),
    ]
    assert rows_of(result.summary, "total_pnl_usd total_fees_usd max_drawdown_usd exposure_pct") == [(-5, 2, 14, 100)]
    assert rows_of(result.by_instrument(), "instrument total_pnl_usd max_drawdown_usd") == [("a", -1, 6), ("b", -4, 8)]


@pytest.mark.parametrize("policy", [None, fxt.Quote("bid", "ask"), Dip()], ids=["default", "quote", "strategy"])
def test_a_portfolio_is_the_sum_of_its_parts(three, policy, device):
    alphas, fees = None if policy else fxt.imbalance, {"a": 0.5, "b": 1, "c": 0}
    grid = {"latency_ns[b]": ["1ms", "2s"]}
    result = fxt.backtest(three, alphas, policy=policy, fee_per_lot=fees, latency_ns="5ms", grid=grid, device=device)
    latencies = {"a": "5ms", "b": "2s", "c": "5ms"}
    parts = {
        name: fxt.backtest(data, alphas, policy=policy, fee_per_lot=fees[name], latency_ns=latencies[name])
        for name, data in three.items()
    }
    summary = result.summary.to_pylist()[1]
    assert summary["latency_ns[b]"] == 2 * 10**9
    for name in SUMMED:
        assert summary[name] == pytest.approx(sum(part.summary[name][0].as_py() for part in parts.values()))
    assert result.periods[1].sum() == pytest.approx(summary["total_pnl_usd"])

    received = np.concatenate([data.to_arrow("ts_recv")[0].cast(pa.int64()) for data in three.values()])
    gains = np.concatenate([np.diff(part.pnl(points=0)["equity_usd"], prepend=0) for part in parts.values()])
    equity = np.cumsum(gains[np.argsort(received, kind="stable")])
    assert np.allclose(result.pnl(1, points=0)["equity_usd"], equity)
    assert summary["max_drawdown_usd"] == pytest.approx((np.maximum.accumulate(np.maximum(equity, 0)) - equity).max())

    lines = result.by_instrument(1).drop_columns("period_t_stat")
    for name, part in parts.items():
        assert own(lines, name) == part.summary.select(lines.column_names[1:])
        for table in TABLES:
            ours, theirs = own(getattr(result, table)(1), name), getattr(part, table)()
            shared = [column for column in theirs.column_names if column != "order_id"]
            assert ours.select(shared) == theirs.select(shared)
    for table, time in [("fills", "ts"), ("orders", "ts_sent"), ("trades", "exit_ts")]:
        assert np.all(np.diff(getattr(result, table)(1)[time].cast(pa.int64())) >= 0)
    assert result.volume_share(1) == max(part.volume_share() for part in parts.values())
    assert result.best("total_pnl_usd", min_trades=0) == np.argmax(result.summary["total_pnl_usd"])
    assert "reason" in result.overfit()


def test_settings_follow_for_each_instrument():
    def settings(**given):
        return fxt.backtest(pair(), policy=fxt.Target("1"), **given).settings(-1)

    found = settings(
        latency_ns={"a": "1us", "b": "2us"},
        fee_bps={"a": 2, "b": 4},
        maker_fee_bps={"b": -1},
        max_lots={"a": 3, "b": None},
        grid={"fee_bps[a]": [1, 3]},
    )
    assert found["response_latency_ns"] == {"a": 1000, "b": 2000}
    assert (found["fee_bps"], found["maker_fee_bps"]) == ({"a": 3, "b": 4}, {"a": 3, "b": -1})
    assert (found["max_lots"], found["queue_model"]) == ({"a": 3, "b": None}, "risk_averse")
    again = {name: value for name, value in found.items() if name not in ("policy", "rules_version")}
    assert settings(**again) == found

    found = settings(
        fee_bps=0, response_latency_ns={"a": "7us"}, grid={"latency_ns[b]": ["2us"], "latency_ns": ["3us"]}
    )
    assert (found["latency_ns"], found["response_latency_ns"]) == ({"a": 3000, "b": 2000}, {"a": 7000, "b": 2000})


def test_max_lots_limits_each_instrument(device):
    result = fxt.backtest(pair(), policy=fxt.Target("20"), max_lots={"a": 2, "b": 9}, min_lots=2, device=device, **FREE)
    assert rows_of(result.trades(), "instrument peak_qty") == [("a", 2), ("b", 9)]


def test_each_instrument_has_its_own_alphas(three):
    rng = np.random.default_rng(0)
    scores = {name: rng.normal(size=len(data)) for name, data in three.items()}
    for alphas, each in [
        (fxt.Signal(scores, scale=2), {name: fxt.Signal(values, scale=2) for name, values in scores.items()}),
        (mixed := {"a": fxt.imbalance, "b": rng.random((len(three["b"]), 5)), "c": fxt.imbalance}, mixed),
    ]:
        expected = [fxt.backtest(three[name], each[name], **FREE).summary["total_pnl_usd"][0].as_py() for name in three]
        assert fxt.backtest(three, alphas, **FREE).by_instrument()["total_pnl_usd"].to_pylist() == expected


def test_a_column_may_be_timed_for_all_or_have_choices():
    def peaks(columns, **options):
        result = fxt.backtest(pair(), policy=HOLD, columns={"want": columns}, **FREE, **options)
        return [result.trades(row)["peak_qty"].to_pylist() for row in range(len(result))]

    def lots(count):
        return [count] * 4

    grid = {"want": [5, 2]}
    assert peaks(timed("want", [(0, 3)])) == [[3, 3]]
    assert peaks({2: timed("want", [(0, 1)]), 5: timed("want", [(0, 3)])}, grid=grid) == [[3, 3], [1, 1]]
    assert peaks({2: {"a": lots(1), "b": lots(2)}, 5: {"a": lots(3), "b": lots(4)}}, grid=grid) == [[3, 4], [1, 2]]
    assert peaks({"a": {2: lots(1), 5: lots(3)}, "b": {2: lots(2), 5: lots(4)}}, grid=grid) == [[3, 4], [1, 2]]


def test_a_strategy_has_a_state_for_each_instrument(three):
    result = fxt.backtest(three, policy=Dip(), **FREE)
    orders = result.orders()
    assert len(set(orders["order_id"].to_pylist())) == len(orders)
    for name, data in three.items():
        alone = fxt.backtest(data, policy=Dip(), **FREE)
        assert own(result.states(points=0), name).drop_columns("ts") == alone.states(points=0).drop_columns("ts")
        last = own(orders, name)["order_id"][-1].as_py()
        assert result.explain(0, last) == alone.explain(0, len(alone.orders())) | {"instrument": name}


def test_a_table_of_orders_names_its_instruments(device):
    orders = order_table(
        [
            (0.5, "new", 1, "buy", 2),
            (1.5, "new", 1, "buy", 1, 49),  # an id is one instrument's
            (1.6, "new", 2, "sell", 1, 52),
            (2.5, "cancel", 2),
            (2.5, "new", 2, "sell", 2),
        ]
    )
    data = pair() | {"idle": market([book(0), book(9)])}
    latencies, grid = {"a": 0, "b": 0, "idle": 0}, {"latency_ns[a]": [0, "2ms"]}
    table = orders | {"instrument": ["a", "b", "b", "b", "a"]}
    result = fxt.simulate(data, table, fee_per_lot=0, latency_ns=latencies, grid=grid, device=device)
    assert rows_of(result.fills(0), "instrument ts order_id price") == [("a", 0.5, 1, 101), ("a", 2.5, 2, 104)]
    assert rows_of(result.fills(1), "instrument ts order_id price") == [("a", 2.5, 1, 105), ("a", 4.5, 2, 98)]
    assert rows_of(result.orders(0), "instrument order_id status") == [
        ("a", 1, "filled"),
        ("b", 1, "expired"),
        ("b", 2, "cancelled"),
        ("a", 2, "filled"),
    ]
    assert result.summary["total_pnl_usd"].to_pylist() == [6, -14]
    assert rows_of(result.by_instrument(0), "instrument n_orders") == [("a", 2), ("b", 2), ("idle", 0)]


def test_a_dict_of_one_needs_no_instrument_column():
    result = fxt.simulate({"a": pair()["a"]}, order_table([(0.5, "new", 1, "buy", 2)]), **FREE)
    assert rows_of(result.trades(), "instrument pnl_usd") == [("a", 2)]


def test_five_hundred_instruments():
    """Each buys at 101 and closes at its last bid."""
    data = {f"s{k}": market([book(k), book(k + 1000, 100 + k % 7)], depth=1) for k in range(500)}
    result = fxt.backtest(data, policy=fxt.Target("1"), **FREE)
    expected = [k % 7 - 1 for k in range(500)]
    assert result.by_instrument()["total_pnl_usd"].to_pylist() == expected
    assert rows_of(result.summary, "total_pnl_usd n_fills") == [(sum(expected), 1000)]


def test_a_result_outlives_its_datasets():
    data = pair()
    result = fxt.backtest(data, policy=fxt.Target("1"), **FREE)
    for one in data.values():
        one.close()
    assert rows_of(result.trades(), "instrument pnl_usd") == [("a", 1), ("b", 0)]
