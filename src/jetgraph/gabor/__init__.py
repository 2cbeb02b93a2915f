"""Gabor wavelets: banks, the transform and jet similarities."""

from .bank import BANK_1990, BANK_1997, GaborBank
from .similarity import jet_similarity, phase_displacement, phase_similarity
from .transform import gabor_jets, gabor_transform

__all__ = [
    "BANK_1990",
    "BANK_1997",
    "GaborBank",
    "gabor_jets",
    "gabor_transform",
    "jet_similarity",
    "phase_displacement",
    "phase_similarity",
]
