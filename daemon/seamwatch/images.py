"""Reading pictures and masks as people save them."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, TiffImagePlugin

from seamwatch.errors import BadFile, Damaged, InputError, unreadable
from seamwatch.files import is_directory, list_folder, write_atomically
from seamwatch.vision.arrays import Array, Grey, Mask

SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
    | {".avif", ".heic", ".heif"}  # listed so that they are refused by name, and not passed over
)
MAX_MEGAPIXELS = 64
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_HEIF = re.compile(rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])", re.DOTALL)
_SENSOR_BITS = (8, 10, 12, 14, 16)
_DEEP_COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def list_images(folder: Path, *, recursive: bool = False) -> list[Path]:
    """The pictures in a folder in natural order, without hidden and stray files."""
    entries = list_folder(folder)
    found = []
    for entry in entries:
        if not is_directory(entry):
            found += [entry] if is_image(entry) else []
        elif recursive and not entry.name.startswith(".") and not entry.is_symlink():
            found += list_images(entry, recursive=True)
    return found


def expand_paths(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and for each folder every picture below it."""
    found: list[Path] = []
    for path in paths:
        inside = list_images(path, recursive=True) if is_directory(path) else [path]
        if not inside:
            raise InputError(f"{path}: holds no pictures. Use JPEG, PNG, TIFF, BMP or WebP files.")
        found += inside
    return found


@contextmanager
def _opened(source: Path | bytes, name: str) -> Iterator[tuple[ImageFile.ImageFile, BinaryIO]]:
    """A picture of which only the header is read yet, and its file."""
    too_large = f"larger than {MAX_MEGAPIXELS} megapixels. Crop it or scale it down."
    try:
        # Given a path, Pillow maps the file, and then scrambles a TIFF that is tagged as turned.
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            if _HEIF.match(file.read(12)):
                cure = "Export it as JPEG, or set the phone's camera to JPEG"
                raise BadFile(name, f"is HEIC or AVIF, which is not read. {cure}.", "heic")
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(file, formats=_FORMATS)
            if picture.width * picture.height > MAX_MEGAPIXELS * 1_000_000:
                raise BadFile(name, too_large, "too_large")
            yield picture, file
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise BadFile(name, too_large, "too_large") from None
    except (OSError, SyntaxError, ValueError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise unreadable(name, error) from None
        problem = "damaged, cut short or not a picture. Copy it again, or save it as PNG."
        raise Damaged(name, problem) from None


def read_grey(source: Path | bytes, name: str | None = None) -> Grey:
    """Any picture as 8-bit grey. `name` stands for the source in errors."""
    return np.array(_eight_bit(source, name, "L"))


def read_colour(source: Path | bytes, name: str | None = None) -> Grey:
    """Any picture as 8-bit BGR, shaped (height, width, 3)."""
    return np.ascontiguousarray(np.asarray(_eight_bit(source, name, "RGB"))[..., ::-1])


def _eight_bit(source: Path | bytes, name: str | None, mode: str) -> Image.Image:
    with _opened(source, name or _describe(source)) as (picture, file):
        # Of 16-bit colour, Pillow keeps only the top half.
        deep_colour = re.search(r"RGB[AX]?;16", str(picture.tile[:1]))
        stated = _stated_full_scale(picture)
        ImageOps.exif_transpose(picture, in_place=True)
        if deep_colour:
            file.seek(0)
            deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), _DEEP_COLOUR)
            if deep is None:
                raise ValueError
            deep = deep[..., ::-1]
        elif picture.mode[0] in "IF":
            deep = np.asarray(picture)
        else:
            picture.info.pop("transparency", None)  # or Pillow warns that it is lost
            return picture.convert(mode)
    values = np.ascontiguousarray(deep, np.float32)
    full_scale = stated or _guessed_full_scale(values, floating=deep.dtype.kind == "f")
    return Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / full_scale)).convert(mode)


def _stated_full_scale(picture: Image.Image) -> int | None:
    """A TIFF says how many bits it has, but 16 may be only the size of the box."""
    if not isinstance(picture, TiffImagePlugin.TiffImageFile):
        return None
    bits = int(np.max(picture.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, 16)))
    return int(2**bits) - 1 if bits < 16 else None


def _guessed_full_scale(values: Array, floating: bool) -> float:
    """Cameras keep 10 to 14 bits in a 16-bit file. A lone hot pixel says nothing of how many."""
    top = float(cv2.medianBlur(values, 3).max())
    scales = [1] * floating + [2**bits - 1 for bits in _SENSOR_BITS]
    return next((scale for scale in scales if top <= scale), top)


def _is_lossy(picture: Image.Image, file: BinaryIO) -> bool:
    if picture.format == "WEBP":
        file.seek(0)
        return b"VP8L" not in file.read()
    return picture.format in ("JPEG", "MPO") or "jpeg" in str(picture.info.get("compression"))


def read_mask(source: Path | bytes, name: str | None = None) -> Mask:
    """A mask's class values: the indices of a palette picture, otherwise its grey values."""
    name = name or _describe(source)
    with _opened(source, name) as (picture, file):
        if _is_lossy(picture, file):
            problem = "is saved with lossy compression, which changes a mask's class values"
            raise BadFile(name, f"{problem}. Save the original mask as PNG.", "lossy_mask")
        picture.verify()  # Decoding skips a PNG's checksums, and a garbled mask looks like paint.
    with _opened(source, name) as (picture, _):
        ImageOps.exif_transpose(picture, in_place=True)
        values = np.array(picture)
        has_alpha = picture.mode.endswith("A")
    if values.ndim == 3:
        colours = values[..., :-1] if has_alpha else values
        if has_alpha:
            colours = colours * (values[..., -1:] > 0)
        if (colours != colours[..., :1]).any():
            problem = "a mask in colour. Save it as grey or palette class values."
            raise BadFile(name, problem, "not_mask")
        values = colours[..., 0]
    if values.max() > 255:
        raise BadFile(name, f"holds the value {values.max()}. Class values end at 255.", "not_mask")
    return values.astype(np.uint8)


def encode(image: Grey, suffix: str = ".png", quality: int = 92) -> bytes:
    """A grey or BGR array as the bytes of a PNG or JPEG file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, image, options)[1].tobytes()


def data_url(image: Grey, suffix: str = ".png", quality: int = 85) -> str:
    kind = "png" if suffix == ".png" else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(encode(image, suffix, quality)).decode()}"


def encode_signed(image: Grey, suffix: str, maker: str) -> bytes:
    """A grey or RGB array as PNG or JPEG, which `refuse_foreign` can tell from a person's file."""
    file, texts = io.BytesIO(), PngImagePlugin.PngInfo()
    texts.add_text("Software", maker)
    kind = Image.registered_extensions()[suffix.lower()]
    Image.fromarray(image).save(
        file, kind, pnginfo=texts, compress_level=1, comment=maker, quality=92
    )
    return file.getvalue()


def write_image(path: Path, image: Grey) -> None:
    write_atomically(path, encode(image, path.suffix.lower()))


def _describe(source: Path | bytes) -> str:
    return "the picture" if isinstance(source, bytes) else str(source)
