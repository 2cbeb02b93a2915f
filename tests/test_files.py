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
