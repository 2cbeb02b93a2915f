import csv
import itertools
import json

import numpy as np
import pytest
from PIL import Image

from jetgraph import journal
from jetgraph.pictures import load_parts
from tests.cli.running import run
from tests.regions.scenes import cell, least_iou
from tests.samples import save

INKS = np.array([(0, 0, 0), (0, 0, 255), (0, 255, 0), (255, 0, 0)], np.uint8)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels, parts = cell()
    save(tmp_path / "examples/one.png", pixels)
    save(tmp_path / "masks/one.png", INKS[parts])
    save(tmp_path / "new/a.png", cell((-14, 4, 17), seed=1)[0])
    save(tmp_path / "new/b.jpg", cell(size=1.4, seed=2)[0], orientation=6, quality=95)
    return tmp_path


def areas(folder):
    with (folder / "out/areas.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def written(folder):
    return {name for name in contents(folder / "out") if name.endswith(".png")}


@pytest.mark.parametrize("example", [("examples/one.png", "masks/one.png"), ("examples", "masks")])
def test_masks_overlays_and_areas_are_written(folder, example):
    result = run("label", *example, "new", "-o", "out", "--json")
    assert result.status == 0, result.err
    mask = Image.open(folder / "out/b.png")
    assert mask.mode == "P" and mask.getpalette()[:12] == INKS.ravel().tolist()
    assert least_iou(np.array(mask), cell(size=1.4)[1]) > 0.85
    counts = np.bincount(np.ravel(mask))[1:].tolist()
    assert [int(row["pixels"]) for row in areas(folder) if row["image"] == "new/b.jpg"] == counts
    assert list(result.records[1]["areas"].values()) == counts
    assert sorted(path.name for path in (folder / "out/overlays").iterdir()) == ["a.overlay.jpg", "b.overlay.jpg"]


def test_labelme_names_reach_every_output_as_text(folder):
    circle = {"label": "=nucleus", "shape_type": "circle", "points": [[62, 70], [82, 70]]}
    turns = np.linspace(0, 2 * np.pi, 40)
    body = {"label": "body", "points": np.column_stack([70 + 48 * np.cos(turns), 70 + 40 * np.sin(turns)]).tolist()}
    (folder / "examples/one.json").write_text(json.dumps({"shapes": [body, circle], "imagePath": "one.png"}))
    result = run("label", "examples", "examples", "new/a.png", "-o", "out", "--method", "regions")
    assert result.status == 0 and "=nucleus: " in result.out
    assert [row["name"] for row in areas(folder)] == ["'=nucleus", "body"]
    assert load_parts(folder / "out/a.png").part_names == {1: "=nucleus", 2: "body"}


def test_a_bad_picture_and_an_empty_one_are_reported_and_the_rest_written(folder):
    (folder / "new/broken.png").write_bytes(b"no picture")
    save(folder / "new/empty.png", np.full((90, 90), 200, np.uint8))
    result = run("label", "examples", "masks", "new", "-o", "out", "--unlabelled-cost", "0.2")
    assert result.status == 1 and "broken.png" in result.err and "not found in 1 picture" in result.err
    found = {row["image"]: row["found"] for row in areas(folder) if row["part"] == "-1"}
    assert found == {"new/a.png": "TRUE", "new/b.jpg": "TRUE", "new/empty.png": "FALSE"}


def test_where_nothing_is_found_areas_are_empty_and_the_mask_is_kept_apart(folder):
    call = "label", "examples", "masks", "new", "-o", "out", "--json", "--force"
    assert run(*call).status == 0 and written(folder) == {"a.png", "b.png"}
    save(folder / "new/a.png", np.full((90, 90), 200, np.uint8))
    assert set(run(*call).records[0]["areas"].values()) == {None}
    assert {(row["image"], row["pixels"].isdecimal()) for row in areas(folder)} == {("new/a.png", 0), ("new/b.jpg", 1)}
    assert written(folder) == {"not-found/a.png", "b.png"}


@pytest.mark.parametrize("stop_at", [3, 4], ids=["between two files", "between two pictures"])
def test_a_namesake_that_is_added_before_resuming_gets_its_own_mask(folder, monkeypatch, stop_at):
    def write(file, contents, original=journal.write_bytes):
        if next(calls) == stop_at:
            raise KeyboardInterrupt
        original(file, contents)

    calls = itertools.count()
    monkeypatch.setattr(journal, "write_bytes", write)
    (folder / "pics").mkdir()
    (folder / "new").rename(folder / "pics/a")
    save(folder / "pics/c.png", cell()[0])
    call = "label", "examples", "masks", "pics", "-o"
    assert run(*call, "out").status == 130
    save(folder / "pics/a.png", cell((9, -6, 0), seed=3)[0])
    assert run(*call, "out", "--resume").status == run(*call, "clean").status == 0
    assert written(folder) == {"a/a.png", "a/b.png", "a.png", "c.png"}
    assert contents(folder / "out") == contents(folder / "clean")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("examples", "masks", "new", "-o", "new", "--force"), "would replace the input"),
        (("examples", "masks/one.png", "new", "-o", "out"), "two files, or two folders"),
        (("examples", "new", "new", "-o", "out"), "name them alike"),
        (("new/b.jpg", "masks/one.png", "new", "-o", "out"), "at its size"),
        (("examples", "masks", "new", "-o", "out", "--solver", "best"), "choose from auto"),
    ],
)
def test_bad_calls_write_nothing(folder, arguments, message):
    before = sorted(folder.rglob("*"))
    result = run("label", *arguments)
    assert result.status == 2 and message in result.err
    assert sorted(folder.rglob("*")) == before
