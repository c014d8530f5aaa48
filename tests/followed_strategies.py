"""Prints the trees of strategies for the Go tests, whose orders show a slip in an average, a queue or the past."""

import json
import sys

import fxt


class Averages(fxt.Strategy):
    """Has two averages of the market alone, and one that also reads its position."""

    def on_day(self, m):
        self.signal, self.mean, self.held = 0.0, m.mid, 0.0

    def on_event(self, m):
        self.signal += 0.1 * (m.alpha[0] - 0.5 - self.signal)
        self.mean += 0.3 * (m.mid + self.signal * m.tick_size - self.mean)
        self.held += 0.05 * (m.position - self.held)
        if m.position < 3:
            m.quote_bid(self.mean + (4 * self.signal - self.held) * m.tick_size, 1)
        if m.position > -3:
            m.quote_ask(self.mean + (4 * self.signal - self.held) * m.tick_size, 1)


class Interrupted(Averages):
    """Changes an average at each fill."""

    def on_fill(self, m, fill):
        self.signal = -self.signal


class Queues(fxt.Strategy):
    """Adds up its places in the queues, and now and then takes by that sum."""

    def on_day(self, m):
        self.places = 0.0

    def on_event(self, m):
        for price in (m.bid, m.bid - m.tick_size, m.ask):
            if m.queue_ahead(price) > 0:
                self.places += m.queue_ahead(price)
        m.quote_bid(m.bid, 1)
        m.quote_bid(m.bid - m.tick_size, 1)
        m.quote_ask(m.ask, 1)
        if self.places > 100:
            m.target(self.places % 3 - 1)
            self.places = 0.0


class Lookbacks(fxt.Strategy):
    """Adds up the moves since a time that all rows share, and since one of its own, and quotes by that sum."""

    width: float = 1

    def on_day(self, m):
        self.moves = 0.0

    def on_event(self, m):
        self.moves += (2 * m.mid - m.ago(0.001).bid - m.ago(0.002 * self.width).ask) / m.tick_size
        self.moves += self.width * m.spread / m.tick_size
        if m.position < 3:
            m.quote_bid(m.bid - self.moves // 20 % 2 * m.tick_size, 1)
        if m.position > -3:
            m.quote_ask(m.ask + self.moves // 20 % 2 * m.tick_size, 1)


class Momentum(fxt.Strategy):
    """Has no state and rests no order, and so is followed from a day's first event, tradable or not."""

    def on_event(self, m):
        change = m.mid - m.ago(0.02).mid
        m.target(change / m.tick_size % 3 - 1)


class Patient(fxt.Strategy):
    """Seldom moves a bid that is filled again and again, or an ask that never is."""

    def on_day(self, m):
        self.events, self.bid = 0.0, m.bid

    def on_event(self, m):
        self.events += 1
        if self.events % 700 == 0:
            self.bid = m.bid
        m.quote_bid(self.bid, 10_000)
        m.quote_ask(m.tick_size * (30_000 + self.events // 500), 1)


if __name__ == "__main__":
    strategies = Averages, Interrupted, Queues, Lookbacks, Momentum, Patient
    json.dump([strategy().to_tree() for strategy in strategies], sys.stdout)
