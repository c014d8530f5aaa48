"""The report's words, its figures, and the page in a real browser."""

import json
import shutil
import sys

import live_logs
import numpy as np
import plotly.graph_objects as go
import pytest
from dbn_sample import write_sample
from reports import report, text_of

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

HOSTILE = "<script>window.ran=1</script><img src=x onerror=ran=1>"
TAKER = {"alphas": fxt.imbalance, "threshold": 0.35, "latency_ns": "1ms", "fee_per_lot": 1.25}
MAKER = {
    "policy": fxt.Quote(bid="bid - position", ask="ask - position", size=1),
    "latency_ns": "1ms",
    "fee_per_lot": 0.25,
}
ROW_PLOTS = ["Net P&L against latency", "Net P&L against fees", "Fills", "Markouts"]
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(20_000, days=4)


@pytest.fixture(scope="module")
def long_data():
    return fxt.synthetic(200_000, days=20)


@pytest.fixture(scope="module")
def sweep(data):
    grid = {"threshold": [0.2, 0.3, 0.4], "exit_threshold": [0, 0.1], "latency_ns": ["1ms", "100ms"]}
    return fxt.backtest(data, **TAKER, grid=grid)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH; install it, as with apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a page, checks that it is whole and asks for nothing, and returns it with the titles of its plots."""
    context, troubles = browser.new_context(offline=True), []

    def visit(path):
        page = context.new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or troubles.append(sent.url))
        page.goto(path.as_uri())
        marks = ".js-line, .point, .hm image"
        page.wait_for_function(f"() => [...document.querySelectorAll('.plot')].every(p => p.querySelector('{marks}'))")
        return page, page.locator("figure h2").all_inner_texts()

    yield visit
    context.close()
    assert troubles == []


def test_a_calibration_is_drawn(visit, tmp_path):
    name, data = "<b>ES</b>", fxt.synthetic(20_000, days=1)
    orders = live_logs.requests(data, 200, seed=0, life=100 * live_logs.SECOND)
    tables = orders, live_logs.fills_of(data, orders, latency_ns="2ms", queue_model="front")
    fit = fxt.calibrate({name: data}, *(live_logs.named(table, name) for table in tables))
    fit.report(tmp_path / "fit.html")
    page, titles = visit(tmp_path / "fit.html")
    plots = ["Lots filled", "P&L before fees", "Time to fill", "Errors of time", "Markouts", "Agreement by latency"]
    assert titles == [f"{name}: {plot}" for plot in plots]
    assert page.locator(".verdict h2").inner_text().endswith("100% fill in both")
    assert page.locator("tr.chosen td").first.inner_text() == "front"


def test_a_grid_is_drawn(sweep, visit, tmp_path):
    sweep.report(tmp_path / "grid.html")
    page, titles = visit(tmp_path / "grid.html")
    pairs = ["threshold and exit_threshold", "threshold and latency_ns", "exit_threshold and latency_ns"]
    assert titles == ["Equity and drawdown", "Pareto frontier", *(f"Net P&L by {pair}" for pair in pairs), *ROW_PLOTS]
    assert page.locator("#rows tbody td").first.inner_text() == sweep.summary["cell"][sweep.best()].as_py()


def test_one_maker_is_drawn_under_both_queues_and_its_symbol_stays_text(data, visit, tmp_path):
    table = data.to_arrow().replace_schema_metadata()
    table = table.drop_columns([name for name in table.column_names if name == "symbol"])
    named = fxt.load(table.append_column("symbol", [[HOSTILE] * len(table)]), tick_size=0.25, multiplier=50)
    fxt.backtest(named, **MAKER).report(tmp_path / "maker.html")
    page, titles = visit(tmp_path / "maker.html")
    assert titles == ["Equity and drawdown", "Place in the queue", *ROW_PLOTS]
    assert page.locator("h1").inner_text() == page.title() == f"{HOSTILE} backtest report"
    assert page.evaluate("window.ran") is None


def test_cells_and_parameters_stay_text(data, visit, tmp_path):
    cell, param = "<script>ran=1</script><b>%{x}$a$", "</script><a href='x'>%{y}"
    result = fxt.backtest(data, **TAKER, params={param: 0}, grid={param: [1, 2]})
    result.summary = result.summary.set_column(0, "cell", [[cell, "other"]])  # a sweep refuses such a name
    result.report(tmp_path / "names.html")
    page, titles = visit(tmp_path / "names.html")
    assert titles == ["Equity and drawdown", "Pareto frontier", f"Net P&L by {param}", *ROW_PLOTS]
    assert page.locator("#rows tbody td").first.inner_text() == cell
    assert {cell, param} <= set(page.locator(".legendtext, .xtitle").all_text_contents())
    assert page.evaluate("window.ran") is None


def test_a_portfolio_is_drawn_by_instrument_and_its_names_stay_text(data, visit, tmp_path):
    result = fxt.backtest({HOSTILE: data, "$b$ %{x}": fxt.synthetic(9000, days=4, seed=1)}, **TAKER)
    result.report(tmp_path / "portfolio.html")
    page, titles = visit(tmp_path / "portfolio.html")
    assert titles[3:] == [f"{plot} of {name}" for name in (HOSTILE, "$b$ %{x}") for plot in ("Fills", "Markouts")]
    assert page.locator("#instruments td:first-child").all_inner_texts() == [HOSTILE, "$b$ %{x}"]
    assert page.evaluate("window.ran") is None


def test_a_sweep_that_is_unfinished_or_spans_markets_says_so(tmp_path):
    for name, events in (("a", 3000), ("b", 4000)):
        write_sample(tmp_path / f"{name}.dbn", events)
    cells = [{"name": "slow", "data": "a.dbn"}, {"name": "fast", "data": "b.dbn", "latency_ns": "1ms"}]
    base = {"multiplier": 50, "alphas": "imbalance", "fee_per_lot": 1}
    (tmp_path / "grid.yaml").write_text(json.dumps({"base": base, "cells": cells, "grid": {"threshold": [0.1, 0.2]}}))
    for shard, expected in (("0/2", "Only 2 of the run's 4 backtests"), ("1/2", "No figure is given")):
        assert (
            main(["sweep", "--grid", str(tmp_path / "grid.yaml"), "--out", str(tmp_path / "out"), "--shard", shard])
            == 0
        )
        assert main(["report", str(tmp_path / "out")]) == 0
        assert expected in text_of(tmp_path / "out" / "report.html")


def test_a_folder_gives_the_same_verdict_and_says_when_its_data_is_gone(tmp_path):
    write_sample(tmp_path / "events.dbn", 5000)
    result = fxt.backtest(fxt.load(tmp_path / "events.dbn", multiplier=50), **TAKER, grid={"threshold": [0.1, 0.2]})
    result.save(tmp_path / "out")
    arguments = ["report", str(tmp_path / "out"), "--out", str(tmp_path / "folder.html")]
    assert main(arguments) == 0
    direct = report(result, tmp_path)
    assert text_of(tmp_path / "folder.html").partition("Every setting")[0] == direct.partition("Every setting")[0]

    (tmp_path / "events.dbn").unlink()
    assert main(arguments) == 0
    text = text_of(tmp_path / "folder.html")
    assert "could not be run again" in text and "events.dbn" in text and "Equity and drawdown" in text
    assert text.partition("Missing")[0] == direct.partition("Latency")[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (TAKER, ["The profit is unlikely to be luck", "Taker 1.25 per lot", "1 ms to the exchange", "one trial"]),
        (TAKER | {"fee_per_lot": 0}, ["no fees were paid", "trading is free"]),
        (TAKER | {"latency_ns": 0}, ["orders had no latency"]),
        (TAKER | {"latency_ns": "30ms", "fee_per_lot": 6}, ["could be luck", "short of the usual bar"]),
        (TAKER | {"latency_ns": "5s"}, ["makes no money", "A profit needs a latency below"]),
        (TAKER | {"threshold": 1}, ["made no trades", "No figure is given"]),
        (TAKER | {"threshold": 0.65}, ["cannot tell skill from luck", "30 round trips"]),
        (MAKER | {"queue_model": "front"}, ["depends on the queue model", "decides between a loss and a profit"]),
    ],
)
def test_the_verdict(long_data, options, expected, tmp_path):
    text = report(fxt.backtest(long_data, **options), tmp_path)
    assert [phrase for phrase in expected if phrase not in text] == [], text[:1500]


def test_a_random_model_is_called_noise_and_a_trained_one_is_not_judged_on_its_own_data(tmp_path):
    data = fxt.synthetic(3000, days=2)
    text = report(fxt.backtest(data, fxt.Model(seed=1), fee_per_lot=1), tmp_path)
    assert "Noise: the signal is a random model" in text and "RANDOM" in text and "2 trading days" in text
    model = fxt.train(data, steps=2, batch_size=4, seq_len=4, horizons=[10])
    assert "trained on this data" in report(fxt.backtest(data, model, fee_per_lot=1, threshold=0), tmp_path)


def test_what_is_wrong_with_a_model_stays_in_its_folder(tmp_path):
    before, after = fxt.synthetic(3000, days=6).split(0.5)
    model = fxt.train(after, steps=2, batch_size=4, seq_len=4, horizons=[10])
    for data, signal, headline in (
        (after, fxt.Model(seed=1), "Noise: the signal is a random model"),
        (after, model, "Not a fair test: the model was trained on this data"),
        (before, model, "Not a fair test: the model was trained on later data"),
    ):
        result = fxt.backtest(data, signal, fee_per_lot=1, threshold=0)
        result.save(tmp_path / "out", overwrite=True)
        assert main(["report", str(tmp_path / "out")]) == 0
        direct = report(result, tmp_path).partition("Every setting")[0]
        assert headline in direct
        assert text_of(tmp_path / "out" / "report.html").partition("Every setting")[0] == direct


def test_what_is_wrong_with_the_data_is_in_the_page(tmp_path):
    events = fxt.synthetic(2000, days=1).to_arrow().to_pandas()
    events.loc[1000, "flags"] = 4  # Databento's flag for a gap
    with pytest.warns(fxt.FxtWarning, match="gap in the feed"):
        data = fxt.load(events, multiplier=50)
    fxt.backtest(data.split(0.2)[1], fxt.imbalance, fee_per_lot=1).report(tmp_path / "page.html")
    assert "gap in the feed" in text_of(tmp_path / "page.html")


def test_what_is_wrong_with_cached_data_is_in_the_page(tmp_path):
    events = fxt.synthetic(2000, days=1).to_arrow().to_pandas()
    events.loc[1000, "flags"] = 4
    events.to_parquet(tmp_path / "events.parquet")
    for _ in ("written", "reused"):
        with pytest.warns(fxt.FxtWarning, match="gap in the feed") as caught:
            data = fxt.load(tmp_path / "events.parquet", multiplier=50, cache_dir=tmp_path / "cache")
        assert len(caught) == 1
        assert "gap in the feed" in report(fxt.backtest(data, fxt.imbalance, fee_per_lot=1), tmp_path)
    assert data.report["cache"]["status"] == "reused"


def test_a_random_model_in_another_cell_is_not_held_against_the_best(tmp_path):
    base = {"synthetic": {"events": 3000}, "fee_per_lot": 1, "latency_ns": "1ms"}
    fxt.Model(seed=0).save(untrained := tmp_path / "model")
    fxt.sweep({"base": base, "cells": [{"alphas": "imbalance"}, {"checkpoint": untrained, "threshold": 1}]}, tmp_path)
    assert "UNTRAINED" in (tmp_path / "run.json").read_text()
    assert main(["report", str(tmp_path)]) == 0
    assert "random" not in text_of(tmp_path / "report.html").lower()


def test_each_cell_answers_for_its_own_model_when_nothing_can_be_replayed(tmp_path):
    model = fxt.train(fxt.synthetic(3000), steps=2, batch_size=4, seq_len=4, horizons=[10])
    model.save(tmp_path / "model.safetensors")
    base = {"synthetic": {"events": 3000}, "fee_per_lot": 1, "threshold": 0}
    fxt.Model(seed=0).save(tmp_path / "untrained")
    cells = [{"checkpoint": tmp_path / "model.safetensors"}, {"checkpoint": tmp_path / "untrained", "threshold": 1}]
    fxt.sweep({"base": base, "cells": cells}, tmp_path / "out")
    sources = json.loads((tmp_path / "out" / "run.json").read_text())["sources"]
    assert [list(source["about"]["model_flaws"]) for source in sources] == [["in_sample"], ["untrained"]]
    (tmp_path / "model.safetensors").unlink()
    assert main(["report", str(tmp_path / "out")]) == 0
    text = text_of(tmp_path / "out" / "report.html")
    assert "could not be run again" in text and "the model was trained on this data" in text
    assert "random" not in text.lower()


def test_a_cell_is_warned_of_its_own_settings_and_told_of_the_others(tmp_path):
    base = {"synthetic": {"events": 3000}, "alphas": "imbalance"}
    cells = [{"name": "paid", "fee_per_lot": 1, "latency_ns": 5}, {"name": "free", "threshold": 1}]
    for shard in "0/2", "1/2":
        fxt.sweep({"base": base, "cells": cells}, tmp_path, shard=shard)
    fxt.aggregate(tmp_path)
    stored = json.loads((tmp_path / "run.json").read_text())
    assert sorted(stored["cell_warnings"]["paid"] + stored["cell_warnings"]["free"]) == stored["warnings"]
    assert main(["report", str(tmp_path)]) == 0
    text = text_of(tmp_path / "report.html")
    assert "latency_ns is 5 nanoseconds" in text and "fee was given" not in text
    assert "whose rows are counted here too: free" in text


def test_a_replaced_model_takes_its_warnings_with_it(tmp_path):
    checkpoint, out = tmp_path / "model.safetensors", tmp_path / "out"
    cells = [{"checkpoint": str(checkpoint), "threshold": 0}, {"alphas": "imbalance", "threshold": 1}]
    sweep = {"base": {"synthetic": {"events": 3000, "seed": 1}, "fee_per_lot": 1}, "cells": cells}
    fxt.Model(seed=1).save(checkpoint)
    fxt.sweep(sweep, out)
    assert "UNTRAINED" in (out / "run.json").read_text()
    fxt.train(fxt.synthetic(3000), steps=2, batch_size=4, seq_len=4, horizons=[10]).save(checkpoint)
    fxt.sweep(sweep, out, overwrite=True)
    assert main(["report", str(out)]) == 0
    assert "untrained" not in ((out / "run.json").read_text() + text_of(out / "report.html")).lower()


def test_a_profit_is_not_passed_on_a_few_days_or_on_a_queue_that_cannot_be_checked(long_data, tmp_path):
    result = fxt.backtest(fxt.synthetic(200_000, days=2), **TAKER)
    assert result.overfit()["significant"]
    assert "but shown on only 2 trading days" in report(result, tmp_path)

    unsaved = fxt.load(long_data.to_arrow())
    result = fxt.backtest(unsaved, **MAKER, queue_model="proportional", maker_fee_per_lot=-20)
    result.save(tmp_path / "out")
    assert result.overfit()["significant"] and main(["report", str(tmp_path / "out")]) == 0
    assert "the queue model is a hopeful one" in text_of(tmp_path / "out" / "report.html")


def test_the_verdict_names_the_rows_settings_and_the_latency_that_halves_its_profit(tmp_path):
    grid = {"latency_ns": ["1ms", "3ms", "10ms", "30ms", "100ms"]}
    result = fxt.backtest(fxt.synthetic(400_000, days=20), **TAKER | {"threshold": 0.385}, grid=grid)
    shares = result.summary["total_pnl_usd"].to_numpy() / result.summary["total_pnl_usd"][0].as_py()
    halved = np.argmax(shares <= 0.5)
    text = report(result, tmp_path, row=0)
    assert "latency_ns = 1 ms. No row has a lower latency_ns." in text
    assert f"Only {shares[halved]:.0%} of the profit is left at {[1, 3, 10, 30, 100][halved]} ms" in text


def test_another_row_a_walk_forward_and_a_script_have_reports(data, sweep, tmp_path):
    worst = int(np.argmin(sweep.summary["total_pnl_usd"]))
    assert f"No edge shown: cell_{worst:04} makes no money" in report(sweep, tmp_path, row=worst)
    walk = fxt.walk_forward(data, **TAKER, train_days=2, test_days=1, grid={"threshold": [0.2, 0.3]})
    assert "each of 2 folds" in report(walk.result, tmp_path)
    order = {"ts": data.to_arrow(["ts_event"])[0][9], "action": "new", "order_id": 1, "side": "buy", "qty": 1}
    assert "table of orders" in report(fxt.simulate(data, [order | {"price": None}], fee_per_lot=1), tmp_path)


def test_the_page_for_65536_rows_takes_under_10_mb(tmp_path):
    grid = {"threshold": np.linspace(0, 0.6, 256), "exit_threshold": np.linspace(0, 0.5, 256)}
    result = fxt.backtest(fxt.synthetic(2000, days=1), **TAKER, grid=grid)
    assert "Pick the best row on half" in report(result, tmp_path)  # so overfit() did all of its work
    assert (tmp_path / "report.html").stat().st_size < 10**7


def test_plots_show_the_results_own_numbers(data, sweep):
    summary, best, plot = sweep.summary.to_pandas(), sweep.best(), sweep.plot
    assert plot.equity().data[0].y[-1] == summary["total_pnl_usd"][best]
    assert plot.equity(0).data[0].y[-1] == summary["total_pnl_usd"][0]
    assert sorted(plot.pareto().data[1].x) == sorted(sweep.pareto()["max_drawdown_usd"].to_pylist())
    assert plot.latency().data[1].y == plot.fees().data[1].y == (summary["total_pnl_usd"][best],)
    assert sorted(y for trace in plot.fills(first=2, count=5).data[2:] for y in trace.y) == sorted(
        sweep.fills(best)["price"][2:7].to_pylist()
    )
    assert plot.markouts(0, ["1s"]).data[0].y == (sweep.markouts(0, ["1s"])["markout_usd"][0].as_py(),)

    layers = [np.array(trace.z, float) for trace in plot.heatmap("threshold", "exit_threshold", row=1).data[:-1]]
    slow = summary[summary["latency_ns"] == 10**8]
    expected = slow.pivot(index="exit_threshold", columns="threshold", values="total_pnl_usd")
    assert np.nansum(layers, axis=0) == pytest.approx(expected.to_numpy())
    assert plot.heatmap("threshold", value="n_trades", row=0).data[0].y == tuple(summary["n_trades"][::4])
    assert isinstance(fxt.backtest(data, **MAKER).plot.queues(), go.Figure)


def test_scattered_rows_are_averaged(data):
    rows = {"threshold": [0.1, 0.1, 0.2, 0.3], "exit_threshold": [0, 0, 0.1, 0.2], "max_lots": [1, 2, 3, 4]}
    result = fxt.backtest(
        data, **TAKER, grid=[dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    )
    z = result.plot.heatmap("threshold", "exit_threshold", "n_trades").data[0].z
    assert (z[0][0], z[0][1]) == (np.mean(result.summary["n_trades"][:2]), None)


def test_policies_are_never_averaged_together(data):
    rows = {"policy": [fxt.Target(f"{lots} * intent[0]") for lots in range(1, 7)], "threshold": np.arange(1, 7) / 20}
    result = fxt.backtest(
        data, **TAKER, grid=[dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    )
    figure = result.plot.heatmap(value="n_fills")
    assert list(figure.layout.yaxis.ticktext) == result.summary["policy"].to_pylist()
    assert np.nansum(np.array(figure.data[0].z, float), axis=1).tolist() == result.summary["n_fills"].to_pylist()


def test_wrong_calls_say_what_to_do(sweep, tmp_path, monkeypatch, capsys):
    for call, message in (
        (lambda: sweep.report(tmp_path / "missing" / "report.html"), "a folder that exists"),
        (lambda: sweep.report(tmp_path), "name a file"),
        (lambda: sweep.report(tmp_path / "report.html", row=12), "from 0 to 11"),
        (lambda: sweep.plot.heatmap("treshold"), "choose from threshold"),
        (lambda: sweep.plot.fills(count=0), "count above 0"),
        (sweep.plot.queues, "rests no orders"),
    ):
        with pytest.raises(fxt.SettingError, match=message):
            call()
    assert main(["report", str(tmp_path)]) != 0
    assert str(tmp_path) in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    with pytest.raises(fxt.Error, match=r"fxt-backtest\[plot\]"):
        sweep.report(tmp_path / "report.html")
    assert list(tmp_path.iterdir()) == []
