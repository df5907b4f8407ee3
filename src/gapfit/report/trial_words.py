"""A trial's facts, estimand and methods, in words."""

from collections.abc import Sequence

import numpy as np

from gapfit.imputation.options import Delta
from gapfit.report.tables import number
from gapfit.sharing import count_text, few, splits_off_few
from gapfit.trials import description, paths
from gapfit.trials.analysis import Analysis
from gapfit.trials.weighted_means import WeightedMeans


def unit(analysis: Analysis) -> str:
    return "regime" if analysis.regimes[0].stages[1:] else "arm"


def outcome_text(analysis: Analysis, name: str | None = None) -> str:
    name = name or analysis.endpoint.label
    endpoint, means = analysis.endpoints[name], analysis.answers[name].means
    text = endpoint.label if name == endpoint.label else f"{name}: {endpoint.label}"
    if not endpoint.adjust or (isinstance(means, WeightedMeans) and not means.adjusted):
        return text
    columns = [analysis.layout.slots[index].column.name for index in endpoint.adjust]
    return f"{text}, adjusted for {', '.join(columns)}"


def facts(analysis: Analysis, min_cell: int = 1) -> dict[str, str]:
    layout = analysis.layout
    left, gaps = int(paths.dropped_out(layout).sum()), description.missing_by_visit(layout).sum()
    missing = "nothing"
    if total := gaps["dropout"] + gaps["skipped"]:
        missing = f"{total:,} scheduled values, {gaps['dropout'] / total:.0%} of them from dropout"
        if gaps["skipped"]:
            missing += " and the rest skipped"
    left_text = f"{left:,} ({left / layout.patients:.0%})"
    if splits_off_few(left, layout.patients, min_cell):
        left_text = count_text(left, min_cell) if few(left, min_cell) else "nearly all"
    if total and (few(left, min_cell) or few(gaps[["dropout", "skipped"]], min_cell).any()):
        missing = "some scheduled values"
    missing += _set_aside(analysis, min_cell)
    clusters = "" if layout.clusters is None else f" in {layout.clusters.max() + 1:,} clusters"
    return {
        "Trial": layout.design.title,
        "Patients": f"{layout.patients:,}{clusters}, of whom {left_text} dropped out",
        "Missing": missing,
        "Outcome": outcome_text(analysis),
        "Assumed": assumed(analysis, min_cell),
        "Method": analysis.comparisons.method.label,
    }


def _set_aside(analysis: Analysis, min_cell: int) -> str:
    analysed = analysis.comparisons.estimand.analysed_values()
    replaced = np.isnan(analysed) & ~np.isnan(analysis.layout.values)
    if not replaced.any():
        return ""
    count = "some" if few(int(replaced.any(axis=0).sum()), min_cell) else f"{replaced.sum():,}"
    return f"; {count} values seen after the event are set aside, as if missing"


def assumed(analysis: Analysis, min_cell: int) -> str:
    shifts = [_shift_text(delta) for delta in analysis.settings.delta]
    return " ".join([analysis.comparisons.estimand.in_words(min_cell), *shifts])


def _shift_text(delta: Delta) -> str:
    whom = shifted_ones(delta.where, delta.visits)
    return f"After dropout or the event, {delta.column} is shifted by {delta.by:g}{whom}."


def shifted_ones(where: str | None, visits: Sequence[float | str] | None) -> str:
    at = f" at {', '.join(v if isinstance(v, str) else f'{v:g}' for v in visits)}" if visits else ""
    return f"{at} where {where}" if where else at


def target(analysis: Analysis) -> str:
    """The population, the treatments, the variable and its summary, as ICH E9(R1) lists them."""
    endpoint, layout = analysis.endpoint, analysis.layout
    summary = "share with" if endpoint.binary else "mean of"
    if not layout.stages:
        return f"The estimand is the {summary} {endpoint.label}, in all patients.{_dead(analysis)}"
    later = ""
    if layout.stages[1:] and unit(analysis) == "arm":
        later = " Later treatments are randomised as the protocol says."
    return (
        f"The estimand is the difference between {unit(analysis)}s in the {summary} "
        f"{endpoint.label}, among all randomised patients.{later}{_dead(analysis)}"
    )


def _dead(analysis: Analysis) -> str:
    endpoint = analysis.endpoint
    death = analysis.layout.design.death
    if not death or death in endpoint.events.values():
        return ""
    if endpoint.declared.if_dead is not None:
        return f" After death, the value is {endpoint.declared.if_dead:g}."
    if not endpoint.slots:
        return " Those who die first count as never having the event."
    if endpoint.expression is None:
        return " The average stops at death."
    return " Those who die before it is measured are left out, so it is of survivors."


def diagnostics(analysis: Analysis, min_cell: int = 1) -> dict[str, str]:
    """How much the estimates rest on, and how much on chance."""
    answer, found = analysis.answers[analysis.endpoint.label], {}
    if unit(analysis) == "regime" and isinstance(answer.means, WeightedMeans):
        sizes = {"patients": answer.means.patients, "seen": answer.means.informative}
        spans = {
            name: " to ".join(count_text(round(end), min_cell) for end in (min(each), max(each)))
            for name, each in sizes.items()
        }
        units = "patients" if analysis.layout.clusters is None else "clusters"
        found["Regimes"] = (
            f"{len(analysis.regimes)}, each followed by {spans['patients']} patients; once "
            f"weighted, their recorded outcomes are worth {spans['seen']} {units}"
        )
    summary = answer.summary(0.95)
    if (ratios := (summary["mc_error"] / summary["se"]).dropna()).any():
        advised = analysis.advised_m or 0
        advice = "the imputations are enough"
        if advised > analysis.settings.m:
            advice = f"{advised} imputations are advised"
        error = number(summary["mc_error"].max(), 1 - int(np.log10(summary["mc_error"].max()) // 1))
        found["Monte Carlo"] = (
            f"error of up to {error} in a mean, or {ratios.max():.0%} of its "
            f"standard error; {advice}"
        )
    return found


def methods(analysis: Analysis, has_subgroups: bool, has_curve: bool) -> str:
    said, endpoints = [analysis.comparisons.method.paragraph], analysis.endpoints.values()
    if has_curve or any(endpoint.declared.time_to for endpoint in endpoints):
        said.append(
            "Times to events were summarised by shares and restricted means, and dropout was "
            "timed at the first visit that was missed for good."
        )
        if analysis.layout.event_period is not None:
            said.append("A dropout with no recorded intercurrent event had it on leaving.")
    if has_curve or any(endpoint.binary for endpoint in endpoints):
        said.append("Shares have exact limits at their effective sample size (Korn 1998).")
    if any(endpoint.binary for endpoint in endpoints) and len(analysis.comparisons.pairs):
        said.append(
            "Their differences have score limits (Newcombe 1998). Risk and odds ratios are of "
            "those shares, and were pooled on the log scale."
        )
    if len(analysis.comparisons.pairs) > 1:
        said.append(
            "The limits and p-values of an outcome's contrasts hold simultaneously, by the largest "
            "standardised difference (Hothorn 2008)."
        )
    said.append("Tests are two-sided, with no allowance for the number of outcomes or visits.")
    if has_subgroups:
        how = "apart" if analysis.settings.method == "imputation" else "in one model"
        said.append(f"Subgroups were estimated {how}, and interactions had Wald tests.")
    return " ".join(said)
