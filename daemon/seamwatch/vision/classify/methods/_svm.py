"""An RBF support vector machine that scikit-learn fits, and that runs from plain arrays."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from seamwatch.vision.arrays import Array
from seamwatch.vision.classify.methods._locality import squared_distances
from seamwatch.vision.classify.methods._sliding import sharpness
from seamwatch.vision.classify.recogniser import Progress, no_progress

# The published ranges, in coarser steps. On a tie the first, and so the smoother, wins.
_GAMMAS = 2.0 ** np.array([-15, -11, -8, -5, -2, 0, 2])
_COSTS = 2.0 ** np.array([-3, 0, 3, 7, 11, 15, 20])
_FOLDS = 5
# At the largest costs, classes that overlap would take minutes to converge, and then lose.
_ITERATIONS_A_SAMPLE = 20


def fit(
    features: Array, labels: Array, seed: int, progress: Progress = no_progress
) -> dict[str, Array]:
    """A machine's arrays, tuned by grid search. Each label, from 0 up, needs five samples."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import StratifiedKFold
    from sklearn.svm import SVC

    folds = list(StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(features, labels))
    distances = squared_distances(features, features)
    most = 1000 + _ITERATIONS_A_SAMPLE * len(labels)
    svm = SVC(kernel="precomputed", class_weight="balanced", max_iter=most)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        gamma, svm.C = _search(svm, distances, labels, folds, progress)
        kernel = np.exp(-gamma * distances)
        unseen = np.zeros((len(labels), labels.max() + 1))
        for fitted, held in folds:
            duals, offsets = _duels(svm, kernel[np.ix_(fitted, fitted)], labels[fitted])
            unseen[held] = _margins(kernel[np.ix_(held, fitted)] @ duals + offsets)
        duals, offsets = _duels(svm, kernel, labels)
    support, factor = duals.any(axis=1), sharpness(unseen, labels)
    return {
        "gamma": np.array(gamma),
        "support": features[support],
        "duals": duals[support] * factor,
        "offsets": offsets * factor,
    }


def logits(features: Array, machine: Mapping[str, Array]) -> Array:
    kernel = np.exp(-machine["gamma"] * squared_distances(features, machine["support"]))
    return _margins(kernel @ machine["duals"] + machine["offsets"])


def _search(
    svm: Any, distances: Array, labels: Array, folds: list[Any], progress: Progress
) -> tuple[float, float]:
    from sklearn.model_selection import GridSearchCV

    search = GridSearchCV(svm, {"C": _COSTS}, scoring="balanced_accuracy", cv=folds, refit=False)
    scores = []
    for gamma in _GAMMAS:
        scores.append(search.fit(np.exp(-gamma * distances), labels).cv_results_["mean_test_score"])
        progress(len(scores) / len(_GAMMAS))
    row, column = divmod(int(np.argmax(scores)), len(_COSTS))
    return _GAMMAS[row], _COSTS[column]


def _duels(svm: Any, kernel: Array, labels: Array) -> tuple[Array, Array]:
    """Weights (samples, pairs of classes) and offsets. Above 0, a pair's later class wins."""
    pairs = list(combinations(range(labels.max() + 1), 2))
    duals, offsets = np.zeros((len(labels), len(pairs))), np.zeros(len(pairs))
    for index, pair in enumerate(pairs):
        own = np.flatnonzero(np.isin(labels, pair))
        svm.fit(kernel[np.ix_(own, own)], labels[own])
        duals[own[svm.support_], index], offsets[index] = svm.dual_coef_[0], svm.intercept_[0]
    return duals, offsets


def _margins(duels: Array) -> Array:
    """For each class, the result of its worst duel."""
    classes = int(np.sqrt(2 * duels.shape[1])) + 1
    margins = np.full((len(duels), classes), np.inf)
    for duel, (earlier, later) in zip(duels.T, combinations(range(classes), 2), strict=True):
        margins[:, earlier] = np.minimum(margins[:, earlier], -duel)
        margins[:, later] = np.minimum(margins[:, later], duel)
    return margins
