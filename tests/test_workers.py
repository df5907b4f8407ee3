"""The same numbers from threads, from processes and from a cluster."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time

import psutil
import pytest
from distributed import Client, LocalCluster

import gapfit as gf
from gapfit import workers
from gapfit.cli import run
from tests.support import REFERENCE
from tests.trials.support import ORDINARY, ordinary

MODEL = gf.Model("y ~ .", missing=gf.MultipleImputation(3))


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as found,
    ):
        yield found


def test_a_cluster_gives_the_numbers_that_threads_do(client, five):
    def everything(**where):
        two_stage = gf.validate(MODEL, five, resamples=4, interval="two-stage", outer=12, **where)
        pair = {"multiple": MODEL, "em": gf.Model("y ~ .", missing="em")}
        return [
            two_stage.summary(),
            gf.compare(pair, five, resamples=4, **where).differences(),
            gf.impute(five, 200, 2, **where)[-1],
            gf.trial(ordinary(), ORDINARY, m=4, **where).summary(),
        ]

    assert all(a.equals(b) for a, b in zip(everything(client=client), everything(), strict=True))
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def test_the_data_reach_each_worker_once(client, five):
    def arrivals(dask_worker):
        return sum(
            size > 30_000
            for each in dask_worker.transfer_incoming_log
            for size in each["keys"].values()
        )

    before = client.run(arrivals)
    result = gf.validate(MODEL, five, resamples=64, client=client)
    assert [count - before[name] for name, count in client.run(arrivals).items()] in (
        [0, 1],
        [1, 0],
    )
    assert pickle.loads(pickle.dumps(result)).summary().equals(result.summary())


def test_the_command_line_takes_an_address(client, capsys):
    command = [
        "validate",
        str(REFERENCE / "five_missing.csv"),
        "y ~ .",
        "--resamples",
        "6",
        "--json",
    ]
    printed = []
    for more in ([], ["--scheduler", client.scheduler.address]):
        assert run(command + more) == 0
        printed.append(json.loads(capsys.readouterr().out))
    assert printed[0] == printed[1]


def test_a_killed_worker_changes_nothing(client, five, tmp_path):
    home, mark = os.getpid(), tmp_path / "killed"

    def fit(data):
        if os.getpid() != home and data.X4.iloc[0] > 0 and not mark.exists():
            mark.touch()
            os._exit(1)
        return data.X4.mean()

    model = gf.CustomModel(
        outcome="y", fit=fit, predict=lambda mean, d: 1 / (1 + 2 ** (mean - d.X4))
    )
    ours, expected = (
        gf.validate(model, five, method="boot_optimism", resamples=64, client=c)
        for c in (client, None)
    )
    assert mark.exists()
    assert ours.summary().equals(expected.summary())


def test_a_long_run_of_a_lambda_uses_other_processes(five, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0.1)
    model = gf.CustomModel(
        outcome="y",
        fit=lambda _: (tmp_path / str(os.getpid())).touch() or time.sleep(0.01),
        predict=lambda _, d: d.X4.rank(pct=True),
    )
    found = gf.validate(model, five, resamples=20).summary()
    assert len(list(tmp_path.iterdir())) > (os.cpu_count() > 1)
    assert found.equals(gf.validate(model, five, resamples=20, jobs=1).summary())


def test_code_that_cannot_travel_stays_on_one_core_unless_more_were_asked_for(five, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    lock = threading.Lock()
    model = gf.CustomModel(
        outcome="y", fit=lambda _: lock, predict=lambda _, d: d.X4.rank(pct=True)
    )
    assert gf.validate(model, five, resamples=4).failed == 0
    with pytest.raises(gf.SettingError, match="use jobs=1"):
        gf.validate(model, five, resamples=4, jobs=2)


def test_nothing_listens_unless_asked():
    command = [sys.executable, "-m", "gapfit", "validate", REFERENCE / "five_missing.csv", "y ~ ."]
    more = ["--learner", "forest", "--missing", "mean", "--resamples", "4", "--jobs", "2"]
    sockets, most = [], 0
    with psutil.Popen(
        [*command, *more], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                sockets += [found for each in family for found in each.net_connections("inet")]
                most = max(most, len(family))
            except psutil.Error:  # one of them has just ended
                pass
            time.sleep(0.05)
    assert (process.returncode, sockets) == (0, [])
    assert most > 1


@pytest.mark.parametrize(("cells", "expected"), [(1000, 8), (3_000_000, 3), (20_000_000, 2)])
def test_a_large_table_is_not_copied_for_every_core(cells, expected, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    together = threading.Barrier(expected, timeout=20)

    def task(_):
        together.wait()
        return threading.get_ident()

    assert len({*workers.Workers().run(task, 24, 1.0, True, "", cells)}) == expected


@pytest.mark.parametrize(
    ("items", "most", "sizes"),
    [(25, 20, [13, 12]), (20, 8, [5] * 4), (5, 8, [5]), (3, 1, [1] * 3)],
)
def test_batches_are_even(items, most, sizes):
    assert workers.even_batches(items, most) == sizes
