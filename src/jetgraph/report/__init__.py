"""Results as pictures and pages."""

from .overlays import show

__all__ = ["show"]
