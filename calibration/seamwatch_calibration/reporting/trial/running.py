"""A trial from its files to its record: trace the motion, align, then judge."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from seamwatch.deciding.setup import Setup
from seamwatch.logs.clock_times import DAY_S, DateOrder, read_time
from seamwatch.logs.plc_log import PlcLog
from seamwatch.recorder.thumbnails import read_thumbnails
from seamwatch.vision.classify.recogniser import Progress
from seamwatch_calibration.reporting import USUAL_WEB_M
from seamwatch_calibration.reporting.findings import Findings
from seamwatch_calibration.reporting.record import NO_RECORD, Record, blank_rows, read_dated_log
from seamwatch_calibration.reporting.tape import read_tape
from seamwatch_calibration.reporting.trial.alignment import MotionTrace, Placed, align
from seamwatch_calibration.reporting.trial.judging import JUDGED_ARRAYS, Span, divide, judge_stretch
from seamwatch_calibration.reporting.trial.motion import MOTION_ARRAYS, trace_motion
from seamwatch_calibration.reporting.trial.sources import Source, find_sources
from seamwatch_calibration.reporting.trial.workers import Task, run_tasks
from seamwatch_calibration.site.folder import Site, Versioned, store
from seamwatch_calibration.site.release.review import Choice, setup_of
from seamwatch_calibration.site.texts import Phrase, Refusal

PLAN = "trial.json"
_KEPT = 3
_SHORTEST_TASK_S, _LONGEST_TASK_S = 20.0, 180.0
_SURE_S = 1.0
_NOT_JUDGED_BY = {"site", "threads", "modbus", "metrics", "recorder"}

Stage = Callable[[str], AbstractContextManager[Progress]]


class TrialPlan(Versioned):
    """What a trial was given. It is kept, so that the tool can show it and run it again."""

    footage: tuple[str, ...]
    log: str
    survey: str | None = None
    columns: tuple[str, ...] = ()
    dates: DateOrder | None = None
    start: str | None = None
    web_m: float = USUAL_WEB_M


def stored_trials(site: Site) -> list[Path]:
    """Oldest first."""
    return [own.parent for own in sorted(site.root.glob(f"trials/*/{PLAN}"), key=os.path.getmtime)]


def run_trial(
    site: Site, plan: TrialPlan, choice: Choice, stage: Stage
) -> tuple[Findings, list[Span]]:
    """`stage` gives what shows the progress of "motion" and of "judging"."""
    log = read_dated_log(Path(plan.log), plan.columns, plan.dates)
    tape = read_tape(Path(plan.survey), plan.columns, plan.dates, log.zone_s) if plan.survey else ()
    record, spans = _record(site, plan, log, choice, stage)
    return Findings(record, tape, plan.web_m), spans


def _record(
    site: Site, plan: TrialPlan, log: PlcLog, choice: Choice, stage: Stage
) -> tuple[Record, list[Span]]:
    setup = setup_of(site, choice)
    if setup.geometry is None:
        raise Refusal("measure_first")
    camera = setup.config.camera
    sources, warnings = find_sources([*map(Path, plan.footage)], camera.fps if camera else None)
    for before, after in pairwise(sources):
        if before.named_s and after.named_s and after.named_s <= before.named_s:
            raise Refusal("out_of_order", name=after.path.name, before=before.path.name)
    start_clock_s = read_time(plan.start, "--start", log.zone_s, plan.dates) if plan.start else None
    start_clock_s = sources[0].named_s if start_clock_s is None else start_clock_s
    stated_s = _on_log(log, start_clock_s)
    folder = _folder(site, plan, sources)
    with stage("motion") as progress:
        motions, damage = _motions(site, choice, setup, sources, folder, progress)
    placed = align(motions, log, stated_s)
    spans = [
        Span(source, at.start_s, at.start_s + motion.length_s)
        for source, motion, at in zip(sources, motions, placed, strict=True)
    ]
    if all(span.end_s <= log.start_s or span.start_s >= log.end_s for span in spans):
        raise Refusal("outside_log", name=plan.log)
    settings = setup.config.model_dump(exclude=_NOT_JUDGED_BY)
    name = _digest(setup.id, settings, [own[1:] for own in spans], _version_of(plan.log))
    name += _digest(plan.columns, plan.dates)
    tasks = []
    for number, stretch in enumerate(divide(spans, log, _task_length_s(motions))):
        if own := [s for s in spans if s.end_s > stretch.run_in_s and s.start_s < stretch.end_s]:
            arguments = own, log.between(stretch.run_in_s, stretch.end_s), stretch
            result = folder / f"judged-{name}-{number:05}.npz"
            footage_s = min(stretch.end_s, max(span.end_s for span in own)) - stretch.start_s
            tasks.append(Task(result, judge_stretch, arguments, footage_s, JUDGED_ARRAYS))
    with stage("judging") as progress:
        run_tasks(site, choice, tasks, progress)
    results = [dict(np.load(task.result)) for task in tasks]
    end = blank_rows(max(span.end_s for span in spans), NO_RECORD)
    faults = dict.fromkeys(str(own["fault"]) for own in results)
    warnings += damage + [Phrase("basis.fault", cause=own) for own in faults if own][:3]
    notes, doubts, facts = _about_clocks(sources, placed, stated=stated_s is not None)
    clock_s = log.clock_s
    if clock_s is None and start_clock_s is not None:
        clock_s = start_clock_s - (stated_s or placed[0].start_s)
    record = Record(
        "trial",
        setup.config,
        np.concatenate([*(own["rows"] for own in results), end]),
        [own for task in tasks for own in read_thumbnails(task.result.with_suffix(".thumbnails"))],
        {setup.id: setup.geometry},
        clock_s,
        log.zone_s,
        log,
        [Phrase("basis.trial", id=setup.id, count=len(sources), name=Path(plan.log).name), *notes],
        doubts + warnings,
        {"model_id": setup.id, **facts},
    )
    return record, spans


def _on_log(log: PlcLog, clock_s: float | None) -> float | None:
    """The first frame's stated time. A log in seconds counts from it already."""
    if log.clock_s is None and log.time_of_day_s is None:
        return 0.0
    if clock_s is None:
        return None
    if log.clock_s is not None:
        return clock_s - log.clock_s
    assert log.time_of_day_s is not None
    return (clock_s - log.time_of_day_s + DAY_S / 4) % DAY_S - DAY_S / 4


