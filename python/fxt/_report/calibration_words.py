"""What a calibration found for one instrument, in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fxt._candidates import ASSUMED, FIRST, FOUND, HELD_OUT, LOGGED
from fxt._display import counted
from fxt._report import words
from fxt._report.evidence import of_instrument

# The share of the orders that fill in either which must fill in both, and how far lots and times may differ.
_CLOSE_SHARE, _CLOSE_LOTS, _CLOSE_NS = 0.9, 0.1, 10**9
_ARRIVALS = {
    ASSUMED: "Your requests were not located in the data. If they are in it, one that is simulated later than it "
    "really came queues behind its own lots, so the latency may be too short or the model too generous.",
    LOGGED: "Each request was replayed at its ts_arrived, which puts it before its own lots in the data.",
    FOUND: "Most of your requests were found in the data, and were replayed just before their own lots.",
}


class Calibrated(Protocol):
    """What is read of a `Calibration`."""

    @property
    def table(self) -> pa.Table: ...
    @property
    def orders(self) -> pa.Table: ...
    @property
    def latency_range(self) -> Any: ...


class Fit(NamedTuple):
    """One instrument's share of a calibration."""

    instrument: str | None
    table: pa.Table
    orders: pa.Table
    latency_range: tuple[int, int]

    def line(self, part: str = HELD_OUT, role: str = "chosen") -> dict[str, Any]:
        return dict(self.table.filter(pc.field(role) & (pc.field("part") == part)).to_pylist()[0])

    def titled(self, text: str) -> str:
        return text if self.instrument is None else f"{self.instrument}: {text}"

    def best_of_each_model(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Returns the lines of both parts, with the chosen first."""
        lines = self.table.filter(pc.field("arrivals") == self.line()["arrivals"]).to_pylist()
        best: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
        for first, held_out in zip(lines[::2], lines[1::2], strict=True):
            best.setdefault(model_name(first), (first, held_out))
        return list(best.values())


def fits(calibration: Calibrated) -> list[Fit]:
    ranges = calibration.latency_range
    return [
        Fit(name, of_instrument(calibration.table, name), of_instrument(calibration.orders, name), own)
        for name, own in (ranges if isinstance(ranges, dict) else {None: ranges}).items()
    ]


def model_name(line: dict[str, Any]) -> str:
    name = str(line["queue_model"])
    return f"{name} (power {line['queue_power']})" if name == "proportional" else name


def verdict(fit: Fit) -> tuple[str, str]:
    """Returns a tone and a headline, from the held-out orders."""
    line = fit.line()
    either = line["filled_both"] + line["filled_sim_only"] + line["filled_live_only"]
    if line["live_lots"] == 0:
        return "doubt", "No held-out order filled live, so the fit is untested"
    if abs(excess := line["sim_lots"] / line["live_lots"] - 1) > _CLOSE_LOTS:
        amount = f"{words.percent(abs(excess))} {'more' if excess > 0 else 'fewer'}"
        return "bad" if excess > 0 else "doubt", f"The simulator fills {amount} lots than you got"
    share = line["filled_both"] / either
    headline = f"Of the orders that fill live or in the simulator, {words.percent(share)} fill in both"
    if (line["time_error_p90_ns"] or 0) > _CLOSE_NS:
        return "doubt", f"{headline}, but some at other times"
    return "good" if share >= _CLOSE_SHARE else "doubt", headline


def findings(fit: Fit) -> Iterator[tuple[str, str]]:
    line = fit.line()
    yield "Queue", _queue(fit)
    yield "Latency", _latency(fit)
    yield (
        "Fills",
        (
            f"Of {counted(line['orders'], 'held-out order')}, {line['filled_both']:,} fill in both, "
            f"{line['filled_sim_only']:,} only in the simulator and {line['filled_live_only']:,} only live."
        ),
    )
    if line["filled_both"]:
        yield "Timing", f"Where both fill, nine in ten differ by at most {words.duration(line['time_error_p90_ns'])}."
    simulated, live = words.money(line["sim_pnl_usd"]), words.money(line["live_pnl_usd"])
    yield "P&L", f"Before fees the held-out orders make {simulated} in the simulator and {live} live."
    yield "Own orders", _ARRIVALS[line["arrivals"]]


def _queue(fit: Fit) -> str:
    line, baseline, models = fit.line(), fit.line(role="baseline"), fit.best_of_each_model()
    agrees = f"{model_name(line)} agrees {words.share(line['agreement'])} on the held-out orders"
    if not line["baseline"]:
        return f"{agrees}, against {words.share(baseline['agreement'])} for {model_name(baseline)}."
    if len(models) == 1:
        return f"{agrees}. It was given."
    if (rival := models[1][0])["agreement"] > fit.line(FIRST)["agreement"]:
        return f"{agrees}. It is kept, as {model_name(rival)} won the first part but did not clearly beat it there."
    return f"{agrees}. No other model did better on the first part."


def _latency(fit: Fit) -> str:
    line, (least, greatest) = fit.line(), fit.latency_range
    latency = words.duration(line["latency_ns"])
    if len(pc.unique(fit.table["latency_ns"])) > 1 and line["arrivals"] == ASSUMED:
        as_good = f" From {words.duration(least)} to {words.duration(greatest)} is about as good." * (least < greatest)
        return f"{latency} agrees best.{as_good}"
    if line["arrivals"] == ASSUMED:
        return f"{latency}, as given."
    low, high = pc.quantile(fit.orders["latency_ns"], [0.1, 0.9]).to_pylist()
    return f"{latency}. Eight in ten orders took from {words.duration(low)} to {words.duration(high)}."


def models_table(fit: Fit) -> pa.Table:
    """Has each model's best as text."""
    return pa.Table.from_pylist(
        [
            {
                "Queue model": model_name(line),
                "Latency": words.duration(line["latency_ns"]),
                "First part": words.share(first["agreement"]),
                "Held out": words.share(line["agreement"]),
                "Both": f"{line['filled_both']:,}",
                "Simulated only": f"{line['filled_sim_only']:,}",
                "Live only": f"{line['filled_live_only']:,}",
                "Lots": f"{line['sim_lots']:,}",
                "P&L": words.money(line["sim_pnl_usd"]),
            }
            for first, line in fit.best_of_each_model()
        ]
    )
