"""Rough lines along which the face may change between coal and rock."""

from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.contacts.hmm import viterbi
from seamwatch.vision.contacts.profiles import BRIGHTNESS, LOGIT
from seamwatch.vision.contacts.sums import MARGIN, face_beside, step_at
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.kernels.simd import larger, put, smaller

ROW_STEP = 4
_MOVE_COSTS = np.float32(0), np.float32(0.4), np.float32(1.8)
_JUMP_COST = 20.0
_LEAST_SCORE = 1.0  # for each strip
_APART = 24  # rows between two lines of the same polarity
_VOTE_GAIN, _MOST_VOTES = np.float32(0.2), np.float32(2)


class Candidate(NamedTuple):
    polarity: int
    """1 if coal is below, as at the roof; -1 if it is above."""
    rows: Array
    """The first row below the line, in each strip."""


def coal_below(sums: Floats, shade: float) -> Floats:
    """For every ROW_STEP-th row of each strip, the evidence for rock above it and coal below.

    It comes from the votes, and from a sharp change of brightness in the calibrated direction.
    The second holds in dust that hides the texture, because dust has no sharp edges.
    """
    votes, sharp, seen = _steps(sums)
    scatter = 1.25 * cv2.blur(np.abs(sharp), (31, 15)) + np.float32(0.01)
    trust = (np.float32(0.5 * shade) / scatter).clip(-0.8, 0.8)
    return np.asarray((votes + trust * (sharp / scatter).clip(-3.5, 3.5)) * seen, np.float32)


@kernel
def _steps(sums: Floats) -> Floats:
    """(3, strips, rows): the step in the votes, that in brightness, and 1 where both are seen."""
    strips, rows = sums.shape[1], (sums.shape[2] - 2 * MARGIN - 1) // ROW_STEP
    out = np.empty((3, strips, rows), np.float32)
    for strip in range(strips):
        for index in range(rows):
            row, place = index * ROW_STEP, strip * rows + index
            votes = step_at(sums, LOGIT, strip, row, 12) + step_at(sums, LOGIT, strip, row, 36)
            put(out, place, larger(smaller(votes * _VOTE_GAIN, _MOST_VOTES), -_MOST_VOTES))
            near = step_at(sums, BRIGHTNESS, strip, row, 8)
            sharp = near + near - step_at(sums, BRIGHTNESS, strip, row, 16)  # 0 on an even slope
            put(out, strips * rows + place, sharp)
            seen = 4 <= index < rows - 3 and face_beside(sums, strip, row)
            put(out, 2 * strips * rows + place, np.float32(seen))
    return out


def rough_lines(evidence: Floats, polarity: int, most: int) -> list[Candidate]:
    """The best lines of one polarity through the evidence of `coal_below`, best first."""
    left, found = evidence * np.float32(polarity), []
    for _ in range(most):
        line = viterbi(left, _MOVE_COSTS, _JUMP_COST)
        if _take(left, line) < _LEAST_SCORE:
            break
        found.append(Candidate(polarity, line * ROW_STEP))
    return found


@kernel
def _take(evidence: Floats, line: Array) -> float:
    """A line's score for each strip in which it is seen. The evidence near it is used up."""
    score, seen, reach = 0.0, 0, _APART // ROW_STEP
    for strip, row in enumerate(line):
        move = abs(row - line[max(strip - 1, 0)])
        score += evidence[strip, row] - _MOVE_COSTS[min(move, len(_MOVE_COSTS) - 1)]
        seen += evidence[strip, row] != 0
        evidence[strip, max(row - reach, 0) : row + reach + 1].fill(-0.5)
    return score / max(seen, len(line) // 2, 1)
