"""The ibug .pts format: one file a picture, under the picture's name. Its pixels are counted from 1."""

from pathlib import Path

from ..errors import InputError
from ..example import check_point_count
from ..files import read_bytes
from .annotation import Annotation
from .locating import Locator
from .notes import read_note, write_note
from .numbers import format_number, read_points


def read(path: Path, locator: Locator) -> list[Annotation]:
    text = read_bytes(path).decode("utf-8-sig", "replace")
    if text.split(maxsplit=1)[:1] in (["point"], ["index"]):
        raise InputError(f"{path}: this is elastix's .pts, not ibug's; save the points as CSV with the header x,y.")
    head, opening, rest = text.partition("{")
    body, closing, _ = rest.partition("}")
    announced = head.lower().partition("n_points")[2].replace(":", " ").split()[:1]
    if not (opening and closing and announced and announced[0].isdecimal() and len(announced[0]) < 19):
        raise InputError(
            f"{path}: ibug's .pts has 'n_points: N' and the points within braces; check it is whole UTF-8."
        )
    check_point_count(int(announced[0]), str(path))
    lines = enumerate(body.splitlines(), len(f"{head}{{".splitlines()))
    rows = [(f"{path}, line {number}", line.split()) for number, line in lines if line.strip()]
    if len(rows) != int(announced[0]):
        raise InputError(f"{path}: it announces {announced[0]} points but has {len(rows)}; correct it.")
    points = read_points(rows)
    return [Annotation(locator.path(path.stem, path), points - 1, provenance=read_note(head, points)[1])]


def write(annotation: Annotation) -> str:
    rows = [f"{format_number(x, 'nan')} {format_number(y, 'nan')}\n" for x, y in annotation.landmarks + 1]
    # Readers pass over the rest of the first line, but stumble on a line of our own.
    version = f"version: 1 {write_note(annotation.provenance)}".strip()
    return f"{version}\nn_points: {len(rows)}\n{{\n{''.join(rows)}}}\n"
