"""Every other kernel against a slow, obvious twin."""

import itertools

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

from seamwatch.vision.classify.methods.field import codes, descent, network
from seamwatch.vision.contacts.hmm import forward_backward, viterbi
from seamwatch.vision.contacts.profiles import LOOKS, profiles
from seamwatch.vision.contacts.sums import (
    MARGIN,
    ring_steps,
    running_sums,
    step_response,
    zone_means,
)
from seamwatch.vision.frontend.registration import flattened, register
from seamwatch.vision.frontend.visibility import measure_detail
from seamwatch.vision.sparse.omp import sparse_codes

seeds = st.integers(0, 2**32)
sides = st.integers(2, 9).map(lambda cells: 8 * cells)


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def by_cell(plane, cell):
    return sliding_window_view(plane, (cell, cell), (0, 1))[::cell, ::cell]


@given(seeds, sides, sides)
def test_cell_detail(seed, height, width):
    frame = cv2.GaussianBlur(noise(seed, height, width), (0, 0), 1)
    detail = measure_detail(frame)
    assert_allclose(detail.light, by_cell(frame, 8).mean((2, 3)), atol=0.5)
    for scale, spots in enumerate(detail.spots):
        p = np.pad(by_cell(frame, 2**scale).mean((2, 3)), 1, "reflect")
        spot = p[1:-1, 1:-1] - (p[1:-1, 2:] + p[2:, 1:-1] + p[1:-1, :-2] + p[:-2, 1:-1]) / 4
        assert_allclose(spots, by_cell(abs(spot), 8 >> scale).mean((2, 3)), atol=0.4)


