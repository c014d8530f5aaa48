"""Every number in a verdict, against backtests run for the purpose and against numpy."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from overfit_reference import brute_force, deflated, traded_enough
from reports import TAKER
from small_markets import book, market, order_table

import fxt
from fxt._report.evidence import Evidence
from fxt._report.verdict import assumptions, cost_tiles, findings, overfit_tile, verdict

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

MAKER = {
    "policy": fxt.Quote("bid - depth - skew * position", "ask + depth - skew * position"),
    "params": {"skew": 0, "depth": 0},
    "latency_ns": "1ms",
    "fee_per_lot": 1.25,
    "maker_fee_per_lot": 0.25,
}
UNITS = {None: 1, "%": 0.01, "µs": 1e3, "ms": 1e6, "s": 1e9}
NUMBER = re.compile(r"(?<![\w.])(-?\d[\d,]*(?:\.(\d+))?)(?: ?(%|µs\b|ms\b|s\b))?")
SECOND = 10**9


def plain(text):
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def numbers(text):
    """Each number, with half of its last digit."""
    return [
        (float(found[1].replace(",", "")) * UNITS[found[3]], 0.5 * 10 ** -len(found[2] or "") * UNITS[found[3]])
        for found in NUMBER.finditer(text)
    ]


def values(text):
    return [value for value, _ in numbers(text)]


class Told:
    """A verdict whose findings are struck off as all of their numbers are checked."""

    def __init__(self, result, row=None):
        self.evidence = Evidence.of_result(result, row)
        self.tone, self.headline = verdict(self.evidence)
        self.left = {label: plain(text) for label, text in findings(self.evidence)}
        self.tiles = {label: plain(text) for label, text in [*cost_tiles(self.evidence), overfit_tile(self.evidence)]}

    def check(self, label, *expected):
        text = self.left.pop(label)
        assert len(numbers(text)) == len(expected), text
        for (value, error), true in zip(numbers(text), expected, strict=True):
            assert abs(value - true) <= error * (1 + 1e-9), (text, true)
        return text

    def assert_all_checked(self):
        assert {label: text for label, text in self.left.items() if numbers(text)} == {}


@pytest.fixture(scope="module")
def long_data():
    return fxt.synthetic(100_000, days=20)


@pytest.fixture(scope="module")
def es_hour(market_data):
    return fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst")


def pnl(data, options, **changes):
    return fxt.backtest(data, **options | changes).summary["total_pnl_usd"][0].as_py()


def events_of(data):
    events = data.to_arrow(["ts_event", "action", "size", "bid_px_00", "ask_px_00"]).to_pandas()
    counts = data.days["events"].to_numpy()
    return events.assign(ns=events["ts_event"].astype("int64").cummax(), day=np.repeat(range(len(counts)), counts))


def fills_of(result, events):
    fills = result.fills().to_pandas()
    return fills.assign(ns=fills["ts"].astype("int64"), day=events["day"].to_numpy()[fills["event"]])


def volume_share(data, result):
    events = events_of(data)
    fills = fills_of(result, events)
    rested = (fills["position"].shift() == 0) & (fills["ns"].diff() >= 3600 * SECOND) | (fills["day"].diff() != 0)
    active = np.zeros(len(events), bool)
    for _, span in fills.groupby(rested.cumsum()):
        within = events["ns"].between(span["ns"].min() - 60 * SECOND, span["ns"].max() + 60 * SECOND)
        active |= (within & (events["day"] == span["day"].iloc[0])).to_numpy()
    return fills["qty"].sum() / events["size"][active & (events["action"] == "T")].sum()


def markout(data, result):
    """The makers' mean gain in points a second after a fill, and the number of fills."""
    events = events_of(data)
    fills = fills_of(result, events)
    day_ends = events.groupby("day")["ns"].max().to_numpy()
    fills = fills[(fills["liquidity"] == "maker") & (fills["ns"] + SECOND <= day_ends[fills["day"]])]
    mids = ((events["bid_px_00"] + events["ask_px_00"]) / 2).where(events["bid_px_00"] < events["ask_px_00"]).ffill()
    later = mids.to_numpy()[np.searchsorted(events["ns"], fills["ns"] + SECOND, side="right") - 1]
    gains = np.where(fills["side"] == "buy", 1, -1) * (later - fills["price"])
    return np.average(gains, weights=fills["qty"]), len(fills)


def round_trips(result):
    after = result.fills()["position"].to_numpy()
    before = np.concatenate([[0], after[:-1]])
    return np.sum((before != 0) & (before * after <= 0))


