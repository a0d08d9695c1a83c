"""Time and peak memory of each command on simulated pictures, at a usual size and far above it."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

import cv2
import shifts

from seamwatch.images import encode
from seamwatch_calibration.simulator import Face, film, write_calibration

Job = tuple[str, tuple[object, ...]]
"""A title, and the arguments of `python`."""
FPS = 10
SMALL, USUAL, LARGE = (320, 240), (640, 480), (3840, 2160)
QUICK_METHODS = ("field", "mpsc", "lcsl", "pca-elm", "lbp-deelm")
POOLING = """
import sys, numpy, seamwatch
rng, (tiles, members) = numpy.random.default_rng(0), map(int, sys.argv[1:])
atoms = rng.random((members, 14, 36))
atoms /= numpy.linalg.norm(atoms, axis=2, keepdims=True)
seamwatch.pooled_codes(rng.integers(256, size=(tiles, 48, 48), dtype="u1"), atoms, 7)
"""


def write_tiles(folder: Path, count: int, names: tuple[str, str] = ("coal", "rock")) -> Path:
    for name, material in zip(names, ("coal", "rock"), strict=True):
        (folder / name).mkdir(parents=True)
        face = Face(70, (48, 48), 48 + 2 * count, only=material)
        for shot in film(face, count // 2, step_px=4):
            (folder / name / f"{shot.left}.png").write_bytes(encode(shot.image))
    return folder


def write_picture(path: Path, width: int, height: int) -> Path:
    path.write_bytes(encode(next(film(Face(71, (width, height), width), 1)).image, ".jpg"))
    return path


def write_video(path: Path, seconds: int, size: tuple[int, int]) -> Path:
    """A shearer going to and fro."""
    there = [shot.image for shot in film(Face(72, size, size[0] + 600), 100, dust=0.3)]
    frames = there + there[-2:0:-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, size, isColor=False)
    for index in range(seconds * FPS):
        writer.write(frames[index % len(frames)])
    writer.release()
    return path


def job(title: str, *words: object) -> Job:
    return title, ("-m", "seamwatch", *words)


def pictures(root: Path) -> Iterator[Job]:
    model, scratch = ("--model", root / "site.model"), ("-o", root / "scratch.model")
    yield job("`--help`", "--help")
    write_calibration(root / "120", 120)
    yield job("`train`, 120 frames", "train", root / "120", *scratch)
    for frames in (12, 120):
        yield job(f"`evaluate`, {frames} frames", "evaluate", *model, root / f"{frames}")
    for count in (20, 2000, 20_000):
        tiles = write_tiles(root / f"tiles{count}", count)
        yield job(f"`train`, {count:,} tiles", "train", tiles, *scratch)
        yield job(f"`classify`, {count:,} tiles", "classify", *model, tiles)
    for width, height in SMALL, LARGE:
        picture = write_picture(root / "picture.jpg", width, height)
        yield job(f"`segment`, {width}×{height}", "segment", *model, "-o", root / "out", picture)


def videos(root: Path) -> Iterator[Job]:
    replay = "replay", "--model", root / "site.model", "--json"
    for seconds in (10, 100):
        video = write_video(root / "pass.avi", seconds, USUAL)
        yield job(f"`replay`, {seconds} s", *replay, video)
        yield job(f"`replay --video`, {seconds} s", *replay, "--video", root / "out.mp4", video)


def hour(root: Path) -> Iterator[Job]:
    video = write_video(root / "pass.avi", 3600, USUAL)
    yield job("`replay`, an hour", "replay", "--model", root / "site.model", "--json", video)


def members(root: Path) -> Iterator[Job]:
    model, video = root / "scratch.model", write_video(root / "pass.avi", 10, USUAL)
    for method, count in product(("field", "mpsc"), (3, 15, 70)):
        options = "-o", model, "--method", method, "--set", f"members={count}"
        yield job(f"`train` {method}, L = {count}", "train", root / "12", *options)
        yield job(f"`replay` {method}, L = {count}, 10 s", "replay", "--model", model, video)
    for tiles, count in product((10, 20_000), (3, 70)):
        yield f"`pooled_codes`, {tiles:,} tiles, L = {count}", ("-c", POOLING, tiles, count)


def methods(root: Path) -> Iterator[Job]:
    model, minerals = root / "scratch.model", ("vitrinite", "inertinite")
    few, many = (write_tiles(root / f"minerals{n}", n, minerals) for n in (200, 2000))
    sample = [write_picture(root / f"{number}.jpg", 1920, 1080) for number in range(10)]
    for method in QUICK_METHODS:
        for tiles, count in (few, 200), (many, 2000):
            options = tiles, "--method", method, "-o", model
            yield job(f"`train` {method}, {count:,} tiles", "train", *options)
        yield job(f"`classify` {method}, 2,000 tiles", "classify", "--model", model, many)
        for count in (1, 10):
            options = "--model", model, "-o", root / "out", *sample[:count]
            yield job(f"`macerals` {method}, {count} at 1920×1080", "macerals", *options)
    chosen = [word for method in QUICK_METHODS for word in ("--method", method)]
    for title, folder in ("200 tiles", few), ("2,000 tiles", many), ("12 frames", root / "12"):
        yield job(f"`compare`, {title}", "compare", folder, *chosen, "-o", root / "plot.png")


def trial(root: Path) -> Iterator[Job]:
    write_calibration(root / "720p", size=(1280, 720))
    yield job("`train`, 6 frames of 720p", "train", root / "720p", "-o", root / "720p.model")
    for minutes in (6, 60):
        site = shifts.write_site(root / f"trial{minutes}", root / "720p.model", 720)
        footage, log = shifts.write_footage(site, minutes)
        title = f"`site trial`, {minutes} minutes of 720p at 25 frames a second"
        yield job(title, "site", "trial", site, footage, "--plc", log)


def report(root: Path) -> Iterator[Job]:
    for hours in (17, 168):
        site = shifts.write_site(root / f"report{hours}", root / "site.model", 480)
        shifts.write_recordings(site, hours)
        yield job(f"`site report`, {hours} hours", "site", "report", site)
        print(f"Its page has {(site / 'reports/shift.html').stat().st_size / 1e6:.1f} MB.")


def logs(root: Path) -> Iterator[Job]:
    video, log = write_video(root / "pass.avi", 2, USUAL), root / "log.csv"
    for rows in (30_000, 300_000):
        lines = (f"{row / 10};{20 + row / 60:.2f};10,0\n" for row in range(rows))
        log.write_text("time_s;Position (m);Speed [m/min]\n" + "".join(lines).replace(".", ","))
        options = "--model", root / "site.model", "--plc", log
        yield job(f"`replay --plc`, 2 s and a log of {rows:,} rows", "replay", *options, video)


GROUPS = {
    own.__name__: own for own in (pictures, videos, hour, members, methods, trial, report, logs)
}


def measure(words: tuple[object, ...]) -> str:
    # A child's peak memory starts at its parent's, so a small launcher stands between.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-Sc", launcher, sys.executable, *map(str, words)]
    start = time.perf_counter()
    kilobytes = int(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    return f"{time.perf_counter() - start:.2f} | {kilobytes / 1024:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    groups = parser.parse_args().groups
    print(f"{os.cpu_count()} cores\n| Command | Seconds | Peak MB |")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_calibration(root / "12", 12)
        first = job("`train`, 12 frames", "train", root / "12", "-o", root / "site.model")
        for title, words in chain([first], *(GROUPS[group](root) for group in groups)):
            print(f"| {title} | {measure(words)} |", flush=True)


if __name__ == "__main__":
    main()
