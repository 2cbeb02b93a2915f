import pytest
from PIL import Image

from jetgraph import InputError, map_pictures
from jetgraph.pictures import encode_picture, find_pictures


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_pictures_are_found_among_litter_in_natural_order(tmp_path):
    pictures = ["2.JPG", "10.jpg", "b é/翅 1.TIFF", "phone.heic", "ray.dcm"]
    litter = [".DS_Store", "._2.jpg", "Thumbs.db", "notes.txt", "__MACOSX/2.jpg", ".hidden/3.png"]
    touch(tmp_path, *litter, *pictures[::-1])
    assert find_pictures(tmp_path) == [tmp_path / name for name in pictures]


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_our_own_output_is_left_out_unless_it_is_what_was_asked_for(tmp_path, suffix):
    touch(tmp_path, "1.png", f"out/1{suffix}")
    ours, skipped = tmp_path / f"out/1{suffix}", []
    ours.write_bytes(encode_picture(Image.new("RGB", (9, 9)), suffix))
    assert find_pictures(tmp_path, on_skip=skipped.append) == [tmp_path / "1.png"]
    assert skipped == [f"Leaving out 1 picture that jetgraph wrote, such as {ours}."]
    with pytest.warns(UserWarning, match="1 picture that jetgraph wrote"):
        assert len(list(map_pictures(str, tmp_path))) == 1
    assert find_pictures(tmp_path / "out") == find_pictures(ours) == [ours]


def test_formats_that_are_not_read_are_counted_or_else_listed(tmp_path):
    touch(tmp_path, "1.jpg", "1.DNG", "raw/2.nef")
    with pytest.warns(UserWarning, match=r"2 pictures in a format that is not read, such as .*1\.DNG"):
        assert find_pictures(tmp_path) == [tmp_path / "1.jpg"]
    assert find_pictures(tmp_path / "raw") == [tmp_path / "raw/2.nef"]


def test_each_picture_counts_once_and_links_do_not_lead_in_circles(tmp_path, monkeypatch):
    touch(tmp_path, "a/1.png")
    (tmp_path / "a/back").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert find_pictures([tmp_path, "a/1.png", "a/../a/1.png"]) == [tmp_path / "a/1.png"]


def test_a_folder_without_pictures_is_an_error(tmp_path):
    touch(tmp_path, "notes.txt")
    with pytest.raises(InputError, match="holds no pictures"):
        find_pictures(tmp_path)
