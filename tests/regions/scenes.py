"""Drawn objects whose parts are known to the pixel."""

import numpy as np

import jetgraph as jg

PAINTS = np.array([(225, 220, 190), (190, 120, 110), (70, 40, 110), (40, 140, 70)])


def cell(nucleus=(-8, 0, 20), size=1.0, side=140, paints=PAINTS, seed=0):
    """RGB pixels and parts: an oval body (1) with a round nucleus (2) at (x, y, radius), and a green spot (3)."""
    y, x = (np.indices((round(side * size),) * 2) + 0.5) / size - side / 2
    parts = ((x / 48) ** 2 + (y / 40) ** 2 < 1).astype(np.int32)
    parts[np.hypot(x - nucleus[0], y - nucleus[1]) < nucleus[2]] = 2
    parts[np.hypot(x - 32, y - 8) < 6] = 3
    noise = np.random.default_rng(seed).normal(0, 3, (*parts.shape, 3))
    return (paints[parts] + noise).clip(0, 255).astype(np.uint8), parts


def placed(matrix=None, examples=1):
    """A match with a given pose, so that labelling is tested apart from matching."""
    warp = jg.Warp(np.eye(3) if matrix is None else np.array(matrix, float))
    return jg.Match(True, 1.0, 1.0, warp, (0, 0, 1, 1), warps=(warp,) * examples)


def least_iou(parts, truth):
    return min(((parts == k) & (truth == k)).sum() / ((parts == k) | (truth == k)).sum() for k in np.unique(truth))
