"""The capture process. Camera libraries can block for ever, and a process can be killed.

Its settings come over the socket that is its standard input, so no password shows in `ps`.
A Pi camera has a process of its own kind, `picamera_script.py`.
"""

import os
from collections.abc import Iterator

import cv2

from seamwatch.cameras import recording, rtsp, v4l2
from seamwatch.cameras.messages import CameraError, Frame
from seamwatch.cameras.picamera_script import serve_daemon
from seamwatch.cameras.shaping import Capture, create_frame
from seamwatch.cameras.stream_clock import Memory
from seamwatch.config import Camera, SourceKind
from seamwatch.fault import Fault
from seamwatch_bridge.codes import Reason


def _open_source(
    camera: Camera, max_age_s: float, memory: Memory
) -> Iterator[Capture | Fault | Memory]:
    if camera.kind is SourceKind.RTSP:
        return rtsp.pictures(camera, max_age_s, memory)
    return v4l2.pictures(camera) if camera.kind is SourceKind.V4L2 else recording.pictures(camera)


def iter_messages(
    camera: Camera, max_age_s: float, memory: Memory
) -> Iterator[Frame | Fault | Memory]:
    # Held here, so that the fault is sent before a source that may hang on closing is closed.
    source = _open_source(camera, max_age_s, memory)
    try:
        for item in source:
            yield create_frame(item, camera, os.getpid()) if isinstance(item, Capture) else item
    except CameraError as error:
        yield error.fault
    except Exception as error:
        # A library's own message may quote the URL.
        cause = type(error).__name__ if camera.kind is SourceKind.RTSP else repr(error)
        yield Fault(Reason.NO_CAMERA, f"{camera.name}: failed with {cause}. Check the camera.")


def main() -> None:
    cv2.setNumThreads(1)
    serve_daemon(lambda settings: iter_messages(*settings))


if __name__ == "__main__":
    main()
