"""The last step for the very same thing: its pixels are laid on the picture's, and what is left over is measured.

View, light and blur are fitted together, by linear least squares about the example. A look-alike leaves a patch that
none of them explains, which a mean over the whole object would hide.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..gabor.filters import BINOMIAL, blur, box_blur
from ..warp import size_and_angle, transform_points
from .bunch import Bunch
from .covers import cover_of
from .deformation import Deformation, Grid
from .field import IDENTITY, Prior
from .scene import Scene, on_picture

# Pixels across the object. The first is for coming near; then the finest that example and picture both have.
RESOLUTIONS = (16, 24, 32, 48, 64, 96, 128)
COARSE, STEPS = 40, (3, 2)
# This much of the box's rim mixes with whatever lies around it: in those pixels, and in sizes if it is blurred.
RIM, BLURRED_RIM = 1.5, 0.03
# Standard deviations in the object's units, of stretch and of the quadratic shifts that perspective brings.
STRETCH_SPREAD, PERSPECTIVE_SPREAD = 0.03, 0.02
# So many neighbouring pixels err together.
CORRELATED = 40.0
# A place counts half if it differs this many times more than most do, so that one changed letter moves nothing.
TOLERATED = 8.0
# A patch's radius in the object's sizes.
PATCH = 0.04
# As shares of the example's contrast: what rounding leaves, a difference that starts to count, and one that is plain.
ROUNDING, SLIGHT, PLAIN_TO_SEE = 3e-5, 0.02, 0.1
# About the measurement `lacking` where none of the detail is there.
ALL_LACKING = math.log1p(1 / SLIGHT)
# The factors from which a patch stands out; see `_differences`.
BLEMISH, ALTERED = 60.0, 7.0
# The share without detail that even a texture is taken to have.
LEAST_SPARSE = 0.3
# The surroundings that are looked at, in the object's sizes, and the share of its detail that a cover may hide.
SURROUNDINGS, MOST_COVERED = 0.15, 0.5
# A cover is believed only if the rest then lacks less than this.
CLEAN = 0.3
# Nothing covers a copy whose differences add up to less.
FLAWLESS = 0.25
# Chroma stands in for brightness if it varies this many times more.
HUE_ALONE = 4.0

_ONE, _X, _Y, _XX, _XY, _YY = np.eye(6)
# Each motion as the coefficients of 1, x, y, x², xy and y² in the shifts along x and y: first those of a similarity.
MOTIONS = np.array(
    [(_ONE, 0 * _ONE), (0 * _ONE, _ONE), (_X, _Y), (_Y, -_X), (_X, -_Y), (_Y, _X)]
    + [pair for term in (_XX, _XY, _YY) for pair in ((term, 0 * term), (0 * term, term))]
)
PRECISIONS = np.array([0.2] * 4 + [STRETCH_SPREAD] * 2 + [PERSPECTIVE_SPREAD] * 6) ** -2

Checked = tuple[Deformation, dict[str, float]]


def _monomials(points: np.ndarray) -> np.ndarray:
    x, y = points.reshape(-1, 2).T
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


@dataclass(frozen=True, eq=False)
class _Template:
    """The example at one resolution."""

    channel: int
    grid: Grid
    wide: Grid
    """With the surroundings."""
    weights: np.ndarray
    basis: np.ndarray
    """(terms, pixels): its changes under each of `MOTIONS`, then itself, then its changes with light and blur."""
    gram: np.ndarray

    def share(self, mask: np.ndarray) -> float:
        """Of its detail."""
        detail = self.weights * np.hypot(*self.basis[:2])
        return float(detail @ mask.ravel() / (detail.sum() + 1e-12))

    def solve(self, pixels: np.ndarray, weights: np.ndarray, motion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step of the motion, and each term's weight. Where the pixels leave it open, the prior straightens it."""
        count, n = float(weights.sum()) + 1e-6, len(motion)
        gram = self.gram if count > 0.999 * self.weights.sum() else _gram(self.basis, weights)
        gram, products = gram + 1e-6 * count * np.eye(len(gram)), self.basis @ (weights * pixels)
        terms, pull = np.linalg.solve(gram, products), np.zeros(len(gram))
        gain, noise = max(float(terms[n]), 0.05), max(float(weights @ pixels**2 - terms @ products), 0) / count
        pull[:n] = CORRELATED * noise * PRECISIONS / gain**2
        terms = np.linalg.solve(gram + np.diag(pull), products + pull * gain * np.resize(motion, len(gram)))
        return -terms[:n] / gain, terms


class _Overlay(NamedTuple):
    """The picture's pixels in `standard` units, those that the example predicts, and what each counts."""

    template: _Template
    motion: np.ndarray
    standard: Callable[[np.ndarray], np.ndarray]
    seen: np.ndarray
    expected: np.ndarray
    weights: np.ndarray


