import io
import resource
import stat
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import jetgraph as jg
from jetgraph.gallery import cache, store
from jetgraph.gallery.entry import Entry, encode
from tests.gallery.drawn import painted, seen_again, thing
from tests.gallery.rows import sql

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
    traces = [b"secret person", entry.digest, entry.picture[-80:-16]]
    traces += [record[100:164] for record in cache.derive(entry).values()]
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
        (lambda path: sql(path, "PRAGMA user_version = 3"), "newer jetgraph"),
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
        "UPDATE pictures SET facts = '[]'",
        "UPDATE pictures SET facts = json_remove(facts, '$.box')",
        "UPDATE pictures SET facts = json_set(facts, '$.box', json('[1, 2]'))",
        "UPDATE pictures SET facts = json_set(facts, '$.origin', 'ab')",
        "DELETE FROM pictures",
        "INSERT INTO settings VALUES ('calibration', '{\"threshold\": \"high\"}')",
        "INSERT INTO settings VALUES ('calibration', '{')",
    ],
    ids=range(7),
)
def test_damaged_rows_get_a_message(path, statement):
    sql(path, statement)
    with pytest.raises(jg.InputError, match="damaged"):
        jg.Gallery(path).identify(thing(0))


def claiming(side):
    """A JPEG file whose header has another size."""
    data = encode(thing(0), lossless=False)
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + 2 * side.to_bytes(2) + data[at + 4 :]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("pixels", encode(thing(0))[:50]),
        ("pixels", encode(thing(0), lossless=False)[:-200]),
        ("pixels", encode(np.zeros((9, 9, 4), np.uint8))),
        ("pixels", claiming(3000)),
        ("pixels", claiming(60_000)),
        ("pixels", "text"),
        ("mask", b"no picture"),
        ("mask", encode(painted(thing(0)))),
        ("mask", encode(np.ones((3, 3), bool))),
    ],
    ids=range(9),
)
def test_damaged_pixels_get_a_message_when_they_are_needed_and_can_be_removed(path, column, value):
    sql(path, f"UPDATE pictures SET {column} = ? WHERE id = 1", value)
    sql(path, "DELETE FROM summaries")
    with pytest.raises(jg.InputError, match="damaged"):
        jg.Gallery(path).identify(thing(0))
    jg.Gallery(path).remove("thing 0")
    assert jg.Gallery(path).identify(thing(1)).name == "thing 1"


def stored_picture(path, picture):
    jg.Gallery(path).enroll("new", picture)
    [[data]] = sql(path, "SELECT pixels FROM pictures ORDER BY id DESC LIMIT 1")
    return np.array(Image.open(io.BytesIO(data)))


def test_a_small_picture_is_kept_without_loss_and_in_colour(path):
    picture = painted(thing(5))
    picture[0, 0] = 255
    np.testing.assert_array_equal(stored_picture(path, picture), picture)


def test_a_large_picture_keeps_its_colours_and_a_fine_pattern(path):
    def stripes(side):
        wave = np.cos(2 * np.pi * 64 * (np.arange(side) + 0.5) / side)
        return painted(np.tile(127.5 + 127.5 * wave, (side, 1)), light=(255, 200, 90))

    stored = stored_picture(path, stripes(700))
    assert stored.shape == (512, 512, 3)
    assert abs(stored - stripes(512).astype(int)).mean() < 6


def test_a_folder_is_not_a_gallery(tmp_path):
    with pytest.raises(jg.InputError, match="folder"):
        jg.Gallery(tmp_path)


@pytest.mark.parametrize(
    "statement",
    ["UPDATE {} SET engine = 0, data = zeroblob(length(data))", "UPDATE {} SET data = 'x'", "DELETE FROM {}"],
)
def test_the_cache_is_made_again_from_the_pixels(path, statement):
    probe = seen_again(thing(1))
    before = jg.Gallery(path).identify(probe).ranking
    for table in cache.RECORDS:
        sql(path, statement.format(table))
    assert jg.Gallery(path).identify(probe).ranking == before
    assert sql(path, "SELECT engine FROM summaries") == [(cache.ENGINE,)] * 3


def test_opening_derives_nothing(path, monkeypatch):
    monkeypatch.delattr(store, "derive")
    assert jg.Gallery(path).identify(thing(1)).name == "thing 1"
