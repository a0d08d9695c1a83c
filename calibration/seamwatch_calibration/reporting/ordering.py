"""Finding the timestamps that are out of order, when any one of them may be wrong."""

from bisect import bisect_right

import numpy as np

from seamwatch.vision.arrays import Array


def find_in_order(times: Array, tolerance_s: float = 0.0) -> Array:
    """A mask of the longest non-decreasing subsequence, and of times within `tolerance_s` of it."""
    if (np.maximum.accumulate(times) - times <= tolerance_s).all():
        return np.ones(len(times), bool)
    tail_times, tail_indices, predecessors = list[float](), [-1], list[int]()
    for index, time_s in enumerate(times.tolist()):
        length = bisect_right(tail_times, time_s)
        predecessors.append(tail_indices[length])
        tail_times[length : length + 1] = [time_s]
        tail_indices[length + 1 : length + 2] = [index]
    in_order, index = np.zeros(len(times), bool), tail_indices[-1]
    while index >= 0:
        in_order[index], index = True, predecessors[index]
    lower = np.maximum.accumulate(np.where(in_order, times, -np.inf))
    upper = np.minimum.accumulate(np.where(in_order, times, np.inf)[::-1])[::-1]
    return np.asarray((lower - tolerance_s <= times) & (times <= upper + tolerance_s))
