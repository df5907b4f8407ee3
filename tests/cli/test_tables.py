"""Tables come back as they were typed, and read back the same from every format."""

import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import gapfit as gf
from gapfit.cli import run
from tests.trials.support import ordinary

FORMATS = ["csv", "tsv", "xlsx", "parquet"]
NOTES = ["=1+1", "@SUM(A1)", "'=x", 'a "b", c; d', "two\nlines", "<r>&</r>", "Zoë", "http://a.b"]
DESIGN = """
id = "id"
visits = [0, 1, 2, 3]
outcome.value = "y_3"
variables.y.visits = "all"
stages = [{ treatment = "arm", options = ["drug", "placebo"] }]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def typed():
    """A cohort's cells, which are also in cohort.csv."""
    rng, size = np.random.default_rng(0), 120
    cells = pd.DataFrame(
        {
            "patient": [f"{1 + row // 30}.{1 + row % 30}" for row in range(size)],
            "code": [f"{row:03}" for row in range(size)],
            "age": [f"{age:.2f}" for age in rng.normal(55, 9, size)],
            "bili": [f"{bili:.2f}" for bili in rng.lognormal(0, 0.5, size)],
            "er": rng.choice(["+ve", "-ve"], size),
            "died": rng.choice(["0", "1"], size),
            "note": np.resize(NOTES, size),
        }
    )
    cells.loc[::7, "bili"] = ""
    cells.loc[::9, "er"] = ""
    save(cells, "cohort.csv")
    return cells


def save(cells, path, **options):
    """A quote that belongs to a cell takes another, as gapfit writes it."""
    cells.replace("'=x", "''=x").to_csv(path, index=False, **options)


def text_in(path, delimiter=","):
    with open(path, encoding="utf-8", newline="") as stream:
        names, *rows = csv.reader(stream, delimiter=delimiter)
    return pd.DataFrame(rows, columns=names)


def impute(file, output, *flags):
    leave = ["--exclude", "patient", "--exclude", "note"]
    assert run(["impute", file, "-m", "2", "-o", output, *leave, *flags]) == 0


def expected_from(file, **options):
    return gf.impute(gf.read(file), 2, exclude=["patient", "note"], **options).long()


def assert_same(found, expected):
    pd.testing.assert_frame_equal(
        found.astype(object), expected.astype(object), check_exact=True, check_dtype=False
    )


def test_observed_cells_come_back_as_typed(typed):
    impute("cohort.csv", "out.csv")
    for number, part in text_in("out.csv").groupby(".imp"):
        cells = part[list(typed)].reset_index(drop=True).map(lambda cell: cell.removeprefix("'"))
        assert cells.where(typed != "", "").equals(typed)
        assert (cells == "").any(axis=None) == (number == "0")
    assert "1.10" in set(typed.patient)


@pytest.mark.parametrize("ending", FORMATS)
def test_an_imputed_table_reads_back_the_same(typed, ending):
    impute("cohort.csv", f"out.{ending}", "--method", "bili=linear")
    assert_same(gf.read(f"out.{ending}"), expected_from("cohort.csv", methods={"bili": "linear"}))


@pytest.mark.parametrize("ending", FORMATS)
def test_decimal_commas_are_never_mixed_with_points(typed, ending):
    commas = typed.assign(
        age=typed.age.str.replace(".", ","), bili=typed.bili.str.replace(".", ",")
    )
    save(commas.assign(patient=typed.code), "commas.csv", sep=";")
    impute("commas.csv", f"out.{ending}", "--method", "bili=linear")
    assert_same(gf.read(f"out.{ending}"), expected_from("commas.csv", methods={"bili": "linear"}))
    if ending == "csv":
        assert text_in("out.csv", ";").age.tolist() == commas.age.tolist() * 3


def test_a_missing_code_is_a_gap_and_no_observed_cell(typed):
    save(typed.replace({"bili": {"": "999"}}), "coded.csv")
    impute("coded.csv", "coded_out.csv", "--na", "999")
    impute("cohort.csv", "out.csv")
    assert text_in("coded_out.csv").equals(text_in("out.csv"))


