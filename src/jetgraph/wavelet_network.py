"""Gabor wavelet networks, under the name that the manual shows."""

from .papers.wavelet_network import WaveletNetwork, fit_network, reposition

__all__ = ["WaveletNetwork", "fit_network", "reposition"]
