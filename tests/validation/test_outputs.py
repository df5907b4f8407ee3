"""The record of refits keeps every output of a prediction, and one is scored at a time."""

from dataclasses import replace

import numpy as np
import pytest

import gapfit as gf
from gapfit.validation.assessment import assess
from gapfit.validation.refits import refit


class SecondOutput:
    """A development whose own risks are the second of two outputs."""

    def __init__(self, development):
        self.development = development

    def __getattr__(self, name):
        return getattr(self.development, name)

    def predict(self, fit, rows, log):
        return after_another(self.development.predict(fit, rows, log))


def after_another(risks):
    return np.vstack([1 - risks, risks])


@pytest.mark.parametrize("method", [".632+", "cv_average"])
def test_each_output_is_scored_from_one_set_of_refits(method):
    data = gf.example("pbc").assign(site=lambda frame: frame.index % 15)
    model = gf.Model("dead_4y ~ age + log(bili)")
    result = gf.validate(model, data, method=method, resamples=20, cluster="site", curve="rcs")
    apparent = after_another(result.predictions.to_numpy()[None])
    predicted = refit(SecondOutput(result.development), apparent, result.resampling)

    second, summary = assess(replace(predicted, output=1), result.scorer), result.summary()
    assert second.estimate.scores == pytest.approx(summary["corrected"].to_numpy())
    lower, _ = result.interval_kind.draw(second).scores.limits(0.95)
    assert lower == pytest.approx(summary["lower"].to_numpy())
    reversed_c = assess(predicted, result.scorer).estimate.scores[0]
    assert reversed_c == pytest.approx(1 - summary["corrected"]["C"], abs=0.01)
