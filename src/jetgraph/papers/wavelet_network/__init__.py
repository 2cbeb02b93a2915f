"""Gabor wavelet networks (Krüger; Feris, Krüger and Cesar): a template as a sum of a few dozen odd wavelets."""

from .fitting import fit_network
from .network import WaveletNetwork
from .repositioning import reposition

__all__ = ["WaveletNetwork", "fit_network", "reposition"]
