"""Decisions, clocks and independent Modbus peers for the bridge's tests."""

import re
import struct
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace

from seamwatch_bridge.codes import Material, Reason, State
from seamwatch_bridge.decision import Decision, Height
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.settings import Rules
from support import need_tool, wait_for

SEEING = Decision(
    State.SEEING,
    Reason.NONE,
    frame=7,
    roof=Height(1750.4, 11.2),
    floor=Height(-120, 9),
    marker=Height(800, 10),
    material=Material.COAL,
    confidence=0.93,
    rock_share=0.04,
    visibility=0.8,
    model_id=4242,
)


class Bench:
    """An exchange whose time moves only when the test says so."""

    def __init__(self, **rules):
        self.now = 1000.0
        self.beats = 0
        self.exchange = Exchange(Rules(**rules), clock=lambda: self.now)

    @classmethod
    def with_plc(cls, **rules):
        bench = cls(**rules)
        bench.plc_writes()
        bench.plc_writes()
        return bench

    def see(self, ago=0.0, **changes):
        self.exchange.publish(replace(SEEING, **{"captured_s": self.now - ago, **changes}))
        return self.exchange.status()

    def plc_writes(self, position=0, arm=0, after=0.1):
        self.now += after
        self.beats += 1
        assert self.exchange.write(100, [self.beats, position, 0, arm & 0xFFFF])


def seeing_exchange():
    """On the real clock, with a decision that outlasts a slow test."""
    exchange = Exchange(Rules(bench=True, max_age_ms=60_000))
    exchange.publish(replace(SEEING, captured_s=time.monotonic()))
    return exchange


def framed(message):
    """With the CRC of the serial line specification, worked out bit by bit."""
    crc = 0xFFFF
    for byte in message:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xA001 if crc & 1 else 0)
    return message + struct.pack("<H", crc)


def read_request(address=0, count=19, unit=1, function=4):
    return struct.pack(">BBHH", unit, function, address, count)


def mbpoll(*words):
    """The registers that one poll printed, by address."""
    line = [need_tool("mbpoll"), "-0", "-1", "-o", "5", *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    return {int(a): int(v) for a, v in re.findall(r"^\[(\d+)\]:\s+(\d+)", done.stdout, re.M)}


@contextmanager
def serial_cable(one_end, other_end):
    ends = [f"pty,raw,echo=0,link={end}" for end in (one_end, other_end)]
    with subprocess.Popen([need_tool("socat"), *ends]) as socat:
        try:
            wait_for(lambda: one_end.exists() and other_end.exists())
            yield
        finally:
            socat.terminate()
