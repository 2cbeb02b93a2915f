"""Any result, drawn on its picture."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..example import Example, box_corners
from ..pictures import Picture, load_pixels, part_colour
from ..results import Answer, Labeling, Match
from .canvas import SHADOW, Canvas, Colour

if TYPE_CHECKING:
    from ..solvers import Solution

# Sure, doubtful and wrong, in colours that people with red-green blindness can tell apart.
GOOD, DOUBTFUL, BAD = (0, 220, 255), (255, 200, 40), (255, 70, 70)
STATUS_COLOURS = {"recognized": GOOD, "uncertain": DOUBTFUL, "unknown": BAD}

# An overlay's longer side: small pictures are enlarged so that marks do not hide them, large ones reduced.
SIDES = (480, 1280)

# With more landmarks than this, names would cover the picture.
MOST_NAMES = 30

PART_OPACITY = 0.45

# In the drawing's pixels.
CLOSEST_LINES = 14


def show(
    result: "Match | Sequence[Match] | Answer | Labeling | Example | Solution",
    picture: Picture | None = None,
    size: int | None = None,
) -> Image.Image:
    """Draw a result, a list of matches or an example. A solution is drawn as its cost over time.

    `picture` is needed only if the result does not hold one. `size` is the drawing's longer side in pixels.
    """
    if hasattr(result, "history"):
        return _cost_history(result, size or SIDES[0])
    matches = _matches(result)
    if picture is None:
        picture = result.picture if isinstance(result, Example) else matches[0].picture if matches else None
    if picture is None:
        raise InputError("This result does not hold its picture; pass it as show(result, picture).")
    pixels = load_pixels(picture)
    canvas = Canvas(pixels, size or min(max(*pixels.shape[:2], SIDES[0]), SIDES[1]))
    if isinstance(result, Example):
        _draw_example(canvas, result, pixels)
    elif isinstance(result, Labeling) and result.match.found:
        _draw_parts(canvas, result.parts, result.palette, result.part_names)
    else:
        text, colour = _verdict(result, matches)
        for match in matches:
            _draw_match(canvas, match, colour)
        canvas.caption(text, colour)
    return canvas.finish()


def confidence_colour(confidence: float) -> Colour:
    stops = zip(BAD, DOUBTFUL, GOOD, strict=True)
    return tuple(round(float(np.interp(np.nan_to_num(confidence), (0.2, 0.5, 0.8), stop))) for stop in stops)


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
    if len(found) != 1:
        return (f"{len(found)} found", GOOD) if found else ("not found", BAD)
    [match] = found
    pose = f"scale {match.scale:.2f}   {match.angle:z.0f}°{'   mirrored' * match.mirrored}"
    return f"score {match.score:.2f}   {pose}", GOOD


def _draw_match(canvas: Canvas, match: Match, colour: Colour) -> None:
    outline = match.corners[[0, 1, 2, 3, 0]]
    if not match.found:  # only where the best guess lies, so that nobody takes it for a result
        canvas.line(outline, (*BAD, 140), 1)
        return
    if match.parts is not None:
        _draw_parts(canvas, match.parts, {}, {})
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
    is_sparse = len(landmarks) <= MOST_NAMES
    for index, point in enumerate(landmarks if is_sparse else ()):
        canvas.label(point, names[index] if names else str(index + 1))
    radius = 3.2 if is_sparse else 2
    for point, trust in zip(landmarks, confidence, strict=True):
        canvas.dot(point, SHADOW, radius + 1)
        canvas.dot(point, confidence_colour(trust), radius)


def _draw_example(canvas: Canvas, example: Example, pixels: np.ndarray) -> None:
    box, mask = example.locate(pixels)
    if example.parts is not None:
        _draw_parts(canvas, example.parts, example.palette, example.part_names)
    elif mask is not None:
        _draw_parts(canvas, mask.astype(np.int32), {1: GOOD}, {})
    (left, top), (right, bottom) = box_corners(box)
    outline = np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])
    canvas.line(outline, SHADOW, 3.5)
    canvas.line(outline, GOOD, 2)
    landmarks = np.empty((0, 2)) if example.landmarks is None else example.landmarks
    _draw_points(canvas, landmarks, np.ones(len(landmarks)), example.landmark_names or (), example.curves)


def _draw_parts(canvas: Canvas, parts: np.ndarray, palette: Mapping[int, Any], names: Mapping[int, str]) -> None:
    """Tint each part, with its border in full colour."""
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
    for row, part in enumerate(int(number) for number in numbers if number > 0 and number in names):
        canvas.caption(names[part], part_colour(part, palette), row)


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
