"""Which colours of a mask were painted, and which are left by a soft brush or by JPEG."""

import itertools

import numpy as np

from ..errors import InputError
from .saving import UNLABELLED_INDEX

MAX_PARTS = UNLABELLED_INDEX - 1

# Grey values up to this are part numbers; nobody paints with them, so none of them is a blend.
LARGEST_PLAIN_NUMBER = 32

# A colour is painted, not a blend at a border, if this share of its pixels has only like neighbours.
SOLID_SHARE = 0.1

# JPEG moves a flat colour by less than this, in any channel.
NOISE = 24

# Fewer pixels of one colour are a speck.
LEAST_PIXELS = 4

# Of any test on many pixels, this share must pass.
MOST = 0.6

# A blend lies within this many pixels of the parts that it mixes.
BORDER_REACH = 3

# A mask has at least this share of its pixels inside areas of one colour; a photograph has not.
FLAT_SHARE = 0.4

# With fewer blends than this share of the pixels on borders, the borders were sharp before JPEG.
BLEND_SHARE = 0.1

# Thin ends of known parts leave fewer pixels unexplained than this share of those on borders.
UNEXPLAINED_SHARE = 0.02

# JPEG's brightness and two colour differences, each of which it blurs by itself.
TO_YCC = np.array([(0.299, 0.587, 0.114), (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081)], np.float32).T
# It keeps brightness sharp and halves the colours' resolution, so brightness says more of a border pixel.
YCC_WEIGHTS = (3, 1, 1)


class Histogram:
    """The colours of H×W×3 bytes, or the values of H×W×1 whole numbers, in rising order."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        codes = pixels[..., 0]
        if pixels.shape[2] == 3:
            codes = (codes.astype(np.int32) << 16) | (pixels[..., 1].astype(np.int32) << 8) | pixels[..., 2]
        values, self.counts = np.unique(codes, return_counts=True)
        self.indices = np.searchsorted(values, codes).astype(np.int32)
        channels = [values >> 16, values >> 8 & 255, values & 255] if pixels.shape[2] == 3 else [values]
        self.colours = np.stack(channels, axis=1).astype(np.int64)
        self.inner = self.count(_spread(self.indices) == 0)
        self.is_solid = self.inner >= SOLID_SHARE * self.counts

    def count(self, where: np.ndarray) -> np.ndarray:
        return np.bincount(self.indices[where], minlength=len(self.counts))

    def distances(self, colour: np.ndarray) -> np.ndarray:
        return np.abs(self.colours - colour).max(axis=1)

    def is_exact(self, is_lossy: bool) -> bool:
        """Whether every colour is meant, however thin its part: blends are many, scattered, and lie on slopes."""
        from skimage.measure import label

        is_thin = ~self.is_solid
        if is_lossy or not is_thin.any():
            return not is_thin.any()
        # With a number for each of many objects, a speck is an object too.
        is_numbered = self.pixels.shape[2] == 1 and len(self.counts) > LARGEST_PLAIN_NUMBER
        if is_thin.sum() < self.is_solid.sum():
            return is_numbered or bool(self.counts[is_thin].max() >= LEAST_PIXELS)
        where = is_thin[self.indices]
        numbers = label((self.indices + 1) * where, connectivity=2)[where]
        pieces = np.bincount(self.indices[where][np.unique(numbers, return_index=True)[1]], minlength=len(is_thin))
        is_drawn = (self.counts >= 2 * LEAST_PIXELS * pieces) | (is_numbered & (pieces == 1))
        return bool((is_drawn[self.indices] & ~_on_slope(self.pixels))[where].mean() >= MOST)

    def paints(self) -> np.ndarray:
        """K×C, in rising order: the solid colours, then those that noise surrounds, then those of thin lines."""
        paints: list[np.ndarray] = []
        gaps = np.full(len(self.counts), np.inf)

        def keep(colour: np.ndarray) -> None:
            paints.append(colour)
            np.minimum(gaps, self.distances(colour), out=gaps)

        # Without JPEG's or a brush's many faint colours, two solid ones are two parts however close they are.
        noise = NOISE if len(self.counts) > 2 * self.is_solid.sum() else 0
        for index in sorted(np.flatnonzero(self.is_solid), key=lambda index: -self.counts[index]):
            if gaps[index] > noise and len(paints) <= MAX_PARTS + 1:
                keep(self.colours[index])
        level = self.count(_spread(self.pixels).max(axis=2) <= NOISE)
        untried = level.copy()
        for _ in range(MAX_PARTS):
            if (weights := untried * (gaps > NOISE)).sum() < LEAST_PIXELS:
                break
            colour, distances = self._peak(weights)
            near, alike = level[distances <= 0.75 * NOISE].sum(), self.counts[distances <= NOISE / 2].sum()
            if level[distances <= NOISE / 4].sum() >= max(LEAST_PIXELS, MOST * near, SOLID_SHARE * alike):
                keep(colour)
            untried[distances <= NOISE / 2] = 0
        # A line is the colour of most of the pixels that are left, or a frequent one that no two others blend into.
        while paints and (weights := self.counts * (gaps > NOISE)).any():
            colour, distances = self._peak(weights)
            is_apart = gaps[distances.argmin()] > 2 * NOISE
            if not is_apart or weights[distances <= NOISE / 2].sum() < max(2 * LEAST_PIXELS, MOST * weights.sum()):
                break
            keep(colour)
        frequent = ~self.is_solid & (self.counts >= max(LEAST_PIXELS, self.counts[~self.is_solid].sum() / 20))
        for colour in self.colours[frequent]:
            if not paints or _distance_from_blends(colour, np.array(paints)) > NOISE:
                keep(colour)
        return np.unique(paints, axis=0) if paints else self.colours

    def _peak(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The middle of the colours around the weightiest, and every colour's distance from it."""
        near = weights * (self.distances(self.colours[weights.argmax()]) <= NOISE / 2)
        colour = np.rint(near @ self.colours / near.sum()).astype(np.int64)
        return colour, self.distances(colour)


