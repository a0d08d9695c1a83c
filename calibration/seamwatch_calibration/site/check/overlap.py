"""Finding where two frames show the same piece of face."""

import cv2
import numpy as np

from seamwatch.geometry import Geometry, Size
from seamwatch.landmark import fine_detail
from seamwatch.vision.arrays import Array, Floats, Grey
from seamwatch.vision.frontend.registration import correlation, peak_shift
from seamwatch.vision.reading import Box

_THUMBNAIL = np.array([320, 240])
_SAME_GROUND = 0.5
"""The correlation of fine detail from which two overlapping parts show one piece of face."""
_LEAST_OVERLAP = 0.1
_MOST_DEPTH = 3
"""Face that is this many times as far as the nearest would fill the view, and shows no detail."""


class SquareView:
    """Frames as a camera square to the face would see them, for which travel is a plain shift."""

    def __init__(self, geometry: Geometry, size: Size) -> None:
        """It spans what lies between the middles of the frame's four sides."""
        self._size, lens = size, geometry.lens
        homography = np.array(geometry.homography)
        # On a grid of the thumbnail's size, so that a large frame costs no more.
        grid = np.mgrid[: _THUMBNAIL[1], : _THUMBNAIL[0]][::-1].transpose(1, 2, 0) + 0.5
        seen = (grid * size / _THUMBNAIL).reshape(-1, 2)
        ideal = lens.undistort(seen) if lens else seen
        on_face = cv2.perspectiveTransform(ideal[None], homography).reshape(grid.shape) * (1, -1)
        nearness = (ideal @ homography[2, :2] + homography[2, 2]).reshape(grid.shape[:2])
        middles = np.s_[_THUMBNAIL[1] // 2, :], np.s_[:, _THUMBNAIL[0] // 2]
        spans = [
            on_face[line][nearness[line] >= np.nanmax(nearness[line]) / _MOST_DEPTH, axis]
            for axis, line in enumerate(middles)
        ]
        first = np.array([span.min() for span in spans])
        step = np.array([np.ptp(span) for span in spans]) / (_THUMBNAIL - 1)
        self._places = np.clip((on_face - first) / step + 0.5, 0, _THUMBNAIL - 0.5)
        wanted = (first + (grid - 0.5) * step) * (1, -1)
        sources = cv2.perspectiveTransform(wanted, np.linalg.inv(homography))
        if lens:
            sources = lens.distort(sources)
        self._sources = np.asarray(sources * _THUMBNAIL / size - 0.5, np.float32)

    def thumbnail(self, image: Grey) -> Floats:
        """The sign of the fine detail, so that a contact or a plate counts no more than texture.

        It is 0 where the frame shows nothing.
        """
        small = cv2.resize(image, _THUMBNAIL.tolist(), interpolation=cv2.INTER_AREA)
        x, y = self._sources.transpose(2, 0, 1)
        square = cv2.remap(small, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        inside = ((self._sources > -0.5) & (self._sources < _THUMBNAIL - 0.5)).all(axis=2)
        return np.asarray(np.sign(fine_detail(np.asarray(square, np.uint8))) * inside, np.float32)

    def shared(self, own: Floats, other: Floats) -> Array:
        """For each pixel of the first thumbnail's frame, whether the other shows it too."""
        box = _shared_ground(own, other)
        inside = ((self._places >= box[:2]) & (self._places < box[2:])).all(axis=2)
        scaled = cv2.resize(inside.astype(np.uint8), self._size, interpolation=cv2.INTER_NEAREST)
        return np.asarray(scaled, bool)


def _shared_ground(own: Floats, other: Floats) -> Box:
    """The part of one thumbnail that the other shows too; an empty box if none."""
    height, width = own.shape
    likeness = correlation(other, own, (2 * height, 2 * width))
    # The machine's own parts match with no shift at all, so a second peak gets its chance.
    for _ in range(2):
        shift = peak_shift(likeness)
        down, across = round(shift.imag), round(shift.real)
        box = max(0, across), max(0, down), min(width, width + across), min(height, height + down)
        left, top, right, bottom = box
        here = own[top:bottom, left:right]
        there = other[top - down : bottom - down, left - across : right - across]
        agreement = (here * there)[(here != 0) & (there != 0)]
        if agreement.size >= _LEAST_OVERLAP * own.size and agreement.mean() >= _SAME_GROUND:
            return box
        near = np.arange(-3, 4)
        likeness[np.ix_(down + near, across + near)] = 0
    return 0, 0, 0, 0
