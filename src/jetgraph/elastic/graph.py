"""A bunch graph: examples in one frame, what finds them, and what a fit carries into a picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..results import Match
from ..runtime.parallel import parallel_map
from ..shapes import fit_similarity, mean_of_known
from ..warp import Warp, transform_points
from .bunch import Bunch, Member, shares_marks
from .carrying import Carried, WarpMaker
from .cutout import Cutout
from .fitting import Fit
from .frame import Grid, on_picture
from .marks import Marks
from .matcher import Matcher
from .verdicts import Verdict
from .view import Scene

# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12
# Numbers in each half of a match's appearance, and what makes differences in shape count as much as those in look.
SKETCH, SHAPE_WEIGHT = 32, 10.0


class BunchGraph:
    def __init__(self, cutouts: Sequence[Cutout], twins: Sequence[Cutout] = ()) -> None:
        """`twins` add their shapes and jets, but get no warps."""
        self._bunch = bunch = _gather([*cutouts, *twins])
        self.members = bunch.members[: len(cutouts)]
        self.matcher = Matcher(bunch)
        prior = self.matcher.fitter.prior
        self._marks = marks = Marks(prior, bunch)
        self._warp_makers = [WarpMaker(prior, marks, bunch, member) for member in self.members]
        self._landmarks = Carried(prior, marks, bunch.marks)
        self._curves = [Carried(prior, marks, curve) for curve in _mean_curves(bunch, self.members)]
        rows, columns = (max(2, round(side * SHOWN_NODES)) for side in bunch.extent[::-1])
        self._grid = Grid.of(prior, rows, columns, 1 / SHOWN_NODES)
        self._hidden = np.where(self.members[0].coverage(self._grid, bunch.extent) < 0.05, np.nan, 0)[..., None]

    def refine(self, scene: Scene, start: Warp) -> Match:
        """The match near a rough warp from the first example."""
        nodes = start(self._grid.places(self.members[0].in_example))
        pose = fit_similarity(self._grid.points.reshape(-1, 2), nodes.reshape(-1, 2))
        return self.describe(scene, self.matcher.refine(scene, pose))

    def describe(self, scene: Scene, verdict: Verdict) -> Match:
        fit = verdict.fit
        shifts, variances = self._marks.shifts(scene, fit.placement)
        warps = tuple(make(fit.placement, shifts) for make in self._warp_makers)
        landmarks = self._landmarks.places(fit.placement, shifts)
        sure = _sureness(self.matcher.fitter.likeness_at(fit, self._bunch.marks), variances)
        return Match(
            verdict.found,
            verdict.fit.score,
            verdict.reliability,
            warps[0],
            self.members[0].cutout.box,
            grid=self._grid.places(fit.placement) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(on_picture(landmarks, scene.shape), verdict.reliability * sure, 0),
            curves=tuple(curve.places(fit.placement, shifts) for curve in self._curves),
            warps=warps,
            appearance=self._appearance(scene, fit),
        )

    def _appearance(self, scene: Scene, fit: Fit) -> np.ndarray:
        """The nodes' departures from the mean shape and the mean jets, each folded into a few numbers."""
        fitter = self.matcher.fitter
        upright = np.linalg.inv(fit_similarity(fitter.points, fit.nodes, weights=fitter.weights))
        shape = (transform_points(upright, fit.nodes) - fitter.points) * np.sqrt(fitter.weights)[:, None]
        return np.concatenate(
            [SHAPE_WEIGHT * _sketch(shape), _sketch(fitter.levels[0].departure(scene, fit.placement))]
        )


def _sureness(likeness: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """About the chance that a landmark of a sound match lies within 3% of the shape's diagonal (a logistic fit)."""
    return 1 / (1 + (variances + 0.016) * np.exp(1.65 - 2.5 * likeness))


def _sketch(values: np.ndarray) -> np.ndarray:
    """Sums with fixed random signs, which keep distances between vectors about as they are."""
    rng = np.random.default_rng(0)
    return np.bincount(rng.integers(0, SKETCH, values.size), values.ravel() * rng.choice((-1, 1), values.size), SKETCH)


def fill_gaps(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """The examples, with each missing landmark placed from an example that has it, so that they line up there too."""
    filled = list(cutouts)
    gaps = [np.isnan(cutout.points[:, 0]) for cutout in cutouts]
    for donor in sorted(cutouts, key=lambda cutout: np.isnan(cutout.points).sum()):
        graph, offered = None, ~np.isnan(donor.points[:, 0])
        for n, cutout in enumerate(filled):
            if not (gaps[n].any() and shares_marks(donor, cutout) and (gaps[n] & offered).any()):
                continue
            graph, scene = graph or BunchGraph([donor]), cutout.view.scene
            rough = Warp(np.linalg.inv(cutout.to_example) @ fit_similarity(donor.points, cutout.points))
            match = graph.refine(scene, rough)
            if match.found:
                placed = transform_points(cutout.to_example, match.landmarks)
                filled[n] = replace(cutout, points=np.where(gaps[n][:, None], placed, cutout.points))
            gaps[n] &= ~offered
    return filled


def _gather(cutouts: Sequence[Cutout]) -> Bunch:
    """Landmarks bring examples into the frame. Those without enough of them are matched into it."""
    marked = [cutouts[0], *(cutout for cutout in cutouts[1:] if shares_marks(cutouts[0], cutout))]
    core = Bunch.of(marked)
    if len(marked) == len(cutouts):
        return core
    matcher, placed = Matcher(core), dict(zip(marked, core.members, strict=True))
    members = parallel_map(lambda cutout: placed.get(cutout) or Member(cutout, matcher.place(cutout.view)), cutouts)
    marks = [core.to_frame(member, member.cutout.points) for member in members if len(member.cutout.points)]
    return replace(core, members=tuple(members), marks=mean_of_known(np.array(marks)) if marks else core.marks)


def _mean_curves(bunch: Bunch, members: Sequence[Member]) -> list[np.ndarray]:
    """In the frame: the curves of the first example that has any, averaged with others' that have as many points."""
    drawn = [(member, member.cutout.curves) for member in members if member.cutout.curves]
    if not drawn:
        return []
    counts = list(map(len, drawn[0][1]))
    alike = [bunch.to_frame(member, np.vstack(curves)) for member, curves in drawn if list(map(len, curves)) == counts]
    return np.split(mean_of_known(np.array(alike)), np.cumsum(counts)[:-1])
