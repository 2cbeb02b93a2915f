"""The elastic matcher as a model uses it: examples and ranges in, matches out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..example import Example
from ..parallel import parallel_map
from ..results import Match
from ..warp import Warp, transform_points
from .bunch import Bunch, Cutout, Member, WarpMaker, shares_marks
from .frame import Grid, Placement, Points
from .matcher import Fit, Matcher
from .ranges import DEFAULT_ANGLE, WIDE_ANGLE, WIDE_SCALE, Range, SearchRange, sizes_around
from .shapes import fit_similarity, mean_of_known
from .view import Scene

# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12


class ElasticFinder:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._bunch = bunch = _gather(parallel_map(Cutout.of, examples))
        self._matcher = Matcher(bunch)
        prior, first = self._matcher.prior, bunch.members[0]
        self._warp_makers = [WarpMaker(bunch, member, prior) for member in bunch.members]
        self._marks = Points.of(prior, bunch.marks)
        self._curves = [Points.of(prior, curve) for curve in _mean_curves(bunch, examples)]
        rows, columns = (max(2, round(side * SHOWN_NODES)) for side in bunch.extent[::-1])
        self._grid = Grid.of(prior, rows, columns, 1 / SHOWN_NODES)
        self._hidden = np.where(first.coverage(self._grid, bunch.extent) < 0.25, np.nan, 0)[..., None]

    def match(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        scene = Scene(grey)
        return self._describe(self._matcher.match(scene, *self._ranges(scene, scale, angle, mirror)))

    def find_all(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        scene = Scene(grey)
        return list(map(self._describe, self._matcher.find_all(scene, *self._ranges(scene, scale, angle, mirror))))

    def refine(self, grey: np.ndarray, start: Warp) -> Match:
        nodes = start(self._grid.places(self._bunch.members[0].in_example)).reshape(-1, 2)
        return self._describe(self._matcher.refine(Scene(grey), fit_similarity(self._grid.points.reshape(-1, 2), nodes)))

    def _ranges(
        self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool
    ) -> tuple[SearchRange, SearchRange | None]:
        """What is searched first, and what is searched if that finds nothing. Given ranges stay as they are."""
        members = self._bunch.members
        sizes = [abs(np.linalg.det(member.in_example.pose)) ** 0.5 for member in members]
        if scale is not None:
            near = wide = ((scale[0] * sizes[0], scale[1] * sizes[0]),)
        else:
            near = tuple(
                span
                for size, (_, _, width, height), share in zip(
                    sizes, (m.cutout.box for m in members), (m.cutout.share for m in members), strict=True
                )
                for span in sizes_around(size, share * size / math.sqrt(width * height), scene.shape)
            )
            wide = (*near, (WIDE_SCALE[0] * sizes[0], WIDE_SCALE[1] * sizes[0]))
        first = SearchRange(near, angle or DEFAULT_ANGLE, mirror)
        second = SearchRange(wide, angle or WIDE_ANGLE, mirror)
        return first, None if second == first else second

    def _describe(self, fit: Fit) -> Match:
        warps = tuple(make(fit.placement) for make in self._warp_makers)
        landmarks = self._marks.places(fit.placement)
        return Match(
            fit.found,
            fit.score,
            fit.reliability,
            warps[0],
            self._bunch.members[0].cutout.box,
            grid=self._grid.places(fit.placement) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(np.isnan(landmarks[:, 0]), 0, fit.reliability),
            curves=tuple(curve.places(fit.placement) for curve in self._curves),
            warps=warps,
            appearance=fit.placement.field[:, :4, :4].ravel(),
        )


def _gather(cutouts: Sequence[Cutout]) -> Bunch:
    """Landmarks bring examples into the frame. Those without enough of them are matched into it."""
    marked = [cutouts[0], *(cutout for cutout in cutouts[1:] if shares_marks(cutouts[0], cutout))]
    core = Bunch.of(marked)
    if len(marked) == len(cutouts):
        return core
    matcher, placed = Matcher(core), dict(zip(marked, core.members, strict=True))

    def place(cutout: Cutout) -> Member:
        return placed.get(cutout) or Member(cutout, matcher.refine(cutout.view.scene, cutout.view.pose).placement)

    members = tuple(parallel_map(place, cutouts))
    marks = [core.to_frame(member, member.cutout.points) for member in members if len(member.cutout.points)]
    return replace(core, members=members, marks=mean_of_known(np.array(marks)) if marks else core.marks)


def _mean_curves(bunch: Bunch, examples: Sequence[Example]) -> list[np.ndarray]:
    """In the frame: the first example's curves that has any, averaged with those of examples that have as many points."""
    drawn = [(member, example.curves) for member, example in zip(bunch.members, examples, strict=True) if example.curves]
    if not drawn:
        return []
    counts = list(map(len, drawn[0][1]))
    alike = [bunch.to_frame(member, np.vstack(curves)) for member, curves in drawn if list(map(len, curves)) == counts]
    return np.split(mean_of_known(np.array(alike)), np.cumsum(counts)[:-1])
