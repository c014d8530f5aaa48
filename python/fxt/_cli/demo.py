"""Sweep a strategy over a synthetic market, and print the verdict on its best backtest."""

import argparse
import inspect
import textwrap
import time

import fxt
from fxt._cli.overview import STATISTICS
from fxt._display import counted, table_text

_EVENTS, _DAYS = 600_000, 30
_FEE_PER_LOT, _LATENCY = 1.25, "1ms"
_GRID = {"entry": [step / 20 for step in range(4, 16)], "rate": [0.005, 0.01, 0.02, 0.05, 0.1]}
_SHOWN_ROWS = 5
_WIDTH = 100


class Imbalance(fxt.Strategy):
    entry: float = 0.5
    rate: float = 0.05

    def on_day(self, m: fxt.Market) -> None:
        self.lean = 0.0

    def on_event(self, m: fxt.Market) -> None:
        bids, asks = m.bid_sz[0], m.ask_sz[0]
        self.lean += self.rate * ((bids - asks) / (bids + asks) - self.lean)
        if abs(self.lean) > self.entry:
            m.target(1 if self.lean > 0 else -1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help='"auto" (the default), "cpu", "cuda" or "cuda:N".')
    parser.add_argument("--report", metavar="FILE", help="Also write the HTML report there. It needs Plotly.")


def execute(options: argparse.Namespace) -> None:
    print("This strategy trades towards the larger side of the book:\n")
    print(textwrap.indent(f"import fxt\n\n{inspect.getsource(Imbalance)}", "    "), flush=True)
    result = _sweep(options.device)
    _show_verdict(result)
    if options.report:
        result.report(options.report)
        print(f"\nWrote {options.report}. Open it in a browser.")
    else:
        print("\nFor this as a page with plots, add --report demo.html")
    print("\nThe synthetic market's edge is stronger than any real market's, so expect less from your own.")
    print("To try it there, save the strategy as imbalance.py and run:\n")
    costs = f"--fee-per-lot {_FEE_PER_LOT} --latency-ns {_LATENCY}"
    print(f"    fxt-backtest run --data FILES --strategy imbalance.py:Imbalance {costs} --out results")
    print("    fxt-backtest report results")


def _sweep(device: str | None) -> fxt.Result:
    from fxt._ranking import rank

    data = fxt.synthetic(_EVENTS, days=_DAYS)
    print(f"Market: {counted(len(data), 'synthetic event')} in {counted(len(data.days), 'day')}")
    print(f"Costs:  ${_FEE_PER_LOT} a lot, and {_LATENCY} to reach the exchange", flush=True)
    start = time.perf_counter()
    result = fxt.backtest(
        data, policy=Imbalance(), grid=_GRID, fee_per_lot=_FEE_PER_LOT, latency_ns=_LATENCY, device=device
    )
    seconds = time.perf_counter() - start
    sizes = " x ".join(f"{len(values)} values of {name}" for name, values in _GRID.items())
    print(f"Sweep:  {sizes} = {counted(len(result), 'backtest')}, in {seconds:.2f} s on {result.placement['device']}")
    best = result.summary.take(rank(result.summary).order[:_SHOWN_ROWS]).select(["cell", *_GRID, *STATISTICS])
    print(f"\nThe best of them:\n\n{table_text(best)}\n")
    return result


def _show_verdict(result: fxt.Result) -> None:
    from fxt._report.evidence import Evidence
    from fxt._report.verdict import findings, verdict

    evidence = Evidence.of_result(result, None)
    print(f"Verdict: {verdict(evidence).headline}\n")
    for label, text in findings(evidence):
        print(textwrap.fill(f"{label}: {text}", _WIDTH, initial_indent="  ", subsequent_indent="    "))
