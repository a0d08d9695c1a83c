"""Sheets of one material, patched together from wherever it was painted. Strokes are enough."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from seamwatch.vision.arrays import COAL, ROCK, Array, Floats, Grey, Mask
from seamwatch.vision.augment.degrade import Rng, cloud

SIDE = 128
_MOST_PIECES = 80
_FEWEST_PIXELS = 200  # of one material in one picture
_LAMP_PX = 97  # light is evened out over this


@dataclass(frozen=True)
class Palette:
    """For each class value: swatches with a mean of 1, and the material's usual grey."""

    swatches: Mapping[int, list[Floats]]
    greys: Mapping[int, float]

    @property
    def shade(self) -> float:
        """The logarithm of coal's brightness over rock's."""
        return math.log(self.greys[COAL] / self.greys[ROCK])

    def sheet(self, rng: Rng, value: int, shape: tuple[int, ...], drift: float) -> Floats:
        """Greys of one material. At `drift` 1 it changes as much as a face may along its length."""
        own, many = self.swatches[value], min(shape) > SIDE
        sheet = _laid(rng, own[rng.integers(len(own))], shape, drift)
        for count in range(2, 7 if many else int(rng.integers(2, 4))):
            patches = cloud(rng, shape, (50, 70)) > (0, 0.43, 0.67, 0.84, 0.97)[count - 2]
            np.copyto(sheet, _laid(rng, own[rng.integers(len(own))], shape, drift), where=patches)
        return drifted(rng, sheet, drift) * np.float32(self.greys[value])


def drifted(rng: Rng, sheet: Floats, drift: float) -> Floats:
    """With more or less of its fine grain and of its coarse pattern, and lighter or darker."""
    contrast, balance, grey = rng.normal(0, (0.33, 0.22, 0.14)) * drift
    coarse = cv2.blur(sheet, (5, 5))
    fine_gain, coarse_gain = math.exp(contrast - 0.1 * drift), math.exp(contrast + balance)
    mixed = cv2.addWeighted(sheet, fine_gain, coarse, coarse_gain - fine_gain, 1 - coarse_gain)
    return np.asarray(np.maximum(mixed, np.float32(0.02)) * np.float32(math.exp(grey)))


def _laid(rng: Rng, swatch: Floats, shape: tuple[int, ...], drift: float) -> Floats:
    """Mirrored, stretched and turned. Bedding and lamp set an upright, so it is seldom upset."""
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.3 * drift else rng.normal(0, 0.15 * drift)
    stretch = np.exp(drift * (rng.normal(0, 0.16) + rng.normal(0, 0.08, 2)))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = rotation * stretch * (rng.choice((-1, 1)), 1)
    middle = rng.uniform(0.3, 0.7, 2) * SIDE
    to_swatch = np.column_stack([linear, middle - linear @ (shape[1] / 2, shape[0] / 2)])
    sharp = rng.random() < 0.4 or not drift
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if sharp else cv2.INTER_LINEAR)
    size = shape[1], shape[0]
    return np.asarray(cv2.warpAffine(swatch, to_swatch, size, None, flags, cv2.BORDER_REFLECT))


def cut_palette(pictures: Iterable[tuple[Grey, Mask]], each: int, rng: Rng) -> Palette:
    """`each` swatches of every material in every picture."""
    swatches: dict[int, list[Floats]] = {}
    greys: dict[int, list[float]] = {}
    for image, mask in pictures:
        for value in np.flatnonzero(np.bincount(mask.ravel())[1:] >= _FEWEST_PIXELS).tolist():
            painted = mask == value + 1
            places = np.argwhere(painted[::2, ::2]) * 2
            if len(places):
                greys.setdefault(value + 1, []).append(float(image[painted].mean()) + 1)
                even = _evenly_lit(image, painted)
                cut = (_patched(rng, even, places) for _ in range(each))
                swatches.setdefault(value + 1, []).extend(cut)
    return Palette(swatches, {value: float(np.median(own)) for value, own in greys.items()})


def _evenly_lit(image: Grey, painted: Array) -> Floats:
    """Over its local mean where it is painted, and 0 elsewhere; with a margin of SIDE all round."""
    weights = painted.astype(np.float32)
    greys = (image + np.float32(1)) * weights
    light, cover = (cv2.blur(plane, (_LAMP_PX, _LAMP_PX)) for plane in (greys, weights))
    return np.pad(greys * np.maximum(cover, 1e-6) / np.maximum(light, 1e-6), SIDE)


def _patched(rng: Rng, even: Floats, places: Array) -> Floats:
    swatch = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(_MOST_PIECES):
        bare = swatch == 0
        if not len(holes := np.flatnonzero(bare)):
            break
        hole = np.divmod(rng.choice(holes), SIDE)
        top, left = places[rng.integers(len(places))] + SIDE - hole
        np.copyto(swatch, even[top : top + SIDE, left : left + SIDE], where=bare)
    swatch[swatch == 0] = 1
    return swatch
