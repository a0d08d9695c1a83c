"""Stands in for picamera2 in the capture process. `test_picamera.py` holds it to the real one.

A test steers it through `script.json` in the folder that FAKE_CAMERA names.
"""

import json
import os
import signal
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np

PADDING = 64
_MODES = [
    {"size": (640, 480), "bit_depth": 10, "fps": 206.65, "crop_limits": (1000, 752, 1280, 960)},
    {"size": (1640, 1232), "bit_depth": 10, "fps": 41.85, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (1920, 1080), "bit_depth": 10, "fps": 47.57, "crop_limits": (680, 692, 1920, 1080)},
    {"size": (3280, 2464), "bit_depth": 10, "fps": 21.19, "crop_limits": (0, 0, 3280, 2464)},
]
"""Those of a Camera Module 2, which a script gets with `"cropping": true`."""


def _folder():
    return Path(os.environ["FAKE_CAMERA"])


def _script():
    return json.loads((_folder() / "script.json").read_text())


def _note(call, **arguments):
    with (_folder() / "calls.jsonl").open("a") as calls:
        print(json.dumps({"call": call, **arguments}), file=calls)


if "FAKE_CAMERA" in os.environ and _script()["mode"] == "clash":
    raise ValueError(
        "numpy.dtype size changed, may indicate binary incompatibility. "
        "Expected 96 from C header, got 88 from PyObject"
    )


def hauled_frame(count, at_s=None):
    """Which of `count` frames a shearer is at, as it hauls to and fro at 10 frames a second."""
    return count - 1 - abs(int((at_s or time.monotonic()) * 10) % (2 * count - 2) - (count - 1))


def yuv420(grey):
    height, width = grey.shape
    planes = np.full((height * 3 // 2, width + PADDING), 128, np.uint8)
    planes[:height, :width] = grey
    return planes


class CompletedRequest:
    def __init__(self, camera, grey):
        self._camera, self._grey, self._stamp = camera, grey, time.monotonic_ns()

    def make_array(self, name):
        assert name == "main"
        if self._camera._config["colour_space"] == "sYCC":
            return yuv420(self._grey)
        return yuv420(np.rint(16 + self._grey * (219 / 255)))

    def get_metadata(self):
        return {"SensorTimestamp": self._stamp, "ExposureTime": 10_000}

    def release(self):
        self._camera._lent -= 1


class Picamera2:
    def __init__(self, camera_num=0):
        if camera_num or _script()["mode"] == "absent":
            raise RuntimeError(f"No camera number {camera_num} found")
        self._scene = np.load(_folder() / _script()["scene"], mmap_mode="r")
        self._noise = np.random.default_rng()
        self._lent = self._count = 0
        self._mode = self.sensor_modes[0]

    @staticmethod
    def global_camera_info():
        return [{"Id": _script().get("id", "/base/soc/i2c0mux/i2c@1/imx219@10"), "Num": 0}]

    @property
    def sensor_modes(self):
        return _MODES if _script().get("cropping") else _MODES[1::2]

    @property
    def camera_controls(self):
        names = "FrameDurationLimits ExposureTime AnalogueGain AeFlickerMode AeFlickerPeriod"
        names += " NoiseReductionMode"
        names += " AfMode LensPosition" * _script().get("motor", False)
        return dict.fromkeys(names.split()) | {"ScalerCrop": (0, self._mode["crop_limits"], 0)}

    def create_video_configuration(
        self, main=None, colour_space=None, buffer_count=6, controls=None, queue=True, sensor=None
    ):
        controls = {"NoiseReductionMode": 1} | controls
        rest = {"buffer_count": buffer_count, "controls": controls, "sensor": sensor}
        return {"main": main, "colour_space": colour_space or "SMPTE170M", **rest}

    def configure(self, camera_config=None):
        assert camera_config["main"]["format"] == "YUV420"
        assert set(camera_config["controls"]) <= set(self.camera_controls)
        _note("configure", **camera_config)
        self._config = camera_config
        size = (camera_config["sensor"] or {}).get("output_size", self.sensor_modes[0]["size"])
        (self._mode,) = (mode for mode in self.sensor_modes if mode["size"] == size)

    def camera_configuration(self):
        return {"main": {"size": self._scene.shape[:0:-1]}}

    def start(self):
        self._due = time.monotonic()

    def capture_request(self, wait=None):
        script = _script()
        if script["mode"] == "block":
            os.kill(os.getpid(), signal.SIGSTOP)
        if script["mode"] == "mute" or self._lent >= self._config["buffer_count"]:
            Future().result(timeout=wait)
        self._due = max(
            time.monotonic(), self._due + self._config["controls"]["FrameDurationLimits"][0] / 1e6
        )
        if script["mode"] == "hauling":
            self._due = int(self._due * 10) / 10 + 0.05
        time.sleep(max(0, self._due - time.monotonic()))
        self._lent += 1
        if script["mode"] == "frozen":
            return CompletedRequest(self, self._scene[0])
        self._count += script["mode"] != "parked"
        there_and_back = [*range(len(self._scene)), *range(len(self._scene) - 2, 0, -1)]
        grey = self._scene[there_and_back[self._count % len(there_and_back)]]
        if script["mode"] == "hauling":
            grey = self._scene[hauled_frame(len(self._scene))]
        grey = np.roll(grey, script.get("knock", 0), axis=0)
        return CompletedRequest(self, grey ^ self._noise.integers(0, 2, grey.shape, np.uint8))

    def cancel_all_and_flush(self):
        _note("cancel_all_and_flush")
