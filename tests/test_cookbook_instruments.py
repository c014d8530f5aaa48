"""The recipes of docs/cookbook.md that trade several instruments: on their files, on synthetic ones, and by hand."""

import itertools
from unittest import mock

import numpy as np
import pytest
from small_markets import book, market, rows_of

import fxt
from bench.recipes import ON_FILES, names_of, recipe

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
FOLDERS = {"Hedged": "binance", "LeadLag": "dbn", "Fade": "dbn"}


@pytest.fixture(params=["real", "synthetic"])
def call(request, name, monkeypatch):
    """Runs a block, and returns its result and the arguments of its backtest."""
    if request.param == "real":
        monkeypatch.chdir(request.getfixturevalue("market_data") / FOLDERS[name])
    else:
        made = (fxt.synthetic(6000, days=2, seed=seed) for seed in itertools.count())
        monkeypatch.setattr(fxt, "load", lambda files: next(made))
        monkeypatch.setattr(fxt, "load_many", lambda file, names: dict(zip(names, made, strict=False)))
    with mock.patch.object(fxt, "backtest", wraps=fxt.backtest) as backtest:
        result = names_of.__wrapped__(name)["result"]
    return result, {"data": backtest.call_args.args[0], **backtest.call_args.kwargs}


@pytest.mark.parametrize("name", ON_FILES)
def test_a_recipe_trades_alike_on_the_device_and_as_python(name, call, device):
    result, arguments = call
    assert min(result.summary["n_trades"].to_pylist()[:2]) > 0
    np.testing.assert_equal(fxt.backtest(**arguments, device=device).summary.to_pydict(), result.summary.to_pydict())
    traded = [part for part, count in rows_of(result.by_instrument(0), "instrument n_fills") if count]
    assert traded == [part for part in arguments["data"] if part != "leader"]

    arguments["data"] = {part: data.split(0.2)[0] for part, data in arguments["data"].items()}
    arguments["grid"] = {key: values[:1] for key, values in arguments["grid"].items()}
    compiled, python = (fxt.backtest(**arguments, compile=flag).fills(0) for flag in (True, False))
    assert len(compiled) > 1
    assert compiled == python


def trades(view, markets, strategy, **options):
    """The strategy's own fills as (ms, instrument, signed lots, price), mirrored back if the case was."""
    data = {name: market(view.events(events), hours="15:00-16:00 UTC", **load) for name, events, load in markets}
    result = fxt.backtest(data, policy=strategy, fee_per_lot=0, latency_ns="1ms", **options)
    return [
        (ms, name, qty if view.side(side) == "buy" else -qty, view.price(price))
        for ms, name, order, side, qty, price in rows_of(result.fills(0), "ts instrument order_id side qty price")
        if order is not None
    ]


def test_a_perpetual_is_quoted_around_spot_and_hedged_in_its_lots(view):
    # The gap starts at 10 and hardly moves. So fair is 10,002 once spot has risen, and 2.5 bps below that is 9,999.5.
    perp = [book(0, 9990, spread=20), book(20, 9990, spread=20, trade=("sell", 9990, 2)), book(50, 9990, spread=20)]
    spot = [book(0, 9989, spread=2), book(10, 9991, spread=2), book(50, 9991, spread=2)]
    markets = [("perp", perp, {}), ("spot", spot, {"lot_size": 0.1})]
    strategy = recipe("Hedged", edge_bps=2.5, halflife=1e6)
    assert trades(view, markets, strategy) == [(20, "perp", 2, 9999), (22, "spot", -20, 9991)]


def test_the_laggard_is_taken_only_while_it_is_stale_and_left_on_time(view):
    leader = [book(0), book(1000, 103), book(20_000, 106), book(30_000, 106)]
    laggard = [book(0), book(2000, 103), book(19_900, 106), book(30_000, 106)]
    strategy = recipe("LeadLag", lots=1, move=3)
    markets = [("leader", leader, {}), ("laggard", laggard, {})]
    # At 19.9 s the laggard is itself ahead, and is sold above the leader's mid.
    assert trades(view, markets, strategy) == [
        (1001, "laggard", 1, 101),
        (6002, "laggard", -1, 103),
        (19_901, "laggard", -1, 106),
        (24_902, "laggard", 1, 107),
    ]


def test_each_stock_fades_its_own_move(view):
    dips = [book(0, 10_000), book(10, 9900), book(20, 10_001), book(30, 10_001)]
    flat = [book(0, 9000), book(15, 9000), book(30, 9000)]
    strategy = recipe("Fade", dollars=25_000)
    assert trades(view, [("dips", dips, {}), ("flat", flat, {})], strategy) == [
        (11, "dips", 2, 9901),
        (21, "dips", -2, 10_001),
    ]
