"""Max-pooling sparse coding with an L-vote ensemble.

Wu and Tian, Chinese Journal of Engineering 39(7), 2017, doi 10.13374/j.issn2095-9389.2017.07.002.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from seamwatch.errors import InputError
from seamwatch.vision.arrays import CELL, Array, Floats, Grey, MapFn
from seamwatch.vision.classify.evidence import Evidence
from seamwatch.vision.classify.recogniser import Recogniser, Settings, TrainingSet
from seamwatch.vision.classify.tiles import at_least, cover, labelled_tiles
from seamwatch.vision.sparse.ksvd import learn_dictionary
from seamwatch.vision.sparse.omp import MAX_ATOMS, prepare
from seamwatch.vision.sparse.pooling import pool_cells, pooled_codes, unit_patches

TILE = 48
_STRIDE = 12
_STRIP = 20 * TILE  # rows coded at a time, which bounds memory


class MpscSettings(Settings):
    patch_height: int = Field(6, ge=2, le=TILE)
    patch_width: int = Field(6, ge=2, le=TILE)
    atoms: int = Field(14, ge=1, le=MAX_ATOMS, description="K")
    nonzeros: int = Field(7, ge=1, description="T")
    members: int = Field(15, ge=1, description="L")
    dictionaries: int = Field(70, ge=1, le=1000, description="M")
    rounds: int = Field(2, ge=0, le=1000, description="Of K-SVD. The paper gives no number")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if TILE % self.patch_height or TILE % self.patch_width:
            raise ValueError(f"patch_height and patch_width must divide {TILE}")
        if self.nonzeros > self.atoms or self.members > self.dictionaries:
            raise ValueError("nonzeros may not exceed atoms, nor members dictionaries")
        return self

    @property
    def patch_shape(self) -> tuple[int, int]:
        return self.patch_height, self.patch_width


class Mpsc(Recogniser[MpscSettings]):
    """Arrays: `dictionaries` (M, K, values), `prototypes` (M, classes, K), `members` (L,)."""

    settings_type = MpscSettings

    def __init__(
        self, classes: tuple[str, ...], settings: MpscSettings, arrays: Mapping[str, Array]
    ) -> None:
        super().__init__(classes, settings, arrays)
        self._coder = prepare(arrays["dictionaries"][arrays["members"]], settings.nonzeros)
        self._prototypes = arrays["prototypes"][arrays["members"]]

    @classmethod
    def train(cls, training_set: TrainingSet, settings: MpscSettings) -> Self:
        rng = np.random.default_rng(training_set.seed)
        tiles, values = labelled_tiles(training_set.examples, TILE, settings.dictionaries, rng)
        by_class = [tiles[values == index + 1] for index in range(len(training_set.classes))]
        for name, own in zip(training_set.classes, by_class, strict=True):
            if not len(own):
                raise InputError(f"No {TILE}-pixel tile is labelled {name!r}. Label wider areas.")
        dictionaries, prototypes, shape = [], [], settings.patch_shape
        for index in range(settings.dictionaries):
            pair = np.stack([own[index % len(own)] for own in by_class])
            patches = unit_patches(np.vstack(list(pair)), shape)
            atoms = learn_dictionary(
                patches, settings.atoms, settings.nonzeros, rng, settings.rounds
            )
            dictionaries.append(atoms)
            prototypes.append(pooled_codes(pair, atoms[None], settings.nonzeros, shape)[:, 0])
            training_set.progress((index + 1) / settings.dictionaries)
        arrays: dict[str, Array] = {
            "dictionaries": np.stack(dictionaries),
            "prototypes": np.stack(prototypes),
            "members": rng.choice(settings.dictionaries, settings.members, replace=False),
        }
        return cls(training_set.classes, settings, arrays)

    def score_map(self, image: Grey) -> Floats:
        image = at_least(image, TILE)
        patch = self.settings.patch_shape
        down, across = (side if _STRIDE % side else _STRIDE for side in patch)
        strips = []
        for top in range(0, len(image) - TILE + 1, _STRIP):
            strip = image[None, top : top + _STRIP + TILE - down]
            cells = pool_cells(strip, patch, (down // patch[0], across // patch[1]), self._coder)[0]
            cells = _sliding_max(cells, TILE // down)
            cells = _sliding_max(cells.swapaxes(0, 1), TILE // across).swapaxes(0, 1)
            strips.append(self._vote(cells[..., : self.settings.atoms]))
        return cover(np.concatenate(strips), image.shape, TILE, (down, across))

    def evidence(self, picture: Floats, map_fn: MapFn = map) -> Evidence:
        """Under max pooling a sliver of coal wins its tile, so the coal is taken back that far."""
        evidence = super().evidence(picture, map_fn)
        coal = cv2.erode(evidence.posterior[0], np.ones((TILE // CELL - 1, 1), np.uint8))
        return replace(evidence, posterior=np.array([coal, 1 - coal, evidence.posterior[2]]))

    def _vote(self, pooled: Floats) -> Floats:
        """Each class's share of the nearest-prototype votes, from (rows, columns, L, K)."""
        codes = pooled.reshape(-1, *pooled.shape[2:]).swapaxes(0, 1)
        nearness = self._prototypes @ codes.swapaxes(1, 2)
        nearness -= (self._prototypes**2).sum(axis=2, keepdims=True) / 2
        votes = nearness.argmax(axis=1)
        shares = [(votes == index).mean(axis=0) for index in range(len(self.classes))]
        return np.stack(shares, axis=-1).reshape(*pooled.shape[:2], -1).astype(np.float32)


def _sliding_max(cells: Floats, window: int) -> Floats:
    count = len(cells) - window + 1
    return reduce(np.maximum, (cells[start : start + count] for start in range(window)))


METHOD = Mpsc
