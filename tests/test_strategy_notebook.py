"""Strategies that are written in the cells of a notebook, run by a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

HOLD = """\
class Hold(fxt.Strategy):
    lots: int = 1

    def on_day(self, m):
        m.target({})
"""
CELLS = {
    "setup": """\
import fxt
data = fxt.synthetic(200, days=1)
def run(strategy, **options):
    return fxt.backtest(data, policy=strategy, fee_per_lot=0, progress=False, **options)
def held(strategy, **options):
    print(run(strategy, **options).fills()["position"][0])
""",
    "function": "STEP = 10\ndef sized(lots):\n    return lots + STEP",
    "first": HOLD.format("sized(self.lots)") + "\nfirst = Hold()\nheld(first)",
    "redefined": "%env UNUSED=1\n" + HOLD.format("-sized(self.lots)"),
    "both": "held(Hold(lots=2)); held(first); held(Hold(lots=2), compile=False)",
    "new function": "def sized(lots):\n    return 2 * lots + STEP\n\nSTEP = 3\nheld(first)",
    "subclass": "import asyncio\nawait asyncio.sleep(0)\n"
    "class Twice(Hold):\n    def on_day(self, m):\n        super().on_day(m)\n        m.target(7)\nheld(Twice())",
    "explain": "print(*map(run(Hold()).explain(0, 1).get, ['file', 'line', 'text']))",
    "shown": "Hold(lots=4)",
    "refused": "def sized(lots):\n    lots += 1\n    while lots: pass",
    "compile error": "held(first)",
    "fault": HOLD.format("(1, 2)[self.lots]") + "\nheld(Hold(lots=5))",
    "timed": "%%time\n" + HOLD.format(3) + "\nheld(Hold())",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """What each cell printed, returned or raised."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    resources = {"metadata": {"path": tmp_path_factory.mktemp("notebook")}}
    NotebookClient(notebook, timeout=120, allow_errors=True, resources=resources).execute()

    def text(output):
        if output.output_type == "error":
            return f"{output.ename}: {output.evalue}"
        return output.get("text") or output.data["text/plain"]

    return {name: "".join(map(text, cell.outputs)).strip() for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_each_class_keeps_its_own_code_and_calls_the_latest_function(shown):
    assert shown["first"] == "11"
    assert shown["both"].split() == ["-12", "11", "-12"]
    assert shown["new function"] == "5"
    assert shown["subclass"] == "7"
    assert shown["shown"] == "Hold(lots=4)"


def test_errors_and_explanations_quote_the_line_of_the_cell(shown):
    assert shown["explain"] == "notebook cell 6 m.target(-sized(self.lots))"
    assert shown["compile error"].startswith("SettingError: notebook cell, line 3: while cannot be compiled")
    assert shown["compile error"].endswith("\n    while lots: pass")
    assert "notebook cell, line 5: an index is out of range" in shown["fault"]
    assert shown["fault"].endswith("\n    m.target((1, 2)[self.lots])")


def test_a_magic_that_hides_the_source_is_named(shown):
    assert "keeps no source for on_day" in shown["timed"] and "%%time" in shown["timed"]
