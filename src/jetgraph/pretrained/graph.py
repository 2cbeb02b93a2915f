"""A bunch graph whose nodes hold the network's patches beside their jets. Patches know kinds, and jets know places.

The jets' search and a search of the whole picture's patches each propose fits. The network then sees each proposal
upright and large, as it saw the examples, and the fit goes on with both descriptors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ..engine.bunch import Bunch, Member
from ..engine.crop import Crop
from ..engine.deformation import Deformation
from ..engine.descriptor import Stack
from ..engine.features import LOCATING
from ..engine.fit import Fit
from ..engine.fitting import Fitter
from ..engine.graph import MAX_VIEWS, BunchGraph
from ..engine.matcher import SETTLED, Detection, Matching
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
# In the choice between two fits, the log odds that a unit of the jets' score is worth. Patches confuse like lobes.
JETS_WORTH = 4.0
# Below this score, jets hardly see what the patches have found, and cannot verify it.
UNSEEN = 0.05
# From this score on, they place points better alone, and the patches only judge their fit.
CLEAR = 0.3


class PatchGraph(BunchGraph):
    points_question = "patch_landmarks"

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
        members = tuple(map(self._with_patches, bunch.members, maps, strict=True))
        super().__init__(replace(bunch, members=members), stack=Stack(self.patches, *LOCATING.descriptors))
        some = members[:: math.ceil(len(members) / MAX_VIEWS)]
        self.poses = PoseSearch([member.upright(self.prior, bunch.extent) for member in some], Stack(self.patches))

    def close(self, scene: Scene, rough: Fit) -> Fit:
        """All stages, from a rough fit's pose, on a window about it. The rough bends would only mislead."""
        pose = fit_similarity(self.graph.points, rough.nodes, weights=self.graph.weights)
        seen = self.patches.laid_on(scene, PatchMap.around(self.network, scene, pose, self.extent))
        if _is_clear(rough):
            return self._fit(seen, rough.deformation, len(rough.sums), len(rough.sums))
        return self.complete(seen, self.start(seen, pose))

    def _with_patches(self, member: Member, patches: PatchMap) -> Member:
        view = replace(member.crop.view, scene=self.patches.laid_on(member.crop.view.scene, patches))
        return replace(member, crop=replace(member.crop, view=view))

    def _fit(self, scene: Scene, deformation: Deformation, first: int, end: int) -> Fit:
        """It scores the mean of both likenesses. Its `sums` and the measurement `score` are the jets' alone."""
        fit = super()._fit(scene, deformation, first, end)
        counts = [float(level.nodes.weights.sum()) for level in self.levels]
        jets = tuple(sums[:, 1:] for sums in fit.sums)
        by_jets = fmean(LOCATING.likeness(one.sum(axis=(2, 3)), n) for one, n in zip(jets, counts, strict=False))
        level, sums = self.levels[0], [fit.sums[0]]
        if self._is_taught:  # teachers agree with pictures that share their errors, so they count only half
            sums.append(level.nodes.agreement(level.lattice(scene, fit.deformation), self.stack.groups, marked_share=1))
        both, mine, _ = np.mean(sums, axis=0)[:, 0].sum(axis=(1, 2)).tolist()
        # The picture's patches count at their whole length: what the projection dropped is unlike the examples.
        patches = both / math.sqrt(mine * counts[0] * self.patches.weight + 1e-12)
        fit.measurements.update(score=fit.measurements["score"] + by_jets - fit.score, patches=patches)
        return replace(fit, score=(patches + by_jets) / 2, sums=jets)


class PatchMatching(Matching):
    _fitter: PatchFitter

    def __init__(self, fitter: PatchFitter, scene: Scene, plan: Plan) -> None:
        super().__init__(fitter, fitter.poses, QUESTION, scene, plan)

    def _placed(self, fit: Fit) -> Fit:
        measured = super()._placed(fit).measurements
        self._handicaps[fit] = self._handicaps.get(fit, 0) + measured["surprise"] - JETS_WORTH * measured["score"]
        return fit

    def _promise(self, fit: Fit) -> float:
        return self._margin(fit) - self._handicaps.get(fit, 0)


class CloseMatching(PatchMatching):
    def __init__(self, fitter: PatchFitter, scene: Scene, plan: Plan, by_jets: Matching) -> None:
        super().__init__(fitter, scene, plan)
        self._by_jets = by_jets

    def detections(self, every: bool) -> list[Detection]:
        jets = self._by_jets.detections(every)
        is_settled = jets[0].found and _is_clear(jets[0].fit) and not every
        patches = jets if is_settled else self._by_patches().detections(every)
        leaders = [one for one in (jets[0], patches[0]) if one.found] or [jets[0], patches[0]]
        proposals = [one.fit for one in leaders]
        # Jets tell a mirror image better than patches do, and then call their own leader not found.
        proposals += [rival for rival in self._threats(jets[0]) if rival.measurements["score"] >= UNSEEN]
        proposals += [one.fit for one in (*jets[1:], *patches[1:]) if one.found] + self._threats(patches[0])
        for proposal in proposals:
            if all(self._fitter.distance(proposal, known) > APART for known in self._fits):
                self._fits.append(self._placed(self._fitter.close(self._scene, proposal)))
            if len(self._fits) == LOOKS and not every:
                break
        if every:  # a best guess may be a weak one, but nobody knows that one more is there
            return [one for one in self._judged() if self._margin(one.fit) > SETTLED]
        self._fits.remove(best := self._judged()[0].fit)  # its window was only as well placed as its proposal
        self._fits.append(self._placed(self._fitter.close(self._scene, best)))
        return self._judged()

    def near(self, pose: np.ndarray) -> Detection:
        fit = self._fitter.close(self._scene, self._fitter.graph.fit(Deformation.rigid(pose), 0))
        return Detection(fit, fit.measurements, self._margin(fit) > 0)

    def _threats(self, leader: Detection) -> list[Fit]:
        """A rival that the plan rules out must lead, since every symmetric object has a mirrored one."""
        least = {True: leader.fit.score - RIVAL_LAG, False: leader.fit.score + RIVAL_LAG}
        return [rival for rival in leader.rivals if rival.score > least[self._plan.allows(*rival.pose)]]

    def _by_patches(self) -> Matching:
        fitter, whole = self._fitter, PatchMap.whole(self._fitter.network, self._scene)
        smallest, detailed = SMALLEST * whole.step, DETAILED * whole.step
        searches = dict.fromkeys(replace(one, smallest=smallest, quick_below=detailed) for one in self._plan.searches)
        plan = replace(self._plan, searches=tuple(searches), glance=None)
        return PatchMatching(fitter, fitter.patches.laid_on(self._scene, whole), plan)


def _is_clear(fit: Fit) -> bool:
    return fit.measurements.get("score", 0) >= CLEAR
