"""Prints the trees of a strategy and an agent for the Go tests, whose results show any slip in a queue."""

import json
import sys

import gymnasium

import fxt


class Hedged(fxt.Strategy):
    """Joins the touch of "a", and hedges on "b"."""

    def on_event(self, m):
        m["a"].quote_bid(m["a"].bid, 1)
        m["a"].quote_ask(m["a"].ask, 1)

    def on_fill(self, m, fill):
        m["b"].target(-m["a"].position)


class Places(fxt.Agent):
    """Quotes at the touch or far behind it, and observes its places in the queues."""

    actions = gymnasium.spaces.MultiDiscrete([3, 3])

    def act(self, m, action):
        m.quote_bid(m.bid - action[0] ** 3 * m.tick_size, 1)
        m.quote_ask(m.ask + action[1] ** 3 * m.tick_size, 1)

    def observe(self, m):
        ticks = [k * m.tick_size for k in (0, 1, 8, 9)]
        return [m.position, [m.queue_ahead(m.bid - k) for k in ticks], [m.queue_ahead(m.ask + k) for k in ticks]]


if __name__ == "__main__":
    json.dump([Hedged().to_tree(), Places().to_tree()], sys.stdout)
