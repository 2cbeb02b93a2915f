"""Annotation files, one module a format. The only place where y is flipped or an origin shifted."""

from .annotation import Annotation
from .reading import annotation_files, is_annotation, read_annotations, read_examples, read_parts, read_shapes
from .scales import read_scales
from .tables import csv_writer, sliders_file, write_matrix, write_sliders
from .writing import FORMATS, choose_format, describe_left_out, landmark_files, write_annotations, write_landmarks

__all__ = [
    "FORMATS",
    "Annotation",
    "annotation_files",
    "choose_format",
    "csv_writer",
    "describe_left_out",
    "is_annotation",
    "landmark_files",
    "read_annotations",
    "read_examples",
    "read_parts",
    "read_scales",
    "read_shapes",
    "sliders_file",
    "write_annotations",
    "write_landmarks",
    "write_matrix",
    "write_sliders",
]
