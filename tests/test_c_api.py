"""The installed header and library, as a C program uses them."""

import ctypes
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from processes import TIMEOUT
from strategy_files import GRID, MARKET, SETTINGS, backtest, figures, write_strategies

import fxt

PACKAGE = Path(fxt.__file__).parent
CHECKPOINT = Path(__file__).parent / "checkpoints" / "version-1.safetensors"


def build(name, folder):
    if shutil.which("cc") is None:
        pytest.skip("needs a C compiler")
    source, program = Path(__file__).parent / "c" / f"{name}.c", folder / name
    strict = ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    link = [f"-L{PACKAGE}", "-lfxt", f"-Wl,-rpath,{PACKAGE}"]
    subprocess.run(["cc", *strict, f"-I{PACKAGE}", source, "-o", program, *link], check=True)
    return program


@pytest.mark.filterwarnings("ignore:.*in-sample")
def test_a_c_program_gets_the_same_answer_as_python(tmp_path):
    program = build("backtest", tmp_path)
    done = subprocess.run([program, CHECKPOINT], capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")

    alphas = np.where(np.arange(20_000) // 500 % 2, 0.75, 0.125)
    grid = {"threshold": [0.1, 0.6]}
    result = fxt.backtest(fxt.synthetic(20_000), alphas, grid=grid, decision_interval="5s", fee_per_lot=0)
    alpha, *profits = map(float, done.stdout.split())
    assert alpha == np.asarray(fxt.load_model(CHECKPOINT).predict(fxt.synthetic(20_000), device="cpu"))[0, 0]
    assert profits == result.summary["total_pnl_usd"].to_pylist()
    assert profits[0] != profits[1]


def test_a_c_program_runs_the_tree_of_a_strategy(tmp_path):
    program, bands = build("strategy", tmp_path), write_strategies(tmp_path)["Bands"]()

    def run(tree):
        axes = [{"name": name, "values": values} for name, values in GRID.items()]
        options = {"policy": {"strategy": tree}, "settings": SETTINGS, "grid": {"axes": axes}}
        arguments = [program, json.dumps(MARKET), json.dumps(options)]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=TIMEOUT).stdout

    tree, expected = bands.to_tree()["strategy"], figures(backtest(bands, grid=GRID, compile=False).summary)
    assert list(map(float, run(tree).split())) == [row["total_pnl_usd"] for row in expected]
    for wrong, message in [
        ("bands.py:Bands", "names Python code"),
        (tree | {"version": 99}, "upgrade fxt"),
        (tree | {"code": tree["code"][:-9]}, "damaged"),
        (tree | {"params": {"rate": "fast"}}, "fast"),
        (tree | {"host": 1}, "made under compile=False"),
        (tree | {"linse": []}, "linse"),
    ]:
        assert re.match(f"setting: .*{message}", run(wrong))


def test_a_c_program_runs_a_portfolio(tmp_path):
    program = build("instruments", tmp_path)

    def run(**options):
        return subprocess.run([program, json.dumps(options)], capture_output=True, text=True, timeout=TIMEOUT).stdout

    fees, signal = {"a": 1, "b": 2}, {"imbalance": True}
    alone = [fxt.backtest(fxt.synthetic(5000, seed=seed), fxt.imbalance, fee_per_lot=seed + 1) for seed in (0, 1)]
    name, *profits = run(alphas=signal, settings={"fee_per_lot": fees}).split()
    assert list(map(float, profits)) == [result.summary[name][0].as_py() for result in alone]
    assert re.match("status 4: alphas leaves out .*b", run(instruments={"a": {"alphas": signal}}))
    assert re.match("status 4: .*must be a dict by instrument", run(alphas={"scale": 2}))


def test_the_library_has_every_function_of_the_header():
    names = re.findall(r"^\w.* (fxt_\w+)\(", (PACKAGE / "fxt.h").read_text(), re.MULTILINE)
    library = ctypes.CDLL(str(PACKAGE / "libfxt.so"))
    assert len(names) > 20
    assert [name for name in names if not hasattr(library, name)] == []


def test_a_c_program_steps_a_session_and_environments(tmp_path):
    agent, settings = fxt.agents.MarketMaker(), {"latency_ns": "1ms", "fee_per_lot": 1}
    options = {"policy": agent.to_tree(), "settings": settings, "env": {"num_envs": 2, "step": 50, "episode": 2000}}
    arguments = [build("stepping", tmp_path), json.dumps({"settings": settings}), json.dumps(options)]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=TIMEOUT, check=True)

    data = fxt.synthetic(20_000)
    session, env = fxt.Session(data, **settings), fxt.VectorEnv(data, agent, 2, step=50, episode=2000, **settings)
    env.reset(seed=7)
    rewards = sum(env.step([[0, 0], [1, 0]])[1] for _ in range(40))
    assert list(map(float, done.stdout.split())) == [-2, session.market.bid, *rewards] and rewards.all()