class CopyCheck:
    def __init__(self, prior: Prior, bunch: Bunch, points: np.ndarray) -> None:
        """`points` are the N×2 nodes of the fits that it starts from."""
        self._prior, self._bunch, self._points = prior, bunch, points
        self._templates: dict[tuple[int, int, int], _Template] = {}
        lattice = Grid(prior, (9, 9), 1 / 8).points.reshape(-1, 2) * bunch.extent
        fields = [prior.through(lattice, (motion @ _monomials(lattice)).T, 1e-5) for motion in MOTIONS]
        self._fields = np.reshape(fields, (len(MOTIONS), -1))
        self._from_nodes = np.linalg.pinv((MOTIONS @ _monomials(points)).swapaxes(1, 2).reshape(len(MOTIONS), -1).T)
        self._channels = [self._channel(member) for member in range(len(bunch.members))]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_templates": {}}

    def check(self, scene: Scene, pose: np.ndarray, nodes: np.ndarray) -> Checked:
        """From a fit's nodes and the pose nearest to them: the exact place, and the measurements there."""
        shifts = transform_points(np.linalg.inv(pose), nodes) - self._points
        start = self._from_nodes @ shifts.ravel()
        results = (self._aligned(scene, member, pose, start) for member in range(len(self._bunch.members)))
        return min(results, key=lambda result: result[1]["lacking"])

    def _aligned(self, scene: Scene, member: int, pose: np.ndarray, motion: np.ndarray) -> Checked:
        size, channel = min(self._bunch.size, size_and_angle(pose)[0]), self._channels[member] * bool(scene.chroma)
        for limit, steps in zip((min(size, COARSE), size), STEPS, strict=True):
            resolution = max((one for one in RESOLUTIONS if one <= 1.2 * limit), default=RESOLUTIONS[0])
            overlay = self._overlay(scene, self._template(member, channel, resolution), pose, motion, steps)
            motion = overlay.motion
        measurements = _differences(overlay)
        if sum(measurements.values()) > FLAWLESS and (uncovered := self._uncovered(scene, pose, overlay)):
            overlay, measurements = uncovered
        return self._deformation(pose, overlay.motion), measurements

    def _uncovered(self, scene: Scene, pose: np.ndarray, overlay: _Overlay) -> tuple[_Overlay, dict[str, float]] | None:
        """Without what lies over the copy, if the rest then agrees well."""
        template = overlay.template
        for _ in range(2):  # the first cover is seen against a fit that it has misled
            wide = _sample(scene, template.channel, template.wide, self._deformation(pose, overlay.motion))
            cover = cover_of(overlay.standard(wide), overlay.expected)
            if cover is None or not 0 < (covered := template.share(cover)) < MOST_COVERED:
                return None
            overlay = self._overlay(scene, template, pose, overlay.motion, 2, ~cover.ravel())
        measurements = {**_differences(overlay), "covered": covered}
        return (overlay, measurements) if measurements["lacking"] < CLEAN else None

    def _overlay(
        self,
        scene: Scene,
        template: _Template,
        pose: np.ndarray,
        motion: np.ndarray,
        steps: int,
        shown: np.ndarray | float = 1,
    ) -> _Overlay:
        shape, trust = template.grid.shape, np.float32(1)
        for _ in range(steps):
            places = template.grid.places(deformation := self._deformation(pose, motion))
            raw = _sample(scene, template.channel, template.grid, deformation).ravel()
            pixels = (standard := _standard(raw))(raw)
            weights = template.weights * shown * on_picture(places, scene.shape).ravel()
            step, terms = template.solve(pixels, weights * trust, motion)
            motion, expected = motion + step, terms.astype(np.float32) @ template.basis
            misses = box_blur(((pixels - expected) ** 2).reshape(1, *shape), 2).ravel()
            trust = 1 / (1 + misses / np.float32(TOLERATED * _quantile(misses[::7], 0.5) + 1e-5))
        return _Overlay(template, motion, standard, *(plane.reshape(shape) for plane in (pixels, expected, weights)))

    def _deformation(self, pose: np.ndarray, motion: np.ndarray) -> Deformation:
        return Deformation(pose, (motion @ self._fields).reshape(IDENTITY.shape))

    def _channel(self, member: int) -> int:
        """0 for brightness, or from 1 the axis of the chroma."""
        own, grid = self._bunch.members[member], Grid(self._prior, (16, 16), min(self._bunch.extent) / 16)
        if not (scene := own.crop.view.scene).chroma:
            return 0
        grey, chroma = grid.pixels(scene, own.deformation), grid.pixels(scene.chroma, own.deformation)
        return int(np.argmax([HUE_ALONE * grey.std() / (abs(grey.mean()) + 1e-30), *chroma.std(axis=(1, 2))]))

    def _template(self, member: int, channel: int, resolution: int) -> _Template:
        if (key := (member, channel, resolution)) not in self._templates:
            own, extent = self._bunch.members[member], self._bunch.extent
            columns, rows = (max(3, round(side * resolution)) for side in extent)
            grid, scene = Grid(self._prior, (rows, columns), 1 / resolution), own.crop.view.scene
            pixels = _sample(scene, channel, grid, own.deformation)
            pixels = _standard(pixels)(pixels).reshape(1, rows, columns)
            soft = blur(pixels, BINOMIAL, 1)
            softer = blur(blur(soft, BINOMIAL, 1), BINOMIAL, 2)
            slopes = np.reshape(np.gradient(soft[0], grid.spacing)[::-1], (2, -1))
            monomials, flat = _monomials(grid.points), pixels.ravel()
            light = *(flat * monomials[:3]), *monomials[:3], flat * flat, soft.ravel() - flat, softer.ravel() - flat
            basis = np.vstack([((MOTIONS @ monomials) * slopes).sum(axis=1), light]).astype(np.float32)
            inner = [side - min(2 * max(RIM / resolution, BLURRED_RIM), side / 3) for side in extent]
            weights = own.coverage(grid, inner).astype(np.float32).ravel()
            margin = max(2, round(SURROUNDINGS * resolution))
            wide = Grid(self._prior, (rows + 2 * margin, columns + 2 * margin), grid.spacing)
            self._templates[key] = _Template(channel, grid, wide, weights, basis, _gram(basis, weights))
        return self._templates[key]


