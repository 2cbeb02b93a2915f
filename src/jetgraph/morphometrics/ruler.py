"""Each picture's scale, from a ruler that was shown once."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..errors import InputError
from ..example import Box, Example
from ..model import Model
from ..pictures import Picture, describe, load_grey, load_matchable
from ..pyramid import Pyramid
from ..results import RELIABLE, Match
from .tiles import TileFit, Tiles

# A tile shows the ruler from the first correlation on. A hidden one is below the second; another ruler's lie between.
AGREES, RESEMBLES = 0.8, 0.4

# The share of the tiles that must agree, and their number. A ruler with fewer tiles may have next to none hidden.
LEAST_SHARE, LEAST_TILES, NEARLY_ALL = 0.25, 20, 0.9

# With this share, a reliable match needs no second opinion.
CONVINCING = 0.6

# Sizes that differ by more than this are rivals, and a rival may have this share of the winner's tiles.
SAME_SIZE, RIVAL_SHARE = 0.02, 0.6

# Ticks look alike at several sizes, so in doubt each range between these is searched by itself.
SIZES = (0.25, 0.4, 0.63, 1, 1.6, 2.5, 4)
ANGLES = (-30, 30)  # at every angle, a picture without a ruler would take many times as long


class Ruler:
    """A ruler, scale card or any other flat, printed thing that lies in every picture.

    No call changes it, so threads may share one, and it can be pickled.

    Parameters
    ----------
    picture
        One that shows the ruler: a path, a PIL image or an array.
    box
        (x, y, width, height) around the ruler, with its numbers and little else.
    units_per_pixel
        That picture's scale: a length on the ruler, divided by its pixels.
    """

    def __init__(self, picture: Picture, box: Box, units_per_pixel: float) -> None:
        example = Example(picture, box=box, units_per_pixel=units_per_pixel)
        pixels = load_matchable(picture)
        self.box, self.units_per_pixel = example.locate(pixels)[0], units_per_pixel
        self._tiles = Tiles(Pyramid(load_grey(pixels)), self.box)
        count = len(self._tiles.centres)
        if not count or np.ptp(self._tiles.centres, axis=0).max() < 2 * self._tiles.side:
            raise InputError(f"{describe(picture)}: the ruler's box holds no row of marks; draw it around the ticks.")
        self._needed = max(LEAST_SHARE * count, min(NEARLY_ALL * count, LEAST_TILES))
        self._convincing = max(self._needed, CONVINCING * count)
        self._model = Model(example)

    def read(self, picture: Picture) -> float | None:
        """A picture's scale. The ruler may be turned, mirrored, tilted and partly hidden.

        Parameters
        ----------
        picture
            A path, a PIL image or an array.

        Returns
        -------
        float or None
            Units per pixel along the ruler. None if it is not there, or if two sizes fit it.
        """
        pixels = load_matchable(picture)
        pyramid, fits = Pyramid(load_grey(pixels)), []
        for match, flip in self._rough_poses(pixels):
            if match.found or self._needed >= LEAST_TILES:  # a few edges alone are met by chance
                fits.append(fit := self._tiles.fit(pyramid, match.warp.matrix, flip))
                if match.reliability >= RELIABLE and _support(fit) >= self._convincing:
                    break
        best = max(fits, key=_support, default=None)
        if best is None or _support(best) < self._needed:
            return None
        rivals = (fit for fit in fits if abs(fit.size / best.size - 1) > SAME_SIZE)
        if any(_support(fit) > RIVAL_SHARE * _support(best) for fit in rivals):
            return None
        return self.units_per_pixel / best.size

    def _rough_poses(self, pixels: np.ndarray) -> Iterator[tuple[Match, tuple[int, int]]]:
        """Likeliest first. From afar a ruler looks much the same from either end and either side."""
        first = self._model.match(pixels, mirror=True, alike=True)
        for flip in (1, 1), (-1, -1), (-1, 1), (1, -1):
            yield first, flip
        for sizes in pairwise(SIZES):
            if sizes[1] > self._tiles.least_size:
                yield self._model.match(pixels, sizes, ANGLES, alike=True), (1, 1)


def _support(fit: TileFit) -> int:
    """How many tiles agree. None count if more are merely similar."""
    agreeing = int((fit.agreement >= AGREES).sum())
    return agreeing if 2 * agreeing >= (fit.agreement >= RESEMBLES).sum() else 0