@given(seeds, sides, sides)
def test_pooled_codes_of_whitened_patches(seed, height, width):
    rng, frame = np.random.default_rng(seed), noise(seed, height, width).astype(np.float32)
    atoms = np.array([np.linalg.qr(rng.normal(size=(36, 32)))[0].T for _ in range(3)])
    whitener = np.eye(36) - 1 / 36
    members = codes.lay_out(atoms, [whitener] * 3, 3)
    found = codes.describe(frame, members)[..., codes.is_code(members)]
    for scale, (level, stride) in enumerate(zip(codes.pyramid(frame), codes.STRIDES, strict=True)):
        before, each = (6 - stride) // 2, (8 >> scale) // stride
        framed = np.pad(level, (before, 6 - stride - before), "symmetric")
        patches = sliding_window_view(framed, (6, 6))[::stride, ::stride]
        own = sparse_codes(patches.reshape(-1, 36) @ whitener, atoms[scale][None], 3)
        own = own.reshape(height // 8, each, width // 8, each, 32)
        pooled = np.maximum(np.dstack([own.max((1, 3)), -own.min((1, 3))]), 0)
        energy = pooled.sum(axis=2) / (3 * each**2)
        expected = np.sqrt(pooled * 2 / (energy + cv2.blur(energy, (3, 3)) + 2)[..., None])
        assert np.isclose(found[..., 64 * scale :][..., :64], expected, atol=2e-3).mean() > 0.99


def slow_logits(weights, inputs):
    *layers, output = (np.float64(own) for own in weights)
    rows, columns = inputs.shape[1:3]
    for layer, taps in zip(layers, network.TAPS, strict=True):
        padded = np.pad(inputs, ((0, 0), (9, 9), (9, 9), (0, 0)))
        read = [padded[:, 9 + y : 9 + y + rows, 9 + x : 9 + x + columns] for y, x in taps]
        inputs = np.maximum(np.concatenate(read, axis=3) @ layer[:-1] + layer[-1], 0)
    return inputs @ output[:-1] + output[-1]


@settings(max_examples=10)
@given(seeds, st.integers(1, 7), st.integers(1, 9), st.integers(4, 11))
def test_the_network_and_its_gradient(seed, rows, columns, depth):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((2, rows, columns, depth), np.float32)
    targets = np.eye(3, dtype=np.float32)[rng.integers(3, size=inputs.shape[:3])]
    shapes = (depth, 32), *((32 * len(taps), 32) for taps in network.TAPS[1:]), (32, 3)
    weights = [rng.standard_normal((n + 1, m), np.float32) / np.float32(n**0.5) for n, m in shapes]
    hidden = network.activations(inputs, weights[:-1])[-1][:-1]
    logits = slow_logits(weights, inputs).reshape(-1, 3)
    assert_allclose(hidden @ weights[-1][:-1] + weights[-1][-1], logits, atol=1e-3)

    def loss(own):
        logits = slow_logits(own, inputs)
        logs = logits - np.log(np.exp(logits).sum(axis=3, keepdims=True))
        return -((0.99 * targets + 0.01 / 3) * logs).sum(axis=3).mean()

    for index, slope in enumerate(descent.gradients(weights, inputs, targets)):
        nudge = 1e-7 * rng.normal(size=slope.shape)
        nudged = [own + nudge if place == index else own for place, own in enumerate(weights)]
        assert_allclose(loss(nudged) - loss(weights), (slope * nudge).sum(), 0.01, 1e-10)


@given(seeds, sides, sides)
def test_profiles(seed, height, width):
    frame = noise(seed, height, width)
    strips = frame.astype(float).reshape(height, -1, 8)
    pairs = strips[..., ::2] + strips[..., 1::2]
    tall = np.pad(strips, ((1, 1), (0, 0), (0, 0)), "reflect")
    expected = [
        strips.sum(2) + 32,
        strips.min(2) + 8,
        strips.max(2) + 8,
        abs(np.diff(strips)).sum(2) + 7,
        abs(pairs[..., [0, 1, 0, 2]] - pairs[..., [2, 3, 1, 3]]).sum(2) + 12,
        abs(strips - (tall[2:] + tall[:-2]) / 2).sum(2) + 4,
    ]
    assert_allclose(profiles(np.float32(frame))[:LOOKS], np.log(expected).swapaxes(1, 2), atol=1e-4)


@given(seeds, st.integers(0, 63))
def test_steps_from_running_sums(seed, row):
    rng = np.random.default_rng(seed)
    planes, weights = rng.random((8, 3, 64), np.float32), rng.random((8, 2), np.float32)
    running_sums(planes, sums := np.empty((8, 3, 64 + 2 * MARGIN + 1), np.float32))
    mirrored = np.pad(planes, ((0, 0), (0, 0), (MARGIN, MARGIN)), "symmetric")

    def mean(start, end):
        return mirrored[..., MARGIN + row + start : MARGIN + row + end].mean(axis=2)

    line, rings = np.full(3, row), (0, 3, 10)
    steps = np.stack([mean(0, 3) - mean(-3, 0), mean(3, 10) - mean(-10, -3)], -1).swapaxes(0, 1)
    assert_allclose(zone_means(sums, line, -4, -30), mean(-30, -4), atol=1e-4)
    found = ring_steps(sums, line, np.arange(3), np.zeros(1, np.intp), rings)
    assert_allclose(found, steps.reshape(3, -1), atol=1e-4)
    response = step_response(sums, weights, rings, row // 8 * 8, 64)[:, row % 8]
    assert_allclose(response, (steps * weights).sum((1, 2)), atol=1e-3)


@given(seeds)
def test_viterbi_beats_every_other(seed):
    scores = 2 * np.random.default_rng(seed).standard_normal((4, 6), np.float32)

    def total(line):
        moves = np.array([0, 0.5, 3, 3, 3, 3])[np.abs(np.diff(line))]
        return scores[np.arange(4), line].sum() - moves.sum()

    best = max(map(total, map(list, itertools.product(range(6), repeat=4))))
    assert total(viterbi(scores, (*np.float32([0, 0.5]),), 3.0)) > best - 1e-4


@given(seeds)
def test_forward_backward(seed):
    likelihoods = np.random.default_rng(seed).uniform(0.1, 5, (5, 16)).astype(np.float32)
    turns = np.float32([[0.8, 0.2, 0], [0.1, 0.8, 0.1], [0, 0.2, 0.8]])
    moves = [
        sum(p * np.eye(16, k=s + w) for w, p in ((-1, 0.1), (0, 0.8), (1, 0.1))) for s in (-1, 0, 1)
    ]
    step = np.block([[turns[a, b] * moves[b] for b in range(3)] for a in range(3)]) + 0.01 / 48
    seen = np.tile(likelihoods, 3)
    forward = [seen[0] / 48]
    for own in seen[1:]:
        forward.append(forward[-1] @ step * own)
    chances, support = forward_backward(likelihoods, turns, 0.1, 0.01)
    last = forward[-1].reshape(3, 16).sum(0)
    assert_allclose(support.sum(), np.log(last.sum()), atol=1e-3)
    assert_allclose(chances[-1], last / last.sum(), atol=1e-4)
    # Seen from the other side, a line is the same line.
    mirrored = forward_backward(likelihoods[::-1].copy(), turns, 0.1, 0.01)[0][::-1]
    assert_allclose(chances[2, 3:-3], mirrored[2, 3:-3], atol=0.03)


@given(seeds, st.floats(-25, 25), st.floats(-8, 8), st.floats(-1, 1), st.floats(0.995, 1.005))
def test_registration_finds_a_planted_motion_through_a_veil(seed, right, down, degrees, scale):
    old = cv2.GaussianBlur(noise(seed, 200, 240), (0, 0), 0.9)
    motion = cv2.getRotationMatrix2D((120, 100), degrees, scale)
    motion[:, 2] += right, down
    new = cv2.warpAffine(old, motion, (240, 200), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC)
    factor, shift = register(flattened(0.4 * new + 90), flattened(old))
    for x, y in ((40, 40), (200, 160)):
        assert abs(factor * complex(x, y) + shift - complex(*motion @ (x, y, 1))) < 0.35


@given(seeds)
def test_unrelated_pictures_are_not_registered(seed):
    first, second = (cv2.GaussianBlur(noise(seed + k, 110, 140), (0, 0), 0.7) for k in range(2))
    assert register(flattened(first), flattened(second)) is None
