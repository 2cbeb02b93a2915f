"""Learning from unmarked pictures: verified matches become teachers, and all matches show which poses are usual."""

from .rounds import MEMBERS, Progress, adapted_graph
from .sample import sample_of
from .teachers import most_telling

__all__ = ["MEMBERS", "Progress", "adapted_graph", "most_telling", "sample_of"]
