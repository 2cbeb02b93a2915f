"""Who set a specimen's points, and whether a person has accepted them."""

from dataclasses import dataclass, replace

import numpy as np

# A match is confident from this reliability on. Below it, it is more likely wrong than right.
RELIABLE = 0.5


@dataclass(frozen=True, eq=False)
class Provenance:
    """Where a specimen's marks come from. Marks that have no provenance are a person's, and accepted.

    Parameters
    ----------
    manual
        N booleans: the landmarks that a person set, or marked as missing. A program placed the others.
    accepted
        Whether a person vouches for all the marks, placed ones included. Only then is the specimen an example.
    confidence
        N numbers from 0 to 1, NaN where unknown.
    reliability
        From 0 to 1, of the match that placed the points.
    manual_curves
        Whether a person drew the curves.
    """

    manual: np.ndarray
    accepted: bool = False
    confidence: np.ndarray | None = None
    reliability: float | None = None
    manual_curves: bool = False

    @classmethod
    def by_hand(cls, landmarks: np.ndarray) -> Provenance:
        """For marks that a person set.

        Parameters
        ----------
        landmarks
            N×2, NaN where missing.

        Returns
        -------
        Provenance
            Accepted, with every point manual.
        """
        return cls(np.ones(len(landmarks), bool), True, landmarks[:, 0] * 0 + 1, 1.0, True)

    @property
    def is_doubtful(self) -> bool:
        """Whether some marks are more likely wrong than right."""
        is_settled = self.accepted or (len(self.manual) > 0 and self.manual.all())
        return not is_settled and self.reliability is not None and self.reliability < RELIABLE

    def reordered(self, order: list[int]) -> Provenance:
        """For the same landmarks in another order.

        Parameters
        ----------
        order
            Each one's former index. −1 stands for a new one that is missing.

        Returns
        -------
        Provenance
        """
        confidence = None if self.confidence is None else np.append(self.confidence, np.nan)[order]
        return replace(self, manual=np.append(self.manual, False)[order], confidence=confidence)
