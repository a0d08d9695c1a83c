"""The log: changes, and not every frame."""

import logging
import math
import os
import queue
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler

from seamwatch_bridge.codes import Flag, Reason, State
from seamwatch_bridge.registers import Status
from seamwatch_bridge.supervision import SupervisedThread

log = logging.getLogger("seamwatch")

_PRIORITIES = {logging.ERROR: 3, logging.WARNING: 4}
_URGENT_GAP_S, _USUAL_GAP_S, _AGAIN_GAP_S = 1.0, 10.0, 60.0
_LASTING_FAULT_S, _LASTING_S = 1.0, 5.0
_FLUSH_TIMEOUT_S = 2.0
_ROUTINE = (
    Reason.NO_CONTACT, Reason.TOO_UNCERTAIN, Reason.ARM_TOO_FAST, Reason.THIN_ROCK,
    Reason.COAL_TO_EDGE, Reason.HIDDEN,
)  # fmt: skip


class _JournalFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"<{_PRIORITIES.get(record.levelno, 6)}>{record.getMessage()}"


class _Dropping(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """From a thread of its own, so that a stalled journal cannot stall a decision."""
    output = logging.StreamHandler(sys.stderr)
    timed = logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S")
    stream = os.fstat(sys.stderr.fileno())
    is_journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    output.setFormatter(_JournalFormat() if is_journal else timed)
    records: queue.Queue[logging.LogRecord | None] = queue.Queue(1000)

    def write_record() -> None:
        if record := records.get():
            output.handle(record)
        else:
            thread.stopping.set()

    thread, handler = SupervisedThread("Journal", write_record), _Dropping(records)
    for name in ("seamwatch", "seamwatch_bridge"):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.INFO)
    thread.start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            records.put_nowait(None)
            thread.join(_FLUSH_TIMEOUT_S)


def summary(told: Status, problem: str | None) -> str:
    """One line that stays the same through the ordinary ups and downs of a pass."""
    reason = Reason.NONE if told.reason in _ROUTINE else told.reason
    line = told.state.name.lower()
    if reason:
        line += f", reason {reason.value}: {problem or reason.meaning}"
    return f"{line} (wash the lens)" if Flag.WASH_LENS in told.flags else line


class ChangeLog:
    """Dust comes and goes many times a minute, so changes in quick succession are only counted."""

    def __init__(self) -> None:
        self._current = self._logged = ""
        self._changes = 0
        self._logged_s = self._line_since_s = self._state_since_s = -math.inf
        self._state = self._logged_state = State.STARTING
        self._was_urgent = True
        self._recent: dict[str, float] = {}

    def note(self, told: Status, problem: str | None, now_s: float) -> str | None:
        """Returns the line if it was logged."""
        line = summary(told, problem)
        if line != self._current:
            self._current, self._line_since_s = line, now_s
            self._changes += 1
        if told.state is not self._state:
            self._state, self._state_since_s = told.state, now_s
        if line == self._logged:
            return None
        urgent = told.state in (State.STARTING, State.FAULT)
        gap_s = _URGENT_GAP_S if urgent or self._was_urgent else _USUAL_GAP_S
        self._recent = {old: at for old, at in self._recent.items() if now_s - at < _AGAIN_GAP_S}
        if line in self._recent and self._changes > 1:
            gap_s = _AGAIN_GAP_S
        # A state has lasted even if its reasons took turns, as those of a lost camera do.
        since_s = self._line_since_s if told.state is self._logged_state else self._state_since_s
        of_a_fault = (told.state is State.FAULT) != (self._logged_state is State.FAULT)
        lasts = now_s - since_s >= (_LASTING_FAULT_S if of_a_fault else _LASTING_S)
        if now_s - self._logged_s < gap_s and not lasts:
            return None
        brief = f" [after {self._changes - 1} brief changes]" if self._changes > 2 else ""
        log.log(logging.ERROR if told.state is State.FAULT else logging.INFO, "%s%s", line, brief)
        self._recent[line] = self._logged_s = now_s
        self._logged, self._was_urgent, self._changes = line, urgent, 0
        self._logged_state = told.state
        return line
