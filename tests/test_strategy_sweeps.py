"""Strategies that a sweep or a command names by their file."""

import importlib.util
import json
import subprocess

import pytest
from processes import TIMEOUT
from pyarrow import parquet
from strategy_files import BASE, GRID, MARKET, SOURCE, backtest, figures, write_strategies
from sweep_folders import TWO_CORES, call, command, identities, outputs, write_sweep

import fxt
from fxt._sweep_folder import Folder

NAMED = BASE | {"policy": {"strategy": "bands.py:Bands"}}


@pytest.fixture
def mine(tmp_path):
    return write_strategies(tmp_path)


def sweep(folder, out="out", **sections):
    return fxt.sweep(write_sweep(folder / "sweep.yaml", **sections), folder / out)


def test_a_sweep_has_the_rows_of_a_backtest_however_the_strategy_is_given(mine, tmp_path, monkeypatch):
    expected = backtest(mine["Bands"](), grid=GRID).summary
    assert len(figures(expected)) == 4
    assert sweep(tmp_path, base=NAMED, grid=GRID).to_pylist() == expected.to_pylist()
    sweep(tmp_path, "tree", base=BASE | {"policy": mine["Bands"]().to_tree()}, grid=GRID)
    fxt.sweep({"base": BASE | {"policy": mine["Bands"]()}, "grid": GRID}, tmp_path / "object")
    monkeypatch.chdir(tmp_path)
    fxt.sweep({"base": NAMED, "grid": GRID}, "dict")
    for other in "tree", "object", "dict":
        assert outputs(tmp_path / other) == outputs(tmp_path / "out")


@pytest.mark.parametrize("way", ["policy_grid file", "policy_grid list", "grid", "cells"])
def test_strategies_and_other_policies_run_side_by_side(tmp_path, way):
    mine = write_strategies(tmp_path / "sub", SOURCE + "\n\nDEEP = Ladder(levels=3)\n")
    names = ["bands.py:Bands(rate=0.1)", "bands.py:Ladder", "bands.py:DEEP"]
    (tmp_path / "sub" / "grid.yaml").write_text("".join(f"- strategy: {name}\n" for name in names) + "- target: 1\n")
    entries = [*({"strategy": f"sub/{name}"} for name in names), {"target": 1}]
    sections = {
        "policy_grid file": {"base": BASE | {"policy_grid": "sub/grid.yaml"}},
        "policy_grid list": {"base": BASE | {"policy_grid": entries}},
        "grid": {"base": BASE, "grid": {"policy": entries}},
        "cells": {"base": BASE, "cells": [{"policy": entry} for entry in entries]},
    }
    policies = [mine["Bands"](rate=0.1), mine["Ladder"](), mine["Ladder"](levels=3), fxt.Target(1)]
    assert figures(sweep(tmp_path, **sections[way])) == [figures(backtest(p).summary)[0] for p in policies]


def test_each_cell_takes_those_keys_of_the_grid_that_it_has(mine, tmp_path):
    cells = [{"name": name, "policy": {"strategy": f"bands.py:{name}"}} for name in ("Bands", "Ladder")]
    table = sweep(tmp_path, base=BASE, cells=cells, grid={"rate": [0.1], "levels": [1, 3]})
    bands = figures(backtest(mine["Bands"](rate=0.1)).summary)
    assert figures(table[:1]) == figures(table[1:2]) == bands
    assert figures(table[2:]) == figures(backtest(mine["Ladder"](), grid={"levels": [1, 3]}).summary)


MOVES = {
    "comments": lambda text: "# A note.\n\n" + text.replace("m.target(1)", "m.target(1)  # buy"),
    "wrapped": lambda text: text.replace("(m.mid - self.fair)", "(\n            m.mid\n            - self.fair\n)"),
    "joined": lambda text: text.replace(":\n            m.target(0)", ": m.target(0)"),
    "another class": lambda text: text.replace("levels: int = 2", "levels: int = 4"),
}


