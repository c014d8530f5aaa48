"""Strategies that name several instruments, on markets worked by hand. Times are in ms, and a tick is worth 1."""

import math

import pytest
from small_markets import book, market, rows_of, timed

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

MINUTE, DAY = 60_000, 86_400_000


def quotes(*events, hours="15:00-16:00 UTC", **options):
    """A market of (ms, bid), or of whole events. The usual hours open at 0."""
    return market([book(*event) if len(event) == 2 else event for event in events], hours=hours, **options)


@pytest.fixture
def play(device):
    """Backtests without fees, compiled and as Python, which must agree."""

    def play(markets, strategy, **options):
        options = {"policy": strategy, "latency_ns": 0, "fee_per_lot": 0} | options
        result, python = (
            fxt.backtest(markets, device=device, **options),
            fxt.backtest(markets, compile=False, **options),
        )
        assert result.placement["device"].startswith(device)
        assert result.summary.to_pylist() == python.summary.to_pylist()
        assert (fills(result), sent(result)) == (fills(python), sent(python))
        assert total(result) == -sum(lots * price for _, _, lots, price in fills(result))
        return result

    return play


def fills(result):
    """Each as (ms, instrument, signed lots, price)."""
    rows = rows_of(result.fills(0), "ts instrument side qty price")
    return sorted((ms, name, qty if side == "buy" else -qty, price) for ms, name, side, qty, price in rows)


def sent(result):
    return sorted(rows_of(result.orders(0), "ts_sent instrument status"))


def total(result):
    return result.summary["total_pnl_usd"][0].as_py()


def seen(result, names):
    """The state after each event, with None for NaN."""
    rows = rows_of(result.states(0, points=0), names)
    return [tuple(None if x is None or math.isnan(x) else x for x in row) for row in rows]


class Watch(fxt.Strategy):
    def on_event(self, m):
        self.a, self.b = m["a"].bid, m["b"].bid
        self.size, self.volume, self.pnl = m["b"].trade_size, m["b"].volume, m["b"].day_pnl_usd
        self.then = m.ago(0.015)["b"].bid
        self.since, self.to = m.seconds_since_open, m.seconds_to_close
        self.b_since, self.a_to = m["b"].seconds_since_open, m["a"].seconds_to_close


class Follow(fxt.Strategy):
    """Holds a lot of b from when it sees a above 100."""

    def on_event(self, m):
        if m["a"].bid > 100:
            m["b"].target(1)


class Hedge(fxt.Strategy):
    """Buys a when it sees b above 200, and holds the opposite in b."""

    def on_event(self, m):
        if m["b"].bid > 200:
            m["a"].target(1)

    def on_fill(self, m, fill):
        if fill.instrument == "a":
            m["b"].target(-m[fill.instrument].position)


class Maker(fxt.Strategy):
    """Bids for 3 lots of a in all, and sells 10 of b for each."""

    def on_event(self, m):
        m["a"].quote_bid(100, 3 - m["a"].position)

    def on_fill(self, m, fill):
        m["b"].target(-10 * m["a"].position)


class Hold(fxt.Strategy):
    def on_event(self, m):
        for name in ("a", "b"):
            if not math.isnan(m[name].bid):
                m[name].target(1)


def test_each_book_is_nan_until_received_and_then_the_last(play):
    a = quotes((0, 100), (20, 101), (40, 102))
    b = quotes(book(5, 200, trade=("buy", 201, 7)), (25, 202), feed=5)
    assert seen(play({"a": a, "b": b}, Watch()), "a b size volume pnl") == [
        (100, None, 0, None, 0),
        (100, 200, 7, 7, 0),
        (101, 200, 0, 7, 0),
        (101, 202, 0, 7, 0),
        (102, 202, 0, 7, 0),
    ]


def test_the_past_is_what_had_been_received(play):
    a, b = quotes((0, 100), (44, 100), (46, 100)), quotes((0, 200), (20, 202), (50, 203), feed=10)
    # The 202 came at 30, which is 15 ms before a time between 44 and 46.
    assert seen(play({"a": a, "b": b}, Watch()), "then")[2:] == [(200,), (200,), (202,), (202,)]


def test_ties_go_in_the_order_of_the_dict(play):
    a, b = quotes((0, 100), (10, 101)), quotes((0, 200), (10, 201))
    assert seen(play({"a": a, "b": b}, Watch()), "a b") == [(100, None), (100, 200), (101, 200), (101, 201)]
    assert seen(play({"b": b, "a": a}, Watch()), "a b") == [(None, 200), (100, 200), (100, 201), (101, 201)]


