"""Prints the trees of strategies for the Go tests, whose orders show a decision that was missed, added or misread."""

import json
import sys

import fxt


class Sums(fxt.Strategy):
    """Adds up all that differs between an event and a timer, and now and then takes by that sum."""

    def on_day(self, m):
        self.total, self.decisions = 0.0, 0.0

    def on_event(self, m):
        self.total = self.total * 3 % 101 + m.seconds_since_open * 1000 % 7 + m.trade_size + m.alpha[0] + m.position
        self.decisions += 1
        if self.decisions % 13 == 0:
            m.target(self.total // 1 % 3 - 1)

    def on_fill(self, m, fill):
        m.wake_at(m.seconds_since_open + 0.0021)


class Changes(fxt.Strategy):
    """Counts the changes of an alpha, and so mostly leaves its state as it is."""

    def on_day(self, m):
        self.last, self.changes = 0.0, 0.0

    def on_event(self, m):
        self.changes += m.alpha[0] != self.last
        self.last = m.alpha[0]
        m.quote_bid(m.bid - self.changes // 9 % 2 * m.tick_size, 1)
        m.quote_ask(m.ask + self.changes // 9 % 2 * m.tick_size, 1)


class Moments(fxt.Strategy):
    """Has no state, and wants another position only for brief spells of the clock, between trades."""

    def on_event(self, m):
        if m.trade_size == 0 and 0.004 < m.seconds_in_position < 0.0052:
            m.target(0)
        elif m.alpha[0] > 0.93:
            m.target(1 if m.position <= 0 else -1)


class Extremes(fxt.Strategy):
    """Has no state and no clock, so that all the timers between two inputs are alike."""

    def on_event(self, m):
        if m.trade_size == 0 and m.alpha[0] > 0.9:
            m.target(1 if m.position <= 0 else -1)


class Opens(fxt.Strategy):
    """Buys a lot as each day opens, and holds it for a long time."""

    def on_day(self, m):
        self.decisions = 0.0
        m.target(1)

    def on_event(self, m):
        self.decisions += 1
        if self.decisions > 1000 and m.seconds_in_position > 1000:
            m.target(0)


if __name__ == "__main__":
    json.dump([strategy().to_tree() for strategy in (Opens, Sums, Changes, Moments, Extremes)], sys.stdout)
