"""Frames, one at a time, from a video file, a stack of pages, a folder or any iterable of pictures."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..pictures import Picture, check_matchable, find_pictures, load_matchable
from ..pictures.decoding import decode_pages, holds_pages
from ..pictures.pixels import file_pixels
from .video import read_video


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright pixels and, in a video, their seconds since the first frame."""

    pixels: np.ndarray
    time: float | None = None
    picture: Picture | None = None
    """What the frame's match holds on to: a path, or a picture that the caller keeps anyway."""
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height, as a player shows it."""


Frames = str | os.PathLike[str] | Iterable[Picture | Frame]


def read_frames(frames: Frames, on_damage: Callable[[str], None] = warnings.warn) -> Iterator[Frame]:
    """Read the frames that `Model.track` would, each when it is asked for.

    Parameters
    ----------
    frames : path or iterable of pictures
        A video, a TIFF or DICOM stack, or a folder, whose pictures come in natural order (2 before 10).
    on_damage : callable, optional
        Gets a message once the frames of a damaged or cut file have been yielded. By default it warns.

    Returns
    -------
    iterator of Frame
        Each has upright `pixels` (H×W, H×W×3 or H×W×4), a video's `time` in seconds since its first frame (otherwise
        None), and `pixel_aspect`, a pixel's width over its height.
    """
    if isinstance(frames, str | os.PathLike):
        if not Path(frames).is_dir():
            return _file_frames(frames, on_damage)
        frames = find_pictures(frames, recursive=False)
    one_picture = isinstance(frames, np.ndarray) and (frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] <= 4))
    if one_picture or not isinstance(frames, Iterable):
        raise InputError("The frames are not a sequence; pass a video's path, a folder, or an iterable of pictures.")
    is_kept = isinstance(frames, Sequence | np.ndarray)
    return (frame if isinstance(frame, Frame) else load_frame(frame, is_kept) for frame in frames)


def _file_frames(path: str | os.PathLike[str], on_damage: Callable[[str], None]) -> Iterator[Frame]:
    if not holds_pages(path):
        yield from (Frame(pixels, time, None, aspect) for pixels, time, aspect in read_video(path, on_damage))
        return
    count = 0
    try:
        for page in decode_pages(path):
            pixels = file_pixels(page, str(path))
            check_matchable(pixels, str(path))
            count += 1
            yield Frame(pixels)
    except InputError as error:
        if not count:
            raise
        on_damage(f"{error} {count} frames were read.")


def load_frame(picture: Picture, is_kept: bool = False) -> Frame:
    pixels, is_path = load_matchable(picture), isinstance(picture, str | os.PathLike)
    # The tracker looks back at earlier frames, and a camera may fill the same array again and again.
    pixels = np.array(pixels, order="C", copy=None if is_path or is_kept else True)
    return Frame(pixels, picture=picture if is_path or is_kept else None)
