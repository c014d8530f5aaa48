"""The report of a portfolio, and of a strategy that names instruments."""

import json

import pytest
from dbn_sample import write_sample
from reports import details, report, text_of
from small_markets import book, market

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


class Hedged(fxt.Strategy):
    def on_event(self, m):
        m["perp"].quote_bid(m["perp"].bid, 1)
        m["perp"].quote_ask(m["perp"].ask, 1)

    def on_fill(self, m, fill):
        m["spot"].target(-m["perp"].position)


def rising(first, step):
    return market([book(10 * k, first + step * k) for k in range(5)])


@pytest.fixture(scope="module")
def markets():
    return {name: fxt.synthetic(8000, days=4, seed=seed) for seed, name in enumerate(["unused", "perp", "spot"])}


def test_each_instrument_has_its_line(tmp_path):
    result = fxt.backtest(
        {"up": rising(100, 3), "down": rising(900, -1)}, policy=fxt.Target("1"), latency_ns=0, fee_per_lot=1
    )
    text = report(result, tmp_path)
    # Each crosses the spread and pays two fees.
    assert "up 9.00 2.00 1.50 1 100%" in text
    assert "down \N{MINUS SIGN}7.00 2.00 7.00 1 0%" in text
    assert "A portfolio of 2 instruments" in text


def test_many_instruments_show_the_best_and_the_worst(tmp_path):
    markets = {f"s{k:02}": rising(1000, k - 10) for k in range(40)}
    text = report(fxt.backtest(markets, policy=fxt.Target("1"), latency_ns=0, fee_per_lot=1), tmp_path)
    table = text[text.index("By instrument") : text.index("Equity and drawdown")]
    assert "29 of the 40 made money" in table
    assert [word for word in table.split() if word in markets] == [
        f"s{k:02}" for k in range(39, -1, -1) if not 15 <= k < 25
    ]
    assert text.count("Markouts of") == 4 and len(details(tmp_path / "report.html")["fills"]) == 40


def test_fills_are_drawn_against_their_own_book():
    late = market([book(15, 900), book(25, 905), book(35, 903)])
    plots = fxt.backtest(
        {"low": rising(100, 1), "high": late}, policy=fxt.Target("1"), latency_ns=0, fee_per_lot=1
    ).plot
    bid, _, buys, sells = plots.fills(instrument="high").data
    assert bid.y == (900, 900, 905, 903, 903)  # a fill is a step of its own
    assert (buys.x, buys.y, sells.x, sells.y) == ((1,), (901,), (4,), (903,))
    assert plots.fills().data[0].y == (100, 100, 101, 102, 103, 104, 104)
    assert plots.markouts(horizons="10ms", instrument="high").data[0].y == (4.5,)
    with pytest.raises(fxt.SettingError, match="no instrument 'mid' ran; choose from low, high"):
        plots.fills(instrument="mid")


def test_a_joint_strategy_states_each_instruments_costs(markets, tmp_path):
    settings = {
        "fee_per_lot": {"unused": 9, "perp": 0.25, "spot": 0.25},
        "queue_model": {"unused": "front", "perp": "proportional", "spot": "risk_averse"},
        "latency_ns": "1ms",
    }
    result = fxt.backtest(markets, policy=Hedged(), grid={"latency_ns[spot]": ["2ms", "5ms"]}, max_lots=3, **settings)
    text = report(result, tmp_path, row=0)
    for expected in (
        "One strategy trades 2 instruments together",
        "Taker 0.25 per lot; maker 0.25 per lot",
        "(perp: 1 ms, spot: 2 ms) to the exchange",
        "Queue (perp: proportional, spot: risk_averse)",
        "latency_ns[spot] = 2 ms. No row has a lower latency_ns[spot].",
        "fee_per_lot[perp] 0.25",
        "Markouts of perp",
        "Markouts of spot",
        "Place in the queue",
    ):
        assert expected in text
    assert "unused" not in text


@pytest.mark.parametrize("policy", [Hedged(), fxt.Quote("bid", "ask", 1)], ids=["joint", "portfolio"])
def test_a_walk_forward_is_reported_and_saved(markets, policy, tmp_path):
    costs = {"fee_per_lot": {"unused": 0, "perp": 0.25, "spot": 1}, "latency_ns": "1ms"}
    grid = {"max_lots": [1, 3]}
    result = fxt.walk_forward(markets, policy=policy, train_days=2, test_days=1, grid=grid, **costs).result
    text = report(result, tmp_path)
    assert all(
        words in text for words in ("each of 2 folds", "By instrument", "Markouts of spot", "Place in the queue")
    )
    result.save(tmp_path / "saved")
    assert main(["report", str(tmp_path / "saved")]) == 0
    assert "each of 2 folds" in text_of(tmp_path / "saved" / "report.html")


def test_a_folder_shows_its_instruments_while_it_has_their_data(tmp_path):
    for name, events in (("a", 3000), ("b", 4000)):
        write_sample(tmp_path / f"{name}.dbn", events)
    base = {
        "data": {"a": "a.dbn", "b": "b.dbn"},
        "multiplier": 50,
        "alphas": "imbalance",
        "fee_per_lot": {"a": 1, "b": 2},
    }
    (tmp_path / "grid.yaml").write_text(json.dumps({"base": base, "grid": {"threshold": [0.1, 0.2]}}))
    assert main(["sweep", "--grid", str(tmp_path / "grid.yaml"), "--out", str(tmp_path / "out")]) == 0
    for has_data in (True, False):
        assert main(["report", str(tmp_path / "out")]) == 0
        text = text_of(tmp_path / "out" / "report.html")
        assert "Taker (a: 1, b: 2) per lot" in text
        assert ("By instrument" in text) == ("Markouts of a" in text) == has_data
        (tmp_path / "b.dbn").unlink(missing_ok=True)
