"""What calibration finds in logs whose settings are known."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from live_logs import SECOND, fills_of, line, named, requests

import fxt

pytestmark = pytest.mark.filterwarnings("error::fxt.FxtWarning")

HIDDEN = [
    {"latency_ns": 3_300_000, "queue_model": "risk_averse"},
    {"latency_ns": 740_000, "queue_model": "proportional", "queue_power": 1},
    {"latency_ns": 27_000_000, "queue_model": "proportional", "queue_power": 3},
    {"latency_ns": 160_000_000, "queue_model": "front"},
]


@pytest.fixture(scope="module")
def synthetic():
    return fxt.synthetic(30_000, days=2, seed=1)


@pytest.fixture(scope="module")
def es(market_data):
    return {name: fxt.load(market_data / "dbn" / f"esh4-2023-12-25.{name}.dbn.zst") for name in ("mbp-10", "mbo")}


def assert_recovered(settings, hidden):
    assert settings == hidden | {"latency_ns": pytest.approx(hidden["latency_ns"], rel=0.2)}


@pytest.mark.parametrize("seed", range(len(HIDDEN)))
def test_hidden_settings_are_recovered(seed):
    data = fxt.synthetic(60_000, days=1, seed=seed)
    orders = requests(data, 1500, seed, life=1000 * SECOND)  # few orders tell the powers apart
    fit = fxt.calibrate(data, orders, fills_of(data, orders, **HIDDEN[seed]))
    assert_recovered(fit.settings, HIDDEN[seed])
    assert line(fit, "held_out")["arrivals"] == "assumed"  # these orders were never in the data


@pytest.mark.parametrize(
    ("book", "seed", "hidden"),
    [
        *(("mbp-10", seed, hidden) for seed, hidden in enumerate(HIDDEN)),
        ("mbo", 4, {"latency_ns": 1_700_000, "queue_model": "fifo"}),
        ("mbo", 5, HIDDEN[0]),
    ],
)
def test_hidden_settings_are_recovered_on_the_es_hour_from_resting_orders_with_jitter(es, book, seed, hidden):
    orders, usual = requests(es[book], 1000, seed, takers=0), hidden["latency_ns"]
    jittered = hidden | {"latency_ns": usual * 0.8, "latency_jitter_ns": usual * 0.4, "seed": seed}
    assert_recovered(fxt.calibrate(es[book], orders, fills_of(es[book], orders, **jittered)).settings, hidden)


@pytest.mark.parametrize("seed", range(3))
def test_exact_fills_on_ten_levels_give_a_better_model_or_the_default(es, seed):
    orders = requests(es["mbp-10"], 1500, seed, takers=0)
    exact = fills_of(es["mbo"], orders, latency_ns="2ms", queue_model="fifo")
    fit = fxt.calibrate(es["mbp-10"], orders, exact)
    assert "fifo" not in fit.table["queue_model"].to_pylist()

    def first_fills(fills):
        return dict(
            zip(fills["order_id"].to_pylist()[::-1], fills["ts"].cast(pa.int64()).to_pylist()[::-1], strict=True)
        )

    def right(**settings):
        """Counts, apart from calibration's own score, the last 30% of the orders that first fill when they should."""
        got, wanted = first_fills(fills_of(es["mbp-10"], orders, **settings)), first_fills(exact)
        return sum(got.get(order) == wanted.get(order) for order in range(1051, 1501))

    assert fit.settings["latency_ns"] == pytest.approx(2e6, rel=0.2)
    assert fit.settings["queue_model"] == "risk_averse" or right(**fit.settings) > right(latency_ns="2ms")


def test_a_model_that_wins_only_the_first_part_is_not_chosen(synthetic):
    orders = requests(synthetic, 400, seed=0, takers=0, life=100 * SECOND)
    first, rest = (fills_of(synthetic, orders, latency_ns="1ms", queue_model=name) for name in ("front", "risk_averse"))
    fills = pa.concat_tables([first.filter(pc.field("order_id") <= 280), rest.filter(pc.field("order_id") > 280)])
    with pytest.warns(fxt.FxtWarning, match="even at best"):
        fit = fxt.calibrate(synthetic, orders, fills, latency_ns="1ms", fee_per_lot=1.25)
    assert fit.settings == {"latency_ns": "1ms", "queue_model": "risk_averse", "fee_per_lot": 1.25}
    assert fit.table["queue_model"][2].as_py() == "front"
    assert fit.table["agreement"][2].as_py() == 1


def test_logged_arrivals_give_the_latency(synthetic):
    orders = requests(synthetic, 301, seed=0, life=100 * SECOND)
    delays = 2_000_000 + 1000 * (orders["order_id"].to_numpy() - 151)  # the median is that of order 151
    orders = orders.append_column("ts_arrived", pa.array(orders["ts"].to_numpy() + delays))
    fit = fxt.calibrate(synthetic, orders, fills_of(synthetic, orders, queue_model="front"))
    assert fit.settings == {"latency_ns": 2_000_000, "queue_model": "front"}
    assert set(fit.table["latency_ns"].to_pylist()) == {2_000_000}
    assert line(fit, "held_out")["agreement"] == 1


