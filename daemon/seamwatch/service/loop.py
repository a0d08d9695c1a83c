"""The decision loop. It alone beats the heartbeat and pings the watchdog."""

import queue
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seamwatch.cameras.feed import Feed
from seamwatch.cameras.messages import Frame
from seamwatch.config import Config, SourceKind
from seamwatch.fault import Fault
from seamwatch.recorder.recorder import Recorder
from seamwatch.service.journal import ChangeLog, log
from seamwatch.service.systemd import Notifier
from seamwatch.service.totals import Totals
from seamwatch_bridge.codes import Flag, Reason, State
from seamwatch_bridge.decision import Decision
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.registers import Status
from seamwatch_bridge.supervision import find_essential_problem

if TYPE_CHECKING:
    from seamwatch.deciding.judge import Judge, Verdict

TURN_S = 0.05
_RESTART_FROZEN_S = 10.0
_LAST_WRITES_S = 3.0


@dataclass(frozen=True)
class Change:
    """Settings that were found good, on their way to the loop."""

    judge: Judge
    in_force: threading.Event = field(default_factory=threading.Event)
    """Set once the PLC can read the new id."""


@dataclass(frozen=True)
class Timing:
    decided_s: float
    compute_s: float
    latency_s: float
    """From capture to the registers."""
    judged: bool
    """A frame that only passes through, as with no model, takes no time."""


