"""A model of an object, made from one example or several."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .engine.crop import Crop
from .engine.graph import BunchGraph
from .engine.ranges import Range, checked_range
from .engine.scene import Scene
from .errors import InputError
from .example import Example, accepted_examples
from .pictures import Picture, describe, load_matchable, load_pixels
from .pretrained.graph import PatchGraph
from .pretrained.network import network_for
from .pyramid import resample
from .results import Labeling, Match, Matches
from .runtime.parallel import parallel_map
from .warp import Warp, similarity_matrix

if TYPE_CHECKING:
    from .adaptation import Progress
    from .papers.diffusion import DiffusionSettings
    from .papers.diffusion.finder import DiffusionFinder
    from .parts import PartsModel
    from .tracking import Frames

METHODS = ("elastic", "diffusion")

# Each example takes a few megabytes, and beyond a few dozen another one adds next to nothing.
MAX_EXAMPLES = 500


class Model:
    """Finds its example in other pictures. Several examples make a bunch graph.

    No call changes a model, so threads may share one, and it can be pickled.

    Parameters
    ----------
    examples
        One `Example` or several. A bare picture stands for an example of the whole picture.
    method
        "elastic", or "diffusion" for the procedure of the 1990 paper.
    settings
        For the diffusion method.
    reuse
        An earlier model. The pictures of the `Example` objects that it has too are not read again.
    features
        "jets", or "dinov2" to add a pretrained network's patches when any of the examples' kind is asked for. That
        needs the extra `pretrained`, and downloads the network once; "dinov2:FOLDER" reads it from a folder instead.
    """

    def __init__(
        self,
        examples: Example | Picture | Iterable[Example | Picture],
        method: str = "elastic",
        settings: DiffusionSettings | None = None,
        reuse: Model | None = None,
        features: str = "jets",
    ) -> None:
        if method not in METHODS:
            raise InputError(f"The method is {method!r}; give one of {', '.join(METHODS)}.")
        if settings is not None and method != "diffusion":
            raise InputError("Settings belong to the diffusion method; pass method='diffusion', or leave them out.")
        self._network = network_for(features, method)
        self.examples, self.method, self.features = as_examples(examples), method, features
        self.landmark_names = _shared_names(self.examples)
        self._crops: dict[Example, Crop] = {}
        self._graphs: dict[bool, BunchGraph] = {}
        self._unadapted: BunchGraph | None = None
        self._diffusion: DiffusionFinder | None = None
        first = self.examples[0]
        self._alike = (
            len(self.examples) > 1
            or first.parts is not None
            or bool(first.curves)
            or (first.landmarks is not None and len(first.landmarks) > 0)
        )
        if method == "elastic":
            known = reuse._crops if reuse else {}
            crops = parallel_map(lambda example: known.get(example) or Crop.of(example), self.examples)
            self._crops = dict(zip(self.examples, crops, strict=True))
            self._graph(None, "match")
        else:
            from .papers import diffusion

            self._diffusion = diffusion.DiffusionFinder(self.examples, settings or diffusion.DiffusionSettings())

    def adapt(
        self,
        pictures: Picture | Iterable[Picture],
        scale: Range | None = None,
        angle: Range | None = None,
        mirror: bool = False,
        progress: Progress | None = None,
    ) -> Model:
        """A new model that has also learnt from unmarked pictures: how its kind varies, and which poses are usual.

        Results still refer to the examples. What is learnt serves the question `alike`, and replaces what this model
        may have learnt before. If no match can be verified, the new model matches as one that was never adapted.

        Parameters
        ----------
        pictures
            Arrays, PIL images, paths or folders, in any order. At most 40 are read; unreadable ones are passed over.
        scale, angle, mirror
            The search ranges, as for `match`.
        progress
            Called for each pass with an iterator and its length, and returns an iterator of the same items.

        Returns
        -------
        Model
        """
        from .adaptation import adapted_graph, sample_of

        model, graph = copy.copy(self), self._unadapted or self._graph(True, "adapt")
        sample, search = sample_of(pictures), (*_ranges(scale, angle), bool(mirror))
        model._graphs = {**self._graphs, True: adapted_graph(graph, sample, search, progress)}
        model._unadapted = graph
        if any(example.parts is not None for example in self.examples):
            model.parts_model = self.parts_model.adapted(sample, lambda pixels: model.match(pixels, *search))
        return model

    def match(
        self,
        picture: Picture,
        scale: Range | None = None,
        angle: Range | None = None,
        mirror: bool = False,
        alike: bool | None = None,
    ) -> Match:
        """The best match in a picture.

        Parameters
        ----------
        picture
            A path, a PIL image or an array.
        scale
            (low, high) in multiples of the first example's size. By default 0.5–2 times its size, in pixels and as a
            share of the frame, and then 1/8–8 if nothing convinces. A range that is given is never widened.
        angle
            (low, high) in degrees, counter-clockwise. By default ±30°, and then every angle.
        mirror
            Whether the example's mirror image is searched for too.
        alike
            False asks for this very thing, and True for any of its kind. By default True if the examples have
            landmarks or parts, or are several.

        Returns
        -------
        Match
            If its `found` is false, the rest is still the best guess.
        """
        finder = self._diffusion or self._graph(alike, "match")
        return self._finish(finder.match(_scene(picture), *_ranges(scale, angle), bool(mirror)), picture)

    def find_all(
        self,
        picture: Picture,
        scale: Range | None = None,
        angle: Range | None = None,
        mirror: bool = False,
        alike: bool | None = None,
    ) -> Matches:
        """Every instance in a picture.

        Parameters
        ----------
        picture, scale, angle, mirror, alike
            As for `match`.

        Returns
        -------
        Matches
            A list of up to 1,000, best first. Of two that overlap by half, the better one stays.
        """
        seen = self._graph(alike, "find_all").find_all(_scene(picture), *_ranges(scale, angle), bool(mirror))
        matches = Matches(self._finish(match, picture) for match in seen if match.found)
        matches.look_alikes = tuple(self._finish(match, picture) for match in seen if not match.found)
        return matches

    def refine(self, picture: Picture, start: Warp) -> Match:
        """The elastic fit near a known place. Nothing else is searched.

        Parameters
        ----------
        picture
            A path, a PIL image or an array.
        start
            A rough warp from the first example, such as the last frame's.

        Returns
        -------
        Match
            Of the examples' kind, as with `alike=True`.
        """
        return self._finish(self._graph(True, "refine").refine(_scene(picture), start), picture)

    def label(
        self,
        picture: Picture,
        method: str = "elastic",
        solver: str = "auto",
        *,
        rough: str = "elastic",
        unlabelled_cost: float = np.inf,
        rng: int = 0,
        scale: Range | None = None,
        angle: Range | None = None,
        mirror: bool = False,
    ) -> Labeling:
        """The examples' parts in the picture: the best guess, even if the result's `match.found` is false.

        Parameters
        ----------
        picture
            A path, a PIL image or an array.
        method
            "elastic", or "regions" for the 2002 paper's.
        solver, rng
            As for `solve`.
        rough
            "wavelet-network" places the parts by the paper's tracker.
        unlabelled_cost
            A region that fits no part better than this (try 0.2) gets −1.
        scale, angle, mirror
            The search ranges, as for `match`.

        Returns
        -------
        Labeling
        """
        parts_model, pixels = self.parts_model, load_matchable(picture)
        match = replace(self.match(pixels, scale, angle, mirror), picture=picture)
        return parts_model.label(pixels, match, method, solver, rough=rough, unlabelled_cost=unlabelled_cost, rng=rng)

    def track(
        self, frames: Frames, method: str = "elastic", parts: bool | str = False, both_ways: bool | None = None
    ) -> Iterator[Match]:
        """Follow the object through a video. An example whose picture is one of the frames marks it there.

        Parameters
        ----------
        frames
            The path of a video, a stack or a folder, or any iterable of pictures. A video that is cut short ends with
            a warning.
        method
            "elastic", or "wavelet-network" for the 2002 system's tracker.
        parts
            True, or the name of a method of `label`, gives each match its `parts`.
        both_ways
            Whether gaps are also closed backwards, from where the object is found again or marked. That reads frames
            ahead, so by default it is done for paths and lists, and not for an iterator such as a camera.

        Returns
        -------
        iterator of Match
            One a frame. While the object is lost, `found` is false.
        """
        from .tracking import track

        self._graph(None, "tracker")
        return track(self, frames, method, parts, both_ways)

    def track_all(self, frames: Frames, both_ways: bool | None = None) -> Iterator[list[Match]]:
        """Follow every object of the example's kind through a video, in one pass.

        Parameters
        ----------
        frames, both_ways
            As for `track`.

        Returns
        -------
        iterator of list of Match
            For each frame, a match for each object that has appeared so far. Its `id` is its place in the list.
        """
        from .tracking import track_all

        self._graph(True, "tracker")
        return track_all(self, frames, both_ways)

    @property
    def seeks_kind(self) -> bool:
        """What `alike=None` stands for with these examples."""
        return self._alike

    @property
    def both_hands(self) -> bool:
        """Whether mirror images are searched for unasked, since the examples or the adapted pictures include some."""
        return not self._diffusion and self._graph(None, "match").both_hands

    @cached_property
    def parts_model(self) -> PartsModel:
        """What labels a picture, given a match. It is prepared when first needed."""
        from .parts import PartsModel

        return PartsModel(self.examples, self._network)

    def crop(self, picture: Picture, match: Match) -> np.ndarray:
        """The object cut out upright.

        Parameters
        ----------
        picture
            A path, a PIL image or an array.
        match
            In that picture.

        Returns
        -------
        ndarray
            Of the size of the example's box, with the picture's channels and type.
        """
        x, y, width, height = match.example_box
        shape = max(1, round(height)), max(1, round(width))
        centre = match.warp.matrix[:2] @ (x + (width - 1) / 2, y + (height - 1) / 2, 1)
        middle = (np.array(shape[::-1]) - 1) / 2
        pose = similarity_matrix(middle, centre, match.scale, match.angle, match.mirrored)
        return resample(load_pixels(picture), pose, shape)

    def _graph(self, alike: bool | None, job: str) -> BunchGraph:
        if self._diffusion:
            raise InputError(f"The diffusion method has no {job}; use `match`, or the elastic method.")
        alike = self._alike if alike is None else bool(alike)
        if alike not in self._graphs:
            crops = [self._crops[example] for example in self.examples]
            network = alike and self._network
            self._graphs[alike] = PatchGraph(crops, network) if network else BunchGraph(crops, alike)
        return self._graphs[alike]

    def _finish(self, match: Match, picture: Picture) -> Match:
        return replace(match, picture=picture, landmark_names=self.landmark_names)


def as_examples(given: Example | Picture | Iterable[Example | Picture]) -> tuple[Example, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)
    items: list = list(given) if several else [given]  # type: ignore[arg-type]
    items = accepted_examples([item if isinstance(item, Example) else Example(item) for item in items])
    if not 0 < len(items) <= MAX_EXAMPLES:
        raise InputError(f"A model takes 1 to {MAX_EXAMPLES} examples, not {len(items)}.")
    return tuple(items)


def _shared_names(examples: tuple[Example, ...]) -> tuple[str, ...]:
    """The landmarks' names. Examples that have landmarks must agree on their number and names."""
    count, names = None, None
    for number, example in enumerate(examples, 1):
        if example.landmarks is None or not len(example.landmarks):
            continue
        name = f"Example {number} ({describe(example.picture)})"
        count, names = count or len(example.landmarks), names or example.landmark_names
        if len(example.landmarks) != count:
            raise InputError(
                f"{name} has {len(example.landmarks)} landmarks, and those before it have {count}; "
                "give each the same points in the same order, with NaN for a missing one."
            )
        if example.landmark_names not in (None, names):
            raise InputError(f"{name} names or orders its landmarks unlike those before it; make them agree.")
    return names or ()


def _scene(picture: Picture) -> Scene:
    return Scene.of(load_matchable(picture))


def _ranges(scale: Range | None, angle: Range | None) -> tuple[Range | None, Range | None]:
    return (
        None if scale is None else checked_range("scale", scale, above=0),
        None if angle is None else checked_range("angle", angle),
    )
