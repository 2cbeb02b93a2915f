"""Pictures as OpenCV wants them."""

import cv2


def grey(pixels):
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def crop(pixels, box):
    if box is None:
        return pixels
    x, y, width, height = map(round, box)
    return pixels[y : y + height, x : x + width]
