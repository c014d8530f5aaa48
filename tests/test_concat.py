"""fxt.concat, against the same trials run in one call, and against the results that it joins."""

import gc
import json

import numpy as np
import pyarrow as pa
import pytest
from reports import report
from small_markets import days, order_table

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25}
QUOTE = fxt.Quote("bid - depth", "ask + depth")


class Follow(fxt.Strategy):
    edge: float = 0.2

    def on_start(self, m):
        self.seen = 0

    def on_event(self, m):
        self.seen += 1
        if abs(m.alpha[0] - 0.5) > self.edge:
            m.target(1 if m.alpha[0] > 0.5 else -1)


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(20_000, days=4)


def takers(data, thresholds, **options):
    return fxt.backtest(data, **{"alphas": fxt.imbalance} | COSTS | options, grid={"threshold": thresholds})


@pytest.fixture(scope="module")
def mixed(data):
    return [
        takers(data, [0.3, 0.4]),
        fxt.backtest(data, policy=QUOTE, grid={"depth": [0, 1]}, **COSTS | {"latency_ns": "2ms"}),
        fxt.backtest(data, fxt.imbalance, policy=Follow(), grid={"edge": [0.25, 0.3]}, **COSTS),
    ]


def statistics(result):
    names = result.summary.column_names
    return result.summary.select(names[names.index("total_pnl_usd") :]).to_pylist()


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_parts_of_a_grid_are_judged_as_the_grid_is(data, seed):
    random, values = np.random.default_rng(seed), np.linspace(0.1, 1, 10)  # the last few never trade
    parts = [random.choice(values, random.integers(1, 8), replace=False) for _ in range(4)]
    joined = fxt.concat(takers(data, part) for part in parts)
    whole = takers(data, list(dict.fromkeys(np.concatenate(parts))))
    assert joined.summary.drop_columns("result").equals(whole.summary)
    assert np.array_equal(joined.periods, whole.periods)
    assert joined.overfit() == whole.overfit()
    assert [joined.best(by) for by in ("period_t_stat", "calmar")] == [whole.best(), whole.best("calmar")]
    assert joined.pareto()["cell"] == whole.pareto()["cell"]


def test_more_trials_lower_the_confidence(data):
    noise = np.random.default_rng(0).random((20, len(data)))
    runs = [fxt.backtest(data, alphas, threshold=0.9, latency_ns=0, fee_per_lot=0) for alphas in noise]
    joined = fxt.concat(runs).overfit()
    alone = runs[joined["row"]].overfit()
    assert (alone["n_trials"], joined["n_backtests"], joined["sharpe"]) == (1, 20, alone["sharpe"])
    assert joined["n_trials"] > 10 and joined["luck_sharpe"] > 0.2
    assert joined["deflated_sharpe"] <= alone["deflated_sharpe"]


def test_the_summary_has_the_union_of_the_columns(mixed):
    joined = fxt.concat(mixed)
    summary = joined.summary.to_pydict()
    assert list(summary)[:7] == ["cell", "result", "threshold", "depth", "edge", "latency_ns", "policy"]
    assert list(summary)[7] == "total_pnl_usd"
    assert summary["cell"] == [f"cell_000{row}" for row in range(6)]
    assert summary["result"] == [0, 0, 1, 1, 2, 2]
    assert summary["threshold"] == [0.3, 0.4, None, None, None, None]
    assert summary["depth"] == [None, None, 0, 1, None, None]
    assert summary["edge"] == [None, None, None, None, 0.25, 0.3]
    assert summary["latency_ns"] == [10**6, 10**6, 2 * 10**6, 2 * 10**6, 10**6, 10**6]
    assert summary["policy"][:4] == ["default"] * 2 + [mixed[1].settings()["policy"]] * 2
    assert statistics(joined) == [line for part in mixed for line in statistics(part)]


def test_a_row_shows_the_value_that_it_ran_with_on_another_results_axis(data):
    joined = fxt.concat([takers(data, [0.3]), fxt.backtest(data, fxt.imbalance, grid={"max_lots": [1]}, **COSTS)])
    assert joined.summary.select(["threshold", "max_lots"]).to_pydict() == {"threshold": [0.3, 0.1], "max_lots": [5, 1]}


class Pair(fxt.Strategy):
    long: float = 1
    short: float = 1

    def on_event(self, m):
        m.target(self.long if m.alpha[0] > 0.5 else -self.short)


