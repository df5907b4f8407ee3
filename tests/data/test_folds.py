import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gapfit.data.folds import deal_folds
from gapfit.data.patterns import split_by_pattern


@given(st.integers(1, 80), st.integers(1, 80), st.integers(2, 12), st.integers(0, 99))
def test_folds_have_even_shares_of_rows_and_of_events(events, others, folds, seed):
    y = np.repeat([1, 0], [events, others])
    fold = deal_folds(y, np.arange(y.size), folds, np.random.default_rng(seed))
    assert np.ptp(np.bincount(fold, minlength=folds)) <= 1
    assert np.ptp(np.bincount(fold[y == 1], minlength=folds)) <= 1


def test_groups_stay_whole_and_folds_are_shuffled():
    rng = np.random.default_rng(0)
    groups, y = rng.integers(0, 40, 300) * 7, rng.integers(0, 2, 300)
    first, second = (deal_folds(y, groups, 5, rng) for _ in range(2))
    assert len(set(zip(groups, first, strict=True))) == len(set(groups))
    assert len(set(zip(first, second, strict=True))) > 10


def test_patterns_are_told_apart_beyond_64_columns():
    gaps = np.zeros((70, 4), bool)
    gaps[69, [0, 2]] = gaps[0, 3] = True
    assert [rows.tolist() for rows in split_by_pattern(gaps).values()] == [[1], [0, 2], [3]]
