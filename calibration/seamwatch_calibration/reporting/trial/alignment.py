"""Where each video lies on the log's clock, from the stops and turns that both show.

Each file has a cost for every shift from its stated time. A Viterbi pass over the files lets one
that shows no change of speed follow its neighbours, and lets the recorder pause between two.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.signal import correlate

from seamwatch.logs.plc_log import PlcLog
from seamwatch.vision.arrays import Array
from seamwatch_calibration.site.texts import Refusal

STEP_S = 0.1
_WINDOW_S = 1.0  # over which a speed is taken, as logs often have one row a second
_TOLERANCE = 0.35  # of the usual speed: the face is not always at the measured distance
_LEVELS = 4  # of speed, in one tolerance
_MISFIT, _UNLOGGED = 25.0, 6.0  # a second's cost where the speeds differ, and where one is unknown
_PAUSE, _ROUNDING = 25.0, 1.0  # the cost of an unstated pause, and of a name's whole seconds
_RIVAL = 9.0  # three standard deviations
_NEARER_STATED = 1e-4  # a second: of two equal fits, the nearer wins
_CONTINUOUS_S = 1.5
_MOST_SHIFTS, _MOST_COSTS = 2_000_000, 30_000_000


class MotionTrace(NamedTuple):
    steps: Array
    """(n, 2): a time in the file, and the mm that the picture moved up to it, or NaN."""
    length_s: float
    named_s: float | None


class Placed(NamedTuple):
    start_s: float
    """On the log's scale."""
    stated_s: float
    within_s: float | None
    """How far off `start_s` may be. None where the motion does not show it."""


def align(motions: Sequence[MotionTrace], log: PlcLog, start_s: float | None) -> list[Placed]:
    """`start_s` is when the first frame is said to be, on the log's scale."""
    stated, pauses = _stated_starts(motions)
    stated += start_s or 0.0
    speeds = [_picture_speeds(motion) for motion in motions]
    shifts = _shifts(stated, motions, log, anchored=start_s is not None)
    usual = _usual_speed(log)
    changes = [usual > 0 and _changes(own, usual) for own in speeds]
    unplaced = [Placed(at, at, None) for at in stated.tolist()]
    if any(changes) and len(shifts):
        fits = [
            _fit(
                [
                    _costs(way * own, at, shifts, log, usual)
                    for own, at in zip(speeds, stated, strict=True)
                ],
                pauses,
                shifts,
            )
            for way in (1, -1)
        ]
        total, chosen, spreads = min(fits, key=lambda fit: fit[0])
        seen_s = STEP_S * sum(np.isfinite(own).sum() for own in speeds)
        # A true fit gains nearly all of _UNLOGGED for each second that both cover.
        if total < -_UNLOGGED / 3 * min(seen_s, log.end_s - log.start_s):
            # A file is placed by its own motion, or by its name beside one that is.
            named = motions[0].named_s is not None
            return [
                Placed(at + shift, at, spread if shows or named else None)
                for at, shift, spread, shows in zip(
                    stated.tolist(), chosen, spreads, changes, strict=True
                )
            ]
    if start_s is None:
        raise Refusal("no_alignment")
    return unplaced


def _stated_starts(motions: Sequence[MotionTrace]) -> tuple[Array, list[float]]:
    """From the first, by their names or else end to end; and the pause before each."""
    starts, pauses = [0.0], [0.0]
    for before, motion in pairwise(motions):
        pause_s = 0.0
        if before.named_s is not None and motion.named_s is not None:
            pause_s = motion.named_s - before.named_s - before.length_s
        pauses.append(pause_s if abs(pause_s) > _CONTINUOUS_S else 0.0)
        starts.append(starts[-1] + before.length_s + pauses[-1])
    return np.array(starts), pauses


def _picture_speeds(motion: MotionTrace) -> Array:
    """At every STEP_S of the file."""
    times, steps = motion.steps.T
    grid = np.arange(0, motion.length_s, STEP_S)
    if not len(times):
        return np.full(len(grid), np.nan)
    moved, breaks = (
        np.interp(grid + _WINDOW_S / 2, times, own, np.nan, np.nan)
        - np.interp(grid - _WINDOW_S / 2, times, own, np.nan, np.nan)
        for own in (np.nancumsum(steps), np.cumsum(np.isnan(steps)))
    )
    return np.where(breaks == 0, moved / _WINDOW_S, np.nan)


