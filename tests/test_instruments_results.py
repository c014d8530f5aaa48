"""The results of a strategy that names its instruments, and running any row of several instruments again."""

import numpy as np
import pytest
from queue_strategies import Hedged
from small_markets import book, market, rows_of

import fxt
from fxt._report.evidence import Replay

FREE = {"latency_ns": 0, "fee_per_lot": 0}
DAY = 86_400_000


class Spread(fxt.Strategy):
    def on_start(self, m):
        self.gap = 0

    def on_event(self, m):
        self.gap = m["a"].mid - m["b"].mid
        if self.gap > 0:
            m["a"].target(1)
            m["b"].target(-1)


class Follow(fxt.Strategy):
    def on_event(self, m):
        m["b"].target(m["b"].column("want") * m["b"].alpha[0])


class Anonymous(fxt.Strategy):
    def on_event(self, m):
        m.target(m.column("want") * m.alpha[0])


class Led(fxt.Strategy):
    def on_event(self, m):
        if m["a"].alpha[0] > 0.5:
            m["b"].target(m["a"].column("want"))


class Closing(fxt.Strategy):
    def on_event(self, m):
        m["b"].target(m["a"].seconds_to_close > 60)


class Lookup(fxt.Strategy):
    def on_start(self, m):
        self.sizes = [1, 2]

    def on_event(self, m):
        m["b"].target(self.sizes[int(m["a"].bid) - 100])


def pair():
    a = market([book(2 * k, bid) for k, bid in enumerate([100, 104, 98, 102])])
    return {"a": a, "b": market([book(2 * k + 1, bid) for k, bid in enumerate([50, 49, 53, 51])], multiplier=2)}


def stranger():
    """Would be refused if it ran, for its dates and for its currency."""
    return market([book(9 * DAY), book(9 * DAY + 1)], currency="JPY")


@pytest.fixture(scope="module")
def two():
    return {name: fxt.synthetic(6000, days=2, seed=seed) for seed, name in enumerate("ab")}


def test_a_spread_worked_by_hand(device):
    """It first has both mids at 1 ms, when a is offered at 101 and b bid at 50."""
    data = {"x": stranger(), **pair()}
    result = fxt.backtest(data, policy=Spread(), latency_ns=0, fee_per_lot={"x": 9, "a": 1, "b": 0}, device=device)
    assert rows_of(result.fills(), "instrument ts side price fee_usd") == [
        ("a", 1, "buy", 101, 1),
        ("b", 1, "sell", 50, 0),
        ("a", 6, "sell", 102, 1),
        ("b", 7, "buy", 52, 0),
    ]
    assert rows_of(result.pnl(points=0), "ts equity_usd position[a] position[b]")[3:] == [
        (3, 3.5, 1, -1),
        (4, -2.5, 1, -1),
        (5, -10.5, 1, -1),
        (6, -8, 0, -1),
        (7, -5, 0, 0),
    ]
    assert rows_of(result.summary, "total_pnl_usd max_drawdown_usd") == [(-5, 14)]
    assert result.summary["exposure_pct"][0].as_py() == pytest.approx(100 * (5 + 6) / (6 + 6))
    assert rows_of(result.by_instrument(), "instrument total_pnl_usd max_drawdown_usd n_trades exposure_pct") == [
        ("x", 0, 0, 0, 0),
        ("a", -1, 6, 1, pytest.approx(100 * 5 / 6)),
        ("b", -4, 8, 1, 100),
    ]
    assert rows_of(result.states(points=0), "instrument event gap")[1:4] == [("b", 0, 50), ("a", 1, 54), ("b", 1, 55)]
    for instrument, order in rows_of(result.fills(), "instrument order_id")[:2]:
        decision = result.explain(0, order)
        assert (decision["instrument"], decision["event"], decision["state"]) == (instrument, 0, {"gap": 50})
        assert f'm["{instrument}"].target' in decision["text"]
    with pytest.raises(fxt.SettingError, match=f"no order 9: it sent {len(result.orders())}"):
        result.explain(0, 9)


def test_an_instrument_that_is_ignored_changes_nothing(two, device):
    def run(data):
        return fxt.backtest(data, policy=Hedged(), latency_ns="1ms", fee_per_lot=1, max_lots=3, device=device)

    plain, more = run(two), run({"a": two["a"], "x": stranger(), "b": two["b"]})
    assert plain.by_instrument()["n_fills"][1].as_py() > 10
    assert (more.summary, more.fills(), more.pnl()) == (plain.summary, plain.fills(), plain.pnl())
    assert np.array_equal(more.periods, plain.periods)


def test_a_strategy_that_names_one_gives_its_own_result(two, device):
    want, alphas = np.arange(6000) // 300 % 3 * 2.0, np.full(6000, 0.5)
    alone = fxt.backtest(two["b"], alphas, policy=Anonymous(), columns={"want": want}, device=device, **FREE)
    inputs = {"alphas": {"a": fxt.imbalance, "b": alphas}, "columns": {"want": {"b": want}}}
    named = fxt.backtest(two | {"x": stranger()}, policy=Follow(), device=device, **inputs, **FREE)
    assert len(alone.fills()) > 10
    assert (named.summary, named.pnl()) == (alone.summary, alone.pnl())
    assert named.fills() == alone.fills().add_column(0, "instrument", [["b"] * len(alone.fills())])
    assert named.by_instrument()["n_fills"].to_pylist() == [0, len(alone.fills()), 0]


