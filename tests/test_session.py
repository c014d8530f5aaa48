"""fxt.Session: what it shows and when, and that it ends as fxt.simulate does."""

import math
import random

import numpy as np
import pytest
from small_markets import START, book, fills_of, market, ns, timed

import fxt

FREE = {"fee_per_lot": 0}


def ms_of(session):
    return (session.time_ns - START) / 1e6


def test_an_order_and_its_news_each_take_their_latency(view):
    bid, sale = view.price(100), (view.side("sell"), view.price(100))
    events = [book(0, size=5), book(20, size=5), book(30, size=5, trade=("sell", 100, 7)), book(100), book(200)]
    session = fxt.Session(market(view.events(events)), latency_ns="4ms", response_latency_ns="6ms", **FREE)
    m, order = session.market, session.submit(view.side("buy"), 3, price=bid, tif="post_only")
    assert (order, sale[1], ms_of(session), session.event) == (1, bid, 0, 0)

    assert session.elapse("9ms")  # it arrived at 4, and its answer is due at 10
    assert session.orders == [(1, view.side("buy"), 3, bid, None, 0, True)]
    assert m.working(bid) == view.sign * 3 and math.isnan(m.queue_ahead(bid))
    session.elapse("1ms")
    assert not session.orders[0].in_flight and m.queue_ahead(bid) == 5

    session.elapse("25ms")  # the trade at 30 gave it 2 lots, of which it hears at 36
    assert (m.volume, m.position, session.fills, session.orders[0].qty) == (7, 0, [], 3)
    session.elapse("1ms")
    assert (m.position, m.entry_price, session.fills) == (view.sign * 2, bid, [(1, view.side("buy"), 2, bid, True)])
    assert session.orders == [(1, view.side("buy"), 1, bid, None, 2, False)]

    session.cancel(order)
    session.elapse("9ms")
    assert len(session.orders) == 1 and session.fills == []
    session.elapse("1ms")
    assert session.orders == [] and m.working(bid) == 0

    assert not session.elapse("1s")
    assert (ms_of(session), m.position, session.fills) == (200, 0, [(None, view.side("sell"), 2, bid, False)])
    expected = [(30, 1, "buy", 2, 100, "maker"), (200, None, "sell", 2, 100, "taker")]
    assert fills_of(session.result()) == view.rows(expected)


def test_a_modify_and_a_stop_show_as_they_are_reported():
    events = [book(0), book(10), book(20, 103, trade=("buy", 103, 1)), book(30, 103), book(40, 103)]
    session = fxt.Session(market(events), latency_ns="2ms", **FREE)
    quote, stop = session.submit("buy", 5, 98), session.submit("buy", 1, stop_price=103)
    session.elapse("5ms")
    session.modify(quote, 2, 99)
    assert [(o.qty, o.price, o.stop_price) for o in session.orders] == [(5, 98, None), (1, None, 103)]
    session.elapse("4ms")
    assert [(o.qty, o.price) for o in session.orders] == [(2, 99), (1, None)]
    session.elapse("13ms")
    assert session.fills == [(stop, "buy", 1, 104, False)] and [o.id for o in session.orders] == [quote]


def test_events_come_as_the_feed_brings_them_with_the_inputs_and_the_past():
    data = market([book(0, 100), book(10, 101, trade=("buy", 101, 4)), book(20, 102), book(30)], feed=3)
    columns = {"flow": timed("flow", [(0, 1), (15, 2)])}
    session = fxt.Session(data, np.array([0.25, 0.5, 0.75, 1]), columns=columns, **FREE)
    m = session.market
    assert (ms_of(session), m.bid, m.alpha, m.column("flow")) == (3, 100, (0.25,), 1)
    assert session.next_event()
    assert (ms_of(session), m.bid, m.trade_size, m.ago(0.001).bid, m.bid) == (13, 101, 4, 100, 101)
    session.elapse("2ms")
    assert (session.event, m.trade_size, m.alpha, m.column("flow")) == (1, 0, (0.5,), 2)
    assert [session.next_event() for _ in range(3)] == [True, False, False]


def test_a_night_is_passed_over_and_closes_the_position():
    data = fxt.synthetic(2000, days=2)
    session = fxt.Session(data, latency_ns=0, **FREE)
    session.submit("buy", 2)
    session.submit("sell", 1, session.market.ask + 100)
    assert session.elapse("1h") and session.market.position == 2
    assert session.elapse("100h")
    assert (session.event, session.market.position, session.orders) == (1000, 0, [])
    assert sum(fill.qty for fill in session.fills if fill.order_id is None) == 2


