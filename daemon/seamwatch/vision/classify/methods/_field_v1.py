"""Reads `field` models of format 1, whose weights need exactly these features. Never change them.

Each member weighs 22 ratios of detail and the max-pooled codes of 4x4 patches, over 3x3 cells.
"""

from typing import Self

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats, MapFn
from seamwatch.vision.classify.methods._cellwise import Cellwise, Votes
from seamwatch.vision.classify.recogniser import Settings, TrainingSet
from seamwatch.vision.frontend.visibility import halved, whole_cells
from seamwatch.vision.sparse.omp import sparse_codes

_NETWORK = ("hidden_weights", "hidden_biases", "vote_weights", "vote_biases")


class RatioSettings(Settings):
    members: int
    atoms: int
    nonzeros: int
    hidden: int
    draft: bool


class RatioRecogniser(Cellwise[RatioSettings]):
    settings_type = RatioSettings
    usual_logit_name = "usual_lean"

    @classmethod
    def train(cls, training_set: TrainingSet, settings: RatioSettings) -> Self:
        raise NotImplementedError("models of format 1 are only read")

    def cell_logits(self, picture: Array, map_fn: MapFn = map) -> Votes:
        full = np.asarray(whole_cells(picture), np.float32)
        levels = full, (half := halved(full)), halved(half)
        described = ratios(levels)
        shape, described = described.shape[1:], described.reshape(len(described), -1).T
        logits = []
        for scale in range(2):
            patches = _patches(levels[scale], CELL >> (scale + 1))
            dictionaries = self.arrays["dictionaries"][scale::2]
            codes = np.abs(sparse_codes(patches, dictionaries, self.settings.nonzeros))
            for index in range(len(dictionaries)):
                first, first_bias, second, second_bias = (
                    self.arrays[name][scale + 2 * index] for name in _NETWORK
                )
                own = codes[:, index].reshape(4, *shape, -1).max(axis=0)
                pooled = cv2.dilate(own, np.ones((3, 3), np.uint8)).reshape(len(described), -1)
                hidden = np.maximum(np.hstack([described, pooled]) @ first + first_bias, 0)
                logits.append(hidden @ second + second_bias)
        return Votes(np.mean(logits, axis=0).T.reshape(-1, *shape), described)


def _patches(level: Floats, stride: int) -> Floats:
    """(4 * cells, 16): each cell's top left patch, then each one's top right, and so on."""
    framed = np.pad(level, (4 - stride) // 2, "reflect")
    every = np.lib.stride_tricks.sliding_window_view(framed, (4, 4))[::stride, ::stride]
    patches = np.array([every[y::2, x::2] for y in range(2) for x in range(2)]).reshape(-1, 16)
    patches -= patches @ np.full((16, 1), 1 / 16, np.float32)
    return np.asarray(patches / (np.sqrt(np.einsum("ij,ij->i", patches, patches))[:, None] + 2))


def ratios(levels: tuple[Floats, ...]) -> Floats:
    """(22, rows, columns), from the picture at full, half and quarter size."""
    full = levels[0]
    size = full.shape[1] // CELL, len(full) // CELL

    def cells(plane: Array) -> Floats:
        return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))

    def window(plane: Array) -> Floats:
        return np.asarray(cv2.blur(plane, (3, 3), borderType=cv2.BORDER_REPLICATE))

    mean, square = cells(full), np.ones((CELL, CELL), np.uint8)
    light = window(mean) + 2
    deviation = window(np.sqrt(np.abs(cells(full * full) - mean * mean))) + np.float32(0.2)
    highest, lowest = (f(full, square, anchor=(0, 0)) for f in (cv2.dilate, cv2.erode))
    extremes = [window(highest[::CELL, ::CELL] - mean), window(mean - lowest[::CELL, ::CELL])]
    differences, spots, powers, signs = [], [], [], []
    for level in levels:
        framed = cv2.copyMakeBorder(level, 0, 1, 0, 1, cv2.BORDER_REFLECT_101)
        across, response = np.diff(framed, axis=1), cv2.Laplacian(level, -1, scale=-0.25)
        spot = window(cells(np.abs(response))) + np.float32(0.1)
        power = window(cells(response * response)) + np.float32(0.05)
        for step in (across[:-1], np.diff(framed[:, :-1], axis=0), np.diff(across, axis=0)):
            differences.append((window(cells(np.abs(step))) + np.float32(0.2)) / spot)
        spots.append(spot / light)
        powers.append(power / spot**2)
        signs.append(window(cells(response * np.abs(response))) / power)
    logarithms = np.log([*differences, *spots, *powers, light, deviation / light])
    return np.asarray([*logarithms, *signs, *(own / deviation for own in extremes)], np.float32)
