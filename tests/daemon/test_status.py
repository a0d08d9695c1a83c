"""The figures that the daemon gives of itself."""

import socket
import time
from dataclasses import replace

import pytest

from bridge.kit import SEEING
from seamwatch.checks import daemon_findings
from seamwatch.config import load_config
from seamwatch.config.schema import Metrics
from seamwatch.deciding.setup import Setup
from seamwatch.service import metrics
from seamwatch.service.loader import Loader
from seamwatch.service.loop import DecisionLoop, Timing
from seamwatch.service.status import describe
from seamwatch_bridge.codes import Flag, Reason
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.links import Links
from support import free_port


class Parts:
    """A daemon whose loop does not turn, with a camera that never opens."""

    def __init__(self, folder, settings=""):
        (folder / "seamwatch.toml").write_text(f'{settings}\n[camera]\nsource = "frames"')
        config = load_config(folder)
        self.exchange = Exchange(replace(config.rules(arm_mounted=False), max_age_ms=60_000))
        self.loop = DecisionLoop(config, self.exchange)
        self.loop.stop()

    def status(self, idle_s=0, **decision):
        self.exchange.publish(replace(SEEING, captured_s=time.monotonic(), model_id=0, **decision))
        self.loop.turned_s = time.monotonic() - idle_s
        links = Links(self.exchange)
        return describe(self.loop, Loader(self.loop, links), links)


def test_frames_that_passed_with_no_model_do_not_flatter_the_speed(tmp_path):
    parts = Parts(tmp_path)
    parts.loop.timings.extend([Timing(-9, 0, 0.001, False)] * 90 + [Timing(-9, 0.25, 0.3, True)])
    status = parts.status()
    assert (status["compute_ms"]["p50"], status["latency_ms"]["p50"]) == (250, 300)


def test_in_client_mode_it_shows_the_block_that_is_pushed(tmp_path):
    client = '[modbus.client]\nconnect = "127.0.0.1:5020"\nwrite_address = 0\nread_address = 50'
    parts = Parts(tmp_path, client)
    told = parts.status()["plc"]
    assert (told["valid"], told["reason"]) == ([], "plc_heartbeat_lost")
    for beat in (1, 2):
        parts.exchange.write(100, [beat, 500])
    assert parts.status()["plc"]["roof_mm"] == 1750


@pytest.mark.parametrize(
    ("state", "remarks"),
    [
        ({}, {}),
        ({"roof": None}, {}),
        ({"idle_s": 5}, {"daemon": "FAIL"}),
        ({"flags": Flag.RECALIBRATE}, {"picture": "FAIL"}),
        ({"reason": Reason.REFERENCE_HIDDEN}, {"picture": "note"}),
    ],
)
def test_check_does_not_pass_a_daemon_that_gives_no_heights(tmp_path, state, remarks):
    parts = Parts(tmp_path)
    for beat in (1, 2):
        parts.exchange.write(100, [beat, 500])
    found = daemon_findings(parts.status(**state), Setup(parts.loop.config))
    assert {part: grade for grade, part, _ in found if grade != "ok"} == remarks


@pytest.mark.parametrize(
    ("change", "expected_part"),
    [
        ({"recorder": {"problem": "The recorder failed."}}, "recorder"),
        ({"threads": {"Journal": {"problem": "Journal failed.", "restarts": 1}}}, "daemon"),
    ],
)
def test_check_fails_a_daemon_with_a_failing_part(tmp_path, change, expected_part):
    parts = Parts(tmp_path)
    findings = daemon_findings(parts.status() | change, Setup(parts.loop.config))
    assert [part for grade, part, _ in findings if grade == "FAIL"] == [expected_part]


def test_check_notices_a_daemon_that_is_still_on_the_bench(tmp_path):
    status = Parts(tmp_path, "bench = true").status()
    found = daemon_findings(status, Setup(Parts(tmp_path).loop.config))
    assert [part for grade, part, _ in found if grade == "FAIL"] == ["daemon"]


def test_a_metrics_connection_that_says_nothing_is_closed(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(metrics._Handler, "timeout", 0.05)
    address = Metrics(listen=f"127.0.0.1:{free_port()}").listen
    with (
        metrics.open_metrics_server(address, Parts(tmp_path).status) as server,
        socket.create_connection(address, timeout=30) as silent,
    ):
        server.handle_request()
        assert silent.recv(1) == b""
    assert not capfd.readouterr().err
