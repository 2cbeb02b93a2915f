"""Which matches may teach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..engine.bunch import Bunch, Member
from ..engine.crop import Crop
from ..engine.features import SEARCHING
from ..engine.fitting import Fitter
from ..engine.ranges import ANGLE_STEP, SIZE_STEP, SearchRange
from ..engine.search import PoseSearch
from ..example import box_around
from ..pictures import Picture, load_matchable
from ..pretrained.graph import UNSEEN
from ..results import RELIABLE, Match
from ..runtime.parallel import parallel_map
from ..warp import size_and_angle

# Teachers come from this share of the reliable matches, the best ones.
BETTER_SHARE = 0.5
# A match that scores this much is of an example's own picture.
COPY = 0.95
# Matched back to one of the first so many examples, a teacher must land this near to its marks, in the object's sizes.
BACK_EXAMPLES, BACK_DISTANCE = 3, 0.1
# Rough poses that it may choose from.
BACK_PEAKS = 3
# Candidates that are verified for each teacher that is wanted, at most.
TRIES = 2


@dataclass(frozen=True, eq=False)
class Unmarked:
    """A picture of the sample, as one round has matched it."""

    picture: Picture
    shape: tuple[int, int]
    checksum: int
    match: Match
    places: np.ndarray
    """Of the bunch's `anchors`."""
    sighting: np.ndarray

    @property
    def trust(self) -> float:
        """That it is one of the kind. Its points would be doubted most where it has most to teach."""
        return self.match.measurements["presence"]


def choose_teachers(bunch: Bunch, candidates: Sequence[Unmarked], trust: np.ndarray, count: int) -> list[Member]:
    """Up to `count` that are trusted and verified, and that differ as the sample does."""
    ranked = [n for n in np.argsort(-trust, kind="stable") if trust[n] >= RELIABLE and candidates[n].match.score < COPY]
    if not ranked or count < 1:
        return []
    eligible = np.array(ranked[: max(count, round(BETTER_SHARE * len(ranked)))])
    looks = np.array([one.match.appearance for one in candidates])
    order = islice(most_telling(looks, eligible, trust), TRIES * count)
    teachers: list[Member] = []
    while some := list(islice(order, count - len(teachers))):
        teachers += filter(None, parallel_map(lambda n: _verified(bunch, candidates[n]), some))
    return teachers


def most_telling(looks: np.ndarray, candidates: np.ndarray, need: np.ndarray) -> Iterator[int]:
    """The `candidates`, which index matches' appearances, each next one nearest to the most `need` that is unmet."""
    lengths = (looks**2).sum(axis=1)  # squared distances from the model
    distances = lengths[candidates, None] + lengths - 2 * looks[candidates] @ looks.T
    chosen: list[int] = []
    for _ in candidates:
        gains = np.maximum(lengths - distances, 0) @ need
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        lengths = np.minimum(lengths, distances[chosen[-1]])
        yield int(candidates[chosen[-1]])


def _verified(bunch: Bunch, candidate: Unmarked) -> Member | None:
    """As a teacher, if it finds the marked object in turn. A look-alike finds its own kind, or some other place."""
    box = box_around(candidate.places.clip(0, np.array(candidate.shape[::-1]) - 1))
    teacher = bunch.member_at(Crop.around(load_matchable(candidate.picture), box), candidate.places)
    if bunch.members[0].crop.view.scene.chroma and not teacher.crop.view.scene.chroma:  # all would lose their colour
        return None
    measured = candidate.match.measurements
    if "patches" in measured and measured["score"] < UNSEEN:
        return teacher
    fitter = Fitter(replace(bunch, members=(teacher,)))
    poses = PoseSearch([teacher.upright(fitter.prior, bunch.extent)], SEARCHING)
    for example in bunch.marked[:BACK_EXAMPLES]:
        size, angle, mirrored = size_and_angle(example.deformation.pose)
        search = SearchRange(
            ((size / SIZE_STEP**2, size * SIZE_STEP**2),), (angle - ANGLE_STEP, angle + ANGLE_STEP), mirrored
        )
        scene = example.crop.view.scene
        fits = [fitter.start(scene, peak.pose) for peak in poses.peaks(scene, search, BACK_PEAKS)]
        back = fitter.advance(scene, max(fits, key=lambda fit: fit.score), 1)
        if fitter.distance(fitter.graph.fit(example.deformation, 1), back) < BACK_DISTANCE:
            return teacher
    return None
