"""Hierarchical graph matching as Buhmann, Lades and von der Malsburg published it in 1990."""

from .finder import DiffusionFinder
from .graphs import ObjectGraph, Probe, build_graph
from .matching import decide, match_graph
from .settings import DiffusionSettings

__all__ = ["DiffusionFinder", "DiffusionSettings", "ObjectGraph", "Probe", "build_graph", "decide", "match_graph"]
