"""What the daemon's benchmarks share: a simulated site, the real daemon and a light client."""

import argparse
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seamwatch.control.client import Daemon
from seamwatch.images import write_image
from seamwatch_bridge.registers import STATUS_BLOCK, Status
from seamwatch_calibration.simulator import Face, film, write_calibration

COMMAND = [sys.executable, "-m", "seamwatch"]


def add_size_option(parser: argparse.ArgumentParser) -> None:
    def size(text: str) -> tuple[int, ...]:
        width, height = map(int, text.split("x"))
        return width, height

    parser.add_argument("--size", type=size, default="640x480", help="of a frame (640x480)")


class Client:
    """Modbus TCP on a bare socket, so that its own time is next to nothing."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=10)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self.socket.makefile("rb")

    def ask(self, function: int, address: int, word: int) -> bytes:
        self.socket.sendall(struct.pack(">HHHBBHH", 1, 0, 6, 1, function, address, word))
        (length,) = struct.unpack(">4xH", self._replies.read(6))
        return self._replies.read(length)

    def status(self) -> Status:
        count = len(STATUS_BLOCK)
        return Status.from_words(struct.unpack(f">3x{count}H", self.ask(4, 0, count)))

    def close(self) -> None:
        self._replies.close()
        self.socket.close()


class Site:
    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        self.folder, self.config = folder, folder / "seamwatch.toml"
        self.daemon = Daemon(self.config)
        self.port, self.metrics_port = free_port(), free_port()
        write_calibration(folder / "calibration", size=size)
        train = [*COMMAND, "train", folder / "calibration", "-o", folder / "site.model"]
        subprocess.run(list(map(str, train)), check=True, stdout=subprocess.DEVNULL)
        face = Face(1, size, length=size[0] + 400)
        there, back = film(face, 60), film(face, 60, step_px=-6, start=360, seed=1)
        (folder / "pass").mkdir()
        for index, shot in enumerate([*there, *back]):
            write_image(folder / "pass" / f"{index:03}.pgm", shot.image)

    def configure(self, fps: float, source: str = "pass", model: str = "site.model") -> None:
        self.config.write_text(
            f'model = "{model}"\nbench = true\n'
            f'[camera]\nsource = "{source}"\nfps = {fps}\nloop = true\n'
            '[geometry]\nmount = "body"\nmm_per_px = 5\ndatum_row = 479\n'
            f'[modbus.tcp]\nlisten = "127.0.0.1:{self.port}"\n'
            f'[metrics]\nlisten = "127.0.0.1:{self.metrics_port}"\n'
            "[recorder]\nclips_mb = 100\nlog_mb = 2\n"
        )

    @contextmanager
    def running(self) -> Iterator[tuple[subprocess.Popen[Any], Client]]:
        """Yields as soon as Modbus has answered."""
        line = [*COMMAND, "run", "--config", str(self.config)]
        with (self.folder / "log").open("a") as log, subprocess.Popen(line, stderr=log) as process:
            try:
                client = None
                while client is None:
                    if process.poll() is not None:
                        sys.exit((self.folder / "log").read_text())
                    with suppress(ConnectionRefusedError):
                        client = Client(self.port)
                    time.sleep(0.005)
                client.status()
                yield process, client
                client.close()
            finally:
                process.terminate()


@contextmanager
def simulated_site(size: tuple[int, int]) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RUNTIME_DIRECTORY"] = folder
        yield Site(Path(folder), size)


def await_decision(client: Client) -> None:
    deadline_s = time.monotonic() + 600
    while not (told := client.status()).frames:
        if time.monotonic() > deadline_s:
            sys.exit(f"No decision came: {told.reason.meaning}.")
        time.sleep(0.01)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
