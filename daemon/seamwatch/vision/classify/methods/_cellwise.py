"""What follows from a logit for each class in each cell, for `field` and its first format."""

from abc import abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats, Grey, MapFn
from seamwatch.vision.classify.evidence import Evidence, Texture, softmax
from seamwatch.vision.classify.novelty import mahalanobis
from seamwatch.vision.classify.recogniser import Recogniser, Settings
from seamwatch.vision.classify.tiles import at_least, cover

_STRIP, _OVERLAP = 64 * CELL, 6 * CELL  # rows judged at a time, which bounds memory
_SMALLEST = 12 * CELL  # a smaller picture is mirrored, to give its cells their neighbours
_MOST_LOGIT = 5.0
_AGREEMENT = 1.2  # a mean over many cells is surer than one cell
_CONTEXT = 1.5  # cells over which a still picture's votes are smoothed


class Votes(NamedTuple):
    logits: Floats
    """(classes, rows, columns)."""
    features: Floats
    """What novelty is measured on, (cells, n)."""
    texture: Texture | None = None


class Cellwise[S: Settings](Recogniser[S]):
    notices_change = True
    usual_logit_name = "usual_logit"

    @abstractmethod
    def cell_logits(self, picture: Array, map_fn: MapFn = map) -> Votes: ...

    def evidence(self, picture: Floats, map_fn: MapFn = map) -> Evidence:
        logits, features, texture = self.cell_logits(picture, map_fn)
        posterior = softmax(logits)
        novelty = mahalanobis(self.arrays, features, posterior)
        shade, usual_logit = float(self.arrays["shade"]), float(self.arrays[self.usual_logit_name])
        return Evidence(posterior, shade, novelty, usual_logit, texture)

    def score_map(self, image: Grey) -> Floats:
        logits = np.stack([cv2.GaussianBlur(own, (0, 0), _CONTEXT) for own in self._still(image)])
        scores = np.moveaxis(softmax(logits)[: len(self.classes)], 0, -1)
        return cover(scores, image.shape, CELL, (CELL, CELL))

    def score(self, image: Grey) -> Floats:
        return softmax(_AGREEMENT * self._still(image).mean(axis=(1, 2)))[: len(self.classes)]

    def _still(self, image: Grey) -> Floats:
        """Logits for one picture, bounded so that no odd cell outweighs its neighbours."""
        image, strips = at_least(image, _SMALLEST), []
        for top in range(0, len(image), _STRIP):
            margin = min(top, _OVERLAP)
            logits = self.cell_logits(image[top - margin : top + _STRIP + _OVERLAP]).logits
            strips.append(logits[:, margin // CELL : (margin + _STRIP) // CELL])
        logits = np.concatenate(strips, axis=1)
        return np.asarray(np.maximum(logits - logits.max(axis=0), -_MOST_LOGIT))
