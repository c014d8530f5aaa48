"""Recorded latency, the feed's latency and latency_scale."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from small_markets import book, fills_of, market, ns, order_table, rows_of

import fxt
from fxt._cli import main

FLAT = [book(ms) for ms in range(0, 1001, 10)]


def recording(rows):
    """Rows of (ms, ms to the exchange, ms back). One with None to the exchange was rejected."""
    return {
        "req_ts": [ns(ms) for ms, _, _ in rows],
        "exch_ts": [0 if there is None else ns(ms + there) for ms, there, _ in rows],
        "resp_ts": [ns(ms + (there or 0) + back) for ms, there, back in rows],
    }


def constant(data, there, back):
    sent = data.to_arrow()["ts_recv"].cast("int64").to_numpy()[::500]
    return pd.DataFrame({"req_ts": sent, "exch_ts": sent + there, "resp_ts": sent + there + back})


def arrivals(data, times, **options):
    orders = order_table([(ms, "new", k + 1, "buy", 1) for k, ms in enumerate(times)])
    result = fxt.simulate(data, orders, fee_per_lot=0, **options)
    return [ms for ms, order, *_ in fills_of(result) if order is not None]


@pytest.fixture(scope="module")
def synthetic():
    return fxt.synthetic(20_000, days=2, seed=1)


@pytest.mark.parametrize("policy", [None, fxt.Quote("bid", "ask")], ids=["taker", "maker"])
def test_a_constant_table_equals_the_constants(synthetic, policy, device):
    options = {"policy": policy, "fee_per_lot": 1, "latency_jitter_ns": "1ms", "device": device}
    signal = None if policy else fxt.imbalance
    table = constant(synthetic, 40_000_000, 6_000_000)
    recorded = fxt.backtest(synthetic, signal, latency=table, grid={"latency_scale": [1, 2.5]}, **options)
    for row, (there, back) in enumerate([("40ms", "6ms"), ("100ms", "15ms")]):
        plain = fxt.backtest(synthetic, signal, latency_ns=there, response_latency_ns=back, **options)
        assert len(plain.fills()) > 50
        assert recorded.fills(row) == plain.fills()
    scaled = fxt.backtest(synthetic, signal, latency_ns="40ms", response_latency_ns="6ms", latency_scale=2.5, **options)
    assert scaled.fills() == plain.fills()
    assert recorded.settings(0)["latency_ns"] is None


def test_a_request_gets_the_latency_at_its_time_and_overtakes_none(device):
    table = recording([(100, 10, 1), (200, 30, 1), (500, 130, 1), (510, 5, 1)])
    got = arrivals(market(FLAT), [51, 150, 500, 511, 701], latency=table, device=device)
    assert got == [61, 170, 630, 630, 706]


class Once(fxt.Strategy):
    """Buys a lot, and a second when it hears of the first."""

    def on_start(self, m):
        m.target(1)

    def on_event(self, m):
        pass

    def on_fill(self, m, fill):
        m.target(2)


def test_a_report_gets_the_latency_at_its_exchange_time(device):
    # The first order arrives at 20, half way between rows that were handled at 0 and at 40.
    table = recording([(-20, 20, 100), (20, 20, 200)])
    result = fxt.backtest(market(FLAT), policy=Once(), latency=table, fee_per_lot=0, device=device)
    assert rows_of(result.orders(), "ts_sent ts_arrived") == [(0, 20), (170, 190)]


def test_the_feed_gives_the_latency_of_its_last_event(device):
    table = market(FLAT, feed=2).to_arrow()
    late = [ns(ms + (7 if ms == 500 else 2)) for ms in range(0, 1001, 10)]
    data = fxt.load(table.set_column(table.column_names.index("ts_recv"), "ts_recv", pa.array(late)))
    assert arrivals(data, [505, 508, 521], latency="feed", latency_scale=2, device=device) == [509, 522, 525]


REJECTING = recording([(0, 1, 1), (99, 1, 1), (100, 1, 7), (200, None, 8), (300, 1, 7), (301, 1, 1)])


@pytest.mark.filterwarnings("ignore:latency rejects")
def test_a_span_without_exch_ts_rejects_requests_and_leaves_orders_as_they_were(device):
    events = [*FLAT[:50], book(500, trade=("sell", 98, 5)), *FLAT[51:]]
    orders = [
        (51, "new", 1, "buy", 1, 99),
        (52, "new", 2, "buy", 1, 99),
        (151, "new", 3, "buy", 1),
        (161, "cancel", 1),
        (171, "modify", 2, "buy", 1, 90),
        (401, "modify", 2, "buy", 3, 100),
    ]
    result = fxt.simulate(market(events), order_table(orders), latency=REJECTING, fee_per_lot=0, device=device)
    assert [fill[:5] for fill in fills_of(result)[:2]] == [(500, 2, "buy", 3, 100), (500, 1, "buy", 1, 99)]
    assert (3, 159, "rejected") in rows_of(result.orders(), "order_id ts_arrived status")


@pytest.mark.filterwarnings("ignore:latency rejects")
def test_a_policy_sends_a_rejected_modify_again(device):
    events = [book(ms, 100 if ms < 150 else 101) for ms in range(0, 1001, 10)]
    policy = fxt.Quote("bid - 5", "0 / 0")
    result = fxt.backtest(market(events), policy=policy, latency=REJECTING, fee_per_lot=0, device=device)
    assert rows_of(result.orders(), "ts_sent price") == [(0, 95), (300, 96)]


class Both(fxt.Strategy):
    def on_event(self, m):
        m["a"].target(1)
        m["b"].target(1)


@pytest.mark.parametrize("policy", [Both(), fxt.Target("1")], ids=["joint", "portfolio"])
def test_each_instrument_has_its_own(policy, device):
    data, table = {"a": market(FLAT), "b": market(FLAT)}, recording([(0, 13, 1)])
    options = {"policy": policy, "fee_per_lot": 0, "device": device}
    own = fxt.backtest(data, latency={"a": table}, latency_ns={"a": None, "b": "4ms"}, **options)
    assert sorted(rows_of(own.orders(), "instrument ts_arrived")) == [("a", 13), ("b", 4)]
    assert own.settings(0)["latency_ns"] == {"a": None, "b": 4_000_000}
    shared = fxt.backtest(data, latency=pa.table(table).to_reader(), latency_scale={"a": 1, "b": 2}, **options)
    assert sorted(rows_of(shared.orders(), "instrument ts_arrived")) == [("a", 13), ("b", 26)]


def test_files_load_as_tables_do(tmp_path):
    table = recording([(100, 10, 1), (200, 30, 1)])
    records = np.zeros(2, [(name, "i8") for name in (*table, "_padding")])
    for name, values in table.items():
        records[name] = values
    np.savez_compressed(tmp_path / "latency.npz", data=records)
    pd.DataFrame(table).to_csv(tmp_path / "latency.csv")
    for latency in (records, tmp_path / "latency.npz", str(tmp_path / "latency.csv")):
        assert arrivals(market(FLAT), [150], latency=latency) == [170]


def changed(**columns):
    return recording([(100, 10, 1)]) | {name: [value] for name, value in columns.items()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"latency": changed(), "latency_ns": "1ms"}, "latency replaces latency_ns"),
        ({"latency": changed(), "grid": {"response_latency_ns": [0]}}, "latency replaces response_latency_ns"),
        ({"latency": "5ms"}, 'write latency_ns="5ms"'),
        ({"latency": 5}, "a constant is latency_ns"),
        ({"latency": "fede"}, "is not a file"),
        ({"latency": "feed"}, "needs data whose ts_recv differs"),
        ({"latency": {"req_ts": [1]}}, 'no column "exch_ts"'),
        ({"latency": pa.table(changed()).slice(1)}, "no rows"),
        ({"latency": changed(exch_ts=ns(99))}, "exch_ts.*1ms before req_ts"),
        ({"latency": changed(resp_ts=ns(109))}, "resp_ts.*1ms before exch_ts"),
        ({"latency": changed(resp_ts=ns(3_600_000))}, "too long for a latency"),
        ({"latency": changed(resp_ts=None)}, "resp_ts.*missing"),
        ({"latency": changed(exch_ts=0)}, "every request would be rejected"),
        ({"latency": {name: [times[0] // 1000] for name, times in changed().items()}}, "times are nanoseconds"),
        ({"latency": recording([(86_400_000, 1, 1)])}, "outside the data's"),
        ({"latency": {"spot": "feed"}}, 'latency names the instrument "spot"'),
        ({"grid": {"latency": ["feed"]}}, "sweep latency_scale"),
        ({"latency_scale": -1}, "latency_scale must be"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(fxt.Error, match=message):
        fxt.backtest(market(FLAT), policy=fxt.Target("1"), fee_per_lot=0, **options)


def test_a_table_that_leaves_out_most_of_the_data_warns(synthetic):
    with pytest.warns(fxt.FxtWarning, match="leaves out most of the data"):
        fxt.backtest(synthetic, fxt.imbalance, latency=constant(synthetic, 1000, 1000)[:3], fee_per_lot=1)


def test_a_walk_forward_uses_the_table_in_every_fold(synthetic):
    options = {"train_days": 1, "test_days": 1, "grid": {"threshold": [0.1, 0.3]}, "fee_per_lot": 1}
    table = pa.table(constant(synthetic, 10**6, 10**6)).to_reader()
    recorded = fxt.walk_forward(synthetic, fxt.imbalance, latency=table, **options)
    plain = fxt.walk_forward(synthetic, fxt.imbalance, latency_ns="1ms", **options)
    assert recorded.result.fills() == plain.result.fills()


def test_a_saved_result_keeps_its_table_and_its_report_scales_it(synthetic, tmp_path):
    result = fxt.backtest(synthetic, fxt.imbalance, latency=constant(synthetic, 10**6, 10**6), fee_per_lot=1)
    result.save(tmp_path / "run")
    main(["report", str(tmp_path / "run")])
    page = (tmp_path / "run" / "report.html").read_text()
    assert "run again with another latency_scale" in page
    assert "As recorded in a table" in page


def test_a_sweep_reads_the_file_and_notices_a_change(synthetic, tmp_path):
    constant(synthetic, 10**6, 10**6).to_parquet(tmp_path / "latency.parquet")
    base = {"synthetic": {"events": 20_000, "days": 2, "seed": 1}, "alphas": "imbalance", "fee_per_lot": 1}
    cells = [{"name": "recorded", "latency": "latency.parquet"}, {"name": "plain", "latency_ns": "1ms"}]
    file = tmp_path / "sweep.yaml"
    file.write_text(json.dumps({"base": base, "cells": cells, "grid": {"latency_scale": [1, 300]}}))
    table = fxt.sweep(file, tmp_path / "run")
    assert table["latency_ns"].to_pylist() == [None, None, 10**6, 10**6]
    pnl = table["total_pnl_usd"].to_pylist()
    assert pnl[:2] == pnl[2:]
    assert pnl[0] != pnl[1]
    constant(synthetic, 10**7, 10**6).to_parquet(tmp_path / "latency.parquet")
    with pytest.raises(fxt.Error, match="other latency or funding"):
        fxt.sweep(file, tmp_path / "run")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(0, 1, 1), (600, 1, 1), (610, None, 1)], "rejects every request for 40%"),
        ([(100, None, 1), (200, 1, 1), (900, 1, 1)], "rejects every request for 20%"),
        ([(0, 0, 2), (900, 0, 2)], "under a microsecond"),
    ],
)
def test_a_table_unlike_a_recording_warns(rows, message):
    with pytest.warns(fxt.FxtWarning, match=message):
        arrivals(market(FLAT), [300], latency=recording(rows))


def test_a_file_that_numpy_has_opened_is_its_table(tmp_path):
    np.savez(tmp_path / "latency.npz", data=pd.DataFrame(recording([(0, 7, 1)])).to_records(index=False))
    with np.load(tmp_path / "latency.npz") as file:
        assert arrivals(market(FLAT), [300], latency=file) == [307]
