"""Every number in a heat map is that of the rows which its labels name."""

import re

import numpy as np
import pandas as pd
import pytest
from reports import Reverting, report

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25}


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(1500, days=1)


def reverting(data, grid):
    return fxt.backtest(data, policy=Reverting(), grid=grid, **COSTS)


def ends(text):
    return [float(end) for end in re.split("(?:<br>| )to ", text)]


def check(figure, rows, x, y):
    """The cells hold each of the rows once, and no other. Returns the labels across and up."""
    seen, labels = [], ({}, {})
    for layer in (trace for trace in figure.data if trace.type == "heatmap"):
        for up, across in np.argwhere(~np.isnan(np.array(layer.z, float))):
            where = re.search("<br>(.*), (.*)<br>", layer.hovertext[up][across]).groups()
            inside = rows
            for name, text, place, own in zip((x, y), where, (across, up), labels, strict=True):
                own[place] = ends(text)
                inside = inside[inside[name].between(own[place][0], own[place][-1])]
            assert layer.z[up][across] == pytest.approx(inside["total_pnl_usd"].mean())
            assert layer.customdata[up][across] in inside.index
            seen += list(inside.index)
    assert sorted(seen) == list(rows.index)
    for axis, own in zip((figure.layout.xaxis, figure.layout.yaxis), labels, strict=True):
        assert [ends(text) for text in axis.ticktext] == [own[place] for place in axis.tickvals]
    return [[own[place] for place in sorted(own)] for own in labels]


def test_two_grids_of_one_strategy_keep_a_cell_for_each_row(data):
    grids = (
        {"edge": np.arange(2, 8) / 10, "rate": [0.005, 0.01, 0.02, 0.05, 0.1]},
        {"edge": [0, 0.1], "rate": [0.3, 0.4]},
    )
    joined = fxt.concat(reverting(data, grid) for grid in grids)
    across, up = check(joined.plot.heatmap("edge", "rate"), joined.summary.to_pandas(), "edge", "rate")
    assert across == [[k / 10] for k in range(8)] and len(up) == 7


def test_rows_of_another_policy_are_left_out_even_if_they_share_a_name(data, tmp_path):
    quotes = fxt.backtest(data, policy=fxt.Quote("bid - edge", "ask + far"), grid={"edge": [0, 9], "far": [0, 1]})
    others = fxt.backtest(data, policy=fxt.Quote("bid - edge", "ask + rate"), grid={"edge": [0, 1], "rate": [0.1, 2]})
    joined = fxt.concat([reverting(data, {"edge": [0, 0.1, 0.2], "rate": [0.1, 0.2]}), quotes, others])
    summary = joined.summary.to_pandas()
    for row, names, part in ((0, ("edge", "rate"), 0), (6, ("edge", "far"), 1), (10, ("edge", "rate"), 2)):
        check(joined.plot.heatmap(*names, row=row), summary[summary["result"] == part], *names)
    text = report(joined, tmp_path, row=6)
    assert "Net P&L by edge and far" in text and "and rate" not in text

    foreign = joined.plot.heatmap("edge", "far", row=0)
    check(foreign, summary[summary["result"] == 1], "edge", "far")
    assert all(trace.type == "heatmap" for trace in foreign.data)
    with pytest.raises(fxt.SettingError, match="no row has both rate and far"):
        joined.plot.heatmap("rate", "far")


@pytest.mark.parametrize(("seed", "count"), enumerate([5, 17, 40, 300]))
def test_a_random_search_is_labelled_with_the_range_of_each_cell(data, seed, count):
    grid = pd.DataFrame(np.random.default_rng(seed).integers(1, 1000, (count, 2)) / 1000, columns=["edge", "rate"])
    result = reverting(data, grid)
    across, _ = check(result.plot.heatmap("edge", "rate"), result.summary.to_pandas(), "edge", "rate")
    assert any(len(own) == 2 for own in across) == (count > 16)


def test_a_long_axis_is_labelled_with_ranges_and_close_values_are_told_apart(data):
    result = reverting(data, {"edge": np.arange(130) / 1000, "rate": [0.20001, 0.20002]})
    across, up = check(result.plot.heatmap("edge", "rate"), result.summary.to_pandas(), "edge", "rate")
    assert (across[0], across[-1], up) == ([0, 0.002], [0.129], [[0.20001], [0.20002]])
