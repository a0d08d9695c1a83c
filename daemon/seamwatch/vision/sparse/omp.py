"""Batch orthogonal matching pursuit on the Gram matrix (Rubinstein, Zibulevsky and Elad, 2008).

Each step removes the chosen atom from the Gram matrix by one step of an LDLᵀ factorisation, which
updates all correlations at once; the weights come from one back-substitution at the end.
Patches go through each stage in blocks. Work on a patch's atoms has one vector lane for each atom,
and work on single numbers has one lane for each patch of the block.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import literal_unroll

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import (
    Tag,
    Vector,
    at,
    inverse_above,
    lanes_for,
    load,
    put,
    put_strongest,
    splat,
    store,
    tag,
)

BLOCK = 16
MAX_ATOMS = 128
_PATCHES = tag(BLOCK)
_UNROLLED = 8  # steps that get code of their own; more would take long to compile
_DEPENDENT = np.float32(2e-6)  # the least squared length outside the atoms chosen so far
_ZERO, _ONE = np.float32(0), np.float32(1)

Steps = tuple[Tag, ...]
"""A tag for each of the T steps, whose length is the step's number, up to _UNROLLED."""

Work = tuple[Floats, Floats, Array]
"""Planes (T, BLOCK, W), a table (T, T + 1, BLOCK), and the chosen atoms (T, BLOCK).

Plane 0 holds the correlations, and plane s + 1 the row of the Gram matrix that step s removed.
Line s of the table holds that step's weight, its share in each earlier row, and its inverse pivot.
"""


class Coder(NamedTuple):
    """L dictionaries laid out for the kernels, with K padded to W by atoms of zeros."""

    atoms: Floats  # (L, values in a patch, W)
    gram: Floats  # (L, W, W)
    width: Tag  # W
    steps: Steps


def prepare(dictionaries: Array, nonzeros: int) -> Coder:
    """Lay out dictionaries, (L, K, values in a patch), at unit norm, for at most T non-zeros."""
    members, count, values = dictionaries.shape
    if not 1 <= nonzeros <= count <= MAX_ATOMS:
        raise ValueError(
            f"need 1 <= nonzeros <= atoms <= {MAX_ATOMS}, not {nonzeros} non-zeros of {count} atoms"
        )
    if not np.isfinite(dictionaries).all():
        raise ValueError("the dictionaries hold a value that is not finite")
    width = lanes_for(count)
    exact = dictionaries.astype(np.float64)
    exact /= np.maximum(np.linalg.norm(exact, axis=2, keepdims=True), 1e-30)
    atoms, gram = aligned((members, values, width)), aligned((members, width, width))
    atoms[:, :, :count] = columns = exact.transpose(0, 2, 1)
    gram[:, :count, :count] = exact @ columns
    steps = tuple(tag(min(step, _UNROLLED)) for step in range(nonzeros))
    return Coder(atoms, gram, tag(width), steps)


def aligned(shape: tuple[int, ...]) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    return _aligned_zeros(math.prod(shape)).reshape(shape)


@kernel
def _aligned_zeros(size: int) -> Floats:
    room = np.zeros(size + 16, np.float32)
    start = (-np.intp(room.ctypes.data) % 64) // 4
    return room[start : start + size]


@kernel
def workspace(lanes: int, nonzeros: int) -> Work:
    slots = nonzeros * BLOCK
    planes, table = _aligned_zeros(slots * lanes), _aligned_zeros(slots * (nonzeros + 1))
    return planes, table, np.zeros(slots, np.int32)


@inlined
def pursue(
    patches: Floats, first: int, atoms: Floats, gram: Floats, width: Tag, steps: Steps, work: Work
) -> None:
    """Code the BLOCK rows of `patches` from `first` on one dictionary. `code_of` reads the result.

    Once nothing independent is left to choose, the remaining weights are zero.
    """
    _correlate(patches, first, atoms, width, work[0])
    counted, line = 0, (len(steps) + 1) * BLOCK
    for known in literal_unroll(steps):
        step = len(known) if len(known) < _UNROLLED else counted
        _choose(step, line, width, work)
        _factor(step, line, work[1])
        if step < len(steps) - 1:
            _remove(step, line, gram, width, work)
        counted += 1  # noqa: SIM113 (enumerate would not be unrolled)
    _solve(len(steps), line, width, work)


@inlined
def code_of(patch: int, width: Tag, work: Work) -> Vector:
    """The signed weight of every atom, for one patch of the block."""
    return load(work[0], patch * len(width), width)


