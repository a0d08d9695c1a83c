"""The few named figures from which a line's probability of error is worked out.

Depths are rows from the line: positive away from the coal, and negative into it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from seamwatch.vision.arrays import CELL, Array, Floats
from seamwatch.vision.classify.evidence import Texture
from seamwatch.vision.contacts.profiles import BRIGHTNESS, GRAIN
from seamwatch.vision.contacts.refinement import NEAR, Edge
from seamwatch.vision.contacts.sums import ring_steps
from seamwatch.vision.kernels.jit import kernel

VOUCHED_STRIPS = 3
"""Each way from the measuring column: where a height may be read before the next judgement."""
_LOCAL, _TREND = 5.0, 15.0  # strips around the measuring column
_FAR = 16  # strips, beyond which a gap or a throw has no bearing
_RINGS, _ON_THE_LINE = (0, 4, 10, 24), np.zeros(1, np.intp)
_ROCK_OVER_COAL, _ROCK_OVER_OTHER, _COAL_OVER_OTHER, _IN_VIEW, _ROCK = range(5)


class Setting(NamedTuple):
    """What the lines of one mosaic have in common."""

    votes: Floats
    """(5, rows, columns): three logits, 1 for a cell in view, and the probability of rock."""
    sums: Floats
    shade: float
    band_rows: float
    texture: Texture | None
    by_tiles: bool


class Features(NamedTuple):
    """Means along the whole line, or near the measuring column where they are named `local`.

    `coal_…` and `rock_…` are logits of one against the other, `face_…` those of either against
    "neither", and `view_…` the share that is in view. The zones are: `inside` and `deep` in the
    coal; `next` to the line, just `past_band` (the thickest), and `far` beyond it.
    """

    coal_inside: float
    coal_deep: float
    coal_scatter: float
    view_inside: float
    face_inside: float
    rock_next: float
    rock_next_local: float
    face_next: float
    face_next_local: float
    rock_past_band: float
    rock_past_band_local: float
    face_past_band: float
    view_past_band: float
    rock_excess: float
    """Rows of rock, less the thickest band."""
    rock_far: float
    face_far: float
    rock_scatter: float
    band: float
    shade_agreement: float
    """Whether the brightness steps the way that it did at calibration."""
    shade_excess: float
    shadow_unlikeness: float
    """A shadow dims brightness and grain alike."""
    sharpness: float
    roughness: float
    """Machinery and its shadows are straight."""
    snr: float
    likelihood: float
    likelihood_local: float
    rival: float
    """The likelihood of the best line further out."""
    seen: float
    gap: float
    """From the measuring column to where the line is seen, on the worse side."""
    throw: float
    off_trend: float
    astray: float
    sigma: float
    by_tiles: float
    has_texture: float = 0
    texture_change: float = 0
    texture_agreement: float = 0
    texture_step: float = 0


def describe(edge: Edge, place: float, rivals: Sequence[Edge], setting: Setting) -> Array:
    """`Features`, as an array. `rivals` are the other lines of its polarity."""
    strips, band = np.arange(len(edge.rows)), setting.band_rows
    offsets = strips - place
    (breaks,) = (np.abs(np.diff(edge.rows)) > NEAR).nonzero()
    # A true line on one side of a throw must not vouch for a false one on the other.
    stretch = breaks.searchsorted(strips) == breaks.searchsorted(round(place))
    weights = np.array([stretch + 0.05, np.exp(-0.5 * (offsets / _LOCAL) ** 2) + 1e-6]) * edge.seen
    weights /= weights.sum(axis=1, keepdims=True)
    inside_depths, beyond_depths = [(-32, -4), (-90, -42)], [(3, 11), (band, band + 6)]
    depths = [*inside_depths, *beyond_depths, (band + 12, band + 44), (0, band + 12)]
    zones = _zone_votes(setting.votes, edge.rows, edge.polarity, np.array(depths, np.float64))
    inside, deep, near, past, far, whole = (zones @ weights[0]).tolist()
    near_local, past_local = (zones[2:4] @ weights[1]).tolist()
    coal, rock = zones[0, _ROCK_OVER_COAL], zones[2:4, _ROCK_OVER_COAL].mean(axis=0)

    smooth = cv2.GaussianBlur(edge.rows[None], (9, 1), 1.2)[0]
    seen = edge.seen.nonzero()[0]
    inner, middle, outer = weights[0, seen] @ ring_steps(
        setting.sums[:1], np.rint(smooth).astype(np.intp), seen, _ON_THE_LINE, _RINGS
    )
    dimming, grain = edge.change[BRIGHTNESS], edge.change[GRAIN].mean()
    step = float(edge.polarity * dimming)

    likelihood, likelihood_local = weights @ edge.log_likelihood_ratio
    outside = [
        own.log_likelihood_ratio.mean()
        for own in rivals
        if edge.polarity * (edge.rows - own.rows)[round(place)] > NEAR
    ]
    left, right = offsets[seen[offsets[seen] <= 0]], offsets[seen[offsets[seen] >= 0]]
    gap = max(-left[-1], right[0]) if len(left) and len(right) else 2 * _FAR
    level = edge.rows - _trend(
        offsets, edge.rows, weights[0] * np.exp(-((offsets / _TREND) ** 2) / 2)
    )
    wander = edge.rows - _trend(offsets, edge.rows, weights[0])
    beside = np.abs(offsets) <= VOUCHED_STRIPS + 0.5
    return np.array(
        Features(
            coal_inside=-inside[_ROCK_OVER_COAL],
            coal_deep=-deep[_ROCK_OVER_COAL],
            coal_scatter=math.sqrt(weights[0] @ (coal - weights[0] @ coal) ** 2),
            view_inside=inside[_IN_VIEW],
            face_inside=inside[_COAL_OVER_OTHER],
            rock_next=near[_ROCK_OVER_COAL],
            rock_next_local=near_local[_ROCK_OVER_COAL],
            face_next=near[_ROCK_OVER_OTHER],
            face_next_local=near_local[_ROCK_OVER_OTHER],
            rock_past_band=past[_ROCK_OVER_COAL],
            rock_past_band_local=past_local[_ROCK_OVER_COAL],
            face_past_band=past[_ROCK_OVER_OTHER],
            view_past_band=past_local[_IN_VIEW],
            rock_excess=max(whole[_ROCK] * (band + 12) - band, -10),
            rock_far=far[_ROCK_OVER_COAL],
            face_far=far[_ROCK_OVER_OTHER],
            rock_scatter=math.sqrt(weights[0] @ (rock - weights[0] @ rock) ** 2),
            band=math.log(min(band, 40) + 4),
            shade_agreement=math.tanh(3 * setting.shade) * math.tanh(4 * step),
            shade_excess=min(max(abs(step) - abs(setting.shade), -1), 1),
            shadow_unlikeness=min(abs(grain - 0.8 * dimming), 1),
            sharpness=(inner * middle + 0.001) / (max(abs(middle), abs(outer)) ** 2 + 0.002),
            roughness=math.log(math.sqrt(weights[0] @ wander**2) + 0.5),
            snr=math.log(min(edge.snr, 100) + 0.3),
            likelihood=likelihood,
            likelihood_local=likelihood_local,
            rival=min(max([0, *outside]), 2),
            seen=math.log(np.count_nonzero(edge.seen & stretch) + 1),
            gap=math.log(min(gap, 2 * _FAR) + 1),
            throw=1 / (1 + np.abs(breaks + 0.5 - place).min(initial=_FAR) / 3),
            off_trend=math.log(abs(level[round(place)]) + 3),
            astray=math.log(edge.astray[beside].max() + 0.002),
            sigma=math.log(edge.sigma[beside].max() + 0.5),
            by_tiles=setting.by_tiles,
            **_texture_features(edge, weights[0], setting),
        )
    )


def _texture_features(edge: Edge, weights: Array, setting: Setting) -> dict[str, float]:
    """Water, shade and stone dust leave one texture on both sides, however far it has drifted."""
    if setting.texture is None:
        return {}
    cells, is_code, step = setting.texture
    depth = float(min(max(setting.band_rows, 20), 36))
    first, second = _texture_changes(cells, edge.rows, edge.polarity, weights, depth) * is_code
    change, usual = first + second, step * is_code
    along, power = float(change @ usual), float(usual @ usual) + 1e-6
    return {
        "has_texture": 1,
        # The product of two halves of the line holds none of the scatter within either.
        "texture_change": math.log(max(4 * float(first @ second), 0) / is_code.sum() + 1e-4) + 7,
        "texture_agreement": along / math.sqrt(power * (float(change @ change) + 1e-6)),
        "texture_step": min(max(along / power, -0.5), 2),
    }


@kernel
def _texture_changes(
    cells: Floats, line: Array, polarity: int, weights: Array, depth: float
) -> Floats:
    """Beyond less inside, summed over each of two interleaved halves of the strips: (2, n)."""
    rows, strips, count = cells.shape
    changes, samples = np.zeros((2, count), np.float32), int(depth / CELL)
    for strip in range(strips):
        change, weight = changes[strip // 6 % 2], np.float32(weights[strip] / samples)
        for sample in range(samples):
            offset = polarity * (12 + CELL * sample)
            beyond = cells[min(max(int((line[strip] - offset) / CELL), 0), rows - 1), strip]
            inside = cells[min(max(int((line[strip] + offset) / CELL), 0), rows - 1), strip]
            for index in range(count):
                change[index] += weight * (beyond[index] - inside[index])
    return changes


def _trend(offsets: Array, rows: Array, weights: Array) -> Array:
    """The straight line through `rows` by weighted least squares."""
    weights = weights / weights.sum()
    arms = offsets - weights @ offsets
    return np.asarray(
        weights @ rows + arms * (weights @ (arms * rows)) / (weights @ arms**2 + 1e-3)
    )


@kernel
def _zone_votes(votes: Floats, line: Array, polarity: int, depths: Array) -> Array:
    """Means between each pair of depths, (zones, planes, strips). Beyond the mosaic they are 0."""
    planes, rows, strips = votes.shape
    means = np.zeros((len(depths), planes, strips))
    for zone in range(len(depths)):
        start, end = depths[zone]
        count = int(np.ceil((end - start) / 4))
        for strip in range(strips):
            for sample in range(count):
                row = line[strip] - polarity * (start + (sample + 0.5) * (end - start) / count)
                if 0 <= row <= rows * CELL:
                    cell = min(max(row / CELL - 0.5, 0), rows - 1)
                    upper = int(cell)
                    lower, share = min(upper + 1, rows - 1), cell - upper
                    for plane in range(planes):
                        first, second = votes[plane, upper, strip], votes[plane, lower, strip]
                        means[zone, plane, strip] += (first + share * (second - first)) / count
    return means
