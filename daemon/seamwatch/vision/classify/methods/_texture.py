"""Texture features of the windows that slide over a picture.

Each function takes a picture, a window (height, width) of at least 3 × 3 and a stride, and returns
(rows, columns, features). A window's features depend on its own pixels alone.
"""

import numpy as np

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.kernels.jit import kernel

STATISTICS = (
    "brightness ratio", "mean", "variance", "skewness", "uniformity", "kurtosis",
    "energy", "entropy", "inertia", "homogeneity", "largest probability",
)  # fmt: skip
LBP_BINS = 10


def _uniform_bin(pattern: int) -> int:
    changes = (pattern ^ (pattern >> 1 | (pattern & 1) << 7)).bit_count()
    return pattern.bit_count() if changes <= 2 else LBP_BINS - 1


_UNIFORM_BINS = np.array([_uniform_bin(pattern) for pattern in range(256)], np.uint8)


def _plain(image: Grey) -> Grey:
    """Numba would compile again, in mid-run, for a strided or read-only array."""
    return np.require(image, np.uint8, ["C", "W"])


def _room(image: Grey, window: tuple[int, int], stride: int, features: int) -> Array:
    rows, columns = ((image.shape[axis] - window[axis]) // stride + 1 for axis in (0, 1))
    return np.zeros((rows, columns, features))


def lbp_codes(image: Grey) -> Grey:
    """Rotation-invariant uniform LBP, 8 neighbours at radius 1, of all but the border pixels."""
    return _UNIFORM_BINS[_patterns(_plain(image))]


def lbp_histograms(image: Grey, window: tuple[int, int], stride: int) -> Array:
    """The share of a window's inner pixels in each of the 10 bins."""
    counts = _room(image, window, stride, LBP_BINS)
    height, width = window[0] - 2, window[1] - 2
    _count_bins(_patterns(_plain(image)), _UNIFORM_BINS, height, width, stride, counts)
    return counts / (height * width)


def statistics(image: Grey, window: tuple[int, int], stride: int, levels: int) -> Array:
    """The eleven STATISTICS: six of the grey histogram, then five of co-occurrence.

    The co-occurrence matrix counts neighbours in all eight directions, on `levels` equal bands.
    """
    found = _room(image, window, stride, len(STATISTICS))
    _grey_statistics(_plain(image), *window, stride, found)
    bands = (np.arange(256) * levels // 256).astype(np.uint8)[image]
    _cooccurrence_statistics(_plain(bands), levels, *window, stride, found)
    return found


@kernel
def _patterns(image: Grey) -> Grey:
    patterns = np.empty((image.shape[0] - 2, image.shape[1] - 2), np.uint8)
    for y in range(patterns.shape[0]):
        above, middle, below = image[y], image[y + 1], image[y + 2]
        for x in range(patterns.shape[1]):
            centre = np.int32(middle[x + 1])
            east, west = middle[x + 2] - centre, middle[x] - centre
            north, south = above[x + 1] - centre, below[x + 1] - centre
            # A diagonal neighbour is interpolated at 0.70711; whole numbers keep ties exact.
            patterns[y, x] = (
                (east >= 0)
                + 2 * (70711 * (above[x + 2] - centre) + 29289 * (north + east) >= 0)
                + 4 * (north >= 0)
                + 8 * (70711 * (above[x] - centre) + 29289 * (north + west) >= 0)
                + 16 * (west >= 0)
                + 32 * (70711 * (below[x] - centre) + 29289 * (south + west) >= 0)
                + 64 * (south >= 0)
                + 128 * (70711 * (below[x + 2] - centre) + 29289 * (south + east) >= 0)
            )
    return patterns


@kernel
def _count_bins(
    patterns: Grey, bins: Grey, height: int, width: int, stride: int, found: Array
) -> None:
    counts = np.zeros(LBP_BINS, np.int64)
    for row, column in np.ndindex(found.shape[:2]):
        counts[:] = 0
        for y in range(row * stride, row * stride + height):
            line = patterns[y, column * stride : column * stride + width]
            for x in range(width):
                counts[bins[line[x]]] += 1
        for index in range(LBP_BINS):
            found[row, column, index] = counts[index]


@kernel
def _grey_statistics(image: Grey, height: int, width: int, stride: int, found: Array) -> None:
    counts = np.zeros(256, np.int64)
    for row, column in np.ndindex(found.shape[:2]):
        counts[:] = 0
        total = 0
        for y in range(row * stride, row * stride + height):
            line = image[y, column * stride : column * stride + width]
            for x in range(width):
                counts[line[x]] += 1
                total += line[x]
        pixels = height * width
        mean = total / pixels
        bright = second = third = fourth = uniformity = 0.0
        for value in range(256):
            share, offset = counts[value] / pixels, value - mean
            bright += share * (value * pixels > total)
            second += share * offset**2
            third += share * offset**3
            fourth += share * offset**4
            uniformity += share**2
        own = found[row, column]
        own[0], own[1], own[2], own[4] = bright, mean, second, uniformity
        if second > 1e-12:
            own[3], own[5] = third / second**1.5, fourth / second**2 - 3


@kernel
def _cooccurrence_statistics(
    bands: Grey, levels: int, height: int, width: int, stride: int, found: Array
) -> None:
    counts = np.zeros((levels, levels), np.int64)
    pairs = height * (width - 1) + (height - 1) * (3 * width - 2)
    for row, column in np.ndindex(found.shape[:2]):
        counts[:] = 0
        top, left = row * stride, column * stride
        for y in range(top, top + height):
            line = bands[y, left : left + width]
            line_on = line[1:]
            for x in range(width - 1):
                counts[line[x], line_on[x]] += 1
            if y > top:
                above = bands[y - 1, left : left + width]
                counts[line[-1], above[-1]] += 1
                above_on = above[1:]
                for x in range(width - 1):
                    counts[line[x], above[x]] += 1
                    counts[line[x], above_on[x]] += 1
                    counts[line_on[x], above[x]] += 1
        energy = entropy = inertia = homogeneity = largest = 0.0
        for high in range(levels):
            for low in range(high + 1):
                count = counts[high, low] + counts[low, high]
                if count > 0:
                    chance = count / (2 * pairs)
                    mass = chance * (1 + (high != low))
                    energy += mass * chance
                    entropy -= mass * np.log(chance)
                    inertia += mass * (high - low) ** 2
                    homogeneity += mass / (1 + (high - low) ** 2)
                    largest = max(largest, chance)
        own = found[row, column]
        own[6], own[7], own[8], own[9], own[10] = energy, entropy, inertia, homogeneity, largest
