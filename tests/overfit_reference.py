"""The statistics of overfitting, in numpy and scipy."""

import itertools

import numpy as np
from scipy import stats


def brute_force(pnl):
    """PBO and the probability of a loss, by every way to choose 8 of 16 blocks. An idle row is picked last."""
    rows, periods = pnl.shape
    block = np.searchsorted(np.arange(1, 17) * periods // 16, np.arange(periods), side="right")

    def sharpe(part):
        sd = part.std(axis=1, ddof=1)
        return np.divide(part.mean(axis=1), sd, out=np.zeros(rows), where=sd > 0).round(12)

    halves = [np.isin(block, chosen) for chosen in itertools.combinations(range(16), 8)]
    picks = np.array([np.where(pnl[:, half].any(axis=1), sharpe(pnl[:, half]), -np.inf).argmax() for half in halves])
    later = np.array([sharpe(pnl[:, ~half]) for half in halves])
    share = stats.rankdata(later, axis=1)[np.arange(len(picks)), picks] / (rows + 1)
    return np.mean(np.log(share / (1 - share)) <= 0), np.mean(later[np.arange(len(picks)), picks] <= 0)


def deflated(pnl, trials):
    """The Sharpe ratio of some periods, that of the luckiest trial, and the confidence that the first is better."""
    sharpe, skew, kurtosis = pnl.mean() / pnl.std(ddof=1), stats.skew(pnl), stats.kurtosis(pnl, fisher=False)
    luck = 0
    if trials > 1:
        z = np.dot([1 - np.euler_gamma, np.euler_gamma], stats.norm.isf([1 / trials, 1 / (trials * np.e)]))
        luck = stats.t.isf(stats.norm.sf(z), len(pnl) - 1) / np.sqrt(len(pnl))
    error = np.sqrt(max(1, 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (len(pnl) - 1))
    return sharpe, luck, stats.norm.cdf((sharpe - luck) / error)


def traded_enough(summary):
    trips, orders, fills = (summary[name].to_numpy() for name in ("n_trades", "n_orders", "n_fills"))
    return (trips >= 30) | ((orders >= 60) & (fills >= 60))
