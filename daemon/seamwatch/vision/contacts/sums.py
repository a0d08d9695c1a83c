"""Running sums down each strip, which give the mean over any run of rows in two look-ups."""

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.contacts.profiles import FACE, ROWS, RUN
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import at, load, put, smaller, splat, store

MARGIN = 48  # rows mirrored above and below the frame
FACE_DEPTH, _LEAST_FACE = 12, np.float32(0.4)

Rings = tuple[int, ...]
"""Ring k holds the rows from rings[k] to rings[k + 1] away. The last ends within MARGIN."""


@kernel
def running_sums(planes: Floats, sums: Floats) -> None:
    """Fill (planes, strips, MARGIN + rows + MARGIN + 1). Entry MARGIN + r sums the rows above r.

    The planes come in fours.
    """
    count, strips, rows = planes.shape
    for strip in range(strips):
        # Four planes at a time, so that no sum has to wait for the one before it.
        for plane in range(0, count, 4):
            a = b = c = d = np.float32(0)
            for row in range(rows):
                a, b = a + planes[plane, strip, row], b + planes[plane + 1, strip, row]
                c, d = c + planes[plane + 2, strip, row], d + planes[plane + 3, strip, row]
                end = MARGIN + 1 + row
                sums[plane, strip, end], sums[plane + 1, strip, end] = a, b
                sums[plane + 2, strip, end], sums[plane + 3, strip, end] = c, d
        for plane in range(count):
            out = sums[plane, strip]
            out[MARGIN], whole = 0, out[MARGIN + rows]
            for row in range(1, MARGIN + 1):
                inside = min(row, rows)
                put(out, MARGIN - row, -at(out, MARGIN + inside))
                put(out, MARGIN + rows + row, whole + whole - at(out, MARGIN + rows - inside))


@inlined
def _mean(sums: Floats, plane: int, strip: int, start: int, end: int) -> np.float32:
    """Over the rows from `start` to `end`, which must lie within MARGIN of the frame."""
    origin = (plane * sums.shape[1] + strip) * sums.shape[2] + MARGIN
    return np.float32((at(sums, origin + end) - at(sums, origin + start)) / np.float32(end - start))


@inlined
def step_at(sums: Floats, plane: int, strip: int, row: int, depth: int) -> np.float32:
    """The mean of `depth` rows below less that of as many above."""
    return _mean(sums, plane, strip, row, row + depth) - _mean(sums, plane, strip, row - depth, row)


@inlined
def face_beside(sums: Floats, strip: int, row: int) -> bool:
    """Whether coal or rock shows on both sides of a row."""
    above = _mean(sums, FACE, strip, row - FACE_DEPTH, row)
    return bool(smaller(above, _mean(sums, FACE, strip, row, row + FACE_DEPTH)) > _LEAST_FACE)


@kernel
def zone_means(sums: Floats, line: Array, start: int, end: int) -> Floats:
    """Means, (planes, strips), from `start` to `end` rows below a line; above is negative."""
    means = np.empty(sums.shape[:2], np.float32)
    last = sums.shape[2] - MARGIN - 1
    for strip in range(len(line)):
        low = min(max(line[strip] + min(start, end), -MARGIN), last - 1)
        high = max(min(line[strip] + max(start, end), last), low + 1)
        for plane in range(len(sums)):
            put(means, plane * len(line) + strip, _mean(sums, plane, strip, low, high))
    return means


@kernel
def ring_steps(sums: Floats, line: Array, strips: Array, offsets: Array, rings: Rings) -> Floats:
    """The mean below less the mean above, at each offset from a line in each of `strips`.

    Returns (strips * offsets, planes * rings).
    """
    count, length = len(rings) - 1, sums.shape[2]
    scales = np.empty(count, np.float32)
    for ring in range(count):
        scales[ring] = 1 / (rings[ring + 1] - rings[ring])
    steps = np.empty((len(strips) * len(offsets), len(sums) * count), np.float32)
    slot = 0
    for strip in strips:
        for offset in offsets:
            row = min(max(line[strip] + offset + MARGIN, MARGIN), length - MARGIN - 1)
            for plane in range(len(sums)):
                centre = (plane * sums.shape[1] + strip) * length + row
                inner = at(sums, centre + rings[0]) + at(sums, centre - rings[0])
                for ring in range(count):
                    outer = at(sums, centre + rings[ring + 1]) + at(sums, centre - rings[ring + 1])
                    put(steps, slot, (outer - inner) * at(scales, ring))
                    inner, slot = outer, slot + 1
    return steps


@kernel
def step_response(sums: Floats, weights: Floats, rings: Rings, top: int, bottom: int) -> Floats:
    """`ring_steps` times `weights` (planes, rings), for every strip and the rows from `top`.

    The first ring must start at 0, and the rows must fill whole vectors of RUN.
    """
    (planes, strips, length), rows = sums.shape, bottom - top
    response = np.empty((strips, rows), np.float32)
    taps = np.zeros((planes, len(rings)), np.float32)
    for plane in range(planes):
        for ring in range(len(rings) - 1):
            weight = weights[plane, ring] / (rings[ring + 1] - rings[ring])
            taps[plane, ring] -= weight
            taps[plane, ring + 1] += weight
    for strip in range(strips):
        for row in range(0, rows, RUN):
            answer = splat(np.float32(0), ROWS)
            for plane in range(planes):
                centre = (plane * strips + strip) * length + MARGIN + top + row
                level, own = load(sums, centre, ROWS) * np.float32(2), splat(np.float32(0), ROWS)
                for ring in range(1, len(rings)):
                    below = load(sums, centre + rings[ring], ROWS)
                    step = below + load(sums, centre - rings[ring], ROWS) - level
                    own = own + step * at(taps, plane * len(rings) + ring)
                answer = answer + own
            store(response, strip * rows + row, answer)
    return response