def trade_at_random(session, seed):
    """Returns the fills that it heard of."""
    draw, m, heard, sent = random.Random(seed), session.market, [], []
    while session.next_event() if draw.random() < 0.5 else session.elapse(draw.choice(["1ms", "300ms", "20s"])):
        heard += session.fills
        assert m.position == sum(fill.qty * (1 if fill.side == "buy" else -1) for fill in heard)
        side, price = draw.choice(["buy", "sell"]), m.bid + draw.randint(-2, 3) * m.tick_size
        match draw.randrange(8):
            case 0:
                session.submit(side, 1)
            case 1:
                session.submit(side, 1, stop_price=price)
            case 2 | 3:
                sent.append(session.submit(side, 3, price, tif=draw.choice(["gtc", "ioc", "fok", "post_only"])))
            case 4 if sent:
                session.modify(draw.choice(sent[-3:]), 2, price)
            case 5 if session.orders:
                session.cancel(draw.choice(session.orders).id)
    return heard + session.fills


@pytest.mark.parametrize("seed", range(3))
def test_a_session_gives_what_simulate_gives_for_its_requests(seed, device):
    data = fxt.synthetic(12_000, days=3, seed=seed)
    settings = {"fee_per_lot": 1.25, "latency_ns": "2ms", "latency_jitter_ns": "5ms", "device": device}
    settings |= {"queue_model": ["risk_averse", "proportional", "front"][seed], "flatten_at_close": seed > 0}
    session = fxt.Session(data, **settings)
    heard = trade_at_random(session, seed)
    result, expected = session.result(), fxt.simulate(data, session.requests, **settings)
    assert result.summary.equals(expected.summary) and result.orders().equals(expected.orders())
    fills = [(*fill[1:5], fill[5] == "maker") for fill in fills_of(expected)]
    assert heard == fills and len(fills) > 100


@pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
def test_a_session_on_real_orders_and_the_feeds_latency(market_data):
    data = fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbo.dbn.zst")
    session = fxt.Session(data, latency="feed", fee_per_lot=1.25)
    heard = trade_at_random(session, 0)
    expected = fxt.simulate(data, session.requests, latency="feed", fee_per_lot=1.25)
    assert expected.settings()["queue_model"] == "fifo" and session.result().summary.equals(expected.summary)
    assert [fill[:4] for fill in heard] == [fill[1:5] for fill in fills_of(expected)] != []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.submit("long", 1), "buy, sell"),
        (lambda s: s.submit("buy", 0.5), "whole number of lots"),
        (lambda s: s.submit("buy", 1, 100.5), "not a multiple of the tick"),
        (lambda s: s.submit("buy", 1, math.nan), "price must be a finite number"),
        (lambda s: s.submit("buy", 1, "100"), "price must be a finite number"),
        (lambda s: s.submit("buy", 1, stop_price=0), "cannot be 0"),
        (lambda s: s.submit("buy", 1, tif="post_only"), "needs a price"),
        (lambda s: s.submit("buy", 1, 100, tif="day"), "gtc, ioc"),
        (lambda s: s.cancel(7), "no order 7"),
        (lambda s: s.cancel("1"), "that submit returned"),
        (lambda s: s.modify(1, 2), "needs a price"),
        (lambda s: s.elapse(1), "under a microsecond"),
        (lambda s: s.elapse("-1s"), "duration"),
        (lambda s: s.elapse(0.1), "duration"),
        (lambda s: s.market.target(1), "session.submit"),
        (lambda s: s.market.seconds_to_close, "hours="),
    ],
)
def test_a_mistake_is_refused_and_sends_nothing(call, message):
    session = fxt.Session(market([book(0), book(10), book(20)]), **FREE)
    session.submit("buy", 1, 99)
    with pytest.raises(fxt.Error, match=message):
        call(session)
    assert (session.submit("sell", 1, 102), len(session.requests), session.time_ns) == (2, 2, ns(0))
    with pytest.warns(fxt.FxtWarning, match="not over"):
        assert len(session.result().orders()) == 2


def test_what_a_session_cannot_be():
    data = market([book(0), book(10)])
    for options, message in [({"grid": {"seed": [1]}}, "no grid"), ({"queue_model": "fifo"}, "price levels")]:
        with pytest.raises(fxt.SettingError, match=message):
            fxt.Session(data, **FREE, **options)
    with pytest.raises(fxt.SettingError, match="pass one of its datasets"):
        fxt.Session({"a": data}, **FREE)
    with fxt.Session(data, **FREE) as session:
        assert not session.elapse("1s") and session.result().summary["n_fills"].to_pylist() == [0]
        with pytest.raises(fxt.SettingError, match="has ended"):
            session.submit("buy", 1)
    with pytest.raises(fxt.Error, match="closed"):
        session.elapse("1s")
