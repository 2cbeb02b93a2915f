"""A model of an object, made from one example or several."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .engine.crop import Crop
from .engine.finder import ElasticFinder
from .engine.ranges import Range, checked_range
from .engine.scene import Scene
from .errors import InputError
from .example import Example, accepted_examples
from .pictures import Picture, describe, load_matchable, load_pixels
from .pyramid import resample
from .results import Labeling, Match
from .warp import Warp, similarity_matrix

if TYPE_CHECKING:
    from .papers.diffusion import DiffusionSettings
    from .papers.diffusion.finder import DiffusionFinder
    from .regions import PartsModel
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
    """

    def __init__(
        self,
        examples: Example | Picture | Iterable[Example | Picture],
        method: str = "elastic",
        settings: "DiffusionSettings | None" = None,
        reuse: "Model | None" = None,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"The method is {method!r}; give one of {', '.join(METHODS)}.")
        if settings is not None and method != "diffusion":
            raise InputError("Settings belong to the diffusion method; pass method='diffusion', or leave them out.")
        self.examples, self.method = as_examples(examples), method
        self.landmark_names = _shared_names(self.examples)
        self._finder: ElasticFinder | DiffusionFinder
        if method == "elastic":
            self._finder = ElasticFinder(self.examples, reuse._crops() if reuse else {})
        else:
            from .papers import diffusion

            self._finder = diffusion.DiffusionFinder(self.examples, settings or diffusion.DiffusionSettings())

    def match(
        self, picture: Picture, scale: Range | None = None, angle: Range | None = None, mirror: bool = False
    ) -> Match:
        """The best match. If `found` is false, the rest is still the best guess.

        By default ±30° and 0.5–2 times the example's size (in pixels, and as a share of the frame) are searched
        first, then every angle and 1/8–8. A `scale` or `angle` given as (low, high) is never widened. With `mirror`,
        the example's mirror image is searched too.
        """
        return self._finish(
            self._finder.match(Scene.of(load_matchable(picture)), *_ranges(scale, angle), bool(mirror)), picture
        )

    def find_all(
        self, picture: Picture, scale: Range | None = None, angle: Range | None = None, mirror: bool = False
    ) -> list[Match]:
        """Every instance that is found, best first. Of two that overlap by half, the better one stays."""
        matches = self._elastic("find_all").find_all(
            Scene.of(load_matchable(picture)), *_ranges(scale, angle), bool(mirror)
        )
        return [self._finish(match, picture) for match in matches]

    def refine(self, picture: Picture, start: Warp) -> Match:
        """The match near a rough warp from the first example, such as the last frame's. Nothing else is searched."""
        return self._finish(self._elastic("refine").refine(Scene.of(load_matchable(picture)), start), picture)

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

        `method="regions"` is the 2002 paper's. `solver` and `rng` are as in `solve`, and the ranges as in `match`.
        `rough="wavelet-network"` places the parts by the paper's tracker. A region that fits no part better than
        `unlabelled_cost` (try 0.2) gets −1.
        """
        parts_model, pixels = self.parts_model, load_matchable(picture)
        match = replace(self.match(pixels, scale, angle, mirror), picture=picture)
        return parts_model.label(pixels, match, method, solver, rough=rough, unlabelled_cost=unlabelled_cost, rng=rng)

    def track(self, frames: "Frames", method: str = "elastic", parts: bool | str = False) -> Iterator[Match]:
        """One match a frame, from a video's path, a folder or any iterable of pictures. Lost frames are not `found`.

        `method="wavelet-network"` is the 2002 system's tracker. With `parts=True`, or the name of a method of `label`,
        each match has `parts`. A video that is cut short ends with a warning.
        """
        from .tracking import track

        self._elastic("tracker")
        return track(self, frames, method, parts)

    @cached_property
    def parts_model(self) -> "PartsModel":
        """What labels a picture, given a match. It is prepared when first needed."""
        from .regions import PartsModel

        return PartsModel(self.examples)

    def crop(self, picture: Picture, match: Match) -> np.ndarray:
        """The object cut out upright, at the size of the example's box, with the picture's channels and type."""
        x, y, width, height = match.example_box
        shape = max(1, round(height)), max(1, round(width))
        centre = match.warp.matrix[:2] @ (x + (width - 1) / 2, y + (height - 1) / 2, 1)
        middle = (np.array(shape[::-1]) - 1) / 2
        pose = similarity_matrix(middle, centre, match.scale, match.angle, match.mirrored)
        return resample(load_pixels(picture), pose, shape)

    def _crops(self) -> dict[Example, Crop]:
        return (
            dict(zip(self.examples, self._finder.crops, strict=True)) if isinstance(self._finder, ElasticFinder) else {}
        )

    def _elastic(self, job: str) -> ElasticFinder:
        if not isinstance(self._finder, ElasticFinder):
            raise InputError(f"The diffusion method has no {job}; use `match`, or the elastic method.")
        return self._finder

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


def _ranges(scale: Range | None, angle: Range | None) -> tuple[Range | None, Range | None]:
    return (
        None if scale is None else checked_range("scale", scale, above=0),
        None if angle is None else checked_range("angle", angle),
    )
