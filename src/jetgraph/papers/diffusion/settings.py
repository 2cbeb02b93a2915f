"""The numbers that the paper leaves open."""

from dataclasses import dataclass

from ...errors import InputError


@dataclass(frozen=True)
class DiffusionSettings:
    """Lengths are in working pixels, in which the object measures about `side`."""

    stiffness: float = 0.0005
    """λ of eq. 5, per squared pixel."""
    side: float = 100.0
    """Geometric mean of the box's sides: about what a face fills of the paper's 128 px pictures."""
    spacing: float = 13.0
    """Between the grid's nodes."""
    placement_level: int = 3
    """How many bands, from the coarsest, position the rigid graph. The paper uses 1."""
    step: float = 4.0
    """The longest random shift along an axis."""
    size_step: float = 0.15
    """The largest random change of size, as a share of the size."""
    sweeps: int = 20
    """Most tries of each vertex on a level."""
    size_tries: int = 20
    """Changes of size that are tried on a level."""
    min_score: float = 0.91
    """Below this, the picture is unknown."""
    min_lead: float = 0.01
    """By how much the best score must beat the second for recognition."""
    seed: int = 0
    """Of the random shifts."""

    def __post_init__(self) -> None:
        for name in ("side", "spacing", "step", "size_step", "sweeps", "size_tries"):
            if not 0 < getattr(self, name) < float("inf"):
                raise InputError(f"The diffusion setting {name} is {getattr(self, name)}; give a number above 0.")
        for name in ("stiffness", "min_lead", "seed"):
            if not 0 <= getattr(self, name) < float("inf"):
                raise InputError(f"The diffusion setting {name} is {getattr(self, name)}; give 0 or more.")
        if self.placement_level not in range(1, 7):
            raise InputError(f"The diffusion setting placement_level is {self.placement_level}; give 1 to 6.")


DEFAULT_SETTINGS = DiffusionSettings()
