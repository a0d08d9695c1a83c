"""Leaving the processor to the daemon."""

import os

import cv2
from threadpoolctl import threadpool_limits

NICENESS = 10


def give_way() -> None:
    """Low priority and one thread for each job. Threads inherit it, so call it before any start."""
    os.nice(max(0, NICENESS - os.nice(0)))
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    cv2.setNumThreads(1)
