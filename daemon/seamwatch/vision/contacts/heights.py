"""From a line on the mosaic to a height, and to its place in the camera's own picture."""

import math

import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats
from seamwatch.vision.contacts.seam import Side
from seamwatch.vision.contacts.tracing import Line, crossing
from seamwatch.vision.frontend.pose import Estimate
from seamwatch.vision.frontend.rectify import Rectifier, inverse, project
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.reading import Contact, Gap


class Ruler:
    def __init__(self, rectifier: Rectifier, homography: Array, estimate: Estimate) -> None:
        """`homography` leads from undistorted camera pixels to the picture that was traced."""
        self._rectifier, self._estimate = rectifier, estimate
        self._column = rectifier.measuring_column(homography)
        self._back = inverse(homography)
        self._to_faces = [rectifier.to_face(pose) for pose in (estimate.pose, *estimate.rivals)]

    def side(self, side: Side, distance: float) -> tuple[Contact | None, Gap]:
        """`distance` is that of the face at the line, over the pose's."""
        contact = self._contact(side.line, distance) if side.line else None
        return (None, Gap(side.missing, contact)) if side.missing else (contact, Gap())

    def marker(self, top: Line, bottom: Line, distance: float) -> Contact:
        upper, lower = self._contact(top, distance), self._contact(bottom, distance)
        return Contact(
            (upper.row + lower.row) / 2,
            max(upper.sigma, lower.sigma),
            (upper.line + lower.line) / 2,
            (upper.mm + lower.mm) / 2,
            max(upper.sigma_mm, lower.sigma_mm),
        )

    def _contact(self, line: Line, distance: float) -> Contact:
        rectifier, edge = self._rectifier, line.edge
        line = Line(edge, crossing(edge.rows, self._column), line.features)
        points = _points(edge.rows, line.place, line.row, line.sigma)
        crossed, lower = (project(self._back, complex(*own)) for own in points[:2].tolist())
        mm, *rivals = (self._height_mm(to_face, crossed) for to_face in self._to_faces)
        if distance != 1:
            to_face = rectifier.to_face(self._estimate.pose * distance)
            rivals.append(self._height_mm(to_face, crossed))
        sigma_mm = math.hypot(
            mm - self._height_mm(self._to_faces[0], lower),
            self._estimate.shake_mm,
            rectifier.roll_ambiguity_mm(self._estimate.pose, crossed),
            *(own - mm for own in rivals),
        )
        seen = rectifier.to_camera(points, self._back)
        drawn = _in_every_column(seen[2:], edge.seen, rectifier.size[0])
        first, second = seen[:2].tolist()
        return Contact(first[1], math.dist(first, second), drawn, mm, sigma_mm)

    def _height_mm(self, to_face: Array, point: complex) -> float:
        return -project(to_face, point).imag * self._rectifier.mm_per_px


def compile_kernels() -> None:
    """They run only once a line is found, which is too late to compile them."""
    _in_every_column(_points(np.zeros(1), 0.0, 0.0, 0.0), np.zeros(3, bool), 1)


@kernel
def _points(rows: Array, place: float, row: float, sigma: float) -> Array:
    """The crossing, a point one sigma below it, and then the line in each strip."""
    points = np.empty((len(rows) + 2, 2))
    for index in range(len(points)):
        points[index, 0] = CELL * ((place if index < 2 else index - 2) + 0.5) - 0.5
        points[index, 1] = row + index * sigma if index < 2 else rows[index - 2] - 0.5
    return points


@kernel
def _in_every_column(points: Array, seen: Array, width: int) -> Floats:
    """Rows of the camera's picture, between each two neighbouring points that are seen."""
    rows = np.full(width, np.nan, np.float32)
    for index in range(1, len(points)):
        (left, first), (right, second) = points[index - 1], points[index]
        if seen[index - 1] and seen[index] and left < right:
            start, end = min(max(left, 0), width), min(max(right, -1), width - 1)
            for column in range(math.ceil(start), math.floor(end) + 1):
                rows[column] = first + (column - left) * (second - first) / (right - left)
    return rows
