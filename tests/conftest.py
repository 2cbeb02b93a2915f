import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# As the command does, which tests call in this process. A BLAS rounds differently on several threads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# Seeded, and without deadlines since a first call may compile.
settings.register_profile("jetgraph", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("jetgraph")

# A run in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of evaluation sets, which may not be redistributed. Tests that use it are marked `data`."""
    folder = os.environ.get("JETGRAPH_DATA")
    if not folder:
        pytest.skip("set JETGRAPH_DATA to the folder of evaluation sets")
    return Path(folder)
