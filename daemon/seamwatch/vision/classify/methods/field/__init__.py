"""The default method: max-pooled sparse codes of whitened patches, under L learned votes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from seamwatch.vision.arrays import Array, MapFn
from seamwatch.vision.classify.evidence import Texture
from seamwatch.vision.classify.methods._cellwise import Cellwise, Votes
from seamwatch.vision.classify.methods.field import codes
from seamwatch.vision.classify.methods.field.network import TAPS, activations
from seamwatch.vision.classify.recogniser import Settings, TrainingSet
from seamwatch.vision.sparse.omp import MAX_ATOMS


class FieldSettings(Settings):
    members: int = Field(3, ge=1, le=128, description="L")
    atoms: int = Field(32, ge=2, le=MAX_ATOMS, description="K")
    nonzeros: int = Field(3, ge=1, le=15, description="T")
    draft: bool = Field(False, description="A sixteenth of the training, for a live preview")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.nonzeros > self.atoms:
            raise ValueError("nonzeros may not exceed atoms")
        return self


class FieldRecogniser(Cellwise[FieldSettings]):
    """On a face the votes always include "other", whether or not any was labelled."""

    settings_type = FieldSettings

    def __init__(
        self, classes: tuple[str, ...], settings: FieldSettings, arrays: Mapping[str, Array]
    ) -> None:
        super().__init__(classes, settings, arrays)
        self._members = codes.lay_out(
            arrays["dictionaries"], arrays["patch_whiteners"], settings.nonzeros
        )
        self._is_code = codes.is_code(self._members)
        self._layers = [np.array(arrays[f"layer_{index}"]) for index in range(len(TAPS))]

    @classmethod
    def train(cls, training_set: TrainingSet, settings: FieldSettings) -> Self:
        from seamwatch.vision.classify.methods.field.training import learn

        return cls(training_set.classes, settings, learn(training_set, settings))

    def cell_logits(self, picture: Array, map_fn: MapFn = map) -> Votes:
        features, output = codes.describe(picture, self._members, map_fn), self.arrays["output"]
        hidden = activations(features[None], self._layers)[-1][:-1]
        logits = output[:-1].T @ hidden.T + output[-1][:, None]
        step = self.arrays.get("texture_step")
        texture = None if step is None else Texture(features, self._is_code, step)
        return Votes(logits.reshape(-1, *features.shape[:2]), hidden, texture)


METHOD = FieldRecogniser
