"""Labelled data on disk: one folder for each class, or `images/` with `masks/`."""

import hashlib
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from seamwatch.errors import InputError, unreadable
from seamwatch.files import is_directory, list_folder
from seamwatch.images import list_images, read_colour, read_grey, read_mask
from seamwatch.vision.arrays import FACE_CLASSES, Grey, Mask
from seamwatch.vision.classify.recogniser import Example

HELD_OUT_SHARE = 0.25
_NOT_CLASSES = {"_background_", "__ignore__", "unlabelled", "unlabeled"}
"""What labelling tools list first, for mask values below 1."""
_NUMBERED = re.compile(r"0*(?P<value>\d+)[\s.,;:=)、，：]+(?P<name>\D.*)")


@dataclass(frozen=True)
class Glance:
    """What is remembered of a photo, so that it is decoded only once before the training."""

    digest: bytes
    """The same for copies."""
    size: tuple[int, int]
    values: tuple[int, ...]


@dataclass(frozen=True)
class Labelled:
    classes: tuple[str, ...]
    examples: Sequence[Example]
    sources: tuple[str, ...] = ()

    @cached_property
    def glances(self) -> list[Glance]:
        """One for each example. A damaged picture is refused here."""
        return [_glance(*example.load()) for example in self.examples]


@dataclass(frozen=True)
class _Photo:
    """`names` are what the mask's values 1, 2, … mean; with no mask, the photo's one class."""

    image: Path
    mask: Path | None
    names: tuple[str, ...]


def load_labelled(folders: Sequence[Path], classes: tuple[str, ...] | None = None) -> Labelled:
    """Every labelled photo in the folders. Masks are checked now, and pictures read on use.

    `classes` are those of a model to be scored. Without them they come from the data,
    which must then show at least two.
    """
    photos = [photo for folder in folders for photo in _find_photos(folder)]
    shown = {name for photo in photos for name in _names_shown(photo)}
    where = ", ".join(map(str, folders))
    if classes is None:
        declared = dict.fromkeys(name for photo in photos for name in photo.names)
        classes = _class_order(tuple(declared), shown, where)
    elif not shown:
        raise InputError(f"{where}: nothing is labelled. Paint the masks first.")
    elif unknown := shown - set(classes) - ({"other"} if classes == FACE_CLASSES[:2] else set()):
        raise InputError(
            f"{where}: the model does not know the class {min(unknown)!r}. "
            f"Use data labelled {', '.join(classes)}."
        )
    examples = [_example(photo, classes) for photo in photos]
    kept = [example for example in examples if example.label != 0]
    return Labelled(classes, kept, tuple(map(str, folders)))


def read_classes(path: Path) -> tuple[str, ...]:
    """The names of mask values 1, 2, …, one to a line."""
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").rstrip().splitlines()]
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise unreadable(path, error) from None
    names = tuple(_canonical(name) for name in _without_numbers(lines, path))
    for number, name in enumerate(names, 1):
        if not name:
            raise InputError(
                f"{path}: line {number} is empty, so the mask value of each later name "
                "is unclear. Delete the line, or name the class."
            )
        if not name.isprintable():
            raise InputError(f"{path}: line {number} is not one plain name. Type it again.")
        if name.startswith("#") or name.casefold() in _NOT_CLASSES:
            raise InputError(
                f"{path}: line {number}, {name!r}, would be taken as the class of mask value "
                f"{number}. Delete it: line 1 names value 1, and 0 always means unlabelled."
            )
        if name in names[: number - 1]:
            raise InputError(f"{path}: line {number} repeats {name!r}. Name each class once.")
    if not 2 <= len(names) <= 255:
        raise InputError(f"{path}: needs 2 to 255 names, one to a line, and has {len(names)}.")
    return names


def _without_numbers(lines: list[str], path: Path) -> list[str]:
    """Lines that all begin with a number give their mask values, which must be their places."""
    numbered = [found for line in lines if (found := _NUMBERED.fullmatch(line))]
    if len(numbered) < len(lines):
        return lines
    for place, found in enumerate(numbered, 1):
        if found["value"] != str(place):
            raise InputError(
                f"{path}: line {place} is numbered {found['value']}, but names mask value {place}. "
                "List the values in order from 1, as 0 always means unlabelled."
            )
    return [found["name"] for found in numbered]


