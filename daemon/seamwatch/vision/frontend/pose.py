"""The camera's roll and its distance from the face, as it runs."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seamwatch.vision.frontend.mosaic import Mosaic
from seamwatch.vision.frontend.motion_fit import Fit, MotionFit
from seamwatch.vision.frontend.rectify import AS_MEASURED, Pose, Rectifier, apart
from seamwatch.vision.reading import Travel

_MOST_LOG_DISTANCE, _MOST_ROLL = math.log(1.6), math.radians(50)
_REDRAW = 0.04  # the mosaic's pose may be this far from the true one
_SCALE_SIGMA = 0.004  # what no length of travel averages away
_MOST_CHANGE = 0.07  # from the usual motion, where the pose cannot be corrected
_SEED_MM, _LEARNING_MM = 500.0, 4000.0  # of travel: to a first idea of the usual, and in all
_ASKEW = math.radians(15)  # of a camera that was measured as square and level
_FOCAL_LENGTHS = (0.4, 2.0)  # in picture widths: from a very wide lens to a long one


class Estimate(NamedTuple):
    pose: Pose = AS_MEASURED
    confirmed: bool = False
    rivals: tuple[Pose, ...] = ()
    """Poses one standard uncertainty away, each in its own direction."""
    shake_mm: float = 0.0
    sense: int = 0


@dataclass
class UsualMotion:
    """The pose that the motion usually shows, on a site measured without the lens's position."""

    pose: Pose = AS_MEASURED
    travel_mm: float = 0.0
    """That it was learned from."""


class PoseTracker:
    def __init__(self, rectifier: Rectifier, mosaic: Mosaic, usual: UsualMotion) -> None:
        self._rectifier, self._mosaic, self._usual = rectifier, mosaic, usual
        self._corrects = rectifier.plane.lens_height_mm is not None
        self._bounds = _usual_bounds(rectifier)
        self._motion = MotionFit()
        self._told: complex | None = None

    def restart(self) -> None:
        """The picture has lost the face, so nothing is confirmed."""
        self._motion.forget()
        self._mosaic.start(self._mosaic.pose if _plausible(self._mosaic.pose) else AS_MEASURED)

    def update(self, travel: Travel | None, time_s: float) -> Estimate:
        """Call it once the mosaic has found this frame. It keeps the mosaic near the true pose."""
        mosaic, moved_mm = self._mosaic, 0.0
        if travel is not None:
            told = complex(travel.along_mm, -travel.arm_mm)
            moved_mm, self._told = abs(told - (told if self._told is None else self._told)), told
            self._motion.add(mosaic.place, told, time_s)
        fit = self._motion.fit if travel is not None else None
        seen = mosaic.pose * self._rectifier.pose_change(fit.ratio) if fit else mosaic.pose
        if not _plausible(seen):
            fit, seen = None, AS_MEASURED
        if not self._corrects or self._told is None:
            estimate = self._compared(seen, fit, moved_mm) if fit else Estimate()
        elif fit:
            estimate = Estimate(seen, True, _rivals(seen, fit), fit.shake_mm, fit.sense)
        else:
            estimate = Estimate(seen)
        if apart(estimate.pose, mosaic.pose) > max(_REDRAW, 2 * fit.roll_sigma if fit else 0):
            before, ratio = mosaic.place, estimate.pose / mosaic.pose
            mosaic.redraw(estimate.pose)
            exact = fit.ratio if fit and self._corrects else ratio
            self._motion.redrawn(exact, before, mosaic.place)
        return estimate

    def _compared(self, seen: Pose, fit: Fit, moved_mm: float) -> Estimate:
        """Heights stay as measured, and any change from the usual counts as their error."""
        usual = self._usual
        is_usual = usual.travel_mm < _SEED_MM or apart(seen, usual.pose) < _MOST_CHANGE
        mean = cmath.log(usual.pose)
        if is_usual and usual.travel_mm < _LEARNING_MM and (moved_mm := min(moved_mm, 100.0)):
            usual.travel_mm += moved_mm
            mean += cmath.log(seen / usual.pose) * moved_mm / usual.travel_mm
        usual.pose = cmath.exp(complex(*np.clip((mean.real, mean.imag), *self._bounds)))
        change = seen / usual.pose
        return Estimate(
            AS_MEASURED,
            apart(seen, usual.pose) < _MOST_CHANGE,
            (change, *_rivals(AS_MEASURED, fit)),
            fit.shake_mm,
            fit.sense,
        )


def _plausible(pose: Pose) -> bool:
    change = cmath.log(pose)
    return abs(change.real) < _MOST_LOG_DISTANCE and abs(change.imag) < _MOST_ROLL


def _rivals(pose: Pose, fit: Fit) -> tuple[Pose, Pose]:
    further = math.hypot(fit.distance_sigma, _SCALE_SIGMA)
    return pose * (1 + further), pose * cmath.exp(1j * fit.roll_sigma)


def _usual_bounds(rectifier: Rectifier) -> tuple[tuple[float, float], tuple[float, float]]:
    """The least and the greatest logarithm of the pose that the measured camera can show.

    A plain scale says that it is square and level. Plumb lines fix the roll. With square pixels
    they fix the scale along the face too, up to the unknown focal length.
    """
    if not rectifier.plane.plumbed:
        return (0, -_ASKEW), (-math.log(math.cos(_ASKEW)), _ASKEW)
    centre, scales = rectifier.centre, []
    for focal in np.multiply(_FOCAL_LENGTHS, rectifier.size[0]):
        camera = np.array([[focal, 0, centre.real], [0, focal, centre.imag], [0, 0, 1]])
        along, up, _ = np.linalg.norm(np.linalg.inv(rectifier.plane.homography @ camera), axis=0)
        scales.append(math.log(along / up))
    return (min(scales), 0), (max(scales), 0)
