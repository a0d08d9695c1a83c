"""Tests the claims of the pca-elm and lbp-deelm papers."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from claims_kit import Row, arguments, cases, load, print_tables, scored, train
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.tiles import labelled_tiles
from seamwatch_calibration.labelled import Labelled, split

RIVALS = {
    "RBF SVM": (SVC(), {"svc__C": [1, 10, 100], "svc__gamma": [0.01, 0.05, 0.25]}),
    "back-propagation network": (
        MLPClassifier((30,), activation="logistic", learning_rate_init=0.02, max_iter=100),
        {"mlpclassifier__alpha": [1e-4, 1e-2]},
    ),
}
NODES = (2, 5, 10, 19, 40, 80)


def rival(name: str, ours: Any, data: Labelled, seed: int) -> Callable[[Grey], Array]:
    """Another classifier on the same windows and features, tuned on held-out training pictures."""
    window = ours.settings.window

    def described(part: Labelled, count: int) -> tuple[Array, Array]:
        tiles, values = labelled_tiles(part.examples, window, count, np.random.default_rng(seed))
        return ours.describe(tiles.reshape(-1, window), window)[:, 0], values

    classifier, grid = RIVALS[name]
    model = make_pipeline(StandardScaler(), classifier.set_params(random_state=seed))
    fitted, held = (described(part, 200) for part in split(data, seed))
    folds = PredefinedSplit([-1] * len(fitted[1]) + [0] * len(held[1]))
    search = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=folds, refit=False)
    search.fit(*map(np.concatenate, zip(fitted, held, strict=True)))
    model.set_params(**search.best_params_).fit(*described(data, ours.settings.tiles))

    def score(picture: Grey) -> Array:
        grid = ours.describe(picture, window // 3)
        windows = grid.reshape(-1, grid.shape[-1])
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(windows).mean(axis=0))
        margin = model.decision_function(windows).mean(axis=0)
        return np.asarray(margin if margin.ndim else [-margin, margin])

    return score


def pca_elm(data: Path, name: str, seed: int) -> Iterator[Row]:
    training_set, test = load(data, name)[0], cases(load(data, name)[1])
    ours = train("pca-elm", training_set, seed)
    yield name, "pca-elm", scored(ours.score, test)
    yield name, "plain ELM", scored(train("pca-elm", training_set, seed, components=0).score, test)
    yield name, "RBF SVM", scored(rival("RBF SVM", ours, training_set, seed), test)
    variants: dict[str, dict[str, int]] = {"pca-elm": {}, "plain ELM": {"components": 0}}
    if name == "ore-crops":
        variants["pca-elm, one window a picture"] = {"window": 64}
    for label, settings in variants.items():
        models = {str(n): train("pca-elm", training_set, seed, nodes=n, **settings) for n in NODES}
        figures = {n: scored(model.score, test)["balanced accuracy"] for n, model in models.items()}
        yield "hidden nodes", f"{name}: {label}", figures


def lbp_deelm(data: Path, name: str, seed: int) -> Iterator[Row]:
    training_set, test = load(data, name)[0], cases(load(data, name)[1])
    ours = train("lbp-deelm", training_set, seed)
    yield name, "lbp-deelm", scored(ours.score, test)
    yield (
        name,
        "plain ELM",
        scored(train("lbp-deelm", training_set, seed, generations=0).score, test),
    )
    for other in RIVALS:
        yield name, other, scored(rival(other, ours, training_set, seed), test)


TRIALS = {
    "pca-elm": (pca_elm, ("ore-crops", "lumps")),
    "lbp-deelm": (lbp_deelm, ("wood", "kth-tips")),
}


def main() -> None:
    parser = arguments(__doc__, seeds=5)
    parser.add_argument("method", choices=list(TRIALS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    trial, names = TRIALS[options.method]
    runs = (trial(options.data, name, seed) for name in names for seed in range(options.seeds))
    print_tables(row for run in runs for row in run)


if __name__ == "__main__":
    main()
