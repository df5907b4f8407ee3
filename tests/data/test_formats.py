"""One table, saved by different programs."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import gapfit as gf
from gapfit.cli import run
from gapfit.data import reading

TABLE = gf.example("pbc")[["dead_4y", "age", "sex", "edema", "chol"]].replace(
    "resistant", "résistant"
)
LABELS = {"sex": {1: "f", 2: "m"}, "edema": {1: "none", 2: "untreated", 3: "résistant"}}
CODED = TABLE.assign(
    **{n: TABLE[n].map({v: k for k, v in codes.items()}) for n, codes in LABELS.items()}
)


def workbook(path, **sheets):
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2)
            writer.sheets[name]["A1"] = "Liver cohort"


WRITERS = {
    "xlsx": lambda path: workbook(path, cohort=TABLE),
    "parquet": lambda path: (
        TABLE.astype({"sex": "category"}).set_axis(TABLE.index.astype(str)).to_parquet(path)
    ),
    "sav": lambda path: pyreadstat.write_sav(
        CODED.fillna({"chol": -99}),
        path,
        variable_value_labels=LABELS | {"chol": {-99: "not taken", 261: "a labelled value"}},
        missing_ranges={"chol": [-99]},
    ),
    "dta": lambda path: pyreadstat.write_dta(CODED, path, variable_value_labels=LABELS),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "sas7bdat": lambda path: pyreadstat.write_sas7bdat(TABLE, path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_table(ending, tmp_path):
    WRITERS[ending](tmp_path / f"cohort.{ending}")
    found = gf.read(tmp_path / f"cohort.{ending}").astype(TABLE.dtypes)  # labels are categories
    pd.testing.assert_frame_equal(found, TABLE, rtol=1e-14)


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.3])
def test_a_damaged_file_gets_its_cause(ending, kept, tmp_path):
    WRITERS[ending](path := tmp_path / f"cohort.{ending}")
    path.write_bytes(path.read_bytes()[: int(kept * min(path.stat().st_size, 2000))])
    with pytest.raises(gf.DataError, match=r"cannot be read as|no rows"):
        gf.read(path)


def test_several_sheets_are_settled_by_an_option(tmp_path):
    workbook(path := tmp_path / "two.xlsx", notes=TABLE[:3], cohort=TABLE)
    with pytest.raises(gf.DataError, match=r"'notes', 'cohort'.*--sheet"):
        gf.read(path)
    assert len(gf.read(path, sheet="cohort")) == 418
    with pytest.raises(gf.DataError, match="no sheet 'Cohort'"):
        gf.read(path, sheet="Cohort")


@pytest.mark.parametrize("cell", ["about 5", "#DIV/0!", "1,234"])
def test_a_late_odd_cell_in_a_workbook_is_never_a_gap_or_a_guess(cell, tmp_path):
    workbook(path := tmp_path / "cohort.xlsx", cohort=TABLE)
    book = openpyxl.load_workbook(path)
    book.active["B103"] = cell
    book.save(path)
    with pytest.raises(gf.DataError, match=f"'age' holds '{cell}' in row 100"):
        gf.Model("dead_4y ~ age").fit(path)
    if cell == "1,234":
        assert gf.read(path, decimal=",").age[[0, 99]].tolist() == [TABLE.age[0], 1.234]


def test_parquet_keeps_an_order_of_levels_and_exact_numbers(tmp_path):
    order = ["none", "untreated", "résistant"]
    numbers = np.random.default_rng(0).lognormal(0, 30, 418)
    table = TABLE.assign(
        edema=pd.Categorical(TABLE.edema, order, ordered=True), x=numbers, flag=TABLE.age > 50
    )
    table.to_parquet(tmp_path / "cohort.parquet")
    found = gf.read(tmp_path / "cohort.parquet")
    assert found.edema.cat.categories.tolist() == order
    assert found.x.tolist() == numbers.tolist()
    assert gf.Model("flag ~ edema").fit(found).columns[0].kind == "ordered"


def test_a_command_says_in_one_line_what_it_read(tmp_path, capsys):
    path = tmp_path / "cohort.csv"
    path.write_bytes(b"Export\n\n" + TABLE.to_csv(sep=";", decimal=",").encode("cp1252"))
    assert run(["describe", str(path)]) == 0
    assert capsys.readouterr().err.splitlines()[-1] == (
        "- Read 418 rows and 5 columns: Windows-1252 (if 'résistant' is misspelt, give encoding= "
        "or --encoding), semicolons, decimal commas, names on line 3, row names left out."
    )


def test_limits_are_refused_at_once(tmp_path, five):
    with (tmp_path / "big.csv").open("wb") as stream:
        stream.truncate(reading.MOST_BYTES + 1)
    with pytest.raises(gf.DataError, match="limit of 4 GB"):
        gf.read(tmp_path / "big.csv")
    with pytest.raises(gf.DataError, match="over 2,000 columns"):
        gf.impute(pd.DataFrame(np.zeros((3, 2001))))
    with pytest.raises(gf.SettingError, match="the limit is 100,000"):
        gf.validate(gf.Model("y ~ X4"), five, resamples=10**7)
