"""Every job once, on photographs that ship inside scikit-image."""

from collections.abc import Iterator

from loky import ProcessPoolExecutor
from PIL import Image

from .jobs import JOBS
from .sets import SET_JOBS
from .sheets import overview, side_by_side

NAMES = (*JOBS, *SET_JOBS, "overview")


def demonstrate() -> Iterator[tuple[str, Image.Image, str]]:
    """For each of `NAMES`: the name, a picture, and what came of the job."""
    showings = {}
    with ProcessPoolExecutor(1) as pool:
        # A first run mostly waits for the compiler, which uses one core in each process. These two need other kernels.
        solved, identified = pool.submit(SET_JOBS["solve"]), pool.submit(JOBS["identify"])
        for name, job in JOBS.items():
            showings[name] = identified.result() if name == "identify" else job()
            yield name, side_by_side(showings[name]), showings[name].summary
        for name, set_job in SET_JOBS.items():
            image, summary = solved.result() if name == "solve" else set_job()
            yield name, image, summary
    yield "overview", overview(showings), f"The first {len(showings)} results on one sheet."
