"""A network camera."""

import struct
import time
from collections.abc import Iterator
from contextlib import suppress

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from seamwatch.cameras.decoding import H26X, Decoder, capture_ffmpeg_log, upright_grey
from seamwatch.cameras.messages import STREAM_SILENCE_S, CameraError
from seamwatch.cameras.shaping import Capture
from seamwatch.cameras.stream_clock import Memory, StreamClock
from seamwatch.cameras.timestamp_steps import StepCompensator
from seamwatch.config import Camera
from seamwatch.fault import Fault
from seamwatch_bridge.codes import Reason

_OPEN_S = 6.0
_OPTIONS = {
    "rtsp_transport": "tcp",  # Over UDP, a lost packet smears the picture and nothing says so.
    "allowed_media_types": "video",  # Stamps would be shifted to match a sound track.
    "analyzeduration": "500000",
    # Cameras drop packets before TCP. FFmpeg reports a gap only with a queue of 2 or more.
    "reorder_queue_size": "2",
}
_STARTING_S = 3.0


def pictures(
    camera: Camera, max_age_s: float, memory: Memory
) -> Iterator[Capture | Fault | Memory]:
    """Each `Memory` is for the next connection to start from."""
    spare_s = max_age_s - (camera.latency_ms or 0) / 1000 - 1 / camera.fps
    clock = StreamClock(max(spare_s / 2, 0.05), memory)
    lagging = Fault(
        Reason.STREAM_LAGGING,
        f"{camera.name}: the stream is behind, or its clock cannot show that it is not. Lower its "
        "resolution or bit rate. If that lasts, switch the camera off for half a minute.",
    )
    damaged = Fault(
        Reason.BAD_FRAME,
        f"{camera.name}: no frame can be decoded until the next key frame. If this keeps "
        "happening, check the network, and set the camera to one key frame a second.",
    )
    with _open(camera) as container, suppress(av.FFmpegError):
        stream = container.streams.video[0]
        identity = camera.address.identity
        decoder, starts_s = Decoder(stream), time.monotonic() + _STARTING_S
        compensator = StepCompensator()
        for packet, arrival_s in _arrivals(container, stream):
            if packet.pts is not None:
                timestamp_s = float(packet.pts * packet.time_base)
                shift_s = compensator.compute_shift(timestamp_s, stream.cctx.reorder_depth)
                packet.pts += round(shift_s / float(packet.time_base))
                clock.hear(float(packet.pts * packet.time_base), arrival_s, _camera_time(packet))
                yield clock.memory
            if clock.worth_reopening:
                raise CameraError(lagging.reason, lagging.message)
            for frame in decoder.decode(packet):
                if clock.trusted and frame and frame.pts is not None:
                    starts_s = 0.0
                    sent_s = min(float(frame.pts * packet.time_base) + clock.offset_s, arrival_s)
                    yield Capture(upright_grey(frame), sent_s, identity=identity)
                elif arrival_s > starts_s:
                    yield damaged if clock.trusted else lagging
    raise CameraError(Reason.NO_FRAMES, f"{camera.name}: gives no frames. Check the network.")


def _open(camera: Camera) -> InputContainer:
    problem = "gives no stream. Check the cable and the address"
    for url in camera.address.urls:
        try:
            with capture_ffmpeg_log(av.logging.WARNING) as log:
                container = av.open(url, options=_OPTIONS, timeout=(_OPEN_S, STREAM_SILENCE_S))
        except av.HTTPUnauthorizedError, av.HTTPForbiddenError:
            problem = "refuses the user's name or password. Check them in camera.source"
            continue
        except av.FFmpegError:
            break
        if _reports_packet_loss(log):
            # FFmpeg has buffered these frames, and does not say which is damaged.
            raise CameraError(
                Reason.BAD_FRAME, f"{camera.name}: the stream loses packets. Check the network."
            )
        if container.streams.video:
            return container
    raise CameraError(Reason.NO_CAMERA, f"{camera.name}: {problem}.")


def _reports_packet_loss(log: list[tuple[int, str, str]]) -> bool:
    return any(text.startswith("RTP: missed") for *_, text in log)


def _arrivals(
    container: InputContainer, stream: VideoStream
) -> Iterator[tuple[av.Packet[VideoStream], float]]:
    """FFmpeg hands over an H.264 or H.265 frame only when the next one begins to arrive."""
    held_back, before_s = stream.cctx.name in H26X, time.monotonic()
    packets = container.demux(stream)
    while True:
        with capture_ffmpeg_log(av.logging.WARNING) as log:
            packet = next(packets, None)
        if packet is None:
            return
        # The gap is in this frame or the next, and `Decoder` discards both.
        packet.is_corrupt |= _reports_packet_loss(log)
        now_s = time.monotonic()
        if packet.size:
            yield packet, before_s if held_back else now_s
        before_s = now_s


def _camera_time(packet: av.Packet[VideoStream]) -> float | None:
    """FFmpeg works it out from the last RTCP sender report."""
    if not packet.has_sidedata("prft"):
        return None
    (microseconds,) = struct.unpack_from("q", packet.get_sidedata("prft"))
    return float(microseconds) / 1e6
