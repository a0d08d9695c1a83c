"""The real daemon, steering from a network camera. Age is judged by the camera's own clock."""

import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest

from daemon.fakes.picamera2 import hauled_frame
from daemon.fakes.rtsp_camera import rtsp_camera
from daemon.rig import HEIGHTS, height_mm, read_log
from seamwatch_bridge.codes import Flag, Reason, State
from seamwatch_calibration.simulator import Face, film
from support import free_port, need_tool, wait_for

pytestmark = pytest.mark.slow

COUNT, STEP_PX, DIP = 36, 5, 0.2
SHIELDS = {"camera_offset_cm": 0, "first_shield_cm": 3026, "shield_pitch_cm": 50, "shields": 2}


@pytest.fixture(scope="module")
def dipping():
    """A seam so steep that a picture 2 s old has another roof, filmed there and back."""
    face = Face(seed=3, length=900)
    shear = np.array([[1, 0, 0], [DIP, 1, -DIP * 410]])
    face._picture = cv2.warpAffine(face._picture, shear, (900, 480), borderMode=cv2.BORDER_REFLECT)
    face.roof = face.roof + DIP * (np.arange(900) - 410)
    shots = list(film(face, COUNT, STEP_PX))
    images = [shots[hauled_frame(COUNT, n / 10 + 0.05)].image for n in range(2 * COUNT - 2)]
    noise = np.random.default_rng(0).integers(0, 2, np.shape(images), np.uint8)
    return SimpleNamespace(images=images ^ noise, roofs=[height_mm(shot.roof) for shot in shots])


class Watch:
    """Every read is held to the camera's clock, and to the roof of the last half second."""

    def __init__(self, site, camera, dipping):
        self.site, self.camera, self.dipping = site, camera, dipping

    @classmethod
    def start(cls, site, camera, dipping, url):
        site.configure(bench=False, camera={"source": url, "latency_ms": 30})
        site.haul(5 * STEP_PX, COUNT)
        return cls(site.start(), camera, dipping)

    def check(self, told, asked_s):
        if told.valid:
            assert asked_s - self.camera.newest_s < 0.5
        if told.roof_mm is not None:
            moments = np.arange(asked_s - 0.5, time.monotonic(), 0.05)
            roofs = [self.dipping.roofs[hauled_frame(COUNT, at)] for at in moments]
            assert min(roofs) - 35 < told.roof_mm < max(roofs) + 35

    def reads(self, seconds):
        deadline_s, reads = time.monotonic() + seconds, []
        while (asked_s := time.monotonic()) < deadline_s:
            self.check(told := self.site.read(), asked_s)
            reads.append(told)
            time.sleep(0.02)
        return reads

    def until(self, condition):
        self.site.until(lambda _: True)
        wait_for(lambda: condition(self.reads(0.01)[0]), 60)

    def until_right(self):
        self.until(lambda told: told.roof_mm is not None)


@pytest.fixture
def steering(site, dipping):
    @contextmanager
    def start(codec="h264", **habits):
        with rtsp_camera(dipping.images, codec, **habits) as camera:
            yield camera, Watch.start(site, camera, dipping, camera.url)

    return start


@pytest.mark.parametrize(("codec", "reports"), [("h264", True), ("hevc", False)])
def test_a_stream_that_is_behind_stays_invalid_until_it_has_caught_up(
    site, steering, codec, reports
):
    with steering(codec, reports=reports) as (camera, watch):
        watch.until_right()
        camera.behind_s = 2.0
        watch.until(lambda told: told.reason is Reason.STREAM_LAGGING)
        camera.hang_up()
        wait_for(lambda: watch.reads(0.1) and camera.sessions > 1)
        watch.reads(4)
        site.stop()
        site.start()
        watch.until(lambda told: told.reason is Reason.STREAM_LAGGING)
        assert {told.reason for told in watch.reads(2)} == {Reason.STREAM_LAGGING}
        camera.behind_s = 0.0
        watch.until_right()


