"""Videos with known truth, made from photographs that ship with scikit-image."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
from scipy import ndimage
from skimage import data

from benchmarks.trials import overlap as overlap
from jetgraph.pictures import load_grey
from jetgraph.warp import similarity_matrix, transform_points

SHAPE = (240, 320)
# Photograph, how much it is shrunk, and the object's centre in it.
OBJECTS = {
    "astronaut": (1.5, (225, 125)),
    "cat": (2.5, (245, 160)),
    "cup": (3.0, (290, 160)),
    "cameraman": (1.6, (255, 150)),
    "rocket": (1.2, (322, 340)),
}
PHOTOGRAPHS = {"cat": "chelsea", "cup": "coffee", "cameraman": "camera"}


@cache
def photograph(name):
    return load_grey(getattr(data, PHOTOGRAPHS.get(name, name))())


def warped(grey, sources):
    """The picture whose pixels come from these (height, width, 2) points."""
    return ndimage.map_coordinates(grey, sources.transpose(2, 0, 1)[::-1], order=1, mode="mirror")


def pixel_grid(shape=SHAPE):
    return np.moveaxis(np.indices(shape, float)[::-1], 0, -1)


@dataclass(frozen=True)
class Stage:
    """A cut-out of a photograph, a little larger than its box, in front of another photograph."""

    name: str = "astronaut"
    box: tuple = (120, 76, 80, 88)
    noise: float = 3.0

    @property
    def centre(self):
        return np.array(self.box[:2]) + (np.array(self.box[2:]) - 1) / 2

    def pose(self, shift=(0, 0), scale=1.0, angle=0.0):
        return similarity_matrix(self.centre, self.centre + shift, scale, angle)

    def box_at(self, pose):
        size = np.array(self.box[2:]) * np.sqrt(abs(np.linalg.det(pose)))
        return np.concatenate([transform_points(pose, self.centre) - (size - 1) / 2, size])

    def wander(self, time):
        """A pose that moves, grows and turns smoothly, from the box at time 0."""
        shift = 50 * np.sin(time / 40), 25 * np.sin(time / 27)
        return self.pose(shift, 2 ** (0.3 * np.sin(time / 53)), 20 * np.sin(time / 47))

    def frame(self, pose=None, bend=None, seed=0):
        """uint8 pixels with the object at a pose. `bend` maps the frame's points to the object's before the pose."""
        points = pixel_grid() if bend is None else bend(pixel_grid())
        own = transform_points(np.linalg.inv(self.pose() if pose is None else pose), points) - self.centre
        shrink, centre = OBJECTS[self.name]
        inside = (abs(own) < 0.6 * np.array(self.box[2:])).all(axis=-1)
        pixels = self.background().copy()
        pixels[inside] = warped(_smooth(self.name), (own[inside] * shrink + centre)[None])[0]
        return (pixels + np.random.default_rng(seed).normal(0, self.noise, SHAPE)).clip(0, 255).astype(np.uint8)

    def background(self):
        return photograph("coins")[30:270, 30:350] if self.name == "cup" else photograph("cup")[150:390, 260:580]

    def cover(self, frame, box, name="gravel"):
        """The frame with part of another photograph over a box."""
        left, top = max(round(box[0]), 0), max(round(box[1]), 0)
        frame = frame.copy()
        hidden = frame[top : max(round(box[1] + box[3]), 0), left : max(round(box[0] + box[2]), 0)]
        y, x = 60 + top - round(box[1]), 60 + left - round(box[0])
        hidden[:] = photograph(name)[y : y + hidden.shape[0], x : x + hidden.shape[1]]
        return frame


@cache
def _smooth(name):
    return ndimage.gaussian_filter(photograph(name), 0.35 * OBJECTS[name][0])


def wobble(time, size=4.0):
    """A smooth deformation that is zero at time 0, as the map from bent points to straight ones."""

    def bend(points):
        x, y = points[..., 0], points[..., 1]
        across = np.sin(time / 17) * np.sin(y / 23 + time / 31) + 0.5 * np.sin(time / 41) * np.cos(x / 29)
        down = np.sin(time / 23) * np.cos(x / 21 - time / 37) + 0.5 * np.sin(time / 29) * np.sin(y / 27)
        return points + size * np.stack([across, down], axis=-1)

    return bend


def bent(points, bend):
    """Where straight points appear in a frame that was drawn with `bend`."""
    found = points.copy()
    for _ in range(40):
        found += points - bend(found)
    return found


def bending_video(stage, times):
    """Frames of an object that wanders and wobbles, and where sixteen of its points lie in each."""
    points = stage.centre + (pixel_grid((4, 4)).reshape(-1, 2) / 3 - 0.5) * 0.75 * np.array(stage.box[2:])
    frames = [stage.frame(stage.wander(time), wobble(time), time) for time in times]
    return frames, np.array([bent(transform_points(stage.wander(time), points), wobble(time)) for time in times])


def affine_video(stage, count):
    """Frames of an object that wanders, stretches and shears, and its box's corners in each."""
    x, y, width, height = stage.box
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 1, height - 1) + (x, y)
    poses = []
    for time in range(count):
        stretch, shear, strain = 0.12 * np.sin(time / 9), 0.12 * np.sin(time / 13), np.eye(3)
        strain[:2, :2] += [[stretch, shear], [shear, -stretch]]
        strain[:2, 2] = stage.centre - strain[:2, :2] @ stage.centre
        poses.append(stage.wander(2 * time) @ strain)
    frames = [stage.frame(pose, seed=time) for time, pose in enumerate(poses)]
    return frames, np.array([transform_points(pose, corners) for pose in poses])


