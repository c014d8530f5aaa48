"""What the simulation of a row took for granted."""

from typing import Any

from fxt._report import words
from fxt._report.costs import FEES
from fxt._report.evidence import Evidence
from fxt._report.settings import VARIES, policy

_LATENCIES = {"table": "As recorded in a table", "feed": "The feed's own, each way"}
_FUNDING = {"table": "From a table", "data": "The data's own"}
_SIGNALS = {
    "imbalance": "The built-in book imbalance",
    "model": "A trained model",
    "alphas": "Your own alphas. fxt cannot tell whether they looked ahead",
    "none": "None: the policy reads no alphas",
    "agent": "An agent. fxt cannot tell how many others were trained and dropped",
    "orders": "None: a table of orders was replayed",
}
_QUEUES = {
    "risk_averse": "risk_averse: others cancel from behind us. It is the last place, but no floor on the P&L",
    "proportional": "proportional: others cancel from ahead of us and from behind",
    "front": "front: always first in the queue, the best place, but no ceiling on the P&L",
    "fifo": "fifo: the exact place among the real orders",
}


def _is_free(evidence: Evidence) -> bool:
    return all(evidence.setting(name) == 0 for name in FEES)


def _queue(evidence: Evidence) -> str:
    queue = evidence.setting("queue_model")
    return words.setting("queue_model", queue) if isinstance(queue, dict) else _QUEUES.get(queue, VARIES)


def _together(about: dict[str, Any]) -> str | None:
    if (count := len(about.get("instruments", ()))) < 2:
        return None
    if about.get("joint"):
        return f"One strategy trades {count} instruments together"
    return f"A portfolio of {count:,} instruments, each traded as it would be alone"


def _clock(shifts: dict[str, int]) -> str | None:
    if not shifts:
        return None
    amounts = {words.duration(shift) for shift in shifts.values()}
    amount = amounts.pop() if len(amounts) == 1 else f"up to {words.duration(max(shifts.values()))}"
    return (
        f"The recorder's clock was slow, so it was moved {amount} later, as are its times on this page. The quickest "
        "event then reaches us at once: add its true delay to the latency"
    )


def assumptions(evidence: Evidence) -> list[tuple[str, str]]:
    """Returns what the simulation took for granted, each under a label."""
    settings, about = evidence.settings, evidence.about

    def value(name: str) -> str:
        return words.setting(name, evidence.setting(name)) if settings.get(name) is not None else f"({VARIES})"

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
    signal = "A RANDOM, untrained model" if evidence.model_is("untrained") else _SIGNALS.get(about.get("signal", ""))
    impact = "Our orders move no later price, and meet no hidden size"
    if evidence.line["n_trades"] > 0 and evidence.knows_volume and evidence.volume_share is None:
        impact += ". The data has no trades to compare our volume with"
    listed = {
        "Fees": "None: trading is free" if _is_free(evidence) else f"Taker {fee('')}; maker {fee('maker_')}",
        "Funding": funding and f"{funding}: {evidence.money(evidence.line['total_funding_usd'])} paid",
        "Latency": latency,
        "Clock": _clock(about.get("clock_shifts_ns", {})),
        "Queue": _queue(evidence) if rests else "No order rests, so none matters",
        "Signal": signal,
        "Steps": about.get("step") and f"It acts every {about['step']}",
        "Policy": policy(evidence),
        "Trading": _together(about),
        "Impact": impact,
    }
    return [(label, text) for label, text in listed.items() if text]
