"""Bringing pictures and footage into a site."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seamwatch.cameras.footage import Footage, open_footage
from seamwatch.cameras.shaping import shape, size_of
from seamwatch.cameras.video import is_video
from seamwatch.clips import is_clip
from seamwatch.errors import BadFile, Damaged, InputError
from seamwatch.files import LimitExceeded, list_folder, natural_key
from seamwatch.geometry import CameraSignature
from seamwatch.images import is_image, list_images, read_grey
from seamwatch.vision.arrays import FACE_CLASSES, Grey
from seamwatch.vision.classify.recogniser import Recogniser
from seamwatch_calibration.labelled import load_labelled
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.folder import Site, read_file
from seamwatch_calibration.site.frames import SiteFrame, add_frame
from seamwatch_calibration.site.label.drafts import best_guesser, mean_doubt
from seamwatch_calibration.site.label.importing import add_labelme, is_labelme, picture_beside
from seamwatch_calibration.site.label.labelme import read_labelme
from seamwatch_calibration.site.label.painting import lay_over
from seamwatch_calibration.site.label.sizes import at_camera_size
from seamwatch_calibration.site.texts import Refusal

FRAMES_FROM_FOOTAGE = 4
_CANDIDATES_EACH = 4
_FEWEST_GREYS = 16
"""A picture with fewer is a mask, or blank."""

OnRefusal = Callable[[InputError], None]


def _stop(error: InputError) -> None:
    raise error


def live_picture(site: Site) -> tuple[Grey, CameraSignature]:
    live = site.live()
    if live is None:
        raise Refusal("no_live")
    return live.image, live.signature


def grab(site: Site) -> SiteFrame:
    image, camera = live_picture(site)
    return add_frame(site, image, "", camera=camera)


def add_photo(site: Site, image: Grey, name: str) -> SiteFrame:
    if np.count_nonzero(np.bincount(image.ravel())) < _FEWEST_GREYS:
        raise Refusal("no_photo", name=name, picture=name)
    return add_frame(site, at_camera_size(site, image, name), name, size_of(image))


def add_footage(
    site: Site, path: Path, name: str, count: int = FRAMES_FROM_FOOTAGE
) -> list[SiteFrame]:
    """From each of `count` equal stretches, the frame that the model is least confident of."""
    configured = site.config().camera
    rotation = configured.rotation if configured else 0
    try:
        footage = open_footage(path)
        candidates = _thinned(_upright(footage, rotation), count * _CANDIDATES_EACH)
    except BadFile:
        raise
    except LimitExceeded as error:
        raise LimitExceeded(name, error.kind, error.limit) from None
    except InputError as error:
        problem = str(error).removeprefix(f"{path}: ")
        raise Damaged(name, problem) from None
    if not candidates:
        raise Damaged(name, "has no frame that can be read. Copy it again.")
    guesser = best_guesser(site)
    frames = []
    for stretch in np.array_split(np.arange(len(candidates)), min(count, len(candidates))):
        fitted = [
            (number, at_camera_size(site, image, name), size_of(image))
            for number, image in (candidates[at] for at in stretch)
        ]
        number, image, original_size = fitted[_least_sure(guesser, [item[1] for item in fitted])]
        camera = None
        if footage.clip and (index := footage.clip.index).camera:
            camera = CameraSignature(
                source=index.camera,
                size=original_size,
                rotation=rotation,
                native_size=index.native_size,
                identity=index.identity,
            )
        frames.append(add_frame(site, image, f"{name} #{number + 1}", original_size, camera))
    return frames


def add_file(
    site: Site, path: Path, name: str, count: int = FRAMES_FROM_FOOTAGE
) -> list[SiteFrame]:
    """One file, of the kind that `name` says. Nothing beside it is looked at."""
    if is_labelme(name):
        return [add_labelme(site, read_labelme(read_file(path, limits.PICTURE_MB), name))]
    if is_image(Path(name)):
        return [add_photo(site, read_grey(read_file(path, limits.PICTURE_MB), name), name)]
    return add_footage(site, path, name, count)


def add_path(
    site: Site, path: Path, count: int = FRAMES_FROM_FOOTAGE, refused: OnRefusal = _stop
) -> Iterator[SiteFrame]:
    """A file or a folder of this computer, where labels may lie beside their pictures.

    `refused` is told of each bad file, and the others are still added unless it raises.
    """
    try:
        if is_labelme(path.name):
            labels = read_labelme(read_file(path, limits.PICTURE_MB), str(path))
            yield add_labelme(site, labels, picture_beside(path))
        elif not path.is_dir() or is_clip(path):
            yield from add_file(site, path, path.name, count)
        elif any(entry.name.casefold() == "masks" for entry in list_folder(path)):
            yield from _add_labelled(site, path, refused)
        else:
            for file in _files_to_add(path):
                yield from add_path(site, file, count, refused)
    except InputError as error:
        refused(error)


def _add_labelled(site: Site, folder: Path, refused: OnRefusal) -> Iterator[SiteFrame]:
    for example in load_labelled([folder], FACE_CLASSES).examples:
        try:
            image, mask = example.load()
            frame = add_photo(site, image, Path(example.name).name)
            lay_over(frame, mask, example.name)
            yield frame
        except InputError as error:
            refused(error)


def _files_to_add(folder: Path) -> list[Path]:
    files = list_images(folder) + list(filter(is_video, list_folder(folder)))
    files += sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]"), key=natural_key)
    if not 0 < len(files) <= 2 * limits.FRAMES:
        raise Refusal("folder_count", path=folder, count=len(files), limit=limits.FRAMES)
    return files


def _upright(footage: Footage, rotation: int) -> Iterator[tuple[int, Grey]]:
    """Each frame that is whole, with its number."""
    for number, still in enumerate(footage):
        try:
            image = still.image
        except InputError:
            continue
        yield number, image if footage.clip else shape(image, rotation)


def _thinned(images: Iterable[tuple[int, Grey]], least: int) -> list[tuple[int, Grey]]:
    """Evenly spread frames of footage of unknown length, in bounded memory."""
    kept: list[tuple[int, Grey]] = []
    stride = 1
    for place, numbered in enumerate(images):
        if place % stride == 0:
            kept.append(numbered)
        if len(kept) > 2 * least:
            kept, stride = kept[::2], 2 * stride
    return kept


def _least_sure(guesser: Recogniser[Any] | None, images: list[Grey]) -> int:
    if guesser is None:
        return len(images) // 2
    return int(np.argmax([mean_doubt(guesser, image) for image in images]))
