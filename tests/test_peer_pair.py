"""A strategy of two assets against the same in hftbacktest. With -s it prints docs/hftbacktest.md's table."""

import functools
import math
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from peer_markets import reloaded

import fxt

pytest.importorskip("hftbacktest")

import hftbacktest as hft

from bench.peers.events import events_of
from bench.peers.hft_feed import Feed

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
MS = 1_000_000
SECOND, NAMES, HOURS = 1000 * MS, ("perp", "spot"), "00:00-00:00 UTC"


class Leaning(fxt.Strategy):
    """Each second, joins perp's touch on the side towards which spot has moved, for half a second. It hedges on spot.

    It never moves an order, which hftbacktest 2.4.2 cannot do.
    """

    start: float
    end: float

    def on_day(self, m):
        self.side, self.price, self.last_gap = 0, math.nan, 0

    def on_event(self, m):
        perp, now = m["perp"], m.seconds_since_open
        if now % 1 == 0 and self.start <= now < self.end:
            gap = m["spot"].bid - perp.bid
            self.side = 1 if gap > self.last_gap + 1e-6 else -1
            self.price, self.last_gap = perp.bid if self.side > 0 else perp.ask, gap
        if now % 1 < 0.5 and self.side > 0:
            perp.quote_bid(self.price, 1)
        elif now % 1 < 0.5 and self.side < 0:
            perp.quote_ask(self.price, 1)
        else:
            self.side = 0

    def on_fill(self, m, fill):
        if fill.instrument == "perp":
            self.side = 0
            m["spot"].target(-m["perp"].position)


def our_fills(markets, start, end, latencies):
    """Fills as (instrument, time, side, price in ticks), without those of the close."""
    strategy = Leaning(start=start // SECOND % 86_400, end=(end - 1) // SECOND % 86_400 + 1)
    settings = {"latency_ns": dict(zip(NAMES, latencies, strict=True)), "decision_interval": SECOND // 2}
    table = fxt.backtest(markets, policy=strategy, fee_per_lot=0, device="cpu", **settings).fills(0)
    table = table.filter(table["order_id"].is_valid())
    fills = Counter()
    for ts, fill in zip(table["ts"].cast("int64").to_pylist(), table.drop_columns("ts").to_pylist(), strict=True):
        name, side = fill["instrument"], 1 if fill["side"] == "buy" else -1
        if ts < end + SECOND:
            fills[name, ts, side, round(fill["price"] / markets[name].tick_size)] += fill["qty"]
    return fills


def their_fills(markets, start, end, latencies):
    feeds = [Feed(events_of(markets[name])) for name in NAMES]
    assets = [feed.asset(latency, latency) for feed, latency in zip(feeds, latencies, strict=True)]
    fills, last_gap = Counter(), 0
    with closing(hft.ROIVectorMarketDepthBacktest(assets)) as venue:

        def send(asset, id, side, price, *kind):
            (venue.submit_buy_order if side > 0 else venue.submit_sell_order)(asset, id, price, 1.0, *kind, False)

        def run_until(time):
            """Hedges each fill at the moment of its report."""
            nonlocal hedged
            while (left := time - venue.current_timestamp) > 0:
                venue.wait_next_feed(True, left)
                if (unhedged := venue.position(0) + hedged) != 0:
                    hedged -= unhedged
                    send(1, now // SECOND, -unhedged, 0.0, hft.GTC, hft.MARKET)

        venue.elapse(0)
        perp, spot, hedged = venue.depth(0), venue.depth(1), 0
        for now in range(start, end, SECOND):
            run_until(now)
            gap = spot.best_bid - perp.best_bid
            side, last_gap = 1 if gap > last_gap + 1e-6 else -1, gap
            send(0, now // SECOND, side, perp.best_bid if side > 0 else perp.best_ask, hft.GTX, hft.LIMIT)
            run_until(now + SECOND // 2)
            if venue.orders(0).get(now // SECOND).cancellable:
                venue.cancel(0, now // SECOND, False)
            run_until(now + SECOND)
        for asset, name in enumerate(NAMES):
            for order in filter(None, (venue.orders(asset).get(now // SECOND) for now in range(start, end, SECOND))):
                if order.status == hft.FILLED:
                    fills[name, order.exch_timestamp, order.side, order.exec_price_tick] += 1
    return fills


@functools.cache
def binance(folder):
    def load(venue):
        files = [folder / f"binance/{venue}_{kind}_BTCUSDT.csv.gz" for kind in ("incremental_book_L2", "trades")]
        if not all(file.exists() for file in files):
            pytest.skip(f"needs {files}")
        return fxt.load(files)

    return {"perp": load("binance-futures"), "spot": load("binance")}


def synthetic(seed):
    """A day's events, squeezed into about ten minutes."""
    table = fxt.synthetic(20_000, days=1, seed=seed).to_arrow().to_pandas()
    table["ts_event"] = 1_704_207_600 * SECOND + np.random.default_rng(seed).integers(1, 60 * MS, len(table)).cumsum()
    table["ts_recv"] = table["ts_event"] + (1 + seed) * 3 * MS
    return fxt.load(table, tick_size=0.25, multiplier=1, hours=HOURS)


def steps_of(raw):
    """Each step takes away one more difference of rule."""
    instant = {name: reloaded(data, HOURS, instant=True) for name, data in raw.items()}
    table = instant["spot"].to_arrow()
    books = table.filter(np.asarray(table["action"].cast("string")) != "T")
    return {
        "as they are": {name: reloaded(data, HOURS) for name, data in raw.items()},
        "a report before its event": instant,
        "lots already traded": instant | {"spot": fxt.load(books)},
    }


@pytest.mark.parametrize("latencies_ms", [(1, 1), (2, 30), (50, 5)])
@pytest.mark.parametrize("source", ["BTCUSDT", "synthetic"])
def test_a_hedged_maker_differs_only_where_the_rules_do(request, source, latencies_ms):
    if source == "synthetic":
        raw = {name: synthetic(seed) for seed, name in enumerate(NAMES)}
    else:
        raw = binance(request.getfixturevalue("market_data"))
    print(f"\n{source}, {latencies_ms} ms")
    for step, markets in steps_of(raw).items():
        times = [np.asarray(data.to_arrow(["ts_recv"])["ts_recv"].cast("int64")) for data in markets.values()]
        start, end = max(each[0] for each in times) // SECOND + 2, min(each[-1] for each in times) // SECOND - 2
        case = markets, int(start) * SECOND, int(end) * SECOND, [ms * MS for ms in latencies_ms]
        ours, theirs = our_fills(*case), their_fills(*case)
        for name in NAMES:
            counts = [sum(n for fill, n in fills.items() if fill[0] == name) for fills in (ours, theirs, ours & theirs)]
            print("  {}, {}: fxt {} lots, hftbacktest {}, the same fills {}".format(step, name, *counts))
            assert counts[0] > 20
    # What is left is a quote that joined a level whose lots had partly been traded, and its hedge.
    seconds = {time // SECOND for _, time, *_ in (ours - theirs) + (theirs - ours)}
    assert len(seconds) <= (source == "BTCUSDT")
    events = events_of(markets["perp"])
    for second in seconds:
        arrival = np.searchsorted(events.exchange, second * SECOND + latencies_ms[0] * MS, "right") - 1
        assert events.used[arrival, :, 0].any()
