"""What the decision is fitted to. For each question, a function yields (set, work) pairs.

Each piece of work returns cases: a match's measurements, and whether it is right.
"""

from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from PIL import Image

import jetgraph as jg
from jetgraph.engine.scene import Scene
from jetgraph.example import MIN_OBJECT_SIDE

from . import planting
from .identity_sets import THINGS
from .jobs import finding, landmarks, parts, strangers, tracking
from .landmark_sets import MarkedSet
from .part_sets import mean_iou, picture_paths
from .trials import Protocol, Trial, overlap, read_picture, sample

# A warped mask that overlaps the true one by this much has found the object.
OVERLAP = 0.6
# Likewise a tracker's box.
ON = 0.3
# Landmarks are right below this error, in % of their diagonal. Few that are likely to be so are over 10% off.
PLACED = 4.0
# Labels are right if their IoU passes a bar. With several, the probability also ranks good labels among themselves.
BARS = 0.45, 0.55, 0.65, 0.75, 0.85
# Sets that show one kind of thing, so that neither's pictures lack the other's object.
KINDS = ({"imm", "fasseg"}, {"cells", "smears"}, {"mouse-field", "mouse-reach"})
# These have a hand, and their mirror images are the wrong object.
HANDED = ("wings", "snails")


def _rounds(job, data, protocol, sampled):
    return (list(group) for _, group in groupby(job.trials(data, protocol, sampled), lambda trial: id(trial.examples)))


def _is_placed(match, trial):
    if trial.examples[0].parts is None:
        return landmarks.judge(match, trial)["guess_error"] < landmarks.FAR_OFF
    parts, truth = trial.examples[0].parts, trial.truth[::4, ::4] > 0
    x, y = np.rint(match.warp.inverse(4.0 * np.indices(truth.shape)[::-1].transpose(1, 2, 0))).astype(int).T
    warped = (np.pad(parts, 1)[y.clip(-1, len(parts)) + 1, x.clip(-1, parts.shape[1]) + 1] > 0).T
    return (warped & truth).sum() > OVERLAP * (warped | truth).sum()


def _reduced(picture, truth, factor):
    """A picture with its points or labels, at a share of its size."""
    size = np.maximum(np.rint(np.multiply(picture.shape[1::-1], factor)).astype(int), 8)
    small = np.array(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))
    if truth.dtype.kind == "f":
        return small, (truth + 0.5) * size / picture.shape[1::-1] - 0.5
    return small, np.array(Image.fromarray(truth).resize(size, Image.Resampling.NEAREST))


def _example(picture, truth):
    return jg.Example(picture, **{"landmarks" if truth.dtype.kind == "f" else "parts": truth})


def alike(data, sampled, features="jets"):
    """Random examples of the landmark and part sets, a third of them small, against their own sets and the others."""
    marked = {
        name: [(trial.picture, trial.truth) for trial in next(_rounds(job, data, Protocol(name, "one"), False))]
        for job in (landmarks, parts)
        for name in job.SETS
    }

    def work(name, number):
        rng, count = np.random.default_rng([number, *name.encode()]), 3 if number % 4 == 3 else 1
        others = [one for one in marked if one != name and not any({one, name} <= kind for kind in KINDS)]
        pool = marked[name]
        pairs = [pool[n] for n in rng.permutation(len(pool))[: count + 3]] + [
            marked[one][number % 6] for one in rng.choice(others, 1)
        ]
        if number % 3 == 2:
            factor = min(1, rng.uniform(30, 80) / np.sqrt(np.prod(_example(*pairs[0]).locate(pairs[0][0])[0][2:])))
            pairs = [_reduced(*pair, factor) for pair in pairs]
        examples, tests = tuple(_example(*pair) for pair in pairs[:count]), pairs[count:-1]
        if name in landmarks.SETS:
            pose = 0.7 * 2 ** rng.random(), rng.uniform(-np.pi, np.pi) * rng.choice([0.15, 1])
            tests[0] = landmarks.turned(*tests[0], *pose)
        model = jg.Model(examples, features=features)
        for picture, truth in tests:
            yield (match := model.match(picture)).measurements, _is_placed(match, Trial("", examples, picture, truth))
        for picture in [pairs[-1][0], *[tests[-1][0][:, ::-1]] * (name in HANDED)]:
            yield model.match(picture).measurements, False

    return [(name, partial(work, name, number)) for name in marked for number in range(12 if sampled else 36)]


def placed(data, sampled, features="jets"):
    """The landmark sets from one random example, plain and adapted, and from five. Only what is found is a case."""

    def work(name, number):
        marked, rng = MarkedSet.read(data, name), np.random.default_rng([number, *name.encode()])
        usable = [n for n, points in enumerate(marked.points) if np.nanmin(points) >= 0]
        numbers = rng.permutation(usable)[: 5 if number % 4 == 3 else 1].tolist()
        tests = sample(marked.others(numbers), 15, number)
        unmarked = tuple(marked.pictures[n] for n in tests if number % 4 == 2)
        examples = marked.examples(numbers)
        place = landmarks.prepare(Trial("", examples, None, None, unmarked=unmarked, settings={"features": features}))
        for trial in (Trial("", examples, marked.pictures[n], marked.points[n]) for n in tests):
            if (match := place(trial.picture)).found:
                yield match.measurements, landmarks.judge(match, trial)["error"] < PLACED
        mirrored = [place(marked.pictures[n][:, ::-1]) for n in tests[:5] if name in HANDED]
        yield from ((match.measurements, False) for match in mirrored if match.found)

    return [(name, partial(work, name, number)) for name in landmarks.SETS for number in range(8 if sampled else 16)]


