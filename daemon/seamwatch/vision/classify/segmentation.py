"""From a recogniser's scores to masks."""

from typing import Any

import numpy as np

from seamwatch.vision.arrays import OTHER, Floats, Grey, Mask
from seamwatch.vision.classify.recogniser import Recogniser
from seamwatch.vision.classify.tiles import resample

_STRIP = 256  # rows resampled at a time, which bounds memory


def winners(scores: Floats, judges_faces: bool) -> Mask:
    """Each cell's best class. Where none is likely it is undecided, or on a face "other"."""
    best = np.asarray(scores.argmax(axis=-1) + 1, np.uint8)
    best[scores.sum(axis=-1) < 0.5] = OTHER if judges_faces else 0
    return best


def segment(recogniser: Recogniser[Any], image: Grey) -> Mask:
    """A mask of the image's size."""
    scores = recogniser.score_map(image)
    rows, columns = (
        (np.arange(side) + 0.5) * cells / side - 0.5
        for side, cells in zip(image.shape[:2], scores.shape, strict=False)
    )
    strips = (
        winners(resample(scores, rows[top : top + _STRIP], columns), recogniser.judges_faces)
        for top in range(0, len(rows), _STRIP)
    )
    return np.concatenate(list(strips))


def doubt(recogniser: Recogniser[Any], image: Grey) -> Floats:
    """For each cell, 0 where one class is certain and 1 where two are level."""
    ranked = np.sort(recogniser.score_map(image), axis=-1)
    return np.asarray(1 - (ranked[..., -1] - ranked[..., -2]), np.float32)