@inlined
def _correlate(patches: Floats, first: int, atoms: Floats, width: Tag, out: Floats) -> None:
    values, lanes = patches.shape[1], len(width)
    for patch in range(0, BLOCK, 4):
        start = (first + patch) * values
        a = b = c = d = splat(_ZERO, width)
        for value in range(values):
            row = load(atoms, value * lanes, width)
            a = a + row * at(patches, start + value)
            b = b + row * at(patches, start + values + value)
            c = c + row * at(patches, start + 2 * values + value)
            d = d + row * at(patches, start + 3 * values + value)
        store(out, patch * lanes, a)
        store(out, (patch + 1) * lanes, b)
        store(out, (patch + 2) * lanes, c)
        store(out, (patch + 3) * lanes, d)


@inlined
def _choose(step: int, line: int, width: Tag, work: Work) -> None:
    """Pick each patch's next atom, and copy its entry in every plane to the table."""
    planes, table, chosen = work
    put_strongest(chosen, step * BLOCK, planes, _PATCHES, width)
    for patch in range(BLOCK):
        atom = at(chosen, step * BLOCK + patch)
        for plane in range(step + 1):
            slot = plane * BLOCK + patch
            put(table, step * line + slot, at(planes, slot * len(width) + atom))


@inlined
def _factor(step: int, line: int, table: Floats) -> None:
    """Turn the entries that `_choose` copied into shares, a pivot and a weight."""
    own, pivot = step * line, splat(_ONE, _PATCHES)
    for earlier in range(step):
        column = (earlier + 1) * BLOCK
        entry = load(table, own + column, _PATCHES)
        share = entry * load(table, earlier * line + column, _PATCHES)
        pivot = pivot - share * entry
        store(table, own + column, share)
    inverse = inverse_above(pivot, _DEPENDENT)
    store(table, own + (step + 1) * BLOCK, inverse)
    store(table, own, load(table, own, _PATCHES) * inverse)


@inlined
def _remove(step: int, line: int, gram: Floats, width: Tag, work: Work) -> None:
    planes, table, chosen = work
    lanes, own = len(width), step * line
    for patch in range(BLOCK):
        row = load(gram, at(chosen, step * BLOCK + patch) * lanes, width)
        for plane in range(1, step + 1):
            slot = plane * BLOCK + patch
            row = row - load(planes, slot * lanes, width) * at(table, own + slot)
        left = load(planes, patch * lanes, width) - row * at(table, own + patch)
        store(planes, ((step + 1) * BLOCK + patch) * lanes, row)
        store(planes, patch * lanes, left)


@inlined
def _solve(nonzeros: int, line: int, width: Tag, work: Work) -> None:
    """Back-substitute into plane 0. An atom that was chosen twice keeps its first weight."""
    planes, table, chosen = work
    for patch in range(BLOCK):
        store(planes, patch * len(width), splat(_ZERO, width))
    for step in range(nonzeros - 1, -1, -1):
        weight = load(table, step * line, _PATCHES)
        for later in range(step + 1, nonzeros):
            share = load(table, later * line + (step + 1) * BLOCK, _PATCHES)
            weight = weight - share * load(table, later * line, _PATCHES)
        store(table, step * line, weight)
        for patch in range(BLOCK):
            place = patch * len(width) + at(chosen, step * BLOCK + patch)
            put(planes, place, at(table, step * line + patch))


@kernel
def _code_all(patches: Floats, atoms: Floats, gram: Floats, width: Tag, steps: Steps) -> Floats:
    members, lanes = len(atoms), len(width)
    codes = np.zeros((len(patches), members, lanes), np.float32)
    work = workspace(lanes, len(steps))
    for first in range(0, len(patches), BLOCK):
        for member in range(members):
            pursue(patches, first, atoms[member], gram[member], width, steps, work)
            for patch in range(BLOCK):
                place = ((first + patch) * members + member) * lanes
                store(codes, place, code_of(patch, width, work))
    return codes


def sparse_codes(patches: Array, dictionaries: Array, nonzeros: int) -> Floats:
    """Signed codes, (n, L, K), of patches (n, values) on dictionaries (L, K, values)."""
    if patches.shape[1] != dictionaries.shape[2]:
        raise ValueError(f"patches {patches.shape} do not fit dictionaries {dictionaries.shape}")
    padded = np.zeros((-(-len(patches) // BLOCK) * BLOCK, patches.shape[1]), np.float32)
    padded[: len(patches)] = patches
    codes = _code_all(padded, *prepare(dictionaries, nonzeros))
    return codes[: len(patches), :, : dictionaries.shape[1]]
