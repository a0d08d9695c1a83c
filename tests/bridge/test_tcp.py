"""The TCP server, over loopback. Other hosts are played by other addresses in 127/8."""

import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
from pymodbus.client import ModbusTcpClient

from bridge.kit import SEEING, mbpoll, read_request, seeing_exchange
from seamwatch_bridge.decision import Height
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.links import Links
from seamwatch_bridge.poller import Poller, read_status
from seamwatch_bridge.settings import TcpSettings
from support import free_port, wait_for

ROOF = read_request(8, 1)
ROOF_REPLY = bytes.fromhex("01 04 02 06d6")
WRITE = bytes.fromhex("01 06 0065 0007")
WRITE_REFUSED = bytes.fromhex("01 86 01")


class Site(ExitStack):
    def serve(self, **options):
        self.exchange = seeing_exchange()
        self.settings = TcpSettings(port=free_port(), **options)
        self.port = self.settings.port
        self.links = self.enter_context(Links(self.exchange, self.settings))

    def connect(self, source="127.0.0.1"):
        peer = socket.create_connection(("127.0.0.1", self.port), 10, (source, 0))
        return self.enter_context(peer)


@pytest.fixture
def site():
    with Site() as site:
        yield site


def packet(message, transaction=1):
    return struct.pack(">HHH", transaction, 0, len(message)) + message


def ask(peer, message):
    """Empty if the server has hung up."""
    with suppress(ConnectionError):
        peer.sendall(packet(message))
        return peer.recv(300)[6:]
    return b""


@pytest.mark.parametrize(("unit", "table"), [(1, 3), (1, 4), (255, 3)])
def test_mbpoll_reads_block_0(site, unit, table):
    site.serve()
    words = mbpoll("-p", site.port, "-a", unit, "-t", table, "-r", 0, "-c", 19, "127.0.0.1")
    assert [words[n] for n in (0, 6, 7, 8, 9, 18)] == [1, 15, 1, 1750, 65536 - 120, 4242]


def test_unit_0_is_answered(site):
    site.serve()
    assert ask(site.connect(), read_request(8, 1, unit=0)) == b"\0" + ROOF_REPLY[1:]


def test_mbpoll_writes_block_100(site):
    site.serve()
    mbpoll("-p", site.port, "-r", 100, "127.0.0.1", 1, 2500, 80, 65536 - 300)
    mbpoll("-p", site.port, "-r", 100, "127.0.0.1", 2)
    assert site.exchange.read(100, 4) == [2, 2500, 80, 65536 - 300]


def test_it_says_what_it_is(site):
    site.serve()
    with ModbusTcpClient("127.0.0.1", port=site.port) as client:
        identity = client.read_device_information().information
    assert (identity[0], len(identity)) == (b"seamwatch", 3)


def test_requests_may_be_split_or_run_together(site):
    site.serve()
    peer = site.connect()
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in packet(ROOF, 1):
        peer.sendall(bytes([byte]))
        time.sleep(0.002)
    peer.sendall(packet(ROOF, 2) + packet(ROOF, 3))
    expected = b"".join(packet(ROOF_REPLY, number) for number in (1, 2, 3))
    with peer.makefile("rb") as stream:
        assert stream.read(len(expected)) == expected


@pytest.mark.parametrize(
    ("options", "outcomes"),
    [
        ({}, [WRITE, WRITE, WRITE]),
        ({"allow": ("127.0.0.2",)}, [b"", WRITE, b""]),
        ({"allow": ("127.0.0.2", "127.0.0.3")}, [b"", WRITE_REFUSED, WRITE_REFUSED]),
        ({"allow": ("127.0.0.2/31",), "writer": "127.0.0.3"}, [b"", WRITE_REFUSED, WRITE]),
    ],
)
def test_who_may_connect_and_write(site, options, outcomes):
    site.serve(**options)
    assert [ask(site.connect(f"127.0.0.{n}"), WRITE) for n in (1, 2, 3)] == outcomes


def test_abandoned_connections_never_lock_the_plc_out(site):
    site.serve(max_connections=4)
    abandoned = []
    for _ in range(40):
        abandoned.append(site.connect())
        assert ask(abandoned[-1], ROOF) == ROOF_REPLY
    assert [ask(peer, ROOF) for peer in abandoned] == [b""] * 36 + [ROOF_REPLY] * 4
    assert site.links.health()["tcp"].connections == 4


def test_silent_connections_do_not_push_out_one_that_polls(site):
    site.serve(max_connections=4)
    plc = site.connect()
    assert ask(plc, ROOF) == ROOF_REPLY
    for _ in range(20):
        site.connect()
    assert ask(site.connect(), ROOF) == ask(plc, ROOF) == ROOF_REPLY


def test_a_stuck_or_mistaken_client_holds_nobody_up(site):
    site.serve()
    site.connect().sendall(packet(ROOF)[:9])
    browser = site.connect()
    browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert browser.recv(100) == b""
    site.connect().sendall(packet(read_request()) * 2000)
    assert ask(site.connect(), ROOF) == ROOF_REPLY


def test_no_read_mixes_two_decisions(site):
    site.serve()
    done = threading.Event()

    def decide():
        frame = 0
        while not done.wait(1e-4):
            frame = (frame + 1) % 30_000
            heights = dict.fromkeys(("roof", "floor"), Height(frame, 1))
            now = time.monotonic()
            site.exchange.publish(replace(SEEING, frame=frame, captured_s=now, **heights))

    loop = threading.Thread(target=decide)
    loop.start()
    site.callback(loop.join)
    site.callback(done.set)
    wait_for(lambda: site.exchange.status().roof_sigma_mm == 1)
    with Poller.tcp("127.0.0.1", site.port) as plc:
        blocks = [plc.status() for _ in range(500)]
    assert all(block.frames == block.roof_mm == block.floor_mm for block in blocks)
    assert len({block.frames for block in blocks}) > 10


def test_a_port_in_use_is_named(site):
    site.serve()
    with pytest.raises(BridgeError, match=rf"127.0.0.1:{site.port} .*in use.*another port"):
        Links(site.exchange, site.settings).start()


def test_a_reload_keeps_those_who_are_still_allowed(site):
    site.serve()
    plc, laptop = site.connect("127.0.0.2"), site.connect("127.0.0.3")
    assert ask(plc, ROOF) == ask(laptop, ROOF) == ROOF_REPLY
    site.links.reconfigure(replace(site.settings, allow=("127.0.0.2",)), None, None)
    assert (ask(plc, ROOF), ask(laptop, ROOF)) == (ROOF_REPLY, b"")


@pytest.mark.parametrize("same_port", [False, True])
def test_a_reload_to_a_busy_address_keeps_the_old_one(site, same_port):
    site.serve()
    plc = site.connect()
    port = site.port if same_port else free_port()
    site.enter_context(socket.create_server(("127.0.0.2", port)))
    with pytest.raises(BridgeError):
        site.links.reconfigure(TcpSettings("127.0.0.2", port), None, None)
    assert read_status("127.0.0.1", site.port).roof_mm == 1750
    assert same_port or ask(plc, ROOF) == ROOF_REPLY
