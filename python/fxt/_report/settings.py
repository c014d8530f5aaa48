"""The settings that a row reads, in words."""

import json
from collections.abc import Iterator
from typing import Any

from fxt._report import words
from fxt._report.evidence import Evidence

VARIES = "varies by fold"
_QUOTE_LIMIT = "5 times the Quote's larger size, by default"


def policy(evidence: Evidence) -> str | None:
    """Returns the row's policy, if it is known. A walk forward's leaves out the parameters that its folds chose."""
    if own := evidence.settings.get("policy"):
        return str(own)
    if len(of_folds := {fold["policy"] for fold in evidence.about.get("each_fold", ())}) == 1:
        return None if of_folds == {"default"} else str(of_folds.pop())
    return VARIES if "policy" in evidence.settings else None


def _varying(evidence: Evidence) -> list[str]:
    """Names the axes on which a walk forward's folds chose differently."""
    seen: dict[str, set[Any]] = {}
    for fold in evidence.about.get("each_fold", ()):
        for choice in fold["choices"]:
            seen.setdefault(choice["name"], set()).add(choice["value"])
    return [name for name, values in seen.items() if len(values) > 1]


def listed_settings(evidence: Evidence) -> Iterator[tuple[str, str]]:
    read, varying = evidence.read_settings, _varying(evidence)
    for name, value in _flat(read):
        if value is not None:
            yield name, words.setting(name, value) if words.is_duration(name) else _exact(value)
        elif name == "policy":
            yield name, policy(evidence) or VARIES
        elif name == "params":
            own = [axis for axis in varying if words.plain_name(axis) not in evidence.settings]
            yield from ((axis, VARIES) for axis in own or [name])
        elif words.plain_name(name) == "max_lots" and not {"max_lots", "policy"} & set(map(words.plain_name, varying)):
            yield name, _QUOTE_LIMIT if (policy(evidence) or "").startswith("Quote(") else "no limit"
        else:
            yield name, VARIES if varying else words.MISSING


def _flat(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if not isinstance(value, dict):
            yield name, value
        else:
            yield from ((key if name == "params" else f"{name}[{key}]", own) for key, own in value.items())


def _exact(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
