"""hftbacktest's market files, by its own description of them and as its converters write them."""

import contextlib
import random

import numpy as np
import pytest
from dbn_files import T0, assert_same
from tardis_files import DAY, events

import fxt

DEPTH, TRADE, CLEAR, SNAPSHOT, BBO, ADD, CANCEL, MODIFY, FILL = 1, 2, 3, 4, 5, 10, 11, 12, 13
EXCH, LOCAL, BUY, SELL = 1 << 31, 1 << 30, 1 << 29, 1 << 28
FIELDS = {"ev": "u8", "exch_ts": "i8", "local_ts": "i8", "px": "f8", "qty": "f8", "order_id": "u8"}
EVENT = np.dtype([*FIELDS.items(), ("ival", "i8"), ("fval", "f8")], align=True)
TOUCH = ("bid_px_00", "bid_sz_00", "ask_px_00", "ask_sz_00")


def array(rows):
    """Each row is ev, its two times in ms after T0 or None for 0, px, qty and perhaps order_id."""
    made = np.zeros(len(rows), EVENT)
    for i, (ev, ms, local_ms, px, qty, *order_id) in enumerate(rows):
        times = (0 if t is None else T0 + t * 10**6 for t in (ms, local_ms))
        made[i] = (ev if ev & (EXCH | LOCAL) else ev | EXCH | LOCAL, *times, px, qty, sum(order_id), 0, 0)
    return made


def write(folder, rows, name="btcusdt_20240101.npz"):
    np.savez_compressed(folder / name, data=array(rows))
    return folder / name


def load(source, **options):
    return fxt.load(source, multiplier=1, **options)


def snapshot(ms=0, local_ms=1):
    levels = [(BUY, 100, 0.5), (BUY, 99, 0.25), (BUY, 98, 1), (SELL, 101, 2), (SELL, 102, 3)]
    return [(SNAPSHOT | side, ms, local_ms, px, qty) for side, px, qty in levels]


def test_a_row_that_is_split_between_the_exchange_and_us_counts_once(tmp_path):
    trade = (10, 30, 100, 0.125)
    rows = [
        *snapshot(),
        (TRADE | SELL | EXCH, *trade),
        (DEPTH | BUY, 20, 21, 100, 0.375),
        (TRADE | SELL | LOCAL, *trade),
        (102, 40, 41, 0.0001, 0),
    ]
    data = load(write(tmp_path, rows))
    assert (data.symbol, data.lot_size) == ("btcusdt", 0.001)
    assert events(data, "ts_event", "ts_recv", "side", "size", "bid_sz_00") == [
        (0, 1, "N", 0, 0.5),
        (10, 30, "A", 0.125, 0.5),
        (20, 30, "N", 0, 0.375),
    ]
    dropped = data.report["dropped"]
    assert (data.report["records"], dropped["exchange_copies"], dropped["other_record_types"]) == (9, 1, 1)
    assert events(load(tmp_path, lot_size=0.25), "bid_sz_00")[-1] == (0.25,)
    np.save(tmp_path / "btcusdt.npy", array(rows))
    assert_same(load(tmp_path / "btcusdt.npy"), data)


@pytest.mark.parametrize(
    ("side", "px", "touch"),
    [(BUY, 99, (98, 101)), (SELL, 101, (100, 102)), (BUY, -np.inf, (0, 101)), (SELL, np.nan, (100, 0)), (0, 0, (0, 0))],
)
def test_a_clear_goes_from_the_best_level_to_its_price(tmp_path, side, px, touch):
    data = load(write(tmp_path, [*snapshot(), (CLEAR | side, 5, 6, px, 0)]))
    assert events(data, "bid_px_00", "ask_px_00")[-1] == touch


def test_quotes_are_fused_with_the_depth(tmp_path):
    rows = [
        *snapshot(),
        (BBO | BUY, 10, 11, 99, 4),
        (BBO | SELL, 10, 11, 100, 5),
        (DEPTH | BUY, 5, 20, 100, 7),
        (BBO | BUY, 30, 31, 101, 6),
    ]
    assert events(load(write(tmp_path, rows)), *TOUCH)[1:] == [(99, 4, 100, 5), (99, 4, 100, 5), (101, 6, 102, 3)]


