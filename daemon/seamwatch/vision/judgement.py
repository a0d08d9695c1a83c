"""What the mosaic showed when it was last judged.

The face does not change between two frames, it only moves. So the recogniser and the tracer run a
few times a second, and the frames in between read the same lines at their own measuring column.
"""

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, WORKING_MM, Array
from seamwatch.vision.classify import material
from seamwatch.vision.classify.evidence import Evidence
from seamwatch.vision.contacts.features import VOUCHED_STRIPS
from seamwatch.vision.contacts.heights import Ruler
from seamwatch.vision.contacts.seam import UNSURE, Belief, find_seam
from seamwatch.vision.contacts.tracing import Line, Tracer
from seamwatch.vision.frontend.parallax import PATCH, Parallax
from seamwatch.vision.frontend.pose import Estimate
from seamwatch.vision.frontend.rectify import inverse, project, resizing, similarity
from seamwatch.vision.frontend.stage import FrontEnd
from seamwatch.vision.reading import Reading

_HOLDS_S = 0.45
_HOLDS_MM = (VOUCHED_STRIPS + 0.25) * CELL * WORKING_MM
_MOST_ZOOM = 4.0


class Judgement:
    def __init__(
        self,
        front: FrontEnd,
        evidence: Evidence,
        familiar: bool,
        band_mm: float,
        time_s: float,
        last: Judgement | None = None,
    ) -> None:
        self._rectifier, self._mosaic = rectifier, mosaic = front.rectifier, front.mosaic
        self._time_s, self._drawing, self._scrolled = time_s, mosaic.drawing, mosaic.scrolled
        self._anchor = self._anchor_now()
        in_view = mosaic.frames > 0
        face = (1 - evidence.posterior[2]) * in_view
        logit = material.smoothed_logit(evidence.posterior, face)
        regions = material.regions(logit, face) * in_view
        self._regions = rectifier.as_camera_sees(regions, mosaic.homography)
        self._zoom, self._seam, self._contents = np.eye(3), UNSURE, material.UNKNOWN
        if familiar:
            window = rectifier.window(mosaic.homography)
            self._contents = material.judge_window(
                logit[window], face[window], evidence.usual_logit
            )
            self._seam = find_seam(
                self._tracer(evidence, band_mm), last._beliefs_now() if last else None
            )
        roof, floor, band, _ = self._seam
        lines = roof.line, floor.line, band[0] if band else None
        self._distances = [self._distance(line, front.parallax) if line else 1.0 for line in lines]

    def holds(self, time_s: float) -> bool:
        return (
            self._drawing == self._mosaic.drawing
            and 0 <= time_s - self._time_s < _HOLDS_S
            and abs(self._anchor_now() - self._anchor) * self._rectifier.mm_per_px < _HOLDS_MM
        )

    def reading(self, estimate: Estimate) -> Reading:
        """For the mosaic's latest frame."""
        seam, ruler = self._seam, Ruler(self._rectifier, self._zoom @ self._homography(), estimate)
        (roof, roof_gap), (floor, floor_gap) = map(
            ruler.side, seam[:2], self._distances[:2], strict=True
        )
        return Reading(
            roof=roof,
            floor=floor,
            marker=ruler.marker(*seam.band, self._distances[2]) if seam.band else None,
            roof_gap=roof_gap,
            floor_gap=floor_gap,
            regions=self._regions,
            **self._contents._asdict(),
        )

    def _distance(self, line: Line, parallax: Parallax) -> float:
        """Of the coal beside a line, as what lies beyond it may be machinery."""
        point = project(inverse(self._zoom), complex(CELL * (line.place + 0.5), line.row))
        inside = 1j * line.edge.polarity * PATCH[0] / 2
        return parallax.distance(point + inside, self._mosaic.homography)

    def _beliefs_now(self) -> list[Belief] | None:
        if self._drawing != self._mosaic.drawing:
            return None
        scrolled = (self._mosaic.scrolled - self._scrolled).imag * self._zoom[1, 1]
        return [own._replace(row=own.row - scrolled) for own in self._seam.beliefs]

    def _homography(self) -> Array:
        """From the latest frame to the mosaic as it was judged."""
        scrolled = self._mosaic.scrolled - self._scrolled
        return np.asarray(similarity(1, 0, scrolled) @ self._mosaic.homography)

    def _anchor_now(self) -> complex:
        return project(self._mosaic.homography, self._rectifier.anchor) + self._mosaic.scrolled

    def _tracer(self, evidence: Evidence, band_mm: float) -> Tracer:
        """Lines are traced at the working scale, whatever the model's."""
        picture, frames, mm_per_px = (
            self._mosaic.picture,
            self._mosaic.frames,
            self._rectifier.mm_per_px,
        )
        zoom = min(max(mm_per_px / WORKING_MM, 1 / _MOST_ZOOM), _MOST_ZOOM)
        rows, columns = (max(round(side * zoom), 1) for side in frames.shape)
        if (rows, columns) != frames.shape:
            self._zoom = resizing(columns / frames.shape[1], rows / len(frames))
            size = CELL * columns, CELL * rows
            picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
            frames = np.asarray(cv2.resize(frames, (columns, rows), None, 0, 0, cv2.INTER_NEAREST))
            evidence = evidence.resized(rows, columns)
        column = self._rectifier.measuring_column(self._zoom @ self._homography())
        return Tracer(picture, evidence, frames, column, band_mm / mm_per_px * zoom)
