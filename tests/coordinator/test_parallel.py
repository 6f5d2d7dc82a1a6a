"""Training, evaluation and sweeps give the same, wherever they run and whoever dies."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from threadpoolctl import threadpool_info

from coordinator import cluster, parallel
from coordinator.errors import InputError, WorkersLost
from coordinator.evaluation.trials import Trial, answered
from coordinator.model import training
from coordinator.parallel import running_on, spread
from coordinator.progress import log, quietly, watcher
from tests import samples
from tests.leafcast.advice.following import follows, refusal

PLAN = """strategies = ["stream", "surprise"]
[city]
sites = 6
days = 1
"""


def local_cluster(workers=2, **options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=False,  # or Dask sets the level of pytest's own handlers
        env={"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"},
        **options,
    )


@pytest.fixture(scope="module")
def dask():
    with local_cluster() as running:
        yield running


@contextmanager
def at_step(label, step, act):
    """Acts once, when so many of that work's jobs are done."""
    token = watcher.set(lambda name, done, _: (name, done) == (label, step) and act())
    try:
        yield
    finally:
        watcher.reset(token)


def test_every_command_writes_the_same_on_a_cluster(leafcast, dask):
    samples.city_sites()[:200].to_csv("counts.csv", index=False)
    samples.history(sites=8).to_csv("hourly.csv", index=False)
    Path("plan.toml").write_text(PLAN)
    for command, made in [
        ("train counts.csv --covariate road_class -o {}.leafcast", "{}.leafcast"),
        ("train hourly.csv --experts 3 -o {}.leafcast", "{}.leafcast"),
        ("simulate plan.toml -o {}-plan", "{}-plan/nodes.csv"),
        ("evaluate counts.csv --covariate road_class --folds 2 -o {}", "{}/sites.csv"),
    ]:
        leafcast(command.format("here"), "--workers", 1)
        before = dask.scheduler.n_tasks
        leafcast(command.format("there"), "--scheduler", dask.scheduler_address)
        assert dask.scheduler.n_tasks > before + 1
        assert Path(made.format("here")).read_bytes() == Path(made.format("there")).read_bytes()
    here, there = (pd.read_csv(f"{each}/scores.csv") for each in ("here", "there"))
    assert here.drop(columns="seconds").equals(there.drop(columns="seconds"))


def test_a_killed_worker_of_a_cluster_changes_nothing(dask):
    counts, killed = samples.field(3000), []

    def kill():
        busiest = max(dask.scheduler.workers.values(), key=lambda each: len(each.processing))
        killed.append(dask.workers[busiest.name].pid)
        os.kill(killed[0], signal.SIGKILL)

    with running_on(scheduler=dask.scheduler_address), at_step("Training experts", 5, kill):
        there = training.train(counts)
    with running_on(1):
        assert there.experts == training.train(counts).experts
    assert killed[0] not in [each.pid for each in dask.workers.values()]


def test_an_error_of_a_job_comes_back_as_it_is(dask):
    job = partial(training.train, samples.field(5), experts=0)
    for place in ({"workers": 2}, {"scheduler": dask.scheduler_address}):
        with running_on(**place), pytest.raises(InputError, match=r"^--experts is 0; [^\n]*1$"):
            list(spread([job], True))
        with running_on(**place), pytest.raises(FileNotFoundError):
            list(spread([partial(open, "no such file")], True))


def test_workers_keep_order_and_one_thread(dask):
    for place in ({"workers": 1}, {"workers": 2}, {"scheduler": dask.scheduler_address}):
        with running_on(**place):
            jobs = [partial(time.sleep, 0.2), *(partial(pow, 2, each) for each in range(20))]
            assert list(spread(jobs, True, together=3)) == [None, *(2 ** np.arange(20))]
            (pools,) = spread([threadpool_info], True)
        # OpenMP counts its threads for each calling thread, and no job uses it.
        assert {each["num_threads"] for each in pools if each["user_api"] == "blas"} == {1}


def test_other_code_on_a_worker_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "source_digest", lambda: "other")
    with running_on(scheduler=dask.scheduler_address), pytest.raises(InputError, match="another"):
        training.train(samples.field(20))


def test_a_cluster_may_start_with_no_worker_and_be_lost(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 1)
    with local_cluster(0) as empty, running_on(scheduler=empty.scheduler_address):

        def joins(record):
            empty.scale(1)
            return True

        monkeypatch.setattr(log, "filters", [joins])
        assert list(spread([partial(pow, 2, 3)], True)) == [8]
        assert "has no workers; waiting" in caplog.text
        results = spread([partial(time.sleep, 0.1)] * 50, True)
        next(results)
        empty.close()
        with pytest.raises(InputError, match="lost the Dask scheduler"):
            list(results)


