"""A fixed part of the machine in the picture, by which a knocked camera is noticed."""

from enum import StrEnum
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from seamwatch.vision.arrays import Array, Floats, Grey
from seamwatch.vision.reading import Box

MIN_SIDE_PX = 24
_PATCH_CELLS = 64 * 64
_SEARCH_CELLS = 20
_MATCH = 0.5
"""The correlation from which the part counts as seen in place."""
_SURE_MATCH = 0.7
"""The correlation from which it counts as seen somewhere else."""
_SHORTEST_LEVER_PX = 50
_ROLL_SIGMAS = 8
"""Of a plain least-squares fit, which takes blurred noise for independent."""
_INSIDE = np.s_[3:-3, 3:-3]
_SHIFTED_FOR_S = 1.0
_LOST_FOR_S = 5.0


class PoorLandmark(ValueError):
    """Too small, too plain, or a bare edge along which a knock would not show."""


class Landmark(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="hex", val_json_bytes="hex"
    )

    box: Box
    shrink: int
    """Pixels to a cell, each way."""
    cells: bytes
    """The part's grey values, row by row."""
    tolerance_px: float = 2.0

    @model_validator(mode="after")
    def _fills_its_box(self) -> Self:
        rows, columns = self.shape
        if self.shrink < 1 or min(rows, columns) < 1 or len(self.cells) != rows * columns:
            raise ValueError("the landmark's picture does not fill its box")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return (bottom - top) // max(self.shrink, 1), (right - left) // max(self.shrink, 1)

    @classmethod
    def mark(cls, frame: Grey, box: Box, tolerance_px: float = 2.0) -> Self:
        left, top, right, bottom = box
        if min(right - left, bottom - top) < MIN_SIDE_PX:
            raise PoorLandmark
        area = (right - left) * (bottom - top)
        shrink = max(1, min(round((area / _PATCH_CELLS) ** 0.5), int(tolerance_px)))
        cells = _cells(frame, box, shrink)
        detail = fine_detail(cells)
        slopes = np.reshape(np.gradient(detail), (2, -1))
        weak, strong = np.linalg.eigvalsh(np.cov(slopes))
        if detail.std() < 2.0 or weak < 0.1 * strong:
            raise PoorLandmark
        return cls(box=box, shrink=shrink, cells=cells.tobytes(), tolerance_px=tolerance_px)


class Sighting(StrEnum):
    IN_PLACE = "in place"
    UNSURE = "unsure"
    """Hidden, or only just shifted. No height may be given, but it is no fault yet."""
    MOVED = "moved"


class LandmarkWatcher:
    """Correlates fine detail, which a veil or a dim lamp scales but does not rearrange."""

    def __init__(self, landmark: Landmark, lever_px: float = 0) -> None:
        """`lever_px` is the way to the measuring column, over which a roll becomes a height."""
        self._landmark = landmark
        self._most_roll = landmark.tolerance_px / max(lever_px, _SHORTEST_LEVER_PX)
        self._pattern = fine_detail(np.frombuffer(landmark.cells, np.uint8).reshape(landmark.shape))
        self._model = _linear_model(self._pattern)
        self._solver = np.linalg.pinv(self._model)
        self._shifted_since: float | None = None
        self._lost_since: float | None = None
        self._knocked = False
        self._lost = False

    def step(self, frame: Grey, time_s: float, clear: bool) -> Sighting:
        """`clear` says that the frame could be judged, so that the part should be visible too.

        A part seen in another place stays MOVED for good. One that is missing from clear frames
        is MOVED until it is seen in its place again, as coal may have lain on it.
        """
        if self._knocked:
            return Sighting.MOVED
        in_place, anywhere = self._correlations(frame)
        if in_place >= _MATCH and in_place >= anywhere:
            self._shifted_since = self._lost_since = None
            self._lost = False
            return Sighting.IN_PLACE
        self._shifted_since = _since(self._shifted_since, time_s, anywhere >= _SURE_MATCH)
        self._lost_since = _since(self._lost_since, time_s, clear)
        self._knocked = _lasted(self._shifted_since, time_s, _SHIFTED_FOR_S)
        self._lost |= _lasted(self._lost_since, time_s, _LOST_FOR_S)
        return Sighting.MOVED if self._knocked or self._lost else Sighting.UNSURE

    def _correlations(self, frame: Grey) -> tuple[float, float]:
        """The best match within the tolerance, and the best in the whole neighbourhood.

        A part that has turned is not within the tolerance, wherever it lies.
        """
        shrink = self._landmark.shrink
        left, top, right, bottom = self._landmark.box
        height, width = frame.shape
        if right > width or bottom > height:
            return 0.0, 0.0
        before, above = (min(_SEARCH_CELLS, edge // shrink) for edge in (left, top))
        reach = _SEARCH_CELLS * shrink
        around = (
            left - before * shrink, top - above * shrink,
            min(width, right + reach), min(height, bottom + reach),
        )  # fmt: skip
        detail = fine_detail(_cells(frame, around, shrink))
        match = cv2.matchTemplate(detail, self._pattern, cv2.TM_CCOEFF_NORMED)
        slack = int(self._landmark.tolerance_px / shrink)
        first = max(0, above - slack), max(0, before - slack)
        near = match[first[0] : above + slack + 1, first[1] : before + slack + 1]
        row, column = np.add(first, np.unravel_index(near.argmax(), near.shape))
        found = detail[row : row + len(self._pattern), column : column + self._pattern.shape[1]]
        return 0.0 if self._has_turned(found) else float(near.max()), float(match.max())

    def _has_turned(self, found: Floats) -> bool:
        """One step of Lucas-Kanade, which shows a fraction of a pixel at the part's corners."""
        values = found[_INSIDE].ravel()
        gain, *_, turn = weights = self._solver @ values
        sigma = float(np.std(values - self._model @ weights) * np.linalg.norm(self._solver[-1]))
        return bool(abs(turn) > gain * self._most_roll + _ROLL_SIGMAS * sigma)


def _linear_model(pattern: Floats) -> Array:
    """Columns: the pattern, and its change with an offset, a blur, two shifts and a turn."""
    down, across = np.gradient(pattern)
    rows, columns = (place - place.mean() for place in np.indices(pattern.shape))
    blur, turn = cv2.Laplacian(pattern, -1), columns * down - rows * across
    planes = pattern, np.ones_like(pattern), blur, down, across, turn
    return np.column_stack([np.asarray(plane)[_INSIDE].ravel() for plane in planes])


def _since(start: float | None, now: float, holds: bool) -> float | None:
    return (now if start is None else start) if holds else None


def _lasted(start: float | None, now: float, seconds: float) -> bool:
    return start is not None and now - start >= seconds


def _cells(frame: Grey, box: Box, shrink: int) -> Grey:
    left, top, right, bottom = box
    columns, rows = (right - left) // shrink, (bottom - top) // shrink
    crop = frame[top : top + rows * shrink, left : left + columns * shrink]
    return np.asarray(cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def fine_detail(cells: Grey) -> Floats:
    """Without sensor noise, and without the slow shading of lamps and dust."""
    values = cells.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(values, (0, 0), sigma) for sigma in (1.0, 4.0))
    return np.asarray(fine - coarse, np.float32)
