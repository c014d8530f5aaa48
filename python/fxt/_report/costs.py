"""What other latencies, fees and places in the queue do to a row, in words."""

from typing import Any

from fxt._report import words
from fxt._report.evidence import Evidence, Replay

FEES = ("fee_per_lot", "fee_bps", "maker_fee_per_lot", "maker_fee_bps")
COSTS = (*FEES, "latency_ns", "response_latency_ns", "latency_jitter_ns", "latency_scale")

Curve = dict[str, Any]


def _curves(evidence: Evidence) -> dict[str, Curve]:
    if evidence.replay is None or evidence.line["n_trades"] == 0:
        return {}
    return {"latency": evidence.replay.latency, "fee": evidence.replay.fee}


def erratic_costs(evidence: Evidence) -> list[str]:
    """Names the costs with which a profit comes and goes."""
    return [name for name, curve in _curves(evidence).items() if curve["erratic"]]


def profits(curve: Curve) -> bool:
    """Whether the row makes money at its own value of a cost."""
    return any(point["value"] == curve["current"] and point["total_pnl_usd"] > 0 for point in curve["points"])


def _tried(curve: Curve, value: float) -> str:
    """Keeps enough digits to run it again."""
    return words.cost(curve["setting"], value, 4)


def cost_tiles(evidence: Evidence) -> list[tuple[str, str]]:
    """Returns a label and a figure for latency and for fees. There is a break-even only if the profit ends once."""
    return [_tile(name, curve) for name, curve in _curves(evidence).items()]


def _tile(name: str, curve: Curve) -> tuple[str, str]:
    first, *others = curve["ranges"]
    if curve["break_even"] is not None:
        return f"Break-even {name}", words.cost(curve["setting"], curve["break_even"])
    if not others:
        return f"Break-even {name}", f"> {_tried(curve, first['to'])}" if first["profits"] else "none"
    if profits(curve) and not curve["erratic"]:
        return f"Lowest losing {name}", _tried(curve, others[0]["from"])
    return f"Profit by {name}", "comes and goes"


def cost_findings(evidence: Evidence, replay: Replay) -> list[tuple[str, str]]:
    fee = "maker fee" if replay.fee["setting"].startswith("maker") else "fee"
    latency = _halving(replay.latency) + _where_it_profits(evidence, replay.latency, "latency")
    found = [("Latency", latency), ("Fees", _where_it_profits(evidence, replay.fee, fee))]
    return [*found, ("Queue", _queues(evidence, replay))] if replay.queues else found


def _queues(evidence: Evidence, replay: Replay) -> str:
    last, first = (run["total_pnl_usd"] for run in replay.queues)
    text = (
        f"Net P&L is {evidence.money(last)} if others cancel from behind our orders (risk_averse), and "
        f"{evidence.money(first)} if ours are always first (front). Neither is a floor or a ceiling: another place "
        "brings other fills, and the true P&L may lie outside the two."
    )
    if evidence.has_exact_queues:
        text += " This row needs neither guess, as it had its exact place among the real orders (fifo)."
    elif (last > 0) != (first > 0):
        way = 'queue_model="fifo" settles it' if evidence.about.get("by_order") else "the data cannot settle it"
        text += f" That choice alone decides between a loss and a profit, and {way}."
    elif evidence.about.get("by_order"):
        text += ' On this data, queue_model="fifo" gives the exact place.'
    return text


def _halving(curve: Curve) -> str:
    """Most of a profit may go long before the last of it does."""
    later = [point for point in curve["points"] if point["value"] >= curve["current"]]
    halved = next((point for point in later if point["total_pnl_usd"] <= later[0]["total_pnl_usd"] / 2), None)
    if not profits(curve) or curve["erratic"] or halved is None or halved["total_pnl_usd"] <= 0:
        return ""
    share = words.percent(halved["total_pnl_usd"] / later[0]["total_pnl_usd"])
    return f"Only {share} of the profit is left at {_tried(curve, halved['value'])}. "


def _where_it_profits(evidence: Evidence, curve: Curve, name: str) -> str:
    current, edge = _tried(curve, curve["current"]), curve["break_even"]
    if edge is not None:
        about = f"about {words.cost(curve['setting'], edge)}"
        if profits(curve):
            return f"The profit ends at a {name} of {about}, against the {current} assumed."
        return (
            f"A profit needs a {name} below {about}{', which is a rebate' * (edge < 0)}, against the {current} assumed."
        )
    if len(curve["ranges"]) > 1:
        return _comings_and_goings(curve, name)
    if profits(curve):
        last = curve["points"][-1]
        amount = evidence.money(last["total_pnl_usd"])
        return f"It makes {amount} at {_tried(curve, last['value'])}, the highest {name} tried."
    return f"It makes no money even at a {name} of {_tried(curve, curve['points'][0]['value'])}."


def _comings_and_goings(curve: Curve, name: str) -> str:
    """Gives no ranges, as the sign may change again between any two values."""

    def tried(profitable: bool) -> list[str]:
        return [_tried(curve, one["value"]) for one in curve["points"] if (one["total_pnl_usd"] > 0) == profitable]

    gains, losses = tried(True), tried(False)
    where = f"money only at {words.joined(gains)}"
    if len(losses) < len(gains):
        where = f"no money at {words.joined(losses)}, and some at the others"
    lowest, highest = (_tried(curve, curve["points"][end]["value"]) for end in (0, -1))
    text = (
        f"There is no one break-even {name}. Of the {len(curve['points'])} values tried from {lowest} to {highest}, "
        f"it makes {where}. Any value in between may gain or lose."
    )
    if not profits(curve):
        return f"{text} A profit that comes and goes like this is likely to be chance."
    if curve["erratic"]:
        return f"{text} So the profit at the {_tried(curve, curve['current'])} assumed is likely to be chance."
    return text