def test_plain_m_counts_from_the_first_open_and_to_the_last_close(play):
    a, b = quotes((0, 100), (40 * MINUTE, 100)), quotes((35 * MINUTE, 200), hours="15:30-17:00 UTC")
    assert seen(play({"a": a, "b": b}, Watch()), "since to b_since a_to")[1:] == [
        (2100, 5100, 300, 1500),
        (2400, 4800, 600, 1200),
    ]


def test_an_instrument_wakes_by_its_own_open(play):
    class Alarm(fxt.Strategy):
        def on_event(self, m):
            m["b"].wake_at(0.3)
            if m["b"].seconds_since_open >= 0.3:
                m["a"].target(1)

    a, b = quotes((0, 100), (50 * MINUTE, 100)), quotes((30 * MINUTE, 200), hours="15:30-17:00 UTC")
    assert sent(play({"a": a, "b": b}, Alarm())) == [(30 * MINUTE + 300, "a", "filled")]


def test_a_slow_feed_is_not_seen_early(play):
    a = quotes((0, 100), (10, 101), (90, 101), feed=20)
    b = quotes((0, 200), (15, 201), (25, 202), (35, 203), (99, 203))
    assert fills(play({"a": a, "b": b}, Follow())) == [(30, "b", 1, 203), (99, "b", -1, 203)]


def test_an_order_meets_what_its_feed_has_yet_to_bring_and_its_report_waits(play):
    a = quotes((0, 100), (30, 105), (90, 105), feed=20)
    b = quotes((0, 200), (35, 201), (45, 202), (55, 203), (200, 203))
    # The fill at 36 would be reported at 37, but would tell of the event that comes at 50.
    assert fills(play({"a": a, "b": b}, Hedge(), latency_ns="1ms"))[:2] == [(36, "a", 1, 106), (51, "b", -1, 202)]


def test_a_quiet_book_is_met_as_of_the_arrival_and_reports_on_time(play):
    a = quotes((0, 100), (12, 101), (9000, 150))
    b = quotes((0, 200), (10, 201), (19, 202), (21, 203), (9500, 203))
    latencies = {"latency_ns": {"a": "3ms", "b": "2ms"}, "response_latency_ns": {"a": "5ms", "b": "1ms"}}
    assert fills(play({"a": a, "b": b}, Hedge(), **latencies))[:2] == [(13, "a", 1, 102), (20, "b", -1, 202)]


def test_each_fill_is_hedged_when_it_is_reported(play):
    sales = [(0, None), (10, ("sell", 99, 1)), (30, ("sell", 99, 5)), (100, None)]
    a = quotes(*(book(ms, 99, spread=2, trade=trade) for ms, trade in sales))
    b = quotes((0, 200), (13, 199), (35, 198), (200, 197))
    result = play({"a": a, "b": b}, Maker(), latency_ns="2ms")
    assert fills(result) == [
        (10, "a", 1, 100),
        (14, "b", -10, 199),
        (30, "a", 2, 100),
        (34, "b", -20, 199),
        (100, "a", -3, 99),  # its close, which is hedged like any fill
        (104, "b", 30, 199),
    ]


def test_a_book_that_is_unopened_or_closed_rejects_orders(play):
    class Always(fxt.Strategy):
        def on_event(self, m):
            m["b"].target(m["a"].bid - 99)

    a, b = quotes((0, 100), (20, 100), (40, 100), (50, 99)), quotes((10, 200), (30, 205))
    result = play({"a": a, "b": b}, Always(), latency_ns="1ms")
    assert fills(result) == [(11, "b", 1, 201), (30, "b", -1, 205)]
    assert sent(result) == [(0, "b", "rejected"), (10, "b", "filled"), (40, "b", "rejected")]


def test_resting_orders_expire_at_their_own_close(play):
    a, b = quotes((0, 100), (10, 100)), quotes((0, 200), (50, 200))
    result = play({"a": a, "b": b}, Maker(), latency_ns="1ms")
    assert sent(result)[0] == (0, "a", "expired")
    assert fills(result) == []


def test_a_holiday_shows_nothing_of_the_days_around_it(play):
    a = quotes((0, 100), (9, 100), (DAY, 101), (DAY + 10, 101), (2 * DAY, 100))
    b = quotes((5, 200), (2 * DAY + 5, 300))
    markets = {"a": a, "b": b}
    assert [b for (b,) in seen(play(markets, Watch()), "b")] == [None, 200, 200, None, None, None, 300]
    result = play(markets, Follow(), latency_ns="1ms")
    assert fills(result) == []
    assert sent(result)[0] == (DAY, "b", "rejected")


