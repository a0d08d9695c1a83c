"""A decision log file as an array with one entry per line, and one per damaged byte range."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import msgspec
import numpy as np

from seamwatch.errors import unreadable
from seamwatch.vision.arrays import Array
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.registers import TALLEST_MM, UNKNOWN
from seamwatch_calibration.reporting.decision_log.gzip_members import Member, MemberReader

_LENGTH_KEYS = ("shearer_cm", "position_cm", "roof_mm", "floor_mm", "marker_mm")
ENTRY = np.dtype(
    [
        ("time_s", "f8"),
        ("clock_offset_s", "f8"),
        *((key, "f4") for key in _LENGTH_KEYS),
        ("reason", "i2"),
        ("clock_synchronised", "?"),
        ("is_legacy", "?"),
        ("byte_count", "f4"),
    ]
)
"""NaN stands for null or absent. `byte_count` is the entry's part of the compressed file."""
BAD_LINE, DAMAGED = -2, -3
"""The `reason` of an entry that holds no decision."""

_REASON_CODES = {reason.name.lower(): reason.value for reason in Reason}
_EDGE_BYTES = 2**15
_BATCH_LINES = 1000
_MAX_BATCH_BYTES = 2**20

_Uptime = Annotated[float, msgspec.Meta(ge=-(2**31), le=2**31)]
_Unsigned = Annotated[float, msgspec.Meta(ge=0, le=UNKNOWN)]
_Height = Annotated[float, msgspec.Meta(ge=-TALLEST_MM, le=TALLEST_MM)]


class _Line(msgspec.Struct, gc=False):
    reason: Literal[*_REASON_CODES]  # type: ignore[valid-type]
    time_s: _Uptime = math.nan
    captured_s: _Uptime | None = math.nan
    age_ms: _Unsigned | None = None
    shearer_cm: _Unsigned | None = None
    position_cm: _Unsigned | None = None
    roof_mm: _Height | None = None
    floor_mm: _Height | None = None
    marker_mm: _Height | None = None
    clock_offset_s: Annotated[float, msgspec.Meta(ge=-(2**31), le=2**33)] | None = None
    clock_synchronised: bool = False


class _Header(msgspec.Struct):
    format: int
    begun: str = ""


_LINE_DECODER, _HEADER_DECODER = msgspec.json.Decoder(_Line), msgspec.json.Decoder(_Header)
_DECODE_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
_BAD = _Line("")


def read_entries(path: Path) -> Array:
    with _open_log(path) as reader:
        return _parse_members(reader.iter_members())


def read_edge_entries(path: Path) -> Array:
    """The start and the end of the file; or all of it, if either has no decision."""
    with _open_log(path) as reader:
        members = []
        for member in reader.iter_members():
            members.append(member)
            if member.end >= _EDGE_BYTES:
                break
        head = _parse_members(members)
        if not members or members[-1].end == reader.size:
            return head
        tail_start = reader.size - _EDGE_BYTES
        tail_start = max(reader.find_member(max(tail_start, 0)), members[-1].end)
        tail = _parse_members(reader.iter_members(tail_start))
        if all((part["reason"] >= 0).any() for part in (head, tail)):
            return np.concatenate([head, tail])
    return read_entries(path)


def read_begun_time(path: Path) -> float | None:
    """The Unix time in the file's header line."""
    with _open_log(path) as reader, suppress(ValueError, *_DECODE_ERRORS):
        for member in islice(reader.iter_members(), 1):
            header = _HEADER_DECODER.decode(io.BytesIO(member.text or b"").readline())
            return datetime.fromisoformat(header.begun).timestamp()
    return None


@contextmanager
def _open_log(path: Path) -> Iterator[MemberReader]:
    """The recorder may delete the file at any time, and then it reads as empty."""
    try:
        with ExitStack() as stack:
            file: BinaryIO = io.BytesIO()
            with suppress(FileNotFoundError):
                file = stack.enter_context(path.open("rb", buffering=0))
            yield MemberReader(file)
    except OSError as error:
        raise unreadable(path, error) from None


def _parse_members(members: Iterable[Member]) -> Array:
    parts, lines, byte_count = [np.empty(0, ENTRY)], list[_Line](), 0.0

    def flush_lines() -> None:
        nonlocal byte_count
        if lines:
            parts.append(_convert_lines(lines, byte_count))
        lines.clear()
        byte_count = 0.0

    for start, end, text in members:
        if text is None:
            flush_lines()
            parts.append(_convert_lines([_BAD], end - start))
            parts[-1]["reason"] = DAMAGED
            continue
        for chunk in _split_text(text):
            lines += _decode_lines(chunk)
            byte_count += (end - start) * len(chunk) / len(text)
            if len(lines) >= _BATCH_LINES:
                flush_lines()
    flush_lines()
    return np.concatenate(parts)


def _split_text(text: bytearray) -> Iterator[bytearray]:
    """At line ends, so that a large member is not decoded all at once."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _MAX_BATCH_BYTES) + 1 or len(text)
        yield text if end - start == len(text) else text[start:end]
        start = end


def _decode_lines(text: bytearray) -> list[_Line]:
    try:
        return _LINE_DECODER.decode_lines(text)
    except _DECODE_ERRORS:
        lines = (_decode_line(line) for line in text.split(b"\n") if line.strip())
        return [line for line in lines if line]


def _decode_line(text: bytearray) -> _Line | None:
    """None for a file's header."""
    with suppress(*_DECODE_ERRORS):
        return _LINE_DECODER.decode(text)
    with suppress(*_DECODE_ERRORS):
        _HEADER_DECODER.decode(text)
        return None
    return _BAD


def _convert_lines(lines: list[_Line], byte_count: float) -> Array:
    entries = np.zeros(len(lines), ENTRY)
    entries["byte_count"] = byte_count / len(lines)
    reasons = [_REASON_CODES.get(line.reason, BAD_LINE) for line in lines]
    entries["reason"] = np.fromiter(reasons, np.int16, len(lines))
    for key in ("time_s", *_LENGTH_KEYS):
        entries[key] = np.fromiter(map(attrgetter(key), lines), float, len(lines))
    # Only the first line of each member has the clock's keys.
    indices = [index for index, line in enumerate(lines) if line.clock_offset_s is not None]
    entries["clock_offset_s"] = np.nan
    for key in ("clock_offset_s", "clock_synchronised"):
        entries[key][indices] = [getattr(lines[index], key) for index in indices]
    entries["is_legacy"] = np.isnan(entries["time_s"])
    if not entries["is_legacy"].any():
        return entries
    # Up to 0.3.0 there was no `time_s`, and a line without a frame had no time at all.
    has_time = np.ones(len(lines), bool)
    for index in np.flatnonzero(entries["is_legacy"] & (entries["reason"] >= 0)).tolist():
        line = lines[index]
        if line.captured_s is not None and math.isnan(line.captured_s):
            entries["reason"][index] = BAD_LINE
        elif line.captured_s is None or line.age_ms is None:
            has_time[index] = False
        else:
            entries["time_s"][index] = line.captured_s + line.age_ms / 1000
    return np.asarray(entries[has_time])
