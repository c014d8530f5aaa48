"""What a Strategy sees and does, on markets small enough to work out by hand. Each runs compiled, and as Python."""

import math
import warnings

import numpy as np
import pytest
from small_markets import START, book, fills_of, market, order_table, rows_of, run, timed

import fxt

# small_markets' times are milliseconds after this many seconds into the day.
OPEN = START // 10**9 % 86_400
ALL_DAY = {"hours": "00:00-00:00 UTC"}
DAY_MS = 86_400_000


@pytest.fixture(params=["cpu", "python", pytest.param("cuda", marks=pytest.mark.gpu)])
def play(request):
    how = {"compile": False} if request.param == "python" else {"device": request.param}
    return lambda events, policy, alphas=None, load=None, **options: run(
        events, alphas, policy=policy, load=ALL_DAY | (load or {}), **how, **options
    )


def orders_of(result, names="ts_sent order_id side qty price status"):
    return rows_of(result.orders(), names)


def watched(events, strategy, **options):
    """Returns a strategy's state after each event."""
    result = run(events, policy=strategy, load=ALL_DAY | options.pop("load", {}), **options)
    return result.states(points=0).drop_columns(["ts", "event"]).to_pydict()


class Ladder(fxt.Strategy):
    levels: int = 3
    lots: int = 1

    def on_event(self, m):
        for k in range(self.levels):
            m.quote_bid(m.bid - k * m.tick_size, self.lots)


def test_a_ladder_that_follows_the_market_moves_only_its_far_order(play):
    result = play([book(0, 100), book(10, 101), book(20, 101)], Ladder())
    assert orders_of(result) == [
        (0, 1, "buy", 1, 100, "expired"),
        (0, 2, "buy", 1, 99, "expired"),
        (0, 3, "buy", 1, 98, "cancelled"),
        (10, 3, "buy", 1, 101, "expired"),
    ]


def test_an_order_that_is_asked_for_again_keeps_its_place(play):
    # 5 lots are ahead at 100. The queue then grows behind us, while the ladder moves up and back.
    events = [book(0, size=5), (10, [(101, 1), (100, 50)], [(102, 1)], None), book(20, size=50)]
    events += [book(30, size=50, trade=("sell", 100, 6)), book(40)]
    assert (30, 1, "buy", 1, 100, "maker") in fills_of(play(events, Ladder()))


def test_latency_cannot_double_an_order(play):
    class Either(fxt.Strategy):
        def on_event(self, m):
            if m.bid % 2:
                m.quote_bid(m.bid, 1)
            else:
                m.quote_bid(m.bid - 10, 1)

    result = play([book(ms, 100 + ms) for ms in range(30)], Either(), latency_ns="5ms")
    assert orders_of(result, "ts_sent order_id") == [(0, 1), (10, 1), (20, 1)]


def test_max_lots_cuts_the_furthest_first(play):
    result = play([book(0), book(10)], Ladder(levels=4, lots=2), max_lots=5)
    assert orders_of(result, "qty price") == [(2, 100), (2, 99), (1, 98)]


def test_no_fill_passes_max_lots_however_orders_move(play):
    class Restless(fxt.Strategy):
        def on_event(self, m):
            flow = m.signed_volume % 5
            for k in range(4):
                m.quote_bid(m.bid - k * m.tick_size, 1 + (flow + k) % 3)
                m.quote_ask(m.ask + k * m.tick_size, 3)
            m.stop_buy(m.ask + m.tick_size, flow)
            if flow == 0:
                m.target(m.volume % 15 - 7)

    rng, events, bid = np.random.default_rng(1), [], 100
    for ms in range(1500):
        bid += rng.choice([-3, -1, 0, 0, 0, 1, 3])
        side = rng.choice(["buy", "sell"])
        trade = side, bid + (3 if side == "buy" else -2), rng.integers(1, 20)
        events.append(book(ms, bid, size=9, trade=trade if ms % 2 else None))
    result = play(events, Restless(), max_lots=4, grid={"latency_ns": ["1ms", "4ms", "15ms"]})
    for row in range(3):
        assert max(map(abs, result.fills(row)["position"].to_pylist())) == 4


