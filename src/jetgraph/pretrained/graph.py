"""A bunch graph whose nodes hold the network's patches beside their jets. Patches know kinds, and jets know places.

The jets' search and a search of the whole picture's patches each propose fits. The network then sees each proposal
upright and large, as it saw the examples, and the fit goes on with both descriptors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine.bunch import Bunch, Member
from ..engine.crop import Crop
from ..engine.deformation import Deformation
from ..engine.descriptor import Stack
from ..engine.features import LOCATING
from ..engine.fit import Fit
from ..engine.fitting import Fitter
from ..engine.graph import MAX_VIEWS, BunchGraph
from ..engine.levels import Level
from ..engine.matcher import Detection, Matching
from ..engine.ranges import Plan, Range
from ..engine.scene import Scene
from ..engine.search import PoseSearch
from ..runtime.parallel import parallel_map
from ..shapes import fit_similarity
from .network import Network
from .patches import Patches, PatchMap

QUESTION = "patches"
# In the whole picture's patches: a smaller object is left to the jets' search, and a larger one has detail enough for
# the thorough search.
SMALLEST, DETAILED = 2.5, 9.0
# In the object's sizes: a proposal this near to a fit would end as that fit.
APART = 0.12
# Proposals that the network looks at, unless every instance is wanted.
LOOKS = 3
# Another answer at the leader's place, such as a turned or mirrored one, is looked at if it scores within this.
RIVAL_LAG = 0.05
# Of the patches' likeness, the share that is measured without teachers.
MARKED_SHARE = 0.6


class PatchGraph(BunchGraph):
    def __init__(self, crops: Sequence[Crop], network: Network) -> None:
        self._network = network
        super().__init__(crops)
        self.question = QUESTION

    def _learn(self, bunch: Bunch, examples: int) -> None:
        super()._learn(bunch, examples)
        self._patch_fitter = PatchFitter(bunch, self._network)

    def _matching(
        self, scene: Scene, scale: Range | None = None, angle: Range | None = None, mirror: bool = False
    ) -> Matching:
        plan = self._plan(scene, scale, angle, mirror)
        return CloseMatching(self._patch_fitter, scene, plan, Matching(self._fitter, self._poses, "alike", scene, plan))


class PatchFitter(Fitter):
    """Fits in scenes that its `patches` have been laid on."""

    def __init__(self, bunch: Bunch, network: Network) -> None:
        self.network = network
        maps = parallel_map(
            lambda one: PatchMap.around(network, one.crop.view.scene, one.deformation.pose, bunch.extent), bunch.members
        )
        self.patches = Patches(maps)
        members = tuple(map(self._with_patches, bunch.members, maps))
        super().__init__(replace(bunch, members=members), stack=Stack(self.patches, *LOCATING.descriptors))
        self._marked = self.levels[0]
        if bunch.teachers:
            self._marked = level = Level(self.levels[0].detail, self.stack, self.prior, bunch.extent)
            marked = members[: -bunch.teachers]
            lattices = [level.lattice(one.crop.view.scene, one.deformation) for one in marked]
            level.learn(lattices, [one.coverage(level.samples, bunch.extent) for one in marked])
        some = members[:: math.ceil(len(members) / MAX_VIEWS)]
        self.poses = PoseSearch([member.upright(self.prior, bunch.extent) for member in some], Stack(self.patches))

    def close(self, scene: Scene, rough: Fit) -> Fit:
        """All stages, from a rough fit's pose, on a window about it. The rough bends would only mislead."""
        pose = fit_similarity(self.graph.points, rough.nodes, weights=self.graph.weights)
        seen = self.patches.laid_on(scene, PatchMap.around(self.network, scene, pose, self.extent))
        return self.complete(seen, self.start(seen, pose))

    def _with_patches(self, member: Member, patches: PatchMap) -> Member:
        view = replace(member.crop.view, scene=self.patches.laid_on(member.crop.view.scene, patches))
        return replace(member, crop=replace(member.crop, view=view))

    def _fit(self, scene: Scene, deformation: Deformation, first: int, end: int) -> Fit:
        """It scores the mean of both likenesses. For the decision, `score` is the jets' alone, as without patches."""
        fit = super()._fit(scene, deformation, first, end)
        counts = [float(level.nodes.weights.sum()) for level in self.levels]
        by_jets = np.mean(
            [LOCATING.likeness(one[:, 1:].sum(axis=(2, 3)), n) for one, n in zip(fit.sums, counts, strict=False)]
        )
        patches = self._cosine(self.levels[0], fit.sums[0])
        if self._marked is not self.levels[0]:  # teachers agree with pictures that share their errors
            patches += MARKED_SHARE * (
                self._cosine(self._marked, self._marked.agreement(scene, fit.deformation)) - patches
            )
        fit.measurements.update(score=fit.measurements["score"] + float(by_jets) - fit.score, patches=patches)
        return replace(fit, score=(patches + float(by_jets)) / 2)

    def _cosine(self, level: Level, sums: np.ndarray) -> float:
        """The picture's patches count at their whole length: what the projection dropped is unlike the examples."""
        both, mine, _ = sums[:, 0].sum(axis=(1, 2)).tolist()
        return both / math.sqrt(mine * float(level.nodes.weights.sum()) * self.patches.weight + 1e-12)


