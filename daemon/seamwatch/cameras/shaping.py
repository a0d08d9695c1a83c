"""From a picture as it arrives to the one that is judged."""

import time
from dataclasses import dataclass

import cv2
import numpy as np

from seamwatch.cameras.messages import CameraError, Frame
from seamwatch.config import Camera
from seamwatch.vision.arrays import Array, Grey
from seamwatch_bridge.codes import Reason

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Capture:
    image: Grey
    captured_s: float
    shaped_from: tuple[int, int] | None = None
    """The camera's own size, where the picture is upright and at the working size already."""
    identity: str | None = None


def size_of(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def to_grey(image: Array) -> Grey:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image)


def shape(image: Grey, rotation: int = 0, size: tuple[int, int] | None = None) -> Grey:
    """Turn clockwise, then scale to (width, height)."""
    shaped: Array = cv2.rotate(image, _TURNS[rotation]) if rotation else image
    if size and size != size_of(shaped):
        shaped = cv2.resize(shaped, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(shaped)


def create_frame(capture: Capture, camera: Camera, process_id: int) -> Frame:
    """`process_id` is that of the capture process. Raises CameraError for a future timestamp."""
    image = shape(capture.image, *(() if capture.shaped_from else (camera.rotation, camera.size)))
    if capture.captured_s > time.monotonic() + 0.01:
        raise CameraError(
            Reason.BAD_FRAME,
            f"{camera.name}: gives its frames timestamps in the future, so their age is unknown. "
            "Update the camera's driver.",
        )
    return Frame(
        bytearray(image.data),
        size_of(image),
        capture.shaped_from or size_of(capture.image),
        capture.captured_s - (camera.latency_ms or 0) / 1000,
        opening=process_id,
        identity=capture.identity,
    )