def test_a_killed_scheduler_is_one_line(tmp_path):
    samples.field(20).to_csv(tmp_path / "counts.csv", index=False)
    serve = (
        "import distributed, time; cluster = distributed.LocalCluster(n_workers=0, "
        "host='127.0.0.1', dashboard_address='127.0.0.1:0', "
        "scheduler_kwargs={'dashboard': False}); "
        "print(cluster.scheduler_address, flush=True); time.sleep(60)"
    )
    code = (
        "from coordinator import cluster; cluster._PATIENCE_SECONDS = 2; import leafcast.__main__"
    )
    with subprocess.Popen([sys.executable, "-c", serve], stdout=PIPE, text=True) as scheduler:
        words = f"train counts.csv -o m --scheduler {scheduler.stdout.readline()}".split()
        ours = subprocess.Popen(
            [sys.executable, "-c", code, *words], stderr=PIPE, text=True, cwd=tmp_path
        )
        first = ours.stderr.readline()
        scheduler.kill()
    (last,) = ours.communicate(timeout=60)[1].splitlines()
    assert "has no workers" in first
    assert "lost the Dask scheduler" in last
    assert (ours.returncode, (tmp_path / "m").exists()) == (2, False)


@pytest.mark.parametrize("workers", [0, 1.5, "tcp://127.0.0.1:1"])
def test_workers_are_a_number(workers):
    with pytest.raises(InputError, match="no number of workers"), running_on(workers):
        pass


def test_a_worker_gets_only_its_leaf_and_the_sites_around(monkeypatch):
    sent = []

    class Recording:
        def run(self, tasks):
            for task in tasks:
                sent.append(pickle.dumps(task))
                yield task()

    monkeypatch.setattr(parallel, "_workers", lambda _: Recording())
    monkeypatch.setattr(parallel, "_settle_in", lambda _: None)
    counts = samples.field(3000)
    model = training.train(counts)
    positions = model.positions(counts)
    assert len(sent) == len(model.experts)
    for leaf in (0, 30, 59):
        is_sent = np.array([each.tobytes() in sent[leaf] for each in positions])
        assert is_sent[model.tree.route(positions) == leaf].mean() > 0.9  # twins go as one
        assert is_sent.sum() < 300


def test_a_worker_for_leaves_starts_without_pandas():
    code = (
        "import sys, scipy.linalg; needed = set(sys.modules); "  # before 1.17, it loads sparse
        "import coordinator.parallel, coordinator.model.leaf; print(*sys.modules.keys() - needed)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy.sparse", "scipy.spatial", "pydantic"} & set(loaded)


def test_a_lost_worker_is_no_refusal_of_a_trial():
    def method(known, asked):
        raise WorkersLost("killed")

    counts = samples.field(10)
    known = np.arange(10) < 5
    with pytest.raises(InputError, match="killed"):
        answered(counts, [Trial("a", method, 0, "new sites", known, ~known, may_refuse=True)])


def test_large_jobs_get_fewer_of_many_cores(monkeypatch):
    monkeypatch.setattr(parallel, "effective_n_jobs", lambda count: 64 if count < 0 else count)
    assert len(set(spread([os.getpid] * 20, True, most=2)) - {os.getpid()}) in (1, 2)
    assert set(spread([os.getpid] * 20, True, most=0)) == {os.getpid()}
    with running_on(1):
        assert parallel.threads() == 1


def test_quiet_work_silences_no_other_thread(caplog):
    with quietly():
        log.warning("mine")
        other = threading.Thread(target=log.warning, args=["theirs"])
        other.start()
        other.join()
    assert caplog.messages == ["theirs"]


def test_no_scheduler_at_an_address(leafcast, monkeypatch, dask):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.5)
    samples.field(20).to_csv("counts.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address in (
            "tcp://{}:{}".format(*silent.getsockname()),
            "nonsense://",
            next(iter(dask.scheduler.workers)),
        ):
            leafcast("train counts.csv -o m --scheduler", address, code=2).refused("no Dask")


@follows("a Dask cluster has its own workers")
def test_workers_and_a_scheduler_exclude_each_other(leafcast, dask):
    samples.field(20).to_csv("counts.csv", index=False)
    told = refusal(
        leafcast, "train counts.csv -o m --workers 2 --scheduler", dask.scheduler_address
    )
    assert "1 expert" in told.retry(without="--workers").out


@follows("a worker process was killed")
def test_a_killed_process_of_this_machine_is_one_line(leafcast, monkeypatch):
    jobs, ours = training._jobs, os.getpid()

    def dying(*arguments):
        for job in jobs(*arguments):
            yield lambda job=job: job() if os.getpid() == ours else os._exit(9)

    monkeypatch.setattr(training, "_jobs", dying)
    samples.field(20).to_csv("counts.csv", index=False)
    told = refusal(leafcast, "train counts.csv -o m --workers 2")
    assert not Path("m").exists()
    assert "1 expert" in told.retry("--workers 1").out