def test_only_the_inputs_that_are_read_are_needed(device):
    def run(of_alphas, of_column):
        wants = {"want": {k: {of_column: [k] * 4} for k in (2, 3)}}
        alphas = {of_alphas: [0, 1, 1, 1]}
        return fxt.backtest(pair(), alphas, policy=Led(), columns=wants, grid={"want": [2, 3]}, device=device, **FREE)

    for row in (0, 1):
        assert rows_of(run("a", "a").fills(row), "instrument ts qty price")[0] == ("b", 2, row + 2, 51)
    with pytest.raises(fxt.Error, match="alpha"):
        run("b", "a")
    with pytest.raises(fxt.Error, match="column"):
        run("a", "b")


def test_policies_must_name_the_same_instruments():
    with pytest.raises(fxt.SettingError, match=r'policy 0 names \["a" "b"\] and policy 1 names none'):
        fxt.backtest(pair(), grid={"policy": [Spread(), fxt.Target("1")]}, **FREE)


def test_a_strategy_needs_instruments_that_share_a_moment():
    data = {"a": market([book(0), book(1), book(DAY), book(DAY + 1)]), "b": market([book(2), book(3)])}
    with pytest.raises(fxt.DataError, match='"a" never overlaps'):
        fxt.backtest(data, policy=Spread(), **FREE)


def test_dates_that_overlap_cause_a_warning():
    """At 15:00 UTC, b's next date has begun and a's has not."""
    hour = 3_600_000
    a = market([book(-hour), book(2 * hour)], hours="00:00-00:00 UTC")
    b = market([book(-hour), book(hour), book(3 * hour)], hours="15:00-15:00 UTC")
    with pytest.warns(fxt.FxtWarning, match='"b" opens at 2024-01-02T16.* "a" ends the date before at 2024-01-02T17'):
        fxt.backtest({"a": a, "b": b}, policy=Spread(), **FREE)


def test_only_an_instrument_that_rests_orders_needs_trades(two):
    quotes = two["a"].to_arrow().replace_schema_metadata().drop_columns(["action", "side", "price", "size"])
    blind = fxt.load(quotes, multiplier=50, hours="CME equity")
    fxt.backtest({"a": two["a"], "b": blind}, policy=Hedged(), grid={"queue_model": ["front", "risk_averse"]}, **FREE)
    with pytest.raises(fxt.DataError, match=r'instrument "a": .*says nothing of trades'):
        fxt.backtest({"a": blind, "b": two["b"]}, policy=Hedged(), **FREE)


@pytest.mark.parametrize(
    ("grid", "reason"),
    [({"fee_bps[x]": [1, 2]}, "does not name"), ({"queue_model[b]": ["front", "risk_averse"]}, "no order rests")],
)
def test_an_idle_axis_of_one_instrument_causes_a_warning(two, grid, reason):
    with pytest.warns(fxt.FxtWarning, match=f"has no effect: .*{reason}"):
        fxt.backtest(two | {"x": stranger()}, policy=Hedged(), grid=grid, **FREE)


def test_only_an_instrument_whose_hours_are_read_needs_them():
    known = market([book(0), book(2)], hours="09:00-17:00 UTC")
    unknown = market([book(1), book(3)])
    fxt.backtest({"a": known, "b": unknown}, policy=Closing(), **FREE)
    with pytest.raises(fxt.DataError, match=r'instrument "a": .*open and close are not known'):
        fxt.backtest({"a": unknown, "b": known}, policy=Closing(), **FREE)


def test_a_fault_names_the_event_of_an_instrument():
    with pytest.raises(fxt.SettingError, match=r'at event 1 of "a" \(2024-01-02T15:00:00.002'):
        fxt.backtest(pair(), policy=Lookup(), **FREE)


@pytest.mark.parametrize("policy", [fxt.Quote("bid", "ask"), Hedged()], ids=["portfolio", "joint"])
def test_costs_vary_in_proportion(two, policy):
    def run(latency=4e6, fee=2, **more):
        costs = {"latency_ns": {"a": latency / 4, "b": latency}, "fee_per_lot": {"a": fee, "b": fee / 2}}
        return fxt.backtest(two, policy=policy, max_lots=2, **costs, **more)

    def pnl(**changed):
        return run(**changed).summary["total_pnl_usd"][0].as_py()

    replay = Replay(run(), 0)
    assert (replay.latency["current"], replay.fee["current"]) == (4e6, 2)
    for point in replay.latency["points"][:8]:
        assert point["total_pnl_usd"] == pnl(latency=point["value"])
    for point in replay.fee["points"]:
        fees = {"a": point["value"], "b": point["value"] / 2}
        changed = {"maker_fee_per_lot": fees} if "maker" in replay.fee["setting"] else {"fee": point["value"]}
        assert point["total_pnl_usd"] == pytest.approx(pnl(**changed))
    assert [each["queue_model"] for each in replay.queues] == ["risk_averse", "front"]
    for each in replay.queues:
        assert each["total_pnl_usd"] == pnl(queue_model=each["queue_model"]) == pytest.approx(each["equity_usd"][-1])
