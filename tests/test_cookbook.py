"""The recipes of docs/cookbook.md run, and do what the page says. Expected values are by hand or from numpy."""

import functools
import re
from unittest import mock

import numpy as np
import pytest
from small_markets import book, market, rows_of, run

import fxt
from bench.recipes import BLOCKS, ON_FILES, PAGE, names_of, recipe

HOURS = {"hours": "15:00-16:00 UTC"}  # these open at the small markets' time 0
each_recipe = pytest.mark.parametrize("name", [name for name in BLOCKS if name not in ON_FILES])


def at(seconds, *args, **options):
    return book(seconds * 1000, *args, **options)


def touch(seconds, bid_size, ask_size, trade=None):
    return seconds * 1000, [(100, bid_size)], [(101, ask_size)], trade


def play(view, events, strategy, *, load=None, **options):
    return run(view.events(events), policy=strategy, load=HOURS | (load or {}), **options)


def trades(view, result):
    """The strategy's own fills as (seconds, signed lots, price), mirrored back if the case was."""
    return [
        (ms / 1000, qty if view.side(side) == "buy" else -qty, view.price(price))
        for ms, order, side, qty, price in rows_of(result.fills(0), "ts order_id side qty price")
        if order is not None
    ]


def quotes(view, result):
    """The prices of the orders sent at each second, in order, with the asks' negative."""
    sent = {}
    for ms, side, price in rows_of(result.orders(0), "ts_sent side price"):
        sent.setdefault(ms / 1000, []).append(view.price(price) * (1 if view.side(side) == "buy" else -1))
    return {seconds: sorted(prices) for seconds, prices in sent.items()}


def rerun(name, **changes):
    """Repeats the backtest of a recipe's block with other arguments."""
    return fxt.backtest(**arguments_of(name) | changes)


@functools.cache
def arguments_of(name):
    with mock.patch.object(fxt, "backtest", wraps=fxt.backtest) as backtest:
        names_of.__wrapped__(name)
    return {"data": backtest.call_args.args[0], **backtest.call_args.kwargs}


