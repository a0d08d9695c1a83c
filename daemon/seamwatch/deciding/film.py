"""Writing verdicts as an annotated video."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from seamwatch.deciding.judge import Verdict
from seamwatch.deciding.report import describe
from seamwatch.errors import InputError
from seamwatch.files import refuse_foreign
from seamwatch.vision.overlay import annotate
from seamwatch.vision.reading import Reading
from seamwatch_bridge.settings import CONTACTS

_FORMATS = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov", ".avi": "avi"}
_QUALITY = {"preset": "veryfast", "crf": "20"}
_MAKER = "Annotated by seamwatch replay"


@contextmanager
def filming(path: Path, fps: float) -> Iterator[Callable[[Verdict, dict[str, Any]], None]]:
    """The file appears only once it is whole."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS or path.is_dir():
        raise InputError(f"{path}: not a video's name. End it with {' or '.join(_FORMATS)}.")
    refuse_foreign(path, _MAKER.encode())
    draft = path.with_name(f".{secrets.token_hex(6)}.part")

    def add(verdict: Verdict, line: dict[str, Any]) -> None:
        if not stream.cctx.is_open:
            even_size = (side + side % 2 for side in verdict.signature.size)
            stream.cctx.width, stream.cctx.height = even_size
        unvouched = {name: None for name in CONTACTS if line[f"{name}_px"] is None}
        reading = replace(verdict.reading or Reading(), **unvouched)  # type: ignore[arg-type]
        picture = annotate(verdict.image, reading, verdict.view, describe(line))
        frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
        frame.pts = line["frame"]
        with _writing(path):
            video.mux(stream.encode(frame))

    with ExitStack() as stack:
        with _writing(path):
            file = stack.enter_context(draft.open("xb", buffering=0))
        stack.callback(draft.unlink, missing_ok=True)
        video = av.open(file, "w", _FORMATS[suffix])
        stack.callback(_close_quietly, video)
        video.metadata["comment"] = _MAKER
        rate = Fraction(fps).limit_denominator(1001)
        stream = video.add_stream("libx264", rate, _QUALITY)
        yield add
        with _writing(path):
            video.mux(stream.encode(None))
            video.close()
            file.close()
            draft.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError, av.FFmpegError:
        cure = "Check the folder and the free space"
        raise InputError(f"{path}: cannot be written. {cure}.") from None


def _close_quietly(video: OutputContainer) -> None:
    with suppress(OSError, av.FFmpegError):
        video.close()
