"""Judging a stretch of footage as the live daemon would."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seamwatch.cameras.footage import Footage, Still
from seamwatch.deciding.replay import replay
from seamwatch.deciding.setup import Setup
from seamwatch.errors import InputError
from seamwatch.logs.plc_log import PlcLog
from seamwatch.recorder.thumbnails import SIGNATURE, Chooser
from seamwatch.vision.arrays import Array
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting.record import (
    NO_RECORD,
    ROW,
    blank_rows,
    merged,
    with_lapses,
)
from seamwatch_calibration.reporting.trial.sources import Source

JUDGED_ARRAYS = frozenset({"rows", "thumbnails", "fault"})
_RUN_IN_S = 8.0
_RUN_IN_MM = 600.0  # of travel, which confirms the pose before the stretch begins


class Span(NamedTuple):
    """A file on the log's scale of time."""

    source: Source
    start_s: float
    end_s: float


class Stretch(NamedTuple):
    run_in_s: float
    """Frames from here to the start are judged only to bring the judge up to date."""
    start_s: float
    end_s: float


def divide(spans: Sequence[Span], log: PlcLog, length_s: float) -> list[Stretch]:
    """Only where the shearer travels, as a parked one's pose was confirmed long before."""
    start_s, end_s = spans[0].start_s, max(span.end_s for span in spans)
    # Only seconds with footage: a wrong date in a file's name leaves years between two files.
    ranges = (np.ceil([span.start_s - start_s, span.end_s - start_s]) for span in spans)
    times = start_s + np.unique(np.concatenate([np.arange(*bounds) for bounds in ranges]))
    times = times[times < end_s - length_s / 4]
    travel = np.abs(log.series("position", times) - log.series("position", times - _RUN_IN_S))
    searchable = np.isnan(travel) | (travel >= _RUN_IN_MM)
    edges = [start_s]
    for time_s in times[searchable].tolist():
        edges += [time_s] if time_s - edges[-1] >= length_s else []
    return [
        Stretch(start - _RUN_IN_S, start, end)
        for start, end in zip(edges, [*edges[1:], end_s], strict=True)
    ]


def judge_stretch(
    setup: Setup, spans: Sequence[Span], log: PlcLog, stretch: Stretch
) -> dict[str, Array]:
    def stills(_: float) -> Iterator[Still]:
        last_s = -np.inf
        for source, start_s, _ in spans:
            # A file that is cut short has been noted already.
            with suppress(InputError):
                for still in source.open().between(
                    stretch.run_in_s - start_s, stretch.end_s - start_s
                ):
                    if start_s + still.time_s > last_s:  # Some recorders let their files overlap.
                        last_s = start_s + still.time_s
                        yield replace(still, time_s=last_s)

    first = spans[0].source
    footage = Footage(stills, first.fps, None, first.open().clip)
    chooser, thumbnails, lines, fault = Chooser(keeps_doubt=False), [SIGNATURE], [], ""
    for verdict, line in replay(setup, footage, first.path, log):
        if (time_s := line["time_s"]) >= stretch.start_s - 1e-3:
            reason, inputs = Reason[line["reason"].upper()], log.at(time_s)
            shearer_mm = None if inputs.position_cm is None else 10 * inputs.position_cm
            lines.append((time_s, reason, shearer_mm, *(line[f"{name}_mm"] for name in CONTACTS)))
            if taken := chooser.take(verdict, reason, inputs):
                thumbnails.append(taken.packed())
            if verdict.fault and reason not in (Reason.BAD_FRAME, Reason.FROZEN):
                fault = fault or verdict.fault.message
    rows = np.array(lines, ROW)
    # A frame stands for the time up to the next one, unless footage is missing there.
    ended = np.append(rows, blank_rows(stretch.end_s, NO_RECORD))
    frame_s = 1 / min(span.source.fps for span in spans)
    gaps_s = np.diff(ended["time"], append=stretch.end_s)
    lasts_s = np.where(gaps_s > max(setup.max_age_s, 2 * frame_s), frame_s, np.inf)
    return {
        "rows": merged(with_lapses(ended, lasts_s, NO_RECORD)[:-1]),
        "thumbnails": np.frombuffer(b"".join(thumbnails), np.uint8),
        "fault": np.array(fault),
    }
