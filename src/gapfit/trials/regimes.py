"""Treatment regimes, and how much each patient counts for each."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.errors import SettingError, listed
from gapfit.trials import paths
from gapfit.trials.layout import Layout, Lookup, Stage

MOST_REGIMES = 200
Choices = tuple[int, ...]  # a treatment's code for each group of a stage; -1 where none is reached


class Regime(NamedTuple):
    name: str
    stages: tuple[Choices, ...]  # an arm has only the first


def choose_regimes(layout: Layout) -> list[Regime]:
    """Those that the design names, or else all that it embeds."""
    if layout.design.regimes:
        return [_named(layout, name, steps) for name, steps in layout.design.regimes.items()]
    found = list(itertools.islice(_embedded(layout, ()), MOST_REGIMES + 1))
    if len(found) > MOST_REGIMES:
        raise SettingError(
            f"The design embeds over {MOST_REGIMES} regimes; "
            "name those that you want under [regimes]."
        )
    return [Regime(_describe(layout, stages), stages) for stages in found]


def first_treatments(layout: Layout) -> list[Regime]:
    """The arms of the first stage, after which patients are randomised as the protocol says."""
    if not layout.stages:
        return choose_regimes(layout)
    starts = itertools.product(*_possible(layout, layout.stages[0], ()))
    return [Regime(_describe(layout, [choices]), (choices,)) for choices in starts]


def _possible(layout: Layout, stage: Stage, earlier: Sequence[Choices]) -> list[list[int]]:
    """Each group's treatments, knowing only the regime so far. [-1] is a group not reached."""
    values = np.full((len(layout.slots), 1), np.nan)
    taken = set()
    for other, choices in zip(layout.stages, earlier, strict=False):
        codes = set(choices) - {-1}
        values[other.treatment] = min(codes) if len(codes) == 1 else np.nan
        taken |= {layout.slots[other.treatment].column.levels[code] for code in codes}
    levels, possible = layout.slots[stage.treatment].column.levels, []
    for group in stage.groups:
        conditions = filter(None, (stage.when, group.when))
        reached = all(layout.evaluate(c, values.__getitem__, 0).item() != 0 for c in conditions)
        offered = np.flatnonzero(group.chances).tolist()
        allowed = [c for c in offered if not (stage.no_repeats and levels[c] in taken)]
        possible.append(allowed if reached else [-1])
    return possible


def _embedded(layout: Layout, earlier: tuple[Choices, ...]) -> Iterator[tuple[Choices, ...]]:
    if len(earlier) == len(layout.stages):
        yield earlier
        return
    for choices in itertools.product(*_possible(layout, layout.stages[len(earlier)], earlier)):
        yield from _embedded(layout, (*earlier, choices))


def _named(layout: Layout, name: str, steps: Sequence[object]) -> Regime:
    if len(steps) != len(layout.stages):
        raise SettingError(
            f"The regime {name!r} needs a treatment for each of {len(layout.stages)} stages."
        )
    stages: list[Choices] = []
    for stage, step in zip(layout.stages, steps, strict=True):
        column, choices = layout.slots[stage.treatment].column, []
        for group, possible in zip(stage.groups, _possible(layout, stage, stages), strict=True):
            wanted = step.get(group.name, "") if isinstance(step, dict) else step
            code = -1 if possible == [-1] else column.code_of(wanted)  # type: ignore[arg-type]
            if code is None or code not in possible:
                raise SettingError(
                    f"The regime {name!r} gives {wanted!r} as {column.name} {group.name}".rstrip()
                    + ", which the trial never does; "
                    f"use {listed(column.levels[c] for c in possible)}."
                )
            choices.append(code)
        stages.append(tuple(choices))
    return Regime(name, tuple(stages))


def _describe(layout: Layout, stages: Sequence[Choices]) -> str:
    said: list[str] = []
    for stage, choices in zip(layout.stages, stages, strict=False):
        levels = layout.slots[stage.treatment].column.levels
        given = {
            g.name: levels[code] for g, code in zip(stage.groups, choices, strict=True) if code >= 0
        }
        if len(given) == 1:
            said += map(str, given.values())
        elif given:
            said.append(", ".join(f"{level} if {group}" for group, level in given.items()))
    return "; ".join(said) or "everyone"


def branch_sizes(layout: Layout, regimes: Sequence[Regime]) -> list[Indices]:
    """For each regime, how many patients were really given each of its treatments, on its path."""
    groups = [paths.membership(layout, stage, layout.values.__getitem__) for stage in layout.stages]
    found = []
    for regime in regimes:
        on_path, sizes = np.ones(layout.patients, bool), []
        for stage, group, choices in zip(layout.stages, groups, regime.stages, strict=False):
            given = layout.values[stage.treatment]
            branches = [
                on_path & (group == number) & (given == code)
                for number, code in enumerate(choices)
                if code >= 0
            ]
            sizes += [branch.sum() for branch in branches]
            on_path &= np.isnan(given) | np.any(branches, axis=0)
        found.append(np.array(sizes, np.int64))
    return found


def cross_classify(keys: Matrix | Sequence[np.ndarray]) -> Indices:
    """A number for each patient, which those who agree in every key share."""
    return np.unique(keys, axis=1, return_inverse=True)[1].ravel()


class Weights(NamedTuple):
    table: Matrix  # (regimes, patients): 0 off the regime, and NaN where the path is unknown
    recorded: Matrix  # the same, from only the treatments that were not imputed
    cells: list[tuple[Indices, Indices]]  # for observed shares: each stage's strata and arms


def weigh(layout: Layout, regimes: Sequence[Regime], lookup: Lookup, usable: np.ndarray) -> Weights:
    """One over the chance of the randomisations that a patient underwent, if they agree."""
    table = np.tile(np.where(usable, 1.0, np.nan), (len(regimes), 1))
    recorded, cells, history = np.ones(table.shape), [], np.zeros(layout.patients)
    for number, stage in enumerate(layout.stages[: len(regimes[0].stages)]):
        treatment, group = lookup(stage.treatment), paths.membership(layout, stage, lookup)
        entered = ~np.isnan(lookup(stage.time)) | paths.known_entry(layout, stage)
        if stage.fixed is not None:
            entered |= paths.eligible(layout, stage, lookup) != 0
        table[:, entered & np.isnan(treatment + group)] = np.nan
        chance = paths.chance_of(layout, stage, lookup, treatment)
        if layout.design.weights == "observed":
            keys = [history, np.where(entered, group, -1), np.isnan(table[0])]
            strata = cross_classify(np.nan_to_num(keys, nan=-2))
            arms = cross_classify([strata, np.nan_to_num(treatment, nan=-1)])
            history = arms.astype(float)
            chance = np.bincount(arms)[arms] / np.bincount(strata)[strata]
            cells.append((strata, arms))
        groups = np.maximum(np.nan_to_num(group), 0).astype(np.int64)
        agrees = np.array([regime.stages[number] for regime in regimes])[:, groups] == treatment
        factor = np.where(entered, agrees / np.where(chance > 0, chance, 1), 1)
        table *= factor
        recorded *= np.where(np.isnan(layout.values[stage.treatment]), 1, factor)
    return Weights(table, recorded, cells)
