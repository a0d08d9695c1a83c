"""Tests the claims of the unetpp paper, on the ore sections. It trains 4 networks for each seed."""

import multiprocessing
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from claims_kit import Row, arguments, load, print_tables, train
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.methods.unetpp.blending import OVERLAP, blended_scores
from seamwatch.vision.classify.segmentation import segment
from seamwatch_calibration.labelled import Labelled

NETWORKS: dict[str, dict[str, Any]] = {
    "unetpp": {},
    "Lovász-Softmax alone": {"guided": 0},
    "cross-entropy alone": {"loss": "cross-entropy"},
    "unetpp in grey": {"colour": False},
}


def pictures(data: Labelled) -> list[tuple[Grey, Array]]:
    """BGR, with labels that count from 0. Every pixel of this set is labelled."""
    return [(e.load_colour(), e.load()[1].astype(int) - 1) for e in data.examples if e.load_colour]


def confusion(truth: Array, said: Array, classes: int) -> Array:
    return np.bincount((truth * classes + said).ravel(), minlength=classes**2).reshape(classes, -1)


def measured(label: Callable[[Grey], Array], test: Labelled) -> dict[str, float]:
    each = np.array([confusion(m, label(image), len(test.classes)) for image, m in pictures(test)])
    total = each.sum(axis=0)
    errors = 100 * (each.sum(axis=1) - each.sum(axis=2)) / each.sum(axis=(1, 2))[:, None]
    return {
        "mIoU": np.mean(total.diagonal() / (total.sum(0) + total.sum(1) - total.diagonal())),
        "share error of a picture": np.abs(errors).mean(),
        "its largest in a picture": np.abs(errors).max(axis=1).mean(),
        "share error of the sample": np.abs(errors.mean(axis=0)).mean(),
    }


def k_means(training_set: Labelled, seed: int) -> Callable[[Grey], Array]:
    """A colour cluster for each class, matched to the classes on the training masks."""
    pixels, truth = (
        np.concatenate([plane[::8, ::8].reshape(-1, *plane.shape[2:]) for plane in planes])
        for planes in zip(*pictures(training_set), strict=True)
    )
    clusters = KMeans(len(training_set.classes), n_init=1, random_state=seed).fit(pixels)
    overlap = confusion(clusters.labels_, truth, len(training_set.classes))
    names = linear_sum_assignment(overlap, maximize=True)[1]
    return lambda image: names[clusters.predict(image.reshape(-1, 3))].reshape(image.shape[:2])


def seams(network: Any, test: Labelled) -> dict[str, float]:
    """The share of cells whose class changes when a picture is cut into tiles of 128 cells."""
    cell, classes = network.settings.cell, len(test.classes)
    changed: dict[str, list[float]] = {"abutting": [], "overlapped and blended": []}
    for image, _ in pictures(test):
        tiled = partial(blended_scores, network.score_tile, image, cell, classes)
        whole = tiled(1024).argmax(axis=2)
        for name, overlap in zip(changed, (0, OVERLAP), strict=True):
            changed[name].append(100 * np.mean(tiled(128, overlap).argmax(axis=2) != whole))
    return {name: float(np.mean(shares)) for name, shares in changed.items()}


def trial(data: Path, name: str, seed: int) -> list[Row]:
    training_set, test = load(data, "ore-sections")
    if name not in NETWORKS:
        return [("ore-sections", name, measured(k_means(training_set, seed), test))]
    network = train("unetpp", training_set, seed, **NETWORKS[name])
    rows = [("ore-sections", name, measured(lambda image: segment(network, image) - 1, test))]
    return (
        rows if NETWORKS[name] else [*rows, ("tiles", "% of cells changed", seams(network, test))]
    )


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--jobs", type=int, default=1, help="networks to train at once")
    options = parser.parse_args()
    jobs = [
        (options.data, n, seed) for n in [*NETWORKS, "k-means"] for seed in range(options.seeds)
    ]
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        print_tables(row for rows in pool.starmap(trial, jobs, chunksize=1) for row in rows)


if __name__ == "__main__":
    main()
