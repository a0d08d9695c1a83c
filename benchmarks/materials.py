"""Invented coals and rocks, as varied as possible, that change along the face as real ones do."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import Floats
from seamwatch.vision.augment.degrade import Rng, cloud, log_uniform

SIDE = 256


class Material(NamedTuple):
    grey: float
    contrast: float
    bearing: float
    sizes: np.ndarray
    """Of each part of `_parts`, in pixels."""
    stretches: np.ndarray
    weights: np.ndarray
    patchiness: float


def invent(rng: Rng, grey: float, contrast: float) -> Material:
    sizes = np.array([1.7, 5, 17, 7, 16, 3, 8, 3]) * rng.lognormal(rng.normal(0, 0.25), 0.3, 8)
    weights = rng.lognormal(0, 0.6, 8) * (0.6, 0.7, 0.8, 0.6, 0.7, 0.7, 0.9, 0.6)
    stretches = np.exp(rng.normal(0, 0.3, 8) + abs(rng.normal(0, 0.5)))
    return Material(
        grey, contrast, rng.uniform(0, 180), sizes, stretches, weights, rng.uniform(0.2, 0.55)
    )


def invent_site(rng: Rng) -> tuple[Material, Material]:
    """A coal and a rock: from black under white to equally grey, and from alike to unlike."""
    rock = invent(rng, rng.uniform(65, 160), log_uniform(rng, 0.08, 0.45))
    contrast = min(rock.contrast * log_uniform(rng, 0.9, 5), 0.95)
    return invent(rng, rock.grey * rng.uniform(0.25, 1.15), contrast), rock


def further_along(rng: Rng, material: Material, drift: float) -> Material:
    grey, contrast, bearing, sizes, stretches, weights, patchiness = material
    return Material(
        grey * rng.lognormal(0, 0.05 * drift),
        min(contrast * rng.lognormal(-0.05 * drift, 0.25 * drift), 1),
        bearing + rng.normal(0, 25 * drift),
        sizes * rng.lognormal(0, 0.18 * drift, 8),
        stretches * rng.lognormal(0, 0.2 * drift, 8),
        weights * rng.lognormal(0, 0.55 * drift, 8),
        patchiness,
    )


def leaning_to(material: Material, other: Material, share: float) -> Material:
    """With its own grey, and a texture that lies `share` of the way to the other's."""
    mixed = (
        own * (theirs / own) ** share for own, theirs in zip(material[3:], other[3:], strict=True)
    )
    contrast = material.contrast * (other.contrast / material.contrast) ** share
    bearing = material.bearing + share * (other.bearing - material.bearing)
    return Material(material.grey, contrast, bearing, *mixed)


def photograph(rng: Rng, material: Material) -> Floats:
    """SIDE pixels square."""
    shape = (3 * SIDE // 2,) * 2
    fields = [
        cloud(rng, shape, (max(size, 1), max(size * stretch, 1)))
        for size, stretch in zip(material.sizes, material.stretches, strict=True)
    ]
    texture = np.zeros(shape, np.float32)
    for part, weight in zip(_parts(rng, fields), material.weights, strict=True):
        patches = np.exp(material.patchiness * cloud(rng, shape, (18, 22)))
        texture += np.float32(weight / part.std()) * (part - part.mean()) * patches
    turn = cv2.getRotationMatrix2D((0.75 * SIDE,) * 2, material.bearing, 1)
    turn[:, 2] -= SIDE / 4
    texture = cv2.warpAffine(texture, turn, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
    spread = math.sqrt(math.log1p(material.contrast**2))
    greys = np.exp(1.1 * spread * 3 * np.tanh(texture / texture.std() / 3))
    return np.asarray(greys * (material.grey / greys.mean()), np.float32).clip(0, 255)


def _parts(rng: Rng, fields: list[Floats]) -> list[Floats]:
    """Grain at three sizes, facets, cracks, glints, broken relief in raking light, and pits."""
    fine, medium, coarse, facets, cracks, glints, relief, pits = fields
    where = cloud(rng, fine.shape, (14, 20))
    terraces = np.abs(relief) + np.tanh(4 * (cracks + 0.3 * medium))
    return [
        fine,
        medium,
        coarse,
        np.tanh(3 * (facets + 0.3 * fine)),
        -np.exp(-((5 * (cracks + 0.25 * medium)) ** 2)) * (where > 0),
        np.maximum(glints + 0.6 * where - 1.6, 0),
        terraces - np.roll(terraces, (1, 1), (0, 1)),
        -np.maximum(pits - 0.5 * where - 1.3, 0),
    ]