class PatchMatching(Matching):
    _fitter: PatchFitter

    def __init__(self, fitter: PatchFitter, scene: Scene, plan: Plan) -> None:
        super().__init__(fitter, fitter.poses, QUESTION, scene, plan)

    def _promise(self, fit: Fit) -> float:
        return self._margin(fit) - self._handicaps.get(fit, 0)


class CloseMatching(PatchMatching):
    def __init__(self, fitter: PatchFitter, scene: Scene, plan: Plan, by_jets: Matching) -> None:
        super().__init__(fitter, scene, plan)
        self._by_jets = by_jets

    def detections(self, every: bool) -> list[Detection]:
        jets, patches = self._by_jets.detections(every), self._by_patches().detections(every)
        found = [one for one in (jets[0], patches[0], *jets[1:], *patches[1:]) if one.found]
        proposals = [one.fit for one in found or (jets[0], patches[0])]
        for one in found[:1] if not every else ():
            proposals += [rival for rival in one.rivals if self._threatens(rival, one.fit)]
        for proposal in proposals:
            if all(self._fitter.distance(proposal, known) > APART for known in self._fits):
                self._fits.append(self._placed(self._fitter.close(self._scene, proposal)))
            if len(self._fits) == LOOKS and not every:
                break
        if not every:  # the window was only as well placed as the proposal
            best = self._judged()[0].fit
            self._fits.remove(best)
            self._fits.append(self._placed(self._fitter.close(self._scene, best)))
        return self._judged()

    def near(self, pose: np.ndarray) -> Detection:
        fit = self._fitter.close(self._scene, self._fitter.graph.fit(Deformation.rigid(pose), 0))
        return Detection(fit, fit.measurements, self._margin(fit) > 0)

    def _threatens(self, rival: Fit, leader: Fit) -> bool:
        """One that the plan rules out must lead, since every symmetric object has a mirrored rival."""
        return rival.score - leader.score > (-RIVAL_LAG if self._plan.allows(*rival.pose) else RIVAL_LAG)

    def _by_patches(self) -> Matching:
        fitter, whole = self._fitter, PatchMap.whole(self._fitter.network, self._scene)
        smallest, detailed = SMALLEST * whole.step, DETAILED * whole.step
        searches = dict.fromkeys(replace(one, smallest=smallest, quick_below=detailed) for one in self._plan.searches)
        plan = replace(self._plan, searches=tuple(searches))
        return PatchMatching(fitter, fitter.patches.laid_on(self._scene, whole), plan)