@pytest.mark.parametrize("place", ["base", "grid", "policy_grid"])
@pytest.mark.parametrize("move", MOVES)
def test_a_sweep_resumes_after_its_lines_have_moved(mine, tmp_path, move, place):
    named = [NAMED["policy"]]
    base = {"base": NAMED, "grid": BASE, "policy_grid": BASE | {"policy_grid": named}}[place]
    path = write_sweep(tmp_path / "sweep.yaml", base=base, grid=GRID | ({"policy": named} if place == "grid" else {}))
    fxt.sweep(path, tmp_path / "out", shard="0/2")
    finished = identities(tmp_path / "out", "parts/*.parquet")
    expected = figures(backtest(mine["Bands"](), grid=GRID).summary)
    assert MOVES[move](SOURCE) != SOURCE
    write_strategies(tmp_path, MOVES[move](SOURCE))
    assert figures(fxt.sweep(path, tmp_path / "out")) == expected
    assert finished and finished.items() < identities(tmp_path / "out", "parts/*.parquet").items()
    decision = Folder(tmp_path / "out").replay(0).explain(0, 1)
    assert MOVES[move](SOURCE).split("\n")[decision["line"] - 1].strip().startswith("m.target(1)")


@pytest.mark.parametrize("change", [("target(1)", "target(2)"), ("m.mid <", "m.mid <="), ("= 0.25", "= 0.5")])
def test_a_sweep_does_not_resume_with_other_logic(mine, tmp_path, change):
    path = write_sweep(tmp_path / "sweep.yaml", base=NAMED, grid={"rate": GRID["rate"]})
    fxt.sweep(path, tmp_path / "out", shard="0/2")
    before = outputs(tmp_path / "out")
    write_strategies(tmp_path, SOURCE.replace(*change))
    with pytest.raises(fxt.SettingError, match="already holds a run with other settings, cells or policies"):
        fxt.sweep(path, tmp_path / "out")
    assert outputs(tmp_path / "out") == before


def holder(folder, lots):
    """Writes a strategy that holds as many lots as the file beside it says."""
    folder.mkdir(exist_ok=True)
    (folder / "sizing.py").write_text(f"LOTS = {lots}\n")
    text = "import fxt, sizing\nclass Hold(fxt.Strategy):\n  def on_day(self, m): m.target(sizing.LOTS)\n"
    (folder / "hold.py").write_text(text)
    return {"strategy": f"{folder}/hold.py:Hold"}


def test_each_file_imports_its_own_neighbours_as_they_are_now(tmp_path):
    def lots(out, *policies):
        volumes = sweep(tmp_path, out, base=BASE, grid={"policy": policies})["volume_lots"].to_pylist()
        return [volume / (2 * MARKET["days"]) for volume in volumes]

    assert lots("first", holder(tmp_path / "a", 1), holder(tmp_path / "b", 2)) == [1, 2]
    assert lots("second", holder(tmp_path / "a", 3)) == [3]


def test_values_in_brackets_are_not_taken_for_a_path(tmp_path):
    source = "import fxt\nclass Side(fxt.Strategy):\n  side: str = ''\n  def on_day(self, m):\n"
    write_strategies(tmp_path, source + "    m.target(2 if self.side == 'a//b/../c.py:d' else 1)\n")
    table = sweep(tmp_path, base=BASE | {"policy": {"strategy": "bands.py:Side(side='a//b/../c.py:d')"}})
    assert table["volume_lots"].to_pylist() == [2 * 2 * MARKET["days"]]


