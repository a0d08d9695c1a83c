"""What every method offers, and what it is trained on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from seamwatch.vision.arrays import CELL, Array, Floats, Grey, MapFn, Mask, is_face
from seamwatch.vision.classify.evidence import Evidence
from seamwatch.vision.frontend.visibility import visibility

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""


def no_progress(share: float) -> None:
    """For callers that show nothing."""


@dataclass(frozen=True)
class Example:
    """One labelled picture. It is loaded on use, so that a large set need not fit in memory."""

    name: str
    load: Callable[[], tuple[Grey, Mask]]
    label: int | None = None
    """The class value of the whole picture, where it came from a class folder."""
    load_colour: Callable[[], Grey] | None = None
    """The same picture in BGR, for the methods that use colour."""


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a method learns from."""

    examples: Sequence[Example]
    classes: tuple[str, ...]
    seed: int = 0
    auxiliary: Sequence[Callable[[], Grey]] = ()
    """Unlabelled pictures, for the methods that use them."""
    progress: Progress = no_progress


class Settings(BaseModel):
    """A method's parameters: set with `train --set NAME=VALUE`, and kept in the model file."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Recogniser[S: Settings](ABC):
    """A trained method. It is rebuilt from its classes, settings and plain arrays alone."""

    settings_type: ClassVar[type[Settings]]
    refits: ClassVar[bool] = True
    """Whether training runs again on all the data once the held-out score is known."""
    sure_above: ClassVar[float] = 0.8
    """The score from which the product acts on an answer."""
    notices_change: ClassVar[bool] = False
    """Whether it can tell a face unlike its calibration. If not, it may not steer a machine."""
    sees_colour = False
    """Whether `score_map` and `score` want BGR pictures. A face is always judged in grey."""

    def __init__(self, classes: tuple[str, ...], settings: S, arrays: Mapping[str, Array]) -> None:
        self.classes = classes
        self.settings = settings
        self.arrays = arrays

    @classmethod
    @abstractmethod
    def train(cls, training_set: TrainingSet, settings: S) -> Self:
        """The same training set gives the same arrays. Training libraries are imported in here."""

    @abstractmethod
    def score_map(self, image: Grey) -> Floats:
        """Scores from 0 to 1, (rows, columns, classes), for equal cells that cover the image.

        A cell's scores sum to at most 1; what is missing is the chance that it is none of them.
        Any image of at least one pixel is accepted.
        """

    def score(self, image: Grey) -> Floats:
        """Scores, (classes,), for the image as a whole."""
        return np.asarray(self.score_map(image).mean(axis=(0, 1)), np.float32)

    def evidence(self, picture: Floats, map_fn: MapFn = map) -> Evidence:
        """What a coal/rock model makes of a mosaic of whole cells."""
        scores = self.score_map(picture.round().astype(np.uint8))
        return Evidence.from_scores(scores, tuple(side // CELL for side in picture.shape))

    def is_sure(self, image: Grey, scores: Floats) -> bool:
        """Whether the product would act on the best of an image's scores."""
        confident = float(scores.max()) >= self.sure_above
        return confident and not (self.judges_faces and visibility(image)[1])

    @property
    def judges_faces(self) -> bool:
        return is_face(self.classes)
