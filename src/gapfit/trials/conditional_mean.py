"""`method="conditional-mean"`: gaps take their expected values, and the jackknife gives errors.

It follows Wolbers et al. (2022). The analysis is linear in the visits, and a gap's expected value
is linear in the patient's own data, so no completed table is made for the jackknife's samples.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.errors import DataError, SettingError, require_choice
from gapfit.notices import Log
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import LAST_MEAN, MAR, Estimand
from gapfit.trials.layout import Layout
from gapfit.trials.methods import Means, Question
from gapfit.trials.mmrm.after_event import assumed_covariance, assumed_means
from gapfit.trials.mmrm.fitting import Fit, jackknife
from gapfit.trials.mmrm.means import JackknifeMeans
from gapfit.trials.mmrm.measures import Cells, LinearOutcome, baseline_sum, require_one_stage
from gapfit.trials.mmrm.model import covariance_in_words, fit_visits, terms_in_words
from gapfit.trials.mmrm.patterns import distinct_rows, members
from gapfit.trials.mmrm.structures import LABELS
from gapfit.trials.regimes import Regime
from gapfit.trials.settings import Settings
from gapfit.trials.shifts import VisitShift, amounts, read_shifts, shiftable

_NAME = "Conditional mean imputation"


@dataclass(frozen=True)
class _Model:
    """Arrays have a first axis for the samples without each unit, and last, the full data."""

    fit: Fit
    adjust: list[int]
    x: Matrix
    coefficients: Cube  # (samples, baseline and then the visits, terms)
    covariances: Cube  # (samples, one or each arm, visits, visits)


class _Ancova:
    """The analysis of covariance in every sample, which is linear in X'y."""

    def __init__(self, cells: Cells, x: Matrix) -> None:
        self.x = x
        self.units = cells.units
        products = self._without_each(np.arange(len(x)), x.T @ x, x[:, :, None] * x[:, None, :])
        # Each cell's mean is taken at its subgroup's average of the adjusting columns.
        count, subgroups = cells.count, np.arange(cells.count) // cells.arms
        totals = (subgroups == subgroups[:, None]) @ products[:, :count]
        rows = totals / totals[..., :count].sum(axis=2, keepdims=True)
        rows[..., :count] = np.eye(count)
        self.solution = rows @ np.linalg.pinv(products, rtol=1e-11, hermitian=True)

    def _without_each(self, patients: Indices, total: Matrix, own: Cube) -> Cube:
        sums = np.broadcast_to(total, (self.units.max() + 2, *own.shape[1:])).copy()
        np.subtract.at(sums, self.units[patients], own)
        return sums

    def products_with(self, y: Vector) -> Matrix:
        """X'y in each sample."""
        return self._without_each(np.arange(len(y)), y @ self.x, y[:, None] * self.x)

    def products_with_fitted(self, patients: Indices, data: Matrix, slopes: Matrix) -> Matrix:
        """Some patients' share of X'y, where y is their data times each sample's own slopes."""
        x, own = self.x[patients], (slopes[self.units[patients]] * data).sum(axis=1)
        return self._without_each(patients, slopes @ (data.T @ x), own[:, None] * x)

    def means(self, products: Matrix) -> Matrix:
        return (self.solution @ products[..., None])[..., 0]


