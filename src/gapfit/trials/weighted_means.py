"""Answering questions from completed tables, or from the patients whose records are complete."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.errors import DataError
from gapfit.imputation.pooling import Pooled
from gapfit.trials import paths
from gapfit.trials.combining import Combined, Elementwise
from gapfit.trials.estimand import Estimand
from gapfit.trials.estimation import Estimator, RegimeMeans, estimate
from gapfit.trials.event_times import stage_times
from gapfit.trials.layout import Layout
from gapfit.trials.leverage import Leverage, unit_totals
from gapfit.trials.methods import Combinations, Question
from gapfit.trials.regimes import Regime


@dataclass(frozen=True)
class WeightedMeans:
    combined: Combined
    linear: Matrix  # each patient's weight in each mean, in the first table
    leverage: Leverage
    informative: Vector  # the effective number of patients, or clusters, whose outcome was seen
    adjusted: bool

    @property
    def patients(self) -> Vector:
        return self.combined.patients

    def transformed(self, function: Elementwise, slope: Elementwise) -> "WeightedMeans":
        """To pool a function of each mean, such as its logit. `slope` is its derivative."""
        linear = np.nan_to_num(self.linear * _slopes(self.combined, slope)[:, None])
        return replace(self, combined=self.combined.transformed(function, slope), linear=linear)

    def combine(self, weights: Matrix) -> Combinations:
        complete = np.array([self.leverage.degrees_of_freedom(w @ self.linear) for w in weights])
        each, combined = np.eye(len(weights)), self._projected(weights, complete)
        table, among_known = combined.table(each)
        known, df = table["se"].notna().to_numpy(), table["df"].to_numpy()
        covariance = np.full(each.shape, np.nan)
        covariance[np.ix_(known, known)] = among_known
        if combined.resampled is not None:  # however many the samples, they are of few patients
            df = 1 / (1 / df + 1 / complete)
        errors = combined.precision(each)["mc_error"].to_numpy()
        return Combinations(table["estimate"].to_numpy(), covariance, df, errors)

    def _projected(self, weights: Matrix, df: Vector) -> Combined:
        """The combinations as if they were the means, each with its own degrees of freedom."""

        def projected(means: Matrix | Cube) -> Matrix:
            lacking = np.isnan(means) @ (weights != 0).T
            known = np.nan_to_num(means)
            values = known @ weights.T
            # Regimes that have the same patients differ only by rounding.
            values[np.abs(values) < 1e-13 * np.abs(known).max()] = 0
            return np.where(lacking, np.nan, values)

        combined = self.combined
        return replace(
            combined,
            means=projected(combined.means),
            covariance=weights @ np.nan_to_num(combined.covariance) @ weights.T,
            randomisation_noise=weights @ np.nan_to_num(combined.randomisation_noise) @ weights.T,
            effective=df + 1,
            resampled=None if combined.resampled is None else projected(combined.resampled),
        )

    def advised_m(self, weights: Matrix) -> int:
        combined = self._projected(weights, np.ones(len(weights)))
        terms = tuple(map(str, range(len(weights))))
        means = np.nan_to_num(combined.means) * ~np.isnan(combined.means).any(axis=0)
        return Pooled(terms, means, combined.covariance[None], np.inf).advised_m


def _slopes(combined: Combined, slope: Elementwise) -> Vector:
    with np.errstate(all="ignore"):
        slopes = slope(combined.means.mean(axis=0))
    return np.where(np.isfinite(slopes), slopes, 0)


class Estimators:
    """Those of one table, which the questions that are asked of it share."""

    def __init__(self, layout: Layout, regimes: Sequence[Regime], table: Matrix) -> None:
        self.layout = layout
        self.regimes = regimes
        self.table = table
        self._made: dict[object, list[Estimator]] = {}

    def for_subgroups(self, question: Question, y: Vector) -> list[Estimator]:
        usable, adjust = ~np.isnan(y), question.endpoint.adjust
        # To weigh by a randomisation that comes after the outcome would only add noise.
        stages = question.endpoint.stages_before(self.layout)
        regimes = [Regime(r.name, r.stages[:stages]) for r in question.regimes or self.regimes]
        key = usable.tobytes(), tuple(adjust), question.subgroups, tuple(regimes)
        if key not in self._made:
            self._made[key] = [
                Estimator(self.layout, regimes, adjust, self.table, usable & members)
                for members in self._members(question)
            ]
        return self._made[key]

    def _members(self, question: Question) -> Iterable[Mask]:
        if (subgroups := question.subgroups) is None:
            return [np.ones(self.layout.patients, bool)]
        codes = subgroups.codes(self.table)
        if (lacking := np.isnan(codes)).any():
            raise DataError(
                f"{subgroups.name!r} does not apply to {lacking.sum():,} patients; divide them by "
                "a condition that is true or false of everyone."
            )
        return codes == np.arange(len(subgroups.levels))[:, None]


class Tally:
    """Collects the answer to one question, table by table."""

    def __init__(self, question: Question, observed: Mask) -> None:
        self.question = question
        self.observed = observed
        self.estimates: list[RegimeMeans] = []
        self.resampled: list[Vector] = []
        self.first: list[Estimator] = []
        self.is_at_edge = False

    def add(self, estimators: Estimators, y: Vector) -> None:
        subgroups = estimators.for_subgroups(self.question, y)
        self.first = self.first or subgroups
        self.estimates.append(found := estimate(subgroups, y))
        if self.question.endpoint.binary and self.question.endpoint.adjust:
            plain = [each.shares[each.units > 1] @ np.nan_to_num(y) for each in subgroups]
            shares = np.concatenate([found.means, *plain])
            self.is_at_edge |= bool((np.abs(shares - 0.5) > 0.5 - 1e-9).any())

    def add_resampled(self, estimators: Estimators, y: Vector) -> None:
        subgroups = estimators.for_subgroups(self.question, y)
        self.resampled.append(np.concatenate([each.means(y) for each in subgroups]))

    def unadjusted(self) -> Question:
        """For a share at or past 0 or 1, which a slope from other regimes would only distort."""
        return replace(self.question, endpoint=self.question.endpoint.unadjusted())

    def answer(self, imputations_of_each_sample: int = 1) -> WeightedMeans:
        clusters = self.first[0].layout.clusters
        seen = np.vstack([each.shares for each in self.first]) * self.observed
        seen = unit_totals(seen, clusters)
        informative = seen.sum(axis=1) ** 2 / np.square(seen).sum(axis=1).clip(1e-300)
        combined = Combined.of(self.estimates)
        means = np.where(informative > 0, combined.means, np.nan)
        if self.question.endpoint.binary:  # a sum of shares is 1 only to rounding
            means = np.where(np.abs(means - 1) < 1e-12, 1.0, means)
        combined = replace(combined, means=means)
        if self.resampled:
            shape = -1, imputations_of_each_sample, informative.size
            combined = replace(combined, resampled=np.reshape(self.resampled, shape))
        return WeightedMeans(
            combined=combined,
            linear=np.vstack([each.linear for each in self.first]),
            leverage=Leverage(np.hstack([b for each in self.first for b in each.bases]), clusters),
            informative=informative,
            adjusted=bool(self.question.endpoint.adjust),
        )


class Recorded(NamedTuple):
    """Estimates that impute nothing."""

    estimand: Estimand
    regimes: Sequence[Regime]

    def complete_cases(self, question: Question) -> WeightedMeans:
        """From those who stayed, and whose outcome and covariates were recorded."""
        layout, table = self.estimand.layout, self.estimand.analysed_values()
        complete = question.endpoint.observed(layout, table)
        if (
            question.endpoint.slots
            or stage_times(layout).keys() & question.endpoint.events.values()
        ):
            complete &= ~paths.dropped_out(layout)  # other times are known of everyone
        for index in question.endpoint.adjust:
            complete &= ~(np.isnan(table[index]) & paths.may_apply(layout, index))
        y = question.endpoint.values(layout, table, completed=False)
        return self._answer(question, table, np.where(complete, y, np.nan))

    def everyone(self, question: Question) -> WeightedMeans:
        """For an outcome that is known of every patient, such as the time of dropout."""
        layout, table = self.estimand.layout, self.estimand.analysed_values()
        for index in question.endpoint.adjust:
            if (np.isnan(table[index]) & paths.may_apply(layout, index)).any():
                name = layout.slots[index].column.name
                raise DataError(f"{name!r} has gaps; use method='imputation' to adjust for it.")
        return self._answer(question, table, question.endpoint.defined_values(layout, table))

    def _answer(self, question: Question, table: Matrix, y: Vector) -> WeightedMeans:
        tally = Tally(question, ~np.isnan(y))
        tally.add(Estimators(self.estimand.layout, self.regimes, table), y)
        return self._answer(tally.unadjusted(), table, y) if tally.is_at_edge else tally.answer()
