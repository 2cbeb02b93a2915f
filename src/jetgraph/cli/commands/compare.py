"""`jetgraph compare`"""

import base64
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import options
from ..folders import FolderRun, folder_command
from ..printing import Column, Printer, progress, text_column

if TYPE_CHECKING:
    import numpy as np

    from ...comparison import Measure
    from ...journal import Journal


@partial(folder_command, draws=False)
def command(
    run: FolderRun,
    paths: options.Paths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The matrix of all pairs, as CSV.")],
    measure: Annotated[
        str, typer.Option(metavar="NAME", help="'elastic' (a similarity), or 'gabor-jet' (the perceptual distance).")
    ] = "elastic",
    device: options.Device = None,
    features: options.Features = None,
) -> None:
    """Score every pair of pictures, and print each picture's nearest."""
    from ...batch import outcomes
    from ...comparison import choose_measure, extract
    from ...formats import write_matrix

    pictures = run.collect(paths)
    chosen = choose_measure(measure, device, len(pictures), **options.given(features=features))
    run.prepare(pictures, [output])  # as inputs, since every row depends on all of them
    extracts = {}
    with options.connected(run.scheduler) as client:
        for outcome in progress(outcomes(partial(extract, type(chosen)), pictures, client), len(pictures), "Reading"):
            if outcome.error:
                run.fail(outcome.error)
            else:
                extracts[outcome.picture] = outcome.value
        if not extracts:
            return
        chosen.load(list(extracts.values()))
        scores = _scores(chosen, list(extracts), run.journal, client)
    names = list(map(str, extracts))
    write_matrix(output, names, scores)
    _print_nearest(names, scores, chosen.is_distance, run.as_json)


def _scores(measure: Measure, pictures: list[Path], journal: Journal, client: Any) -> np.ndarray:
    import numpy as np

    from ...comparison import score_rows, symmetric

    scores, fresh = np.empty((len(pictures), len(pictures)), np.float32), []
    for index, picture in enumerate(pictures):
        kept = base64.b64decode(journal.records(picture)[0]["row"]) if picture in journal else b""
        if len(kept) == scores[index].nbytes:
            scores[index] = np.frombuffer(kept, np.float32)
        else:
            fresh.append(index)
    journal.start()
    for index, row in progress(score_rows(measure, fresh, client), len(fresh), "Comparing"):
        scores[index] = row
        journal.add(pictures[index], [{"row": base64.b64encode(row.tobytes()).decode()}])
    return symmetric(scores)


def _print_nearest(names: list[str], scores: np.ndarray, is_distance: bool, as_json: bool) -> None:
    key = "distance" if is_distance else "score"
    print_record = Printer([text_column("image", names), text_column("nearest", names), Column(key, 3)], as_json)
    for index, (name, row) in enumerate(zip(names, scores, strict=True)):
        costs = row * (1 if is_distance else -1)
        costs[index] = float("inf")
        best = int(costs.argmin())
        nearest = (names[best], round(float(row[best]), 5)) if best != index else (None, None)
        print_record({"image": name, "nearest": nearest[0], key: nearest[1]})
