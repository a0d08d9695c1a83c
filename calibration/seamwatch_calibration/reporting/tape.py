"""Tape measurements, and how far our heights were from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seamwatch.errors import InputError
from seamwatch.logs.clock_times import DateOrder, in_zone
from seamwatch.logs.plc_log import clock_times
from seamwatch.logs.table import read_table
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting.cells import Cells
from seamwatch_calibration.reporting.record import Record

_MOST_POINTS = 5000


class TapePoint(NamedTuple):
    position_mm: float
    contact: str
    height_mm: float
    clock_s: float | None


class Compared(NamedTuple):
    point: TapePoint
    error_mm: float | None
    """Ours less the tape's."""
    pass_number: int | None


def read_tape(
    path: Path, columns: Sequence[str], order: DateOrder | None, zone_s: float | None
) -> list[TapePoint]:
    """Row by row, the roof before the floor."""
    wanted = "date", "time", "position", *CONTACTS[:2]
    table = read_table(path, wanted, columns, "position_m,roof_mm,floor_mm")
    names = [name for name in CONTACTS[:2] if name in table.columns]
    if "position" not in table.columns or not names:
        raise InputError(f"{path}: needs a column position_m, and roof_mm or floor_mm. Add them.")
    if len(table.lines) > _MOST_POINTS:
        raise InputError(f"{path}: has over {_MOST_POINTS} rows. Is it the shearer's log?")
    positions = table.numbers("position", hold=False)
    for row in np.flatnonzero(np.isnan(positions))[:1]:
        raise table.refusal(row, " has no position. Give one, or delete the row")
    clocks: list[float | None] = [None] * len(positions)
    if "time" in table.columns and not table.columns["time"].unit:
        times = clock_times(table, order, dated=True)
        clocks = in_zone(times, zone_s).tolist() if times.dated else clocks
    heights = {name: table.numbers(name, hold=False) for name in names}
    return [
        TapePoint(float(position), name, float(heights[name][row]), clocks[row])
        for row, position in enumerate(positions)
        for name in names
        if np.isfinite(heights[name][row])
    ]


def compare(points: Sequence[TapePoint], record: Record, cells: Cells) -> list[Compared]:
    """With the last pass that gave a height there; or, given a time, the last pass before it."""
    by_place = cells.table[np.argsort(cells.table["position"], kind="stable")]
    positions, compared = by_place["position"].copy(), []
    for point in points:
        reach = point.position_mm + np.array([-1, 1]) * cells.size_mm
        near = by_place[slice(*positions.searchsorted(reach))]
        if point.clock_s is not None and record.clock_s is not None:
            near = near[near["time"] <= point.clock_s - record.clock_s]
        else:
            near = near[np.isfinite(near[point.contact])]
        number = int(near["pass"].max()) if len(near) else None
        near = near[(near["pass"] == number) & np.isfinite(near[point.contact])]
        ours = (
            np.interp(point.position_mm, near["position"], near[point.contact])
            if len(near)
            else None
        )
        error_mm = None if ours is None else round(float(ours) - point.height_mm, 1)
        compared.append(Compared(point, error_mm, number))
    return compared