class ConditionalMean:
    def __init__(
        self, layout: Layout, regimes: Sequence[Regime], settings: Settings, log: Log
    ) -> None:
        require_one_stage(layout, _NAME)
        require_choice("covariance", settings.covariance, LABELS)
        self.estimand = Estimand.of(layout, settings.assume, settings.reference)
        self.layout = layout
        self.regimes = list(regimes)
        self.settings = settings
        self.log = log
        self._values = self.estimand.analysed_values()
        self._shiftable = shiftable(self.estimand)
        self._shifts = read_shifts(layout, settings.delta)
        self._models: dict[Hashable, _Model] = {}
        self._analyses: dict[Hashable, _Ancova] = {}
        self._unshifted: dict[Hashable, Matrix] = {}
        endpoint = Endpoint.of(layout)
        outcome = LinearOutcome.of(layout, endpoint, _NAME)
        self._main = self._model(outcome, endpoint.adjust, Cells.of(layout, None))

    @property
    def label(self) -> str:
        return f"conditional means, {covariance_in_words(self._main.fit)}, jackknife"

    @property
    def paragraph(self) -> str:
        unit = "patient" if self.layout.clusters is None else "cluster"
        terms = terms_in_words(Cells.of(self.layout, None), self._main.adjust)
        return (
            "Each missing value was replaced by its conditional mean (Wolbers 2022), from a mixed "
            "model for repeated measures fitted by restricted maximum likelihood, with "
            f"{covariance_in_words(self._main.fit)}. {terms}. Arms were compared by analysis of "
            f"covariance. Standard errors came from repeating all of this without each {unit} in "
            "turn, and limits from the t distribution."
        )

    def means(self, question: Question) -> Means:
        outcome = LinearOutcome.of(self.layout, question.endpoint, _NAME)
        cells, adjust = Cells.of(self.layout, question.subgroups), question.endpoint.adjust
        model = self._model(outcome, adjust, cells)
        if (key := (tuple(adjust), cells.key)) not in self._analyses:
            self._analyses[key] = _Ancova(cells, cells.terms(adjust, self.log)[0])
        ancova = self._analyses[key]
        if (outcome, key) not in self._unshifted:
            self._unshifted[outcome, key] = self._completed(outcome, cells, model, ancova)
        shifts = self._shifted_by(outcome, [*self._shifts, *question.shifts])[cells.patients]
        chosen = cells.chosen(self.regimes)
        means = ancova.means(self._unshifted[outcome, key] + ancova.products_with(shifts))[
            :, chosen
        ]
        df = (
            len(ancova.x) - ancova.x.shape[1]
            if self.layout.clusters is None
            else cells.clusters_df()
        )
        patients = np.bincount(cells.codes)[chosen].astype(float)
        return JackknifeMeans(patients, means[-1], means[:-1], df)

    def _model(self, outcome: LinearOutcome, adjust: list[int], cells: Cells) -> _Model:
        """The variable's baseline is always a term, since dropout may depend on it."""
        baseline = outcome.baseline_slot(self.layout)
        adjust = adjust if baseline is None or baseline in adjust else [*adjust, baseline]
        if (key := (outcome.variable, tuple(adjust), cells.key)) in self._models:
            return self._models[key]
        x = cells.terms(adjust, self.log)[0]
        y = self.estimand.modelled_values()[list(outcome.visits)].T[cells.patients]
        cells.require_data(x, ~np.isnan(y), outcome.visits, 2, self.log)
        at_baseline = np.zeros(x.shape[1])
        if baseline is not None:
            values = baseline_sum(self.layout, ((baseline, 1.0),), self.log)[cells.patients]
            at_baseline[:] = np.linalg.lstsq(x, values)[0]

        def refit(full: Fit) -> _Model:
            coefficients, covariances = jackknife(full, cells.units)
            coefficients[..., : cells.count] += full.curvature.patterns.centres[:, None]
            return _Model(
                full, adjust, x, np.insert(coefficients, 0, at_baseline, axis=1), covariances
            )

        self._models[key] = fit_visits(
            outcome.variable, x, y, cells, self.settings, self.log, refit
        )
        return self._models[key]

    def _events(self, outcome: LinearOutcome, cells: Cells) -> tuple[Indices, Indices, Indices]:
        """Each patient's assumption, visits before the event, and reference arm."""
        layout, estimand = self.layout, self.estimand
        first = np.searchsorted([layout.period_of(i) for i in outcome.visits], estimand.first)
        departs = estimand.departs & (first < len(outcome.visits))
        assumption = np.where(departs, estimand.assumption, MAR)
        if outcome.baseline_slot(layout) is None and (first[assumption == LAST_MEAN] == 0).any():
            raise DataError(
                f"Some events come before the first visit of {outcome.variable!r}, so there is no "
                "last mean; give it a visit at baseline (0, for a change), or assume otherwise."
            )
        own = cells.patients
        return assumption[own], np.where(departs, first, 0)[own], estimand.reference[own]

    def _completed(
        self, outcome: LinearOutcome, cells: Cells, model: _Model, ancova: _Ancova
    ) -> Matrix:
        """X'y of the completed outcome, in each sample."""
        weights, y = np.array(outcome.weights), self._values[list(outcome.visits)].T[cells.patients]
        seen, y = ~np.isnan(y), np.nan_to_num(y)
        known = baseline_sum(self.layout, outcome.baseline, self.log)[cells.patients]
        products = ancova.products_with(y @ weights + known + outcome.constant)
        kinds = np.column_stack([*self._events(outcome, cells), cells.subgroup, cells.arm, seen])
        for patients in members(distinct_rows(kinds)[1]):
            assumption, first, reference, subgroup, arm = kinds[patients[0], :5]
            observed = seen[patients[0]]
            if not (wanted := np.where(observed, 0, weights)).any():
                continue
            borrowed, start = model.coefficients.copy(), subgroup * cells.arms
            borrowed[..., start + arm] = borrowed[..., start + reference]
            means = assumed_means(assumption, first, model.coefficients, borrowed)
            covariance = model.covariances[:, 0]
            if self.settings.covariance_by_arm:
                pair = model.covariances[:, arm], model.covariances[:, reference]
                covariance = assumed_covariance(assumption, first, *pair)
            with_seen = covariance[:, observed]
            on_seen = np.linalg.solve(with_seen[:, :, observed], with_seen @ wanted[:, None]).mT
            on_terms = wanted @ means - (on_seen @ means[:, observed])[:, 0]
            data = np.hstack([model.x[patients], y[patients][:, observed]])
            slopes = np.hstack([on_terms, on_seen[:, 0]])
            products += ancova.products_with_fitted(patients, data, slopes)
        return products

    def _shifted_by(self, outcome: LinearOutcome, shifts: Sequence[VisitShift]) -> Vector:
        """What shifts add to each patient's outcome, through gaps after an event or dropout."""
        layout, visits = self.layout, list(outcome.visits)
        movable = self._shiftable[visits]
        for shift in shifts:
            for index, patients in zip(visits, movable, strict=True):
                if shift.where and index in shift.slots:
                    self._require_known(shift.where, index, patients)
        return np.array(outcome.weights) @ (amounts(layout, shifts, self._values)[visits] * movable)

    def _require_known(self, where: Expression, index: int, patients: Mask) -> None:
        """A blank reason is no reason, but a blank measurement leaves the condition open."""
        layout = self.layout
        truth = layout.evaluate(where, self._values.__getitem__, layout.period_of(index))
        measured = list(layout.sources(where) & set(layout.visit_slots))
        if (patients & np.isnan(truth) & np.isnan(self._values[measured]).any(axis=0)).any():
            raise SettingError(
                f"The shift's condition {where.text!r} rests on missing values; use what is known "
                "of every dropout, such as the arm, or use method='imputation'."
            )