def check_break_even(told, label, data, options, name, *before):
    """The profit ends within the 5% that the docs allow, and the rounding."""
    edge, error = numbers(told.left[label])[-2]
    reach = 0.05 * abs(edge) + error
    assert pnl(data, options, **{name: edge - reach}) > 0 >= pnl(data, options, **{name: edge + reach})
    assert [edge] == values(told.tiles["Break-even fee" if label == "Fees" else "Break-even latency"])
    return told.check(label, *before, edge, fxt.backtest(data, **options).settings()[name])


def check_values(told, label, data, options, name, figure):
    """It names just those of the values tried that make money, or just those that make none. Returns which do."""
    text = told.left.pop(label)
    count, span, kind, named = re.search(
        r"Of the (\d+) values tried from (.*?), it makes (money only|no money) at (.*?)\. Any value in between", text
    ).groups()
    tried = [values(plain(point))[0] for point in figure.data[0].text]
    assert len(tried) == int(count) and values(span) == [tried[0], tried[-1]] and " to " not in named
    profits = {value: pnl(data, options, **{name: value}) > 0 for value in tried}
    assert values(named) == [value for value in tried if profits[value] == (kind == "money only")]
    return text, profits


def check_a_maker(told, data, options, result):
    told.check("Result", abs(pnl(data, options)), round_trips(result))
    sharpe, _, confidence = deflated(result.periods[0], 1)
    told.check("Size", volume_share(data, result))
    text = told.check("Queue", *(pnl(data, options, queue_model=model) for model in ("risk_averse", "front")))
    assert "Neither is a floor" in text and "no floor" in dict(assumptions(told.evidence))["Queue"]
    points, fills = markout(data, result)
    assert points < 0
    text = told.check("Picked off", -points / data.tick_size, fills, -points * data.multiplier, 0.25)
    assert text.startswith("The maker is being picked off") and "against it" in text
    told.check("Luck", sharpe, 64, 0, np.floor(confidence * 1000) / 1000, 0.95)
    return sharpe


def test_the_maker_on_the_es_hour(es_hour):
    result = fxt.backtest(es_hour, **MAKER)
    told = Told(result)
    assert (told.tone, told.headline) == ("bad", "The profit comes and goes with the latency")
    assert told.tiles["Profit by latency"] == "comes and goes" and "Break-even latency" not in told.tiles
    assert "made 318.50 USD" in told.left["Result"]
    assert not [trace for trace in result.plot.latency().data if "Break-even" in trace.name]

    text, profits = check_values(told, "Latency", es_hour, MAKER, "latency_ns", result.plot.latency())
    assert "profit ends" not in text and text.endswith("So the profit at the 1 ms assumed is likely to be chance.")
    assert not any(profits[latency] for latency in (0, 1e4, 1e5, 3e5, 2e6))
    check_break_even(told, "Fees", es_hour, MAKER, "maker_fee_per_lot")
    told.check("Ratios", check_a_maker(told, es_hour, MAKER, result) * 8, 64, 16)
    assert "1 hour" in told.check("Short data", np.ptp(events_of(es_hour)["ns"]) / 3600 / SECOND)
    told.assert_all_checked()


def test_a_synthetic_maker_that_loses():
    data = fxt.synthetic(40_000, days=4)
    result = fxt.backtest(data, **MAKER)
    told = Told(result)
    assert told.headline == "No edge shown: the backtest makes no money (synthetic data)"
    sharpe = check_a_maker(told, data, MAKER, result)
    assert "No annual Sharpe ratio" in told.check("Ratios", sharpe * 8, 64, 16)
    assert pnl(data, MAKER, latency_ns=0) <= 0
    told.check("Latency", 0)
    assert "which is a rebate" in check_break_even(told, "Fees", data, MAKER, "maker_fee_per_lot")
    told.check("Short data", 4)
    told.assert_all_checked()


def test_a_grid_of_takers(long_data):
    thresholds = [0.1, 0.25, 0.3, 0.35, 0.4]
    result = fxt.backtest(long_data, **TAKER, grid={"threshold": thresholds})
    told, alone = Told(result), [fxt.backtest(long_data, **TAKER | {"threshold": value}) for value in thresholds]
    periods = np.array([run.periods[0] for run in alone])
    best = np.argmax(periods.mean(axis=1) / periods.std(axis=1))
    options, profit = TAKER | {"threshold": thresholds[best]}, periods[best].sum()

    text = told.check("Result", profit, round_trips(alone[best]), np.sum(periods.sum(axis=1) > 0), 5)
    assert text.startswith(f"cell_000{best}")
    told.check("Its settings", thresholds[best])
    trials = independent_trials(periods)
    assert abs(values(told.left["Luck"])[1] - trials) <= 1
    trials = values(told.left["Luck"])[1]
    sharpe, luck, confidence = deflated(periods[best], trials)
    told.check("Luck", 5, trials, luck, sharpe, 20, min(0.999, np.floor(confidence * 1000) / 1000), 0.95)
    told.check("Ratios", sharpe * 20**0.5, 20, sharpe * 252**0.5)
    pbo, loss = brute_force(periods)
    told.check("Overfitting", pbo, 0.5, loss)
    assert told.tiles["Chance of overfit"] == f"{pbo:.0%}"
    told.check("Size", volume_share(long_data, alone[best]))
    halved = values(told.left["Latency"])[1]
    check_break_even(
        told, "Latency", long_data, options, "latency_ns", pnl(long_data, options, latency_ns=halved) / profit, halved
    )
    check_break_even(told, "Fees", long_data, options, "fee_per_lot")
    told.assert_all_checked()

    assumed = {label: plain(text) for label, text in assumptions(told.evidence)}
    assert assumed["Fees"].startswith("Taker 1.25 per lot") and assumed["Latency"] == "1 ms to the exchange, 1 ms back"


