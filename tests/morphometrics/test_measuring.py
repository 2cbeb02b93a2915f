import csv
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import procrustes

from jetgraph import InputError, Provenance, measure, write_landmarks
from jetgraph.formats import FORMATS, Annotation
from jetgraph.morphometrics.outliers import OUTLYING, find_outliers
from jetgraph.warp import similarity_matrix, transform_points
from tests.browser import browser, page  # noqa: F401
from tests.cli.running import run
from tests.samples import portrait, save

NAMES = ("snout", "eye", "fin", "tail", "anus", "belly, low", "gill", "mouth")
FISH = np.array([(0, 0), (8, -4), (30, -14), (70, -2), (52, 8), (30, 13), (14, 6), (3, 4.0)]) - (30, 0)


def school(count=30, seed=0):
    """Fish that differ mostly in depth, at any place, size and angle."""
    rng = np.random.default_rng(seed)
    shapes = [FISH * (1, rng.normal(1, 0.1)) + rng.normal(0, 0.3, FISH.shape) for _ in range(count)]
    poses = [similarity_matrix(np.zeros(2), rng.uniform(55, 65, 2), *rng.uniform((0.6, -180), 1.2)) for _ in shapes]
    return np.array(list(map(transform_points, poses, shapes, strict=True)))


def specimens(shapes, **fields):
    return [Annotation(Path(f"{n}.png"), shape, NAMES, **fields) for n, shape in enumerate(shapes)]


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_sizes_distances_and_angles_are_in_the_scales_unit():
    corners = np.array([(0, 0), (30, 0), (30, 40), (0, 40.0)])
    marked = [Annotation("a", corners, units_per_pixel=0.1), Annotation("a", corners * 2, units_per_pixel=0.5)]
    result = measure(
        [*marked, Annotation("b", corners)], {"across": (1, 3), "around": ["1", "2", "3"]}, {"at": (2, 1, 3)}
    )
    np.testing.assert_allclose(result.table["centroid_size"], [5, 50, np.nan])
    np.testing.assert_allclose([result.table["across"], result.table["around"]], [[5, 50, np.nan], [7, 70, np.nan]])
    np.testing.assert_allclose(result.table["at"], np.degrees(np.arctan(4 / 3)))
    assert (result.table["specimen"], len(result.variances)) == ([1, 2, 1], 0)


def test_distances_from_the_mean_agree_with_scipy():
    shapes = school()
    result = measure(specimens(shapes))
    sines = np.sqrt([procrustes(result.mean_shape, shape)[2] for shape in shapes])
    np.testing.assert_allclose(result.table["procrustes_distance"], 2 * np.sin(np.arcsin(sines) / 2), rtol=1e-6)
    assert len(result.variances) == 2 * len(FISH) - 4
    np.testing.assert_allclose(np.cov(result.scores.T), np.diag(result.variances), atol=1e-12)


