"""Mistakes that are easily made with counts, events and R's habits get errors that help."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run

RATE = "y ~ x + offset(log(t))"


@pytest.fixture
def counts():
    rng = np.random.default_rng(1)
    x, t = rng.normal(size=400), rng.exponential(3, 400)
    data = pd.DataFrame({"y": rng.poisson(t * np.exp(0.5 * x)), "x": x, "t": t})
    return data.assign(x=data.x.mask(data.index < 20))


def blank(data, column):
    return data.assign(**{column: data[column].mask(data.index >= 300)})


def test_whole_numbers_with_an_exposure_must_be_declared(counts):
    with pytest.raises(gf.DataError, match=r"Poisson.*y=continuous or --type y=count"):
        gf.Model(RATE).fit(counts)
    for kind in ("continuous", "count"):
        assert gf.Model(RATE, types={"y": kind}).fit(counts).outcome.kind == kind
    assert gf.Model(RATE).fit(counts.assign(y=counts.y + 0.5)).outcome.kind == "continuous"
    assert gf.Model(RATE).fit(counts.assign(y=counts.y > 2)).outcome.kind == "binary"


@pytest.mark.parametrize("method", ["pmm", "linear"])
def test_analyse_asks_for_the_family(counts, method):
    with pytest.raises(gf.DataError, match="'linear' or 'poisson' with family="):
        gf.impute(blank(counts, "y"), 2, methods=method).analyse(RATE)


@pytest.mark.parametrize("family", ["linear", "Poisson"])
def test_the_command_fits_and_names_the_family(counts, family, tmp_path, capsys):
    counts.to_csv(tmp_path / "data.csv", index=False)
    files = [str(tmp_path / "data.csv"), "-o", str(tmp_path / "long.csv")]
    options = ["-m", "2", "--analyse", RATE, "--family", family.lower()]
    assert run(["impute", *files, *options]) == 0
    shown = "".join(capsys.readouterr())
    assert f"{family} regression" in shown
    assert ("rate ratio" in shown) == (family == "Poisson")


def test_score_names_its_own_setting():
    with pytest.raises(gf.DataError, match=r"continuous or count with kind=\.$"):
        gf.score(np.arange(50) % 5, np.linspace(1, 3, 50))


@pytest.mark.parametrize("column", ["t", "y"])
def test_an_impossible_imputed_value_is_called_imputed(counts, column):
    imputations = gf.impute(blank(counts, column), 2, methods="linear")
    with pytest.raises(gf.DataError, match=rf"'{column}' holds -.*was imputed.*bounds=.*pmm"):
        imputations.analyse(RATE, family="poisson")


def test_an_impossible_observed_value_is_not_called_imputed(counts):
    counts.loc[5, "t"] = -1
    with pytest.raises(gf.DataError, match=r"in row 6, .*correct it"):
        gf.impute(blank(counts, "t"), 2, methods="linear").analyse(RATE, family="poisson")


def test_too_few_for_the_folds_counts_rows_with_an_event(counts):
    rare = counts.assign(y=(counts.index % 45 == 0).astype(int))
    with pytest.raises(gf.DataError, match="9 rows with an event are too few for 10 folds"):
        gf.validate(gf.Model(RATE, learner=gf.Poisson()), rare)


def test_an_event_that_never_occurs_shows_the_values(counts):
    data = counts.assign(status=counts.index % 3)
    with pytest.raises(gf.DataError, match=r"No row has the event.*== 3.*holds 0, 1, 2;"):
        gf.Model("Surv(t, status == 3) ~ x", horizon=2).fit(data)
    fitted = gf.Model("Surv(t, status == 2) ~ x", horizon=2).fit(data)
    with pytest.raises(gf.DataError, match=r"No row has the event.*== 2.*holds 0, 1;"):
        gf.evaluate(fitted, data.assign(status=data.index % 2))


def test_groups_of_counts_have_no_column_of_events(counts):
    result = gf.evaluate(gf.Model(RATE, learner=gf.Poisson()).fit(counts), counts)
    table = result.by_group("t")
    assert "events" not in table
    assert table.rows.sum() == 400


@pytest.mark.parametrize(
    ("term", "remedy"),
    [
        ("stage %in% 3:4", "I(stage %in% c(3, 4))"),
        ("I(stage %in% 3:4)", "I(stage %in% c(3, 4))"),
        ("as.numeric(age > 50)", "I(age > 50)"),
        ("(age > 50)", "I(age > 50)"),
    ],
)
def test_habits_from_r_are_told_what_to_write(term, remedy):
    with pytest.raises(gf.FormulaError) as raised:
        gf.Model(f"died ~ bili + {term}").fit(gf.example("pbc"))
    assert remedy in str(raised.value)


def test_a_level_is_matched_in_any_case():
    pbc = gf.example("pbc")
    upper, lower = (gf.Model(f"died ~ I(sex == '{f}')").fit(pbc).coefficients for f in "Ff")
    assert upper.tolist() == lower.tolist()
