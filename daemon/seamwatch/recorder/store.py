"""The recorder's folder. Files are named by boot and sequence, as the clock cannot be trusted."""

import fcntl
import gzip
import json
import logging
import math
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from seamwatch.config.schema import Recorder as Settings
from seamwatch.errors import InputError
from seamwatch.files import is_directory, write_atomically
from seamwatch.recorder import thumbnails

log = logging.getLogger("seamwatch")

LOG_FORMAT_VERSION = 1
_MEGABYTE = 10**6
_LARGEST_FILE = 5 * _MEGABYTE
_THUMBNAILS_SHARE = 1 / 4  # of `clips_mb`
_NAME = re.compile(r"(\d+)-(\d+)(-(request|fault|doubt)\.zip|\.jsonl\.gz|\.thumbnails)")


class _File(NamedTuple):
    boot: int
    sequence: int
    path: Path


def _files(folder: Path) -> list[_File]:
    """Ours only, oldest first."""
    # Not glob, which takes any error for an empty directory, so that a boot number is reused.
    paths = folder.iterdir() if is_directory(folder) else ()
    named = ((_NAME.fullmatch(path.name), path) for path in paths)
    return sorted(_File(int(name[1]), int(name[2]), path) for name, path in named if name)


def list_clips(recordings: Path) -> list[Path]:
    """The clips under the recorder's folder, oldest first."""
    return [file.path for file in _files(recordings / "clips")]


def list_logs(recordings: Path) -> list[Path]:
    return [file.path for file in _files(recordings / "log")]


def list_thumbnails(recordings: Path) -> list[Path]:
    return [file.path for file in _files(recordings / "thumbnails")]


def boot_of(path: Path) -> int:
    return int(path.name.partition("-")[0])


class Store:
    """One thread uses it. Its methods raise OSError or InputError where the disk refuses."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._clips, self._logs = settings.folder / "clips", settings.folder / "log"
        for folder in (self._clips, self._logs):
            folder.mkdir(parents=True, exist_ok=True)
        self._thumbnails = settings.folder / "thumbnails"
        with ExitStack() as stack:
            lock = os.open(settings.folder, os.O_RDONLY)
            stack.callback(os.close, lock)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{settings.folder}: another daemon records here. Set another recorder.folder."
                ) from None
            for draft in self._clips.glob(".*.part"):
                draft.unlink()
            found = _files(self._clips) + _files(self._logs) + _files(self._thumbnails)
            self._resources = stack.pop_all()
        self.boot = 1 + max((file.boot for file in found), default=0)
        self._sequence = 0
        self._growing: dict[Path, Path] = {}
        """For each folder, the file that is being added to."""

    def close(self) -> None:
        self._resources.close()

    def next_sequence(self) -> int:
        self._sequence += 1
        return self._sequence

    def save_clip(self, name: str, content: bytes) -> None:
        cap = self._settings.clips_mb * _MEGABYTE
        if len(content) > cap:
            raise InputError(f"{self._clips}: one clip is over recorder.clips_mb. Raise that.")
        self._clips.mkdir(parents=True, exist_ok=True)
        self._make_room_among_clips(len(content))
        self._free(len(content))
        write_atomically(self._clips / name, content)

    def append_log(self, lines: list[dict[str, Any]], wall_clock: str) -> None:
        """One gzip member at a time, so that a power cut can only tear the last."""
        cap = self._settings.log_mb * _MEGABYTE
        path = self._file_to_grow(self._logs, ".jsonl.gz", cap)
        if not path.exists():
            lines = [{"format": LOG_FORMAT_VERSION, "boot": self.boot, "begun": wall_clock}, *lines]
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        self._append(path, gzip.compress(text.encode(), mtime=0), cap)

    def append_thumbnails(self, records: bytes) -> None:
        cap = self._settings.clips_mb * _MEGABYTE * _THUMBNAILS_SHARE
        path = self._file_to_grow(self._thumbnails, ".thumbnails", cap)
        if len(records) < cap / 2:
            self._append(path, thumbnails.SIGNATURE * (not path.exists()) + records, cap)
            self._make_room_among_clips(0)

    def _file_to_grow(self, folder: Path, suffix: str, cap: float) -> Path:
        path = self._growing.pop(folder, None)  # After a failed write, a new file is begun.
        if path and path.exists() and path.stat().st_size < min(cap / 8, _LARGEST_FILE):
            return path
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self.boot:06}-{self.next_sequence():05}{suffix}"

    def _append(self, path: Path, content: bytes, cap: float) -> None:
        _trim([file.path for file in _files(path.parent)], cap - len(content), spare=path)
        self._free(len(content), spare=path)
        with path.open("ab") as stream:
            stream.write(content)
        self._growing[path.parent] = path

    def _make_room_among_clips(self, wanted: int) -> None:
        """Thumbnails count towards the same cap. They give way only when no clip is left."""
        paths = self._clips_by_worth() + list_thumbnails(self._settings.folder)
        _trim(paths, self._settings.clips_mb * _MEGABYTE - wanted)

    def _clips_by_worth(self) -> list[Path]:
        """Those that the PLC asked for are flagged, and go last."""
        return sorted(list_clips(self._settings.folder), key=lambda path: "request" in path.name)

    def _free(self, wanted: int, spare: Path | None = None) -> None:
        folder = self._settings.folder
        wanted += round(self._settings.keep_free_mb * _MEGABYTE)
        if (lacking := wanted - shutil.disk_usage(folder).free) <= 0:
            return
        ours = [
            path
            for path in list_thumbnails(folder) + self._clips_by_worth() + list_logs(folder)
            if path not in (spare, *self._growing.values())
        ]
        held = sum(path.stat().st_size for path in ours)
        if held < lacking:
            raise InputError(
                f"{folder}: something else has filled the disk, so nothing is recorded. "
                f"Free {math.ceil(lacking / _MEGABYTE)} MB or more."
            )
        deleted = _trim(ours, held - lacking)
        log.warning("The disk is nearly full, so these were deleted: %s", ", ".join(deleted))


def _trim(paths: list[Path], most_bytes: float, spare: Path | None = None) -> list[str]:
    """Delete from the front until the rest fits. Returns the names of those deleted."""
    sizes = {path: path.stat().st_size for path in paths}
    total, deleted = sum(sizes.values()), []
    for path, size in sizes.items():
        if total > most_bytes and path != spare:
            path.unlink(missing_ok=True)
            total -= size
            deleted.append(path.name)
    return deleted
