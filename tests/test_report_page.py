"""What the page says of its rows, how they are named, and how large it is."""

import json
import re

import numpy as np
import pytest
from dbn_sample import write_sample
from reports import Reverting, details, report, text_of
from small_markets import book, market

import fxt
from fxt._cli import main
from fxt._report import all_rows, grid_figures

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25, "maker_fee_per_lot": 0.25}


@pytest.fixture(scope="module")
def sweep():
    return fxt.backtest(fxt.synthetic(8000, days=2), fxt.imbalance, grid={"threshold": [0.05, 0.1, 0.2]}, **COSTS)


class Restless(fxt.Strategy):
    """Trades and moves its quotes at nearly every event, and has a state that does not pack."""

    def on_day(self, m):
        self.noise = [0.1 + 0.01 * k for k in range(20)]

    def on_event(self, m):
        for k in range(20):
            self.noise[k] = 3.99 * self.noise[k] * (1 - self.noise[k])
        m.target(1 if self.noise[0] > 0.6 else -1)
        m.quote_bid(m.bid - 2 * self.noise[1], 1)
        m.quote_ask(m.ask + 2 * self.noise[2], 1)


def column(rows, title):
    (own,) = (one for one in rows["parameters"] + rows["statistics"] if one["title"] == title)
    return [own["texts"][code] for code in own["codes"]]


def curves(rows):
    own = rows["curves"]
    heights = np.reshape(own["rises"], (len(rows["names"]), -1)).cumsum(axis=1) % (own["steps"] + 1)
    low, high = (np.array(own[end])[:, None] for end in ("low", "high"))
    return low + (high - low) * heights / own["steps"]


def test_a_row_is_taken_by_its_name(sweep, tmp_path, capsys):
    assert sweep.best() != 0
    by_number = report(sweep, tmp_path, row=0)
    assert report(sweep, tmp_path, row="cell_0000") == by_number != report(sweep, tmp_path)
    for name in ("equity", "latency", "fees", "fills", "markouts", "pareto", "heatmap"):
        plot = getattr(sweep.plot, name)
        assert plot(row="cell_0000") == plot(row=0) != plot()
    for name in ("fills", "orders", "trades", "pnl", "markouts", "volume_share", "settings"):
        method = getattr(sweep, name)
        assert method("cell_0001") == method(1) != method(0)
    with pytest.raises(fxt.SettingError, match="no row is named 'cell_1'"):
        sweep.fills("cell_1")
    sweep.save(tmp_path / "out")
    assert main(["report", str(tmp_path / "out"), "--row", "cell_0000"]) == 0
    assert text_of(tmp_path / "out" / "report.html") == by_number

    with pytest.raises(fxt.SettingError, match="no row is named 'cell_3'.*'cell_0000' to 'cell_0002'"):
        sweep.report(tmp_path / "other.html", row="cell_3")
    assert main(["report", str(tmp_path / "out"), "--row", "cell_3"]) == 2
    assert "no row is named 'cell_3'" in capsys.readouterr().err and not (tmp_path / "other.html").exists()


def test_an_hour_of_a_losing_maker_is_told_as_it_is(market_data, tmp_path):
    data = fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst")
    policy = fxt.Quote("bid - skew * position", "ask - skew * position")
    result = fxt.backtest(data, policy=policy, grid={"skew": [0.5, 1, 2]}, **COSTS)
    pnl = result.summary["total_pnl_usd"].to_numpy()
    text, written = report(result, tmp_path, row=0), f"\N{MINUS SIGN}{-pnl[0]:,.2f}"
    assert pnl.max() < 0 and "Chance of overfit" not in text and "Rows that make money 0 of 3" in text
    assert "Trading date 2023-12-26 · 1 hour ·" in text and "1 trading day" not in text and "amounts in USD" in text
    assert f"Net P&L {written} USD" in text and f"lost {written[1:]} USD" in text
    assert column(details(tmp_path / "report.html")["rows"], "Net P&L")[0] == written
    assert result.plot.equity(0).data[0].text[-1] == written
    assert all(written in figure.data[0].text[0] for figure in (result.plot.heatmap(), result.plot.pareto()))


