"""The model file: a NumPy archive of plain arrays, with a JSON header and a checksum."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from seamwatch.errors import BadFile, Damaged, InputError, unreadable
from seamwatch.files import open_zip, write_atomically, zip_signature
from seamwatch.vision.arrays import Array
from seamwatch.vision.classify.methods import find_method
from seamwatch.vision.classify.methods._field_v1 import RatioRecogniser
from seamwatch.vision.classify.recogniser import Recogniser

FORMAT_VERSION = 2
MAX_MEGABYTES = 256
SIGNATURE = zip_signature("checksum.npy")


class DustCheck(BaseModel):
    """Shares of held-out tiles that drew a sure answer that was right (useful), or wrong."""

    model_config = ConfigDict(frozen=True)

    passed: bool
    verdict: str
    clear_useful: float
    clear_wrong: float
    dust_useful: float
    dust_wrong: float


class Record(BaseModel):
    """Where a model came from, and how it scored."""

    model_config = ConfigDict(frozen=True)

    method: str
    seed: int = 0
    frame_size: tuple[int, int] | None = None
    """(width, height), if every training picture was a masked frame of that one size."""
    mm_per_px: float | None = None
    """The scale of the face in the training pictures. None if they were the camera's own."""
    training_data: tuple[str, ...] = ()
    training_images: int = 0
    held_out_images: int = 0
    held_out: dict[str, float] = {}
    dust_check: DustCheck | None = None


@dataclass(frozen=True)
class Model:
    recogniser: Recogniser[Any]
    record: Record
    format: int = FORMAT_VERSION
    """A file keeps its own, as its checksum names it in `deployed/` and in register 18."""

    @property
    def passed_dust_check(self) -> bool:
        return self.record.dust_check is not None and self.record.dust_check.passed

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the header and the arrays, in hexadecimal."""
        return _checksum(self._members())

    def _members(self) -> dict[str, Array]:
        header = {
            "format": self.format,
            "classes": self.recogniser.classes,
            "settings": self.recogniser.settings.model_dump(mode="json"),
            "record": self.record.model_dump(exclude={"mm_per_px"} if self.format == 1 else None),
        }
        arrays = {f"arrays/{name}": array for name, array in self.recogniser.arrays.items()}
        return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}

    def to_bytes(self) -> bytes:
        members: dict[str, Any] = {"checksum": np.array(self.checksum), **self._members()}
        archive = io.BytesIO()
        np.savez(archive, **members)
        return archive.getvalue()


def save_model(model: Model, path: Path) -> None:
    write_atomically(path, model.to_bytes())


def load_model(path: Path) -> Model:
    damaged = Damaged(path, "damaged, or not a seamwatch model. Copy or train it again.")
    try:
        members = _read_members(path)
        header = json.loads(members["header"].tobytes())
        if header["format"] > FORMAT_VERSION:
            raise BadFile(
                path,
                f"has model format {header['format']}, and this seamwatch reads up to "
                f"{FORMAT_VERSION}. Upgrade seamwatch, or train again with this version.",
                "newer",
            )
        if str(members.pop("checksum")) != _checksum(members):
            raise damaged
        del members["header"]
        record = Record(**header["record"])
        try:
            method = find_method(record.method)
        except InputError as error:
            raise InputError(f"{path}: {error} Upgrade seamwatch, or train again.") from None
        if (header["format"], record.method) == (1, "field"):
            method = RatioRecogniser
        arrays = {name.removeprefix("arrays/"): array for name, array in members.items()}
        settings = method.settings_type(**header["settings"])
        return Model(method(tuple(header["classes"]), settings, arrays), record, header["format"])
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise unreadable(path, error) from None
    except _DAMAGE:
        raise damaged from None


_DAMAGE = (
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def _read_members(path: Path) -> dict[str, Array]:
    with open_zip(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 2**20:
            raise Damaged(path, f"over {MAX_MEGABYTES} MB, so not a model. Check the path.")
        return {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
        }


def _checksum(members: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(members.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