def separate(pixels: np.ndarray, name: str, is_lossy: bool) -> tuple[np.ndarray, np.ndarray]:
    """H×W indices into the K×C painted colours of H×W×C bytes. The colours are in rising order."""
    histogram = Histogram(pixels)
    colours, indices = histogram.colours, histogram.indices
    if histogram.is_exact(is_lossy):
        check_count(len(colours), name)
        return indices, colours
    if histogram.inner.sum() < FLAT_SHARE * indices.size and len(colours) > LARGEST_PLAIN_NUMBER:
        raise InputError(f"{name}: it looks like a photograph, not a mask; save each part in one flat colour as PNG.")
    paints = histogram.paints()
    check_count(len(paints), name)
    axes = TO_YCC * YCC_WEIGHTS if is_lossy and pixels.shape[2] == 3 else np.eye(pixels.shape[2])
    weighted, weighted_paints = colours @ axes, paints @ axes
    nearest, least = np.zeros(len(colours), np.int32), np.full(len(colours), np.inf)
    for index, paint in enumerate(weighted_paints):
        distance = np.square(weighted - paint).sum(axis=1)
        nearest[distance < least] = index
        least = np.minimum(least, distance)
    parts, gaps = nearest[indices], np.abs(colours - paints[nearest]).max(axis=1)
    border = np.count_nonzero(_spread(parts))
    if not is_lossy or histogram.counts[gaps > NOISE].sum() > BLEND_SHARE * border:
        is_painted = gaps <= (NOISE / 2 if is_lossy else 0)
        _join_strays(parts, indices, weighted, weighted_paints, is_painted[indices])
    # A flat area of a JPEG block or more keeps its colour, so one that differs from its paint is another part.
    if is_lossy and (
        (histogram.inner[histogram.is_solid & (gaps > NOISE / 6)] >= 8 * 8).any()
        or _unexplained(histogram, parts, paints, nearest) >= max(LEAST_PIXELS, UNEXPLAINED_SHARE * border)
        or _unknown_shade(histogram, paints) >= max(LEAST_PIXELS, BLEND_SHARE * border)
    ):
        raise lossy_error(name)
    return parts, paints


def check_count(values: int, name: str) -> None:
    if values > MAX_PARTS + 1:
        raise InputError(f"{name}: it has {values} parts, past the limit of {MAX_PARTS}; merge some.")


def lossy_error(name: str) -> InputError:
    return InputError(f"{name}: lossy compression has blurred its parts together; save the original mask as PNG.")