def independent_trials(periods):
    """The fewest independent normal draws whose best is as high as that of draws with the rows' correlations."""
    random = np.random.default_rng(0)
    luckiest = random.multivariate_normal(np.zeros(len(periods)), np.corrcoef(periods), 20_000).max(axis=1).mean()
    return 1 + np.searchsorted(
        np.maximum.accumulate(random.normal(size=(20_000, len(periods))), axis=1).mean(0), luckiest
    )


def test_a_grid_of_losers_shows_no_chance_of_overfit(long_data):
    fees = [30, 60, 90]
    result = fxt.backtest(long_data, **TAKER, grid={"fee_per_lot": fees})
    periods = np.array([fxt.backtest(long_data, **TAKER | {"fee_per_lot": fee}).periods[0] for fee in fees])
    pbo, loss = brute_force(periods)
    assert pbo < 0.2 and periods.sum(axis=1).max() < 0
    told = Told(result)
    assert told.tiles["Rows that make money"] == "0 of 3" and "Chance of overfit" not in told.tiles
    assert told.check("Overfitting", loss).startswith("No row makes money")
    assert "no backtest makes money" in str(result.overfit())

    some = Told(fxt.backtest(long_data, **TAKER, grid={"fee_per_lot": [1, *fees]}), row=2)
    assert some.tiles["Rows that make money"] == "1 of 4"
    assert some.left["Overfitting"].endswith("That says nothing for this row, which makes no money.")


def test_a_profit_that_comes_and_goes_with_the_fee():
    """A round trip gains 1, less two fees. If over 0.7 is left, the next loses 3. If less is, the next gains 4."""
    prices = [100, 102, 102, 102, 100, 100, 105, 105]
    data = market([book(1000 * k, price) for k, price in enumerate(prices)])
    plan = "where(step == 0, 1, where(step == 3, day_pnl_usd > 0.7, where(step == 5, day_pnl_usd > 0, 0)))"
    options = {"policy": fxt.Target(plan), "columns": {"step": np.arange(8)}, "latency_ns": 0, "fee_per_lot": 0.25}
    assert [pnl(data, options, fee_per_lot=fee) for fee in (0, 0.25, 0.5)] == [-2, 4, 0]
    result = fxt.backtest(data, **options)
    told = Told(result)
    assert told.headline.startswith("The profit comes and goes with the") and told.headline.endswith("fee")
    assert told.tiles["Profit by fee"] == "comes and goes"
    check_values(told, "Fees", data, options, "fee_per_lot", result.plot.fees())


def test_a_profit_that_comes_and_goes_with_a_recorded_latency(es_hour):
    stamps = events_of(es_hour)["ns"].iloc[[0, -1]].to_numpy()
    table = pd.DataFrame({"req_ts": stamps, "exch_ts": stamps + 10**6, "resp_ts": stamps + 2 * 10**6})
    options = MAKER | {"latency_ns": None, "latency": table}
    result = fxt.backtest(es_hour, **options)
    told = Told(result)
    assert told.headline == "The profit comes and goes with the latency"
    assert "1 times" in check_values(told, "Latency", es_hour, options, "latency_scale", result.plot.latency())[0]


def test_each_instruments_part_and_the_one_that_carries_the_profit(long_data):
    markets = {"good": long_data, "idle": fxt.synthetic(15_000, days=20, seed=1, edge=0)}
    parts = [pnl(data, TAKER) for data in markets.values()]
    assert parts[0] > -parts[1] > 0
    told = Told(fxt.backtest(markets, **TAKER))
    assert told.headline == "Unlikely to be luck, but good carries the whole profit (synthetic data)"
    text = told.check("Instruments", parts[0], -parts[1], -parts[1])
    assert re.fullmatch(
        r"good made .* and idle lost .*\. So good carries the whole profit: without it .* lost .*", text
    )

    markets = {name: fxt.synthetic(6000, days=2, seed=seed, edge=seed % 2) for seed, name in enumerate("abcdef")}
    parts = {name: pnl(data, TAKER) for name, data in markets.items()}
    told, (worst, *_, best) = Told(fxt.backtest(markets, **TAKER)), sorted(parts, key=parts.get)
    text = told.left["Instruments"].partition(" So ")[0]
    assert values(text) == [sum(part > 0 for part in parts.values()), 6, parts[best], -parts[worst]]
    assert f"top {best} made" in text and f"bottom {worst} lost" in text


