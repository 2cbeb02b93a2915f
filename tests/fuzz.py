"""Feeds damaged files to our readers, and reports whatever raises anything but `InputError`, warns or is slow.

Not part of the test suite. Run it after changing a reader: python -m tests.fuzz --seconds 60
"""

import argparse
import json
import logging
import math
import random
import re
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import tifffile

from jetgraph import Example, InputError, read_examples, write_landmarks
from jetgraph.formats import read_parts, read_scales
from jetgraph.pictures import load_colour, load_grey, load_mask, load_pixels, picture_header, write_parts
from jetgraph.solvers import read_problem, solve
from tests.formats.test_reading import SAME
from tests.samples import FACE_BOX, FACE_NAMES, FACE_POINTS, portrait, save

SLOW_SECONDS = 1
MEMORY_CAP = 3 * 2**30

PICTURES = ("small", "deep", "parts", "stack")

TOKENS = [
    *(
        "",
        " ",
        "\n",
        "\r",
        "\0",
        "\ufeff",
        '"',
        "'",
        ",",
        ";",
        "\t",
        "=",
        "\\",
        "/",
        "..",
        "{",
        "}",
        "<",
        "&#0;",
        "%00",
    ),
    *("-1", "0", "1e308", "-1e308", "1e999", "9" * 5000, "nan", "NA", "²", "٣", "1,234", "1.234,5", "x" * 300, "%ff"),
    *(
        "LM=0",
        "LM=2",
        "POINTS=0",
        "POINTS=1",
        "SCALE=-1",
        "IMAGE=",
        "x",
        "y",
        "z",
        "coords",
        "curve",
        "width",
        "height",
    ),
]
VALUES = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "\0", "\ud800", "mask", [], {}, [[]], [[1, 2]], [None]]

GRAPH = {
    "nodes": [{"id": name, "pos": [n, n * n], "size": n, "kind": name} for n, name in enumerate("abc")],
    "edges": [{"source": "a", "target": end, "length": 2} for end in "bc"],
}
COSTS = {"node_costs": [[0, 1], [None, 0.5]], "alpha": 0.4, "unlabelled_cost": 2, "edges": [[0, 1]], "weights": [1]}
PROBLEMS = [
    {"data": GRAPH, "model": GRAPH},
    {"data": GRAPH, "model": GRAPH, "position": "pos", "complete": True, "missing_edge_cost": 1},
    {**COSTS, "data_positions": [[0, 0], [1, 1]], "model_positions": [[0, 1], [1, 0]], "data_names": ["a", "b"]},
    {**COSTS, "edge_costs": [[0, 1], [1, 0]], "model_names": ["a", "b"]},
]


