"""Eleven texture statistics, PCA and an extreme learning machine solved by SVD."""

from typing import Self

import numpy as np
from pydantic import Field

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.methods import _elm
from seamwatch.vision.classify.methods._sliding import (
    Sliding,
    SlidingSettings,
    feature_range,
    scaled,
    training_tiles,
)
from seamwatch.vision.classify.methods._texture import STATISTICS, statistics
from seamwatch.vision.classify.recogniser import TrainingSet


class PcaElmSettings(SlidingSettings):
    window: int = Field(24, ge=8, le=512)
    tiles: int = Field(1000, ge=1, le=20_000, description="The most for each class")
    levels: int = Field(64, ge=2, le=256, description="Grey bands of the co-occurrence matrix")
    components: int = Field(7, ge=0, le=len(STATISTICS), description="0 leaves PCA out")
    nodes: int = Field(19, ge=1, le=1000)


def describe_tiles(tiles: Grey, settings: PcaElmSettings) -> Array:
    side = settings.window
    return statistics(tiles.reshape(-1, side), (side, side), side, settings.levels)[:, 0]


class PcaElm(Sliding[PcaElmSettings]):
    """Arrays: the features' range, PCA's `mean` and `axes`, and the ELM."""

    settings_type = PcaElmSettings

    @classmethod
    def train(cls, training_set: TrainingSet, settings: PcaElmSettings) -> Self:
        from sklearn.decomposition import PCA

        rng = np.random.default_rng(training_set.seed)
        tiles, labels = training_tiles(training_set, settings, rng)
        features = describe_tiles(tiles, settings)
        arrays = feature_range(features)
        features = scaled(features, arrays)
        mean, axes = features.mean(axis=0), np.eye(len(STATISTICS))
        if settings.components:
            with np.errstate(invalid="ignore"):  # tiles that are all alike have no variance
                axes = PCA(svd_solver="full").fit(features).components_[: settings.components].T
        inputs = _elm.random_inputs(rng, axes.shape[1], settings.nodes)
        arrays |= {"mean": mean, "axes": axes} | _elm.fit((features - mean) @ axes, labels, inputs)
        training_set.progress(1)
        return cls(training_set.classes, settings, arrays)

    def describe(self, image: Grey, stride: int) -> Array:
        side = self.settings.window
        return statistics(image, (side, side), stride, self.settings.levels)

    def logits(self, features: Array) -> Array:
        centred = scaled(features, self.arrays) - self.arrays["mean"]
        return _elm.logits(centred @ self.arrays["axes"], self.arrays)


METHOD = PcaElm
