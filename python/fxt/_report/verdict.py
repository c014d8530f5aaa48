"""The evidence in plain words."""

from typing import Any, NamedTuple

import pyarrow.compute as pc

from fxt._display import counted
from fxt._report import words
from fxt._report.evidence import Evidence, Replay

_FEES = ("fee_per_lot", "fee_bps", "maker_fee_per_lot", "maker_fee_bps")
_COSTS = (*_FEES, "latency_ns", "response_latency_ns", "latency_jitter_ns", "latency_scale")
_LATENCIES = {"table": "As recorded in a table", "feed": "The feed's own, each way"}
_FUNDING = {"table": "From a table", "data": "The data's own"}
_FEW_DAYS = 16
# Beyond this share of the market's volume, a replay that leaves later prices as they were is not to be trusted.
_LARGE_SHARE = 0.1
_VARIES = "varies by fold"
_SIGNALS = {
    "imbalance": "The built-in book imbalance",
    "model": "A trained model",
    "alphas": "Your own alphas. fxt cannot tell whether they looked ahead",
    "none": "None: the policy reads no alphas",
    "orders": "None: a table of orders was replayed",
}
_QUEUES = {
    "risk_averse": "risk_averse: others cancel from behind us, which is the cautious case",
    "proportional": "proportional: others cancel from ahead of us and from behind",
    "front": "front: always first in the queue, which is the best place",
    "fifo": "fifo: the exact place among the real orders",
}


class Verdict(NamedTuple):
    tone: str  # good, doubt or bad
    headline: str


def _model_is(evidence: Evidence, flaw: str) -> bool:
    return flaw in evidence.about.get("model_flaws", ())


def _is_free(evidence: Evidence) -> bool:
    return all(evidence.setting(name) == 0 for name in _FEES)


def _subject(evidence: Evidence) -> str:
    if evidence.about.get("folds"):
        return "the walk forward"
    return "the backtest" if len(evidence.summary) == 1 else evidence.line["cell"]


def verdict(evidence: Evidence) -> Verdict:
    """Returns the gravest thing that is true."""
    line, overfit, replay = evidence.line, evidence.overfit, evidence.replay
    cautious = replay.queues[0] if replay and not evidence.has_exact_queues and replay.queues else line
    which = "the best backtest" if len(evidence.summary) > 1 and evidence.is_best else _subject(evidence)
    for holds, tone, headline in (
        (_model_is(evidence, "untrained"), "bad", "Noise: the signal is a random model"),
        (_model_is(evidence, "in_sample"), "bad", "Not a fair test: the model was trained on this data"),
        (_model_is(evidence, "from_the_future"), "bad", "Not a fair test: the model was trained on later data"),
        (line["n_trades"] == 0, "doubt", f"Nothing to judge: {which} made no trades"),
        (line["total_pnl_usd"] <= 0, "bad", f"No edge shown: {which} makes no money"),
        (cautious["total_pnl_usd"] <= 0, "bad", "The profit depends on the queue model"),
        (overfit["deflated_sharpe"] is None, "doubt", "This data cannot tell skill from luck"),
        (not overfit["significant"], "doubt", "The profit could be luck"),
    ):
        if holds:
            return Verdict(tone, headline)
    if doubt := _doubt(evidence):
        return Verdict("doubt", f"Unlikely to be luck, but {doubt}")
    return Verdict("good", "The profit is unlikely to be luck")


def _doubt(evidence: Evidence) -> str | None:
    """Returns the gravest reason to doubt a profit that is not luck."""
    line, settings = evidence.line, evidence.settings
    # Without a replay, nothing shows that a profit under any other queue survives the cautious one.
    doubted = ("front", None) if evidence.replay else ("front", "proportional", None)
    hopeful = line["maker_share"] and any(queue in doubted for queue in evidence.values("queue_model"))
    chose_costs = evidence.about.get("folds") and any(settings.get(name) is None for name in _COSTS)
    share, warnings = evidence.volume_share or 0, evidence.about.get("warnings", ())
    days = evidence.about.get("days", _FEW_DAYS)
    doubts = (
        (line["total_fees_usd"] == 0, "no fees were paid"),
        (0 in evidence.values("latency_ns") + evidence.values("latency_scale"), "orders had no latency"),
        (hopeful, "the queue model is a hopeful one"),
        (chose_costs, "each fold chose its own fees or latency"),
        (share > _LARGE_SHARE, f"it trades {words.share(share)} of the market's volume"),
        (warnings, f"fxt gave {counted(len(warnings), 'warning')} about this result"),
        ((evidence.overfit["pbo"] or 0) > 0.5, "the choice of settings is"),
        (days < _FEW_DAYS, f"shown on only {counted(days, 'trading day')}"),
        (not evidence.knows_volume, "the row could not be run again to check it"),
    )
    return next((doubt for holds, doubt in doubts if holds), None)


