import numpy as np
import pytest

import gapfit as gf
from gapfit.data.expressions import Expression
from gapfit.data.schema import Column

GAP = np.nan
COLUMNS = [
    Column("x", "continuous"),
    Column("smokes now", "binary", ("no", "yes")),
    Column("grade", "ordered", ("low", "a^b", "high")),
    Column("dose", "unordered", (5, 10, 20)),
]
VALUES = np.array([[1, 4, GAP, GAP], [0, 1, 0, 1], [0, 1, 2, GAP], [0, 1, 2, 2]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2 + sqrt(x) * dose", [4, 4, GAP, GAP]),
        ("1 / (x - 1)", [GAP, 1 / 3, GAP, GAP]),
        ("0 < x <= 1", [1, 0, GAP, GAP]),
        ("x > 2 and `smokes now` == 'Yes'", [0, 1, 0, GAP]),
        ('x > 2 or "yes" == `smokes now`', [0, 1, GAP, 1]),
        ("not (grade >= 'a^b')", [1, 0, 0, GAP]),
        ("dose not in [5, 20]", [0, 1, 0, 0]),
        ("dose > 7", [0, 1, 1, 1]),
    ],
)
def test_values_and_three_valued_logic(text, expected):
    np.testing.assert_allclose(Expression(text, COLUMNS)(VALUES.__getitem__), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grade == 'top'", "no level of 'grade'"),
        ("`smokes now` > 'no'", "no order"),
        ("grade + 1", "holds text"),
        ("x.real.imag", "no column"),
        ("[x for x in x]", "Cannot read"),
        ("x == 'one'", "Cannot read"),
        ("1 + 1", "names no column"),
    ],
)
def test_a_bad_expression_gets_its_cause(text, message):
    with pytest.raises(gf.GapfitError, match=message):
        Expression(text, COLUMNS)
