"""What lies over a copy, or has taken the place of its ground.

A look-alike differs within itself, as another letter does. A cover comes from outside, so the pixels that it changes
are connected with the surroundings.
"""

import numpy as np

from ..gabor.filters import box_blur

# A pixel has changed if its squared miss is this many times the median one, and this share of the object's variance.
UNUSUAL, VISIBLE = 4.0, 0.04
# Values whose squared difference is below this share of the object's variance have one shade.
SHADE = 0.1
# The surroundings are a plain ground if this share of them has one shade, which this share of the example's rim has.
PLAIN, ON_RIM = 0.5, 0.2
# A cover fills this share of a square whose radius is that share of the margin. A line that is a little off does not.
SOLID, THICK = 0.8, 0.2


def cover_of(wide: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
    """Which of the `expected` pixels are covered, if any. The picture's are `wide`: they have a margin all round."""
    margin, variance = (len(wide) - len(expected)) // 2, float(expected.var())
    inside = np.s_[margin:-margin, margin:-margin]
    misses = box_blur((wide - np.pad(expected, margin, "edge"))[None] ** 2, 1)[0]
    changed = misses > max(UNUSUAL * float(np.median(misses[inside][::3, ::3])), VISIBLE * variance)

    def has_shade(values: np.ndarray, of: np.ndarray) -> np.ndarray:
        return (values - np.median(of)) ** 2 < SHADE * variance

    if has_shade(ring := _rim(wide), ring).mean() > PLAIN and has_shade(_rim(expected), ring).mean() > ON_RIM:
        changed &= ~has_shade(wide, ring)  # where the example's own ground shows, a part is missing
    thick = box_blur(changed[None].astype(np.float32), max(1, round(THICK * margin)))[0] > SOLID
    if not _rim(thick[inside]).any() or not len(values := wide[inside][_from_outside(thick)[inside]]):
        return None
    if has_shade(values, values).mean() > PLAIN:  # it changes nothing where the object has its shade, but goes on
        thick |= has_shade(wide, values)
    cover = (changed & _from_outside(thick | changed))[inside]
    return box_blur(cover[None].astype(np.float32), 2)[0] > 0


def _rim(plane: np.ndarray) -> np.ndarray:
    return np.concatenate([plane[:1].ravel(), plane[-1:].ravel(), plane[:, :1].ravel(), plane[:, -1:].ravel()])


def _from_outside(mask: np.ndarray) -> np.ndarray:
    """The pieces of a mask that reach its edge."""
    from scipy import ndimage  # slow to import, and seldom needed

    pieces, count = ndimage.label(mask)
    return (np.bincount(_rim(pieces), minlength=count + 1) > 0)[pieces] & mask
