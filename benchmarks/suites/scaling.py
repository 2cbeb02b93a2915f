"""Every job through the API and the command: 128 px and 24 megapixels, 1 and 50 examples, 1 to 1,000 pictures."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import jetgraph as jg
from jetgraph.pictures import find_pictures, load_pixels

from ..harness import Row, timed
from ..identity_sets import gallery_of
from ..portraits import BOX, FOLDER_SIZES, jetgraph, write_pictures

# The eyes, the nose, the mouth's corners and the chin in face.jpg.
POINTS = [(52, 50), (73, 51.5), (62, 62.5), (52.5, 70), (71, 71.5), (61.5, 86)]
MANY = 50


def run(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pictures(folder)
        one, many = examples(folder)
        yield from through_the_api(folder, one, many)
        yield from through_the_command(folder, one, many)


def examples(folder):
    """One example with landmarks and parts, and fifty that it marked."""
    mask = Image.new("L", (128, 128))
    ImageDraw.Draw(mask).ellipse((40, 36, 86, 88), 1)
    ImageDraw.Draw(mask).ellipse((52, 68, 72, 77), 2)
    mask.save(folder / "mask.png")
    one = jg.Example(folder / "face.jpg", POINTS, parts=folder / "mask.png")
    model, paths = jg.Model(one), find_pictures(folder / str(FOLDER_SIZES[0]))[-MANY:]
    labellings = zip(paths, map(model.label, paths), strict=True)
    return [one], [jg.Example(path, marked.match.landmarks, parts=marked.parts) for path, marked in labellings]


def entries(some):
    boxes = (example.locate(load_pixels(example.picture))[0] for example in some)
    return [("astronaut", example.picture, box) for example, box in zip(some, boxes, strict=True)]


def through_the_api(folder, one, many):
    small = [load_pixels(path) for path in find_pictures(folder / str(FOLDER_SIZES[0]))[:20]]
    large = [load_pixels(folder / "large.jpg")]
    for some in one, many:
        model, gallery = jg.Model(some), gallery_of(entries(some))
        for job in model.match, model.find_all, model.label, gallery.identify:
            times = "; ".join(f"{timed(job, pictures)[1]:.0f} ms" for pictures in (small, large))
            yield Row(f"`{job.__name__}`, {len(some)} example(s): 128 px; 24 megapixels", times)
    for label, frames in ("128 px", small[:1] * 20), ("24 megapixels", large * 4):
        box = (30, 20, 64, 72) if label == "128 px" else (3400, 1100, 1300, 1460)
        model = jg.Model(jg.Example(frames[0], box=box))
        milliseconds = timed(lambda frames, model=model: list(model.track(frames)), [frames])[1] / len(frames)
        yield Row(f"`track`, a frame of {label}", f"{milliseconds:.0f} ms")


def through_the_command(folder, one, many):
    for some in one, many:
        jg.write_landmarks(folder / f"{len(some)}.csv", [jg.Example(e.picture, e.landmarks) for e in some])
        gallery_of(entries(some), folder / f"{len(some)}.db").close()
    calls = {
        "`landmarks`, 1 example": lambda path, out: ("landmarks", folder / "1.csv", path, "-o", f"{out}.csv"),
        "`landmarks`, 50 examples": lambda path, out: ("landmarks", folder / "50.csv", path, "-o", f"{out}.csv"),
        "`label`": lambda path, out: ("label", folder / "face.jpg", folder / "mask.png", path, "-o", out),
        "`enroll`": lambda path, out: ("enroll", f"{out}.db", path),
        "`identify`, 50 entries": lambda path, out: ("identify", folder / "50.db", path),
        "`compare`": lambda path, out: ("compare", folder / "face.jpg", path, "-o", f"{out}.csv"),
    }
    inputs = ["100/0.jpg", *map(str, FOLDER_SIZES), "large.jpg"]
    heading = f"1, {FOLDER_SIZES[0]} and {FOLDER_SIZES[1]:,} pictures of 128 px; one of 24 megapixels"
    for number, (label, call) in enumerate(calls.items()):
        outs = (folder / f"out-{number}-{turn}" for turn in range(len(inputs) + 1))
        jetgraph(*call(folder / inputs[0], next(outs)))  # compiles
        runs = [jetgraph(*call(folder / path, next(outs)), XDG_CACHE_HOME=str(folder / "cache")) for path in inputs]
        yield Row(f"{label}: {heading}", "; ".join(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in runs))
    runs = [
        jetgraph("track", steady(folder, count), *BOX, "-o", folder / f"{count}.csv") for count in (3, *FOLDER_SIZES)
    ]
    text = "; ".join(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in runs[1:])
    yield Row(f"`track`: {FOLDER_SIZES[0]} and {FOLDER_SIZES[1]:,} frames of 128 px", text)


def steady(folder, count):
    """A folder of frames in which the face sways."""
    frames, face = folder / f"frames-{count}", Image.open(folder / "face.jpg")
    frames.mkdir()
    for number in range(count):
        face.rotate(15 * np.sin(number / 10), Image.Resampling.BILINEAR).save(frames / f"{number}.jpg", quality=90)
    return frames
