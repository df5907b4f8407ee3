import numpy as np
import pytest

import gapfit as gf
from tests.support import reference

COLUMNS = ["dead_4y", "age", "sex", "edema", "bili", "albumin", "copper", "stage"]
IN_R = reference("pbc_models")


@pytest.mark.parametrize("terms", IN_R["risks"])
def test_risks_match_glm_with_the_same_terms(terms, pbc):
    data = pbc[COLUMNS].dropna()
    risks = gf.Model(f"dead_4y ~ {terms}").fit(data).predict(data[:25])
    assert risks.tolist() == pytest.approx(IN_R["risks"][terms], abs=1e-6)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (". - copper - stage - edema", ["age", "sex=m", "bili", "albumin"]),
        ("sex:age + age + 1", ["age", "sex=m:age"]),
        ("log(age) + age:sex", ["log(age)", "age:sex=f", "age:sex=m"]),
        ("rcs(age, 3) + age:sex", ["age", "age'", "age:sex=m"]),
        ("C(stage) + Age", ["stage=2", "stage=3", "stage=4", "age"]),
        ("rcs(age, knots=3) + bili**2", ["age", "age'", "bili^2"]),
    ],
)
def test_coefficients_are_named_after_their_terms(terms, names, pbc):
    fitted = gf.Model(f"dead_4y ~ {terms}").fit(pbc[COLUMNS])
    assert fitted.coefficients.index.tolist() == ["(Intercept)", *names]


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I((bili + 1)^2)", lambda x: (x + 1) ** 2),
        ("I(bili^2 + 1)", lambda x: x**2 + 1),
        ("I(5 - 2 / bili)", lambda x: 5 - 2 / x),
        ("I(bili^(1/3))", lambda x: x ** (1 / 3)),
        ("log(bili)^2", lambda x: np.log(x) ** 2),
        ("log10(bili)", np.log10),
        ("log2(bili)", np.log2),
        ("log1p(bili)", np.log1p),
        ("exp(-bili / 1e1)", lambda x: np.exp(-x / 10)),
    ],
)
def test_a_transform_equals_the_column_computed_by_hand(term, column, pbc):
    by_hand = gf.Model("dead_4y ~ x").fit(pbc.assign(x=column(pbc.bili))).coefficients
    assert gf.Model(f"dead_4y ~ {term}").fit(pbc).coefficients.tolist() == pytest.approx(by_hand)


@pytest.mark.parametrize(
    "name", ["a b", "âge", "it's", '"x"', 7, "class", "Solar.R", "µg", "a^b", "."]
)
def test_any_column_name_can_be_quoted(name, pbc):
    expected = gf.Model("dead_4y ~ log(bili) + bili").fit(pbc).predict(pbc)
    renamed = pbc.rename(columns={"bili": name})
    fitted = gf.Model(f"dead_4y ~ log(`{name}`) + `{name}`").fit(renamed)
    assert fitted.predict(renamed).equals(expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + sex", "is no formula"),
        ("dead_4y ~ age +", "Cannot read"),
        ("dead_4y ~ age sex", "backticks"),
        ("dead_4y ~ log(age", "Cannot read"),
        ("~ age", "one outcome column"),
        ("dead_4y ~ 1", "no predictor"),
        ("dead_4y ~ age - 1", "intercept"),
        ("dead_4y ~ age | sex", "'|' has no meaning"),
        ("dead_4y ~ age + dead_4y", "cannot also be a predictor"),
        ("dead_4y ~ bilirubin", "no column 'bilirubin'"),
        ("dead_4y ~ albumen", "did you mean 'albumin'"),
        ("dead_4y ~ log(sex)", "needs numbers"),
        ("dead_4y ~ rcs(age, 2)", "3 to 12 knots"),
        ("dead_4y ~ I(age %% bili)", "Cannot read"),
        ("dead_4y ~ print(age)", "Cannot use"),
    ],
)
def test_a_bad_formula_gets_its_cause(formula, message, pbc):
    with pytest.raises(gf.GapfitError, match=message):
        gf.Model(formula).fit(pbc)


def test_a_formula_is_never_run(tmp_path, pbc):
    with pytest.raises(gf.GapfitError):
        gf.Model(f"dead_4y ~ I(open('{tmp_path}/made', 'w'))").fit(pbc)
    assert not list(tmp_path.iterdir())
