"""The peer for things, animals and views: RootSIFT, Lowe's ratio test, and the inliers of a homography."""

import cv2
import numpy as np

from .pixels import crop, grey

POINTS, RATIO = 2000, 0.85
TOLERANCE = 5.0  # in pixels, of an inlier
FOUND_INLIERS = 6  # the fewest that give no false find on the views


def features(picture):
    points, codes = cv2.SIFT_create(POINTS, enable_precise_upscale=True).detectAndCompute(grey(picture), None)
    if codes is None:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
    return cv2.KeyPoint.convert(points), np.sqrt(codes / codes.sum(axis=1, keepdims=True).clip(1))


def homography(example, picture):
    """The matrix between two `features` (or None), and its number of inliers."""
    (sources, source_codes), (targets, target_codes) = example, picture
    if min(len(sources), len(targets)) < 4:
        return None, 0
    nearest = cv2.BFMatcher().knnMatch(source_codes, target_codes, k=2)
    pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < RATIO * b.distance])
    if len(pairs) < 4:
        return None, 0
    matrix, inliers = cv2.findHomography(sources[pairs[:, 0]], targets[pairs[:, 1]], cv2.USAC_MAGSAC, TOLERANCE)
    # Many points that all chose one target are one piece of evidence.
    return matrix, 0 if matrix is None else len(np.unique(targets[pairs[inliers.ravel() > 0, 1]], axis=0))


def find(example, box):
    """A function from a picture to a list with the example's centre in it, or an empty one."""
    patch = crop(example, box)
    known, middle = features(patch), (np.array([[patch.shape[1::-1]]]) - 1) / 2

    def search(picture):
        matrix, inliers = homography(known, features(picture))
        return [cv2.perspectiveTransform(middle, matrix)[0, 0]] if inliers >= FOUND_INLIERS else []

    return search


class Ranker:
    """Rankers that share the dict `memory` compare each entry with each probe only once."""

    def __init__(self, entries, memory=None):
        self.entries = {name: features(crop(picture, box)) for name, picture, box in entries}
        self.memory = memory

    def best(self, picture):
        """The name with the most inliers (None if no entry has any), and their number."""
        counts = {} if self.memory is None else self.memory.setdefault(picture.tobytes(), {})
        if new := self.entries.keys() - counts.keys():
            probe = features(picture)
            counts.update({name: homography(self.entries[name], probe)[1] for name in new})
        name = max(self.entries, key=counts.get)
        return name if counts[name] else None, counts[name]
