from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from jetgraph.pictures import load_grey
from tests.cli.running import run
from tests.samples import FACE_BOX, STORED, button, other, portrait, save, screen

BOX = "--box", ",".join(map(str, FACE_BOX))


def test_found_and_not_found_with_overlays_and_crops(study):
    save(Path("moved/4.png"), other("grass"))
    result = run("find", "face.png", "moved", *BOX, "--json", "--overlay", "seen", "--crops", "cut")
    assert (result.status, [record["found"] for record in result.records]) == (0, [True, True, True, False])
    for number, record in enumerate(result.records[:3], 1):
        assert record["image"] == f"moved/{number}.png"
        assert record["box"] == pytest.approx(np.add(FACE_BOX, (10 * number, 2, 0, 0)), abs=1)
    assert len(list(Path("seen").iterdir())) == 4
    assert sorted(path.name for path in Path("cut").iterdir()) == ["1.crop.png", "2.crop.png", "3.crop.png"]
    assert np.abs(load_grey("cut/3.crop.png") - load_grey(portrait()[22:88, 34:92])).mean() < 3


def test_the_table_shows_no_guess(study):
    header, found, absent = run(
        "find", "face.png", "moved/1.png", save(Path("x.png"), other("grass")), *BOX
    ).out.splitlines()
    assert header.split() == ["image", "found", "score", "reliability", "box", "scale", "angle"]
    assert float(found.split()[3]) > 0.9 > 0.5 > float(absent.split()[3])
    assert found.split()[4] == "44,24,58,66"
    assert absent.split()[4:] == ["-", "-", "-"]


def test_every_instance(study):
    save(Path("two.png"), np.hstack([portrait(), portrait()]))
    result = run("find", "face.png", "two.png", *BOX, "--all", "--json", "--crops", "cut")
    assert sorted(round(record["box"][0]) for record in result.records) == [34, 178]
    assert Path("cut/two.crop2.png").exists()
    Path("cut/two.crop.png").unlink()
    assert "two.crop2.png: the file exists" in run("find", "face.png", "two.png", "--all", "--crops", "cut").err


def test_a_picture_gives_the_same_answer_however_it_is_saved(study):
    pixels = portrait(20, 2)
    for orientation in STORED:
        save(Path(f"forms/{orientation}.png"), pixels, orientation)
    tifffile.imwrite("forms/12 bits é.TIF", pixels.astype(np.uint16) * 16, byteorder=">")
    tifffile.imwrite("forms/float 翅.tif", np.float32(pixels / 255), photometric="rgb")
    for mode, name in ("CMYK", "cmyk.tif"), ("RGBA", "alpha.png"), ("RGB", "a.bmp"):
        Image.fromarray(pixels).convert(mode).save(f"forms/{name}")
    clean, *others = run("find", "face.png", "moved/2.png", "forms", *BOX, "--json").records
    assert len(others) == 13
    for record in others:
        assert [record["score"], *record["box"]] == pytest.approx([clean["score"], *clean["box"]], abs=1e-3)


def test_force_leaves_no_earlier_crop_of_these_pictures(study):
    save(Path("new/a.png"), np.hstack([portrait(), portrait()]))
    save(Path("new/b.png"), portrait())
    call = *BOX, "--all", "--crops", "cut", "--force"
    run("find", "face.png", "new", "moved/1.png", *call)
    assert len(list(Path("cut").iterdir())) == 4
    save(Path("new/a.png"), portrait())
    save(Path("new/b.png"), other("grass"))
    save(Path("cut/a.crop9.png"), portrait())  # the user's own
    run("find", "face.png", "new", *call)
    assert sorted(path.name for path in Path("cut").iterdir()) == ["1.crop.png", "a.crop.png", "a.crop9.png"]


def test_look_alikes_are_passed_over_and_counted(study):
    save(Path("save.png"), button("Save"))
    save(Path("both.png"), screen("Open", "Close", "Save"))
    save(Path("none.png"), screen("Open", "Close"))
    result = run("find", "save.png", "both.png", "none.png", "--all", "--json")
    assert [(record["found"], record["look_alikes"]) for record in result.records] == [(True, 2), (False, 2)]
    assert "4 look-alikes" in result.err
    alike = "find", "save.png", "both.png", "--alike", "--json"
    assert len(run(*alike, "--all").records) == 3
    assert len(run(*alike, "--most", 2).records) == 2
    assert [round(record["box"][0]) for record in run(*alike, "--all", "--min-score", 0.97).records] == [300]


def test_a_folder_of_examples_competes_for_each_place(study):
    for label in "Open", "Close", "Save":
        save(Path(f"buttons/{label}.png"), button(label))
    save(Path("screen.png"), screen("Save", "Open", "Save"))
    for question in "--same", "--alike":
        records = run("find", "buttons", "screen.png", "--all", question, "--json").records
        places = sorted((round(record["box"][0]), record["example"]) for record in records)
        assert places == [(20, "Save.png"), (160, "Open.png"), (300, "Save.png")]
    assert run("find", "buttons", "screen.png").out.split()[:2] == ["image", "example"]
    assert "crop each" in run("find", "buttons", "screen.png", "--box", "1,1,20,20").err
