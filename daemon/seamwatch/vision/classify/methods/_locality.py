"""Locality-constrained linear coding, and learning its dictionary.

Both minimise Σᵢ ‖xᵢ − D aᵢ‖² + β Σᵢⱼ aᵢⱼ² ‖xᵢ − dⱼ‖², with each code aᵢ summing to 1.
Samples and atoms are rows.
"""

import numpy as np

from seamwatch.vision.arrays import Array

_RIDGE = 1e-8
_ROUNDS = 15


def squared_distances(rows: Array, others: Array) -> Array:
    lengths = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * rows @ others.T, 0))


def local_codes(samples: Array, atoms: Array, neighbours: int, beta: float) -> Array:
    """Codes (samples, atoms), each on its nearest atoms."""
    distances = squared_distances(samples, atoms)
    nearest = np.argpartition(distances, neighbours - 1, axis=1)[:, :neighbours]
    offsets = atoms[nearest] - samples[:, None]
    system = offsets @ offsets.swapaxes(1, 2)
    diagonal = np.einsum("nii->ni", system)
    diagonal += beta * diagonal + _RIDGE * (1 + diagonal)
    weights = np.linalg.solve(system, np.ones((len(samples), neighbours, 1)))[..., 0]
    codes = np.zeros_like(distances)
    np.put_along_axis(codes, nearest, weights / weights.sum(axis=1, keepdims=True), axis=1)
    return codes


def best_atoms(samples: Array, codes: Array, beta: float) -> Array:
    """The atoms that minimise the objective for these codes."""
    system = codes.T @ codes + np.diag(beta * (codes**2).sum(axis=0) + _RIDGE)
    return np.linalg.solve(system, (codes + beta * codes**2).T @ samples)


def learn_atoms(
    samples: Array, count: int, neighbours: int, beta: float, rng: np.random.Generator
) -> Array:
    """`count` atoms, from at least as many samples."""
    atoms = samples[rng.choice(len(samples), count, replace=False)]
    for _ in range(_ROUNDS):
        codes = local_codes(samples, atoms, neighbours, beta)
        atoms = best_atoms(samples, codes, beta)
        unused = np.flatnonzero(~codes.any(axis=0))
        worst = np.argsort(-((samples - codes @ atoms) ** 2).sum(axis=1))
        atoms[unused] = samples[worst[: len(unused)]]
    return atoms