def test_quotes_alone_are_a_book_of_one_level(tmp_path):
    rows = [(BBO | BUY, 10, 11, 99, 4), (BBO | SELL, 10, 11, 100, 5), (TRADE | BUY, 9, 12, 100, 1)]
    data = load(write(tmp_path, [*rows, (BBO | SELL, 20, 21, 101, 2)]))
    assert data.report["depth"] == 1
    assert events(data, *TOUCH) == [(99, 4, 100, 5), (99, 4, 100, 5), (99, 4, 101, 2)]


def test_the_book_carries_over_and_starts_from_the_snapshot_of_the_day_before(tmp_path):
    write(tmp_path, snapshot(None, None), "btcusdt_20231231_eod.npz")
    write(tmp_path, [(DEPTH | BUY, 0, 1, 100, 7)])
    later = write(tmp_path, [(SNAPSHOT | SELL, None, None, 100.5, 9)], "btcusdt_20240101_eod.npz")
    write(tmp_path, [(DEPTH | SELL, DAY - 5, DAY - 4, 101, 0)], "btcusdt_20240102.npz")
    write(tmp_path, [(DEPTH | SELL, 3 * DAY, 3 * DAY, 105, 1)], "btcusdt_20240104.npz")
    np.savez(tmp_path / "latency_20240101.npz", data=np.zeros(3, [("req_ts", "i8"), ("exch_ts", "i8")]))
    data = load(tmp_path)
    assert events(data, *TOUCH) == [(100, 7, 101, 2), (100, 7, 102, 3), (0, 0, 105, 1)]
    assert len(data.report["skipped_files"]) == 2
    assert {"snapshot", "trades"} <= set(data.report["assumed"])
    with pytest.raises(fxt.DataError, match="snapshot without times"):
        load(later)


def test_load_many_names_each_book_by_its_files(tmp_path):
    write(tmp_path, snapshot())
    write(tmp_path, snapshot(5, 6), "2024-01-01_ethusdt.npz")
    books = fxt.load_many(tmp_path, multiplier=1, cache_dir=tmp_path / ".cache")
    assert list(books) == ["btcusdt", "ethusdt"]
    assert_same(books["ethusdt"], load(tmp_path, instrument="ethusdt"))


ORDERS = [
    (CLEAR, 0, 1, np.nan, 0),
    (ADD | BUY, 0, 1, 100, 0.5, 1),
    (ADD | BUY, 0, 1, 100, 0.25, 2),
    (ADD | SELL, 0, 1, 101, 2, 3),
]


@pytest.mark.parametrize(
    ("row", "touch"),
    [
        ((CANCEL, 5, 6, 0, 0, 1), (100, 0.25, 101, 2)),
        ((CANCEL | BUY, 5, 6, 100, 0.5, 1), (100, 0.25, 101, 2)),
        ((CANCEL | SELL, 5, 6, 101, 0.5, 3), (100, 0.75, 101, 1.5)),
        ((MODIFY, 5, 6, 102, 1, 3), (100, 0.75, 102, 1)),
        ((CLEAR | BUY, 5, 6, 0, 0), (0, 0, 101, 2)),
        ((CLEAR, 5, 6, 0, 0), (0, 0, 0, 0)),
    ],
)
def test_orders_are_rebuilt_into_levels(tmp_path, row, touch):
    data = load(write(tmp_path, [*ORDERS, row]))
    assert events(data, *TOUCH) == [(100, 0.75, 101, 2), touch]
    assert data.report["unmatched_orders"] == 0


