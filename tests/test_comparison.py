import numpy as np
import pytest
from skimage import data

from jetgraph import Example, InputError, compare
from jetgraph.comparison import MAX_PICTURES
from tests.samples import FACE_BOX, other, portrait, save


def laboratory_jets(grey):
    """The Gabor-jet model as it is defined: products of spectra, and a grid of 10 × 10."""
    spectrum, sigma, jets = np.fft.fft2(grey), 2 * np.pi, []
    wy, wx = np.meshgrid(*[2 * np.pi * np.fft.fftfreq(256)] * 2, indexing="ij")
    for k in np.pi * 2 ** (-(np.arange(5) + 2) / 2):
        for angle in np.arange(8) * np.pi / 8:
            squares = (wx - k * np.cos(angle)) ** 2 + (wy - k * np.sin(angle)) ** 2, wx**2 + wy**2 + k**2
            wave, mean = (2 * np.pi * np.exp(-(sigma**2) * square / (2 * k**2)) for square in squares)
            jets.append(abs(np.fft.ifft2(spectrum * (wave - mean)))[39:220:20, 39:220:20])
    return np.ravel(jets)


def test_the_gabor_jet_model_is_the_laboratorys():
    first, second = data.camera()[50:306, 100:356], data.coins()[:256, :256]
    distances = compare([first, second, first / 255, first.copy()], "gabor-jet")
    assert distances[0, 1] == pytest.approx(np.linalg.norm(laboratory_jets(first) - laboratory_jets(second)), rel=3e-3)
    assert distances[0, 2] < 1e-4 * distances[0, 1]
    assert distances[0, 3] == distances[1, 1] == 0


def test_elastic_scores_forgive_a_shift_and_dim_light():
    scores = compare([portrait(), portrait(6, 3) // 2, other("camera"), other("coffee"), portrait()])
    assert np.array_equal(scores, scores.T)
    assert [scores[0, 4], *np.diag(scores)] == pytest.approx([1] * 6, abs=0.02)
    assert scores[0, 1] > scores[0, 2:4].max() + 0.3


@pytest.mark.parametrize(("measure", "same"), [("elastic", 1), ("gabor-jet", 0)])
def test_examples_are_compared_by_their_boxes(measure, same):
    faces = [Example(portrait(right), box=np.add(FACE_BOX, (right, 0, 0, 0))) for right in (0, 30)]
    assert compare(faces, measure)[0, 1] == pytest.approx(same, abs=0.02)


def test_a_folder_is_taken_in_natural_order(tmp_path):
    pictures = [save(tmp_path / f"{n}.png", other(name)) for n, name in ((2, "coins"), (9, "camera"), (10, "moon"))]
    assert np.array_equal(compare(tmp_path), compare(pictures))


@pytest.mark.parametrize(
    ("pictures", "options", "message"),
    [
        ([], {}, "not 0"),
        (["a.png"] * (MAX_PICTURES + 1), {}, "1 to 10,000"),
        (["a.png"], {}, "a.png: there is no such file"),
        (["a.png"], {"measure": "ssim"}, "elastic, gabor-jet"),
        (["a.png"], {"measure": "gabor-jet", "device": "cuda"}, "CPU only"),
    ],
)
def test_refusals(pictures, options, message):
    with pytest.raises(InputError, match=message):
        compare(pictures, **options)
