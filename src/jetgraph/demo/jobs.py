"""Each job, as a user would call it. The marks on the examples are model-labelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from ..example import Example
from ..gallery import Gallery
from ..model import Model
from ..results import Answer, Labeling, Match
from .altering import Alteration

FACE = np.array(
    [
        *((197.7, 89.7), (250.6, 90.6), (193.8, 101.5), (211, 102.8), (237.8, 104), (254.7, 104.7)),  # brows and eyes
        *((213, 128.8), (224, 127.8), (235.5, 130), (203, 139), (245, 140.3), (223.3, 155)),  # nose and mouth
        *((191, 157.6), (221.7, 178.5), (257, 159)),  # jaw
    ]
)
FACE_BOX = (172, 62, 106, 124)


@dataclass(frozen=True)
class Showing:
    """What a job was given, what it returned, and that in a sentence."""

    example: Example
    result: Match | list[Match] | Answer | Labeling
    summary: str


def find() -> Showing:
    left, right, _ = data.stereo_motorcycle()
    example = Example(left, box=(110, 130, 580, 310))
    match = Model(example).match(Alteration((345, 262), scale=0.95, angle=9)(right), alike=True)
    pose = f"{match.scale:.2f} at {match.angle:.0f}°" if match.found else "not found"
    return Showing(example, match, f"A motorcycle from a second camera, scaled by 0.95 and turned by 9°: {pose}.")


def find_all() -> Showing:
    coins = data.coins()
    example = Example(coins, box=(185, 166, 56, 56))
    matches = Model(example).find_all(coins, angle=(-5, 5), alike=True)  # a coin fits at any angle
    return Showing(example, matches, f"One coin as the example: {len(matches)} of 24 different coins are found.")


def find_copy() -> Showing:
    words, font = ("Sign in", "Sign up", "Save", "Save as", "Level 3", "Level 8"), ImageFont.load_default(30)
    screen = Image.new("RGB", (560, 420), "white")
    for index, word in enumerate(words):
        x, y, draw = 50 + 250 * (index % 2), 50 + 120 * (index // 2), ImageDraw.Draw(screen)
        draw.rounded_rectangle((x, y, x + 209, y + 69), 12, (30, 90, 170))
        draw.text((x + 105, y + 35), word, "white", font, "mm")
    example = Example(np.asarray(screen)[164:246, 294:516])
    matches = Model(example).find_all(Alteration((280, 210), 1.1, 4, shade=0.2)(np.asarray(screen)))
    others = len(matches.look_alikes)
    return Showing(example, matches, f"One button among six: {len(matches)} found, {others} look-alikes passed over.")


def find_covered() -> Showing:
    example, alteration = Example(data.chelsea(), box=(120, 60, 230, 210)), Alteration((228, 158), 1.3, 130)
    picture = Image.fromarray(alteration(data.chelsea()))
    ImageDraw.Draw(picture).line((0, 130, 640, 260), (40, 40, 60), 44)
    match = Model(example).match(np.asarray(picture))
    pose = f"{match.scale:.2f} at {match.angle:.0f}°" if match.found else "not found"
    return Showing(example, match, f"A cat behind a bar, scaled by 1.3 and turned by 130°: {pose}.")


def identify() -> Showing:
    cat = Example(data.chelsea(), box=(105, 50, 260, 230))
    gallery = Gallery()
    gallery.enroll("cat", cat)
    gallery.enroll("astronaut", Example(data.astronaut(), box=FACE_BOX))
    gallery.enroll("cameraman", Example(data.camera(), box=(150, 60, 130, 150)))
    gallery.enroll("cup", Example(data.coffee(), box=(165, 10, 245, 240)))
    answer = gallery.identify(Alteration((228, 158), 1.5, -10, ripple=8, shade=0.3)(data.chelsea()))
    known, stranger = answer.name or answer.status, gallery.identify(data.rocket()).status
    return Showing(cat, answer, f"A gallery of four. The cat, bent and relit: {known}. A rocket: {stranger}.")


def landmarks() -> Showing:
    example, alteration = Example(data.astronaut(), FACE), Alteration((226, 124), 2.7, 14, ripple=11, shade=0.3)
    match = Model(example).match(alteration(data.astronaut()))
    error = np.linalg.norm(alteration.source(match.landmarks) - FACE, axis=1).mean()
    return Showing(example, match, f"{len(FACE)} points on a face that was bent: {error:.2f} example pixels off.")


def label() -> Showing:
    parts = Image.new("L", (600, 400))
    draw = ImageDraw.Draw(parts)
    draw.ellipse((77, 62, 478, 388), 1)
    draw.polygon([(176, 125), (196, 215), (240, 272), (290, 284), (335, 262), (380, 212), (399, 125)], 2)
    draw.polygon([(222, 225), (252, 240), (240, 296), (218, 310), (198, 290)], 2)
    draw.ellipse((172, 16, 402, 207), 2)
    draw.ellipse((200, 98, 371, 187), 3)
    draw.polygon([(402, 72), (422, 70), (421, 105), (383, 250), (362, 246)], 4)
    draw.ellipse((326, 240, 406, 327), 4)
    names = {1: "saucer", 2: "cup", 3: "coffee", 4: "spoon"}
    palette = {1: (70, 110, 255), 2: (0, 220, 255), 3: (255, 200, 40), 4: (230, 90, 255)}
    example = Example(data.coffee(), parts=np.asarray(parts), part_names=names, palette=palette)
    alteration = Alteration((280, 204), 1.22, -9, ripple=10, shade=0.3)
    labeling = Model(example).label(alteration(data.coffee()))
    rows, columns = np.nonzero(labeling.parts)
    x, y = alteration.source(np.column_stack([columns, rows])).round().astype(int).clip(0, (599, 399)).T
    agreement = np.mean(np.asarray(parts)[y, x] == labeling.parts[rows, columns])
    return Showing(example, labeling, f"Four parts of a picture that was bent: {agreement:.0%} of their pixels agree.")


def track() -> Showing:
    photograph = data.astronaut()
    example = Example(photograph, box=(352, 100, 118, 190))
    path = [Alteration((300 + 75 * t, 230 - 25 * t), 1.15 + 0.55 * t, 25 * t, 9 * t) for t in np.linspace(0, 1, 10)]
    matches = list(Model(example).track(alteration(photograph) for alteration in path))
    followed = sum(match.found for match in matches)
    frame = Image.fromarray(path[-1](photograph))
    for age, match in enumerate(matches[-2::-2]):  # where it was before
        ImageDraw.Draw(frame, "RGBA").polygon(match.corners.ravel().tolist(), None, (0, 220, 255, 170 - 30 * age), 2)
    last = replace(matches[-1], picture=frame)
    return Showing(example, last, f"A model shuttle as the camera closes in: held in {followed} of {len(path)} frames.")


def track_all() -> Showing:
    coins = data.coins()
    example = Example(coins, box=(185, 166, 56, 56))
    frames = [Alteration((190 + 3 * t, 150), 1.6)(np.pad(coins, (0, 80), "edge")) for t in range(4)]
    first, *_, last = Model(example).track_all(frames)
    held = [replace(match, picture=frames[-1]) for match in last if match.found]
    return Showing(example, held, f"Every coin as the camera pans: {len(held)} of {len(first)} keep their ids.")


JOBS: dict[str, Callable[[], Showing]] = {
    "landmarks": landmarks,
    "find": find,
    "find-all": find_all,
    "label": label,
    "track": track,
    "find-copy": find_copy,
    "find-covered": find_covered,
    "track-all": track_all,
    "identify": identify,
}