def test_orders_at_one_price_add_up_and_never_cross(play):
    class Crossing(fxt.Strategy):
        def on_event(self, m):
            for ticks in (3, 2, 0.5, -0.5):
                m.quote_bid(m.bid + ticks, 1.9)

    assert orders_of(play([book(0), book(10)], Crossing()), "qty price") == [(3, 100), (1, 99)]


def test_a_decision_may_rest_64_orders(play):
    result = play([book(0, 1000), book(10, 1001), book(20, 1001)], Ladder(levels=64))
    assert orders_of(result, "price")[:65] == [(1000 - k,) for k in range(64)] + [(1001,)]


class Takes(fxt.Strategy):
    lots: float = 5
    limit: float = 102

    def on_event(self, m):
        if m.seconds_since_open == OPEN:
            m.target(self.lots, limit=self.limit)


def test_a_limit_stops_a_taking_order(play, view):
    deep = view.events([(ms, [(100, 1)], [(101, 1), (102, 2), (103, 9)], None) for ms in (0, 10)])
    result = play(deep, Takes(lots=5 * view.sign, limit=view.price(102.7)))
    assert fills_of(result)[:2] == view.rows([(0, 1, "buy", 1, 101, "taker"), (0, 1, "buy", 2, 102, "taker")])
    assert orders_of(result, "qty price tif filled status") == [(5, view.price(102), "ioc", 3, "cancelled")]


@pytest.mark.parametrize(
    ("lots", "limit", "filled"),
    [(2, math.nan, 0), (2, -math.inf, 0), (2, math.inf, 2), (math.nan, 101, 0), (math.inf, 101, 7), (0.7, 101, 0)],
)
def test_nan_and_infinite_targets_have_a_stated_result(play, lots, limit, filled):
    result = play([book(0, size=7), book(10, size=7)], Takes(lots=lots, limit=limit))
    assert sum(result.orders()["filled"].to_pylist()) == filled


@pytest.mark.parametrize(
    ("price", "lots", "placed"),
    [
        *[(math.nan, 1, []), (-math.inf, 1, []), (-1e300, 1, []), (99, math.nan, []), (99, -1, []), (99, 0.99, [])],
        *[(math.inf, 1, [(1, 100)]), (99, math.inf, [(10**9, 99)])],
    ],
)
def test_nan_and_infinite_quotes_have_a_stated_result(play, price, lots, placed):
    class Odd(fxt.Strategy):
        price: float
        lots: float

        def on_event(self, m):
            m.quote_bid(self.price, self.lots if m.spread else 1)  # so that -1 is not certain

    assert orders_of(play([book(0), book(10)], Odd(price=price, lots=lots)), "qty price") == placed


class Breakout(fxt.Strategy):
    sign: float = 1
    trigger: float = 102

    def on_event(self, m):
        if m.position == 0 and self.sign > 0:
            m.stop_buy(self.trigger, 2)
        elif m.position == 0:
            m.stop_sell(self.trigger, 2)


# One exchange event at 20 ms trades through 102, and leaves the best ask at 104.
SWEEP = [
    book(0),
    book(10, trade=("buy", 101, 1)),
    book(20, trade=("buy", 102, 1)),
    (20, [(100, 9)], [(104, 1), (105, 9)], None),
    book(30, 90),
    book(90, 90),
]


def test_a_stop_meets_the_book_that_its_exchange_event_leaves(play, view):
    strategy = Breakout(sign=view.sign, trigger=view.price(101.5))
    result = play(view.events(SWEEP), strategy, latency_ns="5ms", response_latency_ns="40ms")
    assert fills_of(result)[:2] == view.rows([(20, 1, "buy", 1, 104, "taker"), (20, 1, "buy", 1, 105, "taker")])
    assert orders_of(result, "price stop_price status") == [(None, view.price(102), "filled")]


