"""The record of a span of time, from the daemon's own log and thumbnails."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path

import numpy as np

from seamwatch.config import Config
from seamwatch.deciding.setup import manual_geometry
from seamwatch.deployment import load_geometry, read_releases
from seamwatch.errors import InputError
from seamwatch.geometry import Geometry
from seamwatch.logs.clock_times import ClockTimes, DateOrder, as_text, in_zone
from seamwatch.recorder.decision_log import REPEAT_S
from seamwatch.recorder.store import boot_of, list_thumbnails
from seamwatch.recorder.thumbnails import Thumbnail, read_thumbnails
from seamwatch.vision.arrays import Array
from seamwatch_calibration.reporting.decision_log.losses import (
    Loss,
    describe_loss,
    serialize_loss,
)
from seamwatch_calibration.reporting.decision_log.rows import read_rows
from seamwatch_calibration.reporting.decision_log.runs import Run, read_runs, select_files
from seamwatch_calibration.reporting.decision_log.validation import (
    MAX_GAP_S,
)
from seamwatch_calibration.reporting.ordering import find_in_order
from seamwatch_calibration.reporting.record import (
    NO_RECORD,
    Record,
    blank_rows,
    read_dated_log,
    with_lapses,
)
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.texts import Phrase, Refusal


def daemon_record(
    site: Site, since_s: float = -math.inf, until_s: float = math.inf, last_s: float = math.inf
) -> Record:
    """Between two clock times, and at most the `last_s` seconds of that which have a log."""
    config = site.config()
    runs = read_runs(config.recorder.folder)
    if not (dated_runs := [run for run in runs if run.has_lines]):
        if paths := [file.path for run in runs for file in run.files]:
            raise Refusal("log_damaged", name=paths[0])
        raise Refusal("no_log", folder=config.recorder.folder)
    first_s = dated_runs[0].start_s + dated_runs[0].offset_s
    end_s = dated_runs[-1].end_s + dated_runs[-1].offset_s
    since_s = max(since_s, min(until_s, end_s) - last_s)
    parts, losses, used_runs = [blank_rows([], NO_RECORD)], list[Loss](), []
    selected = list(select_files(runs, since_s, until_s))
    jobs = [
        (file, (since_s - run.offset_s, until_s - run.offset_s))
        for run, files in selected
        for file in files
    ]
    results = read_rows(config, jobs)
    for run, files in selected:
        row_arrays, loss_lists = zip(*(results.pop(file.path) for file in files), strict=True)
        losses += [loss.shift_times(run.offset_s) for loss in chain(*loss_lists)]
        if len(rows := np.concatenate(row_arrays)):
            rows["time"] = np.maximum.accumulate(rows["time"]) + run.offset_s
            parts += [rows, blank_rows(rows["time"][-1:], NO_RECORD)]
            used_runs.append(run)
    rows = np.concatenate(parts)
    rows = _clipped(with_lapses(rows, _lost_after(rows), NO_RECORD), since_s, until_s)
    if not (rows["reason"] != NO_RECORD).any():
        if losses:
            raise Refusal("log_lost", loss=describe_loss(losses[0]))
        raise Refusal("no_log_then", first=as_text(first_s), last=as_text(end_s))
    thumbnails, damaged_names = _read_thumbnails(config, used_runs, *rows["time"][[0, -1]])
    doubts = {
        "clock_unconfirmed": not all(run.is_synchronised for run in used_runs),
        "clock_set": any(run.was_set for run in used_runs),
        "clock_went_back": any(run.was_moved for run in used_runs),
    }
    warnings = [Phrase(f"basis.{name}") for name, holds in doubts.items() if holds]
    warnings += map(describe_loss, losses)
    warnings += [Phrase("loss.thumbnails", names=damaged_names)] if damaged_names else []
    return Record(
        "shift",
        config,
        rows,
        thumbnails,
        _geometries(site, config, {own.header.model_id for own in thumbnails}),
        clock_s=0.0,
        warnings=warnings,
        facts={
            "clock_trusted": not (doubts["clock_unconfirmed"] or doubts["clock_went_back"]),
            "log_losses": list(map(serialize_loss, losses)),
            "damaged_thumbnail_files": damaged_names,
        },
    )


def with_log(record: Record, path: Path, columns: Sequence[str], order: DateOrder | None) -> Record:
    """The two clocks need only agree well enough to tell the passes apart."""
    log, times = read_dated_log(path, columns, order), record.rows["time"]
    if log.clock_s is not None:
        first = ClockTimes(np.array([log.clock_s]), log.zone_s, True, None)
        log = log.delayed(float(in_zone(first, None)[0]))
    if log.end_s <= times[0] or log.start_s >= times[-1]:
        raise Refusal("outside_log", name=path)
    return replace(record, log=log)


def _lost_after(rows: Array) -> Array:
    silence_s = np.diff(rows["time"], append=rows["time"][-1:])
    return np.where((silence_s > MAX_GAP_S) & (rows["reason"] != NO_RECORD), REPEAT_S, np.inf)


def _clipped(rows: Array, since_s: float, until_s: float) -> Array:
    first, last = np.searchsorted(rows["time"], (since_s, until_s), "right")
    kept = rows[max(first - 1, 0) : last].copy()
    kept["time"] = kept["time"].clip(since_s)
    return np.append(kept, blank_rows(until_s, NO_RECORD)) if last < len(rows) else kept


def _read_thumbnails(
    config: Config, runs: list[Run], start_s: float, end_s: float
) -> tuple[list[Thumbnail], list[str]]:
    """Those between the two clock times, and the names of the files that may have lost some."""
    runs_by_boot = {boot_of(run.files[0].path): run for run in runs}
    thumbnails, damaged_names = [], []
    for path in list_thumbnails(config.recorder.folder):
        if run := runs_by_boot.get(boot_of(path)):
            damage_offsets = list[int]()
            with suppress(FileNotFoundError):
                records = list(read_thumbnails(path, damage_offsets.append))
                times = np.array([record.header.time_s for record in records]) + run.offset_s
                in_order = find_in_order(times)
                is_selected = in_order & (start_s <= times) & (times < end_s)
                thumbnails += [
                    record._replace(header=record.header._replace(time_s=time_s))
                    for record, time_s in compress(
                        zip(records, times.tolist(), strict=True), is_selected
                    )
                ]
                if (damage_offsets or not in_order.all()) and (is_selected.any() or not records):
                    damaged_names.append(path.name)
    return sorted(thumbnails, key=lambda record: record.header.time_s), damaged_names


def _geometries(site: Site, config: Config, ids: set[int]) -> dict[int, Geometry]:
    typed = manual_geometry(config)
    found = dict.fromkeys(ids, typed) if typed else {}
    with suppress(InputError):
        for release in read_releases(site.root):
            if release.id in ids and (geometry := load_geometry(site.root, release)):
                found[release.id] = geometry
    return found
