"""Our files as R reads them with its defaults, which is how the morphometrics packages do."""

import shutil
import subprocess

import numpy as np
import pytest

from jetgraph import Example, Provenance, write_landmarks
from tests.samples import portrait, save

pytestmark = pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs Rscript (Debian's r-base-core)")

CHECKS = r"""
long <- read.csv("long.csv")
stopifnot(
    identical(long$image, rep(c("a/1.png", "b/1.png", "b/2.png"), each = 2)),
    identical(long$landmark, rep(c("it's #1, left", 'the "tip"'), 3)),
    identical(long$x, c(10.5, NA, 30, 50, 30, 50)),
    identical(long$manual, c(TRUE, TRUE, FALSE, TRUE, FALSE, TRUE)),
    identical(long$accepted, rep(c(TRUE, FALSE, FALSE), each = 2)),
    identical(long$reliability, rep(c(1, 0.9, 0.1), each = 2)),
    identical(long$units_per_pixel, rep(1.25e-5, 6))
)
wide <- read.csv("wide.csv", row.names = 1)
stopifnot(identical(unname(unlist(wide["b/1.png", 1:4])), c(30, 40, 50, 60)), is.logical(wide$accepted))

# A line with = is a key, and every other one is a point.
tps <- readLines("all.tps")
key <- function(name) sub(".*=", "", grep(paste0(name, "="), tps, ignore.case = TRUE, value = TRUE))
points <- as.matrix(read.table(text = grep("=", tps, invert = TRUE, value = TRUE)))
stopifnot(
    identical(key("LM"), c("2", "2")),
    identical(key("ID"), c("a/1", "b/1")),
    identical(as.numeric(key("SCALE")), rep(1.25e-5, 2)),
    identical(c(t(points)), c(10.5, 100, -1, -1, 30, 80, 50, 60))
)
"""


def test_r_reads_the_right_values_and_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    specimens = []
    for name, points, provenance in [
        ("a/1.png", [(10.5, 20), (np.nan, np.nan)], None),
        ("b/1.png", [(30, 40), (50, 60)], Provenance(np.array([False, True]), reliability=0.9)),
        ("b/2.png", [(30, 40), (50, 60)], Provenance(np.array([False, True]), reliability=0.1)),
    ]:
        save(tmp_path / name, portrait())
        names = ["it's #1, left", 'the "tip"']
        specimens.append(Example(name, points, landmark_names=names, units_per_pixel=1.25e-5, provenance=provenance))
    write_landmarks("long.csv", specimens)
    write_landmarks("wide.csv", specimens, "csv-wide")
    with pytest.warns(UserWarning, match="b/2.png"):
        write_landmarks("all.tps", specimens)
    (tmp_path / "checks.R").write_text(CHECKS)
    done = subprocess.run(["Rscript", "--vanilla", "checks.R"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
