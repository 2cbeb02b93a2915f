"""Any result, drawn on its picture."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..example import Example, box_corners
from ..pictures import Picture, load_pixels, part_colour
from ..results import RELIABLE, Answer, Labeling, Match
from .canvas import SHADOW, Canvas, Colour
from .cards import figure, part_name

if TYPE_CHECKING:
    from ..solvers import Solution

# Sure, doubtful and wrong, in colours that people with red-green blindness can tell apart.
GOOD, DOUBTFUL, BAD = (0, 220, 255), (255, 200, 40), (255, 70, 70)
STATUS_COLOURS = {"recognized": GOOD, "uncertain": DOUBTFUL, "unknown": BAD}

# An overlay's longer side: small pictures are enlarged so that marks do not hide them, large ones reduced.
SIDES = (480, 1280)

# With more landmarks than this, names would cover the picture, so only the most doubtful get theirs.
MOST_NAMES = 30

PART_OPACITY = 0.45

# In the drawing's pixels.
CLOSEST_LINES = 14


def show(
    result: Match | Sequence[Match] | Answer | Labeling | Example | Solution,
    picture: Picture | None = None,
    size: int | None = None,
) -> Image.Image:
    """Draw a result on its picture.

    Parameters
    ----------
    result
        A match, a list of matches, an answer, a labelling or an example. A solution is drawn as its cost over time.
    picture
        Needed only if the result does not hold one.
    size
        The drawing's longer side in pixels. By default it is the picture's, but from 480 to 1280.

    Returns
    -------
    PIL.Image.Image
        In RGB. What is sure is cyan, what is doubtful amber, and what is poor or was not found red.
    """
    if hasattr(result, "history"):
        return _cost_history(result, size or SIDES[0])
    matches = _matches(result)
    if picture is None:
        picture = result.picture if isinstance(result, Example) else matches[0].picture if matches else None
    if picture is None:
        raise InputError("This result does not hold its picture; pass it as show(result, picture).")
    pixels = load_pixels(picture)
    return overlay(result, pixels, size or min(max(*pixels.shape[:2], SIDES[0]), SIDES[1]))


def overlay(result: Any, pixels: np.ndarray, side: int, has_key: bool = True) -> Image.Image:
    """`has_key=False` leaves the names of a labelling's parts to the caller."""
    canvas, matches = Canvas(pixels, side), _matches(result)
    if isinstance(result, Example):
        _draw_example(canvas, result, pixels)
    elif isinstance(result, Labeling) and result.match.found:
        if result.match.reliability < RELIABLE:
            canvas.caption(*_verdict(result, matches))
        parts = _draw_parts(canvas, result.parts, result.palette)
        _draw_key(canvas, parts if has_key else [], result.palette, result.part_names)
    else:
        text, colour = _verdict(result, matches)
        for match in matches:
            _draw_match(canvas, match, colour if isinstance(result, Answer) else _match_colour(match))
        for number, match in enumerate(matches, 1) if len(matches) > 1 else ():
            if len(match.landmarks):
                canvas.label(match.corners.mean(axis=0), f"specimen {number}")
        canvas.caption(text, colour)
    return canvas.finish()


def marks_overlay(
    pixels: np.ndarray, side: int, landmarks: np.ndarray, names: Sequence[str], curves: Sequence[np.ndarray]
) -> Image.Image:
    """A person's marks, as they are."""
    canvas = Canvas(pixels, side)
    _draw_points(canvas, landmarks, np.ones(len(landmarks)), names, curves)
    return canvas.finish()


def _point_colour(confidence: float) -> Colour:
    return GOOD if confidence >= RELIABLE else BAD if confidence < RELIABLE / 2 else DOUBTFUL


def _match_colour(match: Match) -> Colour:
    return GOOD if match.reliability >= RELIABLE else DOUBTFUL


def _matches(result: Any) -> list[Match]:
    if isinstance(result, Answer | Labeling):
        return [result.match] if result.match else []
    if isinstance(result, Match | Example):
        return [result] if isinstance(result, Match) else []
    if isinstance(result, list | tuple) and all(isinstance(match, Match) for match in result):
        return list(result)
    raise InputError(f"A {type(result).__name__} cannot be drawn; pass a match, an answer, a labelling or an example.")


def _verdict(result: object, matches: list[Match]) -> tuple[str, Colour]:
    if isinstance(result, Answer):
        name, score = result.ranking[0] if result.ranking else ("", 0.0)
        texts = {"recognized": f"{name}  {score:.2f}", "uncertain": f"uncertain: {name}?  {score:.2f}"}
        return texts.get(result.status, "unknown"), STATUS_COLOURS[result.status]
    found = [match for match in matches if match.found]
    if not found:
        return "not found; the best guess is in red" if matches else "not found", BAD
    worst = min(found, key=lambda match: match.reliability)
    if len(found) > 1:
        doubtful = sum(match.reliability < RELIABLE for match in found)
        return f"{len(found)} found" + f", {doubtful} to check" * bool(doubtful), _match_colour(worst)
    doubt = f"check: reliability {figure(worst.reliability)}   " * (worst.reliability < RELIABLE)
    pose = f"scale {worst.scale:.2f}   {worst.angle:z.0f}°{'   mirrored' * worst.mirrored}"
    return f"{doubt}score {worst.score:.2f}   {pose}", _match_colour(worst)