def _bounds(values: np.ndarray, reach: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value around each pixel."""
    from scipy.ndimage import maximum_filter, minimum_filter

    return minimum_filter(values, 2 * reach + 1, axes=(0, 1)), maximum_filter(values, 2 * reach + 1, axes=(0, 1))


def _spread(values: np.ndarray) -> np.ndarray:
    low, high = _bounds(values)
    return high - low


def _on_slope(pixels: np.ndarray) -> np.ndarray:
    """Where a pixel lies between two opposite neighbours, by more than consecutive numbers would."""
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="edge")
    on_slope = np.zeros(pixels.shape, bool)
    for before, after in (padded[:-2, 1:-1], padded[2:, 1:-1]), (padded[1:-1, :-2], padded[1:-1, 2:]):
        low, high = np.minimum(before, after), np.maximum(before, after)
        on_slope |= (low < pixels) & (pixels < high) & (high - low > 2)
    return on_slope.max(axis=2)


def _ycc(colours: np.ndarray) -> np.ndarray:
    return np.rint(colours @ TO_YCC if colours.shape[1] == 3 else colours).astype(np.int16)


def _unknown_shade(histogram: Histogram, paints: np.ndarray) -> int:
    """How many pixels share one brightness that no paint has, if most such pixels do. Blends would be of all shades."""
    is_unclipped = histogram.colours.max(axis=1) < 255  # clipping darkens white into which a colour has bled
    counts = np.bincount(_ycc(histogram.colours)[:, 0], histogram.counts * is_unclipped, 256)
    counts[np.abs(np.arange(256)[:, None] - _ycc(paints)[:, 0]).min(axis=1) <= NOISE / 2] = 0
    most = np.convolve(counts, np.ones(NOISE // 2)).max()
    return int(most) if most >= MOST * counts.sum() else 0


def _unexplained(histogram: Histogram, parts: np.ndarray, paints: np.ndarray, nearest: np.ndarray) -> int:
    """How many pixels are no mixture of the parts around them, nor of these and a paint that is as bright."""
    colours, paints = _ycc(histogram.colours), _ycc(paints)
    where = (np.abs(colours - paints[nearest]).max(axis=1) > NOISE / 2)[histogram.indices]
    low, high = (bound[where] for bound in _bounds(paints[parts], BORDER_REACH))
    values, own = colours[histogram.indices[where]], paints[nearest[histogram.indices[where]]]
    own = np.where(np.abs(values - own)[:, :1] <= NOISE, own, low)
    excess = np.maximum(np.minimum(low, own) - values, values - np.maximum(high, own))
    return int((excess.max(axis=1) > NOISE).sum())


def _distance_from_blends(colour: np.ndarray, paints: np.ndarray) -> float:
    steps, offsets = paints[None] - paints[:, None], colour - paints[:, None]
    along = (steps * offsets).sum(axis=2) / np.maximum(np.square(steps).sum(axis=2), 1)
    return float(np.abs(offsets - along.clip(0, 1)[..., None] * steps).max(axis=2).min())


def _join_strays(
    parts: np.ndarray, indices: np.ndarray, colours: np.ndarray, paints: np.ndarray, is_exact: np.ndarray
) -> None:
    """Give each border pixel the closest colour among the parts around it: a blend may look like a distant part."""
    inside = _spread(parts) == 0
    has_inside = np.bincount(parts[inside], minlength=len(paints)) > 0
    cores = np.pad(np.where(inside | (is_exact & ~has_inside[parts]), parts, -1), BORDER_REACH, constant_values=-1)
    rows, columns = np.nonzero(~inside)
    own, strays = parts[rows, columns], colours[indices[rows, columns]]
    best, least, is_between = np.full(len(rows), -1), np.full(len(rows), np.inf), np.zeros(len(rows), bool)
    for down, right in itertools.product(range(2 * BORDER_REACH + 1), repeat=2):
        near = cores[rows + down, columns + right]
        distance = np.where(near < 0, np.inf, np.square(strays - paints[near]).sum(axis=1))
        is_between |= (near >= 0) & (best >= 0) & (near != best)
        best, least = np.where(distance < least, near, best), np.minimum(distance, least)
    # The thin end of a part, in its exact colour and within one other part, stays as it was painted.
    parts[rows, columns] = np.where((best >= 0) & (is_between | ~is_exact[rows, columns]), best, own)
