"""Quotes fused with conflated depth."""

import random

import numpy as np
import pandas as pd
import pytest
from dbn_files import T0, assert_same
from tardis_files import DAY, events, write

import fxt

MS = 10**6
LEVELS = [("bid", 100, 5), ("bid", 99, 6), ("ask", 101, 1), ("ask", 102, 2), ("ask", 103, 3), ("ask", 104, 4)]
ASKS = [f"ask_{field}_{k:02}" for k in range(3) for field in ("px", "sz")]


def write_depth(folder, *changes, **names):
    """Starts with LEVELS at time 0. A change is its two times, a side, a price and an amount."""
    rows = [(0, 1, "true", *level) for level in LEVELS] + [(ms, at, "false", *rest) for ms, at, *rest in changes]
    return write(folder, "incremental_book_L2", rows, **names)


def ask(ms, local_ms, price, amount):
    return ms, local_ms, amount, price, 100, 5


def market_orders(data, times, sides):
    """The fills of market orders of one lot, each of which reaches the exchange at one of these times."""
    orders = {
        "ts": times - data.report["clock_shift_ns"] - 1,
        "ts_arrived": times,
        "order_id": np.arange(len(times)),
        "side": sides,
    }
    table = pd.DataFrame(orders).assign(action="new", qty=1)
    return fxt.simulate(data, table, fee_per_lot=0, device="cpu").fills().to_pandas().dropna(subset="order_id")


@pytest.mark.parametrize("kind", ["quotes", "book_ticker"])
def test_levels_that_a_quote_passed_stay_gone_until_a_newer_depth(tmp_path, kind):
    write_depth(tmp_path, (100, 101, "ask", 104, 9))
    write(tmp_path, kind, [ask(10, 11, 103, 2), ask(20, 21, 101, 7)])
    data = fxt.load(tmp_path)
    assert events(data, "ts_event", *ASKS) == [
        (0, 101, 1, 102, 2, 103, 3),
        (10, 103, 2, 104, 4, 0, 0),
        (20, 101, 7, 103, 2, 104, 4),
        (100, 101, 1, 102, 2, 103, 3),
    ]
    assert "fused" in data.report["assumed"]["quotes"]
    assert data.report["records"] == 9 == len(data) + sum(data.report["dropped"].values())


@pytest.mark.parametrize(("depth_ms", "touch"), [(9, (103, 2)), (10, (103, 2)), (11, (101, 8))])
def test_the_newer_by_exchange_time_sets_the_touch_and_no_quote_waits_for_the_depth(tmp_path, depth_ms, touch):
    write_depth(tmp_path, (depth_ms, 90, "ask", 101, 8), (depth_ms, 90, "bid", 99, 1))
    write(tmp_path, "quotes", [ask(10, 12, 103, 2)])
    assert events(fxt.load(tmp_path), "ts_recv", "ask_px_00", "ask_sz_00", "bid_sz_01")[1:] == [
        (12, 103, 2, 6),
        (90, *touch, 1),
    ]


def test_a_late_quote_reaches_the_exchange_in_time_and_a_strategy_only_once_received(tmp_path):
    write_depth(tmp_path, (30, 31, "ask", 101, 0), (30, 31, "ask", 102, 0), (200, 201, "bid", 99, 1))
    write(tmp_path, "quotes", [ask(10, 60, 103, 3)])
    write(tmp_path, "trades", [(20, 21, "sell", 100, 1)])
    data = fxt.load(tmp_path)
    assert events(data, "ts_event", "ts_recv", "ask_px_00") == [
        (0, 1, 101),
        (10, 60, 103),
        (20, 60, 103),
        (30, 60, 103),
        (200, 201, 103),
    ]
    assert data.report["sources"][0]["late_quotes_moved"] == 1
    assert list(market_orders(data, T0 + np.array([5, 15]) * MS, "buy").price) == [101, 103]


def test_a_quote_over_a_second_late_does_not_undo_a_newer_depth(tmp_path):
    write_depth(tmp_path, (30, 31, "ask", 101, 8))
    write(tmp_path, "trades", [(1500, 1501, "sell", 100, 1)])
    write(tmp_path, "quotes", [ask(10, 3000, 103, 3)])
    data = fxt.load(tmp_path)
    assert events(data, "ts_recv", "ask_px_00", "ask_sz_00")[-1] == (3000, 101, 8)
    assert data.report["sources"][0]["late_quotes_not_moved"] == 1


def test_a_quote_without_a_side_empties_it(tmp_path):
    write_depth(tmp_path)
    write(tmp_path, "quotes", [ask(10, 11, "", "")])
    assert events(fxt.load(tmp_path), "bid_px_01", "ask_sz_00") == [(99, 1), (99, 0)]


