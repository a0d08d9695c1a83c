"""A shearer's log, which stands in for the PLC beside a recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from seamwatch.errors import InputError
from seamwatch.logs.clock_times import DAY_S, BadTime, ClockTimes, DateOrder, read_times
from seamwatch.logs.table import Table, read_table
from seamwatch.vision.arrays import Array
from seamwatch_bridge.plc_inputs import ARM_WINDOW_S, LAPSE_S, PlcInputs

MAX_SPAN_DAYS = 366
_VALUES = ("position", "speed", "arm", "roof_cut", "floor_cut")
_SLOWEST_SAMPLING_S = 10.0
_UNLOGGED_MM = 500.0  # of travel between two distant rows, which shows that rows are missing
_INSTANT_S = 1e-4


@dataclass(frozen=True)
class PlcLog:
    """Its seconds count from the first frame, which for clock times is the first row."""

    lines: dict[str, tuple[Array, Array]]
    """For each quantity, the corners of the line that it follows: seconds, and mm or mm/s."""
    start_s: float
    end_s: float
    clock_s: float | None = None
    """The clock time of second 0, if the log has dates."""
    zone_s: float | None = None
    time_of_day_s: float | None = None
    """Of second 0, if the log has clock times with no dates."""

    def series(self, quantity: str, times: Array | float) -> Array:
        """NaN where it is unknown."""
        if quantity not in self.lines:
            return np.full(np.shape(times), np.nan)
        return np.asarray(np.interp(times, *self.lines[quantity], left=np.nan, right=np.nan))

    def at(self, time_s: float) -> PlcInputs:
        def known(quantity: str, at_s: float, scale: float = 1) -> float | None:
            value = float(self.series(quantity, at_s + 1e-6)) / scale
            return None if math.isnan(value) else round(value, 3)

        arm_mm, before = known("arm", time_s), known("arm", time_s - ARM_WINDOW_S)
        moved_mm = None if arm_mm is None or before is None else abs(arm_mm - before)
        return PlcInputs(
            position_cm=known("position", time_s, 10),
            speed_mm_s=known("speed", time_s),
            arm_mm=arm_mm,
            arm_speed_mm_s=None if moved_mm is None else moved_mm / ARM_WINDOW_S,
        )

    def sample_times(self, start_s: float, end_s: float, step_s: float) -> tuple[Array, Array]:
        """A grid of `step_s` from `start_s`, and how many grid points each time stands for.

        Between two rows with no travel the points collapse into their mean, so the result
        grows with the row count and not with the time span.
        """
        corners, positions = self.lines["position"]
        indices = np.ceil((corners.clip(start_s, end_s) - start_s) / step_s)
        counts = np.diff(indices).astype(int)
        is_moving = np.abs(np.diff(positions)) > 0
        repeats = np.where(is_moving, counts, counts > 0)
        firsts = indices[:-1] + np.where(is_moving, 0, (counts - 1) / 2)
        output_offsets = np.cumsum(repeats) - repeats
        grid = np.repeat(firsts - output_offsets, repeats) + np.arange(repeats.sum())
        return start_s + step_s * grid, np.repeat(np.where(is_moving, 1, counts), repeats)

    def delayed(self, seconds: float) -> Self:
        lines = {name: (times + seconds, values) for name, (times, values) in self.lines.items()}
        return replace(
            self, lines=lines, start_s=self.start_s + seconds, end_s=self.end_s + seconds
        )

    def between(self, start_s: float, end_s: float) -> Self:
        """No more than is needed for that time."""
        lines = {}
        for name, (times, values) in self.lines.items():
            first, last = np.searchsorted(times, (start_s - LAPSE_S, end_s))
            kept = slice(max(first - 1, 0), last + 1)
            lines[name] = times[kept], values[kept]
        return replace(self, lines=lines)


def read_plc_log(
    path: Path, columns: Sequence[str] = (), order: DateOrder | None = None, *, dated: bool = False
) -> PlcLog:
    """Only a caller that needs the log `dated` is told of an ambiguous date."""
    table = read_table(path, ("date", "time", *_VALUES), columns, "time,position_m")
    if "time" not in table.columns:
        raise InputError(f"{path}: has no column time or time_s. Add one, or use --column.")
    if not {"position", "speed"} & {*table.columns}:
        raise InputError(f"{path}: has no column position_cm or position_m. Add one.")
    clock = None
    if table.columns["time"].unit == "s":
        times = table.numbers("time", hold=False)
        for row in np.flatnonzero(np.isnan(times))[:1]:
            raise table.refusal(row, " has no time. Give seconds from the first frame")
    else:
        clock = clock_times(table, order, dated=dated)
        times = clock.seconds - clock.seconds.min()
    if np.ptp(times) > MAX_SPAN_DAYS * DAY_S:
        outlier = int(np.abs(times - np.median(times)).argmax())
        raise table.refusal(
            outlier,
            f" makes the log span over {MAX_SPAN_DAYS} days. Correct its time, or delete the row",
        )
    step = 1 if times[-1] >= times[0] or len(times) < 3 else -1
    for row in np.flatnonzero(step * np.diff(times) < 0)[:1]:
        raise table.refusal(row + 1, " goes back in time. Sort the rows by time")
    # Newest first, an empty cell keeps the value of the row below it.
    cells = {name: own[::step] for name, own in table.cells.items()}
    table = replace(table, cells=cells, lines=table.lines[::step])
    times = _spread(times[::step], table)
    lines = {
        name: _line(times, table.numbers(name, hold=True), name == "position")
        for name in _VALUES
        if name in table.columns
    }
    log = PlcLog(lines, float(times[0]), float(times[-1]))
    if clock is None:
        return log
    first_s = float(clock.seconds.min())
    if clock.dated:
        return replace(log, clock_s=first_s, zone_s=clock.zone_s)
    return replace(log, time_of_day_s=first_s)


def clock_times(table: Table, order: DateOrder | None, *, dated: bool) -> ClockTimes:
    cells = table.cells["time"]
    if "date" in table.cells:
        cells = [f"{day} {time}" for day, time in zip(table.cells["date"], cells, strict=True)]
    try:
        times = read_times(cells, order)
        if dated and times.doubt:
            raise times.doubt
    except BadTime as error:
        raise table.refusal(error.row, f": {error}") from None
    return times


def _spread(times: Array, table: Table) -> Array:
    """A logger that writes several rows a second may give only whole seconds."""
    stamps, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    if np.median(counts) < 2:
        return times
    if not (stamps % 60 - stamps[0] % 60).any():
        raise table.refusal(0, ": the times have no seconds. Export them with seconds")
    tick_s = np.diff(stamps).min()
    rank = np.arange(len(times)) - np.repeat(firsts, counts)
    return np.asarray(times + min(tick_s, 1) * rank / np.repeat(counts, counts))


def _line(times: Array, values: Array, is_position: bool) -> tuple[Array, Array]:
    """Straight from row to row at the log's usual pace. Over a longer wait the value holds."""
    gaps = np.diff(times)
    usual_s = float(np.median(gaps)) if len(gaps) else 0.0
    longest_s = max(LAPSE_S, 1.5 * usual_s * (usual_s <= _SLOWEST_SAMPLING_S))
    waits = np.flatnonzero((gaps > longest_s) | (np.isnan(values[1:]) & (gaps > _INSTANT_S)))
    held = values[waits]
    if is_position:
        held[np.abs(values[waits + 1] - held) > _UNLOGGED_MM] = np.nan
    corners = np.insert(times, waits + 1, times[waits + 1] - _INSTANT_S)
    values = np.insert(values, waits + 1, held)
    return np.append(corners, times[-1] + LAPSE_S - _INSTANT_S), np.append(values, values[-1])
