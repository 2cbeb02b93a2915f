"""The identity peer: OpenCV's LBPH, behind scikit-image's face cascade where the probe has clutter."""

import cv2
import numpy as np
from skimage import data
from skimage.feature import Cascade

FACE = (96, 96)


class Lbph:
    def __init__(self, entries):
        self.names = [name for name, _, _ in entries]
        self.cascade = Cascade(data.lbp_frontal_face_cascade_filename()) if entries[0][2] else None
        faces = [self._face(grey) if self.cascade else grey for _, grey, _ in entries]
        self.recognizer = cv2.face.LBPHFaceRecognizer_create()
        self.recognizer.train(faces, np.arange(len(faces), dtype=np.int32))

    def name(self, grey):
        return self.names[self.recognizer.predict(self._face(grey) if self.cascade else grey)[0]]

    def _face(self, grey):
        found = self.cascade.detect_multi_scale(grey, 1.2, 1, (120, 120), (300, 300))
        if found:
            face = max(found, key=lambda face: face["width"])
            grey = grey[face["r"] : face["r"] + face["height"], face["c"] : face["c"] + face["width"]]
        return cv2.resize(grey, FACE, interpolation=cv2.INTER_AREA)
