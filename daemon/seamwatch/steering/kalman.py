"""One Kalman filter for each cell of the face, all stepped together.

The state is the height of the roof, the floor and the marker band in the web that is being cut, and
the drift: how far all three rose from the web before. They share the drift, so one that is in view
steers those that are not.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seamwatch.vision.arrays import Array

DRIFT = 3
DRIFT_MM = 25.0
"""From one web to the next, RMS."""
PERSISTENCE = 0.8
"""The share of a web's drift that goes on in the next."""
OWN_MM = 8.0
"""How far each line also moves by itself from one web to the next, RMS."""

_TRANSITION = np.eye(4)
_TRANSITION[:, DRIFT] = PERSISTENCE
_LINES = np.array([1.0, 1.0, 1.0, 0.0])
_PROCESS_NOISE = DRIFT_MM**2 * (1 - PERSISTENCE**2) + np.diag(OWN_MM**2 * _LINES)


_COVERED = 5e-5
"""Per mm: the density of a plate or a heap that ends the coal at any one height."""
_MISTAKEN = 0.02
"""The share of sightings in which a plate or a heap passes for coal, and hides the contact."""
_STRAY = 1e-7
"""Per mm: the density of a sighting that is plainly wrong."""


class Measurement(NamedTuple):
    """At `mm` lies the line, or the edge of the cut with the line beyond it, or a cover."""

    mm: Array
    noise: Array
    """The variance of `mm`."""
    lag: Array
    short_mm: Array
    """Of the edge of the cut."""
    doubtful: Array
    """False where it is known to be no edge and no cover."""


@dataclass
class Filter:
    mean: Array
    """(4, cells)"""
    covariance: Array
    """(4, 4, cells)"""

    @classmethod
    def blank(cls, cells: int) -> Self:
        """A line means nothing until it has been restarted."""
        return cls(np.zeros((4, cells)), np.eye(4)[..., None] * np.full(cells, DRIFT_MM**2))

    def copy(self) -> Filter:
        return Filter(self.mean.copy(), self.covariance.copy())

    def variance(self, line: int) -> Array:
        return np.asarray(self.covariance[line, line])

    def advanced(self, rise_mm: Array, rise_variance: Array) -> Filter:
        """For the next web, whose heights count from pans that lie `rise_mm` higher."""
        half = np.tensordot(_TRANSITION, self.covariance, 1).swapaxes(0, 1)
        covariance = np.tensordot(_TRANSITION, half, 1) + _PROCESS_NOISE[..., None]
        covariance[:DRIFT, :DRIFT] += rise_variance
        return Filter(_TRANSITION @ self.mean - _LINES[:, None] * rise_mm, covariance)

    def expect(self, line: int, lag: Array) -> tuple[Array, Array]:
        """Mean and variance of a line in this web, or where `lag` is 1 in the one before."""
        own, drift = self.covariance[line], self.covariance[DRIFT]
        variance = own[line] - 2 * lag * own[DRIFT] + lag * drift[DRIFT]
        return self.mean[line] - lag * self.mean[DRIFT], variance

    def restart(self, line: int, where: Array, mm: Array, variance: float) -> None:
        """Forget what was known of a line."""
        if not where.any():
            return
        self.covariance[line, :, where] = self.covariance[:, line, where] = 0
        self.covariance[line, line, where] = variance
        self.mean[line, where] = mm[where]

    def update(self, line: int, where: Array, seen: Measurement, way: float) -> Array:
        """Take up one measurement in each cell. Returns the probability that it was the line.

        `way` is 1 if the rock lies above the line, and -1 if below. Nothing is seen beyond the edge
        of the cut, so the measurement is censored there (a Tobit model). The state takes the mean
        and the variance of the exact posterior (assumed-density filtering).
        """
        itself = np.zeros(len(where))
        if where.any():
            # Only the stretch that the camera has passed. These are views, so it changes in place.
            part = np.s_[where.argmax() : len(where) - where[::-1].argmax()]
            stretch = Filter(self.mean[:, part], self.covariance[..., part])
            own = Measurement(*(field[part] for field in seen))
            itself[part] = stretch._update(line, where[part], own, way)
        return itself

    def _update(self, line: int, where: Array, seen: Measurement, way: float) -> Array:
        expected, variance = self.expect(line, seen.lag)
        # From here on, heights count outwards from the expected one.
        at_mm, total = way * (seen.mm - expected), variance + seen.noise
        edge_mm = at_mm + np.where(seen.doubtful, seen.short_mm, 1e4)
        gain, sigma, at_edge = (
            variance / total,
            np.sqrt(variance),
            _density(edge_mm - at_mm, seen.noise),
        )
        itself = _above(-gain * at_mm, np.sqrt(gain * seen.noise), -edge_mm) * [[1], [-1], [1]]
        itself *= _density(at_mm, total)
        moments = itself + at_edge * _above(0, sigma, edge_mm)
        moments += _COVERED * seen.doubtful * _above(0, sigma, at_mm)
        moments[::2] += (_MISTAKEN * at_edge + _STRAY) * np.array([np.ones_like(sigma), variance])
        shift, square = moments[1:] / moments[0]
        cross = self.covariance[line] - seen.lag * self.covariance[DRIFT]
        self.mean += cross * (where * way * shift / variance)
        shrink = where * (variance - square + shift**2) / variance**2
        self.covariance -= cross[:, None] * (cross * shrink)
        return np.asarray(where * itself[0] / moments[0])


def _density(mm: Array, variance: Array | float) -> Array:
    exponent = np.maximum(mm**2 / (-2 * variance), -100)  # an underflow is slow
    return np.asarray(np.exp(exponent) / np.sqrt(2 * np.pi * variance))


def _above(mean: Array | float, sigma: Array, bound: Array) -> Array:
    """The moments of order 0, 1 and 2 of the part of a normal distribution above `bound`."""
    z = (mean - bound) / sigma
    density = _density(z, 1.0)
    # Börjesson and Sundberg's approximation, within 0.3%.
    tail = density / (0.661 * np.abs(z) + 0.339 * np.sqrt(z**2 + 5.51))
    share, pull = np.where(z < 0, tail, 1 - tail), sigma * density
    return np.array(
        [share, mean * share + pull, (mean**2 + sigma**2) * share + (mean + bound) * pull]
    )
