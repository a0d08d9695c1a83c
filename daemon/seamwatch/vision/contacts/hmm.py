"""Lines across a table of scores, (strips, rows): the best one, and every row's posterior."""

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.contacts.profiles import ROWS, RUN
from seamwatch.vision.kernels.jit import inlined, kernel
from seamwatch.vision.kernels.simd import at, larger, load, put, splat, store, total

_ZERO, _ONE, _NEVER = np.float32(0), np.float32(1), np.float32(-1e30)


@kernel
def viterbi(scores: Floats, move_costs: tuple[np.float32, ...], jump_cost: float) -> Array:
    """The row in each strip with the highest total (Viterbi).

    Moving by k rows between strips costs move_costs[k]; moving any further costs `jump_cost`.
    """
    strips, rows = scores.shape
    reach = len(move_costs) - 1
    stride = rows + 2 * reach
    totals, jumps = np.full((strips + 1, stride), _NEVER), np.zeros(strips + 1, np.float32)
    for strip in range(strips):
        before, jumped, highest = strip * stride + reach, jumps[strip], _NEVER
        for row in range(rows):
            best = larger(jumped, at(totals, before + row) - move_costs[0])
            for move in range(1, reach + 1):
                aside = larger(at(totals, before + row - move), at(totals, before + row + move))
                best = larger(best, aside - move_costs[move])
            best += at(scores, strip * rows + row)
            put(totals, before + stride + row, best)
            highest = larger(highest, best)
        jumps[strip + 1] = highest - jump_cost
    line = np.empty(strips, np.intp)
    for strip in range(strips - 1, -1, -1):
        own, chosen, best = totals[strip + 1], -1, jumps[strip + 1]
        for move in range(-reach, reach + 1 if strip < strips - 1 else -reach):
            row = line[strip + 1] + move
            if own[reach + row] - move_costs[abs(move)] > best:
                chosen, best = row, own[reach + row] - move_costs[abs(move)]
        line[strip] = chosen if chosen >= 0 else _peak(own) - reach
    return line


@inlined
def _peak(values: Floats) -> int:
    """The place of the first maximum. `argmax` is slower, as it looks out for NaN."""
    highest, place = at(values, 0), 0
    for index in range(len(values)):
        highest = larger(highest, at(values, index))
    while place < len(values) - 1 and at(values, place) < highest:
        place += 1
    return place


@kernel
def forward_backward(
    likelihoods: Floats, turns: Floats, wobble: float, jump: float
) -> tuple[Floats, Floats]:
    """The chance of each row in each strip, given all strips (forward-backward).

    A line has a slope of -k to k rows a strip, and turns[i, j] is the chance that slope i becomes
    slope j. It misses its slope by a row each way with chance `wobble`, and breaks, to any row
    and slope, with chance `jump`. Also returns each strip's log likelihood given those to its
    left; they sum to that of the whole table. The rows must fill whole vectors of RUN.
    """
    (strips, rows), slopes = likelihoods.shape, len(turns)
    posterior, log_likelihood_ratio = np.empty_like(likelihoods), np.empty(strips, np.float32)
    forward = np.empty((strips + 1, slopes, rows), np.float32)
    forward[0].fill(1 / (slopes * rows))
    turned = np.zeros((slopes, rows + slopes + 1), np.float32)
    floor = np.float32(jump / (slopes * rows))
    for strip in range(strips):
        whole = _turn(forward[strip], likelihoods[strip], turns, turned)
        log_likelihood_ratio[strip] = np.log(whole)
        _advance(turned, 1, _ONE / whole, np.float32(wobble), floor, forward[strip + 1])
    backward = forward[strips]
    backward.fill(1)
    for strip in range(strips - 1, -1, -1):
        whole = _turn(backward, likelihoods[strip], turns, turned)
        _combine(forward[strip], backward, likelihoods[strip], posterior[strip])
        _advance(turned, -1, _ONE / whole, np.float32(wobble), floor, backward)
    return posterior, log_likelihood_ratio


@inlined
def _turn(posterior: Floats, likelihoods: Floats, turns: Floats, turned: Floats) -> np.float32:
    """Weigh probabilities, (slopes, rows), and let their slopes change. Returns their total."""
    slopes, rows = posterior.shape
    whole = splat(_ZERO, ROWS)
    for slope in range(slopes):
        less, more = max(slope - 1, 0), min(slope + 1, slopes - 1)
        rise = turns[less, slope] if less != slope else _ZERO
        fall = turns[more, slope] if more != slope else _ZERO
        keep, start = turns[slope, slope], slope * turned.shape[1] + slopes // 2 + 1
        for row in range(0, rows, RUN):
            own, likely = load(posterior, slope * rows + row, ROWS), load(likelihoods, row, ROWS)
            mixed = own * keep + load(posterior, less * rows + row, ROWS) * rise
            mixed = mixed + load(posterior, more * rows + row, ROWS) * fall
            store(turned, start + row, mixed * likely)
            whole = whole + own * likely
    return np.float32(total(whole))


@inlined
def _advance(
    turned: Floats, way: int, scale: np.float32, wobble: np.float32, floor: np.float32, out: Floats
) -> None:
    """Carry probabilities to the next strip: to the right if `way` is 1, and to the left if -1."""
    slopes, rows = out.shape
    reach, aside, straight = slopes // 2, scale * wobble, scale * (_ONE - wobble - wobble)
    for slope in range(slopes):
        start = slope * turned.shape[1] + reach - way * (slope - reach)
        for row in range(0, rows, RUN):
            beside = load(turned, start + row, ROWS) + load(turned, start + row + 2, ROWS)
            moved = load(turned, start + row + 1, ROWS) * straight + floor
            store(out, slope * rows + row, beside * aside + moved)


@inlined
def _combine(forward: Floats, backward: Floats, likelihoods: Floats, out: Floats) -> None:
    slopes, rows = forward.shape
    whole = splat(_ZERO, ROWS)
    for row in range(0, rows, RUN):
        both = splat(_ZERO, ROWS)
        for slope in range(slopes):
            place = slope * rows + row
            both = both + load(forward, place, ROWS) * load(backward, place, ROWS)
        both = both * load(likelihoods, row, ROWS)
        store(out, row, both)
        whole = whole + both
    scale = _ONE / total(whole)
    for row in range(0, rows, RUN):
        store(out, row, load(out, row, ROWS) * scale)


@kernel
def moments(posterior: Floats, near: int) -> tuple[Array, Array]:
    """For each strip: the mean and the deviation of the rows `near` its likeliest one."""
    strips, rows = posterior.shape
    means, deviations = np.empty(strips), np.empty(strips)
    for strip in range(strips):
        own = posterior[strip]
        peak = _peak(own)
        whole = first = second = 0.0
        for row in range(max(peak - near, 0), min(peak + near + 1, rows)):
            whole += own[row]
            first += own[row] * (row - peak)
            second += own[row] * (row - peak) ** 2
        means[strip] = peak + first / whole
        deviations[strip] = np.sqrt(max(second / whole - (first / whole) ** 2, 0.0))
    return means, deviations


@kernel
def mass_beyond(posterior: Floats, line: Array, reach: int) -> Array:
    """For each strip, the probability of the rows further than `reach` from the line."""
    masses = np.empty(len(line))
    for strip in range(len(line)):
        row = round(line[strip])
        masses[strip] = 1 - posterior[strip, max(row - reach, 0) : row + reach + 1].sum()
    return masses
