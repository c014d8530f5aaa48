"""The report's words."""

import json

import numpy as np
import pytest
from dbn_sample import write_sample
from reports import MAKER, TAKER, report, text_of

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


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
