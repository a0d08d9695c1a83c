"""The USB camera's source, on a stand-in for OpenCV's capture and for the driver."""

import os
import struct
import time

import cv2
import numpy as np
import pytest

from seamwatch.cameras import v4l2
from seamwatch.cameras.messages import CameraError
from seamwatch.config import Camera


class FakeCapture:
    """Like OpenCV's, it refuses a control that the camera lacks, and reads it as -1."""

    def __init__(self):
        self.controls = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_EXPOSURE: 100}
        self.controls |= {cv2.CAP_PROP_FPS: 30, cv2.CAP_PROP_POS_MSEC: 0}
        self.read_only_controls = set()

    def isOpened(self):
        return True

    def release(self):
        self.controls.clear()

    def set(self, key, value):
        inactive = key == cv2.CAP_PROP_FOCUS and self.controls.get(cv2.CAP_PROP_AUTOFOCUS)
        if key not in self.controls or key in self.read_only_controls or inactive:
            return False
        self.controls[key] = value
        return True

    def get(self, key):
        return self.controls.get(key, -1)

    def read(self):
        self.controls_at_read = dict(self.controls)
        return True, np.zeros((48, 64, 3), np.uint8)


@pytest.fixture
def device(monkeypatch):
    capture = FakeCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    return capture


def capture_frame(**settings):
    return next(v4l2.pictures(Camera(source=os.devnull, **settings)))


@pytest.mark.parametrize(("queued_s", "age_s"), [(0.7, 0.7), (None, 0.2), (-9, 0.2)])
def test_a_frame_is_as_old_as_its_timestamp_or_a_full_queue(monkeypatch, device, queued_s, age_s):
    device.controls[cv2.CAP_PROP_POS_MSEC] = (5000 - queued_s) * 1000 if queued_s else 0
    monkeypatch.setattr(time, "monotonic", lambda: 5000.0)
    assert capture_frame(exposure_ms=20).captured_s == pytest.approx(5000 - age_s)
    assert device.controls_at_read[cv2.CAP_PROP_EXPOSURE] == 200


@pytest.mark.parametrize(("position", "expected_position"), [(None, 30), (0, 0), (85, 85)])
def test_autofocus_is_switched_off(device, position, expected_position):
    device.controls |= {cv2.CAP_PROP_AUTOFOCUS: 1, cv2.CAP_PROP_FOCUS: 30}
    capture_frame(focus_position=position)
    assert device.controls_at_read[cv2.CAP_PROP_AUTOFOCUS] == 0
    assert device.controls_at_read[cv2.CAP_PROP_FOCUS] == expected_position


def test_a_focus_that_cannot_be_fixed_is_refused(device):
    with pytest.raises(CameraError, match="refuses focus_position = 85"):
        capture_frame(focus_position=85)
    device.controls[cv2.CAP_PROP_AUTOFOCUS] = 1
    device.read_only_controls.add(cv2.CAP_PROP_AUTOFOCUS)
    with pytest.raises(CameraError, match="autofocus cannot be switched off"):
        capture_frame()


def test_a_driver_that_may_pass_on_damaged_frames_is_refused(monkeypatch, tmp_path, device):
    def ioctl(descriptor, request, buffer):
        if isinstance(buffer, bytearray):
            buffer[:80] = struct.pack("16s32s32s", b"uvcvideo", b"C270", b"usb-1.2")

    monkeypatch.setattr(v4l2.fcntl, "ioctl", ioctl)
    monkeypatch.setattr(v4l2, "_NODROP_PATH", nodrop_path := tmp_path / "nodrop")
    with pytest.raises(CameraError, match=r"nodrop cannot be read \(No such file"):
        capture_frame()
    nodrop_path.write_text("1\n")
    with pytest.raises(CameraError, match="passes on damaged frames"):
        capture_frame()
    nodrop_path.write_text("0\n")
    assert capture_frame().identity == "C270 on usb-1.2"
