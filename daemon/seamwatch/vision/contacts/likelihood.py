"""How likely each row near a rough line is to hold the contact. Tables are (strips, rows)."""

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.contacts.sums import face_beside
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import at, larger, put, smaller

SEARCH = 40  # rows each side of the rough line
_SEARCH_ALONG = 6  # strips each way, so that a fault may be moved
_MOST_SNR = 6  # neighbouring strips are not independent
_PLUME, _FAINTEST = 7, 0.55  # strips each way, and the share of the mean step
_VOTE_REACH, _VOTE_WEIGHT, _LEAST_VOTE_STEP = 20, 1.2, np.float32(0.37)
_OUTWARD = 0.06  # a dull patch of coal passes for rock, so the patchier side is likely the wider
_UNSEEN = np.float32(0.02)  # the chance that a strip simply fails to show its line
_ONE, _HALF = np.float32(1), np.float32(0.5)


@kernel
def response_to_likelihood(table: Floats, steps: Floats, seen: Array, snr: float) -> None:
    """Turn a filter's answers into log odds, in place.

    A plume weakens the step, so an answer is held against the `steps` of the strips around it.
    """
    strips, rows = table.shape
    usual = _mean_seen(steps, seen, 0, strips)
    highest = np.float32(1.2 + 1.5 / np.sqrt(snr))
    gain = np.float32(min(snr, _MOST_SNR))
    for strip in range(strips):
        around = _mean_seen(steps, seen, max(strip - _PLUME, 0), min(strip + _PLUME + 1, strips))
        scale = np.float32(1 / min(max(around / usual, _FAINTEST), 1) if usual > 0 else 1)
        for place in range(strip * rows, (strip + 1) * rows):
            answer = smaller(larger(at(table, place) * scale, -_ONE), highest)
            put(table, place, (answer - _HALF) * gain)


@inlined
def _mean_seen(values: Floats, seen: Array, start: int, end: int) -> float:
    whole, count = 0.0, 0
    for strip in range(start, end):
        whole, count = whole + at(values, strip) * at(seen, strip), count + at(seen, strip)
    return whole / max(count, 1)


@kernel
def add_vote_likelihood(
    table: Floats, top: int, logits: Floats, line: Array, seen: Array, polarity: int
) -> None:
    """Add the log odds of a line from the votes, with coal and rock as they vote beside this one.

    Where one side votes more evenly than the other, the divide between them lies nearer to it.
    """
    coal, coal_spread = _votes_beside(logits, line, seen, polarity)
    rock, rock_spread = _votes_beside(logits, line, seen, -polarity)
    apart = max((coal - rock) / (coal_spread + rock_spread), 0)
    divide = np.float32(rock + apart * rock_spread)
    steepness = np.float32(polarity * 2 / (coal_spread + rock_spread))
    weight = np.float32(_VOTE_WEIGHT * min(apart, 2))
    outward = np.float32(
        -polarity * _OUTWARD * (coal_spread - rock_spread) / (coal_spread + rock_spread)
    )
    (strips, rows), height, reach = table.shape, logits.shape[1], _VOTE_REACH
    first, last = max(top - reach, 0), min(top + rows + reach, height) - 1
    sides, sums = np.empty(height, np.float32), np.zeros((2, rows + 2 * reach + 1), np.float32)
    once, twice = sums[0], sums[1]
    for strip in range(strips):
        for row in range(first, last + 1):
            put(sides, row, _soft_sign((at(logits, strip * height + row) - divide) * steepness))
        # Summing twice gives the step under weights that fall evenly to zero at `reach`.
        summed = resummed = np.float32(0)
        for index in range(rows + 2 * reach):
            side = at(sides, min(max(top - reach + index, first), last))
            summed, resummed = summed + side, resummed + (summed + side * _HALF)
            put(once, index + 1, summed)
            put(twice, index + 1, resummed)
        for row in range(rows):
            area = at(twice, row + 2 * reach) - at(twice, row)
            step = (area - np.float32(2 * reach) * at(once, row + reach)) / np.float32(reach**2)
            place = strip * rows + row
            put(
                table,
                place,
                at(table, place)
                + (step - _LEAST_VOTE_STEP) * weight
                + outward * np.float32(min(max(top + row - line[strip], -SEARCH), SEARCH)),
            )


@inlined
def _votes_beside(logits: Floats, line: Array, seen: Array, way: int) -> tuple[float, float]:
    """Their mean and spread, below the line if `way` is 1."""
    count = first = second = 0.0
    for strip in range(len(line)):
        for depth in range(8, 40 if seen[strip] else 0, 6):
            vote = logits[strip, min(max(line[strip] + way * depth, 0), logits.shape[1] - 1)]
            count, first, second = count + 1, first + vote, second + vote * vote
    return first / count, np.sqrt(abs(second / count - (first / count) ** 2)) + 0.3


@inlined
def _soft_sign(value: np.float32) -> np.float32:
    """Nearly tanh, which would not be vectorised."""
    x = smaller(larger(value, np.float32(-3)), np.float32(3))
    return np.float32(x * (np.float32(27) + x * x) / (np.float32(27) + np.float32(9) * x * x))


@kernel
def keep_to_search(table: Floats, top: int, sums: Floats, line: Array, seen: Array) -> None:
    """In a table of odds, make far rows unlikely, and let hidden ones say nothing."""
    strips, rows = table.shape
    for strip in range(strips):
        highest = lowest = line[strip]
        for other in line[max(strip - _SEARCH_ALONG, 0) : strip + _SEARCH_ALONG + 1]:
            highest, lowest = min(highest, other), max(lowest, other)
        start, end = np.int32(highest - SEARCH - top), np.int32(lowest + SEARCH - top)
        for row in range(rows):
            odds = at(table, strip * rows + row) + _UNSEEN
            odds *= _ONE if (start <= np.int32(row)) & (np.int32(row) <= end) else np.float32(0.01)
            shown = at(seen, strip) & face_beside(sums, strip, top + row)
            put(table, strip * rows + row, odds if shown else _ONE)
