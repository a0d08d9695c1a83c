"""From the packets of a stream or a video file to grey pictures, none of them damaged."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import av
import av.logging
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.stream import VideoStream

from seamwatch.vision.arrays import Array, Grey

_DAMAGE = re.compile(
    r"Frame num gap|Could not find ref|Skipping invalid undecodable NALU: [12]?\d\b"
    r"|bytestream overread|overread \d|error y="
)
"""How the log messages begin for a lost or unreadable H.264, H.265 or JPEG slice, which FFmpeg
flags in no frame. Similar messages about SEI and other metadata are harmless."""
_LOST_SECTOR = bytes(32)
"""H.264 and H.265 escape every run of zeros, so one inside a packet is a hole."""
_BLACK, _GAIN = 16, 255 / 219  # of video that is not full range
_FULL_RANGE = 2
H26X = ("h264", "hevc")


class Decoder:
    """Damage spreads to every later frame, so after any it waits for the next key frame."""

    def __init__(self, stream: VideoStream) -> None:
        self._codec = stream.cctx
        self._codec.thread_count = 1  # Each further thread holds back one frame.
        self._sound = self._flagged = False
        self._owed = 0
        self._held: list[av.VideoFrame] = []

    def decode(self, packet: av.Packet[VideoStream] | None) -> list[av.VideoFrame | None]:
        """The frames that are now ready, with None for each that is lost. None ends the video."""
        self._owed += packet is not None and not packet.is_discard
        self._sound |= packet is not None and packet.is_keyframe
        # A parser puts the flag of a damaged packet on the frame that ends as that one begins.
        suspect, self._flagged = self._flagged, packet is not None and packet.is_corrupt
        frames = self._decoded(packet) if self._sound and not (suspect or self._flagged) else None
        ready: list[av.VideoFrame | None] = []
        for frame in frames or ():
            if frame.is_corrupt:
                frames = None
                break
            # A B-frame is drawn from a later one, which may yet turn out to be damaged.
            self._held.append(frame)
            if frame.pict_type != PictureType.B:
                ready, self._held = [*ready, *self._held], []
        self._owed = max(0, self._owed - len(ready))
        if frames is None or packet is None:
            ready += [None] * self._owed
            self._sound, self._owed, self._held = False, 0, []
            self._codec.flush_buffers()
        return ready

    def _decoded(self, packet: av.Packet[VideoStream] | None) -> list[av.VideoFrame] | None:
        if packet and self._has_hole(packet):
            return None
        try:
            with capture_ffmpeg_log(av.logging.DEBUG) as log:
                frames = self._codec.decode(packet)
        except av.FFmpegError:
            return None
        # A key frame need not follow on from the last one.
        may_leap = packet and packet.is_keyframe and self._codec.name == "h264"
        return frames if may_leap or not any(_DAMAGE.match(line[2]) for line in log) else None

    def _has_hole(self, packet: av.Packet[VideoStream]) -> bool:
        if self._codec.name not in H26X:
            return False
        if self._codec.name == "hevc" and (self._codec.extradata or b"").startswith(b"\1"):
            return _LOST_SECTOR in bytes(packet)
        # A byte stream may pad each unit with zeros. H.264's decoder notices a lost end by itself.
        units = bytes(packet).split(b"\0\0\1")
        return any(_LOST_SECTOR in unit.rstrip(b"\0") for unit in units)


@contextmanager
def capture_ffmpeg_log(level: int) -> Iterator[list[tuple[int, str, str]]]:
    """Collects the level, source and text of each message on this thread, up to `level`."""
    av.logging.set_skip_repeated(False)
    av.logging.set_level(level)
    try:
        with av.logging.Capture() as log:
            yield log
    finally:
        av.logging.set_level(None)


def upright_grey(frame: av.VideoFrame) -> Grey:
    """From 0 to 255 and at the frame's own size, turned or mirrored as its tag says."""
    grey = _luma(frame)
    if (tag := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (xx, xy, _), (yx, yy, _), _ = np.frombuffer(tag, np.int32).reshape(3, 3).tolist()
        if abs(xy) > abs(xx):
            grey, xx, yy = grey.T, yx, xy
        grey = grey[:: -1 if yy < 0 else 1, :: -1 if xx < 0 else 1]
    return np.ascontiguousarray(grey)


def _luma(frame: av.VideoFrame) -> Array:
    if not re.fullmatch(r"yuvj?4\d\dp", frame.format.name):
        return frame.to_ndarray(format="gray")
    # Several times as fast as FFmpeg's own conversion.
    luma: Array = np.from_dlpack(frame.planes[0])
    if frame.color_range == _FULL_RANGE:
        return luma.copy()
    return np.asarray(cv2.addWeighted(luma, _GAIN, luma, 0, -_BLACK * _GAIN))
