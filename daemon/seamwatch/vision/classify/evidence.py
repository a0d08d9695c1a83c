"""What a recogniser tells the line finder."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from seamwatch.vision.arrays import Array, Floats

USUAL_LOGIT = 3.5


def softmax(logits: Floats) -> Floats:
    """Over the first axis."""
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


class Texture(NamedTuple):
    """Pooled codes, which no gain or offset of the light changes."""

    cells: Floats
    """(rows, columns, n). Only the features that `is_code` marks count."""
    is_code: Array
    step: Floats
    """Rock's mean less coal's, at calibration."""


@dataclass(frozen=True)
class Evidence:
    posterior: Floats
    """The probabilities of coal, of rock and of neither in each cell, (3, rows, columns)."""
    shade: float = 0.0
    """The logarithm of coal's brightness over rock's, at calibration. 0 if unknown."""
    novelty: float = 0.0
    """How far the face's cells typically lie from those trained on, whose own figure is about 1."""
    usual_logit: float = USUAL_LOGIT
    """The median logit of the right material in training. Rough labels make it small."""
    texture: Texture | None = None
    by_tiles: bool = False
    """Whether it comes from scores of whole tiles, which blur a line."""

    @classmethod
    def from_scores(cls, scores: Floats, cells: tuple[int, ...]) -> Self:
        coal, rock = (cv2.resize(np.array(scores[..., k]), cells[::-1]) for k in range(2))
        return cls(
            np.array([coal, rock, np.maximum(1 - coal - rock, 0)], np.float32), by_tiles=True
        )

    def resized(self, rows: int, columns: int) -> Self:
        posterior = np.array([cv2.resize(own, (columns, rows)) for own in self.posterior])
        texture = self.texture
        if texture:
            old_rows, old_columns = (
                ((np.arange(new) + 0.5) * old / new).astype(np.intp)
                for new, old in zip((rows, columns), texture.cells.shape, strict=False)
            )
            texture = texture._replace(cells=texture.cells[old_rows[:, None], old_columns])
        return replace(self, posterior=posterior, texture=texture)
