"""The RTSP source, against a camera on loopback that loses packets and steps its clock."""

import itertools
import time

import av
import numpy as np
import pytest

from daemon.fakes.rtsp_camera import rtsp_camera
from daemon.videos import encode_frames
from seamwatch.cameras import rtsp
from seamwatch.cameras.decoding import upright_grey
from seamwatch.cameras.messages import CameraError
from seamwatch.cameras.shaping import Capture
from seamwatch.cameras.stream_clock import Memory
from seamwatch.config import Camera
from seamwatch_bridge.codes import Reason

FPS, GOP_SIZE = 50, 5
SHORT_GOP = {"g": str(GOP_SIZE), "crf": "10"}


@pytest.fixture(scope="module")
def images(scene):
    """With sensor noise, so that every frame takes several packets."""
    frames = scene.frames[:, 100:220, :320]
    return frames ^ np.random.default_rng(0).integers(0, 8, frames.shape, np.uint8)


def read_stream(url, duration_s, max_age_s=5.0):
    """Captures and faults. The default age limit keeps a busy machine from causing a lag."""
    deadline_s = time.monotonic() + duration_s
    for item in rtsp.pictures(Camera(source=url, latency_ms=0), max_age_s, Memory()):
        if time.monotonic() > deadline_s:
            return
        if not isinstance(item, Memory):
            yield item


def read_captures(url, count):
    captures = (item for item in read_stream(url, 60) if isinstance(item, Capture))
    return list(itertools.islice(captures, count))


def decode_intact(images, codec, **options):
    decoder = av.CodecContext.create(codec, "r")
    packets = [*map(av.Packet, encode_frames(images, codec, FPS, **options)), None]
    return {upright_grey(frame).tobytes() for packet in packets for frame in decoder.decode(packet)}


@pytest.mark.parametrize("codec", ["hevc", "h264"])
def test_no_frame_that_depends_on_a_lost_packet_is_given(images, codec):
    """One packet is lost in every 13th frame: first, last and others, at each index of the GOP."""
    dropped = []

    def should_drop(frame_index, packet_index, packet_count):
        if frame_index < 1.5 * FPS or frame_index % 13:
            return False
        if (
            selected := packet_index
            == (0, -1, packet_count // 2, -2)[frame_index % 4] % packet_count
        ):
            dropped.append(frame_index)
        return selected

    intact = decode_intact(images, codec, **SHORT_GOP)
    with rtsp_camera(images[:1], codec, fps=FPS, should_drop=should_drop) as camera:
        camera.show(images, **SHORT_GOP)
        assert min(map(len, camera.frames)) >= 4
        captures = read_captures(camera.url, 200)
    assert len(captures) == 200 and len(dropped) >= 10
    assert {capture.image.tobytes() for capture in captures} <= intact


def test_a_packet_that_is_lost_while_the_stream_opens_is_noticed(images):
    def should_drop(frame_index, packet_index, _):
        return (frame_index, packet_index) == (1, 2)

    with rtsp_camera(images[:1], "hevc", fps=FPS, should_drop=should_drop) as camera:
        camera.show(images, **SHORT_GOP)
        with pytest.raises(CameraError, match="loses packets") as raised:
            read_captures(camera.url, 1)
    assert raised.value.fault.reason is Reason.BAD_FRAME


def test_frames_keep_their_age_when_the_timestamps_step_back(images):
    with rtsp_camera(images, "hevc", reports=False) as camera:
        items = []
        for item in read_stream(camera.url, 60, max_age_s=1.0):
            if items or isinstance(item, Capture):
                items.append(item)
                camera.timestamp_step_s = -0.9
            if len(items) == 25:
                break
    assert all(isinstance(item, Capture) for item in items)
    assert items[-1].captured_s - items[0].captured_s == pytest.approx(2.4, abs=0.2)


@pytest.mark.parametrize("algorithms", [["MD5"], ["SHA-256"], ["MD5", "SHA-256"]], ids="+".join)
def test_digest_authentication_accepts_only_the_right_password(images, algorithms):
    with rtsp_camera(images, fps=FPS, login="admin:secret", digest_algorithms=algorithms) as camera:
        (capture,) = read_captures(camera.url.replace("//", "//admin:secret@"), 1)
        assert capture.image.shape == images[0].shape
        with pytest.raises(CameraError, match="refuses the user's name or password"):
            read_captures(camera.url.replace("//", "//admin:wrong@"), 1)
