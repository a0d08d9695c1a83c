"""Long simulated shifts, for timing the reports: a recorder's videos, and a daemon's recordings."""

import os
import time
from datetime import datetime, timedelta
from pathlib import Path

import av
import cv2
import numpy as np

from seamwatch.clips import ClipFrame, ClipIndex, pack_clip
from seamwatch.config import load_config
from seamwatch.deciding.report import report
from seamwatch.images import encode
from seamwatch.recorder.store import Store
from seamwatch.recorder.thumbnails import Header
from seamwatch_bridge.codes import State
from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import Rules
from seamwatch_calibration.simulator import Face, film

FPS = 25
_CYCLE = (0, 3, 28, 35, 60), (0, 0, 6000, 6000, 0)
"""Seconds and millimetres of one minute: there and back, with two stops."""
_BEGUN = datetime(2027, 1, 31, 6)


def write_site(site: Path, model: Path, rows: int) -> Path:
    site.mkdir()
    (site / "seamwatch.toml").write_text(
        f'model = "{model}"\n[camera]\nsource = "picamera:0"\nfps = {FPS}\n'
        f'[geometry]\nmount = "body"\nmm_per_px = 5\ndatum_row = {rows - 1}\n'
        "[recorder]\nlog_mb = 1000\n"
    )
    return site


def write_footage(site: Path, minutes: int) -> tuple[Path, Path]:
    """One minute is filmed, and each file is a link to it."""
    face, minute, folder = Face(73, (1280, 720), 2500), site / "minute.mp4", site / "footage"
    with av.open(str(minute), "w") as video:
        stream = video.add_stream("libx264", FPS, {"preset": "veryfast", "b": "4M", "g": "50"})
        stream.cctx.width, stream.cctx.height = face.size
        for number in range(60 * FPS):
            left = np.interp(number / FPS, *_CYCLE) / 5
            image = next(film(face, 1, 0, left, seed=number)).image
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        video.mux(stream.encode())
    folder.mkdir()
    for number in range(minutes):
        os.link(minute, folder / f"{_BEGUN + timedelta(minutes=number):%Y%m%d%H%M%S}.mp4")
    rows = (
        f"{_BEGUN + timedelta(seconds=at)},{20 + np.interp(at % 60, *_CYCLE) / 1000:.2f},2600\n"
        for at in range(60 * minutes + 1)
    )
    (site / "log.csv").write_text("time,position_m,roof_cut_mm\n" + "".join(rows))
    return folder, site / "log.csv"


def write_recordings(site: Path, hours: int) -> None:
    """Ten decisions a second on a 300 m face, at 10 m/min, with dust every few seconds."""
    store, rng = Store(load_config(site / "seamwatch.toml").recorder), np.random.default_rng(0)
    blank = report(None, Status(state=State.SEEING), Rules())
    jpeg = encode(cv2.resize(next(film(Face(74), 1)).image, (320, 240)), ".jpg", 65)
    clock = {"clock_offset_s": round(time.time()) - 3600 * hours, "clock_synchronised": True}
    for batch in range(360 * hours):
        times = 10 * batch + np.arange(100) / 10
        places = np.abs((times / 6 + 300) % 600 - 300) * 100
        roofs = 1800 + 80 * np.sin(places / 700) + rng.normal(0, 3, 100)
        dusty = np.repeat(rng.random(10) < 0.15, 10)
        lines = [
            {"frame": round(10 * at), "time_s": round(at, 3), "captured_s": round(at - 0.02, 3)}
            | {"age_ms": 20, "model_id": 1, "shearer_cm": round(place)}
            | blank
            | (
                {"reason": "dust"}
                if dust
                else {"reason": "none", "roof_mm": round(roof), "floor_mm": round(roof) - 1200}
                | {"roof_px": round(479 - roof / 5, 2), "floor_px": round(719 - roof / 5, 2)}
            )
            for at, place, roof, dust in zip(
                times.tolist(), places.tolist(), roofs.tolist(), dusty, strict=True
            )
        ]
        store.append_log([lines[0] | clock, *lines[1:]], "")
        headers = (
            Header(times[at], 10 * places[at], 0, 1, 0, 1, 0, 640, 480, 1) for at in (0, 33, 66)
        )
        store.append_thumbnails(b"".join(own.packed(jpeg) for own in headers))
    store.close()


def write_clips(site: Path, count: int) -> None:
    """Each is 20 s long."""
    store = Store(load_config(site / "seamwatch.toml").recorder)
    jpeg = encode(cv2.resize(next(film(Face(74), 1)).image, (160, 120)), ".jpg", 65)
    line = report(None, Status(state=State.SEEING), Rules())
    frames = [ClipFrame(captured_s=number / 10, decision=line) for number in range(200)]
    for sequence in range(count):
        index = ClipIndex(boot=store.boot, sequence=sequence, trigger="request", frames=frames)
        store.save_clip(index.file_name, pack_clip(index, [jpeg] * len(frames)))
    store.close()
