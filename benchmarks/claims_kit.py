"""What the scripts that test the papers' claims share."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.methods import find_method
from seamwatch.vision.classify.recogniser import Recogniser, TrainingSet
from seamwatch.vision.classify.tiles import labelled_tiles
from seamwatch_calibration.labelled import Labelled, load_labelled

Row = tuple[str, str, dict[str, float]]
"""A table's title, the row's name, and one seed's figure for each column."""

Test = tuple[list[Grey], Array]
"""Pictures and their class values."""


def arguments(description: str | None, seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the reference sets")
    parser.add_argument("--seeds", type=int, default=seeds)
    return parser


@cache
def load(data: Path, name: str) -> tuple[Labelled, Labelled]:
    """The training and test folders of a set, kept in memory."""
    parts = (["a", "b"], ["c"]) if name == "lumps" else (["train"], ["test"])
    train = load_labelled([data / name / part for part in parts[0]])
    test = load_labelled([data / name / part for part in parts[1]], train.classes)
    return _kept(train), _kept(test)


def _kept(labelled: Labelled) -> Labelled:
    return replace(labelled, examples=[replace(e, load=cache(e.load)) for e in labelled.examples])


def cases(test: Labelled) -> Test:
    """The pictures of class folders; from masks, the same 300 tiles of 60 × 60 for each class."""
    if test.examples[0].label is None:
        tiles, values = labelled_tiles(test.examples, 60, 300, np.random.default_rng(0))
        return list(tiles), values
    return [e.load()[0] for e in test.examples], np.array([e.label for e in test.examples])


def train(
    method: str, data: Labelled, seed: int, auxiliary: Any = (), **settings: Any
) -> Recogniser[Any]:
    kind = find_method(method)
    training_set = TrainingSet(data.examples, data.classes, seed, auxiliary)
    return kind.train(training_set, kind.settings_type(**settings))


def scored(score: Callable[[Grey], Array], test: Test) -> dict[str, float]:
    said = [score(picture).argmax() + 1 for picture in test[0]]
    return {
        "balanced accuracy": balanced_accuracy_score(test[1], said),
        "accuracy": accuracy_score(test[1], said),
        "macro F1": f1_score(test[1], said, average="macro"),
    }


def print_tables(rows: Iterable[Row]) -> None:
    """Markdown, with the mean and standard deviation over seeds."""
    tables: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(dict)
    for title, name, figures in rows:
        for column, figure in figures.items():
            tables[title].setdefault(name, {}).setdefault(column, []).append(figure)
    for title, table in tables.items():
        columns = list(dict.fromkeys(column for row in table.values() for column in row))
        print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
        for name, row in table.items():
            print(f"| {name} | {' | '.join(_summary(row.get(column, [])) for column in columns)} |")


def _summary(figures: list[float]) -> str:
    if len(figures) < 2:
        return "".join(f"{figure:.3f}" for figure in figures)
    return f"{np.mean(figures):.3f} ± {np.std(figures, ddof=1):.3f}"
