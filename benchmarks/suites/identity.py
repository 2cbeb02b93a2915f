"""First rank and time on four sets, and the default decision on strangers."""

import numpy as np

from jetgraph.runtime.parallel import imap

from ..harness import Row, time_row, timed
from ..identity_sets import SETS, gallery_of, rounds
from ..lbph import Lbph


def run(data):
    for name in SETS:
        yield from first_rank(name, rounds(data, name))
    for name in ("orl", "caltech"):
        for size in (1, 3, 20):
            named, accepted = strangers(rounds(data, name)[0], size)
            yield Row(f"{name}, groups of {size}: known pictures named rightly", f"{named:.1%}")
            yield Row(f"{name}, groups of {size}: strangers given a name", f"{accepted:.2%}", "LBPH names everybody")


def first_rank(name, all_rounds):
    ours, theirs, our_times, their_times = [], [], [], []
    for one in all_rounds:
        truth, probes = zip(*one.probes, strict=True)
        answers, our_time = timed(gallery_of(one.entries).identify, probes)
        guesses, their_time = timed(Lbph(one.entries).name, probes)
        ours += [answer.ranking[0][0] == right for answer, right in zip(answers, truth, strict=True)]
        theirs += [guess == right for guess, right in zip(guesses, truth, strict=True)]
        our_times.append(our_time)
        their_times.append(their_time)
    peer = "cascade + LBPH" if name == "caltech" else "LBPH"
    yield Row(f"{name}: first rank right", f"{np.mean(ours):.1%}", f"{peer} {np.mean(theirs):.1%}")
    measure = f"{name}: `identify`, {len(all_rounds[0].entries)} entries"
    yield time_row(measure, np.median(our_times), peer, np.median(their_times))


def strangers(one, size):
    """Of consecutive groups: the share of their other pictures named rightly, and of everybody else's named at all."""
    pictures = [(name, grey, True) for name, grey, _ in one.entries] + [
        (name, grey, False) for name, grey in one.probes
    ]
    named, accepted = [], []
    for first in range(0, len(one.entries) - size + 1, size):
        gallery = gallery_of(one.entries[first : first + size])
        members = set(gallery.names)
        trials = [(name, grey) for name, grey, is_first in pictures if not (is_first and name in members)]
        answers = imap(gallery.identify, [grey for _, grey in trials])
        for (name, _), answer in zip(trials, answers, strict=True):
            if name in members:
                named.append(answer.name == name)
            else:
                accepted.append(answer.name is not None)
    return np.mean(named), np.mean(accepted)
