"""The README's example and the demo, with a real market in place of the synthetic one."""

import re
import textwrap
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fxt
from fxt._cli import main

README = (Path(__file__).resolve().parent.parent / "README.md").read_text()
BINANCE = [f"binance/binance-futures_{channel}_BTCUSDT.csv.gz" for channel in ("incremental_book_L2", "trades")]
MARKETS = {
    "es": (["dbn/esh4-2023-12-25.mbp-10.dbn.zst"], None),
    "equities": (["dbn/equities-2024-07-03.mbp-10.dbn.zst"], "RIOT@41"),
    "binance": (BINANCE, None),
}


@pytest.fixture(params=MARKETS.values(), ids=list(MARKETS))
def data(request, market_data, monkeypatch, tmp_path):
    names, instrument = request.param
    data = fxt.load([market_data / name for name in names], instrument=instrument)
    monkeypatch.setattr(fxt, "synthetic", lambda events, **options: data)
    monkeypatch.chdir(tmp_path)
    return data


def test_the_readmes_example_runs(data, tmp_path):
    (example,), names = re.findall(r"```python\n(.*?)```", README, re.DOTALL), {}
    (path := tmp_path / "example.py").write_text(example)  # a strategy needs its source
    exec(compile(example, path, "exec"), names)
    result = names["result"]
    best, report = result.best(), Path("report.html").read_text()
    profit = result.summary["total_pnl_usd"][best].as_py()
    assert result.summary["n_trades"][best].as_py() > 0
    assert result.trades(best)["pnl_usd"].to_numpy().sum() == pytest.approx(profit)
    assert data.symbol in report
    assert "The profit is unlikely to be luck" not in report  # no day's data can show that


def test_the_demo_and_the_commands_that_it_suggests_run(data, capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert f"{len(data):,}" in printed
    assert "60 backtests" in printed

    pq.write_table(data.to_arrow(), "FILES")
    source, commands = re.findall(
        r"(?:^    import fxt\n\n|^    fxt-backtest )(?:.+\n|\n(?=    ))+", printed, re.MULTILINE
    )
    Path("imbalance.py").write_text(textwrap.dedent(source))
    assert [main(command.split()[1:]) for command in commands.splitlines()] == [0, 0]
    assert pq.read_table("results/aggregate.parquet")["n_trades"][0].as_py() > 0
    assert data.symbol in Path("results/report.html").read_text()
