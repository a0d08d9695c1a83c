"""The mean of the latest frames, each laid on its own place of the face.

The face moves as one piece, while dust, spray, lamps, dirt and noise do not go with it, so only
the face survives the mean. Each frame is resampled once, and the mosaic scrolls by whole cells.
"""

import math

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats, Grey
from seamwatch.vision.frontend.rectify import (
    AS_MEASURED,
    Pose,
    Rectifier,
    inverse,
    project,
    resizing,
    similarity,
    warp,
)
from seamwatch.vision.frontend.registration import flattened, register
from seamwatch.vision.frontend.visibility import halved
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.kernels.simd import load, store, tag

_MEMORY_S = 0.7
_KEPT_FRAMES = 3  # the most that a mosaic weighs once it has been drawn in another pose
_CELL_ROW = tag(CELL)
_HALVED, _BY_CELL = resizing(1 / 2, 1 / 2), resizing(1 / CELL, 1 / CELL)
_FROM_HALF, _FROM_CELLS = inverse(_HALVED), inverse(_BY_CELL)


class Mosaic:
    def __init__(self, rectifier: Rectifier) -> None:
        self._rectifier = rectifier
        self._time_s = -math.inf
        self.drawing = 0
        """Counts the starts. Within one, the face keeps its place but for `scrolled`."""
        self.start(AS_MEASURED)

    def start(self, pose: Pose) -> None:
        """Forget all frames."""
        self.drawing += 1
        self.pose = pose
        """That in which the frames are drawn. It follows the picture's own turning."""
        self._home, shape = self._rectifier.extent(pose)
        self._corner, self.scrolled = self._home, 0j
        self.picture: Floats = np.zeros(shape, np.float32)
        self.frames: Floats = np.zeros((shape[0] // CELL, shape[1] // CELL), np.float32)
        """For each cell, how many frames its mean is worth. 0 if it is out of sight now."""
        self.homography = self._homography()
        """From undistorted camera pixels to `picture`."""

    @property
    def place(self) -> complex:
        """Where the optical axis meets the face, in mm from some fixed point; y is down."""
        on_picture = project(self.homography, self._rectifier.centre)
        return (on_picture + self.scrolled) * self._rectifier.mm_per_px

    def follow(self, small: Grey, usable: Array) -> complex | None:
        """Find a shrunk frame on the mosaic. Returns the face's move in it, or None if lost."""
        rectifier, shape = self._rectifier, (len(self.picture) // 2, self.picture.shape[1] // 2)
        if not self.frames.any():
            return None
        half = halved(small)
        from_half = resizing(small.shape[1] / half.shape[1], len(small) / len(half))
        from_half = self.homography @ rectifier.from_small @ from_half
        new, old = (
            _masked(flattened(picture), seen)
            for picture, seen in (
                (warp(half, _HALVED @ from_half, shape, mirror=False), self._seen(usable)),
                (halved(self.picture), self.frames > 0),
            )
        )
        if (motion := register(new, old)) is None:
            return None
        before = project(self.homography, rectifier.anchor)
        now = project(_FROM_HALF @ similarity(motion.factor, 0, motion.shift) @ _HALVED, before)
        self.pose *= motion.factor
        self._corner = project(rectifier.to_face(self.pose), rectifier.anchor) - now
        self.homography = self._homography()
        to_small = rectifier.to_small @ inverse(self.homography)
        return project(to_small, before) - project(to_small, now)

    def redraw(self, pose: Pose) -> None:
        """Keep the frames, in a pose that is better known."""
        picture, frames, back = self.picture, self.frames, inverse(self.homography)
        self.start(pose)
        change = self.homography @ back
        self.picture = warp(picture, change, self.picture.shape)
        kept = np.minimum(frames, _KEPT_FRAMES)
        self.frames = _warp_cells(kept, change, self.frames.shape)

    def add(self, small: Grey, usable: Array, time_s: float) -> None:
        """`usable` marks the cells of the shrunk frame that may show face."""
        off_home = (self._home - self._corner) / CELL
        right, down = int(off_home.real), int(off_home.imag)
        self._corner += CELL * complex(right, down)
        self.scrolled += CELL * complex(right, down)
        self.homography = self._homography()
        new = warp(small, self.homography @ self._rectifier.from_small, self.picture.shape)
        gap_s, self._time_s = time_s - self._time_s, time_s
        faded = self.frames * np.float32(math.exp(-gap_s / _MEMORY_S) if gap_s >= 0 else 0)
        self.picture, self.frames = _blend(
            new, self._seen(usable), self.picture, faded, right, down
        )

    def _homography(self) -> Array:
        return np.asarray(similarity(1, 0, -self._corner) @ self._rectifier.to_face(self.pose))

    def _seen(self, usable: Array) -> Array:
        from_small = self.homography @ self._rectifier.from_small
        return np.asarray(_warp_cells(usable.view(np.uint8), from_small, self.frames.shape) > 0)


def _warp_cells(cells: Array, homography: Array, shape: tuple[int, ...]) -> Array:
    by_cell, size = _BY_CELL @ homography @ _FROM_CELLS, (shape[1], shape[0])
    return np.asarray(cv2.warpPerspective(cells, by_cell, size, flags=cv2.INTER_NEAREST))


@kernel
def _masked(half: Floats, seen: Array) -> Floats:
    """Blanks the unseen cells of a picture at half size."""
    side = CELL // 2
    for row, column in zip(*np.nonzero(~seen)):  # noqa: B905 (Numba has no `strict`)
        half[side * row : side * (row + 1), side * column : side * (column + 1)] = 0
    return half


@kernel
def _blend(
    new: Grey, seen: Array, old: Floats, faded: Floats, right: int, down: int
) -> tuple[Floats, Floats]:
    """Mix a frame with the old mosaic, scrolled by some cells. Returns picture and frames."""
    (rows, columns), width = seen.shape, new.shape[1]
    picture, frames = np.empty(new.shape, np.float32), np.zeros(seen.shape, np.float32)
    for row in range(rows):
        for column in range(columns):
            own = source = CELL * (row * width + column)
            past = np.float32(0)
            if seen[row, column]:
                if 0 <= row + down < rows and 0 <= column + right < columns:
                    past = faded[row + down, column + right]
                    source += CELL * (down * width + right)
                frames[row, column] = past + 1
            share = past / (past + np.float32(1))
            for line in range(0, CELL * width, width):
                greys = load(new, own + line, _CELL_ROW)
                mixed = greys + (load(old, source + line, _CELL_ROW) - greys) * share
                store(picture, own + line, mixed)
    return picture, frames
