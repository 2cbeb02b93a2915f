"""What the decision is told of the nearest entry's signature. Distances are 1 less a score."""

import math
from dataclasses import dataclass

import numpy as np

# Names within this distance of the probe look like it. Each is one more sample of how near a stranger comes, and
# more than `AMPLE` tell no more.
LOOK_ALIKE, AMPLE = 0.62, 12
# The probe is taken for an object of the entry's kind if it is this near, and its scrambled copy this much further.
# Many look-alikes vouch for it from further off.
NEAR, LAYOUT = 0.53, 0.72
# The scrambled distance of most photographs. It is larger for outlines on a plain ground, and strangers' distances
# scatter with its square.
USUAL_SCRAMBLED = 0.82
# A stranger comes no further from an entry than this beyond the entry's nearest neighbour.
BEYOND_NEIGHBOUR = 0.05
# Without rivals, a stranger is taken to come as near as one fly's wing to another's. Only a copy leads that enough.
NEAREST_STRANGER = 0.22
# With this lead the object has been found, whether or not it can be named.
PLACED = 0.15
# Among look-alikes, the fine fit seldom overturns this lead of an entry that is this close. It names only a probe that
# is nearer than `COPY`.
CLEAR, CLOSE, COPY = 0.04, 0.48, 0.38


@dataclass(frozen=True)
class Evidence:
    distance: float
    """Without any gain from the mirror image, since a mirrored pattern is another flank."""
    others: np.ndarray
    """The distances of the next `AMPLE` names, nearest first."""
    neighbour: float
    """From the nearest entry to the nearest entry of another name; infinite if there is none."""
    scrambled: float
    """From the probe with its quarters exchanged, which keeps its texture but not its layout."""
    searched: int
    """How many entries were searched for in clutter to find this one; 0 if the picture is framed like it."""

    @property
    def measurements(self) -> dict[str, float]:
        """The `score` is the lead over what a stranger would reach, by the runner-up and the entry's neighbour."""
        second = float(self.others.min(initial=LOOK_ALIKE))
        stranger = min(second, math.sqrt(second * self.neighbour), self.neighbour + BEYOND_NEIGHBOUR)
        as_copy = max(NEAREST_STRANGER - self.distance, 0)
        return {
            "score": (stranger - self.distance) / self._spread**2 if self.has_rivals else as_copy,
            "few": math.log((1 + AMPLE) / (1 + self._kin)),
            "searched": math.log10(max(self.searched, 1)),
        }

    @property
    def look_alikes(self) -> int:
        return int(np.count_nonzero(self.others < LOOK_ALIKE))

    @property
    def is_of_the_kind(self) -> bool:
        near = LOOK_ALIKE if self.look_alikes >= AMPLE / 2 else NEAR
        return self.distance < min(near * self._spread, LAYOUT * self.scrambled)

    @property
    def has_rivals(self) -> bool:
        """Whether the gallery shows how near a stranger of the probe's kind comes."""
        return self.is_of_the_kind and self.others.min(initial=self.neighbour) < LOOK_ALIKE

    @property
    def is_placed(self) -> bool:
        """Whether no other place in the picture is likely to do better."""
        return self.is_of_the_kind and self.distance < self.others.min(initial=LOOK_ALIKE) - PLACED

    @property
    def is_framed(self) -> bool:
        """Whether the probe as a whole is an object of the entry's kind."""
        return self.is_of_the_kind and not self.searched

    @property
    def is_among_its_kind(self) -> bool:
        """Whether it is framed like several entries, and is no copy of one."""
        return self.is_framed and self._kin > 1 and self.distance > COPY

    @property
    def is_ahead(self) -> bool:
        return self.distance < min(self.others.min(initial=math.inf) - CLEAR, CLOSE * self._spread)

    @property
    def _spread(self) -> float:
        return max(self.scrambled / USUAL_SCRAMBLED, 1)

    @property
    def _kin(self) -> int:
        """The look-alikes, allowing for the scatter."""
        return int(np.count_nonzero(self.others < LOOK_ALIKE * self._spread))
