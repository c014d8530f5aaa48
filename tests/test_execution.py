"""result.execution, against a hand calculation."""

import pytest
from small_markets import book, market, order_table, rows_of

import fxt


def test_costs_against_the_arrival_mid_and_the_vwap(view):
    events = [
        book(0, 98, trade=("buy", 99, 50)),  # before the first order
        book(10, 100),
        book(20, 101, trade=("buy", 102, 10)),
        book(30, 103, trade=("sell", 103, 30)),
        book(50, 110, trade=("buy", 111, 70)),  # after the last fill
    ]
    orders = view.rows([(12, "new", 1, "buy", 1, None, "gtc"), (35, "new", 2, "buy", 3, None, "gtc")])
    data = market(view.events(events), multiplier=10)
    table = fxt.simulate(data, order_table(orders), latency_ns="1ms", fee_per_lot=0.5).execution()
    assert rows_of(table, "side ts_start ts_filled lots market_lots volume_share fees_usd") == [
        (view.side("buy"), 12, 36, 4, 40, 0.1, 2)
    ]
    price, vwap = (101 + 3 * 104) / 4, (10 * 102 + 30 * 103) / 40
    assert rows_of(table, "price arrival_mid market_vwap") == [tuple(map(view.price, (price, 100.5, vwap)))]
    for name, benchmark in (("arrival", 100.5), ("vwap", vwap)):
        cost = price - benchmark
        (costs,) = rows_of(table, f"{name}_cost_ticks {name}_cost_bps {name}_cost_usd")
        assert costs == pytest.approx((cost, 1e4 * cost / view.price(benchmark), 4 * 10 * cost))


def test_a_row_for_each_instrument_day_and_side_with_fills():
    data = {name: fxt.synthetic(4000, days=2, seed=seed) for seed, name in enumerate("ab")}
    result = fxt.backtest(data, policy=fxt.Target("2"), fee_per_lot=0)
    assert [row[::2] for row in rows_of(result.execution(), "instrument date side")] == [("a", "buy")] * 2 + [
        ("b", "buy")
    ] * 2
    assert result.execution()["lots"].to_pylist() == [2] * 4
    assert len(fxt.backtest(data["a"], policy=fxt.Target("0"), fee_per_lot=0).execution()) == 0


def test_without_trades_there_is_no_vwap():
    result = fxt.simulate(
        market([book(0), book(10)]), order_table([(1, "new", 1, "buy", 1)]), latency_ns=0, fee_per_lot=0
    )
    assert rows_of(result.execution(), "arrival_cost_ticks market_vwap vwap_cost_usd volume_share") == [
        (0.5, None, None, None)
    ]


def test_the_mean_prices_of_an_inverse_contract_are_harmonic():
    events = [
        book(0, 100),
        book(10, 100, trade=("buy", 101, 1)),
        book(15, 202),
        book(20, 199, trade=("buy", 203, 1)),
        book(40, 199),
    ]
    orders = order_table([(1, "new", 1, "buy", 1, 101, "gtc"), (30, "new", 2, "buy", 1)])
    result = fxt.simulate(market(events, inverse=True, multiplier=100), orders, latency_ns=0, fee_per_lot=0)
    assert rows_of(result.execution(), "price market_vwap") == [
        pytest.approx((2 / (1 / 101 + 1 / 200), 2 / (1 / 101 + 1 / 203)))
    ]