@pytest.mark.parametrize(
    ("reference", "added", "message"),
    [
        ("bands.py:Band", "", "has no strategy Band; it has Bands, Ladder"),
        ("bands.py", "", 'named as "file.py:Class"'),
        ("bands.py:Bands(0.1)", "", 'named as "file.py:Class"'),
        ("bands.py:Bands(rat=0.1)", "", "did you mean rate"),
        ("bands.py:Ladder(levels=1.5)", "", "Ladder.levels is a whole number"),
        ("absent.py:Bands", "", "cannot load .*absent.py: FileNotFoundError"),
        ("bands.py:Bands", "1 / 0", r"cannot load .*bands.py, line 26: ZeroDivisionError"),
        ("bands.py:Bands", "def", "cannot load .*bands.py.*SyntaxError.*line 26"),
        ("bands.py:Bands", "raise SystemExit(0)", "cannot load .*bands.py, line 26: SystemExit"),
        ("bands.py:Bands", "fxt.sweep('sweep.yaml', 'again')", '^[^:]*: [^:]*: [^:]*if __name__ == "__main__"'),
        ("bands.py:Ladder", "        while True: pass", "bands.py, line 26: while cannot be compiled"),
        ("bands.py:Ladder", "        m.target(m.alpha[0])", "reads a signal, and none was given"),
        ("bands.py:Ladder", "        m.target(m.column('flow'))", 'no column "flow"'),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, monkeypatch, reference, added, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bands.py").write_text(SOURCE + added)
    with pytest.raises(fxt.SettingError, match=message):
        sweep(tmp_path, base=BASE | {"policy": {"strategy": reference}})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bands.py", "sweep.yaml"]


def test_a_row_that_faults_names_its_line_and_stops_no_other_cell(tmp_path):
    write_strategies(tmp_path, SOURCE + "        m.target((0, 0)[self.levels])\n")
    cells = [{"name": f"n{n}", "policy": {"strategy": f"bands.py:Ladder(levels={n})"}} for n in (1, 2)]
    with pytest.raises(fxt.Error, match="cell n2.*bands.py, line 26: an index is out of range"):
        sweep(tmp_path, base=BASE, cells=cells)
    assert parquet.read_table(tmp_path / "out" / "aggregate.parquet")["cell"].to_pylist() == ["n1"]


def test_a_strategy_in_a_sweep_reads_alphas_and_the_regime(tmp_path):
    source = SOURCE + "        m.target((m.alpha[0] > 0.7) * (1 + m.column('regime')))\n"
    ladder = write_strategies(tmp_path, source)["Ladder"]()
    table = sweep(tmp_path, base=BASE | {"alphas": "imbalance", "policy": {"strategy": "bands.py:Ladder"}})
    assert figures(table) == figures(backtest(ladder, alphas=fxt.imbalance).summary)


def test_a_tree_that_needs_python_to_run_is_refused(mine, tmp_path):
    tree = {"strategy": mine["Bands"]().to_tree()["strategy"] | {"host": 10**9}}
    with pytest.raises(fxt.SettingError, match="compile=False"):
        sweep(tmp_path, base=BASE | {"policy": tree})
    with pytest.raises(fxt.SettingError, match="compile=False"):
        backtest(tree)


def test_the_command_runs_a_strategy_or_a_grid_of_them(mine, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parquet.write_table(fxt.synthetic(**MARKET).to_arrow(), "market.parquet")
    (tmp_path / "grid.yaml").write_text("- strategy: bands.py:Ladder\n- strategy: bands.py:Bands(rate=0.1)\n")
    run = ["run", "--data=market.parquet", "--fee-per-lot=1.25", "--latency-ns=1ms", "--device=cpu"]
    assert call(capsys, *run, "--strategy=bands.py:Bands(rate=0.1)", "--out=one")[::2] == (0, "")
    assert call(capsys, *run, "--policy-grid=grid.yaml", "--out=two")[::2] == (0, "")
    expected = figures(backtest(None, grid={"policy": [mine["Ladder"](), mine["Bands"](rate=0.1)]}).summary)
    assert figures(parquet.read_table("one/aggregate.parquet")) == expected[1:]
    assert figures(parquet.read_table("two/aggregate.parquet")) == expected
    assert json.loads((tmp_path / "one" / "run.json").read_text())["settings"]["policy"].startswith("Bands(rate=0.1")
    for reference, message in ("bands.py:Band", "has no strategy Band"), ("", "file.py:Class"):
        status, _, error = call(capsys, *run, f"--strategy={reference}", "--out=none")
        assert (status, message in error, "Traceback" in error) == (2, True, False)


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the [ray] extra")
def test_ray_workers_do_without_the_file(mine, tmp_path):
    sweep(tmp_path, "whole", base=NAMED, grid=GRID)
    # The file is gone as soon as the driver has run it.
    (tmp_path / "bands.py").write_text(SOURCE + "\n\nimport os\nos.remove(__file__)\n")
    arguments = command("sweep", "--grid", tmp_path / "sweep.yaml", "--out", tmp_path / "ray", "--ray")
    subprocess.run(arguments, env=TWO_CORES | {"HOME": str(tmp_path)}, check=True, timeout=TIMEOUT)
    assert not (tmp_path / "bands.py").exists()
    assert outputs(tmp_path / "ray") == outputs(tmp_path / "whole")