def findings(evidence: Evidence) -> list[tuple[str, str]]:
    """Returns the reasons for the verdict, each under a label."""
    found = [("Result", _result(evidence))]
    if axes := [name for name in evidence.axes if name != "policy"]:  # which is among the assumptions
        found.append(("Its settings", _choices(evidence, axes)))
    found.append(("Luck", _luck(evidence)))
    if (pbo := evidence.overfit["pbo"]) is not None:
        text = (
            f"Pick the best row on half of the data. On the other half it is no better than the median in {pbo:.0%} "
            f"of splits (noise gives about 50%), and makes no money in {evidence.overfit['loss_probability']:.0%}."
        )
        if pbo < 0.5 < evidence.overfit["loss_probability"]:
            text += " So it mostly just loses less than the others."
        found.append(("Overfitting", text))
    if (share := evidence.volume_share) is not None:
        where = " on one of its instruments" * (len(evidence.about.get("instruments", ())) > 1)
        text = f"While it is active, it trades {words.share(share)} as many lots as the market did{where}."
        if share > _LARGE_SHARE:
            text += " So much would move prices and others' orders, which a replay cannot show."
        found.append(("Size", text))
    if evidence.replay is None:
        text = (
            f"The row could not be run again, so its latency, fees, queue and fills are not shown: {evidence.why_not}"
        )
        found.append(("Missing", text))
    elif evidence.line["n_trades"] > 0:
        found += _costs(evidence, evidence.replay)
    if (days := evidence.about.get("days", _FEW_DAYS)) < _FEW_DAYS:
        found.append(("Short data", f"All of this rests on {counted(days, 'trading day')}, and says little of others."))
    return found + [("Warning", _sentence(warning)) for warning in evidence.about.get("warnings", ())]


def _sentence(text: str) -> str:
    """Capitalises the first word, unless it is the name of a setting or a file."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def _result(evidence: Evidence) -> str:
    line, count = evidence.line, len(evidence.summary)
    outcome = (
        f"{'made' if line['total_pnl_usd'] >= 0 else 'lost'} {words.money(abs(line['total_pnl_usd']))} net of fees in "
        f"{counted(line['n_trades'], 'round trip')}"
    )
    if folds := evidence.about.get("folds"):
        return f"On its test spans, with its settings chosen anew for each of {counted(folds, 'fold')}, it {outcome}."
    if count == 1:
        return f"The backtest {outcome}."
    winners = pc.sum(pc.greater(evidence.summary["total_pnl_usd"], 0)).as_py()
    among = " of those that traded enough" if evidence.ranking.enough.any() else ""
    rank = f", the best by t-statistic{among}," if evidence.is_best else ""
    return f"{line['cell']}{rank} {outcome}. {winners:,} of the {count:,} backtests made money."


def _choices(evidence: Evidence, axes: list[str]) -> str:
    """Names the row's place in the grid. A grid over costs is won by the lowest, which the user may not get."""
    line = evidence.line
    text = ", ".join(f"{name} = {words.setting(name, line[name])}" for name in axes) + "."
    lowest = [
        name
        for name in axes
        if words.plain_name(name) in _COSTS and line[name] == pc.min(evidence.summary[name]).as_py()
    ]
    return f"{text} No row has a lower {' or '.join(lowest)}." if lowest else text


def _luck(evidence: Evidence) -> str:
    overfit, count = evidence.overfit, len(evidence.summary)
    if overfit["deflated_sharpe"] is None:
        return f"No figure is given. {overfit['reason'][:1].upper()}{overfit['reason'][1:]}."
    sharpe, confidence = words.fixed(overfit["sharpe"]), words.confidence(overfit["deflated_sharpe"])
    ending = f"{confidence}, {'above' if overfit['significant'] else 'short of'} the usual bar of 95%."
    period = "day" if overfit["n_periods"] == evidence.about.get("days") else "slice"
    span = counted(overfit["n_periods"], period) + " of the data" * (period == "slice")
    if count == 1:
        return (
            f"Its Sharpe ratio is {sharpe} a {period}, over {span}. The confidence that it is "
            f"truly above 0 is {ending} That counts one trial: any others that you ran make it lower."
        )
    return (
        f"The {count:,} backtests amount to {counted(overfit['n_trials'], 'independent trial')}, whose luckiest would "
        f"show a Sharpe ratio of {words.fixed(overfit['luck_sharpe'])} a {period}. This row shows {sharpe} over "
        f"{span}. The confidence that it is better than luck is {ending}"
    )


def _costs(evidence: Evidence, replay: Replay) -> list[tuple[str, str]]:
    latency = _halving(replay.latency) + _break_even(replay.latency, "latency")
    found = [("Latency", latency), ("Fees", _break_even(replay.fee, _fee_name(replay)))]
    if replay.queues:
        cautious, hopeful = (run["total_pnl_usd"] for run in replay.queues)
        text = (
            f"Net P&L is {words.money(cautious)} if others cancel from behind our orders (risk_averse), and "
            f"{words.money(hopeful)} if ours are always first (front)."
        )
        if evidence.has_exact_queues:
            text += " This row needs neither guess, as it had its exact place among the real orders (fifo)."
        elif (cautious > 0) != (hopeful > 0):
            way = 'queue_model="fifo" settles it' if evidence.about.get("by_order") else "the data cannot settle it"
            text += f" That choice alone decides between a loss and a profit, and {way}."
        found.append(("Queue", text))
    return found


