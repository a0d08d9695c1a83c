"""Drawn things that are neither coal nor rock, so that every model has seen many."""

import cv2
import numpy as np

from seamwatch.vision.arrays import Floats
from seamwatch.vision.augment.degrade import Rng, cloud, log_uniform


def man_made(rng: Rng, shape: tuple[int, ...]) -> Floats:
    """Plate, rubber or cloth, with a mean of about 1: mottled, scratched, and often fitted out."""
    picture = np.ones(shape, np.float32)
    size, contrast, slope = rng.uniform(1, 3), log_uniform(rng, 0.012, 0.12), rng.normal(0.15, 0.35)
    if rng.random() < 0.15:
        contrast, slope = log_uniform(rng, 0.0005, 0.01), rng.uniform(0, 1.2)
    stretch = log_uniform(rng, 1, 16) ** rng.choice((0, 0, 0, 1, 1, -1))
    while size < 100:
        strength = min(contrast * (size / 3) ** slope * rng.lognormal(0, 0.4), 0.18)
        picture += np.float32(strength) * _mottle(rng, shape, size, stretch ** (rng.random() < 0.6))
        size *= rng.uniform(1.8, 4.5)
    picture = np.maximum(picture, np.float32(0.1))
    for draw, chance in (
        (_bars, 0.15),
        (_hoses, 0.07),
        (_bolts, 0.07),
        (_lettering, 0.05),
        (_ribs, 0.07),
    ):
        if rng.random() < chance:
            for _ in range(1 + picture.size // 80_000):
                draw(rng, picture)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), log_uniform(rng, 0.2, 0.7)))


def _mottle(rng: Rng, shape: tuple[int, ...], size: float, stretch: float) -> Floats:
    """Even grime, or sparse marks: rust, scuffs and runs."""
    field = cloud(rng, shape, (size / min(stretch, 1), size * max(stretch, 1)))
    if rng.random() < (0.08 if stretch == 1 else 0.4):
        field = np.maximum(field - np.float32(rng.uniform(0, 1.5)), 0) * float(rng.normal(0, 3))
    return field


def rubble(rng: Rng, coal: Floats, rock: Floats) -> Floats:
    """Broken lumps of both, with shadow between them."""
    size = log_uniform(rng, 5, 32)
    grain = size, size * rng.uniform(1, 1.7)
    if rng.random() < 0.5:
        seeds = (rng.random(coal.shape, np.float32) > 1 / size**2).astype(np.uint8)
        distance, labels = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)
        lump = np.asarray(labels, np.int32)
        lump_count = int(lump.max()) + 1
        is_rock = rng.random(lump_count)[lump] < rng.uniform(0.1, 0.9)
        tilt = np.exp(rng.normal(0, 0.25, lump_count)).astype(np.float32)[lump]
        lit = tilt * np.maximum(1 - (distance / size) ** 2, 0)
    else:
        is_rock = cloud(rng, coal.shape, (1.5 * grain[0], 1.5 * grain[1])) > rng.uniform(-1, 1)
        lit = np.tanh(np.abs(cloud(rng, coal.shape, grain)) * np.float32(rng.uniform(0.8, 3)))
    depth = np.float32(rng.uniform(0.35, 0.85))
    return np.asarray(np.where(is_rock, rock, coal) * (1 - depth + 1.3 * depth * lit), np.float32)


def out_of_focus(rng: Rng, face: Floats) -> Floats:
    """Something close to the lens, or a part of the machine that the face's motion has smeared."""
    if rng.random() < 0.5:
        return np.asarray(cv2.blur(face, (int(rng.integers(25, 60)), int(rng.integers(1, 4)))))
    near = rng.uniform(4, 8)
    part = face[: int(len(face) / near) + 1, : int(face.shape[1] / near) + 1]
    return np.asarray(cv2.resize(part, face.shape[::-1], interpolation=cv2.INTER_CUBIC))


def _angle(rng: Rng) -> float:
    """Machinery mostly stands square to the picture."""
    return float(rng.choice((0, np.pi / 2, rng.uniform(0, np.pi))))


def _shade(rng: Rng, picture: Floats) -> float:
    return float(picture.mean() * np.exp(rng.normal(0, 0.8)))


def _bars(rng: Rng, picture: Floats) -> None:
    side, angle = len(picture), _angle(rng)
    along = 2 * side * np.array([np.sin(angle), np.cos(angle)])
    shade, thickness = _shade(rng, picture), int(rng.integers(1, 12))
    for centre in rng.uniform(0, picture.shape[::-1], (rng.integers(1, 5), 2)):
        start, end = ((centre + way * along).astype(int).tolist() for way in (-1, 1))
        cv2.line(picture, start, end, shade, thickness)


def _hoses(rng: Rng, picture: Floats) -> None:
    side = len(picture)
    for _ in range(rng.integers(1, 4)):
        radius, turn = rng.uniform(0.4, 3) * side, rng.uniform(0, 2 * np.pi)
        centre = rng.uniform(0, picture.shape[::-1]) + radius * np.array(
            [np.cos(turn), np.sin(turn)]
        )
        shade, thickness = _shade(rng, picture), int(rng.integers(6, 30))
        for gleam, width in ((1, thickness), (rng.uniform(1, 2), thickness // 3)):
            cv2.circle(picture, centre.astype(int).tolist(), int(radius), shade * gleam, width)


def _ribs(rng: Rng, picture: Floats) -> None:
    """Braid, weave, chain and corrugation: anything that repeats."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in picture.shape)
    for _ in range(rng.integers(1, 3)):
        angle, period = _angle(rng), np.exp(rng.uniform(np.log(3), np.log(20)))
        along = columns * np.cos(angle) + rows[:, None] * np.sin(angle)
        picture *= 1 + rng.uniform(0.04, 0.3) * np.sin(2 * np.pi * along / period)


def _bolts(rng: Rng, picture: Floats) -> None:
    for centre in rng.integers(picture.shape[::-1], size=(rng.integers(1, 6), 2)):
        cv2.circle(picture, centre.tolist(), int(rng.integers(3, 14)), _shade(rng, picture), -1)


def _lettering(rng: Rng, picture: Floats) -> None:
    size, shade = rng.uniform(0.6, 2.2), _shade(rng, picture)
    ink, left = np.zeros(picture.shape, np.uint8), int(rng.integers(-60, picture.shape[1] - 60))
    for row in range(int(25 * size), len(picture) + 20, int(34 * size)):
        word = bytes(rng.integers(48, 123, 9, np.uint8)).decode()
        cv2.putText(
            ink, word, (left, row), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 1 + int(1.5 * size)
        )
    picture[ink > 127] = shade
