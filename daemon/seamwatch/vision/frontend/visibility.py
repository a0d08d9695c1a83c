"""The dust stage: how much of the face's detail reaches the camera, and why, if too little does."""

from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats, Grey
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import at, put
from seamwatch.vision.reading import Blindness

_DARK, _DIM, _SATURATED = 8, 32, 245
_FAINTEST, _CLEAR = 0.0045, 0.04  # coarse detail as a share of the light
_FAINTEST_GREYS = 0.4  # in the best of a frame
_FAINTEST_BLOTCHES = 0.9  # in greys, between squares of two cells
_NOISE_LEFT = np.array([1 / 4, 1 / 16], np.float32)[:, None]  # of its power
_SAMPLED = 700  # cells
_SOFTEST = 0.42  # detail at half scale over that at quarter scale


class Detail(NamedTuple):
    quarter: Floats
    """The picture at quarter size, padded to whole cells."""
    light: Floats
    """Each cell's mean."""
    spots: Floats
    """Each cell's mean of |pixel - its four neighbours' mean|, at full, half and quarter size."""


def halved(picture: Array) -> Array:
    size = max(picture.shape[1] // 2, 1), max(len(picture) // 2, 1)
    return np.asarray(cv2.resize(picture, size))


def whole_cells(picture: Array) -> Array:
    down, right = (-side % CELL for side in picture.shape)
    if not (down or right):
        return picture
    return np.asarray(cv2.copyMakeBorder(picture, 0, down, 0, right, cv2.BORDER_REFLECT))


def measure_detail(frame: Grey) -> Detail:
    full = whole_cells(frame)
    half = halved(full).astype(np.float32)
    quarter = halved(half)
    spots = np.empty((3, len(full) // CELL, full.shape[1] // CELL), np.float32)
    for level, own in zip((np.require(full, None, ["C", "W"]), half, quarter), spots, strict=True):
        _mean_spots(level, own)
    return Detail(quarter, halved(quarter), spots)


@kernel
def _mean_spots(level: Array, cells: Floats) -> None:
    (height, width), side = level.shape, len(level) // len(cells)
    sums, pixels = np.empty(width, np.float32), level.ravel()
    for cell_row in range(len(cells)):
        sums.fill(0)
        for row in range(cell_row * side, (cell_row + 1) * side):
            # The picture is mirrored about its outermost pixels.
            rows = abs(row - 1) * width, row * width, (height - 1 - abs(height - 2 - row)) * width
            for column in range(1, width - 1):
                spot = _spot(pixels, rows, column - 1, column, column + 1)
                put(sums, column, at(sums, column) + spot)
            sums[0] += _spot(pixels, rows, 1, 0, 1)
            sums[-1] += _spot(pixels, rows, width - 2, width - 1, width - 2)
        own = cells[cell_row]
        own.fill(0)
        for offset in range(side):
            for column in range(len(own)):
                share = at(sums, column * side + offset) / np.float32(4 * side * side)
                put(own, column, at(own, column) + share)


@inlined
def _spot(pixels: Array, rows: tuple[int, int, int], left: int, own: int, right: int) -> np.float32:
    above, middle, below = rows
    around = np.float32(at(pixels, middle + left)) + np.float32(at(pixels, middle + right))
    around += np.float32(at(pixels, above + own)) + np.float32(at(pixels, below + own))
    return np.float32(abs(np.float32(4) * np.float32(at(pixels, middle + own)) - around))


def judge_visibility(detail: Detail, looked_at: Array) -> tuple[float, Blindness | None]:
    """From 0 to 1, in the best third of the cells `looked_at`; and why, if too low to judge."""
    cells = looked_at if looked_at.any() else ~looked_at
    sample = np.flatnonzero(cells)
    sample = sample[:: (len(sample) // _SAMPLED) | 1]  # An even step could keep to a few columns.
    light, power = detail.light.ravel()[sample], detail.spots.reshape(3, -1)[:, sample] ** 2
    # At worst the finest detail is all sensor noise, and each scale halves that.
    half, quarter = np.sqrt(np.maximum(power[1:] - power[0] * _NOISE_LEFT, 0))
    measures = np.array([light, quarter / (light + 1), quarter, half])
    rank = 2 * measures.shape[1] // 3
    measures.partition(rank)
    brightness, contrast, greys, sharp = measures[:, rank].tolist()
    faint = contrast < _FAINTEST or greys < _FAINTEST_GREYS
    if np.count_nonzero(measures[0] > _SATURATED) > len(measures[0]) / (4 if faint else 2):
        return 0.0, Blindness.GLARE
    if brightness < _DARK or (brightness < _DIM and (faint or _is_only_noise(detail, cells))):
        return 0.0, Blindness.DARK
    if faint:
        return 0.0, Blindness.DUST
    if sharp < _SOFTEST * greys:
        return 0.0, Blindness.BLUR
    return min(1.0, float(np.log(contrast / _FAINTEST) / np.log(_CLEAR / _FAINTEST))), None


def _is_only_noise(detail: Detail, cells: Array) -> bool:
    """An encoder turns a dark sensor's noise into grain like a face's, but not into blotches."""
    blotches = np.abs(cv2.Laplacian(cv2.blur(detail.light, (2, 2))[::2, ::2], -1)) / 4
    # A burnt-in clock has edges that reach beyond its own cells.
    inner = cv2.erode(cells.astype(np.uint8), np.ones((7, 7), np.uint8))[::2, ::2] > 0
    return bool(inner.any() and blotches[inner].mean() < _FAINTEST_BLOTCHES)


def visibility(frame: Grey) -> tuple[float, Blindness | None]:
    detail = measure_detail(frame)
    return judge_visibility(detail, np.ones(detail.light.shape, bool))
