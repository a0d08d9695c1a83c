"""What is recorded, and when. The loop calls this, and it only hands references to the writer."""

from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seamwatch.config.schema import Recorder as Settings
from seamwatch.recorder.decision_log import DecisionLog
from seamwatch.recorder.thumbnails import Chooser, Taken
from seamwatch.recorder.writer import Moment, Writer
from seamwatch_bridge.codes import Material, Reason, State
from seamwatch_bridge.decision import Decision
from seamwatch_bridge.plc_inputs import PlcInputs
from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import Rules

if TYPE_CHECKING:
    from seamwatch.clips import Trigger
    from seamwatch.deciding.judge import Verdict

MOST_FOOTAGE_BYTES = 64 * 10**6
_LOG_EVERY_S = 10.0
_MOST_LINES = 500
_DOUBTS = (Reason.TOO_UNCERTAIN, Reason.RECALIBRATE, Reason.REFERENCE_HIDDEN)


@dataclass
class _Event:
    trigger: Trigger
    reason: Reason
    at_s: float
    due_s: float
    bytes_since: int = 0


class Recorder:
    """Footage waits in memory, uncompressed, so that an uneventful pass costs no processor time."""

    def __init__(self, settings: Settings, previous: Recorder | None = None) -> None:
        self.settings = settings
        self._writer: Writer = Writer(settings, previous._writer if previous else None)
        self._footage: deque[Moment] = deque()
        self._footage_bytes = 0
        self._has_news = False
        self._log = DecisionLog()
        self._log_due_s = 0.0
        self._chooser, self._thumbnails = Chooser(keeps_doubt=True), list[Taken]()
        self._events: dict[str, _Event] = {}
        self._saved_s: dict[str, float] = {}
        self._cause: str | None = None

    def health(self) -> dict[str, Any]:
        counts, problem = vars(self._writer.health), self._writer.get_problem()
        return {"folder": str(self.settings.folder), **counts, "problem": problem}

    def add(
        self,
        decision: Decision,
        verdict: Verdict | None,
        told: Status,
        inputs: PlcInputs,
        rules: Rules,
        now_s: float,
    ) -> None:
        line = self._log.decided(decision, verdict, told, inputs.position_cm, rules, now_s)
        if line and verdict and decision.captured_s and decision.reason is not Reason.FROZEN:
            self._keep(Moment(decision.captured_s, verdict, inputs, line))
            if taken := self._chooser.take(verdict, told.reason, inputs):
                self._thumbnails.append(taken)

    def watch(
        self, told: Status, now_s: float, shearer_cm: float | None, *, requested: bool
    ) -> None:
        """Call at every turn of the loop, with or without a frame."""
        settings = self.settings
        self._log.watch(told, shearer_cm, now_s)
        if requested and "request" not in self._events:
            # Requests that come thick and fast share clips, which still cover every moment.
            covered_s = self._saved_s.get("request", 0) + max(settings.before_s, 1)
            due_s = max(now_s + settings.after_s, covered_s)
            self._events["request"] = _Event("request", told.reason, now_s, due_s)
        trigger = _trigger(told)
        cause = told.reason.name if trigger == "fault" else trigger
        if trigger and cause and cause != self._cause and cause not in self._events:
            saved_s = self._saved_s.get(cause)
            if saved_s is None or now_s - saved_s >= settings.quiet_s:
                self._events[cause] = _Event(trigger, told.reason, now_s, now_s + settings.after_s)
        self._cause = cause
        for name, event in list(self._events.items()):
            # Large frames would otherwise push the event itself out of memory.
            due = now_s >= event.due_s or event.bytes_since > MOST_FOOTAGE_BYTES / 3
            if due and self._save(self._events.pop(name)):
                self._saved_s[name] = self._log_due_s = now_s
        if now_s >= self._log_due_s or len(self._log.lines) >= _MOST_LINES:
            self._log_due_s = now_s + _LOG_EVERY_S
            self._write_log()

    def close(self, seconds: float = 0.0) -> None:
        """Save what is pending, and wait this long for the disk."""
        while self._events:
            self._save(self._events.popitem()[1])
        self._write_log()
        self._writer.close(seconds)

    def _keep(self, moment: Moment) -> None:
        size = moment.verdict.image.size
        self._footage.append(moment)
        self._has_news = True
        self._footage_bytes += size
        for event in self._events.values():
            event.bytes_since += size
        since_s = min([moment.captured_s, *(event.at_s for event in self._events.values())])
        while self._footage[0] is not moment and (
            self._footage_bytes > MOST_FOOTAGE_BYTES
            or self._footage[0].captured_s < since_s - self.settings.before_s
        ):
            self._footage_bytes -= self._footage.popleft().verdict.image.size

    def _save(self, event: _Event) -> bool:
        """One fault often brings another, and then there is nothing new to show."""
        wanted = bool(self._footage) and (self._has_news or event.trigger == "request")
        if wanted:
            self._has_news = False
            # One clip has one camera and one model: those of the event.
            before = (old for old in reversed(self._footage) if old.captured_s <= event.at_s)
            origin = next(before, self._footage[0]).origin
            moments = [moment for moment in self._footage if moment.origin == origin]
            self._writer.save_clip(event.trigger, event.reason, moments)
        return wanted

    def _write_log(self) -> None:
        if self._log.lines:
            self._writer.append_log(self._log.lines)
            self._log.lines = []
        if self._thumbnails:
            self._writer.append_thumbnails(self._thumbnails)
            self._thumbnails = []


def _trigger(told: Status) -> Trigger | None:
    if told.state is State.FAULT:
        return None if told.reason is Reason.STOPPED else "fault"
    undecided = told.material is Material.UNKNOWN and told.reason is Reason.NO_CONTACT
    return "doubt" if told.state is State.BLIND or told.reason in _DOUBTS or undecided else None
