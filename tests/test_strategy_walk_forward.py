"""Strategies in fxt.walk_forward, against the same steps taken by hand."""

import numpy as np
import pyarrow as pa
import pytest
from small_markets import days

import fxt

DAY = 500
SETTINGS = {"fee_per_lot": 0.25, "latency_ns": "1ms"}
GRID = {"band": [0.1, 0.25, 0.5]}
# The first day of the fit, of the choice and of the test, and the day after the test.
FOLDS = [(0, 2, 3, 5), (2, 4, 5, 7)]

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")


class Bands(fxt.Strategy):
    band: float

    def on_start(self, m):
        self.events = 0

    def on_event(self, m):
        self.events += 1
        gap = m.column("gap")
        m.target((gap > self.band) - (gap < -self.band))


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(7 * DAY, days=7)


def lean(view):
    bid, ask = (column.to_numpy().astype(float) for column in view.to_arrow(["bid_sz_00", "ask_sz_00"]))
    return (bid - ask) / (bid + ask)


def fit(train):
    centre = lean(train).mean()
    return lambda view: lean(view) - centre


def walk(data, policy, columns, alphas=None, **options):
    defaults = {"train_days": 3, "test_days": 2, "grid": GRID, "by": "total_pnl_usd", "min_trades": 1}
    return fxt.walk_forward(data, alphas, policy=policy, columns=columns, **defaults | SETTINGS | options)


def by_hand(view, gap):
    return fxt.backtest(view, policy=Bands(), columns={"gap": gap(view)}, grid=GRID, **SETTINGS)


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("fitted", [True, False])
def test_each_fold_trades_the_best_row_with_the_column_of_its_own_fit(data, fitted, compile):
    folds, result = walk(data, Bands(), {"gap": fit if fitted else lean(data)}, compile=compile)
    trades = []
    for line, (first, choice, test, end) in zip(folds.to_pylist(), FOLDS, strict=True):
        gap = fit(days(data, first, choice)) if fitted else lean
        profits = by_hand(days(data, choice if fitted else first, test), gap).summary["total_pnl_usd"].to_pylist()
        row = profits.index(max(profits))
        assert (line["row"], line["score"], line["band"]) == (row, profits[row], GRID["band"][row])
        trades.append(by_hand(days(data, test, end), gap).trades(row))
    assert all(trades) and result.trades() == pa.concat_tables(trades)


def test_a_fit_sees_no_day_that_is_chosen_or_tested_on(data):
    seen = []
    walk(data, Bands(), {"gap": lambda train: seen.append(train.to_arrow()["ts_event"]) or fit(train)})
    times = data.to_arrow()["ts_event"]
    assert seen == [times[first * DAY : choice * DAY] for first, choice, _, _ in FOLDS]


def test_changing_later_days_changes_no_earlier_order(data):
    other = fxt.synthetic(7 * DAY, days=7, seed=5).to_arrow()
    changed = fxt.load(pa.concat_tables([data.to_arrow()[: 4 * DAY], other[4 * DAY :]]))
    before, after = (walk(market, Bands(), {"gap": fit}).result.orders() for market in (data, changed))
    cut = data.to_arrow()["ts_recv"][4 * DAY - 1].value
    count = int(np.sum(before["ts_sent"].cast(pa.int64()).to_numpy() < cut - 10**9))
    assert count > 10 and before[:count] == after[:count] and before != after


def test_a_grid_chooses_among_fitted_columns(data):
    choices = {"with": fit, "against": lambda train: lambda view: -fit(train)(view)}
    both = walk(data, Bands(band=0.25), {"gap": choices}, grid={"gap": list(choices)}).folds
    alone = {key: walk(data, Bands(), {"gap": choices[key]}, grid={"band": [0.25]}).folds for key in choices}
    for k, line in enumerate(both.to_pylist()):
        best = max(choices, key=lambda key: alone[key]["score"][k].as_py())
        assert (line["gap"], line["total_pnl_usd"]) == (best, alone[best]["total_pnl_usd"][k].as_py())


def test_state_starts_anew_on_each_fold_and_every_order_is_explained(data, tmp_path):
    result = walk(data, Bands(), {"gap": fit}).result
    assert result.states(points=0)["events"].to_pylist() == 2 * list(range(1, 2 * DAY + 1))
    last = result.orders()[-1:].to_pylist()[0]
    decision = result.explain(0, last["order_id"])
    assert decision["state"] == {"events": decision["event"] - 2 * DAY + 1}
    assert decision["text"].startswith("m.target(")
    result.save(tmp_path)
    assert fxt.aggregate(tmp_path)["total_pnl_usd"] == result.summary["total_pnl_usd"]


class Picky(fxt.Strategy):
    """It needs two horizons exactly, and a column that is never 0."""

    def on_event(self, m):
        near, far = m.alpha
        m.target((near > far) * (m.mid > m.ago(m.column("seconds") - 1).mid))


@pytest.mark.parametrize("fitted", [True, False])
def test_what_stands_in_for_a_fit_raises_no_false_alarm(data, fitted):
    def alphas(view):
        return np.column_stack([0.5 + lean(view) / 2, np.full(len(view), 0.5)])

    options = {"grid": {"latency_ns": ["1ms"]}, "validation_days": 1}
    seconds = {"seconds": lambda train: lambda view: np.full(len(view), 600.0)}
    result = walk(data, Picky(), seconds, (lambda train: alphas) if fitted else alphas(data), **options).result
    view = days(data, 3, 7)
    expected = fxt.backtest(view, alphas(view), policy=Picky(), columns={"seconds": [600.0] * len(view)}, **SETTINGS)
    assert len(expected.trades()) > 0 and result.trades() == expected.trades()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("gaps", {}, 'no column "gap"'), ("gap", {"grid": {"bnd": [1]}}, "bnd"), ("gap", {"by": "luck"}, "luck")],
)
def test_a_mistake_does_not_wait_for_a_fit(data, name, options, message):
    with pytest.raises(fxt.SettingError, match=message):
        walk(data, Bands(), {name: lambda train: pytest.fail("it was fitted")}, **options)
