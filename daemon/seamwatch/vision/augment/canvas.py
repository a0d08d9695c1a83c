"""A piece of face under construction, and all that can lie on it or before it."""

import numpy as np

from seamwatch.vision.arrays import COAL, OTHER, ROCK, Array, Floats
from seamwatch.vision.augment import occluders
from seamwatch.vision.augment.degrade import Rng, cloud, log_uniform
from seamwatch.vision.augment.swatches import Palette


class Canvas:
    """It starts as one material. An *area* is a weight from 0 to 1 for each pixel."""

    def __init__(
        self, rng: Rng, palette: Palette, shape: tuple[int, int], value: int, drift: float
    ) -> None:
        self.rng, self.shape = rng, shape
        self._palette, self._drift = palette, drift
        self._rows = np.arange(shape[0], dtype=np.float32)[:, None]
        self.picture = self.sheet(value)
        self.mask = np.full(shape, value, np.uint8)

    def sheet(self, value: int) -> Floats:
        return self._palette.sheet(self.rng, value, self.shape, self._drift)

    def line(self, row: float, roughness: float = 1.0) -> Floats:
        """A row for each column, which dips, rolls and ripples about `row`."""
        rng, width = self.rng, self.shape[1]
        line = row + rng.normal(0, 0.02 + 0.03 * roughness) * (np.arange(width) - width / 2)
        for grain, most in ((rng.uniform(150, 450), 15), (rng.uniform(20, 60), 3), (6, 0.6)):
            line += roughness * rng.uniform(0.2, 1) * most * cloud(rng, (1, width), (9, grain))[0]
        return np.asarray(line, np.float32)

    def beyond(self, line: Array, polarity: int, softness: float = 1.0) -> Floats:
        """Above a line if `polarity` is 1, and below if -1. It fades over ±`softness` rows."""
        depth = (line.astype(np.float32) - self._rows) * np.float32(polarity / (2 * softness))
        return np.asarray(np.clip(depth + np.float32(0.5), 0, 1))

    def blotches(self) -> Floats:
        rng = self.rng
        field = cloud(rng, self.shape, (log_uniform(rng, 12, 250), log_uniform(rng, 12, 250)))
        steepness = np.float32(log_uniform(rng, 1.5, 20))
        return np.asarray(np.clip((field - np.float32(rng.random())) * steepness, 0, 1))

    def lay(self, greys: Floats | np.float32, area: Floats, value: int | None = None) -> None:
        """With a `value`, the area becomes that class."""
        self.picture += area * (greys - self.picture)
        if value:
            np.copyto(self.mask, value, where=area > 0.5)

    def shade(self, area: Floats) -> None:
        """A shadow, or a pool of light."""
        gain = self.rng.uniform(0.3, 0.8) if self.rng.random() < 0.7 else self.rng.uniform(1.3, 2)
        self.picture *= 1 + np.float32(gain - 1) * area

    def wet(self, area: Floats) -> None:
        """Darker, and it may glitter."""
        rng = self.rng
        self.picture *= 1 - np.float32(rng.uniform(0.1, 0.55)) * area
        if rng.random() < 0.6:
            size = rng.uniform(1, 2.2)
            glints = np.maximum(cloud(rng, self.shape, (size, size)) - rng.uniform(1.2, 2.4), 0)
            self.picture += np.float32(log_uniform(rng, 15, 140)) * glints * area

    def coat(self, area: Floats) -> None:
        """Stone dust, mud or soot, through which the face still shows."""
        rng = self.rng
        grey = rng.uniform(120, 235) if rng.random() < 0.8 else rng.uniform(20, 120)
        self.lay(np.float32(grey), area * np.float32(rng.uniform(0.15, 0.7)))

    def tint(self, area: Floats) -> None:
        """A paler or darker bed of the same material."""
        step = np.float32(self.rng.uniform(-0.2, 0.7) * self.picture.mean())
        self.picture = np.maximum(self.picture + step * area, np.float32(1))

    def groove(self) -> None:
        """The marks of the picks, in raking light."""
        rng, columns = self.rng, np.arange(self.shape[1], dtype=np.float32)
        turn, bend = rng.uniform(-1.2, 1.2), rng.uniform(-1, 1) / 500
        across = columns + np.float32(turn) * self._rows + np.float32(bend) * self._rows**2
        ripple = np.sin(across * np.float32(2 * np.pi / rng.uniform(7, 26)))
        self.picture *= 1 + np.float32(rng.uniform(0.01, 0.09)) * ripple * self.blotches()

    def cover(self, area: Floats) -> None:
        """With machinery: drawn, or as it was painted."""
        rng, draw = self.rng, self.rng.random()
        if draw < 0.25 and OTHER in self._palette.swatches:
            greys = self.sheet(OTHER) * np.float32(log_uniform(rng, 0.6, 1.5))
        elif draw > 0.92:
            greys = occluders.out_of_focus(rng, self.sheet(int(rng.integers(COAL, ROCK + 1))))
        else:
            usual = self._palette.greys[ROCK] if rng.random() < 0.4 else log_uniform(rng, 25, 210)
            greys = occluders.man_made(rng, self.shape) * np.float32(usual * rng.uniform(0.75, 1.3))
        self.lay(greys, area, OTHER)

    def bury(self, area: Floats) -> None:
        self.lay(occluders.rubble(self.rng, self.sheet(COAL), self.sheet(ROCK)), area, OTHER)

    def hang_hose(self, line: Floats) -> None:
        rng = self.rng
        span, sag = rng.uniform(150, 700), rng.uniform(0, 50)
        place = (np.arange(self.shape[1], dtype=np.float32) / span + rng.random()) % 1 - 0.5
        across = (self._rows - line + sag * (4 * place**2 - 0.5)) / log_uniform(rng, 2.5, 14)
        gleam = rng.uniform(0, 1) * np.exp(-((2.5 * across + rng.uniform(-1, 1)) ** 2))
        round_off = 1 - rng.uniform(0.2, 0.85) * np.minimum(across**2, 1) + gleam
        greys = log_uniform(rng, 20, 170) * round_off * occluders.man_made(rng, self.shape)
        self.lay(greys.astype(np.float32), np.clip(5 - 5 * np.abs(across), 0, 1), OTHER)

    def machine_edge(self, row: float) -> Floats:
        """The edge of a canopy, a pan or a curtain: straight, stepped or sagging."""
        rng = self.rng
        line = self.line(row, rng.choice((0, rng.random())))
        if rng.random() < 0.4:
            plate = (np.arange(self.shape[1]) + rng.integers(400)) // int(rng.integers(120, 400))
            line += rng.normal(0, rng.uniform(1, 8), plate[-1] + 1)[plate].astype(np.float32)
        return line
