"""What a verdict says of the data, the currency and the settings, and how it writes them."""

import numpy as np
import pytest
from pyarrow import feather
from reports import text_of
from small_markets import book, days, market, order_table

import fxt
from fxt._cli import main
from fxt._report import words
from fxt._report.evidence import Evidence
from fxt._report.settings import listed_settings
from fxt._report.verdict import findings, verdict
from fxt._sweep_folder import Folder

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25}
TAKER = {"alphas": fxt.imbalance, "threshold": 0.35, **COSTS}
MINUTE, DAY = 60_000, 24 * 3600_000
KELLY = {"kelly_prior", "kelly_warmup_trades", "target_annual_vol_units", "annualisation_factor"}
INTENT = {"threshold", "exit_threshold", "min_lots", "max_lots"}
RESTING = {"queue_model", "maker_fee_per_lot", "maker_fee_bps"}
STEERING = {"decision_stride", "decision_interval"}
ALWAYS = {"latency_ns", "response_latency_ns", "latency_jitter_ns", "latency_scale", "fee_per_lot", "fee_bps"}
ALWAYS |= {"flatten_at_close", "rules_version"}
OTHER_VALUES = {
    "decision_stride": 7,
    "execution": "passive",
    "queue_model": "front",
    "queue_power": 3,
    "maker_fee_per_lot": -3,
    "maker_fee_bps": 2,
    "threshold": 0.6,
    "exit_threshold": 0.3,
    "rebalance_band": 3,
    "min_lots": 2,
    "kelly_prior": 1,
    "kelly_warmup_trades": 0,
    "target_annual_vol_units": 1,
    "annualisation_factor": 1e6,
    "seed": 5,
}


class Takes(fxt.Strategy):
    edge: float = 0.3
    spare: float = 1

    def on_event(self, m):
        m.target(1 if m.alpha[0] > 0.5 + self.edge else 0)


class Offers(fxt.Strategy):
    def on_event(self, m):
        m.quote_ask(m.ask, 1)


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(6000, days=3)


def of(result, row=0):
    return Evidence.of_result(result, row)


def holding(data):
    return of(fxt.backtest(data, policy=fxt.Target("1"), **COSTS))


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (318.5, "318.50"),
        (-2265, "-2,265.00"),
        (100.125, "100.13"),
        (-100.125, "-100.13"),
        (0.9996, "1.00"),
        (0.25, "0.25"),
        (0.00012345, "0.000123"),
        (-1e-12, "0.00"),
        (-0.0, "0.00"),
    ],
)
def test_money_has_one_rounding(amount, text):
    assert words.money(amount) == text.replace("-", "\N{MINUS SIGN}")


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0, 60 * MINUTE - 100], "1 hour"),
        ([0, 5.7 * MINUTE], "5.7 minutes"),
        ([0, 40], "40\N{NO-BREAK SPACE}ms"),
        ([535 * MINUTE, 539 * MINUTE, 541 * MINUTE, 545 * MINUTE], "8 minutes on 2 trading days"),
        ([541 * MINUTE, DAY + 539 * MINUTE], "1 trading day"),
    ],
)
def test_the_length_of_the_data(times, expected):
    """The day ends at minute 540."""
    evidence = holding(market([book(time) for time in times]))
    assert words.span(evidence.about) == expected
    assert f"rests on {expected}," in dict(findings(evidence))["Short data"]


def test_whole_days_are_counted_and_instruments_share_the_clock(data):
    assert words.span(holding(data).about) == "3 trading days"
    markets = {
        name: market([book(start * MINUTE), book((start + 20) * MINUTE)]) for name, start in (("a", 0), ("b", 10))
    }
    assert words.span(holding(markets).about) == "30 minutes"


def test_the_currency_is_named_if_it_is_known():
    def priced(currency):
        return market([book(0), book(10, 104), book(20, 104)], currency=currency)

    assert [holding(priced(code)).currency for code in ("eur", None)] == ["EUR", None]
    assert holding({"a": priced(None), "b": priced("USD"), "c": priced("USDT")}).currency == "USD/USDT"
    assert "made 0.50\N{NO-BREAK SPACE}EUR net" in dict(findings(holding(priced("EUR"))))["Result"]


