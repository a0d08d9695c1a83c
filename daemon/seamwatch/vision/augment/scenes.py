"""Small scenes to train on: contacts, thin strips, bands, stains, and things that are not face."""

from collections.abc import Callable

import numpy as np

from seamwatch.vision.arrays import COAL, ROCK, Floats, Grey, Mask
from seamwatch.vision.augment.canvas import Canvas
from seamwatch.vision.augment.degrade import Rng, degrade, log_uniform
from seamwatch.vision.augment.swatches import SIDE, Palette


def compose(rng: Rng, palette: Palette) -> tuple[Grey, Mask]:
    """SIDE pixels square. It is built from the bottom up, and then perhaps turned over."""
    value = int(rng.integers(COAL, ROCK + 1))
    canvas = Canvas(rng, palette, (SIDE, SIDE), value, drift=float(rng.choice((0.4, 1, 1))))
    polarity = int(rng.choice((-1, 1)))
    line = canvas.line(SIDE / 2 + polarity * rng.uniform(-0.3, 0.4) * SIDE)
    for _ in range(rng.choice((0, 1, 1, 1, 1, 2, 2))):
        softness = rng.uniform(3, 10) if rng.random() < 0.15 else rng.uniform(0.8, 2.5)
        area, other = canvas.beyond(line, polarity, softness), COAL + ROCK - value
        step = np.float32(palette.greys[other] / palette.greys[value])
        draw = rng.random()
        # Brightness alone must not make a contact, nor its absence hide one.
        if draw < 0.25:
            canvas.lay(canvas.picture * step, area)
        else:
            value = other
            canvas.lay(canvas.sheet(value) / (step if draw < 0.4 else 1), area, value)
        line = line - polarity * log_uniform(rng, 4, 60) + canvas.line(0, 0.3)
    stains: list[Callable[[Floats], None]] = [canvas.shade, canvas.wet, canvas.coat, canvas.tint]
    for index in rng.integers(len(stains), size=rng.choice((0, 1, 1, 2))):
        stains[index](_any_area(canvas))
    if rng.random() < 0.3:
        canvas.groove()
    draw = rng.random()
    if draw < 0.12:
        canvas.cover(np.ones(canvas.shape, np.float32))
    elif draw < 0.45:
        edge = line if rng.random() < 0.5 else canvas.machine_edge(float(line.mean()))
        canvas.cover(canvas.beyond(edge, polarity) if rng.random() < 0.8 else _plate(canvas))
    elif draw < 0.53:
        canvas.bury(canvas.beyond(line + canvas.line(0, 0.8), polarity))
    elif draw < 0.6:
        canvas.hang_hose(canvas.line(rng.uniform(0, SIDE)))
    return degrade(rng, canvas.picture, metered=True), canvas.mask


def _any_area(canvas: Canvas) -> Floats:
    rng = canvas.rng
    if rng.random() < 0.3:
        return canvas.blotches()
    line = canvas.line(rng.uniform(0.1, 0.9) * SIDE, rng.uniform(0, 1.5))
    return canvas.beyond(line, int(rng.choice((-1, 1))), log_uniform(canvas.rng, 1, 18))


def _plate(canvas: Canvas) -> Floats:
    area = np.zeros(canvas.shape, np.float32)
    top, left = canvas.rng.integers(-SIDE // 2, SIDE // 2, 2)
    area[max(top, 0) : top + SIDE, max(left, 0) : left + SIDE] = 1
    return area
