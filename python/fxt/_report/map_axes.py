"""Which rows a heat map shows, and in which cells. A cell holds only rows that its labels are true of."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fxt._errors import SettingError
from fxt._report import words
from fxt._report.evidence import Evidence
from fxt._report.packing import is_text, levels

Rows = NDArray[np.intp]

_MOST_AXES = 4
# The most places on each axis of a map, and along a line. No axis with so few values as the last is grouped.
_MOST_PLACES, _MOST_ALONG, _SHORT_AXIS = 64, 2500, 16


class Axis(NamedTuple):
    """A column as evenly spaced places."""

    name: str
    named: bool
    # That of each row shown.
    places: NDArray[np.intp]
    # For each place, its one value, or the first and the last of a group.
    ends: list[tuple[str, ...]]


class Arranged(NamedTuple):
    rows: Rows
    axes: list[Axis]
    # The policy, if it is no axis of the map, and whatever else differs between that policy's rows.
    others: list[str]
    # Whether the rows shown all have the same values of the others.
    is_slice: bool


def _has(evidence: Evidence, name: str) -> NDArray[np.bool_]:
    return np.asarray(evidence.summary[name].is_valid().to_numpy())


def _sharing(evidence: Evidence, rows: Rows, row: int, names: list[str]) -> Rows:
    for name in names:
        places = levels(evidence.summary[name])[1]
        rows = rows[places[rows] == places[row]]
    return rows


def _count(evidence: Evidence, rows: Rows, *names: str) -> int:
    """Counts the different combinations of some columns' values."""
    return len(evidence.summary.select(names).take(rows).group_by(names).aggregate([]))


def axis_pairs(evidence: Evidence) -> list[tuple[str, ...]]:
    """Returns the pairs of the row's axes with most values, or its only axis.

    A mean over other settings mixes their effects in, so such maps are drawn only if there are no others.
    """
    alike = np.arange(len(evidence.summary))
    for name in evidence.axes:  # the rows of another policy have other parameters
        has = _has(evidence, name)
        alike = alike[has[alike] == has[evidence.row]]
    counts = {name: _count(evidence, alike, name) for name in evidence.axes}
    names = sorted((name for name in counts if counts[name] > 1), key=lambda name: -counts[name])[:_MOST_AXES]
    names.sort(key=lambda name: is_text(evidence.summary[name]))  # long names read best down the side
    pairs = list(itertools.combinations(names, min(2, len(names)))) if names else []
    return [pair for pair in pairs if arrange(evidence, pair).is_slice] or pairs


def arrange(evidence: Evidence, names: tuple[str, ...]) -> Arranged:
    """Takes the rows with the other settings of the report's row, unless they are under half of the cells that ran.

    If that row lacks one of the axes, the best that has them all stands in for it.
    """
    has_all = np.logical_and.reduce([_has(evidence, name) for name in names])
    if not has_all.any():
        raise SettingError(f"no row has both {' and '.join(names)}, so they make no heat map")
    order = evidence.ranking.order
    row = evidence.row if has_all[evidence.row] else int(order[has_all[order]][0])
    others = [name for name in evidence.axes if name not in names]
    rows = _sharing(evidence, np.flatnonzero(has_all), row, ["policy"] * ("policy" in others))
    others = [name for name in others if name == "policy" or _count(evidence, rows, name) > 1]
    same, cells = _sharing(evidence, rows, row, others), _count(evidence, rows, *names)
    filled = _count(evidence, same, *names)
    if is_slice := filled == cells or (filled > 1 and 2 * filled >= cells):
        rows, cells = same, filled
    most = _MOST_PLACES if len(names) == 2 else _MOST_ALONG
    # Scattered rows, as from a random search, get cells large enough to hold a few each.
    is_sparse = 4 * cells < math.prod(_count(evidence, rows, name) for name in names)
    scattered = min(_MOST_PLACES, max(4, math.isqrt(len(rows) // 4))) if is_sparse or not is_slice else most
    axes = [_axis(name, evidence.summary[name].take(rows), scattered) for name in names]
    return Arranged(rows, axes, others, is_slice)


def _axis(name: str, column: pa.ChunkedArray, most: int) -> Axis:
    distinct, places = levels(column)
    values, named = distinct.to_pylist(), is_text(column)
    if named or len(values) <= _SHORT_AXIS:  # names have no neighbours
        most = max(most, _MOST_PLACES)
    width = math.ceil(len(values) / most)
    groups = [dict.fromkeys([values[k], values[k : k + width][-1]]) for k in range(0, len(values), width)]
    write = words.settings_apart(name, values[::width])
    return Axis(name, named, places // width, [tuple(map(write, ends)) for ends in groups])


def note(evidence: Evidence, names: tuple[str, ...]) -> str:
    """Says what a map of the row's own axes holds fixed, and what it averages."""
    rows, axes, others, is_slice = arrange(evidence, names)
    held = [name for name in others if (is_slice or name == "policy") and evidence.line[name] is not None]
    at = ", ".join(f"{name} = {words.setting(name, evidence.line[name])}" for name in held)
    mixed = words.listed([name for name in others if name != "policy"])
    is_grouped = any(len(ends) > 1 for own in axes for ends in own.ends)
    repeats = len(rows) > _count(evidence, rows, *names)
    notes = {
        f"At {at}.": held,
        f"The backtests differ in {mixed} too.": not is_slice,
        "Neighbouring values are grouped.": is_grouped,
        "A cell of several backtests is their mean, and a click shows their median.": is_grouped or repeats,
    }
    return " ".join(text for text, holds in notes.items() if holds)
