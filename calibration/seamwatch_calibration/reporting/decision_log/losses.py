"""The parts of a decision log that could not be used, and how a report names them."""

import math
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from seamwatch.logs.clock_times import as_text
from seamwatch.recorder.decision_log import REPEAT_S
from seamwatch.vision.arrays import Array
from seamwatch_calibration.reporting.decision_log.parser import BAD_LINE, DAMAGED
from seamwatch_calibration.site.texts import Phrase

_MAX_LISTED_LOSSES = 5


class Loss(NamedTuple):
    """Consecutive entries of one file. A time is infinite if no valid line bounds the loss."""

    path: Path
    start_s: float
    end_s: float
    seconds: float
    bad_line_count: int
    damaged_byte_count: int
    damaged_line_count: float
    """An estimate. NaN if there is no intact line to base it on."""

    def shift_times(self, offset_s: float) -> Self:
        return self._replace(start_s=self.start_s + offset_s, end_s=self.end_s + offset_s)


def find_losses(path: Path, entries: Array, file_range: slice) -> list[Loss]:
    """Those in `entries[file_range]`. The other entries are of the neighbouring files."""
    is_valid, own = entries["reason"] >= 0, entries[file_range]
    bounds = np.flatnonzero(np.diff(~is_valid[file_range], prepend=False, append=False))
    if not len(bounds):
        return []
    starts, ends = bounds[::2], bounds[1::2]
    times = np.r_[-np.inf, entries["time_s"][is_valid], np.inf]
    previous = np.cumsum(is_valid)[file_range][starts]
    intervals_s = np.diff(entries["time_s"])[is_valid[1:] & is_valid[:-1]]
    interval_s = float(np.median(intervals_s).clip(0, REPEAT_S)) if len(intervals_s) else 0.0
    # The last valid line holds for one usual interval, and not until the next valid line.
    end_s = times[previous + 1]
    start_s = np.minimum(times[previous] + interval_s, end_s)

    def sum_per_loss(values: Array) -> Array:
        totals = np.r_[0, np.cumsum(values, dtype=float)]
        return np.asarray(totals[ends] - totals[starts])

    bad_counts = sum_per_loss(own["reason"] == BAD_LINE).astype(int)
    byte_counts = sum_per_loss(own["byte_count"] * (own["reason"] == DAMAGED)).astype(int)
    line_bytes = entries["byte_count"][is_valid].mean() if is_valid.any() else math.nan
    line_counts, seconds = byte_counts / line_bytes, end_s - start_s
    # A span between two lines of this file gives a closer estimate than its byte count.
    is_interior = (starts > 0) & (ends < len(own)) & (interval_s > 0)
    line_counts[is_interior] = (seconds[is_interior] / interval_s - bad_counts[is_interior]).clip(0)
    line_counts[byte_counts == 0] = 0
    columns = start_s, end_s, seconds, bad_counts, byte_counts, line_counts
    return [Loss(path, *fields) for fields in zip(*(c.tolist() for c in columns), strict=True)]


def summarize_losses(losses: list[Loss]) -> list[Loss]:
    """Of one file's losses, those beyond `_MAX_LISTED_LOSSES` are added to the last listed."""
    listed, rest = losses[: _MAX_LISTED_LOSSES - 1], losses[_MAX_LISTED_LOSSES - 1 :]
    if not rest:
        return listed
    _, _, _, seconds, bad_counts, byte_counts, line_counts = zip(*rest, strict=True)
    totals = sum(seconds), sum(bad_counts), sum(byte_counts), sum(line_counts)
    return [*listed, Loss(rest[0].path, rest[0].start_s, rest[-1].end_s, *totals)]


def serialize_loss(loss: Loss) -> dict[str, Any]:
    """The times of `loss` are clock times."""
    line_count = loss.damaged_line_count
    return {
        "file": loss.path.name,
        "start": _format_time(loss.start_s),
        "end": _format_time(loss.end_s),
        "seconds": round(loss.seconds, 1) if math.isfinite(loss.seconds) else None,
        "bad_lines": loss.bad_line_count,
        "damaged_bytes": loss.damaged_byte_count,
        "damaged_lines": None if math.isnan(line_count) else round(line_count),
    }


def describe_loss(loss: Loss) -> Phrase:
    fields = serialize_loss(loss)
    causes = []
    if fields["damaged_lines"] is None:
        causes.append(Phrase("loss.damaged_bytes", count=fields["damaged_bytes"]))
    elif fields["damaged_bytes"]:
        causes.append(Phrase("loss.damaged_lines", count=fields["damaged_lines"]))
    if fields["bad_lines"]:
        causes.append(Phrase("loss.bad_lines", count=fields["bad_lines"]))
    if fields["seconds"] is not None:
        span = Phrase("loss.between", **fields)
    elif fields["start"]:
        span = Phrase("loss.after", **fields)
    elif fields["end"]:
        span = Phrase("loss.before", **fields)
    else:
        span = Phrase("loss.undated")
    return Phrase("loss.warning", name=fields["file"], causes=causes, span=span)


def _format_time(clock_s: float) -> str | None:
    return as_text(round(clock_s, 3)) if math.isfinite(clock_s) else None
