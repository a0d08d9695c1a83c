"""Whether a camera's picture is the one that a setup was made for."""

import hashlib
import logging
import threading
from contextlib import suppress
from pathlib import Path

from seamwatch.config.values import FEWEST_PIXELS_EACH_WAY
from seamwatch.deciding.setup import Setup
from seamwatch.deployment import read_stored
from seamwatch.errors import InputError
from seamwatch.fault import Fault
from seamwatch.files import write_atomically
from seamwatch.geometry import CameraSignature, Plain, Size
from seamwatch.vision.reading import View
from seamwatch_bridge.codes import Reason

MOST_JUDGED_MEGAPIXELS = 9


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def misfit(setup: Setup, signature: CameraSignature, view: View) -> Fault | None:
    width, height = signature.size
    config, geometry = setup.config, setup.geometry
    if min(signature.size) < FEWEST_PIXELS_EACH_WAY:
        size = _text(signature.size)
        small = f"{signature.source}: its picture is only {size}. Use a higher resolution."
        return Fault(Reason.BAD_FRAME, small)
    if width * height > MOST_JUDGED_MEGAPIXELS * 10**6:
        large = (
            f"its picture is over {MOST_JUDGED_MEGAPIXELS} megapixels. Set a smaller camera.size"
        )
        return Fault(Reason.BAD_FRAME, f"{signature.source}: {large}.")
    if geometry and geometry.camera and (why := geometry.mismatch(signature)):
        return Fault(_reason_between(geometry.camera, signature), why)
    if config.geometry and (measured := config.geometry.frame_size) and measured != signature.size:
        return Fault(
            Reason.WRONG_RESOLUTION,
            f"{config.path}: [geometry] is for {_text(measured)}, but the picture is "
            f"{_text(signature.size)}. Put the camera back, or measure again.",
        )
    _, _, right, bottom = view.window_in(width, height)
    for key, outside in (
        ("column", view.column_in(width) >= width),
        ("window", right > width or bottom > height),
        ("ignored", any(left >= width or top >= height for left, top, _, _ in view.ignored)),
    ):
        if outside:
            where = f"view.{key} lies outside the {_text(signature.size)} picture"
            return Fault(Reason.BAD_SETTINGS, f"{config.path}: {where}. Move it inside.")
    return None


def foreign_to_model(setup: Setup, signature: CameraSignature) -> Fault | None:
    """At another resolution the texture has another grain, unless a geometry undoes that."""
    record = setup.model.record if setup.model else None
    trained = record.frame_size if record and not (record.mm_per_px and setup.geometry) else None
    if trained in (None, signature.size):
        return None
    assert trained
    return Fault(
        Reason.WRONG_RESOLUTION,
        f"{signature.source}: its picture is {_text(signature.size)}, but the model was trained on "
        f"{_text(trained)}. Train on this camera's frames, or set camera.size if the view is "
        "the same.",
    )


class _Remembered(Plain):
    format: int = 1
    geometry: str
    camera: CameraSignature


class FirstCamera:
    """A geometry that does not say which camera it is for belongs to the first that it meets.

    With `lasting` that is kept on disk, as cameras are swapped while the power is off.
    """

    def __init__(self, setup: Setup, *, lasting: bool) -> None:
        self._config = config = setup.config
        self.geometry: str | None = None
        """A checksum of that geometry."""
        if config.geometry:
            figures = config.geometry.model_dump_json()
            self.geometry = hashlib.sha256(figures.encode()).hexdigest()[:16]
        elif setup.geometry and not (setup.geometry.camera and setup.geometry.camera.identity):
            self.geometry = setup.geometry.checksum[:16]
        self._path: Path | None = None
        self._signature: CameraSignature | None = None
        if lasting and self.geometry:
            self._path = config.recorder.folder / f"{config.path.stem}.camera.json"
            with suppress(InputError):
                stored = read_stored(self._path, _Remembered)
                self._signature = stored.camera if stored.geometry == self.geometry else None

    def misfit(self, signature: CameraSignature) -> Fault | None:
        if self._signature is None or self._signature.fits(signature):
            return None
        forget = f". If it still holds, delete {self._path} and restart" if self._path else ""
        return Fault(
            _reason_between(self._signature, signature),
            f"{self._config.path}: the geometry has been used with {self._signature}, "
            f"but the camera is now {signature}. Measure it again{forget}.",
        )

    def adopt(self, signature: CameraSignature) -> None:
        if self.geometry and (
            self._signature is None or (signature.identity and not self._signature.identity)
        ):
            self._signature = signature
            if self._path:
                store_aside(self._path, _Remembered(geometry=self.geometry, camera=signature))


def _reason_between(measured: CameraSignature, signature: CameraSignature) -> Reason:
    same_size = (signature.size, signature.native_size) == (measured.size, measured.native_size)
    return Reason.BAD_GEOMETRY if same_size else Reason.WRONG_RESOLUTION


def store_aside(path: Path, stored: Plain) -> None:
    """On a thread of its own, and never at the cost of a decision."""

    def store() -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, stored.model_dump_json().encode())
        except (InputError, OSError) as error:
            logging.getLogger("seamwatch").warning("%s is not saved: %s", path.name, error)

    threading.Thread(target=store, daemon=True).start()
