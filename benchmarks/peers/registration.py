"""The peer for landmarks and parts: OpenCV's affine ECC alignment, then its DIS optical flow."""

import contextlib
from itertools import product

import cv2
import numpy as np

from .pixels import grey

SIDE = 256  # both pictures are registered with their longer side at this many pixels
ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)

# The search for a start pose.
ROUGH_SIDE, ANGLES, SCALES = 64, range(0, 360, 10), np.geomspace(0.7, 1.4, 7)


def carry_points(example, picture, points):
    """Where the example's N×2 points lie in the picture. Both pictures are uint8, grey or RGB."""
    field = _correspondence(example, picture)
    small = (points + 0.5) * np.divide(field.shape[1::-1], example.shape[1::-1]) - 0.5
    places = np.nan_to_num(small[None]).astype(np.float32)
    carried = cv2.remap(field, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    return np.where(np.isnan(points), np.nan, carried)


def carry_turned_points(example, picture, points):
    """`carry_points` after a search over angles and sizes, since ECC converges only from nearby."""
    pose = _start_pose(example, picture, points)
    upright = _resample(picture, pose, example.shape[1::-1])
    return carry_points(example, upright, points) @ pose[:, :2].T + pose[:, 2]


def carry_mask(example, picture, mask):
    """The example's uint8 mask, warped to the picture's frame."""
    field = cv2.resize(_correspondence(picture, example), picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.remap(mask, field, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _start_pose(example, picture, points):
    """The 2×3 similarity from example to picture at which the points' box correlates best, among coarse steps."""
    step = max(example.shape[:2]) / ROUGH_SIDE
    fixed, moving = (
        cv2.resize(grey(pixels), None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        for pixels in (example, picture)
    )
    (left, top), (right, bottom) = (np.rint(end(points, axis=0) / step).astype(int) for end in (np.nanmin, np.nanmax))
    template, poses = fixed[top : bottom + 1, left : right + 1], []
    for angle, scale in product(ANGLES, SCALES):
        pose = cv2.getRotationMatrix2D((0, 0), angle, scale)
        pose[:, 2] = np.divide(moving.shape[::-1], 2) - pose[:, :2] @ (ROUGH_SIDE * 0.75, ROUGH_SIDE * 0.75)
        view = _resample(moving, pose, (ROUGH_SIDE * 3 // 2,) * 2)
        _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(view, template, cv2.TM_CCOEFF_NORMED))
        pose[:, 2] = step * (pose @ (corner[0] - left - 0.5, corner[1] - top - 0.5, 1) + 0.5)
        poses.append((score, pose))
    return max(poses, key=lambda scored: scored[0])[1]


def _resample(pixels, to_pixels, size):
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_pixels, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _correspondence(fixed, moving):
    """For each pixel of the reduced `fixed`, its (x, y) in the full-size `moving`."""
    size = [round(side * SIDE / max(fixed.shape[:2])) for side in fixed.shape[1::-1]]
    template, other = _reduce(fixed, size), _reduce(moving, size)
    affine = np.eye(2, 3, dtype=np.float32)
    with contextlib.suppress(cv2.error):  # ECC raises when it diverges; the flow then starts from no motion
        affine = cv2.findTransformECC(template, other, affine.copy(), cv2.MOTION_AFFINE, ECC_STOP, None, 5)[1]
    aligned = _resample(other, affine, size)
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(template, aligned, None)
    flow[..., 0] += np.arange(size[0])
    flow[..., 1] += np.arange(size[1])[:, None]
    zoom = np.divide(moving.shape[1::-1], size)
    to_full = affine * zoom[:, None]
    to_full[:, 2] += (zoom - 1) / 2
    return cv2.transform(flow, to_full)


def _reduce(pixels, size):
    return cv2.resize(
        grey(pixels), size, interpolation=cv2.INTER_AREA if pixels.shape[1] > size[0] else cv2.INTER_LINEAR
    )
