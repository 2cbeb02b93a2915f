"""What the scoreboard's landmarks leave out: shape variance, fifty examples, large pictures and refusals."""

from itertools import groupby, product

import numpy as np

from benchmarks.harness import Row, timed
from benchmarks.jobs import landmarks
from benchmarks.landmark_sets import MarkedSet, error
from benchmarks.measuring import run_trials
from benchmarks.peers import peer_of
from benchmarks.trials import RELIABLE, Protocol, column, read_picture
from jetgraph.shapes import component_correlations, shape_variance

FAR_OFF = 5.0  # in % of the diagonal


def judge(match, trial):
    return landmarks.judge(match, trial) | {"points": match.landmarks, "truth": trial.truth, "model": trial.examples}


def variance_ratio(judgements):
    """Predicted over true, and the first components' correlations, where found: the means over the rounds."""
    ratios, correlations = [], []
    for _, group in groupby(judgements, lambda one: one["model"]):
        shapes, truths = zip(*((one["points"], one["truth"]) for one in group if one["found"]), strict=True)
        ratios.append(shape_variance(shapes) / shape_variance(truths))
        correlations.append(component_correlations(np.array(shapes), np.array(truths)))
    return f"{np.mean(ratios):.2f}; " + ", ".join(f"{value:.2f}" for value in np.mean(correlations, axis=0))


def separation(judgements):
    """The area under the ROC curve for reliability as a sign of pictures that are far off, and their number."""
    bad, trust = column(judgements, "error") > FAR_OFF, column(judgements, "reliability")
    area = (1 + np.sign(trust[~bad] - trust[bad][:, None]).mean()) / 2 if bad.any() else np.nan
    return f"{area:.2f} ({bad.sum()} of {len(bad)} are)"


def shape_rows(data):
    judgements = {"wings": [], "imm": [], "snails": [], "leaves": []}
    for name, variant in product(judgements, landmarks.VARIANTS):
        protocol = Protocol(name, variant)
        trials, peer = list(landmarks.trials(data, protocol)), peer_of("landmarks", protocol)
        ours = run_trials(landmarks.prepare, judge, trials, parallel=True)
        theirs = peer and f"{peer.name} {variance_ratio(run_trials(peer.prepare, judge, trials, parallel=True))}"
        judgements[name] += ours
        title = f"{protocol}: predicted over true shape variance; correlation on three components"
        yield Row(title, variance_ratio(ours), theirs or "")
    for names in ["imm"], ["snails"], ["imm", "snails"]:
        chosen = [one for name in names for one in judgements[name]]
        yield Row(f"{' and '.join(names)}: reliability singles out errors above 5%, AUC", separation(chosen))


def full_size_row(data, snails):
    files = sorted((data / "snails" / "full-size").iterdir())
    reduced = [snails.pictures[snails.files.index(f"images/{file.name}")] for file in files]
    model = snails.model(snails.rounds(1)[1])
    full_ms = timed(model.match, [read_picture(file) for file in files] * 3)[1]
    reduced_ms = timed(model.match, reduced * 3)[1]
    return Row(
        "Time a snail at full size; reduced", f"{full_ms:.3g} ms; {reduced_ms:.3g} ms ({full_ms / reduced_ms:.1f}×)"
    )


def refusal_rows(sets):
    """What must never be a confident match."""
    for marked in sets["wings"], sets["snails"]:
        model, pictures = marked.model([0]), marked.pictures[1::6]
        absent = [other.pictures[n] for other in sets.values() if other is not marked for n in range(5, 55, 10)]
        pairs = [np.hstack([picture, picture]) for picture in pictures]
        for name, matches in {
            "absent": map(model.match, absent),
            "mirrored": (model.match(picture[:, ::-1]) for picture in pictures),
            "outside the given angles": (model.match(picture[::-1, ::-1], angle=(-30, 30)) for picture in pictures),
            "two specimens": map(model.match, pairs),
        }.items():
            confident = [match.found and match.reliability >= RELIABLE for match in matches]
            yield Row(f"{marked.name}, {name}: confident matches", f"{sum(confident)} of {len(confident)}")


def run(data):
    sets = {name: MarkedSet.read(data, name) for name in ("wings", "imm", "snails")}
    yield from shape_rows(data)
    wings = sets["wings"]
    matches, milliseconds = timed(wings.model(range(50)).match, wings.pictures[50:])
    errors = [error(match.landmarks, true, match.found) for match, true in zip(matches, wings.points[50:], strict=True)]
    yield Row("wings, 50 examples: error on the other 8; time", f"{np.mean(errors):.3f}; {milliseconds:.3g} ms")
    yield full_size_row(data, sets["snails"])
    yield from refusal_rows(sets)