def test_a_profit_that_returns_only_far_away_or_never_ends():
    """A purchase gains 9 at once, 4 after 50 ms and 2 after 5 s. In between it loses 21."""
    data = market([book(0), book(50, 105), book(500, 130), book(5000, 107), book(60_000, 110)])
    options = {"policy": fxt.Target("1"), "latency_ns": "1ms", "fee_per_lot": 0}
    result = fxt.backtest(data, **options)
    told = Told(result)
    (lowest,) = values(told.tiles["Lowest losing latency"])
    assert 500e6 <= lowest <= 525e6 and "comes and goes" not in told.headline
    text, profits = check_values(told, "Latency", data, options, "latency_ns", result.plot.latency())
    assert values(text)[:2] == [0.44, 1e8] and "chance" not in text
    assert [gains for gains, _ in itertools.groupby(profits.values())] == [True, False, True]

    told = Told(fxt.backtest(market([book(0), book(60_000, 110), book(60_001, 110)]), **options))
    assert told.tiles["Break-even latency"] == "> 10 s"
    told.check("Latency", 9, 10 * SECOND)


def dips(minutes):
    """Every so often a seller fills the bid of 100, the price dips for 2 s, and then rises for the lot to be sold."""
    events, orders = [], []
    for k in range(100):
        start = 60_000 * minutes * k
        events += [book(start, size=1), book(start + 5000, size=1, trade=("sell", 100, 99)), book(start + 5500, 97)]
        events += [book(start + 7500, 105 + k % 3), book(start + 9500, 105 + k % 3)]
        orders += [(start + 1000, "new", 2 * k + 1, "buy", 1, 100), (start + 9000, "new", 2 * k + 2, "sell", 1)]
    return fxt.simulate(market(events), order_table(orders), latency_ns="1ms", fee_per_lot=0.25)


def test_a_sure_profit_is_doubted_if_its_resting_orders_are_picked_off():
    told = Told(dips(20))
    assert told.headline == "Unlikely to be luck, but its resting orders are picked off"
    told.check("Picked off", 2.5, 100, 2.5, 0.25)


def test_under_a_day_of_data_cannot_rule_out_luck():
    result = dips(1)
    told = Told(result)
    assert result.overfit()["significant"]
    assert (told.tone, told.headline) == ("doubt", "Too little data to rule out luck: only 1.7 hours")
    assert "does not rule out luck" in told.left["Short data"]


def test_the_true_pnl_may_be_below_that_of_risk_averse(es_hour, market_data):
    exact = pnl(fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbo.dbn.zst"), MAKER)
    assert exact < min(pnl(es_hour, MAKER, queue_model=model) for model in ("risk_averse", "front"))


def test_the_tile_gives_the_chance_of_a_loss_where_that_is_the_greater(es_hour):
    """Rows with far higher fees are reliably worse, so they lower the chance of overfit."""
    options = MAKER | {"params": None}
    sweep = fxt.backtest(es_hour, **options, grid={"skew": [0, 0.25, 0.5, 1], "depth": [0, 1, 2]})
    poor = fxt.backtest(es_hour, **MAKER, grid={"maker_fee_per_lot": [5, 10, 20, 40]})
    assert not traded_enough(sweep.summary).all()
    for result in (sweep, fxt.concat([sweep, poor])):
        told, (pbo, loss) = Told(result), brute_force(result.periods[traded_enough(result.summary)])
        assert pbo < loss < 0.5 and result.overfit()["caution"]
        assert told.tiles["Chance of loss out of sample"] == f"{loss:.0%}" and "Chance of overfit" not in told.tiles
        told.check("Overfitting", loss, pbo)


@pytest.mark.parametrize("seed", range(6))
def test_the_tile_is_never_below_either_chance(long_data, seed):
    evidence, random = (
        Evidence.of_result(fxt.backtest(long_data, **TAKER, n_parallel=6), 0),
        np.random.default_rng(seed),
    )
    periods = random.normal(random.uniform(-1, 0.2 * seed, (6, 1)), size=(6, 16))
    evidence.periods = lambda: periods
    pbo, loss = brute_force(periods)
    label = "Chance of loss out of sample" if loss > pbo else "Chance of overfit"
    assert overfit_tile(evidence) == (label, f"{max(pbo, loss):.0%}")
