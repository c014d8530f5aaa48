"""The examples and the tutorial run as a user runs them, and some of the docs' examples do what their pages say."""

import json
import os
import runpy
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from dbn_sample import write_sample
from doc_pages import CHECKOUT, examples
from nbclient import NotebookClient
from small_markets import book, rows_of, run

EXAMPLES = CHECKOUT / "examples"


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_market_maker_makes_within_its_limit_and_stops_out(monkeypatch, capsys):
    result = run_example("market_maker.py", monkeypatch)["result"]
    assert len(capsys.readouterr().out.splitlines()) == 1 + 8
    fills = result.fills(0).to_pandas()
    assert fills["position"].abs().max() == 3
    assert (fills["liquidity"] == "maker").mean() > 0.5
    assert ((fills["liquidity"] == "taker") & fills["order_id"].notna()).any()


def test_the_signal_leaves_at_its_stop_or_its_time_and_then_pauses(monkeypatch):
    example = run_example("signal_with_exits.py", monkeypatch)
    events = [book(1000 * second, 100 if second < 20 else 90, size=10) for second in range(28)]
    params = {"stop_usd": 5, "hold_s": 10, "pause_s": 3}
    result = run(events, np.full(28, 0.9), policy=example["policy"], params=params, max_lots=1)
    assert rows_of(result.trades(), "entry_ts exit_ts") == [(0, 10_000), (13_000, 20_000), (23_000, 27_000)]


@pytest.mark.parametrize("name", ["market_maker.py", "signal_with_exits.py"])
def test_examples_take_real_files(name, market_data, monkeypatch):
    path = market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst"
    assert run_example(name, monkeypatch, path)["result"].summary["n_trades"][0].as_py() > 0


@pytest.mark.parametrize(
    ("text", "entries"),
    [((EXAMPLES / "policies.yaml").read_text(), 7), (examples("docs/policies.md", "yaml")[0], 6)],
    ids=["example", "docs"],
)
def test_a_policy_grid_runs_from_the_command_line(text, entries, tmp_path):
    (tmp_path / "grid.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    write_sample(tmp_path / "events.dbn", 20_000)
    arguments = "run --data events.dbn --multiplier 50 --alphas imbalance --policy-grid grid.yaml --out results"
    subprocess.run([sys.executable, "-m", "fxt", *arguments.split()], cwd=tmp_path, check=True)
    summaries = [json.loads(path.read_text()) for path in (tmp_path / "results").glob("cell_*/summary.json")]
    assert len(summaries) == entries
    assert all(summary["n_trades"] > 0 for summary in summaries)


def test_the_guide_to_pinning_passes_and_then_catches_a_change(tmp_path):
    (code,) = examples("docs/pinning.md", "python")

    def status(text, update=""):
        (tmp_path / "test_pinned.py").write_text(text)
        environment = os.environ | {"UPDATE_PINS": update, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-B", "-m", "pytest", "-q"]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout

    (theirs := tmp_path / "pinned.json").write_text("[1]")
    assert "1 failed, 1 passed" in status(code, update="1") and theirs.read_text() == "[1]"
    theirs.unlink()
    assert "2 passed" in status(code, update="1")
    assert "2 passed" in status(code)
    assert "1 failed, 1 passed" in status(code.replace("move: float = 0.5", "move: float = 0.75"))


def test_the_tutorial_runs_and_finds_what_its_text_says(tmp_path):
    notebook = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    claims = """
assert first.summary["total_pnl_usd"][0].as_py() < 0 < walk.result.summary["total_pnl_usd"][0].as_py()
assert result.overfit()["significant"] and not noise.overfit()["significant"] and noise.overfit()["pbo"] < 0.5
by_rate = result.summary.to_pandas().groupby("rate")["total_pnl_usd"].mean()
assert min(by_rate[0.005], by_rate[0.01]) > 0 > by_rate[0.1]
"""
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("application/vnd.plotly.v1+json" in output.get("data", {}) for output in outputs) == 6
    assert not [output for output in outputs if "FxtWarning" in output.get("text", "")]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["grid.html", "walk_forward.html"]
