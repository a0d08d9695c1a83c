"""The face's motion in the picture, fitted to the PLC's travel.

If the mosaic is drawn in the true pose, the picture moves just as the shearer does. The complex
ratio of the two, fitted over the last stretch of travel, is the error of that pose.

The PLC's position is always a little early or late. While the speed changes, that looks like a
changed ratio, so the delay is fitted too.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from seamwatch.vision.arrays import Array

_SAMPLE_MM = 8.0  # between two samples, so that a parked shearer's jitter teaches nothing
_LONG_MM, _SHORT_MM = 800.0, 250.0  # of travel that is fitted, and that may overrule it
_NOISE_MM = 3.0  # the least: register 101 counts centimetres
_DELAY_S = 0.2  # RMS, of the PLC's position against the picture
_SPEED_OVER_S = 0.6
_FEWEST_SAMPLES = 4
_CONFIRMED = 0.03  # standard uncertainty of the ratio
_GATE_SIGMAS = 3.5
_GATE_ALONG_MM, _GATE_ACROSS_MM = 120.0, 30.0  # the first covers the PLC's lag as the shearer turns


class Fit(NamedTuple):
    ratio: complex
    """The PLC's travel over the picture's."""
    distance_sigma: float
    roll_sigma: float
    shake_mm: float
    """The scatter of the picture across its path, or its last miss if that is larger."""
    sense: int
    offset: complex

    def explains(self, seen: complex, told: complex, unchecked_mm: float) -> bool:
        miss = seen * self.ratio - _as_seen(told, self.sense) - self.offset
        along = _GATE_ALONG_MM + _GATE_SIGMAS * unchecked_mm * self.distance_sigma
        across = _GATE_SIGMAS * math.hypot(self.shake_mm, unchecked_mm * self.roll_sigma)
        return abs(miss.real) < along and abs(miss.imag) < _GATE_ACROSS_MM + across


def _as_seen[Told: (complex, Array)](told: Told, sense: int) -> Told:
    """Position may rise to the picture's left or to its right."""
    return told if sense > 0 else -told.conjugate()


class MotionFit:
    """`seen` is the picture's place on the face, and `told` the PLC's; both in mm, with y down."""

    def __init__(self) -> None:
        self._samples: list[tuple[float, float, complex, complex]] = []
        """Path, time, seen and told."""
        self.fit: Fit | None = None
        """None until the motion has confirmed a pose."""

    def forget(self) -> None:
        self._samples, self.fit = [], None

    def add(self, seen: complex, told: complex, time_s: float) -> None:
        now = 0.0, time_s, seen, told
        path_mm, _, last_seen, last_told = self._samples[-1] if self._samples else now
        step_mm = min(abs(seen - last_seen), abs(told - last_told))
        if self.fit and not self.fit.explains(seen, told, step_mm):
            self.forget()
        if self._samples and step_mm < _SAMPLE_MM:
            return
        path_mm += step_mm
        kept = [own for own in self._samples[:-_FEWEST_SAMPLES] if path_mm - own[0] <= _LONG_MM]
        self._samples = [*kept, *self._samples[-_FEWEST_SAMPLES:], (path_mm, *now[1:])]
        samples = np.array(self._samples)
        recent = samples[:, 0].real >= path_mm - _SHORT_MM
        long, short = _regress(samples), None if recent.all() else _regress(samples[recent])
        if short and (not long or _disagree(long, short)):
            self._samples, long = self._samples[-int(recent.sum()) :], short
        self.fit = long

    def redrawn(self, ratio: complex, before: complex, after: complex) -> None:
        """The mosaic's pose was multiplied by `ratio`, which moved its place."""
        self._samples = [
            (path_mm, time_s, (seen - before) * ratio + after, told)
            for path_mm, time_s, seen, told in self._samples
        ]
        self.fit = _regress(np.array(self._samples)) if self.fit else None


def _disagree(long: Fit, short: Fit) -> bool:
    change = cmath.log(short.ratio / long.ratio)
    return max(abs(change.real) / short.distance_sigma, abs(change.imag) / short.roll_sigma) > (
        _GATE_SIGMAS
    )


def _regress(samples: Array) -> Fit | None:
    """None unless it is certain enough to use."""
    if len(samples) < _FEWEST_SAMPLES:
        return None
    means = samples.mean(axis=0)
    _, times, seen, told = (samples - means).T
    sense = 1 if seen.real @ told.real >= 0 else -1
    told = _as_seen(told, sense)
    if (slope := _slope(seen, told)).real <= 0:
        return None
    early_mm, delay_sigma = _delay(times.real, seen / slope, told)
    told = told + early_mm
    if (slope := _slope(seen, told)).real <= 0:
        return None
    misses, freedom = seen / slope - told, len(samples) - 2
    along, across = (math.sqrt(_dot(own, own) / freedom) for own in (misses.real, misses.imag))
    sigmas = [max(scatter, _NOISE_MM) / math.sqrt(_dot(told, told)) for scatter in (along, across)]
    sigmas[0] = math.hypot(sigmas[0], delay_sigma)
    if sigmas[0] > _CONFIRMED or sigmas[1] > 2 * _CONFIRMED:
        return None
    offset = complex(means[2]) / slope - _as_seen(complex(means[3]), sense)
    shake_mm = max(across, abs(float(misses[-1].imag)))
    return Fit(1 / slope, sigmas[0], sigmas[1], shake_mm, sense, offset)


def _delay(times: Array, seen: Array, told: Array) -> tuple[Array, float]:
    """What to add to `told` for its delay, and the uncertainty that is left in the ratio."""
    before, after = (np.clip(times + way * _SPEED_OVER_S / 2, *times[[0, -1]]) for way in (-1, 1))
    moved = np.interp(after, times, seen) - np.interp(before, times, seen)
    speeds = moved / np.maximum(after - before, 1e-3)
    speeds -= speeds.mean()
    # Only the part of the speed that does not grow with the travel tells the two apart.
    like_ratio, misses = _slope(speeds, told).real, seen - told
    telling = speeds - like_ratio * told
    variance = max(_dot(misses.real, misses.real) / (len(told) - 2), _NOISE_MM**2)
    weight = _dot(telling, telling) + variance / _DELAY_S**2
    return speeds * _dot(telling, misses) / weight, abs(like_ratio) * math.sqrt(variance / weight)


def _slope(values: Array, told: Array) -> complex:
    return complex(np.vdot(told, values)) / _dot(told, told)


def _dot(first: Array, second: Array) -> float:
    return float(np.vdot(first, second).real)
