"""Dictionary learning by K-SVD (Aharon, Elad and Bruckstein, 2006), on our own OMP kernel."""

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.kernels.jit import kernel
from seamwatch.vision.sparse.omp import sparse_codes

_POWER_STEPS = 3
_EMPTY = 1e-6


@kernel
def _refit_atoms(residuals: Array, codes: Array, atoms: Array) -> None:
    """Make each atom, with its weights, the leading singular pair of the error that it covers."""
    values = residuals.shape[1]
    direction = np.empty(values)
    for index in range(len(atoms)):
        atom, weights = atoms[index], codes[index]
        users = np.nonzero(weights)[0]
        for user in users:
            for value in range(values):
                residuals[user, value] += weights[user] * atom[value]
        for _ in range(_POWER_STEPS):
            length = 0.0
            for value in range(values):
                direction[value] = 0.0
            for user in users:
                for value in range(values):
                    direction[value] += weights[user] * residuals[user, value]
            for value in range(values):
                length += direction[value] ** 2
            if length < _EMPTY**4:
                break
            for value in range(values):
                atom[value] = direction[value] / np.sqrt(length)
            for user in users:
                weight = 0.0
                for value in range(values):
                    weight += residuals[user, value] * atom[value]
                weights[user] = weight
        for user in users:
            for value in range(values):
                residuals[user, value] -= weights[user] * atom[value]


def learn_dictionary(
    patches: Array, count: int, nonzeros: int, rng: np.random.Generator, rounds: int = 10
) -> Floats:
    """`count` unit-norm atoms, (K, values), for patches (n, values). It starts from patches."""
    signals = patches.astype(np.float64)
    atoms = _unit_rows(signals[rng.choice(len(signals), count, replace=len(signals) < count)], rng)
    for _ in range(rounds):
        codes = sparse_codes(signals, atoms[None], nonzeros)[:, 0].T.astype(np.float64, order="C")
        residuals = signals - codes.T @ atoms
        _refit_atoms(residuals, codes, atoms)
        unused = np.flatnonzero(~codes.any(axis=1))
        worst = np.resize(np.argsort(-(residuals**2).sum(axis=1), kind="stable"), len(unused))
        atoms[unused] = _unit_rows(signals[worst], rng)
    return atoms.astype(np.float32)


def _unit_rows(rows: Array, rng: np.random.Generator) -> Array:
    """Black patches give no direction, so they become random ones."""
    empty = np.linalg.norm(rows, axis=1, keepdims=True) < _EMPTY
    rows = np.where(empty, rng.normal(size=rows.shape), rows)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
