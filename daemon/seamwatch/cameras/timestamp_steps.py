"""Removes a camera's small backward clock steps from the timestamps of its stream."""

import heapq
import statistics
from collections import deque

from seamwatch.cameras.stream_clock import REORDER_S

_GAP_COUNT = 25


class StepCompensator:
    """No delay can make timestamps run backwards, so a backward step is not lag.

    It uses no arrival time, so a delay that begins at a step still counts as lag.
    `StreamClock` treats a step of over REORDER_S as a new epoch.
    """

    def __init__(self) -> None:
        self._reorder_heap: list[float] = []
        self._previous_s: float | None = None
        self._gaps_s: deque[float] = deque(maxlen=_GAP_COUNT)
        self._shift_s = 0.0
        self._pending_s = 0.0
        """The part of the shift that is undone if the timestamps return to their old epoch."""
        self._confirm_at_s = 0.0

    def compute_shift(self, timestamp_s: float, reorder_depth: int) -> float:
        """Returns the seconds to add to this packet's presentation timestamp.

        `reorder_depth` is the most frames that may arrive before one with an earlier timestamp.
        """
        heapq.heappush(self._reorder_heap, timestamp_s)
        while len(self._reorder_heap) > reorder_depth:
            self._add_ordered(heapq.heappop(self._reorder_heap))
        return self._shift_s

    def _add_ordered(self, timestamp_s: float) -> None:
        gap_s = 0.0 if self._previous_s is None else timestamp_s - self._previous_s
        self._previous_s = timestamp_s
        if -REORDER_S <= gap_s < 0:
            step_s = self._estimate_step(gap_s)
            self._shift_s += step_s
            self._pending_s += step_s
            self._confirm_at_s = timestamp_s + REORDER_S
        elif gap_s >= self._pending_s > 0:
            # Otherwise each stray timestamp would hide a little of a real lag.
            self._shift_s, self._pending_s = self._shift_s - self._pending_s, 0.0
        elif gap_s > 0:
            self._gaps_s.append(gap_s)
        if gap_s < -REORDER_S or timestamp_s >= self._confirm_at_s:
            self._pending_s = 0.0

    def _estimate_step(self, gap_s: float) -> float:
        """Less any recent forward jump, since the return from a stray timestamp is no step."""
        gaps_s = self._gaps_s or [0.0]
        period_s = statistics.median(gaps_s)
        return max(period_s - gap_s - (max(gaps_s) - period_s), 0.0)
