"""Where things lie in a site folder, and how they are changed safely."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seamwatch import deployment
from seamwatch.config import Config, load_config
from seamwatch.control.client import Daemon, NotRunning
from seamwatch.control.snapshot import Snapshot
from seamwatch.errors import BadFile, Damaged, InputError
from seamwatch.files import is_directory, path_exists, write_atomically
from seamwatch.geometry import Plain
from seamwatch.runtime_paths import CONFIG_NAME
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.texts import Refusal

_SCRATCH = ".scratch"
_NO_PICTURE = ("no_frames", "frozen", "no_camera", "bad_frame", "stream_lagging")


class Versioned(Plain):
    format: int = deployment.FORMAT_VERSION


@dataclass(unsafe_hash=True, init=False)
class Site:
    """It keeps nothing in memory, so any number of tabs, threads and commands may share a site."""

    root: Path

    def __init__(self, root: Path, *, create: bool = False) -> None:
        if create:
            make_folder(root)
        if not is_directory(root):
            raise Refusal("no_site", path=root)
        self.root = root.absolute()
        self.config_path = self.root / CONFIG_NAME
        self.frames = self.root / "frames"
        self.survey = self.root / "survey"
        self.check = self.root / "check"
        self.deployed = self.root / deployment.FOLDER
        self.daemon = Daemon(self.config_path)

    def config(self) -> Config:
        """A laptop needs no settings file, and gets the defaults."""
        try:
            return (
                load_config(self.config_path) if path_exists(self.config_path) else self._defaults()
            )
        except InputError as error:
            raise Refusal("settings", cause=error) from None

    def config_or_defaults(self) -> Config:
        """For what is only shown, which a slip in the settings must not hide."""
        try:
            return self.config()
        except Refusal:
            return self._defaults()

    def _defaults(self) -> Config:
        return Config.model_validate({}, context={"path": self.config_path, "folder": self.root})

    def status(self) -> dict[str, Any] | None:
        """What the daemon says of itself, if one answers."""
        try:
            return self.daemon.status()
        except NotRunning:
            return None

    def live(self) -> Snapshot | None:
        """The daemon's latest frame, while its camera works and goes on giving new ones."""
        status = self.status()
        if not status or status["camera"]["problem"] or status["plc"]["reason"] in _NO_PICTURE:
            return None
        try:
            payload = self.daemon.frame()
        except NotRunning:
            return None
        if payload is None:
            return None
        snapshot, config = Snapshot.from_bytes(payload), self.config_or_defaults()
        gap_s = max(config.limits.max_age_ms / 1000, 1 / config.camera.fps if config.camera else 0)
        return snapshot if time.monotonic() - snapshot.captured_s < 2 * gap_s else None

    def in_service(self) -> deployment.Deployment | None:
        """None if it is damaged too, which must not stand in the way of replacing it."""
        try:
            return deployment.load_deployment(self.root)
        except InputError:
            return None

    @contextmanager
    def locked(self, name: str = "edit") -> Iterator[None]:
        """One holder at a time across processes. The kernel frees it if the holder is killed."""
        try:
            lock = (self.root / f".{name}.lock").open("a")
        except OSError as error:
            raise Refusal("unwritable", path=self.root, cause=error.strerror) from None
        with lock:
            _hand_over(Path(lock.name))
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for uploads, on the site's disk because /tmp may be memory."""
        make_folder(self.root / _SCRATCH)
        with tempfile.TemporaryDirectory(dir=self.root / _SCRATCH) as folder:
            yield Path(folder)

    def clear_scratch(self) -> None:
        """Remove what a killed tool left."""
        shutil.rmtree(self.root / _SCRATCH, ignore_errors=True)


def make_folder(folder: Path) -> None:
    try:
        for missing in [each for each in (*folder.parents[::-1], folder) if not each.is_dir()]:
            missing.mkdir(exist_ok=True)
            _hand_over(missing)
    except OSError as error:
        raise Refusal("unwritable", path=folder, cause=error.strerror) from None


def store(path: Path, content: bytes | BaseModel, mode: int = 0o644) -> None:
    make_folder(path.parent)
    if isinstance(content, BaseModel):
        content = content.model_dump_json(indent=1).encode()
    write_atomically(path, content, mode)
    _hand_over(path)


def _hand_over(path: Path) -> None:
    """What is made under sudo goes to the folder's owner, or the service could not use it."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        with suppress(OSError):  # A USB stick has no owners.
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def is_whole(path: Path, read: Callable[[Path], object]) -> bool:
    """Whether the file is there and can be read. One of a newer format is not damaged."""
    try:
        found = path.stat()
    except OSError:
        return False
    return _is_readable(path, read, (found.st_ino, found.st_ctime_ns, found.st_size))


@lru_cache(maxsize=limits.ARCHIVE_FILES)
def _is_readable(path: Path, read: Callable[[Path], object], version: object) -> bool:
    try:
        read(path)
    except InputError as error:
        return isinstance(error, BadFile) and error.fault == "newer"
    return True


def mend(path: Path, content: bytes | BaseModel) -> None:
    """Replace a damaged file, and keep it beside the new one for whoever can read more of it."""
    with suppress(OSError):
        path.replace(path.with_name(f"{path.name}.damaged"))
    store(path, content)


def read_unless_damaged[Stored: BaseModel](path: Path, kind: type[Stored]) -> Stored | None:
    """A damaged file is as good as none, so that its step can be done again.

    Other refusals, as of a newer format, are raised: such a file must not be replaced.
    """
    try:
        return deployment.read_stored(path, kind) if path_exists(path) else None
    except Damaged:
        return None


def read_file(path: Path, most_mb: int) -> bytes:
    try:
        with path.open("rb") as file:  # A pipe or a device states no size.
            content = file.read(most_mb * 2**20 + 1)
    except OSError as error:
        raise Refusal("unreadable", path=path, cause=error.strerror) from None
    if len(content) > most_mb * 2**20:
        raise Refusal("too_large", name=path, limit=most_mb)
    return content


def now() -> str:
    return datetime.now().astimezone().isoformat(sep=" ", timespec="seconds")
