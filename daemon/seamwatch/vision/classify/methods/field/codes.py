"""What the members vote on: max-pooled sparse codes of whitened patches, for each cell."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats, MapFn
from seamwatch.vision.frontend.visibility import halved, whole_cells
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import (
    Tag,
    larger,
    load,
    roots,
    smaller,
    splat,
    store,
    tag,
    total,
)
from seamwatch.vision.sparse.omp import BLOCK, Coder, Steps, code_of, prepare, pursue, workspace

PATCH = 6
STRIDES = 2, 2, 1
"""Between patches, at full, half and quarter size. Members take these scales in turn."""
_MARGIN = 4
_RUN = tag(8)  # a patch's row, and two pixels that the next row overwrites
_NOISE_FLOOR = np.float32(1)  # keeps the sensor's noise on a blank patch from looking like grain
_USUAL_GREY, _USUAL_DETAIL = np.float32(80), np.float32(7)  # these centre two logarithms on 0
_ZERO = np.float32(0)


class Member(NamedTuple):
    scale: int
    coder: Coder


def lay_out(dictionaries: Array, whiteners: Array, nonzeros: int) -> list[Member]:
    """Whitening is linear, so it is folded into the atoms that patches are correlated with."""
    members = []
    for index, atoms in enumerate(dictionaries):
        scale, coder = index % len(STRIDES), prepare(atoms[None], nonzeros)
        coder.atoms[0] = whiteners[scale] @ coder.atoms[0]
        members.append(Member(scale, coder))
    return members


def pyramid(picture: Array) -> list[Floats]:
    levels = [np.asarray(whole_cells(picture), np.float32)]
    while len(levels) < len(STRIDES):
        levels.append(halved(levels[-1]))
    return levels


def feature_count(members: list[Member]) -> int:
    return 2 + sum(2 * len(member.coder.width) + 1 for member in members)


def is_code(members: list[Member]) -> Array:
    """Which features are pooled codes, and not plain measures of light or contrast."""
    each = ([True] * 2 * len(member.coder.width) + [False] for member in members)
    return np.concatenate([[False, False], *each])


def describe(picture: Array, members: list[Member], map_fn: MapFn = map) -> Floats:
    """(rows, columns, features): light, its step from the surroundings, and each member's part."""
    levels = pyramid(picture)
    light = cv2.log((halved(levels[2]) + np.float32(4)) / _USUAL_GREY)
    features = np.empty((*light.shape, feature_count(members)), np.float32)
    features[..., 0], features[..., 1] = light, light - cv2.blur(light, (5, 9))
    starts = [feature_count(members[:index]) for index in range(len(members))]
    list(map_fn(partial(_describe_one, levels, features), members, starts))
    return features


def _describe_one(levels: list[Floats], features: Floats, member: Member, start: int) -> None:
    scale, coder = member
    margins = _MARGIN, _MARGIN, _MARGIN, 2 * _MARGIN
    framed = np.asarray(cv2.copyMakeBorder(levels[scale], *margins, cv2.BORDER_REFLECT), np.float32)
    energy = _pool(framed, CELL >> scale, STRIDES[scale], *coder, features, start)
    _normalise(features, start, energy, np.asarray(cv2.blur(energy, (3, 3))), coder.width)


@kernel
def _pool(
    framed: Floats,
    cell: int,
    stride: int,
    atoms: Floats,
    gram: Floats,
    width: Tag,
    steps: Steps,
    features: Floats,
    start: int,
) -> Floats:
    """Write each atom's highest and lowest weight in each cell. Returns the cells' mean extreme."""
    rows, columns, depth = features.shape
    each, lanes = cell // stride, len(width)
    count, first_pixel = columns * each, _MARGIN - (PATCH - stride) // 2
    patches = np.zeros((-(-count // BLOCK) * BLOCK + 1, PATCH**2), np.float32)
    energy, work = np.empty((rows, columns), np.float32), workspace(lanes, len(steps))
    extremes, own_atoms, own_gram = np.empty((columns, 2, lanes), np.float32), atoms[0], gram[0]
    shift = int(math.log2(each))
    for row in range(rows):
        extremes.fill(0)
        for line in range(row * each, (row + 1) * each):
            corner = (first_pixel + line * stride) * framed.shape[1] + first_pixel
            _cut(framed, corner, stride, count, patches)
            for first in range(0, count, BLOCK):
                pursue(patches, first, own_atoms, own_gram, width, steps, work)
                for patch in range(min(BLOCK, count - first)):
                    code, place = (
                        code_of(patch, width, work),
                        ((first + patch) >> shift) * 2 * lanes,
                    )
                    store(extremes, place, larger(code, load(extremes, place, width)))
                    place += lanes
                    store(extremes, place, smaller(code, load(extremes, place, width)))
        for column in range(columns):
            highest = load(extremes, 2 * column * lanes, width)
            lowest = load(extremes, (2 * column + 1) * lanes, width) * np.float32(-1)
            place = (row * columns + column) * depth + start
            store(features, place, highest)
            store(features, place + lanes, lowest)
            energy[row, column] = total(highest + lowest) / np.float32(len(steps) * each * each)
    return energy


@inlined
def _cut(framed: Floats, corner: int, stride: int, count: int, patches: Floats) -> None:
    for patch in range(count):
        for line in range(PATCH):
            pixels = load(framed, corner + line * framed.shape[1] + patch * stride, _RUN)
            store(patches, (patch * PATCH + line) * PATCH, pixels)


@kernel
def _normalise(features: Floats, start: int, energy: Floats, around: Floats, width: Tag) -> None:
    """Dust and lamps scale a small area's detail as a whole, so the weights become shares of it."""
    (rows, columns, depth), lanes = features.shape, len(width)
    for row in range(rows):
        for column in range(columns):
            place = (row * columns + column) * depth + start
            own = energy[row, column] + _NOISE_FLOOR
            gain = np.float32(2) / (own + around[row, column] + _NOISE_FLOOR)
            for half in (place, place + lanes):
                weights = larger(load(features, half, width), splat(_ZERO, width))
                store(features, half, roots(weights * gain))
            features[row, column, start + 2 * lanes] = (
                np.log(own / _USUAL_DETAIL) - features[row, column, 0]
            )
