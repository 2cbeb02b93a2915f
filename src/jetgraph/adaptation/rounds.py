"""The sample is matched, the graph learns from that, and so once more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine.graph import BunchGraph
from ..engine.pose_prior import PosePrior, colour_at, sighting
from ..engine.ranges import SIZE_STEP, WIDE_ANGLE, Range
from ..engine.scene import Scene
from ..engine.symmetry import mirror_partners
from ..errors import InputError
from ..pictures import Picture, load_matchable
from ..results import RELIABLE
from ..runtime.parallel import imap
from ..shapes import fit_similarity
from ..warp import transform_points
from .sample import checksum, sample_of
from .teachers import Unmarked, choose_teachers

Search = tuple[Range | None, Range | None, bool]
Progress = Callable[[Iterator[Any], int], Iterable[Any]]

# Examples and teachers together after each round. More would slow matching down, and add little.
MEMBERS = 6, 10
# If even teachers bring fewer reliable matches than this, their own errors would outweigh what they teach.
FEWEST = 4
# Until the folder has shown otherwise, objects are expected to lie as in so many copies of the examples.
FIRST_GUESS = 3
# What a nat of surprise takes from a candidate's log odds. Teachers should be typical.
CAUTION = 0.7
# So many doubtful pictures are also tried mirrored. One is of the other hand if that gains this much in score.
MIRROR_TRIES, MIRROR_GAIN = 8, 0.1
# Landmarks fall on one another if they miss by less than this share of the way to their neighbours. As many as
# the second do so by accident along any outline.
PAIRED, CROWDED = 0.7, 8


def adapted_graph(
    graph: BunchGraph, pictures: Picture | Iterable[Picture], search: Search, progress: Progress | None
) -> BunchGraph:
    """The graph with teachers and a prior on poses, or as it is if the pictures teach nothing."""
    sample, adapted, both_hands = sample_of(pictures), graph, False
    current = graph.adapted([], _pose_prior(graph, [], np.empty(0), FIRST_GUESS))
    for members in MEMBERS:
        candidates = _matched(current, sample, search, progress)
        if adapted is graph and not (search[2] or graph.both_hands) and _has_other_hand(graph, candidates, search):
            adapted = graph.adapted([], None, both_hands := True)
            candidates = _matched(adapted, sample, search, progress)
        trust = np.array([one.trust for one in candidates])
        if np.count_nonzero(trust >= RELIABLE) < (FEWEST if current.bunch.teachers else 1):
            return graph.adapted([], None, True) if both_hands else graph
        usual = _pose_prior(graph, candidates, trust * (trust >= RELIABLE))
        odds = trust / (1 - trust) * np.exp(-CAUTION * usual.surprise(np.array([one.sighting for one in candidates])))
        teachers = choose_teachers(current.bunch, candidates, odds / (1 + odds), members - len(graph.examples))
        if not teachers and members > len(graph.examples):
            break
        current = adapted = current.adapted(teachers, usual, both_hands)
        if len(graph.examples) >= MEMBERS[-1]:
            break
    return adapted


def _matched(
    graph: BunchGraph, sample: Sequence[Picture], search: Search, progress: Progress | None = None
) -> list[Unmarked]:
    """Each readable picture once, in an order that depends on the pixels alone."""
    done = imap(partial(_candidate, graph, search), sample)
    candidates = {one.checksum: one for one in (progress(done, len(sample)) if progress else done) if one}
    return [candidates[key] for key in sorted(candidates)]


def _candidate(graph: BunchGraph, search: Search, picture: Picture) -> Unmarked | None:
    try:
        pixels = load_matchable(picture)
    except InputError:  # its own match will say why
        return None
    match, bunch = graph.match(scene := Scene.of(pixels), *search), graph.bunch
    places = match.warp(bunch.places(bunch.members[0].in_example))
    pose = fit_similarity(bunch.anchors, places)
    seen = sighting(pose, scene.shape, colour_at(scene, pose))
    return Unmarked(picture, scene.shape, checksum(pixels), match, places, seen)


def _pose_prior(graph: BunchGraph, candidates: Sequence[Unmarked], weights: np.ndarray, copies: int = 1) -> PosePrior:
    marked = copies * [
        sighting(one.in_example.pose, one.crop.picture_shape, colour_at(one.crop.view.scene, one.deformation.pose))
        for one in graph.examples
    ]
    return PosePrior(np.array(marked + [one.sighting for one in candidates]), np.append(np.ones(len(marked)), weights))


def _symmetry(graph: BunchGraph) -> float:
    """The first example's score in its own mirror image; 1 if its landmarks then fall on one another.

    The score alone would not do: a mouse along a wall looks as handed as a wing.
    """
    crop = graph.examples[0].crop
    if mirror_partners(crop.points) is not None:
        return 1.0
    scene, scale = crop.view.scene, 1 / crop.to_example[0, 0]
    flipped = scene.resampled(np.indices(scene.shape)[::-1, :, ::-1], 1)
    match = graph.match(flipped, (scale / SIZE_STEP, scale * SIZE_STEP), WIDE_ANGLE, False)
    known = ~np.isnan(crop.points[:, 0])
    if not 3 <= known.sum() < CROWDED:
        return match.score
    marks = scene.shape[1] - 1 + transform_points(np.linalg.inv(crop.to_example), crop.points[known]) @ (-1, 1j)
    misses = abs((match.landmarks[known] @ (1, 1j))[:, None] - marks).min(axis=1)
    spacings = np.sort(abs(marks[:, None] - marks), axis=1)[:, 1]
    return 1.0 if np.mean(misses / (spacings + 1e-9)) < PAIRED else match.score


def _has_other_hand(graph: BunchGraph, candidates: Sequence[Unmarked], search: Search) -> bool:
    """Whether some are clearly mirror images. A symmetric object has none: its sides must not be swapped."""
    suspects = sorted(
        (one for one in candidates if one.trust < RELIABLE or one.match.measurements["ruled_out"] > MIRROR_GAIN / 2),
        key=lambda one: -one.match.measurements["ruled_out"],
    )[:MIRROR_TRIES]
    if not suspects or (symmetry := _symmetry(graph)) > 1 - MIRROR_GAIN:
        return False
    before = {one.checksum: max(one.match.score, symmetry) for one in suspects}
    return any(
        one.match.mirrored and one.trust >= RELIABLE and one.match.score > before[one.checksum] + MIRROR_GAIN
        for one in _matched(graph, [one.picture for one in suspects], (search[0], search[1], True))
    )
