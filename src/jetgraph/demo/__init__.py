"""Every job once, on photographs that ship inside scikit-image."""

from collections.abc import Iterator

from PIL import Image

from .jobs import JOBS
from .sets import SET_JOBS
from .sheets import overview, side_by_side

NAMES = (*JOBS, *SET_JOBS, "overview")


def demonstrate() -> Iterator[tuple[str, Image.Image, str]]:
    """For each of `NAMES`: the name, a picture, and what came of the job."""
    showings = {}
    for name, job in JOBS.items():
        showings[name] = job()
        yield name, side_by_side(showings[name]), showings[name].summary
    for name, set_job in SET_JOBS.items():
        yield name, *set_job()
    yield "overview", overview(showings), f"The first {len(showings)} results on one sheet."
