"""A record by place: its passes, and what each pass gave in each short stretch of the face."""

import numpy as np

from seamwatch.logs.plc_log import PlcLog
from seamwatch.vision.arrays import Array
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting.record import NO_RECORD, Record

CUTS = ("roof_cut", "floor_cut")
SHARES = ("roof_share", "floor_share")
CELL = np.dtype(
    [("pass", "i4"), ("time", "f8"), ("reason", "i2")]
    + [(name, "f8") for name in ("position", "length", *CONTACTS, *SHARES, *CUTS)]
)
"""In millimetres. A share is the part of the time there that had the height."""
_TURN_MM = 1000.0  # back from the farthest point, which no jitter or shuffle reaches
_CELL_MM = 100.0
_MOST_CELLS = 100_000
_BRIDGED_MM = 800.0  # A fast shearer passes some cells between two rows.
_CUT_STEP_S = 0.1


def durations(rows: Array) -> Array:
    """0 where nothing was recorded."""
    return np.asarray(np.diff(rows["time"], append=rows["time"][-1]) * (rows["reason"] >= 0))


def turns(times: Array, positions: Array) -> Array:
    """The times at which the shearer turned back."""
    known = np.isfinite(positions)
    times, positions = times[known], positions[known]
    (moves,) = np.nonzero(np.diff(positions, prepend=np.inf))
    way = np.sign(np.diff(positions[moves]))
    corners = moves[np.r_[True, way[1:] != way[:-1], True]] if len(moves) > 1 else moves
    found, direction, farthest = [], 0.0, 0
    for corner in corners.tolist():
        back_mm = positions[farthest] - positions[corner]
        if direction * back_mm < 0:
            farthest = corner
        elif abs(back_mm) > _TURN_MM:
            found += [times[farthest]] if direction else []
            direction, farthest = -np.sign(back_mm), corner
    return np.array(found)


class Cells:
    def __init__(self, record: Record) -> None:
        rows, log = record.rows, record.log
        path = log.lines["position"] if log else (rows["time"], rows["shearer"])
        turned = turns(*path)
        self.turns = turned[(turned > rows["time"][0]) & (turned < rows["time"][-1])]
        placed = np.isfinite(rows["shearer"]) & (rows["reason"] != NO_RECORD)
        seconds, rows = durations(rows)[placed] + 1e-9, rows[placed]
        travel_mm = np.abs(np.diff(rows["shearer"])).sum()
        self.size_mm = _CELL_MM * (1 + travel_mm // (_CELL_MM * _MOST_CELLS))
        keys = self._keys(rows["time"], rows["shearer"].astype(float) + record.offset_mm)
        keys, firsts, owner = np.unique(keys, return_index=True, return_inverse=True)
        self.table = table = np.zeros(len(keys), CELL)
        """By pass, and then by position."""
        table["pass"], table["time"] = self.pass_at(rows["time"][firsts]), rows["time"][firsts]
        table["position"] = _means(owner, rows["shearer"] + record.offset_mm, seconds, len(keys))
        for name in CONTACTS:
            table[name] = _means(owner, rows[name], seconds, len(keys))
        for name, share in zip(CONTACTS, SHARES, strict=False):
            table[share] = _means(owner, np.isfinite(rows[name]), seconds, len(keys))
        longest = np.lexsort((seconds, owner))
        table["reason"][owner[longest]] = rows["reason"][longest]
        gaps_mm = np.diff(keys, prepend=-np.inf, append=np.inf) * self.size_mm
        self.joined = gaps_mm[1:] <= max(_BRIDGED_MM, self.size_mm)
        """Whether each cell has the next as its neighbour."""
        gaps_mm = np.where(gaps_mm <= _BRIDGED_MM, gaps_mm, self.size_mm)
        table["length"] = (gaps_mm[:-1] + gaps_mm[1:]) / 2
        for name in CUTS:
            table[name] = self._cut(log, name, keys, record.rows["time"]) if log else np.nan

    def pass_at(self, times: Array) -> Array:
        """From 1."""
        return np.asarray(self.turns.searchsorted(times, "right") + 1)

    def _keys(self, times: Array, positions_mm: Array) -> Array:
        return np.asarray(self.pass_at(times) * 2.0**32 + positions_mm // self.size_mm)

    def _cut(self, log: PlcLog, name: str, keys: Array, span: Array) -> Array:
        """The log gives it for the shearer's own position, so at another time than the camera."""
        if name not in log.lines or not len(keys):
            return np.full(len(keys), np.nan)
        corners = log.lines["position"][0]
        turned = turns(*log.lines["position"])
        start_s = max([corners[0], *turned[turned <= span[0]]])
        end_s = min([corners[-1], *turned[turned >= span[-1]]])
        times, weights = log.sample_times(start_s, end_s, _CUT_STEP_S * self.size_mm / _CELL_MM)
        own = self._keys(times, log.series("position", times))
        found = keys.searchsorted(own).clip(max=len(keys) - 1)
        hit = keys[found] == own
        return _means(found[hit], log.series(name, times[hit]), weights[hit], len(keys))


def _means(owner: Array, values: Array, weights: Array, count: int) -> Array:
    """Of the values that are known."""
    weights = weights * np.isfinite(values)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(owner, np.nan_to_num(values) * weights, count)
        return np.asarray(sums / np.bincount(owner, weights, count))
