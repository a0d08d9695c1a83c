"""How long does each action of the browser tool take, and does the daemon keep its age limit?

    python benchmarks/calibration_tool.py [--frames N] [--fps N] [--one-core]

The real daemon runs on a simulated pass, with a model in service. The real tool is sent the
requests that its page sends, so the browser's own drawing is not in these times. Meanwhile a PLC
reads the age of the decision every 10 ms.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import httpx
import numpy as np
import psutil
from rig import free_port

from seamwatch.images import encode
from seamwatch.vision.arrays import COAL, ROCK
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.poller import Poller, read_status
from seamwatch_calibration.simulator import Face, film, write_pass

AGE_LIMIT_MS = 500
SETTINGS = """bench = true
[camera]
source = "pass"
fps = {fps}
loop = true
[modbus.tcp]
listen = "127.0.0.1:{port}"
[metrics]
enabled = false
"""


class Page:
    """Sends requests, and keeps the time of each by the action's name."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.doing = "idle"

    @contextmanager
    def timing(self, action: str) -> Iterator[None]:
        began, self.doing = time.perf_counter(), action
        yield
        self.seconds[action].append(time.perf_counter() - began)
        self.doing = "idle"

    def ask(self, verb: str, path: str, **options: Any) -> Any:
        reply = self._client.request(verb, f"/api/{path}", **options)
        assert reply.is_success, reply.text
        return reply.json() if "json" in reply.headers["content-type"] else None

    def do(self, action: str, verb: str, path: str, **options: Any) -> Any:
        with self.timing(action):
            return self.ask(verb, path, **options)


def measure(page: Page) -> None:
    upper, proof, lower = (
        {"column": 320, "row": row, "height_mm": 5 * (480 - row)} for row in (60, 150, 420)
    )
    plan = {"mount": "body", "marks": [upper, lower], "proof": proof, "landmark": None}
    page.do("take a still", "POST", "survey/still?revision=0")
    page.do("save the measurement", "PUT", "survey/plan?revision=1", json=plan)


def collect_and_paint(page: Page, seed: int, with_preview: bool) -> None:
    face = Face(seed, length=640)
    picture = encode(next(film(face, 1)).image)
    [frame] = page.do("upload a photo", "POST", "upload/frames?name=a.png", content=picture)
    path = f"frames/{frame['id']}"
    page.do("thumbnail", "GET", f"{path}/thumbnail")
    page.do("open a frame", "GET", f"{path}/paint")
    columns = np.arange(40, 610, 10)
    roof, floor = face.roof[columns], face.floor[columns]
    for value, rows in (
        (ROCK, roof - 24),
        (COAL, roof + 24),
        (COAL, floor - 24),
        (ROCK, floor + 24),
    ):
        stroke = {"value": value, "radius": 13, "points": np.c_[columns, rows].tolist()}
        with page.timing("stroke to preview" if with_preview else "save a stroke"):
            frame = page.ask("POST", f"{path}/strokes?revision={frame['revision']}", json=stroke)
            if with_preview:
                page.ask("GET", f"{path}/prediction")


def check_and_deploy(page: Page, after: int) -> None:
    with page.timing("train and check"):
        state = page.ask("POST", "check")
        while state["running"]:
            time.sleep(0.3)
            state = page.ask("GET", "check")
    page.do("report", "GET", "report/en")
    page.do("deploy", "POST", f"releases?after={after}&checked={state['check']['model']}")


def everything_else(page: Page, port: int) -> None:
    for _ in range(10):
        page.do("live picture", "GET", "live")
        page.do("overview", "GET", "overview")
        page.do("list the frames", "GET", "frames")
    page.do("grab a frame", "POST", "frames")
    page.do("suggest frames", "GET", "suggestions")
    page.do("back up", "GET", "backup")
    page.do("roll back", "POST", "rollback?after=2&to=1")
    with Poller.tcp("127.0.0.1", port) as plc:
        plc.write(104, [0])
        plc.write(104, [1])
    while not (
        asked := [c for c in page.ask("GET", "clips")["clips"] if c["trigger"] == "request"]
    ):
        time.sleep(0.3)
    page.do("replay a clip", "GET", f"clips/{asked[0]['name']}/replay")
    page.do("collect from a clip", "POST", f"clips/{asked[0]['name']}/frames")


@contextmanager
def running(*words: object, **options: Any) -> Iterator[subprocess.Popen[str]]:
    line = [sys.executable, "-m", "seamwatch", *map(str, words)]
    with subprocess.Popen(line, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def opened_tool(site: Path) -> Iterator[tuple[Page, int]]:
    """Its page, and its process id."""
    with running("calibrate", site, "--listen", "127.0.0.1:0", stderr=subprocess.PIPE) as tool:
        assert tool.stderr
        url = re.findall(r"http://[\d.:]+", tool.stderr.readline())[0]
        client = httpx.Client(base_url=url, timeout=600, trust_env=False)
        client.get("/", params={"key": (site / "access.key").read_text()})
        yield Page(client), tool.pid


@contextmanager
def ages_by_action(page: Page, port: int) -> Iterator[dict[str, list[int]]]:
    ages: dict[str, list[int]] = defaultdict(list)
    done = Event()

    def poll() -> None:
        with Poller.tcp("127.0.0.1", port, timeout_s=10) as plc:
            while not done.wait(0.01):
                age_ms = plc.status().age_ms
                ages[page.doing].append(65535 if age_ms is None else age_ms)

    poller = Thread(target=poll)
    poller.start()
    try:
        yield ages
        assert poller.is_alive(), "the PLC lost its connection"
    finally:
        done.set()
        poller.join()


def wait_for_frames(port: int) -> None:
    while True:
        with suppress(BridgeError):
            if read_status("127.0.0.1", port).frames > 20:
                return
        time.sleep(0.2)


def run(site: Path, frames: int, fps: float) -> None:
    port = free_port()
    (site / "seamwatch.toml").write_text(SETTINGS.format(fps=fps, port=port))
    write_pass(site / "pass", Face(length=1300), 100)
    with (
        running("run", "--config", site, stderr=subprocess.DEVNULL),
        opened_tool(site) as (page, pid),
    ):
        wait_for_frames(port)
        measure(page)
        for seed in range(1, frames):
            collect_and_paint(page, seed, with_preview=False)
        check_and_deploy(page, after=0)
        with ages_by_action(page, port) as ages:
            time.sleep(3)
            collect_and_paint(page, frames, with_preview=True)
            check_and_deploy(page, after=1)
            everything_else(page, port)
        memory_mb = psutil.Process(pid).memory_info().rss / 2**20
    print(f"{'action':24}{'count':>6}{'median s':>10}{'most s':>9}{'oldest decision, ms':>21}")
    for action, times in page.seconds.items():
        oldest = max(ages.get(action, []), default="-")
        print(f"{action:24}{len(times):6}{np.median(times):10.3f}{max(times):9.3f}{oldest:>21}")
    print(f"{'idle':49}{max(ages['idle']):21}")
    every = np.concatenate(list(ages.values()))
    print(f"{(every > AGE_LIMIT_MS).sum()} of {len(every)} reads were over {AGE_LIMIT_MS} ms old.")
    print(f"The tool holds {memory_mb:.0f} MB at the end.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--frames", type=int, default=8, help="frames to paint, 4 or more")
    parser.add_argument("--fps", type=float, default=10)
    parser.add_argument("--one-core", action="store_true", help="make tool and daemon share a core")
    args = parser.parse_args()
    if args.one_core:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as site:
        run(Path(site), args.frames, args.fps)


if __name__ == "__main__":
    main()