@pytest.mark.parametrize(("cancelled", "filled"), [(2, [1]), (4, [])])
def test_a_cancel_shortens_an_exact_queue_only_if_it_was_ahead(tmp_path, cancelled, filled):
    """We join behind orders 1 and 2, and order 4 behind us. One is cancelled, and a sale takes the other two."""
    taken = [(1, 0.5), (6 - cancelled, 0.25)]
    rows = [
        *ORDERS,
        (ADD | BUY, 0, 1, 99, 1, 5),
        (ADD | BUY, 10, 11, 100, 0.25, 4),
        (ADD | BUY, 15, 16, 100, 1, 6),
        (CANCEL, 20, 21, 0, 0, cancelled),
        (TRADE | SELL, 30, 31, 100, 0.75),
        *((kind | BUY, 30, 31, 100, qty, order_id) for kind in (FILL, CANCEL) for order_id, qty in taken),
    ]
    order = {"ts": T0 + 5 * 10**6, "action": "new", "order_id": 1, "side": "buy", "qty": 1, "price": 100.0}
    data = load(write(tmp_path, rows), lot_size=0.25)
    fills = fxt.simulate(data, [order], queue_model="fifo", latency_ns=0, fee_per_lot=0, device="cpu").fills()
    assert [fill["qty"] for fill in fills.to_pylist() if fill["liquidity"] == "maker"] == filled


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*snapshot(), (DEPTH, 5, 6, 100, 1)], "row 5 needs one of BUY_EVENT and SELL_EVENT"),
        ([*snapshot(), (DEPTH | BUY, 5, 6, np.nan, 1)], "row 5 needs a px"),
        ([*snapshot(), (TRADE | BUY, 5, 6, 101, -1)], "row 5 needs a px, and a qty of 0 or more"),
        ([*snapshot(), (DEPTH | BUY, 5, None, 100, 1)], "row 5 needs a local_ts"),
        ([*ORDERS, (ADD | BUY, 5, 6, 100, 1e10, 4)], "row 4 has a qty above"),
        ([(DEPTH | BUY | EXCH, 0, 1, 100, 1)], "no LOCAL_EVENT"),
        ([(TRADE | BUY, 0, 1, 100, 1)], "no depth, quotes or orders"),
        ([], "no book records"),
    ],
)
def test_bad_rows_are_named(tmp_path, rows, message):
    with pytest.raises(fxt.DataError, match=message):
        load(write(tmp_path, rows))


def test_bad_files_are_named(tmp_path):
    path = write(tmp_path, snapshot())
    with pytest.raises(fxt.DataError, match="multiplier="):
        fxt.load(path)
    other = write(tmp_path, snapshot(), "btcusdt_20240102.npz")
    with pytest.raises(fxt.DataError, match="overlap"):
        load(tmp_path)
    write(tmp_path, [(ADD | BUY, DAY, DAY, 100, 1, 1)], other.name)
    with pytest.raises(fxt.DataError, match="holds orders and .* levels"):
        load(tmp_path)
    other.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(fxt.DataError, match="20240102.npz.*truncated or corrupt"):
        load(tmp_path)
    np.savez(other, data=np.zeros((4, 6)))
    with pytest.raises(fxt.DataError, match="hftbacktest 2's event_dtype"):
        load(other)
    np.savez(other, data=array(snapshot()))
    other.write_bytes(other.read_bytes().replace(np.float64(102).tobytes(), np.float64(103).tobytes()))
    with pytest.raises(fxt.DataError, match="truncated or corrupt"):
        load(other)


def test_the_real_perpetual_is_the_same_after_hftbacktest_s_converter(market_data, tmp_path):
    tardis = pytest.importorskip("hftbacktest.data.utils.tardis")
    files = [f"{market_data}/binance/binance-futures_{k}_BTCUSDT.csv.gz" for k in ("trades", "incremental_book_L2")]
    tardis.convert(files, str(tmp_path / "btcusdt.npz"), buffer_size=10**6)
    ours, theirs = fxt.load(files), load(tmp_path)
    # The converter has moved the local times on, as fxt moves its clock.
    assert theirs.to_arrow().drop_columns("ts_recv").equals(ours.to_arrow().drop_columns("ts_recv"))


@pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
def test_any_rows_load_or_are_a_data_error(tmp_path):
    rng, loaded = random.Random(0), 0
    for _ in range(300):
        kinds = rng.choice([[DEPTH, SNAPSHOT, BBO], [BBO], [ADD, ADD, ADD, CANCEL, MODIFY, FILL]])
        rows, now = [], 2000
        for order_id in range(rng.randint(1, 30)):
            now += rng.choice([0, 0, 1, 700, 2 * DAY])
            kind = rng.choice([*kinds, *kinds, TRADE, CLEAR])
            side = rng.choice([BUY, SELL, 0] if kind in (TRADE, CLEAR) else [BUY, SELL])
            ms, named = now - rng.choice([0, 1, 5, 1500]), order_id if kind == ADD else rng.randint(0, order_id)
            rows.append((kind | side, ms, now, rng.randint(98, 103), rng.choice([0, 0.5, 2]), named))
        with contextlib.suppress(fxt.DataError):
            data = load(write(tmp_path, rows))
            assert data.report["records"] == len(data) + sum(data.report["dropped"].values())
            loaded += 1
    assert loaded > 150
