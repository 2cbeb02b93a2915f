"""The peer for landmarks and parts: OpenCV's affine ECC alignment, then its DIS optical flow."""

import contextlib

import cv2
import numpy as np

SIDE = 256  # both pictures are registered with their longer side at this many pixels
ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


def carry_points(example, picture, points):
    """Where the example's N×2 points lie in the picture. Both pictures are uint8, grey or RGB."""
    field = _correspondence(example, picture)
    small = (points + 0.5) * np.divide(field.shape[1::-1], example.shape[1::-1]) - 0.5
    return cv2.remap(field, small[None].astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def carry_mask(example, picture, mask):
    """The example's uint8 mask, warped to the picture's frame."""
    field = cv2.resize(_correspondence(picture, example), picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.remap(mask, field, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _correspondence(fixed, moving):
    """For each pixel of the reduced `fixed`, its (x, y) in the full-size `moving`."""
    size = [round(side * SIDE / max(fixed.shape[:2])) for side in fixed.shape[1::-1]]
    template, other = _reduce(fixed, size), _reduce(moving, size)
    affine = np.eye(2, 3, dtype=np.float32)
    with contextlib.suppress(cv2.error):  # ECC raises when it diverges; the flow then starts from no motion
        affine = cv2.findTransformECC(template, other, affine.copy(), cv2.MOTION_AFFINE, ECC_STOP, None, 5)[1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(other, affine, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(template, aligned, None)
    flow[..., 0] += np.arange(size[0])
    flow[..., 1] += np.arange(size[1])[:, None]
    zoom = np.divide(moving.shape[1::-1], size)
    to_full = affine * zoom[:, None]
    to_full[:, 2] += (zoom - 1) / 2
    return cv2.transform(flow, to_full)


def _reduce(pixels, size):
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if grey.shape[1] > size[0] else cv2.INTER_LINEAR)