def test_a_stop_that_has_yet_to_arrive_is_not_triggered(play):
    assert fills_of(play(SWEEP, Breakout(), latency_ns="20ms")) == []


@pytest.mark.filterwarnings("ignore:about 100% of the data")
def test_only_a_trade_triggers_a_stop_and_it_need_have_no_side(play):
    events = [book(0), book(10, 110), book(20, 111, trade=(None, 111.5, 1)), book(30, 111)]
    assert fills_of(play(events, Breakout()))[0] == (20, 1, "buy", 2, 112, "taker")


def test_a_table_may_hold_stops(device, view):
    rows = [
        (1, "new", 1, "buy", 2, None, None),
        (1, "new", 2, "buy", 1, None, None),
        (1, "new", 3, "buy", 1, None, None),
    ]
    rows += [(5, "modify", 2, None, 3, None, None), (6, "cancel", 3, None, None, None, None)]
    orders = order_table(view.rows(rows)) | {"stop_price": [*map(view.price, [102, 110, 101, 101, None])]}
    result = fxt.simulate(market(view.events(SWEEP)), orders, latency_ns=0, fee_per_lot=0, device=device)
    expected = [(10, 2, "buy", 3, 101, "taker"), (20, 1, "buy", 1, 104, "taker"), (20, 1, "buy", 1, 105, "taker")]
    assert fills_of(result)[:3] == view.rows(expected)
    assert result.summary["n_fills"].to_pylist() == [4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"price": [103.0]}, "stop-limit orders are not simulated"),
        ({"tif": ["ioc"]}, "its tif is gtc"),
        ({"stop_price": [102.5]}, '"stop_price", row 0: 102.5 is not a multiple'),
        ({"order_type": ["trailing_stop"]}, "not simulated"),
        ({"order_type": ["market"]}, "would make it a stop"),
        ({"order_type": ["stop"], "stop_price": [None]}, "has no stop_price"),
    ],
)
def test_a_stop_in_a_table_that_would_be_misread_is_refused(change, message):
    orders = order_table([(1, "new", 1, "buy", 2)]) | {"stop_price": [102.0]} | change
    with pytest.raises(fxt.DataError, match=message):
        fxt.simulate(market(SWEEP), orders, fee_per_lot=0)


def test_on_fill_runs_when_the_report_arrives_and_can_trade_between_events(play):
    class Scratch(fxt.Strategy):
        def on_event(self, m):
            if m.trades_today == 0 and m.position == 0:
                m.quote_bid(100, 1)

        def on_fill(self, m, fill):
            if fill.is_maker and fill.lots == 1 and fill.price == 100:
                m.target(0)

    events = [book(0), book(10, trade=("sell", 99, 1)), book(12, size=5), book(100, 90)]
    result = play(events, Scratch(), latency_ns="2ms", response_latency_ns="7ms")
    assert fills_of(result) == [(10, 1, "buy", 1, 100, "maker"), (19, 2, "sell", 1, 100, "taker")]


def test_on_fill_hears_of_each_level_and_of_the_close():
    class Counts(fxt.Strategy):
        def on_start(self, m):
            self.fills = self.cost = 0

        def on_event(self, m):
            m.target(3)

        def on_fill(self, m, fill):
            self.fills += 1
            self.cost += fill.lots * fill.price

    events = [(ms, [(100, 9)], [(101, 1), (102, 9)], None) for ms in (0, 10, 20)]
    assert watched(events, Counts()) == {"fills": [0, 2, 3], "cost": [0, 305, 5]}


def test_wake_at_decides_between_events_and_a_later_call_replaces_it(play):
    class Alarm(fxt.Strategy):
        def on_day(self, m):
            self.due = m.seconds_since_open + 0.1 + 0.2
            m.wake_at(m.seconds_since_open + 0.05)
            m.wake_at(self.due)

        def on_event(self, m):
            if m.seconds_since_open >= self.due:
                m.target(1)

    for options in ({}, {"decision_stride": 50}, {"decision_interval": "1h"}):
        result = play([book(0), book(200), book(1000, 110)], Alarm(), **options)
        ((sent, price),) = rows_of(result.fills()[:1], "ts price")
        assert (sent, price) == (pytest.approx(300, abs=2e-6), 101)


