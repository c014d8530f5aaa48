"""fxt.walk_forward over a dict of datasets, against the same steps taken by hand."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
from small_markets import book, market, rows_of

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")
DAY_MS, FIRST = 86_400_000, datetime.date(2024, 1, 2)
COSTS = {"fee_per_lot": {"a": 0.25, "b": 0.1}, "latency_ns": "1ms"}
GRID = {"band": [0.2, 0.5, 0.8], "latency_ns[b]": ["1ms", "15ms"]}
CHOICE = {"by": "total_pnl_usd", "min_trades": 1}


class Each(fxt.Strategy):
    band: float = 0.5

    def on_event(self, m):
        m.target((m.column("gap") > self.band) - (m.column("gap") < -self.band))


class Both(fxt.Strategy):
    band: float = 0.5

    def on_event(self, m):
        gap = m["a"].column("gap") - m["b"].column("gap")
        m["a"].target((gap > self.band) - (gap < -self.band))

    def on_fill(self, m, fill):
        m["b"].target(-m["a"].position)


def traded_on(days, seed, **options):
    """A random walk of 40 events on each of some days, which count from FIRST."""
    rng = np.random.default_rng(seed)
    times = [day * DAY_MS + 10 * k + seed for day in days for k in range(40)]
    bids = 1000 + rng.integers(-3, 4, len(times)).cumsum()
    return market([book(ms, int(bid)) for ms, bid in zip(times, bids, strict=True)], hours="15:00-16:00 UTC", **options)


def gap(view):
    return np.sin(view.to_arrow(["bid_px_00"])["bid_px_00"].to_numpy())


def gaps(views):
    return {name: gap(view) for name, view in views.items()}


def cut(markets, first, end):
    dates = [FIRST + datetime.timedelta(day) for day in (first, end)]
    trades = {
        name: any(dates[0] <= d < dates[1] for d in one.days["date"].to_pylist()) for name, one in markets.items()
    }
    return {name: one.between(*dates) for name, one in markets.items() if trades[name]}


def walk(markets, policy, **options):
    defaults = {"train_days": 3, "test_days": 2, "grid": GRID, "columns": {"gap": gaps(markets)}}
    return fxt.walk_forward(markets, policy=policy, **defaults | COSTS | CHOICE | options)


def spans_of(folds):
    return [tuple((date - FIRST).days for date in row) for row in rows_of(folds, "choice_start test_start test_last")]


@pytest.mark.parametrize(
    ("policy", "spans"),
    [
        (Each(), [(0, 3, 4), (2, 5, 6), (4, 7, 8)]),
        (Both(), [(0, 4, 6), (3, 7, 8)]),  # days 2 and 5 are not counted, and go with the day before
    ],
    ids=["portfolio", "joint"],
)
def test_each_fold_trades_the_best_row_of_the_days_before(policy, spans, device):
    markets = {"a": traded_on([0, 1, 2, 3, 4, 6, 7, 8], 1), "b": traded_on([0, 1, 3, 4, 5, 6, 7, 8], 2)}
    folds, result = walk(markets, policy, device=device)
    assert spans_of(folds) == spans
    fills, equity, parts = [], [0.0], np.zeros(2)
    for line, (first, test, last) in zip(folds.to_pylist(), spans, strict=True):
        past, future = (
            fxt.backtest(views, policy=policy, grid=GRID, columns={"gap": gaps(views)}, **COSTS)
            for views in (cut(markets, first, test), cut(markets, test, last + 1))
        )
        row = past.best(**CHOICE)
        assert line["row"] == row
        fills += rows_of(future.fills(row), "instrument ts side qty price fee_usd")
        equity += list(equity[-1] + future.pnl(row, 0)["equity_usd"].to_numpy())
        parts += future.by_instrument(row)["total_pnl_usd"].to_numpy()
    assert len(fills) > 50
    assert rows_of(result.fills(), "instrument ts side qty price fee_usd") == fills
    assert result.pnl(0, 0)["equity_usd"].to_pylist() == pytest.approx(equity[1:])
    assert result.by_instrument(0)["total_pnl_usd"].to_pylist() == pytest.approx(parts)
    line = result.summary.to_pylist()[0]
    assert [line["total_pnl_usd"], result.periods.sum()] == pytest.approx([equity[-1]] * 2)
    assert line["max_drawdown_usd"] == pytest.approx(max(np.maximum.accumulate(equity) - equity))
    ids = result.orders()["order_id"].to_pylist()
    assert len(set(ids)) == len(ids)
    assert result.settings()["fee_per_lot"] == COSTS["fee_per_lot"]


@pytest.mark.parametrize("test_days", [1, 2])
def test_a_portfolio_goes_on_without_those_that_do_not_trade(test_days):
    """With one row, and nothing kept overnight, the folds are one backtest of their days."""
    markets = {
        "a": traded_on([0, 1, 2, 4, 5, 7], 1, roll=5 * DAY_MS + 200),
        "b": traded_on([3, 4, 6], 2),
        "gone": traded_on([0], 3),
    }
    options = {"grid": {"latency_ns[b]": ["15ms"]}, "fee_per_lot": {"a": 0.25, "b": 0.1, "gone": 1}}
    result = walk(markets, Each(), train_days=2, test_days=test_days, **options).result
    views, options["fee_per_lot"] = cut(markets, 2, 8), COSTS["fee_per_lot"]
    whole = fxt.backtest(views, policy=Each(), columns={"gap": gaps(views)}, latency_ns="1ms", **options)
    for table in (lambda r: r.summary.drop_columns("cell"), lambda r: r.by_instrument(0)[:2]):
        for ours, theirs in zip(table(result).to_pylist(), table(whole).to_pylist(), strict=True):
            assert ours == pytest.approx({name: theirs[name] for name in ours})
    assert result.fills().drop_columns("order_id") == whole.fills().drop_columns("order_id")
    assert result.pnl(0, 0).to_pydict() == {
        k: pytest.approx(v) if "usd" in k else v for k, v in whole.pnl(0, 0).to_pydict().items()
    }


@pytest.mark.parametrize("compile", [True, False])
def test_an_instrument_that_is_not_named_moves_no_fold(compile):
    markets = {"a": traded_on(range(2, 9), 1), "b": traded_on(range(2, 9), 2)}
    alone = walk(markets, Both())
    among = walk(
        {"x": traded_on([0, 1, 3], 3), **markets}, Both(), fee_per_lot=COSTS["fee_per_lot"] | {"x": 1}, compile=compile
    )
    assert among.folds.to_pylist() == alone.folds.to_pylist()
    assert among.result.fills() == alone.result.fills()


def test_one_in_a_dict_is_that_dataset():
    data, options = traded_on(range(7), 1), {"grid": {"band": GRID["band"]}, "fee_per_lot": 0.25}
    alone = fxt.walk_forward(
        data,
        policy=Each(),
        columns={"gap": gap(data)},
        train_days=3,
        test_days=2,
        latency_ns="1ms",
        **CHOICE,
        **options,
    )
    named = walk({"a": data}, Each(), **options)
    assert named.folds.to_pylist() == alone.folds.to_pylist()
    assert named.result.summary.to_pylist() == alone.result.summary.to_pylist()
    assert named.result.fills().drop_columns("instrument") == alone.result.fills()
    assert named.result.by_instrument(0)["n_fills"] == alone.result.summary["n_fills"]


def days_of(view):
    return [(date - FIRST).days for date in view.days["date"].to_pylist()]


def test_a_fit_sees_only_its_own_days_of_all_or_of_one():
    markets, seen = {"a": traded_on(range(8), 1), "b": traded_on([0, 1, 4, 5, 6, 7], 2)}, []

    def fit_all(train):
        seen.append({name: days_of(view) for name, view in train.items()})
        return gaps

    def fit_one(train):
        seen.append(days_of(train))
        return gap

    options = {"grid": {"band": [0.5]}}
    fixed = walk(markets, Each(), **options).result.fills()
    assert walk(markets, Each(), columns={"gap": fit_all}, **options).result.fills() == fixed
    assert seen == [{"a": [0, 1], "b": [0, 1]}, {"a": [2, 3]}, {"a": [4, 5], "b": [4, 5]}]
    seen.clear()
    assert (
        walk(markets, Each(), columns={"gap": {"a": gap(markets["a"]), "b": fit_one}}, **options).result.fills()
        == fixed
    )
    assert seen == [[0, 1], [4, 5]]


def test_an_instrument_sits_out_until_it_has_been_fitted():
    markets = {"a": traded_on(range(7), 1), "b": traded_on(range(3, 7), 2)}
    alphas = dict.fromkeys(markets, lambda train: lambda view: (1 + gap(view)) / 2)
    result = fxt.walk_forward(markets, alphas, train_days=3, test_days=2, grid={"threshold": [0.5]}, **COSTS).result
    days = {(name, ms // DAY_MS) for name, ms in rows_of(result.fills(), "instrument ts")}
    assert days == {("a", 3), ("a", 4), ("a", 5), ("a", 6), ("b", 5), ("b", 6)}


def test_choices_of_a_column_and_a_timed_table_are_cut_for_each():
    markets = {"a": traded_on(range(5), 1), "b": traded_on(range(5), 2)}
    times = markets["a"].to_arrow(["ts_event"])["ts_event"]
    timed = pa.table({"available_at": times, "gap": gap(markets["a"])})
    for choice, values in (("own", gaps(markets)), ("timed", timed)):
        columns = {"gap": {"own": gaps(markets), "timed": timed}}
        result = walk(markets, Each(), columns=columns, grid={"gap": [choice]}).result
        whole = fxt.backtest(markets, policy=Each(), columns={"gap": values}, **COSTS)
        later = [fill for fill in rows_of(whole.fills(), "ts instrument qty price") if fill[0] > 3 * DAY_MS]
        assert rows_of(result.fills(), "ts instrument qty price") == later != []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"columns": {"gap": {"a": np.zeros(200), "b": np.zeros(200), "c": np.zeros(200)}}}, "for no instrument"),
        ({"columns": {"gap": {"a": np.zeros(200), "b": np.zeros(7)}}}, r'columns\["gap"\]\["b"\] has 7 rows'),
        ({"columns": {"gap": np.zeros(200)}}, "must be a dict by instrument"),
        ({"fee_per_lot": {"a": 1, "b": 1, "c": 1}}, '"c"'),
        ({"train_days": 5}, "none of the data's 5 trading days"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(fxt.Error, match=message):
        walk({"a": traded_on(range(5), 1), "b": traded_on(range(5), 2)}, Each(), **changes)


@pytest.mark.parametrize("policy", [Each(), Both()])
def test_datasets_that_never_overlap_are_refused(policy):
    with pytest.raises(fxt.DataError, match="never overlaps"):
        walk({"a": traded_on(range(5), 1), "b": traded_on(range(5, 9), 2)}, policy)
