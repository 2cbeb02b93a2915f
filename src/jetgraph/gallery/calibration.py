"""A threshold from the user's own pictures. Each one plays a stranger while the entries of its name are hidden."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ..engine.scene import Scene, View
from ..errors import InputError
from ..pictures import Picture, load_matchable
from ..runtime.parallel import imap
from .cache import Catalogue
from .identification import Identifier
from .store import Store

# Of a gallery's own entries, at most this many for each false accept that the rate allows are tried.
TRIALS_PER_ACCEPT = 100
# A probe this near to an entry of its name is the enrolled picture again, which would flatter the rates.
SAME_PICTURE = 0.1
# However lenient the rate, a name must not miss the default threshold by more than this.
LOWEST_THRESHOLD = -0.15

Progress = Callable[[Iterable[Any], int], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Calibration:
    """A threshold, and how the pictures that chose it fare.

    Attributes
    ----------
    threshold
        The margin above which a name is given, in units of the score. The default is 0.
    stranger_margins
        (strangers,): each picture's margin while the entries of its name were hidden, highest first.
    known_margins
        (known,): the margin of each picture whose name had another entry.
    known_ranks
        (known,): the right name's rank for those, from 1; infinite if it was not ranked.
    """

    threshold: float
    stranger_margins: np.ndarray = field(repr=False)
    known_margins: np.ndarray = field(repr=False)
    known_ranks: np.ndarray = field(repr=False)

    def false_accepts(self, threshold: float | None = None) -> float:
        """The share of strangers that get a name.

        Parameters
        ----------
        threshold
            In units of the score; by default the calibrated one.

        Returns
        -------
        float
            From 0 to 1.
        """
        return float(np.mean(self.stranger_margins > (self.threshold if threshold is None else threshold)))

    def true_accepts(self, threshold: float | None = None) -> float:
        """The share of known pictures that get the right name.

        Parameters
        ----------
        threshold
            In units of the score; by default the calibrated one.

        Returns
        -------
        float
            From 0 to 1; NaN if there were none.
        """
        is_named = self.known_margins > (self.threshold if threshold is None else threshold)
        return float(np.mean(is_named & (self.known_ranks == 1))) if len(is_named) else math.nan

    def roc(self) -> list[tuple[float, float]]:
        """The receiver operating characteristic.

        Returns
        -------
        list of tuple
            (false accepts, true accepts) at each threshold that changes the first, from the strictest.
        """
        return [
            (self.false_accepts(level), self.true_accepts(level)) for level in np.unique(self.stranger_margins)[::-1]
        ]

    def within_rank(self, rank: int) -> float:
        """The cumulative match characteristic.

        Parameters
        ----------
        rank
            From 1.

        Returns
        -------
        float
            The share of known pictures whose name has this rank or a better one; NaN if there were none.
        """
        return float(np.mean(self.known_ranks <= rank)) if len(self.known_ranks) else math.nan


def calibrate(
    store: Store, catalogue: Catalogue, rate: float, probes: Iterable[tuple[str, Picture]] | None, progress: Progress
) -> Calibration:
    if not (isinstance(rate, Real) and 0 < rate < 1):
        raise InputError(f"The rate of false accepts is {rate!r}; give a share between 0 and 1, such as 0.01.")
    entries_of = defaultdict(list)
    for index, name in enumerate(catalogue.names):
        entries_of[name].append(index)
    trials: Sequence[tuple[str, Picture | int]]
    if probes is None:
        step = math.ceil(len(catalogue) * rate / TRIALS_PER_ACCEPT) or 1
        trials = [(catalogue.names[index], index) for index in range(0, len(catalogue), step)]
    else:
        trials = list(probes)
    _check_support(sum(len(entries_of.get(name, ())) < len(catalogue) for name, _ in trials), rate)
    identifier = Identifier(store)

    def run(trial: tuple[str, Picture | int]) -> tuple[float | None, tuple[float, float] | None]:
        """The margin as a stranger, and the margin and rank as a known picture."""
        name, source = trial
        probe: Scene | View
        if isinstance(source, int):
            probe, itself = store.entries([int(catalogue.ids[source])])[0].view(), [source]
        else:
            probe, itself = Scene.of(load_matchable(source)), []
        own = entries_of.get(name, [])
        stranger = known = None
        if len(own) < len(catalogue):
            stranger = identifier.ranked(probe, catalogue, hidden=own).margin
        while known is None and len(own) > len(itself):
            ranked = identifier.ranked(probe, catalogue, hidden=itself)
            if ranked.evidence.distance < SAME_PICTURE and ranked.entry in own:
                itself.append(ranked.entry)
            else:
                ranks = (rank for rank, (other, _) in enumerate(ranked.ranking, 1) if other == name)
                known = ranked.margin, next(ranks, math.inf)
        return stranger, known

    results = list(progress(imap(run, trials), len(trials)))
    strangers = np.sort([stranger for stranger, _ in results if stranger is not None])[::-1]
    known_margins, known_ranks = np.reshape([known for _, known in results if known is not None], (-1, 2)).T
    # A new stranger passes the k-th highest of n margins with probability k / (n + 1).
    threshold = max(float(strangers[math.floor(rate * (len(strangers) + 1)) - 1]), LOWEST_THRESHOLD)
    return Calibration(threshold, strangers, known_margins, known_ranks)


def _check_support(strangers: int, rate: float) -> None:
    if rate * (strangers + 1) < 1:
        raise InputError(
            f"A rate of {rate:g} needs {math.ceil(1 / rate) - 1} pictures that can play a stranger, and there are "
            f"{strangers}; calibrate with more labelled pictures of at least two names, or ask for a higher rate."
        )
