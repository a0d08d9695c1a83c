"""From a point of the picture to a height on the face."""

import hashlib
import math
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from seamwatch.cameras.messages import WIDENED
from seamwatch.landmark import Landmark, LandmarkWatcher
from seamwatch.vision.arrays import Array
from seamwatch.vision.frontend.rectify import FacePlane
from seamwatch.vision.reading import Box, View

Mount = Literal["body", "arm"]
Size = tuple[int, int]
"""Width and height."""

_Row = tuple[float, float, float]
_UNDISTORTION_STEPS = 20


class Plain(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CameraSignature(Plain):
    """What a measured geometry holds for."""

    source: str
    """As configured, without a password."""
    size: Size
    """Of the frames that are judged: after rotation and scaling."""
    rotation: int = 0
    native_size: Size | None = None
    """Of the frames that the camera sends, where that is known."""
    identity: str | None = None
    """Which camera it is, and what part of its sensor. A file or an old version gives none."""

    def fits(self, camera: CameraSignature) -> bool:
        """Whether `camera` gives the picture that this one did, as far as both say."""
        if self.native_size and camera.native_size not in (None, self.native_size):
            return False
        if self.identity and camera.identity:
            same = self.identity.removesuffix(WIDENED) == camera.identity.removesuffix(WIDENED)
        else:
            # A camera's own frame with no identity was taken in picamera2's choice of mode.
            same = not (self.native_size and (camera.identity or "").endswith(WIDENED))
        return same and (self.size, self.rotation) == (camera.size, camera.rotation)

    def __str__(self) -> str:
        sizes = dict.fromkeys(filter(None, [self.native_size, self.size]))
        resolution = " scaled to ".join(f"{width}x{height}" for width, height in sizes)
        name = f"{self.source} ({self.identity})" if self.identity else self.source
        return f"{name} at {resolution}, turned {self.rotation} degrees"


class Lens(Plain):
    """Radial distortion, as OpenCV models it."""

    focal: Annotated[float, Field(gt=0)]
    centre: tuple[float, float]
    k1: float
    k2: float = 0.0

    def _stretch(self, square: Array) -> Array:
        """How much the lens lengthens a ray's radius, from that radius squared."""
        return np.asarray(1 + self.k1 * square + self.k2 * square**2)

    def distort(self, points: Array) -> Array:
        """Where the lens shows ideal points, (..., 2)."""
        rays = (points - self.centre) / self.focal
        stretch = self._stretch((rays**2).sum(axis=-1, keepdims=True))
        return np.asarray(rays * stretch * self.focal + self.centre)

    def undistort(self, points: ArrayLike) -> Array:
        """Where an ideal lens would have put `points`, (n, 2). NaN where there is no such place."""
        seen = (np.asarray(points, np.float64) - self.centre) / self.focal
        target = np.hypot(seen[:, 0], seen[:, 1])
        # Newton's method: cv2.undistortPoints stops early on wide lenses, and does not say so.
        radius = target.copy()
        with np.errstate(all="ignore"):
            for _ in range(_UNDISTORTION_STEPS):
                square = radius**2
                miss = radius * self._stretch(square) - target
                slope = 1 + 3 * self.k1 * square + 5 * self.k2 * square**2
                if (np.abs(miss) < 1e-9).all():
                    break
                radius -= miss / slope
            solved = (np.abs(miss) < 1e-6) & (slope > 0) & (radius >= 0)
            stretch = np.where(solved, np.where(target > 0, radius / target, 1.0), np.nan)
        return np.asarray(seen * stretch[:, None] * self.focal + self.centre)


class LensPosition(Plain):
    height_mm: Annotated[float, Field(ge=-30_000, le=30_000)]
    """Above the datum."""
    distance_mm: Annotated[float, Field(ge=100, le=30_000)]
    """Square to the face."""


class Geometry(Plain):
    """Columns and rows are those of the judged frame, and may be fractions."""

    mount: Mount
    homography: tuple[_Row, _Row, _Row]
    """Undistorted (column, row, 1) to (mm along the face, mm above the datum, a weight > 0)."""
    lens: Lens | None = None
    column: int | None = None
    window: Box | None = None
    ignored: tuple[Box, ...] = ()
    camera: CameraSignature | None = None
    landmark: Landmark | None = None
    lens_position: LensPosition | None = None
    """With it, `homography` is true to scale along the face, and counts from opposite the lens."""

    @classmethod
    def simple(
        cls,
        mount: Mount,
        mm_per_px: float,
        datum_row: float,
        column: int | None = None,
        window: Box | None = None,
        ignored: tuple[Box, ...] = (),
    ) -> Self:
        """A camera square to the face: height = (datum_row - row) * mm_per_px."""
        homography = ((mm_per_px, 0, 0), (0, -mm_per_px, datum_row * mm_per_px), (0, 0, 1))
        return cls(
            mount=mount, homography=homography, column=column, window=window, ignored=ignored
        )

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    def heights_mm(self, points: ArrayLike) -> Array:
        """For (n, 2) columns and rows. NaN where the line of sight misses the face."""
        ideal = self.lens.undistort(points) if self.lens else np.asarray(points, np.float64)
        homography = np.array(self.homography)
        on_face = cv2.perspectiveTransform(ideal[None], homography)[0]
        return np.where(ideal @ homography[2, :2] + homography[2, 2] > 0, on_face[:, 1], np.nan)

    def mm_per_px(self, column: float, row: float) -> float:
        """The height of one row here. Infinite where the line of sight misses the face."""
        above, below = self.heights_mm([(column, row - 0.5), (column, row + 0.5)])
        return abs(float(above - below)) if math.isfinite(above - below) else math.inf

    def measuring_column(self, width: int) -> int:
        return View(self.column).column_in(width)

    @property
    def plane(self) -> FacePlane:
        homography, lens = np.array(self.homography), self.lens_position
        # Two marks give a plain scale, which leaves the picture's left edge at 0.
        plumbed = bool(homography[0, 1:].any() or homography[2, :2].any())
        height_mm = lens.height_mm if lens else None
        return FacePlane(homography, self.lens, height_mm, self.mount == "arm", plumbed)

    def view(self, thickest_band_mm: float) -> View:
        """The landmark is machine, so it is ignored."""
        ignored = self.ignored + ((self.landmark.box,) if self.landmark else ())
        return View(self.column, self.window, ignored, thickest_band_mm)

    def landmark_watcher(self) -> LandmarkWatcher | None:
        if self.landmark is None:
            return None
        left, _, right, _ = self.landmark.box
        column = self.measuring_column(self.camera.size[0]) if self.camera else right
        return LandmarkWatcher(self.landmark, lever_px=abs(column - (left + right) / 2))

    def mismatch(self, camera: CameraSignature) -> str | None:
        """Why this geometry does not hold for `camera`, or None if it does."""
        measured = self.camera
        if measured is None or (
            measured.fits(camera)
            and ((measured.identity and camera.identity) or measured.source == camera.source)
        ):
            return None
        return (
            f"The geometry was measured for {self.camera}, but the camera is {camera}. "
            "Put that camera back, or measure again."
        )
