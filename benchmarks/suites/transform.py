"""The Gabor transform of a 512² photograph with the 1997 bank, beside OpenCV at the same stride."""

from functools import reduce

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


def fourier_bank(shape, kernels, stride):
    """OpenCV's best: one DFT of the picture, stored spectra, and inverse DFTs of only the stride's size."""
    margin = -(-max(map(len, kernels)) // (2 * stride)) * stride
    size = [stride * cv2.getOptimalDFTSize(-(-(side + 2 * margin) // stride)) for side in shape]
    spectra = []
    for kernel in kernels:
        spread = np.pad(kernel[::-1, ::-1], [(0, side - len(kernel)) for side in size])
        spectrum = np.fft.fft2(np.roll(spread, -(len(kernel) // 2), (0, 1))) / np.prod(size)
        spectra.append(np.dstack([spectrum.real, spectrum.imag]).astype(np.float32))
    inside = tuple(slice(margin // stride, (margin + side) // stride) for side in shape)

    def response(product):
        # Summing the aliases keeps every stride-th pixel.
        for axis in (0, 1) if stride > 1 else ():
            product = reduce(cv2.add, np.split(product, stride, axis))
        return cv2.idft(product).view(np.complex64)[*inside, 0]

    def transform(grey):
        sides = [(margin, side - margin - own) for side, own in zip(size, shape, strict=True)]
        picture = cv2.dft(np.pad(grey, sides, "symmetric"), flags=cv2.DFT_COMPLEX_OUTPUT)
        return [response(cv2.mulSpectrums(picture, spectrum, 0)) for spectrum in spectra]

    return transform


def median_time(function, grey):
    return timed(lambda _: len(function(grey)), range(7))[1]


def run(data):
    grey, bank = samples.camera().astype(np.float32), jg.GaborBank()
    kernels = list(wavelets(bank, reach=3))
    sparse, dense = (fourier_bank(grey.shape, kernels, stride) for stride in (4, 1))
    peer_ms = median_time(lambda grey: np.abs(sparse(grey)), grey)
    yield time_row("gabor_jets, stride 4", median_time(jg.gabor_jets, grey), "cv2.dft", peer_ms)
    ours_ms = median_time(jg.gabor_transform, grey)
    for name, peer in ("cv2.dft", dense), ("cv2.filter2D", lambda grey: filter_bank(grey, kernels)):
        yield time_row("gabor_transform, stride 1", ours_ms, name, median_time(peer, grey))
    truth = np.stack([np.hypot(*parts)[::4, ::4] for parts in filter_bank(grey, wavelets(bank, reach=6))], axis=-1)
    ours, theirs = (
        np.linalg.norm(jets.reshape(truth.shape) - truth) / np.linalg.norm(truth)
        for jets in (jg.gabor_jets(grey), np.abs(np.dstack(sparse(grey))))
    )
    yield Row("gabor_jets against direct convolution, RMS", f"{ours:.2%}", f"cv2.dft {theirs:.2%}")
