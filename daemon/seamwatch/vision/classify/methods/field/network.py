"""The votes: each member's codes are weighed, and the sum is read with the neighbouring cells'.

Activations are (cells + 1, NODES). The last row is zero, and stands for all beyond the picture.
"""

from functools import lru_cache

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.kernels.simd import ACCUMULATOR_LANES, at, larger, load, splat, store, tag

NODES = 32
TAPS = (
    ((0, 0),),
    ((-1, 0), (0, -1), (0, 0), (0, 1), (1, 0)),
    ((-1, 0), (0, -2), (0, 0), (0, 2), (1, 0)),
    ((-2, 0), (0, -5), (0, 0), (0, 5), (2, 0)),
)
"""For each layer, the cells that it reads, as rows down and columns right. Each is symmetric."""
_NODES = tag(NODES)
_BLOCK = tag(min(NODES, ACCUMULATOR_LANES))
_ZERO = np.float32(0)


@lru_cache(8)
def neighbours(pictures: int, rows: int, columns: int) -> list[Array]:
    """For each layer, (taps, cells): the cell that each tap reads."""
    cells = pictures * rows * columns
    reach = max(abs(step) for taps in TAPS for tap in taps for step in tap)
    margins = (0, 0), (reach, reach), (reach, reach)
    grid = np.pad(np.arange(cells).reshape(-1, rows, columns), margins, constant_values=cells)
    return [
        np.array([grid[:, reach + y :, reach + x :][:, :rows, :columns].ravel() for y, x in taps])
        for taps in TAPS
    ]


def activations(features: Floats, layers: list[Floats]) -> list[Floats]:
    """Of (pictures, rows, columns, features): those features, then each hidden layer's output.

    A layer is (taps * inputs + 1, NODES), with the bias last.
    """
    found = [features.reshape(-1, features.shape[-1])]
    for layer, taps in zip(layers, neighbours(*features.shape[:3]), strict=True):
        found.append(convolve(found[-1], taps, layer, _ZERO))
    return found


@kernel
def convolve(inputs: Floats, taps: Array, layer: Floats, least: np.float32) -> Floats:
    (count, cells), depth = taps.shape, inputs.shape[1]
    out, floor = np.empty((cells + 1, NODES), np.float32), splat(least, _BLOCK)
    out[cells] = 0
    # Four cells share each load of the weights. Spare ones repeat the last cell.
    for first in range(0, cells, 4):
        second, third = min(first + 1, cells - 1), min(first + 2, cells - 1)
        fourth = min(first + 3, cells - 1)
        for node in range(0, NODES, len(_BLOCK)):
            a = b = c = d = load(layer, count * depth * NODES + node, _BLOCK)
            for tap in range(count):
                p, q = at(taps, tap * cells + first) * depth, at(taps, tap * cells + second) * depth
                r, s = at(taps, tap * cells + third) * depth, at(taps, tap * cells + fourth) * depth
                for index in range(depth):
                    row = load(layer, (tap * depth + index) * NODES + node, _BLOCK)
                    a = a + row * at(inputs, p + index)
                    b = b + row * at(inputs, q + index)
                    c = c + row * at(inputs, r + index)
                    d = d + row * at(inputs, s + index)
            store(out, first * NODES + node, larger(a, floor))
            store(out, second * NODES + node, larger(b, floor))
            store(out, third * NODES + node, larger(c, floor))
            store(out, fourth * NODES + node, larger(d, floor))
    return out


@kernel
def layer_gradient(inputs: Floats, taps: Array, errors: Floats) -> Floats:
    """Of the loss by a layer, given that by its outputs."""
    (count, cells), depth = taps.shape, inputs.shape[1]
    gradient = np.zeros((count * depth + 1, NODES), np.float32)
    for start in range(0, cells, 128):  # so many cells stay in the first cache
        end = min(start + 128, cells)
        for tap in range(count):
            for group in range(0, depth, 4):
                first = min(group, depth - 4)
                for node in range(0, NODES, len(_BLOCK)):
                    a = b = c = d = splat(_ZERO, _BLOCK)
                    for cell in range(start, end):
                        error = load(errors, cell * NODES + node, _BLOCK)
                        offset = at(taps, tap * cells + cell) * depth + first
                        a = a + error * at(inputs, offset)
                        b = b + error * at(inputs, offset + 1)
                        c = c + error * at(inputs, offset + 2)
                        d = d + error * at(inputs, offset + 3)
                    for index, partial_sum in enumerate((a, b, c, d)):
                        if first + index >= group:
                            offset = (tap * depth + first + index) * NODES + node
                            store(gradient, offset, partial_sum + load(gradient, offset, _BLOCK))
    bias = splat(_ZERO, _NODES)
    for cell in range(cells):
        bias = bias + load(errors, cell * NODES, _NODES)
    store(gradient, count * depth * NODES, bias)
    return gradient
