"""Frames, one at a time, from a video file, a folder or any iterable of pictures."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..pictures import Picture, find_pictures, load_matchable
from .video import read_video


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright pixels and, in a video, their seconds since the first frame."""

    pixels: np.ndarray
    time: float | None = None
    picture: Picture | None = None
    """What the frame's match holds on to: a path, or a picture that the caller keeps anyway."""


Frames = str | os.PathLike[str] | Iterable[Picture | Frame]


def read_frames(frames: Frames, on_damage: Callable[[str], None] = warnings.warn) -> Iterator[Frame]:
    """Load each frame when it is asked for. A folder's pictures come in natural order, 2 before 10.

    Of a video that is cut short, the frames that can be read are yielded, and then `on_damage` gets a message.
    """
    if isinstance(frames, str | os.PathLike):
        if not Path(frames).is_dir():
            return (Frame(pixels, time) for pixels, time in read_video(frames, on_damage))
        frames = find_pictures(frames, recursive=False)
    one_picture = isinstance(frames, np.ndarray) and (frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4))
    if one_picture or not isinstance(frames, Iterable):
        raise InputError("The frames are not a sequence; pass a video's path, a folder, or an iterable of pictures.")
    is_kept = isinstance(frames, Sequence | np.ndarray)
    return (frame if isinstance(frame, Frame) else load_frame(frame, is_kept) for frame in frames)


def load_frame(picture: Picture, is_kept: bool = False) -> Frame:
    pixels, is_path = load_matchable(picture), isinstance(picture, str | os.PathLike)
    # The tracker looks back at earlier frames, and a camera may fill the same array again and again.
    pixels = np.array(pixels, order="C", copy=None if is_path or is_kept else True)
    return Frame(pixels, picture=picture if is_path or is_kept else None)
