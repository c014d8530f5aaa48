"""A strategy that would run, but not as it was meant, gets an error or a warning. Its correct twin gets neither."""

import itertools
import runpy
import textwrap

import pytest
from small_markets import book, market

import fxt

pytestmark = pytest.mark.filterwarnings("error::fxt.FxtWarning")

SOURCE = """
import dataclasses
import enum
import math

import fxt

Mode = enum.Enum("Mode", "FLAT LONG")


@dataclasses.dataclass
class Pair:
    x: float = 0


def room(strategy, m):
    return strategy.max_lots - m.position


class Mine(fxt.Strategy):
{members}

    def on_day(self, m):
{day}

    def on_event(self, m):
{event}
"""
# The volume is 0 at first.
EVENTS = [book(k, trade=("buy", 101, 1) if k == 5 else None) for k in range(100)]


@pytest.fixture
def write(tmp_path):
    numbers = itertools.count()

    def strategy(event, members="size: float = 1", day="pass"):
        path = tmp_path / f"mine_{next(numbers)}.py"
        event, day = (textwrap.indent(body, " " * 8) for body in (event, day))
        path.write_text(SOURCE.format(members=textwrap.indent(members, " " * 4), day=day, event=event))
        return runpy.run_path(str(path))["Mine"]()

    return strategy


def run(strategy, events=EVENTS, **options):
    return fxt.backtest(market(events), policy=strategy, fee_per_lot=0, latency_ns=0, **options)


@pytest.mark.parametrize("compile", [True, False])
def test_an_attribute_named_like_a_setting_must_be_read(write, compile):
    for member, name in [("max_lots: int = 3", "max_lots"), ("latency_ns = '1ms'", "latency_ns")]:
        with pytest.raises(fxt.SettingError, match=f"Mine.{name} is never read.* pass {name}= to fxt.backtest"):
            run(write("m.target(9)", member), compile=compile)
    for lots in "self.max_lots", "room(self, m) + m.position", "sum(self.max_lots for _ in [0])":
        result = run(write(f"m.target({lots})", "max_lots: int = 3\nthreshold: float = 1"), compile=compile)
        assert result.fills()["qty"][0].as_py() == 3


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("m.quote_ask(m.ask, -1)", "lots are positive on both sides"),
        ("if m.position > 0: m.stop_sell(m.bid, -self.size)", "lots are positive on both sides"),
        ("m.quote_ask(m.ask, -1 - abs(m.position))", "lots are positive on both sides"),
        ("m.quote_ask(1, m.ask)", r"in the order \(price, lots\)"),
        ("m.stop_sell(1, m.bid_px[2])", r"in the order \(trigger, lots\)"),
        ("return 1 if m.position else None", "on_event returns a number.*m.target"),
        ("m.buy(1)", r"write m.target\(m.position \+ lots\)"),
        ("m.cancel_all()", "when on_event no longer asks"),
        ("m.target(m.best_bid)", "write m.bid"),
        ("m.target(m.time)", "write m.seconds_since_open"),
        ("m.target(m.weather)", "it has bid, ask, mid, .* wake_at"),
        ("m.target(self.position)", "write m.position"),
        ("self.pair = Pair()", "write its __init__"),
        ("self.mode = Mode.LONG", "an Enum .* numbers with named constants"),
        ("self.side = 'sell'", "is text.* numbers with named constants"),
    ],
)
def test_a_mistake_is_refused(write, event, message):
    with pytest.raises(fxt.SettingError, match=message) as raised:
        run(write(event, day="self.side = 'buy'"))
    assert str(raised.value).endswith(event)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("m.stop_buy(m.ask + 5, m.position)", "write -m.position"),
        ("m.stop_sell(m.bid - 5, -m.position)", "write m.position"),
        ("m.target(m.ago(5e9 * self.size).spread)", "more than a day"),
        ("self.x += m.turnover / m.volume - self.x", "self.x becomes NaN .* 0 / 0"),
    ],
)
def test_a_likely_mistake_warns_once(write, event, message):
    with pytest.warns(fxt.FxtWarning, match=message) as warned:
        run(write(event, day="self.x = 0"), grid={"seed": [1, 2]})
    assert len(warned) == 1