class DecisionLoop:
    """Other threads may read its attributes, each of which is replaced whole."""

    def __init__(self, config: Config, exchange: Exchange) -> None:
        self.config = config
        self.changes: queue.SimpleQueue[Change] = queue.SimpleQueue()
        self.judge: Judge | None = None
        self.verdict: Verdict | None = None
        self.fault: Fault | None = None
        self.recorder: Recorder | None = None
        self.timings: deque[Timing] = deque(maxlen=1000)
        self.decided = 0
        self.turned_s = time.monotonic()
        self.totals = Totals(self.turned_s)
        self._exchange = exchange
        self._notifier = Notifier(self.turned_s)
        self._change_log = ChangeLog()
        self._decision = Decision()
        self._awaited: list[threading.Event] = []
        self._restarted_s = 0.0
        self._last_failure = ""
        self._open_camera()

    def turn(self) -> None:
        self._take_up_changes()
        frame = self.feed.take(TURN_S)
        if thread_problem := find_essential_problem():
            self._fail(Fault(Reason.INTERNAL_ERROR, f"{thread_problem} It is being restarted."))
        elif self.judge and frame:
            self._decide(self.judge, frame)
        elif self.judge and (fault := self._why_no_frame(self.judge)):
            self._fail(fault)
        self._exchange.beat()
        self.turned_s = now_s = time.monotonic()
        # If restarting that thread does not help, the watchdog restarts the whole daemon.
        if not thread_problem:
            self._notifier.ping(now_s, ready=self.judge is not None)
        told = self.told()
        position_cm = self._exchange.inputs_at(now_s).position_cm
        self.totals.add(told, position_cm, now_s)
        problem = self.fault.message if self.fault else None
        if line := self._change_log.note(told, problem, now_s):
            self._notifier.send(f"STATUS={line}")
        requested = self._exchange.take_clip_request()
        if self.recorder:
            self.recorder.watch(told, now_s, position_cm, requested=requested)

    def told(self) -> Status:
        """Block 0 as the PLC gets it now."""
        return self._exchange.status(pushed=self.config.modbus.client is not None)

    def stop(self) -> None:
        self._notifier.send("STOPPING=1")
        self.feed.stop()
        if self.recorder:
            self.recorder.watch(self.told(), time.monotonic(), None, requested=False)
            self.recorder.close(_LAST_WRITES_S)

    def _decide(self, judge: Judge, frame: Frame) -> None:
        began_s = time.monotonic()
        inputs = self._exchange.inputs_at(frame.captured_s)
        try:
            verdict = judge.judge(frame, self.decided + 1, inputs)
        except Exception as error:
            if repr(error) != self._last_failure:
                self._last_failure = repr(error)
                log.exception("A frame could not be judged")
            judge.forget()
            self._fail(Fault(Reason.INTERNAL_ERROR, f"{error!r}. Report it, with a clip."))
            return
        if verdict is self.verdict:
            return
        self.verdict, self.decided = verdict, verdict.decision.frame
        self._publish(verdict.decision, verdict.fault, verdict)
        if verdict.dead_since_s is not None:
            self._exchange.retract(verdict.dead_since_s)
        now_s = time.monotonic()
        judged = verdict.reading is not None
        self.timings.append(Timing(now_s, now_s - began_s, now_s - frame.captured_s, judged))
        if verdict.decision.reason is Reason.FROZEN:
            self._restart_frozen(verdict.fault, now_s)

    def _why_no_frame(self, judge: Judge) -> Fault | None:
        if fault := judge.setup.fault or self.feed.fault:
            return fault
        feed = self.feed
        patience_s = max(feed.max_age_s, 2 / feed.camera.fps)
        if feed.arrived_s and time.monotonic() - feed.arrived_s > patience_s:
            stopped = "has stopped giving frames. Check the camera and its cable"
            return Fault(Reason.NO_FRAMES, f"{self.feed.camera.name}: {stopped}.")
        return None

    def _fail(self, fault: Fault) -> None:
        decision = self._blank(State.FAULT, fault.reason)
        if (decision, fault) != (self._decision, self.fault):
            self._publish(decision, fault)
        self._confirm()

    def _blank(self, state: State, reason: Reason) -> Decision:
        recorded = self.feed.camera.kind is SourceKind.RECORDING
        return Decision(
            state,
            reason,
            self.decided,
            self._decision.captured_s,
            flags=Flag.RECORDING if recorded else Flag.NONE,
            model_id=self.judge.setup.id if self.judge else 0,
        )

    def _publish(
        self, decision: Decision, fault: Fault | None, verdict: Verdict | None = None
    ) -> None:
        self._decision, self.fault = decision, fault
        inputs = self._exchange.publish(decision)
        if self.recorder and self.judge:
            rules = self.judge.setup.rules
            self.recorder.add(decision, verdict, self.told(), inputs, rules, time.monotonic())
        self._confirm()

    def _confirm(self) -> None:
        while self._awaited:
            self._awaited.pop().set()

    def _restart_frozen(self, fault: Fault | None, now_s: float) -> None:
        live = self.feed.camera.kind is not SourceKind.RECORDING
        if live and now_s - self._restarted_s > _RESTART_FROZEN_S:
            self._restarted_s = now_s
            self.feed.restart(fault)

    def _take_up_changes(self) -> None:
        if self.changes.empty():
            return
        change, old = self.changes.get(), self.judge
        setup = change.judge.setup
        self.config = setup.config
        self._arrange_recorder()
        if old and old.setup.decides_like(setup):
            # Its mosaic and pose, and its suspicions of the lens and the face, still hold.
            old.setup = setup
        else:
            self.judge = change.judge
        if (setup.config.camera, setup.max_age_s) != (self.feed.camera, self.feed.max_age_s):
            self.feed.stop(seconds=0.1)
            self._open_camera()
        self.feed.release()
        same_datum = old and old.setup.geometry == setup.geometry
        if not same_datum:
            self._publish(self._blank(State.STARTING, Reason.STARTING), None)
            self._exchange.forget_profile()
        self._exchange.configure(setup.rules)
        if self._decision.model_id == setup.id:
            change.in_force.set()
        else:
            self._awaited.append(change.in_force)

    def _arrange_recorder(self) -> None:
        settings, old = self.config.recorder, self.recorder
        if not (old and old.settings == settings):
            if old:
                old.close()
            self.recorder = Recorder(settings, old) if settings.enabled else None

    def _open_camera(self) -> None:
        camera = self.config.require_camera()
        # A recording waits for the model, or a short one would be over before it is judged.
        # So does a Pi camera, whose thread would otherwise import OpenCV at once with the loader.
        held = camera.kind in (SourceKind.RECORDING, SourceKind.PICAMERA)
        self.feed = Feed(camera, self.config.limits.max_age_ms / 1000, held=held)
        self.verdict = None
        self._publish(self._blank(State.STARTING, Reason.STARTING), None)
