"""How fast the face moves in the picture, by the daemon's own front end."""

import math

import numpy as np

from seamwatch.cameras.shaping import shape, size_of
from seamwatch.deciding.setup import Setup
from seamwatch.errors import InputError
from seamwatch.vision.arrays import WORKING_MM, Array
from seamwatch.vision.frontend.pose import UsualMotion
from seamwatch.vision.frontend.rectify import Rectifier
from seamwatch.vision.frontend.stage import FrontEnd
from seamwatch_calibration.reporting.trial.sources import Source

MOTION_ARRAYS = frozenset({"steps", "end_s", "lost", "cut_short"})
_TRACED_FPS = 5


def trace_motion(setup: Setup, source: Source, start_s: float, end_s: float) -> dict[str, Array]:
    """For some of the frames: the time, and the mm moved since the one before, or NaN."""
    assert setup.geometry
    camera, footage = setup.config.camera, source.open()
    shaping = (camera.rotation, camera.size) if camera and not footage.clip else ()
    front, last_drawing, last_mm, steps = None, None, 0.0, [(-math.inf, math.nan)]
    reached_s, lost, cut_short = -math.inf, 0, False
    every_s = (round(source.fps / _TRACED_FPS) - 0.5) / source.fps
    try:
        for still in footage.between(start_s, end_s):
            reached_s, lost = still.time_s, lost + still.lost
            if still.lost or still.time_s - steps[-1][0] < every_s:
                continue
            image = shape(still.image, *shaping)
            if front is None or front.rectifier.size != size_of(image):
                rectifier = Rectifier(setup.geometry.plane, size_of(image), setup.view, WORKING_MM)
                front, last_drawing = FrontEnd(rectifier, UsualMotion()), None
            blind = front.step(image, still.time_s, None).blind
            drawing, place_mm = None if blind else front.mosaic.drawing, front.mosaic.place.real
            followed = drawing is not None and drawing == last_drawing
            steps.append((still.time_s, place_mm - last_mm if followed else math.nan))
            last_drawing, last_mm = drawing, place_mm
    except InputError:
        cut_short = True
    return {
        "steps": np.array(steps[1:]).reshape(-1, 2),
        "end_s": np.array(reached_s + 1 / source.fps),
        "lost": np.array(lost),
        "cut_short": np.array(cut_short),
    }
