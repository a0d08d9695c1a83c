"""The daemon's side of a camera: keeps a capture process alive, and holds its newest frame."""

import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from seamwatch.cameras import picamera, picamera_script
from seamwatch.cameras.lag_file import LagFile
from seamwatch.cameras.messages import STREAM_SILENCE_S, CameraError, Frame
from seamwatch.cameras.stream_clock import Memory
from seamwatch.config import Camera, SourceKind
from seamwatch.fault import Fault
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.supervision import SupervisedThread

FIRST_FRAME_S = 15.0
_NEXT_FRAME_S = 2.0
_EXIT_TIMEOUT_S = 1.0
_RESTART_DELAYS_S = (0.2, 0.5, 1.0, 2.0)


class Feed:
    """`held` starts the process but not the source, until `release`."""

    def __init__(self, camera: Camera, max_age_s: float, *, held: bool = False) -> None:
        self.camera = camera
        self.max_age_s = max_age_s
        self.received = 0
        self.dropped = 0
        self.restarts = 0
        self.arrived_s: float | None = None
        self._fault: Fault | None = None
        self._restarted_for: Fault | None = None
        self._failure_count = 0
        self._newest: Frame | None = None
        self._arrival = threading.Condition()
        self._released = threading.Event()
        self._connection: socket.socket | None = None
        self._thread = SupervisedThread("Camera supervisor", self._run_session, essential=True)
        if not held:
            self.release()
        self._thread.start()

    @property
    def fault(self) -> Fault | None:
        """What went wrong since the last frame."""
        problem = self._thread.problem
        return Fault(Reason.INTERNAL_ERROR, problem) if problem else self._fault

    def release(self) -> None:
        self._released.set()

    def take(self, seconds: float) -> Frame | None:
        """The newest frame that was not taken yet, waiting this long for one."""
        with self._arrival:
            if self._newest is None:
                self._arrival.wait(seconds)
            frame, self._newest = self._newest, None
        return frame

    def restart(self, fault: Fault | None = None) -> None:
        """`fault` stands until frames come again."""
        self._restarted_for = fault
        if connection := self._connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self, seconds: float = 2.0) -> None:
        self._thread.stopping.set()
        self.release()
        self.restart()
        self._thread.join(seconds)

    @cached_property
    def _lag_file(self) -> LagFile:
        return LagFile(self.camera)

    def _run_session(self) -> None:
        """Run one capture process to its end, and wait until the next may start."""
        frame_count = self.received
        try:
            self._run_process()
        except CameraError as error:
            self._accept(error.fault)
        if self._fault and self._fault.final:
            self._thread.stopping.set()
        self._failure_count = 0 if self.received > frame_count else self._failure_count + 1
        delay_s = _RESTART_DELAYS_S[min(self._failure_count, len(_RESTART_DELAYS_S) - 1)]
        if not self._thread.stopping.wait(delay_s):
            self.restarts += 1

    def _run_process(self) -> None:
        settings: object
        if self.camera.kind is SourceKind.PICAMERA:
            command = picamera.build_command(self.camera)
            settings = picamera.build_settings(self.camera)
        else:
            command = [sys.executable, "-P", "-m", "seamwatch.cameras.capture"]
            settings = self.camera, self.max_age_s, self._lag_file.memory
        connection, child_end = socket.socketpair()
        with connection:
            with child_end:
                process = subprocess.Popen(
                    command,
                    stdin=child_end.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            try:
                self._connection = connection
                self._released.wait()
                if not self._thread.stopping.is_set():
                    self._receive_frames(connection, settings, process)
            finally:
                process.kill()
                # One that is stuck in a driver is waited for, so that processes cannot pile up.
                process.wait()

    def _receive_frames(
        self, connection: socket.socket, settings: object, process: subprocess.Popen[bytes]
    ) -> None:
        message = None
        try:
            connection.sendall(pickle.dumps(settings, picamera_script.PICKLE_PROTOCOL))
            for message in self._iter_messages(connection, process.pid):
                self._accept(message)
        except TimeoutError:
            pass
        except ConnectionError, EOFError, pickle.UnpicklingError:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_TIMEOUT_S)
        cause, self._restarted_for = self._restarted_for, None
        if cause:
            self._accept(cause)
        elif not (isinstance(message, Fault) or self._thread.stopping.is_set()):
            self._accept(self._explain_disconnect(process))

    def _iter_messages(self, connection: socket.socket, process_id: int) -> Iterator[Frame | Fault]:
        """Ends, or raises TimeoutError, once a frame is overdue."""
        margin_s = 2 / self.camera.fps
        timeout_s = STREAM_SILENCE_S if self.camera.kind is SourceKind.RTSP else _NEXT_FRAME_S
        deadline_s = time.monotonic() + FIRST_FRAME_S + margin_s
        with connection.makefile("rb") as stream:
            while (remaining_s := deadline_s - time.monotonic()) > 0:
                connection.settimeout(remaining_s)
                message = pickle.load(stream)
                if isinstance(message, Memory):
                    self._lag_file.write(message)
                    continue
                if isinstance(message, dict):
                    message = picamera.decode_message(message, self.camera, process_id)
                yield message
                deadline_s = time.monotonic() + timeout_s + margin_s

    def _explain_disconnect(self, process: subprocess.Popen[bytes]) -> Fault:
        if process.returncode:
            return Fault(
                Reason.INTERNAL_ERROR,
                f"{self.camera.name}: the capture process exited with status {process.returncode}, "
                "and is being restarted. If this lasts, install seamwatch again.",
            )
        return Fault(
            Reason.NO_FRAMES,
            f"{self.camera.name}: gives no frames, so capture is being restarted. "
            "Check the camera and its cable.",
        )

    def _accept(self, message: Frame | Fault) -> None:
        with self._arrival:
            if isinstance(message, Fault):
                self._fault = message
            else:
                self.received += 1
                self.arrived_s = time.monotonic()
                self.dropped += self._newest is not None
                self._newest, self._fault = message, None
            self._thread.clear_problem()
            self._arrival.notify()
