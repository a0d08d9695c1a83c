"""Short simulated passes over a face made from a palette, with decoys and with the truth.

A site's check runs them on its held-out paint, and the probability of error is fitted on them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import COAL, ROCK, WORKING_MM, Floats, Grey
from seamwatch.vision.augment.canvas import Canvas
from seamwatch.vision.augment.degrade import (
    Rng,
    cloud,
    compressed,
    log_uniform,
    smeared,
    streaks,
    to_grey,
    veil,
    with_noise,
)
from seamwatch.vision.augment.swatches import Palette
from seamwatch.vision.contacts.integrity import Kind

FRAME_S = 0.1
_FASTEST_PX = 9  # in a frame


class Truth(NamedTuple):
    kind: Kind
    polarity: int
    rows: Floats
    """For each column of the whole strip."""


class Shot(NamedTuple):
    image: Grey
    left: float
    """The strip's column at the frame's left edge."""


@dataclass
class Pass:
    canvas: Canvas
    width: int
    band_rows: float
    """The thickest band that the site's settings allow."""
    truths: list[Truth] = field(default_factory=list)
    marker: Floats | None = None
    """The middle of the band, if there is just one."""
    light: Floats | None = None
    """What travels with the machine, (height, width)."""

    def contact(self, polarity: int) -> Truth | None:
        own = (truth for truth in self.truths if truth.polarity == polarity)
        return next((truth for truth in own if truth.kind is Kind.CONTACT), None)

    def inside(self, polarity: int) -> float:
        """A row in the seam, far enough from the contact that to report it would be wrong."""
        rng, rows = self.canvas.rng, self.canvas.shape[0]
        if contact := self.contact(polarity):
            return polarity * (float((polarity * contact.rows).max()) + rng.uniform(10, 60))
        return rows / 2 - polarity * rng.uniform(-0.05, 0.3) * rows

    def hide(self, polarity: int, line: Floats, kind: Kind) -> None:
        """All beyond the line is covered. With `THIN_ROCK` or `EDGE` it is where the coal ends."""
        self.truths = [
            truth
            for truth in self.truths
            if np.median(polarity * (truth.rows - line)) > 0 and truth is not self.contact(polarity)
        ]
        self.marker = None
        if (self.canvas.mask[int(np.median(line)) % self.canvas.shape[0]] == COAL).any():
            self.truths.append(Truth(kind, polarity, line))


def build(
    rng: Rng,
    palette: Palette,
    size: tuple[int, int],
    frames: int,
    band_mm: float,
    *,
    layout: str = "seam",
    decoys: tuple[str, ...] = (),
    drift: float = 0.5,
) -> Pass:
    """`layout` is "seam", "roof", "floor", "coal" or "rock": what the strip shows."""
    shape = size[1], size[0] + _FASTEST_PX * frames
    canvas = Canvas(rng, palette, shape, ROCK if layout == "rock" else COAL, drift)
    scene = Pass(canvas, size[0], band_mm / WORKING_MM)
    rock, roll = canvas.sheet(ROCK), canvas.line(0) * rng.random()
    if "throw" in decoys:
        roll = roll + _throw(canvas)
    softness = rng.uniform(3, 9) if rng.random() < 0.15 else rng.uniform(1, 2.5)
    for polarity in {"seam": (1, -1), "roof": (1,), "floor": (-1,)}.get(layout, ()):
        reach = rng.uniform(0.16, 0.27) if layout == "seam" else rng.uniform(-0.3, 0.35)
        line = canvas.line(shape[0] * (0.5 - polarity * reach), rng.uniform(0.3, 1.2)) + roll
        canvas.lay(rock, canvas.beyond(line, polarity, softness), ROCK)
        exposed = np.median(line if polarity > 0 else shape[0] - line)
        kind = Kind.CONTACT if exposed > scene.band_rows else Kind.THIN_ROCK
        scene.truths.append(Truth(kind, polarity, line))
    if rng.random() < 0.5:
        canvas.groove()
    for name, lay in DECOYS.items():
        if name in decoys:
            lay(scene, -1 if layout == "floor" or (layout != "roof" and rng.random() < 0.4) else 1)
    return scene


def _throw(canvas: Canvas) -> Floats:
    rng, columns = canvas.rng, np.arange(canvas.shape[1])
    side = np.sign(columns - rng.uniform(0.3, 0.7) * len(columns))
    return np.asarray(side * rng.uniform(6, 25) * rng.choice((-1, 1)), np.float32)


def _band(scene: Pass, polarity: int) -> None:
    canvas, rng = scene.canvas, scene.canvas.rng
    if not (canvas.mask == COAL).any():
        return
    half = rng.uniform(0.3, 0.9) * min(scene.band_rows, 40) / 2
    rows = np.arange(canvas.shape[0])[:, None]
    coal = canvas.mask == COAL
    top, bottom = np.where(coal, rows, len(rows)).min(0), np.where(coal, rows, 0).max(0)
    middle = top + rng.uniform(0.35, 0.65) * (bottom - top) + canvas.line(0, 0.3)
    area = canvas.beyond(middle + half, 1) * canvas.beyond(middle - half, -1)
    canvas.lay(canvas.sheet(ROCK), area, ROCK)
    scene.marker = middle
    scene.truths += [Truth(Kind.BAND, -1, middle - half), Truth(Kind.BAND, 1, middle + half)]


def _stain_area(scene: Pass, polarity: int, softest: float) -> Floats:
    canvas, rng = scene.canvas, scene.canvas.rng
    if rng.random() < 0.25:
        return canvas.blotches()
    line = canvas.line(scene.inside(polarity), rng.uniform(0.2, 1.4))
    side = polarity if rng.random() < 0.7 else -polarity
    return canvas.beyond(line, side, log_uniform(rng, softest / 8, softest))


