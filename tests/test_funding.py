"""Funding, against hand calculations."""

import json

import pyarrow as pa
import pytest
from small_markets import book, market, ns, order_table, rows_of

import fxt
from fxt._cli import main

# The worked cases have large rates, milliseconds apart.
pytestmark = pytest.mark.filterwarnings("ignore:.*(funding has rows only|most of funding's rates)")

DAY = 86_400_000
# The mid is 101 until 500 ms, and then 201.
EVENTS = [book(ms, 100 if ms < 500 else 200, spread=2) for ms in range(0, 1001, 100)]


def rates(*rows):
    return {"ts": [ns(ms) for ms, _ in rows], "rate": [rate for _, rate in rows]}


def paid(result):
    return result.summary["total_funding_usd"].to_pylist()


def held(data, lots, **options):
    return fxt.backtest(data, policy=fxt.Target(str(lots)), **{"latency_ns": 0, "fee_per_lot": 0} | options)


@pytest.mark.parametrize("lots", [3, -3])
def test_a_long_pays_the_rate_on_the_mark_before_each_settlement(lots, device):
    data, table = market(EVENTS, multiplier=10), rates((750, -0.002), (500, 0.01), (0, 0.05), (2000, 0.05))
    result, free = held(data, lots, funding=table, device=device), held(data, lots)
    expected = lots * 10 * (101 * 0.01 - 201 * 0.002)
    assert paid(result) == pytest.approx([expected])
    assert paid(free) == [0]
    pnl = free.summary["total_pnl_usd"][0].as_py() - expected
    assert rows_of(result.summary, "total_pnl_usd total_fees_usd") == [pytest.approx((pnl, 0))]
    assert rows_of(result.trades(), "pnl_usd funding_usd fees_usd") == [pytest.approx((pnl, expected, 0))]
    equity = (rows_of(one.pnl(points=len(EVENTS)), "equity_usd") for one in (free, result))
    charged = [without - within for (without,), (within,) in zip(*equity, strict=True)]
    assert charged == pytest.approx([0] * 5 + [lots * 10.1] * 3 + [expected] * 3)


def test_an_inverse_contract_pays_on_its_face_value(device):
    result = held(market(EVENTS, multiplier=100, inverse=True), 3, funding=rates((750, 0.001)), device=device)
    assert paid(result) == pytest.approx([0.3])


def test_fills_between_two_events_count_only_if_they_come_first(device):
    orders = order_table([(210, "new", 1, "buy", 1), (250, "new", 2, "buy", 10), (260, "new", 3, "sell", 11)])
    table = rates((205, 0.01), (250, 0.01), (255, 0.001), (270, 0.01))
    result = fxt.simulate(market(EVENTS), orders, funding=table, latency_ns=0, fee_per_lot=0, device=device)
    assert paid(result) == pytest.approx([1.01 + 11 * 0.101])


def test_only_a_position_that_is_kept_overnight_pays_then(device):
    data = market([*EVENTS, *(book(DAY + ms, 300) for ms in (0, 100))])
    result = held(data, 1, funding=rates((DAY / 2, 0.01)), grid={"flatten_at_close": [True, False]}, device=device)
    assert paid(result) == pytest.approx([0, 2.01])


def test_a_policy_learns_of_a_payment_only_with_its_next_report(device):
    # It adds a lot at 500 ms. The spread costs 1 a lot, so only the payment of 5.05 can take it below -4.
    data = market([book(ms, spread=2, size=10**6 + (ms >= 500)) for ms in range(0, 1001, 100)])
    policy = fxt.Target("where(day_pnl_usd < -4, 0, 1 + (bid_sz[0] > 1000000))")
    options = {"latency_ns": 0, "fee_per_lot": 0, "device": device}
    result = fxt.backtest(data, policy=policy, funding=rates((250, 0.05)), **options)
    assert rows_of(result.fills(), "ts position") == [(0, 1), (500, 2), (600, 0)]


class Hedged(fxt.Strategy):
    def on_event(self, m):
        m["perp"].target(2)
        m["spot"].target(2)


