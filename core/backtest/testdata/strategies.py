"""Printed strategies-1.json, whose trees are of version 1 and have every kind of node. Never write that again."""

import json
import math

import numpy as np

import fxt

WEIGHTS = np.array([[0.5, -0.25], [1.0, 2.0]])
SIZES = [1, 2, 3]


class Lean(fxt.Strategy):
    edge: float = 0.2

    def on_event(self, m):
        m.target(2 if m.alpha[0] > 0.5 + self.edge else -1)


class Ladder(fxt.Strategy):
    levels: int = 2

    def on_event(self, m):
        for k in range(self.levels):
            price = m.bid_px[k]
            if m.queue_ahead(price) > 500 and m.working(price):
                continue
            m.quote_bid(price, SIZES[k])
            m.quote_ask(m.ask + k * m.tick_size, lots=1)
            if not -5 < m.position < 5:
                break
        else:
            m.stop_sell(m.bid - 1, m.position)


def clip(x, low=-2, high=2):
    if x < low:
        return low
    return min(x, high)


class Base(fxt.Strategy):
    def size(self, x):
        return x // 1


class Stateful(Base):
    edge: float = 0.5
    side: str = "buy"

    def size(self, x):
        return clip(super().size(x), high=3)

    @property
    def window(self):
        return 60 * self.edge

    @staticmethod
    def limit(m, wide):
        return None if wide else m.ask

    def on_start(self, m):
        self.fills = 0

    def on_day(self, m):
        self.trend, self.seen = fxt.Ema(30), [0.0] * 3
        m.wake_at(m.seconds_since_open + 10)

    def on_event(self, m):
        move = self.trend.update(m.mid - m.ago(self.window).mid, m)
        self.seen = self.seen[1:] + [move]  # noqa: RUF005 (a starred item does not compile)
        self.seen[self.fills % 3] *= 0.5
        near, far = [w[0] * x + WEIGHTS[1, k] for k, (w, x) in enumerate(zip(WEIGHTS, self.seen))]  # noqa: B905
        if self.side == "buy" or self.side is None:
            m.target(self.size(math.tanh(near) - far**2 + m.column("regime")), self.limit(m, m.spread > math.inf))
        else:
            print(m.bid)

    def on_fill(self, m, fill):
        self.fills += abs(fill.lots)
        if self.side == "sell":
            while True:
                pass


print("[\n" + ",\n".join(json.dumps(cls().to_tree()) for cls in (Lean, Ladder, Stateful)) + "\n]")
