"""Every example in the README and the docs runs. The pages and their blocks are found, not listed."""

import re
import shutil
from pathlib import Path

import pytest
from conftest import why_no_gpu
from doc_files import write_all
from doc_pages import CHECKOUT, PAGES, blocks_of
from doc_reader import Reader

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("files"))
    return folder


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "reader"))


def read(text):
    """Runs all the blocks, and returns their variables."""
    reader = Reader(text, why_no_gpu)
    for block in blocks_of(text):
        reader.run(block)
    return reader.names


def check_the_guide(names):
    assert len(names["result"]) == 30
    assert len(names["walk"].folds) == 2
    assert all(Path(name).stat().st_size > 0 for name in ("report.html", "walk_forward.html"))
    # Each other way to get data, from the table under step 1.
    ways = re.findall(r"^\|.*?\| `(fxt\.\w+\(.*?\))`", (CHECKOUT / "docs" / "guide.md").read_text(), re.MULTILINE)
    assert len(ways) == 4
    for way in ways:
        assert len(fxt.backtest(eval(way), policy=names["Imbalance"](), fee_per_lot=0).fills()) > 0


def test_the_guide_runs_on_one_day(folder):
    text = (CHECKOUT / "docs" / "guide.md").read_text()
    names = read(text.replace('fxt.load("es/*.mbp-10.dbn.zst")', "fxt.synthetic(20_000, days=1)"))
    assert len(names["data"].days) == len(names["unseen"]) == 1 and Path("unseen.html").exists()


def check_the_port(names):
    """The session, and the grid's first row, have the parameters that hftbacktest ran with."""
    assert names["fills"] > 30
    for port in ("result", "stepped"):
        assert len(names[port].fills(0)["order_id"].drop_null()) == pytest.approx(names["fills"], rel=0.05)


def check_the_orders(names):
    assert names["result"].orders()["order_id"].to_pylist() == ["a1"]
    assert names["result"].summary["n_fills"][1].as_py() > 0


CLAIMS = {"orders.md": check_the_orders, "guide.md": check_the_guide, "from-hftbacktest.md": check_the_port}


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks_of(page.read_text()))], ids=lambda p: p.name)
def test_every_example_runs(page, folder, subtests):
    text = page.read_text()
    reader = Reader(text, why_no_gpu)
    for block in blocks_of(text):
        with subtests.test(place := f"{page.name}:{block.line}"):
            try:
                reader.run(block)
            except pytest.skip.Exception as skip:
                pytest.skip(f"{place}: {skip.msg}")
    if page.name in CLAIMS:
        CLAIMS[page.name](reader.names)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```python\nfxt.backtest(data, policee=1)\n```", fxt.SettingError),
        ("```python\nimport fxt\nlen(data)\n```", NameError),
        ("```python\nimport a_missing_package\n```", ModuleNotFoundError),
        ("1. In a list:\n   ```python\n   1 / 0\n   ```", ZeroDivisionError),
        ("```sh\nfxt-backtest devices --jsno\ntrue\n```", AssertionError),
        ("```sh\n(sleep 0.2; false) & wait\n```", AssertionError),
        ("Run:\n\n    fxt-backtest inspect missing.dbn\n", AssertionError),
        ("Run:\n\n    fxt.devices()\n", AssertionError),
        ("```yaml\nbase: {dat: es/}\n```", fxt.SettingError),
        ('```c\nfxt_handle job;\nif (fxt_synthetic("{", &job) != FXT_OK) fail(fxt_last_error());\n```', AssertionError),
        ('```json\n{"policy": {"leef": 0}}\n```', AssertionError),
        ("```py\n1\n```", AssertionError),
        ("```\n1\n```", AssertionError),
    ],
)
def test_a_broken_example_is_caught(text, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error):
        read(text)


def test_what_follows_a_skipped_block_skips_only_if_it_needs_that_block(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "<!-- not run: too slow -->\n```python\nx = 1\n```\n```python\nx\n```\n```python\ny\n```"
    reader, (excused, dependent, wrong) = Reader(text, why_no_gpu), blocks_of(text)
    for block in (excused, dependent):
        with pytest.raises(pytest.skip.Exception, match="too slow"):
            reader.run(block)
    with pytest.raises(NameError):
        reader.run(wrong)
