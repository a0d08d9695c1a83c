"""Simulated dust, spray, light, blur and noise: all that comes between the face and the picture."""

import math

import cv2
import numpy as np

from seamwatch.vision.arrays import Array, Floats, Grey

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return low * math.exp(rng.random() * math.log(high / low))


def cloud(rng: Rng, shape: tuple[int, ...], grain: tuple[float, float]) -> Floats:
    """Noise of about unit variance that varies over `grain` = (rows, columns) pixels."""
    rows, columns = (int(side / step) + 2 for side, step in zip(shape, grain, strict=True))
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC) * 1.15)


def to_grey(picture: Array) -> Grey:
    return np.asarray(cv2.convertScaleAbs(np.maximum(picture, 0)), np.uint8)


def veil(picture: Floats, depth: Array | float, glow: float, scatter: float = 0.4) -> Floats:
    """Dust of optical depth `depth` dims the face, softens it, and adds the lamp's own glow."""
    through = np.exp(-np.float32(1) * depth)
    softened = picture + scatter * (1 - through) * (
        cv2.GaussianBlur(picture, (0, 0), 1.8) - picture
    )
    return np.asarray(softened * through + glow * (1 - through), np.float32)


def with_noise(rng: Rng, picture: Floats, sigma: float) -> Floats:
    return np.asarray(picture + np.float32(sigma) * rng.standard_normal(picture.shape, np.float32))


def _plumes(rng: Rng, picture: Floats, depth: float) -> Floats:
    grain = rng.uniform(60, 220), rng.uniform(90, 400)
    uneven = depth * np.exp(rng.uniform(0.1, 0.5) * cloud(rng, picture.shape, grain))
    glow = rng.uniform(100, 210)
    return veil(picture, uneven, glow, rng.uniform(0, 0.8))


def _spray(rng: Rng, picture: Floats) -> Floats:
    """The drum's water, in small and dense clouds."""
    puffs = cloud(rng, picture.shape, (rng.uniform(15, 60), rng.uniform(20, 90)))
    depth = np.maximum(rng.uniform(0.1, 0.5) + rng.uniform(0.15, 0.5) * puffs, 0)
    return veil(picture, depth, rng.uniform(140, 240))


def streaks(rng: Rng, shape: tuple[int, ...], density: float, slant: float) -> Floats:
    """Flying drops and chips, drawn out by the exposure. `density` is for 100x100 pixels."""
    count, longest = rng.poisson(density * shape[0] * shape[1] / 1e4), rng.uniform(3, 50)
    starts = rng.uniform(-20, (shape[1], shape[0]), (count, 2))
    angles = slant + rng.normal(0, 0.12, count)
    ways = rng.uniform(0, longest, (count, 1)) * np.column_stack([np.sin(angles), np.cos(angles)])
    ink, lines = np.zeros(shape, np.uint8), np.stack([starts, starts + ways], 1).astype(np.int32)
    for third, grey in enumerate((60, 140, 255)):
        cv2.polylines(ink, list(lines[third::3]), False, grey)
    return np.asarray(cv2.GaussianBlur(ink / np.float32(255), (0, 0), rng.uniform(0.5, 1.3)))


def add_dust(rng: Rng, image: Grey) -> Grey:
    """Working dust, which lets about 40% to 80% of the face's light through."""
    dusty = _plumes(rng, image.astype(np.float32), rng.uniform(0.2, 0.9))
    return to_grey(with_noise(rng, dusty, rng.uniform(1, 2)))


def _uneven_light(rng: Rng, shape: tuple[int, ...]) -> Floats:
    lamps = rng.uniform(0.1, 0.35) * cloud(rng, shape, (rng.uniform(150, 400),) * 2)
    turn = np.arange(shape[0], dtype=np.float32)[:, None] * (2 * np.pi / rng.uniform(50, 300))
    flicker = rng.uniform(0, 0.2) * np.sin(turn + rng.uniform(0, 2 * np.pi))
    return np.asarray(np.exp(lamps + flicker - 0.15), np.float32)


def smeared(rng: Rng, picture: Floats) -> Floats:
    """Haulage smears the picture along the face, and the machine's shaking up and down."""
    angle = 0 if rng.random() < 0.75 else rng.normal(np.pi / 2, 0.45)
    rows, columns = np.mgrid[-5:6, -5:6].astype(np.float32)
    along = np.abs(columns * np.cos(angle) + rows * np.sin(angle))
    across = np.abs(rows * np.cos(angle) - columns * np.sin(angle))
    taps = np.clip(rng.uniform(1.5, 9) / 2 + 0.5 - along, 0, 1) * np.clip(1 - across, 0, 1)
    return np.asarray(cv2.filter2D(picture, -1, taps / taps.sum()))


def degrade(rng: Rng, image: Array, *, metered: bool = False) -> Grey:
    """Any mix of motion blur, defocus, dust, spray, uneven light, poor exposure and noise.

    A camera that is `metered` brings any picture some way towards mid-grey.
    """
    picture = image.astype(np.float32)
    if rng.random() < 0.22:
        picture = smeared(rng, picture)
    elif rng.random() < 0.22:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), log_uniform(rng, 0.4, 1.3)))
    if rng.random() < 0.45:
        picture = _plumes(rng, picture, rng.uniform(0.1, 1.35))
    if rng.random() < 0.1:
        picture = _spray(rng, picture)
    if rng.random() < 0.2:
        drops = streaks(rng, picture.shape, log_uniform(rng, 5, 90), rng.uniform(-1.2, 1.2))
        picture += np.float32(log_uniform(rng, 5, 50)) * drops
    if rng.random() < 0.3:
        picture = picture * _uneven_light(rng, picture.shape)
    gain = math.exp(rng.uniform(-1.6, 0)) if rng.random() < 0.12 else 1.0
    if metered:
        gain *= rng.lognormal(0, 0.22) * (110 / (float(picture.mean()) + 1)) ** rng.random()
    picture *= np.float32(gain)
    noisy = rng.random() < 0.15
    sigma = float(picture.mean()) * rng.uniform(0.02, 0.16) if noisy else rng.uniform(0.2, 2)
    grey = to_grey(with_noise(rng, picture, sigma))
    return compressed(grey, int(rng.integers(65, 96))) if rng.random() < 0.2 else grey


def compressed(image: Grey, quality: int) -> Grey:
    packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
