"""How one picture of the face lies on another: a shift, a small turn and a small change of scale.

It compares band-passed detail at even contrast, in which plumes and lamps hardly show.
"""

from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.frontend.visibility import halved
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import at, larger, load, put, smaller, splat, tag, total

_LEAST_MATCH, _BY_CHANCE = 0.005, 0.06  # squared correlation: for each block, and in all
_LOUDEST = np.float32(1.5)  # detail over its local contrast, so that no streak of spray dominates
_BLOCK_ROWS, _BLOCK_COLUMNS = 24, 32
_BLOCK_ROW = tag(_BLOCK_COLUMNS)
_SEARCH = 3  # pixels around the whole picture's shift
_OUTLIER_PX = (3.0, 1.5, 0.8, 0.6)  # for each round of the robust fit
_STIFFNESS = 100.0  # square pixels; holds turn and scale back where few blocks match


class Motion(NamedTuple):
    """The point p of the new picture, as x + iy, lies at `factor * p + shift` in the old."""

    factor: complex
    shift: complex


def flattened(picture: Array, reach: int = 5) -> Floats:
    """Less its local mean, over its local contrast."""
    greys = np.asarray(picture, np.float32)
    detail = greys - cv2.blur(greys, (reach, reach))
    contrast = cv2.blur(np.abs(detail), (2 * reach + 1, 2 * reach + 1))
    return _evened(np.asarray(detail), np.asarray(contrast))


@kernel
def _evened(detail: Floats, contrast: Floats) -> Floats:
    for place in range(detail.size):
        even = at(detail, place) / (at(contrast, place) + np.float32(0.3))
        put(detail, place, larger(smaller(even, _LOUDEST), -_LOUDEST))
    return detail


def register(new: Floats, old: Floats) -> Motion | None:
    """Of two flattened pictures of one size. None if they do not show the same face."""
    half = halved(new)
    shift = 2 * peak_shift(correlation(half, halved(old), half.shape))
    places, moves, weights = _match_blocks(new, old, round(shift.real), round(shift.imag))
    factor, shift, match = _fit_similarity(places, moves, weights, shift)
    return Motion(factor, shift) if match > _LEAST_MATCH * len(places) + _BY_CHANCE else None


def correlation(new: Floats, old: Floats, least: tuple[int, ...]) -> Floats:
    """For every shift of `new` into `old`, which wraps round at `least` (rows, columns) or more."""
    spectra = []
    for picture in (new, old):
        padded = np.zeros([*map(cv2.getOptimalDFTSize, least)], np.float32)
        padded[: len(picture), : picture.shape[1]] = picture
        spectra.append(cv2.dft(padded))
    product = cv2.mulSpectrums(spectra[1], spectra[0], 0, conjB=True)
    return np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))


def peak_shift(match: Floats) -> complex:
    """The shift at which a `correlation` is highest."""
    column, row = cv2.minMaxLoc(match)[3]
    return complex(circular_peak(match[row], column), circular_peak(match[:, column], row))


def circular_peak(values: Array, index: int) -> float:
    """Where the peak at `index` lies, to a fraction. The second half of `values` is negative."""
    count = len(values)
    before, peak, after = (float(values[(index + offset) % count]) for offset in (-1, 0, 1))
    # The peak of box-averaged detail is nearer a cone than a parabola.
    between = (after - before) / (2 * (peak - min(before, after)) + 1e-9)
    return (index + count // 2) % count - count // 2 + between


@kernel
def _match_blocks(new: Floats, old: Floats, right: int, down: int) -> tuple[Array, Array, Array]:
    """For each block of `new`: its centre, its move into `old`, and its squared correlation."""
    height, width = new.shape
    tops = np.arange(
        max(_SEARCH - down, 0), height - _BLOCK_ROWS + 1 - max(_SEARCH + down, 0), _BLOCK_ROWS
    )
    lefts = np.arange(
        max(_SEARCH - right, 0),
        width - _BLOCK_COLUMNS + 1 - max(_SEARCH + right, 0),
        _BLOCK_COLUMNS,
    )
    count, side = len(tops) * len(lefts), 2 * _SEARCH + 1
    places, moves = np.zeros(count, np.complex128), np.zeros(count, np.complex128)
    weights, match = np.zeros(count), np.empty((side, side), np.float32)
    for block in range(count):
        top, left = tops[block // len(lefts)], lefts[block % len(lefts)]
        own = top * width + left
        first = own + (down - _SEARCH) * width + right - _SEARCH
        for y in range(side):
            for x in range(side):
                match[y, x] = _dot(new, own, old, first + y * width + x)
        y, x = divmod(int(match.argmax()), side)
        if min(x, y) > 0 and max(x, y) < side - 1 and match[y, x] > 0:
            other = first + y * width + x
            power = _dot(new, own, new, own) * _dot(old, other, old, other)
            weights[block] = match[y, x] ** 2 / power
            places[block] = complex(left + _BLOCK_COLUMNS / 2, top + _BLOCK_ROWS / 2) - (0.5 + 0.5j)
            moves[block] = complex(
                right + x - _SEARCH + _vertex(match[y, x - 1], match[y, x], match[y, x + 1]),
                down + y - _SEARCH + _vertex(match[y - 1, x], match[y, x], match[y + 1, x]),
            )
    return places, moves, weights


@inlined
def _dot(first: Floats, start: int, second: Floats, other: int) -> np.float32:
    even = odd = splat(np.float32(0), _BLOCK_ROW)
    width = first.shape[1]
    for row in range(0, _BLOCK_ROWS * width, 2 * width):
        a, b = start + row, other + row
        even = even + load(first, a, _BLOCK_ROW) * load(second, b, _BLOCK_ROW)
        odd = odd + load(first, a + width, _BLOCK_ROW) * load(second, b + width, _BLOCK_ROW)
    return np.float32(total(even + odd))


@inlined
def _vertex(before: np.float32, peak: np.float32, after: np.float32) -> float:
    return float((after - before) / (2 * (2 * peak - before - after) + 1e-9))


@kernel
def _fit_similarity(
    places: Array, moves: Array, weights: Array, shift: complex
) -> tuple[complex, complex, float]:
    """Reweighted least squares from `shift` on, so that dirt and machine parts drop out.

    Returns factor, shift, and the weight of the blocks that agree with them.
    """
    turn, whole = 0j, 0.0
    for outlier in _OUTLIER_PX:
        trust = weights / (1 + (np.abs(moves - turn * places - shift) / outlier) ** 2) ** 2
        whole = trust.sum()
        if whole < 1e-6:
            break
        centre, move = (trust * places).sum() / whole, (trust * moves).sum() / whole
        arms = places - centre
        turn = (trust * moves * np.conj(arms)).sum() / (
            (trust * np.abs(arms) ** 2).sum() + _STIFFNESS
        )
        shift = move - turn * centre
    return 1 + turn, shift, whole