def test_each_ratio_is_explained_and_only_settings_that_are_read_are_listed(sweep, tmp_path):
    maker = fxt.backtest(fxt.synthetic(8000, days=2), policy=fxt.Quote("bid", "ask"), **COSTS)
    for result, is_read in ((sweep, True), (maker, False)):
        text = report(result, tmp_path)
        assert "The t-statistic is the mean" in text
        assert ("threshold" in text.partition("Every setting")[2]) == is_read


@pytest.mark.parametrize(("days", "is_given"), [(2, False), (15, False), (16, True)])
@pytest.mark.parametrize("thresholds", [[0.2], [0.2, 0.3]])
def test_an_annual_sharpe_ratio_needs_16_days(days, is_given, thresholds, tmp_path):
    result = fxt.backtest(fxt.synthetic(8000, days=days), fxt.imbalance, grid={"threshold": thresholds}, **COSTS)
    assert result.summary["sharpe_daily"].null_count == 0
    text = report(result, tmp_path)
    assert ("Annual Sharpe" in (tmp_path / "report.html").read_text()) == is_given
    assert ("The annual Sharpe ratio" in text) == is_given != ("No annual Sharpe ratio is given, as under 16" in text)


def test_a_walk_forward_shows_its_folds_and_what_each_chose(tmp_path):
    data, grid = fxt.synthetic(12_000, days=6), {"rate": [0.01, 0.1, 0.5], "edge": [0, 0.1, 0.2]}
    walk = fxt.walk_forward(data, policy=Reverting(), grid=grid, train_days=1, test_days=1, **COSTS)
    folds = walk.folds.to_pylist()
    assert len({fold["rate"] for fold in folds}) > 1
    walk.result.save(tmp_path / "out")
    assert main(["report", str(tmp_path / "out")]) == 0
    for text in (report(walk.result, tmp_path), text_of(tmp_path / "out" / "report.html")):
        for fold in folds:
            line = "{fold} {test_start} {total_pnl_usd:,.2f} {n_trades} {rate:g} {edge:g}".format(**fold)
            assert line in text.replace("\N{MINUS SIGN}", "-")
        listed = text.partition("Every setting")[2]
        assert "Policy Reverting(...)" in text and "rate varies by fold" in listed and "\N{EN DASH}" not in listed


@pytest.mark.parametrize("joint", [None, False, True], ids=["alone", "portfolio", "joint"])
def test_orders_are_on_one_clock_although_the_recorders_was_slow(joint, tmp_path):
    class Both(fxt.Strategy):
        def on_event(self, m):
            m["a"].target(1)
            m["b"].target(1)

    slow = {name: market([book(1000 * k) for k in range(9)], feed=-ms) for name, ms in (("a", 1300), ("b", 200))}
    policy = Both() if joint else fxt.Target("1")
    text = report(fxt.backtest(slow["a"] if joint is None else slow, policy=policy, latency_ns="5ms"), tmp_path)
    assert f"clock was slow, so it was moved {'up to ' * (joint is False)}1.3 s later" in text
    for part in details(tmp_path / "report.html")["fills"]:
        order = {one["title"]: one["texts"][one["codes"][0]] for one in part["ofOrder"]}
        assert np.datetime64(order["Arrived"]) - np.datetime64(order["Sent"]) == np.timedelta64(5, "ms")
    assert "clock was slow" not in report(fxt.backtest(market([book(0), book(9)]), policy=fxt.Target("1")), tmp_path)


def test_the_rows_of_a_sweep_over_two_markets_each_have_their_equity(tmp_path):
    for name, events in (("a", 40), ("b", 3000)):
        write_sample(tmp_path / f"{name}.dbn", events)
    base = {"multiplier": 50, "alphas": "imbalance", "fee_per_lot": 1}
    cells = [{"name": "short", "data": "a.dbn"}, {"name": "long", "data": "b.dbn"}]
    (tmp_path / "grid.yaml").write_text(json.dumps({"base": base, "cells": cells, "grid": {"threshold": [0.05, 0.2]}}))
    assert main(["sweep", "--grid", str(tmp_path / "grid.yaml"), "--out", str(tmp_path / "out")]) == 0
    assert main(["report", str(tmp_path / "out"), "--row", "long/cell_0001"]) == 0
    rows, summary = details(tmp_path / "out" / "report.html")["rows"], fxt.aggregate(tmp_path / "out")
    assert rows["names"][rows["own"]] == "long/cell_0001" and len(set(rows["curves"]["periods"])) == 2
    assert curves(rows)[:, -1] == pytest.approx(summary["total_pnl_usd"].to_numpy(), abs=0.1)


