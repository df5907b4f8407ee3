"""A resample's fit skips what only new patients need, and that changes no score."""

import pandas as pd
import pytest

import gapfit as gf
from gapfit.models.families.outcome import Cases


@pytest.mark.parametrize(
    ("model", "shortcut"),
    [
        (gf.Model("dead_4y ~ rcs(age, 3) + edema + log(bili)"), "meets_gaps"),
        (gf.Model("Surv(days, died) ~ age + log(bili) + chol", horizon=1461), "is_final"),
    ],
)
def test_a_shortcut_gives_the_scores_of_the_long_way(model, shortcut, monkeypatch):
    def scores():
        return gf.validate(model, gf.example("pbc"), resamples=4, jobs=1).per_resample()

    skipped = []

    def in_full(*fields, **named):
        cases = Cases(*fields, **named)
        skipped.append(not getattr(cases, shortcut))
        return cases._replace(is_final=True, meets_gaps=True)

    quick = scores()
    monkeypatch.setattr("gapfit.models.development.Cases", in_full)
    pd.testing.assert_frame_equal(quick, scores(), rtol=1e-9, atol=1e-12)
    assert sum(skipped) == 4
