"""Families of Gabor wavelets."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ..errors import InputError

# Limits far above the papers' banks (32 px, 48 filters).
MAX_ENVELOPE = 1024.0
MAX_FILTERS = 1024


@dataclass(frozen=True)
class GaborBank:
    """The wavelets ψ(x) = (k²/σ²)·exp(−k²|x|²/2σ²)·[exp(i k·x) − exp(−σ²/2)]. The defaults are the 1997 bank.

    Parameters
    ----------
    wave_numbers
        |k| of each band in radians a pixel, finest first; at most π.
    orientations
        Orientation μ has the wave vector |k|·(cos, sin)(μπ/orientations), with y down.
    sigma
        The envelope's width in radians of the wave: σ/k pixels.
    """

    wave_numbers: tuple[float, ...] = tuple(np.pi * 2 ** (-(band + 2) / 2) for band in range(5))
    orientations: int = 8
    sigma: float = 2 * np.pi

    def __post_init__(self) -> None:
        waves = tuple(float(k) for k in np.ravel(self.wave_numbers))
        object.__setattr__(self, "wave_numbers", waves)
        if not waves or not all(0 < k <= np.pi * (1 + 1e-6) for k in waves) or (np.diff(waves) >= 0).any():
            raise InputError(f"The wave numbers are {waves}; give values above 0 and up to π, the largest first.")
        if not isinstance(self.orientations, Integral) or not 1 <= self.orientations * len(waves) <= MAX_FILTERS:
            raise InputError(
                f"The bank has {self.orientations} orientations in {len(waves)} bands; "
                f"give a whole number that makes 1 to {MAX_FILTERS} filters."
            )
        if not 0 < self.sigma <= MAX_ENVELOPE * waves[-1]:
            raise InputError(
                f"Sigma is {self.sigma}; give a value above 0 that keeps the widest envelope (sigma over the "
                f"wave number) within {MAX_ENVELOPE:.0f} pixels."
            )

    @property
    def bands(self) -> int:
        """The number of wave numbers."""
        return len(self.wave_numbers)

    @property
    def wave_vectors(self) -> np.ndarray:
        """(bands, orientations, 2): each filter's (kx, ky)."""
        angles = np.arange(self.orientations) * np.pi / self.orientations
        return np.multiply.outer(self.wave_numbers, np.stack([np.cos(angles), np.sin(angles)], axis=-1))


BANK_1997 = GaborBank()
"""Wiskott, Fellous, Krüger and von der Malsburg: five half-octave bands."""

BANK_1990 = GaborBank(tuple(2 * np.pi * 2**level / 128 for level in range(6, 0, -1)), sigma=np.pi)
"""Buhmann, Lades and von der Malsburg: six octaves. Band 0 is their level κ = 6."""
