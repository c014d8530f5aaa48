"""Result.overfit, against numpy and scipy, and on markets whose edge is known."""

import numpy as np
import pytest
from overfit_reference import brute_force, deflated, traded_enough
from scipy import stats

import fxt
from fxt._report.evidence import Evidence, overfit_of

FREE = {"fee_per_lot": 0, "latency_ns": 0}


def grid(side):
    return {"threshold": np.linspace(0.05, 0.5, side), "exit_threshold": np.linspace(0, 0.3, side)}


def test_pbo_equals_brute_force_with_ties_idle_rows_and_uneven_blocks():
    pnl = np.random.default_rng(0).normal(size=(600, 21))
    pnl[5::7], pnl[520:] = 0, pnl[:80]
    overfit = overfit_of(pnl, 0, 100)
    assert (overfit["pbo"], overfit["loss_probability"]) == pytest.approx(brute_force(pnl), abs=1e-12)


def test_a_result_is_judged_by_its_best_row_and_its_periods():
    result = fxt.backtest(fxt.synthetic(60_000), fxt.imbalance, grid=grid(3), **FREE)
    overfit, pnl = result.overfit(), result.periods[result.best()]
    assert (overfit["row"], overfit["n_backtests"], overfit["n_periods"]) == (result.best(), 9, 64)
    assert 1 < overfit["n_trials"] <= 9
    enough = traded_enough(result.summary)
    assert 1 < enough.sum() < 9
    expected = pytest.approx(brute_force(result.periods[enough]), abs=1e-12)
    assert (overfit["pbo"], overfit["loss_probability"]) == expected
    assert Evidence.of_result(result, None).overfit == overfit

    sharpe, skew, kurtosis = pnl.mean() / pnl.std(ddof=1), stats.skew(pnl), stats.kurtosis(pnl, fisher=False)
    assert [overfit[key] for key in ("sharpe", "skew", "kurtosis")] == pytest.approx([sharpe, skew, kurtosis])
    assert overfit["deflated_sharpe"] == pytest.approx(deflated(pnl, overfit["n_trials"])[2])


def test_markets_without_an_edge_are_rarely_called_significant():
    markets = (fxt.synthetic(8000, days=20, seed=seed, edge=0) for seed in range(40))
    results = [fxt.backtest(data, fxt.imbalance, grid=grid(32), **FREE) for data in markets]
    verdicts = [result.overfit() for result in results]
    assert sum(verdict["deflated_sharpe"] is not None for verdict in verdicts) >= 30
    assert sum(verdict["significant"] for verdict in verdicts) <= 2

    # The spread alone sinks those rows. With a coin for each day's sign they are as alike, and break even.
    dice, fair = np.random.default_rng(0), []
    for result in results:
        pnl = result.periods[result.summary["n_trades"].to_numpy() >= 30] * dice.choice([-1, 1], 20)
        fair.append(overfit_of(pnl, int(np.argmax(pnl.mean(axis=1) / pnl.std(axis=1))), 30))
    assert sum(verdict["sharpe"] > 0 for verdict in fair) >= 25
    assert sum(verdict["significant"] for verdict in fair) <= 2


def test_an_edge_is_found_with_enough_days():
    data = fxt.synthetic(300_000, days=60)
    overfit = fxt.backtest(data, fxt.imbalance, grid=grid(8), **FREE).overfit()
    assert overfit["significant"]
    assert overfit["deflated_sharpe"] > 0.95 and overfit["pbo"] < 0.2


def test_too_little_data_gives_a_reason_and_no_number():
    overfit = fxt.backtest(fxt.synthetic(300, days=1), fxt.imbalance, grid={"threshold": [0.5, 0.6]}, **FREE).overfit()
    assert [overfit[key] for key in ("deflated_sharpe", "pbo", "n_trials", "significant")] == [None, None, None, False]
    assert "too little data" in overfit["reason"]


@pytest.mark.parametrize("copies", [1, 3])
def test_rows_that_do_not_differ_are_one_trial_and_have_no_pbo(copies):
    overfit = fxt.backtest(fxt.synthetic(10_000), fxt.imbalance, n_parallel=copies, **FREE).overfit()
    assert (overfit["n_trials"], overfit["luck_sharpe"], overfit["pbo"]) == (1, 0, None)
    assert overfit["deflated_sharpe"] is not None and "differ" in overfit["reason"]


def test_a_low_pbo_comes_with_a_caution_unless_it_is_good_news():
    noise, means = np.random.default_rng(0).normal(size=(5, 32)), np.array([[0], [-3], [-6], [-9], [-12]])
    assert overfit_of(noise + means + 2, 0, 100)["caution"] is None
    assert "this row makes no money" in overfit_of(noise + means + 2, 1, 100)["caution"]
    losers = overfit_of(noise + means - 2, 0, 100)
    assert losers["pbo"] < 0.01 and "no backtest makes money" in losers["caution"]
    windfall = noise + np.array([[-3], [-1], [-9], [-12], [-15]])
    windfall[0, :2] = 60  # so the first row is picked only on the halves that have its one gain
    pbo, loss = brute_force(windfall)
    assert pbo < 0.1 < 0.9 < loss and windfall[0].sum() > 0
    assert "mostly loses on the other" in overfit_of(windfall, 0, 100)["caution"]


def test_rows_that_traded_too_little_are_trials_but_are_never_picked():
    pnl = np.random.default_rng(0).normal(-0.3, size=(6, 32))
    pnl[[1, 4]] = 0.01 + np.abs(pnl[[1, 4]]) / 1000  # one position, held throughout, that never loses
    everyone, overfit = overfit_of(pnl, 0, 100), overfit_of(pnl, 0, 100, excluded=[1, 4])
    assert (overfit["pbo"], overfit["loss_probability"]) == pytest.approx(brute_force(pnl[[0, 2, 3, 5]]), abs=1e-12)
    assert everyone["loss_probability"] == 0 and overfit["loss_probability"] > 0.5
    assert (overfit["n_trials"], overfit["deflated_sharpe"]) == (everyone["n_trials"], everyone["deflated_sharpe"])
    alone = overfit_of(pnl, 0, 100, excluded=range(1, 6))
    assert alone["pbo"] is None and "two backtests that traded enough" in alone["reason"]
    with pytest.raises(fxt.SettingError, match="from 0 to 5"):
        overfit_of(pnl, 0, 100, excluded=[6])


def test_a_row_without_pnl_on_a_half_is_not_picked_there():
    """The second has one gain. On halves with it, it is picked and then makes nothing. On the rest the loser is."""
    pnl = np.array([-1 - np.arange(16) / 100, np.eye(16)[0]])
    assert overfit_of(pnl, 0, 100)["loss_probability"] == 1
