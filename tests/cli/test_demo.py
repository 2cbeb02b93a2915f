import re
import socket

import numpy as np
import pytest

from jetgraph.pictures import load_pixels
from tests.cli.running import run


def test_every_job_succeeds_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demonstration went online"))
    result = run("demo", "-o", tmp_path, "--json")
    summaries = {record["job"]: record["summary"] for record in result.records}

    def number(job, pattern):
        return float(re.search(pattern, summaries[job])[1])

    assert result.status == 0
    assert number("landmarks", r"([\d.]+) example pixels") < 0.5
    assert abs(number("find", r": ([\d.]+) at") - 0.95) < 0.03
    assert "relit: cat. A rocket: unknown" in summaries["identify"]
    assert number("find-all", r"(\d+) of 24") >= 12
    assert number("find-copy", r"(\d+) found") == 1 <= number("find-copy", r"(\d+) look-alikes")
    assert summaries["find-covered"].endswith("1.30 at 130°.")
    assert number("track-all", r"(\d+) of") >= 12
    assert number("label", r"(\d+)%") >= 92
    assert "10 of 10" in summaries["track"] and "6 of 6" in summaries["compare"] and "24 of 24" in summaries["solve"]
    assert all(np.ptp(load_pixels(record["image"])) > 200 for record in result.records)


def test_a_picture_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "find.png").write_text("mine")
    assert run("demo", "-o", tmp_path).status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
