"""The elastic matcher as a model uses it: examples and ranges in, matches out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..example import Example
from ..parallel import parallel_map
from ..results import Match
from ..warp import Warp
from .bunch import Bunch, Cutout, Member, shares_marks
from .carrying import Carried, WarpMaker
from .frame import Grid
from .marks import Marks
from .matcher import Matcher, Verdict
from .ranges import Plan, Range
from .shapes import fit_similarity, mean_of_known
from .view import Scene

# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12


class ElasticFinder:
    def __init__(self, examples: Sequence[Example], known: Mapping[Example, Cutout]) -> None:
        self.cutouts = parallel_map(lambda example: known.get(example) or Cutout.of(example), examples)
        self._bunch = bunch = _gather(self.cutouts)
        self._matcher = Matcher(bunch)
        prior, first = self._matcher.fitter.prior, bunch.members[0]
        self._marks = marks = Marks(prior, bunch)
        self._warp_makers = [WarpMaker(prior, marks, bunch, member) for member in bunch.members]
        self._landmarks = Carried(prior, marks, bunch.marks)
        self._curves = [Carried(prior, marks, curve) for curve in _mean_curves(bunch, examples)]
        rows, columns = (max(2, round(side * SHOWN_NODES)) for side in bunch.extent[::-1])
        self._grid = Grid.of(prior, rows, columns, 1 / SHOWN_NODES)
        self._hidden = np.where(first.coverage(self._grid, bunch.extent) < 0.05, np.nan, 0)[..., None]
        sizes = [member.in_example.size for member in bunch.members]
        self._sizes = [(size, size / cutout.picture_size) for size, cutout in zip(sizes, self.cutouts, strict=True)]

    def match(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        scene = Scene(grey)
        return self._describe(scene, self._matcher.match(scene, Plan.of(self._sizes, scene.shape, scale, angle, mirror)))

    def find_all(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        scene = Scene(grey)
        verdicts = self._matcher.find_all(scene, Plan.of(self._sizes, scene.shape, scale, angle, mirror))
        return [self._describe(scene, verdict) for verdict in verdicts]

    def refine(self, grey: np.ndarray, start: Warp) -> Match:
        scene, nodes = Scene(grey), start(self._grid.places(self._bunch.members[0].in_example))
        pose = fit_similarity(self._grid.points.reshape(-1, 2), nodes.reshape(-1, 2))
        return self._describe(scene, self._matcher.refine(scene, pose))

    def _describe(self, scene: Scene, verdict: Verdict) -> Match:
        fit = verdict.fit if len(self._bunch.marks) else self._matcher.fitter.straighten(scene, verdict.fit)
        placement = fit.placement
        shifts, fits = self._marks.shifts(scene, placement)
        warps = tuple(make(placement, shifts) for make in self._warp_makers)
        landmarks = self._landmarks.places(placement, shifts)
        self.dbg = verdict, fits
        return Match(
            verdict.found,
            verdict.fit.score,
            verdict.reliability,
            warps[0],
            self.cutouts[0].box,
            grid=self._grid.places(placement) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(np.isnan(landmarks[:, 0]), 0, verdict.reliability),
            curves=tuple(curve.places(placement, shifts) for curve in self._curves),
            warps=warps,
            appearance=placement.field[:, :4, :4].ravel(),
        )


def _gather(cutouts: Sequence[Cutout]) -> Bunch:
    """Landmarks bring examples into the frame. Those without enough of them are matched into it."""
    marked = [cutouts[0], *(cutout for cutout in cutouts[1:] if shares_marks(cutouts[0], cutout))]
    core = Bunch.of(marked)
    if len(marked) == len(cutouts):
        return core
    matcher, placed = Matcher(core), dict(zip(marked, core.members, strict=True))

    def place(cutout: Cutout) -> Member:
        return placed.get(cutout) or Member(cutout, matcher.refine(cutout.view.scene, cutout.view.pose).fit.placement)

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
