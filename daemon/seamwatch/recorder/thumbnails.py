"""A small picture every few seconds, so that any moment can be looked at and the face unrolled.

A file is a signature and then records, each a header and a JPEG. A damaged record is left out.
"""

import math
import os
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seamwatch.files import find_bytes
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.plc_inputs import PlcInputs
from seamwatch_bridge.registers import TALLEST_MM

if TYPE_CHECKING:
    from seamwatch.deciding.judge import Verdict

SIGNATURE = b"seamwatch thumbnails 1\n"
_HEADER = struct.Struct("<d4fb?3HI")
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_JPEG_HEADER = re.compile(_JPEG_START + rb".*?\xff\xc0\x00..(?P<size>.{4})", re.DOTALL)
_JPEG_HEADER_BYTES = 512
_MAX_POSITION_MM, _MAX_DISTANCE_RATIO = 1e7, 10
_EVERY_S, _EVERY_CM = 5.0, 60
_WHOLE_EVERY_S = 30.0
_DOUBTS = (Reason.TOO_UNCERTAIN, Reason.RECALIBRATE)
_LONGEST_SIDE = 320
_SMALL_QUALITY, _WHOLE_QUALITY = 65, 95


class Header(NamedTuple):
    time_s: float
    shearer_mm: float
    """NaN if unknown."""
    arm_mm: float
    distance: float
    roll_deg: float
    sense: int
    """1 if position rises to the picture's right, -1 if to its left, and 0 if unknown."""
    whole: bool
    """It has the judged frame's own size, so it can be painted."""
    width: int
    """Of the judged frame."""
    height: int
    model_id: int

    def packed(self, jpeg: bytes) -> bytes:
        return _HEADER.pack(*self, len(jpeg)) + jpeg


class Taken(NamedTuple):
    header: Header
    verdict: Verdict

    def packed(self) -> bytes:
        import cv2

        from seamwatch.images import encode

        image, whole = self.verdict.image, self.header.whole
        if not whole and (scale := _LONGEST_SIDE / max(image.shape)) < 1:
            size = [max(round(side * scale), 1) for side in image.shape[::-1]]
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
        jpeg = encode(image, ".jpg", _WHOLE_QUALITY if whole else _SMALL_QUALITY)
        return self.header.packed(jpeg)


class Thumbnail(NamedTuple):
    header: Header
    path: Path
    start: int
    size: int

    def jpeg(self) -> bytes:
        with self.path.open("rb") as file:
            return os.pread(file.fileno(), self.size, self.start)


class Chooser:
    """With `keeps_doubt`, a frame that the model is unsure of is now and then kept whole."""

    def __init__(self, *, keeps_doubt: bool) -> None:
        self._time_s = -math.inf
        self._whole_s = -math.inf if keeps_doubt else math.inf
        self._position_cm = math.nan

    def take(self, verdict: Verdict, reason: Reason, inputs: PlcInputs) -> Taken | None:
        decision, reading = verdict.decision, verdict.reading
        time_s = decision.captured_s
        position_cm = math.nan if inputs.position_cm is None else inputs.position_cm
        if time_s is None:
            return None
        whole = reason in _DOUBTS and time_s - self._whole_s >= _WHOLE_EVERY_S
        travelled = abs(position_cm - self._position_cm) >= _EVERY_CM
        if not (whole or travelled or time_s - self._time_s >= _EVERY_S):
            return None
        self._time_s, self._position_cm = time_s, position_cm
        self._whole_s = time_s if whole else self._whole_s
        pose = (reading.distance, reading.roll_deg, reading.sense) if reading else (1.0, 0.0, 0)
        place = time_s, 10 * position_cm, inputs.arm_mm or 0.0
        return Taken(
            Header(*place, *pose, whole, *verdict.signature.size, decision.model_id), verdict
        )


def read_thumbnails(
    path: Path, on_damage: Callable[[int], object] = lambda offset: None
) -> Iterator[Thumbnail]:
    """Skips to the next JPEG after a damaged record, whose offset is passed to `on_damage`."""
    with path.open("rb", buffering=0) as file:
        offset, file_size = len(SIGNATURE), os.fstat(file.fileno()).st_size
        if file.read(offset) != SIGNATURE:
            on_damage(0)
        while offset < file_size:
            jpeg_start = offset + _HEADER.size
            if record := _read_record(file.fileno(), offset):
                header, jpeg_size = record
                yield Thumbnail(header, path, jpeg_start, jpeg_size)
                offset = jpeg_start + jpeg_size
            else:
                on_damage(offset)
                jpeg_start = find_bytes(file, _JPEG_START, jpeg_start + 1, file_size)
                offset = jpeg_start - _HEADER.size if jpeg_start < file_size else file_size


def _read_record(descriptor: int, offset: int) -> tuple[Header, int] | None:
    """The header and the JPEG's size. There is no checksum, so markers and ranges are checked."""
    content = os.pread(descriptor, _HEADER.size + _JPEG_HEADER_BYTES, offset)
    if not (jpeg := _JPEG_HEADER.match(content, _HEADER.size)):
        return None
    *fields, jpeg_size = _HEADER.unpack_from(content)
    header, end = Header(*fields), offset + _HEADER.size + jpeg_size
    jpeg_height, jpeg_width = struct.unpack(">2H", jpeg["size"])
    aspect_error = abs(jpeg_width * header.height - jpeg_height * header.width)
    is_valid = (
        end > offset + jpeg.end()
        and os.pread(descriptor, len(_JPEG_END), end - len(_JPEG_END)) == _JPEG_END
        and math.isfinite(header.time_s)
        and (math.isnan(header.shearer_mm) or abs(header.shearer_mm) <= _MAX_POSITION_MM)
        and abs(header.arm_mm) <= TALLEST_MM
        and 1 / _MAX_DISTANCE_RATIO < header.distance < _MAX_DISTANCE_RATIO
        and abs(header.roll_deg) <= 180
        and abs(header.sense) <= 1
        and min(header.width, header.height) > 0
        and aspect_error <= header.width + header.height  # one pixel of rounding
    )
    return (header, jpeg_size) if is_valid else None
