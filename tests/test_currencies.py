"""Where a dataset's currency comes from, and which ones can be added up."""

import pytest
from dbn_files import ALWAYS, books, definition, write
from small_markets import book, market

import fxt

CME, NASDAQ, EUREX = 1, 2, 101
HOURS = "00:00-00:00 UTC"


def run(**currencies):
    data = {name: market([book(0), book(1, 103)], currency=code) for name, code in currencies.items()}
    return fxt.backtest(data, policy=fxt.Target("1"), latency_ns=0, fee_per_lot=0)


def test_it_is_given_or_unknown_and_travels_with_the_events():
    assert market([book(0)]).currency is None
    assert fxt.synthetic(1000).currency == "USD"
    euros = market([book(0), book(1)], currency=" eur")
    assert {euros.currency, euros.split(0.5)[0].currency, fxt.load(euros.to_arrow()).currency} == {"EUR"}
    assert fxt.load(euros.to_arrow(), currency="CHF").currency == "CHF"
    for wrong in ("$", "US dollars", 840):
        with pytest.raises(fxt.SettingError, match="currency"):
            market([book(0)], currency=wrong)


@pytest.mark.parametrize(
    ("publisher", "symbol", "currency"), [(CME, "ESH4", "USD"), (NASDAQ, "AAPL", "USD"), (EUREX, "FESX", None)]
)
def test_a_venue_may_tell(tmp_path, publisher, symbol, currency):
    path = write(tmp_path / "book.dbn", books(3, publisher=publisher), (symbol, 1, *ALWAYS))
    for _ in ("written", "reused"):
        assert fxt.load(path, multiplier=1, hours=HOURS, cache_dir=tmp_path / "cache").currency == currency


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize(("stated", "currency"), [("CHF", "CHF"), ("GBX", None), ("", None)])
def test_a_definition_tells(tmp_path, version, stated, currency):
    write(tmp_path / "book.dbn", books(3, publisher=EUREX), ("FSMI", 1, *ALWAYS))
    defined = definition("FSMI", 0.25, 10, version=version, publisher=EUREX, currency=stated)
    write(tmp_path / "terms.dbn", [defined], schema="definition", version=version)
    assert fxt.load(tmp_path, multiplier=10, hours=HOURS).currency == currency


def test_mixed_currencies_are_refused():
    with pytest.raises(fxt.DataError, match=r'"b" is in USD and "d" in EUR.*currency="USD"'):
        run(a=None, b="USD", c="USD", d="EUR")


def test_dollars_count_as_one_and_an_unknown_currency_as_any():
    assert run(a="USD", b="USDT", c="USDC", d=None).summary["total_pnl_usd"].to_pylist() == [8]


@pytest.mark.parametrize(
    ("symbol", "options", "currency"),
    [
        ("BTCUSDT", {}, "USDT"),
        ("ethusdc", {}, "USDC"),
        ("BTCUSDT", {"currency": "EUR"}, "EUR"),
        ("BTCUSDT", {"multiplier": 0.9}, None),  # which may convert it
        ("BTCUSDT", {"inverse": True}, None),
        ("KRW-USDT", {}, None),
        ("ETHUSD", {}, None),
    ],
)
def test_a_pair_against_a_stablecoin_tells_in_any_table(symbol, options, currency):
    table = market([book(0), book(1)]).to_arrow().replace_schema_metadata().append_column("symbol", [[symbol] * 2])
    assert fxt.load(table, **{"tick_size": 1, "multiplier": 1} | options).currency == currency
