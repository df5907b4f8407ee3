"""`method="mmrm"`: each arm's mean straight from the model, with nothing imputed."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.errors import SettingError, require_choice
from gapfit.notices import Log
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import ASSUMPTIONS, MAR, Estimand
from gapfit.trials.layout import Layout
from gapfit.trials.methods import Means, Question
from gapfit.trials.mmrm.fitting import Fit, coefficients_without_each
from gapfit.trials.mmrm.means import JackknifeMeans, ModelMeans
from gapfit.trials.mmrm.measures import Cells, LinearOutcome, baseline_sum, require_one_stage
from gapfit.trials.mmrm.model import covariance_in_words, fit_visits, terms_in_words
from gapfit.trials.mmrm.small_samples import kenward_roger
from gapfit.trials.mmrm.structures import LABELS
from gapfit.trials.regimes import Regime
from gapfit.trials.settings import Settings

_NAME = "MMRM"
_NO_SHIFTS = "MMRM imputes nothing, so nothing can be shifted; use method='conditional-mean'."
_DF = {"kenward-roger": "Kenward-Roger", "satterthwaite": "Satterthwaite"}


class _Model(NamedTuple):
    fit: Fit
    deviance: float
    patients: Vector  # in each cell, with a value after baseline
    adjustment: Matrix | None
    without_each_cluster: Cube | None


class Mmrm:
    def __init__(
        self, layout: Layout, regimes: Sequence[Regime], settings: Settings, log: Log
    ) -> None:
        require_one_stage(layout, _NAME)
        require_choice("covariance", settings.covariance, LABELS)
        self.estimand = Estimand.of(layout, settings.assume, settings.reference)
        if others := [rule.assumption for rule in self.estimand.rules if rule.assumption != MAR]:
            raise SettingError(
                f"MMRM assumes missing at random, not {ASSUMPTIONS[others[0]]}; use "
                "method='conditional-mean', or assume='MAR'."
            )
        if settings.delta:
            raise SettingError(_NO_SHIFTS)
        self.layout = layout
        self.regimes = list(regimes)
        self.settings = settings
        self.log = log
        self._models: dict[Hashable, _Model] = {}
        self._endpoint = Endpoint.of(layout)
        outcome = LinearOutcome.of(layout, self._endpoint, _NAME)
        self._main = self._model(outcome, self._endpoint.adjust, Cells.of(layout, None))

    @property
    def deviance(self) -> float:
        """-2 times the restricted log-likelihood of the main outcome's model."""
        return self._main.deviance

    @property
    def label(self) -> str:
        errors = _DF[self.settings.df] if self.layout.clusters is None else "cluster-robust"
        return f"MMRM, {covariance_in_words(self._main.fit)}, {errors}"

    @property
    def paragraph(self) -> str:
        if self.layout.clusters is not None:
            errors = (
                "Standard errors came from leaving out each cluster in turn, with the covariance "
                "held fixed, and their degrees of freedom from the number of clusters."
            )
        elif self.settings.df == "satterthwaite":
            errors = "Degrees of freedom were Satterthwaite's."
        else:
            errors = (
                "Standard errors and degrees of freedom were Kenward and Roger's, in the linear "
                "form (Kenward 1997)."
            )
        terms = terms_in_words(Cells.of(self.layout, None), self._endpoint.adjust)
        return (
            "A mixed model for repeated measures was fitted by restricted maximum likelihood, with "
            f"{covariance_in_words(self._main.fit)} (-2 log-likelihood {self.deviance:.4f}). "
            f"{terms}. Means are at the patients' average baseline values. {errors}"
        )

    def means(self, question: Question) -> Means:
        if question.shifts:
            raise SettingError(_NO_SHIFTS)
        outcome = LinearOutcome.of(self.layout, question.endpoint, _NAME)
        cells = Cells.of(self.layout, question.subgroups)
        model = self._model(outcome, question.endpoint.adjust, cells)
        patterns, chosen = model.fit.curvature.patterns, cells.chosen(self.regimes)
        rows = np.kron(outcome.weights, np.eye(patterns.terms)[chosen]).astype(float)
        means = rows @ model.fit.curvature.at.coefficients.ravel()
        means += patterns.centres @ outcome.weights + outcome.constant
        if (samples := model.without_each_cluster) is None:
            return ModelMeans(model.patients[chosen], means, rows, model.fit, model.adjustment)
        without_each = samples.reshape(len(samples), -1) @ rows.T
        return JackknifeMeans(model.patients[chosen], means, without_each, cells.clusters_df())

    def _model(self, outcome: LinearOutcome, adjust: list[int], cells: Cells) -> _Model:
        """Baseline's part of the outcome goes into each visit, so a change is modelled as such."""
        total = sum(outcome.weights)
        if outcome.baseline and np.isclose(total, 0):
            raise SettingError(
                "MMRM cannot add baseline values to a difference between visits; use "
                "method='conditional-mean'."
            )
        offset = tuple((index, weight / total) for index, weight in outcome.baseline)
        key = outcome.variable, offset, tuple(adjust), cells.key
        if key not in self._models:
            y = self.estimand.analysed_values()[list(outcome.visits)]
            y = (y + baseline_sum(self.layout, offset, self.log)).T[cells.patients]
            self._models[key] = self._fit(outcome, y, adjust, cells)
        return self._models[key]

    def _fit(self, outcome: LinearOutcome, y: Matrix, adjust: list[int], cells: Cells) -> _Model:
        clustered, seen = self.layout.clusters is not None, ~np.isnan(y)
        x, log_scale = cells.terms(adjust, self.log)
        cells.require_data(x, seen, outcome.visits, 2 if clustered else 1, self.log)
        if not (followed := seen.any(axis=1)).all():
            message = "Some patients have no {} after baseline, so they add nothing to its model."
            self.log.add("no-follow-up", message, [outcome.variable])
        if (baseline := outcome.baseline_slot(self.layout)) is not None and baseline not in adjust:
            message = "MMRM is not adjusted for {}, so dropout that depends on it would bias it."
            self.log.add("baseline-unused", message, [self.layout.slots[baseline].column.name])

        def finish(full: Fit) -> _Model:
            adjusted = self.settings.df == "kenward-roger" and not clustered
            return _Model(
                full,
                deviance=full.deviance + 2 * len(outcome.visits) * log_scale,
                patients=np.bincount(cells.codes, followed).astype(float),
                adjustment=kenward_roger(full) if adjusted else None,
                without_each_cluster=coefficients_without_each(full, cells.units)
                if clustered
                else None,
            )

        return fit_visits(outcome.variable, x, y, cells, self.settings, self.log, finish)