def labels(data, sampled, features="jets"):
    """The part sets from one example, from five, and adapted. Each picture is a case for each of the `BARS`."""

    def work(trials):
        label = parts.prepare(replace(trials[0], settings={"features": features}))
        for trial in trials:
            result = label(trial.picture)
            yield from ((result.measurements, mean_iou(result.parts, trial.truth) > bar) for bar in BARS)

    protocols = (Protocol(name, variant) for name in parts.SETS for variant in parts.VARIANTS)
    return [(one.set, partial(work, trials)) for one in protocols for trials in _rounds(parts, data, one, sampled)]


def _planted(make, seed):
    """In every third, the patch is absent."""
    case = make(seed)
    truth = [finding.Instance(case.centre, max(2, 0.1 * case.scale * min(case.box[2:])))] * bool(seed // 2 % 3)
    return Trial("", (jg.Example(case.example, box=case.box),), case.picture if truth else case.stranger, truth)


def _button(seed):
    example, screen, centres = planting.buttons(seed)
    return Trial("", (jg.Example(example),), screen, [finding.Instance(centre, 10) for centre in centres])


def _individual(data, seed):
    paths = picture_paths(data, strangers.INDIVIDUALS[seed % 3])
    first, second = map(read_picture, np.random.default_rng(seed).choice(paths, 2, replace=False))
    return Trial("", (jg.Example(first),), second, [])


def made_trials(data):
    """For each kind of trial that is made up, a function of a seed."""
    return {
        "planted": partial(_planted, planting.trial),
        "degraded": partial(_planted, planting.degraded),
        "covered": partial(_planted, planting.covered),
        "small": partial(_planted, partial(planting.trial, sides=(20, 48))),
        "tiny": partial(_planted, partial(planting.trial, sides=(10, 20))),
        "buttons": _button,
        "individuals": partial(_individual, data),
    }


def same(data, sampled):
    """The finding sets, patches planted in several ways, buttons, and other individuals of an example's kind."""

    def work(make):
        trial = make()
        # Every place whose pixels were compared: a result holds only the winner, which would hide most wrong ones.
        graph, scene = trial.model()._graph(False, "match"), Scene.of(trial.picture)
        places = graph._matching(scene, angle=trial.options.get("angle")).detections("all" in trial.options)
        matches = [graph._described(scene, one) for one in places if "blemish" in one.measurements]
        for match, verdict in zip(matches, finding.judge(matches, trial)["verdicts"], strict=True):
            if verdict != "optional":
                yield match.measurements, verdict in ("right", "missed")

    for protocol in finding.protocols(data):
        yield from (
            (protocol.set, partial(work, lambda trial=trial: trial)) for trial in finding.trials(data, protocol)
        )
    for name, make in made_trials(data).items():
        yield from ((name, partial(work, partial(make, seed))) for seed in range(1000, 1050 if sampled else 1150))


def gallery(question, data, sampled):
    """The strangers' protocol in its sample, and the individuals as another camera would show them."""

    def work(name, trials, seed):
        rng, gallery, examples = np.random.default_rng(seed), jg.Gallery(), trials[0].examples
        gallery.enroll_many(examples)
        probes = [(trial.truth, trial.picture) for trial in trials if not sampled or rng.random() < 0.4]
        if name in strangers.INDIVIDUALS and question == "detail":
            probes += [(truth, planting.retaken(example.picture, rng)) for truth, example in examples[:2]]
        for truth, picture in probes:
            # An answer holds only the way of ranking that won, which would flatter each.
            rankings = gallery._identifier.rankings(Scene.of(picture), gallery._store.current()[0])
            asked = next((one for one in rankings if one.question == question), None)
            if asked and (question == "detail" or asked.evidence.has_rivals):
                yield asked.measurements, asked.ranking[0][0] == truth

    for protocol in strangers.protocols(data):
        if question == "identity" and protocol.set in THINGS:
            continue  # signatures seldom place them, so that the few cases would be right or wrong by chance
        for seed, trials in enumerate(_rounds(strangers, data, protocol, True)):
            yield protocol.set, partial(work, protocol.set, trials, seed)


def track(data, sampled):
    """The clips' frames that are not lost: as they are, and at twice the speed from either end."""

    def work(protocol):
        (trial,) = tracking.trials(data, protocol, sampled)
        for order in np.s_[:], np.s_[1::2], np.s_[::-2]:
            frames, truth = trial.picture[order], trial.truth[order]
            matches = jg.Model(
                jg.Example(frames[0], box=(*truth[0, :2], *truth[0, 2:].clip(MIN_OBJECT_SIDE + 1)))
            ).track(frames)
            yield from (
                (m.measurements, overlap(m.box, box) >= ON) for m, box in zip(matches, truth, strict=True) if m.found
            )

    return ((protocol.set, partial(work, protocol)) for protocol in tracking.protocols(data))


WITH_PATCHES = {"patches": alike, "patch_landmarks": placed, "patch_labels": labels}
CASES = {"alike": alike, "landmarks": placed, "labels": labels, "same": same, "track": track}
CASES |= {name: partial(cases, features="dinov2") for name, cases in WITH_PATCHES.items()}
CASES |= {question: partial(gallery, question) for question in ("identity", "detail")}
