"""The default matcher."""

import math
from dataclasses import dataclass

import numpy as np

from ..warp import similarity_matrix
from .bunch import Bunch
from .field import Prior
from .frame import Grid, Placement
from .levels import Detail, Level, cosine
from .marks import Marks
from .ranges import SearchRange
from .search import Template, find_peaks
from .view import Scene, View

DETAILS = [Detail(32, 4, 4, (4.0, 2.0, 1.0), 2), Detail(48, 4, 3, (2.0, 1.0), 2), Detail(80, 4, 3, (1.5, 0.7)), Detail(128, 6, 2, (1.0, 0.5))]
M = dict(peaks=6, keep=3, bump=0, dirs=1, amp=1.5, shrink=1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    placement: Placement
    code: np.ndarray
    score: float

    @property
    def found(self):
        return self.score > 0.3

    @property
    def reliability(self):
        return min(max(self.score, 0.0), 1.0)


class Matcher:
    def __init__(self, bunch: Bunch) -> None:
        self.bunch, extent, members = bunch, bunch.extent, bunch.members
        self.prior = Prior(extent, [member.placement.field for member in members])
        self.levels = [Level(detail, self.prior, bunch) for detail in DETAILS]
        self.marks = Marks(self.prior, bunch) if len(bunch.marks) else None
        side = 2 * math.ceil((math.hypot(*extent) / 2 + 0.6) * 48)
        grid = Grid.of(self.prior, side, side, 1 / 48)
        pose = similarity_matrix(np.zeros(2), np.full(2, (side - 1) / 2), 48)
        self._views = [View(Scene(m.pixels(grid)), pose, extent, Scene(m.coverage(grid, extent))) for m in members]
        self._templates: dict[tuple[float, bool], Template] = {}

    def poses(self, scene: Scene, search: SearchRange, count: int) -> list[np.ndarray]:
        for turn in search.turns():
            if turn not in self._templates:
                self._templates[turn] = Template.of(self._views, *turn)
        templates = [self._templates[turn] for turn in search.turns()]
        return [peak.pose for peak in find_peaks(scene, [templates], search.size_steps(scene.shape), count)[0]]

    def fit(self, scene: Scene, pose, code, first: int, end: int) -> Fit:
        for level in self.levels[first:end]:
            code = level.improve(scene, pose, code)
        placement = Placement(pose, self.prior.field(code))
        level = self.levels[min(end, 3) - 1]
        return Fit(placement, code, float(cosine(level.agreement(scene, placement).sum(axis=(1, 2, 3)))))

    def best(self, scene, poses):
        fits = sorted((self.fit(scene, pose, self.prior.rest(), 0, 1) for pose in poses), key=lambda f: -f.score)
        if M['bump']:
            more = []
            for f in fits[:M['bump']]:
                for mode in (2, 3)[:M['dirs']]:
                    for sign in -1, 1:
                        code = f.code * M['shrink']
                        code[512 + mode] += sign * M['amp']
                        more.append(self.fit(scene, f.placement.pose, code, 0, 1))
            fits = sorted(fits + more, key=lambda f: -f.score)
        kept = []
        for f in fits:
            p = self.levels[0].grid.places(f.placement)
            if all(np.linalg.norm(p - q, axis=-1).mean() > 0.03 * f.placement.size for _, q in kept):
                kept.append((f, p))
        fits = [f for f, _ in kept]
        fit = max((self.fit(scene, f.placement.pose, f.code, 1, 2) for f in fits[: M['keep']]), key=lambda f: f.score)
        return self.fit(scene, fit.placement.pose, fit.code, 2, 9)

    def match(self, scene, search, wide):
        fit = self.best(scene, self.poses(scene, search, 6))
        if not fit.found and wide:
            fit = max(fit, self.best(scene, self.poses(scene, wide, 6)), key=lambda f: f.score)
        return fit

    def find_all(self, scene, search, wide):
        fit = self.match(scene, search, wide)
        return [fit] if fit.found else []

    def refine(self, scene, pose):
        return self.fit(scene, pose, self.prior.rest(), 1, 9)