def _fee_name(replay: Replay) -> str:
    return "maker fee" if replay.fee["setting"].startswith("maker") else "fee"


def profits(curve: dict[str, Any]) -> bool:
    """Whether the row makes money at its own value of a cost."""
    return any(point["value"] == curve["current"] and point["total_pnl_usd"] > 0 for point in curve["points"])


def _halving(curve: dict[str, Any]) -> str:
    """Most of a profit may go long before the last of it does."""
    later = [point for point in curve["points"] if point["value"] >= curve["current"]]
    halved = next((point for point in later if point["total_pnl_usd"] <= later[0]["total_pnl_usd"] / 2), None)
    if not profits(curve) or halved is None or halved["total_pnl_usd"] <= 0:
        return ""
    share = words.percent(halved["total_pnl_usd"] / later[0]["total_pnl_usd"])
    return f"Only {share} of the profit is left at {words.cost(curve['setting'], halved['value'])}. "


def _break_even(curve: dict[str, Any], name: str) -> str:
    def written(value: float) -> str:
        return words.cost(curve["setting"], value)

    current, edge = written(curve["current"]), curve["break_even"]
    if edge is not None and profits(curve):
        return f"The profit ends at a {name} of about {written(edge)}, against the {current} assumed."
    if edge is not None:
        rebate = ", which is a rebate" if edge < 0 else ""
        return f"A profit needs a {name} below about {written(edge)}{rebate}, against the {current} assumed."
    if profits(curve):
        last = curve["points"][-1]
        return f"It makes {words.money(last['total_pnl_usd'])} at {written(last['value'])}, the highest {name} tried."
    return f"It makes no money even at a {name} of {written(curve['points'][0]['value'])}."


def _queue(evidence: Evidence) -> str:
    queue = evidence.setting("queue_model")
    return words.setting("queue_model", queue) if isinstance(queue, dict) else _QUEUES.get(queue, _VARIES)


def _together(about: dict[str, Any]) -> str | None:
    if (count := len(about.get("instruments", ()))) < 2:
        return None
    if about.get("joint"):
        return f"One strategy trades {count} instruments together"
    return f"A portfolio of {count:,} instruments, each traded as it would be alone"


def assumptions(evidence: Evidence) -> list[tuple[str, str]]:
    """Returns what the simulation took for granted, each under a label."""
    settings, about = evidence.settings, evidence.about

    def value(name: str) -> str:
        return words.setting(name, evidence.setting(name)) if settings.get(name) is not None else f"({_VARIES})"

    def fee(role: str) -> str:
        units = (("fee_per_lot", "per lot"), ("fee_bps", "bps"))
        return (
            " + ".join(f"{value(role + name)} {unit}" for name, unit in units if evidence.setting(role + name) != 0)
            or "0"
        )

    latency = f"{value('latency_ns')} to the exchange, {value('response_latency_ns')} back"
    if recorded := _LATENCIES.get(about.get("latency", "")):
        is_mixed = isinstance(evidence.setting("latency_ns"), dict)
        latency = f"{recorded}, or else {latency}" if is_mixed else recorded
    if evidence.setting("latency_scale") not in (None, 1):
        latency += f", times {value('latency_scale')}"
    if evidence.setting("latency_jitter_ns") != 0:
        latency += f", and up to {value('latency_jitter_ns')} of jitter"
    funding = _FUNDING.get(about.get("funding", ""))
    rests = evidence.replay.queues if evidence.replay else evidence.line["maker_share"]
    signal = "A RANDOM, untrained model" if _model_is(evidence, "untrained") else _SIGNALS.get(about.get("signal", ""))
    impact = "Our orders move no later price, and meet no hidden size"
    if evidence.line["n_trades"] > 0 and evidence.knows_volume and evidence.volume_share is None:
        impact += ". The data has no trades to compare our volume with"
    listed = {
        "Fees": "None: trading is free" if _is_free(evidence) else f"Taker {fee('')}; maker {fee('maker_')}",
        "Funding": funding and f"{funding}: {words.money(evidence.line['total_funding_usd'])} paid",
        "Latency": latency,
        "Queue": _queue(evidence) if rests else "No order rests, so none matters",
        "Signal": signal,
        "Policy": settings.get("policy") or (_VARIES if "policy" in settings else None),
        "Trading": _together(about),
        "Market": "Synthetic, so it says nothing of a real one" if about.get("synthetic") else None,
        "Impact": impact,
    }
    return [(label, text) for label, text in listed.items() if text]
