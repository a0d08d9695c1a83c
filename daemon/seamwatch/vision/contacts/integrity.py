"""What a line is, as a probability of each kind. `benchmarks/fit_integrity.py` fits the weights."""

import json
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from seamwatch.vision.arrays import Array
from seamwatch.vision.classify.evidence import softmax
from seamwatch.vision.contacts.features import Features

WEIGHTS = Path(__file__).with_suffix(".json")


class Kind(IntEnum):
    FALSE = 0
    """A stain, a shadow or a dull patch; or a true line that was traced astray."""
    CONTACT = 1
    """A roof or a floor, with more rock beyond it than the thickest band."""
    BAND = 2
    """One edge of a dirt band."""
    THIN_ROCK = 3
    EDGE = 4
    """The coal ends at something that is not face."""


@cache
def _network() -> tuple[Array, ...]:
    stored = json.loads(WEIGHTS.read_text())
    first = [stored["hidden"][name] for name in Features._fields]
    return tuple(map(np.array, (first, stored["hidden_bias"], stored["out"], stored["out_bias"])))


def probabilities(features: Array) -> Array:
    """Of each `Kind`, for one line."""
    first, first_bias, second, second_bias = _network()
    return softmax(np.maximum(features @ first + first_bias, 0) @ second + second_bias)