@pytest.mark.parametrize("policy", [Hedged(), fxt.Target("2")], ids=["joint", "portfolio"])
def test_each_instrument_has_its_own(policy, device):
    flat = [book(ms, spread=2) for ms in range(0, 1001, 100)]
    data, table = {"perp": market(flat), "spot": market(flat)}, rates((250, 0.05), (650, -0.05), (850, 0.01))
    options = {"policy": policy, "latency_ns": 0, "fee_per_lot": 0, "device": device}
    result = fxt.backtest(data, funding={"perp": table}, **options)
    assert result.by_instrument(0)["total_funding_usd"].to_pylist() == pytest.approx([2.02, 0])
    # Half the spread on four lots, and then the first payment.
    assert rows_of(result.summary, "total_pnl_usd max_drawdown_usd") == [pytest.approx((-8 - 2.02, 4 + 10.1))]
    with pytest.raises(fxt.SettingError, match="by instrument"):
        fxt.backtest(data, funding=table, **options)


def test_the_datas_own_is_the_default():
    table = market(EVENTS).to_arrow()
    about = json.loads(table.schema.metadata[b"fxt"]) | {"funding": [{"ts": ns(250), "rate": 0.01}]}
    data = fxt.load(table.replace_schema_metadata({"fxt": json.dumps(about)}))
    assert paid(held(data, 1)) == pytest.approx([1.01])
    assert paid(held(data, 1, funding=False)) == [0]
    assert paid(held(data, 1, funding=rates((250, 0.02)))) == pytest.approx([2.02])


def test_the_command_line_and_a_saved_result_charge_it(tmp_path):
    from pyarrow import csv, parquet

    parquet.write_table(market(EVENTS).to_arrow(), tmp_path / "market.parquet")
    csv.write_csv(pa.table(rates((250, 1e-5))), tmp_path / "funding.csv")
    (tmp_path / "policy.yaml").write_text("- {target: '1'}")
    files = {"data": "market.parquet", "funding": "funding.csv", "policy-grid": "policy.yaml", "out": "run"}
    main(["run", "--fee-per-lot=0", *(f"--{flag}={tmp_path / name}" for flag, name in files.items())])
    held(fxt.load(tmp_path / "market.parquet"), 1, funding=rates((250, 1e-5))).save(tmp_path / "saved")
    for folder in (tmp_path / "run", tmp_path / "saved"):
        assert fxt.aggregate(folder)["total_funding_usd"].to_pylist() == pytest.approx([0.00101])
        main(["report", str(folder)])
        page = (folder / "report.html").read_text()
        assert "From a table" in page
        assert "could not be run again" not in page


@pytest.mark.parametrize(
    ("funding", "message"),
    [
        (0.0001, "a table with ts and rate"),
        ({"ts": [ns(1)]}, 'no column "rate"'),
        (rates((1, float("nan"))), "rate.*missing"),
        (rates((1, 1.0)), "0.01% is 0.0001"),
        (rates((1, 0.001), (1, 0.002)), "two rows"),
        ({"ts": [ns(1) // 10**6], "rate": [0.001]}, "times are nanoseconds"),
        ({"ts": ["2024-01-02 15:00:00"], "rate": [0.001]}, "no zone"),
    ],
)
def test_mistakes(funding, message):
    with pytest.raises(fxt.Error, match=message):
        held(market(EVENTS), 1, funding=funding)


HOUR = DAY // 24
QUARTER_HOURS = [book(ms) for ms in range(0, 20 * HOUR, HOUR // 4)]


@pytest.mark.parametrize(
    ("funding", "message"),
    [
        (rates(*((k * HOUR, 0.01) for k in range(20))), "percentages"),
        (rates((0, 1e-4), (1000, 1e-4), (19 * HOUR, 1e-4)), "only 1s apart"),
        (rates(*((k * HOUR, 1e-4) for k in range(17))), "leaves out some of the data"),
    ],
)
def test_a_table_unlike_a_venues_warns(funding, message):
    with pytest.warns(fxt.FxtWarning, match=message) as caught:
        held(market(QUARTER_HOURS), 1, funding=funding, flatten_at_close=False)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error::fxt.FxtWarning")
def test_funding_that_the_default_close_escapes_warns():
    data = market([*EVENTS, *(book(DAY + ms) for ms in (0, HOUR))])
    table = rates((500, 1e-4), (DAY / 2, 1e-4), (DAY + HOUR / 2, 1e-4))
    with pytest.warns(fxt.FxtWarning, match=r"never paid or received \(1 of 3 settlements"):
        held(data, 1, funding=table)
    for flatten in (True, False):
        held(data, 1, funding=table, flatten_at_close=flatten)
