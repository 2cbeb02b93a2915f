"""From a match to the picture's parts, by either method."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from numbers import Real

import numpy as np

from .engine.decision import probability
from .engine.scene import Scene
from .errors import InputError
from .example import Example
from .papers.region_matching import RegionGraph, RegionProblem, model_graph, region_problem
from .papers.wavelet_network import WaveletNetwork, fit_network, reposition
from .pictures import Picture, describe, load_grey, load_matchable, load_pixels
from .pretrained.labelling import PatchClassifier
from .pretrained.network import Network
from .pyramid import Pyramid
from .regions.adaptive import AdaptiveLabeller, Lesson, Warps
from .regions.atlas import Atlas
from .regions.local_fit import LocalFit
from .regions.numbering import shared_numbering
from .results import RELIABLE, Labeling, Match
from .runtime.parallel import imap
from .solvers import SolverSettings, solve
from .solvers.catalogue import check_solver
from .warp import Warp

METHODS = ("elastic", "regions")
ROUGH_SOURCES = ("elastic", "wavelet-network")

# In the default, one descent settles all but a few regions, so `auto` needs few of its rounds.
QUICK = SolverSettings(effort=0.03)

# Each example that takes part in labelling a picture costs time, and more than these add little.
MOST_EXAMPLES = 5
# The folder's labels teach its colours, which improve the labels, and so once more.
ROUNDS = 2


def check_options(
    method: str = "elastic", solver: str = "auto", rough: str = "elastic", unlabelled_cost: float = math.inf
) -> None:
    if method not in METHODS:
        raise InputError(f"No way to label is called {method!r}; choose 'elastic', or 'regions' for the 2002 paper's.")
    check_solver(solver)
    if rough not in ROUGH_SOURCES:
        raise InputError(f"Rough regions cannot come from {rough!r}; choose 'elastic' or 'wavelet-network'.")
    if not isinstance(unlabelled_cost, Real) or not unlabelled_cost > 0:
        raise InputError(
            f"The cost of an unlabelled region is {unlabelled_cost!r}; give a number above 0, such as 0.2."
        )


class PartsModel:
    """The parts of those examples that have any."""

    def __init__(self, examples: Sequence[Example], network: Network | None = None) -> None:
        self._indices = [index for index, example in enumerate(examples) if example.parts is not None]
        if not self._indices:
            raise InputError(f"{describe(examples[0].picture)}: the example has no parts; give it a mask as parts=.")
        labelled = [examples[index] for index in self._indices]
        self.numbering = shared_numbering(labelled)
        self._atlases = list(map(Atlas, labelled, self.numbering.renumberings, strict=True))
        self._classifier = PatchClassifier(network, self._atlases, self.numbering.parts) if network else None
        self._local_fits = list(map(LocalFit, self._atlases))

    def adapted(self, sample: Sequence[Picture], match: Callable[[np.ndarray], Match]) -> PartsModel:
        """A copy that has learnt the parts' colours from its own labels of unmarked pictures, given their matches."""

        def placed(picture: Picture) -> tuple[Picture, Warps] | None:
            try:
                pixels = load_matchable(picture)
            except InputError:  # its own labelling will say why
                return None
            return picture, self._chosen_warps(pixels, match(pixels))

        def lesson(one: tuple[Picture, Warps]) -> Lesson:
            return other._labeller.lesson(load_pixels(one[0]), one[1], partial(solve, settings=QUICK))

        other, pictures = copy(self), list(filter(None, imap(placed, sample)))
        other._labeller = self._labeller.taught([])
        for _ in range(ROUNDS):
            other._labeller = other._labeller.taught(imap(lesson, pictures))
        return other

    def label(
        self,
        picture: Picture,
        match: Match,
        method: str = "elastic",
        solver: str = "auto",
        previous: Labeling | None = None,
        *,
        rough: str = "elastic",
        unlabelled_cost: float = math.inf,
        rng: int = 0,
    ) -> Labeling:
        """The parts where `match` puts the examples. In a video, `previous` is the last frame's result."""
        check_options(method, solver, rough, unlabelled_cost)
        pixels = load_pixels(picture)
        if method == "regions":
            posed = self.region_problem(pixels, match, rough, unlabelled_cost)
            parts, regions = posed.parts(solve(posed.problem, solver, rng).labels), posed.regions
            reliability, measurements = match.reliability, dict[str, float]()
        else:
            earlier = (previous.parts, lambda at: previous.match.warp(match.warp.inverse(at))) if previous else None
            run = partial(solve, solver=solver, rng=rng, settings=QUICK if solver == "auto" else None)
            warps = self._chosen_warps(pixels, match, rough)
            of_match = {name: x for name, x in match.measurements.items() if name in ("score", "patches")}
            revise = (
                partial(self._classifier.revised, next(iter(warps.values())), of_match.get("score", 0))
                if self._classifier
                else None
            )
            parts, regions, measurements = self._labeller.label(pixels, warps, earlier, run, unlabelled_cost, revise)
            measurements |= of_match
            question = "patch_labels" if "patches" in match.measurements else "labels"
            reliability = min(probability(question, measurements), 1 if match.found else RELIABLE - 0.01)
        return Labeling(
            parts,
            match,
            self.numbering.names,
            self.numbering.palette,
            regions,
            reliability,
            measurements,
        )

    def region_problem(
        self, picture: Picture, match: Match, rough: str = "elastic", unlabelled_cost: float = math.inf
    ) -> RegionProblem:
        """The 2002 paper's problem for this picture, for `solve`."""
        check_options(rough=rough, unlabelled_cost=unlabelled_cost)
        pixels = load_pixels(picture)
        warps = self._warps(pixels, match, rough)
        return region_problem(pixels, self._atlases, self._graphs, warps, unlabelled_cost)

    @cached_property
    def _labeller(self) -> AdaptiveLabeller:
        return AdaptiveLabeller(self._atlases, self.numbering.parts)

    @cached_property
    def _graphs(self) -> list[RegionGraph]:
        return [model_graph(atlas) for atlas in self._atlases]

    @cached_property
    def _networks(self) -> list[WaveletNetwork]:
        return [fit_network(load_grey(atlas.example.picture), atlas.box, atlas.mask) for atlas in self._atlases]

    def _warps(self, pixels: np.ndarray, match: Match, rough: str) -> list[Warp]:
        warps = [(match.warps or (match.warp,))[index] for index in self._indices]
        if rough == "elastic":
            return warps
        grey = Pyramid(load_grey(pixels))
        return [
            reposition(network, grey, warp.matrix).warp for network, warp in zip(self._networks, warps, strict=True)
        ]

    def _chosen_warps(self, pixels: np.ndarray, match: Match, rough: str = "elastic") -> Warps:
        """Of the examples that are most like the picture. Small parts are fitted again, by themselves."""
        warps = dict(enumerate(self._warps(pixels, match, rough)))
        if len(warps) > MOST_EXAMPLES:
            ranked = sorted(warps, key=lambda index: -self._atlases[index].likeness(pixels, warps[index]))
            warps = {index: warps[index] for index in sorted(ranked[:MOST_EXAMPLES])}
        if small := [index for index in warps if rough == "elastic" and self._local_fits[index].is_needed]:
            scene = Scene.of(pixels)
            warps |= {index: self._local_fits[index].refined(scene, warps[index]) for index in small}
        return warps
