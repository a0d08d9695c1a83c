"""A clip: one zip file of `clip.json` and the judged frames as JPEG. It also opens unzipped."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from seamwatch.errors import InputError, unreadable
from seamwatch.files import ZIP_ERRORS, LimitExceeded, check_json_size, open_zip
from seamwatch.images import read_grey
from seamwatch.vision.arrays import WORKING_MM, Grey
from seamwatch.vision.reading import View

FORMAT_VERSION = 1
MAX_MEMBER_MEGABYTES = 64
MAX_SPAN_S = 3600
INDEX = "clip.json"

Trigger = Literal["request", "fault", "doubt"]


class ClipFrame(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    captured_s: float
    """Seconds since the computer started."""
    plc: dict[str, bool | int | float | None] = {}
    """The PLC's inputs at capture, named as in `PlcInputs`."""
    decision: dict[str, Any] = {}
    """This frame's line of the decision log."""


class _Versioned(BaseModel):
    format: int = FORMAT_VERSION


class ClipIndex(_Versioned):
    boot: int
    """How many times the daemon had started. With `sequence`, it orders clips without a clock."""
    sequence: int
    trigger: Trigger
    reason: int = 0
    model_id: int = 0
    camera: str = ""
    wall_clock: str = ""
    """Only a hint, as the board has no battery clock."""
    view: View = View()
    native_size: tuple[int, int] | None = None
    identity: str | None = None
    frames: list[ClipFrame] = Field(min_length=1, fail_fast=True)

    @field_validator("view", mode="before")
    @classmethod
    def _band_in_millimetres(cls, view: Any) -> Any:
        """Up to 0.2.0 it was in pixels. The view serves only where no geometry is known."""
        if isinstance(view, dict) and isinstance(view.get("thickest_band_px"), int | float):
            return {**view, "thickest_band_mm": view["thickest_band_px"] * WORKING_MM}
        return view

    @property
    def file_name(self) -> str:
        return f"{self.boot:06}-{self.sequence:05}-{self.trigger}.zip"


@dataclass(frozen=True)
class Clip:
    path: Path
    index: ClipIndex

    def jpeg(self, number: int) -> bytes:
        """Frame `number`, from 0. It is upright and at the working size already."""
        with _opened(self.path) as root:
            return _read_member(root / _frame_name(number), self.path)

    def images(self) -> Iterator[Grey]:
        with _opened(self.path) as root:
            for name in map(_frame_name, range(len(self.index.frames))):
                yield read_grey(_read_member(root / name, self.path), f"{self.path}/{name}")


def is_clip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or (path / INDEX).is_file()


def read_clip(path: Path) -> Clip:
    with _opened(path) as root:
        text = _read_member(root / INDEX, path)
        check_json_size(text, path)
        version = _Versioned.model_validate_json(text).format
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: has clip format {version}, and this seamwatch reads up to "
                f"{FORMAT_VERSION}. Upgrade seamwatch."
            )
        index = ClipIndex.model_validate_json(text)
    times = [frame.captured_s for frame in index.frames]
    if max(times) - min(times) > MAX_SPAN_S:
        raise InputError(
            f"{path}: its frames' captured_s span over {MAX_SPAN_S} s, so it is damaged. "
            "Copy it again."
        )
    return Clip(path, index)


def pack_clip(index: ClipIndex, jpegs: Iterable[bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        # A ZipInfo of our own has a fixed date: zip refuses a clock that says 1970.
        archive.writestr(zipfile.ZipInfo(INDEX), index.model_dump_json(), zipfile.ZIP_DEFLATED)
        for number, jpeg in enumerate(jpegs):
            archive.writestr(zipfile.ZipInfo(_frame_name(number)), jpeg)
    return packed.getvalue()


def _frame_name(number: int) -> str:
    return f"{number:05}.jpg"


@contextmanager
def _opened(path: Path) -> Iterator[Path | zipfile.Path]:
    try:
        if path.is_dir():
            yield path
        else:
            with open_zip(path) as archive:
                yield zipfile.Path(archive)
    except InputError:
        raise
    except PermissionError as error:
        raise unreadable(path, error) from None
    except (KeyError, OSError, *ZIP_ERRORS):
        raise InputError(f"{path}: missing, damaged or not a clip. Copy it again.") from None


def _read_member(member: Path | zipfile.Path, clip_path: Path) -> bytes:
    with member.open("rb") as stream:
        content = stream.read(MAX_MEMBER_MEGABYTES * 2**20 + 1)
    if len(content) > MAX_MEMBER_MEGABYTES * 2**20:
        raise LimitExceeded(clip_path, "zip_member", MAX_MEMBER_MEGABYTES)
    return content
