"""One self-contained HTML page of a run's results, least confident first."""

import base64
import io
import os
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import __version__
from ..files import replacing, shared_length, write_error
from ..pictures import load_pixels, part_colour
from ..results import Labeling, Match
from ..warp import similarity_matrix
from .cards import Card, Record, failure_card, result_card
from .overlays import marks_overlay, overlay

# At this size and JPEG quality a photograph takes about 45 kB of the page, and single landmarks can still be judged.
SIDE, QUALITY = 640, 70

# Around a close-up's object, in shares of its longer side.
SURROUNDINGS = 0.25


def draw(result: Any, pixels: np.ndarray) -> dict[str, Any]:
    """A result's overlay as the page holds it: a JPEG file in Base64, and the colours of the parts in it."""
    if isinstance(result, Match) and result.found and len(result.landmarks):
        result, pixels = _close_up(result, pixels)
    return _drawing(
        overlay(result, pixels, SIDE, has_key=False), result.palette if isinstance(result, Labeling) else {}
    )


def _draw_own_marks(record: Record) -> dict[str, Any]:
    """The user's points, which the record holds in place of the match's."""
    landmarks, *curves = (np.array(points, float).reshape(-1, 2) for points in (record["landmarks"], *record["curves"]))
    return _drawing(marks_overlay(load_pixels(record["image"]), SIDE, landmarks, record["landmark_names"], curves), {})


def _drawing(image: Image.Image, palette: Mapping[int, Any]) -> dict[str, Any]:
    return {"jpeg": embedded(image), "palette": list(palette.items())}


def embedded(image: Image.Image) -> str:
    """A JPEG file in Base64."""
    image.save(buffer := io.BytesIO(), "JPEG", quality=QUALITY, optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def _close_up(match: Match, pixels: np.ndarray) -> tuple[Match, np.ndarray]:
    """Only the object and its surroundings: the landmarks of a small object would run together."""
    points = np.vstack([match.corners, match.landmarks])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = SURROUNDINGS * (high - low).max()
    start, stop = np.clip([low - margin, high + margin + 1], 0, pixels.shape[1::-1]).astype(int)
    if (stop <= start).any():
        return match, pixels
    moved = replace(
        match,
        warp=replace(match.warp, matrix=similarity_matrix(start, np.zeros(2)) @ match.warp.matrix),
        grid=match.grid - start,
        landmarks=match.landmarks - start,
        curves=tuple(curve - start for curve in match.curves),
    )
    return moved, pixels[start[1] : stop[1], start[0] : stop[0]]


def write_page(path: Path, template: str, **values: Any) -> None:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pieces = templates.get_template(template).generate(version=__version__, nonce=secrets.token_hex(16), **values)
    # A file's name need not be valid Unicode.
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(pieces)


class Page:
    """Gathers results, then writes them. Drawings wait in a temporary file, so memory stays flat."""

    def __init__(self, path: Path, command: str, settings: Mapping[str, Any]) -> None:
        self._path, self._command, self._settings = path, command, settings
        self._cards: list[tuple[Card, dict[int, str], int, int]] = []
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._drawings = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115 (`close` does)
        except OSError as error:
            raise write_error(path, error) from error

    def add(self, records: Sequence[Record], drawing: dict[str, Any]) -> None:
        """One picture's records, and what `draw` made of its result."""
        if len(records) == 1 and records[0].get("manual"):
            drawing = _draw_own_marks(records[0])
        card, palette = result_card(records), dict(drawing["palette"])
        colours = {part: bytes(part_colour(part, palette)).hex() for part, _, _ in card.areas}
        try:
            self._cards.append((card, colours, self._drawings.tell(), self._drawings.write(drawing["jpeg"].encode())))
        except OSError as error:
            raise write_error(self._path, error) from error

    def add_failure(self, picture: Path, message: str) -> None:
        self._cards.append((failure_card(str(picture), message), {}, 0, 0))

    def write(self) -> None:
        folders = [card.image.split(os.sep)[:-1] for card, *_ in self._cards]  # noqa: PTH206 (as they were typed)
        write_page(
            self._path,
            "report.html",
            command=self._command,
            settings={name.replace("_", "-"): _setting(value) for name, value in self._settings.items()},
            counts=Counter(card.level for card, *_ in self._cards),
            folder="".join(name + os.sep for name in folders[0][: shared_length(folders)]),
            cards=self._in_order(),
        )

    def close(self) -> None:
        self._drawings.close()

    def _in_order(self) -> Iterator[tuple[Card, dict[int, str], str]]:
        for card, colours, start, length in sorted(self._cards, key=lambda entry: entry[0].rank):
            self._drawings.seek(start)
            yield card, colours, self._drawings.read(length).decode()


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value[:5])) + (f" and {len(value) - 5:,} more" if len(value) > 5 else "")
    return "default" if value is None else str(value)
