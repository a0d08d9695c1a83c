"""How far one patch of the face stands out from the plane that the mosaic follows.

A bench of uncut coal is nearer than the rest, so it passes the camera faster. A height that is
read on it, or beside it while the pose follows the bench, is out of scale.
"""

import math
from typing import NamedTuple

import numpy as np

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.frontend.rectify import Rectifier, project, similarity, warp
from seamwatch.vision.frontend.registration import circular_peak, flattened

PATCH = 40, 160
"""Rows and columns of the mosaic."""
_APART_PX, _KEPT = 10, 3  # frames, of which the oldest is compared with the latest
_MOST_PARALLAX = 0.45  # of the travel; what rides with the camera has all of it
_BY_CHANCE = 0.06  # the correlation by which another shift may beat the true one


class _View(NamedTuple):
    small: Grey
    to_latest: Array
    """Between undistorted camera pixels, for points in the plane."""


class Parallax:
    def __init__(self, rectifier: Rectifier) -> None:
        self._rectifier = rectifier
        self._views: list[_View] = []
        """Oldest first. The last is the latest frame."""

    def watch(self, small: Grey, step: Array | None, homography: Array) -> None:
        """`step` leads from the frame before to this one, and `homography` on to the mosaic."""
        views = [] if step is None else [_View(own, step @ to) for own, to in self._views]
        if len(views) > 1 and abs(self._travel(views[-2], views[-1], homography)) < _APART_PX:
            views.pop()
        self._views = [*views[-_KEPT:], _View(small.copy(), np.eye(3))]

    def distance(self, centre: complex, homography: Array) -> float:
        """Of the patch round a point of the mosaic, over the plane's. 1 unless seen to differ."""
        oldest, latest = self._views[0], self._views[-1]
        travel = self._travel(oldest, latest, homography)
        if abs(travel) < _APART_PX:
            return 1.0
        reach = math.ceil(_MOST_PARALLAX * min(abs(travel), PATCH[1]))
        shape = PATCH[0], PATCH[1] + 2 * reach
        along_travel = similarity(abs(travel) / travel, centre, complex(*shape[::-1]) / 2 - centre)
        to_patch, from_small = along_travel @ homography, self._rectifier.from_small
        old, new = (
            flattened(warp(small, to_patch @ to_latest @ from_small, shape, mirror=False))
            for small, to_latest in (oldest, latest)
        )
        new[:, :reach] = new[:, -reach:] = 0
        match = np.correlate(old.ravel(), new.ravel()[reach:-reach])
        if match.max() - match[reach] <= _BY_CHANCE * np.vdot(new, new):
            return 1.0
        match = np.roll(match, -reach)
        return 1 / (1 + circular_peak(match, int(match.argmax())) / abs(travel))

    def _travel(self, earlier: _View, later: _View, homography: Array) -> complex:
        start, end = (project(own.to_latest, self._rectifier.anchor) for own in (earlier, later))
        return project(homography, end) - project(homography, start)
