"""The members of a concatenated gzip file, with resynchronisation after a damaged one."""

import os
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from seamwatch.files import find_bytes

# The recorder ends a file at 5 MB, which inflates to about 120 MB in 250,000 lines.
MAX_MEMBER_BYTES = 128 * 2**20
MAX_FILE_BYTES = 512 * 2**20
MAX_FILE_LINES = 1_000_000
_MEMBER_HEADER = b"\x1f\x8b\x08\x00"  # deflate, and no optional field
_INPUT_BYTES, _OUTPUT_BYTES = 2**13, 2**17


class Member(NamedTuple):
    start: int
    end: int
    text: bytearray | None
    """None if the range is truncated, fails its CRC or exceeds a limit."""


class MemberReader:
    """Failed attempts count towards the file's limits too, which bounds the work on any file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        self._remaining_bytes, self._remaining_lines = MAX_FILE_BYTES, MAX_FILE_LINES

    def find_member(self, start: int) -> int:
        return find_bytes(self._file, _MEMBER_HEADER, start, self.size)

    def iter_members(self, start: int = 0) -> Iterator[Member]:
        while start < self.size:
            if self._remaining_bytes <= 0 or self._remaining_lines <= 0:
                member = Member(start, self.size, None)
            else:
                member = self._inflate(start) or Member(start, self.find_member(start + 1), None)
            yield member
            start = member.end

    def _inflate(self, start: int) -> Member | None:
        decompressor, text, offset = zlib.decompressobj(zlib.MAX_WBITS | 16), bytearray(), start
        while not decompressor.eof:
            if not (block := decompressor.unconsumed_tail):
                block = os.pread(self._file.fileno(), _INPUT_BYTES, offset)
                offset += len(block)
            try:
                output = decompressor.decompress(block, _OUTPUT_BYTES)
            except zlib.error:
                self._remaining_bytes -= _OUTPUT_BYTES
                return None
            text += output
            self._remaining_bytes -= max(len(block), len(output))
            if not (block or output) or len(text) > MAX_MEMBER_BYTES or self._remaining_bytes < 0:
                return None
        # NumPy counts ten times as fast as `bytearray.count`.
        self._remaining_lines -= int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        end = offset - len(decompressor.unused_data)
        return Member(start, end, text if self._remaining_lines >= 0 else None)
