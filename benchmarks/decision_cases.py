"""What the decision is fitted to. For each question, a function yields (set, work) pairs.

Each piece of work returns cases: a match's measurements, and whether it is right.
"""

from functools import cache, partial
from itertools import groupby

import numpy as np

import jetgraph as jg

from . import planting
from .jobs import finding, identity, landmarks, parts, strangers
from .part_sets import picture_paths
from .trials import Protocol, Trial, read_picture

# A warped mask that overlaps the true one by this much has found the object.
OVERLAP = 0.6
# Sets that show one kind of thing, so that neither's pictures lack the other's object.
KINDS = ({"imm", "fasseg"}, {"cells", "smears"}, {"mouse-field", "mouse-reach"})
# These have a hand, and their mirror images are the wrong object.
HANDED = ("wings", "snails")


def _rounds(job, data, protocol, quick):
    return (list(group) for _, group in groupby(job.trials(data, protocol, quick), lambda trial: id(trial.examples)))


def _is_placed(match, trial):
    if trial.examples[0].parts is None:
        return landmarks.judge(match, trial)["guess_error"] < landmarks.FAR_OFF
    parts, truth = trial.examples[0].parts, trial.truth[::4, ::4] > 0
    x, y = np.rint(match.warp.inverse(4.0 * np.indices(truth.shape)[::-1].transpose(1, 2, 0))).astype(int).T
    warped = (np.pad(parts, 1)[y.clip(-1, len(parts)) + 1, x.clip(-1, parts.shape[1]) + 1] > 0).T
    return (warped & truth).sum() > OVERLAP * (warped | truth).sum()


def alike(data, quick):
    """The landmark and part sets, some pictures turned or mirrored, and pictures of other sets."""
    pools = {name: picture_paths(data, name) for name in (*landmarks.SETS, *parts.SETS)}

    def work(name, trials, seed):
        rng, model = np.random.default_rng(seed), trials[0].model()
        others = [one for one in pools if one != name and not any({one, name} <= kind for kind in KINDS)]
        for number, trial in enumerate(trials):
            yield (match := model.match(trial.picture)).measurements, _is_placed(match, trial)
            if number % 4 == 0:
                yield model.match(read_picture(rng.choice(pools[rng.choice(others)]))).measurements, False
            if number % 4 == 1 and name in HANDED:
                yield model.match(trial.picture[:, ::-1]).measurements, False
            if number % 4 == 2 and name in landmarks.SETS:
                pose = 0.6 * 2.8 ** rng.random(), rng.uniform(-np.pi, np.pi) * rng.choice([0.15, 1])
                moved = Trial("", trial.examples, *landmarks.turned(trial.picture, trial.truth, *pose))
                yield (match := model.match(moved.picture)).measurements, _is_placed(match, moved)

    for job in landmarks, parts:
        for protocol in job.protocols(data, quick):
            if protocol.variant in ("one", "five"):
                for seed, trials in enumerate(_rounds(job, data, protocol, quick)):
                    yield protocol.set, partial(work, protocol.set, trials, [seed, *str(protocol).encode()])


def same(data, quick):
    """The finding sets, planted and degraded patches, buttons, and other individuals of an example's kind."""

    def work(make):
        trial = make()
        matches = finding.prepare(trial)(trial.picture)
        matches = [*matches, *getattr(matches, "look_alikes", ())]
        for match, verdict in zip(matches, finding.judge(matches, trial)["verdicts"], strict=True):
            if verdict != "optional" and not (verdict == "missed" and match.measurements["hidden"] > 0.1):
                yield match.measurements, verdict in ("right", "missed")

    def planted(make, seed):
        case = make(seed)
        truth = [finding.Instance(case.centre, 0.1 * case.scale * min(case.box[2:]))] * bool(seed % 5)
        return Trial("", (jg.Example(case.example, box=case.box),), case.picture if truth else case.stranger, truth)

    def button(seed):
        example, screen, centres = planting.buttons(seed)
        return Trial("", (jg.Example(example),), screen, [finding.Instance(centre, 10) for centre in centres])

    def individual(name, seed):
        first, second = map(read_picture, np.random.default_rng(seed).choice(picture_paths(data, name), 2, replace=False))
        return Trial("", (jg.Example(first),), second, [])

    for protocol in finding.protocols(data):
        yield from ((protocol.set, partial(work, lambda trial=trial: trial)) for trial in finding.trials(data, protocol, quick))
    for seed in range(1000, 1040 if quick else 1120):
        yield "planted", partial(work, partial(planted, planting.trial, seed))
        yield "degraded", partial(work, partial(planted, planting.degraded, seed))
        if seed % 3 != 2:
            yield "buttons", partial(work, partial(button, seed))
        if seed % 2:
            yield "individuals", partial(work, partial(individual, strangers.INDIVIDUALS[seed % 3], seed))


def gallery(data, quick):
    """The identity sets, and their strangers in the quick form's samples."""

    def work(trials):
        identify = identity.prepare(trials[0])
        for trial in trials:
            answer = identify(trial.picture)
            yield answer.match.measurements, answer.ranking[0][0] == trial.truth

    for job in identity, strangers:
        for protocol in job.protocols(data):
            yield from ((protocol.set, partial(work, trials)) for trials in _rounds(job, data, protocol, True))


CASES = {"alike": alike, "same": same, "identity": gallery}
