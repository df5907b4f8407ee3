"""A fit and its predictions are the same on any number of cores."""

import sys
import threading
from unittest import mock

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gapfit as gf
from gapfit.models import development, in_parts
from gapfit.models.rehearsal import rehearse
from gapfit.notices import Log
from gapfit.numerics.weighted_completion import draw_weighted_completions
from gapfit.side_by_side import side_by_side
from gapfit.user_code import is_forkable
from studies.designs import five_predictors
from tests.support import quietly


@pytest.mark.parametrize("threads", [1, 3])
def test_streams_give_an_item_each_in_turn_and_run_only_one_ahead(threads):
    made = []

    def stream(name, length):
        for number in range(length):
            made.append(name)
            yield f"{name}{number}"

    items = side_by_side(map(stream, "abcde", [3, 1, 2, 1, 2]), threads)
    assert next(items) == "a0"
    assert len(made) <= 5
    assert list(items) == ["b0", "c0", "d0", "a1", "c1", "a2", "e0", "e1"]


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ rcs(X1, 3) + X2"])
def test_chains_in_threads_give_the_same_model(formula, five, monkeypatch):
    monkeypatch.setattr(development, "_CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr("gapfit.imputation.sampler.Sampler.runs", lambda *_: [[2, 1], [2], [1]])
    before = threading.active_count()
    one, two = (gf.Model(formula).fit(five, jobs=jobs) for jobs in (1, 2))
    assert one.summary().equals(two.summary())
    assert one.pooled.m == len(np.unique(one.pooled.estimates, axis=0)) == 6
    assert threading.active_count() <= before


def test_patients_shared_among_cores_get_the_same_risks(five, monkeypatch):
    monkeypatch.setattr(in_parts, "_ROWS_PER_PART", 100)
    monkeypatch.setattr(in_parts, "_SECONDS_PER_CELL", 1)
    fitted, new = gf.Model("y ~ .").fit(five), five_predictors(1003, np.random.default_rng(0))
    one, two = (quietly(lambda jobs=jobs: fitted.predict(new, jobs=jobs)) for jobs in (1, 2))
    assert one.equals(two)


def test_an_estimators_fits_in_forks_give_the_same_model(five, monkeypatch):
    monkeypatch.setattr(
        "gapfit.models.learners.estimator.can_fork", lambda: sys.platform == "linux"
    )
    recipe = gf.Model("y ~ .", missing=gf.MultipleImputation(3), learner=RandomForestClassifier(3))
    one, two = (recipe.fit(five, jobs=jobs).predict(five[:50]) for jobs in (1, 2))
    assert one.equals(two)


def test_only_scikit_learns_own_code_on_one_core_is_forked():
    class Mine(RandomForestClassifier):
        pass

    forest = RandomForestClassifier()
    assert is_forkable(make_pipeline(FunctionTransformer(np.log1p), forest))
    assert not is_forkable(make_pipeline(FunctionTransformer(lambda x: x), forest))
    assert not is_forkable(make_pipeline(FunctionTransformer(), Mine()))
    assert not is_forkable(RandomForestClassifier(n_jobs=2))


def test_a_rehearsal_reaches_its_last_kernel(five, monkeypatch):
    """Its fork hides every error, so nothing else would notice."""
    watched = mock.Mock(wraps=draw_weighted_completions)
    monkeypatch.setattr("gapfit.imputation.stored.draw_weighted_completions", watched)
    cohort = gf.Model("y ~ .").develop(five, None, Log()).cohort
    rehearse(cohort.outcome, cohort.y)
    watched.assert_called_once()