@pytest.mark.parametrize(
    ("files", "currency"),
    [("dbn/esu4-*", "USD"), ("lobster/*", "USD"), ("tardis/binance-futures_book*", "USDT")],
)
def test_the_currency_of_real_markets(market_data, files, currency):
    assert holding(fxt.load(str(market_data / files))).currency == currency


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, KELLY | INTENT | {"execution", "rebalance_band"}),
        ({"execution": "passive"}, KELLY | INTENT | RESTING | {"execution", "rebalance_band"}),
        ({"policy": fxt.Quote("bid", "ask")}, RESTING | {"max_lots"}),
        ({"policy": fxt.Quote("bid", "ask"), "queue_model": "proportional"}, RESTING | {"queue_power", "max_lots"}),
        ({"policy": fxt.Quote("bid + intent[0]", "ask + intent[0]")}, RESTING | KELLY | INTENT),
        ({"policy": fxt.Target("alpha[0] > 0.8"), "max_lots": 2}, {"execution", "rebalance_band", "max_lots"}),
        ({"policy": Takes(), "latency_jitter_ns": "1ms"}, {"rebalance_band", "seed", "params"}),
        ({"policy": Offers()}, RESTING),
    ],
)
def test_only_the_settings_that_act_are_listed_and_the_rest_change_nothing(data, options, expected):
    options = {"alphas": fxt.imbalance, **COSTS, **options}
    result = fxt.backtest(data, **options)
    assert set(of(result).read_settings) - {"policy"} == ALWAYS | STEERING | expected
    others = {name: value for name, value in OTHER_VALUES.items() if name not in STEERING | expected}
    assert fxt.backtest(data, **options | others).fills().equals(result.fills()) and len(result.fills()) > 0


def test_each_row_lists_its_own_parameters(data):
    policies = [fxt.Target("size"), fxt.Quote("bid - depth", "ask + depth"), Takes()]
    result = fxt.backtest(data, fxt.imbalance, params={"size": 2, "depth": 1}, grid={"policy": policies}, **COSTS)
    assert [of(result, row).read_settings["params"] for row in range(3)] == [{"size": 2}, {"depth": 1}, {"edge": 0.3}]


def test_the_limit_of_a_quote_is_listed_as_it_is_in_force():
    """Sellers keep hitting the bid, so the position goes straight to the limit."""
    data = market([book(ms, size=200, trade=("sell", 100, 999)) for ms in range(0, 500, 10)])

    def limits(data, policy, **options):
        result = fxt.backtest(data, policy=policy, **COSTS, **options)
        listed = {name: text for name, text in listed_settings(of(result)) if name.startswith("max_lots")}
        return listed, max(result.fills()["position"].to_pylist())

    quote, default = fxt.Quote("bid", "ask", size=2), "5 times the Quote's larger size, by default"
    assert limits(data, quote) == ({"max_lots": default}, 5 * 2)
    assert limits(data, quote, max_lots=3) == ({"max_lots": "3"}, 3)
    assert limits(data, fxt.Target("99")) == ({}, 99)
    for policy, text, most in ((quote, default, 10), (fxt.Target("99"), "no limit", 99)):
        found = limits({"a": data, "b": data}, policy, max_lots={"a": 3, "b": None})
        assert found == ({"max_lots[a]": "3", "max_lots[b]": text}, most)


def test_the_verdict_names_only_the_rows_own_parameters(data):
    quotes = fxt.backtest(data, policy=fxt.Quote("bid - depth", "ask + depth"), grid={"depth": [0, 1]}, **COSTS)
    takers = fxt.backtest(data, fxt.imbalance, policy=Takes(), grid={"edge": [0.1, 0.2]}, **COSTS)
    grid = {"policy": [Takes(), Offers()], "edge": [0.1, 0.2], "decision_stride": [1, 2]}
    for result, row, expected in (
        (fxt.concat([quotes, takers]), 1, "depth = 1."),
        (fxt.concat([quotes, takers]), 2, "edge = 0.1."),
        (fxt.backtest(data, fxt.imbalance, grid=grid, **COSTS), 7, "decision_stride = 2."),
    ):
        assert dict(findings(of(result, row)))["Its settings"] == expected


def test_a_table_of_orders_lists_no_setting_of_a_policy():
    data = market([book(0), book(10), book(DAY)])
    for price, expected in ((None, ALWAYS), (100, ALWAYS | RESTING)):
        result = fxt.simulate(data, order_table([(1, "new", 1, "buy", 1, price)]), **COSTS)
        assert set(of(result).read_settings) == expected