def _draw_match(canvas: Canvas, match: Match, colour: Colour) -> None:
    outline = match.corners[[0, 1, 2, 3, 0]]
    if not match.found:  # hollow and without names, so that nobody takes it for a result
        canvas.line(outline, SHADOW, 3.5)
        canvas.line(outline, BAD, 2)
        for point in match.landmarks:
            canvas.dot(point, BAD, 5, is_hollow=True)
        return
    if match.id is not None:
        canvas.label(outline[0], f"id {match.id}")
    if match.parts is not None:
        _draw_parts(canvas, match.parts, {})
    has_marks = len(match.landmarks) > 0 or bool(match.curves) or match.parts is not None
    lines = _grid_lines(match.grid, canvas.zoom)
    for line in () if has_marks else lines:
        canvas.line(line, (0, 0, 0, 110), 3)
    for line in lines:
        canvas.line(line, (255, 255, 255, 130) if has_marks else colour, 1 if has_marks else 1.5)
    if not has_marks or not lines:
        canvas.line(outline, (255, 255, 255, 200) if lines else colour, 1 if lines else 2)
    _draw_points(canvas, match.landmarks, match.confidence, match.landmark_names, match.curves)


def _grid_lines(grid: np.ndarray, zoom: float) -> list[np.ndarray]:
    """The graph's rows and columns; only every second or third where all would hide the object."""
    gaps = np.linalg.norm(np.diff(grid, axis=1), axis=2)
    gaps = gaps[gaps > 0]
    step = int(np.ceil(CLOSEST_LINES / (zoom * np.median(gaps)))) if len(gaps) else 1
    return [line for lines in (grid, grid.swapaxes(0, 1)) for line in lines[(len(lines) - 1) % step // 2 :: step]]


def _draw_points(
    canvas: Canvas, landmarks: np.ndarray, confidence: np.ndarray, names: Sequence[str], curves: Sequence[np.ndarray]
) -> None:
    for curve in curves:
        canvas.line(curve, (255, 255, 255, 230), 1.5)
    stand_out = (len(landmarks) <= MOST_NAMES) | (confidence < RELIABLE)
    worst_first = np.argsort(confidence, kind="stable")
    for index in worst_first[stand_out[worst_first]][:MOST_NAMES]:
        canvas.label(landmarks[index], names[index] if names else str(index + 1))
    for index in worst_first[::-1]:
        radius = 3.2 if stand_out[index] else 2
        canvas.dot(landmarks[index], SHADOW, radius + 1)
        canvas.dot(landmarks[index], _point_colour(confidence[index]), radius)


def _draw_example(canvas: Canvas, example: Example, pixels: np.ndarray) -> None:
    box, mask = example.locate(pixels)
    if example.parts is not None:
        _draw_key(canvas, _draw_parts(canvas, example.parts, example.palette), example.palette, example.part_names)
    elif mask is not None:
        _draw_parts(canvas, mask.astype(np.int32), {1: GOOD})
    (left, top), (right, bottom) = box_corners(box)
    outline = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    canvas.line(outline, SHADOW, 3.5)
    canvas.line(outline, GOOD, 2)
    landmarks = np.empty((0, 2)) if example.landmarks is None else example.landmarks
    _draw_points(canvas, landmarks, np.ones(len(landmarks)), example.landmark_names or (), example.curves)


def _draw_parts(canvas: Canvas, parts: np.ndarray, palette: Mapping[int, Any]) -> list[int]:
    """Tint each part, with its border in full colour. Returns the parts that can be seen."""
    sides = zip(parts.shape, canvas.picture.size[::-1], strict=True)
    shown = parts[np.ix_(*(((np.arange(new) + 0.5) * old / new).astype(int) for old, new in sides))]
    numbers = np.unique(shown)
    colours = np.array(
        [(*part_colour(int(n), palette), round(255 * PART_OPACITY) * bool(n)) for n in numbers], np.uint8
    )
    tint = colours[np.searchsorted(numbers, shown)]
    padded = np.pad(shown, 1, mode="edge")
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    tint[np.logical_or.reduce([near != shown for near in neighbours]) & (shown != 0), 3] = 255
    layer = Image.fromarray(tint)
    canvas.picture.paste(layer, mask=layer)
    return [int(number) for number in numbers if number]


def _draw_key(canvas: Canvas, parts: list[int], palette: Mapping[int, Any], names: Mapping[int, str]) -> None:
    for part in parts:
        canvas.caption(part_name(part, names), part_colour(part, palette))


def _cost_history(solution: Any, side: int) -> Image.Image:
    canvas = Canvas(np.full((60, 100), 32, np.uint8), side)
    costs = solution.history[np.isfinite(solution.history)]
    costs = np.append(costs, [solution.cost] * (2 - len(costs)))
    heights = (costs - costs.min()) / (np.ptp(costs) or 1)
    points = np.column_stack([np.linspace(5, 88, len(costs)), 54 - 38 * heights])
    canvas.line(points, GOOD, 2)
    for end in (0, -1):
        canvas.label(points[end], f"{costs[end]:.4g}")
    canvas.caption(f"{solution.solver}: cost {solution.cost:.4g} after {solution.evaluations:,} evaluations", GOOD)
    return canvas.finish()
