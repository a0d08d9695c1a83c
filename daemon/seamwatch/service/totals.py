"""Running totals of what the PLC was told, from which availability is worked out."""

from collections import defaultdict
from typing import Any

from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import CONTACTS

_STEP_CM = (10, 200)
"""Less is an encoder's jitter, and more is a jump."""


class Totals:
    """Only the loop adds to them."""

    def __init__(self, now_s: float) -> None:
        self._time_s, self._told = now_s, Status()
        self._position_cm: float | None = None
        self._seconds: dict[tuple[str, str], float] = defaultdict(float)
        self._valid_s = dict.fromkeys(CONTACTS, 0.0)
        self._valid_m = dict.fromkeys(CONTACTS, 0.0)
        self._travel_m = 0.0

    def add(self, told: Status, position_cm: float | None, now_s: float) -> None:
        last, passed_s = self._told, now_s - self._time_s
        self._told, self._time_s = told, now_s
        self._seconds[last.state.name.lower(), last.reason.name.lower()] += passed_s
        travel_m = self._travel(position_cm)
        self._travel_m += travel_m
        for contact in CONTACTS:
            if getattr(last, f"{contact}_mm") is not None:
                self._valid_s[contact] += passed_s
                self._valid_m[contact] += travel_m

    def as_dict(self) -> dict[str, Any]:
        return {
            "seconds": [[*key, seconds] for key, seconds in dict(self._seconds).items()],
            "valid_seconds": dict(self._valid_s),
            "meters": self._travel_m,
            "valid_meters": dict(self._valid_m),
        }

    def _travel(self, position_cm: float | None) -> float:
        if position_cm is None or self._position_cm is None:
            self._position_cm = position_cm
            return 0.0
        step_cm, (least, most) = abs(position_cm - self._position_cm), _STEP_CM
        if step_cm >= least:
            self._position_cm = position_cm
        return step_cm / 100 if least <= step_cm <= most else 0.0
