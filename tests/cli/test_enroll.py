"""`enroll` and `identify`"""

from pathlib import Path

import pytest

from jetgraph import Gallery
from tests.cli.running import run
from tests.samples import FACE_BOX, other, portrait, save


def counts():
    with Gallery("g.db", create=False) as gallery:
        return gallery.counts


def test_names_come_from_sub_folders_or_stems(study):
    for name, source in {"cat/1": "chelsea", "cat/old/2": "coffee", "'; DROP TABLE [b]翅": "camera"}.items():
        save(Path(f"things/{name}.png"), other(source))
    Path("things/cat/0.png").touch()
    result = run("enroll", "g.db", "things", "face.png", "--json", "--overlay", "seen")
    assert (result.status, len(result.records), len(list(Path("seen").iterdir()))) == (1, 4, 4)
    assert "cat/0.png: the file is empty" in result.err
    assert counts() == {"cat": 2, "'; DROP TABLE [b]翅": 1, "face": 1}
    run("enroll", "g.db", "things")
    assert sum(counts().values()) == 4


def test_numbered_files_of_two_folders_do_not_become_one_subject(study):
    save(Path("bob/1.png"), other("camera"))
    result = run("enroll", "g.db", "moved", "bob")
    assert (result.status, Path("g.db").exists()) == (2, False)
    assert "moved/1.png and bob/1.png would both be called '1'" in result.err


def test_the_same_picture_under_two_names_is_enrolled_with_a_warning(study):
    run("enroll", "g.db", "face.png")
    result = run("enroll", "g.db", "face.png", "--name", "twin")
    assert (result.status, counts()) == (0, {"face": 1, "twin": 1})
    assert "Warning" in result.err and "face" in result.err


@pytest.mark.parametrize("marks", [["--box", ",".join(map(str, FACE_BOX))], ["--annotations", "boxes.csv"]])
def test_identify_finds_what_was_enrolled_by_its_box(study, marks):
    Path("boxes.csv").write_text(f"image,x,y,width,height\nface.png,{','.join(map(str, FACE_BOX))}\n")
    run("enroll", "g.db", "face.png", "--name", "Eileen", *marks)
    run("enroll", "g.db", save(Path("cat.png"), other("chelsea")), save(Path("cup.png"), other("coffee")))
    save(Path("grass.png"), other("grass"))
    known, stranger = run("identify", "g.db", "moved/3.png", "grass.png", "--json", "--overlay", "seen").records
    assert (known["status"], known["name"], known["ranking"][0][0]) == ("recognized", "Eileen", "Eileen")
    assert known["match"]["box"] == pytest.approx((64, 24, 58, 66), abs=4)
    assert (stranger["status"], stranger["name"]) == ("unknown", None)
    row = run("identify", "g.db", "moved/3.png", "--exhaustive", "--top", 2).out.splitlines()[1].split()
    assert row[1:3] == ["recognized", "Eileen"] and len(row) == 6


def test_a_mistyped_call_makes_no_gallery_and_harms_no_picture(study):
    save(Path("b.png"), portrait(5))
    before = Path("face.png").read_bytes()
    for arguments in (
        ("identify", "g.db", "face.png"),
        ("enroll", "g.db", "moved", "--annotations", "face.tps"),
        ("enroll", "g.db", "moved", "--name", " "),
        ("enroll", "face.png", "b.png"),
    ):
        assert run(*arguments).status == 2
    assert not Path("g.db").exists() and Path("face.png").read_bytes() == before
