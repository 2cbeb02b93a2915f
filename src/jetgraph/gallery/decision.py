"""Recognized, uncertain or unknown: good enough, and clearly better than the rest.

All figures are distances, 1 less a score.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..results import Status

# Names within this distance of the probe look like it. Each is one more sample of how near a stranger comes, so from
# `AMPLE` of them on the lead can be trusted; with none, only the distance speaks and must be smaller.
LOOK_ALIKE, AMPLE = 0.62, 12
# The largest distance, and the least lead over the nearest rival: each with no look-alike, and with ample ones.
LIMIT = (0.44, 0.49)
LEAD = (0.11, 0.065)
# Beyond this distance a name is not worth a second look, unless it is well ahead.
NEAR = 0.53
# Off the limit for each tenfold of entries searched for: among enough windows, some resemble an entry by chance.
CHANCE = 0.03
# An entry far from its neighbours vouches for a probe, but only up to this multiple of the runner-up's distance.
NEIGHBOUR_TRUST = 1.08
# Names whose distances are within this ratio are tied, whatever the threshold.
TIE = 0.98
# A probe must be this much nearer than the same probe scrambled. Otherwise only the texture is alike, as in noise.
LAYOUT = 0.72


@dataclass(frozen=True)
class Evidence:
    """For the nearest name."""

    distance: float
    others: np.ndarray
    """The distances of the next `AMPLE` names, nearest first."""
    neighbour: float
    """From the nearest entry to the nearest entry of another name; infinite if there is none."""
    scrambled: float
    searched: int
    """How many entries were searched for in clutter to find this one; 0 if the picture is framed like it."""

    @property
    def margin(self) -> float:
        """By how much the name passes the default tests; below 0 if it fails one."""
        is_tied = len(self.others) > 0 and self.distance >= TIE * self.others[0]
        if is_tied or not self._has_layout:
            return -math.inf
        limit = _between(LIMIT, self._support) - CHANCE * math.log10(max(self.searched, 1))
        return min(limit, self._rival_limit) - self.distance

    def status(self, threshold: float = 0.0) -> Status:
        """Recognized if the margin is above the threshold. Uncertain if it is either near enough or well ahead."""
        if self.margin > threshold:
            return "recognized"
        is_ahead = self.distance < min(self._rival_limit, LOOK_ALIKE) and len(self.others) > 0
        return "uncertain" if self._has_layout and (self.distance < NEAR or is_ahead) else "unknown"

    @property
    def looks_framed(self) -> bool:
        """Whether the probe as a whole is at least an object of the same kind as the nearest entry."""
        return not self.searched and self._has_layout and self.distance < NEAR

    @property
    def _has_layout(self) -> bool:
        return self.distance < LAYOUT * self.scrambled

    @property
    def _support(self) -> float:
        return np.count_nonzero(self.others[:AMPLE] < LOOK_ALIKE) / AMPLE

    @property
    def _rival_limit(self) -> float:
        # Two estimates of a stranger's distance: the runner-up's from this probe, and the winner's from its neighbour.
        second = float(self.others[0]) if len(self.others) else math.inf
        rival = math.sqrt(second * min(self.neighbour, NEIGHBOUR_TRUST * second))
        return max(rival - _between(LEAD, self._support), rival / 2)


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])
