"""Age as the time scale, and cohorts whose follow-up is unlike development's."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.support import quietly

START = 60
FORMULA = "Surv(entry, age, status) ~ x"


def cohort(rows, seed=0, competing=0.08):
    """Constant hazards from the age of 60, and entry at any time in the next four years."""
    rng = np.random.default_rng(seed)
    x, entry = rng.normal(size=rows), rng.uniform(-2, 4, rows).clip(0)
    hazard = 0.1 * np.exp(0.5 * x)
    time, lost = rng.exponential(1 / (hazard + competing)), entry + rng.exponential(12, rows)
    cause = np.where(rng.random(rows) < hazard / (hazard + competing), 1, 2)
    columns = {"entry": START + entry, "age": START + np.minimum(time, lost)}
    data = pd.DataFrame({"x": x, "status": cause * (time < lost), **columns})
    return data[data.age > data.entry].reset_index(drop=True)


@pytest.fixture(scope="module")
def fitted():
    return gf.Model(FORMULA, event=1, horizon=65).fit(cohort(3000))


@pytest.mark.parametrize("competing", [0.0, 0.08])
def test_risks_start_when_follow_up_does(competing):
    model = gf.Model(FORMULA, event=1, horizon=65).fit(cohort(6000, competing=competing))
    years = np.array([-30, -1, 0.5, 1, 3])
    total = 0.1 + competing
    truth = 0.1 / total * -np.expm1(-total * years.clip(0))
    risks = model.predict({"x": 0}, horizon=list(START + years)).iloc[0]
    assert risks.tolist() == pytest.approx(truth.tolist(), rel=0.15, abs=1e-9)


def test_a_cohort_that_enters_late_is_refused_and_such_a_group_is_not_scored(fitted):
    data = cohort(1500, 1)
    with pytest.raises(gf.DataError, match=r"Nobody enters before entry = 62.*fit the model from"):
        gf.evaluate(fitted, data[data.entry > 62])
    data["late"] = np.where(data.entry > 62, "yes", "no")
    groups = quietly(lambda: gf.evaluate(fitted, data)).by_group("late")
    assert groups["O/E"].isna().to_dict() == {"no": False, "yes": True}
    by_horizon = (data.status.eq(1) & data.age.le(65)).groupby(data.late).sum()
    assert groups.events.tolist() == by_horizon.tolist()


def test_a_cohort_must_show_the_competing_events_or_confirm_its_coding(fitted):
    data = cohort(400, 2)
    hidden = data.assign(status=data.status.eq(1).astype(int))
    with pytest.raises(gf.DataError, match="shows none"):
        gf.evaluate(fitted, hidden)
    assert gf.evaluate(fitted, hidden, censored=0).rows == len(data)
    with pytest.raises(gf.DataError, match="holds 3, which development did not"):
        gf.evaluate(fitted, data.assign(status=data.status.mask(data.index < 20, 3)))


def test_a_few_wild_slopes_do_not_set_the_limits(fitted):
    from gapfit.validation.held_out import Sampling

    result = gf.evaluate(fitted, cohort(400, 2))
    rescored = np.random.default_rng(0).normal(size=(4000, len(result.scorer.names)))
    rescored[:4] = 1000
    spreads = Sampling.of(result._task).deviations(rescored).std(axis=0)
    assert spreads[result.scorer.names.index("Slope")] == pytest.approx(1, abs=0.03)
    assert spreads[0] > 30
