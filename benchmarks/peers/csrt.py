"""The tracking peer: OpenCV's CSRT."""

import cv2


def track(frames, box):
    """A box for each RGB frame, or None where the object is lost."""
    tracker, frames = cv2.TrackerCSRT.create(), (cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in frames)
    tracker.init(next(frames), tuple(round(value) for value in box))
    yield tuple(box)
    for frame in frames:
        found, box = tracker.update(frame)
        yield box if found else None
