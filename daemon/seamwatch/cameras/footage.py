"""Recorded frames with their times: a video, a folder of pictures or a recorder's clip."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

import av

from seamwatch.cameras.decoding import upright_grey
from seamwatch.cameras.video import USUAL_FPS, Video, open_video
from seamwatch.clips import Clip, is_clip, read_clip
from seamwatch.errors import InputError
from seamwatch.files import is_directory
from seamwatch.images import is_image, list_images, read_grey
from seamwatch.vision.arrays import Grey


@dataclass(frozen=True)
class Still:
    load: Callable[[], Grey]
    """Raises InputError for a damaged picture, which leaves the later ones readable."""
    time_s: float
    """From the first frame."""
    plc: Mapping[str, Any] = field(default_factory=dict)
    lost: bool = False
    """It lies in a damaged stretch of a video, so it has a time and no picture."""

    @property
    def image(self) -> Grey:
        return self.load()


@dataclass(frozen=True)
class Footage:
    stills: Callable[[float], Iterator[Still]]
    """From a time, or from before it."""
    fps: float
    count: int | None
    """Only an estimate for a video."""
    clip: Clip | None = None
    """A clip's frames are upright and at the working size already."""

    def __iter__(self) -> Iterator[Still]:
        return self.stills(0.0)

    def between(self, start_s: float, end_s: float) -> Iterator[Still]:
        stills = dropwhile(lambda still: still.time_s < start_s, self.stills(start_s))
        return takewhile(lambda still: still.time_s < end_s, stills)


def open_footage(path: Path, fps: float | None = None, usual_fps: float | None = None) -> Footage:
    """`fps` is the rate it was filmed at, and `usual_fps` stands in where pictures have none.

    A video knows its own rate, and a clip always keeps its times.
    """
    if is_clip(path):
        return _open_clip(read_clip(path))
    if is_directory(path) or (is_image(path) and path.exists()):
        return _open_pictures(path, fps or usual_fps or USUAL_FPS)
    return _open_video(open_video(path), fps)


def _open_pictures(path: Path, fps: float) -> Footage:
    paths = list_images(path) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"{path}: holds no pictures. Name the folder that has the frames in it.")

    def stills(_: float) -> Iterator[Still]:
        return (Still(partial(read_grey, each), index / fps) for index, each in enumerate(paths))

    return Footage(stills, fps, len(paths))


def _open_clip(clip: Clip) -> Footage:
    frames = clip.index.frames
    start, span = frames[0].captured_s, frames[-1].captured_s - frames[0].captured_s

    def stills(_: float) -> Iterator[Still]:
        for frame, image in zip(frames, clip.images(), strict=True):
            yield Still(image.copy, frame.captured_s - start, frame.plc)

    return Footage(stills, (len(frames) - 1) / span if span > 0 else USUAL_FPS, len(frames), clip)


def _open_video(video: Video, fps: float | None) -> Footage:
    def load(frame: av.VideoFrame | None) -> Grey:
        if frame is None:
            raise InputError(f"{video.path}: has damaged frames here, which are skipped.")
        return upright_grey(frame)

    def stills(from_s: float) -> Iterator[Still]:
        for count, (frame, time_s) in enumerate(video.frames(0 if fps else from_s)):
            yield Still(partial(load, frame), count / fps if fps else time_s, lost=frame is None)

    count = round(video.length_s * video.fps) if video.length_s else None
    return Footage(stills, fps or video.fps, count)
