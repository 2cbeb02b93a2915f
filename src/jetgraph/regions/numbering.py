"""One numbering for the parts of several examples, whose masks were read one by one."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..example import Example
from ..pictures.saving import Colour


@dataclass(frozen=True)
class Numbering:
    parts: list[int]
    """All part numbers in rising order, from the background's 0."""
    names: dict[int, str]
    palette: dict[int, Colour]
    renumberings: list[dict[int, int]]
    """For each example, from its own numbers to these."""


def shared_numbering(examples: Sequence[Example]) -> Numbering:
    """The examples' own numbers, unless they give one name, or else one colour, different numbers.

    That happens when one of them lacks a part, since a painted or LabelMe mask numbers only the parts that it has.
    """
    owns = [[part for part in np.unique(np.asarray(example.parts)).tolist() if part > 0] for example in examples]
    renumberings = (
        _by_key(owns, [example.part_names for example in examples])
        or _by_key(owns, [example.palette for example in examples])
        or [{part: part for part in own} for own in owns]
    )
    names, palette = dict[int, str](), dict[int, Colour]()
    for example, numbers in zip(reversed(examples), reversed(renumberings), strict=True):
        numbers[0] = 0
        names |= {numbers[part]: name for part, name in example.part_names.items() if part in numbers}
        palette |= {numbers[part]: colour for part, colour in example.palette.items() if part in numbers}
    return Numbering(
        sorted({part for numbers in renumberings for part in numbers.values()}), names, palette, renumberings
    )


def _by_key(owns: list[list[int]], keys: Sequence[Mapping[int, Hashable]]) -> list[dict[int, int]] | None:
    """The first example keeps its numbers, and new keys follow. None if keys are missing, or agree with the numbers."""
    pairs = [[(key.get(part), part) for part in own] for own, key in zip(owns, keys, strict=True)]
    if any(None in dict(listed) or len(dict(listed)) < len(listed) for listed in pairs):
        return None
    every = {pair for listed in pairs for pair in listed}
    are_names = isinstance(pairs[0][0][0], str)
    # Tools colour the same numbers differently, so two colours for one number prove nothing. Two names do.
    if len(dict(every)) == len(every) and not (are_names and len({part for _, part in every}) < len(every)):
        return [{part: part for part in own} for own in owns] if are_names else None
    numbers = dict(pairs[0])
    return [{part: numbers.setdefault(key, max(numbers.values()) + 1) for key, part in listed} for listed in pairs]
