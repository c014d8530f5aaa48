"""A user's file of strategies, and a market to run them on."""

import runpy

import fxt

SOURCE = """\
import fxt


class Bands(fxt.Strategy):
    rate: float = 0.01
    threshold: float = 0.25

    def on_day(self, m):
        self.fair = m.mid

    def on_event(self, m):
        self.fair += self.rate * (m.mid - self.fair)
        if m.mid < self.fair - self.threshold:
            m.target(1)
        elif m.mid > self.fair:
            m.target(0)


class Ladder(fxt.Strategy):
    levels: int = 2

    def on_event(self, m):
        for k in range(self.levels):
            m.quote_bid(m.bid - k * m.tick_size, 1)
            m.quote_ask(m.ask + k * m.tick_size, 1)
"""
MARKET = {"events": 3000, "days": 2}
SETTINGS = {"fee_per_lot": 1.25, "latency_ns": "1ms", "device": "cpu"}
BASE = {"synthetic": MARKET, **SETTINGS}
GRID = {"rate": [0.002, 0.02], "threshold": [0.1, 0.3]}


def write_strategies(folder, source=SOURCE):
    """Writes bands.py, and returns its names."""
    folder.mkdir(exist_ok=True)
    (folder / "bands.py").write_text(source)
    return runpy.run_path(str(folder / "bands.py"))


def backtest(policy, **options):
    return fxt.backtest(fxt.synthetic(**MARKET), policy=policy, **SETTINGS | options)


def figures(summary):
    """Each row's statistics, of which no two rows may have the same."""
    rows = summary.select(["total_pnl_usd", "total_fees_usd", "max_drawdown_usd", "n_fills"]).to_pylist()
    assert all(row["n_fills"] > 0 and rows.count(row) == 1 for row in rows)
    return rows
