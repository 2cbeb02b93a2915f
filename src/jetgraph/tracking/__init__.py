"""From frame to frame."""

from .frames import Frame, Frames, read_frames
from .stream import track, track_all, track_together

__all__ = ["Frame", "Frames", "read_frames", "track", "track_all", "track_together"]
