"""`features="dinov2"`, with the real network. Most of these need the extra `pretrained`."""

import json
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data as photographs

import jetgraph as jg
from benchmarks.part_sets import mean_iou
from jetgraph.formats import Annotation, write_annotations
from jetgraph.pretrained import network
from tests.cli.running import run
from tests.samples import FACE_BOX, FACE_POINTS, other, portrait, save

needs_network = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="install the extra `pretrained`"
)

# The eyes and the nose of scikit-image's cat, at half its size.
CAT_POINTS = np.array([(86.0, 57.0), (158.0, 68.0), (131.0, 120.0)])


def cat():
    return np.array(Image.fromarray(photographs.chelsea()).reduce(2))


def patterned(pixels, seed):
    """Under blotches of its own, as another individual has."""
    blotches = gaussian_filter(np.random.default_rng(seed).normal(size=pixels.shape[:2]), 2.5)
    return (pixels * np.where(blotches > 0.02, 0.3, 1.3)[..., None]).clip(0, 255).astype(np.uint8)


def negative(pixels):
    return 255 - pixels[..., [1, 1, 1]]


def in_clutter(pixels):
    """At (40, 30)."""
    ground = np.array(Image.fromarray(photographs.coffee()).reduce(2))
    ground[30 : 30 + len(pixels), 40 : 40 + pixels.shape[1]] = pixels
    return ground


def miss(match, truth):
    return np.linalg.norm(match.landmarks - truth, axis=1).mean()


@pytest.fixture(scope="module")
def face_model():
    return jg.Model(jg.Example(portrait(), FACE_POINTS), features="dinov2")


