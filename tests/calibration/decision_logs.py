"""Decision logs with known content, laid out as the recorder writes them."""

import gzip
import json
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any

Line = dict[str, Any]
MIDNIGHT_S = datetime(2027, 2, 1, tzinfo=UTC).timestamp()
START_S, LINE_S, MEMBER_LINES = 600, 0.1, 100


def make_lines(member_count: int) -> list[Line]:
    """From 00:10:00. Member n has a roof of 1000 + n mm, and dust in its last n % 5 seconds."""
    lines = []
    for index in range(member_count * MEMBER_LINES):
        member, line_index = divmod(index, MEMBER_LINES)
        is_dusty = line_index >= MEMBER_LINES - 10 * (member % 5)
        line: Line = {
            "time_s": round(START_S + index * LINE_S, 3),
            "shearer_cm": 500 + index,
            "reason": "dust" if is_dusty else "none",
            "roof_mm": None if is_dusty else 1000 + member,
        }
        if not line_index:
            line |= {"clock_offset_s": MIDNIGHT_S, "clock_synchronised": True}
        lines.append(line)
    return lines


def pack_members(lines: list[Any]) -> list[bytes]:
    """A line that is `bytes` is written as it is."""
    encoded = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    batches = batched(encoded, MEMBER_LINES, strict=False)
    return [gzip.compress(b"\n".join(batch) + b"\n", mtime=0) for batch in batches]


def write_log_file(root: Path, content: bytes, sequence: int = 1, boot: int = 1) -> Path:
    path = root / f"recordings/log/{boot:06}-{sequence:05}.jsonl.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