def write_seeds(folder):
    """Valid files of every kind, by path."""
    picture = save(folder / "w.png", portrait())
    example = Example(picture, FACE_POINTS, FACE_BOX, None, None, FACE_NAMES, [FACE_POINTS[:3]], units_per_pixel=0.1)
    seeds = folder / "seeds"
    for name, format in {
        "a.tps": "tps",
        "a.csv": "csv",
        "a.json": "coco",
        "b.json": "labelme",
        "a.xml": "dlib",
    }.items():
        write_landmarks(seeds / name, [example, example], format)
    areas = [{"label": kind, "shape_type": kind, "points": [(9, 9), (50, 60)]} for kind in ("circle", "rectangle")]
    texts = {
        **SAME,
        "areas.json": json.dumps({"shapes": areas, "imagePath": "w.png", "imageWidth": 144, "imageHeight": 120}),
        "boxes.csv": "image,x,y,width,height\nw.png,1,2,30,40\n",
        "scales.csv": "image,units_per_pixel\nw.png,0.5\n",
    }
    texts |= {f"problem{number}.json": json.dumps(problem) for number, problem in enumerate(PROBLEMS)}
    for name, text in texts.items():
        (seeds / name.replace("/", " ")).write_bytes(text.encode())
    small = portrait()[:16, :16]
    for suffix in ("png", "jpg", "gif", "bmp", "webp", "ppm", "tif", "avif"):
        save(seeds / f"small.{suffix}", small, 6)
    tifffile.imwrite(seeds / "deep.tif", small.astype(np.uint16), compression="lzw")
    tifffile.imwrite(seeds / "stack.tif", small.transpose(2, 0, 1), imagej=True, metadata={"axes": "TYX"})
    write_parts(seeds / "parts.png", small[..., 0] // 64, None, {1: "one"})
    return {path: path.read_bytes() for path in sorted(seeds.iterdir())}


def damage_bytes(contents, rng):
    place = rng.randrange(min(len(contents), rng.choice([200, len(contents)])) + 1)
    return contents[:place] + rng.randbytes(1) + contents[place + rng.choice([1, 1, 1, 0, 9, len(contents)]) :]


def damage_text(contents, rng):
    pieces = re.findall(rng.choice([rb"[\w.]+|\W", rb"[^\n]*\n?"]), contents) or [b""]
    place = rng.randrange(len(pieces))
    pieces[place] = rng.choice([rng.choice(TOKENS).encode(), rng.choice(pieces), pieces[place] * 2, b""])
    return b"".join(pieces)


def damage_value(value, rng):
    if not (isinstance(value, list | dict) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = damage_value(value[key], rng)
    return value


def damage(path, contents, rng):
    is_structural = path.suffix == ".json" and rng.random() < 0.8
    for _ in range(rng.randint(1, 4)):
        if is_structural:
            contents = json.dumps(damage_value(json.loads(contents), rng)).encode()
        elif path.stem in PICTURES or rng.random() < 0.1:
            contents = damage_bytes(contents, rng)
        else:
            contents = damage_text(contents, rng)
    return contents


def read(path, folder, rng):
    if path.stem in PICTURES:
        if math.prod(picture_header(path).size) < 10**6:  # a large picture within the limit may take its time
            rng.choice([load_grey, load_colour, load_mask, read_parts])(path)
    elif path.stem == "areas" and rng.random() < 0.5:
        read_parts(path)
    elif path.stem.startswith("problem"):
        solve(read_problem(path), rng=0)
    elif path.stem == "scales":
        read_scales(path, [folder / "w.png"])
    else:
        for example in read_examples(path, folder, unrotated=rng.random() < 0.2):
            example.locate(load_pixels(example.picture))


def fuzz(folder, seconds, rng):
    """The number of files tried, and of kinds of fault. A file that shows each kind stays in `folder`."""
    seeds, faults, count = write_seeds(folder), set(), 0
    for path in seeds:  # compiles before anything is timed
        with suppress(InputError):
            read(path, folder, rng)
    load_grey(portrait().copy())
    end = time.process_time() + seconds
    while (start := time.process_time()) < end:
        path, count = rng.choice(list(seeds)), count + 1
        path.write_bytes(damage(path, seeds[path], rng))
        fault = None
        try:
            read(path, folder, rng)
        except InputError:
            pass
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "jetgraph" in frame.filename]
            fault = f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"
        if time.process_time() - start > SLOW_SECONDS:
            fault = f"slow on {path.name}"
        if fault and fault not in faults:
            faults.add(fault)
            print(fault, shutil.copy(path, folder / f"fault{len(faults)}{path.suffix}.kept"), flush=True)
    return count, len(faults)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    logging.disable()
    warnings.simplefilter("ignore")  # the decoders' remarks on damaged tags
    warnings.filterwarnings("error", module="jetgraph")
    folder = Path(tempfile.mkdtemp(prefix="jetgraph-fuzz-"))
    count, faults = fuzz(folder, arguments.seconds, random.Random(arguments.seed))
    print(f"{count} files, {faults} kinds of fault")
    if not faults:
        shutil.rmtree(folder)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
