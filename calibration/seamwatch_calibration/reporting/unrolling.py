"""Thumbnails laid on the face: a pass as one long picture to scale, and single frames."""

import cmath
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np

from seamwatch.errors import InputError
from seamwatch.geometry import Geometry, Size
from seamwatch.images import data_url, read_grey
from seamwatch.recorder.thumbnails import Header, Thumbnail
from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.frontend.rectify import AS_MEASURED, Rectifier, project
from seamwatch.vision.reading import View
from seamwatch_calibration.reporting.cells import Cells
from seamwatch_calibration.reporting.record import Record

_REACH_MM = 900.0  # each way from the measuring column
_APART_MM = 250.0  # A parked shearer's thumbnails show nothing new.
_UNSEEN = 235
_GRID_STEP = 8  # pixels between the points that are projected exactly
_SHOWN_WIDTH = 480


@lru_cache(maxsize=8)
def _rectifier(geometry: Geometry, size: Size) -> Rectifier:
    return Rectifier(geometry.plane, size, View(geometry.column))


class Unroller:
    def __init__(self, record: Record, cells: Cells) -> None:
        self._record = record
        headers = [own.header for own in record.thumbnails]
        self._times = np.array([own.time_s for own in headers])
        self._places = np.array([own.shearer_mm for own in headers]) + record.offset_mm
        self._whole = np.array([own.whole for own in headers], bool)
        self._passes = cells.pass_at(self._times)
        self._sense = -1 if sum(own.sense for own in headers) < 0 else 1
        measured = np.array([own.model_id in record.geometries for own in headers], bool)
        self._placed = measured & np.isfinite(self._places)

    def heights_in_view(self, passes: Sequence[int]) -> list[float]:
        """The top and bottom of the measuring column, with the arm at its lowest and highest."""
        (own,) = np.nonzero(self._placed & np.isin(self._passes, passes))
        headers = [self._record.thumbnails[at].header for at in own.tolist()]
        headers.sort(key=lambda header: header.arm_mm)
        heights = []
        for header in headers[:1] + headers[-1:]:
            rectifier = self._rectifier(header)
            rows = rectifier.measuring_column(rectifier.to_face(AS_MEASURED))[[0, -1], 1]
            heights += (header.arm_mm - rows * rectifier.mm_per_px).tolist()
        return heights

    def strip(self, number: int, left_mm: float, top_mm: float, size: Size, scale: float) -> Grey:
        """Position rises to the right, at `scale` mm a pixel."""
        picture = np.full(size[::-1], _UNSEEN, np.uint8)
        for at, start_mm, end_mm in self._slices(number, left_mm, left_mm + size[0] * scale):
            start, end = (round((edge - left_mm) / scale) for edge in (start_mm, end_mm))
            thumbnail = self._record.thumbnails[at]
            if end <= start or (image := _load(thumbnail)) is None:
                continue
            # `cv2.resize` stretches the coarse grid from the centre of each of its cells.
            columns, rows = (math.ceil(side / _GRID_STEP) + 2 for side in (end - start, size[1]))
            down, along = (np.mgrid[:rows, :columns] - 0.5) * _GRID_STEP * scale
            along_mm = left_mm + start * scale + along - self._places[at]
            coarse = self._pixels(thumbnail.header, along_mm, top_mm - down, image.shape[1])
            fine = cv2.resize(coarse.astype(np.float32), None, None, _GRID_STEP, _GRID_STEP)
            places = fine[_GRID_STEP:, _GRID_STEP:][: size[1], : end - start].copy()
            picture[:, start:end] = cv2.remap(
                image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderValue=(_UNSEEN,)
            )
        return picture

    def at_time(self, time_s: float, within_s: float, *, whole: bool = False) -> Thumbnail | None:
        wanted = self._whole | (not whole)
        return self._nearest(np.where(wanted, np.abs(self._times - time_s), np.inf), within_s)

    def at_place(self, number: int, position_mm: float) -> Thumbnail | None:
        own = self._placed & (self._passes == number)
        return self._nearest(np.where(own, np.abs(self._places - position_mm), np.inf), _REACH_MM)

    def frame(
        self,
        thumbnail: Thumbnail | None,
        position_mm: float = 0.0,
        marks: Sequence[tuple[float, tuple[int, int, int]]] = (),
    ) -> str | None:
        """The camera's own picture. Each mark is a height at that position, and a colour."""
        if thumbnail is None or (image := _load(thumbnail)) is None:
            return None
        header, size = thumbnail.header, (_SHOWN_WIDTH, _SHOWN_WIDTH * len(image) // image.shape[1])
        shown = cv2.cvtColor(
            cv2.resize(image, size, None, 0, 0, cv2.INTER_AREA), cv2.COLOR_GRAY2BGR
        )
        along_mm = position_mm - header.shearer_mm - self._record.offset_mm + np.array([-200, 200])
        for height_mm, colour in marks:
            ends = self._pixels(header, along_mm, np.full(2, height_mm), _SHOWN_WIDTH)
            line = [np.rint(ends).clip(-9999, 9999).astype(np.int32)]
            cv2.polylines(shown, line, False, (0, 0, 0), 4, cv2.LINE_AA)
            cv2.polylines(shown, line, False, colour[::-1], 2, cv2.LINE_AA)
        return data_url(np.asarray(shown), ".jpg", 80)

    def _nearest(self, distances: Array, most: float) -> Thumbnail | None:
        if not len(distances) or distances.min() > most:
            return None
        return self._record.thumbnails[int(distances.argmin())]

    def _slices(
        self, number: int, left_mm: float, right_mm: float
    ) -> Iterator[tuple[int, float, float]]:
        """Each place is drawn from the thumbnail that was nearest to it."""
        first, last = self._passes.searchsorted((number, number + 1))
        own = first + np.flatnonzero(self._placed[first:last])
        own = own[np.unique(self._places[own] // _APART_MM, return_index=True)[1]]
        places = self._places[own]
        middles = np.r_[-np.inf, (places[1:] + places[:-1]) / 2, np.inf]
        starts = np.maximum(middles[:-1], places - _REACH_MM).clip(left_mm, right_mm)
        ends = np.minimum(middles[1:], places + _REACH_MM).clip(left_mm, right_mm)
        shown = ends > starts
        return zip(own[shown].tolist(), starts[shown].tolist(), ends[shown].tolist(), strict=True)

    def _rectifier(self, header: Header) -> Rectifier:
        return _rectifier(self._record.geometries[header.model_id], (header.width, header.height))

    def _pixels(self, header: Header, along_mm: Array, height_mm: Array, width: int) -> Array:
        """Points of the face, counted from the measuring column, in a picture of this width."""
        rectifier = self._rectifier(header)
        to_face = rectifier.to_face(cmath.rect(header.distance, math.radians(header.roll_deg)))
        points = np.stack([self._sense * along_mm, header.arm_mm - height_mm], -1).reshape(-1, 2)
        points = points / rectifier.mm_per_px + (project(to_face, rectifier.anchor).real, 0)
        seen = rectifier.to_camera(points, np.linalg.inv(to_face))
        return np.asarray((seen + 0.5) * width / header.width - 0.5).reshape(*along_mm.shape, 2)


def _load(thumbnail: Thumbnail) -> Grey | None:
    """The recorder may have deleted it since."""
    with suppress(InputError, OSError):
        return read_grey(thumbnail.jpeg())
    return None
