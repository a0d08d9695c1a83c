"""Keeping the usual motion over restarts, for a site measured without the lens's position."""

import cmath
from contextlib import suppress
from pathlib import Path

from seamwatch.deciding.fit import store_aside
from seamwatch.deciding.setup import Setup
from seamwatch.deployment import read_stored
from seamwatch.errors import InputError
from seamwatch.geometry import Plain
from seamwatch.vision.frontend.pose import UsualMotion

_SAVE_MM = 1000.0


class _Stored(Plain):
    format: int = 1
    geometry: str
    distance: float
    roll: float
    travel_mm: float


class KeptMotion:
    def __init__(self, setup: Setup, *, lasting: bool) -> None:
        self.usual = UsualMotion()
        self._path: Path | None = None
        if lasting and setup.geometry:
            self._geometry, config = setup.geometry.checksum, setup.config
            self._path = config.recorder.folder / f"{config.path.stem}.motion.json"
            with suppress(InputError):
                stored = read_stored(self._path, _Stored)
                if stored.geometry == self._geometry and stored.distance > 0:
                    pose = cmath.rect(stored.distance, stored.roll)
                    self.usual = UsualMotion(pose, stored.travel_mm)
        self._saved_mm = self.usual.travel_mm

    def save_if_grown(self) -> None:
        """After each whole metre of the learning, which soon ends."""
        travel_mm = self.usual.travel_mm
        if self._path and travel_mm // _SAVE_MM > self._saved_mm // _SAVE_MM:
            self._saved_mm, (distance, roll) = travel_mm, cmath.polar(self.usual.pose)
            stored = _Stored(
                geometry=self._geometry, distance=distance, roll=roll, travel_mm=travel_mm
            )
            store_aside(self._path, stored)
