"""Square tiles: drawing labelled ones, and laying the scores of sliding ones over a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from seamwatch.vision.arrays import Array, Floats, Grey, Mask
from seamwatch.vision.classify.recogniser import Example

_PURE = 0.95  # the share of a tile that its class must cover
_STROKE = 0.2  # enough for a brush stroke through the centre, if no other class is in the tile


def at_least(image: Grey, size: int) -> Grey:
    """The image, mirrored at its borders if a side is shorter than `size`."""
    missing = [(0, max(0, size - side)) for side in image.shape]
    return np.pad(image, missing, "symmetric") if min(image.shape) < size else image


def tile_corners(mask: Mask, size: int, stride: int) -> tuple[Array, Mask, Array]:
    """Usable tiles: corners (n, 2) as top and left, class values, and whether each is pure."""
    tops, lefts = (np.arange(0, side - size + 1, stride) for side in mask.shape)
    centres = mask[np.ix_(tops + size // 2, lefts + size // 2)]

    def shares(chosen: Array) -> Array:
        sums = cv2.integral(chosen.view(np.uint8))
        strips = sums[tops + size] - sums[tops]
        return np.asarray((strips[:, lefts + size] - strips[:, lefts]) / size**2)

    own = np.zeros(centres.shape)
    for value in np.unique(centres[centres > 0]):
        own = np.where(centres == value, shares(mask == value), own)
    pure = own >= _PURE
    rows, columns = np.nonzero(pure | ((own >= _STROKE) & (own == shares(mask > 0))))
    corners = np.column_stack([tops[rows], lefts[columns]])
    return corners, centres[rows, columns], pure[rows, columns]


def labelled_tiles(
    examples: Sequence[Example], size: int, per_class: int, rng: np.random.Generator
) -> tuple[Grey, Mask]:
    """Up to `per_class` random tiles of each class, (n, size, size), and their class values.

    Tiles that their class fills come first; tiles along brush strokes make up the number.
    """
    kept: dict[int, list[tuple[float, Grey]]] = {}
    for example in examples:
        image, mask = (at_least(plane, size) for plane in example.load())
        corners, values, pure = tile_corners(mask, size, max(1, size // 4))
        ranks = rng.random(len(values)) + ~pure
        for value in np.unique(values).tolist():
            own = np.flatnonzero(values == value)
            best = own[np.argsort(ranks[own])[:per_class]]
            tiles = kept.setdefault(value, [])
            for rank, (top, left) in zip(ranks[best], corners[best], strict=True):
                tiles.append((rank, image[top : top + size, left : left + size].copy()))
            if len(tiles) > 2 * per_class:
                kept[value] = _lowest(tiles, per_class)
    chosen = [
        (tile, value) for value in sorted(kept) for _, tile in _lowest(kept[value], per_class)
    ]
    stacked = np.array([tile for tile, _ in chosen], np.uint8).reshape(-1, size, size)
    return stacked, np.array([value for _, value in chosen], np.uint8)


def _lowest(ranked: list[tuple[float, Grey]], count: int) -> list[tuple[float, Grey]]:
    return sorted(ranked, key=lambda pair: pair[0])[:count]


def resample(scores: Floats, rows: Array, columns: Array) -> Floats:
    """Scores (rows, columns, classes) at fractional cell positions; the border repeats."""
    for axis, places in enumerate((rows, columns)):
        places = np.clip(places, 0, scores.shape[axis] - 1)
        low = places.astype(np.intp)
        high = np.minimum(low + 1, scores.shape[axis] - 1)
        share = (places - low).astype(np.float32).reshape(-1, *[1] * (scores.ndim - axis - 1))
        scores = scores.take(low, axis) * (1 - share) + scores.take(high, axis) * share
    return scores


def cover(scores: Floats, shape: Sequence[int], window: int, stride: Sequence[int]) -> Floats:
    """Scores of windows that slide from the top left corner, as equal cells over `shape`."""
    places = []
    for side, step in zip(shape, stride, strict=True):
        count = max(1, round(side / step))
        places.append(((np.arange(count) + 0.5) * side / count - window / 2) / step)
    return resample(scores, *places)
