"""The mosaic as narrow upright strips, each described row by row. Contacts are steps in these."""

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Floats
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import Vector, larger, load, sizes, smaller, splat, store, tag

BRIGHTNESS, DARKEST, BRIGHTEST, GRAIN = 0, 1, 2, slice(3, 6)
LOOKS = 6  # planes that come from the picture itself; the recogniser's two follow
LOGIT, FACE, PLANES = LOOKS, LOOKS + 1, LOOKS + 2
RUN = CELL  # rows in one vector, so that whole vectors fill a strip
ROWS = tag(RUN)
_HALF = np.float32(0.5)


def profiles(picture: Floats) -> Floats:
    """(planes, strips, rows), with the recogniser's planes still to be filled by `add_votes`.

    The planes are logarithms, so dust and light add smooth slopes to them and never a step.
    """
    turned = cv2.copyMakeBorder(cv2.transpose(picture), 0, 0, 1, 1, cv2.BORDER_REFLECT_101)
    planes = np.empty((PLANES, picture.shape[1] // CELL, len(picture)), np.float32)
    _describe_rows(np.asarray(turned), planes)
    looks = planes[:LOOKS].reshape(-1, len(picture))
    cv2.log(looks, looks)
    return planes


def add_votes(planes: Floats, logit: Floats, face: Floats) -> None:
    """For each cell: the logit of coal, and how far the cell counts as a side of a line."""
    size = planes.shape[2], planes.shape[1]
    cv2.resize(cv2.transpose(logit * face), size, planes[LOGIT])
    cv2.resize(cv2.transpose(face), size, planes[FACE])


@kernel
def _describe_rows(turned: Floats, planes: Floats) -> None:
    """Of a strip's eight pixels in a row: mean, darkest, brightest, and three sizes of grain."""
    _, strips, rows = planes.shape
    plane, stride = strips * rows, turned.shape[1]
    for strip in range(strips):
        for row in range(0, rows, RUN):
            first, place = CELL * strip * stride + row + 1, strip * rows + row
            darkest = brightest = before = load(turned, first, ROWS)
            fine, layered = splat(np.float32(7), ROWS), splat(np.float32(4), ROWS)
            for column in range(CELL):
                pixel = first + column * stride
                greys = load(turned, pixel, ROWS)
                around = load(turned, pixel - 1, ROWS) + load(turned, pixel + 1, ROWS)
                darkest, brightest = smaller(darkest, greys), larger(brightest, greys)
                fine, before = fine + sizes(greys - before), greys
                layered = layered + sizes(greys - around * _HALF)
            a, b = _pair(turned, first), _pair(turned, first + 2 * stride)
            c, d = _pair(turned, first + 4 * stride), _pair(turned, first + 6 * stride)
            coarse = sizes(a - c) + sizes(b - d) + sizes(a - b) + sizes(c - d)
            store(planes, place, a + b + c + d + np.float32(32))
            store(planes, plane + place, darkest + np.float32(8))
            store(planes, 2 * plane + place, brightest + np.float32(8))
            store(planes, 3 * plane + place, fine)
            store(planes, 4 * plane + place, coarse + np.float32(12))
            store(planes, 5 * plane + place, layered)


@inlined
def _pair(turned: Floats, pixel: int) -> Vector:
    return load(turned, pixel, ROWS) + load(turned, pixel + turned.shape[1], ROWS)
