"""The report's figures, its size and its mistakes."""

import sys

import numpy as np
import plotly.graph_objects as go
import pytest
from reports import MAKER, TAKER

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(20_000, days=4)


@pytest.fixture(scope="module")
def sweep(data):
    grid = {"threshold": [0.2, 0.3, 0.4], "exit_threshold": [0, 0.1], "latency_ns": ["1ms", "100ms"]}
    return fxt.backtest(data, **TAKER, grid=grid)


def test_plots_show_the_results_own_numbers(data, sweep):
    summary, best, plot = sweep.summary.to_pandas(), sweep.best(), sweep.plot
    assert plot.equity().data[0].y[-1] == summary["total_pnl_usd"][best]
    assert plot.equity(0).data[0].y[-1] == summary["total_pnl_usd"][0]
    assert sorted(plot.pareto().data[1].x) == sorted(sweep.pareto()["max_drawdown_usd"].to_pylist())
    assert plot.latency().data[1].y == plot.fees().data[1].y == (summary["total_pnl_usd"][best],)
    assert sorted(y for trace in plot.fills(first=2, count=5).data if "fills" in trace.meta for y in trace.y) == sorted(
        sweep.fills(best)["price"][2:7].to_pylist()
    )
    assert plot.markouts(0, ["1s"]).data[0].y == (sweep.markouts(0, ["1s"])["markout_usd"][0].as_py(),)

    layers = [np.array(trace.z, float) for trace in plot.heatmap("threshold", "exit_threshold", row=1).data[:-1]]
    slow = summary[summary["latency_ns"] == 10**8]
    expected = slow.pivot(index="exit_threshold", columns="threshold", values="total_pnl_usd")
    assert np.nansum(layers, axis=0) == pytest.approx(expected.to_numpy())
    assert plot.heatmap("threshold", value="n_trades", row=0).data[0].y == tuple(summary["n_trades"][::4])
    assert isinstance(fxt.backtest(data, **MAKER).plot.queues(), go.Figure)


def test_every_loss_is_plainly_coloured_and_there_is_no_scale_of_gains_without_any(data):
    grid = {"fee_per_lot": [20, 5000], "threshold": [0.2, 1]}  # a small loss, a huge one, and two rows that never trade
    result = fxt.backtest(data, **TAKER, grid=grid)
    small, _, huge, idle = result.summary["total_pnl_usd"].to_pylist()
    assert huge < 100 * small < 0 == idle
    losses, zeros, _ = result.plot.heatmap().data
    assert (losses.zmin, losses.zmax, losses.showscale, zeros.showscale) == (huge, 0, True, False)
    for _, colour in losses.colorscale:
        red, _, blue = bytes.fromhex(colour[1:])
        assert red - blue > 100


def test_a_cell_of_several_rows_stands_for_their_median(data):
    result = fxt.backtest(data, **TAKER, grid={"fee_per_lot": np.arange(192.0), "threshold": [0.2, 0.3]})
    layers = result.plot.heatmap("fee_per_lot", "threshold").data[:-1]
    rows = np.nansum([np.array(layer.customdata, float) for layer in layers], axis=0)
    assert rows.tolist() == [[2 * fee + up for fee in range(1, 192, 3)] for up in (0, 1)]


def test_scattered_rows_are_averaged(data):
    rows = {"threshold": [0.1, 0.1, 0.2, 0.3], "exit_threshold": [0, 0, 0.1, 0.2], "max_lots": [1, 2, 3, 4]}
    result = fxt.backtest(
        data, **TAKER, grid=[dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    )
    z = result.plot.heatmap("threshold", "exit_threshold", "n_trades").data[0].z
    assert (z[0][0], z[0][1]) == (np.mean(result.summary["n_trades"][:2]), None)


def test_policies_are_never_averaged_together(data):
    rows = {"policy": [fxt.Target(f"{lots} * intent[0]") for lots in range(1, 7)], "threshold": np.arange(1, 7) / 20}
    result = fxt.backtest(
        data, **TAKER, grid=[dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
    )
    figure = result.plot.heatmap(value="n_fills")
    assert list(figure.layout.yaxis.ticktext) == result.summary["policy"].to_pylist()
    assert np.nansum(np.array(figure.data[0].z, float), axis=1).tolist() == result.summary["n_fills"].to_pylist()


def test_wrong_calls_say_what_to_do(sweep, tmp_path, monkeypatch, capsys):
    for call, message in (
        (lambda: sweep.report(tmp_path / "missing" / "report.html"), "a folder that exists"),
        (lambda: sweep.report(tmp_path), "name a file"),
        (lambda: sweep.report(tmp_path / "report.html", row=12), "from 0 to 11"),
        (lambda: sweep.plot.heatmap("treshold"), "choose from threshold"),
        (lambda: sweep.plot.fills(count=0), "count above 0"),
        (sweep.plot.queues, "rests no orders"),
    ):
        with pytest.raises(fxt.SettingError, match=message):
            call()
    assert main(["report", str(tmp_path)]) != 0
    assert str(tmp_path) in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    with pytest.raises(fxt.Error, match=r"fxt-backtest\[plot\]"):
        sweep.report(tmp_path / "report.html")
    assert list(tmp_path.iterdir()) == []
