"""Short programs that would cost the compiler without end get a quick answer."""

import textwrap
import time

import pytest
from small_markets import book, run
from strategy_files import write_strategies

import fxt

HEAD = """\
import math
import numpy as np
import fxt

TABLE = np.zeros((2, 2))

class Again:
    pass

Again.__init__ = Again

class Mine(fxt.Strategy):
    rate: float = 1

    def work(self, start):
        x = self.rate
        for k in range(3500):
            x = x * (start + k) / (start - k) + self.rate * (start + 2 * k)
        return x

    def on_day(self, m):
"""
TOO_LONG = "the strategy is too long"
CASES = {
    "choices that double": (
        """
        x = (), []
        for k in range(60):
            x = (x[0] if m.bid > k else x[1]), (x[1] if m.ask > k else x[0])
        m.target(len(x[0]))
        """,
        TOO_LONG,
    ),
    "an index that doubles": (
        """
        at = ()
        for k in range(60):
            at = (at, at)
        m.target(TABLE[at])
        """,
        "a number is needed, not a tuple",
    ),
    "state that nests": (
        """
        x = ()
        for i in range(20):
            for k in range(2000):
                x = (x,)
        self.x = x
        """,
        TOO_LONG,
    ),
    "many lists beside many choices": (
        """
        self.a = [[] for k in [0] * 40_000]
        self.b = [(k,) for k in range(4000)][int(m.bid)]
        self.c = [(k,) for k in range(4000)][int(m.ask)]
        """,
        TOO_LONG,
    ),
    "a class that makes itself": ("Again()", TOO_LONG),
    "exits from a large heap": (
        """
        for k in range(4000):
            if m.bid == k:
                x = [[] for i in [0] * (100_000 if k == 0 else 1)]
                break
        """,
        TOO_LONG,
    ),
    "one bound asked for again and again": (
        """
        n = min(abs(self.work(1e4)), 0)
        for i in range(40):
            for k in range(4000):
                x = [0] * n, range(n), m.ago(n)
        """,
        TOO_LONG,
    ),
    "many bounds": (
        """
        n = min(abs(self.work(1e4)), 0)
        for i in range(40):
            for k in range(4000):
                x = range(n + (4000 * i + k), 0)
        """,
        TOO_LONG,
    ),
    "a long text": (f"m.target(float('{'1' * 5000}'))", "more than 4096 bytes"),
    "an index beyond any list": (
        """
        xs = [0]
        if m.bid > 0:
            xs[math.inf] = xs[1e300] = 1
        """,
        "line 24: an index is out of range",
    ),
    # Each method is short enough, but what they work out beforehand is gathered in one place.
    "settings of several methods": (
        """
        m.target(self.half(1e4))
    def on_start(self, m):
        m.target(self.half(2e4))
    def on_event(self, m):
        m.target(self.half(3e4))
    def half(self, start):
        x = 0
        for i in range(2):
            for k in range(3500):
                x += self.rate * (start + 3500 * i + k)
        return x
        """,
        TOO_LONG,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_quickly(tmp_path, case):
    body, message = CASES[case]
    source = HEAD + (body.lstrip("\n") if "\n" in body else textwrap.indent(body, " " * 8))
    strategy, start = write_strategies(tmp_path, source)["Mine"](), time.process_time()
    with pytest.raises(fxt.SettingError, match=message):
        run([book(0), book(1)], policy=strategy)
    assert time.process_time() - start < 10


def test_a_long_loop_over_a_parameter_still_compiles():
    class Sums(fxt.Strategy):
        count: int = 4096

        def on_day(self, m):
            total = 0
            for k in range(self.count):
                total += m.bid * k
            self.total = total

    assert run([book(0)], policy=Sums()).states()["total"].to_pylist() == [100 * 4095 * 4096 / 2]
