"""Tardis's books and trades, by its own description of them."""

import csv
import gzip
import itertools
import random

import pandas as pd
import pytest
from dbn_files import T0, assert_same
from tardis_files import DAY, events, quote, write

import fxt


def maker_fills(folder, qty=100):
    """Of a buy that joins the bid just after the first event."""
    orders = {"ts": [T0 + 1], "action": ["new"], "order_id": [1], "side": ["buy"], "qty": [qty], "price": [100.0]}
    fills = fxt.simulate(fxt.load(folder), orders, latency_ns=0, fee_per_lot=0, device="cpu").fills().to_pandas()
    return [((fill.ts.value - T0) // 10**6, fill.qty) for fill in fills[fills.liquidity == "maker"].itertuples()]


def sample(market_data, kind):
    (path,) = (market_data / "tardis").glob(f"*_{kind}*")
    return path, list(csv.DictReader(path.read_text().splitlines()))


def test_the_real_snapshots_agree_with_a_plain_reading(market_data):
    path, rows = sample(market_data, "book_snapshot")
    data = fxt.load(path)
    assert (data.symbol, data.tick_size, data.multiplier) == ("BTCUSDT", 0.01, 1)
    assert data.report["assumed"]["lot_size"].startswith("0.001,")
    for event, row in zip(data.to_arrow().to_pylist(), rows, strict=True):
        assert event["ts_event"].value == 1000 * int(row["timestamp"])
        assert event["ts_recv"].value == 1000 * int(row["local_timestamp"])
        for k, side in itertools.product(range(10), ("bid", "ask")):
            assert event[f"{side}_px_{k:02}"] == float(row[f"{side}s[{k}].price"])
            assert event[f"{side}_sz_{k:02}"] == float(row[f"{side}s[{k}].amount"])
    assert_same(fxt.load(pd.read_csv(path)), data)


def test_no_level_is_left_out_silently():
    row = {"exchange": "binance", "symbol": "BTCUSDT", "timestamp": T0 // 1000, "local_timestamp": T0 // 1000}
    for k in range(25):
        row |= {
            f"asks[{k}].price": 101 + k,
            f"asks[{k}].amount": 1,
            f"bids[{k}].price": 100 - k,
            f"bids[{k}].amount": 1,
        }
    frame = pd.DataFrame([row])
    assert fxt.load(frame).report["assumed"]["depth"] == "the best 10 of 25 levels"
    with pytest.raises(fxt.DataError, match=r"no column bids\[3\].price"):
        fxt.load(frame.drop(columns="bids[3].price"))
    with pytest.raises(fxt.DataError, match='two columns named "symbol"'):
        fxt.load(frame.assign(Symbol="ETHUSDT"))


def assert_increments_are_rebuilt(data, rows):
    book, expected = {}, []
    for _, group in itertools.groupby(rows, lambda row: row["local_timestamp"]):
        was_snapshot = False
        for row in group:
            if row["is_snapshot"] == "true" and not was_snapshot:
                book = {}
            was_snapshot = row["is_snapshot"] == "true"
            book[row["side"], float(row["price"])] = float(row["amount"])
        levels = sorted((side, price, amount) for (side, price), amount in book.items() if amount)
        expected.append(
            [lv for lv in levels if lv[0] == "ask"][:10] + [lv for lv in levels[::-1] if lv[0] == "bid"][:10]
        )
    found = [
        [
            (s, e[f"{s}_px_{k:02}"], e[f"{s}_sz_{k:02}"])
            for s in ("ask", "bid")
            for k in range(10)
            if e[f"{s}_sz_{k:02}"]
        ]
        for e in data.to_arrow().to_pylist()
    ]
    assert found == expected
    assert data.report["records"] == len(rows)


def test_the_real_increments_are_inverse_and_agree_with_a_plain_reading(market_data):
    path, rows = sample(market_data, "incremental")
    with pytest.raises(fxt.DataError, match="inverse.*multiplier="):
        fxt.load(path)
    data = fxt.load(path, multiplier=1)
    assert data.inverse
    assert_increments_are_rebuilt(data, rows)


def test_the_real_folder_holds_two_books_and_trades_of_neither(market_data):
    with pytest.raises(fxt.DataError, match="several instruments"):
        fxt.load(market_data / "tardis")
    assert fxt.load(market_data / "tardis", instrument="BTCUSDT").report["trades"] == 0
    with pytest.raises(fxt.DataError, match="trades and no book"):
        fxt.load(sample(market_data, "trades")[0])


def test_random_increments_agree_with_a_plain_reading(tmp_path):
    rng, rows, ms = random.Random(0), [], 0
    for i in range(3000):
        ms += rng.choice([0, 0, 7])
        side, away = rng.choice(["bid", "ask"]), rng.randint(1, 30)
        amount = rng.choice([0, rng.randint(1, 9999) / 1000])
        rows.append((ms, ms + 2, str(i % 500 < 40).lower(), side, 100 + (away if side == "ask" else -away) / 2, amount))
    path = write(tmp_path, "incremental_book_L2", rows)
    assert_increments_are_rebuilt(
        fxt.load(path), list(csv.DictReader(gzip.decompress(path.read_bytes()).decode().split()))
    )


def test_each_snapshot_replaces_the_book(tmp_path):
    rows = [
        (ms, ms, "true", side, price, 1)
        for ms, bid in enumerate([100, 98, 103])
        for side, price in (("bid", bid), ("ask", bid + 1))
    ]
    data = fxt.load(write(tmp_path, "incremental_book_L2", rows))
    assert events(data, "bid_px_00", "ask_px_00", "bid_sz_01") == [(100, 101, 0), (98, 99, 0), (103, 104, 0)]


@pytest.mark.parametrize(
    ("changes", "touch", "removed"),
    [
        ([("bid", 105, 1)], (105, 106), 1),
        ([("ask", 100, 1)], (95, 100), 1),
        ([("bid", 105, 1), ("ask", 101, 0)], (105, 106), 0),
        ([("bid", 103, 1), ("ask", 102, 1)], (103, 102), 1),
    ],
)
def test_a_level_that_a_newer_one_has_crossed_is_gone(tmp_path, changes, touch, removed):
    levels = [("bid", 100, 5), ("bid", 95, 5), ("ask", 101, 5), ("ask", 106, 5)]
    rows = [(0, 1, "true", *level) for level in levels] + [(2, 3, "false", *change) for change in changes]
    data = fxt.load(write(tmp_path, "incremental_book_L2", rows))
    assert (events(data, "bid_px_00", "ask_px_00")[-1], data.report["crossed_levels_removed"]) == (touch, removed)


def test_a_date_without_its_trades_file_leaves_trades_unknown(tmp_path):
    for day in (0, 1):
        write(tmp_path, "quotes", [quote(day * DAY, day * DAY + 1, 1)], name=f"{day}_BTCUSDT")
    for day, unknown in enumerate([b"true", b"false"]):
        write(tmp_path, "trades", [(day * DAY + 5, day * DAY + 6, "buy", 101, 1)], name=f"{day}_BTCUSDT")
        assert b'"trades_unknown":' + unknown in fxt.load(tmp_path).to_arrow().schema.metadata[b"fxt"]
    assert b'"trades_unknown":false' in fxt.load(tmp_path, max_events=1).to_arrow().schema.metadata[b"fxt"]


def test_increments_before_a_snapshot_are_dropped(tmp_path):
    early, snapshot = (0, 1, "false", "bid", 100.5, 9), [(2, 3, "true", "bid", 100, 1), (2, 3, "true", "ask", 101, 1)]
    data = fxt.load(write(tmp_path, "incremental_book_L2", [early, *snapshot]))
    assert events(data, "bid_px_00", "ask_px_00") == [(100, 101)]
    assert data.report["dropped"]["before_first_snapshot"] == 1
    with pytest.raises(fxt.DataError, match="no row with is_snapshot true"):
        fxt.load(write(tmp_path, "incremental_book_L2", [early]))


def test_trades_are_merged_with_the_book_before_them(tmp_path):
    write(
        tmp_path, "book_snapshot_5", [(0, 1, 101, 2, 100, 0.5, *[""] * 16), (20, 21, 101, 1.75, 100, 0.5, *[""] * 16)]
    )
    write(tmp_path, "trades", [(-9, -8, "buy", 101, 1), (10, 12, "buy", 101, 0.25), (30, 31, "unknown", 100, 0.001)])
    data = fxt.load(tmp_path)
    assert events(data, "ts_event", "ts_recv", "side", "size", "ask_sz_00", "ask_sz_01") == [
        (0, 1, "N", 0, 2, 0),
        (10, 12, "B", 0.25, 2, 0),
        (20, 21, "N", 0, 1.75, 0),
        (30, 31, "N", 0.001, 1.75, 0),
    ]
    assert data.report["dropped"]["trades_without_a_book"] == 1


@pytest.mark.filterwarnings("ignore:.*no aggressor side")
@pytest.mark.parametrize(
    ("ms", "local_ms"),
    [
        pytest.param(10, 11, id="on time"),
        pytest.param(10, 50, id="late"),
        pytest.param(20, 50, id="late, with the book's own time"),
        pytest.param(50, 50, id="late, without the exchange's time"),
        pytest.param(10, 5000, id="too late to move"),
    ],
)
def test_a_trade_moves_the_queue_once_whenever_it_arrives(tmp_path, ms, local_ms):
    """Ten lots are ahead. Six trade, so it takes five more to reach us."""
    write(tmp_path, "quotes", [quote(0, 1, 10), quote(20, 21, 4), quote(30, 31, 4), quote(9500, 9501, 1)])
    write(tmp_path, "trades", [(ms, local_ms, "sell", 100, 6), (9000, 9001, "sell", 100, 5)])
    assert maker_fills(tmp_path) == [(9000, 1)]
    received = events(fxt.load(tmp_path), "ts_recv", "size")
    assert (local_ms, 6) in received
    assert received == sorted(received, key=lambda event: event[0])


def test_delaying_trades_changes_no_fill(tmp_path):
    rng, shown, quotes, trades = random.Random(1), 50, [quote(0, 1, 50)], []
    for ms in range(10, 3000, 10):
        if rng.random() < 0.5 and shown > 3:
            trades.append((ms, "sell", 100, size := rng.randint(1, 3)))
            shown -= size
        else:
            shown = max(1, shown + rng.randint(-2, 5))
        quotes.append(quote(ms, ms + 2, shown))
    write(tmp_path, "quotes", quotes)
    found = []
    for delay in (1, 35, 700):
        write(tmp_path, "trades", [(ms, ms + delay, *rest) for ms, *rest in trades])
        found.append(maker_fills(tmp_path))
    assert found[0] == found[1] == found[2] != []


def test_days_follow_each_other_and_trades_need_their_own_days_book(tmp_path):
    for day in (0, 2):
        write(tmp_path, "quotes", [quote(day * DAY, day * DAY + 1, 1)], name=f"{day}_BTCUSDT")
    for day in (0, 1, 2):
        write(tmp_path, "trades", [(day * DAY + 5, day * DAY + 6, "buy", 101, 1)], name=f"{day}_BTCUSDT")
    write(tmp_path, "trades", [(7, 8, "buy", 101, 1)], name="liquidations_BTCUSDT")
    write(tmp_path, "quotes", [quote(0, 1, 1e-9)], symbol="ETHUSDT", name="PERPETUALS")
    data = fxt.load(tmp_path, instrument="BTCUSDT")
    assert data.days["events"].to_pylist() == [2, 2]
    assert data.report["dropped"]["trades_without_a_book"] == 1


def test_two_files_of_one_book_are_refused(tmp_path):
    for name in ("a", "b"):
        write(tmp_path, "quotes", [quote(0, 1, 1), quote(2, 3, 1)], name=name)
    with pytest.raises(fxt.DataError, match="overlap"):
        fxt.load(tmp_path)


def test_a_lot_coarser_than_the_sizes_rounds_down_and_says_so(tmp_path):
    write(tmp_path, "quotes", [(0, 1, 0.00000001, 101, 100, 250.0019)])
    write(tmp_path, "trades", [(2, 3, "buy", 101, 0.0009)])
    assert fxt.load(tmp_path).lot_size == 1e-7  # the finest of which 250 is under 2³² lots
    data = fxt.load(tmp_path, lot_size=0.001)
    assert events(data, "ask_sz_00", "bid_sz_00", "size") == [(0.001, 250.001, 0)] * 2
    assert "rounded down" in data.report["assumed"]["sizes"]


@pytest.mark.parametrize(
    ("exchange", "symbol", "message"),
    [("bitmex", "XBTUSD", "inverse"), ("bybit", "BTCUSD", "inverse"), ("okex-swap", "BTC-USDT-SWAP", "not known")],
)
def test_contracts_need_a_multiplier(tmp_path, exchange, symbol, message):
    with pytest.raises(fxt.DataError, match=f"{message}.*multiplier="):
        fxt.load(write(tmp_path, "quotes", [quote(0, 1, 1)], exchange=exchange, symbol=symbol))
