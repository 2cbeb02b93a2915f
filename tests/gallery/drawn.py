"""Synthetic objects for galleries, and other views of them."""

import numpy as np
from scipy import ndimage

from jetgraph.pyramid import Pyramid
from jetgraph.warp import similarity_matrix


def thing(seed, shape=(72, 64)):
    """A patchwork of flat blobs: every seed gives another layout."""
    rng = np.random.default_rng(seed)
    blobs = sum(weight * (ndimage.gaussian_filter(rng.normal(size=shape), 6) > 0) for weight in (110, 70))
    return (30 + ndimage.gaussian_filter(blobs.astype(float), 0.8)).astype(np.uint8)


def label(seed, shape=(130, 90)):
    """Fine print on coarse patches."""
    print_ = ndimage.gaussian_filter(np.random.default_rng([seed, 1]).normal(size=shape), 1.6) > 0.05
    return 0.6 * thing(seed, shape) + ndimage.gaussian_filter(100.0 * print_, 0.6)


def painted(grey, dark=(20, 60, 160), light=(250, 200, 90)):
    """RGB, with these colours for black and white."""
    return np.rint(dark + grey[..., None].clip(0, 255) / 255 * np.subtract(light, dark)).astype(np.uint8)


def seen_again(picture, seed=0):
    """Slightly bent, in other light and with noise."""
    rng = np.random.default_rng(seed)
    bend = [ndimage.gaussian_filter(rng.normal(size=picture.shape), 12) for _ in range(2)]
    places = np.indices(picture.shape) + np.array(bend) * (1.0 / np.std(bend))
    bent = ndimage.map_coordinates(picture.astype(float), places, order=1, mode="nearest")
    return bent * np.linspace(0.5, 0.9, picture.shape[1]) + 10 + rng.normal(0, 1, picture.shape)


def pasted(picture, ground, centre, scale=1.0, angle=0.0):
    middle = (np.array(picture.shape[::-1]) - 1) / 2
    to_picture = np.linalg.inv(similarity_matrix(middle, np.array(centre, float), scale, angle))
    points = np.stack(np.indices(ground.shape)[::-1], axis=-1) @ to_picture[:2, :2].T + to_picture[:2, 2]
    inside = (abs(points - middle) <= middle + 0.5).all(axis=-1)
    return np.where(inside, Pyramid(picture).sample(to_picture, ground.shape), ground)
