"""Sweeps, runs and saved results over several instruments, whose oracle is fxt.backtest over a dict of datasets."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from dbn_files import ALWAYS, T0, book, write
from pyarrow import parquet
from strategy_files import figures, write_strategies
from sweep_folders import call, outputs, write_sweep

import fxt
from fxt._sweep_folder import Folder

# Not in the order of the alphabet, which ties must not follow.
MARKETS = {"perp": {"events": 3000, "days": 2, "seed": 1}, "alt": {"events": 2000, "days": 2, "seed": 2}}
DATA = {name: {"synthetic": market} for name, market in MARKETS.items()}
SETTINGS = {"fee_per_lot": {"perp": 1.25, "alt": 0.5}, "latency_ns": "1ms", "device": "cpu"}
BASE = {"data": DATA, "alphas": "imbalance", **SETTINGS}
GRID = {"latency_ns[alt]": ["1ms", "20s"], "decision_stride": [1, 9]}
STOCKS = {"fee_per_lot": 0.01, "latency_ns": 0, "device": "cpu"}
FLIPS = "where(position > 0, -4, 4)"

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


@pytest.fixture
def data():
    return {name: fxt.synthetic(**market) for name, market in MARKETS.items()}


@pytest.fixture
def stocks(tmp_path):
    """A file of three stocks whose prices wander."""
    random, records = np.random.default_rng(0), []
    bids = 100 + np.cumsum(random.integers(-1, 2, (300, 3)), axis=0) / 100
    for event, row in enumerate(bids):
        for number, bid in enumerate(row, 1):
            records.append(book(T0 + event * 10**9, round(bid, 2), tick=0.01, instrument=number, publisher=2))
    return write(tmp_path / "stocks.dbn", records, *((name, k, *ALWAYS) for k, name in enumerate("CAB", 1)))


def trades_in(folder):
    with (folder / "trades.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_sweep_of_named_datasets_is_the_backtest_of_their_dict(tmp_path, data):
    result = fxt.backtest(data, fxt.imbalance, grid=GRID, **SETTINGS)
    assert fxt.sweep({"base": BASE, "grid": GRID}, tmp_path).to_pylist() == result.summary.to_pylist()
    assert figures(result.summary)
    folder = Folder(tmp_path)
    assert np.array_equal(folder.periods, result.periods)
    assert folder.manifest["settings"]["fee_per_lot"] == SETTINGS["fee_per_lot"]
    assert not {"latency_ns", "response_latency_ns"} & folder.manifest["settings"].keys()
    for row in range(4):
        files, trades = folder.files(row), result.trades(row)
        assert summary_in(files)["settings"] == result.settings(row)
        written = [(trade["instrument"], float(trade["pnl_usd"])) for trade in trades_in(files)]
        assert written == list(zip(trades["instrument"].to_pylist(), trades["pnl_usd"].to_pylist(), strict=True))
        assert np.array_equal(np.fromfile(files / "pnl_curve.bin", "<f4"), np.float32(result.pnl(row)["realised_usd"]))
        assert folder.replay(row).fills() == result.fills(row)


def test_a_file_a_dict_of_datasets_and_shards_write_one_folder(tmp_path, data, capsys):
    base = BASE | {"max_folders": 2}
    fxt.sweep({"base": base | {"data": data}, "grid": GRID}, tmp_path / "dict")
    path = write_sweep(tmp_path / "sweep.yaml", base=base, grid=GRID)
    for shard in range(3):
        fxt.sweep(path, tmp_path / "shards", shard=f"{shard}/3")
    assert call(capsys, "aggregate", tmp_path / "shards")[0] == 0
    assert outputs(tmp_path / "shards") == outputs(tmp_path / "dict")
    assert [one["name"] for one in Folder(tmp_path / "dict").manifest["sources"][0]["datasets"]] == ["perp", "alt"]


def test_it_resumes_only_on_the_same_instruments(tmp_path, capsys):
    def sweep(*flags, **changes):
        path = write_sweep(tmp_path / "sweep.yaml", base=BASE | changes, grid=GRID)
        return call(capsys, "sweep", "--grid", path, "--out", tmp_path / "out", *flags)

    assert sweep("--max-cells=1")[0] == 0
    assert "(1 had finished before)" in sweep()[1]
    for changes, refusal in [
        ({"data": dict(reversed(DATA.items()))}, "other data"),
        ({"data": DATA | {"alt": DATA["perp"]}}, "other data"),
        ({"fee_per_lot": {"perp": 1.25, "alt": 0.75}}, "other settings"),
    ]:
        status, _, error = sweep(**changes)
        assert (status, refusal in error) == (2, True), error
    assert sweep("--overwrite", data=dict(reversed(DATA.items())))[0] == 0


def test_cells_are_labelled_by_each_instruments_settings(tmp_path, data):
    cells = [
        {"name": "base"},
        {"name": "dear", "fee_per_lot": {"perp": 1.25, "alt": 3}, "max_lots": {"perp": 2, "alt": None}},
        {"name": "alone", "synthetic": MARKETS["alt"], "fee_per_lot": 2},
    ]
    table = fxt.sweep({"base": BASE, "cells": cells}, tmp_path)
    assert table.select(["fee_per_lot", "fee_per_lot[alt]", "fee_per_lot[perp]", "max_lots[perp]"]).to_pydict() == {
        "fee_per_lot": [None, None, 2],
        "fee_per_lot[alt]": [0.5, 3, None],
        "fee_per_lot[perp]": [1.25, 1.25, None],
        "max_lots[perp]": [None, 2, None],
    }
    dear = fxt.backtest(data, fxt.imbalance, **SETTINGS | {key: cells[1][key] for key in ("fee_per_lot", "max_lots")})
    assert figures(table)[1:2] == figures(dear.summary)
    assert summary_in(tmp_path / "dear")["settings"]["max_lots"] == {"perp": 2, "alt": 5}
    assert "instrument" not in trades_in(tmp_path / "alone")[0]


@pytest.mark.parametrize("instruments", [["B", "C"], "all"])
def test_several_instruments_of_one_source(tmp_path, stocks, instruments, capsys):
    books = fxt.load_many(stocks, None if instruments == "all" else instruments)
    grid = {"max_lots[B]": [1, 3]}
    result = fxt.backtest(books, policy=fxt.Target(FLIPS), grid=grid, **STOCKS)
    base = {"data": stocks.name, "instruments": instruments, "policy": {"target": FLIPS}, **STOCKS}
    table = fxt.sweep(write_sweep(tmp_path / "sweep.yaml", base=base, grid=grid), tmp_path / "sweep")
    assert figures(table) == figures(result.summary)
    assert Folder(tmp_path / "sweep").replay(1).fills() == result.fills(1)

    names = [instruments] if instruments == "all" else instruments
    (tmp_path / "policy.yaml").write_text(json.dumps([{"target": FLIPS}]))
    flags = [
        "--policy-grid",
        tmp_path / "policy.yaml",
        "--fee-per-lot=0.01",
        "--latency-ns=0",
        "--out",
        tmp_path / "run",
    ]
    limits = [f"--max-lots={name}={3 if name == 'B' else 5}" for name in books]
    assert call(capsys, "run", "--data", stocks, "--instruments", *names, *flags, *limits)[0] == 0
    assert figures(Folder(tmp_path / "run").summary) == figures(result.summary)[1:]


def test_run_takes_named_datasets_with_their_own_options(tmp_path, stocks, capsys):
    alphas = np.resize(np.repeat([0.9, 0.1], 7), (1, 300)).T
    np.save(path := tmp_path / "date=1.npy", alphas)
    flags = ["--dataset", "x", stocks, "--dataset", "x=y", stocks, "--instrument", "x=A", "--instrument", "x=y=C"]
    flags += ["--multiplier", "x=y=10", "--alphas", path, "--alphas", f"x={path}", "--latency-ns", "0"]
    status, _, error = call(capsys, "run", *flags, "--fee-bps", "1", "--fee-bps", "x=y=2", "--out", tmp_path / "out")
    assert status == 0, error
    books = {"x": fxt.load(stocks, instrument="A"), "x=y": fxt.load(stocks, instrument="C", multiplier=10)}
    result = fxt.backtest(books, dict.fromkeys(books, alphas), fee_bps={"x": 1, "x=y": 2}, latency_ns=0)
    assert figures(Folder(tmp_path / "out").summary) == figures(result.summary)


def test_a_saved_result_is_replayed_from_its_files_views_and_alphas(tmp_path, stocks):
    books = fxt.load_many(stocks, ["B", "A"])
    books = {"../up": books["B"], '=1+1,"': books["A"].split(0.5)[1], "'B": books["B"].split(0.7)[0]}
    alphas = {name: np.resize(np.repeat([0.9, 0.1], 5 + k), len(one)) for k, (name, one) in enumerate(books.items())}
    result = fxt.backtest(books, alphas, grid={"max_lots[../up]": [1, 2]}, **STOCKS)
    result.save(out := tmp_path / "out")
    assert Folder(out).replay(1).fills() == result.fills(1)
    assert sorted(path.name for path in tmp_path.rglob("*.npy")) == [f"fxt_alphas_{k}.npy" for k in range(3)]
    assert {trade["instrument"] for trade in trades_in(out / "cell_0000")} == {"../up", "'=1+1,\"", "''B"}
    assert (out / "run.json").read_text().count(stocks.name) == 1

    fxt.backtest(books, fxt.imbalance, **STOCKS).save(out, overwrite=True)
    assert not list(out.glob("*.npy")) and not (out / "cell_0001").exists()
    assert Folder(out).replay(0).summary["n_fills"][0].as_py() > 0


def test_a_model_runs_on_each_instrument(tmp_path, data):
    model = fxt.Model(seed=1)
    model.save(tmp_path / "model.safetensors")
    settings = SETTINGS | {"threshold": 0}
    table = fxt.sweep(
        {"base": {"data": DATA, "checkpoint": tmp_path / "model.safetensors", **settings}}, tmp_path / "out"
    )
    assert figures(table) == figures(fxt.backtest(data, model, **settings).summary)
    assert Folder(tmp_path / "out").manifest["sources"][0]["model_on"] == "cpu"


def test_a_cell_whose_money_overflows_stops_no_other(tmp_path):
    cells = [{"name": "fine"}, {"name": "ruin", "fee_per_lot": {"perp": 1, "alt": 1e9}}]
    with pytest.raises(fxt.Error, match=r"cell ruin: .*overflowed"):
        fxt.sweep({"base": BASE, "cells": cells}, tmp_path)
    assert parquet.read_table(tmp_path / "aggregate.parquet")["cell"].to_pylist() == ["fine"]


PAIRS = """\
import fxt


