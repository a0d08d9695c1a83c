"""A USB camera, or any other that Video4Linux drives."""

import fcntl
import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2

from seamwatch.cameras.devices import open_device
from seamwatch.cameras.messages import CameraError
from seamwatch.cameras.shaping import Capture, to_grey
from seamwatch.config import Camera
from seamwatch_bridge.codes import Reason

# From linux/videodev2.h and linux/v4l2-controls.h.
_QUERY_CAPABILITIES = 0x80685600
_SET_CONTROL = 0xC008561C
_POWER_LINE_FREQUENCY = 0x00980918
_POWER_LINE_CHOICES = {0: 0, 50: 1, 60: 2}
_MANUAL_EXPOSURE, _AUTOMATIC_EXPOSURE = 1, 3

_NODROP_PATH = Path("/sys/module/uvcvideo/parameters/nodrop")
_BUFFERS = 2
_OLDEST_BELIEVED_S = 3600


def pictures(camera: Camera) -> Iterator[Capture]:
    identity = _prepare(camera)
    video = _open(camera)
    try:
        queue_s = _BUFFERS / min(camera.fps, video.get(cv2.CAP_PROP_FPS) or camera.fps)
        while (image := video.read()[1]) is not None:
            # The driver's stamp is on our clock, and counts the time spent in its queue.
            stamp_s, now_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic()
            believed = stamp_s > 0 and 0 <= now_s - stamp_s < _OLDEST_BELIEVED_S
            captured_s = stamp_s if believed else now_s - queue_s
            yield Capture(to_grey(image), captured_s, identity=identity)
    finally:
        video.release()
    raise CameraError(Reason.NO_FRAMES, f"{camera.name}: gives no frames. Check the cable.")


def _prepare(camera: Camera) -> str:
    """Does what OpenCV cannot, and returns the camera's identity."""
    descriptor, about = open_device(Path(camera.source)), bytearray(104)
    with suppress(OSError):  # What is no camera is named when it is opened.
        fcntl.ioctl(descriptor, _QUERY_CAPABILITIES, about)
    with suppress(OSError):  # Not every camera has this control.
        choice = struct.pack("Ii", _POWER_LINE_FREQUENCY, _POWER_LINE_CHOICES[camera.mains_hz])
        fcntl.ioctl(descriptor, _SET_CONTROL, choice)
    os.close(descriptor)
    driver, model, socket = (
        text.rstrip(b"\0").decode(errors="replace") for text in struct.unpack("16s32s32s24x", about)
    )
    if driver == "uvcvideo":
        _require_frame_dropping(camera)
    # /dev/video0 is only a place in a list, while a by-id name follows its camera to any socket.
    return model if "/by-id/" in camera.source else f"{model} on {socket}"


def _require_frame_dropping(camera: Camera) -> None:
    """From Linux 6.14 uvcvideo passes damaged frames on with a flag, which OpenCV ignores."""
    try:
        if not int(_NODROP_PATH.read_text()):
            return
        problem = (
            "its driver passes on damaged frames. Run seamwatch's installer again, "
            f"or `echo 0 | sudo tee {_NODROP_PATH}`"
        )
    except OSError as error:
        problem = (
            f"its driver may pass on damaged frames, as {_NODROP_PATH} cannot be read "
            f"({error.strerror}). Use a kernel that has this parameter, or a Pi or network camera"
        )
    raise CameraError(Reason.NO_CAMERA, f"{camera.name}: {problem}.")


def _lock_focus(video: cv2.VideoCapture, camera: Camera) -> None:
    """Autofocus hunts in dust, and each change of focus also changes the image's scale."""
    video.set(cv2.CAP_PROP_AUTOFOCUS, 0)
    if video.get(cv2.CAP_PROP_AUTOFOCUS) > 0:
        raise CameraError(
            Reason.NO_CAMERA,
            f"{camera.name}: its autofocus cannot be switched off. Use another camera.",
        )
    position = camera.focus_position
    if position is not None and not video.set(cv2.CAP_PROP_FOCUS, position):
        raise CameraError(
            Reason.NO_CAMERA, f"{camera.name}: refuses focus_position = {position}. Remove it."
        )


def _open(camera: Camera) -> cv2.VideoCapture:
    video = cv2.VideoCapture(os.path.realpath(camera.source), cv2.CAP_V4L2)
    if not video.isOpened():
        raise CameraError(
            Reason.NO_CAMERA,
            f"{camera.name}: is no camera, or another program has it. "
            "See `v4l2-ctl --list-devices`.",
        )
    video.set(cv2.CAP_PROP_FRAME_WIDTH, camera.capture_size[0])
    video.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.capture_size[1])
    video.set(cv2.CAP_PROP_FPS, camera.fps)
    video.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
    _lock_focus(video, camera)
    if camera.exposure_ms is None:
        video.set(cv2.CAP_PROP_AUTO_EXPOSURE, _AUTOMATIC_EXPOSURE)
    elif not (
        video.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
        and video.set(cv2.CAP_PROP_EXPOSURE, round(camera.exposure_ms * 10))
    ):
        raise CameraError(
            Reason.NO_CAMERA, f"{camera.name}: refuses a fixed exposure. Remove exposure_ms."
        )
    return video
