"""A bunch graph that answers one question: examples in one frame, what finds them, and what a fit carries over."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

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
from .fitting import Fitter
from .landmarks import LandmarkRefiner
from .matcher import Detection, Matching
from .moving import MovingPart, moving_parts
from .pose_prior import PosePrior
from .ranges import ANGLE_SLACK, DEFAULT_ANGLE, SIZE_STEP, Plan, Range
from .scene import Scene, View, on_picture
from .search import PoseSearch
from .sketch import appearance
from .symmetry import mirror_twins

# The mean of more examples than this is no better a template.
MAX_VIEWS = 12
MAX_INSTANCES = 1000
# Of two specimens, neither is a confident answer: this share of the reliability is left if the second is confident.
BESIDE_ANOTHER = 0.4
# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12


class BunchGraph:
    """If `alike`, it finds any of the examples' kind; otherwise this very thing."""

    points_question = "landmarks"

    def __init__(self, crops: Sequence[Crop], alike: bool = True, twins: bool = True) -> None:
        self.question = "alike" if alike else "same"
        parts = moving_parts(shapes := [crop.points for crop in crops]) if alike else []
        crops = [crop.without(np.concatenate(parts)) for crop in crops] if parts else crops
        crops = fill_gaps([crop.of_kind() for crop in crops] if alike else crops)
        self._learn(_gather([*crops, *(mirror_twins(crops) if alike and twins else ())], 2 if parts else 3), len(crops))
        self._parts = [MovingPart(self.bunch, shapes, part, BunchGraph) for part in parts]
        self._usual: PosePrior | None = None
        self.both_hands = any(np.linalg.det(one.deformation.pose) < 0 for one in self.examples)  # left and right wings

    def adapted(self, teachers: Sequence[Member], usual: PosePrior | None, both_hands: bool = False) -> BunchGraph:
        """With a prior on poses. Any teachers, which lie in this graph's frame, replace those that it has."""
        graph = copy.copy(self)
        vars(graph).pop("_handed", None)
        if teachers:
            graph._learn(replace(self.bunch, members=self.bunch.marked).with_teachers(teachers), len(self.examples))
        graph._usual, graph.both_hands = usual, self.both_hands or both_hands
        return graph

    @cached_property
    def _handed(self) -> BunchGraph:
        """Without twins. They fit a mirror image as well as the examples do, which would leave its side to chance."""
        graph, marked = copy.copy(self), len(self.bunch.marked)
        if marked > len(self.examples):
            members = self.examples + self.bunch.members[marked:]
            graph._learn(replace(self.bunch, members=members), len(self.examples))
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
        graph = self._handed if mirror or self.both_hands else self
        best, *others = graph._matching(scene, scale, angle, mirror).detections(every=False)
        second = max((probability(self.question, other.measurements) for other in others if other.found), default=0)
        share = float(np.interp(second, (RELIABLE / 2, RELIABLE), (1, BESIDE_ANOTHER)))
        match = graph._described(scene, best, share)
        look_alikes = sum(detection.is_look_alike for detection in (best, *others))
        return replace(match, look_alikes=look_alikes, measurements={**match.measurements, "second": second})

    def find_all(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        """What is found, by score, and then its look-alikes, which are not."""
        graph = self._handed if mirror or self.both_hands else self
        detections = graph._matching(scene, scale, angle, mirror).detections(every=True)
        if self.question == "alike":  # a best guess may score as chance does, but nobody knows that one more is there
            detections = [one for one in detections if one.measurements["score"] > 0]
        detections = sorted(
            (one for one in detections if one.found or one.is_look_alike),
            key=lambda one: (not one.found, -one.fit.score),
        )
        return [graph._described(scene, detection) for detection in detections[:MAX_INSTANCES]]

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
        fit, marks, measured = detection.fit, self.bunch.marks, dict(detection.measurements)
        presence = share * min(probability(self.question, measured), 1 if detection.found else 0.49)
        judges_points = self.question != "same" and not np.isnan(marks).all()
        deformation = self._fitter.refit(scene, fit) if judges_points else fit.deformation
        refined, likenesses = self._refiner.look(scene, deformation), self._fitter.likeness_at(scene, fit, marks)
        warps = tuple(lattice.warp(places(deformation, refined.shifts)) for lattice, places in self._warps)
        landmarks, sure = self._landmarks(deformation, refined.shifts), refined.sureness(likenesses)
        reliability = presence
        if judges_points:
            measured |= refined.measurements(marks, landmarks, likenesses)
            reliability = min(presence, probability(self.points_question, measured))
        for part in self._parts:
            placed = part.place(scene, deformation)
            landmarks[part.indices], sure[part.indices] = placed.landmarks, placed.confidence
            reliability = reliability if part.may_hide else min(reliability, placed.reliability)
        return Match(
            detection.found,
            fit.score,
            reliability,
            warps[0],
            self.examples[0].crop.box,
            grid=np.moveaxis(self._grid.places(deformation), 0, -1) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(on_picture(landmarks.T, scene.shape), reliability * sure, 0),
            curves=tuple(curve(deformation, refined.shifts) for curve in self._curves),
            warps=warps,
            appearance=appearance(self._fitter, scene, fit),
            measurements=measured | {"presence": presence},
        )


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


def _gather(crops: Sequence[Crop], least: int) -> Bunch:
    """Landmarks bring examples into the frame. Those with fewer than `least` are matched into it."""
    marked = [crops[0], *(crop for crop in crops[1:] if shares_marks(crops[0], crop, least))]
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
