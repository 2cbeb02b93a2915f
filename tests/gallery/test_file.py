import resource
import shutil
import sqlite3
import stat
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.gallery import cards, store
from jetgraph.gallery.entry import Entry
from tests.gallery.drawn import seen_again, thing

VERSION_1 = Path(__file__).with_name("version-1.db")

ENROLLER = """
import sys, numpy as np, jetgraph as jg
gallery = jg.Gallery(sys.argv[1])
for number in range(int(sys.argv[3])):
    picture = np.random.default_rng([number, *sys.argv[2].encode()]).random((90, 90))
    try:
        gallery.enroll(f"{sys.argv[2]} {number}", picture)
    except jg.InputError as error:
        sys.exit(str(error))
    print(sys.argv[2], number, flush=True)
"""


def enroller(path, prefix, count, **options):
    command = [sys.executable, "-c", ENROLLER, path, prefix, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "what? 100% #é.db"
    with jg.Gallery(path) as gallery:
        gallery.enroll_many((f"thing {seed}", thing(seed)) for seed in range(3))
    return path


def test_a_file_answers_as_memory_does_and_is_private(path):
    memory = jg.Gallery()
    memory.enroll_many((f"thing {seed}", thing(seed)) for seed in range(3))
    probe = seen_again(thing(1))
    assert jg.Gallery(path).identify(probe).ranking == memory.identify(probe).ranking
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_names_stay_text_and_accents_have_one_form(path):
    gallery, name = jg.Gallery(path), "=Ann'); DROP TABLE entries;--\n张"
    gallery.enroll(name, thing(5))
    gallery.enroll("Zoe\u0301", thing(6))
    gallery.remove("Zo\u00e9")
    assert jg.Gallery(path).identify(thing(5)).name == name
    assert len(gallery.names) == 4


def test_a_repeat_adds_nothing(path):
    jg.Gallery(path).enroll("thing 0", thing(0))
    assert jg.Gallery(path).counts["thing 0"] == 1


def test_a_mistyped_path_is_never_created(tmp_path):
    with pytest.raises(jg.InputError, match="no such gallery"):
        jg.Gallery(tmp_path / "typo.db", create=False)
    with pytest.warns(UserWarning, match="no gallery yet"):
        assert jg.Gallery(tmp_path / "typo.db").identify(thing(0)).status == "unknown"
    assert not list(tmp_path.iterdir())


def test_remove_leaves_no_trace(path):
    gallery = jg.Gallery(path)
    gallery.enroll("secret person", thing(9))
    gallery.enroll_many((f"{number} and more", thing(number)) for number in range(10, 90))
    entry = Entry.of(jg.Example(thing(9)))
    derived = cards.Derived.of(entry)
    traces = [b"secret person", entry.digest, entry.encoded()[1][-64:], derived.card[:64], derived.signature[-64:]]
    assert all(trace in path.read_bytes() for trace in traces)
    gallery.remove("secret person")
    assert not any(trace in path.read_bytes() for trace in traces)
    assert list(path.parent.iterdir()) == [path] and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert gallery.identify(thing(9)).name is None


def test_an_open_gallery_sees_what_others_enrol_and_remove(path):
    reader, writer = jg.Gallery(path), jg.Gallery(path)
    assert reader.identify(thing(7)).name is None
    writer.enroll("late", thing(7))
    assert reader.identify(thing(7)).name == "late"
    writer.remove("thing 1")
    writer.enroll("later", thing(8))
    assert sorted(name for name, _ in reader.identify(thing(1)).ranking) == ["late", "later", "thing 0", "thing 2"]


def test_a_removal_in_the_middle_of_a_search_starts_it_again(path, monkeypatch):
    reader, signatures, pending = jg.Gallery(path), store.Store.signatures, ["thing 1"]

    def after_a_removal(self, ids):
        if pending:
            jg.Gallery(path).remove(pending.pop())
        return signatures(self, ids)

    monkeypatch.setattr(store.Store, "signatures", after_a_removal)
    assert sorted(name for name, _ in reader.identify(thing(1)).ranking) == ["thing 0", "thing 2"]


def test_two_processes_enrol_while_a_third_identifies(tmp_path):
    path = tmp_path / "new.db"
    writers = [enroller(path, prefix, 40) for prefix in "ab"]
    writers[0].stdout.readline()
    reader = jg.Gallery(path, create=False)
    reader.enroll("thing", thing(0))
    while True:
        assert reader.identify(thing(0)).name == "thing"
        if all(writer.poll() is not None for writer in writers):
            break
    assert [writer.communicate()[1] for writer in writers] == ["", ""]
    assert len(reader.names) == 81


def test_a_kill_loses_nothing_that_was_acknowledged(path):
    writer = enroller(path, "doomed", 10**6)
    acknowledged = [writer.stdout.readline().strip() for _ in range(25)]
    writer.kill()
    acknowledged += writer.communicate()[0].splitlines()
    gallery = jg.Gallery(path)
    assert set(acknowledged) <= set(gallery.names)
    assert gallery.identify(thing(2)).name == "thing 2"
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_loses_nothing(path):
    limit = path.stat().st_size + 60_000
    writer = enroller(path, "extra", 100, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    out, err = writer.communicate()
    assert "cannot be written" in err and "Traceback" not in err and out
    assert jg.Gallery(path).names == sorted([*out.splitlines(), "thing 0", "thing 1", "thing 2"])


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE entries (x)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("name,score\n" * 200), "not a jetgraph gallery"),
        (lambda path: path.write_text("x"), "not a jetgraph gallery"),
        (foreign, "not a jetgraph gallery"),
        (lambda path: sql(path, "PRAGMA user_version = 2"), "newer jetgraph"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff")), "damaged"),
    ],
)
def test_a_bad_file_gets_a_message_and_stays_untouched(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    for call in lambda gallery: gallery.identify(thing(0)), lambda gallery: gallery.enroll("new", thing(5)):
        with pytest.raises(jg.InputError, match=message):
            call(jg.Gallery(path))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE pictures SET pixels = substr(pixels, 1, 50)",
        f"UPDATE pictures SET pixels = x'{zlib.compress(bytes(10**6)).hex()}'",
        "UPDATE pictures SET facts = '[]'",
        "DELETE FROM pictures",
        "INSERT INTO settings VALUES ('calibration', '{\"threshold\": \"high\"}')",
    ],
    ids=range(5),
)
def test_damaged_rows_get_a_message(path, statement):
    sql(path, statement)
    with pytest.raises(jg.InputError, match="damaged"):
        jg.Gallery(path).identify(thing(0))


