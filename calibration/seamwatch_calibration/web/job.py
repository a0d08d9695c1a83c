"""Work that runs in the background, so that it outlives the tab that began it."""

import logging
import threading
from collections.abc import Callable

from seamwatch.errors import InputError
from seamwatch.vision.classify.recogniser import Progress
from seamwatch_calibration.site.texts import Refusal

_log = logging.getLogger(__name__)


class Job[Result]:
    def __init__(self) -> None:
        self._busy = threading.Lock()
        self.share = 0.0
        self.result: Result | None = None
        self.error: InputError | None = None

    @property
    def running(self) -> bool:
        return self._busy.locked()

    def start(self, work: Callable[[Progress], Result]) -> None:
        """A second tab joins the work that is already running."""
        if self._busy.acquire(blocking=False):
            self.share, self.result, self.error = 0.0, None, None
            threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self.result = work(lambda share: setattr(self, "share", share))
        except InputError as error:
            self.error = error
        except Exception:
            _log.exception("Work in the background failed")
            self.error = Refusal("internal")
        finally:
            self._busy.release()
