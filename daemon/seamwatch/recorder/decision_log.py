"""The lines of the decision log: what the PLC was told, and from when on."""

import math
from typing import TYPE_CHECKING, Any

from seamwatch.deciding.report import report
from seamwatch_bridge import validity
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.decision import Decision
from seamwatch_bridge.plc_inputs import PlcInputs
from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import Rules

if TYPE_CHECKING:
    from seamwatch.deciding.judge import Verdict

Line = dict[str, Any]
REPEAT_S = 1.0
"""A line comes at least this often, so a longer gap is a daemon that was not running."""


class DecisionLog:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        """Those not yet written."""
        self._decision, self._told, self._rules = Decision(), Status(), Rules()
        self._time_s = -math.inf
        self._shearer_cm: float | None = None

    def decided(
        self,
        decision: Decision,
        verdict: Verdict | None,
        told: Status,
        shearer_cm: float | None,
        rules: Rules,
        now_s: float,
    ) -> Line | None:
        """None if it is no news."""
        if decision == self._decision and self._time_s > -math.inf:
            return None
        self._note_lapse(now_s)
        self._decision, self._rules = decision, rules
        has_frame = verdict and decision.reason is not Reason.FROZEN
        self._shearer_cm = shearer_cm if has_frame else self._shearer_cm
        return self._add(verdict if has_frame else None, told, now_s)

    def watch(self, told: Status, shearer_cm: float | None, now_s: float) -> None:
        """The valid bits also change between decisions, with time and with the PLC's inputs."""
        self._note_lapse(now_s)
        self._shearer_cm = shearer_cm
        if _gist(told) != _gist(self._told) or now_s - self._time_s >= REPEAT_S:
            self._add(None, told, now_s)

    def _note_lapse(self, now_s: float) -> None:
        """At its own time, since a loop that was held up was not there to see it."""
        decision, rules = self._decision, self._rules
        if self._told.valid and decision.captured_s is not None:
            lapse_s = decision.captured_s + rules.max_age_ms / 1000 + 0.001
            if lapse_s < now_s:
                stale = validity.judge(decision, rules, lapse_s, PlcInputs(), PlcInputs())
                self._add(None, stale, max(lapse_s, self._time_s))

    def _add(self, verdict: Verdict | None, told: Status, now_s: float) -> Line:
        self._told, self._time_s = told, now_s
        captured_s = self._decision.captured_s if verdict else None
        line = {
            "frame": self._decision.frame,
            "time_s": round(now_s, 3),
            "captured_s": captured_s and round(captured_s, 3),
            "age_ms": told.age_ms,
            "model_id": told.model_id,
            "shearer_cm": self._shearer_cm,
            **report(verdict, told, self._rules),
        }
        self.lines.append(line)
        return line


def _gist(told: Status) -> object:
    return told.state, told.reason, told.valid, told.flags
