"""What every descriptor promises, and that the engine needs no more of it."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from jetgraph.engine import signature
from jetgraph.engine.deformation import Deformation
from jetgraph.engine.descriptor import Descriptor, Stack
from jetgraph.engine.features import IDENTIFYING, LOCATING, SEARCHING
from jetgraph.engine.field import Prior
from jetgraph.engine.levels import Detail, Level
from jetgraph.engine.ranges import SearchRange
from jetgraph.engine.relax import relax
from jetgraph.engine.scene import Patch, Scene, View
from jetgraph.engine.search import PoseSearch
from jetgraph.warp import similarity_matrix, size_and_angle, transform_points
from tests.gallery.drawn import pasted, thing

# Sides that halve evenly, so that the mirror image's halvings are mirror images too.
PHOTOGRAPH = data.astronaut()[:256, 100:356]
# Each descriptor with the strides at which it is used.
USES = [
    pytest.param(descriptor, stride, id=f"{name}-{type(descriptor).__name__}-{stride}")
    for name, stack, strides in [
        ("searching", SEARCHING, [2]),
        ("locating", LOCATING, [1, 2]),
        ("identifying", IDENTIFYING, [4]),
    ]
    for descriptor in stack.descriptors
    for stride in strides
]
COLOUR_USES = [use for use in USES if "Colour" in use.id]


def patch_of(pixels, descriptor, stride, shape=(21, 19), spare=0):
    scene = Scene.of(pixels)
    pose = similarity_matrix(np.zeros(2), (np.array(scene.shape[::-1]) - 1) / 2)
    return Patch.at(scene, pose, shape, 1.7 * stride, stride, descriptor.radius + spare)


def lattice_of(pixels, descriptor, stride):
    return Stack(descriptor).lattice(patch_of(pixels, descriptor, stride))


def cosine(mine, theirs):
    return np.vdot(mine, theirs) / np.linalg.norm(mine) / np.linalg.norm(theirs)


@pytest.mark.parametrize(("descriptor", "stride"), USES)
def test_the_mirror_map_is_true_of_mirrored_pixels(descriptor, stride):
    expected = lattice_of(PHOTOGRAPH[:, ::-1], descriptor, stride)
    mirrored = signature.mirrored(lattice_of(PHOTOGRAPH, descriptor, stride), descriptor)
    np.testing.assert_allclose(mirrored, expected, atol=0.02)


@pytest.mark.parametrize(("descriptor", "stride"), USES)
@pytest.mark.parametrize(("shape", "spare"), [((1, 1), 0), ((1, 17), 3), ((5, 1), 1), ((4, 32), 0)])
def test_all_of_the_output_is_written_and_nothing_else(descriptor, stride, shape, spare):
    flat = np.full((9, 9, 3), (200, 0, 0), np.uint8)
    for pixels in PHOTOGRAPH, PHOTOGRAPH[:, :1], PHOTOGRAPH[:1], flat:
        out = np.full((descriptor.length + 40, *shape), np.nan, np.float32)
        descriptor.fill(patch_of(pixels, descriptor, stride, shape, spare), out[20:-20])
        assert np.isfinite(out[20:-20]).all() and np.isnan(out[:20]).all() and np.isnan(out[-20:]).all()


@pytest.mark.parametrize(("descriptor", "stride"), COLOUR_USES)
@pytest.mark.parametrize(
    "light",
    [(1.25, 1.0, 0.75), (0.75, 1.0, 1.25), np.linspace(0.4, 1, 256)[:, None], 1e-3],
    ids=["warm", "cold", "shading", "dim"],
)
def test_colour_jets_hardly_change_with_the_light(descriptor, stride, light):
    before, after = (
        lattice_of(pixels, descriptor, stride)[:-1] for pixels in (PHOTOGRAPH, PHOTOGRAPH * np.array(light))
    )
    assert cosine(before, after) > 0.9
    assert cosine(before, lattice_of(PHOTOGRAPH[..., ::-1], descriptor, stride)[:-1]) < 0.5


def test_a_stack_leaves_out_what_does_not_apply_and_keeps_the_other_channels():
    patch, first = patch_of(PHOTOGRAPH, LOCATING, 2), LOCATING.descriptors[0].length
    in_colour = LOCATING.lattice(patch)
    in_grey = LOCATING.lattice(patch_of(patch.scene.level(0), LOCATING, 2))
    assert (len(in_colour), len(in_grey)) == (LOCATING.length + 1, first + 1)
    assert cosine(in_grey[:-1], in_colour[:first]) > 0.99
    for lattice in in_colour, in_grey:
        np.testing.assert_allclose(lattice[-1], (lattice[:-1] ** 2).sum(axis=0), atol=1e-5)


class Differences(Descriptor):
    """Between a pixel and a ring around it."""

    radius = 3

    def __init__(self, length):
        self.groups = [n % 2 for n in range(length)]

    def fill(self, patch, out):
        pixels = ndimage.gaussian_filter(patch.scene.sample_at(patch.places, patch.pixel), 1)
        centres = patch.margin + patch.stride * np.indices(patch.shape)
        for plane, angle in zip(out, np.linspace(0, 2 * np.pi, self.length, endpoint=False), strict=True):
            ring = centres + self.radius * np.array([np.sin(angle), np.cos(angle)])[:, None, None]
            plane[:] = ndimage.map_coordinates(pixels, ring, order=1) - pixels[tuple(centres)]
        out /= np.sqrt((out**2).sum(axis=0) + patch.scene.contrast**2)


@pytest.mark.parametrize("length", [5, 17])
def test_a_new_descriptor_finds_fits_and_names_a_planted_object(length):
    stack, centre = Stack(Differences(length)), np.array([131.0, 77.0])
    views = [View.of_box(Scene(thing(seed)), (0, 0, 64, 72)) for seed in range(5)]
    view, scene = views[3], Scene(pasted(thing(3), thing(50, (160, 220)), centre, 1.25, 14))
    truth = similarity_matrix(np.zeros(2), centre, 1.25 * view.size, 14)

    [peak] = PoseSearch([view], stack).peaks(scene, SearchRange(((50, 130),)), 1)
    assert np.linalg.norm(peak.pose[:2, 2] - centre) < 5 and abs(size_and_angle(peak.pose)[1] - 14) < 15

    prior = Prior(view.extent)
    level = Level(Detail(resolution=40, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=3), stack, prior, view.extent)
    level.learn([level.lattice(view.scene, Deformation.rigid(view.pose))], [np.ones(level.samples.shape)])
    rough, places = Deformation.rigid(peak.pose), transform_points(truth, level.grid.points).reshape(-1, 2)
    fitted = level.improve(scene, prior, rough)
    inner = (
        (abs(level.grid.points) < np.array(view.extent) / 2 - 0.1).all(axis=-1).ravel()
    )  # the others see a ground that the example lacks
    before, after = (np.linalg.norm(level.grid.nodes(one) - places, axis=1)[inner].mean() for one in (rough, fitted))
    assert after < 1.5 < before
    assert level.likeness(level.agreement(scene, fitted)) > 0.7

    [graphs] = signature.layers(np.stack([signature.signature_of(stack, one) for one in views]))
    [lattice] = signature.lattices_at(stack, scene, signature.frame_of(peak.pose, view.extent))
    distances, _ = relax(graphs, lattice, signature.STIFFNESS)
    assert distances[3] < 0.7 * np.delete(distances, 3).min()
