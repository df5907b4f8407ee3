"""Slips and unusual surroundings give our own errors, or the usual results."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import matplotlib
import pytest

import gapfit as gf
from gapfit.numerics import compiler
from gapfit.workers import Workers

BILLION = 1_000_000_000


@pytest.mark.parametrize("setting", ["m", "iterations", "donors", "jobs"])
def test_imputation_states_its_limits(five, setting):
    with pytest.raises(gf.SettingError, match=f"{setting} cannot be {BILLION}; the limit is"):
        gf.impute(five, **{setting: BILLION})


@pytest.mark.parametrize("setting", ["resamples", "repeats", "outer", "jobs"])
def test_validation_states_its_limits(five, setting):
    with pytest.raises(gf.SettingError, match=f"{setting} cannot be {BILLION}; the limit is"):
        gf.validate(gf.Model("y ~ X1"), five, method="cv_average", **{setting: BILLION})


@pytest.mark.parametrize("setting", ["m", "draws"])
def test_a_strategy_states_its_limits(setting):
    with pytest.raises(gf.SettingError, match="the limit is"):
        gf.MultipleImputation(**{setting: BILLION})


@pytest.mark.parametrize("compiled", [True, False])
def test_work_runs_under_a_back_end_that_cannot_stream(compiled):
    with joblib.parallel_config(backend="multiprocessing"):
        squares = list(Workers(2).run(lambda number: number**2, 5, 0.01, compiled, "squares"))
    assert squares == [0, 1, 4, 9, 16]


def test_reports_made_in_threads_are_alike_and_leave_matplotlib_as_it_was(five, tmp_path):
    description, before = gf.describe(five), matplotlib.rcParams.copy()
    paths = [tmp_path / f"{number}.html" for number in range(7)]
    description.report(paths[0])
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(description.report, paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def double(number):
    return 2 * number


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_file_is_compiled_again_and_mended(kind, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_CACHE_FOLDER", str(tmp_path))
    assert compiler.kernel(double)(2) == 4
    (file,) = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert compiler.kernel(double)(3) == 6
    cached = compiler.kernel(double)
    assert cached(4) == 8
    assert sum(cached.stats.cache_hits.values()) == 1
