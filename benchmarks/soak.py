"""Runs the daemon flat out through many frames and injected faults, and watches what it holds."""

import argparse
import itertools
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import psutil
from rig import Client, Site, add_size_option, await_decision, simulated_site

from seamwatch.errors import InputError
from seamwatch_bridge.codes import Reason

UNPACED_FPS = 1000


class Sample(NamedTuple):
    frames: int
    megabytes: float
    descriptors: int
    threads: int


def measure(daemon: psutil.Process, frames: int) -> Sample:
    family = [daemon, *daemon.children(recursive=True)]
    return Sample(
        frames,
        sum(member.memory_full_info().pss for member in family) / 1e6,
        sum(member.num_fds() for member in family),
        sum(member.num_threads() for member in family),
    )


class Faults:
    """Each waits until the PLC has been told of it, and then mends it."""

    def __init__(self, site: Site, daemon: psutil.Process, client: Client) -> None:
        self._site, self._daemon, self._client = site, daemon, client
        self._requests = itertools.count()
        self.stale_reads = 0
        for name in ("frozen", "torn"):
            (site.folder / name).mkdir()
        shutil.copy(site.folder / "pass/000.pgm", site.folder / "frozen")
        (site.folder / "torn/000.png").write_text("torn")

    def all(self) -> list[Callable[[], None]]:
        return [
            self.kill_camera, self.freeze_camera, self.ask_for_clip, self.block_camera,
            self.tear_frames, self.abandon_connections, self.reload_bad_model,
        ]  # fmt: skip

    def read(self) -> Reason:
        told = self._client.status()
        self.stale_reads += bool(told.valid) and (told.age_ms is None or told.age_ms > 500)
        return told.reason

    def kill_camera(self) -> None:
        self._daemon.children()[0].kill()
        self._await(Reason.NO_FRAMES)

    def block_camera(self) -> None:
        self._daemon.children()[0].suspend()
        self._await(Reason.NO_FRAMES)

    def freeze_camera(self) -> None:
        self._play("frozen", Reason.FROZEN)

    def tear_frames(self) -> None:
        self._play("torn", Reason.BAD_FRAME)

    def ask_for_clip(self) -> None:
        for _ in range(2):
            self._client.ask(6, 104, next(self._requests))

    def abandon_connections(self) -> None:
        abandoned = []
        for _ in range(40):
            abandoned.append(Client(self._site.port))
            self.read()
        for each in abandoned:
            each.close()

    def reload_bad_model(self) -> None:
        self._site.configure(UNPACED_FPS, model="torn/000.png")
        with suppress(InputError):
            self._site.daemon.reload()
            sys.exit("A bad model was taken up.")
        self._site.configure(UNPACED_FPS)

    def _play(self, source: str, reason: Reason) -> None:
        self._site.configure(UNPACED_FPS, source)
        self._site.daemon.reload()
        self._await(reason)
        self._site.configure(UNPACED_FPS)
        self._site.daemon.reload()

    def _await(self, reason: Reason) -> None:
        deadline_s = time.monotonic() + 30
        while self.read() != reason:
            if time.monotonic() > deadline_s:
                sys.exit(f"The PLC was never told {reason.name}.")
            time.sleep(0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--faults", type=int, default=28)
    add_size_option(parser)
    options = parser.parse_args()
    samples, injected = list[Sample](), Counter[str]()
    with simulated_site(options.size) as site:
        site.configure(UNPACED_FPS)
        with site.running() as (process, client):
            await_decision(client)
            daemon, began_s = psutil.Process(process.pid), time.monotonic()
            faults, frames = Faults(site, daemon, client), 0
            cycle, due = itertools.cycle(faults.all()), options.frames // (options.faults + 1)
            while frames < options.frames:
                time.sleep(0.25)
                frames = site.daemon.status()["decided"]
                if faults.read() >= Reason.NO_FRAMES:
                    continue
                with suppress(psutil.Error):
                    samples.append(measure(daemon, frames))
                if frames >= due * (injected.total() + 1) and injected.total() < options.faults:
                    (fault := next(cycle))()
                    injected[fault.__name__.replace("_", " ")] += 1
            seconds, status = time.monotonic() - began_s, site.daemon.status()

    print(f"{frames} frames of {options.size[0]}x{options.size[1]} in {seconds:.0f} s.")
    print(f"Faults: {', '.join(f'{name} {count}' for name, count in injected.items())}.")
    print(f"{status['recorder']['clips']} clips. Valid and stale: {faults.stale_reads} reads.\n")
    print(
        "| Up to frame | PSS, median | PSS, peak | Descriptors | Threads |\n|---|---|---|---|---|"
    )
    for part in np.array_split(np.array(samples), min(5, len(samples))):
        # The lower quartile, as reading a frame or serving a request holds a few for a moment.
        descriptors, threads = np.percentile(part[:, 2:], 25, axis=0)
        megabytes = np.median(part[:, 1])
        print(
            f"| {part[-1, 0]:.0f} | {megabytes:.0f} MB | {part[:, 1].max():.0f} MB "
            f"| {descriptors:.0f} | {threads:.0f} |"
        )


if __name__ == "__main__":
    main()
