"""Finds what stays put in the picture while the face moves: dirt on the lens, or the machine.

Pixels are those of the shrunk frame, and so about the working scale.
"""

import math

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats
from seamwatch.vision.frontend.rectify import similarity
from seamwatch.vision.frontend.visibility import Detail

_LEAST_MOVE_PX = 20.0  # between two compared frames: enough change, and little time spent
_MEMORY_PX = 250.0  # of travel. A plate that moves with the face has left a cell well before
_UNCHANGED = 0.3  # of the change that is usual in the cell's row
_FOLLOWS = 0.65  # what is left of the change in a cell that moves with the face
_JITTER_PX = 0.3
_STUCK = 0.7
_WASH_SHARE = 0.03
_BLURRED = 0.6  # dirt is out of focus; a part of the machine has sharp detail


class LensWatch:
    def __init__(self, cells: tuple[int, ...]) -> None:
        self._stuck_share = np.zeros(cells, np.float32)
        self._reference: Floats | None = None
        self._moved = 0j
        self.stuck: Array = np.zeros(cells, bool)
        """The cells to mask."""
        self.needs_washing = False

    def watch(self, seen: Detail, moved: complex | None, looked_at: Array) -> None:
        """A parked shearer teaches it nothing, so then it keeps its opinion."""
        if moved is None:
            self._reference = None
            return
        self._moved += moved if abs(moved) > _JITTER_PX else 0
        travel_px = abs(self._moved)
        if self._reference is not None and travel_px < _LEAST_MOVE_PX:
            return
        detail = np.asarray(seen.quarter - cv2.blur(seen.quarter, (3, 3)))
        if self._reference is not None:
            unchanged = self._unchanged(self._reference, detail, seen.light)
            self._learn(unchanged, travel_px, seen, looked_at)
        self._reference, self._moved = detail, 0j

    def _unchanged(self, before: Floats, now: Floats, light: Floats) -> Array:
        """Cells that changed little, and in which nothing went along with the face."""
        shift = similarity(1, 0, self._moved * len(now) / (CELL * len(light)))[:2]
        followed = cv2.warpAffine(before, shift, now.shape[::-1])
        in_place, along = (
            cv2.blur(cv2.resize(cv2.absdiff(now, old), light.shape[::-1]) / (light + 8), (3, 3))
            for old in (before, followed)
        )
        # Rock changes less than coal, so each cell is held against its own row.
        usual = np.sort(in_place, axis=1)[:, in_place.shape[1] * 2 // 3, None]
        return np.asarray((in_place < _UNCHANGED * usual) & (along > _FOLLOWS * in_place))

    def _learn(self, unchanged: Array, travel_px: float, seen: Detail, looked_at: Array) -> None:
        pace = 1 - math.exp(-min(travel_px, _MEMORY_PX / 8) / _MEMORY_PX)
        self._stuck_share += np.float32(pace) * (unchanged - self._stuck_share)
        core = (self._stuck_share > _STUCK) & looked_at
        self.stuck = cv2.dilate(core.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        fine = seen.spots[0]
        dirt = core & (fine < _BLURRED * fine.mean())
        self.needs_washing = bool(
            dirt.sum() > _WASH_SHARE * looked_at.sum() / (1 + self.needs_washing)
        )
