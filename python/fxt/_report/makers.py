"""Whether a row's resting orders are picked off, from their markouts."""

from typing import Any

from fxt._display import counted
from fxt._report import words
from fxt._report.evidence import Evidence

_FEWEST_FILLS = 30
_MOST_TOLD = 4


def _judged(evidence: Evidence) -> list[dict[str, Any]]:
    """Returns the markouts of the instruments with enough fills, from the most costly on."""
    lines = evidence.replay.maker_markouts if evidence.replay and evidence.line["maker_share"] else []
    enough = [line for line in lines if line["fills"] >= _FEWEST_FILLS]
    return sorted(enough, key=lambda line: line["markout_usd"] * line["lots"])


def loses_to_takers(evidence: Evidence) -> bool:
    """Whether the resting orders of some instrument are picked off for more than any rebate."""
    return any(line["markout_usd"] < min(0, line["fee_usd"]) for line in _judged(evidence))


def maker_findings(evidence: Evidence) -> list[tuple[str, str]]:
    lines = _judged(evidence)
    found = [_finding(evidence, line) for line in lines[:_MOST_TOLD]]
    if rest := lines[_MOST_TOLD:]:
        picked = sum(line["markout_usd"] < 0 for line in rest)
        found.append(("Markouts", f"It is picked off on {picked:,} of {counted(len(rest), 'more instrument')}."))
    return found


def _finding(evidence: Evidence, line: dict[str, Any]) -> tuple[str, str]:
    gain, fee = line["markout_usd"], line["fee_usd"]
    ticks = words.number(abs(line["markout_ticks"]))
    ticks += " tick" if ticks == "1" else " ticks"
    where = f" on {line['instrument']}" if len(evidence.about.get("instruments", ())) > 1 else ""
    text = (
        f"A second after a resting order fills{where}, the mid is on average {ticks} "
        f"{'against it' if gain < 0 else 'in its favour'}, over {counted(line['fills'], 'fill')}. That "
        f"{'loses' if gain < 0 else 'gains'} {evidence.money(abs(gain))} a lot, before a "
        f"{'rebate' if fee < 0 else 'fee'} of {evidence.money(abs(fee))}."
    )
    if gain >= 0:
        return "Markouts", text + " So what is left of the spread does not pay the fee." * (gain < fee)
    text = f"The maker is being picked off. {text}"
    if gain >= fee:
        text += " Only the rebate makes up for it."
    elif evidence.line["total_pnl_usd"] > 0 and not where and evidence.line["maker_share"] > 0.5:
        text += " So the profit comes from later moves of the price, and not from the spread."
    return "Picked off", text
