"""A recorder's files, and when their names say that they were filmed."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from seamwatch.cameras.footage import Footage, open_footage
from seamwatch.cameras.video import is_video
from seamwatch.errors import InputError
from seamwatch.files import is_directory, natural_key
from seamwatch.images import is_image
from seamwatch_calibration.site.texts import Phrase, Refusal

MOST_FILES = 2000
_TIME_IN_NAME = re.compile(r"(20\d\d)\D?(\d\d)\D?(\d\d)\D{0,2}(\d\d)\D?(\d\d)\D?(\d\d)")


class Source(NamedTuple):
    path: Path
    fps: float
    length_s: float
    """As the file states it. Infinite if it does not."""
    named_s: float | None
    """The clock time in its name."""

    def open(self) -> Footage:
        return open_footage(self.path, usual_fps=self.fps)


def find_sources(
    paths: Sequence[Path], usual_fps: float | None
) -> tuple[list[Source], list[Phrase]]:
    """With a note on each file of a folder that is left out. A file that is named must open."""
    sources, notes = list[Source](), []
    for path in paths:
        inside = sorted(path.rglob("*"), key=natural_key) if is_directory(path) else []
        inside = [own for own in inside if own.is_file() and not own.name.startswith(".")]
        videos = [own for own in inside if is_video(own)]
        if len(sources) + len(videos) > MOST_FILES:
            raise Refusal("too_many_videos", limit=MOST_FILES)
        if not videos:
            if inside and not any(map(is_image, inside)):
                raise Refusal("no_videos", path=path)
            sources.append(_source(path, usual_fps))
        for video in videos:
            try:
                sources.append(_source(video, usual_fps))
            except InputError:
                notes.append(Phrase("basis.unreadable", name=video.name))
    if not sources:
        raise Refusal("no_videos", path=paths[0])
    return sources, notes


def _source(path: Path, usual_fps: float | None) -> Source:
    footage, named_s = open_footage(path, usual_fps=usual_fps), None
    if found := _TIME_IN_NAME.search(path.name):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, found.groups())
            named_s = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    length_s = footage.count / footage.fps if footage.count else math.inf
    return Source(path.absolute(), footage.fps, length_s, named_s)
