"""TPS, of the morphometrics programs. Its y points up: row = height − y."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..example import check_point_count
from ..files import distinct_names, read_bytes
from ..pictures import read_header
from .annotation import Annotation, numbered, specimen_numbers, thinned
from .locating import Locator, escape, marked_size, reference, unescape
from .notes import read_note, write_note
from .numbers import NumberReader, as_points, format_number, read_points, read_scale, unless_zeros

KEY = re.compile(r"([A-Za-z][A-Za-z0-9]*)\s*=(.*)")

# A run of points, or else one line.
LINES = re.compile(r"(?:[ \t]*+[-+0-9.,eENA]++[ \t]++[-+0-9.,eENA]++[ \t]*+\n)++|.+\n?|\n")

NUMBER_IN_ID = re.compile(r"#([1-9][0-9]{0,5})$")

# Their numbers are no points in the picture.
PASSED_OVER = ("CHAIN", "RADII", "RADIIXY", "VARIABLES")

# Aligned shapes are centred on the origin to within this share of their extent; a picture's points never are.
CENTRED = 0.01


@dataclass
class _Block:
    """The points that follow LM= or POINTS=."""

    where: str
    count: int
    runs: list[tuple[int, str]] = field(default_factory=list)
    """Each the number of a line, and its text with that of the lines of two cells that follow."""


@dataclass
class _Record:
    blocks: list[_Block]
    keys: dict[str, str] = field(default_factory=dict)


def read(path: Path, locator: Locator) -> list[Annotation]:
    records = _parse(path)
    texts = ("\n".join(run.split()) for record in records for block in record.blocks for _, run in block.runs)
    number = NumberReader(texts, ".")
    shapes = [[_points(block, number, path) for block in record.blocks] for record in records]
    if locator.needs_pixels and _are_aligned([blocks[0] for blocks in shapes]):
        raise InputError(f"{path}: its shapes are Procrustes-aligned, not in pixels; use the file as it was digitised.")
    names = locator.current_names([_name(record, locator.needs_pixels) for record in records], path)
    return [_annotation(*parts, path, locator) for parts in zip(records, shapes, names, strict=True)]


def listed_scales(path: Path) -> list[tuple[str, str, float]]:
    """(where, picture, units per pixel) of each specimen, marked or not."""
    return [(record.blocks[0].where, unescape(_name(record)), _scale(record) or np.nan) for record in _parse(path)]


def _parse(path: Path) -> list[_Record]:
    # tpsDig writes in the Windows code page. Only names can hold such bytes, and they pass through as they are.
    text = read_bytes(path).decode("utf-8-sig", "surrogateescape")
    records: list[_Record] = []
    block, following = None, 1
    for lines in LINES.finditer(text.replace("\r\n", "\n").replace("\r", "\n")):
        number, following = following, following + lines[0].count("\n")
        where, line = f"{path}, line {number}", lines[0].strip().rstrip("\x1a")
        if not line or line.startswith("#"):
            continue
        if not (found := KEY.fullmatch(line)):
            if not records:
                raise InputError(f"{where}: a TPS file starts with LM=; check the file, and save it as UTF-8 text.")
            if block is None:
                shown = line.splitlines()[0][:40]
                raise InputError(f"{where}: {shown!r} is neither a key nor a counted point; correct or remove it.")
            block.runs.append((number, line))
            continue
        key, value = found[1].upper(), found[2].strip()
        if key == "LM3":
            raise InputError(f"{where}: the landmarks are 3-D; only 2-D points in a picture's pixels can be used.")
        if key == "LM":
            block = _block(value, where)
            check_point_count(block.count, where)
            records.append(_Record([block]))
        elif not records:
            raise InputError(f"{where}: a TPS file starts with LM=; remove what comes before it.")
        elif key == "POINTS":
            block = _block(value, where)
            records[-1].blocks.append(block)
        elif key in PASSED_OVER:
            block = _Block(where, 0)
        elif records[-1].keys.setdefault(key, value) != value and key in ("IMAGE", "SCALE"):
            raise InputError(f"{where}: the specimen has a second {key}=; remove one, or add the missing LM= line.")
        else:
            block = None
    return records


def _block(value: str, where: str) -> _Block:
    count = next(iter(value.split()), "")  # some programs put the specimen's name after it
    if not count.isdecimal() or len(count) > 18:
        raise InputError(f"{where}: {value[:40]!r} is not a number of points; correct it.")
    return _Block(where, int(count))


def _points(block: _Block, number: NumberReader, path: Path) -> np.ndarray:
    def read_run(line: int, run: str) -> np.ndarray:
        # "12, 34" has a comma as its separator, not as a decimal mark, and reads the same either way.
        if "\n" not in run:
            return read_points([(f"{path}, line {line}", run.split())], number)
        return as_points(number.many(run.split(), lambda index: f"{path}, line {line + index // 2}"))

    points = np.concatenate([np.empty((0, 2)), *(read_run(*run) for run in block.runs)])
    if len(points) != block.count:
        raise InputError(f"{block.where}: it announces {block.count} points but {len(points)} follow; correct it.")
    return unless_zeros(points)


def _are_aligned(shapes: list[np.ndarray]) -> bool:
    marked = [points for shape in shapes if len(points := shape[~np.isnan(shape[:, 0])]) > 2]
    return bool(marked) and all(
        np.abs(points).max() <= 1 or np.abs(points.mean(axis=0)).max() < CENTRED * np.ptp(points, axis=0).max()
        for points in marked
    )


def _name(record: _Record, is_needed: bool = True) -> str:
    if name := record.keys.get("IMAGE") or record.keys.get("ID"):
        return name
    if not is_needed:
        return record.blocks[0].where.rpartition(", ")[2]
    raise InputError(f"{record.blocks[0].where}: the specimen names no picture; add a line IMAGE= with its file name.")


def _scale(record: _Record) -> float | None:
    return read_scale(record.keys.get("SCALE", ""), record.blocks[0].where)


def _annotation(record: _Record, blocks: list[np.ndarray], name: str, path: Path, locator: Locator) -> Annotation:
    if not all(np.isnan(points).all() for points in blocks):
        height = locator.height(name, path)
        blocks = [flipped(points, height) for points in blocks]
    curves = thinned(blocks[1:], len(blocks[0]))
    names, provenance = read_note(record.keys.get("COMMENT", ""), blocks[0])
    picture, number = locator.path(name, path), NUMBER_IN_ID.search(record.keys.get("ID", ""))
    specimen = int(number[1]) if number and not picture.stem.endswith(number[0]) else None
    return Annotation(picture, blocks[0], names, curves, None, _scale(record), provenance, specimen=specimen)


def flipped(points: np.ndarray, height: float) -> np.ndarray:
    """From y up to y down, or back."""
    return np.column_stack([points[:, 0], height - points[:, 1]])


def write(annotations: Sequence[Annotation], folder: Path, unrotated: bool) -> str:
    lines, identities = [], distinct_names(annotation.path for annotation in annotations)
    for annotation, number in zip(annotations, specimen_numbers(annotations), strict=True):
        path, names = annotation.path, annotation.names
        height = marked_size(read_header(path, str(path)), unrotated)[1] if len(annotation.points) else 0
        lines += _block_lines("LM", annotation.landmarks, height)
        if annotation.curves:
            lines.append(f"CURVES={len(annotation.curves)}")
            lines += [line for curve in annotation.curves for line in _block_lines("POINTS", curve, height)]
        identity = identities[path] + f"#{number}" * (number > 1)
        lines += [f"IMAGE={escape(reference(path, folder))}", f"ID={escape(identity)}"]
        if annotation.units_per_pixel:
            lines.append(f"SCALE={np.format_float_positional(annotation.units_per_pixel, trim='0')}")
        if note := write_note(annotation.provenance, () if names == numbered(len(names)) else names):
            lines.append(f"COMMENT={note}")
    return "".join(f"{line}\n" for line in lines)


def _block_lines(key: str, points: np.ndarray, height: int) -> list[str]:
    return [f"{key}={len(points)}"] + [
        f"{format_number(x, '-1')} {format_number(y, '-1')}" for x, y in flipped(points, height)
    ]
