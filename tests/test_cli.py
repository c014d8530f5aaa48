"""fxt-backtest, as run from a shell."""

import json
import re
import subprocess
import sys
from importlib.metadata import entry_points

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dbn_sample import write_sample
from processes import TIMEOUT

import fxt
from fxt._cli.overview import show_report

(COMMAND,) = entry_points(group="console_scripts", name="fxt-backtest")


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("market") / "es.dbn")


@pytest.fixture
def run(market, tmp_path, monkeypatch, capsys):
    """Calls `fxt-backtest run` in an empty folder, and returns its status and what it wrote to stderr."""
    monkeypatch.chdir(tmp_path)

    def call(arguments, data=market):
        status = COMMAND.load()(["run", "--data", str(data), "--out", "out", "--fee-per-lot=1.25", *arguments.split()])
        return status, capsys.readouterr().err

    return call


def assert_cell_matches(folder, result, row=0):
    trades = pd.read_csv(folder / "trades.csv")
    assert len(trades) > 0
    assert trades["pnl_usd"].tolist() == pytest.approx(result.trades(row)["pnl_usd"].to_pylist())
    total = json.loads((folder / "summary.json").read_text())["total_pnl_usd"]
    assert total == result.summary["total_pnl_usd"][row].as_py()
    curve = np.fromfile(folder / "pnl_curve.bin", "<f4")
    assert curve[-1] == pytest.approx(total)
    return curve


def test_flags_reach_the_loader_and_the_engine(run, market, tmp_path):
    flags = "--latency-ns 2ms --threshold 0.3 --maker-fee-per-lot -0.25 --flatten-at-close false --execution passive"
    assert run(f"--alphas imbalance {flags} --max-events 3e3 --multiplier 5 --curve-points 7") == (0, "")
    settings = {"latency_ns": 2e6, "threshold": 0.3, "maker_fee_per_lot": -0.25, "execution": "passive"}
    data = fxt.load(market, max_events=3000, multiplier=5)
    result = fxt.backtest(data, fxt.imbalance, fee_per_lot=1.25, flatten_at_close=False, **settings)
    assert len(assert_cell_matches(tmp_path / "out" / "cell_0000", result)) == 7


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.npy", np.save),
        ("a.csv", lambda path, a: np.savetxt(path, a, delimiter=",")),
        ("a.txt", np.savetxt),
        ("a.csv", lambda path, a: pd.DataFrame(a).to_csv(path)),
        ("a.csv.gz", lambda path, a: pd.DataFrame(a).to_csv(path, index=False)),
        ("a.csv", lambda path, a: pd.DataFrame(a).to_csv(path, sep=";", decimal=",", encoding="utf-8-sig")),
        ("a.parquet", lambda path, a: pd.DataFrame(a, np.arange(len(a)) ** 2, ["x", "y"]).to_parquet(path)),
        ("a.arrow", lambda path, a: pd.DataFrame(a, columns=["x", "y"]).to_feather(path)),
    ],
)
def test_alphas_from_a_file(run, market, tmp_path, name, write):
    data = fxt.load(market)
    alphas = np.random.default_rng(0).integers(0, 9, (len(data) // 50, 2)).repeat(50, axis=0) / 8
    write(tmp_path / name, alphas)
    assert run(f"--alphas {name}") == (0, "")
    assert_cell_matches(tmp_path / "out" / "cell_0000", fxt.backtest(data, alphas, fee_per_lot=1.25))


def test_timed_alphas_from_a_csv_file(run, market, tmp_path):
    data = fxt.load(market)
    times = data.to_arrow("ts_recv")[0].to_pandas()[::100] + pd.Timedelta(1, "ns")
    alphas = pd.DataFrame({"available_at": times, "alpha": np.resize([0.75, 0.25], len(times))})
    alphas.to_csv(tmp_path / "a.csv")
    assert run("--alphas a.csv") == (0, "")
    assert_cell_matches(
        tmp_path / "out" / "cell_0000", fxt.backtest(data, pa.table(alphas.reset_index(drop=True)), fee_per_lot=1.25)
    )


def test_a_policy_grid_has_a_cell_for_each_entry(run, market, tmp_path):
    (tmp_path / "grid.yaml").write_text("- target: 1\n- quote: {bid: bid, ask: ask, size: 1}\n")
    assert run("--policy-grid grid.yaml --n-parallel 3")[0] == 2
    assert run("--policy-grid grid.yaml") == (0, "")
    grid = {"policy": [fxt.Target("1"), fxt.Quote("bid", "ask", 1)]}
    result = fxt.backtest(fxt.load(market), grid=grid, fee_per_lot=1.25)
    for row in range(2):
        assert_cell_matches(tmp_path / "out" / f"cell_000{row}", result, row)


def test_earlier_results_are_kept_without_overwrite(run, tmp_path):
    assert run("--alphas imbalance --n-parallel 3")[0] == 0
    status, message = run("--alphas imbalance --threshold 0.5")
    assert (status, "overwrite" in message) == (2, True)
    assert len(list(tmp_path.glob("out/cell_*"))) == 3
    assert run("--alphas imbalance --n-parallel 3 --max-folders 2 --overwrite")[0] == 0
    assert len(list(tmp_path.glob("out/cell_*"))) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--alphas imbalance --checkpoint model", 2, "not allowed with"),
        ("--checkpoint absent.safetensors", 1, "absent.safetensors"),
        ("--alphas imbalance --treshold 0.2", 2, "did you mean --threshold"),
        ("--alphas imbalance --latency-ns soon", 2, "latency_ns must be"),
        ("--alphas imbalance --max-events 1.5", 2, "--max-events"),
        ("--policy-grid bad.yaml", 2, "bad.yaml"),
        ("--policy-grid absent.yaml", 1, "absent.yaml"),
        ("--alphas absent.npy", 1, "absent.npy"),
        ("--alphas imbalance", 1, "absent.dbn"),
    ],
)
def test_a_mistake_is_reported_alone_before_any_work(run, tmp_path, arguments, status, message):
    (tmp_path / "bad.yaml").write_text("- leef: 1\n")
    got, printed = run(arguments, data="absent.dbn")
    assert got == status
    assert message in printed
    assert printed.count("\n") == 1
    assert not (tmp_path / "out").exists()


