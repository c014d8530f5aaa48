"""Market-by-order files, rebuilt into ten levels."""

import pytest
from dbn_files import ALWAYS, DAY, GAP, LAST, SECOND, SNAPSHOT, T0, assert_same, books, order, write

import fxt

OPENING = [order("A", "B", 1, 100, 5, flags=0), order("A", "B", 2, 100, 2, flags=0), order("A", "A", 3, 101, 4)]


def load(folder, records, *mappings, **options):
    return fxt.load(write(folder / "es.dbn", records, *mappings, schema="mbo"), **options)


def touches(data):
    table = data.to_arrow(["action", "bid_px_00", "bid_sz_00", "ask_px_00", "ask_sz_00"])
    return [tuple(row.values()) for row in table.to_pylist()]


def test_a_trade_shows_the_book_before_it_and_its_cancels_follow(tmp_path):
    sale = [("T", "A", 9, 100, 6), ("F", "B", 1, 100, 5), ("F", "B", 2, 100, 1), ("C", "B", 1, 100, 5)]
    records = [*OPENING, *(order(*fields, flags=0) for fields in sale), order("M", "B", 2, 100, 1)]
    data = load(
        tmp_path, [*records, order("C", "A", 3, 101, 1), order("M", "A", 3, 102, 8), order("R", "N", 0, None, 0)]
    )
    assert touches(data) == [
        ("A", 100, 7, 101, 4),
        ("T", 100, 7, 101, 4),
        ("M", 100, 1, 101, 4),
        ("C", 100, 1, 101, 3),
        ("M", 100, 1, 102, 8),
        ("R", None, 0, None, 0),
    ]
    assert (data.report["records"], data.report["dropped"]["orders_without_event"]) == (11, 5)


def test_only_the_best_ten_levels_make_events(tmp_path):
    ladder = [order("A", "B", k, 100 - k, 1 + k) for k in range(12)]
    data = load(tmp_path, [*ladder, order("C", "B", 11, 89, 12), order("C", "B", 0, 100, 1)])
    assert len(data) == 11
    assert data.to_arrow(["bid_px_09", "bid_sz_09"]).to_pylist()[-1] == {"bid_px_09": 90, "bid_sz_09": 11}


def test_orders_outside_the_hours_still_build_the_book(tmp_path):
    data = load(tmp_path, [*OPENING, order("A", "A", 4, 101, 1, ts=T0 + 3600 * SECOND)], hours="16:00-17:00 UTC")
    assert touches(data) == [("A", 100, 7, 101, 5)]


def test_the_book_carries_over_from_file_to_file(tmp_path):
    records = [*OPENING, *(order("C", "B", 1, 100, 1, ts=T0 + i * SECOND) for i in (1, 2))]
    parts = [write(tmp_path / "b.dbn", records[:4], schema="mbo"), write(tmp_path / "a.dbn", records[4:], schema="mbo")]
    assert_same(fxt.load(parts), load(tmp_path, records))


@pytest.mark.parametrize("clear", [[], [("R", "N", 0, None, 0)]])
@pytest.mark.parametrize(("second_bid", "new"), [([("A", "B", 2, 100, 2)], []), ([], [("A", 100, 5, 101, 4)])])
def test_a_snapshot_replaces_the_book(tmp_path, clear, second_bid, new):
    midnight = {"recv": T0 - T0 % DAY + DAY}
    snapshot = [order(*fields, flags=SNAPSHOT, **midnight) for fields in [*clear, ("A", "B", 1, 100, 5), *second_bid]]
    data = load(tmp_path, [*OPENING, *snapshot, order("A", "A", 3, 101, 4, flags=SNAPSHOT | LAST, **midnight)])
    assert touches(data) == [("A", 100, 7, 101, 4), *new]


def test_a_file_that_starts_after_its_orders_were_placed_is_refused(tmp_path):
    unmatched = [order("C", "B", 8, 100, 1), order("M", "B", 9, 100, 3)]
    with pytest.raises(fxt.DataError, match="2 records do not fit the orders before them"):
        load(tmp_path, [*OPENING, *unmatched])
    later = [order("M", "A", 3, 101, 1 + i % 2, ts=T0 + i) for i in range(30_000)]
    data = load(tmp_path, [*OPENING, *unmatched, *later])
    assert (touches(data)[1], data.report["unmatched_orders"]) == (("M", 100, 10, 101, 4), 2)
    with pytest.raises(fxt.DataError, match="20 records do not fit"):  # few in all, but many at the start
        load(tmp_path, [*OPENING, *unmatched[:1] * 20, *later])


def test_a_missed_cancel_is_made_up_for_once_the_crossed_book_trades(tmp_path):
    moved_on = [order("A", "A", 4, 106, 7), order("A", "B", 5, 105, 3)]
    sale = [order("T", "A", 9, 105, 1, flags=0), order("C", "B", 5, 105, 1)]
    assert touches(load(tmp_path, [*OPENING, *moved_on]))[-1] == ("A", 105, 3, 101, 4)  # as in an auction
    data = load(tmp_path, [*OPENING, *moved_on, *sale])
    assert (touches(data)[-1], data.report["crossed_levels_removed"]) == (("C", 105, 2, 106, 7), 1)


