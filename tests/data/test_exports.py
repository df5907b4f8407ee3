"""What real exports have around and among their patients."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import gapfit as gf
from tests.support import notices

TABLE = gf.example("pbc")[["dead_4y", "age", "sex", "edema", "bili", "chol", "albumin"]]
NAMES, *ROWS = TABLE.to_csv(index=False).splitlines(keepends=True)
BODY = "".join(ROWS)
SUMS = f"{TABLE.age.sum():.2f},,,{TABLE.bili.sum():.1f},{TABLE.chol.sum():.0f},"
MEANS = f"{TABLE.age.mean():.3f},,,{TABLE.bili.mean():.3f},{TABLE.chol.mean():.2f},"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "data.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return gf.read(file, **options)

    return read


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"{NAMES}{BODY}Total,{SUMS}\n", "totals or averages in row 419"),
        (f"{NAMES}{BODY},{SUMS}\n", "totals or averages in row 419"),
        (f"{NAMES}{BODY},{MEANS}\n", "totals or averages in row 419"),
        (f"{NAMES}{BODY},,,,,,\n,{SUMS}\n,{MEANS}\n", "row 419, 420"),
        (f"{NAMES}{BODY},{MEANS}\n,{TABLE.age.std()},,,{TABLE.bili.std()},,\n", "row 419, 420"),
        (f"{NAMES}{BODY}Mean,51,,,3,370,3\nSD,10,,,4,232,0.4\n* at entry\n", "row 419, 420"),
        (f"{NAMES},years,,,mg/dL,mg/dL,g/dL\n{BODY}", "units or labels on line 2"),
        (f"{NAMES}0/1,years,f/m,grade,mg/dL,mg/dL,g/dL\n{BODY}", "units or labels on line 2"),
        (f"{NAMES}-,-,-,-,-,-,-\n{BODY}", "units or labels on line 2"),
        (NAMES + BODY.replace("58.77", "\uff15\uff18\uff0e\uff17\uff17"), "418 rows"),
        (f"{NAMES}{BODY}* measured at baseline\n", "a note on line 420"),
        (f"{NAMES}{BODY}\nSource: the clinic, 1984\n(418 rows affected),,,,,,\n", "line 421, 422"),
        (f"Outcome,Demographics,,,Labs,,\n{NAMES}{BODY}", "names on line 2"),
        (f"Outcome,Patient,Patient,Patient,Labs,Labs,Labs\n{NAMES}{BODY}", "names on line 2"),
        (f"dead_4y,age,sex,edema,Labs,,\n,,,,bili,chol,albumin\n{BODY}", "names on line 2"),
        (NAMES + BODY.replace("\n", "%\n"), "418 rows"),
    ],
    ids=lambda value: value[-20:],
)
def test_the_clean_table_is_found(read, content, said):
    data = read(content)
    pd.testing.assert_frame_equal(data, TABLE)
    assert said in data.attrs["read"]


@pytest.mark.parametrize(
    "content",
    [
        "grade,x\n" + "good,1\nbad,7\n" * 10 + "average,3\n",
        "name,x\n" + "".join(f"p{row},{row % 7}\n" for row in range(20)) + "Max,3\n",
        "id,a,b\np1,pending,pending\np2,1,2\np3,3,4\n",
        "a,b\n<5,\n1,2\n3,4\n",
        "id,a\n" + "".join(f"p{row},{row}\n" for row in range(20)) + "p20,\n",
        "a,b\n" + "0,0\n" * 20 + "1,1\n1,1\n",
    ],
)
def test_a_patient_is_not_taken_for_a_total_a_unit_or_a_note(read, content):
    assert len(read(content)) == content.count("\n") - 1


def test_a_total_in_a_frame_is_refused():
    air = gf.example("airquality")
    with pytest.raises(gf.DataError, match="in row 154, which is the total"):
        gf.Model("Ozone ~ Temp").fit(pd.concat([air, air.sum().to_frame().T]))


def test_a_name_merged_over_two_lines_is_kept(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["dead_4y", "Demographics", None, None, "Labs"])
    sheet.append([None, *TABLE.columns[1:]])
    for row in TABLE.astype(object).where(TABLE.notna(), None).itertuples(index=False):
        sheet.append(row)
    for cells in ("A1:A2", "B1:D1", "E1:G1"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "data.xlsx")
    pd.testing.assert_frame_equal(gf.read(tmp_path / "data.xlsx"), TABLE)


def test_a_value_merged_over_a_patients_rows_is_in_each(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["age", "eye"], [50, "L"], [None, "R"], [60, "L"], [None, "R"]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(tmp_path / "data.xlsx")
    np.testing.assert_array_equal(gf.read(tmp_path / "data.xlsx").age, [50, 50, 60, np.nan])


def test_a_repeated_name_matters_only_if_it_is_used(read):
    data = read("Done?,x,y,Done?\n" + "a,1,0,2\nb,2,1,3\na,2,0,3\nb,1,1,3\n" * 9)
    assert gf.Model("y ~ x").fit(data).coefficients["x"] == pytest.approx(0, abs=1e-9)
    with pytest.raises(gf.DataError, match=r"more than one column named 'Done\?'"):
        gf.Model("y ~ `Done?`").fit(data)


@pytest.mark.parametrize("cell", ["#REF!", "#value!", "#DIV/0!", "N/a", "?", ".a", ".Z", "Null"])
def test_spellings_of_a_gap_are_no_levels(read, cell):
    data = read(f"sex,age\nf,50\n{cell},60\nm,70\n")
    assert data.sex.isna().tolist() == [False, True, False]
    assert f"1 of {cell!r}" in data.attrs["read"]


def test_error_cells_in_a_frame_are_gaps_too():
    gaps = np.arange(418) % 6 == 0
    model, data = gf.Model("dead_4y ~ age + sex"), TABLE.assign(sex=TABLE.sex.mask(gaps, "#REF!"))
    right = model.fit(TABLE.assign(sex=TABLE.sex.mask(gaps)))
    pd.testing.assert_series_equal(model.fit(data).predict(data), right.predict(data))


def test_sodium_and_north_america_can_be_levels(read):
    assert read("ion,x\nNa,1\nK,NA\n").ion.tolist() == ["Na", "K"]
    assert read("region,x\nNA,1\nEU,NA\n", na={"region": []}).region.tolist() == ["NA", "EU"]


@pytest.mark.parametrize(
    ("levels", "encoding"),
    [(["TNF-α", "IL6"], "utf-8"), (["≤2 cm", ">2 cm"], "utf-8"), (["Ö", "Ä"], "cp1252")],  # noqa: RUF001
)
@pytest.mark.parametrize("above", [0, 3, 60_000])
def test_text_is_not_garbled(read, levels, encoding, above):
    content = "x,y\n" + "plain,1\n" * above + "".join(f"{level},2\n" for level in levels)
    assert read(content.encode(encoding)).x.tolist()[-2:] == levels


def test_another_encoding_shows_itself_and_can_be_named(read):
    content = "x,y\nřídký,1\nžádný,2\n".encode("cp1250")
    assert "if 'øídký' is misspelt, give encoding=" in read(content).attrs["read"]
    assert read(content, encoding="cp1250").x.tolist() == ["řídký", "žádný"]
    with pytest.raises(gf.DataError, match="not text in utf-8"):
        read(content, encoding="utf-8")
    with pytest.raises(gf.SettingError, match="encoding cannot be"):
        read(content, encoding="czech")


def test_mixed_decimal_marks_are_settled_for_each_column(read):
    content = "id;crea;dens\n1;1,2;1.020\n2;0,9;1.015\n"
    with pytest.raises(gf.DataError, match=r"'1.020'.*--decimal dens=\..*--decimal dens=,"):
        read(content)
    assert read(content, decimal={"dens": "."}).iloc[0].tolist() == [1, 1.2, 1.02]
    assert read(content, decimal={"dens": ","}).iloc[0].tolist() == [1, 1.2, 1020]
    assert read(content + "3;1,1;1.03\n4;1,1;1\n", decimal=",").dens.tolist()[:3] == [
        1.02,
        1.015,
        1.03,
    ]


def test_percentages_among_plain_numbers_are_not_guessed(read):
    with pytest.raises(gf.DataError, match="'45%'"):
        gf.impute(read("ef,y\n0.5,1\n45%,0\n0.61,1\n"))


@pytest.mark.parametrize("gap", ['""', ""])
def test_a_lone_columns_gaps_are_patients(read, gap):
    np.testing.assert_array_equal(read(f"x\n{gap}\n5\n{gap}\n6\n\n").x, [np.nan, 5, np.nan, 6])


def test_identifiers_that_differ_by_a_zero_stay_apart(read):
    assert read("patient,x\n1.1,5\n1.10,6\n").patient.tolist() == ["1.1", "1.10"]


def noise_in_three_rows(name):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 4)), columns=list("abcd"))
    data = data.assign(y=rng.integers(0, 2, 150), **{name: [f"p{k}" for k in range(150)]})
    return data.loc[data.index.repeat(3)]


@pytest.mark.parametrize("name", ["id", "record_id", "Patient No", "USUBJID", "family_id"])
def test_a_repeated_identifier_is_resampled_by_patient(name):
    model = gf.Model("y ~ a + b + c + d", missing="mean", learner=KNeighborsClassifier(5))
    result = gf.validate(model, noise_in_three_rows(name), repeats=1, jobs=1)
    assert result.summary().corrected["C"] < 0.6
    assert notices(result)["patient-repeats"].subjects == (name,) == (result.cluster,)


def test_an_identifier_is_found_in_the_index_and_is_never_split():
    model, data = gf.Model("y ~ .", missing="mean"), noise_in_three_rows("id")
    assert gf.validate(model, data.set_index("id"), resamples=5).cluster == "id"
    with pytest.raises(gf.DataError, match="same 'id' lie in different clusters of 'visit'"):
        gf.validate(model, data.assign(visit=[1, 2, 3] * 150), cluster="visit")


def test_that_can_be_overruled_and_sites_are_no_patients():
    model = gf.Model("y ~ a + b + c + d", missing="mean", learner=KNeighborsClassifier(5))
    result = gf.validate(model, noise_in_three_rows("id"), repeats=1, cluster=False, jobs=1)
    assert result.summary().corrected["C"] > 0.65
    sites = TABLE.assign(site_id=np.arange(418) % 8, id=range(418))
    assert gf.validate(gf.Model("dead_4y ~ age"), sites, resamples=5).cluster is None
