"""One cut's height, as `plc/SeamwatchCut.st` sets it. `plc/acceptance_cut.csv` holds both to it."""

from enum import IntEnum

from seamwatch_bridge.codes import Flag
from seamwatch_bridge.controller import Heartbeat
from seamwatch_bridge.registers import UNKNOWN
from seamwatch_bridge.steering import TARGETS, Targets

_SAME_PLACE_CM = 50
_LONGEST_SCAN_MS = 500


class Follows(IntEnum):
    MEMORY = 0
    CORRECTION = 1
    TARGET = 2


class CutController:
    def __init__(
        self, side: str, bench: bool = False, max_offset_mm: int = 50, rate_mm_s: int = 50
    ) -> None:
        self._side, self._bench = side, bench
        self._max_offset_mm, self._rate_mm_s = max_offset_mm, rate_mm_s
        self._block = Targets(map_version=0)
        self._heartbeat = Heartbeat()
        self._offset_um = 0
        self.trusted = False
        """Whether the daemon is alive and looks at a real face, so that corrections may be read."""
        self.follows = Follows.MEMORY

    def take(self, block: Targets | None, now_s: float) -> None:
        """After a failed poll pass None: as in a PLC, the last block then stays in place."""
        self._block = block = block or self._block
        alive = self._heartbeat.is_alive(block, round(now_s * 1000))
        self.trusted = alive and (self._bench or Flag.RECORDING not in block.flags)

    def scan(
        self,
        scan_ms: int,
        drum: int,
        place: tuple[int, int],
        remembered_mm: int,
        correction_mm: int | None,
    ) -> int:
        """The height for the centre of `drum`. `place` is what the PLC writes to 101 and 107."""
        if (target_mm := self._target(drum, *place)) is not None:
            self.follows, wanted_mm = Follows.TARGET, target_mm - remembered_mm
        elif correction_mm is not None:
            self.follows, wanted_mm = Follows.CORRECTION, correction_mm
        else:
            self.follows, wanted_mm = Follows.MEMORY, 0
        wanted_um = 1000 * _within(wanted_mm, self._max_offset_mm)
        reach_um = self._rate_mm_s * min(max(scan_ms, 0), _LONGEST_SCAN_MS)
        self._offset_um += _within(wanted_um - self._offset_um, reach_um)
        return remembered_mm + int(self._offset_um / 1000)

    def _target(self, drum: int, position_cm: int, pass_number: int) -> int | None:
        block = self._block
        if not self.trusted or (self._side, drum) not in TARGETS or block.position_cm is None:
            return None
        here = abs(block.position_cm - position_cm) <= _SAME_PLACE_CM and position_cm != UNKNOWN
        if not here or block.pass_number != pass_number:
            return None
        return block.advice[TARGETS.index((self._side, drum))].mm


def _within(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)
