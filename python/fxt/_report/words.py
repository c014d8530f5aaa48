"""Numbers as a reader would write them."""

import math
from collections.abc import Sequence
from typing import Any

MISSING = "\N{EN DASH}"
_MOST_LISTED = 5
_TIME_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "µs"), (1, "ns"))


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return MISSING
    if abs(value) >= 10 ** (digits - 1):
        return _signed(f"{value:,.0f}")
    return _signed(f"{value + 0:.{digits}g}")


def fixed(value: float | None, decimals: int = 2) -> str:
    return MISSING if value is None else _signed(f"{value:,.{decimals}f}")


def money(value: float | None) -> str:
    """Has no symbol, as amounts are in the instrument's own currency."""
    return number(value) if value is None or abs(value) < 1 else fixed(value, 0 if abs(value) >= 100 else 2)


def _signed(text: str) -> str:
    return "\N{MINUS SIGN}" + text[1:] if text.startswith("-") else text


def duration(nanoseconds: float, digits: int = 3) -> str:
    if nanoseconds == 0:
        return "0"
    size, unit = next((pair for pair in _TIME_UNITS if nanoseconds >= pair[0]), _TIME_UNITS[-1])
    return f"{number(nanoseconds / size, digits)}\N{NO-BREAK SPACE}{unit}"


def percent(part: float | None) -> str:
    return MISSING if part is None else f"{part:.0%}"


def share(part: float) -> str:
    """Keeps enough digits to show a small share, and one that is just over a limit."""
    return f"{number(100 * part)}%"


def confidence(part: float | None) -> str:
    """Rounds down, so that 94.96% does not pass for 95%, nor anything for certain."""
    return MISSING if part is None else f"{min(999, math.floor(part * 1000)) / 10:.1f}%"


def is_duration(name: str) -> bool:
    return plain_name(name).endswith("_ns") or name == "decision_interval"


def plain_name(name: str) -> str:
    """Is "latency_ns" for an instrument's "latency_ns[spot]"."""
    return name.partition("[")[0]


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def setting(name: str, value: Any) -> str:
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return duration(value, 4) if is_duration(name) and value >= 0 else number(value, 4)
    if isinstance(value, dict):  # by instrument
        return f"({listed([f'{instrument}: {setting(name, own)}' for instrument, own in value.items()])})"
    return str(value)


def cost(name: str, value: float) -> str:
    """Writes a latency or a fee with its unit."""
    if name.endswith("_ns"):
        return duration(value, 2)
    if name == "latency_scale":
        return f"{number(value)} times"
    return f"{number(value)} {'bps' if name.endswith('_bps') else 'per lot'}"
