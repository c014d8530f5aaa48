"""The reasons for a verdict, in plain words."""

import pyarrow.compute as pc

from fxt._display import counted
from fxt._report import words
from fxt._report.costs import COSTS, cost_findings
from fxt._report.evidence import FEW_DAYS, Evidence
from fxt._report.makers import maker_findings
from fxt._report.parts import outcome, part_findings
from fxt._report.tables import NO_ANNUAL_SHARPE

# Beyond this share of the market's volume, a replay that leaves later prices as they were is not to be trusted.
LARGE_SHARE = 0.1


def findings(evidence: Evidence) -> list[tuple[str, str]]:
    """Returns the reasons for the verdict, each under a label."""
    about, axes = evidence.about, [name for name in evidence.own_axes if name != "policy"]  # which is an assumption
    found = [
        ("Synthetic data", _synthetic(evidence)),
        ("Result", _result(evidence)),
        *part_findings(evidence),
        ("Its settings", _choices(evidence, axes) if axes else ""),
        ("Luck", _luck(evidence)),
        ("Ratios", _ratios(evidence)),
        ("Overfitting", _overfitting(evidence)),
        ("Size", _size(evidence)),
    ]
    if evidence.replay is None:
        text = "The row could not be run again, so its latency, fees, queue and fills are not shown"
        found.append(("Missing", f"{text}: {evidence.why_not}"))
    elif evidence.line["n_trades"] > 0:
        found += cost_findings(evidence, evidence.replay) + maker_findings(evidence)
    found.append(("Short data", _short(evidence)))
    found += [("Warning", words.sentence(warning)) for warning in about.get("warnings", ())]
    return [(label, text) for label, text in found if text]


def _short(evidence: Evidence) -> str:
    about = evidence.about
    if about.get("days", FEW_DAYS) >= FEW_DAYS and not evidence.is_under_a_day:
        return ""
    text = f"All of this rests on {words.span(about)}, and says little of other days."
    if evidence.is_under_a_day and evidence.overfit["deflated_sharpe"] is not None:
        text += " Parts of so short a time share one state of the market, so a high confidence does not rule out luck."
    return text


def _synthetic(evidence: Evidence) -> str:
    if not evidence.about.get("synthetic"):
        return ""
    instruments = evidence.about.get("instruments", ())
    names = [one["name"] for one in instruments if one.get("synthetic")]
    which = f"The data of {words.listed(names)}" if 0 < len(names) < len(instruments) else "The data"
    return f"{which} was made up by fxt.synthetic, so this says nothing of a real market."


def _result(evidence: Evidence) -> str:
    line, count = evidence.line, len(evidence.summary)
    made = f"{outcome(evidence, line['total_pnl_usd'])} net of fees in {counted(line['n_trades'], 'round trip')}"
    if folds := evidence.about.get("folds"):
        if count == 1:
            return f"On its test spans, with its settings chosen anew for each of {counted(folds, 'fold')}, it {made}."
        made += f", on the test spans of {counted(folds, 'fold')}"
    if count == 1:
        return f"The backtest {made}."
    among = " of those that traded enough" if evidence.ranking.enough.any() else ""
    rank = f", the best by t-statistic{among}," if evidence.is_best else ""
    return f"{line['cell']}{rank} {made}. {evidence.winners:,} of the {count:,} backtests made money."


def _choices(evidence: Evidence, axes: list[str]) -> str:
    """Names the row's place in the grid. A grid over costs is won by the lowest, which the user may not get."""
    line = evidence.line
    text = ", ".join(f"{name} = {words.setting(name, line[name])}" for name in axes) + "."
    lowest = [
        name
        for name in axes
        if words.plain_name(name) in COSTS and line[name] == pc.min(evidence.summary[name]).as_py()
    ]
    return f"{text} No row has a lower {' or '.join(lowest)}." if lowest else text


def _period(evidence: Evidence) -> str:
    return "day" if evidence.overfit["n_periods"] == evidence.about.get("days") else "slice"


def _luck(evidence: Evidence) -> str:
    overfit, count = evidence.overfit, len(evidence.summary)
    if overfit["deflated_sharpe"] is None:
        return f"No figure is given. {overfit['reason'][:1].upper()}{overfit['reason'][1:]}."
    sharpe, confidence = words.fixed(overfit["sharpe"]), words.confidence(overfit["deflated_sharpe"])
    ending = f"{confidence}, {'above' if overfit['significant'] else 'short of'} the usual bar of 95%."
    period = _period(evidence)
    span = counted(overfit["n_periods"], period) + " of the data" * (period == "slice")
    if count == 1:
        return (
            f"Its Sharpe ratio is {sharpe} a {period}, over {span}. The confidence that it is "
            f"truly above 0 is {ending} That counts one trial: any others that you ran make it lower, and "
            "fxt.concat counts them."
        )
    return (
        f"The {count:,} backtests amount to {counted(overfit['n_trials'], 'independent trial')}, whose luckiest would "
        f"show a Sharpe ratio of {words.fixed(overfit['luck_sharpe'])} a {period}. This row shows {sharpe} over "
        f"{span}. The confidence that it is better than luck is {ending}"
    )


def _ratios(evidence: Evidence) -> str:
    """Ties together the figures that a page calls by Sharpe's name, or by Student's."""
    overfit, line, told = evidence.overfit, evidence.line, []
    t_stat, annual = line.get("period_t_stat"), line.get("sharpe_daily")
    if overfit["deflated_sharpe"] is not None:
        period = _period(evidence)
        told.append(f"That Sharpe ratio is the mean P&L of a {period} divided by its standard deviation.")
        if t_stat is not None:
            told.append(
                f"The t-statistic, {words.fixed(t_stat)}, is the same times \N{SQUARE ROOT}{overfit['n_periods']}."
            )
    if annual is not None and evidence.has_annual_figures:
        told.append(f"The annual Sharpe ratio, {words.fixed(annual)}, is that of daily P&L, scaled to a year.")
    if overfit["deflated_sharpe"] is not None:
        told.append("The deflated Sharpe is no ratio, but the confidence above.")
    if told and not evidence.has_annual_figures:
        told.append(NO_ANNUAL_SHARPE)
    return " ".join(told)


def _overfitting(evidence: Evidence) -> str:
    overfit = evidence.overfit
    if overfit["pbo"] is None:
        return ""
    loses = f"makes no money in {overfit['loss_probability']:.0%}"
    start = "Of the rows that traded enough, pick the best on half of the data. On the other half it"
    if evidence.winners == 0:
        return f"No row makes money, so there is no profit to be overfit. {start} {loses} of splits."
    median = f"is no better than the median in {overfit['pbo']:.0%}"
    if not overfit["caution"]:
        return f"{start} {median} of splits (noise gives about 50%), and {loses}."
    if evidence.line["total_pnl_usd"] <= 0:
        return f"{start} {loses} of splits, and {median}. That says nothing for this row, which makes no money."
    if overfit["loss_probability"] > 0.5:
        return f"{start} {loses} of splits. It {median}, but mostly it just loses less than the others."
    return f"{start} {loses} of splits. It {median}, but that is easy among poor rows."


def _size(evidence: Evidence) -> str:
    if (share := evidence.volume_share) is None:
        return ""
    where = " on one of its instruments" * (len(evidence.about.get("instruments", ())) > 1)
    text = f"While it is active, it trades {words.share(share)} as many lots as the market did{where}."
    return text + " So much would move prices and others' orders, which a replay cannot show." * (share > LARGE_SHARE)
