"""A record's rows and losses, from the files of the log."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from seamwatch.config import Config
from seamwatch.vision.arrays import Array
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import CONTACTS
from seamwatch_calibration.reporting.decision_log.losses import (
    Loss,
    find_losses,
    summarize_losses,
)
from seamwatch_calibration.reporting.decision_log.parser import read_entries
from seamwatch_calibration.reporting.decision_log.runs import LogFile
from seamwatch_calibration.reporting.decision_log.validation import (
    mark_inconsistent_lines,
)
from seamwatch_calibration.reporting.process_pool import open_process_pool
from seamwatch_calibration.reporting.record import (
    NO_RECORD,
    blank_rows,
    merged,
    with_lapses,
)

_MIN_PARALLEL_BYTES = 20 * 10**6  # Less is parsed before a worker process has started.


def read_rows(
    config: Config, jobs: list[tuple[LogFile, tuple[float, float]]]
) -> dict[Path, tuple[Array, list[Loss]]]:
    """Each job is a file and a time window. Processes are used, as msgspec holds the GIL."""
    files, windows = [file for file, _ in jobs], [window for _, window in jobs]
    paths, read_file = [file.path for file in files], partial(_read_file_rows, config)
    if _count_bytes(paths) < _MIN_PARALLEL_BYTES:
        return dict(zip(paths, map(read_file, files, windows, strict=True), strict=True))
    with open_process_pool(len(jobs)) as pool:
        return dict(zip(paths, pool.map(read_file, files, windows), strict=True))


def _count_bytes(paths: list[Path]) -> int:
    byte_count = 0
    for path in paths:
        with suppress(FileNotFoundError):  # The recorder may delete a file at any time.
            byte_count += path.stat().st_size
    return byte_count


def _read_file_rows(
    config: Config, file: LogFile, window: tuple[float, float]
) -> tuple[Array, list[Loss]]:
    """The file's rows, and its losses that overlap `window`."""
    entries = np.concatenate([file.preceding, read_entries(file.path), file.following])
    file_range = slice(len(file.preceding), len(entries) - len(file.following))
    mark_inconsistent_lines(entries)
    losses, lines = find_losses(file.path, entries, file_range), entries[file_range]
    is_valid = lines["reason"] >= 0
    rows = blank_rows(lines["time_s"], NO_RECORD)
    offset_cm = config.face.camera_offset_cm if config.face else 0
    shearer_cm, column_cm = lines["shearer_cm"], lines["position_cm"]
    rows["shearer"] = 10 * np.where(np.isnan(shearer_cm), column_cm - offset_cm, shearer_cm)
    rows["reason"] = lines["reason"]
    for name in CONTACTS:
        rows[name] = lines[f"{name}_mm"]
    if losses:
        # The first entry of each loss becomes the row that begins its time with no record.
        begins_loss = ~is_valid & np.r_[True, is_valid[:-1]]
        rows[begins_loss] = blank_rows([loss.start_s for loss in losses], NO_RECORD)
        rows = rows[(is_valid | begins_loss) & np.isfinite(rows["time"])]
    # Older logs did not say when a height lapsed.
    has_height = np.any([np.isfinite(rows[name]) for name in CONTACTS], axis=0)
    lasts_s = np.where(has_height, config.limits.max_age_ms / 1000 + 0.05, np.inf)
    losses = [loss for loss in losses if loss.end_s > window[0] and loss.start_s < window[1]]
    return merged(with_lapses(rows, lasts_s, Reason.STALE)), summarize_losses(losses)
