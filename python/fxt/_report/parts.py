"""Each instrument's part in a row, in words."""

from typing import Any

from fxt._report import words
from fxt._report.evidence import Evidence

_MOST_TOLD = 5


def _ranked(evidence: Evidence) -> list[dict[str, Any]]:
    """Returns the instruments from the best on, or none unless there are several."""
    several = len(evidence.about.get("instruments", ())) > 1
    return sorted(evidence.replay.parts if evidence.replay and several else [], key=lambda one: -one["total_pnl_usd"])


def _others(parts: list[dict[str, Any]]) -> float:
    """Returns the P&L of all but the best, to the engines' unit of money."""
    return float(round(sum(part["total_pnl_usd"] for part in parts[1:]), 9))


def sole_earner(evidence: Evidence) -> str | None:
    """Names the instrument without which a portfolio would make no money. A hedge's legs do not stand alone."""
    parts = _ranked(evidence)
    if not parts or evidence.about.get("joint") or evidence.line["total_pnl_usd"] <= 0 or _others(parts) > 0:
        return None
    return str(parts[0]["instrument"])


def outcome(evidence: Evidence, pnl: float) -> str:
    return f"{'made' if pnl >= 0 else 'lost'} {evidence.money(abs(pnl))}"


def part_findings(evidence: Evidence) -> list[tuple[str, str]]:
    if not (parts := _ranked(evidence)):
        return []
    told = [f"{part['instrument']} {outcome(evidence, part['total_pnl_usd'])}" for part in parts]
    text = f"{words.joined(told)}."
    if len(parts) > _MOST_TOLD:
        winners = sum(part["total_pnl_usd"] > 0 for part in parts)
        text = f"{winners:,} of the {len(parts):,} made money. At the top {told[0]}, and at the bottom {told[-1]}."
    if name := sole_earner(evidence):
        text += f" So {name} carries the whole profit: without it the portfolio {outcome(evidence, _others(parts))}."
    elif evidence.about.get("joint"):
        text += " One strategy trades them together, so a loss on one may be the price of a gain on another."
    return [("Instruments", text)]
