"""Which rows of a trial's tables may be shared, by the rule in `gapfit.sharing`."""

import numpy as np
import pandas as pd

from gapfit.arrays import Mask
from gapfit.sharing import few, splits_off_few, withheld
from gapfit.trials.analysis import Analysis
from gapfit.trials.regimes import branch_sizes


def _rests_on_few(n: pd.Series, mean: pd.Series, binary: bool, min_cell: int) -> pd.Series:
    """A share gives away how many had the event."""
    hidden: pd.Series = few(n, min_cell)
    if binary:
        events = (n * mean).round()
        hidden |= few(events, min_cell) | few(n.round() - events, min_cell)
    return hidden


def _has_small_branch(analysis: Analysis, table: pd.DataFrame, min_cell: int) -> Mask:
    """Set against a regime that differs only there, its mean would give that branch's."""
    sizes = branch_sizes(analysis.layout, analysis.regimes)
    small = analysis.comparisons.names[[bool(few(each, min_cell).any()) for each in sizes]]
    return np.asarray(table.index.get_level_values("regime").isin(small))


def shared_summary(analysis: Analysis, min_cell: int, outcome: str | None = None) -> pd.DataFrame:
    """The regimes that enough patients followed.

    Complete cases go if they are too few in any regime, or leave out too few: their mean, set
    against everyone's, would give those patients' own.
    """
    summary = analysis.summary(outcome=outcome)
    if min_cell == 1:
        return summary
    binary = (analysis.endpoint if outcome is None else analysis.endpoints[outcome]).binary
    summary = summary[~_has_small_branch(analysis, summary, min_cell)]
    summary = summary[~_rests_on_few(summary["n"], summary["mean"], binary, min_cell)]
    sizes = zip(summary["complete_n"], summary["n"], strict=True)
    if (
        any(splits_off_few(complete, everyone, min_cell) for complete, everyone in sizes)
        or _rests_on_few(summary["complete_n"], summary["complete_mean"], binary, min_cell).any()
    ):
        return summary.drop(columns=summary.filter(like="complete_").columns)
    return summary


def among(contrasts: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """The contrasts whose two means are both rows of the other table."""
    sides = contrasts.index.droplevel(-1), contrasts.index.droplevel(-2)
    return contrasts[sides[0].isin(means.index) & sides[1].isin(means.index)]


def shared_visits(analysis: Analysis, min_cell: int) -> pd.DataFrame:
    """The means by visit, less the visits at which an arm has few recorded outcomes."""
    layout, table = analysis.layout, analysis.means_by_visit()
    recorded = analysis.comparisons.estimand.analysed_values()
    endpoints = analysis.endpoint.at_each_visit(layout).values()
    seen = [np.bincount(layout.arms, each.observed(layout, recorded)) for each in endpoints]
    sparse = np.repeat([few(counts, min_cell).any() for counts in seen], len(analysis.regimes))
    binary = any(each.binary for each in endpoints)
    sparse |= _has_small_branch(analysis, table, min_cell)
    return table[~(sparse | _rests_on_few(table["n"], table["mean"], binary, min_cell))]


def shared_groups(analysis: Analysis, table: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """Without small subgroups, nor those from which the whole would give them by subtraction."""
    outcome = table.attrs["outcome"]
    means = analysis.means_by_group(str(table.index.names[0]), outcome=outcome)
    counts = means["n"].round().to_numpy().reshape(-1, len(analysis.regimes))
    if analysis.endpoints[outcome].binary:
        events = np.nan_to_num(counts * means["mean"].to_numpy().reshape(counts.shape)).round()
        counts = np.hstack([events, counts - events])
    hidden = np.any([withheld(each.astype(int), min_cell) for each in counts.T], axis=0)
    means = means[~np.repeat(hidden, len(analysis.regimes))]
    table = among(table, means[~_has_small_branch(analysis, means, min_cell)])
    return table.assign(p_interaction=np.nan) if hidden.any() else table


def shared_curve(curve: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """Times between which, and after which, each arm has enough events or none."""
    sizes = curve["n"].unstack(sort=False).iloc[0]
    events = (curve["share"] * curve["n"]).round().unstack(sort=False)
    kept, before = [], pd.Series(0.0, sizes.index)
    for time, counts in events.iterrows():
        if not (few(counts - before, min_cell) | few(sizes.round() - counts, min_cell)).any():
            kept.append(time)
            before = counts
    return curve[curve.index.get_level_values("time").isin(kept)]
