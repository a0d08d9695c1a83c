"""Times the texture features against scikit-image's, over the tiles of a 640 × 480 frame."""

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.methods._texture import lbp_histograms, statistics
from seamwatch_calibration.simulator import Face, film

TILE, LEVELS = 48, 64


def their_lbp(tile: Grey) -> Array:
    codes = local_binary_pattern(tile, 8, 1, "uniform")[1:-1, 1:-1].astype(int)
    return np.bincount(codes.ravel(), minlength=10) / codes.size


def their_cooccurrence(tile: Grey) -> Array:
    angles = np.arange(4) * np.pi / 4
    counts = graycomatrix(tile // (256 // LEVELS), [1], angles, LEVELS, symmetric=True)
    counts = counts.sum(axis=3, keepdims=True)
    names = ("ASM", "entropy", "contrast", "homogeneity")
    return np.array([*(graycoprops(counts, n)[0, 0] for n in names), counts.max() / counts.sum()])


def tile_by_tile(describe: Callable[[Grey], Array], frame: Grey, stride: int) -> Array:
    rows = sliding_window_view(frame, (TILE, TILE))[::stride, ::stride]
    return np.array([[describe(tile.copy()) for tile in row] for row in rows])


def our_cooccurrence(frame: Grey, window: tuple[int, int], stride: int) -> Array:
    """The time includes the six grey-level statistics, which scikit-image is spared."""
    return statistics(frame, window, stride, LEVELS)[..., 6:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    frame = next(film(Face(), 1)).image
    print("| Features | Tiles | Ours, ms | scikit-image, ms | Ratio | Largest difference |")
    print("|---" * 6 + "|")
    for name, ours, theirs in (
        ("LBP", lbp_histograms, their_lbp),
        ("Co-occurrence", our_cooccurrence, their_cooccurrence),
    ):
        for stride in (TILE, TILE // 3):
            calls = (
                partial(ours, frame, (TILE, TILE), stride),
                partial(tile_by_tile, theirs, frame, stride),
            )
            found, wanted = (call() for call in calls)
            fast, slow = (1000 * min(timeit.repeat(c, number=1, repeat=repeats)) for c in calls)
            print(
                f"| {name} | {found[..., 0].size} | {fast:.1f} | {slow:.1f} | {slow / fast:.1f} "
                f"| {np.abs(found - wanted).max():.1g} |"
            )


if __name__ == "__main__":
    main()
