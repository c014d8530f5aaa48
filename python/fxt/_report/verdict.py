"""The headline on a row, and all else that a page says of it in words."""

from typing import NamedTuple

from fxt._display import counted
from fxt._report import words
from fxt._report.assumptions import assumptions
from fxt._report.costs import COSTS, cost_tiles, erratic_costs, profits
from fxt._report.evidence import FEW_DAYS, Evidence
from fxt._report.findings import LARGE_SHARE, findings
from fxt._report.makers import loses_to_takers
from fxt._report.parts import sole_earner

__all__ = ["Verdict", "assumptions", "cost_tiles", "findings", "overfit_tile", "profits", "verdict"]

_MODEL_FLAWS = {
    "untrained": "Noise: the signal is a random model",
    "in_sample": "Not a fair test: the model was trained on this data",
    "from_the_future": "Not a fair test: the model was trained on later data",
}


class Verdict(NamedTuple):
    tone: str  # good, doubt or bad
    headline: str


def verdict(evidence: Evidence) -> Verdict:
    """Returns the gravest thing that is true. No result on synthetic data is good news."""
    tone, headline = _gravest(evidence)
    if not evidence.about.get("synthetic"):
        return Verdict(tone, headline)
    return Verdict("doubt" if tone == "good" else tone, f"{headline} (synthetic data)")


def _subject(evidence: Evidence) -> str:
    if len(evidence.summary) > 1:
        return "the best backtest" if evidence.is_best else str(evidence.line["cell"])
    return "the walk forward" if evidence.about.get("folds") else "the backtest"


def _gravest(evidence: Evidence) -> Verdict:
    line, replay = evidence.line, evidence.replay
    for flaw, headline in _MODEL_FLAWS.items():
        if evidence.model_is(flaw):
            return Verdict("bad", headline)
    if line["n_trades"] == 0:
        return Verdict("doubt", f"Nothing to judge: {_subject(evidence)} made no trades")
    if line["total_pnl_usd"] <= 0:
        return Verdict("bad", f"No edge shown: {_subject(evidence)} makes no money")
    if replay and not evidence.has_exact_queues and replay.queues and replay.queues[0]["total_pnl_usd"] <= 0:
        return Verdict("bad", "The profit depends on the queue model")
    if costs := erratic_costs(evidence):
        return Verdict("bad", f"The profit comes and goes with the {' and the '.join(costs)}")
    if evidence.overfit["deflated_sharpe"] is None:
        return Verdict("doubt", "This data cannot tell skill from luck")
    if not evidence.overfit["significant"]:
        return Verdict("doubt", "The profit could be luck")
    if evidence.is_under_a_day:
        return Verdict("doubt", f"Too little data to rule out luck: only {words.span(evidence.about)}")
    if doubt := _doubt(evidence):
        return Verdict("doubt", f"Unlikely to be luck, but {doubt}")
    return Verdict("good", "The profit is unlikely to be luck")


def _doubt(evidence: Evidence) -> str | None:
    """Returns the gravest reason to doubt a profit that is not luck."""
    line, settings, about = evidence.line, evidence.settings, evidence.about
    # Without a replay, nothing shows that a profit under any other queue survives risk_averse.
    doubted = ("front", None) if evidence.replay else ("front", "proportional", None)
    hopeful = line["maker_share"] and any(queue in doubted for queue in evidence.values("queue_model"))
    chose_costs = about.get("folds") and any(settings.get(name) is None for name in COSTS)
    share, warnings, earner = evidence.volume_share or 0, about.get("warnings", ()), sole_earner(evidence)
    is_short = about.get("days", FEW_DAYS) < FEW_DAYS
    doubts = (
        (line["total_fees_usd"] == 0, "no fees were paid"),
        (0 in evidence.values("latency_ns") + evidence.values("latency_scale"), "orders had no latency"),
        (hopeful, "the queue model is a hopeful one"),
        (chose_costs, "each fold chose its own fees or latency"),
        (share > LARGE_SHARE, f"it trades {words.share(share)} of the market's volume"),
        (warnings, f"fxt gave {counted(len(warnings), 'warning')} about this result"),
        ((evidence.overfit["pbo"] or 0) > 0.5, "the choice of settings is"),
        ((evidence.overfit.get("loss_probability") or 0) > 0.5, "a row chosen this way mostly loses out of sample"),
        (loses_to_takers(evidence), "its resting orders are picked off"),
        (earner is not None, f"{earner} carries the whole profit"),
        (is_short, is_short and f"shown on only {words.span(about)}"),
        (evidence.replay is None, "the row could not be run again to check it"),
    )
    return next((str(doubt) for holds, doubt in doubts if holds), None)


def overfit_tile(evidence: Evidence) -> tuple[str, str]:
    """Returns a label and a figure. The chance of overfit is not shown where it would hide a greater one of loss."""
    overfit = evidence.overfit
    if evidence.line["total_pnl_usd"] <= 0:
        return "Rows that make money", f"{evidence.winners:,} of {len(evidence.summary):,}"
    if (overfit.get("loss_probability") or 0) > (overfit["pbo"] or 0):
        return "Chance of loss out of sample", words.percent(overfit["loss_probability"])
    return "Chance of overfit", words.percent(overfit["pbo"])
