"""The default, and what both methods share."""

import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import data as samples

import jetgraph as jg
from benchmarks.part_sets import labelled_pictures, mean_iou
from jetgraph.parts import METHODS, PartsModel
from jetgraph.regions.appearance import Mixtures
from jetgraph.regions.numbering import shared_numbering
from jetgraph.regions.region_graph import match_regions
from jetgraph.regions.watershed import grid_edges
from tests.regions.scenes import PAINTS, cell, least_iou, placed


@cache
def example():
    pixels, parts = cell()
    return jg.Example(pixels, parts=parts, part_names={1: "body", 2: "nucleus", 3: "spot"})


@cache
def parts_model():
    return PartsModel([example()])


def test_a_new_shape_under_a_new_light_is_labelled_from_the_picture():
    pixels, truth = cell((-18, -8, 14), size=1.5, paints=PAINTS * (0.5, 0.6, 0.8) + 10, seed=1)
    result = jg.Model(example()).label(pixels)
    assert least_iou(result.parts, truth) > 0.9
    assert result.part_names[2] == "nucleus" and result.match.picture is pixels


def test_the_reliability_is_that_of_the_labels():
    pixels, _ = cell((-12, 4, 17))
    match = jg.Model(example()).match(pixels)
    sharp, faded = (parts_model().label(one, match) for one in (pixels, np.full_like(pixels, 128)))
    assert sharp.reliability > 0.8 and faded.reliability < 0.5


def test_borders_are_true_to_the_pixel_in_a_large_picture():
    pixels, truth = cell((-12, 4, 17), size=8)
    parts = parts_model().label(pixels, placed([[8, 0, 3.5], [0, 8, 3.5], [0, 0, 1]])).parts
    outline = np.count_nonzero(np.diff(truth, axis=0)) + np.count_nonzero(np.diff(truth, axis=1))
    assert np.count_nonzero(parts != truth) < 0.05 * outline


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.uint16) * 16,
        lambda pixels: pixels / 2550,
        lambda pixels: pixels.mean(axis=2),
        lambda pixels: np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]),
    ],
    ids=["float", "12 bits", "dim", "grey", "alpha"],
)
def test_pixels_of_any_kind(convert):
    pixels, truth = cell((-14, -6, 16), seed=1)
    assert least_iou(parts_model().label(convert(pixels), placed()).parts, truth) > 0.85
    other_way = PartsModel([jg.Example(convert(example().picture), parts=example().parts)])
    assert least_iou(other_way.label(pixels, placed()).parts, truth) > 0.85


def test_a_border_that_nothing_shows_follows_the_warp():
    pixels, parts = cell()
    parts[:58] = 0  # the body goes on above the line, in the same colour
    parts[(parts == 1) & (np.arange(140) > 85)] = 4
    assert least_iou(PartsModel([jg.Example(pixels, parts=parts)]).label(cell(seed=1)[0], placed()).parts, parts) > 0.9


def test_a_thin_part_survives():
    pixels, parts = cell(size=4)
    parts[150:410, 340:343], pixels[150:410, 340:343] = 4, 30
    assert least_iou(PartsModel([jg.Example(pixels, parts=parts)]).label(pixels, placed()).parts, parts) > 0.9