@pytest.mark.parametrize(
    "event",
    [
        "m.quote_bid(m.bid, -self.size - m.position)",
        "for k in range(4): m.quote_bid(m.bid - k, self.size - k)",
        "if self.size < 0: m.quote_ask(m.ask, -self.size)",
        "self.x += 1; m.quote_bid(m.bid, self.x)",
        "m.stop_buy(m.ask + 5, -m.position); m.stop_sell(m.bid - 5, m.position)",
        "m.target(m.ago(math.inf).spread + m.ago(86_400).spread)",
        "return m.target(1)",
        "self.x = m.turnover / m.volume",
        "self.x = m.turnover / 0 * 0",
        "self.x = math.nan if m.spread else self.x / m.mid",
        "self.x += m.entry_price / m.mid",
        "self.x += m.bid_px[3] / m.mid",
    ],
)
def test_what_only_resembles_a_mistake_passes(write, event):
    run(write(event, day="self.x = -1"))


def test_lots_are_judged_for_each_strategy_that_shares_a_program(write):
    good = write("m.quote_bid(m.bid, self.size)")
    run(good, grid={"size": [-1, 1]})
    with pytest.raises(fxt.SettingError, match="policy 1 .* lots are positive"):
        run(None, grid={"policy": [good, type(good)(size=-1)]})


@pytest.mark.parametrize("compile", [True, False])
def test_a_returned_value_and_a_negative_half_life_are_errors(write, compile):
    with pytest.raises(fxt.SettingError, match="on_day returns .*m.target"):
        run(write("pass", day="return 0"), compile=compile)
    averages = write("m.target(self.mean.update(1, m))", day="self.mean = fxt.Ema(self.size)")
    run(averages, grid={"size": [0, 1]}, compile=compile)
    with pytest.raises(fxt.SettingError, match="half-life"):
        run(averages, grid={"size": [1, -5]}, compile=compile)


@pytest.mark.parametrize("options", [{"decision_stride": 2}, {"grid": {"decision_interval": [0, "5ms"]}}])
def test_trades_between_decisions_are_missed_with_a_warning(write, options):
    with pytest.warns(fxt.FxtWarning, match="differences of m.volume and m.signed_volume"):
        run(write("m.target(m.trade_size)"), **options)
    run(write("m.target(m.signed_volume)"), **options)
    run(write("m.target(m.trade_size)"))


def test_a_swept_attribute_must_be_a_parameter_and_be_read(write):
    idle, reads, grid = write("m.target(1)"), write("m.target(self.size)"), {"size": [1, 2]}
    with pytest.warns(fxt.FxtWarning, match="no strategy reads self.size"):
        run(idle, grid=grid)
    run(None, grid=grid | {"policy": [idle, reads]})
    for name in "size", "threshold":
        with pytest.raises(fxt.SettingError, match=f"annotate it, as in `{name}: float = 1`"):
            run(write(f"m.target(self.{name})", f"{name} = 1"), grid={name: [0.5, 1]})


def test_a_sweep_says_where_a_parameter_goes(write, tmp_path):
    base = {"synthetic": {"events": 200}, "fee_per_lot": 0, "policy": write("m.target(1)")}
    with pytest.raises(fxt.SettingError, match=r"in the grid, or in brackets, as in .*\(size=2\)"):
        fxt.sweep({"base": base, "cells": [{"size": 3}]}, tmp_path / "out")
    with pytest.warns(fxt.FxtWarning, match="no strategy reads self.size"):
        fxt.sweep({"base": base, "grid": {"size": [1, 2]}}, tmp_path / "out")


def test_a_rows_settings_have_the_parameters_that_run_it_again(write, tmp_path):
    strategy = write(
        "m.target(min(self.size * self.times, self.most))",
        "size: float = 1\ntimes: int = 2\nidle: bool = True\nmost: float = math.inf",
    )
    assert run(strategy).settings()["params"] == {"size": 1, "times": 2, "idle": 1}
    result = run(strategy, grid={"size": [1, 3]})
    assert result.settings(1)["params"] == {"size": 3, "times": 2, "idle": 1}
    assert run(strategy, params=result.settings(1)["params"]).fills().equals(result.fills(1))
    result.save(tmp_path / "out")
