"""A profit that is not luck gets a plain headline only if nothing else puts it in doubt."""

import html
import re

import pandas as pd
import pytest
from reports import TAKER
from small_markets import book, market, order_table

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

PLAIN = "The profit is unlikely to be luck"
MINUTE = 60_000


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(200_000, days=20)


def page(path):
    return html.unescape(re.sub("<[^>]*>", " ", path.read_text().partition('<script id="figures"')[0]))


def pages(result, tmp_path):
    """The report of a result, and that of its folder."""
    result.report(tmp_path / "direct.html")
    result.save(tmp_path / "out")
    assert main(["report", str(tmp_path / "out")]) == 0
    return page(tmp_path / "direct.html"), page(tmp_path / "out" / "report.html")


def assert_doubted(result, doubt, tmp_path):
    for text in pages(result, tmp_path):
        assert re.search(f"Unlikely to be luck, but {doubt}", text) and PLAIN not in text


def test_without_a_doubt_the_headline_is_plain_unless_the_row_cannot_be_run_again(data, tmp_path):
    direct, of_folder = pages(fxt.backtest(fxt.load(data.to_arrow()), **TAKER), tmp_path)
    assert PLAIN in direct
    assert "but the row could not be run again to check it" in of_folder and PLAIN not in of_folder


def test_a_warning_of_the_backtest_is_a_doubt(data, tmp_path):
    assert_doubted(fxt.backtest(data, **TAKER | {"latency_ns": 100}), "fxt gave 1 warning", tmp_path)


def test_a_warning_of_the_load_is_a_doubt_in_a_walk_forward_too(data, tmp_path):
    events = data.to_arrow().to_pandas()
    events.loc[1000, "flags"] = 4  # Databento's flag for a gap
    flawed = fxt.load(events, multiplier=50, hours="17:00-16:00 America/Chicago")
    walk = fxt.walk_forward(flawed, **TAKER, train_days=2, test_days=9, grid={"seed": [0]})
    assert_doubted(walk.result, "fxt gave 1 warning", tmp_path)


def test_costs_that_a_walk_forward_chose_are_a_doubt(data, tmp_path):
    grid = pd.DataFrame({"latency_ns": [0, 10**6], "threshold": [0.35, 0.36]})
    walk = fxt.walk_forward(data, **TAKER, train_days=1, test_days=1, grid=grid, min_trades=0)
    assert set(walk.folds["latency_ns"].to_pylist()) == {0, 10**6}
    assert_doubted(walk.result, "each fold chose its own fees or latency", tmp_path)


def test_a_large_share_of_the_volume_is_a_doubt(data, tmp_path):
    events = data.to_arrow().to_pandas()
    events.loc[(events["action"] == "T") & (events.index % 20 > 0), "action"] = "M"
    result = fxt.backtest(fxt.load(events, multiplier=50, hours="17:00-16:00 America/Chicago"), **TAKER)
    assert result.volume_share() > 0.1 > fxt.backtest(data, **TAKER).volume_share()
    assert_doubted(result, r"it trades [\d.]+% of the market's volume", tmp_path)


def test_the_share_is_of_the_volume_while_the_row_is_active():
    """The market trades 10 lots each minute, on the minute, for 2,500 minutes that cross two midnights."""
    data = market([book(MINUTE * i, trade=trade) for i in range(2500) for trade in (("buy", 101, 10), None)])

    def share(*minutes, view=data):
        sides = ["buy", "sell"] * len(minutes)
        orders = [(MINUTE * (minute + 0.5), "new", i + 1, sides[i], 4, None) for i, minute in enumerate(minutes)]
        return fxt.simulate(view, order_table(orders), latency_ns=0, fee_per_lot=0).volume_share()

    assert share(100, 101) == 8 / 30  # the minutes 100 to 102
    assert share(100, 300) == 8 / 2020  # a position is held throughout
    assert share(100, 101, 130, 131) == 16 / 330
    assert share(100, 101, 200, 201) == 16 / 60  # an hour flat is a rest
    assert share(600, 1900) == share(600, 1900, view=data.split(0.1)[1]) == 8 / 13_020
    assert share(538) == 8 / 20  # the close is at minute 539, and the next day does not count


def test_there_is_no_share_without_trades(data):
    assert fxt.backtest(data, **TAKER | {"threshold": 1}).volume_share() is None
    quiet = market([book(i) for i in range(3)])
    assert fxt.backtest(quiet, policy=fxt.Target("1"), latency_ns=0, fee_per_lot=0).volume_share() is None
