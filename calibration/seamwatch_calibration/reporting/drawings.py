"""The figures of a report, as values for the SVG of its page."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from seamwatch.images import data_url
from seamwatch.vision.arrays import Array
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting.cells import CUTS
from seamwatch_calibration.reporting.findings import Findings
from seamwatch_calibration.reporting.unrolling import Unroller

WIDTH = 1000
"""Of every drawing's plot, in the units of its SVG."""
KINDS = ("height", "no_contact", "unsure", "air", "machine", "fault")
_KIND_OF = {
    "height": (0,),
    "no_contact": (20, 27, 28, 29),
    "unsure": (21, 25, 33),
    "air": (10, 11, 12, 13, 26),
    "machine": (23, 24, 34, 35, 60),
}
_TIME_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400, 604800)
_TIME_BINS, _PLACE_BINS = 250, 100
_STRIP_PX = 1500
_FINE_UP_TO_MM = 500_000


def kind_of(reason: int) -> str:
    return next((kind for kind, codes in _KIND_OF.items() if reason in codes), "fault")


class Bar(NamedTuple):
    kind: str
    x: float
    y: float
    width: float
    height: float


class Chart(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    top: float = 1.0
    """The value at the full height of a bar."""


class Strip(NamedTuple):
    """Its units are millimetres: position to the right, and minus the height downwards."""

    pass_number: int
    left: float
    top: float
    width: float
    height: float
    picture: str
    picture_width: float
    lines: dict[str, str]
    tape: list[tuple[float, float]]
    kinds: list[tuple[str, float, float]]


def timeline(findings: Findings) -> Chart:
    """Each bar is split by the share of its time that each kind of reason took."""
    record, times = findings.record, findings.record.rows["time"]
    edges = np.linspace(times[0], times[-1], _TIME_BINS + 1)
    kinds = np.array([KINDS.index(kind_of(code)) for code in range(max(Reason) + 1)])
    kinds = kinds[record.rows["reason"].clip(0)]
    bars, below, width = [], np.zeros(_TIME_BINS), WIDTH / _TIME_BINS
    for number, kind in enumerate(KINDS):
        so_far = np.r_[0, np.cumsum(findings.seconds * (kinds == number))[:-1]]
        shares = np.diff(np.interp(edges, times, so_far)) / max(edges[1] - edges[0], 1e-9)
        below = below + shares
        bars += [
            Bar(kind, at * width, round(1 - below[at], 3), width, round(shares[at], 3))
            for at in np.flatnonzero(shares > 0.001).tolist()
        ]
    span_s = max(times[-1] - times[0], 1e-9)
    step_s = next((step for step in _TIME_STEPS_S if span_s / step <= 8), span_s / 4)
    origin_s = times[0] if record.clock_s is None else -record.clock_s
    marks = origin_s + step_s * np.arange(
        math.ceil((times[0] - origin_s) / step_s), (times[-1] - origin_s) // step_s + 1
    )
    shown = (
        slice(None)
        if record.clock_s is None
        else slice(5 if span_s > 86400 else 11, 16 + 3 * (step_s < 60))
    )
    return Chart(bars, [(WIDTH * (at - times[0]) / span_s, record.when(at)[shown]) for at in marks])


def cut_chart(findings: Findings) -> Chart | None:
    """Stone cut upwards and coal left downwards, along the face, summed over passes."""
    if not any(np.isfinite(own).any() for own in findings.overcut_mm.values()):
        return None
    positions = findings.cells.table["position"]
    step_mm = _round_step(max(np.ptp(positions) / _PLACE_BINS, 500))
    first = positions.min() // step_mm
    bins = (positions // step_mm - first).astype(int)
    volumes = np.sum([findings.volumes_m3(name) for name in CONTACTS[:2]], axis=0)
    stone, coal = (np.bincount(bins, own) / (step_mm / 1000) for own in volumes)
    top, width = _round_step(max(stone.max(), coal.max(), 0.01)), WIDTH / len(stone)
    bars = [
        Bar(kind, at * width, 1 - (kind == "stone") * own[at] / top, width, own[at] / top)
        for kind, own in (("stone", stone), ("coal", coal))
        for at in np.flatnonzero(own).tolist()
    ]
    marks = ticks(first * step_mm, (first + len(stone)) * step_mm, 10)
    return Chart(bars, [((at / step_mm - first) * width, f"{at / 1000:g} m") for at in marks], top)


def ticks(low: float, high: float, most: int) -> list[float]:
    step = _round_step((high - low) / most)
    return [step * at for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * own for own in (1, 2, 5, 10) if power * own >= least)


def latest_passes(findings: Findings, most_mm: float) -> list[int]:
    """As many as fit that length, and at least one."""
    table = findings.cells.table
    numbers, starts = np.unique(table["pass"], return_index=True)
    ends = np.r_[starts[1:], len(table)] - 1
    spans = table["position"][ends] - table["position"][starts] if len(table) else np.zeros(0)
    # A short pass still takes a whole strip.
    lengths = np.cumsum(np.maximum(spans, _STRIP_PX * 10)[::-1])[::-1]
    return [int(own) for own in numbers[(lengths <= most_mm) | (numbers == numbers[-1:])]]


def strips(findings: Findings, unroller: Unroller, passes: list[int]) -> Iterator[Strip]:
    table, joined = findings.cells.table, findings.cells.joined
    shown = np.isin(table["pass"], passes)
    if not shown.any():
        return
    scale = 10.0 if table["length"][shown].sum() <= _FINE_UP_TO_MM else 20.0
    heights = np.concatenate([table[name][shown] for name in (*CONTACTS, *CUTS)])
    known = heights[np.isfinite(heights)]
    # The few wildest are left out, as one bad cell of a log would flatten every picture.
    known = np.percentile(known, (0.5, 99.5)) + np.array((-150, 150)) if len(known) else known
    extremes = [*known, *unroller.heights_in_view(passes)] or [0, 2000]
    top = max(extremes)
    rows, width = round(np.clip(top - min(extremes), 500, 10_000) / scale), _STRIP_PX * scale
    for number in passes:
        own = slice(*table["pass"].searchsorted((number, number + 1)))
        cells, origin = table[own], table["position"][own.start] // 1000 * 1000
        for left in origin + width * np.unique((cells["position"] - origin) // width):
            within = slice(*cells["position"].searchsorted((left - 1000, left + width + 1000)))
            here, links = cells[within], joined[own][within]
            columns = min(_STRIP_PX, math.ceil((here["position"][-1] + 500 - left) / scale))
            picture = data_url(
                unroller.strip(number, left, top, (columns, rows), scale), ".jpg", 70
            )
            lines = {
                name: _path(here["position"], here[name], links) for name in (*CUTS, *CONTACTS)
            }
            tape = [
                (point.position_mm, -point.height_mm)
                for point, _, compared_with in findings.tape
                if compared_with in (number, None) and left <= point.position_mm < left + width
            ]
            box = float(left), round(-top), width, rows * scale
            yield Strip(number, *box, picture, columns * scale, lines, tape, _kinds(here, links))


def _path(positions: Array, heights: Array, joined: Array) -> str:
    parts, drawing = [], False
    for x, y, goes_on in zip(positions.tolist(), heights.tolist(), joined.tolist(), strict=True):
        if known := not math.isnan(y):
            parts.append(
                f" {x:.0f} {-y:.0f}" if drawing else f"M{x - 40:.0f} {-y:.0f} {x:.0f} {-y:.0f}"
            )
        drawing = known and goes_on
    return "".join(parts)


def _kinds(cells: Array, joined: Array) -> list[tuple[str, float, float]]:
    """Stretches of one kind of reason: the kind, where it begins, and its length."""
    stretch = np.r_[0, np.cumsum(~joined[:-1])].tolist()
    keys = zip(map(kind_of, cells["reason"].tolist()), stretch, strict=True)
    found, first = [], 0
    for (kind, _), same in groupby(keys):
        own = cells[first : (first := first + len(list(same)))]
        start = own["position"][0] - own["length"][0] / 2
        found.append((kind, round(start), round(own["length"].sum())))
    return found