def _log_speeds(log: PlcLog, times: Array) -> Array:
    after, before = (log.series("position", times + way * _WINDOW_S / 2) for way in (1, -1))
    return np.asarray((after - before) / _WINDOW_S)


def _usual_speed(log: PlcLog) -> float:
    times, _ = log.sample_times(log.start_s, log.end_s, _WINDOW_S)
    speeds = np.abs(_log_speeds(log, times))
    moving = speeds[speeds > 20]  # mm/s: more than a position's last digit
    return float(np.median(moving)) if len(moving) else 0.0


def _changes(speeds: Array, usual: float) -> bool:
    """Whether it holds two speeds for about a second each."""
    known, second = np.sort(speeds[np.isfinite(speeds)]), round(1 / STEP_S)
    return len(known) > 2 * second and known[-second] - known[second] > _TOLERANCE * usual


def _shifts(stated: Array, motions: Sequence[MotionTrace], log: PlcLog, *, anchored: bool) -> Array:
    """Every shift that brings some footage into the log, if there are not too many."""
    low = round((log.start_s - stated[-1] - motions[-1].length_s) / STEP_S)
    high = round((log.end_s - stated[0]) / STEP_S)
    most = min(_MOST_SHIFTS, _MOST_COSTS // len(motions))
    if high - low > most:
        if not anchored:
            raise Refusal("log_too_long")
        low, high = max(low, -most // 2), min(high, most // 2)
    return np.arange(low, high + 1) * STEP_S


def _costs(speeds: Array, stated_s: float, shifts: Array, log: PlcLog, usual: float) -> Array:
    """Bounded for each second, so a dead sensor or a stuck encoder cannot outweigh all else."""
    costs = np.zeros(len(shifts), np.float32)
    times = stated_s + shifts[0] + STEP_S * np.arange(len(shifts) + len(speeds) - 1)
    logged = (_log_speeds(log, times) / (_TOLERANCE * usual)).astype(np.float32)
    levels = np.rint(np.clip(speeds / usual, -4, 4) / _TOLERANCE * _LEVELS)
    for level in np.unique(levels[np.isfinite(levels)]).tolist():
        misfit = _MISFIT * -np.expm1(-0.5 * (logged - level / _LEVELS) ** 2) - _UNLOGGED
        at_level = (levels == level).astype(np.float32)
        costs += STEP_S * correlate(np.nan_to_num(misfit), at_level, "valid")
    return costs


def _fit(
    costs: list[Array], pauses: list[float], shifts: Array
) -> tuple[float, list[float], list[float]]:
    """The least total cost, each file's shift, and how far a rival of nearly that cost lies."""
    forward = [costs[0] + _NEARER_STATED * np.abs(shifts)]
    for own, pause_s in zip(costs[1:], pauses[1:], strict=True):
        forward.append((own + _carried(forward[-1], pause_s)).astype(np.float32))
    after, given = np.zeros(len(shifts)), np.zeros(len(shifts))
    chosen, spreads = [], []
    for before, own, pause_s in zip(forward[::-1], costs[::-1], pauses[::-1], strict=True):
        best, totals = int(np.argmin(before + given)), before + after
        rivals = shifts[totals <= totals.min() + _RIVAL]
        chosen.append(float(shifts[best]))
        spreads.append(round(float(np.abs(rivals - shifts[best]).max() + STEP_S / 2), 2))
        # Backwards in time, a pause runs the other way.
        after = _carried((own + after)[::-1], pause_s)[::-1]
        given = _carried(np.where(shifts == shifts[best], 0, np.inf)[::-1], pause_s)[::-1]
    return float(forward[-1].min()), chosen[::-1], spreads[::-1]


def _carried(costs: Array, pause_s: float) -> Array:
    """The least cost of coming to each shift from the file before."""
    slack = round(_CONTINUOUS_S / STEP_S)
    earlier = slack + round(max(pause_s, 0) / STEP_S)
    so_far = np.minimum.accumulate(costs)
    paused = so_far[np.minimum(np.arange(len(costs)) + earlier, len(costs) - 1)] + _PAUSE
    rounded = (
        minimum_filter1d(costs, 2 * slack + 1, mode="nearest") + _ROUNDING if pause_s else costs
    )
    return np.asarray(np.minimum(np.minimum(costs, rounded), paused))
