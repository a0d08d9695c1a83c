"""Video files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from seamwatch.cameras.decoding import Decoder
from seamwatch.errors import InputError, unreadable
from seamwatch.images import MAX_MEGAPIXELS

USUAL_FPS = 10.0
_SEEK_EARLY_S = 4.0
_SUFFIX = re.compile(r"\.(mp4|m4v|mov|mkv|avi|ts|m2?ts|mpe?g|flv|asf|wmv|webm|dav|h?26[45]|hevc)")


class Video(NamedTuple):
    path: Path
    fps: float
    length_s: float | None
    """As the file states it, which may be a guess."""
    start_s: float | None
    """The first frame's stamp."""

    def frames(self, from_s: float = 0.0) -> Iterator[tuple[av.VideoFrame | None, float]]:
        """Each frame, or None if it is damaged, with its time from the first.

        With `from_s`, it begins at some key frame before that, if the file can be searched.
        """
        time_s, start_s, any_sound = -1 / self.fps, None, False
        if sought := from_s > 0 and self.length_s is not None and self.start_s is not None:
            start_s = self.start_s
        for frame in self._decoded(from_s * sought):
            stamp_s = frame.time if frame and frame.pts is not None else None
            if stamp_s is not None and start_s is None:
                start_s = stamp_s - time_s - 1 / self.fps
            stamp_s = time_s if stamp_s is None or start_s is None else stamp_s - start_s
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / self.fps
            any_sound |= frame is not None
            yield frame, max(time_s, 0.0)
        if not (any_sound or sought):
            raise _not_a_video(self.path)

    def _decoded(self, from_s: float) -> Iterator[av.VideoFrame | None]:
        count, reached_s = 0, 0.0
        with _opened(self.path) as (container, stream):
            decoder, start_s = Decoder(stream), (container.start_time or 0) / av.time_base
            try:
                if from_s:
                    # Some formats land after the time that is asked for.
                    container.seek(round((start_s + max(from_s - _SEEK_EARLY_S, 0)) * av.time_base))
                # Of every track, since the file's length may be that of a longer sound track.
                for packet in container.demux():
                    if packet.dts is not None:
                        end_s = (packet.dts + (packet.duration or 0)) * packet.time_base
                        reached_s = max(reached_s, float(end_s) - start_s)
                    if packet.stream is stream and packet.size:
                        count += 1
                        yield from decoder.decode(packet)  # type: ignore[arg-type]
                whole = not self.length_s or reached_s >= 0.9 * self.length_s - 0.5
            except av.FFmpegError:
                whole = False
            yield from decoder.decode(None)
        if count and not whole:
            raise InputError(f"{self.path}: cut short after frame {count - 1}. Copy it again.")


def is_video(path: Path) -> bool:
    return bool(_SUFFIX.fullmatch(path.suffix.lower())) and not path.name.startswith(".")


def open_video(path: Path) -> Video:
    with _opened(path) as (container, stream):
        if stream.cctx.width * stream.cctx.height > MAX_MEGAPIXELS * 1_000_000:
            raise InputError(f"{path}: larger than {MAX_MEGAPIXELS} megapixels. Scale it down.")
        fps = float(stream.guessed_rate or stream.average_rate or USUAL_FPS)
        length_s = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # FFmpeg shortens the length of one that is cut short.
            length_s = stream.frames * float(stream.time_base or 0)
        start, unit = stream.start_time, stream.time_base
        start_s = None if start is None or not unit else float(start * unit)
        return Video(path, fps, length_s or None, start_s)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None
    with file:
        try:
            # By descriptor, as FFmpeg reads a colon in a name as a protocol and % as a pattern.
            # With no other protocol, a playlist cannot make it open anything else.
            options = {"fd": str(file.fileno()), "protocol_whitelist": "fd"}
            container = av.open("fd:", container_options=options)
        except av.FFmpegError:
            raise _not_a_video(path) from None
        with container:
            stream = container.streams.best("video")
            if not (isinstance(stream, VideoStream) and stream.cctx):
                raise _not_a_video(path)
            yield container, stream


def _not_a_video(path: Path) -> InputError:
    return InputError(f"{path}: damaged, or not a video. Copy it again, or save it as MP4.")