def test_a_date_that_opens_early_waits_for_the_last_to_close(play):
    # From 15:30, b trades as the next date.
    a = quotes((0, 100), (50 * MINUTE, 101), (DAY, 100), (DAY + 10, 100))
    b = quotes((40 * MINUTE, 200), (70 * MINUTE, 210), (DAY + 10, 215), hours="15:30-15:20 UTC")
    result = play({"a": a, "b": b}, Hold())
    assert fills(result) == [
        (0, "a", 1, 101),
        (50 * MINUTE, "a", -1, 101),
        (70 * MINUTE, "b", 1, 211),
        (DAY, "a", 1, 101),
        (DAY + 10, "a", -1, 100),
        (DAY + 10, "b", -1, 215),
    ]
    assert seen(play({"a": a, "b": b}, Watch()), "a b")[:2] == [(100, None), (101, None)]


@pytest.mark.parametrize("flatten_at_close", [True, False])
def test_a_roll_closes_only_its_own_position(play, flatten_at_close):
    a, b = quotes((0, 100), (20, 102), (40, 500), (60, 503), roll=40), quotes((0, 200), (70, 201))
    assert fills(play({"a": a, "b": b}, Hold(), latency_ns="1ms", flatten_at_close=flatten_at_close)) == [
        (1, "a", 1, 101),
        (1, "b", 1, 201),
        (20, "a", -1, 102),
        (41, "a", 1, 501),
        (60, "a", -1, 503),
        (70, "b", -1, 201),
    ]


def test_positions_can_be_held_over_a_holiday(play):
    a, b = quotes((0, 100), (DAY, 90), (2 * DAY, 110)), quotes((0, 200), (2 * DAY, 205))
    result = play({"a": a, "b": b}, Hold(), flatten_at_close=False)
    assert fills(result) == [(0, "a", 1, 101), (0, "b", 1, 201), (2 * DAY, "a", -1, 110), (2 * DAY, "b", -1, 205)]


def test_a_slow_recorder_is_corrected_by_one_constant(play):
    # The recorder is a second slow, and a's feed takes 20 ms longer than b's. Alone, a would seem to have no latency.
    a = quotes((0, 100), (10, 101), (90, 101), feed=20 - 1000)
    b = quotes((0, 200), (15, 201), (25, 202), (35, 203), (99, 203), feed=-1000)
    result = play({"a": a, "b": b}, Follow())
    assert fills(result) == [(30, "b", 1, 203), (99, "b", -1, 203)]
    assert sent(result)[0] == (30 - 1000, "b", "filled")


def test_drawdown_is_that_of_joint_equity(play):
    a = quotes((0, 100), (10, 90), (40, 100), (50, 100))
    b = quotes((0, 200), (5, 208), (20, 211), (45, 200), (50, 200))
    result = play({"a": a, "b": b}, Hold())
    # After the two half spreads, equity goes -1, 7, -3, 0, 10, -1, and ends at -2.
    assert result.summary["max_drawdown_usd"].to_pylist() == [12]
    assert rows_of(result.by_instrument(0), "instrument total_pnl_usd max_drawdown_usd") == [
        ("a", -1, 10.5),
        ("b", -1, 11.5),
    ]


def test_plain_m_sums_the_gains():
    class Limit(Hold):
        def on_event(self, m):
            self.open, self.day = m.open_pnl_usd, m.day_pnl_usd
            super().on_event(m)

    a, b = quotes((0, 100), (10, 104), (30, 104)), quotes((1, 200), (20, 199), (30, 199))
    result = fxt.backtest({"a": a, "b": b}, policy=Limit(), latency_ns=0, fee_per_lot={"a": 1, "b": 0.25})
    assert seen(result, "open day")[2:4] == [(3, 1.75), (2, 0.75)]


def test_limits_are_by_instrument(play):
    class Greedy(fxt.Strategy):
        def on_event(self, m):
            m["a"].target(9)
            m["b"].target(-9)

    a, b = quotes((0, 100), (10, 100)), quotes((0, 200), (10, 200))
    result = play({"a": a, "b": b}, Greedy(), max_lots={"a": 2, "b": 5})
    assert fills(result)[:2] == [(0, "a", 2, 101), (0, "b", -5, 200)]


def test_naming_one_of_several_runs_on_that_one(play):
    class One(fxt.Strategy):
        def on_event(self, m):
            m["b"].target(m["b"].bid - 200)

        def on_fill(self, m, fill):
            if fill.instrument == "b" and fill.lots == 1:
                m[fill.instrument].target(2)

    a, b = quotes((-DAY, 100), (5, 100), feed=-1000), quotes((0, 201), (10, 202))
    result = play({"a": a, "b": b}, One(), latency_ns="1ms")
    assert fills(result) == [(1, "b", 1, 202), (3, "b", 1, 202), (10, "b", -2, 202)]
    assert result.summary.to_pylist() == play({"b": b}, One(), latency_ns="1ms").summary.to_pylist()


class Mistaken(fxt.Strategy):
    def on_event(self, m):
        m["a"].target(m["b"].bid > 0)
        self.also(m)


