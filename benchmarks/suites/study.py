"""A morphometric study's steps: rulers, semilandmarks, outliers, and measuring ten thousand specimens."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

import jetgraph as jg
from benchmarks.harness import Row, run_process
from jetgraph.formats import Annotation, read_shapes
from jetgraph.morphometrics.curves import diagonal, evenly
from jetgraph.morphometrics.outliers import OUTLYING, find_outliers
from jetgraph.pictures import load_pixels
from tests import rulers

CARD = (1410, 2610, 2580, 740)  # in the first fish's picture
GROUNDS = ("gravel", "coffee", "brick", "camera")


def ruler_row(title, errors):
    read = [abs(error) for error in errors if error is not None]
    return Row(f"{title}: read; worst error", f"{len(read)} of {len(errors)}; {100 * max(read, default=0):.2f}%")


def drawn_rulers():
    rng, errors, false = np.random.default_rng(0), {0: [], 0.3: []}, []
    for number, kind in enumerate(rulers.KINDS):
        ruler = jg.Ruler(rulers.scene(kind), rulers.BOX, 1.0)
        for seed, hidden in enumerate([0, 0, 0, 0, 0.3, 0.3], 1):
            size, angle = 2 ** rng.uniform(-1, 1), rng.uniform(-20, 20)
            scale = ruler.read(rulers.scene(kind, size, angle, hidden, seed, GROUNDS[seed % 4]))
            errors[hidden].append(scale and scale * size - 1)
        false.append(ruler.read(rulers.scene(None, seed=number, ground=GROUNDS[number % 4])))
    yield ruler_row("Five drawn rulers at 0.5–2 times their size", errors[0])
    yield ruler_row("The same, with 30% hidden", errors[0.3])
    yield Row("No ruler in the picture: given a scale", f"{sum(map(bool, false))} of {len(false)}")


def card_rows(fish):
    ruler, planted = jg.Ruler(fish[0].picture, CARD, fish[0].units_per_pixel), []
    scales = [ruler.read(one.picture) for one in fish]
    gaps = (f"{100 * (a / b.units_per_pixel - 1):+z.1f}%" if a else "none" for a, b in zip(scales, fish, strict=True))
    yield Row("The seven fish's colour card, against the clicks", ", ".join(gaps))
    for one, scale, size in zip(fish, scales, (0.37, 0.5, 0.625, 0.75, 0.875, 1.125, 0.25), strict=True):
        with Image.open(one.picture) as picture:
            resized = picture.resize(np.multiply(picture.size, size).round().astype(int).tolist())
            read = ruler.read(resized)
            planted.append(read and scale and read / scale * resized.width / picture.width - 1)
    yield ruler_row("The same pictures, resized by 0.25–1.125", planted)
    bare = [ruler.read(load_pixels(one.picture)[:1700]) for one in fish[:3]]
    yield Row("Their upper halves, without the card: given a scale", f"{sum(map(bool, bare))} of {len(bare)}")


def curve_rows(title, specimens):
    """How far ten semilandmarks a curve lie from the true curve, in % of the landmarks' diagonal."""
    errors = []
    for example in specimens[:: len(specimens) // 3][:3]:
        model, tracer, spaced = jg.Model(example), jg.CurveTracer([example]), jg.Semilandmarks([example], 10)
        for one in (one for one in specimens if one is not example):
            if (match := model.match(one.picture)).found:
                trees, size = [KDTree(evenly(curve, 3000)) for curve in one.curves], diagonal(one.landmarks)
                both = (
                    spaced.add(m).landmarks[len(one.landmarks) :] for m in (tracer.trace(one.picture, match), match)
                )
                gaps = [[t.query(p)[0].mean() for t, p in zip(trees, b.reshape(-1, 10, 2), strict=True)] for b in both]
                errors.append(100 * np.array(gaps) / size)
    traced, carried = (", ".join(f"{error:.2f}" for error in row) for row in np.mean(errors, axis=0))
    yield Row(
        f"{title}: semilandmarks' distance from the curve, {len(errors)} matches", traced, f"Warp alone {carried}"
    )


def outlier_rows(data):
    rng = np.random.default_rng(0)
    for name in "wings", "snails", "imm", "trilobites":
        shapes, caught = np.array([one.landmarks for one in read_shapes(data / name / "points.csv")]), []
        for _ in range(10):
            spoilt, rows = shapes.copy(), rng.choice(len(shapes), len(shapes) // 15, replace=False)
            pairs = [rng.choice(shapes.shape[1], 2, replace=False) for _ in rows]
            for row, pair in zip(rows, pairs, strict=True):
                spoilt[row, pair] = shapes[row, pair[::-1]]
            found = find_outliers(spoilt)
            caught += [
                found.scores[r] >= OUTLYING and found.landmarks[r] in p for r, p in zip(rows, pairs, strict=True)
            ]
        alarms = np.mean(find_outliers(shapes).scores >= OUTLYING)
        yield Row(
            f"{name}: swapped pairs flagged and blamed; outliers as marked", f"{np.mean(caught):.0%}; {alarms:.0%}"
        )


def large_files(folder):
    rng, turn = np.random.default_rng(0), np.linspace(0, 6.2, 100)
    shapes = np.column_stack([600 + 400 * np.cos(turn), 400 + 200 * np.sin(turn)]) + rng.normal(0, 3, (10_000, 100, 2))
    with (folder / "TPS.tps").open("w") as tps, (folder / "long CSV.csv").open("w") as long:
        long.write("image,landmark,x,y,confidence,manual,reliability,units_per_pixel,accepted\n")
        for n, points in enumerate(shapes.round(4).tolist()):
            tps.write("LM=100\n" + "".join(f"{x} {y}\n" for x, y in points) + f"IMAGE={n}.jpg\nSCALE=0.01\n")
            rows = (
                f"wings/{n}.jpg,{k},{x},{y},{x % 1:.4f},FALSE,0.9,0.01,FALSE\n" for k, (x, y) in enumerate(points, 1)
            )
            long.writelines(rows)
    specimens = (Annotation(Path(f"{n}.jpg"), points) for n, points in enumerate(shapes))
    jg.write_landmarks(folder / "wide CSV.csv", specimens, "csv-wide")
    for file in sorted(folder.iterdir()):
        call = [sys.executable, "-m", "jetgraph", "measure", file, "-o", folder / "out.csv", "--force"]
        seconds, peak = min(run_process(call) for _ in range(2))
        yield Row(f"`measure`, 10,000 specimens of 100 points in {file.stem}", f"{seconds:.1f} s and {peak:.0f} MB")


def run(data):
    fish = jg.read_examples(data / "formats/stereomorph/shapes")
    yield from card_rows(fish)
    yield from drawn_rulers()
    yield from curve_rows("Fish's back before and behind the fin, gill cover", fish)
    fixed, faces = [0, 12, 13, 17, 21, 25, 39, 43, 47, 57], jg.read_examples(data / "imm/points.csv")[::18]
    faces = [jg.Example(f.picture, f.landmarks[fixed], curves=[f.landmarks[:13], f.landmarks[39:44]]) for f in faces]
    yield from curve_rows("imm's jaw, upper lip", faces)
    yield from outlier_rows(data)
    with tempfile.TemporaryDirectory() as name:
        yield from large_files(Path(name))
