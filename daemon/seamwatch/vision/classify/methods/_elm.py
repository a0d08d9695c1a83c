"""The extreme learning machine: a random sigmoid layer, and output weights by least squares.

`inputs` is (features + 1, nodes) with the biases last. Leading axes on it stand for many machines.
"""

from collections.abc import Mapping

import numpy as np

from seamwatch.vision.arrays import Array
from seamwatch.vision.classify.methods._sliding import sharpness

# Singular values below this share of the largest are rounding error, and would be amplified.
_CUTOFF = 1e-8


def random_inputs(rng: np.random.Generator, features: int, nodes: int) -> Array:
    return rng.uniform(-1, 1, (features + 1, nodes))


def hidden(features: Array, inputs: Array) -> Array:
    """The nodes' values, (..., samples, nodes)."""
    sums = features @ inputs[..., :-1, :] + inputs[..., -1:, :]
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * sums))


def targets(labels: Array) -> Array:
    """One row for each sample, 1 for its class and 0 for the rest. Labels count from 0."""
    return np.eye(labels.max() + 1)[labels]


def importance(labels: Array) -> Array:
    """A factor for each sample's error, (samples, 1), with which every class weighs the same."""
    counts = np.bincount(labels)
    return np.asarray(np.sqrt(counts.mean() / counts)[labels, None])


def output_weights(nodes: Array, labels: Array) -> Array:
    """H⁺T, with the pseudo-inverse by SVD: (..., nodes, classes)."""
    factors = importance(labels)
    return np.asarray(np.linalg.pinv(nodes * factors, _CUTOFF) @ (targets(labels) * factors))


def fit(features: Array, labels: Array, inputs: Array) -> dict[str, Array]:
    """A machine's arrays. Its outputs are scaled to be logits, on leave-one-out predictions."""
    nodes = hidden(features, inputs)
    outputs = output_weights(nodes, labels)
    weighted = nodes * importance(labels)
    leverage = (weighted * np.linalg.pinv(weighted, _CUTOFF).T).sum(axis=1, keepdims=True)
    if leverage.max() > 1 - 1e-9:  # It can match some sample whatever its label: never be sure.
        return {"inputs": inputs, "outputs": outputs * 1e-3}
    unseen = targets(labels) + (nodes @ outputs - targets(labels)) / (1 - leverage)
    return {"inputs": inputs, "outputs": outputs * sharpness(unseen, labels)}


def logits(features: Array, machine: Mapping[str, Array]) -> Array:
    return np.asarray(hidden(features, machine["inputs"]) @ machine["outputs"])
