"""A question about a trial as a regression of its visits, or the reason why it is not one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.errors import DataError, SettingError, listed
from gapfit.notices import Log
from gapfit.trials import paths
from gapfit.trials.division import Subgroups
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.layout import Layout
from gapfit.trials.regimes import Regime

_REMEDY = "use method='imputation'"
_ALIASED = 1e-7


def require_one_stage(layout: Layout, method: str) -> None:
    if len(layout.stages) > 1:
        raise SettingError(f"{method} is for a trial of one stage; {_REMEDY}.")


class LinearOutcome(NamedTuple):
    """A constant, and weights on one variable's visits and on what was known at baseline."""

    variable: str
    visits: tuple[int, ...]  # the slots of all its visits after baseline
    weights: tuple[float, ...]
    baseline: tuple[tuple[int, float], ...]  # slots, with their weights
    constant: float

    @classmethod
    def of(cls, layout: Layout, endpoint: Endpoint, method: str) -> "LinearOutcome":
        form = endpoint.linear(layout)
        weights = form.coefficients if form else {}
        later = [index for index in weights if layout.slots[index].period != 0]
        names = {layout.slots[index].variable for index in later}
        if form is None or len(names) != 1 or not set(later) <= set(layout.visit_slots):
            raise SettingError(
                f"{method} needs an outcome that is linear in one variable's visits, such as a "
                f"change from baseline, which {endpoint.label!r} is not; {_REMEDY}."
            )
        name = names.pop()
        visits = tuple(filter(layout.period_of, layout.series[name]))
        if layout.slots[visits[0]].column.levels:
            raise SettingError(
                f"{method} is for numbers, and {name!r} holds categories; {_REMEDY}, or if it is "
                "a score, give it type = 'continuous'."
            )
        if not all(paths.may_apply(layout, index).all() for index in visits):
            raise SettingError(
                f"{method} would give {name!r} values where it has none, such as after death; "
                f"{_REMEDY}."
            )
        baseline = tuple((index, weight) for index, weight in weights.items() if index not in later)
        own = tuple(weights.get(index, 0.0) for index in visits)
        return cls(name, visits, own, baseline, form.constant)

    def baseline_slot(self, layout: Layout) -> int | None:
        """The variable's own value at baseline, if it was measured then."""
        first = layout.series[self.variable][0]
        return None if first in self.visits else first


def baseline_sum(layout: Layout, weights: tuple[tuple[int, float], ...], log: Log) -> Vector:
    total = np.zeros(layout.patients)
    for index, weight in weights:
        numbers = layout.slots[index].column.numbers(layout.values[index])
        total += weight * _filled(layout, index, numbers[None], log)[0]
    return total


def _filled(layout: Layout, index: int, rows: Matrix, log: Log) -> Matrix:
    """The mean over all arms keeps a randomised comparison fair (White and Thompson 2005)."""
    gaps = np.isnan(layout.values[index])
    if not gaps.any():
        return rows
    name = layout.slots[index].column.name
    if gaps.all():
        raise DataError(f"{name!r} has no value at all; remove it from the outcome.")
    log.add("baseline-mean", "Gaps in {} were given its mean, so no patient is left out.", [name])
    return np.where(gaps, rows[:, ~gaps].mean(axis=1, keepdims=True), rows)


