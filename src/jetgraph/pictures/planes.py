"""Which channel and page are read from files that have several."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from .pages import with_alpha

Plane = dict[str, int]

# The choice holds for the whole process, so that it reaches the threads of pools and servers. A worker, which may serve
# several callers at once, is handed it with each task.
_chosen: list[Plane] = [{}]
_of_task: ContextVar[Plane] = ContextVar("plane")


@contextmanager
def choose_plane(channel: int | None = None, page: int | None = None) -> Iterator[None]:
    """Within a `with` block, read one channel or page of each picture file that has several.

    It holds for all threads of the process, and for the workers of `map_pictures`. Files are read when they are needed,
    so keep the work inside the block. Arrays and PIL images are taken as they are.

    Parameters
    ----------
    channel : int, optional
        Counted from 1, as in ImageJ. In a colour file or a video, 1 to 3 are red, green and blue.
    page : int, optional
        The page of a TIFF or DICOM stack, counted from 1, without its channels and previews. Tracking reads all pages;
        there it chooses the slice of a stack that has both slices and times.

    Returns
    -------
    context manager
        On leaving it, the earlier choice holds again.
    """
    plane = {axis: number for axis, number in (("channel", channel), ("page", page)) if number is not None}
    for axis, number in plane.items():
        if not isinstance(number, Integral) or number < 1:
            raise InputError(f"The {axis} is {number!r}; give a whole number, counted from 1.")
    _chosen.append(_chosen[-1] | plane)
    try:
        yield
    finally:
        _chosen.pop()


def chosen_plane() -> Plane:
    return _of_task.get(_chosen[-1])


def in_chosen_plane[Value](function: Callable[..., Value]) -> Callable[..., Value]:
    """`function` with the present choice, in whichever process it is called later."""
    return partial(_call_in, chosen_plane(), function)


def chosen_index(axis: str, count: int, name: str, noun: str | None = None) -> int:
    """Which of a file's `count` channels or pages to read, counted from 0."""
    if count == 1:
        return 0
    if not 1 <= (number := chosen_plane().get(axis, 0)) <= count:
        raise InputError(
            f"{name}: it is a stack of {count} {noun or axis}s; "
            f"choose one from 1 to {count} with --{axis} N, or jg.choose_plane({axis}=N)."
        )
    return number - 1


def chosen_colour(pixels: np.ndarray, name: str) -> np.ndarray:
    """A file's pixels, or their red, green or blue if a channel is chosen. Alpha stays."""
    if pixels.ndim == 2 or "channel" not in chosen_plane():
        return pixels
    grey = np.ascontiguousarray(pixels[..., chosen_index("channel", 3, name)])
    return with_alpha(grey, pixels[..., 3]) if pixels.shape[2] == 4 else grey


def _call_in[Value](plane: Plane, function: Callable[..., Value], *arguments: Any) -> Value:
    token = _of_task.set(plane)
    try:
        return function(*arguments)
    finally:
        _of_task.reset(token)
