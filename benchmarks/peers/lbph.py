"""The peer for faces and characters: OpenCV's LBPH, behind scikit-image's face cascade where the probe has clutter."""

import cv2
import numpy as np
from skimage import data
from skimage.feature import Cascade

from .pixels import grey

FACE = (96, 96)


class Lbph:
    def __init__(self, entries):
        self.names = [name for name, _, _ in entries]
        self.cascade = Cascade(data.lbp_frontal_face_cascade_filename()) if entries[0][2] else None
        self.recognizer = cv2.face.LBPHFaceRecognizer_create()
        faces = [self._face(picture) for _, picture, _ in entries]
        self.recognizer.train(faces, np.arange(len(faces), dtype=np.int32))

    def best(self, picture):
        """The nearest entry's name, and its distance negated."""
        number, distance = self.recognizer.predict(self._face(picture))
        return self.names[number], -distance

    def name(self, picture):
        return self.best(picture)[0]

    def _face(self, picture):
        pixels = grey(picture)
        if not self.cascade:
            return pixels
        if found := self.cascade.detect_multi_scale(pixels, 1.2, 1, (120, 120), (300, 300)):
            face = max(found, key=lambda face: face["width"])
            pixels = pixels[face["r"] : face["r"] + face["height"], face["c"] : face["c"] + face["width"]]
        return cv2.resize(pixels, FACE, interpolation=cv2.INTER_AREA)
