"""Names for the kinds of array that cross module borders."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
"""A picture, (height, width), or (height, width, 3) in BGR where a docstring says so."""

Mask = NDArray[np.uint8]
"""Class values, (height, width): 0 unlabelled or undecided, then 1 for the first class."""

Floats = NDArray[np.float32]
Array = NDArray[Any]

MapFn = Callable[..., Iterable[Any]]
"""Spreads work on arrays over cores: a thread pool's `map`, or plain `map` for one core."""

WORKING_MM = 5.0
"""The size of a pixel on the face, wherever contacts are traced."""
CELL = 8
"""Pixels each way that the recogniser judges as one."""

COAL, ROCK, OTHER = 1, 2, 3
FACE_CLASSES = ("coal", "rock", "other")


def is_face(classes: tuple[str, ...]) -> bool:
    return classes in (FACE_CLASSES, FACE_CLASSES[:2])


def median(values: Array) -> float:
    """The upper median. On the few values of a line, `np.median` is mostly overhead."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
