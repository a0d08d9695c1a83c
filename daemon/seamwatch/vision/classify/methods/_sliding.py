"""What `lcsl`, `pca-elm` and `lbp-deelm` share: each judges one square window at a time."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from seamwatch.errors import InputError
from seamwatch.vision.arrays import Array, Floats, Grey
from seamwatch.vision.classify.recogniser import Recogniser, Settings, TrainingSet
from seamwatch.vision.classify.tiles import at_least, cover, labelled_tiles

FEWEST_TILES = 5
_STEPS = 3  # windows overlap: this many strides to a window
_WINDOWS_AT_ONCE = 4096  # bounds memory
_MARGIN = 0.5  # a feature may pass its training range by this share of half that range


class SlidingSettings(Settings):
    window: int
    tiles: int


def training_tiles(
    training_set: TrainingSet, settings: SlidingSettings, rng: np.random.Generator
) -> tuple[Grey, Array]:
    """Tiles (n, window, window) and their labels, which count from 0.

    A class with fewer than FEWEST_TILES is made up with turned copies.
    """
    tiles, values = labelled_tiles(training_set.examples, settings.window, settings.tiles, rng)
    by_class = []
    for value, name in enumerate(training_set.classes, 1):
        own = tiles[values == value]
        if not len(own):
            raise InputError(
                f"No {settings.window}-pixel tile is labelled {name!r}. "
                "Label wider areas, or set a smaller window."
            )
        turned = [np.rot90(own[n % len(own)], n) for n in range(len(own), FEWEST_TILES)]
        by_class.append([*own, *turned])
    labels = np.repeat(np.arange(len(by_class)), [len(own) for own in by_class])
    return np.concatenate(by_class), labels


def feature_range(features: Array) -> dict[str, Array]:
    """The arrays `middle` and `reach`, with which `scaled` maps these features onto [−1, 1]."""
    low, high = features.min(axis=0), features.max(axis=0)
    return {"middle": (low + high) / 2, "reach": np.where(high - low > 1e-9, (high - low) / 2, 1)}


def scaled(features: Array, arrays: Mapping[str, Array]) -> Array:
    return np.asarray((features - arrays["middle"]) / arrays["reach"])


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def sharpness(margins: Array, labels: Array) -> float:
    """The factor that makes logits of the margins (n, classes) of samples not trained on."""
    counts, classes = np.bincount(labels), margins.shape[1]
    # As in Platt's scaling, a few right answers are no proof that all will be right.
    doubt = 1 / (counts[labels, None] + 2)
    truth = np.where(np.eye(classes)[labels], 1 - doubt, doubt / (classes - 1))
    weights = truth / counts[labels, None]
    return float(
        max(
            np.geomspace(0.01, 30, 60),
            key=lambda factor: (weights * np.log(softmax(factor * margins) + 1e-4)).sum(),
        )
    )


class Sliding[S: SlidingSettings](Recogniser[S]):
    """Its arrays include the `feature_range` of the training tiles."""

    @abstractmethod
    def describe(self, image: Grey, stride: int) -> Array:
        """The features of each window, (rows, columns, features)."""

    @abstractmethod
    def logits(self, features: Array) -> Array:
        """From (n, features) to (n, classes)."""

    def score_map(self, image: Grey) -> Floats:
        window = self.settings.window
        image, stride = at_least(image, window), window // _STEPS
        height = stride * max(1, _WINDOWS_AT_ONCE * stride // image.shape[1])
        strips = [
            self._score(self.describe(image[top : top + height + window - stride], stride))
            for top in range(0, len(image) - window + 1, height)
        ]
        return cover(np.concatenate(strips), image.shape, window, (stride, stride))

    def _score(self, grid: Array) -> Floats:
        features = grid.reshape(-1, grid.shape[-1])
        # These classifiers grow surer the further they are from all that they learned from.
        beyond = np.abs(scaled(features, self.arrays)).max(axis=1, keepdims=True) - 1 - _MARGIN
        familiar = 1 / (1 + (np.maximum(beyond, 0) / _MARGIN) ** 2)
        scores = softmax(self.logits(features)) * familiar
        return np.asarray(scores.reshape(*grid.shape[:2], -1), np.float32)