def split(labelled: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Whole photos to train on, and to hold out. Every class stays in the training part.

    Copies of one photo stay together.
    """
    rng = np.random.default_rng(seed)
    kinds: dict[tuple[int, ...], dict[bytes, None]] = {}
    for glance in labelled.glances:
        kinds.setdefault(glance.values, {})[glance.digest] = None
    held: set[bytes] = set()
    for own in map(list, kinds.values()):
        count = max(1, round(HELD_OUT_SHARE * len(own))) if len(own) > 1 else 0
        held.update(own[index] for index in rng.permutation(len(own))[:count])
    return divide(labelled, held)


def divide(labelled: Labelled, digests: Container[bytes]) -> tuple[Labelled, Labelled]:
    """The photos that are not among `digests`, and those that are."""
    pairs = list(zip(labelled.examples, labelled.glances, strict=True))
    others, among = (
        [example for example, glance in pairs if (glance.digest in digests) == wanted]
        for wanted in (False, True)
    )
    return replace(labelled, examples=others), replace(labelled, examples=among)


def _glance(image: Grey, mask: Mask) -> Glance:
    digest = hashlib.sha256(np.ascontiguousarray(image).data).digest()
    return Glance(digest, (image.shape[1], image.shape[0]), tuple(_values_in(mask)))


def _values_in(mask: Mask) -> list[int]:
    counts = cv2.calcHist([mask], [0], None, [256], [0, 256]).ravel()
    return [int(value) + 1 for value in np.flatnonzero(counts[1:])]


def _canonical(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    return name.casefold() if name.casefold() in FACE_CLASSES else name


def _class_order(declared: tuple[str, ...], shown: set[str], where: str) -> tuple[str, ...]:
    if len(shown) < 2:
        found = f"only {min(shown)!r} is" if shown else "nothing is"
        raise InputError(f"{where}: {found} labelled. Label at least two classes.")
    if not shown <= set(FACE_CLASSES):
        return tuple(name for name in declared if name in shown)
    if missing := set(FACE_CLASSES[:2]) - shown:
        raise InputError(f"{where}: no {min(missing)} is labelled. Label both coal and rock.")
    return FACE_CLASSES[: len(shown)]


def _find_photos(folder: Path) -> Iterator[_Photo]:
    entries = list_folder(folder)
    named = {entry.name.casefold(): entry for entry in entries}
    if "images" in named or "masks" in named:
        if not ("images" in named and "masks" in named):
            raise InputError(f"{folder}: needs both images/ and masks/. Add the missing one.")
        # Notepad adds a second ".txt" where Windows hides the first.
        listed = named.get("classes.txt") or named.get("classes.txt.txt")
        names = read_classes(listed) if listed else FACE_CLASSES
        yield from _masked_photos(named["images"], named["masks"], names)
        return
    photos = [
        _Photo(image, None, (_canonical(entry.name),))
        for entry in entries
        if is_directory(entry) and not entry.name.startswith((".", "__MACOSX"))
        for image in list_images(entry, recursive=True)
    ]
    if not photos:
        raise InputError(
            f"{folder}: holds no labelled pictures. Make one folder for each class, "
            "or images/ and masks/."
        )
    yield from photos


def _masked_photos(images: Path, masks: Path, names: tuple[str, ...]) -> Iterator[_Photo]:
    """A picture with no mask is not labelled yet; a mask with no picture is a mistake."""
    pictures: dict[str, list[Path]] = {}
    for path in list_images(images):
        pictures.setdefault(path.stem, []).append(path)
    found = list_images(masks)
    if not found:
        raise InputError(f"{masks}: holds no masks. Save each as masks/<picture's name>.png.")
    for mask in found:
        matches = pictures.get(mask.stem, [])
        if len(matches) != 1:
            raise InputError(
                f"{mask}: {len(matches)} pictures in {images} have its name. Keep exactly one."
            )
        yield _Photo(matches[0], mask, names)


def _names_shown(photo: _Photo) -> list[str]:
    if photo.mask is None:
        return list(photo.names)
    values = _values_in(read_mask(photo.mask))
    if values and values[-1] > len(photo.names):
        known = ", ".join(f"{value} {name}" for value, name in enumerate(photo.names, 1))
        raise InputError(f"{photo.mask}: holds the value {values[-1]}. Use 0 unlabelled, {known}.")
    return [photo.names[value - 1] for value in values]


def _example(photo: _Photo, classes: tuple[str, ...]) -> Example:
    values = [classes.index(name) + 1 if name in classes else 0 for name in photo.names]
    label = values[0] if photo.mask is None else None
    load = partial(_load, photo, np.array([0, *values], np.uint8))
    return Example(str(photo.image), load, label, partial(read_colour, photo.image))


def _load(photo: _Photo, values: Mask) -> tuple[Grey, Mask]:
    image = read_grey(photo.image)
    if photo.mask is None:
        return image, np.full(image.shape, values[1], np.uint8)
    mask = read_mask(photo.mask)
    if mask.shape != image.shape:
        raise InputError(
            f"{photo.mask}: is {mask.shape[1]}x{mask.shape[0]}, and its picture "
            f"{image.shape[1]}x{image.shape[0]}. Save the mask at the picture's size."
        )
    return image, values[mask]
