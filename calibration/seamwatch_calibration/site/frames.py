"""The collected frames: `images/ID.png`, `masks/ID.png` once painted, and `notes/ID.json`."""

import hashlib
import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from seamwatch.cameras.shaping import shape, size_of
from seamwatch.deployment import read_stored
from seamwatch.errors import BadFile, Damaged, unreadable
from seamwatch.files import natural_key, path_exists
from seamwatch.geometry import CameraSignature, Size
from seamwatch.images import encode, read_grey, read_mask
from seamwatch.vision.arrays import COAL, FACE_CLASSES, ROCK, Grey, Mask
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.folder import (
    Site,
    Versioned,
    is_whole,
    mend,
    now,
    read_unless_damaged,
    store,
)
from seamwatch_calibration.site.texts import Conflict, Refusal, printable

_ID = re.compile(r"\d{4,9}-[0-9a-f]{10}")
_UNPAINTED = "none"


class Note(Versioned):
    name: str
    """Of the file that it came from. It is shown, and never used as a path."""
    size: Size
    original_size: Size
    added: str
    camera: CameraSignature | None = None
    """Known for frames from the daemon or its clips."""


@dataclass(frozen=True)
class SiteFrame:
    site: Site
    id: str
    """Its place in the order of collection, and a digest of its pixels."""
    seen_at: Size | None = None
    """The size at which its picture and its mask are given, if not their own."""

    @property
    def digest(self) -> str:
        return self.id.partition("-")[2]

    @property
    def size(self) -> Size:
        return self.seen_at or self.note().size

    @property
    def image_path(self) -> Path:
        return self.site.frames / "images" / f"{self.id}.png"

    @property
    def mask_path(self) -> Path:
        return self.site.frames / "masks" / f"{self.id}.png"

    @property
    def note_path(self) -> Path:
        return self.site.frames / "notes" / f"{self.id}.json"

    @property
    def undo_folder(self) -> Path:
        return self.site.frames / ".undo" / self.id

    def note(self) -> Note:
        """A picture and its paint are of use without their note, so a damaged one is made up."""
        if note := read_unless_damaged(self.note_path, Note):
            return note
        size = size_of(read_grey(self.image_path)) if self.has_picture() else (0, 0)
        return Note(name="", size=size, original_size=size, added="")

    def image(self) -> Grey:
        return shape(read_grey(self.image_path), size=self.seen_at)

    def paint(self) -> bytes | None:
        """The mask's file, of which there is none until the first stroke."""
        try:
            return self.mask_path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unreadable(self.mask_path, error) from None

    def mask(self) -> Mask:
        if (paint := self.paint()) is None:
            return np.zeros(self.size[::-1], np.uint8)
        return scale_mask(read_paint(paint, self.note().size, self.mask_path), self.size)

    def revision(self) -> str:
        paint = self.paint()
        return _UNPAINTED if paint is None else hashlib.sha256(paint).hexdigest()[:16]

    def painted(self) -> frozenset[int]:
        """The class values in its mask. None count where the picture or the mask is damaged."""
        return (self.has_picture() and self._values()) or frozenset()

    def _values(self) -> frozenset[int] | None:
        paint = self.paint()
        return frozenset() if paint is None else _values_in(paint, self.note().size)

    def has_picture(self) -> bool:
        return is_whole(self.image_path, _read_picture)

    def paint_is_whole(self) -> bool:
        return self._values() is not None

    def has_note(self) -> bool:
        return is_whole(self.note_path, _read_note)

    def damaged_files(self) -> list[Path]:
        whole = {
            self.image_path: self.has_picture(),
            self.mask_path: self.paint_is_whole(),
            self.note_path: self.has_note(),
        }
        return [path for path in whole if not whole[path]]

    def shows_both(self) -> bool:
        return self.painted() >= {COAL, ROCK}

    def expect(self, revision: str | None) -> None:
        """Under the site's lock: refuse a change that was meant for other paint than this."""
        if not path_exists(self.image_path):
            raise Refusal("no_frame")
        if revision not in (None, self.revision()):
            raise Conflict("painted_elsewhere")


def read_paint(paint: bytes, size: Size, name: object) -> Mask:
    mask = read_mask(paint, str(name))
    if size_of(mask) != size or mask.max() > len(FACE_CLASSES):
        cure = "Import it with `seamwatch site label`"
        raise Damaged(name, f"does not fit its frame, or has values above 3. {cure}.")
    return mask


def scale_mask(mask: Mask, size: Size) -> Mask:
    return np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


@lru_cache(maxsize=limits.FRAMES)
def _values_in(paint: bytes, size: Size) -> frozenset[int] | None:
    """None if it is damaged."""
    try:
        counts = np.bincount(read_paint(paint, size, "").ravel())
    except BadFile:
        return None
    return frozenset(map(int, np.flatnonzero(counts))) - {0}


def _read_note(path: Path) -> None:
    read_stored(path, Note)


def _read_picture(path: Path) -> None:
    if not path.stem.endswith(_digest(read_grey(path))):
        raise Damaged(path, "is not the picture that was collected.")


def _digest(image: Grey) -> str:
    return hashlib.sha256(str(size_of(image)).encode() + image.tobytes()).hexdigest()[:10]


def list_frames(site: Site) -> list[SiteFrame]:
    images = sorted((site.frames / "images").glob("*.png"), key=natural_key)
    return [SiteFrame(site, path.stem) for path in images if _ID.fullmatch(path.stem)]


def find_frame(site: Site, id: str) -> SiteFrame:
    """By its id, or by its number alone."""
    for frame in list_frames(site):
        if id == frame.id or id.zfill(4) == frame.id.partition("-")[0]:
            return frame
    raise Refusal("no_frame")


def refuse_size(size: Size, name: str) -> None:
    if min(size) < limits.SMALLEST_SIDE_PX or max(size) > limits.FRAME_SIDE_PX:
        raise Refusal(
            "frame_size", name=name, least=limits.SMALLEST_SIDE_PX, most=limits.FRAME_SIDE_PX
        )


def add_frame(
    site: Site,
    image: Grey,
    name: str,
    original_size: Size | None = None,
    camera: CameraSignature | None = None,
) -> SiteFrame:
    """A picture that is already there is not added twice, but mends a damaged frame."""
    size = size_of(image)
    refuse_size(size, name)
    digest = _digest(image)
    note = Note(
        name=printable(name),
        size=size,
        original_size=original_size or size,
        added=now(),
        camera=camera,
    )
    with site.locked():
        frames = list_frames(site)
        if twin := next((frame for frame in frames if frame.digest == digest), None):
            if not twin.has_note():
                mend(twin.note_path, note)
            if not twin.has_picture():
                mend(twin.image_path, encode(image))
            return twin
        if len(frames) >= limits.FRAMES:
            raise Refusal("too_many_frames", limit=limits.FRAMES)
        number = int(frames[-1].id.partition("-")[0]) + 1 if frames else 1
        frame = SiteFrame(site, f"{number:04}-{digest}")
        # The image makes the frame exist, so it comes last and goes first.
        store(frame.note_path, note)
        store(frame.image_path, encode(image))
    return frame


def remove_frame(frame: SiteFrame, revision: str | None = None) -> None:
    with frame.site.locked():
        frame.expect(revision)
        for path in (frame.image_path, frame.mask_path, frame.note_path):
            for copy in path.parent.glob(f"{path.name}*"):
                copy.unlink()
        shutil.rmtree(frame.undo_folder, ignore_errors=True)