def test_a_folder_knows_the_same_with_or_without_its_data(data, tmp_path):
    for name, source in (("again", data), ("gone", fxt.load(data.to_arrow()))):
        result = fxt.backtest(source, policy=fxt.Quote("bid - depth", "ask"), grid={"depth": [0]}, **COSTS)
        result.save(tmp_path / name)
        stored, direct = Evidence.of_folder(Folder(tmp_path / name)), of(result)
        assert (stored.replay is None) == (name == "gone")
        assert (stored.read_settings, stored.currency) == (direct.read_settings, "USD")
        assert words.span(stored.about) == "3 trading days"
        assert main(["report", str(tmp_path / name)]) == 0
        assert "(synthetic data)" in text_of(tmp_path / name / "report.html")


def test_synthetic_data_is_named_however_it_arrives(data, tmp_path):
    feather.write_feather(data.to_arrow(), tmp_path / "events.arrow")
    real = market([book(0), book(10)])
    for source in (data, days(data, 1, 2), data.split(0.5)[1], fxt.load(tmp_path / "events.arrow")):
        evidence = holding(source)
        assert verdict(evidence).headline.endswith("(synthetic data)")
        assert findings(evidence)[0] == ("Synthetic data", dict(findings(holding(data)))["Synthetic data"])
    assert findings(holding({"real": real, "fake": data}))[0][1].startswith("The data of fake was made up")
    assert "ynthetic" not in str([verdict(holding(real)), findings(holding(real))])
    walk = fxt.walk_forward(data, **TAKER, train_days=1, test_days=1, grid={"seed": [0]})
    assert verdict(of(walk.result)).headline.endswith("(synthetic data)")


def test_only_real_data_earns_a_good_verdict():
    data = fxt.synthetic(100_000, days=20)
    table = data.to_arrow().replace_schema_metadata()
    table = table.append_column("symbol", [["ESH4"] * len(table)])
    headline = "The profit is unlikely to be luck"
    assert verdict(of(fxt.backtest(data, **TAKER))) == ("doubt", f"{headline} (synthetic data)")
    assert verdict(of(fxt.backtest(fxt.load(table, hours="17:00-16:00 America/Chicago"), **TAKER))) == (
        "good",
        headline,
    )


def swinging(move, cycles=40):
    """Every 10 s a seller hits the bid of 100 or a buyer lifts the ask of 102, and the book then follows for 2 s."""
    events = []
    for k in range(cycles):
        start, (side, price, way) = 10_000 * k, (("sell", 100, -1), ("buy", 102, 1))[k % 2]
        events += [book(start, spread=2, size=1), book(start + 5000, spread=2, size=1, trade=(side, price, 9))]
        events += [book(start + 5500, 100 + way * move, spread=2, size=1), book(start + 7500, spread=2, size=1)]
    return market(events, multiplier=10)


@pytest.mark.parametrize(
    ("move", "fee", "label", "expected"),
    [
        (0, 1, "Markouts", "1 tick in its favour, over 40 fills. That gains 10.00 a lot, before a fee of 1.00."),
        (0, 11, "Markouts", "So what is left of the spread does not pay the fee."),
        (3, 1, "Picked off", "2 ticks against it, over 40 fills. That loses 20.00 a lot, before a fee of 1.00. So the"),
        (3, -25, "Picked off", "before a rebate of 25.00. Only the rebate makes up for it."),
    ],
)
def test_a_maker_is_picked_off_if_the_price_moves_through_its_fills(move, fee, label, expected):
    data = swinging(move)
    orders = [(10_000 * k + 1000, "new", k + 1, ("buy", "sell")[k % 2], 1, (100, 102)[k % 2]) for k in range(40)]
    evidence = of(fxt.simulate(data, order_table(orders), latency_ns="1ms", fee_per_lot=0, maker_fee_per_lot=fee))
    assert expected in dict(findings(evidence))[label]


def test_a_taker_and_a_maker_with_few_fills_are_not_judged_by_markouts(data):
    few = fxt.backtest(swinging(3, cycles=4), policy=fxt.Quote("100", "102"), **COSTS)
    assert 0 < np.sum(few.fills()["liquidity"].to_numpy() == "maker") < 30
    for result in (few, fxt.backtest(data, **TAKER)):
        assert not {"Picked off", "Markouts"} & set(dict(findings(of(result))))
