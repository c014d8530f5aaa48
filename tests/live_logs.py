"""Logs of live trading, made with settings that calibration is not told."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fxt

SECOND = 10**9


def requests(data, count, seed, *, takers=0.1, life=10 * SECOND):
    """Joins the touch just after random events, and cancels some time later. A share of the orders go at market."""
    random = np.random.default_rng(seed)
    book = data.to_arrow(["ts_recv", "bid_px_00", "ask_px_00"]).filter(pc.field("bid_px_00") < pc.field("ask_px_00"))
    book = book.take(np.sort(random.choice(len(book) - 1, count, replace=False)))
    sent = book["ts_recv"].cast(pa.int64()).to_numpy() + 1
    buys, takes = random.random(count) < 0.5, random.random(count) < takers
    new = {
        "ts": sent,
        "action": ["new"] * count,
        "order_id": np.arange(1, count + 1),
        "side": np.where(buys, "buy", "sell"),
        "qty": random.integers(1, 4, count),
        "price": pa.array(np.where(buys, book["bid_px_00"], book["ask_px_00"]), mask=takes),
    }
    ends = sent + (life * random.uniform(0.2, 1, count)).astype(int)
    cancels = pa.table({"ts": ends, "action": ["cancel"] * count, "order_id": new["order_id"]}).filter(~takes)
    return pa.concat_tables([pa.table(new), cancels], promote_options="default").sort_by("ts")


def fills_of(data, orders, **hidden):
    fills = fxt.simulate(data, orders, fee_per_lot=0, **hidden).fills()
    return fills.filter(pc.field("order_id").is_valid()).select(["ts", "order_id", "qty", "price"])


def named(table, instrument):
    return table.append_column("instrument", pa.array([instrument] * len(table)))


def line(fit, part, role="chosen"):
    (found,) = fit.table.filter(pc.field(role) & (pc.field("part") == part)).to_pylist()
    return found
