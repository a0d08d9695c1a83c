"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def open_process_pool(
    task_count: int, initializer: Callable[[], None] | None = None
) -> Iterator[ProcessPoolExecutor]:
    """One worker per core, at most. An exception in the block kills them."""
    worker_count = min(len(os.sched_getaffinity(0)), max(task_count, 1))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(worker_count, context, _start_worker, (initializer,)) as pool:
        try:
            yield pool
        except BaseException:
            pool.kill_workers()
            raise


def _start_worker(initializer: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if initializer:
        initializer()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