def test_a_wake_waits_for_a_tradable_book(play):
    class Alarm(fxt.Strategy):
        def on_day(self, m):
            m.wake_at(OPEN + 0.15)

        def on_event(self, m):
            m.target(m.seconds_since_open > OPEN + 0.1)

    events = [book(0), book(100, spread=-1), book(180, spread=0), book(200, 105), book(1000, 110)]
    assert rows_of(play(events, Alarm(), decision_stride=1000).fills()[:1], "ts price") == [(200, 106)]


def test_an_endless_loop_of_wakes_is_an_error(play):
    class Spins(fxt.Strategy):
        def on_event(self, m):
            m.wake_at(m.seconds_since_open + 1e-9)

    with pytest.raises(fxt.SettingError, match=r"row 0 .* event 0 .* 10000 times .* looks endless"):
        play([book(0), book(3_600_000)], Spins())


def test_state_of_on_day_starts_anew_and_that_of_on_start_lasts():
    class Counts(fxt.Strategy):
        def on_start(self, m):
            self.ever = 0

        def on_day(self, m):
            self.today = 0

        def on_event(self, m):
            self.ever += 1
            self.today += 1

    crossed = book(0, spread=-1)
    states = watched([crossed, book(1), book(2), book(DAY_MS), book(DAY_MS + 1)], Counts())
    assert states == {"ever": [None, 1, 2, 3, 4], "today": [None, 1, 2, 1, 2]}


def test_trades_and_the_past_are_as_they_were():
    class Reads(fxt.Strategy):
        def on_event(self, m):
            then = m.ago(0.02)
            self.price, self.size, self.volume = m.trade_price, m.trade_size, m.volume
            self.flow, self.turnover = m.signed_volume - then.signed_volume, m.turnover
            self.was, self.was_shown = then.mid, then.bid_sz[0]

    events = [book(0, 10, size=1), book(10, 11, size=2, trade=("buy", 11.5, 3)), book(25, 12, size=3)]
    events += [
        book(30, 13, size=4, trade=("sell", 13, 1)),
        book(31, 13, trade=(None, 13.25, 4)),
        book(DAY_MS, 20, size=7),
    ]
    assert watched(events, Reads(), load={"tick_size": 0.5}) == {
        "price": [0, 11.5, 0, 13, 13.25, 0],
        "size": [0, 3, 0, -1, 0, 0],
        "volume": [0, 3, 3, 4, 8, 0],
        "flow": [0, 3, 3, -1, -1, 0],
        "turnover": [0, 34.5, 34.5, 47.5, 100.5, 0],
        "was": [10.5, 10.5, 10.5, 11.5, 11.5, 20.5],
        "was_shown": [1, 1, 1, 2, 2, 7],
    }


def test_the_account_is_in_points_and_known_only_once_reported():
    class Holds(fxt.Strategy):
        def on_event(self, m):
            m.target(2 if m.seconds_since_open < OPEN + 0.025 else 0)
            self.held, self.entry, self.gain = m.position, m.entry_price, m.open_pnl_usd
            self.trades, self.last = m.trades_today, m.last_trade_pnl_usd

    events = [book(ms, bid, spread=0.5) for ms, bid in [(0, 10), (5, 10), (20, 12), (30, 12), (50, 12)]]
    options = {"latency_ns": "4ms", "fee_per_lot": 1, "load": {"tick_size": 0.5, "multiplier": 10}}
    assert watched(events, Holds(), **options) == {
        "held": [0, 0, 2, 2, 0],
        "entry": [None, None, 10.5, 10.5, None],
        "gain": [0, 0, 35, 35, 0],
        "trades": [0, 0, 0, 0, 1],
        "last": [0, 0, 0, 0, 26],
    }


