"""`seamwatch plc`, against a live bridge."""

import json
import subprocess
import threading
import time
from dataclasses import replace

import pytest

from bridge.kit import SEEING, serial_cable
from seamwatch_bridge.codes import Flag
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.links import Links
from seamwatch_bridge.settings import RtuSettings, Rules, TcpSettings
from support import COMMAND, free_port, json_lines, refusal, seamwatch, wait_for


class Daemon:
    """Decides 50 times a second."""

    def __init__(self):
        self.exchange = Exchange(Rules(bench=True, camera_offset_cm=0))
        self.decision = SEEING
        self.tcp = TcpSettings(port=free_port())
        self.address = f"127.0.0.1:{self.tcp.port}"
        self.hung = threading.Event()

    def loop(self):
        while not self.hung.wait(0.02):
            self.exchange.publish(replace(self.decision, captured_s=time.monotonic()))
            self.exchange.beat()


@pytest.fixture
def daemon():
    daemon = Daemon()
    loop = threading.Thread(target=daemon.loop)
    loop.start()
    with Links(daemon.exchange, daemon.tcp) as daemon.links:
        yield daemon
        daemon.hung.set()
        loop.join()


def test_it_follows_a_live_daemon_and_writes_nothing(daemon):
    polls = json_lines("plc", daemon.address, "--count", 4)
    assert (polls[0]["fallback"], polls[0]["roof_mm"]) == ("heartbeat", None)
    assert (polls[-1]["fallback"], polls[-1]["roof_mm"]) == ("none", 1750)
    assert daemon.exchange.read(100, 5) == [0] * 5


def test_it_follows_a_recording_only_on_the_bench_where_it_also_writes(daemon):
    daemon.decision = replace(SEEING, flags=Flag.RECORDING)
    assert "memory (recording)" in seamwatch("plc", daemon.address, "--count", 4).stdout
    machine = ["--position-cm", 2500, "--arm-mm", -300, "--clip"]
    last = json_lines("plc", daemon.address, "--count", 5, "--bench", *machine)[-1]
    assert (last["roof_mm"], last["registers"]["position_cm"]) == (1750, 2500)
    assert daemon.exchange.read(100, 4) == [5, 2500, 0x8000, 65536 - 300]
    assert daemon.exchange.take_clip_request()


def test_it_polls_a_serial_line(daemon, tmp_path):
    with serial_cable(tmp_path / "ours", tmp_path / "plc"):
        daemon.links.reconfigure(None, RtuSettings(str(tmp_path / "ours"), unit=9), None)
        wait_for(lambda: daemon.links.health()["rtu"].connections)
        said = seamwatch("plc", tmp_path / "plc", "--unit", 9, "--parity", "e", "--count", 4).stdout
    assert said.splitlines()[-1].split()[:6] == ["follows", "both", "roof", "1750", "floor", "-120"]


def test_it_falls_back_and_carries_on_when_the_daemon_goes(daemon):
    line = [*COMMAND, "plc", daemon.address, "--json", "--count", "300"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as plc:
        polls = map(json.loads, plc.stdout)
        next(poll for poll in polls if poll["roof_mm"])
        daemon.links.reconfigure(None, None, None)
        lost = next(poll for poll in polls if poll["fallback"] == "heartbeat")
        plc.terminate()
    assert lost["roof_mm"] is None
    assert "does not answer" in lost["problem"]


def test_bad_input(tmp_path):
    assert "Add --bench" in refusal("plc", "--arm-mm", 5)
    assert "HOST:PORT" in refusal("plc", "shearer")
    assert "no such serial port" in refusal("plc", tmp_path / "ttyUSB7")
    assert "does not answer" in seamwatch("plc", f"127.0.0.1:{free_port()}", status=1).stderr
