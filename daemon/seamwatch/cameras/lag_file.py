"""Keeps a stream's lag from one capture process to the next, and over a restart of the daemon."""

import hashlib
import struct
from contextlib import suppress

from seamwatch.cameras.stream_clock import Memory
from seamwatch.config import Camera, SourceKind
from seamwatch.runtime_paths import is_ours, runtime_folder

_LAYOUT = struct.Struct("3d")


class LagFile:
    """In the runtime directory, which lasts as long as the monotonic clock. Else only in memory."""

    def __init__(self, camera: Camera) -> None:
        self.memory = Memory()
        self._path = None
        if camera.kind is not SourceKind.RTSP:
            return
        directory = runtime_folder()
        with suppress(OSError):
            directory.mkdir(0o700, exist_ok=True)
        if is_ours(directory):
            name = hashlib.sha256(camera.address.identity.encode()).hexdigest()[:16]
            self._path = directory / f"{name}.lag"
            with suppress(FileNotFoundError, struct.error):
                self.memory = Memory(*_LAYOUT.unpack(self._path.read_bytes()))

    def write(self, memory: Memory) -> None:
        self.memory = memory
        if self._path:
            # Never truncated, so that a kill at any moment leaves a whole record.
            with suppress(OSError):
                self._path.touch(0o600)
                with self._path.open("r+b") as file:
                    file.write(_LAYOUT.pack(*memory))
