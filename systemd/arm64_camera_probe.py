"""Capture one frame through the system's Python. `check_on_arm64.py` runs this in its root."""

import os
from pathlib import Path

import numpy as np

from seamwatch.cameras.feed import Feed
from seamwatch.config import Camera

_TIMEOUT_S = 120


def main() -> None:
    (expected,) = np.load(Path(os.environ["FAKE_CAMERA"], "scene.npy"))
    feed = Feed(Camera(source="picamera:0"), max_age_s=_TIMEOUT_S)
    try:
        frame = next(filter(None, (feed.take(1) for _ in range(_TIMEOUT_S))), None)
        assert frame is not None, feed.fault
    finally:
        feed.stop()
    assert frame.pixels == expected.tobytes()
    print("The frame from the fake picamera2 is intact")


if __name__ == "__main__":
    main()
