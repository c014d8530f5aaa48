"""The book, the orders and the state around fills."""

import numpy as np
import pytest
from reports import Reverting, details
from small_markets import START, book, market, ns

import fxt
from fxt._report import all_fills, fill_steps
from fxt._report.evidence import Replay

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

SKEWED = fxt.Quote("bid - depth - skew * position", "ask + depth - skew * position")
COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25, "maker_fee_per_lot": 0.25}


def named(figure):
    return {trace.name: trace for trace in figure.data}


def order(ms, action, order_id, side=None, price=None, **more):
    return {"ts": ns(ms), "action": action, "order_id": order_id, "side": side, "qty": 1, "price": price} | more


def lives(figure, name):
    """Each order's price, and the milliseconds at which its line starts and ends."""
    trace, aliases = named(figure)[name], figure.layout.xaxis.labelalias

    def ms(step):
        return (np.datetime64("T".join(reversed(aliases[str(step)].split("<br>")))).astype(int) - START) / 10**6

    return [(trace.y[k], ms(trace.x[k]), ms(trace.x[k + 1])) for k in range(0, len(trace.x), 3)]


def check_books(figure, data, fills):
    """Each marker stands on the book that the data has at its fill's event."""
    events = data.to_arrow(["bid_px_00", "ask_px_00"]).take(fills["event"]).to_pydict()
    bid, ask = (dict(zip(trace.x, trace.y, strict=True)) for trace in figure.data[:2])
    marks = sorted(
        point for trace in figure.data if "fills" in trace.meta for point in zip(trace.x, trace.y, strict=True)
    )
    assert [(price, bid[x], ask[x]) for x, price in marks] == list(
        zip(fills["price"].to_pylist(), *events.values(), strict=True)
    )


