"""Recorded latency against hftbacktest's IntpOrderLatency."""

from contextlib import closing

import numpy as np
import pytest
from small_markets import book, market, ns

import fxt

pytest.importorskip("hftbacktest")

import hftbacktest as hft

from bench.peers.hft_strategies import send

SECONDS, ORDERS = 20, 500


class Chain(fxt.Strategy):
    """Buys another lot whenever it hears of the last."""

    def on_start(self, m):
        m.target(1)

    def on_event(self, m):
        pass

    def on_fill(self, m, fill):
        m.target(m.position + 1)


def their_times(path):
    feed = np.zeros(4, hft.types.event_dtype)
    feed["ev"] = [
        hft.EXCH_EVENT | hft.LOCAL_EVENT | hft.DEPTH_EVENT | side for side in (hft.BUY_EVENT, hft.SELL_EVENT)
    ] * 2
    feed["exch_ts"] = feed["local_ts"] = [ns(0), ns(0), ns(1000 * SECONDS), ns(1000 * SECONDS)]
    feed["px"], feed["qty"] = [100, 101] * 2, 10**6
    asset = hft.BacktestAsset().data(feed).linear_asset(1.0).intp_order_latency([str(path)])
    asset = asset.risk_adverse_queue_model().no_partial_fill_exchange().tick_size(1.0).lot_size(1.0)
    times = []
    with closing(hft.HashMapMarketDepthBacktest([asset])) as backtester:
        backtester.elapse(0)
        for order in range(1, ORDERS + 1):
            sent = backtester.current_timestamp
            send(backtester, order, 1, 0.0, hft.GTC, hft.MARKET)
            backtester.wait_order_response(0, order, 10**9)
            times.append((sent, backtester.orders(0).get(order).exch_timestamp))
    return times


def test_each_request_and_report_takes_as_long_as_in_hftbacktest(tmp_path, device):
    random = np.random.default_rng(0)
    table = np.zeros(100, [(name, "i8") for name in ("req_ts", "exch_ts", "resp_ts", "_padding")])
    table["req_ts"] = ns(200) + np.cumsum(random.integers(30 * 10**6, 120 * 10**6, len(table)))
    table["exch_ts"] = table["req_ts"] + random.integers(10**5, 20 * 10**6, len(table))
    table["resp_ts"] = table["exch_ts"] + random.integers(10**5, 20 * 10**6, len(table))
    np.savez_compressed(path := tmp_path / "latency.npz", data=table)

    data = market([book(0), book(1000 * SECONDS)])
    orders = fxt.backtest(data, policy=Chain(), latency=path, fee_per_lot=0, device=device).orders()[:ORDERS]
    ours = list(zip(*(orders[name].cast("int64").to_pylist() for name in ("ts_sent", "ts_arrived")), strict=True))
    assert ours == their_times(path)
    assert ours[-1][0] > table["resp_ts"][-1]
