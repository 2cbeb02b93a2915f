"""The one way in for pictures."""

from .decoding import decode, read_header
from .folders import find_pictures, natural_key
from .labels import PartMap, load_mask, load_parts
from .pages import MAX_PIXELS, Header
from .pixels import (
    UNNAMED,
    Picture,
    brightness_range,
    check_matchable,
    describe,
    load_colour,
    load_grey,
    load_matchable,
    load_pixels,
    picture_header,
)
from .planes import choose_plane
from .saving import encode_parts, encode_picture, part_colour, write_parts

__all__ = [
    "MAX_PIXELS",
    "UNNAMED",
    "Header",
    "PartMap",
    "Picture",
    "brightness_range",
    "check_matchable",
    "choose_plane",
    "decode",
    "describe",
    "encode_parts",
    "encode_picture",
    "find_pictures",
    "load_colour",
    "load_grey",
    "load_mask",
    "load_matchable",
    "load_parts",
    "load_pixels",
    "natural_key",
    "part_colour",
    "picture_header",
    "read_header",
    "write_parts",
]