def test_the_fills_of_the_es_hour_stand_on_their_own_books(market_data):
    data = fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst")
    result = fxt.backtest(data, policy=SKEWED, params={"depth": 0, "skew": 0}, **COSTS)
    fills = result.fills()
    check_books(result.plot.fills(), data, fills.slice((len(fills) - 40) // 2, 40))
    check_books(result.plot.fills(first=0, count=len(fills)), data, fills)


def test_fills_far_apart_keep_their_books_and_what_is_left_out_is_marked():
    data = fxt.synthetic(600_000, days=2)
    result = fxt.backtest(
        data, policy=fxt.Target("lots"), columns={"lots": np.arange(len(data)) // 50_000 % 2}, **COSTS
    )
    figure = result.plot.fills()
    check_books(figure, data, result.fills())
    assert "Left out" in named(figure) and len(figure.data[0].x) < 21_000


def test_orders_are_drawn_from_their_arrival_to_their_end():
    events = [book(10 * k, 100 + k % 2) for k in range(8)] + [book(80, trade=("sell", 98, 1)), book(90), book(100)]
    orders = [
        order(0, "new", "market", "buy"),
        order(4, "new", "a", "buy", 98),
        order(14, "new", "b", "sell", 105),
        order(24, "modify", "a", "buy", 99),
        order(31, "new", "c", "sell", 106),
        order(44, "cancel", "b"),
        order(54, "new", "d", "buy", stop_price=110),
        order(64, "cancel", "d"),
    ]
    orders = [{"stop_price": None} | one for one in orders]
    orders += [order(71, "new", "e", "buy", stop_price=90), order(200, "new", "f", "buy", 90, stop_price=None)]
    result = fxt.simulate(market(events), orders, latency_ns="1ms", fee_per_lot=0)
    assert result.orders()["ts_ended"].cast("int64").to_pylist() == list(map(ns, [1, 25, 45, 80, 100, 65, 80, 201]))
    figure = result.plot.fills()
    assert lives(figure, "Resting sell") == [(105, 15, 45), (106, 32, 100)]
    assert lives(figure, "Stop buy") == [(110, 55, 65), (90, 72, 80)]
    assert lives(figure, "Resting buy") == [(98, 5, 25), (99, 25, 80)]
    assert figure.layout.yaxis.dtick % 1 == 0 and figure.layout.yaxis.tickformat == ",.0f"


@pytest.mark.parametrize("seed", range(4))
def test_every_step_is_the_datas_own_however_few_are_kept(seed):
    random, data = np.random.default_rng(seed), fxt.synthetic(30_000, days=3, seed=seed)
    result = fxt.backtest(data, policy=SKEWED, params={"depth": 0, "skew": seed / 4}, **COSTS)
    fills, orders = result.fills(), result.orders()
    chosen = np.sort(random.choice(len(fills), 12, replace=False))
    most = int(random.choice([30, 200, 2000]))
    steps = fill_steps.around(Replay(result, 0), None, fills, orders, chosen, most)
    events = data.to_arrow(["ts_event", "bid_px_00", "ask_px_00"])
    ts, touch = fill_steps.nanoseconds(events[0]), np.column_stack([events[1], events[2]])
    drawn, at = np.column_stack([steps.bid, steps.ask]), steps.fills["step"].to_numpy()

    assert len(steps.ts) - len(steps.gaps) <= most and (np.diff(steps.ts) >= 0).all()
    assert (drawn[at] == touch[fills["event"].to_numpy()[chosen]]).all()
    assert steps.ts[at].tolist() == fill_steps.nanoseconds(fills["ts"])[chosen].tolist()
    assert steps.position[at].tolist() == fills["position"].take(chosen).to_pylist()
    for step in np.flatnonzero(~np.isnan(steps.bid + np.r_[steps.bid[1:], np.nan])):  # no change lies between two
        between = touch[(ts > steps.ts[step]) & (ts < steps.ts[step + 1])]
        assert (between == drawn[step]).all()
    for fill in steps.fills.select(["order", "order_id", "price", "liquidity", "step"]).to_pylist():
        if fill["liquidity"] == "maker":
            own = orders.select(["order_id", "price"]).slice(fill["order"], 1).to_pylist()
            assert own == [{"order_id": fill["order_id"], "price": fill["price"]}]
            lines = steps.resting.to_pylist()
            assert any(one["price"] == fill["price"] and one["first"] < fill["step"] <= one["last"] for one in lines)


def test_fills_past_the_cap_are_spread_and_shared(tmp_path, monkeypatch):
    assert all_fills.shares([5000, 3, 9000], 1003) == [500, 3, 500]
    assert all_fills.spread(1000, 150).tolist() == [*range(50), *range(475, 525), *range(950, 1000)]
    monkeypatch.setattr(all_fills, "MOST_FILLS", 100)
    result = fxt.backtest(fxt.synthetic(20_000, days=1), policy=fxt.Quote("bid", "ask"), **COSTS)
    result.report(tmp_path / "page.html")
    total = len(result.fills())
    assert f"The page holds 100 of the {total:,} fills" in (tmp_path / "page.html").read_text()
    (part,) = details(tmp_path / "page.html")["fills"]
    assert part["fills"]["numbers"] == [*range(50), *range(total - 50, total)]


class Pair(fxt.Strategy):
    def on_day(self, m):
        self.spread = 0

    def on_event(self, m):
        self.spread = m["a"].mid - m["b"].mid
        m["a"].quote_bid(m["a"].bid, 1)
        m["b"].quote_ask(m["b"].ask, 1)


@pytest.mark.parametrize("walks", [False, True], ids=["backtest", "walk"])
@pytest.mark.parametrize(("policy", "state"), [(Pair(), "spread"), (Reverting(), "fair")], ids=["joint", "portfolio"])
def test_each_instruments_fills_have_the_state_at_their_events(policy, state, walks, tmp_path):
    data = {name: fxt.synthetic(3000, days=3, seed=seed) for seed, name in enumerate("ab")}
    if walks:
        grid = {"fee_per_lot": [1, 2]}
        result = fxt.walk_forward(data, policy=policy, train_days=1, test_days=1, grid=grid, latency_ns="1ms").result
    else:
        result = fxt.backtest(data, policy=policy, **COSTS)
    result.report(tmp_path / "page.html")
    every = {(one["instrument"], one["event"]): one[state] for one in result.states(points=0).drop("ts").to_pylist()}
    fills, parts = result.fills().drop("ts").to_pylist(), details(tmp_path / "page.html")["fills"]
    assert sorted(part["name"] for part in parts) == ["a", "b"]
    for part in parts:
        expected = [every[part["name"], fill["event"]] for fill in fills if fill["instrument"] == part["name"]]
        assert part["states"] == [{"name": f"self.{state}", "values": expected}]


def test_states_at_events_that_do_not_exist_are_refused():
    result = fxt.backtest(fxt.synthetic(1000, days=1), policy=Reverting(), **COSTS)
    for events, message in (({"": [1000]}, "from 0 to 999"), ({"": [-1]}, "from 0"), ({"x": [1]}, 'no instrument "x"')):
        with pytest.raises(fxt.SettingError, match=message):
            result._table(table="states", events=events)


class Chases(fxt.Strategy):
    """Moves one bid, or two, with the market, and notes the price that it asked for."""

    levels: int = 1

    def on_event(self, m):
        self.asked = m.bid
        m.quote_bid(self.asked, 1)
        if self.levels > 1:
            m.quote_bid(self.asked - 1, 1)


class ChasesBoth(fxt.Strategy):
    def on_event(self, m):
        self.asked = m["b"].bid
        m["b"].quote_bid(self.asked, 1)
        m["a"].target(1)


@pytest.mark.parametrize("kind", ["alone", "ladder", "portfolio", "joint", "walk"])
def test_a_fill_is_explained_by_the_decision_that_set_its_price(kind, tmp_path):
    """Each day the bid goes from 100 to 105 and on to 110, where a seller hits it. The recorder's clock is slow."""
    day = [(0, 100, None), (10, 105, None), (20, 110, None), (30, 110, ("sell", 110, 99)), (40, 120, None)]
    events = [book(86_400_000 * k + ms, bid, size=1, trade=trade) for k in range(3) for ms, bid, trade in day]
    data, options = market(events, feed=-700), {"latency_ns": "1ms", "fee_per_lot": 0}
    markets = {"a": market(events, feed=-703), "b": data}
    if kind == "walk":
        grid = {"levels": [1]}
        result = fxt.walk_forward(data, policy=Chases(), grid=grid, train_days=1, test_days=1, **options).result
    else:
        policy = ChasesBoth() if kind == "joint" else Chases(levels=1 + (kind == "ladder"))
        result = fxt.backtest(data if kind in ("alone", "ladder") else markets, policy=policy, **options)
    made = [(k, fill) for k, fill in enumerate(result.fills().to_pylist()) if fill["liquidity"] == "maker"]
    assert len(made) == {"walk": 2, "portfolio": 6}.get(kind, 3)
    for k, fill in made:
        decision = result.explain("cell_0000", fill=k)
        assert decision["state"]["asked"] == fill["price"] == 110 and "quote_bid(self.asked, 1)" in decision["text"]
        assert result.explain(0, fill["order_id"])["state"]["asked"] == 100

    result.report(tmp_path / "page.html")
    rows = [row for part in details(tmp_path / "page.html")["fills"] for row in part["fills"]["rows"] if row >= 0]
    assert sorted(rows) == np.flatnonzero(result.fills()["order_id"].is_valid()).tolist()
    for arguments, message in (({"fill": -1}, "the close"), ({"fill": 99}, "fills, from 0"), ({}, "either")):
        with pytest.raises(fxt.SettingError, match=message):
            result.explain(0, **arguments)
