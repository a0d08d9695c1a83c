"""Scoring a picture of any size in overlapped tiles, blended so that no grid shows."""

from collections.abc import Callable

import numpy as np

from seamwatch.vision.arrays import Floats, Grey
from seamwatch.vision.classify.methods.unetpp.wiring import LEVELS

GRAIN = 2 ** (LEVELS - 1)
"""Tiles start and end on multiples of this many cells, so that they pool the same cells."""
TILE, OVERLAP = 256, 64
"""In cells. A 640 × 480 frame is one tile."""


def _spans(cells: int, tile: int, overlap: int) -> list[tuple[int, Floats]]:
    """Each tile's first cell and its weights along one axis. The weights sum to 1 in every cell."""
    starts = range(0, max(cells - overlap, 1), tile - overlap)
    # The outer quarter of an overlap sees too little of its surroundings to count at all.
    fade_in = np.clip((np.arange(overlap) + 0.5) * 2 / overlap - 0.5, 0, 1)
    spans = []
    for start in starts:
        weights = np.ones(min(tile, cells - start), np.float32)
        if start != starts[0]:
            weights[:overlap] = fade_in
        if start != starts[-1]:
            weights[tile - overlap :] = 1 - fade_in
        spans.append((start, weights))
    return spans


def blended_scores(
    score_tile: Callable[[Grey], Floats],
    image: Grey,
    cell: int,
    classes: int,
    tile: int = TILE,
    overlap: int = OVERLAP,
) -> Floats:
    """(height, width, channels) to (rows, columns, classes), in the further memory of one tile."""
    rows, columns = (-(-side // cell) for side in image.shape[:2])
    scores = np.zeros((rows, columns, classes), np.float32)
    for top, down in _spans(rows, tile, overlap):
        for left, across in _spans(columns, tile, overlap):
            bottom, right = top + len(down), left + len(across)
            piece = image[top * cell : bottom * cell, left * cell : right * cell]
            padding = [(0, -side % (GRAIN * cell)) for side in piece.shape[:2]] + [(0, 0)]
            found = score_tile(np.pad(piece, padding, "symmetric"))[: len(down), : len(across)]
            scores[top:bottom, left:right] += found * np.outer(down, across)[..., None]
    return np.minimum(scores, 1, out=scores)
