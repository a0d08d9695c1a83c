"""Tasks on every core. Each result is kept as a file, so an interrupted trial can resume."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from seamwatch.deciding.setup import Setup
from seamwatch.files import ZIP_ERRORS, open_zip
from seamwatch.recorder.thumbnails import read_thumbnails
from seamwatch.vision.arrays import Array
from seamwatch.vision.classify.recogniser import Progress
from seamwatch_calibration.reporting.process_pool import open_process_pool
from seamwatch_calibration.site.folder import Site, store
from seamwatch_calibration.site.release.review import Choice, setup_of


class Task(NamedTuple):
    result: Path
    work: Callable[..., dict[str, Array]]
    """It is given the setup and the arguments. Its "thumbnails" become a file of their own."""
    arguments: tuple[Any, ...]
    seconds: float
    array_names: frozenset[str]
    """The keys that `work` returns."""


def run_tasks(site: Site, choice: Choice, tasks: Sequence[Task], progress: Progress) -> None:
    waiting = [task for task in tasks if not _has_intact_result(task)]
    total_s, left_s = (sum(task.seconds for task in own) for own in (tasks, waiting))
    with open_process_pool(len(waiting), _limit_threads) as pool:
        running = {pool.submit(_do, site.root, choice, task): task for task in waiting}
        progress(1 - left_s / total_s)
        for done in as_completed(running):
            done.result()
            left_s -= running[done].seconds
            progress(1 - left_s / total_s)


def _has_intact_result(task: Task) -> bool:
    """A damaged result is computed again, like a missing one."""
    damage_offsets = list[int]()
    try:
        with open_zip(task.result) as archive:
            names = {name.removesuffix(".npy") for name in archive.namelist()}
            if names != task.array_names - {"thumbnails"} or archive.testzip():
                return False
        if "thumbnails" in task.array_names:
            list(read_thumbnails(task.result.with_suffix(".thumbnails"), damage_offsets.append))
    except (OSError, *ZIP_ERRORS):
        return False
    return not damage_offsets


def _limit_threads() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


@cache
def _setup(root: Path, choice: Choice) -> Setup:
    setup = setup_of(Site(root), choice)
    return replace(setup, config=setup.config.model_copy(update={"threads": 1}))


def _do(root: Path, choice: Choice, task: Task) -> None:
    arrays: dict[str, Any] = task.work(_setup(root, choice), *task.arguments)
    if "thumbnails" in arrays:
        store(task.result.with_suffix(".thumbnails"), arrays.pop("thumbnails").tobytes())
    np.savez(packed := io.BytesIO(), **arrays)
    store(task.result, packed.getvalue())
