"""Work that is shared with copies of the process."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

import joblib
import psutil
import pytest

import gapfit as gf
from gapfit import forks, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def alone(monkeypatch):
    """Other tests leave idle threads behind."""
    monkeypatch.setattr(forks.threading, "active_count", lambda: 1)


def processes_used(seconds_each=1.0, **options):
    run = workers.Workers(2, **options).run(lambda _: os.getpid(), 8, seconds_each, True, "")
    return len(set(run))


def test_work_is_shared_when_it_is_worth_it_and_safe(alone):
    assert processes_used() == processes_used(progress=True) == 2
    assert processes_used(seconds_each=0.001) == 1
    with joblib.parallel_config("threading"):
        assert processes_used() == 1
    assert not multiprocessing.active_children()


def test_a_process_with_another_thread_is_not_forked():
    found = []
    thread = threading.Thread(target=lambda: found.append(processes_used()))
    thread.start()
    thread.join()
    assert found == [1]


def test_forks_give_the_numbers_of_one_core(alone, five, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_SHARING", 0)
    model = gf.Model("y ~ .", missing=gf.MultipleImputation(2))
    one, three = (gf.validate(model, five, resamples=12, jobs=jobs) for jobs in (1, 3))
    assert one.summary().equals(three.summary())
    assert one.notices == three.notices


def test_an_error_in_a_copy_is_raised_here():
    def run(job):
        if job:
            raise gf.DataError("Too few rows.")

    with pytest.raises(gf.DataError, match="Too few rows"):
        list(forks.in_forks(run, [0, 1], 2))


def test_a_killed_copy_is_an_error_with_a_remedy():
    with pytest.raises(gf.GapfitError, match="use jobs=1"):
        list(forks.in_forks(lambda job: job and os._exit(1), [0, 1], 2))


def test_stopping_early_ends_the_copies():
    results = forks.in_forks(time.sleep, [0, 60], 2)
    next(results)
    (copy,) = multiprocessing.active_children()
    results.close()
    assert not copy.is_alive()


def test_no_copy_outlives_a_killed_original():
    script = (
        "import time; from gapfit.forks import in_forks\n"
        "for _ in in_forks(time.sleep, [0.01] * 100_000, 3): print(flush=True)"
    )
    with psutil.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as original:
        original.stdout.readline()
        assert len(original.children()) == 2
        original.kill()
        original.communicate(timeout=20)  # the copies hold its output open while they live
