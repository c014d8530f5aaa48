"""Funding from Tardis's derivative_ticker."""

import pandas as pd
import pyarrow.feather
import pytest
from dbn_files import T0
from tardis_files import DAY, quote, write

import fxt
from fxt._cli import main

HOUR = DAY // 24
MIDNIGHT = -(T0 // 10**6 % DAY)


def at(hours):
    return MIDNIGHT + round(hours * HOUR)


def write_book(folder, hours=(1, 23, 25, 47), **names):
    write(folder, "quotes", [quote(at(hour), at(hour) + 1, 1) for hour in hours], **names)


def write_ticker(folder, rows, **names):
    """Each row is its hour, that of the next settlement, and the rate."""
    cells = [(at(h), at(h) + 1, "" if due is None else T0 // 1000 + 1000 * at(due), rate, 0.5) for h, due, rate in rows]
    return write(folder, "derivative_ticker", cells, **names)


def funding(data):
    hours = [((pd.Timestamp(f["ts"]).value - T0) // 10**6 - MIDNIGHT) / HOUR for f in data.report["funding"]]
    return list(zip(hours, (f["rate"] for f in data.report["funding"]), strict=True))


TWO_DAYS = [(0, None, ""), (1, 8, 1e-4), (7.9, 8, 2e-4), (9, 24, -3e-4), (25, 32, 4e-4), (46, 48, 5e-4)]
PAID = [(8, 2e-4), (24, -3e-4), (32, 4e-4)]


@pytest.mark.parametrize(
    ("rows", "paid"),
    [
        pytest.param([(1, 8, 1e-4), (7, 8, 2e-4), (7.5, 8, "")], [(8, 2e-4)], id="the last rate"),
        pytest.param([(7, 8, 1e-4), (8.001, 8, 9e-4), (8.002, 16, 9e-4)], [(8, 1e-4), (16, 9e-4)], id="a late roll"),
        pytest.param([(7, 8, 1e-4), (7.999, 16, 9e-4)], [(8, 1e-4), (16, 9e-4)], id="an early roll"),
        pytest.param([(1, 8, 1e-4), (2, 4, 2e-4), (5, 8, 3e-4)], [(4, 2e-4), (8, 3e-4)], id="brought forward"),
        pytest.param([(1, 4, 1e-4), (2, 8, 2e-4)], [(8, 2e-4)], id="put off"),
        pytest.param([(0, 0.5, 1e-4), (22, 24, 2e-4)], [], id="outside the events"),
    ],
)
def test_each_settlement_has_the_last_rate_before_it(tmp_path, rows, paid):
    write_book(tmp_path, (1, 23))
    write_ticker(tmp_path, rows)
    assert funding(fxt.load(tmp_path)) == paid


def test_views_arrow_and_the_cache_keep_it(tmp_path):
    write_book(tmp_path)
    write_ticker(tmp_path, TWO_DAYS)
    for status in ("written", "reused"):
        data = fxt.load(tmp_path, cache_dir=tmp_path / ".cache")
        assert data.report["cache"]["status"] == status
        assert funding(data) == funding(fxt.load(data.to_arrow())) == PAID
    days = data.split(0.5)
    assert [funding(fxt.load(day.to_arrow())) for day in days] == [PAID[:1], PAID[2:]]
    for k, day in enumerate(days):
        pyarrow.feather.write_feather(day.to_arrow(), tmp_path / f".{k}.arrow")
    assert funding(fxt.load([tmp_path / ".0.arrow", tmp_path / ".1.arrow"])) == PAID
    write_ticker(tmp_path, [*TWO_DAYS[:4], (25, 32, 7e-4)])
    assert funding(fxt.load(tmp_path, cache_dir=tmp_path / ".cache"))[-1] == (32, 7e-4)


def test_each_instrument_has_its_own(tmp_path):
    for symbol in ("BTCUSDT", "ETHUSDT", "SOLUSDT"):
        write_book(tmp_path, symbol=symbol)
    write_ticker(tmp_path, TWO_DAYS)
    write_ticker(tmp_path, [(1, 8, 6e-4), (25, 48, 0)], symbol="ETHUSDT")
    write_ticker(tmp_path, TWO_DAYS, symbol="SOLUSDT", exchange="bybit")
    for cache_dir in (None, tmp_path / ".cache", tmp_path / ".cache"):
        books = fxt.load_many(tmp_path, cache_dir=cache_dir)
        assert [funding(data) for data in books.values()] == [PAID, [(8, 6e-4)], []]


def test_inspect_shows_it(tmp_path, capsys):
    write_book(tmp_path)
    write_ticker(tmp_path, TWO_DAYS)
    main(["inspect", str(tmp_path)])
    assert "-0.0003" in capsys.readouterr().out.partition("Funding")[2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([(1, None, 1e-4)], "no funding_timestamp"), ([(1, 8, 1e-4)], "no derivative_ticker covers 1 of the days")],
)
def test_funding_that_would_go_uncharged_is_warned_of(tmp_path, rows, message):
    write_book(tmp_path)
    write_ticker(tmp_path, rows)
    with pytest.warns(UserWarning, match=message):
        fxt.load(tmp_path)


def test_mistakes(tmp_path):
    ticker = write_ticker(tmp_path, [(1, 8, 1e-4), (2, 8, "inf")])
    for source in (ticker, pd.read_csv(ticker)):
        with pytest.raises(fxt.DataError, match="derivative_ticker and no book"):
            fxt.load(source)
    write_book(tmp_path)
    with pytest.raises(fxt.DataError, match="line 3.*funding_rate"):
        fxt.load(tmp_path)
