"""What wires and PLCs do, done to the real daemon."""

import socket
import time
from contextlib import ExitStack

import serial

from bridge.kit import framed, mbpoll, read_request, serial_cable
from bridge.test_client import OURS, THEIRS, program, running  # noqa: F401
from daemon.rig import HEIGHTS
from seamwatch_bridge.controller import Controller, Fallback
from seamwatch_bridge.registers import Status
from seamwatch_bridge.settings import ClientSettings
from support import free_port, wait_for


def poll_serial(device):
    return Status.from_words(
        [*mbpoll("-m", "rtu", "-P", "none", "-r", 0, "-c", 19, device).values()]
    )


def test_serial_outlives_a_replugged_adapter_and_a_shared_bus_and_tcp_abandoned_connections(site):
    by_id, far_end = site.folder / "by-id", site.folder / "plc"
    site.settings["modbus"]["rtu"] = {"port": by_id, "parity": "N"}
    site.settings["modbus"]["tcp"]["max_connections"] = 4
    site.configure()

    def line_is_up():
        return site.ask("status")["links"]["rtu"]["problem"] is None

    site.start().until_right()
    with site.plc() as tcp:
        assert not line_is_up()
        with serial_cable(by_id, far_end):
            wait_for(line_is_up)
            first_name = by_id.resolve()
            wait_for(lambda: HEIGHTS in poll_serial(far_end).valid)
        wait_for(lambda: not line_is_up())
        wait_for(lambda: tcp.status().valid)
        with serial_cable(site.folder / "a", site.folder / "b"), serial_cable(by_id, far_end):
            assert by_id.resolve() != first_name
            wait_for(line_is_up)
            site.scene.check(wait_for(lambda: (told := poll_serial(far_end)).valid and told))
            share_the_bus(far_end)
        wait_for(lambda: tcp.status().valid)

    with ExitStack() as abandoned:
        for _ in range(12):
            abandoned.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        site.until_right()


def share_the_bus(device):
    others = [
        framed(read_request(unit=2)),
        framed(bytes([2, 4, 2, 0, 7])),
        framed(bytes([2, 0x84, 2])),
        framed(bytes([3, 16, 0, 100, 0, 1, 2, 0, 9])),
        framed(bytes([3, 16, 0, 100, 0, 1])),
        framed(bytes([0, 6, 0, 100, 0, 1])),
        bytes(range(200, 240)),
    ]
    with serial.Serial(str(device), timeout=0.1) as bus:
        for message in others:
            bus.write(message)
            assert bus.read(1) == b""
        bus.timeout = 10
        bus.write(framed(read_request(count=1)))
        assert bus.read(7) == framed(bytes([1, 4, 2, 0, 1]))


def test_the_plc_falls_back_when_the_daemon_is_killed_in_client_mode(site, program):  # noqa: F811
    settings = ClientSettings("127.0.0.1", OURS, THEIRS, free_port())
    client = {
        "connect": f"127.0.0.1:{settings.port}",
        "write_address": OURS,
        "read_address": THEIRS,
    }
    site.configure(modbus={"client": client})
    controller = Controller()
    with running(program, settings) as plc:
        site.start()

        def steering():
            return controller.scan(plc.scan(), time.monotonic()).fallback == Fallback.NONE

        wait_for(steering, 90)
        site.process.kill()
        site.process.wait()
        left_behind, dead_s = plc.scan(), time.monotonic()
        site.scene.check(left_behind)
        controller.scan(left_behind, dead_s)
        assert plc.scan() == left_behind
        assert controller.scan(left_behind, dead_s + 0.501).fallback == Fallback.HEARTBEAT
