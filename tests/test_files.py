import ntpath
import os
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph import InputError, files
from jetgraph.files import check_outputs, folded, output_stems, read_bytes, replacing, write_text


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, failure):
    write_text(tmp_path / "a.csv", "old")
    with pytest.raises((KeyboardInterrupt, InputError)), replacing(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "old"}


def test_replacing_keeps_links_and_rights(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_an_output_never_replaces_an_input_under_any_name(tmp_path, alias):
    (tmp_path / "input").touch()
    alias(tmp_path / "input", tmp_path / "output")
    with pytest.raises(InputError, match="would replace the input"):
        check_outputs([tmp_path / "output"], [tmp_path / "input"], force=True)


def test_other_outputs_that_cannot_be(tmp_path):
    (tmp_path / "old").touch()
    check_outputs([tmp_path / "old", tmp_path / "new/deep/file"], [], force=True)
    for outputs, message in [
        (["old"], "--force"),
        (["."], "folder"),
        (["a", "a"], "two outputs"),
        (["old/a"], "not a"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs([tmp_path / name for name in outputs], [])


def test_text_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_bytes(tmp_path / "huge.csv")


def test_stems_are_as_short_as_can_be():
    assert output_stems(["x/a/1.jpg", "x/b/2.jpg"]) == ["1", "2"]
    assert output_stems(["x/a/1.jpg", "x/b/1.jpg", "x/b/1.png"]) == ["a/1", "b/1.jpg", "b/1.png"]


PIECES = st.sampled_from(["a", "A", "é", "e\u0301", "a.jpg", "a.JPG", "a.jpg.png", "a.jpg~2", ".."])


@given(
    st.lists(st.lists(PIECES, min_size=1, max_size=3).map(lambda parts: Path("/x/y/z", *parts, "a.png")), min_size=1)
)
def test_stems_never_collide_or_leave_their_folder(paths):
    stems = output_stems(paths)
    assert len(set(map(folded, stems))) == len(paths)
    assert not any(Path(stem).is_absolute() or ".." in Path(stem).parts for stem in stems)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "pics/siteA/1.jpg", "pics/siteB/1.jpg", "pics/2.jpg", "disk/deep/out/table.csv":
        write_text(name, "")
    Path("out").symlink_to("disk/deep/out")
    Path("disk/linked").symlink_to("../pics")


@pytest.mark.parametrize("folder", [".", "out", "out/..", "pics/siteB", "disk", "disk/linked"])
@pytest.mark.parametrize("picture", ["pics/2.jpg", "disk/linked/2.jpg", "out/../../linked/2.jpg"])
def test_a_name_leads_from_its_folder_to_the_picture(study, folder, picture):
    name = files.name_from(folder, picture)
    assert not Path(name).is_absolute() and Path(folder, name).samefile("pics/2.jpg")
    assert files.canonical_path(picture) == files.canonical_path("pics/2.jpg")


def test_a_name_below_the_folder_keeps_its_link_and_one_on_another_drive_is_absolute(study, monkeypatch):
    assert files.name_from("disk", "disk/linked/2.jpg") == "linked/2.jpg"
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda path, start: ntpath.relpath(f"C:{path}", f"D:{start}"))
        name = files.name_from("out", "pics/2.jpg")
    assert name == Path("pics/2.jpg").resolve().as_posix()


def test_one_file_under_two_paths(study):
    os.link("pics/2.jpg", "hard.jpg")
    assert files.same_file("hard.jpg", "disk/linked/2.jpg") and files.same_file("out/new", "disk/deep/out/new")
    assert not files.same_file("pics/siteA/1.jpg", "pics/siteB/1.jpg") and not files.same_file("new", "out/new")


def test_namesakes_get_distinct_names_and_a_repeat_keeps_its_own(study):
    names = files.distinct_names(["pics/siteA/1.jpg", "pics/siteB/1.jpg", Path("pics/siteA/1.jpg").absolute()])
    assert list(names.values()) == ["siteA/1", "siteB/1", "siteA/1"]


@pytest.mark.parametrize("folder", ["pics", "out"])
@pytest.mark.parametrize(
    ("sites", "meant"),
    [
        ("B", {"siteA/1.jpg": ""}),
        ("B", {"siteA/1.jpg": "", "siteB/1.jpg": "B"}),
        ("AB", {"siteA/1.jpg": "A", r"SITEB\1": "B", "2.jpg": ""}),
        ("AB", {"1.jpg": "AB", r"D:\scans\1.jpg": ""}),
        ("B", {r"D:\scans\1.jpg": "B"}),
        ("B", {r"D:\siteA\1.jpg": "", r"D:\siteB\1.jpg": "B"}),
    ],
)
def test_a_name_never_stands_for_a_namesake_in_another_folder(study, folder, sites, meant):
    pictures = {site: Path(f"pics/site{site}/1.jpg") for site in sites}
    found = files.match_names(meant, Path(folder), pictures.values())
    assert found == {name: [pictures[site] for site in sites] for name, sites in meant.items()}
