"""The log's files, grouped by start of the daemon and placed on the clock."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seamwatch.logs.clock_times import local_zone_s
from seamwatch.recorder.store import boot_of, list_logs
from seamwatch.vision.arrays import Array
from seamwatch_calibration.reporting.decision_log.parser import (
    ENTRY,
    read_begun_time,
    read_edge_entries,
)
from seamwatch_calibration.reporting.decision_log.validation import (
    CLOCK_STEP_S,
    mark_inconsistent_lines,
)

_CONTEXT_LINES = 1000  # Two members at least, so two clock offsets.


class LogFile(NamedTuple):
    path: Path
    start_s: float
    end_s: float
    """The two include any time lost at the file's edges, so either may be infinite."""
    preceding: Array
    following: Array
    """Valid entries of the run's neighbouring files, to validate this file's edges against."""


@dataclass
class Run:
    """One start of the daemon. Its files' own times count from the computer's start."""

    files: list[LogFile]
    start_s: float = math.inf
    end_s: float = -math.inf
    offset_s: float = 0.0
    """To clock time, as the clock stood at the end of the run."""
    is_synchronised: bool = False
    was_set: bool = False
    was_moved: bool = False
    """Its clock ran behind the run before it, so it has been put after that one."""

    @property
    def has_lines(self) -> bool:
        return self.start_s <= self.end_s


def read_runs(directory: Path) -> list[Run]:
    runs = [_read_run(list(paths)) for _, paths in groupby(list_logs(directory), boot_of)]
    previous_end_s = -math.inf
    for run in runs:
        if run.has_lines:
            min_offset_s = previous_end_s - run.start_s
            run.was_moved = min_offset_s > run.offset_s + CLOCK_STEP_S
            run.offset_s = max(run.offset_s, min_offset_s)
            previous_end_s = run.end_s + run.offset_s
    return runs


def select_files(
    runs: list[Run], since_s: float, until_s: float
) -> Iterator[tuple[Run, list[LogFile]]]:
    """The files whose lines or losses may lie between the two clock times."""
    starts_s = np.array([run.start_s + run.offset_s for run in runs] + [math.inf])
    ends_s = np.array([-math.inf] + [run.end_s + run.offset_s for run in runs])
    for index, run in enumerate(runs):
        if ends_s[: index + 1].max() < until_s and starts_s[index + 1 :].min() > since_s:
            low_s, high_s = since_s - run.offset_s, until_s - run.offset_s
            if files := [f for f in run.files if f.start_s < high_s and f.end_s >= low_s]:
                yield run, files


def _read_run(paths: list[Path]) -> Run:
    edges = [read_edge_entries(path) for path in paths]
    entries, sizes = np.concatenate([np.empty(0, ENTRY), *edges]), list(map(len, edges))
    mark_inconsistent_lines(entries)
    is_valid = entries["reason"] >= 0
    lines, valid_before = entries[is_valid], np.r_[0, np.cumsum(is_valid)]
    times, files, begun_offset_s = np.r_[-np.inf, lines["time_s"], np.inf], [], 0.0
    has_offsets = np.isfinite(lines["clock_offset_s"])
    for path, size, end in zip(paths, sizes, np.cumsum(sizes).tolist(), strict=True):
        if not size:
            continue
        first, last = valid_before[[end - size, end]].tolist()
        start_s = float(times[first + is_valid[end - size]])
        is_complete = last == len(lines) and is_valid[end - 1]
        end_s = float(times[last if is_complete else last + 1])
        preceding = lines[max(first - _CONTEXT_LINES, 0) : first]
        files.append(LogFile(path, start_s, end_s, preceding, lines[last : last + _CONTEXT_LINES]))
        # Up to 0.3.0 only a file's header had a clock time.
        if first < last and not has_offsets.any() and (begun_s := read_begun_time(path)):
            begun_offset_s = begun_s - float(times[first + 1])
    if not len(lines):
        return Run(files)
    run, samples = Run(files, float(times[1]), float(times[-2]), begun_offset_s), lines[has_offsets]
    if len(samples):
        run.offset_s = float(samples["clock_offset_s"][-1])
        run.is_synchronised = bool(samples["clock_synchronised"][-1])
        run.was_set = bool(np.ptp(samples["clock_offset_s"]) > CLOCK_STEP_S)
    run.offset_s += local_zone_s(run.offset_s + run.end_s)
    return run