def test_there_are_twelve_short_recipes():
    sections = re.split(r"^## ", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    assert [section.count("```python") for section in sections] == [1] * 12
    assert len(BLOCKS) == 12
    for name, block in BLOCKS.items():
        assert len(block.splitlines()) < 40, name
        assert max(map(len, block.splitlines())) <= 120, name
        assert block.count("print(") == 1, name


@each_recipe
def test_every_row_trades_and_pays_fees(name):
    summary = names_of(name)["result"].summary
    assert len(summary) > 1
    assert min(summary["n_trades"].to_pylist()) > 0
    assert min(summary["total_fees_usd"].to_pylist()) > 0


@each_recipe
def test_python_gives_the_same_fills(name):
    arguments = arguments_of(name)
    short = arguments["data"].split(0.2)[0].split(0.8)[0]
    columns = {key: values[: len(short)] for key, values in arguments.get("columns", {}).items()}
    first_row = {key: values[:1] for key, values in arguments["grid"].items()}
    compiled, plain = (
        rerun(name, data=short, columns=columns, grid=first_row, compile=flag).fills(0) for flag in (True, False)
    )
    assert len(compiled) > 1
    assert compiled == plain


@each_recipe
def test_the_device_gives_the_summary_of_the_cpu(name, device):
    ours, cpu = (rerun(name, device=where).summary for where in (device, "cpu"))
    np.testing.assert_equal(ours.to_pydict(), cpu.to_pydict())


def test_a_forecast_trades_only_when_it_covers_its_cost(view):
    # A tick is worth 10 and the two fees 5, so the cost is the spread + 0.5, and twice that is needed.
    steps = [(1, 3.0), (2, 4.9), (1, 3.1), (1, 0.1), (1, -0.1), (1, -3.1), (2, 5.1), (1, 0), (1, 0)]
    events = [at(k, spread=spread) for k, (spread, _) in enumerate(steps)]
    columns = {"forecast": view.sign * np.array([forecast for _, forecast in steps])}
    result = play(view, events, recipe("Forecast", margin=2, fee=2.5), columns=columns, load={"multiplier": 10})
    assert trades(view, result) == [(2, 1, 101), (4, -1, 100), (5, -1, 100), (6, 2, 102), (7, -1, 100)]


def test_a_forecast_does_not_chase_the_price(view):
    events, columns = [at(0), at(1, 101), at(5, 101)], {"forecast": view.sign * np.array([9.0, 0, 0])}
    assert trades(view, play(view, events, recipe("Forecast"), columns=columns, latency_ns="2s")) == []


@pytest.mark.parametrize("name", ["Forecast", "Network"])
def test_a_fitted_recipe_does_not_see_the_future(name, monkeypatch):
    """Its forecasts stay as they were when the market's end is replaced."""
    names, table = names_of(name), fxt.synthetic(100_000).to_arrow().to_pandas()
    changed = [column for column in table if column == "size" or "_sz_" in column]
    table.loc[90_000:, changed] += 7
    table.loc[90_000:, [column for column in table if column == "price" or "_px_" in column]] += 5
    other = fxt.load(table, tick_size=0.25, multiplier=50, hours="CME equity")
    monkeypatch.setattr(fxt, "synthetic", lambda _: other)
    again = names_of.__wrapped__(name)
    if name == "Network":
        assert np.array_equal(again["OUTPUT"], names["OUTPUT"])
    else:
        same = again["columns"]["forecast"] == names["columns"]["forecast"]
        assert same[:-10_000].all() and not same[-10_000:].all()


def stops(**params):
    wide = {"move": 2, "trail": 1000, "max_seconds": 1000, "cooldown": 20, "daily_loss": 1000}
    return recipe("Stops", **wide | params)


def test_a_trailing_stop_follows_the_best_price_and_then_cools_down(view):
    bids = {0: 100, 1: 101, 2: 102, 3: 110, 4: 108, 5: 107, 6: 107, 24: 107, 25: 107, 26: 106, 27: 106}
    result = play(view, [at(*pair) for pair in bids.items()], stops(trail=3))
    # The second trade is 1.5 down at worst, and would stop at once if it remembered the first one's best.
    assert trades(view, result) == [(2, 1, 103), (5, -1, 107), (25, 1, 108)]


def test_a_bounce_does_not_call_off_a_stop(view):
    # The first exit meets a crossed book and is rejected.
    events = [at(0), at(1, 102), at(3, 110), at(4, 107), at(4.1, 107, spread=-1), at(6, 110), at(9, 110)]
    assert trades(view, play(view, events, stops(trail=3), latency_ns="500ms")) == [(1.5, 1, 103), (6.5, -1, 110)]


def test_a_time_stop_needs_no_event(view):
    result = play(view, [at(0), at(1, 102), at(100, 102)], stops(max_seconds=30), latency_ns="500ms")
    assert trades(view, result) == [(1.5, 1, 103), (32, -1, 102)]


def test_the_daily_loss_limit_ends_the_day_and_no_other(view):
    # The day is 4.5 down at 98 and 5.5 at 97. The exit gets 110, which is a profit, and still the day is over.
    day = [(0, 100), (1, 102), (3, 98), (4, 97), (4.1, 110), (50, 120), (60, 120)]
    events = [at(start + seconds, bid) for start in (0, 86_400) for seconds, bid in day]
    result = play(view, events, stops(daily_loss=5), latency_ns="500ms")
    assert trades(view, result) == [(1.5, 1, 103), (4.5, -1, 110), (86_401.5, 1, 103), (86_404.5, -1, 110)]


def test_reversion_fades_the_vwap_of_its_window(view):
    events = [
        at(0, 90),
        at(1, 90, trade=("sell", 90, 50)),  # out of the window from 11 s
        at(8, 100, trade=("sell", 100, 3)),
        at(9, 103, trade=("buy", 104, 1)),  # the window is not yet whole
        at(12, 103),  # the VWAP is (3 * 100 + 104) / 4 = 101, and the mid 2.5 above
        at(13, 104),
        at(14, 101),
        at(15, 100),
        at(16, 97),
        at(30, 97),  # no trades, so no VWAP
        at(31, 97),
    ]
    result = play(view, events, recipe("VwapReversion", window=10, band=3))
    assert trades(view, result) == [(13, -1, 104), (15, 1, 101), (16, 1, 98), (30, -1, 97)]


def test_a_breakout_enters_once_and_stops_at_the_other_side(view):
    events = [
        at(0, 100),
        at(3, 103),
        at(6, 98),
        at(9, 100),  # the range is 98 to 104
        at(12, 103, trade=("buy", 104, 1)),
        at(13, 105, trade=("buy", 105, 1)),
        at(16, 107, trade=("buy", 108, 1)),
        at(17, 98, trade=("sell", 98, 1)),
        at(18, 96, trade=("sell", 97, 1)),
        at(21, 96),
        at(25, 110, trade=("buy", 111, 1)),
        at(26, 90, trade=("sell", 90, 1)),
        at(30, 90),
    ]
    result = play(view, events, recipe("Breakout", range_seconds=10), latency_ns="1s")
    assert trades(view, result) == [(13, 2, 106), (18, -2, 96)]
    assert rows_of(result.orders(0), "ts_sent") == [(10_000,), (10_000,)]


def test_a_grid_moves_only_the_orders_that_it_must(view):
    events = [at(0, 100), at(1, 101), at(2, 101, trade=("sell", 100, 1)), at(3, 101)]
    result = play(view, events, recipe("GridMaker", half_spread=1, step=2, skew=2, levels=3))
    assert trades(view, result) == [(2, 1, 100)]
    assert quotes(view, result) == {
        0: [-106, -104, -102, 94, 96, 98],  # outside 100.5 ± 1
        1: [-108, 100],  # outside 101.5 ± 1
        2: [-102, 94],  # the lot leans the centre to 99.5, and the asks stop at the touch
    }


def test_glft_quotes_at_the_depths_of_the_formula(view):
    gamma, a, k, halflife = 0.1, 0.5, 0.3, 40
    seconds, bids = np.array([0, 10, 25, 40, 42]), np.array([1000, 1020, 1005, 1030, 1000])
    events = [at(*pair) for pair in zip(seconds.tolist(), bids.tolist(), strict=True)]
    result = play(view, [*events, at(42.5, 1000)], recipe("GlftMaker", gamma=gamma, a=a, k=k, halflife=halflife))

    def expected(last, position):
        weights = 2.0 ** ((seconds[1 : last + 1] - seconds[last]) / halflife)
        variance = weights @ np.diff(bids)[:last] ** 2 / (weights @ np.diff(seconds)[:last])
        # Equations 4.6 and 4.7 of Guéant's "Optimal market making" for one lot, from hftbacktest's tutorial.
        root = np.sqrt(gamma * variance / (2 * a * k) * (1 + gamma / k) ** (k / gamma + 1))
        below, above = np.log1p(gamma / k) / gamma + np.array([2 * position + 1, 1 - 2 * position]) / 2 * root
        return [-max(np.ceil(bids[last] + 0.5 + above), bids[last] + 1), np.floor(bids[last] + 0.5 - below)]

    assert trades(view, result) == [(42, 1, expected(3, 0)[1])]
    assert quotes(view, result) == {40: expected(3, 0), 42: expected(4, 1)}


@pytest.mark.parametrize(("ahead", "fills"), [(5, [(3, 1, 100)]), (6, [])])
def test_a_maker_stays_on_a_thin_side_only_near_the_front(view, ahead, fills):
    events = [touch(0, ahead, ahead), touch(1, 20, 20), touch(2, 20, 80), touch(3, 20, 80, ("sell", 100, 7))]
    result = play(view, [*events, touch(4, 1, 80)], recipe("QueueMaker", share=0.4, front=5))
    assert trades(view, result) == fills
    assert quotes(view, result) == {0: [-101, 100]}  # it does not join a thin side, even of one lot


def test_a_twap_keeps_to_the_clock(view):
    twap = recipe("Twap", lots=10 * view.sign, start=10, duration=100, slices=3)
    times, lots, _ = zip(*trades(view, play(view, [at(0), at(500)], twap)), strict=True)
    assert times == pytest.approx([10, 10 + 100 / 3, 10 + 200 / 3], abs=2e-9)
    assert lots == (3, 4, 3)


def test_a_twap_makes_up_a_short_slice(view):
    twap = recipe("Twap", lots=10 * view.sign, start=10, duration=20, slices=2)
    result = play(view, [at(0, size=2), at(15, 101), at(50, 101)], twap, latency_ns="1s")
    assert trades(view, result) == [(11, 2, 101), (16, 3, 102), (21, 5, 102)]


def test_the_network_trades_on_what_numpy_computes():
    random = np.random.default_rng(1)
    hidden, output, sizes = random.normal(size=(8, 3)), random.normal(size=8), random.integers(5, 50, (300, 2, 3))
    # The prices move on at each event, so that the lots taken are never missed.
    prices = 10 * np.arange(300)[:, None, None] + [[100, 99, 98], [101, 102, 103]]
    events = [(ms, *sides, None) for ms, sides in enumerate(np.stack([prices, sizes], axis=-1).tolist())]
    forecasts = np.maximum((sizes[:, 0] - sizes[:, 1]) / sizes.sum(axis=1) @ hidden.T, 0) @ output
    position, expected = 0, []
    for ms, forecast in enumerate(forecasts):
        wanted = np.sign(forecast) if abs(forecast) > 0.5 else 0 if forecast * position < -0.25 else position
        if wanted != position:
            expected.append((ms, position := wanted))
    network = recipe("Network", hidden=hidden, output=output, entry=0.5)
    fills = fxt.backtest(market(events), policy=network, latency_ns=0, fee_per_lot=0).fills(0)
    assert {position for _, position in expected} == {-1, 0, 1}
    assert [(ms, lots) for ms, order, lots in rows_of(fills, "ts order_id position") if order is not None] == expected
