"""Lines that are well formed, but whose time or clock offset the other lines contradict."""

import numpy as np

from seamwatch.recorder.decision_log import REPEAT_S
from seamwatch.vision.arrays import Array
from seamwatch_calibration.reporting.decision_log.parser import BAD_LINE, DAMAGED
from seamwatch_calibration.reporting.ordering import find_in_order

CLOCK_STEP_S = 5.0
"""A larger change of `clock_offset_s` is not drift: the clock was set."""
MAX_GAP_S = 600.0
"""A longer gap inside one run is log that was deleted or never written."""
_MAX_MISSED_REPEATS = 10  # The decision loop may stall, as while a library loads.
_ROUNDING_S = 0.01


def mark_inconsistent_lines(entries: Array) -> None:
    """Sets their `reason` to BAD_LINE. `entries` are in file order, and of one run."""
    # Order cannot show that the first time is too small, or the last too large. Isolation can.
    for find_valid in (_find_unisolated, _find_ordered, _find_unisolated, _find_confirmed_offsets):
        indices = np.flatnonzero(entries["reason"] >= 0)
        if len(indices) > 1:
            entries["reason"][indices[~find_valid(entries, indices)]] = BAD_LINE


def _find_ordered(entries: Array, indices: Array) -> Array:
    return find_in_order(entries["time_s"][indices], _ROUNDING_S)


def _find_unisolated(entries: Array, indices: Array) -> Array:
    """The daemon writes a line every REPEAT_S at least, so each has another near it in time."""
    times = entries["time_s"][indices]
    order = np.argsort(times, kind="stable")
    gaps_s = np.diff(times[order], prepend=-np.inf, append=np.inf)
    nearest_s = np.empty(len(times))
    nearest_s[order] = np.minimum(gaps_s[:-1], gaps_s[1:])
    limit_s = _MAX_MISSED_REPEATS * max(REPEAT_S, float(np.median(nearest_s)))
    # Legacy logs repeat no line, and damage may have taken a line's neighbours.
    is_damaged = np.r_[False, entries["reason"] == DAMAGED, False]
    is_exempt = entries["is_legacy"][indices] | is_damaged[indices] | is_damaged[indices + 2]
    return np.asarray(nearest_s <= np.where(is_exempt, max(limit_s, MAX_GAP_S), limit_s))


def _find_confirmed_offsets(entries: Array, indices: Array) -> Array:
    """A clock that was set keeps its new offset, so a nearby offset agrees."""
    is_valid = np.isnan(entries["clock_offset_s"][indices])
    samples = entries[indices[~is_valid]]
    offsets_s, is_confirmed = samples["clock_offset_s"], np.zeros(len(samples), bool)
    for distance in (1, 2):  # The adjacent sample may be the wrong one.
        agrees = np.abs(offsets_s[distance:] - offsets_s[:-distance]) <= CLOCK_STEP_S
        is_confirmed[distance:] |= agrees
        is_confirmed[:-distance] |= agrees
    if not is_confirmed.any():
        return np.ones(len(indices), bool)
    # A time server may set the clock just after the first sample, or just before the last.
    is_step = np.diff(samples["clock_synchronised"].astype(int)) > 0
    is_confirmed[[0, -1]] |= is_step[[0, -1]]
    is_valid[~is_valid] = is_confirmed
    return np.asarray(is_valid)
