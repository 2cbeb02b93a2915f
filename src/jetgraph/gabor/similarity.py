"""How alike two jets are, and how far apart they were taken (Wiskott et al. 1997)."""

import numpy as np

JET_AXES = (-2, -1)

# Share of Γ's trace added to its diagonal: along a straight edge, where phase says nothing, the estimate stays put.
DAMPING = 1e-3


def jet_similarity(jets: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Similarity without phase: the cosine of two jets' magnitudes.

    Parameters
    ----------
    jets, others : (..., bands, orientations) array
        Their leading axes broadcast. Band 0 is the finest.

    Returns
    -------
    (...) array
        From 0 to 1. It is 0 where a jet is empty.
    """
    jets, others = np.abs(jets), np.abs(others)
    return _over_norms((jets * others).sum(JET_AXES), jets, others)


def phase_similarity(
    jets: np.ndarray, others: np.ndarray, wave_vectors: np.ndarray, displacement: np.ndarray | None = None
) -> np.ndarray:
    """Similarity with phase, once a displacement is allowed for.

    Parameters
    ----------
    jets, others : (..., bands, orientations) complex array
        Their leading axes broadcast. Band 0 is the finest.
    wave_vectors : (bands, orientations, 2) array
        The bank's `wave_vectors`, in radians a pixel.
    displacement : (..., 2) array, optional
        (x, y) in pixels; by default `phase_displacement`.

    Returns
    -------
    (...) array
        From −1 to 1.
    """
    if displacement is None:
        displacement = phase_displacement(jets, others, wave_vectors)
    products = _compensated(jets * np.conj(others), wave_vectors, displacement)
    return _over_norms(products.real.sum(JET_AXES), np.abs(jets), np.abs(others))


def phase_displacement(jets: np.ndarray, others: np.ndarray, wave_vectors: np.ndarray) -> np.ndarray:
    """Estimate from their phases how far apart two jets were taken.

    Solves d = Γ⁻¹Φ once a band, from the coarsest on. Each estimate unwraps the phases of the next finer band.

    Parameters
    ----------
    jets, others : (..., bands, orientations) complex array
        Their leading axes broadcast. Band 0 is the finest.
    wave_vectors : (bands, orientations, 2) array
        The bank's `wave_vectors`, in radians a pixel.

    Returns
    -------
    (..., 2) array
        (x, y) in pixels: where `jets` were taken less where `others` were, up to half the coarsest wavelength.
    """
    products = jets * np.conj(others)
    weights = np.abs(products).astype(np.float64)
    displacement = np.zeros((*products.shape[:-2], 2))
    for finest in reversed(range(len(wave_vectors))):
        k, weight = wave_vectors[finest:], weights[..., finest:, :]
        phases = np.angle(_compensated(products[..., finest:, :], k, displacement))
        phi = np.tensordot(weight * phases, k, 2)
        gamma = np.tensordot(weight, k[..., :, None] * k[..., None, :], 2)
        trace = np.trace(gamma, axis1=-2, axis2=-1)
        gamma += np.where(trace > 0, DAMPING * trace, 1)[..., None, None] * np.eye(2)
        displacement += np.linalg.solve(gamma, phi[..., None])[..., 0]
    return displacement


def _compensated(products: np.ndarray, wave_vectors: np.ndarray, displacement: np.ndarray) -> np.ndarray:
    return products * np.exp(-1j * np.tensordot(displacement, wave_vectors, (-1, -1)))


def _over_norms(total: np.ndarray, magnitudes: np.ndarray, others: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(magnitudes, axis=JET_AXES) * np.linalg.norm(others, axis=JET_AXES)
    return total / np.where(norms > 0, norms, 1)
