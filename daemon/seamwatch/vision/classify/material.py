"""What lies in the cutting window."""

from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import COAL, OTHER, ROCK, Floats, Mask
from seamwatch.vision.classify.evidence import USUAL_LOGIT
from seamwatch.vision.reading import Material

_CONTEXT = 2.0  # cells over which votes are smoothed
_FLOOR = np.float32(0.007)
_UNDECIDED = 0.5  # logit
_LEAST_DECIDED = 0.3  # share of the window
_LEAST_CONFIDENCE = 0.85
_MOST_TIMID = 1.5
_MIXED = 0.15  # the least share of each for "both"


class Contents(NamedTuple):
    material: Material
    confidence: float
    rock_share: float


UNKNOWN = Contents(Material.UNKNOWN, 0.0, 0.0)


def smoothed_logit(posterior: Floats, face: Floats) -> Floats:
    """Of coal against rock, among the face cells around each cell."""
    logit = cv2.log((posterior[0] + _FLOOR) / (posterior[1] + _FLOOR)) * face
    votes, weights = (cv2.GaussianBlur(plane, (0, 0), _CONTEXT) for plane in (logit, face))
    return np.asarray(votes / (weights + _FLOOR))


def regions(logit: Floats, face: Floats) -> Mask:
    kinds = np.uint8(COAL) * (logit > _UNDECIDED) + np.uint8(ROCK) * (logit < -_UNDECIDED)
    kinds[face < 0.5] = OTHER
    return np.asarray(kinds, np.uint8)


def judge_window(logit: Floats, face: Floats, usual_logit: float) -> Contents:
    """From the window's part of `smoothed_logit`, and of each cell's probability of being face.

    A window has hundreds of cells, so a timid model that leans one way all over it is believed.
    """
    votes = logit[(face > 0.5) & (np.abs(logit) > _UNDECIDED)]
    if len(votes) <= _LEAST_DECIDED * face.size:
        return UNKNOWN
    rock_share = float((votes < 0).mean())
    # Mixed contents must be borne out by both parts, not by the stronger alone.
    if _MIXED <= rock_share <= 1 - _MIXED:
        material, mean = Material.BOTH, min(votes[votes > 0].mean(), -votes[votes < 0].mean())
    else:
        material = Material.ROCK if rock_share > 0.5 else Material.COAL
        boldness = USUAL_LOGIT / min(max(usual_logit, _MOST_TIMID), USUAL_LOGIT)
        mean = logit[face > 0.5].mean() * boldness * (-1 if material == Material.ROCK else 1)
    confidence = float(1 / (1 + np.exp(-mean)))
    sure = confidence >= _LEAST_CONFIDENCE
    return Contents(material if sure else Material.UNKNOWN, confidence, rock_share)
