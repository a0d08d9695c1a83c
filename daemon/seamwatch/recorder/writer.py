"""The thread that compresses and writes. If the disk is slow, recordings are lost, not time."""

import queue
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from seamwatch.config.schema import Recorder as Settings
from seamwatch.errors import InputError
from seamwatch.recorder.store import Store, log
from seamwatch.recorder.thumbnails import Taken
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.plc_inputs import PlcInputs
from seamwatch_bridge.supervision import SupervisedThread

if TYPE_CHECKING:
    from seamwatch.clips import Trigger
    from seamwatch.deciding.judge import Verdict

_JPEG_QUALITY = 97
_MOST_WAITING_JOBS = 16
_MOST_WAITING_CLIPS = 1
_MOST_JOBS_BEFORE_THUMBNAILS = 3
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")


@dataclass(frozen=True)
class Moment:
    captured_s: float
    verdict: Verdict
    inputs: PlcInputs
    line: dict[str, Any]

    @property
    def origin(self) -> object:
        return self.verdict.decision.model_id, self.verdict.signature, self.verdict.view


class _Job(NamedTuple):
    kind: Literal["clip", "log", "thumbnails"]
    run: Callable[[Store], None]


@dataclass
class Health:
    clips: int = 0
    lost: int = 0


class Writer:
    def __init__(self, settings: Settings, previous: Writer | None) -> None:
        self.health = Health()
        self._settings = settings
        self._previous = previous
        self._store: Store | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._failures: dict[str, tuple[_Job, str]] = {}
        """The last job of each kind if it failed, and why. It is retried until the next one."""
        self._clips_given = self._clips_done = 0
        self._thread = SupervisedThread(
            "Recorder", self._process_next_job, finalize=self._close_store
        )
        self._thread.start()

    def save_clip(self, trigger: Trigger, reason: Reason, moments: list[Moment]) -> None:
        """Each waiting clip holds its frames in memory. One more is let in for the PLC."""
        waiting = self._clips_given - self._clips_done
        if waiting >= _MOST_WAITING_CLIPS + (trigger == "request"):
            self.health.lost += 1
        else:
            self._clips_given += 1
            self._jobs.put(_Job("clip", _PendingClip(trigger, reason, moments).save))

    def append_log(self, lines: list[dict[str, Any]]) -> None:
        if self._jobs.qsize() >= _MOST_WAITING_JOBS:
            self.health.lost += 1
        else:
            # The clock may be set at any time, so each batch says how it stands to `time_s`.
            offset_s = round(time.time() - time.monotonic(), 3)
            clock = {"clock_offset_s": offset_s, "clock_synchronised": _SYNCHRONISED.exists()}
            lines = [{**lines[0], **clock}, *lines[1:]]
            self._jobs.put(_Job("log", lambda store: store.append_log(lines, _wall_clock())))

    def append_thumbnails(self, taken: list[Taken]) -> None:
        """Each holds a whole frame in memory while it waits."""

        def write(store: Store) -> None:
            store.append_thumbnails(b"".join(each.packed() for each in taken))

        if self._jobs.qsize() > _MOST_JOBS_BEFORE_THUMBNAILS:
            self.health.lost += 1
        else:
            self._jobs.put(_Job("thumbnails", write))

    def close(self, seconds: float) -> None:
        self._jobs.put(None)
        self._thread.join(seconds)

    def get_problem(self) -> str | None:
        problems = (problem for _, problem in list(self._failures.values()))
        return self._thread.problem or next(problems, None)

    def _process_next_job(self) -> None:
        if self._previous:
            self._previous._thread.join()
            self._previous = None
        if (job := self._jobs.get()) is None:
            self._thread.stopping.set()
            return
        try:
            previous_problem = self.get_problem()
            self.health.lost += job.kind in self._failures
            # The log may fit where a clip does not, so only a clip can show that clips work again.
            if self._try_job(job) and job.kind == "log":
                for failed_job, _ in list(self._failures.values()):
                    self._try_job(failed_job)
        finally:
            self._clips_done += job.kind == "clip"
        problem = self.get_problem()
        if problem and not previous_problem:
            log.warning("%s", problem)
        elif previous_problem and not problem:
            log.info("The recorder works again")

    def _try_job(self, job: _Job) -> bool:
        try:
            self._store = self._store or Store(self._settings)
            job.run(self._store)
        except InputError as error:
            problem = str(error)
        except OSError as error:
            problem = (
                f"{self._settings.folder}: cannot be written ({error.strerror}). "
                "Check the disk, or set another recorder.folder."
            )
        except Exception as error:
            problem = f"The recorder failed with {error!r}."
        else:
            self._failures.pop(job.kind, None)
            self.health.clips += job.kind == "clip"
            return True
        self._failures[job.kind] = job, problem
        return False

    def _close_store(self) -> None:
        if self._store:
            self._store.close()


@dataclass
class _PendingClip:
    """Compressed only once, so that a retry holds no frames and costs little."""

    trigger: Trigger
    reason: Reason
    moments: list[Moment]
    packed: tuple[str, bytes] | None = None

    def save(self, store: Store) -> None:
        if self.packed is None:
            self.packed, self.moments = self._pack(store), []
        store.save_clip(*self.packed)

    def _pack(self, store: Store) -> tuple[str, bytes]:
        """Returns the file's name and content."""
        from seamwatch.clips import ClipFrame, ClipIndex, pack_clip
        from seamwatch.images import encode

        moments = self.moments
        last = moments[-1].verdict
        index = ClipIndex(
            boot=store.boot,
            sequence=store.next_sequence(),
            trigger=self.trigger,
            reason=self.reason,
            model_id=last.decision.model_id,
            camera=last.signature.source,
            wall_clock=_wall_clock(),
            view=last.view,
            native_size=last.signature.native_size,
            identity=last.signature.identity,
            frames=[
                ClipFrame(captured_s=each.captured_s, plc=asdict(each.inputs), decision=each.line)
                for each in moments
            ],
        )
        jpegs = (encode(moment.verdict.image, ".jpg", _JPEG_QUALITY) for moment in moments)
        return index.file_name, pack_clip(index, jpegs)


def _wall_clock() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