def test_quotes_without_depth_make_no_event_and_change_no_earlier_one(tmp_path):
    write_depth(tmp_path, name="0_BTCUSDT")
    later = [(2 * DAY, 2 * DAY + 9, "true", *level) for level in LEVELS]
    write(tmp_path, "incremental_book_L2", later, name="2_BTCUSDT")
    write(tmp_path, "quotes", [ask(DAY, DAY + 1, 104, 1), ask(2 * DAY + 2, 2 * DAY + 3, 102, 1)])
    data = fxt.load(tmp_path)
    assert events(data, "ts_recv", "ask_px_00") == [(1, 101), (2 * DAY + 9, 102)]
    assert data.report["dropped"]["quotes_without_depth"] == 2


def test_a_snapshot_s_deeper_levels_come_into_view(tmp_path):
    cells = [cell for k in range(25) for cell in (101 + k, 1, 100 - k, 1)]
    depth = write(tmp_path, "book_snapshot_25", [(0, 1, *cells)])
    quotes = write(tmp_path, "quotes", [ask(10, 11, 113, 2)])
    assert events(fxt.load([depth, quotes]), "ask_px_00", "ask_px_09") == [(101, 110), (113, 122)]
    with pytest.raises(fxt.DataError, match="too few levels.*book_snapshot_25"):
        fxt.load([write(tmp_path, "book_snapshot_5", [(0, 1, *cells[:20])]), quotes])


def test_load_many_fuses_only_the_symbols_that_have_both(tmp_path):
    write_depth(tmp_path, name="a")
    write(tmp_path, "quotes", [ask(10, 11, 103, 2)], name="b")
    write(tmp_path, "quotes", [ask(5, 6, 102, 2)], symbol="ETHUSDT", name="c")
    write_depth(tmp_path, symbol="SOLUSDT", name="d")
    books = fxt.load_many(tmp_path)
    assert {
        name: events(data, "ask_px_00", "ask_px_01" if name != "ETHUSDT" else "ask_sz_00")
        for name, data in books.items()
    } == {
        "BTCUSDT": [(101, 102), (103, 104)],
        "ETHUSDT": [(102, 2)],
        "SOLUSDT": [(101, 102)],
    }
    for name, data in books.items():
        assert_same(data, fxt.load(tmp_path, instrument=name))


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_delays_the_touch_is_the_true_one_and_is_never_early(tmp_path, seed):
    rng, price, truth, quotes, trades, depth = random.Random(seed), 101, {0: 101}, [], [], []
    received = dict.fromkeys("qtd", 1)

    def receipt(stream, ms):
        received[stream] = max(received[stream] + 1, ms + rng.choice([1, 2, 80]))
        return received[stream]

    for ms in range(10, 3000, 10):
        truth[ms] = price = rng.randint(101, 115)
        quotes.append(ask(ms, receipt("q", ms), price, 1))
        trades.append((ms + 3, receipt("t", ms + 3), "buy", price, 1))
        if ms % 100 == 0:
            at = receipt("d", ms + 5)
            depth += [(ms + 5, at, "ask", level, int(level >= price)) for level in range(101, 130)]
    write_depth(tmp_path, *depth)
    write(tmp_path, "quotes", quotes)
    write(tmp_path, "trades", trades)
    ms, local_ms, asks = np.array(events(fxt.load(tmp_path), "ts_event", "ts_recv", "ask_px_00")).T
    clock = np.maximum.accumulate(ms)
    assert list(asks[np.searchsorted(clock, list(truth), "right") - 1]) == list(truth.values())
    assert list(asks) == [truth[now // 10 * 10] for now in clock]
    quote_receipts = {0: 1} | {ms: at for ms, at, *_ in quotes}
    assert all(at >= quote_receipts[now // 10 * 10] for now, at in zip(clock, local_ms, strict=True))


def test_no_market_order_on_the_real_perpetual_fills_better_than_the_quotes(market_data):
    depth, trades, quotes = (
        market_data / f"binance/binance-futures_{kind}_BTCUSDT.csv.gz"
        for kind in ("incremental_book_L2", "trades", "quotes")
    )
    touch = pd.read_csv(quotes)
    prices = pd.read_csv(trades).groupby(["timestamp", "side"]).price.nunique()
    sweeps = prices[prices > 1].reset_index()
    times = sweeps.timestamp.to_numpy() * 1000 + 5 * MS + 1
    anytime = np.sort(np.random.default_rng(0).integers(*touch.timestamp.iloc[[0, -1]], 20_000)) * 1000 + 1

    def share_better(data, times, sides):
        fills = market_orders(data, times, sides)
        assert len(fills) > len(times) / 2  # the others find that the sweep has used every level in view
        quoted = touch.iloc[np.searchsorted(touch.timestamp * 1000, times[fills.order_id.astype(int)]) - 1]
        gain = np.where(
            fills.side == "buy", quoted.ask_price - fills.price.values, fills.price.values - quoted.bid_price
        )
        return (gain > 0.01).sum() / len(times)

    alone, fused = fxt.load([depth, trades]), fxt.load([depth, trades, quotes])
    assert share_better(alone, times, sweeps.side) > 0.05
    assert share_better(fused, times, sweeps.side) == 0
    assert share_better(fused, anytime, ["buy", "sell"] * 10_000) == 0
