"""The capture process of a Raspberry Pi camera. `picamera.py` is the daemon's side of it.

It runs under the system's Python, 3.11 or later, for which apt builds libcamera's binding. So it
imports only the standard library and what python3-picamera2 installs, and nothing of seamwatch.

Standard input is a socket. One pickled dict of `Settings` arrives, and pickled dicts go back:
`pixels`, `size`, `captured_s`, `identity` and `widened` for a frame, or `error` and `detail`.
"""

import os
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

# Values of libcamera's AeFlickerMode, AfMode and NoiseReductionMode.
_FLICKER_MANUAL, _FOCUS_MANUAL, _NOISE_REDUCTION_OFF = 1, 0, 0
_FRAME_TIMEOUT_S = 1.5
PICKLE_PROTOCOL = 5


class Settings(NamedTuple):
    """Keys of the [camera] section."""

    source: str
    capture_size: tuple[int, int]
    fps: float
    exposure_ms: float | None
    gain: float | None
    focus_m: float
    mains_hz: int


def iter_messages(settings: Settings) -> Iterator[dict[str, Any]]:
    """Frames until the camera fails, and then one error."""
    stage = "import"
    try:
        from picamera2 import Picamera2

        stage = "open"
        index = int(settings.source.partition(":")[2])
        device = Picamera2(index)
        crop, widened = _configure_device(device, settings)
        identity = f"{Picamera2.global_camera_info()[index]['Id']}, crop {crop}"
        device.start()
        stage = "capture"
        while True:
            yield _capture_frame(device, settings) | {"identity": identity, "widened": widened}
    except Exception as error:
        yield {"error": stage, "detail": str(error) or type(error).__name__}


def _capture_frame(device: Any, settings: Settings) -> dict[str, Any]:
    try:
        request = device.capture_request(wait=_FRAME_TIMEOUT_S + 2 / settings.fps)
    except TimeoutError:
        device.cancel_all_and_flush()
        raise
    try:
        planes, metadata = request.make_array("main"), request.get_metadata()
    finally:
        request.release()
    width, height = device.camera_configuration()["main"]["size"]
    exposed_ns = metadata["SensorTimestamp"] - 1000 * metadata.get("ExposureTime", 0)
    # The first plane is the grey image, and its rows are padded.
    pixels = planes[:height, :width].tobytes()
    return {"pixels": pixels, "size": (width, height), "captured_s": exposed_ns / 1e9}


def _configure_device(device: Any, settings: Settings) -> tuple[tuple[int, ...], bool]:
    """Returns the sensor's crop, and whether that differs from picamera2's default."""
    import libcamera

    def configure_mode(**mode: Any) -> tuple[int, ...]:
        configuration = device.create_video_configuration(
            main={"format": "YUV420", "size": settings.capture_size},
            colour_space=libcamera.ColorSpace.Sycc(),  # The default range is only 16 to 235.
            controls=_build_controls(settings, device.camera_controls),
            buffer_count=4,
            queue=False,
            **mode,
        )
        device.configure(configuration)
        return tuple(device.camera_controls.get("ScalerCrop", (None, ()))[1])

    # By default picamera2 selects a small mode, which on most sensors is also cropped.
    modes = [mode for mode in device.sensor_modes if "crop_limits" in mode]
    crop = default_crop = configure_mode()
    if modes:
        mode = min(modes, key=lambda mode: _rank_mode(mode, settings))
        crop = configure_mode(sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]})
    return crop, crop != default_crop


def _rank_mode(mode: dict[str, Any], settings: Settings) -> tuple[int, ...]:
    """A sort key that puts the widest field of view first."""
    (width, height), (*_, crop_width, crop_height) = mode["size"], mode["crop_limits"]
    too_small = width < settings.capture_size[0] or height < settings.capture_size[1]
    too_slow = mode["fps"] < settings.fps
    return -crop_width * crop_height, too_small, too_slow, width, -mode["bit_depth"]


def _build_controls(settings: Settings, supported: dict[str, Any]) -> dict[str, Any]:
    frame_us = round(1e6 / settings.fps)
    controls: dict[str, Any] = {"FrameDurationLimits": (frame_us, frame_us)}
    if "NoiseReductionMode" in supported:
        # On a Pi 5 every other mode blends in earlier frames, which smears a moving face.
        controls["NoiseReductionMode"] = _NOISE_REDUCTION_OFF
    flicker_us = round(5e5 / settings.mains_hz) if settings.mains_hz else None
    if settings.exposure_ms:
        controls["ExposureTime"] = round(settings.exposure_ms * 1000)
    elif flicker_us and settings.gain:
        # libcamera avoids flicker by trading exposure for gain, so not with a fixed gain.
        controls["ExposureTime"] = flicker_us
    elif flicker_us and "AeFlickerPeriod" in supported:
        controls |= {"AeFlickerMode": _FLICKER_MANUAL, "AeFlickerPeriod": flicker_us}
    if "LensPosition" in supported:
        controls |= {"AfMode": _FOCUS_MANUAL, "LensPosition": 1 / settings.focus_m}
    if settings.gain:
        controls["AnalogueGain"] = float(settings.gain)
    return controls


def _exit_on_disconnect(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os._exit(0)


def serve_daemon(open_source: Callable[[Any], Iterator[object]]) -> None:
    """Send each message of `open_source(settings)`. `capture.py` runs its sources by this too."""
    connection = socket.socket(fileno=0)
    connection.setblocking(True)
    settings = pickle.load(connection.makefile("rb"))
    threading.Thread(target=_exit_on_disconnect, args=(connection,), daemon=True).start()
    for message in open_source(settings):
        connection.sendall(pickle.dumps(message, PICKLE_PROTOCOL))


if __name__ == "__main__":
    serve_daemon(lambda settings: iter_messages(Settings(**settings)))
