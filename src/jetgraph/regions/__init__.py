"""Labelling a picture's parts: the 2002 paper's region matching, and the default that builds on it."""

from .paper import RegionProblem
from .parts_model import METHODS, PartsModel, check_options

__all__ = ["METHODS", "PartsModel", "RegionProblem", "check_options"]
