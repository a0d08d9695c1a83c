"""From a model and micrographs to the composition of each, and of the sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from seamwatch.errors import InputError
from seamwatch.images import expand_paths, read_colour, read_grey
from seamwatch.vision.arrays import Array, Mask
from seamwatch.vision.classify.recogniser import Progress, Recogniser
from seamwatch.vision.classify.segmentation import segment
from seamwatch_calibration.macerals.overlays import Thumbnails, thumbnails
from seamwatch_calibration.macerals.shares import Composition, composition


@dataclass(frozen=True)
class Micrograph:
    name: str
    composition: Composition
    thumbnails: Thumbnails | None


@dataclass(frozen=True)
class Analysis:
    sample: Composition
    micrographs: list[Micrograph]
    background: frozenset[str]


def find_micrographs(paths: Sequence[Path]) -> list[Path]:
    """Each picture once, as a repeat would narrow the intervals, and none of a set's masks."""
    found: dict[Path, Path] = {}
    for path in expand_paths(paths):
        if not _is_mask(path.absolute()):
            found.setdefault(path.resolve(), path)
    if not found:
        raise InputError(f"{paths[0]}: masks are not micrographs. Give the images folder.")
    return list(found.values())


def _is_mask(path: Path) -> bool:
    return path.parent.name.casefold() == "masks" and any(
        (path.parent.parent / name).is_dir() for name in ("images", "Images", "IMAGES")
    )


def background_classes(classes: tuple[str, ...], given: Sequence[str]) -> frozenset[str]:
    """The classes given, or else the one called background, in any case of letters."""
    for name in given:
        if name.casefold() not in map(str.casefold, classes):
            raise InputError(
                f"--background {name!r}: the model has no such class. "
                f"Choose from {', '.join(classes)}."
            )
    wanted = {name.casefold() for name in given or ["background"]}
    return frozenset(name for name in classes if name.casefold() in wanted)


def analyse(
    recogniser: Recogniser[Any],
    paths: Sequence[Path],
    background: frozenset[str],
    illustrated: bool,
    progress: Progress,
) -> Analysis:
    counts, micrographs = [], []
    for path in paths:
        image = read_colour(path) if recogniser.sees_colour else read_grey(path)
        mask = segment(recogniser, image)
        counts.append(_count(mask, len(recogniser.classes)))
        if not counts[-1][1:].any():
            raise InputError(
                f"{path}: the model recognises none of it. Leave it out, or train on pictures "
                "like it: a model of colour pictures cannot read grey ones."
            )
        own = composition(counts[-1][None], recogniser.classes, background)
        pictures = thumbnails(image, mask) if illustrated else None
        micrographs.append(Micrograph(click.format_filename(path), own, pictures))
        progress(len(counts) / len(paths))
    sample = composition(np.array(counts), recogniser.classes, background)
    return Analysis(sample, micrographs, background)


def _count(mask: Mask, classes: int) -> Array:
    """Row by row, as `bincount` widens its input to eight bytes a pixel."""
    return np.asarray(sum(np.bincount(row, minlength=classes + 1) for row in mask))
