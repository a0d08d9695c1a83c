"""Scoring a recogniser on labelled data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from seamwatch.errors import InputError
from seamwatch.vision.arrays import Array, Grey
from seamwatch.vision.classify.recogniser import Recogniser
from seamwatch.vision.classify.segmentation import segment
from seamwatch_calibration.labelled import Labelled


def evaluate(
    recogniser: Recogniser[Any], labelled: Labelled, spoil: Callable[[Grey], Grey] | None = None
) -> dict[str, float]:
    """Balanced `accuracy`, `macro_f1`, and with masks `miou`, over the classes that are present.

    Class folders are scored by picture. With any mask all is scored by labelled pixel,
    and a pixel left undecided counts as missed.
    """
    by_pixel = any(example.label is None for example in labelled.examples)
    size = max(len(recogniser.classes), 3) + 1
    confusion = np.zeros((size, size), np.int64)
    for example in labelled.examples:
        image, mask = example.load()
        if recogniser.sees_colour and example.load_colour:
            image = example.load_colour()
        image = spoil(image) if spoil else image
        if by_pixel:
            pairs = mask.astype(np.uint16) * size + segment(recogniser, image)
            confusion += np.bincount(pairs[mask > 0], minlength=size**2).reshape(size, size)
        else:
            confusion[example.label, recogniser.score(image).argmax() + 1] += 1
    if not confusion.any():
        raise InputError(f"{', '.join(labelled.sources)}: nothing to score. Label more pictures.")
    scores = _scores(confusion)
    return scores if by_pixel else {name: scores[name] for name in ("accuracy", "macro_f1")}


def _scores(confusion: Array) -> dict[str, float]:
    present = confusion.sum(axis=1) > 0
    right, true, said = (
        counts[present] for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    return {
        "accuracy": float(np.mean(right / true)),
        "macro_f1": float(np.mean(2 * right / (true + said))),
        "miou": float(np.mean(right / (true + said - right))),
    }
