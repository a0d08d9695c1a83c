"""Learning `field`: a dictionary for each member, then the votes, on scenes made from the paint."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seamwatch.errors import InputError
from seamwatch.vision.arrays import (
    CELL,
    COAL,
    FACE_CLASSES,
    ROCK,
    Array,
    Floats,
    Grey,
    Mask,
    is_face,
)
from seamwatch.vision.augment.degrade import Rng
from seamwatch.vision.augment.scenes import compose
from seamwatch.vision.augment.swatches import SIDE, Palette, cut_palette
from seamwatch.vision.classify.methods.field import codes, descent
from seamwatch.vision.classify.methods.field.crops import draw_crops, vary
from seamwatch.vision.classify.methods.field.network import activations
from seamwatch.vision.classify.novelty import describe_usual
from seamwatch.vision.classify.recogniser import TrainingSet
from seamwatch.vision.sparse.ksvd import learn_dictionary

if TYPE_CHECKING:
    from seamwatch.vision.classify.methods.field import FieldSettings

_FULL, _DRAFT = (6000, 8), (160, 5)  # scenes, and passes over them
# The share of scenes that are plain crops. Many photos vary more than composed scenes do.
_PHOTOS, _AS_PAINTED = (12, 60), (0.22, 0.6)
_SWATCHES, _MOST_PHOTOS = 96, 200
_DESCRIBED = 80  # scenes, by which novelty is measured
_MOST_BYTES = 10**9  # with many members, atoms or classes there are fewer scenes
_FEWEST_PIXELS = 500
_DICTIONARY_PATCHES = 4000
_WHITENING_FLOOR = 0.05  # of the mean power, so that noise is not made as loud as grain
_STEPS = 32  # to a unit of any feature, which is kept as 8 bits


def learn(training_set: TrainingSet, settings: FieldSettings) -> dict[str, Array]:
    rng, on_face = np.random.default_rng(training_set.seed), is_face(training_set.classes)
    count, epochs = _DRAFT if settings.draft else _FULL
    crops = draw_crops(training_set.examples, count // 16, rng)
    for value, name in enumerate(training_set.classes[: 2 if on_face else None], 1):
        if (
            sum(np.count_nonzero(mask == value) for _, mask in crops.get(value, []))
            < _FEWEST_PIXELS
        ):
            raise InputError(f"Too little is labelled {name!r}. Label wider areas.")
    palette = _palette(training_set, count, rng) if on_face else None
    whiteners, dictionaries = _learn_dictionaries(crops, settings, rng)
    members = codes.lay_out(dictionaries, whiteners, settings.nonzeros)

    as_painted = float(np.interp(len(training_set.examples), _PHOTOS, _AS_PAINTED))
    cells, classes = SIDE // CELL, len(FACE_CLASSES if on_face else training_set.classes)
    depth = codes.feature_count(members)
    count = min(count, _MOST_BYTES // (cells**2 * (depth + 4 * classes)))
    features = np.empty((count, cells, cells, depth), np.int8)
    targets = np.empty((count, cells, cells, classes), np.float32)
    for index, (image, mask) in enumerate(islice(_scenes(rng, crops, palette, as_painted), count)):
        described = codes.describe(image, members) * np.float32(_STEPS)
        features[index] = np.rint(described).clip(-127, 127)
        targets[index] = _shares(mask, classes)
        if index % 20 == 0:
            training_set.progress(0.5 * index / count)
    layers, output = descent.fit(
        features, targets, epochs, rng, lambda share: training_set.progress(0.5 + share / 2)
    )
    hidden = activations(features[:_DESCRIBED].astype(np.float32), layers)[-1][:-1]
    layers[0][:-1] *= _STEPS
    arrays = {"dictionaries": dictionaries, "patch_whiteners": whiteners, "output": output}
    arrays |= {f"layer_{index}": layer for index, layer in enumerate(layers)}
    if palette:
        pure = targets[:_DESCRIBED].reshape(len(hidden), -1) == 1
        coal, rock = (hidden[pure[:, value - 1]] for value in (COAL, ROCK))
        logit = output[:, COAL - 1] - output[:, ROCK - 1]
        right = np.concatenate([coal @ logit[:-1] + logit[-1], -(rock @ logit[:-1] + logit[-1])])
        arrays |= describe_usual([coal, rock]) | {
            "usual_logit": np.array(np.median(right)),
            "shade": np.array(palette.shade),
            "texture_step": _texture(palette, ROCK, members) - _texture(palette, COAL, members),
        }
    return arrays


def _texture(palette: Palette, value: int, members: list[codes.Member]) -> Floats:
    sheets = (own * palette.greys[value] for own in palette.swatches[value])
    return np.asarray(np.mean([codes.describe(own, members).mean((0, 1)) for own in sheets], 0))


def _palette(training_set: TrainingSet, scenes: int, rng: Rng) -> Palette:
    examples = training_set.examples
    chosen = rng.permutation(len(examples))[:_MOST_PHOTOS]
    each = -(-min(_SWATCHES, scenes // 8) // len(chosen))
    palette = cut_palette((examples[index].load() for index in chosen), each, rng)
    for value in {COAL, ROCK} - set(palette.swatches):
        raise InputError(f"Too little is labelled {FACE_CLASSES[value - 1]!r}. Label wider areas.")
    return palette


def _scenes(
    rng: Rng, crops: dict[int, list[tuple[Grey, Mask]]], palette: Palette | None, as_painted: float
) -> Iterator[tuple[Grey, Mask]]:
    """Crops come class by class. On a face, "other" reaches the scenes through its swatches."""
    turns = cycle(sorted(crops)[: 2 if palette else None])
    while True:
        if palette and rng.random() > as_painted:
            yield compose(rng, palette)
        else:
            own = crops[next(turns)]
            yield vary(rng, *own[rng.integers(len(own))])


def _shares(mask: Mask, classes: int) -> Floats:
    size = mask.shape[1] // CELL, len(mask) // CELL
    planes = ((mask == value).astype(np.float32) for value in range(1, classes + 1))
    return np.dstack([cv2.resize(own, size, interpolation=cv2.INTER_AREA) for own in planes])


def _learn_dictionaries(
    crops: dict[int, list[tuple[Grey, Mask]]], settings: FieldSettings, rng: Rng
) -> tuple[Floats, Floats]:
    """A whitening matrix for each scale, and a dictionary of whitened patches for each member."""
    chosen = [own[rng.integers(len(own))][0] for own in crops.values() for _ in range(24)]
    whiteners, whitened = [], []
    for pictures in zip(*map(codes.pyramid, chosen), strict=True):
        windows = sliding_window_view(np.array(pictures), (codes.PATCH,) * 2, (1, 2))
        places = (rng.integers(side, size=2 * _DICTIONARY_PATCHES) for side in windows.shape[:3])
        patches = windows[tuple(places)].reshape(-1, codes.PATCH**2)
        centring = np.eye(codes.PATCH**2) - 1 / codes.PATCH**2
        patches = patches @ centring
        patches /= np.linalg.norm(patches, axis=1, keepdims=True) + 6
        powers, axes = np.linalg.eigh(patches.T @ patches / len(patches))
        gains = (powers / (powers.mean() + 1e-12) + _WHITENING_FLOOR) ** -0.5
        whiteners.append(centring @ (axes * gains) @ axes.T / np.median(gains))
        whitened.append(patches @ whiteners[-1])
    dictionaries = [
        learn_dictionary(
            rng.permutation(patches)[:_DICTIONARY_PATCHES],
            settings.atoms,
            settings.nonzeros,
            rng,
            6,
        )
        for patches in islice(cycle(whitened), settings.members)
    ]
    return np.array(whiteners, np.float32), np.array(dictionaries)