def test_a_full_queue_is_left_behind_and_the_log_says_what_the_plc_saw(site, steering):
    with steering("jpeg") as (camera, watch):
        watch.until_right()
        began_s, camera.queued_s, reads = time.monotonic(), 1.5, []
        while camera.sessions == 1 or not reads[-1][1].valid & HEIGHTS:
            reads += [(time.monotonic(), told) for told in watch.reads(0.01)]
            assert reads[-1][0] < began_s + 60
        reads += [(time.monotonic(), watch.reads(0.01)[0]) for _ in range(100)]
        site.stop()
    lines = list(read_log(site.folder / "recordings"))
    times = [line["time_s"] for line in lines]
    assert times == sorted(times) and lines[-1]["reason"] == "stopped"
    logged = [lines[np.searchsorted(times, at_s - 0.02) - 1] for at_s, _ in reads]
    seen = [told.reason.name.lower() for _, told in reads]
    agree = np.equal([line["reason"] for line in logged], seen)
    assert np.mean(agree) > 0.95 and "stale" in {line["reason"] for line in lines}
    assert {line["captured_s"] for line in lines if line["reason"] == "stream_lagging"} == {None}
    assert "reason 44" in site.log


def test_another_size_another_channel_and_a_dead_lamp_each_have_one_steady_reason(
    site, steering, dipping
):
    with steering() as (camera, watch):
        watch.until_right()
        seeing = camera.frames
        dark = np.random.default_rng(0).normal(16, 6, (20, 480, 640)).clip(0).astype(np.uint8)
        for images, options, reason in [
            (dark, {"preset": "veryfast", "crf": "28"}, Reason.DARK),
            (dipping.images[:10, 60:420], {}, Reason.WRONG_RESOLUTION),
        ]:
            camera.show(images, **options)
            site.until_reason(reason)
            reads = list(site.watch(2.2))
            assert {told.reason for told in reads} == {reason}
            assert not any(Flag.RECALIBRATE in told.flags for told in reads)
        camera.frames = seeing
        site.until(lambda told: told.valid & HEIGHTS)
        site.configure(camera={"source": f"{camera.url}2", "latency_ms": 30})
        site.ask("reload")
        assert site.until_reason(Reason.BAD_GEOMETRY).state is State.FAULT


def test_a_dead_sensor_is_a_fault_and_its_heights_leave_the_profile(site, steering, dipping):
    site.configure(face=SHIELDS)
    with steering() as (camera, watch):
        watch.until_right()
        wait_for(lambda: all(row["roof_mm"] for row in site.ask("profile")))
        seeing, noise = camera.frames, np.random.default_rng(0).integers(0, 4, (10, 480, 640), "B")
        # It dies at a key frame, half way along, so that the first travel seems to fit.
        camera.show([*dipping.images[:20], *(dipping.images[20] ^ noise)])
        coded, camera.frames = camera.frames, seeing
        wait_for(lambda: 12 <= int(time.monotonic() * 10) % len(seeing) < 18)
        camera.frames = seeing[:20] + coded[20:] * 5
        assert site.until_reason(Reason.FROZEN).state is State.FAULT
        assert site.ask("profile")[1]["roof_mm"] is None


@pytest.mark.parametrize(
    ("typed", "password"),
    [("Mine@2024/#?%é :", "Mine@2024/#?%é :"), ("a%40b", "a@b"), ("a%40b", "a%40b")],
)
def test_a_password_works_as_it_is_typed_and_is_never_shown(site, scene, typed, password):
    with rtsp_camera(scene.frames, login=f"admin:{password}") as camera:
        source = camera.url.replace("//", f"//admin:{typed}@") + "?password=Mine@2024.Coal"
        site.configure(camera={"source": source, "latency_ms": 30})
        site.start().until(lambda told: told.state is State.SEEING)
        family = psutil.Process(site.process.pid).children()
        shown = f"{site.ask('status')} {site.log} {[member.cmdline() for member in family]}"
    assert not [part for part in ("Mine", "2024.", "Coal", "40b", "a@b") if part in shown]
    assert any(path.endswith("/face?password=Mine@2024.Coal") for path in camera.paths)


def test_a_lag_is_kept_behind_a_real_relay(site, dipping, tmp_path):
    port, settings = free_port(), tmp_path / "mediamtx.yml"
    with rtsp_camera(dipping.images) as camera:
        off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
        settings.write_text(
            f"{off}rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n"
            f"paths:\n  face:\n    source: {camera.url}\n    rtspTransport: tcp\n"
        )
        line = [need_tool("mediamtx"), settings]
        with subprocess.Popen(line, cwd=tmp_path) as relay:
            try:
                watch = Watch.start(site, camera, dipping, f"rtsp://127.0.0.1:{port}/face")
                watch.until_right()
                camera.behind_s = 2.0
                watch.until(lambda told: told.reason is Reason.STREAM_LAGGING)
                psutil.Process(site.process.pid).children()[0].kill()
                assert not [told for told in watch.reads(6) if told.valid]
                camera.behind_s = 0.0
                watch.until_right()
            finally:
                relay.kill()