@dataclass(frozen=True, eq=False)
class Cells:
    """The patients by subgroup and then by arm. Those of no known subgroup are left out."""

    layout: Layout
    patients: Indices  # their places in the layout
    subgroup: Indices
    arm: Indices
    units: Indices  # what was randomised: the cluster, or else the patient
    subgroup_names: tuple[str, ...]

    @classmethod
    def of(cls, layout: Layout, subgroups: Subgroups | None) -> "Cells":
        codes, names = np.zeros(layout.patients), [""]
        if subgroups:
            codes = subgroups.codes(layout.values)
            names = [f" with {subgroups.name} {level}" for level in subgroups.levels]
        patients = np.flatnonzero(~np.isnan(codes))
        units = patients if layout.clusters is None else layout.clusters[patients]
        units = np.unique(units, return_inverse=True)[1]
        subgroup = codes[patients].astype(np.int64)
        return cls(layout, patients, subgroup, layout.arms[patients], units, tuple(names))

    @property
    def arms(self) -> int:
        return len(self.layout.arm_names)

    @property
    def count(self) -> int:
        return len(self.subgroup_names) * self.arms

    @property
    def codes(self) -> Indices:
        return self.subgroup * self.arms + self.arm

    @property
    def key(self) -> bytes:
        """The same for the same division of the patients."""
        return self.patients.tobytes() + self.subgroup.tobytes()

    def chosen(self, regimes: list[Regime]) -> Indices:
        """The cell of each mean that a question asks for."""
        arms = [regime.stages[0][0] if regime.stages else 0 for regime in regimes]
        return np.add.outer(np.arange(0, self.count, self.arms), arms).ravel()

    def clusters_df(self) -> float:
        """The clusters of the subgroup that has fewest, less the arms."""
        subgroups = range(len(self.subgroup_names))
        return (
            min(np.unique(self.units[self.subgroup == each]).size for each in subgroups) - self.arms
        )

    def terms(self, adjust: list[int], log: Log) -> tuple[Matrix, float]:
        """An indicator for each cell, then the adjusting columns, with mean 0 in each subgroup.

        Those are turned into uncorrelated ones of variance 1, without any that add nothing. The
        second result is the log-determinant of that change, which enters the likelihood.
        """
        blocks = [np.empty((0, self.layout.patients))]
        for index in adjust:
            column, values = self.layout.slots[index].column, self.layout.values[index]
            coded = column.indicators(values) if column.levels else values[None]
            blocks.append(_filled(self.layout, index, coded, log))
        x = np.vstack(blocks).T[self.patients]
        for subgroup in np.unique(self.subgroup):
            own = self.subgroup == subgroup
            x[own] -= x[own][0]  # so that a column that is constant here becomes exactly 0
            x[own] -= x[own].mean(axis=0)
        x = x[:, x.any(axis=0)]
        scales = x.std(axis=0)
        basis, sizes, _ = np.linalg.svd(x / scales / np.sqrt(len(x)), full_matrices=False)
        kept = sizes > _ALIASED
        terms = np.hstack([np.eye(self.count)[self.codes], basis[:, kept] * np.sqrt(len(x))])
        return terms, float(np.log(scales).sum() + np.log(sizes[kept]).sum())

    def require_data(
        self, x: Matrix, seen: Mask, visits: tuple[int, ...], least: int, log: Log
    ) -> None:
        """Each cell needs `least` units at each visit, and a mean that the data determine."""
        unit = "patients" if self.layout.clusters is None else "clusters"
        codes = self.codes
        for index, at in zip(visits, seen.T, strict=True):
            name = self.layout.slots[index].column.name
            pairs = np.unique(self.units[at] * self.count + codes[at])
            counts = np.bincount(pairs % self.count, minlength=self.count)
            if counts.min() < least:
                subgroup, arm = divmod(int(counts.argmin()), self.arms)
                raise DataError(
                    f"Too few {unit} ({counts.min()}) of {self.layout.arm_names[arm]!r}"
                    f"{self.subgroup_names[subgroup]} have {name!r} for a model of that visit; "
                    "leave that visit or arm out of the design, or merge small groups."
                )
            rank = np.linalg.matrix_rank(x[at], rtol=_ALIASED)
            if at.sum() <= rank:
                raise DataError(
                    f"Only {at.sum()} patients have {name!r}, which its terms fit exactly; adjust "
                    "for less, or leave the visit out of the design."
                )
            if rank < x.shape[1]:
                self._require_arms_apart(x, at, rank, name)
                message = (
                    "Some adjusting level has no patient at {}, so other visits gave its effect."
                )
                log.add("level-unseen", message, [name])

    def _require_arms_apart(self, x: Matrix, at: Mask, rank: int, name: str) -> None:
        subgroups = np.eye(len(self.subgroup_names))[self.subgroup]
        without_arms = np.hstack([subgroups, x[:, self.count :]])[at]
        gained = rank - np.linalg.matrix_rank(without_arms, rtol=_ALIASED)
        if gained < self.count - len(self.subgroup_names):
            raise DataError(
                f"At {name!r}, the adjusting columns and strata tell the arms apart "
                f"({listed(self.layout.arm_names)}); adjust only for what varies within them."
            )
