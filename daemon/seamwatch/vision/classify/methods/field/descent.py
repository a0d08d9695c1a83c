"""Fitting the network: cross-entropy, back-propagation, Muon and AdamW, all in NumPy."""

import math

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.augment.degrade import Rng
from seamwatch.vision.classify.methods._muon import orthogonal
from seamwatch.vision.classify.methods.field.network import (
    NODES,
    TAPS,
    activations,
    convolve,
    layer_gradient,
    neighbours,
)
from seamwatch.vision.classify.recogniser import Progress

_BATCH = 8  # pictures
_RATE, _DECAY, _MOMENTUM, _SQUARES = 0.006, 0.05, 0.9, 0.99
_LIKE_ADAM = 0.2  # the RMS of its moves, which Muon is scaled to
_SMOOTHING = 0.01  # paint is never wholly right, and no logit need run away
_NO_FLOOR = np.float32(-np.inf)


def fit(
    features: Array, targets: Floats, epochs: int, rng: Rng, progress: Progress
) -> tuple[list[Floats], Floats]:
    """The hidden layers, and the output layer (NODES + 1, classes).

    features: (pictures, rows, columns, inputs), of any type. targets: the share of each class in
    each cell, (pictures, rows, columns, classes); where they sum to under 1 a cell counts less.
    """
    sample = features[:: -(-len(features) // 400), 1::3, 1::3].reshape(-1, features.shape[-1])
    centre, spread = sample.mean(0, np.float32), sample.std(0, np.float32) + np.float32(1e-3)
    gain, depths = 1 / spread, [features.shape[-1], *[NODES] * len(TAPS)]
    shapes = [(len(taps) * depth, NODES) for taps, depth in zip(TAPS, depths, strict=False)]
    weights = [_initial(rng, *shape) for shape in (*shapes, (NODES, targets.shape[-1]))]
    means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
    order = np.concatenate([rng.permutation(len(features)) for _ in range(epochs)])
    steps = len(order) // _BATCH
    for step, batch in enumerate(order[: steps * _BATCH].reshape(steps, -1), 1):
        inputs = features[batch].astype(np.float32)
        inputs -= centre
        inputs *= gain
        rate = _RATE * min(step / 30, 1) * min(1.5 * (1 - step / (steps + 1)), 1)
        pace = rate * math.sqrt(1 - _SQUARES**step) / (1 - _MOMENTUM**step)
        slopes = gradients(weights, inputs, targets[batch])
        for own, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
            mean += (1 - _MOMENTUM) * (slope - mean)
            own -= rate * _DECAY * own
            # Muon moves a hidden layer's matrix. Adam moves the biases and the output layer.
            rows = 0 if own is weights[-1] else len(own) - 1
            if rows:
                ahead = (slope + _MOMENTUM * (mean - slope))[:rows]
                own[:rows] -= rate * _LIKE_ADAM * math.sqrt(rows) * orthogonal(ahead.T).T
            square[rows:] += (1 - _SQUARES) * (slope[rows:] ** 2 - square[rows:])
            own[rows:] -= pace * mean[rows:] / (np.sqrt(square[rows:]) + 1e-8)
        if step % 20 == 0:
            progress(step / steps)
    weights[0][:-1] *= gain[:, None]
    weights[0][-1] -= centre @ weights[0][:-1]
    return weights[:-1], weights[-1]


def gradients(weights: list[Floats], inputs: Floats, targets: Floats) -> list[Floats]:
    """Of the mean cross-entropy, for each of the hidden layers and then the output layer."""
    *layers, output = weights
    found, shares = activations(inputs, layers), targets.reshape(-1, targets.shape[-1]).T
    logits = output[:-1].T @ found[-1][:-1].T + output[-1][:, None]
    odds, weight = np.exp(logits - logits.max(axis=0)), shares.sum(axis=0)
    wanted = shares + np.float32(_SMOOTHING) * (weight / len(shares) - shares)
    misses = (odds * (weight / odds.sum(axis=0)) - wanted) / len(weight)
    slopes = [np.vstack([(misses @ found[-1][:-1]).T, misses.sum(axis=1)])]
    errors = np.zeros_like(found[-1])
    np.matmul(misses.T, output[:-1].T, out=errors[:-1])
    for index, taps in reversed(list(enumerate(neighbours(*inputs.shape[:3])))):
        errors *= found[index + 1] > 0
        slopes.append(layer_gradient(found[index], taps, errors))
        if index:
            # The taps are symmetric, so the way back is the same convolution turned round.
            back = np.zeros_like(layers[index])
            turned = layers[index][:-1].reshape(len(taps), NODES, NODES)[::-1].swapaxes(1, 2)
            back[:-1] = turned.reshape(-1, NODES)
            errors = convolve(errors, taps, back, _NO_FLOOR)
    return slopes[::-1]


def _initial(rng: Rng, inputs: int, outputs: int) -> Floats:
    weights = rng.normal(0, math.sqrt(1 / inputs), (inputs, outputs))
    return np.vstack([weights, np.zeros(outputs)]).astype(np.float32)
