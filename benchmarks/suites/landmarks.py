"""Landmarks from one example and from five, beside affine ECC alignment followed by DIS optical flow."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from skimage import transform

from benchmarks.harness import Row, time_row, timed
from benchmarks.landmark_sets import MarkedSet, error
from benchmarks.registration import carry_points
from jetgraph.checking import shape_variance
from jetgraph.results import RELIABLE

FAR_OFF = 5.0  # in % of the diagonal


@dataclass
class Tally:
    """One method's outcome over the rounds of a protocol."""

    errors: list = field(default_factory=list)
    reliabilities: list = field(default_factory=list)
    variance_ratios: list = field(default_factory=list)
    times: list = field(default_factory=list)

    def add(self, shapes, truths, found, milliseconds):
        self.errors += map(error, shapes, truths, found)
        self.variance_ratios.append(shape_variance(np.array(shapes)[found]) / shape_variance(np.array(truths)[found]))
        self.times.append(milliseconds)


def compare(marked, count, change=None, **search):
    """Our tally and the peer's. `change` makes each test picture and its points from the set's."""
    ours, peer = Tally(), Tally()
    for examples in marked.rounds(count):
        tests = [(marked.pictures[n], marked.points[n]) for n in marked.others(examples)]
        pictures, truths = zip(*(change(*test) if change else test for test in tests), strict=True)
        model = marked.model(examples)
        matches, milliseconds = timed(lambda picture, model=model: model.match(picture, **search), pictures)
        ours.add([match.landmarks for match in matches], truths, [match.found for match in matches], milliseconds)
        ours.reliabilities += [match.reliability for match in matches]

        def register(picture, examples=examples):
            return np.median([carry_points(marked.pictures[n], picture, marked.points[n]) for n in examples], axis=0)

        shapes, milliseconds = timed(register, pictures)
        peer.add(shapes, truths, [True] * len(shapes), milliseconds)
    return ours, peer


def turner(seed):
    rng = np.random.default_rng(seed)

    def turn(picture, points):
        move = transform.SimilarityTransform(scale=0.7 * 2 ** rng.random(), rotation=rng.uniform(-np.pi, np.pi))
        height, width = picture.shape
        corners = move([(0, 0), (width, 0), (0, height), (width, height)])
        move += transform.SimilarityTransform(translation=-corners.min(axis=0))
        shape = np.ceil(np.ptp(corners, axis=0))[::-1].astype(int)
        turned = transform.warp(picture, move.inverse, output_shape=shape, mode="edge", preserve_range=True)
        return np.rint(turned).astype(np.uint8), move(points)

    return turn


def separation(tallies):
    """The area under the ROC curve for reliability as a sign of pictures that are far off, and their number."""
    bad = np.concatenate([tally.errors for tally in tallies]) > FAR_OFF
    trust = np.concatenate([tally.reliabilities for tally in tallies])
    area = (1 + np.sign(trust[~bad] - trust[bad][:, None]).mean()) / 2 if bad.any() else np.nan
    return f"{area:.2f} ({bad.sum()} of {len(bad)} are)"


def full_size_row(data, snails):
    files = sorted((data / "snails" / "full-size").iterdir())
    reduced = [snails.pictures[snails.files.index(f"images/{file.name}")] for file in files]
    model = snails.model(snails.rounds(1)[1])
    full_ms = timed(model.match, [np.array(Image.open(file)) for file in files] * 3)[1]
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
    tallies = {}
    for marked in sets.values():
        for count in 1, 5:
            ours, peer = compare(marked, count)
            tallies[marked.name, count], name = ours, f"{marked.name}, {count} example{'s' * (count > 1)}"
            yield Row(f"{name}: error, % of the diagonal", f"{np.mean(ours.errors):.3f}", f"{np.mean(peer.errors):.3f}")
            yield Row(
                f"{name}: predicted over true shape variance",
                *(f"{np.mean(tally.variance_ratios):.2f}" for tally in (ours, peer)),
            )
            yield time_row(f"{name}: time", np.median(ours.times), "ECC + DIS", np.median(peer.times))
    ours, peer = compare(sets["wings"], 1, turner(0), angle=(-180, 180))
    yield Row("wings, 1 example, turned: error", f"{np.mean(ours.errors):.3f}", f"{np.mean(peer.errors):.3f}")
    for names in ["imm"], ["snails"], ["imm", "snails"]:
        chosen = [tally for (name, _), tally in tallies.items() if name in names]
        yield Row(f"{' and '.join(names)}: reliability singles out errors above 5%, AUC", separation(chosen))
    wings = sets["wings"]
    matches, milliseconds = timed(wings.model(range(50)).match, wings.pictures[50:])
    errors = [error(match.landmarks, true, match.found) for match, true in zip(matches, wings.points[50:], strict=True)]
    yield Row("wings, 50 examples: error on the other 8; time", f"{np.mean(errors):.3f}; {milliseconds:.3g} ms")
    yield full_size_row(data, sets["snails"])
    yield from refusal_rows(sets)