def test_a_folder_is_not_a_gallery(tmp_path):
    with pytest.raises(jg.InputError, match="folder"):
        jg.Gallery(tmp_path)


@pytest.mark.parametrize("statement", ["UPDATE {} SET engine = 0, data = zeroblob(length(data))", "DELETE FROM {}"])
def test_the_cache_is_made_again_from_the_pixels(path, statement):
    probe = seen_again(thing(1))
    before = jg.Gallery(path).identify(probe).ranking
    for table in "cards", "signatures":
        sql(path, statement.format(table))
    assert jg.Gallery(path).identify(probe).ranking == before
    assert sql(path, "SELECT engine FROM cards") == [(cards.ENGINE,)] * 3


def test_opening_derives_nothing(path, monkeypatch):
    monkeypatch.delattr(cards.Derived, "of")
    assert jg.Gallery(path).identify(thing(1)).name == "thing 1"


def test_a_version_1_gallery_opens_whole(tmp_path):
    gallery = jg.Gallery(shutil.copy(VERSION_1, tmp_path), create=False)
    assert gallery.counts == {"boxed": 1, "masked": 1, "twice": 2, "whole é": 1}
    assert gallery.threshold == pytest.approx(-0.15, abs=0.05)
    for seed, name in enumerate(["whole é", "twice", "twice", "masked"]):
        assert gallery.identify(seen_again(thing(seed))).name == name
    match = gallery.identify(thing(4, (200, 220))).match
    assert match.landmark_names == ("tip", "lost")
    np.testing.assert_allclose(match.landmarks, [(100, 90), (np.nan, np.nan)], atol=2)


def test_the_engine_number_changes_when_the_cache_would():
    stored = f"{VERSION_1.as_uri()}?immutable=1"
    with closing(sqlite3.connect(stored, uri=True)) as connection:
        query = "SELECT facts, pixels, mask, cards.engine, cards.data, signatures.data FROM pictures"
        rows = connection.execute(f"{query} JOIN cards USING (id) JOIN signatures USING (id)").fetchall()
    assert len(rows) == 5
    for *encoded, engine, card, signature in rows:
        fresh = cards.Derived.of(Entry.decoded(*encoded))
        described = cards.CARD.fields["geometry"][1]
        old, new = (np.frombuffer(a[:described] + b, np.int8) for a, b in ((card, signature), vars(fresh).values()))
        assert engine < cards.ENGINE or abs(old.astype(int) - new).max() <= 1, "raise cards.ENGINE"
