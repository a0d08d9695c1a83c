"""Notices a face that no longer looks like its calibration."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from seamwatch.vision.arrays import Array, Floats, median
from seamwatch.vision.classify.evidence import Evidence

_SAMPLE_STRIDE = 23
_LEAST_FACE, _MOST_NOVELTY = 0.12, 1.5
_MEMORY_S = 2.0  # a passing oddity costs its own frames, and calls nobody out
_RAISE, _CLEAR = 0.7, 0.3


def describe_usual(materials: Sequence[Floats]) -> dict[str, Array]:
    """The centre of each material's features, (cells, n), and the matrix that whitens them."""
    scatters = [np.cov(own.T) for own in materials]
    scatters = [own + 0.02 * own.diagonal().mean() * np.eye(len(own)) for own in scatters]
    return {
        "centres": np.array([own.mean(axis=0) for own in materials], np.float32),
        "whiteners": np.linalg.inv(np.linalg.cholesky(scatters)).astype(np.float32),
    }


def mahalanobis(usual: Mapping[str, Array], features: Floats, posterior: Floats) -> float:
    """The face cells' median squared distance from the nearer material, for each feature."""
    sample = features[np.flatnonzero(posterior[2] < 0.5)[::_SAMPLE_STRIDE]].T
    whitened = usual["whiteners"] @ (sample - usual["centres"][..., None])
    return median((whitened**2).mean(axis=1).min(axis=0)) if sample.size else 0.0


class DriftWatch:
    def __init__(self) -> None:
        self._novel_share = 0.0
        self._time_s: float | None = None
        self.drifted = False

    def watch(self, evidence: Evidence, seen: Array, time_s: float) -> bool:
        """Whether this frame may be read: it is familiar, and the face has not drifted."""
        face_share = np.count_nonzero(seen & (evidence.posterior[2] < 0.5)) / max(seen.sum(), 1)
        novel = bool(evidence.novelty > _MOST_NOVELTY or face_share < _LEAST_FACE)
        gap_s = 0.0 if self._time_s is None else min(max(time_s - self._time_s, 0), _MEMORY_S / 4)
        self._time_s = time_s
        self._novel_share += (1 - math.exp(-gap_s / _MEMORY_S)) * (novel - self._novel_share)
        self.drifted = self._novel_share > (_CLEAR if self.drifted else _RAISE)
        return not (novel or self.drifted)
