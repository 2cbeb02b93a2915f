"""The colours that each part has throughout a folder, learnt from the labels of its unmarked pictures."""

import numpy as np

from .surroundings import background_weights, histograms

# Along each channel. Brightness spans this range, and half the bins of a colour ratio lie within SOFT of grey.
BINS, BRIGHTNESS, SOFT = 32, (-0.95, 0.15), 0.5
# Added to each part's density, in multiples of an even one and in pictures. Few or doubtful pictures then say little.
UNSEEN = 2.0
# A colour that a part never has still gets this share.
LEAST_SHARE = 0.01
# The colours' weight grows to this, as the share of cells that they alone get right in the worst part spans this range.
WEIGHT, CLARITIES = 2.5, (0.45, 0.65)


def part_densities(colours: np.ndarray, labels: np.ndarray, distances: np.ndarray, parts: int) -> np.ndarray:
    """(parts, bins) for one picture. Background near the object may be a part that was missed, and counts little."""
    weights = np.where(labels > 0, 1, background_weights(distances))
    return histograms(_bins(colours), [weights * (labels == part) for part in range(parts)], BINS)


class FolderColours:
    """Where parts differ in colour from picture to picture, their densities overlap and decide nothing."""

    def __init__(self, densities: np.ndarray) -> None:
        """From a sum of `part_densities`."""
        shares = (densities + UNSEEN) / (densities + UNSEEN).sum(axis=0)
        clarity = ((shares * densities).sum(axis=1) / (densities.sum(axis=1) + 1e-9)).min()
        self._costs = (-np.interp(clarity, CLARITIES, (0, WEIGHT)) * np.log(shares + LEAST_SHARE)).astype(np.float32)

    def costs(self, colours: np.ndarray) -> np.ndarray:
        """(parts, rows, columns) for the first three `features`."""
        return self._costs.take(_bins(colours), axis=1)


def _bins(colours: np.ndarray) -> np.ndarray:
    low, high = BRIGHTNESS
    places = (colours[0] - low) / (high - low), *(1 + colours[1:] / (abs(colours[1:]) + SOFT)) / 2
    return np.ravel_multi_index([(BINS * place).astype(np.intp) for place in places], (BINS,) * 3, "clip")
