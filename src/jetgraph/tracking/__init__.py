"""From frame to frame."""

from .frames import Frame, Frames, read_frames
from .stream import track

__all__ = ["Frame", "Frames", "read_frames", "track"]
