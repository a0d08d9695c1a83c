"""How old the frames of a network stream are, from its stamps and its RTCP sender reports."""

import math
from collections import deque
from typing import NamedTuple

FORGET_S = 20.0
"""A camera that was silent for so long may have restarted, with a new clock and empty queues."""
_DRIFT = 200e-6  # more than two quartz clocks differ by
_JITTER_S = 0.02
_SETTLE_S = 1.0
_BEHIND_S = 1.0
REORDER_S = 1.0  # the most that B-frames are stamped before the frame that came first
_REOPEN_S = 5.0


class Memory(NamedTuple):
    """What one connection leaves to the next, which may be just as far behind."""

    heard_s: float = -math.inf
    lag_s: float = 0.0
    camera_offset_s: float = math.nan
    """From the camera's clock to the moment at which a prompt frame arrives."""


class StreamClock:
    """One connection. The promptest frame so far is taken to be on time, and the rest as late."""

    def __init__(self, max_lag_s: float, memory: Memory) -> None:
        self._max_lag_s = max_lag_s
        self.memory = memory
        self.offset_s = math.inf
        """From a stamp to the moment at which its frame would have arrived without lag."""
        self.trusted = False
        """Whether the frames are fresh, so that `offset_s` may be used."""
        self._anchored = False
        self._newest_s = -math.inf
        self._offsets: deque[tuple[float, float]] = deque()
        self._opened_s = self._prompt_s = self._late_s = self._arrival_s = math.nan

    @property
    def worth_reopening(self) -> bool:
        """A new connection has empty queues, but only the camera's clock can show that."""
        behind = self._anchored and self._arrival_s - self._prompt_s > _REOPEN_S
        return behind and not math.isnan(self.memory.camera_offset_s)

    def hear(self, stamp_s: float, arrival_s: float, camera_s: float | None) -> None:
        """`camera_s` is the frame's time on the camera's clock, once a report has given that."""
        if math.isnan(self._opened_s):
            self._opened_s = self._prompt_s = self._late_s = self._arrival_s = arrival_s
            if not 0 <= arrival_s - self.memory.heard_s < FORGET_S:
                self.memory = Memory()
        passed_s, self._arrival_s = arrival_s - self._arrival_s, arrival_s
        if self._anchored and self._leaps(stamp_s, arrival_s):
            self.offset_s, self._newest_s = arrival_s - stamp_s - self.memory.lag_s, stamp_s
            self._offsets.clear()
        self._newest_s = max(self._newest_s, stamp_s)
        delay_s = arrival_s - self._newest_s
        # Drift is forgiven only while there is no lag to be worn away by it.
        self.offset_s = min(self.offset_s + _DRIFT * passed_s * self.trusted, delay_s)
        steady = self._steady(arrival_s)
        if not (self._anchored or (steady and self._anchor(stamp_s, camera_s))):
            self.memory = self.memory._replace(heard_s=arrival_s)
            return
        lag_s = delay_s - self.offset_s
        # Harder to win than to keep, so that a stream on the limit gives one steady answer.
        if lag_s <= self._max_lag_s / (1 if self.trusted else 2):
            self._prompt_s = arrival_s
        else:
            self._late_s = arrival_s
        if self.trusted:
            self.trusted = steady and arrival_s - self._prompt_s < _BEHIND_S
        else:
            self.trusted = steady and arrival_s - self._late_s >= _SETTLE_S / 2
        camera_offset_s = math.nan if camera_s is None else stamp_s + self.offset_s - camera_s
        self.memory = Memory(arrival_s, lag_s, camera_offset_s)

    def _leaps(self, stamp_s: float, arrival_s: float) -> bool:
        """Stamps that start again, or that no frame could have reached yet, are a new count."""
        early_s = stamp_s + self.offset_s - arrival_s
        return stamp_s < self._newest_s - REORDER_S or early_s > REORDER_S

    def _steady(self, arrival_s: float) -> bool:
        """While frames come ever earlier a queue is draining, and they are older than they look."""
        offsets = self._offsets
        offsets.append((arrival_s, self.offset_s))
        while len(offsets) > 1 and arrival_s - offsets[1][0] >= _SETTLE_S:
            offsets.popleft()
        since_s, before_s = offsets[0]
        if self.trusted:
            return before_s - self.offset_s <= self._max_lag_s
        return arrival_s - since_s >= _SETTLE_S and before_s - self.offset_s <= _JITTER_S

    def _anchor(self, stamp_s: float, camera_s: float | None) -> bool:
        """Carry the lag over from the last connection. False while a report is awaited."""
        _, lag_s, camera_offset_s = self.memory
        lag_s = lag_s if lag_s > self._max_lag_s else 0.0
        if not math.isnan(camera_offset_s):
            if camera_s is None and self._arrival_s - self._opened_s < FORGET_S:
                return False
            if camera_s is not None:
                shown_s = stamp_s + self.offset_s - camera_s - camera_offset_s
                # No queue is that long, so the camera's clock was set.
                lag_s = max(shown_s, 0.0) if -REORDER_S < shown_s < FORGET_S else lag_s
        self.offset_s -= lag_s
        self._offsets = deque([(self._arrival_s - _SETTLE_S, self.offset_s)])
        self._anchored, self._prompt_s = True, self._arrival_s
        return True
