"""fxt.agents.MarketMaker as a Python loop over hftbacktest's elapse, which is how a Gymnasium environment wraps that.

It observes only the position and the touch, and starts no episodes, which favours it.
"""

from contextlib import closing

import hftbacktest as hft
import numpy as np

from bench.peers.hft_feed import Feed

_MAX_POSITION, _NO_QUOTE = 5, 3


def make(feed: Feed, step_ns: int, latency_ns: int, random: np.random.Generator) -> tuple[int, float]:
    """Quote at random depths through one day, and return the steps and the lots traded."""
    actions, tick = random.integers(0, 4, (4096, 2)).tolist(), feed.events.tick_size
    with closing(feed.backtester(latency_ns, latency_ns)) as backtester:
        depth, orders = backtester.depth(0), backtester.orders(0)
        submit, last_ids, steps = (backtester.submit_buy_order, backtester.submit_sell_order), [0, 1], 0
        while backtester.elapse(step_ns) == 0:
            position, touch = backtester.position(0), (depth.best_bid_tick, depth.best_ask_tick)
            backtester.clear_inactive_orders(0)
            for side, direction in ((0, 1), (1, -1)):
                away, order = actions[steps % len(actions)][side], orders.get(last_ids[side])
                price = touch[side] - direction * away
                is_wanted = away != _NO_QUOTE and direction * position < _MAX_POSITION
                if order is not None and is_wanted and order.price_tick == price:
                    continue
                if order is not None:
                    backtester.cancel(0, last_ids[side], False)
                if is_wanted:
                    last_ids[side] += 2
                    submit[side](0, last_ids[side], price * tick, 1.0, hft.GTX, hft.LIMIT, False)
            steps += 1
        return steps, float(backtester.state_values(0).trading_volume + abs(backtester.position(0)))