def test_each_instrument_gets_its_own_settings(synthetic):
    data, hidden = {"a": synthetic, "b": fxt.synthetic(20_000, days=2, seed=2)}, {"a": HIDDEN[0], "b": HIDDEN[3]}
    orders = {name: requests(one, 300, seed=0, life=100 * SECOND) for name, one in data.items()}
    fills = {name: fills_of(one, orders[name], **hidden[name]) for name, one in data.items()}
    log = [pa.concat_tables(named(own, name) for name, own in tables.items()) for tables in (orders, fills)]
    fit = fxt.calibrate(data, *log)
    for name in data:
        assert_recovered({key: values[name] for key, values in fit.settings.items()}, hidden[name])
    assert fit.orders["instrument"].to_pylist() == ["a"] * 300 + ["b"] * 300
    result = fxt.backtest(data, policy=fxt.Quote(bid="bid", ask="ask"), fee_per_lot=1, **fit.settings)
    assert result.settings()["queue_model"] == {"a": "risk_averse", "b": "front"}


START = 1_704_812_400 * SECOND
MS = SECOND // 1000


def market(events):
    """Each event is a time, the lots bid at 100, the best ask, and the lots of a sale at 100."""
    times, bids, asks, sold = map(np.array, zip(*events, strict=True))
    table = {"ts_event": START + times, "bid_px_00": [100.0] * len(bids), "bid_sz_00": bids}
    table |= {"ask_px_00": asks.astype(float), "ask_sz_00": [50] * len(bids), "action": np.where(sold, "T", "A")}
    table |= {"side": np.where(sold, "A", "B"), "price": [100.0] * len(bids), "size": np.maximum(sold, 1)}
    return fxt.load(table, tick_size=1, multiplier=10)


def buys(times, lots):
    new = {"action": "new", "side": "buy", "qty": lots, "price": 100.0}
    return [new | {"ts": START + ts, "order_id": k} for k, ts in enumerate(times)]


def test_the_tables_of_a_case_worked_by_hand():
    # Each minute an order joins behind 5 lots, and 7 are sold 2 s later in the even minutes. The mid is then a tick
    # higher from 2.5 s to 30 s. Order 6 filled 0.1 s late and in part, order 7 only live, and order 8 not at all.
    events, minutes = [], [60 * SECOND * k for k in range(10)]
    for k, t in enumerate(minutes):
        events += [(t, 5, 101, 0), (t + SECOND + 5 * MS, 10, 101, 0)] + [(t + 2 * SECOND, 3, 101, 7)] * (k % 2 == 0)
        events += [(t + 2500 * MS, 5, 103, 0), (t + 30 * SECOND, 5, 101, 0)]
    orders = buys([t + SECOND for t in minutes], 2)
    orders += [{"ts": START + t + 20 * SECOND, "action": "cancel", "order_id": k} for k, t in enumerate(minutes)]
    got = {0: (2000, 2), 2: (2000, 2), 4: (2000, 2), 6: (2100, 1), 7: (3000, 2)}
    fills = [{"ts": START + minutes[k] + ms * MS, "order_id": k, "qty": n, "price": 100} for k, (ms, n) in got.items()]
    with pytest.warns(fxt.FxtWarning, match="only 5 orders filled live"):
        fit = fxt.calibrate(market(events), orders, fills, held_out=0.4, latency_ns="1ms", queue_model="risk_averse")
    late = 0.5 * (1 - 5 / 8)
    assert fit.orders["agreement"].to_pylist() == pytest.approx([1] * 6 + [late, 0, 0, 1], abs=1e-5)
    assert fit.orders["part"].to_pylist() == ["first"] * 6 + ["held_out"] * 4
    assert fit.orders["queue_ahead"].to_pylist() == [5] * 10
    order = fit.orders.slice(6, 1).to_pylist()[0]
    assert [order[f"sim_markout_{horizon}"] for horizon in ("100ms", "1s", "10s")] == [0.5, 1.5, 1.5]
    assert line(fit, "held_out") == {
        **{"queue_model": "risk_averse", "queue_power": 1, "latency_ns": MS, "arrivals": "assumed", "chosen": True},
        **{"baseline": True, "part": "held_out", "agreement": pytest.approx((late + 1) / 4, abs=1e-5), "orders": 4},
        **{"filled_both": 1, "filled_sim_only": 1, "filled_live_only": 1, "live_lots": 3, "sim_lots": 4},
        **{"time_error_median_ns": -100 * MS, "time_error_p90_ns": 100 * MS},
        # The log ends with a cancel, while the mid is 101.5.
        **{"live_markout_1s": 1.5, "sim_markout_1s": 1.5, "live_pnl_usd": 3 * 15, "sim_pnl_usd": 4 * 15},
    }