def test_a_strategy_is_never_shown_with_values_that_the_row_did_not_have(data, tmp_path):
    def run(**options):
        return fxt.backtest(data, fxt.imbalance, **COSTS, **options)

    def policies(summary):
        return summary["policy"].to_pylist()

    swept, fixed = run(policy=Pair(), grid={"long": [2, 3]}, params={"short": 4}), run(policy=Pair(long=5, short=4))
    joined = fxt.concat([swept, fixed, run(policy=Follow())])
    assert policies(joined.summary) == ["Pair(short=4, ...)"] * 3 + ["Follow(edge=0.2)"]
    assert joined.summary["long"].to_pylist() == [2, 3, 5, None]
    assert joined.settings(1)["policy"] == "Pair(long=3, short=4)"
    assert "policy" not in fxt.concat([swept, fixed]).summary.column_names

    grid, expected = (
        {"policy": [Pair(), Follow()], "long": [2, 3]},
        ["Pair(short=4, ...)"] * 2 + ["Follow(edge=0.2)"] * 2,
    )
    both = run(grid=grid, params={"short": 4})
    assert policies(both.summary) == policies(fxt.concat([both]).summary) == expected
    base = {"synthetic": {"events": 500}, "alphas": "imbalance", **COSTS}
    fxt.sweep({"base": base, "grid": grid | {"policy": [Pair(short=4), Follow()]}}, tmp_path / "sweep")
    assert policies(fxt.aggregate(tmp_path / "sweep")) == expected
    swept.save(tmp_path / "saved")
    assert json.loads((tmp_path / "saved" / "run.json").read_text())["settings"]["policy"] == "Pair(short=4, ...)"


