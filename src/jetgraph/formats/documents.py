"""JSON documents, taken apart with a message for whatever has the wrong shape."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import read_bytes
from ..pictures.pages import check_pixel_count
from .numbers import LARGEST

KIND_NAMES: dict[type, str] = {list: "a list", dict: "an object", str: "text"}


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path}: it is nested far deeper than any annotation; check the file.") from None
    except ValueError as error:
        raise InputError(f"{path}: it is not valid UTF-8 JSON ({error}); correct it or export it again.") from error


def json_text(document: object) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def member[Kind](parent: Any, key: str, kind: type[Kind], where: str, required: bool = False) -> Kind:
    """`parent[key]`, which is of this kind. An absent or null one is empty, unless it is required."""
    if not isinstance(parent, dict):
        raise InputError(f"{where}: an object with {key!r} was expected; correct the file or export it again.")
    value = parent.get(key)
    if value is None and not required:
        return kind()
    if not isinstance(value, kind):
        raise InputError(f"{where}: {key!r} must be {KIND_NAMES[kind]}; correct the file or export it again.")
    return value


def texts(parent: Any, key: str, where: str) -> list[str]:
    values = member(parent, key, list, where)
    if not all(isinstance(value, str | int) for value in values):
        raise InputError(f"{where}: {key!r} must be a list of names; correct the file or export it again.")
    return list(map(str, values))


def numbers(values: Any, width: int, key: str, where: str) -> np.ndarray:
    """A flat or nested list as rows of `width` floats; null is NaN."""
    try:
        array = np.array(values, float)
        if array.ndim and not (np.abs(array) > LARGEST).any() and (array.ndim == 1 or array.shape[1:] == (width,)):
            return array.reshape(-1, width)
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"{where}: {key!r} must hold numbers in groups of {width}; correct the file or export it again.")


def optional_number(parent: dict, key: str, where: str) -> float | None:
    return None if parent.get(key) is None else float(numbers([parent[key]], 1, key, where).sum())


def optional_flag(parent: dict, key: str) -> bool | None:
    return bool(parent[key]) if parent.get(key) in (True, False) else None


def stated_size(parent: dict, keys: tuple[str, str], where: str) -> tuple[int, int] | None:
    """The width and height that the file gives its picture, if it does."""
    width, height = (optional_number(parent, key, where) or 0 for key in keys)
    if not (width >= 1 and height >= 1):
        return None
    check_pixel_count(int(width), int(height), where)
    return int(width), int(height)


def plain(values: Iterable[float] | np.ndarray) -> list:
    """Numbers as JSON holds them: four decimals, and null for NaN."""
    array = np.array(values, float).round(4)
    return np.where(np.isnan(array), None, array).tolist()  # type: ignore[call-overload]