def _motions(
    site: Site,
    choice: Choice,
    setup: Setup,
    sources: Sequence[Source],
    folder: Path,
    progress: Progress,
) -> tuple[list[MotionTrace], list[Phrase]]:
    assert setup.geometry
    name = _digest(setup.geometry.checksum, setup.config.camera)
    length_s, tasks = _task_length_s(sources), []
    for number, source in enumerate(sources):
        stated_s = source.length_s if source.length_s < math.inf else length_s
        count = max(round(stated_s / length_s), 1)
        edges = [*(stated_s * part / count for part in range(count)), math.inf]
        paths = (folder / f"motion-{name}-{number:04}-{part}of{count}.npz" for part in range(count))
        tasks.append(
            [
                Task(path, trace_motion, (source, *span), stated_s / count, MOTION_ARRAYS)
                for path, span in zip(paths, pairwise(edges), strict=True)
            ]
        )
    run_tasks(site, choice, [task for own in tasks for task in own], progress)
    motions, damage = [], []
    for source, own in zip(sources, tasks, strict=True):
        parts = [dict(np.load(task.result)) for task in own]
        end_s = max(1 / source.fps, *(float(part["end_s"]) for part in parts))
        motions.append(
            MotionTrace(np.vstack([part["steps"] for part in parts]), end_s, source.named_s)
        )
        if lost := sum(int(part["lost"]) for part in parts):
            damage.append(Phrase("basis.damaged", name=source.path.name, count=lost))
        if any(part["cut_short"] for part in parts):
            damage.append(Phrase("basis.cut_short", name=source.path.name))
    return motions, damage


def _task_length_s(files: Sequence[Source] | Sequence[MotionTrace]) -> float:
    """Not by the number of cores, so that the result is the same on every computer."""
    return float(np.clip(sum(own.length_s for own in files) / 8, _SHORTEST_TASK_S, _LONGEST_TASK_S))


def _about_clocks(
    sources: Sequence[Source], placed: Sequence[Placed], *, stated: bool
) -> tuple[list[Phrase], list[Phrase], dict[str, Any]]:
    """Notes, warnings and facts."""
    first = placed[0]
    offset_s = round(first.stated_s - first.start_s, 2) if stated else None
    unsure = [
        source.path.name
        for source, own in zip(sources, placed, strict=True)
        if own.within_s is None or own.within_s > _SURE_S
    ]
    notes, doubts = [], []
    if all(own.within_s is None for own in placed):
        offset_s, doubts = None, [Phrase("basis.unaligned")]
    elif unsure:
        doubts = [Phrase("basis.unsure_files", count=len(unsure), names=unsure[:5])]
    if first.within_s is not None:
        key = "aligned" if offset_s is None else "ahead" if offset_s >= 0 else "behind"
        notes = [Phrase(f"basis.{key}", seconds=f"{abs(offset_s or 0):.1f}", within=first.within_s)]
    files = [
        {"name": source.path.name, "log_time_s": round(own.start_s, 2), "within_s": own.within_s}
        for source, own in zip(sources, placed, strict=True)
    ]
    facts = {"clock_offset_s": offset_s, "clock_offset_within_s": first.within_s, "files": files}
    return notes, doubts, facts


def _folder(site: Site, plan: TrialPlan, sources: Sequence[Source]) -> Path:
    """One for each set of footage. Only the latest few are kept."""
    folder = (
        site.root / "trials" / _digest([(source, _version_of(source.path)) for source in sources])
    )
    store(folder / PLAN, plan)
    for old in [own for own in stored_trials(site) if own != folder][: 1 - _KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    return folder


def _version_of(path: Path | str) -> tuple[int, int]:
    found = Path(path).stat()
    return found.st_size, found.st_mtime_ns


def _digest(*parts: object) -> str:
    text = repr((version("seamwatch"), parts)).encode(errors="replace")
    return hashlib.sha256(text).hexdigest()[:12]
