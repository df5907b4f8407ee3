import numpy as np
import pandas as pd
import pytest

import gapfit as gf

CLEAN = "dead,âge,edema,chol\n1,58.5,résistant,1261\n0,56.25,None,\n1,70,,176\n0,41.5,None,300\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "data.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return gf.read(file, **options)

    return read


def test_numbers_are_numeric_and_none_is_a_category(read):
    data = read(CLEAN)
    assert data["dead"].tolist() == [1, 0, 1, 0]
    assert data["âge"].tolist() == [58.5, 56.25, 70, 41.5]
    assert data["edema"].fillna("gap").tolist() == ["résistant", "None", "gap", "None"]
    np.testing.assert_array_equal(data["chol"], [1261, np.nan, 176, 300])


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(EUROPEAN.encode("cp1252"), id="European Excel"),
        pytest.param(EUROPEAN.replace("1261", "1.261"), id="point for thousands"),
        pytest.param(CLEAN.replace("1261", '"1,261"'), id="comma for thousands"),
        pytest.param(CLEAN.replace(",", "\t").encode("utf-16"), id="Unicode text"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), id="Windows"),
        pytest.param("Cohort export,,,\n,,,\n" + CLEAN + ",,,\n\n", id="title and empty rows"),
        pytest.param(CLEAN.replace(",\n", ",.\n").replace(",,", ",NA,"), id="gap codes"),
        pytest.param(CLEAN.replace(",", " , "), id="padding"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing delimiter"),
        pytest.param(
            "".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
            id="row names",
        ),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(read, content):
    pd.testing.assert_frame_equal(read(content), read(CLEAN))


def test_declared_codes_are_gaps_however_they_are_written(read):
    data = read("a,b\n-99,unknown\n-99.0,x\n3,y\n", na=[-99, "unknown"])
    assert data.isna().to_numpy().tolist() == [[True, True], [True, False], [False, False]]


def test_codes_keep_their_zeros_and_digits(read):
    data = read("a,b\n007,12345678901234567\n12,12345678901234568\n")
    assert data.to_numpy().tolist() == [["007", "12345678901234567"], ["12", "12345678901234568"]]


def test_a_late_decimal_is_kept(read):
    assert read("a,b\n" + "3,F\n" * 30_000 + "2.6,F\n").iloc[-1].tolist() == [2.6, "F"]


def test_an_ambiguous_number_is_settled_by_an_option(read):
    content = "a;b\n1;1,234\n0;2,500\n"
    with pytest.raises(gf.DataError, match=r"'1,234' in column 'b', row 1.*decimal="):
        read(content)
    assert read(content, decimal=",")["b"].tolist() == [1.234, 2.5]
    assert read(content, decimal=".")["b"].tolist() == [1234, 2500]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of data"),
        ("a,b\n", "no rows of data"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 .* 2 values for 3 columns"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "Line 3 .* 4 values for 3 columns"),
        ('a,b\n1,"open\n2,x\n', "quotation mark"),
        ("1.5,2\n3.5,4\n", "looks like data"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_broken_file_gets_its_cause(read, content, message):
    with pytest.raises(gf.DataError, match=message):
        read(content)
