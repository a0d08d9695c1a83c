"""Grey and BGR pictures, side by side."""

import cv2
import numpy as np

from seamwatch.vision.arrays import Grey


def is_grey(image: Grey) -> bool:
    """Also true of a grey picture that was saved in a colour format."""
    return image.ndim == 2 or all(np.array_equal(image[..., 0], image[..., n]) for n in (1, 2))


def with_channels(image: Grey, channels: int) -> Grey:
    """The picture as (height, width, channels), for 1 or 3 channels."""
    if image.ndim == 3 and channels == 1:
        image = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
    return np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], channels))
