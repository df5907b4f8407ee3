"""The rule itself, tried by solving for what it withholds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import null_space

from gapfit import sharing
from gapfit.notices import Notice

COUNTS = st.sampled_from([0, 1, 2, 4, 5, 9, 30, 200])


@settings(max_examples=300)
@given(arrays(int, st.tuples(st.integers(2, 6), st.integers(2, 3)), elements=COUNTS))
def test_no_small_cell_can_be_solved_for_from_the_rest_and_the_totals(counts):
    counts = np.vstack([counts, np.full((2, counts.shape[1]), 50)])
    hidden, totals_hidden = sharing.withheld(counts, 5), sharing.withheld(counts.sum(axis=1), 5)
    each = np.eye(counts.size).reshape(*counts.shape, -1)
    published = [*each[~hidden], *each.sum(axis=0), *each.sum(axis=1)[~totals_hidden]]
    free = np.abs(null_space(np.array(published))).sum(axis=1).reshape(counts.shape) > 1e-9
    assert free[(counts > 0) & (counts < 5)].all()


def test_withheld_cells_add_up_to_enough_and_one_withholds_nothing():
    assert sharing.withheld([1, 1, 40, 7, 0], 5).tolist() == [True, True, False, True, False]
    assert sharing.withheld([2, 40, 7], 5, gaps_last=True).tolist() == [True, True, False]
    assert not sharing.withheld([5, 0, 40], 5).any()
    assert sharing.withheld([9, 30, 40], 10).tolist() == [True, True, False]
    assert not sharing.withheld([[1, 2], [1, 40]], 1).any()


@given(arrays(int, 12, elements=COUNTS).filter(lambda counts: counts.sum() >= 5))
def test_no_run_of_bins_holds_a_few(counts):
    runs = np.add.reduceat(counts, sharing.run_starts(counts, 5))
    assert ((runs == 0) | (runs >= 5)).all()
    assert sharing.spread_counts(counts, 5).sum() == pytest.approx(counts.sum())
    assert sharing.spread_counts(counts, 1).tolist() == counts.tolist()


def test_a_small_group_joins_the_next_smallest():
    assert list(sharing.merged_groups({"a": 50, "b": 2, "c": 9, "d": 0}, 5)) == ["a", "b or c", "d"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([26.3, 40, 51, 60, 70, 78.4], (20, 80)),
        ([30, 40, 51, 60, 70, 75], (25, 80)),  # an end that is already round still moves
        ([0.3, 1, 2, 3, 9, 28], (0.1, 30)),
        ([0] * 5 + [3, 7] + [10] * 5, (0, 10)),
        ([-41.2, -30, -20, -9, -0.4], (-45, -0.2)),
    ],
)
def test_a_range_is_rounded_outwards_and_keeps_its_sign(values, expected):
    assert sharing.outer_range(np.array(values, float)) == expected


def test_quartiles_are_near_the_true_ones_and_are_nobodys_value():
    values = np.sort(np.random.default_rng(0).lognormal(size=101))  # so each is one patient's
    rounded = sharing.rounded_quartiles(values, 5)
    assert rounded == pytest.approx(values[[25, 50, 75]], rel=0.06)
    assert not np.isin(rounded, values).any()
    assert sharing.rounded_quartiles(values, 1) == tuple(values[[25, 50, 75]])
    assert sharing.rounded_quartiles(values[:19], 5) == ()


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("Removed 2 of 1,418 rows.", "Removed fewer than 5 rows."),
        ("The model covers 343 of 345 rows.", "The model covers nearly all rows."),
        ("Left out 1 rows, such as row 17.", "Left out fewer than 5 rows, such as a row."),
        ("Removed 73 of 418 rows, in 2 columns.", "Removed 73 of 418 rows, in 2 columns."),
    ],
)
def test_notices_lose_their_small_counts_and_row_numbers(text, shared):
    assert sharing.shared_notices([Notice("any", text)], 5)[0].message == shared
    assert sharing.shared_notices([Notice("any", text)], 1)[0].message == text
