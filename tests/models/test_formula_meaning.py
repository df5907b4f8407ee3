import pytest

import gapfit as gf
from tests.support import reference

IN_R = reference("formulas")
REFUSED = {
    "(bili - albumin)^2": "crosses terms",
    "(bili + bili)^2": "crosses terms",
    "(bili:age)^2": "crosses terms",
    "(bili + age)^2^2": "no meaning",
    "log(bili + 0x10)": "Cannot read '0x10'",
    "log(bili, 2)": "Cannot use",
    "log(bili, base = 10)": "Cannot use",
    "rcs(age, nk = 4)": "Cannot use",
    "rcs(age, label = 4)": "Cannot use",
    ". - I(bili)": "the same way",
    "I(bili) + age - bili": "the same way",
    "I(bili * stage %in% c(3, 4))": "Cannot use",
    "relevel(factor(stage), ref = 2)": "quote the level",
    "factor(log(bili))": "has levels",
    "I(age - min(age))": "Cannot use",
    "age * offset(bili)": "offset cannot be in an interaction",
    "offset(bili)^2": "Cannot raise",
    "age + -bili": "two signs",
    "age - -bili": "two signs",
    "age + bili + -bili": "two signs",
    "age + bili - -bili": "two signs",
    "age + bili - +bili": "two signs",
    "-bili + age": "terms on its left",
    "age + bili - (-bili)": "terms on its left",
    "age - (bili + 1)": "intercept",
    "age - 1 + 1": "intercept",
    "age + 0": "intercept",
    "age * 1": "needs a term",
    "1 * age + bili": "needs a term",
    "age:1 + bili": "needs a term",
    "age * (bili - bili)": "needs a term",
    "(bili - bili) * age + sex": "needs a term",
    "age:-bili + sex": "Cannot read",
    "age * -bili": "Cannot read",
    "age %in% sex": "inside I",
    "age # + bili": "Cannot read",
    "sex/age": "no meaning",
    "factor(stage) + stage:age": "with and without C",
    "stage + factor(stage):age": "with and without C",
    "I(age / 10bili)": "Cannot read '10bili'",
    "I(age / 1_000)": "Cannot read '1_000'",
    "age + `bili`0": "Cannot read",
    "age^1.2.3": "Cannot read",
}


@pytest.fixture(scope="module")
def data():
    return gf.example("pbc")[["copper", "age", "sex", "edema", "bili", "albumin", "stage"]].dropna()


@pytest.mark.parametrize("terms", [terms for terms in IN_R if terms not in REFUSED])
def test_an_odd_formula_fits_what_lm_fits(terms, data):
    fitted = gf.Model(f"copper ~ {terms}", missing="complete-case").fit(data)
    assert fitted.predict(data[:6]).tolist() == pytest.approx(IN_R[terms], abs=1e-3)


@pytest.mark.parametrize("terms", REFUSED)
def test_otherwise_it_is_an_error(terms, data):
    with pytest.raises(gf.FormulaError, match=REFUSED[terms]):
        gf.Model(f"copper ~ {terms}").fit(data)