def shell(*arguments):
    done = subprocess.run([sys.executable, "-m", "fxt", *arguments], capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_setting_and_option_of_load_has_a_flag():
    settings = fxt.backtest(fxt.synthetic(1000), fxt.imbalance, fee_per_lot=1).settings()
    names = {*settings, *fxt.load.__kwdefaults__, "predecoded_dir", "no_trades"} - {
        "trades",
        "rules_version",
        "policy",
        "progress",
        "cache_dir",
    }
    assert {f"--{name.replace('_', '-')}" for name in names} <= set(re.findall(r"--[\w-]+", shell("run", "--help")))


def test_a_few_lucky_trades_do_not_head_the_overview(tmp_path, capsys):
    summary = {"cell": ["lucky", "idle", "poor", "good"], "total_pnl_usd": [9.0, 0.0, -1.0, 5.0]}
    summary |= {"n_trades": [29, 0, 30, 80], "t_stat": [9.0, None, -1.0, 2.0]}
    summary |= {"total_fees_usd": [1.0] * 4, "max_drawdown_usd": [1.0] * 4, "sharpe_ann": [1.0] * 4}
    pd.DataFrame(summary).to_parquet(tmp_path / "aggregate.parquet")
    counts = dict.fromkeys(["finished", "backtests", "frontier", "folders"], 4)
    show_report(counts | {"devices": [], "aggregated": True, "failures": []}, tmp_path)
    assert re.findall("lucky|idle|poor|good", capsys.readouterr().out)[:4] == ["good", "poor", "lucky", "idle"]
