"""Galleries that releases have stored. The files beside this one are never rewritten."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.engine.jets import MagnitudeJets
from jetgraph.gallery import cache
from jetgraph.gallery.database import Database
from jetgraph.gallery.store import Store
from tests.gallery import records
from tests.gallery.drawn import painted, seen_again, thing
from tests.gallery.rows import sql

VERSION_1, VERSION_2 = (Path(__file__).with_name(f"version-{number}.db") for number in (1, 2))
COUNTS = {"boxed": 1, "masked": 1, "twice": 2, "whole é": 1}

pytestmark = pytest.mark.filterwarnings("ignore:Another version calibrated")

# Dies while it converts the file's third picture, once some of its changes are on the disk.
KILLED = """
import os, signal, sys
from pathlib import Path
from jetgraph.gallery import database

file, encode, calls = database.Database(Path(sys.argv[1])), database.encode, iter(range(99))

def dying(pixels):
    if next(calls) == 2:
        file._connection.execute("PRAGMA cache_size = 1")
        file._connection.execute("INSERT INTO settings VALUES ('spilled', zeroblob(500000))")
        os.kill(os.getpid(), signal.SIGKILL)
    return encode(pixels)

database.encode = dying
with file.writing():
    pass
"""


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(VERSION_1, tmp_path))


def assert_holds_all_of_version_1(path):
    original, store = shutil.copy(VERSION_1, path.with_name("original")), Store(Database(path))
    with store.database.reading() as view:
        for query in "SELECT * FROM entries WHERE id <= 5", "SELECT * FROM settings WHERE key = 'calibration'":
            assert view.execute(query).fetchall() == sql(original, query) != []
    rows = sql(original, "SELECT facts, pixels, mask, digest FROM pictures JOIN entries USING (id) ORDER BY id")
    for entry, (text, *packed, digest) in zip(store.entries([1, 2, 3, 4, 5]), rows, strict=True):
        facts = json.loads(text)
        shape = facts.pop("stored_shape")
        assert json.loads(entry.encoded()[0]) == facts and entry.digest == digest
        for values, data in zip(entry.pixels, packed, strict=True):
            np.testing.assert_array_equal(
                values, data and np.frombuffer(zlib.decompress(data), np.uint8).reshape(shape)
            )


def assert_answers(gallery):
    for seed, name in enumerate(["whole é", "twice", "twice", "masked"]):
        assert gallery.identify(seen_again(thing(seed))).name == name
    match = gallery.identify(thing(4, (200, 220))).match
    assert match.landmark_names == ("tip", "lost")
    np.testing.assert_allclose(match.landmarks, [(100, 90), (np.nan, np.nan)], atol=2)


def test_format_1_opens_whole_and_reading_leaves_it_as_it_is(path):
    gallery = jg.Gallery(path, create=False)
    assert gallery.counts == COUNTS
    assert_answers(gallery)
    assert list(path.parent.iterdir()) == [path]
    assert_holds_all_of_version_1(path)
    assert path.read_bytes() == VERSION_1.read_bytes()


def test_an_older_engines_calibration_is_kept_but_loosens_nothing(path):
    with pytest.warns(UserWarning, match="calibrate it again"):
        assert jg.Gallery(path).threshold == 0
    sql(path, "UPDATE settings SET value = json_set(value, '$.threshold', 0.25)")
    assert jg.Gallery(path).threshold == 0.25


@pytest.mark.parametrize("source", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_read_only_gallery_answers(source, tmp_path, monkeypatch):
    path, connect = Path(shutil.copy(source, tmp_path)), sqlite3.connect

    def read_only(name, **options):  # a file's rights would not bind root
        return connect(f"{path.as_uri()}?mode=ro" if name == path else name, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    gallery = jg.Gallery(path)
    with pytest.raises(jg.InputError, match="cannot be written"):
        gallery.enroll("new", thing(7))
    assert gallery.identify(thing(0)).name == "whole é"
    assert path.read_bytes() == source.read_bytes()


def test_the_first_write_upgrades_format_1(path):
    reader, writer = jg.Gallery(path), jg.Gallery(path)
    assert reader.identify(thing(7)).name is None
    writer.enroll("new", painted(thing(7)))
    writer.enroll("whole é", thing(0))  # a repeat of what format 1 stored
    assert sql(path, "PRAGMA user_version") == [(2,)] and sql(path, "SELECT max(id) FROM entries") == [(6,)]
    assert reader.counts == {**COUNTS, "new": 1} and reader.identify(painted(thing(7))).name == "new"
    assert_holds_all_of_version_1(path)
    assert_answers(jg.Gallery(path))


def test_a_removal_from_format_1_leaves_no_trace(path):
    [[pixels]] = sql(path, "SELECT pixels FROM pictures WHERE id = 4")
    traces = b"masked", pixels[20:60]
    assert all(trace in path.read_bytes() for trace in traces)
    jg.Gallery(path).remove("masked")
    assert not any(trace in path.read_bytes() for trace in traces)
    assert jg.Gallery(path).names == ["boxed", "twice", "whole é"]


def test_a_kill_during_the_upgrade_loses_nothing(path):
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() != VERSION_1.read_bytes()
    assert_holds_all_of_version_1(path)
    assert path.read_bytes() == VERSION_1.read_bytes()
    jg.Gallery(path).enroll("new", thing(7))
    assert_holds_all_of_version_1(path)


@pytest.mark.parametrize(
    "damage", ["pixels = substr(pixels, 1, 50)", "pixels = 'text'", "mask = x'00ff00'", "facts = '[]'", "facts = '{}'"]
)
def test_a_damaged_row_of_format_1_costs_no_other_entry(path, damage):
    sql(path, f"UPDATE pictures SET {damage} WHERE id = 4")
    before, row = path.read_bytes(), sql(path, "SELECT * FROM pictures WHERE id = 4")
    with pytest.raises(jg.InputError, match=r"damaged.*'masked'"):
        jg.Gallery(path).identify(thing(0))
    assert path.read_bytes() == before
    gallery = jg.Gallery(path)
    gallery.enroll("new", thing(7))
    assert gallery.counts == {**COUNTS, "new": 1} and sql(path, "SELECT * FROM pictures WHERE id = 4") == row
    gallery.remove("masked")
    assert gallery.identify(thing(0)).name == "whole é"


def test_format_2_opens_whole(tmp_path):
    path = Path(shutil.copy(VERSION_2, tmp_path))
    gallery = jg.Gallery(path, create=False)
    assert gallery.counts == {"boxed": 1, "colour": 2, "masked": 1, "whole é": 1}
    assert gallery.threshold == 0.01
    assert gallery.identify(seen_again(thing(0))).name == "whole é"
    assert gallery.identify(seen_again(thing(3))).name == "masked"
    assert gallery.identify(painted(seen_again(thing(1)))).name == "colour"
    match = gallery.identify(painted(thing(4, (100, 110)))).match
    assert match.landmark_names == ("tip", "lost")
    np.testing.assert_allclose(match.landmarks, [(50, 45), (np.nan, np.nan)], atol=2)
    small, masked, large = Store(Database(path)).entries([2, 3, 5])
    np.testing.assert_allclose(small.pixels[0], painted(thing(1)) / painted(thing(1)).max() * 255, atol=0.501)
    np.testing.assert_array_equal(masked.pixels[1], np.pad(np.ones((60, 52), bool), 6))
    assert large.picture.startswith(b"\xff\xd8") and large.pixels[0].shape == (288, 256, 3)


def test_the_engine_number_stands_for_the_records():
    records.check()


def test_changed_records_need_a_new_number_and_a_new_number_needs_new_records(tmp_path, monkeypatch):
    records.renew(stored := tmp_path / "records.npz")
    monkeypatch.setattr(MagnitudeJets, "CENTRING", MagnitudeJets.CENTRING + 0.002)
    with pytest.raises(SystemExit, match="raise ENGINE"):
        records.renew(stored)
    with pytest.raises(AssertionError, match="raise ENGINE"):
        records.check(stored)
    monkeypatch.setattr(cache, "ENGINE", cache.ENGINE + 1)
    with pytest.raises(AssertionError, match="records are of engine"):
        records.check(stored)
    records.renew(stored)
    records.check(stored)
    monkeypatch.setattr(MagnitudeJets, "CENTRING", MagnitudeJets.CENTRING + 0.002)
    with pytest.raises(AssertionError, match="raise ENGINE"):
        records.check(stored)