def _sample(scene: Scene, channel: int, grid: Grid, deformation: Deformation) -> np.ndarray:
    if channel and scene.chroma:
        return grid.pixels(scene.chroma, deformation)[channel - 1]
    return grid.pixels(scene, deformation)


def _standard(pixels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The change of units that gives these pixels a mean of 0 and a reach of 1."""
    mean = pixels.mean()
    reach = max(pixels.max() - mean, mean - pixels.min()) + np.float32(1e-30)
    return lambda values: np.clip(values - mean, -9 * reach, 9 * reach) / reach


def _gram(basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ((basis * weights) @ basis.T).astype(float)


def _differences(overlay: _Overlay) -> dict[str, float]:
    """Measurements of how the picture's pixels differ from those that the example predicts, patch by patch.

    `lacking` is the example's detail that is not there; added detail, like dust, is spared. It counts for more the
    less of the example has detail. `blemish` is how far the worst patch stands out from the cleanest quarter, and
    `altered` from the detail that agrees best, as another letter does on a clean screen.
    """
    planes, weights = np.array([overlay.seen, overlay.expected]), overlay.weights[None]
    seen, expected = blur(planes * weights, BINOMIAL, 1) / (blur(weights, BINOMIAL, 1) + np.float32(1e-6))
    moments = np.array([np.ones_like(seen), seen, expected, seen**2, expected**2, seen * expected]) * weights
    count, _, total, _, squares, _ = (moments.sum(axis=(1, 2), dtype=float) + 1e-12).tolist()
    share, seen, expected, theirs, mine, both = box_blur(moments, max(2, round(PATCH / overlay.template.grid.spacing)))
    share += np.float32(1e-6)
    theirs, mine = np.maximum(theirs - seen**2 / share, 0), np.maximum(mine - expected**2 / share, 0)
    both -= seen * expected / share
    detail = float(np.vdot(mine, mine) / (mine.sum() + 1e-20)) + 1e-12  # the variance of the more detailed patches
    contrast = max(detail, (squares / count - (total / count) ** 2) / 2)  # a smooth object's specks are no detail
    left, rich, inside = np.maximum(theirs + mine - 2 * both, 0), mine > 0.2 * detail, weights[0] >= weights.max() / 2
    lacking = np.maximum(mine - np.maximum(both, 0) ** 2 / (theirs + np.float32(0.002 * detail)), 0)
    worst = float(left.max()) / contrast
    clean, best = _quantile(left[inside], 0.25) / contrast, _quantile(left[rich] / mine[rich], 0.1)
    sparse = max(1 - float(mine.sum()) / detail / count, LEAST_SPARSE)
    return {
        "lacking": sparse * math.log1p(float(lacking.sum()) / count / contrast / SLIGHT),
        "blemish": min(worst / PLAIN_TO_SEE, 1) * math.log(max(worst / (clean + ROUNDING) / BLEMISH, 1)),
        "altered": min(worst / PLAIN_TO_SEE, 1) * math.log(max(worst / (best + ROUNDING) / ALTERED, 1)),
    }


def _quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 1.0
