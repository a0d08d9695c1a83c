"""Small pictures for the report."""

from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.images import data_url
from seamwatch.vision.arrays import Grey, Mask

_LONGER_SIDE = 720
# Okabe and Ito's colours, which people with red-green blindness can tell apart, and then more.
_COLOURS = (
    "0072b2", "e69f00", "009e73", "cc79a7", "f0e442", "d55e00", "56b4e9",
    "7b3294", "8c510a", "b2df8a", "fb9a99", "ffffff",
)  # fmt: skip


class Thumbnails(NamedTuple):
    """Data URLs."""

    plain: str
    overlay: str


def colour(index: int) -> str:
    """The colour of the class at `index`, as CSS."""
    return f"#{_COLOURS[index % len(_COLOURS)]}"


_PALETTE = np.array([[0, 0, 0], *(list(bytes.fromhex(colour(n)[1:]))[::-1] for n in range(255))])


def thumbnails(image: Grey, mask: Mask) -> Thumbnails:
    scale = min(1, _LONGER_SIDE / max(mask.shape))
    size = [max(1, round(side * scale)) for side in mask.shape[::-1]]
    small = np.atleast_3d(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    classes = np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    overlay = (small.mean(axis=2, keepdims=True) + _PALETTE[classes]) / 2
    return Thumbnails(*(data_url(own.astype(np.uint8), ".jpg", 80) for own in (small, overlay)))
