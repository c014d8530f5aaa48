"""Reasons not to trust one instrument's calibration."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fxt._candidates import ASSUMED, LOGGED
from fxt._display import counted
from fxt._report.calibration_words import Fit
from fxt._report.words import duration

_FEW_FILLED = 30
_LOOSE_LATENCY = 2
_MOST_UNMATCHED = 1 / 3
_MICROSECOND, _MILLISECOND, _SECOND = 10**3, 10**6, 10**9


def doubts(fit: Fit) -> list[str]:
    return [*_of_fills(fit.orders), *_of_latency(fit)]


def _of_fills(orders: pa.Table) -> Iterator[str]:
    live, sim = (orders[f"{source}_filled"].to_numpy() > 0 for source in ("live", "sim"))
    if (filled := int(live.sum())) < _FEW_FILLED:
        yield f"only {counted(filled, 'order')} filled live, which is too few to trust the calibration"
    elif (unmatched := (live != sim).sum() / (live | sim).sum()) > _MOST_UNMATCHED:
        yield (
            f"even at best, {unmatched:.0%} of the orders that fill do so only live or only in the simulator; check "
            "that the log has every cancel and every fill, and the right sides"
        )
    elif live.all() and np.mean(orders["queue_ahead"].fill_null(0).to_numpy() > 0) > 0.5:
        yield "every order filled live, which favours a generous queue model; include the orders that never filled"


def _of_latency(fit: Fit) -> Iterator[str]:
    chosen, (least, greatest) = fit.line(), fit.latency_range
    sent = fit.orders["ts_sent"].cast(pa.int64()).to_numpy()
    step = next((step for step in (_SECOND, _MILLISECOND) if not np.any((sent - sent[0]) % step)), 0)
    is_swept = chosen["arrivals"] == ASSUMED and len(pc.unique(fit.table["latency_ns"])) > 1
    if chosen["arrivals"] == LOGGED and chosen["latency_ns"] < _MICROSECOND:
        yield "most orders arrive within a microsecond of being sent; ts_arrived must be the exchange's own time"
    elif greatest > _LOOSE_LATENCY * least:
        yield (
            f"the log says little about latency, as {duration(least)} to {duration(greatest)} agree about as "
            "well; give the orders a ts_arrived, or pass the latency_ns that you measured"
        )
    elif is_swept and 2 * step > chosen["latency_ns"]:
        yield (
            f"the orders' times are in steps of {duration(step)}, which is too coarse to show a latency of "
            f"{duration(chosen['latency_ns'])}; log them in full, or pass the latency_ns that you measured"
        )