def test_the_default_imports_no_network():
    code = (
        "import sys, jetgraph as jg; from tests.samples import portrait; jg.Model(portrait()); jg.Gallery();"
        "sys.exit(bool({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("make", [lambda **given: jg.Model(portrait(), **given), jg.Gallery])
def test_wrong_features_are_refused(make, tmp_path, monkeypatch):
    for features in "dino", "dinov2:", "jets:here", None:
        with pytest.raises(jg.InputError, match="give 'jets', 'dinov2'"):
            make(features=features)
    with pytest.raises(jg.InputError, match="no such folder"):
        make(features=f"dinov2:{tmp_path / 'absent'}")
    with pytest.raises(jg.InputError, match="Only the method 'elastic'"):
        make(features="dinov2", method="diffusion")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(jg.InputError, match=r"jetgraph\[pretrained\]"):
        make(features=f"dinov2:{tmp_path}")


def test_many_doubts_bring_the_suggestion(tmp_path):
    example = Annotation(save(tmp_path / "face.png", portrait()), FACE_POINTS)
    write_annotations(tmp_path / "marked.csv", [example])
    for n, name in enumerate(("coffee", "rocket", "coins")):
        save(tmp_path / "others" / f"{name}.png", other(name))
        save(tmp_path / "faces" / f"{n}.png", portrait(10 * n))
    for folder, is_suggested in ("others", True), ("faces", False):
        result = run("landmarks", tmp_path / "marked.csv", tmp_path / folder, "-o", tmp_path / f"{folder}.csv")
        assert result.status == 0 and ("--features dinov2" in result.err) == is_suggested


@needs_network
def test_patches_see_past_a_pattern_and_a_coat_that_defeats_jets():
    truth, blotched = np.add(CAT_POINTS, (40, 30)), jg.Example(patterned(cat(), 0), CAT_POINTS)
    match = jg.Model(blotched, features="dinov2").match(in_clutter(patterned(cat(), 2)))
    assert match.reliability > 0.5 and miss(match, truth) < 1.5
    example, picture = jg.Example(cat(), CAT_POINTS), in_clutter(negative(cat()))
    jets, both = (jg.Model(example, features=name).match(picture) for name in ("jets", "dinov2"))
    assert both.found and miss(both, truth) < 8 < miss(jets, truth) and jets.reliability < 0.5


@needs_network
def test_jets_still_place_the_last_pixels_at_any_angle_and_depth(face_model):
    jets, both = (model.match(portrait(23, 3)) for model in (jg.Model(face_model.examples), face_model))
    assert np.array_equal(jets.landmarks, both.landmarks) and both.reliability > 0.9
    turned = face_model.match(np.rot90(portrait()).astype(np.uint16) * 16)
    assert turned.found and miss(turned, np.column_stack([FACE_POINTS[:, 1], 143 - FACE_POINTS[:, 0]])) < 0.5


@needs_network
def test_an_absent_object_is_not_found(face_model):
    for picture in other("coffee"), other("coins"), np.zeros((40, 300), np.uint8):
        assert not face_model.match(picture).found


@needs_network
def test_a_mirror_image_is_doubted_unless_it_is_asked_for():
    bike = np.array(Image.fromarray(photographs.stereo_motorcycle()[0]).reduce(3))
    model = jg.Model(jg.Example(bike, [(67, 107), (200, 123), (120, 60), (170, 45)]), features="dinov2")
    asked = model.match(bike[:, ::-1], mirror=True)
    assert model.match(bike[:, ::-1]).reliability < 0.5 < asked.reliability and asked.mirrored


@needs_network
def test_every_instance_is_found(face_model):
    matches = face_model.find_all(np.hstack([portrait(), other("rocket"), portrait(20)]))
    assert sorted(round(match.landmarks[0, 0]) for match in matches) == [52, 360]


@needs_network
def test_an_adapted_model_travels_without_its_weights(face_model):
    adapted = face_model.adapt([patterned(portrait(10 * n), n) // 2 + portrait(10 * n) // 2 for n in range(3)])
    packed, picture = pickle.dumps(adapted), portrait(30)
    match = adapted.match(picture)
    assert len(packed) < 2e7 and miss(match, np.add(FACE_POINTS, (30, 0))) < 0.5
    assert np.array_equal(pickle.loads(packed).match(picture).landmarks, match.landmarks)


@needs_network
def test_patches_label_parts_whose_colours_have_changed_and_keep_left_from_right():
    y, x = np.indices(cat().shape[:2])
    parts = sum(n * (np.hypot(x - u, y - v) < 14) for n, (u, v) in enumerate(CAT_POINTS, 1))
    example, picture = jg.Example(cat(), parts=parts), negative(cat())[:, 20:]
    jets, both = (jg.Model(example, features=name).label(picture).parts for name in ("jets", "dinov2"))
    assert mean_iou(both, parts[:, 20:]) > max(0.6, mean_iou(jets, parts[:, 20:]) + 0.2)


@needs_network
def test_a_folder_gives_the_same_as_the_hub(face_model, tmp_path):
    from transformers import AutoModel

    with pytest.raises(jg.InputError, match="holds no DINOv2 model"):
        jg.Model(portrait(), features=f"dinov2:{tmp_path}")
    AutoModel.from_pretrained(network.HUB_NAME, local_files_only=True).save_pretrained(tmp_path)
    local = jg.Model(face_model.examples, features=f"dinov2:{tmp_path}")
    assert np.array_equal(*(model.match(portrait(9)).landmarks for model in (local, face_model)))


@needs_network
def test_a_gallery_ranks_by_kind_but_names_only_as_jets_do(tmp_path):
    path, probe = tmp_path / "things.db", patterned(cat(), 1)[:, ::-1]
    with jg.Gallery(path) as gallery:
        gallery.enroll_many((name, patterned(other(name), 0)) for name in ("coffee", "rocket", "astronaut"))
        gallery.enroll("cat", cat()[:, 20:200])
        gallery.enroll("her", jg.Example(portrait(), box=FACE_BOX))
        plain = gallery.identify(probe)
    with jg.Gallery(path, features="dinov2") as gallery:
        answer, scores = gallery.identify(probe), gallery.scores(probe)
        assert plain.ranking[0][0] != "cat" == answer.ranking[0][0] and scores.argmax() == 3
        assert (answer.status, answer.name) == (plain.status, None) and answer.match.example_box[2] == 180
        assert gallery.identify(cat()[:, 20:200]).name == "cat"
        assert np.array_equal(pickle.loads(pickle.dumps(gallery)).scores(probe), scores)
    with jg.Gallery(path) as gallery:
        gallery.remove("cat")
    with closing(sqlite3.connect(path)) as sql:
        assert sql.execute("SELECT id FROM embeddings").fetchall() == [(1,), (2,), (3,), (5,)]


@needs_network
def test_the_commands_take_the_features(tmp_path):
    marked, cats, using = tmp_path / "marked.csv", tmp_path / "cats", ("--features", "dinov2")
    write_annotations(marked, [Annotation(save(tmp_path / "cat.png", cat()), CAT_POINTS)])
    for seed in 1, 2:
        save(cats / f"{seed}.png", negative(cat())[:, 10 * seed :])
    placing = "landmarks", marked, cats, "-o", tmp_path / "all.csv", "--no-adapt", "--force"
    for command in placing, ("find", marked, cats):
        plain, both = (run(*command, "--json", *more).records for more in ((), using))
        assert len(both) == 2 and all(one["found"] and one["score"] != plain[n]["score"] for n, one in enumerate(both))
    assert "add --alike" in run("find", cats / "1.png", cats / "2.png", *using).err
    assert run("enroll", tmp_path / "cats.db", cats, *using).status == 0
    assert run("identify", tmp_path / "cats.db", cats / "2.png", "--json", *using).records[0]["name"] == "2"
    plain, mixed = (run("compare", cats, "-o", tmp_path / "s.csv", "--force", "--json", *more) for more in ((), using))
    assert mixed.records[0]["score"] > plain.records[0]["score"]

    def reviewed(*more):
        assert run("review", cats, "--no-adapt", "--force", "--export", tmp_path / "reviewed.csv", *more).status == 0
        with closing(sqlite3.connect(cats / "jetgraph-review.db")) as sql:
            return [json.loads(value)["points"] for [value] in sql.execute("SELECT value FROM guesses ORDER BY name")]

    first = reviewed("--annotations", marked, *using)
    assert len(first) == 2 and first == reviewed() != reviewed("--features", "jets")
