"""A strategy's folder and report need none of its code, and show its names as text."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet
from strategy_files import GRID, MARKET, SETTINGS, backtest, figures, write_strategies
from sweep_folders import call

import fxt
from fxt._sweep_folder import Folder

STORED = Path(__file__).with_name("run_folders") / "strategy-1"

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


def report(capsys, folder):
    pytest.importorskip("plotly")
    assert call(capsys, "report", folder)[0] == 0
    return html.unescape((folder / "report.html").read_text().partition("<script")[0])


def test_a_saved_folder_is_replayed_and_reported_without_the_file(tmp_path, capsys):
    result = backtest(write_strategies(tmp_path)["Bands"](), grid=GRID)
    result.save(tmp_path / "out")
    (tmp_path / "bands.py").unlink()
    assert figures(fxt.aggregate(tmp_path / "out")) == figures(result.summary)
    for row in 0, 3:
        again = Folder(tmp_path / "out").replay(row)
        assert (again.fills(), again.states()) == (result.fills(row), result.states(row))
        decision = again.explain(0, 1)
        assert (decision["file"], decision["line"], decision["text"]) == ("bands.py", 14, "m.target(1)")
        assert decision["inputs"]["mid"] < decision["state"]["fair"] - GRID["threshold"][row % 2]
    page = report(capsys, tmp_path / "out")
    assert "Bands(rate=" in page and "Net P&L against latency" in page and "could not be run again" not in page


def test_a_sweep_finds_a_saved_result_finished(tmp_path):
    bands = write_strategies(tmp_path)["Bands"]()
    backtest(bands, grid=GRID).save(tmp_path / "out")
    parts = list(tmp_path.glob("out/parts/*.parquet"))
    fxt.sweep({"base": {"synthetic": MARKET, "policy": bands, **SETTINGS}, "grid": GRID}, tmp_path / "out")
    assert list(tmp_path.glob("out/parts/*.parquet")) == parts


class Follow(fxt.Strategy):
    def on_event(self, m):
        m.target(m.column("lots"))


@pytest.mark.parametrize("compile", [True, False])
def test_a_folder_that_cannot_be_replayed_says_why(tmp_path, capsys, compile):
    lots = np.arange(MARKET["events"]) // 500 % 2
    result = backtest(
        Follow(), columns={"lots": {"one": lots, "two": 2 * lots}}, grid={"lots": ["one", "two"]}, compile=compile
    )
    result.save(tmp_path)
    assert figures(fxt.aggregate(tmp_path)) == figures(result.summary)
    assert "columns, folds, an agent or compile=False, which are not saved" in report(capsys, tmp_path)


def test_the_folder_of_the_first_version_opens(tmp_path, capsys):
    folder = Path(shutil.copytree(STORED, tmp_path / "copy"))
    assert figures(fxt.aggregate(folder)) == figures(parquet.read_table(STORED / "aggregate.parquet"))
    assert "Bands(rate=" in report(capsys, folder)


def test_the_tree_of_the_first_version_means_what_its_source_does(tmp_path):
    stored = json.loads((STORED / "run.json").read_text())["cells"][0]["policy"]
    assert stored["strategy"]["version"] == 1
    in_python = backtest(write_strategies(tmp_path)["Bands"](), compile=False)
    assert len(in_python.fills()) > 0
    assert backtest(stored).fills() == in_python.fills()


def test_names_and_text_stay_text_in_a_report(tmp_path):
    pytest.importorskip("plotly")
    names = {
        part: f'</script><x-{part} a="\'">*/\n#include <y>' for part in ("class", "param", "column", "key", "text")
    }
    source = f"""\
import fxt
class Mine(fxt.Strategy):
    __annotations__ = {{{names["param"]!r}: float}}
    def on_event(self, m):
        m.target(m.column({names["column"]!r}))  # <x-line>
Mine.__name__ = {names["class"]!r}
"""
    lots = np.arange(MARKET["events"]) // 500 % 2
    options = {"columns": {names["column"]: {names["key"]: lots, "other": -lots}}}
    options["grid"] = {names["param"]: [1, 2], names["column"]: [names["key"], "other"]}
    backtest(write_strategies(tmp_path, source)["Mine"](), **options).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<x-" not in page
    assert all(html.escape(names[part]) in page for part in ("class", "param", "column", "key"))
    # Plotly reads tags in a figure's text.
    drawn = page.partition('<script id="figures"')[2].partition(">")[2].partition("</script>")[0]
    assert "x-param" in drawn and "<x-" not in json.dumps(json.loads(drawn))
