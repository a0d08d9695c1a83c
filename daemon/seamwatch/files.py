"""Writing files that survive a power cut, reading them within limits, and ordering them."""

import io
import os
import re
import secrets
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from seamwatch.errors import BadFile, InputError, unreadable

MAX_JSON_VALUES = 500_000
MAX_ZIP_DIRECTORY_MB = 4
ZIP_ERRORS = (EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)
"""What a damaged zip file raises."""
_SIGNED_WITHIN_BYTES = 2**18
_SEARCH_BLOCK_BYTES = 2**14

LimitKind = Literal["json_values", "zip_directory", "zip_member"]
_LIMIT_UNITS: dict[LimitKind, str] = {
    "json_values": "JSON values",
    "zip_directory": "MB of zip directory",
    "zip_member": "MB in one file",
}


class LimitExceeded(InputError):
    """`kind` selects the message, so that it can be translated."""

    def __init__(self, name: object, kind: LimitKind, limit: int) -> None:
        super().__init__(str(name), kind, limit)
        self.name, self.kind, self.limit = str(name), kind, limit

    def __str__(self) -> str:
        return (
            f"{self.name}: holds over {self.limit:,} {_LIMIT_UNITS[self.kind]}. "
            "Check that it is the right file, or use a smaller one."
        )


def check_json_size(content: bytes, name: object) -> None:
    """Call before parsing: a parser's memory grows with the value count, not the byte count.

    Every nested value follows one of the counted characters, and base64 contains none of them.
    """
    if sum(map(content.count, b",[{")) > MAX_JSON_VALUES:
        raise LimitExceeded(name, "json_values", MAX_JSON_VALUES)


class _ZipSource(io.FileIO):
    """ZipFile reads its whole directory with one call, and then builds an object per entry."""

    is_opening = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_opening and size and size > MAX_ZIP_DIRECTORY_MB * 2**20:
            raise LimitExceeded(self.name, "zip_directory", MAX_ZIP_DIRECTORY_MB)
        return super().read(size)


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Refuses an oversized directory before it is parsed."""
    with _ZipSource(path) as source, zipfile.ZipFile(source) as archive:
        source.is_opening = False
        yield archive


def find_bytes(file: BinaryIO, pattern: bytes, start: int, end: int) -> int:
    """The offset of the first match that begins in [`start`, `end`), or else `end`."""
    for offset in range(start, end, _SEARCH_BLOCK_BYTES):
        block = os.pread(file.fileno(), _SEARCH_BLOCK_BYTES + len(pattern) - 1, offset)
        if (index := block.find(pattern)) >= 0:
            return min(offset + index, end)
    return end


def path_exists(path: Path) -> bool:
    """Unlike `Path.exists`, it raises for a path that may not be read, which is not absent."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def is_directory(path: Path) -> bool:
    """Raises as `path_exists` does."""
    return path_exists(path) and path.is_dir()


def write_atomically(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Leave the old file or the new one, whole, whenever the power is cut."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        if os.path.lexists(draft):
            draft.unlink()
        problem = f"cannot be written ({error.strerror}). Check the folder and the free space."
        raise BadFile(path, problem, "unwritable") from error


def refuse_foreign(path: Path, signature: bytes) -> None:
    """A command may replace only an empty file, or one whose start or end shows that it made it.

    `signature` is a regular expression.
    """
    if not path_exists(path):
        return
    if path.is_file():
        try:
            with path.open("rb") as file:
                ends = file.read(_SIGNED_WITHIN_BYTES)
                file.seek(max(len(ends), path.stat().st_size - _SIGNED_WITHIN_BYTES))
                ends += file.read()
        except OSError as error:
            raise unreadable(path, error) from None
        if not ends or re.search(signature, ends, re.DOTALL):
            return
    raise InputError(
        f"{path}: exists, and this command did not make it. Choose another name, or delete it."
    )


def zip_signature(first_member: str) -> bytes:
    return rb"\APK\x03\x04.{26}" + re.escape(first_member.encode())


def sync_folder(folder: Path) -> None:
    """Make a rename inside `folder` durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in natural order."""
    try:
        return sorted(folder.iterdir(), key=natural_key)
    except OSError as error:
        raise unreadable(folder, error) from None


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sort `frame2` before `frame10`."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)
