"""A bunch graph that answers one question: examples in one frame, what finds them, and what a fit carries over."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..results import RELIABLE, Match
from ..runtime.parallel import parallel_map
from ..shapes import fit_similarity, mean_of_known
from ..warp import Warp, size_and_angle, transform_points
from .bunch import WARP_STEPS, Bunch, Member, shares_marks
from .crop import Crop
from .decision import probability
from .deformation import Deformation, Grid, WarpLattice
from .features import SEARCHING
from .fit import Fit
from .fitting import Fitter
from .landmarks import LandmarkRefiner
from .matcher import Detection, Matching
from .pose_prior import PosePrior
from .ranges import ANGLE_SLACK, DEFAULT_ANGLE, SIZE_STEP, Plan, Range
from .scene import Scene, View, on_picture
from .search import PoseSearch
from .symmetry import mirror_twins

# The mean of more examples than this is no better a template.
MAX_VIEWS = 12
MAX_INSTANCES = 1000
# Of two specimens, neither is a confident answer: this share of the reliability is left if the second is confident.
BESIDE_ANOTHER = 0.4
# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12
# Numbers in each half of a match's appearance, and what makes differences in shape count as much as those in look.
SKETCH, SHAPE_WEIGHT = 32, 10.0


class BunchGraph:
    """If `alike`, it finds any of the examples' kind; otherwise this very thing."""

    def __init__(self, crops: Sequence[Crop], alike: bool = True, twins: bool = True) -> None:
        self.question = "alike" if alike else "same"
        crops = fill_gaps([crop.of_kind() for crop in crops] if alike else crops)
        self._learn(_gather([*crops, *(mirror_twins(crops) if alike and twins else ())]), len(crops))
        self._usual: PosePrior | None = None
        self.both_hands = any(np.linalg.det(one.deformation.pose) < 0 for one in self.examples)  # left and right wings

    def adapted(self, teachers: Sequence[Member], usual: PosePrior, both_hands: bool = False) -> "BunchGraph":
        """With a prior on poses. Any teachers, which lie in this graph's frame, replace those that it has."""
        graph = copy.copy(self)
        if teachers:
            graph._learn(replace(self.bunch, members=self.bunch.marked).with_teachers(teachers), len(self.examples))
        graph._usual, graph.both_hands = usual, self.both_hands or both_hands
        return graph

    def _learn(self, bunch: Bunch, examples: int) -> None:
        self.bunch = bunch
        self.examples = bunch.members[:examples]  # twins and teachers add their shapes and vectors, but get no warps
        self._fitter = Fitter(bunch, flat=self.question == "same")
        crops = [member.crop for member in self.examples]
        prior, some = self._fitter.prior, bunch.members[:: math.ceil(len(bunch.members) / MAX_VIEWS)]
        self._poses = PoseSearch([member.upright(prior, bunch.extent) for member in some], SEARCHING)
        self._refiner = refiner = LandmarkRefiner(self._fitter.stack, prior, bunch)
        lattices = [WarpLattice(crop.view, crop.to_example, crop.box, WARP_STEPS) for crop in crops]
        self._warps = [
            (lattice, refiner.carrier(bunch.to_frame(member, lattice.points)))
            for lattice, member in zip(lattices, self.examples, strict=True)
        ]
        self._landmarks = refiner.carrier(bunch.marks)
        self._curves = [refiner.carrier(curve) for curve in _mean_curves(bunch, self.examples)]
        rows, columns = (max(2, round(side * SHOWN_NODES)) for side in bunch.extent[::-1])
        self._grid = Grid(prior, (rows, columns), 1 / SHOWN_NODES)
        self._hidden = np.where(self.examples[0].coverage(self._grid, bunch.extent) < 0.05, np.nan, 0)[..., None]

    def match(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        best, *others = self._matching(scene, scale, angle, mirror).detections(every=False)
        second = max((probability(self.question, other.measurements) for other in others if other.found), default=0)
        share = float(np.interp(second, (RELIABLE / 2, RELIABLE), (1, BESIDE_ANOTHER)))
        match = self._described(scene, best, share)
        look_alikes = sum(detection.is_look_alike for detection in (best, *others))
        return replace(match, look_alikes=look_alikes, measurements={**match.measurements, "second": second})

    def find_all(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        """What is found, by score, and then its look-alikes, which are not."""
        detections = self._matching(scene, scale, angle, mirror).detections(every=True)
        detections = sorted(
            (one for one in detections if one.found or one.is_look_alike),
            key=lambda one: (not one.found, -one.fit.score),
        )
        return [self._described(scene, detection) for detection in detections[:MAX_INSTANCES]]

    def refine(self, scene: Scene, start: Warp) -> Match:
        """The match near a rough warp from the first example."""
        pose = fit_similarity(self._grid.points.reshape(-1, 2), start(self._grid.nodes(self.examples[0].in_example)))
        return self._described(scene, self._matching(scene).near(pose))

    def place(self, view: View) -> Deformation:
        """Where the frame lies on another example, which may be turned, but has about its box's place and size."""
        scale = view.size / self.examples[0].in_example.size
        matching = self._matching(view.scene, (scale / SIZE_STEP, scale * SIZE_STEP))
        detections = (matching.near(view.pose), *matching.detections(every=False))
        found = [one for one in detections if one.found and self._fitter.overlap(one.fit.affine, view.pose)]
        best = max(found, key=lambda one: probability(self.question, one.measurements), default=None)
        return best.fit.deformation if best else Deformation.rigid(view.pose)

    def _matching(
        self, scene: Scene, scale: Range | None = None, angle: Range | None = None, mirror: bool = False
    ) -> Matching:
        return Matching(self._fitter, self._poses, self.question, scene, self._plan(scene, scale, angle, mirror))

    def _plan(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Plan:
        sizes = [(one.in_example.size, one.in_example.size / one.crop.picture_size) for one in self.examples]
        angles = np.array([size_and_angle(one.deformation.pose)[1] for one in self.examples])
        turned = float(np.mean(abs(angles) > DEFAULT_ANGLE[1] + ANGLE_SLACK))
        if usual := self._usual:
            turned = max(turned, usual.share_beyond(DEFAULT_ANGLE[1] + ANGLE_SLACK))
        return Plan.of(
            sizes, scene.shape, scale, angle, mirror or self.both_hands, self.question == "same", usual, turned
        )

    def _described(self, scene: Scene, detection: Detection, share: float = 1.0) -> Match:
        fit, deformation = detection.fit, detection.fit.deformation
        reliability = share * min(probability(self.question, detection.measurements), 1 if detection.found else 0.49)
        shifts, variances = self._refiner.shifts(scene, deformation)
        warps = tuple(lattice.warp(places(deformation, shifts)) for lattice, places in self._warps)
        landmarks = self._landmarks(deformation, shifts)
        sure = _sureness(self._fitter.likeness_at(fit, self.bunch.marks), variances)
        return Match(
            detection.found,
            fit.score,
            reliability,
            warps[0],
            self.examples[0].crop.box,
            grid=np.moveaxis(self._grid.places(deformation), 0, -1) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(on_picture(landmarks.T, scene.shape), reliability * sure, 0),
            curves=tuple(curve(deformation, shifts) for curve in self._curves),
            warps=warps,
            appearance=self._appearance(scene, fit),
            measurements=detection.measurements,
        )

    def _appearance(self, scene: Scene, fit: Fit) -> np.ndarray:
        """The nodes' departures from the mean shape and the mean vectors, each folded into a few numbers."""
        graph, level = self._fitter.graph, self._fitter.levels[0]
        upright = np.linalg.inv(fit_similarity(graph.points, fit.nodes, weights=graph.weights))
        shape = (transform_points(upright, fit.nodes) - graph.points) * np.sqrt(graph.weights)[:, None]
        look = level.nodes.departure(level.lattice(scene, fit.deformation))
        return np.concatenate([SHAPE_WEIGHT * _sketch(shape), _sketch(look)])


def _sureness(likeness: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """About the chance that a landmark of a sound match lies within 3% of the shape's diagonal (a logistic fit)."""
    return 1 / (1 + (variances + 0.016) * np.exp(1.65 - 2.5 * likeness))


def _sketch(values: np.ndarray) -> np.ndarray:
    """Sums with fixed random signs, which keep distances between vectors about as they are."""
    bins, signs = _hashing(values.size)
    return np.bincount(bins, values.ravel() * signs, SKETCH)


@lru_cache(8)
def _hashing(count: int) -> tuple[np.ndarray, np.ndarray]:
    bins, signs = np.divmod(np.random.default_rng(0).integers(0, 2 * SKETCH, count), 2)
    return bins, 2 * signs - 1


def fill_gaps(crops: Sequence[Crop]) -> list[Crop]:
    """The examples, with each missing landmark placed from an example that has it, so that they line up there too."""
    filled = list(crops)
    gaps = [np.isnan(crop.points[:, 0]) for crop in crops]
    for donor in sorted(crops, key=lambda crop: np.isnan(crop.points).sum()):
        graph, offered = None, ~np.isnan(donor.points[:, 0])
        for n, crop in enumerate(filled):
            if not (gaps[n].any() and shares_marks(donor, crop) and (gaps[n] & offered).any()):
                continue
            graph, scene = graph or BunchGraph([donor], twins=False), crop.view.scene
            rough = Warp(np.linalg.inv(crop.to_example) @ fit_similarity(donor.points, crop.points))
            match = graph.refine(scene, rough)
            if match.found:
                placed = transform_points(crop.to_example, match.landmarks)
                filled[n] = replace(crop, points=np.where(gaps[n][:, None], placed, crop.points))
            gaps[n] &= ~offered
    return filled


def _gather(crops: Sequence[Crop]) -> Bunch:
    """Landmarks bring examples into the frame. Those without enough of them are matched into it."""
    marked = [crops[0], *(crop for crop in crops[1:] if shares_marks(crops[0], crop))]
    core = Bunch.of(marked)
    if len(marked) == len(crops):
        return core
    graph, placed = BunchGraph(marked, twins=False), dict(zip(marked, core.members, strict=True))
    members = parallel_map(lambda crop: placed.get(crop) or Member(crop, graph.place(crop.view)), crops)
    marks = [core.to_frame(member, member.crop.points) for member in members if len(member.crop.points)]
    return replace(core, members=tuple(members), marks=mean_of_known(np.array(marks)) if marks else core.marks)


def _mean_curves(bunch: Bunch, members: Sequence[Member]) -> list[np.ndarray]:
    """In the frame: the curves of the first example that has any, averaged with others' that have as many points."""
    drawn = [(member, member.crop.curves) for member in members if member.crop.curves]
    if not drawn:
        return []
    counts = list(map(len, drawn[0][1]))
    alike = [bunch.to_frame(member, np.vstack(curves)) for member, curves in drawn if list(map(len, curves)) == counts]
    return np.split(mean_of_known(np.array(alike)), np.cumsum(counts)[:-1])
