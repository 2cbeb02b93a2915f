"""Dask workers on loopback give what the local threads give, also when one of them dies."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile

import jetgraph as jg
from jetgraph import comparison
from jetgraph.journal import Journal
from tests.cli.running import run
from tests.samples import other, portrait, save

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def crowd(study):
    for number in range(4, 16):
        save(Path(f"moved/{number}.png"), portrait(3 * number))
    save(Path("moved/cat.png"), other("chelsea"))


def test_the_api(crowd, client):
    Path("moved/2.png").write_text("no picture")
    model = jg.Model(jg.read_examples("face.tps"))
    here, there = (list(jg.map_pictures(model.match, "moved", client=one)) for one in (None, client))
    assert [outcome.picture for outcome in there if outcome.error] == [Path("moved/2.png")]
    np.testing.assert_equal(*([one.value and one.value.landmarks for one in side] for side in (here, there)))
    for measure in comparison.MEASURES:
        pictures = ["face.png", Path("moved/1.png"), other("coffee")]
        assert np.array_equal(jg.compare(pictures, measure, client=client), jg.compare(pictures, measure))


def test_workers_read_the_chosen_plane(study, client):
    planes = [[other("coffee")[..., 1]] * 2, [other("chelsea")[..., 1], portrait(20)[..., 1]]]
    tifffile.imwrite("stack.tif", np.array(planes), imagej=True, metadata={"axes": "ZCYX"})
    arguments = "find", "face.tps", "stack.tif", "--channel", 2, "--page", 2, "--json"
    there = run(*arguments, "--scheduler", client.scheduler.address).records
    assert there[0]["found"] and there == run(*arguments).records
    with jg.choose_plane(channel=2, page=2):
        assert not jg.compare(["stack.tif", planes[1][1]], "gabor-jet", client=client).any()


def test_identify(crowd, client):
    run("enroll", "g.db", "face.png", "moved/cat.png")
    arguments = "identify", "g.db", "moved", "--json"
    there = run(*arguments, "--scheduler", client.scheduler.address)
    assert (there.status, there.out) == (0, run(*arguments).out)


@pytest.mark.parametrize("command", [("landmarks", "face.tps", "moved"), ("compare", "moved")], ids=lambda c: c[0])
def test_a_worker_is_killed(crowd, client, monkeypatch, command):
    monkeypatch.setattr(comparison, "BLOCK", 1)
    here = run(*command, "-o", "here.csv", "--json")
    client.wait_for_workers(2)
    victims = []

    def add(*arguments, original=Journal.add):
        if not victims:
            busiest = max((tasks := client.processing()), key=lambda worker: len(tasks[worker]))
            victims.append(client.run(os.getpid, workers=[busiest])[busiest])
            os.kill(victims[0], signal.SIGKILL)
        original(*arguments)

    monkeypatch.setattr(Journal, "add", add)
    there = run(*command, "-o", "there.csv", "--json", "--scheduler", client.scheduler.address)
    assert (there.status, there.out, len(victims)) == (0, here.out, 1)
    assert Path("there.csv").read_text() == Path("here.csv").read_text()


def test_no_scheduler_at_the_address(study, monkeypatch):
    monkeypatch.setattr("jetgraph.cli.options.CONNECT_TIMEOUT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run("find", "face.tps", "moved", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert result.status == 2
    assert "no Dask scheduler answers" in result.err


def test_the_report_is_drawn_on_the_workers(crowd, client):
    arguments = "find", "face.png", "moved", "--report"
    run(*arguments, "here.html")
    run(*arguments, "there.html", "--scheduler", client.scheduler.address)
    here, there = (Path(name).read_text().split("main>")[1] for name in ("here.html", "there.html"))
    assert here == there and here.count("base64,") == 16


def test_a_picture_that_kills_its_worker_fails_alone(study):
    def name(picture):
        if picture.stem == "2":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.2)
        return picture.stem

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, silence_logs=50, **LOCAL) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        outcomes = list(jg.map_pictures(name, "moved", client=client))
    assert [outcome.value for outcome in outcomes] == ["1", None, "3"]
    assert "2.png: it kills each worker" in outcomes[1].error


def test_a_lost_scheduler_is_a_message_and_the_run_resumes(crowd, monkeypatch):
    def add(*arguments, original=Journal.add):
        original(*arguments)
        cluster.kill()

    script = f"import distributed as d; c = d.LocalCluster(n_workers=1, processes=False, protocol='tcp', **{LOCAL})\n"
    script += "print(c.scheduler_address, flush=True); input()"
    call = "landmarks", "face.tps", "moved", "-o", "out.csv", "--json"
    monkeypatch.setattr("jetgraph.cli.options.CONNECT_TIMEOUT", 2)
    monkeypatch.setattr(Journal, "add", add)
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cluster:
        lost = run(*call, "--scheduler", cluster.stdout.readline().decode().strip())
    assert (lost.status, "scheduler was lost" in lost.err, "Traceback" in lost.err) == (2, True, False)
    resumed = run(*call, "--resume")
    assert len(resumed.records) == 16 and resumed.out.startswith(lost.out) and "no interrupted" not in resumed.err