def test_texture_alone_places_a_border():
    def striped(nucleus):
        parts = cell(nucleus)[1].clip(0, 2)
        parts[:, 92:] = parts[:, 92:].clip(0, 1)
        return np.where(parts == 2, 70 + 60 * (np.arange(140) // 2 % 2), np.where(parts, 96, 220)), parts

    (pixels, parts), (other, truth) = striped((-8, 0, 26)), striped((-16, 4, 22))
    result = PartsModel([jg.Example(pixels, parts=parts)]).label(other, placed())
    assert least_iou(parts, truth) < 0.65 < 0.8 < least_iou(result.parts, truth)


def test_debris_beside_the_object_is_background_and_a_pale_hole_is_not():
    pixels, truth = cell(seed=1)
    pixels[18:30, 20:32], pixels[90:98, 72:80] = PAINTS[1], PAINTS[0]
    parts = parts_model().label(pixels, placed()).parts
    assert not parts[18:30, 20:32].any() and (parts[90:98, 72:80] == 1).all()
    assert least_iou(parts, truth) > 0.9


def test_a_match_to_a_detail_is_outgrown():
    pixels, truth = cell(seed=1)
    parts = parts_model().label(pixels, placed([[0.5, 0, 30], [0, 0.5, 35], [0, 0, 1]])).parts
    assert least_iou(parts > 0, truth > 0) > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_a_region_that_matches_nothing_can_stay_unlabelled(method):
    # As in the paper, the parts are a small area of the object, so that its cost weighs looks above places.
    (known, parts), (pixels, truth) = cell(side=600), cell(side=600, seed=1)
    model = PartsModel([jg.Example(known, parts=parts, box=(0, 0, 600, 600))])
    pixels[318:334, 306:322], truth[318:334, 306:322] = (255, 255, 0), -1
    assert model.label(pixels, placed(), method).parts.min() == 0
    cost = 0.2 if method == "elastic" else 0.08
    assert least_iou(model.label(pixels, placed(), method, unlabelled_cost=cost).parts, truth) > 0.75


def test_unlabelled_pixels_of_the_example_teach_nothing():
    pixels, parts = cell()
    parts[60:80, 25:60] = -1
    result = PartsModel([jg.Example(pixels, parts=parts)]).label(pixels, placed())
    assert least_iou(result.parts, example().parts) > 0.9


def test_the_previous_frame_settles_a_blurred_border():
    blurred, moved = gaussian_filter(cell(seed=1)[0], (3, 3, 0)), placed([[1, 0, 20], [0, 1, 0], [0, 0, 1]])
    earlier = [jg.Labeling(np.roll(cell((-8, 0, radius))[1], 20, axis=1), moved) for radius in (14, 26)]
    small, free, large = (
        parts_model().label(blurred, placed(), previous=p).parts for p in (earlier[0], None, earlier[1])
    )
    assert (small == 2).sum() < (free == 2).sum() < (large == 2).sum()
    assert least_iou(small, large) > 0.8


def test_two_examples_outvote_a_wrong_third():
    pixels, truth = cell(seed=1)
    wrong = jg.Example(example().picture, parts=np.choose(example().parts, [0, 2, 1, 3]))
    examples = [wrong, jg.Example(pixels), example(), example()]
    assert least_iou(PartsModel(examples).label(pixels, placed(examples=4)).parts, truth) > 0.9


@pytest.mark.parametrize("key", ["part_names", "palette"])
def test_an_example_that_lacks_a_part_is_renumbered(key):
    a, b, c = ("body", "nucleus", "spot") if key == "part_names" else ((9, 0, 0), (0, 9, 0), (0, 0, 9))
    pixels, parts = cell()
    lacking = jg.Example(pixels, parts=np.choose(parts, [0, 1, 1, 2]), **{key: {1: a, 2: c}})
    numbering = shared_numbering([lacking, jg.Example(pixels, parts=parts, **{key: {1: a, 2: b, 3: c}})])
    assert numbering.renumberings[1] == {0: 0, 1: 1, 2: 3, 3: 2}
    assert (numbering.names or numbering.palette) == {1: a, 2: c, 3: b}


@given(st.integers(0, 10**6))
def test_the_region_graph_minimises_cells_and_borders_together(seed):
    costs, regions = 6 * np.random.default_rng(seed).random((3, 2, 4)) ** 3, np.arange(8).reshape(2, 4)
    first, second = grid_edges(regions.shape)
    every = np.indices((3,) * 8).reshape(8, -1).T
    totals = costs.reshape(3, 8)[every, range(8)].sum(axis=1) + 0.4 * (every[:, first] != every[:, second]).sum(axis=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jetgraph.regions.region_graph.FLAT_BORDER_COST", 0)
        labels = match_regions(regions, costs, np.ones(len(first)), jg.solve)
    assert labels.tolist() == every[totals.argmin()].tolist()


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(st.integers(8, 60), st.integers(8, 60), st.floats(0.02, 9), st.floats(-400, 400), st.booleans())
def test_any_pose_on_any_picture_gives_known_parts(method, height, width, scale, shift, is_flat):
    pixels = np.random.default_rng(0).integers(1 if is_flat else 256, size=(height, width, 3), dtype=np.uint8)
    parts = parts_model().label(pixels, placed([[scale, 0, shift], [0, scale, -shift / 9], [0, 0, 1]]), method).parts
    assert parts.shape == (height, width) and set(np.unique(parts)) <= {0, 1, 2, 3}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["no background", "one pixel", "large numbers"])
def test_odd_masks(method, kind):
    pixels, parts = cell()
    parts = {"no background": parts + 1, "one pixel": parts, "large numbers": parts * 1000}[kind]
    parts[45, 70] = 7 if kind == "one pixel" else parts[45, 70]
    result = PartsModel([jg.Example(pixels, parts=parts)]).label(pixels, placed(), method)
    assert (result.parts == parts).mean() > 0.95


def test_a_pickled_model_and_another_solver_agree():
    model, pixels = jg.Model(example()), cell((-14, 3, 18), seed=2)[0]
    parts = model.label(pixels).parts
    assert np.array_equal(pickle.loads(pickle.dumps(model)).label(pixels).parts, parts)
    assert (model.label(pixels, solver="exact").parts == parts).mean() > 0.999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "graph"}, "choose 'elastic', or 'regions'"),
        ({"solver": "simplex"}, "choose from auto"),
        ({"rough": "gwn"}, "'wavelet-network'"),
        ({"unlabelled_cost": float("nan")}, "above 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(jg.InputError, match=message):
        parts_model().label(example().picture, placed(), **options)


def test_an_example_without_parts_is_refused():
    with pytest.raises(jg.InputError, match="has no parts"):
        PartsModel([jg.Example(example().picture)])


@pytest.mark.data
@pytest.mark.parametrize(("name", "least"), [("fasseg", 0.75), ("cells", 0.78)])
def test_real_parts(data, name, least):
    examples = labelled_pictures(data, name)
    models = [jg.Model(examples[k * len(examples) // 3]) for k in range(3)]
    tests = [test for test in examples if all(test not in model.examples for model in models)]
    scores = [mean_iou(models[k % 3].label(test.picture).parts, test.parts) for k, test in enumerate(tests)]
    assert np.mean(scores) > least


def test_a_colour_that_the_example_lacks_joins_the_object_by_the_picture_alone():
    pixels, truth = cell(seed=1)
    pixels[(truth == 1) & (np.arange(140) < 45)] = (240, 240, 240)  # nearer to the ground's colour than the body's
    parts = parts_model().label(pixels, placed([[0.85, 0, 12], [0, 0.85, 10], [0, 0, 1]])).parts
    assert least_iou(parts > 0, truth > 0) > 0.95


def test_the_folder_teaches_the_colours_of_parts():
    paints = np.array([PAINTS[0], (120, 90, 130), *PAINTS[2:]])
    folder = [cell((-8, 0, 18 + seed), paints=paints, seed=seed)[0] for seed in range(6)]
    pixels, truth = cell((-8, 0, 5), paints=paints, seed=9)
    adapted = parts_model().adapted([*folder, "missing.png"], lambda pixels: placed())
    before, after = (least_iou(model.label(pixels, placed()).parts, truth) for model in (parts_model(), adapted))
    assert before < 0.5 and after > 0.85
    again = adapted.adapted(folder[::-1], lambda pixels: placed())
    assert np.array_equal(again.label(pixels, placed()).parts, adapted.label(pixels, placed()).parts)


def test_of_many_examples_those_most_like_the_picture_label_it():
    pixels, truth = cell((10, -10, 14), seed=1)
    near = cell((10, -10, 14))
    others = jg.Example(example().picture, parts=np.choose(example().parts, [0, 2, 1, 3]))
    examples = [*[others] * 9, *[jg.Example(near[0], parts=near[1])] * 3]
    assert least_iou(PartsModel(examples).label(pixels, placed(examples=12)).parts, truth) > 0.9


def test_small_parts_are_fitted_by_themselves():
    pixels, parts = samples.astronaut()[:256, 96:352], np.zeros((256, 256), int)
    parts[84:100, 88:128], parts[100:116, 88:128] = 1, 2
    model = PartsModel([jg.Example(pixels, parts=parts, box=(60, 30, 140, 170))])
    assert least_iou(model.label(pixels, placed([[1, 0, 3], [0, 1, -4], [0, 0, 1]])).parts, parts) > 0.9


def test_the_posterior_is_the_prior_times_the_likelihood():
    rng = np.random.default_rng(0)
    values, costs = rng.normal(0, 0.2, (4, 101)).astype(np.float32), 60 * rng.random((3, 101)) ** 4
    mixtures = Mixtures.of_pieces(values, np.arange(101) % 3)
    plain = np.exp(-costs) * (mixtures.likelihoods(values) + 0.01)
    assert mixtures.posterior(values, costs, 0.01) == pytest.approx(plain / plain.sum(axis=0), abs=3e-3)