def own_orders(in_the_data):
    """Each minute 3 lots join behind 5, from 4 to 6 ms after they are sent, and a sale of 8 fills them."""
    events, sent, fills = [], [60 * SECOND * k + SECOND for k in range(41)], []
    for k, t in enumerate(sent):
        joined = t + 4 * MS + k * MS // 20
        events += [(t - SECOND, 5, 101, 0)] + [(joined, 8, 101, 0)] * in_the_data
        events += [(t + SECOND // 2, 20, 101, 0), (t + SECOND, 12, 101, 8)]
        fills.append({"ts": START + t + SECOND, "order_id": k, "qty": 3, "price": 100})
    return market(events), buys(sent, 3), fills


def test_an_order_does_not_queue_behind_its_own_lots():
    with pytest.warns(fxt.FxtWarning, match="every order filled"):
        fit = fxt.calibrate(*own_orders(in_the_data=True), queue_model="risk_averse")
    assert fit.settings == {"latency_ns": 5 * MS, "queue_model": "risk_averse"}
    assert line(fit, "held_out")["arrivals"] == "found"
    assert fit.orders["latency_ns"].to_pylist() == [4 * MS + k * MS // 20 for k in range(41)]
    assert fit.orders["queue_ahead"].to_pylist() == [5] * 41


def test_among_equals_the_least_generous_is_chosen():
    """Every model fills every order, at any latency that comes before the lots that join after half a second."""
    with pytest.warns(fxt.FxtWarning, match="says little about latency"), pytest.warns(match="every order filled"):
        fit = fxt.calibrate(*own_orders(in_the_data=False), held_out=0.5, queue_model="risk_averse")
    assert 490 * MS < fit.settings["latency_ns"] < 500 * MS
    with pytest.warns(fxt.FxtWarning, match="says little about latency"), pytest.warns(match="every order filled"):
        assert fxt.calibrate(*own_orders(in_the_data=False)).settings["queue_model"] == "risk_averse"


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_real_orders_of_the_es_hour_as_a_log(es, market_data):
    """The exchange itself gave these fills. Only the times of sending are made up."""
    import databento

    path = market_data / "dbn" / "esh4-2023-12-25.mbo.dbn.zst"
    records = databento.DBNStore.from_file(path).to_df(pretty_ts=False).reset_index(drop=True)
    trades = records[(records.action == "T") & (records.side != "N")]
    prices = trades.price.reindex(records.index).ffill()  # NaN before the first trade
    changed = records.order_id[records.action.isin(["M", "T"])]
    near = records[(records.action == "A") & ((records.price - prices).abs() <= 0.5) & ~records.order_id.isin(changed)]
    own = records[records.order_id.isin(near.order_id.sample(600, random_state=0))]
    own = own.rename(columns={"ts_event": "ts", "size": "qty"}).astype({"ts": "int64"})
    fills = own[own.action == "F"]
    orders = own[(own.action == "A") | ((own.action == "C") & ~own.order_id.isin(fills.order_id))].copy()
    arrivals = orders["ts"].to_numpy(copy=True)
    orders["ts"] -= (2e6 * np.random.default_rng(0).lognormal(0, 0.15, len(orders))).astype("int64")
    orders["ts"] = orders.groupby("order_id").ts.cummax()
    orders["action"] = orders.action.map({"A": "new", "C": "cancel"})
    orders["side"] = orders.side.map({"B": "buy", "A": "sell"})

    fit = fxt.calibrate(es["mbo"], orders, fills)
    assert_recovered(fit.settings, {"latency_ns": 2e6, "queue_model": "fifo"})
    assert line(fit, "held_out")["arrivals"] == "found"
    logged = fxt.calibrate(es["mbo"], orders.assign(ts_arrived=arrivals), fills)
    assert logged.settings["queue_model"] == "fifo"
    assert np.mean(logged.orders["agreement"].to_numpy() == 1) >= 0.99


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("lost fills", "only live or only in the simulator"),
        ("only filled", "include the orders that never filled"),
        ("copied arrivals", "exchange's own time"),
        ("whole seconds", "too coarse"),
    ],
)
def test_a_log_that_would_mislead_warns(synthetic, mistake, message, tmp_path):
    orders = requests(synthetic, 400, seed=0, takers=0.5 * (mistake == "whole seconds"), life=1000 * SECOND)
    if mistake == "whole seconds":
        orders = orders.set_column(orders.column_names.index("ts"), "ts", [orders["ts"].to_numpy() // SECOND * SECOND])
    fills = fills_of(synthetic, orders, latency_ns="300ms" if mistake == "whole seconds" else "1ms")
    if mistake == "lost fills":
        fills = fills.filter(pc.field("order_id") <= 200)
    elif mistake == "only filled":
        orders = orders.filter(pc.field("order_id").isin(fills["order_id"]))
    elif mistake == "copied arrivals":
        orders = orders.append_column("ts_arrived", orders["ts"])
    with pytest.warns(fxt.FxtWarning) as caught:
        fit = fxt.calibrate(synthetic, orders, fills, queue_model="risk_averse")
    assert any(message in str(warning.message) for warning in caught)
    if mistake == "only filled":  # its agreement is perfect
        fit.report(tmp_path / "page.html")
        assert message in (tmp_path / "page.html").read_text()
