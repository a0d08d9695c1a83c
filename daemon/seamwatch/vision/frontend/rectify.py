"""From the camera's picture to the plane of the face, for any roll and distance of the camera."""

import cmath
import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seamwatch.vision.arrays import CELL, WORKING_MM, Array, Grey
from seamwatch.vision.reading import View

Pose = complex
"""The distance to the face over the measured one, times exp(i * roll about the optical axis)."""
AS_MEASURED: Pose = 1 + 0j

_REACH_MM = 1200  # of face that is judged, each side of the measuring column
_MOST_DEPTH = 2.5  # face this many times as far away as the column's middle shows no detail
_MOST_SHRINK, _LONGEST_SIDE = 12, 3000  # so that no geometry makes a frame vanish or fill memory
_MOST_CELLS = 80  # each way, in the map of a camera's picture
_FINER = 1.25  # a camera this much finer than the working scale would alias


class Distortion(Protocol):
    @property
    def centre(self) -> tuple[float, float]: ...
    def distort(self, points: Array) -> Array: ...
    def undistort(self, points: ArrayLike) -> Array: ...


@dataclass(frozen=True, eq=False)
class FacePlane:
    """Where the face lay when the site was measured."""

    homography: Array
    """Undistorted (column, row, 1) to (mm along the face, mm of height, a weight > 0)."""
    lens: Distortion | None = None
    lens_height_mm: float | None = None
    """Given only where `homography` is true to scale, and counts from opposite the lens."""
    on_arm: bool = False
    plumbed: bool = False
    """Whether `homography` was fitted to two plumb lines, and so knows level and perspective."""


UNMEASURED = FacePlane(np.diag([WORKING_MM, -WORKING_MM, 1]))


def project(homography: Array, point: complex) -> complex:
    """Points are x + iy."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    x, y = point.real, point.imag
    return complex(a * x + b * y + c, d * x + e * y + f) / float(g * x + h * y + i)


def inverse(homography: Array) -> Array:
    """Ten times as quick as NumPy's, at this size."""
    return np.asarray(cv2.invert(homography)[1])


def project_all(homography: Array, points: Array) -> Array:
    """Of (n, 2) points."""
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])


def similarity(factor: complex, about: complex = 0, shift: complex = 0) -> Array:
    shift += about - factor * about
    a, b = factor.real, factor.imag
    return np.array([[a, -b, shift.real], [b, a, shift.imag], [0, 0, 1]])


def resizing(x: float, y: float) -> Array:
    """Where `cv2.resize` puts each pixel."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def warp(picture: Array, homography: Array, shape: tuple[int, ...], mirror: bool = True) -> Array:
    """A mirrored border looks like face. OpenCV's own mirror takes half as long again."""
    (rows, columns), margin = shape, 0
    if mirror:
        back, size = inverse(homography), complex(*picture.shape[::-1]) - 1 - 1j
        corners = [project(back, complex(x, y)) for x in (0, columns) for y in (0, rows)]
        beyond = (max(own.real, own.imag) for at in corners for own in (-at, at - size))
        margin = math.ceil(min(max(0, *beyond), max(picture.shape)))
    if margin:
        picture = cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_REFLECT)
        homography = homography @ similarity(1, 0, -margin * (1 + 1j))
    border = cv2.BORDER_REPLICATE
    return np.asarray(cv2.warpPerspective(picture, homography, (columns, rows), borderMode=border))


def look_up(labels: Array, places: Array, shape: tuple[int, ...]) -> Array:
    """The labels nearest to (n, 2) places, in `shape`; 0 beyond them."""
    x, y = np.ascontiguousarray(places.T, np.float32).reshape(2, *shape)
    return np.asarray(cv2.remap(labels, x, y, cv2.INTER_NEAREST))