def test_an_order_works_from_when_it_is_sent_and_its_queue_shows_once_it_is_acknowledged():
    class Watches(fxt.Strategy):
        def on_event(self, m):
            self.lots, self.ahead, self.elsewhere = m.working(m.ask), m.queue_ahead(m.ask), m.working(m.bid)
            m.quote_ask(m.ask, 2)

    events = [
        book(0, size=9),
        book(6, size=9),
        book(12, size=7),
        book(14, size=7, trade=("buy", 101, 8)),
        book(16),
        book(30),
    ]
    assert watched(events, Watches(), latency_ns="5ms") == {
        "lots": [0, -2, -2, -2, -2, -1],
        "ahead": [None, None, 7, 0, 0, 0],
        "elsewhere": [0] * 6,
    }


def test_an_ema_halves_its_distance_in_each_half_life():
    class Smooths(fxt.Strategy):
        def on_day(self, m):
            self.average = fxt.Ema(2)

        def on_event(self, m):
            self.returned = self.average.update(m.bid if m.bid < 500 else math.nan, m)

    states = watched([book(0, 100), book(2000, 108), book(3000, 900), book(6000, 120)], Smooths())
    assert states["returned"] == states["average.value"] == pytest.approx([100, 104, 104, 116], abs=1e-9)


def test_a_column_can_be_an_axis_for_any_policy(play):
    class Follows(fxt.Strategy):
        def on_event(self, m):
            m.target(m.column("wanted") * m.column("scale"))

    events = [book(0), book(10), book(20)]
    columns = {"wanted": {2: [1, 1, 1], 5: timed("wanted", [(15, -3)])}, "scale": {"a": [1] * 3, "b": [2] * 3}}
    for policy in (Follows(), fxt.Target("wanted * scale")):
        result = play(events, policy, columns=columns, grid={"scale": ["b", "a"], "wanted": [2, 5]})
        assert rows_of(result.summary, "scale wanted volume_lots") == [
            ("b", 2, 4),
            ("b", 5, 12),
            ("a", 2, 2),
            ("a", 5, 6),
        ]
        assert [fills_of(result, row)[0][0] for row in range(2)] == [0, 15]


@pytest.mark.parametrize(
    ("grid", "message"),
    [(None, "the grid must list their keys"), ({"x": [3]}, r"is 3, but that column's keys are 2, 5")],
)
def test_an_axis_of_columns_needs_its_keys(grid, message):
    with pytest.raises(fxt.SettingError, match=message):
        run([book(0)], policy=fxt.Target("x"), columns={"x": {2: [1], 5: [2]}}, grid=grid)


class SaysTarget(fxt.Strategy):
    def on_event(self, m):
        if m.open_pnl_usd < -30 or (m.position == 0 and m.seconds_flat < 20):
            m.target(0)
        else:
            m.target(9 * (m.alpha[1] - 0.5))


class SaysQuote(fxt.Strategy):
    skew: float

    def on_event(self, m):
        lean = (2 * m.alpha[0] - 1 - self.skew * m.position) * m.tick_size
        m.quote_bid(m.bid + lean, 2)
        m.quote_ask(m.ask + lean, 1 + m.bid_sz[0] % 3)


RESTATED = [
    (
        SaysTarget(),
        fxt.Target("where(open_pnl_usd < -30 or (position == 0 and seconds_flat < 20), 0, 9 * (alpha[1] - 0.5))"),
    ),
    (
        SaysQuote(),
        fxt.Quote(
            *(f"{side} + 2 * alpha[0] - 1 - skew * position" for side in ("bid", "ask")),
            bid_size=2,
            ask_size="1 + bid_sz[0] - 3 * floor(bid_sz[0] / 3)",
        ),
    ),
]


