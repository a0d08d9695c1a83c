"""The shearer's travel, from whichever of position and speed the PLC writes."""

from seamwatch.vision.reading import Travel
from seamwatch_bridge.plc_inputs import LAPSE_S, PlcInputs


class Odometer:
    def __init__(self, *, on_arm: bool) -> None:
        self._on_arm = on_arm
        self._along_mm = 0.0
        self._last: tuple[float, float] | None = None

    def travel(self, inputs: PlcInputs, time_s: float) -> Travel | None:
        last, speed = self._last, inputs.speed_mm_s
        self._last = None if speed is None else (time_s, speed)
        if inputs.position_cm is not None:
            self._along_mm = 10.0 * inputs.position_cm
        elif speed is None:
            return None
        elif last and 0 < time_s - last[0] < LAPSE_S:
            self._along_mm += (speed + last[1]) / 2 * (time_s - last[0])
        if not self._on_arm:
            return Travel(self._along_mm)
        return None if inputs.arm_mm is None else Travel(self._along_mm, inputs.arm_mm)
