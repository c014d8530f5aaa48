"""What data by order tells exact queues, and where they are the default. The fills are worked by hand."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from dbn_files import LAST, SECOND, SNAPSHOT, T0, order, write
from pyarrow import parquet
from reports import report
from test_load_lobster import OPEN
from test_load_lobster import write as write_lobster

import fxt
from fxt._sweep_folder import Folder

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

FREE = {"latency_ns": 0, "fee_per_lot": 0}
# Our bid of 10 lots at 100 arrives half a second after this, behind order 1.
OPENING = "A B 1 100 5, A A 2 101 4"
JOINS = "A B 3 100 2"


def sale(lots, *rest):
    return ", ".join([f"T A 99 100 {lots}", *rest])


def messages(steps, snapshots=()):
    """Each step is an exchange event, a second after the one before."""
    for second, step in enumerate(steps):
        lines = [line.split() for line in step.split(", ") if line]
        for k, (action, side, order_id, price, size) in enumerate(lines):
            flags = LAST * (k == len(lines) - 1) | SNAPSHOT * (second in snapshots)
            yield action, side, int(order_id), float(price), int(size), T0 + second * SECOND, flags


def mbo(path, *steps, snapshots=()):
    records = [order(*fields, ts=ts, flags=flags) for *fields, ts, flags in messages(steps, snapshots)]
    return write(path, records, schema="mbo")


def fills(data, start=T0, price=100.0, device="cpu", **settings):
    """The seconds and lots of our bid's fills."""
    bid = {"ts": start + SECOND // 2, "action": "new", "order_id": 1, "side": "buy", "qty": 10, "price": price}
    table = fxt.simulate(data, pa.Table.from_pylist([bid]), **FREE, device=device, **settings).fills().to_pandas()
    return [((fill.ts.value - start) // SECOND, fill.qty) for fill in table[table.liquidity == "maker"].itertuples()]


# Order 1 is cancelled ahead of us, so a sale of one lot reaches us. By level, that cancel may have been behind us.
OVERTAKEN = [OPENING, JOINS, "C B 1 100 5", sale(1, "F B 3 100 1", "M B 3 100 1")]
ONE_OF_FIRST = sale(1, "F B 1 100 1", "C B 1 100 1")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(OVERTAKEN[1:], [(3, 1)], id="a cancel ahead"),
        pytest.param([JOINS, sale(6, "F B 1 100 5", "F B 3 100 1", "C B 1 100 5", "M B 3 100 1")], [(2, 1)], id="part"),
        pytest.param(["M B 1 100 4", ONE_OF_FIRST], [], id="shrinks"),
        pytest.param(["M B 1 100 6", ONE_OF_FIRST], [(2, 1)], id="grows"),
        pytest.param(["M B 1 99 5", "M B 1 100 5", ONE_OF_FIRST], [(3, 1)], id="moves and returns"),
        pytest.param([sale(2, "F B 1 100 2", "M B 1 100 3"), ONE_OF_FIRST], [], id="partly filled"),
        pytest.param([sale(5, "F B 1 100 5", "M B 1 100 5"), ONE_OF_FIRST], [(2, 1)], id="refilled"),
        pytest.param([sale(8, "F B 1 100 8", "M B 1 100 2")], [(1, 3)], id="a reserve"),
        pytest.param([JOINS, sale(6, "F B 1 100 5", "F B 3 100 2", "C B 1 100 5")], [(2, 1)], id="fills over the size"),
        pytest.param(
            ["A A 4 102 1", sale(1, "F A 4 100 1", "F B 1 100 1", "C A 4 102 1", "C B 1 100 1")], [], id="the aggressor"
        ),
    ],
)
def test_we_get_the_lots_of_orders_behind_us(tmp_path, device, steps, expected):
    assert fills(fxt.load(mbo(tmp_path / "es.dbn", OPENING, *steps)), device=device) == expected


@pytest.mark.parametrize("flagged", [True, False])
def test_a_restated_book_keeps_known_places_and_puts_other_orders_ahead(tmp_path, flagged):
    restated = "R N 0 0 0, A B 1 100 5, A B 7 100 3, A B 3 100 2, A A 2 101 4"
    all_three = sale(10, "F B 1 100 5", "F B 7 100 3", "F B 3 100 2", "C B 1 100 5", "C B 7 100 3", "M B 3 100 1")
    path = mbo(tmp_path / "es.dbn", OPENING, JOINS, restated, all_three, snapshots=[2] * flagged)
    assert fills(fxt.load(path)) == [(3, 2)]


def test_an_order_that_came_first_is_ahead_though_it_made_no_event(tmp_path):
    better = range(101, 111)
    ladder = ", ".join(["A A 2 120 4", *(f"A B {price} {price} 1" for price in better)])
    gone = ", ".join(f"C B {price} {price} 1" for price in better)
    both = sale(3, "F B 1 100 1", "F B 3 100 2", "C B 1 100 1", "M B 3 100 1")
    data = fxt.load(mbo(tmp_path / "es.dbn", ladder, "A B 1 100 1", "C A 2 120 1", JOINS, gone, both))
    assert fills(data, start=T0 + SECOND) == [(4, 2)]


def test_orders_keep_their_turn_through_a_break(tmp_path):
    steps = [OPENING, *[""] * 70, JOINS, sale(5, "F B 1 100 5", "C B 1 100 5"), *[""] * 60, OVERTAKEN[-1]]
    data = fxt.load(mbo(tmp_path / "es.dbn", *steps), hours="15:00-15:01,15:02-15:03 UTC")
    assert fills(data) == [(133, 1)]


@pytest.mark.parametrize("lot", [1, 0.01])
def test_a_table_of_orders_gives_the_same_places(lot):
    table = pd.DataFrame(
        messages(OVERTAKEN), columns=["action", "side", "order_id", "price", "size", "ts_event", "flags"]
    )
    assert fills(fxt.load(table.assign(size=table["size"] * lot), tick_size=1, multiplier=1)) == [(3, 1)]


def test_the_cache_views_and_load_many_keep_the_orders(tmp_path):
    path = mbo(tmp_path / "es.dbn", *OVERTAKEN)
    for options in ({}, {"cache_dir": tmp_path / "one"}, {"cache_dir": tmp_path / "one"}):
        assert fills(fxt.load(path, **options)) == [(3, 1)]
    for options in ({}, {"cache_dir": tmp_path / "many"}, {"cache_dir": tmp_path / "many"}):
        assert [fills(data) for data in fxt.load_many(path, **options).values()] == [[(3, 1)]]
    view = fxt.load(path).between(T0 + SECOND, None)
    assert (view.by_order, fills(view, start=T0 + SECOND)) == (True, [])


@pytest.mark.parametrize("cached", [False, True])
def test_data_without_fills_keeps_only_its_levels(tmp_path, cached):
    path = mbo(tmp_path / "es.dbn", OPENING, JOINS, sale(6, "C B 1 100 5", "M B 3 100 1"))
    for _ in range(2):
        data = fxt.load(path, cache_dir=tmp_path / "cache" if cached else None)
        assert (data.by_order, fills(data)) == (False, [(2, 1)])
        assert "do not name the orders" in data.report["assumed"]["orders"]


@pytest.mark.parametrize(("leaves_view", "expected"), [(False, [(5, 1)]), (True, [])])
def test_lobster_knows_a_place_only_while_its_price_stays_in_view(tmp_path, leaves_view, expected):
    def book(bid, lots, asks=50):
        return f"1000500,{asks},{bid},{lots}"

    other = [("34202,1,4,1,1000100,1", book(1000100, 1)), ("34203,3,4,1,1000100,1", book(1000000, 7))]
    rows = [
        ("34200,1,1,5,1000000,1", book(1000000, 5)),
        ("34201,1,3,2,1000000,1", book(1000000, 7)),
        *other * leaves_view,
        ("34204,3,1,5,1000000,1", book(1000000, 2)),
        ("34205,4,3,1,1000000,1", book(1000000, 1)),
    ]
    assert fills(fxt.load(write_lobster(tmp_path, rows)), start=OPEN) == expected


class Watcher(fxt.Strategy):
    def on_start(self, m):
        self.ahead = 0.0

    def on_event(self, m):
        m.quote_bid(100, 10)
        self.ahead = m.queue_ahead(100)


def test_queue_ahead_falls_only_with_the_orders_ahead(tmp_path):
    steps = [JOINS, "C B 3 100 1", "C B 1 100 1", sale(1, "F B 1 100 1", "C B 1 100 1"), "M B 1 100 9"]
    result = fxt.backtest(fxt.load(mbo(tmp_path / "es.dbn", OPENING, *steps)), policy=Watcher(), **FREE)
    assert result.states(0)["ahead"].to_pylist()[1:] == [5, 5, 4, 3, 3, 0]


MAKER = {"policy": fxt.Quote("bid", "ask", 1), **FREE}


@pytest.fixture
def both(tmp_path):
    data = fxt.load(mbo(tmp_path / "es.dbn", *OVERTAKEN))
    return {"orders": data, "levels": fxt.load(data.to_arrow())}


def test_the_default_follows_each_instruments_data(both):
    assert [data.by_order for data in both.values()] == [True, False]
    alone = {name: fxt.backtest(data, **MAKER).settings()["queue_model"] for name, data in both.items()}
    assert alone == {"orders": "fifo", "levels": "risk_averse"}
    result = fxt.backtest(both, **MAKER)
    assert result.settings()["queue_model"] == alone
    assert set(result.fills()["instrument"].to_pylist()) == {"orders"}
    given = fxt.backtest(both, **MAKER, queue_model={"orders": None, "levels": "front"})
    assert given.settings()["queue_model"] == {"orders": "fifo", "levels": "front"}
    assert fills(both["orders"], queue_model="risk_averse") == []


@pytest.mark.parametrize("options", [{"queue_model": "fifo"}, {"grid": {"queue_model": ["front", "fifo"]}}])
def test_exact_queues_are_refused_on_levels(both, options):
    with pytest.raises(fxt.SettingError, match="this data has only price levels"):
        fills(both["levels"], **options)
    with pytest.raises(fxt.SettingError, match=r"levels.*this data has only price levels"):
        fxt.backtest(both, **MAKER, **options)


def test_the_report_does_not_doubt_an_exact_place(both, tmp_path):
    text = report(fxt.backtest(both["orders"], **MAKER), tmp_path)
    assert "fifo: the exact place" in text
    assert "needs neither guess" in text


def test_a_sweep_names_the_model_in_force(tmp_path):
    base = {"data": str(mbo(tmp_path / "es.dbn", *OVERTAKEN)), **MAKER}
    cells = [{"name": "default"}, {"name": "cautious", "queue_model": "risk_averse"}]
    table = fxt.sweep({"base": base, "cells": cells}, tmp_path / "two").to_pylist()
    assert {row["queue_model"]: row["n_trades"] for row in table} == {"fifo": 1, "risk_averse": 0}
    fxt.sweep({"base": base}, tmp_path / "one")
    assert json.loads((tmp_path / "one" / "run.json").read_text())["settings"]["queue_model"] == "fifo"


def test_a_run_that_had_only_the_levels_is_replayed_with_its_own_model(tmp_path, both):
    path = tmp_path / "market"
    parquet.write_table(both["levels"].to_arrow(), path)
    fxt.backtest(fxt.load(path), **MAKER).save(tmp_path / "out")
    mbo(path, *OVERTAKEN)
    assert Folder(tmp_path / "out").replay(0).settings()["queue_model"] == "risk_averse"