IN_R = """
if (!requireNamespace("shapes", quietly = TRUE)) quit(status = 77)
marks <- read.csv("marks.csv"); ours <- read.csv("out.csv")
fit <- shapes::procGPA(aperm(array(c(marks$x, marks$y), c(8, nrow(ours), 2)), c(1, 3, 2)), tangentcoords = "partial")
pca <- prcomp(t(fit$tan))
stopifnot(
    max(abs(fit$size / ours$centroid_size - 1)) < 1e-6,
    max(abs(2 * sin(fit$rho / 2) - ours$procrustes_distance)) < 1e-4,
    max(abs(abs(pca$x[, 1:3]) - abs(as.matrix(ours[c("pc1", "pc2", "pc3")])))) < 1e-4,
    is.logical(ours$outlier)
)
"""


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs Rscript")
def test_the_table_agrees_with_the_r_package_shapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RGL_USE_NULL", "TRUE")
    write_landmarks("marks.csv", specimens(school()))
    run("measure", "marks.csv", "-o", "out.csv")
    done = subprocess.run(["Rscript", "--vanilla", "-"], input=IN_R, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip("needs R's package shapes (Debian's r-cran-shapes)")
    assert done.returncode == 0, done.stderr


def test_mirrored_doubtful_and_incomplete_specimens_leave_the_others_as_they_are():
    shapes = school()
    plain = measure(specimens(shapes))
    shapes[3:9] *= (-1, 1)
    lacking = np.vstack([shapes[0, :-1], (np.nan, np.nan)])
    guess = specimens([shapes[1, ::-1]], provenance=Provenance(np.zeros(8, bool), reliability=0.0))
    result = measure([*specimens([*shapes, lacking]), *guess, Annotation("unmarked")], {"length": ("snout", "tail")})
    np.testing.assert_allclose(result.scores[:30], plain.scores, atol=1e-9)
    assert np.flatnonzero(result.table["mirrored"][:31]).tolist() == list(range(3, 9))
    assert np.isnan(result.centroid_sizes[30:]).tolist() == [True, False, True]
    assert result.table["length"][30] == result.table["length"][0]
    assert (result.table["source"][31], result.table["doubtful"][31]) == ("guess", True)


def test_a_slip_is_blamed_on_its_landmark_even_if_it_recurs():
    true = school(60)
    shapes = true.copy()
    shapes[:4, [4, 5]] = shapes[:4, [5, 4]]
    shapes[9, 2] += 5
    shapes[9, 7] = shapes[20, :6] = np.nan
    found = find_outliers(shapes)
    assert np.flatnonzero(found.scores >= OUTLYING).tolist() == [0, 1, 2, 3, 9]
    assert set(found.landmarks[:4]) <= {4, 5} and found.landmarks[9] == 2 and np.isnan(found.scores[20])
    assert found.expected[9] == pytest.approx(true[9, 2], abs=1.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shapes", [school(1), school(7)[:, :2], school(7)[:, :3], [FISH] * 9, [FISH * 0] * 6])
def test_the_smallest_studies_have_a_table_and_a_report(shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_landmarks("marks.csv", [Annotation(Path(f"{n}.png"), shape) for n, shape in enumerate(shapes)])
    assert run("measure", "marks.csv", "-o", "out.csv", "--report", "r.html").status == 0
    assert [row["outlier"] for row in rows("out.csv")] == ["FALSE"] * len(shapes)


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"dlib"}))  # which rounds
def test_every_format_is_measured_without_its_pictures(format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marked, name = specimens(school(6)), {"tps": "m.tps", "coco": "m.json"}.get(format, "m.csv")
    for one in marked:
        save(one.path, portrait())
    write_landmarks(name, marked, format)
    for one in marked:
        one.path.unlink()
    result, expected = measure(name), measure(marked)
    assert [Path(image).stem for image in result.table["image"]] == list("012345")
    np.testing.assert_allclose(result.coordinates, expected.coordinates, atol=1e-5)
    np.testing.assert_allclose(result.centroid_sizes, expected.centroid_sizes, rtol=1e-5)


def test_a_tps_file_may_be_aligned_and_nameless(tmp_path):
    (tmp_path / "a.tps").write_text("LM=3\n-0.5 -0.1\n0.5 -0.1\n0 0.2\n" * 2)
    assert measure(tmp_path / "a.tps").table["image"] == ["line 1", "line 5"]


@pytest.mark.parametrize(
    ("named", "cause"),
    [({"a": ("snout", "nose")}, "no landmark 'nose'"), ({"a": (0, 1)}, "from 1"), ({"pc1": (1, 2)}, "already has")],
)
def test_a_bad_distance_is_refused(named, cause):
    with pytest.raises(InputError, match=cause):
        measure(specimens(school(4)), named)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shapes, placed = school(20), Provenance(np.zeros(8, bool), reliability=0.9)
    shapes[5, 2] += 9
    marked = specimens(shapes[:3]) + specimens(shapes, provenance=placed)[3:]
    marked[4] = Annotation(Path("=<img src=x>.png"), shapes[4], NAMES, provenance=placed)
    for one in marked[1:]:
        save(one.path, portrait())
    write_landmarks("marks.csv", marked)
    return shapes


def test_the_command_writes_the_table_and_keeps_existing_files(study):
    result = run("measure", "marks.csv", "-o", "out.csv", "--distance", 'depth = fin, "belly, low"')
    table = rows("out.csv")
    assert result.out.splitlines()[1].split()[::3] == ["5.png", "fin"]
    assert [float(row["depth"]) for row in table] == pytest.approx(np.hypot(*(study[:, 2] - study[:, 5]).T), abs=1e-3)
    assert table[4]["image"].startswith("'=") and [row["source"] for row in table[2:4]] == ["marked", "predicted"]
    assert run("measure", "marks.csv", "-o", "out.csv").status == 2
    assert run("measure", "marks.csv", "-o", "marks.csv", "--force").status == 2


def test_the_report_shows_the_specimen_that_is_clicked(study, page):  # noqa: F811
    assert "lacks the picture of 1 specimen" in run("measure", "marks.csv", "-o", "o.csv", "--report", "r.html").err
    page.browser.get(Path("r.html").absolute().as_uri())
    assert page.text("#name") == "5.png" and "fin is out of place" in page.text("#verdict")
    assert page.texts("#key span") == ["marked by hand (3)", "predicted (17)", "outlier (1)"]
    assert len(page.texts("#components figure")) == 6
    page.fill("#search", "img")
    page.click("#list button")
    page.evaluate("() => scrollTo(0, 0)")
    x, y, width, height = page.box("#chosen")
    page.press("ArrowRight")
    assert page.text("#name") != "=<img src=x>.png"
    page.click((x + width / 2, y + height / 2))
    assert page.text("#name") == "=<img src=x>.png" and len(page.texts("#view image")) == 1
