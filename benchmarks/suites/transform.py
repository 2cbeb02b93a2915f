"""The Gabor transform of a 512² photograph with the 1997 bank, beside `cv2.filter2D`."""

import cv2
import numpy as np
from skimage import data as samples

import jetgraph as jg
from benchmarks.harness import Row, time_row, timed


def wavelets(bank, reach):
    for kx, ky in bank.wave_vectors.reshape(-1, 2):
        width = bank.sigma / np.hypot(kx, ky)
        radius = round(reach * width)
        y, x = np.mgrid[radius : -radius - 1 : -1, radius : -radius - 1 : -1]  # flipped: OpenCV correlates
        wave = np.exp(1j * (kx * x + ky * y)) - np.exp(-(bank.sigma**2) / 2)
        yield (np.exp(-(x**2 + y**2) / (2 * width**2)) * wave / width**2).astype(np.complex64)


def filter_bank(grey, kernels):
    return [
        [cv2.filter2D(grey, -1, part.copy(), borderType=cv2.BORDER_REFLECT) for part in (kernel.real, kernel.imag)]
        for kernel in kernels
    ]


def run(data):
    grey = samples.camera().astype(np.float32)
    bank = jg.GaborBank()
    short_kernels = list(wavelets(bank, reach=3))
    _, peer_ms = timed(lambda _: len(filter_bank(grey, short_kernels)), range(5))
    for name, function in (("gabor_jets, stride 4", jg.gabor_jets), ("gabor_transform, stride 1", jg.gabor_transform)):
        _, ours_ms = timed(lambda _, function=function: function(grey).shape, range(9))
        yield time_row(name, ours_ms, "cv2.filter2D", peer_ms)
    truth = np.stack([np.hypot(*parts)[::4, ::4] for parts in filter_bank(grey, wavelets(bank, reach=6))], axis=-1)
    error = np.linalg.norm(jg.gabor_jets(grey).reshape(truth.shape) - truth) / np.linalg.norm(truth)
    yield Row("gabor_jets against direct convolution, RMS", f"{error:.2%}")
