import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import gapfit as gf
from gapfit.data.limit_text import parse_limit
from gapfit.data.limits import at_limits, is_censored, limits_of, spelled
from gapfit.data.table import Table
from gapfit.notices import Log

NUMBERS = [f"{value:.1f}" for value in np.linspace(5.5, 950.5, 12)]
FRAME = pd.DataFrame({"age": np.arange(30, 45), "crp": ["<0.5", *NUMBERS, ">1000", None]})


def cells_of(data, **types):
    table = Table.of(data, types, Log())
    values = table.values[table.names.index("crp")]
    return [
        spelled(v) if c else f"{v:.1f}" for v, c in zip(values, is_censored(values), strict=True)
    ]


EXPECTED = ["<0.5", *NUMBERS, ">1000", "nan"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("<5", "<5"),
        ("< 5", "<5"),
        ("<=5", "<=5"),
        ("≤ 5.0", "<=5"),
        ("≥1e3", ">=1000"),
        ("<0,005", "<0.005"),
        ("<2,5", "<2.5"),
        ("<-1.25", "<-1.25"),
        ("\uff1c\uff15", "<5"),
        (">0.0001234567891", ">0.0001234567891"),
    ],
)
def test_a_limit_keeps_its_side_and_its_digits(text, meant):
    assert spelled(parse_limit(text)) == meant


@pytest.mark.parametrize("text", ["<", "5", "<LOD", "<5 mg", ">1,000", "<>5", "<1e999", "<5-10"])
def test_other_text_is_no_limit(text):
    assert parse_limit(text) is None


def test_only_a_limit_with_an_equals_sign_may_be_reached():
    values = np.array([parse_limit("<5"), parse_limit("<=5"), parse_limit(">=5"), np.nan, 3.0])
    above, below = limits_of(values)
    assert ((above < 5) & (below > 5)).tolist() == [False, True, True, True, True]
    assert np.array_equal(at_limits(values), [5, 5, 5, np.nan, 3], equal_nan=True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "sav", "dta"])
def test_every_format_keeps_its_limits(suffix, tmp_path):
    path = tmp_path / f"cohort.{suffix}"
    if suffix in ("sav", "dta"):
        getattr(pyreadstat, f"write_{suffix}")(FRAME.fillna(""), path)
    else:
        writer = {"xlsx": "excel"}.get(suffix, suffix)
        getattr(FRAME, f"to_{writer}")(path, index=False)
    assert cells_of(path) == EXPECTED


def test_frames_keep_their_limits():
    mixed = FRAME.assign(crp=["<0.5", *map(float, NUMBERS), ">1000", np.nan])
    polars = pl.DataFrame({"crp": ["<0.5", *NUMBERS, ">1000", None]})
    assert cells_of(mixed) == cells_of(polars) == EXPECTED


@pytest.mark.parametrize("unit", ["", "%"])
def test_a_limit_follows_its_file_s_decimal_commas_and_percent_signs(unit, tmp_path):
    cells = ["< 0,5", *(number.replace(".", ",") for number in NUMBERS), ">1.000"]
    lines = [f"{age};{cell}{unit}" for age, cell in enumerate(cells)]
    (path := tmp_path / "cohort.csv").write_text("\n".join(["age;crp", *lines, "14;NA"]))
    assert cells_of(path) == EXPECTED
    assert cells_of(gf.read(path, na={"crp": ["<0,5"]})) == ["nan", *EXPECTED[1:]]


def test_a_limit_whose_mark_is_in_doubt_is_refused(tmp_path):
    (path := tmp_path / "cohort.csv").write_text("age;crp\n50;>1.000\n")
    with pytest.raises(gf.DataError, match="decimal mark or a thousands separator"):
        gf.read(path)


@pytest.mark.parametrize(
    "levels", [["<50", "50-69", ">70"], ["<5", ">=5"], ["<5%", ">=5%"], ["<1,000", "1,000-2,000"]]
)
def test_levels_that_look_like_limits_stay_levels(levels, tmp_path):
    frame = pd.DataFrame({"age": np.arange(12) + 0.5, "crp": np.resize(levels, 12)})
    frame.to_csv(path := tmp_path / "cohort.csv", index=False)
    assert sorted(Table.of(path, None, Log()).columns[1].levels) == sorted(levels)


def test_a_limit_among_few_numbers_needs_a_type():
    frame = pd.DataFrame({"crp": ["1", "2", "3", ">3"] * 3})
    with pytest.raises(gf.DataError, match=r"'>3' in row 4, among only a few.*'unordered'"):
        cells_of(frame)
    assert cells_of(frame, crp="continuous")[:4] == ["1.0", "2.0", "3.0", ">3"]
    assert cells_of(frame, crp=[1, 2, 3, ">3"])[:4] == ["0.0", "1.0", "2.0", "3.0"]
    assert gf.describe(frame).odd_cells == {"crp": [">3"]}


def test_the_gaps_of_r_are_not_taken_for_limits():
    missing_in_r = np.uint64(0x7FF80000000007A2).view(np.float64)
    assert cells_of(pd.DataFrame({"crp": [1.0, 2.0, 3.0, missing_in_r]}))[-1] == "nan"


def test_a_code_beside_limits_is_still_refused_and_the_limits_are_counted():
    with pytest.raises(gf.DataError, match="-99"):
        cells_of(FRAME.fillna("-99"))
    log = Log()
    column = Table.of(FRAME, None, log).columns[1]
    assert (column.low, column.high) == (0.5, 1000)
    assert log.notices()[0].message == "Read 2 values of 'crp' as beyond a detection limit."