def test_every_row_has_the_details_that_it_had(mixed):
    joined = fxt.concat(mixed)
    for row in range(6):
        own = mixed[row // 2]
        for table in ("fills", "orders", "trades", "pnl", "markouts"):
            assert getattr(joined, table)(row).equals(getattr(own, table)(row % 2)), (table, row)
        assert (joined.settings(row), joined.volume_share(row)) == (own.settings(row % 2), own.volume_share(row % 2))
    assert joined.states(-1).equals(mixed[2].states(1))
    assert joined.explain(5, 3) == mixed[2].explain(1, 3)
    with pytest.raises(fxt.SettingError, match="row 3 was row 1 of result 1: only a Strategy"):
        joined.states(3)
    with pytest.raises(fxt.SettingError, match="from 0 to 5"):
        joined.fills(6)


def test_it_outlives_its_results_and_their_data():
    def run(**options):
        return fxt.backtest(fxt.synthetic(2000, days=1), fxt.imbalance, **COSTS, **options)

    joined = fxt.concat([run(), fxt.concat([run(policy=Follow(), compile=False), run(threshold=0.3)])])
    gc.collect()
    assert joined.summary["result"].to_pylist() == [0, 1, 2]
    assert joined.fills(1).equals(run(policy=Follow()).fills()) and len(joined.fills(1)) > 0


def test_the_same_trial_counts_once_however_it_was_asked_for(data, mixed):
    once = fxt.concat(mixed)
    again = [
        fxt.backtest(fxt.load(data.to_arrow()), fxt.imbalance, threshold=0.4, device="cpu", seed=7, **COSTS),
        fxt.backtest(
            data, fxt.imbalance, policy=QUOTE, params={"depth": 1}, kelly_prior=1, **COSTS | {"latency_ns": 2e6}
        ),
        fxt.backtest(data, fxt.imbalance, policy=Follow(edge=0.3), days_per_year=365, **COSTS),
    ]
    twice = fxt.concat([*mixed, *again, once, *mixed])
    assert twice.summary.equals(once.summary) and twice.overfit() == once.overfit()
    assert fxt.concat([mixed[0]] * 9).overfit() == mixed[0].overfit()


def test_trials_that_only_come_out_alike_are_all_kept(data):
    """None of these trades."""
    flat = [np.full(len(data), value) for value in (0.5, 0.51)]
    runs = [takers(data, [0.9], alphas=alphas) for alphas in (*flat, flat[0].copy())]
    runs += [takers(data, [0.95, 0.95], alphas=flat[0])]
    runs += [fxt.backtest(data, policy=fxt.Target("x > 1"), columns={"x": x}, **COSTS) for x in (*flat, flat[1])]
    assert fxt.concat(runs).summary["result"].to_pylist() == [0, 1, 3, 3, 4, 5]


def test_a_name_may_be_a_parameter_in_one_and_a_choice_of_columns_in_another(data):
    policy, ones = fxt.Target("x"), np.ones(len(data))
    numbers = fxt.backtest(data, policy=policy, grid={"x": [1.5]}, **COSTS)
    choices = fxt.backtest(data, policy=policy, columns={"x": {"up": ones, "down": -ones}}, grid={"x": ["up", "down"]})
    assert fxt.concat([numbers, choices]).summary["x"].to_pylist() == ["1.5", "up", "down"]


def test_several_instruments_in_any_order(data):
    other = fxt.synthetic(9000, days=4, seed=1)
    first = takers({"a": data, "b": other}, [0.3])
    second = takers({"b": other, "a": data}, [0.3], fee_per_lot={"a": 1.25, "b": 2})
    joined = fxt.concat([first, second])
    assert joined.summary["fee_per_lot[b]"].to_pylist() == [1.25, 2]
    assert "fee_per_lot[a]" not in joined.summary.column_names
    assert joined.by_instrument(1).equals(second.by_instrument())
    with pytest.raises(fxt.SettingError, match="undefined for several instruments"):
        joined.best("t_stat")


class Lead(fxt.Strategy):
    def on_event(self, m):
        m["b"].target(1 if m["a"].alpha[0] > m["a"].column("bar") else 0)


def test_a_joint_strategy_beside_a_portfolio_of_the_same_instruments(data):
    markets = {"a": data, "b": fxt.synthetic(9000, days=4, seed=1)}
    inputs = {"alphas": {"a": fxt.imbalance}, "columns": {"bar": {"a": np.full(len(data), 0.8)}}}
    joint = [fxt.backtest(markets | more, policy=Lead(), **inputs, **COSTS) for more in ({}, {"ignored": data})]
    portfolio = takers(markets, [0.3])
    assert statistics(fxt.concat([*joint, portfolio])) == statistics(joint[0]) + statistics(portfolio)
    bars = [{"bar": {"a": np.full(len(data), bar)}} for bar in (2, 3, 2)]  # at which it never trades
    for compiled in (True, False):
        idle = [fxt.backtest(markets, inputs["alphas"], policy=Lead(), columns=bar, compile=compiled) for bar in bars]
        assert fxt.concat(idle).summary["result"].to_pylist() == [0, 1]


def test_walk_forwards_and_tables_of_orders(data, tmp_path):
    walks = [
        fxt.walk_forward(data, fxt.imbalance, train_days=2, test_days=1, grid={"threshold": values}, **COSTS).result
        for values in ([0.2, 0.3], [0.4, 0.5])
    ]
    tested = days(data, 2, 4)
    orders = order_table([(0, "new", 1, "buy", 1)]) | {"ts": [tested.to_arrow(["ts_event"])[0][9].value]}
    runs = [*walks, takers(tested, [0.35]), fxt.simulate(tested, orders, **COSTS)]
    joined = fxt.concat(runs * 2)
    assert joined.summary["total_pnl_usd"].to_pylist() == [run.summary["total_pnl_usd"][0].as_py() for run in runs]
    assert all(joined.fills(row).equals(run.fills()) for row, run in enumerate(runs))
    assert "on the test spans of 2 folds" in report(joined, tmp_path, row=1)
    assert "table of orders" in report(joined, tmp_path, row=3)


def test_a_report_counts_every_row_and_speaks_of_the_chosen_rows_own_run(data, mixed, tmp_path):
    joined = fxt.concat([*mixed, fxt.backtest(data, fxt.Model(seed=1), threshold=0, **COSTS)])
    text = report(joined, tmp_path, row=1)
    assert "of the 7 backtests made money" in text and "book imbalance" in text and "random" not in text.lower()
    assert "Noise: the signal is a random model" in report(joined, tmp_path, row=6)
    assert "Place in the queue" in report(joined, tmp_path, row=2)


def changed(data, name, row, by):
    table = data.to_arrow()
    values = table[name].to_numpy().copy()
    values[row] += by
    return fxt.load(table.set_column(table.column_names.index(name), name, pa.array(values)))


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (lambda data: days(data, 0, 3), "the last event's time is 2024-01-05.* in one and 2024-01-04"),
        (lambda data: days(data, 1, 4), "the first event's time is"),
        (lambda data: fxt.load(data.to_arrow(), multiplier=5), "the multiplier is 50 in one and 5 in the other"),
        (lambda data: fxt.load(data.to_arrow(), currency="EUR"), "the currency is USD in one and EUR in the other"),
        (lambda data: fxt.load(data.to_arrow(), hours="00:00-24:00 UTC"), "the trading days differ"),
        (lambda data: changed(data, "bid_sz_03", 777, 1), "event 777 differs, at 2024-01-0"),
        (lambda data: {"es": data}, r'one traded a dataset alone and the other the instruments \["es"\]'),
    ],
)
def test_different_data_is_refused_by_name(data, mixed, other, difference):
    with pytest.raises(fxt.DataError, match=f"results 0 and 2 ran on different data.*{difference}"):
        fxt.concat([*mixed[:2], takers(other(data), [0.3])])


def test_wrong_calls_say_what_to_do(data, mixed, tmp_path):
    walk = fxt.WalkForward(None, mixed[0])
    for results, message in ((mixed[0], "a list of results"), ([mixed[0], walk], "item 1 is a WalkForward; pass its")):
        with pytest.raises(TypeError, match=message):
            fxt.concat(results)
    with pytest.raises(fxt.SettingError, match="no results"):
        fxt.concat([])
    with pytest.raises(fxt.SettingError, match="rename the parameter"):
        fxt.concat([fxt.backtest(data, policy=fxt.Target("result"), grid={"result": [1, 2]}, **COSTS)])
    with pytest.raises(fxt.DataError, match='for "b", the multiplier'):
        fxt.concat(takers({"a": data, "b": fxt.load(data.to_arrow(), multiplier=size)}, [0.3]) for size in (5, 50))
    mixed[0].save(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(fxt.SettingError, match="save each of its results"):
        fxt.concat(mixed).save(tmp_path, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before
