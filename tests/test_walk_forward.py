"""fxt.walk_forward, against the same steps taken by hand."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from small_markets import days

import fxt

DAY = 1500
SETTINGS = {"fee_per_lot": 0.25, "latency_ns": "1ms"}
GRID = {"threshold": [0.1, 0.2, 0.3, 0.4], "exit_threshold": [0, 0.1]}


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(9 * DAY, days=9)


def lean(view):
    book = view.to_arrow(["bid_sz_00", "ask_sz_00"]).to_pandas()
    return (book["bid_sz_00"] / (book["bid_sz_00"] + book["ask_sz_00"])).to_numpy()


def walk(data, alphas, **options):
    defaults = {"train_days": 4, "test_days": 2, "grid": GRID, "min_trades": 1}
    return fxt.walk_forward(data, alphas, **defaults | SETTINGS | options)


def test_each_fold_trades_the_best_row_of_the_days_before(data, device):
    options = {"n_parallel": 2, "latency_jitter_ns": "20ms", "device": device}
    folds, result = walk(data, fxt.imbalance, by="total_pnl_usd", **options)
    trades, equity = [], [0.0]
    for line, (first, test, end) in zip(folds.to_pylist(), [(0, 4, 6), (2, 6, 8), (4, 8, 9)], strict=True):
        past, future = (
            fxt.backtest(days(data, *span), fxt.imbalance, grid=GRID, **SETTINGS | options)
            for span in ((first, test), (test, end))
        )
        row = past.best("total_pnl_usd", 1)
        assert (line["row"], line["score"]) == (row, past.summary["total_pnl_usd"][row].as_py())
        assert line.items() >= future.summary.to_pylist()[row].items()
        dates = [line[name] for name in ("train_start", "choice_start", "test_start", "test_last")]
        assert dates == data.days["date"].take([first, first, test, end - 1]).to_pylist()
        trades.append(future.trades(row))
        equity += list(equity[-1] + future.pnl(row, 0)["equity_usd"].to_numpy())

    assert len(set(folds["row"].to_pylist())) > 1
    assert result.trades() == pa.concat_tables(trades)
    assert result.pnl(points=0)["equity_usd"].to_pylist() == pytest.approx(equity[1:])
    pnl, (summary,) = result.trades()["pnl_usd"].to_numpy(), result.summary.to_pylist()
    assert (summary["total_pnl_usd"], result.periods.sum()) == pytest.approx((pnl.sum(), pnl.sum()))
    assert summary["t_stat"] == pytest.approx(pnl.mean() / pnl.std(ddof=1) * np.sqrt(len(pnl)))
    assert summary["max_drawdown_usd"] == pytest.approx(max(np.maximum.accumulate(equity) - equity))
    assert (result.settings()["fee_per_lot"], result.settings()["threshold"]) == (0.25, None)


@pytest.mark.parametrize("alphas", [fxt.imbalance, lambda train: lambda view: lean(view) * lean(train).mean() * 1.5])
def test_changing_a_test_span_changes_no_choice_up_to_it(data, alphas):
    other = fxt.synthetic(9 * DAY, days=9, seed=5, edge=0).to_arrow()
    changed = fxt.load(pa.concat_tables([data.to_arrow()[: 6 * DAY], other[6 * DAY :]]))
    before, after = walk(data, alphas).folds, walk(changed, alphas).folds
    assert before[:1] == after[:1]
    assert before.select(["row", "score"])[:2] == after.select(["row", "score"])[:2]
    assert before["total_pnl_usd"][1] != after["total_pnl_usd"][1]
    assert before["score"][2] != after["score"][2]


def test_a_fit_sees_neither_the_days_of_the_choice_nor_the_test(data):
    dates, seen = data.days["date"].to_pylist(), []

    def note(step, view):
        seen.append((step, [dates.index(date) for date in view.days["date"].to_pylist()]))

    def fit(train):
        note("fit", train)
        return lambda view: note("predict", view) or lean(view)

    walk(data, fit, train_days=5, test_days=3, validation_days=2)
    assert seen == [
        *[("fit", [0, 1, 2]), ("predict", [3, 4]), ("predict", [5, 6, 7])],
        *[("fit", [3, 4, 5]), ("predict", [6, 7]), ("predict", [8])],
    ]


def test_our_model_is_fitted_on_each_fold_and_never_tested_in_sample(data, recwarn):
    models = []

    def fit(train):
        models.append(fxt.train(train, steps=4, batch_size=8, seq_len=8, horizons=[10, 30]))
        return models[-1]

    grid = {"threshold": [0.001, 0.01]}
    folds, _ = walk(data, fit, train_days=5, test_days=2, grid=grid)
    assert len(models) == 2
    assert not [warning for warning in recwarn if "in-sample" in str(warning.message)]
    alone = fxt.backtest(days(data, 7, 9), models[1], grid=grid, **SETTINGS)
    assert folds["total_pnl_usd"][1] == alone.summary["total_pnl_usd"][folds["row"][1].as_py()]


def test_every_form_of_fixed_alphas_and_columns_is_cut_to_its_fold(data):
    values = lean(data)
    expected = walk(data, lambda train: lean, train_days=8, validation_days=4).folds.drop_columns("train_start")
    last = days(data, 4, 9)
    tail = values[4 * DAY :]
    stream = pa.table({"alpha": tail}).to_reader()
    pl = pytest.importorskip("polars")
    for alphas in (tail, list(tail), pd.Series(tail), pl.DataFrame({"a": tail}), stream, fxt.Signal(tail[:, None])):
        grid = {name: iter(axis) for name, axis in GRID.items()}
        assert walk(last, alphas, grid=grid).folds.drop_columns("train_start") == expected

    policy, grid = fxt.Target("where(lean > level, 1, 0)"), {"level": [0.6, 0.8]}
    by_alpha = walk(data, values, policy=fxt.Target("where(alpha[0] > level, 1, 0)"), grid=grid).result.fills()
    for columns in ({"lean": values.astype("f4")}, pd.DataFrame({"lean": values.astype("f4")})):
        assert walk(data, None, policy=policy, grid=grid, columns=columns).result.fills() == by_alpha


def timed_rows(data):
    return pa.table({"available_at": data.to_arrow(["ts_recv"])[0], "alpha": lean(data)})[::50]


def test_timed_rows_serve_every_fold(data):
    timed = timed_rows(data)
    folds = walk(data, timed).folds
    alone = fxt.backtest(days(data, 8, 9), timed, grid=GRID, **SETTINGS).summary
    assert folds["total_pnl_usd"][2] == alone["total_pnl_usd"][folds["row"][2].as_py()]
    assert pc.min(folds["n_trades"]).as_py() > 0


def test_timed_rows_in_any_form_give_the_walk_of_their_values_at_each_event(data, tmp_path):
    """The sixth and seventh days have no rows, and do not trade the last row of the fifth."""
    events = np.r_[25 : 5 * DAY : 50, 7 * DAY + 25 : 9 * DAY : 50]
    times = pd.to_datetime(data.to_arrow(["ts_recv"])[0].to_pandas())
    events = np.searchsorted(times, times[events])
    frame = pd.DataFrame({"available_at": times[events].array, "alpha": lean(data)[events]})
    held = frame["alpha"].set_axis(events).reindex(range(len(data))).groupby(np.arange(len(data)) // DAY).ffill()
    options = {"test_days": 1, "decision_stride": 2}
    expected = walk(data, held.to_numpy(), **options).folds
    assert [trades > 0 for trades in expected["n_trades"].to_pylist()] == [True, False, False, True, True]

    text = frame.assign(available_at=[time.isoformat() for time in frame["available_at"]]).sample(
        frac=1, random_state=0
    )
    text.rename(columns=str.title).to_csv(tmp_path / "alphas.csv", index=False)
    pl = pytest.importorskip("polars")
    for rows in (frame.set_index("available_at")["alpha"], pl.DataFrame(text.to_dict("list")), tmp_path / "alphas.csv"):
        with pytest.warns(fxt.FxtWarning, match="falls on the days tested"):
            assert walk(data, rows, **options).folds == expected


def test_a_timed_row_is_read_no_more_often_in_a_longer_walk(monkeypatch):
    read, stream = [], fxt._inputs.Inputs.stream
    monkeypatch.setattr(fxt._inputs.Inputs, "stream", lambda *given: read.append(len(given[1])) or stream(*given))
    data = fxt.synthetic(40 * 500, days=40)
    timed = timed_rows(data)
    policy = fxt.Target("where(lean > 0.5, intent[0], 0)")
    walk(data, timed, policy=policy, columns=timed.rename_columns(["available_at", "lean"]), train_days=2, test_days=1)
    # Each of two inputs is aligned, twice chosen on and once tested, with two rows to spare in each span.
    assert 2 * len(timed) < sum(read) <= 2 * (4 * len(timed) + 2 * 2 * 38)


def test_a_roll_within_a_date_does_not_add_a_day():
    start = pd.Timestamp("2024-03-05 15:00", tz="UTC")
    hours_and_contracts = [(0, 1), (1, 1), (24, 1), (25, 2), (48, 2), (49, 3), (72, 3), (73, 3)]
    book = {"symbol": "ES.c.0", "bid_px_00": 5000.0, "ask_px_00": 5000.25, "bid_sz_00": 9, "ask_sz_00": 9}
    rows = [{"ts_event": start + pd.Timedelta(hours=h), "instrument_id": id, **book} for h, id in hours_and_contracts]
    data = fxt.load(pd.DataFrame(rows), multiplier=50)
    assert len(data.days) == 6
    folds, _ = walk(data, np.full(8, 0.9), train_days=2, test_days=1)
    spans = zip(folds["train_start"].to_pylist(), folds["test_start"].to_pylist(), strict=True)
    assert [(train.day, test.day) for train, test in spans] == [(5, 7), (6, 8)]


def unreached(train):
    pytest.fail("the fit ran before the call was checked")


@pytest.mark.parametrize(
    ("alphas", "options", "message"),
    [
        (fxt.imbalance, {"train_days": 9}, "none of the data's 9 trading days"),
        (fxt.imbalance, {"test_days": 0}, "at least 1"),
        (fxt.imbalance, {"test_days": 1.5}, "test_days must be a whole number"),
        (fxt.imbalance, {"validation_days": 1}, "no effect"),
        (np.zeros(4 * DAY), {}, "6,000 rows, and the data 13,500 events"),
        (unreached, {"train_days": 1}, "some of its 1 train_days"),
        (unreached, {"by": "t_stats"}, "t_stat"),
        (unreached, {"grid": {"treshold": [0.1]}}, "threshold"),
        (unreached, {"policy": fxt.Quote(1, 2)}, "prices are in ticks"),
        (lambda train: None, {}, "returned None"),
        (lean, {}, "returned an ndarray.*lambda train: function"),
        (np.r_[np.zeros(9 * DAY - 1), 2], {}, "in the span from 2024-.*row 1499 is 2"),
    ],
)
def test_a_wrong_call_is_refused(data, alphas, options, message):
    with pytest.raises(fxt.Error, match=message):
        walk(data, alphas, **options)
