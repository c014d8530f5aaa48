"""Numbers as a reader would write them."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from fxt._display import counted

MISSING = "\N{EN DASH}"
_MOST_LISTED = 5
_MOST_DECIMALS = 9  # the engines' unit of money
NEARLY_WHOLE = 0.9
_CLOCK_UNITS = ((3600 * 10**9, "hour"), (60 * 10**9, "minute"), (10**9, "second"))
_TIME_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "µs"), (1, "ns"))


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return MISSING
    if abs(value) >= 10 ** (digits - 1):
        return _signed(f"{value:,.0f}")
    return _signed(f"{value + 0:.{digits}g}")


def fixed(value: float | None, decimals: int = 2) -> str:
    return MISSING if value is None else _signed(f"{value:,.{decimals}f}")


def money(value: float | None, currency: str | None = None) -> str:
    """Is the one rounding of an amount: to the cent, with halves away from 0 as in a browser.

    An amount under 1 keeps three digits, as it may be in a coin.
    """
    if value is None:
        return MISSING
    exact = Decimal(value + 0)
    decimals = min(_MOST_DECIMALS, 2 - exact.adjusted()) if abs(value) < 1 else 2
    whole, _, part = f"{exact.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP) + 0:,f}".partition(".")
    return _signed(f"{whole}.{part.rstrip('0'):0<2}") + (f"\N{NO-BREAK SPACE}{currency}" if currency else "")


def span(about: Mapping[str, Any]) -> str:
    """Says how long the data is: in trading days if they are nearly whole, and otherwise by the clock."""
    days = counted(about["days"], "trading day")
    if "days_covered" not in about:  # as in an older folder
        return f"{days} or less"
    if about["days_covered"] >= NEARLY_WHOLE * about["days"]:
        return days
    elapsed = _elapsed(about.get("span_ns", 0))
    return f"{elapsed} on {days}" if about["days"] > 1 else elapsed


def dates(about: Mapping[str, Any]) -> str:
    return " to ".join(dict.fromkeys([about["first_date"], about["last_date"]]))


def _elapsed(nanoseconds: int) -> str:
    for size, unit in _CLOCK_UNITS:
        if (amount := nanoseconds / size) >= 0.99:
            text = number(amount, 2)
            return f"{text} {unit}{'s' * (text != '1')}"
    return duration(nanoseconds, 2)


def sentence(text: str) -> str:
    """Capitalises the first word, unless it is the name of a setting or a file."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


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


def setting(name: str, value: Any, digits: int = 4) -> str:
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return duration(value, digits) if is_duration(name) and value >= 0 else number(value, digits)
    if isinstance(value, dict):  # by instrument
        return f"({listed([f'{instrument}: {setting(name, own)}' for instrument, own in value.items()])})"
    return str(value)


def settings_apart(name: str, distinct: Sequence[Any]) -> Callable[[Any], str]:
    """Returns how to write an axis's values: with more digits where the usual few would make two look alike."""
    writers = (functools.partial(setting, name, digits=digits) for digits in (4, 6, 9))
    return next((write for write in writers if len(set(map(write, distinct))) == len(distinct)), str)


def cost(name: str, value: float, digits: int = 2) -> str:
    """Writes a latency or a fee with its unit. `digits` are those of a latency, which is less sure than a fee."""
    if name.endswith("_ns"):
        return duration(value, digits)
    text = number(value, max(3, digits))
    if name == "latency_scale":
        return f"{text} times"
    return f"{text} {'bps' if name.endswith('_bps') else 'per lot'}"
