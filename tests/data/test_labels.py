"""What a typed file declares survives reading."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import gapfit as gf
from tests.support import notices

RNG = np.random.default_rng(0)
Y = RNG.integers(0, 2, 300)
SEVERITY = {1: "none", 2: "mild", 3: "moderate", 4: "severe"}


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def labelled(values, labels, na=(), **options):
        path = tmp_path / f"data.{request.param}"
        frame = pd.DataFrame({"x": np.array(values, float), "y": np.resize(Y, len(values))})
        write = getattr(pyreadstat, f"write_{request.param}")
        write(frame, path, variable_value_labels={"x": labels}, **options)
        return gf.read(path, na=na)

    return labelled


def test_labelled_codes_keep_their_order_reference_and_label(labelled):
    data = labelled(RNG.integers(1, 5, 300), SEVERITY, column_labels={"x": "Severity at entry"})
    fitted = gf.Model("y ~ x").fit(data)
    assert list(fitted.coefficients.index[1:]) == ["x=mild", "x=moderate", "x=severe"]
    assert fitted.columns[0].declared.label == "Severity at entry"
    assert fitted.predict({"x": 3}).item() == fitted.predict({"x": "moderate"}).item()


def test_an_ordinal_measure_is_ordered(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"x": RNG.integers(1, 5, 300), "y": Y}),
        tmp_path / "data.sav",
        variable_value_labels={"x": SEVERITY},
        variable_measure={"x": "ordinal"},
    )
    assert gf.Model("y ~ x").fit(tmp_path / "data.sav").columns[0].kind == "ordered"


@pytest.mark.parametrize("na", [[9], {"x": [9]}, ["Unknown"]])
def test_a_labelled_code_can_be_declared_by_its_code_or_its_label(labelled, na):
    data = labelled([1, 2, 9] * 100, {1: "never", 2: "current", 9: "unknown"}, na)
    assert data.x.isna().sum() == 100
    assert data.x.cat.categories.tolist() == ["never", "current"]
    unblanked = labelled([1, 2, 9], {1: "never", 2: "current", 9: "unknown"})
    fitted = gf.Model("y ~ x").fit(data)
    pd.testing.assert_series_equal(fitted.predict(unblanked), fitted.predict(data[:3]))


@pytest.mark.parametrize("label", ["Refused", "Verweigert"])
def test_a_measures_labelled_code_is_a_gap_in_any_batch(labelled, label):
    for ages in ([999], [61, 999], [*range(40, 80), 999]):
        data = labelled(ages, {999: label})
        np.testing.assert_array_equal(data.x, [*ages[:-1], np.nan])


@pytest.mark.parametrize(
    ("labels", "batches"),
    [
        ({0: "no pain", 10: "worst"}, [[0, 10], [0, 3, 10], range(11)]),
        ({0: "none", 5: "some", 10: "worst"}, [[0, 5, 10], range(11)]),
        ({1: "least", 9: "most"}, [[1, 9], range(1, 10)]),
        ({-3: "much worse", 3: "much better"}, [[-3, 3], [-3, 0, 1]]),
        ({0: "does not smoke"}, [[0], [0, 20, 30]]),
        ({99: "99 or older"}, [[99], [30, 40, 99]]),
    ],
)
def test_labelled_ends_stay_numbers_in_any_batch(labelled, labels, batches):
    for batch in batches:
        assert labelled(list(batch), labels).x.tolist() == list(batch)


@pytest.mark.parametrize(("code", "label"), [(88, "None"), (666, "Trace"), (-1, "Undetectable")])
def test_a_code_for_an_amount_is_neither_a_gap_nor_a_number(labelled, code, label):
    values = [*RNG.integers(1, 31, 200), *[code] * 100]
    with pytest.raises(gf.DataError, match=f"holds {code}, labelled '{label}'.*recode"):
        gf.Model("y ~ x").fit(labelled(values, {code: label}))
    assert labelled(values, {code: "Weiss nicht"}, na={"x": []}).x.tolist() == values


def test_a_region_called_na_is_a_level(labelled):
    assert labelled([1, 2, 3], {1: "EU", 2: "NA", 3: "Asia"}).x.tolist() == ["EU", "NA", "Asia"]


def test_codes_and_labels_stand_for_each_other_in_either_direction(labelled):
    codes = pd.DataFrame({"x": RNG.integers(0, 2, 300), "y": Y})
    labels = labelled(codes.x, {0: "Alive", 1: "Dead"})
    fitted = gf.Model("y ~ x").fit(codes)
    pd.testing.assert_series_equal(fitted.predict(labels), fitted.predict(codes))
    by_code, by_label = (gf.Model("x ~ y", event=event).fit(labels) for event in (1, "Dead"))
    pd.testing.assert_series_equal(by_code.coefficients, by_label.coefficients)
    assert gf.evaluate(by_label, codes).events == codes.x.sum()


def test_two_codes_with_one_label_are_named(labelled):
    data = labelled([1, 2, 3] * 100, {1: "white", 2: "other", 3: "other"})
    assert "share the label 'other'" in data.attrs["read"]
    assert notices(gf.Model("y ~ x").fit(data))["levels-merged"].subjects == ("x=other",)


def test_a_code_in_single_precision_is_found(tmp_path):
    frame = pd.DataFrame({"bmi": np.array([21.3, 99.9, 30.1], np.float32)})
    frame.to_stata(tmp_path / "data.dta", write_index=False)
    for source in (tmp_path / "data.dta", frame):
        assert gf.read(source, na=[99.9]).bmi.isna().tolist() == [False, True, False]
    assert gf.read(tmp_path / "data.dta").bmi[0] == 21.3


@pytest.mark.parametrize("levels", [["none", "mild", "bad"], [1, 2, 4]])
def test_parquet_keeps_categories_and_what_was_declared(levels, tmp_path):
    frame = pd.DataFrame(
        {"x": pd.Categorical(levels * 100, levels), "y": Y, "z": [1, 2, 999] * 100}
    )
    gf.read(frame, na={"z": []}).to_parquet(tmp_path / "data.parquet")
    column, _ = gf.Model("y ~ x + z").fit(tmp_path / "data.parquet").columns
    assert (column.kind, list(column.levels)) == ("unordered", levels)


def test_nulls_in_a_dictionary_are_gaps():
    cells = pa.array(["yes", None, "no"] * 100).dictionary_encode()
    table = pa.table({"x": cells, "y": Y})
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(table)):
        assert gf.describe(data).columns.loc["x", "missing"] == 100


def test_durations_are_days_and_sparse_columns_are_ordinary(tmp_path):
    pd.DataFrame({"t": pd.to_timedelta([400, 0.5, None], "D")}).to_parquet(tmp_path / "t.parquet")
    data = gf.read(tmp_path / "t.parquet")
    np.testing.assert_array_equal(data.t, [400, 0.5, np.nan])
    assert "'t' in days" in data.attrs["read"]
    dense = gf.example("airquality")
    sparse = dense.astype({"Ozone": pd.SparseDtype(float), "Temp": pd.SparseDtype(int, 0)})
    pd.testing.assert_frame_equal(gf.impute(sparse, 1)[0], gf.impute(dense, 1)[0])


def test_an_impossible_date_gets_one_line(tmp_path):
    frame = pd.DataFrame({"born": [1e15, 1e10]})
    pyreadstat.write_sav(frame, tmp_path / "data.sav", variable_format={"born": "DATE11"})
    with pytest.raises(gf.DataError, match="date"):
        gf.read(tmp_path / "data.sav")


@pytest.mark.parametrize("ending", ["sav", "xport"])
def test_a_western_byte_in_a_typed_file_is_read_and_shown(ending, tmp_path):
    path = tmp_path / f"data.{ending.replace('xport', 'xpt')}"
    getattr(pyreadstat, f"write_{ending}")(pd.DataFrame({"c": ["cafQ noir", "tea"]}), path)
    path.write_bytes(path.read_bytes().replace(b"cafQ", b"caf\xe8"))
    assert "if 'cafè' is misspelt" in gf.read(path).attrs["read"]
    assert gf.read(path, encoding="cp1250").c[0] == "cafč noir"
