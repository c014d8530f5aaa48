"""fxt-backtest demo. test_real_markets.py runs the commands that it suggests."""

import re
import runpy
import sys
import textwrap

import pytest

import fxt
from fxt._cli import main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_gives_a_verdict_without_plotly_and_writes_nothing(device, tmp_path, monkeypatch, capsys):
    for name in ["plotly", *(name for name in sys.modules if name.startswith("plotly."))]:
        monkeypatch.setitem(sys.modules, name, None)
    assert main(["demo", "--device", device]) == 0
    printed, warned = capsys.readouterr()
    assert re.search(f"60 backtests, in .* on {device}", printed)
    assert "Verdict: The profit is unlikely to be luck (synthetic data)" in printed
    assert "stronger than any real market" in printed
    assert (warned, list(tmp_path.iterdir())) == ("", [])


def test_the_strategy_that_it_prints_makes_the_profit_in_its_table_and_its_report(tmp_path, capsys):
    assert main(["demo", "--report", "demo.html"]) == 0
    printed = capsys.readouterr().out
    source = re.search(r"^    import fxt\n.*?(?=^Market)", printed, re.MULTILINE | re.DOTALL)[0]
    (tmp_path / "imbalance.py").write_text(textwrap.dedent(source))
    _, entry, rate, _, profit, *_ = re.search(r"^cell_.*", printed, re.MULTILINE)[0].split()
    strategy = runpy.run_path(str(tmp_path / "imbalance.py"))["Imbalance"](entry=float(entry), rate=float(rate))
    again = fxt.backtest(fxt.synthetic(600_000, days=30), policy=strategy, fee_per_lot=1.25, latency_ns="1ms")
    assert profit == f"{again.summary['total_pnl_usd'][0].as_py():,.2f}"
    assert profit in (tmp_path / "demo.html").read_text()


def test_its_report_replaces_no_other_file(tmp_path, capsys):
    (notes := tmp_path / "notes.html").write_text("mine")
    assert main(["demo", "--report", "notes.html"]) == 2
    assert "notes.html" in capsys.readouterr().err
    assert notes.read_text() == "mine"