def _shadow(scene: Pass, polarity: int) -> None:
    canvas, rng = scene.canvas, scene.canvas.rng
    line = canvas.line(scene.inside(polarity), rng.choice((0, 0, rng.random())))
    area = canvas.beyond(line, int(rng.choice((-1, 1))), log_uniform(rng, 1, 10))
    if rng.random() < 0.3:
        canvas.shade(area)
    else:
        scene.light = 1 - np.float32(rng.uniform(0.25, 0.7)) * area[:, : scene.width]


def _canopy(scene: Pass, polarity: int) -> None:
    line = scene.canvas.machine_edge(scene.inside(polarity))
    scene.hide(polarity, line, Kind.EDGE)
    scene.canvas.cover(scene.canvas.beyond(line, polarity))


def _heap(scene: Pass, polarity: int) -> None:
    line = scene.canvas.line(scene.inside(-1), 1.3)
    scene.hide(-1, line, Kind.EDGE)
    scene.canvas.bury(scene.canvas.beyond(line, -1))


def _thin_rock(scene: Pass, polarity: int) -> None:
    """Rock that could be a band, and then machinery."""
    canvas, rng = scene.canvas, scene.canvas.rng
    contact = scene.contact(polarity)
    line = contact.rows if contact else canvas.machine_edge(scene.inside(polarity))
    scene.hide(polarity, line, Kind.THIN_ROCK)
    if not contact:
        canvas.lay(canvas.sheet(ROCK), canvas.beyond(line, polarity), ROCK)
    depth = rng.uniform(0.3, 0.85) * min(scene.band_rows, 40)
    canvas.cover(canvas.beyond(line - polarity * depth, polarity))


def _good_cut(scene: Pass, polarity: int) -> None:
    """Little more rock than the thickest band, and then machinery."""
    canvas, least = scene.canvas, scene.band_rows + 4
    for truth in filter(None, map(scene.contact, (1, -1))):
        depth = np.maximum(canvas.line(least + canvas.rng.uniform(0, 25), 0.6), least)
        canvas.cover(canvas.beyond(truth.rows - truth.polarity * depth, truth.polarity))


def _plate(scene: Pass, polarity: int) -> None:
    canvas, rng = scene.canvas, scene.canvas.rng
    area = canvas.beyond(canvas.line(scene.inside(polarity), 0), polarity)
    centre, half = rng.uniform(0.25, 0.75) * canvas.shape[1], log_uniform(rng, 25, 160)
    canvas.cover(area * (np.abs(np.arange(canvas.shape[1]) - centre) < half))


def _hose(scene: Pass, polarity: int) -> None:
    canvas = scene.canvas
    row = scene.inside(polarity) - polarity * canvas.rng.uniform(0, 70)
    canvas.hang_hose(canvas.line(row, 0.3))


DECOYS: dict[str, Callable[[Pass, int], None]] = {
    "band": _band,
    "wet": lambda scene, polarity: scene.canvas.wet(_stain_area(scene, polarity, 10)),
    "bed": lambda scene, polarity: scene.canvas.tint(_stain_area(scene, polarity, 8)),
    "stone_dust": lambda scene, polarity: scene.canvas.coat(_stain_area(scene, polarity, 32)),
    "shadow": _shadow,
    "good_cut": _good_cut,
    "thin_rock": _thin_rock,
    "heap": _heap,
    "canopy": _canopy,
    "plate": _plate,
    "hose": _hose,
}
"""In the order in which they lie on the face."""


def film(scene: Pass, frames: int, air: tuple[str, ...] = ()) -> Iterator[Shot]:
    """`air` holds any of "dust", "spray", "blur", "lamp", "noise" and "codec"."""
    rng, strip = scene.canvas.rng, scene.canvas.picture
    shape = len(strip), scene.width
    lefts = np.arange(frames) * rng.uniform(2, _FASTEST_PX)
    if "blur" in air:
        strip = smeared(rng, strip)
    depth, glow, slant = rng.uniform(0.25, 0.85), rng.uniform(100, 200), rng.uniform(-1, 1)
    wide = shape[0] + 8 * frames, shape[1] + 20 * frames
    billows = np.sum([own * cloud(rng, wide, (size, 2 * size)) for own, size in _BILLOWS], axis=0)
    lamps = np.exp(
        rng.uniform(0.05, 0.35 if "lamp" in air else 0.12) * cloud(rng, wide, (260, 300))
    )
    noise, density, gain = rng.uniform(8, 20) if "noise" in air else 1.5, rng.uniform(2, 14), 0.0
    quality = int(rng.integers(25, 75)) if "codec" in air else None
    for index, left in enumerate(lefts if rng.random() < 0.5 else lefts[::-1]):
        centre = left + (shape[1] - 1) / 2, (shape[0] - 1) / 2
        picture = np.asarray(cv2.getRectSubPix(strip, shape[::-1], centre), np.float32)
        drifted = np.s_[8 * index : 8 * index + shape[0], 20 * index : 20 * index + shape[1]]
        picture = picture * lamps[drifted] * (1 if scene.light is None else scene.light)
        if "dust" in air:
            picture = veil(picture, depth * np.exp(billows[drifted]), glow)
        if "spray" in air:
            picture = veil(picture, 0.3, glow) + 110 * streaks(rng, shape, density, slant)
        gain = gain or (rng.uniform(85, 125) / float(picture.mean())) ** rng.uniform(0.5, 1)
        image = to_grey(with_noise(rng, picture * np.float32(gain), noise))
        yield Shot(compressed(image, quality) if quality else image, float(left))


_BILLOWS = ((0.3, 130), (0.13, 45), (0.05, 15))  # scatter of the log depth, and rows
