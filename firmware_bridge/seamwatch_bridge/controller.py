"""The PLC's duty, as `plc/SeamwatchGuard.st` does it. `plc/acceptance.csv` holds both to it."""

import math
from dataclasses import dataclass
from enum import IntEnum

from seamwatch_bridge.codes import Flag, State, Valid
from seamwatch_bridge.registers import MAP_VERSION, Status
from seamwatch_bridge.steering import Targets

HEARTBEAT_TIMEOUT_MS = 500


class Fallback(IntEnum):
    """Why the drums follow the remembered profile."""

    NONE = 0
    MAP_VERSION = 1
    HEARTBEAT = 2
    NOT_SEEING = 3
    TOO_OLD = 4
    RECORDING = 5
    NO_HEIGHT = 6


@dataclass(frozen=True)
class GuardOutput:
    fallback: Fallback
    roof_mm: int | None = None
    floor_mm: int | None = None

    def targets(self, remembered_roof_mm: float, remembered_floor_mm: float) -> tuple[float, float]:
        return (
            remembered_roof_mm if self.roof_mm is None else self.roof_mm,
            remembered_floor_mm if self.floor_mm is None else self.floor_mm,
        )


class Heartbeat:
    def __init__(self) -> None:
        self._last: int | None = None
        self._beat_ms = -math.inf

    def is_alive(self, block: Status | Targets, now_ms: int) -> bool:
        """The first block is no change: a dead daemon may have left it."""
        last, self._last = self._last, block.heartbeat if block.map_version == MAP_VERSION else None
        if self._last is None:
            self._beat_ms = -math.inf
        elif last not in (None, self._last):
            self._beat_ms = now_ms
        return now_ms - self._beat_ms < HEARTBEAT_TIMEOUT_MS


class Controller:
    def __init__(self, bench: bool = False, max_age_ms: int = 500) -> None:
        self._bench = bench
        self._max_age_ms = max_age_ms
        self._block = Status(map_version=0)
        self._heartbeat, self._refreshed_ms = Heartbeat(), -math.inf

    def scan(self, status: Status | None, now_s: float) -> GuardOutput:
        """After a failed poll pass None: as in a PLC, the last block then stays in place."""
        now_ms = round(now_s * 1000)
        last, block = self._block, status or self._block
        self._block = block
        alive = self._heartbeat.is_alive(block, now_ms)
        if block.map_version != MAP_VERSION:
            return GuardOutput(Fallback.MAP_VERSION)
        if (block.heartbeat, block.age_ms) != (last.heartbeat, last.age_ms):
            self._refreshed_ms = now_ms

        if not alive:
            return GuardOutput(Fallback.HEARTBEAT)
        if block.state != State.SEEING:
            return GuardOutput(Fallback.NOT_SEEING)
        if block.age_ms is None or block.age_ms + now_ms - self._refreshed_ms > self._max_age_ms:
            return GuardOutput(Fallback.TOO_OLD)
        if Flag.RECORDING in block.flags and not self._bench:
            return GuardOutput(Fallback.RECORDING)
        roof_mm = block.roof_mm if Valid.ROOF in block.valid else None
        floor_mm = block.floor_mm if Valid.FLOOR in block.valid else None
        neither = roof_mm is None and floor_mm is None
        return GuardOutput(Fallback.NO_HEIGHT if neither else Fallback.NONE, roof_mm, floor_mm)