class Rectifier:
    """Points of the face are in pixels of `mm_per_px`, with y down and the datum at y = 0."""

    def __init__(
        self, plane: FacePlane, size: tuple[int, int], view: View, mm_per_px: float | None = None
    ) -> None:
        """Without `mm_per_px`, the scale is the camera's own at the measuring column."""
        self.plane, self.size = plane, size
        width, height = size
        self.column = min(view.column_in(width), width - 1)
        left, top, right, bottom = view.window_in(width, height)
        corners = np.array([(x, y) for x in (left, right) for y in (top, bottom)]) - 0.5
        # A corner that lies beyond the lens's model stays where it is.
        self._window = np.where(np.isnan(ideal := self._ideal(corners)), corners, ideal)
        column = self._ideal([(self.column, row) for row in np.linspace(0, height - 1, 33)])
        self._column = column[np.isfinite(column[:, 0])]
        self.anchor = complex(*column[16])
        """The middle of the measuring column."""
        self.centre = complex(*plane.lens.centre) if plane.lens else complex(width, height - 1) / 2
        own_mm = abs(_slopes(plane.homography, self.anchor)[1, 1])
        finest_mm = own_mm * min(max(size) / _LONGEST_SIDE, 1)
        self.mm_per_px = min(max(mm_per_px or own_mm, finest_mm), own_mm * _MOST_SHRINK)
        self._measured = np.diag([1 / self.mm_per_px, -1 / self.mm_per_px, 1]) @ plane.homography
        self._foot = project(self._measured, self.centre)
        if plane.lens_height_mm is not None:
            self._foot = -1j * plane.lens_height_mm / self.mm_per_px
        self._unslant = np.linalg.inv(_slopes(self._measured, self.centre))
        finer = self.mm_per_px / own_mm
        self._binning = min(max(int(finer), 1), *size)
        finer /= self._binning
        self._binned = width // self._binning, height // self._binning
        self._small = self._binned
        if finer > _FINER:
            self._small = math.ceil(self._binned[0] / finer), math.ceil(self._binned[1] / finer)
        self.to_small = resizing(*np.divide(self._small, self._binned) / self._binning)
        self._maps = self._undistortion() if plane.lens else None
        self.from_small = np.linalg.inv(self.to_small)
        self.looked_at = self._cells_outside(view)
        """Cells of the shrunk picture."""
        self._cells = tuple(min(-(-side // CELL), _MOST_CELLS) for side in size[::-1])
        grid = np.mgrid[: self._cells[0], : self._cells[1]][::-1].reshape(2, -1).T + 0.5
        self._cell_centres = np.nan_to_num(
            self._ideal(grid * size / self._cells[::-1] - 0.5), nan=-1e6
        )

    def shrink(self, frame: Grey) -> Grey:
        """Free of the lens's distortion, and no finer than the working scale."""
        small: Array = frame
        if self._binning > 1:
            columns, rows = (side * self._binning for side in self._binned)
            small = cv2.resize(frame[:rows, :columns], self._binned, interpolation=cv2.INTER_AREA)
        if self._small != self._binned:
            small = cv2.resize(small, self._small)
        if self._maps:
            small = cv2.remap(small, *self._maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        return small

    def to_face(self, pose: Pose) -> Array:
        """The homography from undistorted camera pixels."""
        rolled = self._measured @ similarity(pose / abs(pose), self.centre)
        return np.asarray(similarity(abs(pose), self._foot) @ rolled)

    def roll_ambiguity_mm(self, pose: Pose, point: complex) -> float:
        """An arm turns about the face's normal, which is not an oblique camera's optical axis."""
        if not self.plane.on_arm:
            return 0.0
        about_normal = similarity(pose, self._foot) @ self._measured
        gap = project(about_normal, point) - project(self.to_face(pose), point)
        return abs(gap.imag) * self.mm_per_px

    def pose_change(self, ratio: complex) -> Pose:
        """What to multiply a pose by, so that motion along the face is multiplied by `ratio`.

        The two differ for an oblique camera, as a roll is a plain rotation only in its picture.
        """
        told, seen = (complex(*self._unslant @ (way.real, way.imag)) for way in (1 + 0j, 1 / ratio))
        return told / seen

    def extent(self, pose: Pose, reach_mm: float = _REACH_MM) -> tuple[complex, tuple[int, int]]:
        """The top left corner, and the rows and columns in whole cells, of the face to judge."""
        to_face, (width, height) = self.to_face(pose), self.size
        across = self._ideal([(x, (height - 1) / 2) for x in np.linspace(0, width - 1, 33)])
        column, across, window = (
            project_all(to_face, self._near(to_face, points))
            for points in (self._column, across, self._window)
        )
        middle, reach = project(to_face, self.anchor).real, reach_mm / self.mm_per_px
        along = [*across[:, 0].clip(middle - reach, middle + reach), *window[:, 0]]
        down = [*column[:, 1], *window[:, 1]]
        corner = complex(round(min(along)), round(min(down)))
        rows, columns = (max(round((np.ptp(own) + 1) / CELL), 1) * CELL for own in (down, along))
        return corner, (rows, columns)

    def window(self, homography: Array) -> tuple[slice, slice]:
        """The cells of a rectified picture that the cutting window covers."""
        corners = (project_all(homography, self._window) + 0.5) / CELL
        (left, right), (top, bottom) = np.sort(corners, axis=0).reshape(2, 2, 2).mean(axis=1).T
        rows, columns = (
            slice(max(math.floor(start), 0), max(math.ceil(end), 0))
            for start, end in ((top, bottom), (left, right))
        )
        return rows, columns

    def measuring_column(self, homography: Array) -> Array:
        """Points down the column, (n, 2), in a rectified picture."""
        return project_all(homography, self._near(homography, self._column))

    def to_camera(self, points: Array, back: Array) -> Array:
        """Points, (n, 2), that `back` takes to undistorted pixels, as the camera sees them."""
        ideal = project_all(back, points)
        return self.plane.lens.distort(ideal) if self.plane.lens else ideal

    def as_camera_sees(self, cells: Array, homography: Array) -> Array:
        """A rectified picture's cells, as equal cells that cover the camera's; 0 beyond it."""
        places = project_all(resizing(1 / CELL, 1 / CELL) @ homography, self._cell_centres)
        return look_up(cells, places, self._cells)

    def _ideal(self, points: ArrayLike) -> Array:
        lens = self.plane.lens
        return lens.undistort(points) if lens else np.asarray(points, np.float64)

    def _near(self, homography: Array, points: Array) -> Array:
        x, y, constant = homography[2]
        least = (x * self.anchor.real + y * self.anchor.imag + constant) / _MOST_DEPTH
        return np.asarray(points[points @ (x, y) + constant > least])

    def _undistortion(self) -> tuple[Array, Array]:
        """Also widens `to_small`, as a barrel lens's rim lies outside the camera's own frame."""
        assert self.plane.lens
        (width, height), to_source = self.size, self.to_small
        middles = self._ideal(
            [(0, height / 2), (width, height / 2), (width / 2, 0), (width / 2, height)]
        )
        reach = project_all(
            to_source, np.vstack([middles[np.isfinite(middles[:, 0])], self._column])
        )
        beyond = np.maximum(-reach, reach - self._small).max(axis=0)
        margins = np.ceil(beyond.clip(0, np.divide(self._small, 2))).astype(int)
        self.to_small = similarity(1, 0, complex(*margins)) @ to_source
        columns, rows = 2 * margins + self._small
        grid = np.mgrid[:rows, :columns][::-1].reshape(2, -1).T.astype(np.float64)
        seen = self.plane.lens.distort(project_all(np.linalg.inv(self.to_small), grid))
        x, y = project_all(to_source, seen).astype(np.float32).T.reshape(2, rows, columns)
        return np.ascontiguousarray(x), np.ascontiguousarray(y)

    def _cells_outside(self, view: View) -> Array:
        looked_at = np.full(self.size[::-1], 255, np.uint8)
        for left, top, right, bottom in view.ignored:
            looked_at[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = 0
        small = self.shrink(looked_at)
        if self._maps:
            x, y = self._maps
            small[(np.minimum(x, y) < 0) | (x > self._small[0] - 1) | (y > self._small[1] - 1)] = 0
        padded = np.pad(small, [(0, -side % CELL) for side in small.shape], "edge")
        return np.asarray(padded.reshape(len(padded) // CELL, CELL, -1, CELL).min((1, 3)) > 127)


def _slopes(homography: Array, point: complex) -> Array:
    """The Jacobian, (2, 2)."""
    steps = [project(homography, point + d) - project(homography, point - d) for d in (0.5, 0.5j)]
    return np.array([[step.real for step in steps], [step.imag for step in steps]])


def apart(first: Pose, second: Pose) -> float:
    """In radians of roll, or as a share of the distance."""
    return abs(cmath.log(first / second))
