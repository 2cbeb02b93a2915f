"""Inexact matching of attributed graphs: the labelling problem and its solvers. Nothing here knows of pictures."""

from .catalogue import SOLVERS, Solution, solve
from .json_form import read_problem
from .problem import LabelingProblem
from .search import SolverSettings

__all__ = ["SOLVERS", "LabelingProblem", "Solution", "SolverSettings", "read_problem", "solve"]
