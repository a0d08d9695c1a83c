"""What was told to the PLC over some time, whether by the daemon or in a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from seamwatch.config import Config
from seamwatch.geometry import Geometry
from seamwatch.logs.clock_times import DateOrder, as_text
from seamwatch.logs.plc_log import PlcLog, read_plc_log
from seamwatch.recorder.thumbnails import Thumbnail
from seamwatch.vision.arrays import Array
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import CONTACTS, Rules
from seamwatch_calibration.site.texts import Phrase, Refusal

MEANS = ("shearer", *CONTACTS)
ROW = np.dtype([("time", "f8"), ("reason", "i2"), *((name, "f4") for name in MEANS)])
"""Seconds and millimetres, NaN where unknown. A row holds until the next."""
NO_RECORD = -1
"""The reason of a row that begins a time with no footage, or with no daemon running."""
_MERGED_MM, _MERGED_S = 100, 5


@dataclass(frozen=True)
class Record:
    kind: Literal["trial", "shift"]
    config: Config
    rows: Array
    """They end with one of NO_RECORD."""
    thumbnails: Sequence[Thumbnail]
    """In the order of their times, which are on the rows' scale."""
    geometries: Mapping[int, Geometry]
    """By model id."""
    clock_s: float | None
    """The clock time of second 0, if it is known."""
    zone_s: float | None = None
    log: PlcLog | None = None
    """On the rows' scale of time."""
    notes: Sequence[Phrase] = ()
    warnings: Sequence[Phrase] = ()
    """What a reader must know before any figure."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """For the JSON file."""

    @property
    def watched(self) -> tuple[str, ...]:
        return tuple(filter(Rules(watch=self.config.watch).watches, CONTACTS[:2]))

    @property
    def offset_mm(self) -> float:
        """From the shearer's position to the measuring column."""
        return 10 * self.config.face.camera_offset_cm if self.config.face else 0.0

    def when(self, time_s: float) -> str:
        """A date and time, or the time from the start."""
        if self.clock_s is not None:
            return as_text(self.clock_s + time_s)
        minutes, seconds = divmod(round(time_s - self.rows["time"][0]), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def read_dated_log(path: Path, columns: Sequence[str], order: DateOrder | None) -> PlcLog:
    log = read_plc_log(path, columns, order, dated=True)
    if "position" not in log.lines:
        raise Refusal("no_position", name=path)
    return log


def reason_name(code: int) -> str:
    return "no_record" if code == NO_RECORD else Reason(code).name.lower()


def blank_rows(times: Any, reason: int) -> Array:
    rows = np.full(np.size(times), np.array((0, reason, *[np.nan] * len(MEANS)), ROW))
    rows["time"] = times
    return rows


def with_lapses(rows: Array, longest_s: Any, reason: int) -> Array:
    """Ends each row after `longest_s`, if no other has come, with a blank one."""
    ends = rows["time"] + longest_s
    (late,) = np.nonzero(ends[:-1] < rows["time"][1:])
    return np.insert(rows, late + 1, blank_rows(ends[late], reason))


def merged(rows: Array) -> Array:
    """Neighbours that say the same of the same place become their mean. The last row stays."""
    if len(rows) < 2:
        return rows
    keys = [rows["reason"], rows["time"] // _MERGED_S, np.nan_to_num(rows["shearer"]) // _MERGED_MM]
    keys += [np.isnan(rows[name]) for name in MEANS]
    begins = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
    begins[-1] = True
    (starts,) = np.nonzero(begins)
    kept, counts = rows[starts], np.diff(starts, append=len(rows))
    for name in MEANS:
        kept[name] = np.add.reduceat(rows[name], starts, dtype=np.float64) / counts
    return np.asarray(kept)
