"""load_many, whose oracle is load: each of its datasets is the one that loading that name alone gives."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import test_load_lobster as lobster
import test_load_tardis as tardis
from dbn_files import ALWAYS, DAY, GAP, SECOND, T0, assert_same, book, books, definition, order, write
from processes import TIMEOUT, run_python
from test_c_api import build
from test_load_halts import status

import fxt
from fxt import _many

NASDAQ, NYSE = 2, 9


def facts(data):
    report = data.report
    report.get("cache", {}).pop("status", None)
    return data.symbol, data.tick_size, data.multiplier, data.lot_size, data.inverse, report


def check(source, instruments=None, *, keys=None, **options):
    many = fxt.load_many(source, instruments, **options)
    assert list(many) == (keys or instruments)
    for name, data in many.items():
        alone = fxt.load(source, instrument=name, **options)
        assert_same(data, alone)
        assert facts(data) == facts(alone)
    return many


def mappings(symbols):
    return [(symbol, number, *ALWAYS) for number, symbol in enumerate(symbols, 1)]


def stocks(path, symbols=("C", "A", "B"), events=6, start=T0, publishers=(NASDAQ,)):
    """Interleaves stocks that each have a price of their own."""
    columns = [
        books(events, start, bid=100.0 + number / 4, instrument=number, publisher=publisher)
        for number in range(1, len(symbols) + 1)
        for publisher in publishers
    ]
    return write(path, [record for row in zip(*columns, strict=True) for record in row], *mappings(symbols))


@pytest.mark.parametrize("options", [{}, {"max_events": 4}, {"max_events": 8}, {"multiplier": 3, "tick_size": 0.05}])
def test_every_instrument_or_those_named(tmp_path, options):
    stocks(tmp_path / "1.dbn.zst")
    stocks(tmp_path / "2.dbn", ("B", "D", "A"), start=T0 + DAY)  # with other ids
    (tmp_path / "manifest.json").write_text("{}")
    check(tmp_path, keys=["A", "B", "C", "D"], **options)
    check(tmp_path, ["D", "A@2", "B", "A"], **options)


def test_the_keys_are_the_callers_own(tmp_path):
    path = stocks(tmp_path / "x.dbn")
    assert [data.symbol for data in check(path, [3, "C", "2"]).values()] == ["B", "C", "A"]
    check(path, np.array(["B", "A"]), keys=["B", "A"])
    check(path, (number for number in np.array([2, 1])), keys=[2, 1])


def test_several_venues(tmp_path):
    path = stocks(tmp_path / "x.dbn", ("B", "A"), publishers=(NYSE, NASDAQ))
    check(path, keys=["A@2", "A@9", "B@2", "B@9"])
    with pytest.raises(fxt.DataError, match=r'"A" matches several books.*A@2 .*A@9 '):
        fxt.load_many(path, ["B@2", "A"])


FUTURES = ["ESH4", "ESM4", "NQH4", "NQM4", "CLG4"]
VOLUMES = [(9, 1, 9, 1, 1), (2, 3, 9, 1, 1), (1, 9, 1, 9, 1), (1, 9, 1, 9, 1)]


def futures(numbers):
    return [
        book(T0 + day * DAY + step * SECOND + number, 100.0 + number, trade=trade, instrument=number)
        for day, lots in enumerate(VOLUMES)
        for step in range(3)
        for number in numbers
        for trade in [("A", 100.0 + number, lots[number - 1]) if step == 1 else None]
    ]


@pytest.mark.parametrize("max_events", [None, 10])
@pytest.mark.parametrize("files", [[(1, 2, 3, 4, 5)], [(4,), (2,), (5,), (3,), (1,)], [(1, 4), (2, 3), (5,)]])
def test_futures(tmp_path, files, max_events):
    for index, numbers in enumerate(files):
        write(tmp_path / f"{index}.dbn", futures(numbers), *mappings(FUTURES))
    check(tmp_path, keys=sorted(FUTURES), max_events=max_events)
    many = check(tmp_path, ["NQ", "ESM4", "ES@1", "CL"], max_events=max_events)
    assert many["ES@1"].days["symbol"].to_pylist() == ["ESH4", "ESH4", "ESM4", "ESM4"]
    assert many["NQ"].days["symbol"].to_pylist() == ["NQH4", "NQH4", "NQH4", "NQM4"]


def test_a_book_that_has_a_roots_name(tmp_path):
    path = write(tmp_path / "x.dbn", books(9000) + books(3, T0 + DAY, instrument=2), *mappings(["CLG4", "CL"]))
    assert len(check(path, keys=["CL", "CLG4"], multiplier=1)["CL"]) == 3
    check(path, ["CL"], multiplier=1)


def test_a_book_with_two_names(tmp_path):
    names = [("ES.c.0", 1, 20240109, 20240110), ("ES.c.0", 2, 20240110, 20240111), ("ESH4", 1, *ALWAYS)]
    path = write(tmp_path / "x.dbn", books(3) + books(3, T0 + DAY, instrument=2) + books(3, T0 + DAY), *names)
    assert [len(data) for data in check(path, keys=["ES.c.0", "ESH4"]).values()] == [6, 6]
    check(path, ["ESH4", "ES.c.0", 2])


def test_orders_halts_and_definitions(tmp_path):
    names = mappings(["AAH4", "BBH4"])
    records = [
        order("A", side, 2 * step + (side == "A"), price, number, ts=T0 + step * SECOND, instrument=number)
        for step in range(6)
        for number in (1, 2)
        for side, price in (("B", 100.0), ("A", 101.0))
    ]
    records.insert(8, status(T0 + SECOND + 5, 8, instrument=1))
    write(tmp_path / "x.dbn", records, *names, schema="mixed")
    write(tmp_path / "status.dbn", [status(T0 + 3 * SECOND + 5, 8, instrument=2)], *names, schema="status")
    terms = [definition("AAH4", 0.5, 7), definition("BBH4", 0.25, 11, instrument=2)]
    write(tmp_path / "definition.dbn", terms, *names, schema="definition")
    many = check(tmp_path, keys=["AAH4", "BBH4"])
    assert [(data.multiplier, data.report["added_events"]) for data in many.values()] == [(7, 1), (11, 1)]
    check(tmp_path, ["BB", "AAH4", 1])


def table_of(symbols):
    count = len(symbols)
    return pa.table(
        {
            "time": T0 + 1_000_003 * np.arange(count),
            "symbol": symbols,
            "bid_px_00": np.full(count, 100.0),
            "ask_px_00": np.full(count, 100.25),
            "bid_sz_00": [1.5 if symbol == "X" else 2.0 for symbol in symbols],
            "ask_sz_00": np.arange(1, count + 1),
        }
    )


@pytest.mark.parametrize("max_events", [None, 2])
def test_tables(tmp_path, max_events):
    table = table_of(["X", "ESH4", "ESM4"] * 4)
    pyarrow.csv.write_csv(table, tmp_path / "x.csv")
    pyarrow.parquet.write_table(table, tmp_path / "x.parquet")
    options = {"multiplier": 1, "rename": {"time": "ts_event"}, "max_events": max_events}
    for source in (table, table.to_pandas(), tmp_path / "x.csv", tmp_path / "x.parquet"):
        many = check(source, keys=["ESH4", "ESM4", "X"], **options)
        assert [data.lot_size for data in many.values()] == [1, 1, 0.1]
        check(source, ["X", "ES"], **options)
    stream = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(2))
    assert_same(fxt.load_many(stream, ["ES"], **options)["ES"], fxt.load(table, instrument="ES", **options))
    check(table.drop_columns("symbol"), keys=[""], **options)


def test_tardis_and_lobster(tmp_path):
    for symbol in ("ETHUSDT", "BTCUSDT"):
        tardis.write(tmp_path, "quotes", [tardis.quote(ms, ms + 1, 0.5 + ms) for ms in range(4)], symbol=symbol)
    tardis.write(tmp_path, "trades", [(2, 3, "sell", 100, 0.5)])
    lobster.write(tmp_path, [lobster.START, lobster.LATER])
    many = check(tmp_path, keys=["AAPL@2", "BTCUSDT@binance-futures", "ETHUSDT@binance-futures"])
    check(tmp_path, ["ETHUSDT", "AAPL"], max_events=2)
    resting = {"ts": [T0 + 2_000_000], "action": ["new"], "order_id": [1], "side": ["buy"], "qty": [1], "price": [100]}
    fxt.simulate(many["BTCUSDT@binance-futures"], resting, fee_per_lot=0, device="cpu")
    with pytest.raises(fxt.Error, match="trades=False"):
        fxt.simulate(many["ETHUSDT@binance-futures"], resting, fee_per_lot=0, device="cpu")


def test_five_hundred_instruments_are_read_once(tmp_path):
    symbols = [f"S{number:03}" for number in range(500)]
    path = stocks(tmp_path / "x.dbn", symbols, events=40)

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1]) if Path("/proc/self/io").exists() else 0

    before, many = bytes_read(), fxt.load_many(path)
    assert bytes_read() - before < 2 * path.stat().st_size
    assert list(many) == symbols
    for number, data in enumerate(many.values(), 1):
        assert data.to_arrow(["bid_px_00"])["bid_px_00"].to_pylist() == [100 + number / 4] * 40
    for name in symbols[::99]:
        assert facts(many[name]) == facts(fxt.load(path, instrument=name))


def test_the_cache_is_that_of_load(tmp_path):
    path, cache = stocks(tmp_path / "x.dbn"), tmp_path / "cache"

    def statuses(instruments=None):
        many = fxt.load_many(path, instruments, cache_dir=cache)
        for name, data in many.items():
            assert_same(data, fxt.load(path, instrument=name))
            assert fxt.load(path, instrument=name, cache_dir=cache).report["cache"]["status"] == "reused"
        return {name: data.report["cache"]["status"] for name, data in many.items()}

    entry = Path(fxt.load(path, instrument="B", cache_dir=cache).report["cache"]["path"])
    assert statuses(["C", "B"]) == {"C": "written", "B": "reused"}
    assert statuses() == {"A": "written", "B": "reused", "C": "reused"}
    (entry / "books.bin").unlink()
    assert statuses() == {"A": "reused", "B": "damaged", "C": "reused"}
    next(cache.glob("*.note")).write_text("damaged")
    assert statuses() == dict.fromkeys("ABC", "reused")
    stocks(path, ("A", "D"))
    assert statuses() == {"A": "stale", "D": "written"}
    kept = check(path, keys=["A", "D"], cache_dir=cache)["D"].report
    fresh = fxt.load(path, instrument="D").report
    assert [key for key in kept if kept[key] != fresh.get(key)] == ["cache", "origin"]


@pytest.mark.parametrize("cached", [False, True])
def test_what_cannot_be_loaded_is_named(tmp_path, cached):
    unknown = [f"X{number}" for number in range(7)]
    records = [book(instrument=number, flags=GAP) for number in range(1, 9)]
    path = write(tmp_path / "x.dbn", records, *mappings(["ESH4", *unknown]))
    options = {"cache_dir": tmp_path / "cache"} if cached else {}
    for _ in range(2):
        with pytest.warns(fxt.FxtWarning) as caught:
            assert list(fxt.load_many(path, **options)) == ["ESH4"]
        gap, left_out = (str(warning.message) for warning in caught)
        assert gap.startswith("ESH4: 1 records are flagged")
        assert left_out.startswith("left out 7 of the 8 instruments")
        assert '"X0": the multiplier of X0 is not known' in left_out
        assert all(f'"{name}"' in left_out for name in unknown)
    with pytest.raises(fxt.DataError, match='cannot load "X3": the multiplier'):
        fxt.load_many(path, ["ESH4", "X3"], **options)
    with pytest.raises(
        fxt.DataError, match=r'(?s)no instrument in the data can be loaded.*"ESH4": .*outside the hours'
    ):
        fxt.load_many(path, hours="01:00-02:00 UTC", **options)


def test_a_damaged_file_is_an_error_for_all(tmp_path):
    path = stocks(tmp_path / "x.dbn")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(fxt.DataError, match="record 17"):
        fxt.load_many(path)
    check(path, ["A", "B"], max_events=2)


@pytest.mark.parametrize(
    ("instruments", "error", "message"),
    [
        ([], fxt.SettingError, "instruments is empty"),
        (["A", "B", "A"], fxt.SettingError, 'names "A" twice'),
        ([1, "1"], fxt.SettingError, 'names "1" twice'),
        ("A", fxt.SettingError, "must be a list of names"),
        (["A", None], fxt.SettingError, "symbols or ids, not None"),
        (["A", "Y", "Z"], fxt.DataError, r'no instrument "Y".*B \(6 events\).*Nor does it hold \["Z"\]'),
    ],
)
def test_mistaken_names(tmp_path, instruments, error, message):
    with pytest.raises(error, match=message):
        fxt.load_many(stocks(tmp_path / "x.dbn"), instruments)


def test_a_source_without_instruments(tmp_path):
    with pytest.raises(fxt.DataError, match="holds no book records"):
        fxt.load_many(write(tmp_path / "x.dbn", []))
    with pytest.raises(fxt.DataError, match="no instruments"):
        fxt.load_many(table_of(["X"])[:0], rename={"time": "ts_event"})


def test_ctrl_c_while_taking_the_datasets_frees_them(tmp_path, monkeypatch):
    def interrupt(earlier, later):
        if earlier is not later:
            raise KeyboardInterrupt

    monkeypatch.setattr(_many, "_share_lists", interrupt)
    with pytest.raises(KeyboardInterrupt) as kept:
        fxt.load_many(stocks(tmp_path / "x.dbn"), cache_dir=tmp_path / "cache")
    assert kept.traceback
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


def test_more_instruments_are_cached_than_files_can_be_open(tmp_path):
    path, cache = stocks(tmp_path / "x.dbn", [f"S{number}" for number in range(40)]), tmp_path / "cache"
    printed = run_python(f"""
        import resource, fxt
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        print(sum(map(len, fxt.load_many({str(path)!r}, cache_dir={str(cache)!r}, progress=False).values())))
    """)
    assert (printed, list(cache.glob(".scratch*"))) == ("240\n", [])


def test_from_c(tmp_path):
    path = write(tmp_path / "x.dbn", books(3) + books(2, instrument=2) + books(4, instrument=3), *mappings(FUTURES))
    arguments = [build("load_many", tmp_path), json.dumps({"sources": [str(path)], "instruments": ["NQH4", "ESH4"]})]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=TIMEOUT, check=True)
    collection, first = map(json.loads, done.stdout.splitlines())
    assert (collection["names"], collection["left_out"]) == (["NQH4", "ESH4"], [])
    assert [(info["events"], "sources" in info["report"]) for info in collection["datasets"]] == [(4, True), (3, False)]
    assert (first["events"], first["report"]) == (4, fxt.load(path, instrument="NQH4").report)


def test_the_real_files(market_data):
    names = [f"{symbol}@{venue}" for symbol in ("ASAI", "CGAU", "HL", "RIOT") for venue in (39, 40, 41)]
    for options in ({}, {"max_events": 100}):
        check(market_data / "dbn" / "equities-2024-07-03.mbp-10.dbn.zst", keys=names, **options)
    check(market_data / "dbn" / "esh4-2023-12-25.mbo.dbn.zst", ["ES", "ESH4"])
    check(market_data / "lobster", keys=["AAPL"])
    crypto = [path for path in (market_data / "binance").iterdir() if "quotes" not in path.name]
    names = ["BTCUSDT@binance", "BTCUSDT@binance-futures", "BTCUSD_PERP@binance-delivery"]
    check(crypto, keys=names, multiplier=100)