def test_past_the_cap_the_page_keeps_the_best_rows_and_those_that_it_plots(tmp_path, monkeypatch):
    monkeypatch.setattr(all_rows, "MOST_ROWS", 10)
    grid = {"threshold": np.linspace(0.1, 0.3, 3), "exit_threshold": [0, 0.02, 0.04], "max_lots": [1, 2, 3]}
    monkeypatch.setattr(grid_figures, "MOST_POINTS", 3)
    result = fxt.backtest(fxt.synthetic(500, days=1), fxt.imbalance, grid=grid, **COSTS)
    assert "holds the best 10 of 27" in report(result, tmp_path)
    rows = details(tmp_path / "report.html")["rows"]
    plotted = np.array(result.plot.heatmap().data[0].customdata).ravel()
    assert set(range(10)) <= set(rows["ranks"]) and set(plotted) - {None} <= set(rows["numbers"])
    assert rows["names"] == [f"cell_{row:04}" for row in rows["numbers"]]
    assert column(rows, "max_lots") == [str(row % 3 + 1) for row in rows["numbers"]]


def test_a_row_of_concatenated_results_has_its_own_fills_and_state(tmp_path):
    data = fxt.synthetic(4000, days=1)
    taker, maker = fxt.backtest(data, fxt.imbalance, **COSTS), fxt.backtest(data, policy=Reverting(), **COSTS)
    fxt.concat([taker, maker]).report(tmp_path / "page.html", row="cell_0001")
    (part,), events = details(tmp_path / "page.html")["fills"], maker.fills()["event"]
    assert part["states"][0]["values"] == maker.states(points=0)["fair"].take(events).to_pylist()


def test_parameters_that_differ_only_in_late_digits_are_told_apart(tmp_path):
    result = fxt.backtest(fxt.synthetic(500, days=1), fxt.imbalance, grid={"threshold": [0.20001, 0.20002]}, **COSTS)
    result.report(tmp_path / "page.html")
    assert column(details(tmp_path / "page.html")["rows"], "threshold") == ["0.20001", "0.20002"]


def test_the_page_for_65536_rows_has_them_all_in_under_15_mb(tmp_path):
    grid = {"rate": np.linspace(0.01, 0.9, 256), "edge": np.linspace(0, 0.3, 256)}
    result = fxt.backtest(fxt.synthetic(1000, days=1), policy=Reverting(), grid=grid, **COSTS)
    # Noise packs worse than any backtest, and saves running one that is long enough to make every row differ.
    random, summary = np.random.default_rng(0), result.summary
    result.periods = random.normal(0, 1e4, result.periods.shape).round(2)
    for name in ("total_pnl_usd", "total_fees_usd", "max_drawdown_usd", "n_trades", "n_fills"):
        noise = random.uniform(100, 1e5, len(summary)).astype(summary[name].type.to_pandas_dtype())
        summary = summary.set_column(summary.column_names.index(name), name, [noise])
    result.summary = summary
    text = report(result, tmp_path, row=0)
    assert "32 of 64 slices of the data, to the nearest 1/255 of its range" in text
    rows, equity = details(tmp_path / "report.html")["rows"], result.periods.cumsum(axis=1)[:, 1::2]
    assert (np.abs(curves(rows) - equity).max(axis=1) <= np.ptp(equity, axis=1) / 500).all()
    assert column(rows, "Round trips") == [f"{count:,}" for count in summary["n_trades"].to_pylist()]

    # The most fills that a page holds come from another row, as 65,536 with so many would take minutes.
    busy = fxt.backtest(fxt.synthetic(60_000, days=1), policy=Restless(), **COSTS)
    size = (tmp_path / "report.html").stat().st_size
    assert "The page holds 10,000 of" in report(busy, tmp_path)
    of_fills = re.search('<script id="details".*', (tmp_path / "report.html").read_text())[0]
    assert size + len(of_fills) < 15e6