@pytest.mark.filterwarnings("ignore:no policy reads")
@pytest.mark.parametrize("real", [False, True], ids=["synthetic", "ES"])
@pytest.mark.parametrize(("strategy", "policy"), RESTATED, ids=["Target", "Quote"])
def test_a_strategy_that_restates_a_policy_gets_its_fills(strategy, policy, real, device, request):
    data = fxt.synthetic(30_000, days=2)
    if real:
        data = fxt.load(request.getfixturevalue("market_data") / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst")
    grid = {"latency_ns": [0, "1ms", "300ms"], "max_lots": [2, 7], "queue_model": ["risk_averse", "proportional"]}
    grid = grid if isinstance(policy, fxt.Quote) else {**grid, "queue_model": ["front"]}
    options = {"grid": grid, "params": {"skew": 0.3}, "latency_jitter_ns": "2ms", "fee_per_lot": 1, "device": device}
    ours, theirs = (fxt.backtest(data, fxt.imbalance, policy=p, **options) for p in (strategy, policy))
    assert ours.summary.equals(theirs.summary)
    for row in range(len(ours)):
        assert len(ours.fills(row)) > 50
        assert ours.fills(row).equals(theirs.fills(row))
        assert ours.orders(row).equals(theirs.orders(row))


def test_explain_gives_the_decision_that_sent_an_order():
    class Counts(fxt.Strategy):
        def on_day(self, m):
            self.seen = 0

        def on_event(self, m):
            self.seen += 1
            if m.spread > 1:
                m.quote_ask(m.ask, 1)
            elif self.seen > 1:
                m.target(1)

    result = run([book(0), book(10, spread=2), book(DAY_MS), book(DAY_MS + 5), book(DAY_MS + 9)], policy=Counts())
    first, second = result.explain(0, 1), result.explain(0, 2)
    assert (first["ts"].value, first["event"], first["text"]) == (START + 10**7, 1, "m.quote_ask(m.ask, 1)")
    assert (second["event"], second["method"], second["file"]) == (3, "on_event", "test_strategy.py")
    assert (second["line"], second["text"]) == (Counts.on_event.__code__.co_firstlineno + 5, "m.target(1)")
    assert (second["state_before"], second["state"]) == ({"seen": 1}, {"seen": 2})
    assert {"spread": 1, "ask": 101}.items() <= second["inputs"].items()
    with pytest.raises(fxt.SettingError, match="no order 3: it sent 2"):
        result.explain(0, 3)
    with pytest.raises(fxt.SettingError, match="only a Strategy"):
        run([book(0)], policy=fxt.Target(1)).states()


def test_a_lookback_stops_at_the_first_tradable_book_of_a_later_day(play):
    class Momentum(fxt.Strategy):
        def on_event(self, m):
            if m.mid - m.ago(9).mid <= -2:
                m.target(-1)

    # Neither the day before nor the locked book has a mid to look back at.
    events = [book(0, 98), book(DAY_MS, 98, spread=0), book(DAY_MS + 10), book(DAY_MS + 20, 98), book(DAY_MS + 30, 98)]
    assert orders_of(play(events, Momentum()), "ts_sent qty")[0] == (DAY_MS + 20, 1)


def test_timed_rows_that_are_not_read_start_no_decision(play):
    class Third(fxt.Strategy):
        def on_day(self, m):
            self.decisions = 0

        def on_event(self, m):
            self.decisions += 1
            if self.decisions == 3:
                m.target(m.column("read"))

    columns = {"read": timed("read", [(15, 1)]), "unread": timed("unread", [(2, 1), (4, 1)])}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'no policy reads "unread"')
        result = play([book(ms) for ms in (0, 10, 20, 30)], Third(), columns=columns)
    assert orders_of(result, "ts_sent qty")[0] == (15, 1)


class LooksBackByQueue(fxt.Strategy):
    """Reads its queue only to choose how far back to look."""

    def on_event(self, m):
        before = m.ago(600 if m.queue_ahead(m.bid) > 5 else 1)
        m.quote_bid(min(m.bid, before.bid), 1)
        m.quote_ask(m.ask, 1)


def test_a_lookback_sees_the_queue_as_python_does():
    data = fxt.synthetic(3000, days=1)
    compiled, plain = (
        fxt.backtest(data, policy=LooksBackByQueue(), fee_per_lot=0, device="cpu", compile=compile).orders(0)
        for compile in (True, False)
    )
    assert len(plain) > 50
    assert compiled.equals(plain)
