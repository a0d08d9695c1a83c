"""The Pi camera's source, and its fake held to the source code of the real picamera2.

That library only imports on a Pi, so its files are parsed instead.
"""

import ast
import inspect
import json
import shutil
import subprocess
import sys
import time
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from daemon.fakes import libcamera
from daemon.fakes import picamera2 as fake
from seamwatch.cameras import picamera, picamera_script
from seamwatch.cameras.messages import CameraError
from seamwatch.config import Camera
from seamwatch.geometry import CameraSignature


@pytest.fixture(scope="module")
def real():
    try:
        folder = metadata.distribution("picamera2").locate_file("picamera2")
    except metadata.PackageNotFoundError:
        pytest.skip("picamera2's source is absent: pip install --no-deps picamera2")
    text = "\n".join((folder / name).read_text() for name in ("picamera2.py", "request.py"))
    classes = [node for node in ast.parse(text).body if isinstance(node, ast.ClassDef)]
    methods = {
        (owner.name, node.name): node
        for owner in classes
        for node in owner.body
        if isinstance(node, ast.FunctionDef)
    }
    return SimpleNamespace(text=text, methods=methods)


@pytest.mark.parametrize("owner", [fake.Picamera2, fake.CompletedRequest])
def test_the_fake_offers_only_what_the_library_does(real, owner):
    for name, member in vars(owner).items():
        if name.startswith("_") and (name != "__init__" or owner is fake.CompletedRequest):
            continue
        theirs = real.methods[owner.__name__, name]
        is_property = "property" in map(ast.unparse, theirs.decorator_list)
        assert is_property == isinstance(member, property)
        ours = list(inspect.signature(member.fget if is_property else member).parameters)
        accepted = [argument.arg for argument in theirs.args.args]
        assert set(ours) <= set(accepted) and ours[:2] == accepted[: len(ours[:2])]


def test_the_fake_lays_out_planes_and_times_out_as_the_library_does(real):
    reshape = real.methods["Helpers", "_make_array_shared"]
    scope = {}
    exec(f"from __future__ import annotations\n{ast.unparse(reshape)}", scope)
    planes = fake.yuv420(np.random.default_rng(0).integers(0, 255, (48, 64), np.uint8))
    stream = {"format": "YUV420", "size": (64, 48), "stride": 64 + fake.PADDING}
    assert np.array_equal(scope[reshape.name](None, planes.ravel(), stream), planes)
    assert "get_result(timeout=timeout)" in ast.unparse(
        real.methods["Picamera2", "dispatch_functions"]
    )
    assert "NoiseReductionModeEnum.Fast" in ast.unparse(
        real.methods["Picamera2", "create_video_configuration"]
    )
    for used in ("libcamera.ColorSpace.Sycc()", 'cam_mode["crop_limits"]', "'output_size'"):
        assert used in real.text
    assert "md['SensorTimestamp'] - 1000 * md['ExposureTime']" in real.text


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    def start(script, **settings):
        np.save(tmp_path / "scene.npy", np.full((2, 48, 64), 250, np.uint8))
        script = {"mode": "frozen", "scene": "scene.npy", **script}
        (tmp_path / "script.json").write_text(json.dumps(script))
        camera = Camera(source="picamera:0", **settings)
        messages = picamera_script.iter_messages(
            picamera_script.Settings(**picamera.build_settings(camera))
        )
        return (picamera.decode_message(message, camera, 0) for message in messages)

    monkeypatch.setenv("FAKE_CAMERA", str(tmp_path))
    monkeypatch.setitem(sys.modules, "picamera2", fake)
    monkeypatch.setitem(sys.modules, "libcamera", libcamera)
    return start


def calls(folder):
    return [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("settings", "controls"),
    [
        ({"mains_hz": 60}, {"AeFlickerMode": 1, "AeFlickerPeriod": 8333}),
        ({"exposure_ms": 20, "gain": 4}, {"ExposureTime": 20000, "AnalogueGain": 4.0}),
        ({"gain": 4}, {"ExposureTime": 10000, "AnalogueGain": 4.0}),
        ({"mains_hz": 0}, {}),
    ],
)
def test_settings_reach_the_camera_and_every_request_is_released(
    tmp_path, pictures, settings, controls
):
    source = pictures({}, fps=50, **settings)
    for _ in range(6):
        picture = next(source)
        assert (picture.size, picture.pixels) == ((64, 48), bytes([250]) * 64 * 48)
        assert picture.captured_s < time.monotonic() - 0.01
    expected = {"FrameDurationLimits": [20000, 20000], "NoiseReductionMode": 0, **controls}
    assert calls(tmp_path)[-1]["controls"] == expected


def test_the_whole_sensor_is_used_and_a_focus_motor_is_held(tmp_path, pictures):
    picture = next(pictures({"cropping": True, "motor": True}, focus_m=2))
    configured = [call for call in calls(tmp_path) if call["call"] == "configure"][-1]
    assert configured["sensor"]["output_size"] == [1640, 1232]
    assert {"AfMode": 0, "LensPosition": 0.5}.items() <= configured["controls"].items()
    assert "imx219@10, crop (0, 0, 3280, 2464)" in picture.identity


@pytest.mark.parametrize("cropping", [False, True])
def test_a_geometry_from_an_older_version_holds_only_if_the_view_is_still_the_same(
    pictures, cropping
):
    old = CameraSignature(source="picamera:0", size=(64, 48), native_size=(64, 48))
    new = old.model_copy(update={"identity": next(pictures({"cropping": cropping})).identity})
    assert old.fits(new) != cropping and new.fits(new)


def test_frames_are_rotated_and_scaled(pictures):
    frame = next(pictures({}, rotation=90, size=(96, 128)))
    assert (frame.size, frame.native_size, len(frame.pixels)) == ((96, 128), (64, 48), 96 * 128)


def test_capture_runs_under_the_system_python_and_feeds_the_daemon(site):
    probe = [picamera.SYSTEM_PYTHON, "-c", "import numpy"]
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("the system's Python has no numpy: apt install python3-numpy")
    # With -E the daemon ignores PYTHONPATH, so only its child can import the fake libcamera.
    site.start([sys.executable, "-E", "-m", "seamwatch"]).until_right()
    (capture,) = psutil.Process(site.process.pid).children()
    assert capture.cmdline()[0] == picamera.SYSTEM_PYTHON
    site.stop()


def test_a_missing_system_python_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(picamera, "SYSTEM_PYTHON", str(tmp_path / "python3"))
    monkeypatch.setattr(picamera, "find_spec", lambda name: None)
    with pytest.raises(CameraError, match=r"python3 is missing.*apt install python3-picamera2"):
        picamera.build_command(Camera(source="picamera:0"))
