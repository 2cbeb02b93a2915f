"""Dask workers on loopback give what the local threads give, also when one of them dies."""

import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile

import jetgraph as jg
from jetgraph import comparison
from jetgraph.batch import Journal
from tests.cli.running import run
from tests.samples import other, portrait, save

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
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