class Hedged(fxt.Strategy):
    size: int = 1

    def on_event(self, m):
        perp = m["perp"]
        if perp.position < 3:
            perp.quote_bid(perp.bid, self.size)
        if perp.position > -3:
            perp.quote_ask(perp.ask, self.size)

    def on_fill(self, m, fill):
        m["alt"].target(-m["perp"].position)


class Alone(fxt.Strategy):
    size: int = 1

    def on_event(self, m):
        m["alt"].quote_bid(m["alt"].bid, self.size)


class Faulty(fxt.Strategy):
    def on_event(self, m):
        m.target([1, 2][m.position * 2])
"""
STORED = Path(__file__).with_name("run_folders") / "instruments-1"


def test_cells_whose_strategies_name_different_instruments(tmp_path, data):
    classes, grid = write_strategies(tmp_path, PAIRS), {"size": [1, 2], "latency_ns[alt]": ["1ms", "20m"]}
    cells = [
        {"name": name, "policy": {"strategy": f"bands.py:{name[:-1]}"}} for name in ("Hedged1", "Alone1", "Hedged2")
    ]
    cells[2]["latency_jitter_ns"] = {"perp": "9s", "alt": 0}
    cells.insert(2, {"name": "Each", "policy": {"target": "size * sign(intent[0])"}})
    results = [
        fxt.backtest(data, policy=classes["Hedged"](), grid=grid, **SETTINGS),
        fxt.backtest(data, policy=classes["Alone"](), grid=grid, **SETTINGS),
        fxt.backtest(data, fxt.imbalance, policy=fxt.Target(cells[2]["policy"]["target"]), grid=grid, **SETTINGS),
        fxt.backtest(
            data, policy=classes["Hedged"](), grid=grid, latency_jitter_ns={"perp": "9s", "alt": 0}, **SETTINGS
        ),
    ]
    for max_folders in (16, 15):  # which writes them as it goes, and afterwards
        path = write_sweep(tmp_path / "sweep.yaml", base=BASE | {"max_folders": max_folders}, cells=cells, grid=grid)
        table = fxt.sweep(path, out := tmp_path / str(max_folders))
        assert figures(table) == [row for result in results for row in figures(result.summary)]
        assert len(list(out.glob("*/*/trades.csv"))) == max_folders
    folder = Folder(tmp_path / "16")
    for cell, result in enumerate(results):
        assert folder.replay(4 * cell + 1).fills() == result.fills(1)
        assert summary_in(folder.files(4 * cell + 1))["settings"] == result.settings(1)
    with pytest.raises(fxt.DataError, match="different data"):
        _ = folder.periods


def test_run_takes_a_strategy_that_names_instruments(tmp_path, data, capsys):
    classes, flags = write_strategies(tmp_path, PAIRS), ["--fee-per-lot=1", "--latency-ns=1ms"]
    for name, one in data.items():
        parquet.write_table(one.to_arrow(), tmp_path / f"{name}.parquet")
        flags += ["--dataset", name, tmp_path / f"{name}.parquet"]
    status, _, error = call(
        capsys, "run", *flags, "--strategy", tmp_path / "bands.py:Hedged", "--out", tmp_path / "out"
    )
    assert status == 0, error
    result = fxt.backtest(data, policy=classes["Hedged"](), fee_per_lot=1, latency_ns="1ms")
    assert figures(Folder(tmp_path / "out").summary) == figures(result.summary)


@pytest.mark.parametrize("data", [{"perp": "missing", "spot": "missing"}, "missing"])
def test_a_strategys_unknown_name_is_found_before_anything_is_loaded(tmp_path, data):
    write_strategies(tmp_path, PAIRS)
    path = write_sweep(tmp_path / "sweep.yaml", base={"data": data, "policy": {"strategy": "bands.py:Alone"}})
    with pytest.raises(fxt.SettingError, match="alt"):
        fxt.sweep(path, tmp_path / "out")


def test_a_fault_names_its_cell_instrument_and_line(tmp_path):
    write_strategies(tmp_path, PAIRS)
    path = write_sweep(tmp_path / "sweep.yaml", base=BASE | {"policy": {"strategy": "bands.py:Faulty"}})
    with pytest.raises(fxt.SettingError, match=r'(?s)cell_0000, instrument "perp".*m\.position \* 2'):
        fxt.sweep(path, tmp_path / "out")


def test_a_saved_result_needs_no_instrument_that_its_strategy_ignored(tmp_path, data):
    data["perp"] = fxt.load(data["perp"].to_arrow())  # which could not be loaded again
    policy = write_strategies(tmp_path, PAIRS)["Alone"]()
    result = fxt.backtest(data, policy=policy, grid={"latency_ns[perp]": [0, 1]}, **SETTINGS)
    result.save(tmp_path / "out")
    assert Folder(tmp_path / "out").replay(1).fills() == result.fills(1)


@pytest.mark.parametrize("name", ["pair", "portfolio"])
def test_the_folders_of_the_first_version_open(tmp_path, name):
    folder = Folder(shutil.copytree(STORED / name, tmp_path / name))
    assert figures(fxt.aggregate(folder.path)) == figures(parquet.read_table(STORED / name / "aggregate.parquet"))
    for row in range(2):
        trades = folder.replay(row).trades()
        assert set(trades["instrument"].to_pylist()) == {"perp", "alt"}
        assert sum(trades["pnl_usd"].to_pylist()) == pytest.approx(folder.summary["total_pnl_usd"][row].as_py())


MISSING = {"perp": "missing", "alt": "missing"}


@pytest.mark.parametrize(
    ("base", "grid", "message"),
    [
        ({"fee_per_lot": {"perp": 1, "alt": 1, "prep": 1}}, {}, 'names the instrument "prep"'),
        ({"fee_per_lot": {"perp": 1}}, {}, 'leaves out the instrument "alt"'),
        ({}, {"latency-ns[atl]": [1]}, 'names the instrument "atl"'),
        ({}, {"threshold[alt]": [1]}, "same for every instrument"),
        ({}, {"latncy_ns[alt]": [1]}, "latency_ns"),
        ({"data": "missing"}, {}, "the data is one dataset"),
        ({"data": {}}, {}, "empty dict"),
        ({"data": {"a[0]": "missing"}}, {}, "square brackets"),
        ({"data": {"perp": {}}}, {}, 'instrument "perp": there is no data'),
        ({"data": {"perp": {"data": "missing", "fee_bps": 1}}}, {}, "fee_bps is a setting; give it beside data"),
        ({"data": {"perp": {"data": "missing", "multipler": 1}}}, {}, "multiplier"),
        ({"data": [{"data": "missing"}]}, {}, r"data\[0\] has no name"),
        ({"instruments": ["A"]}, {}, "data names several"),
        ({"data": "missing", "instruments": "A"}, {}, "must be a list of names"),
        ({"data": "missing", "instruments": ["A", "A"]}, {}, 'two instruments are named "A"'),
        ({"data": "missing", "instruments": ["A"], "instrument": "A"}, {}, "not both"),
        ({"alphas": {"perp": "a.npy"}}, {}, "goes with its data"),
        ({"alphas": None}, {}, "reads a signal"),
    ],
)
def test_mistakes_are_found_before_anything_is_loaded(tmp_path, base, grid, message):
    with pytest.raises(fxt.SettingError, match=message):
        fxt.sweep({"base": BASE | {"data": MISSING} | base, "grid": grid}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failure_to_load_names_its_instrument(tmp_path, data):
    with pytest.raises(fxt.DataError, match='instrument "alt": there is no file'):
        fxt.sweep({"base": BASE | {"data": DATA | {"alt": "missing"}}}, tmp_path)
    for unloadable in (data["alt"].split(0.5)[0], fxt.load(data["alt"].to_arrow())):
        with pytest.raises(fxt.SettingError, match="a view or a table in memory"):
            fxt.sweep({"base": BASE | {"data": data | {"alt": unloadable}}}, tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dataset", "only"], "a name and then a path"),
        (["--dataset", "a", "x", "--data", "x"], "not allowed with"),
        (["--dataset", "a", "x", "--instruments", "A"], "cannot go with --dataset"),
        (["--data", "x", "--instruments", "all", "--fee-bps=1", "--fee-bps=A=2"], "only if the instruments are listed"),
        (["--dataset", "a", "x", "--fee-bps=b=2"], 'names the instrument "b"'),
    ],
)
def test_wrong_flags(tmp_path, capsys, flags, message):
    status, _, error = call(capsys, "run", *flags, "--alphas=imbalance", "--out", tmp_path)
    assert (status, message in error) == (2, True), error
