"""The peer for icons, glyphs and machine parts: OpenCV's `matchTemplate`, over sizes or over angles."""

from functools import partial

import cv2
import numpy as np

from .pixels import crop, grey


def finder(example, box, threshold, scales=(1,), angles=(0,), most=None):
    """A function from a picture to the centres at which the example correlates above the threshold, best first."""
    patch = crop(example, box)

    def search(picture):
        template, picture = (patch, picture) if patch.ndim == picture.ndim else (grey(patch), grey(picture))
        sized = [cv2.resize(template, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for scale in scales]
        peaks = []
        for angle in angles:
            turned, back = _turned(picture, angle)
            peaks += [(score, back @ (*at, 1)) for one in sized for score, at in _peaks(turned, one, threshold)]
        centres = []
        for _, centre in sorted(peaks, key=lambda peak: -peak[0]):
            if all(np.linalg.norm(centre - other) > min(patch.shape[:2]) / 2 for other in centres):
                centres.append(centre)
        return centres[:most]

    return search


def _peaks(picture, template, threshold):
    """(score, centre) at each local maximum."""
    if np.less(picture.shape, template.shape).any():
        return []
    scores = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED)
    rows, columns = np.nonzero((scores >= threshold) & (scores == cv2.dilate(scores, None)))
    centres = np.column_stack([columns, rows]) + (np.array(template.shape[1::-1]) - 1) / 2
    return list(zip(scores[rows, columns], centres, strict=True))


def _turned(picture, angle):
    """The whole picture turned, and the matrix back."""
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D((0, 0), angle, 1)
    corners = np.array([(0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(axis=0)
    size = np.rint(np.ptp(corners, axis=0) + 1).astype(int)
    return cv2.warpAffine(picture, matrix, size, borderValue=cv2.mean(picture)), cv2.invertAffineTransform(matrix)


SEARCHES = {
    "icons": partial(finder, threshold=0.9, scales=np.linspace(0.5, 2, 13), most=1),
    "glyphs": partial(finder, threshold=0.9),
    "factory": partial(finder, threshold=0.75, angles=range(0, 360, 5)),
}
