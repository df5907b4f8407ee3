"""Slips and unusual surroundings give our own errors, or the usual results."""

import ast
import gc
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import matplotlib
import numba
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
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiler.kernel(double)(2) == 4
    (file,) = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert compiler.kernel(double)(3) == 6
    assert compiler.kernel(double)(3) == 6  # which saves it again
    cached = compiler.kernel(double)
    assert cached(4) == 8
    assert sum(cached.dispatcher.stats.cache_hits.values()) == 1


def test_a_change_to_a_kernels_source_is_compiled_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiler.kernel(double)(2)
    monkeypatch.setattr(compiler, "_digest", lambda module: "changed")
    changed = compiler.kernel(double)
    assert changed(2) == 4
    assert not changed.dispatcher.stats.cache_hits


def test_a_kernels_hash_covers_every_module_of_kernels_that_it_imports():
    for file in Path(compiler.__file__).parent.glob("*.py"):
        source = file.read_text()
        statements = [
            ast.unparse(node)
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        imports = [text for text in statements if "numerics" in text or text.startswith("from .")]
        assert len(compiler._IMPORT.findall(source)) == len(imports), file.name


def test_helpers_get_no_entry_point_for_python():
    helper = compiler.helper(double)
    helper.compile("int64(int64)")
    (code,) = helper.inspect_llvm().values()
    assert "PyArg_UnpackTuple" not in code
    assert "cfunc" not in code


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators differ")
def test_a_resamples_freed_arrays_are_not_faulted_in_again():
    program = """
import resource, numpy as np
from gapfit.workers import Workers
def task(number):
    arrays = [np.ones(50_000) for _ in range(10)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
faults = list(Workers(1).run(task, 50, 1.0, True, ""))
print(faults[-1] - faults[1])
"""
    # Each task touches a thousand pages.
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 1000


def test_an_action_waits_for_a_kernel_to_compile_and_the_collector_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler, "_is_ours", lambda _: True)
    collecting = []
    for _ in ("compiled", "cached"):
        with compiler.if_compiling(lambda: collecting.append(gc.isenabled())):
            compiler.kernel(double)(2)
    assert collecting == [False]
    assert gc.isenabled()