def test_nothing_trades_from_a_gap_until_the_book_is_sent_again(tmp_path):
    gap = [order("A", "B", 7, 100, 1, flags=GAP | LAST), order("A", "B", 8, 100, 1)]
    with pytest.warns(UserWarning, match="gap in the feed"):
        data = load(tmp_path, [*OPENING, *gap, order("R", "N", 0, None, 0, flags=0), *OPENING])
    assert data.to_arrow()["halted"].to_pylist() == [False, True, True, False]


def test_a_snapshot_right_after_another_replaces_it(tmp_path):
    def snapshot(recv, first_id, bid):
        yield order("A", "B", first_id, bid, 1, flags=SNAPSHOT, recv=recv)
        yield order("A", "A", first_id + 1, bid + 1, 1, flags=SNAPSHOT | LAST, recv=recv)

    data = load(tmp_path, [*snapshot(T0, 1, 100), *snapshot(T0 + SECOND, 3, 98)])
    assert touches(data) == [("A", 100, 1, 101, 1), ("A", 98, 1, 99, 1)]


def test_fractional_orders_add_up():
    rows = [("A", "B", 1, 100.0, 2), ("A", "A", 2, 101.0, 0.5), ("A", "B", 3, 100.0, 0.125), ("C", "B", 1, 100.0, 0.1)]
    table = dict(zip(["action", "side", "order_id", "price", "size"], map(list, zip(*rows, strict=True)), strict=True))
    data = fxt.load(table | {"ts_event": [T0] * 4, "flags": [LAST] * 4}, multiplier=1)
    assert (data.to_arrow()["bid_sz_00"].to_pylist(), data.lot_size) == ([2, 2, 2.125, 2.025], 0.001)


def test_a_gap_counts_even_on_a_record_that_makes_no_event(tmp_path):
    with pytest.warns(UserWarning, match="gap in the feed"):
        assert load(tmp_path, [order("A", "B", 7, 90, 1, flags=GAP), *OPENING]).report["gaps"] == 1


def test_price_levels_posing_as_orders_are_refused_only_in_the_chosen_book(tmp_path):
    both = [("ESH4", 1, *ALWAYS), ("NQH4", 2, *ALWAYS)]
    records = [*OPENING, order("A", "B", 1, 50, 1, flags=LAST | 64, instrument=2)]
    assert touches(load(tmp_path, records, *both, instrument="ESH4")) == [("A", 100, 7, 101, 4)]
    with pytest.raises(fxt.DataError, match="record 3 .*price levels, not orders"):
        load(tmp_path, records, *both, instrument="NQH4")


def test_orders_and_levels_do_not_mix(tmp_path):
    write(tmp_path / "later.dbn", books(1, T0 + DAY))
    write(tmp_path / "orders.dbn", OPENING, schema="mbo")
    with pytest.raises(fxt.DataError, match="one schema at a time"):
        fxt.load(tmp_path)


@pytest.mark.parametrize(("hours", "events"), [(None, 39_891), ("00:00-00:00 UTC", 40_037)])
def test_the_real_orders_give_the_events_of_the_levels_beside_them(market_data, hours, events):
    orders, levels = (market_data / "dbn" / f"esh4-2023-12-25.{schema}.dbn.zst" for schema in ("mbo", "mbp-10"))
    data = fxt.load(orders, hours=hours)
    assert (len(data), data.report["unmatched_orders"]) == (events, 0)
    assert_same(data, fxt.load(levels, hours=hours))


def test_a_table_of_orders_that_lost_its_order_or_its_flags_is_noticed():
    def table(flags):
        rows = [
            ("A", "B", 100.0, 1),
            ("A", "A", 101.0, 2),
            *[("A", "B", 99.0, 3), ("T", "N", 100.0, 0), ("C", "B", 99.0, 3)] * 1000,
        ]
        columns = dict(zip(["action", "side", "price", "order_id"], map(list, zip(*rows, strict=True)), strict=True))
        times = [1_704_812_400 * 10**9 + 1_000_003 * k for k in range(len(rows))]
        return columns | {
            "ts_event": times,
            "ts_recv": list(times),
            "size": [1] * len(rows),
            "flags": [flags] * len(rows),
        }

    shuffled = table(128)
    shuffled["ts_recv"][10:100:10] = [time + 5_000_000 for time in shuffled["ts_recv"][10:100:10]]
    with pytest.warns(fxt.FxtWarning, match="keep the feed's own order"):
        fxt.load(shuffled, tick_size=1, multiplier=1)
    with pytest.raises(fxt.DataError, match="flag 128"):
        fxt.load(table(0), tick_size=1, multiplier=1)