def covered_video(stage, cover="gravel", hidden=range(10, 30), scale=1.15, angle=12):
    """Frames of an object that is covered and comes back somewhere else, and its box in the last six."""
    back = stage.pose((-85, 45), scale, angle)
    frames = [
        stage.frame(stage.pose((time, 0)) if time < hidden.stop else back, seed=time) for time in range(hidden.stop + 6)
    ]
    for time in hidden:
        frames[time] = stage.cover(frames[time], (110, 55, 130, 130), cover)
    return frames, stage.box_at(back)


def write_video(path, frames, codec="libx264", layout="yuv420p", turn=None, sound=0, aspect=1, **options):
    """25 frames a second. `turn` is (degrees counter-clockwise, mirrored) for the player, and `sound` in seconds."""
    import av

    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"crf": "12"} if codec == "libx264" else {})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = layout
        stream.cctx.sample_aspect_ratio = Fraction(aspect)
        if turn:
            stream.set_display_rotation(*turn)
        if sound:
            audio = container.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
        for frame in frames:
            source = "rgb24" if frame.ndim == 3 else "gray" if frame.dtype == np.uint8 else "gray16le"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), source)))
        container.mux(stream.encode())
    return path


def cut_outs(places, names, background="cup", size=40, seed=0):
    """A frame with round cut-outs of photographs at (x, y) places. Later ones lie in front."""
    pixels = photograph(background)[150:390, 260:580].copy()
    for place, name in zip(places, names, strict=True):
        own, (shrink, centre) = pixel_grid() - place, OBJECTS[name]
        inside = np.linalg.norm(own, axis=-1) < 0.6 * size
        pixels[inside] = warped(_smooth(name), (own[inside] * shrink * 80 / size + centre)[None])[0]
    return (pixels + np.random.default_rng(seed).normal(0, 3, SHAPE)).clip(0, 255).astype(np.uint8)


def box_about(place, size=40):
    return place[0] - (size - 1) / 2, place[1] - (size - 1) / 2, size, size


def crossing_video(names=("astronaut", "astronaut"), count=36, speed=5, apart=4):
    """Frames of two objects that pass each other, and (count, 2, 2): their centres."""
    places = np.array([[(70 + speed * time, 120), (250 - speed * time, 120 + apart)] for time in range(count)], float)
    return [cut_outs(pair, names, seed=time) for time, pair in enumerate(places)], places
