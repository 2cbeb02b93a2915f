"""Named examples, and which of them a picture shows."""

from .calibration import Calibration
from .gallery import Gallery

__all__ = ["Calibration", "Gallery"]
