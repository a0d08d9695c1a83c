"""Local binary patterns, and an extreme learning machine tuned by differential evolution."""

from collections.abc import Callable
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
from seamwatch.vision.classify.methods._texture import LBP_BINS, lbp_histograms
from seamwatch.vision.classify.recogniser import Progress, TrainingSet

_LEAST_SHARE = 0.002  # keeps the logarithm of an empty bin finite
_MOST_JUDGING = 900  # tiles on which the evolution judges its thousands of machines


class LbpDeelmSettings(SlidingSettings):
    window: int = Field(64, ge=8, le=512)
    tiles: int = Field(1000, ge=1, le=20_000, description="The most for each class")
    nodes: int = Field(30, ge=1, le=1000)
    population: int = Field(200, ge=4, le=1000)
    generations: int = Field(20, ge=0, le=1000, description="0 gives a plain ELM")
    crossover: float = Field(0.7, ge=0, le=1, description="CR")
    spread: float = Field(0.02, ge=0, le=2, description="F")
    pull: float = Field(1.0, ge=0, le=2, description="K")
    tolerance: float = Field(0.02, ge=0, le=1, description="Costs within this share are level")


def _log_shares(image: Grey, window: int, stride: int) -> Array:
    return np.asarray(np.log(lbp_histograms(image, (window, window), stride) + _LEAST_SHARE))


def survives(trial: Array, parent: Array, tolerance: float) -> Array:
    """Whether each trial replaces its parent. Rows are (cost, norm of the output weights)."""
    gain = parent[:, 0] - trial[:, 0]
    level = np.abs(gain) <= tolerance * parent[:, 0]
    return np.where(level, trial[:, 1] < parent[:, 1], gain > 0)


def evolve(
    judge: Callable[[Array], tuple[float, float]],
    settings: LbpDeelmSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> Array:
    """The input weights of least cost. SciPy's evolution cannot break ties by a second measure."""
    size = settings.population
    members = np.stack([_elm.random_inputs(rng, LBP_BINS, settings.nodes) for _ in range(size)])
    standing = np.array([judge(member) for member in members])
    for generation in range(settings.generations):
        others = [(own + 1 + rng.choice(size - 1, 3, replace=False)) % size for own in range(size)]
        first, second, third = members[np.transpose(others)]
        mutants = members + settings.pull * (first - members) + settings.spread * (second - third)
        crossed = rng.random(members.shape) < settings.crossover
        crossed.reshape(size, -1)[np.arange(size), rng.integers(members[0].size, size=size)] = True
        trials = np.where(crossed, mutants.clip(-1, 1), members)
        results = np.array([judge(trial) for trial in trials])
        better = survives(results, standing, settings.tolerance)
        members[better], standing[better] = trials[better], results[better]
        progress((generation + 1) / settings.generations)
    return np.asarray(members[standing[:, 0].argmin()])


def _judge(
    features: Array, labels: Array, rng: np.random.Generator
) -> Callable[[Array], tuple[float, float]]:
    """Fits on two thirds of each class, and takes the root mean square error on the rest."""
    most = max(6, _MOST_JUDGING // (labels.max() + 1))
    drawn = [rng.permutation(np.flatnonzero(labels == own))[:most] for own in np.unique(labels)]
    held = np.concatenate([own[::3] for own in drawn])
    fitted = np.setdiff1d(np.concatenate(drawn), held)
    wanted, factors = _elm.targets(labels[held]), _elm.importance(labels[held])

    def judge(inputs: Array) -> tuple[float, float]:
        outputs = _elm.output_weights(_elm.hidden(features[fitted], inputs), labels[fitted])
        errors = (_elm.hidden(features[held], inputs) @ outputs - wanted) * factors
        return float(np.sqrt(np.mean(errors**2))), float(np.linalg.norm(outputs))

    return judge


class LbpDeelm(Sliding[LbpDeelmSettings]):
    """Arrays: the features' range, and the ELM."""

    settings_type = LbpDeelmSettings

    @classmethod
    def train(cls, training_set: TrainingSet, settings: LbpDeelmSettings) -> Self:
        rng = np.random.default_rng(training_set.seed)
        tiles, labels = training_tiles(training_set, settings, rng)
        features = _log_shares(np.vstack(list(tiles)), settings.window, settings.window)[:, 0]
        arrays = feature_range(features)
        features = scaled(features, arrays)
        if settings.generations:
            inputs = evolve(_judge(features, labels, rng), settings, rng, training_set.progress)
        else:
            inputs = _elm.random_inputs(rng, LBP_BINS, settings.nodes)
        return cls(training_set.classes, settings, arrays | _elm.fit(features, labels, inputs))

    def describe(self, image: Grey, stride: int) -> Array:
        return _log_shares(image, self.settings.window, stride)

    def logits(self, features: Array) -> Array:
        return _elm.logits(scaled(features, self.arrays), self.arrays)


METHOD = LbpDeelm