class PlainBook(Mistaken):
    def also(self, m):
        self.mid = m.mid


class PlainPast(Mistaken):
    def also(self, m):
        self.mid = m.ago(1).mid


class PlainOrder(Mistaken):
    def also(self, m):
        m.quote_bid(100, 1)


class PlainQueue(Mistaken):
    def also(self, m):
        self.lots = m.working(100)


class Unknown(Mistaken):
    def also(self, m):
        m["c"].target(1)


class Numbered(Mistaken):
    def also(self, m):
        m[0].target(1)


class Twice(Mistaken):
    def also(self, m):
        m["a"]["b"].target(1)


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        *((plain, r'say whose this is, as in m\["a"\]') for plain in (PlainBook, PlainPast, PlainOrder, PlainQueue)),
        (Unknown, 'there is no instrument "c"'),
        (Numbered, "takes an instrument's name"),
        (Twice, "is one instrument already"),
    ],
)
def test_mistakes(strategy, message, compile):
    markets = {"a": quotes((0, 100), (9, 100)), "b": quotes((0, 200), (9, 200))}
    with pytest.raises(fxt.SettingError, match=message):
        fxt.backtest(markets, policy=strategy(), fee_per_lot=0, compile=compile)


@pytest.mark.parametrize("compile", [True, False])
def test_a_name_needs_a_dict(compile):
    with pytest.raises(fxt.SettingError, match="dict"):
        fxt.backtest(quotes((0, 100), (9, 100)), policy=Follow(), fee_per_lot=0, compile=compile)


def test_only_the_timed_rows_of_the_instrument_that_is_read_start_a_decision(play):
    class Fourth(fxt.Strategy):
        def on_day(self, m):
            self.decisions = 0

        def on_event(self, m):
            self.decisions += 1
            if self.decisions == 4:
                m["x"].target(m["y"].column("c"))

    markets = {"x": quotes((0, 100), (10, 100), (30, 100)), "y": quotes((1, 50), (30, 50))}
    columns = {"c": {"x": timed("c", [(2, 7), (4, 7)]), "y": timed("c", [(15, 1)])}}
    assert fills(play(markets, Fourth(), columns=columns))[0] == (15, "x", 1, 101)


LEGS = {"a": 1, "b": -2}


def test_python_finds_names_in_attributes_globals_and_closures():
    first = "a"

    class Spread(fxt.Strategy):
        second: str = "nothing"

        def on_event(self, m):
            m[first].target(1)
            m[self.second].target(-2)

    class Legs(fxt.Strategy):
        def on_event(self, m):
            for name, lots in LEGS.items():
                m[name].target(lots)

    markets = {name: quotes((0, 100), (9, 100)) for name in ("a", "b", "second")}
    for strategy in (Spread(second="b"), Legs()):
        result = fxt.backtest(markets, policy=strategy, fee_per_lot=0, latency_ns="1ms", compile=False)
        assert fills(result)[:2] == [(1, "a", 1, 101), (1, "b", -2, 100)]
        assert result.pnl(0).column_names[-2:] == ["position[a]", "position[b]"]


alpha = {"a": [0.9, 0.9], "b": [0.1, 0.1]}


def test_python_does_not_take_an_attribute_for_a_global_of_that_name():
    class Each(fxt.Strategy):
        def on_event(self, m):
            m.target(1 if m.alpha[0] > 0.5 else -1)

    markets = {name: quotes((0, 100), (9, 100)) for name in "ab"}
    result = fxt.backtest(markets, alpha, policy=Each(), fee_per_lot=0, latency_ns="1ms", compile=False)
    assert fills(result)[:2] == [(1, "a", 1, 101), (1, "b", -1, 100)]


def test_python_refuses_a_name_that_is_put_together():
    class Built(fxt.Strategy):
        def on_event(self, m):
            m["a"].target(m[chr(98)].bid)

    markets = {name: quotes((0, 100), (9, 100)) for name in "ab"}
    with pytest.raises(fxt.SettingError, match=r'no instrument "b".*written out whole'):
        fxt.backtest(markets, policy=Built(), fee_per_lot=0, compile=False)


def test_python_rests_sixteen_orders_a_side_on_each():
    class Ladder(fxt.Strategy):
        levels: int

        def on_event(self, m):
            for k in range(self.levels):
                m["b"].quote_ask(m["a"].ask + k, 1)

    markets = {name: quotes((0, 100), (9, 100)) for name in "ab"}
    options = {"fee_per_lot": 0, "latency_ns": "1ms", "compile": False}
    assert len(fxt.backtest(markets, policy=Ladder(levels=16), **options).orders(0)) == 16
    with pytest.raises(fxt.SettingError, match="at most 16 bids"):
        fxt.backtest(markets, policy=Ladder(levels=17), **options)
