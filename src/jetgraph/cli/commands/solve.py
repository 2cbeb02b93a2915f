"""`jetgraph solve`"""

from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..printing import Printer, note, text_column

Solver = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="auto, exact, or from the 2002 paper: tree, random-tree, ega, ssga, umda, pbil, bsc, mimic, ebna-bic, "
        "ebna-k2.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Fixes the solver's random choices.")]


def command(
    problem: Annotated[Path, typer.Argument(metavar="PROBLEM", help="A JSON file of two graphs, or of cost arrays.")],
    solver: Solver = "auto",
    seed: Seed = 0,
    effort: Annotated[float, typer.Option(metavar="FACTOR", help="Multiplies the work of auto and exact.")] = 1.0,
    as_json: options.Json = False,
) -> None:
    """Match your own attributed graphs: give each data node a model node."""
    from ...batch import plain
    from ...solvers import SolverSettings, read_problem, solve
    from ...solvers.catalogue import check_solver

    check_solver(solver)
    settings = SolverSettings(effort=effort)
    solution = solve(read_problem(problem), solver, seed, settings)
    mapping = solution.mapping
    print_record = Printer([text_column("node", mapping), text_column("label", mapping.values())], as_json)
    if as_json:
        record = {key: getattr(solution, key) for key in ("labels", "cost", "solver", "evaluations", "history")}
        print_record(plain({**record, "mapping": list(mapping.items())}))
        return
    for node, label in mapping.items():
        print_record({"node": node, "label": label})
    note(f"Cost {solution.cost:.6g}, by {solver} after {solution.evaluations:,} evaluations.")
