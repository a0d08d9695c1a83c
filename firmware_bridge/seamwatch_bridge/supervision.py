"""The one supervisor of long-lived threads, in the bridge and in the daemon."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger("seamwatch_bridge")


class SupervisedThread(threading.Thread):
    """Calls `step` repeatedly until it is stopped. No exception ends it.

    Args:
        step: One unit of work. Its return clears `problem`.
        interval_s: The delay after a step that returned.
        retry_s: The delay after a step that raised.
        expected_errors: Exceptions whose message is meant for users, and needs no traceback.
        essential: Whether the daemon is in a fault while this thread has a `problem`.
        finalize: Called once on this thread, after the last step.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], None],
        *,
        interval_s: float = 0.0,
        retry_s: float = 1.0,
        expected_errors: tuple[type[Exception], ...] = (),
        essential: bool = False,
        finalize: Callable[[], None] | None = None,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.essential = essential
        self.problem: str | None = None
        self.restart_count = 0
        """Of unexpected exceptions."""
        self.stopping = threading.Event()
        self._step, self._finalize = step, finalize
        self._interval_s, self._retry_s = interval_s, retry_s
        self._expected_errors = expected_errors

    def run(self) -> None:
        delay_s = 0.0
        while not self.stopping.is_set():
            try:
                if not self.stopping.wait(delay_s):
                    self._step()
                    self.clear_problem()
                    delay_s = self._interval_s
            except BaseException as error:
                self._record_failure(error)
                delay_s = self._retry_s
        try:
            if self._finalize:
                self._finalize()
        except Exception as error:
            self._record_failure(error)

    def stop(self, timeout_s: float) -> None:
        self.stopping.set()
        self.join(timeout_s)

    def clear_problem(self) -> None:
        """A step that runs for a long time calls this as soon as it works."""
        if self.problem:
            self.problem = None
            log.info("%s works again", self.name)

    def _record_failure(self, error: BaseException) -> None:
        previous_problem, expected = self.problem, isinstance(error, self._expected_errors)
        self.restart_count += not expected
        self.problem = str(error) if expected else f"{self.name} failed with {error!r}."
        # Only changes are logged, as a fault may last for months. Logging may fail too.
        with suppress(Exception):
            if self.problem != previous_problem:
                level = logging.WARNING if expected else logging.ERROR
                log.log(level, "%s", self.problem, exc_info=None if expected else error)


def list_supervised_threads() -> list[SupervisedThread]:
    """Those of this process that have started and have not been told to stop."""
    return [
        thread
        for thread in threading.enumerate()
        if isinstance(thread, SupervisedThread) and not thread.stopping.is_set()
    ]


def find_essential_problem() -> str | None:
    problems = (thread.problem for thread in list_supervised_threads() if thread.essential)
    return next(filter(None, problems), None)
