"""A market maker that skews its quotes against its inventory, and stops out of a large loss.

    python examples/market_maker.py [MARKET_FILES...]

Without files it runs on the synthetic market, whose results say nothing of a real one.
"""

import sys

import fxt

data = fxt.load(sys.argv[1:]) if sys.argv[1:] else fxt.synthetic(500_000)

# Prices are in ticks. Each lot held moves both quotes down by `skew`, so that selling gets likelier than buying.
maker = fxt.Quote(
    bid="bid - width - skew * position",
    ask="ask + width - skew * position",
    size=1,
    flatten_when="open_pnl_usd < -stop_usd",
    cooldown="60s",
)

# This data does not show our place in the queue, so try a cautious model and a hopeful one.
result = fxt.backtest(
    data,
    policy=maker,
    params={"stop_usd": 100},
    grid={"width": [0, 1], "skew": [0, 0.5], "queue_model": ["risk_averse", "front"]},
    max_lots=3,
    latency_ns="1ms",
    fee_per_lot=1.25,
    maker_fee_per_lot=0.25,
)

print("width  skew  queue_model  round trips  maker share    net P&L")
for row in result.summary.to_pylist():
    print(
        f"{row['width']:5g} {row['skew']:5g}  {row['queue_model']:11} {row['n_trades']:12,}"
        f" {row['maker_share'] or 0:12.0%} {row['total_pnl_usd']:10,.2f}"
    )