def test_a_spreadsheet_runs_nothing(typed):
    impute("cohort.csv", "out.csv")
    assert not text_in("out.csv").map(lambda cell: cell.startswith(tuple("=+-@"))).any(axis=None)
    impute("cohort.csv", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    columns = {cells[0].value: cells[1:] for cells in sheet.columns}
    for name in ("patient", "code", "note"):
        assert [cell.value for cell in columns[name]] == typed[name].tolist() * 3
        assert {cell.data_type for cell in columns[name]} == {"s"}
    assert [cell.value for cell in columns["age"]] == typed.age.astype(float).tolist() * 3


def test_parquet_keeps_numbers_identifiers_and_the_order_of_levels(typed):
    stage = pd.Categorical(
        np.resize(["low", "high", None, "mid"], 120), ["low", "mid", "high"], True
    )
    gf.read("cohort.csv").assign(patient=typed.patient, stage=stage).to_parquet("in.parquet")
    impute("in.parquet", "out.parquet")
    found = pd.read_parquet("out.parquet")
    assert found.patient.tolist() == typed.patient.tolist() * 3
    assert found.age.tolist() == typed.age.astype(float).tolist() * 3
    assert found.stage.dtype == stage.dtype


@pytest.mark.parametrize("ending", FORMATS)
def test_predict_takes_what_impute_wrote_and_writes_every_format(typed, ending):
    assert run(["fit", "cohort.csv", "died ~ age + bili + er", "-m", "2", "-o", "model.json"]) == 0
    impute("cohort.csv", f"long.{ending}")
    for flags in ([], ["--details"], []):  # each replaces the last
        assert (
            run(["predict", "model.json", f"long.{ending}", "-o", f"risks.{ending}", *flags]) == 0
        )
    long = expected_from("cohort.csv")
    assert_same(gf.read(f"risks.{ending}"), long.assign(risk=gf.load("model.json").predict(long)))


def test_json_goes_only_where_the_name_allows(typed, folder, capsys):
    assert run(["fit", "cohort.csv", "died ~ age", "-o", "model.json"]) == 0
    command = ["predict", "model.json", "cohort.csv", "-o"]
    assert run([*command, "risks.json"]) == run([*command, "risks.json", "--json"]) == 0
    rows = json.loads((folder / "risks.json").read_text())
    assert [row["patient"] for row in rows] == typed.patient.tolist()
    assert run([*command, "risks.csv", "--json"]) == 1
    assert "end it with .json" in capsys.readouterr().err


def test_too_many_rows_for_a_sheet_are_refused_before_imputing(typed, monkeypatch, capsys):
    monkeypatch.setattr(gf, "impute", lambda *_, **__: pytest.fail("imputed"))
    assert run(["impute", "cohort.csv", "-m", "9000", "-o", "out.xlsx"]) == 1
    assert "1,048,575 rows" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["wide", "long"])
def test_a_trial_comes_back_as_typed(form, folder):
    wide = ordinary(80).assign(id=[f"{row:03}" for row in range(80)])
    visits = [f"y_{visit}" for visit in range(4)]
    wide[visits] = wide[visits].map(lambda y: "" if np.isnan(y) else f"{y:.2f}")
    long = pd.wide_to_long(wide, "y", "id", "month", sep="_").reset_index()
    long.loc[long.month != 1, "arm"] = ""
    (wide if form == "wide" else long).to_csv("trial.csv", index=False)
    (folder / "design.toml").write_text(DESIGN if form == "wide" else f'visit = "month"{DESIGN}')
    for ending in [*FORMATS, "csv"]:
        assert run(["trial", "trial.csv", "design.toml", "-m", "2", "-o", f"out.{ending}"]) == 0
        expected = pd.concat(gf.trial("trial.csv", "design.toml", m=2).imputations())
        assert_same(gf.read(f"out.{ending}").drop(columns=".imp"), expected.reset_index(drop=True))
    found = text_in("out.csv")[list(wide)][:80]
    assert found.where(wide != "", "").equals(wide.astype(found.dtypes))


@pytest.mark.parametrize("ending", FORMATS)
def test_new_numbers_follow_their_own_column(typed, ending):
    gaps = typed.bili == ""
    fat = (typed.age + "%").mask(np.roll(gaps, 1), "")
    dose = typed.age[::-1].str.replace(".", ",").mask(np.roll(gaps, 2), "").to_numpy()
    cells = typed.assign(patient=typed.code, age=typed.age.sample(frac=1, random_state=0).values)
    cells = cells.assign(
        fat=fat.str.replace(".", ","), dose=dose, age=cells.age.str.replace(".", ",")
    )
    save(cells, "mixed.csv", sep=";")  # bili alone has points
    impute("mixed.csv", f"out.{ending}", "--method", "linear")
    assert_same(gf.read(f"out.{ending}"), expected_from("mixed.csv", methods="linear"))


@pytest.mark.parametrize("ending", FORMATS)
def test_labelled_codes_are_written_as_their_labels(typed, ending):
    sex = np.resize([1, 2, 2, np.nan, 1], len(typed))
    data = gf.read("cohort.csv").assign(patient=typed.code, sex=sex)
    pyreadstat.write_sav(data, "in.sav", variable_value_labels={"sex": {1: "male", 2: "female"}})
    impute("in.sav", f"out.{ending}")
    assert_same(gf.read(f"out.{ending}"), expected_from("in.sav"))
    assert run(["fit", "in.sav", "died ~ age + sex", "-m", "2", "-o", "model.json"]) == 0
    assert run(["predict", "model.json", "in.sav", "-o", f"risks.{ending}"]) == 0
    assert gf.read(f"risks.{ending}").sex[:2].tolist() == ["male", "female"]
