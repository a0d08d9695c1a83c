"""Trying each part of a site as the daemon would use it."""

import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from seamwatch.cameras.feed import FIRST_FRAME_S, Feed
from seamwatch.config import Config, SourceKind
from seamwatch.control.client import HUNG_MS, Daemon, NotRunning
from seamwatch.deciding.judge import Judge, Verdict
from seamwatch.deciding.setup import Setup, load_setup
from seamwatch_bridge.client import probe
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.serial_line import open_line
from seamwatch_bridge.tcp import TcpServer

_WATCH_S = 2.0
_SLOWEST_TURN_MS = 200
_LASTING = (Reason.RECALIBRATE, Reason.OUT_OF_RANGE)
_NOT_THE_PICTURES = (
    Reason.NONE, Reason.NO_CONTACT, Reason.THIN_ROCK, Reason.COAL_TO_EDGE, Reason.NO_GEOMETRY,
    Reason.RECORDING, Reason.FAILED_DUST_CHECK, Reason.BENCH_METHOD, Reason.POSE_UNCONFIRMED,
)  # fmt: skip
"""Normal, or named on another line."""


class Finding(NamedTuple):
    grade: Literal["ok", "note", "FAIL"]
    part: str
    text: str


def findings(config: Config) -> Iterator[Finding]:
    """A running daemon holds the camera and the ports, so it is asked about them."""
    running = None
    with suppress(NotRunning):
        running = Daemon(config.path).status()
    yield Finding("ok", "settings", str(config.path))
    if config.bench:
        yield Finding("note", "settings", "bench = true. Remove it before a machine is steered.")
    elif config.require_camera().kind is SourceKind.RECORDING:
        cure = "Name a camera, or set bench = true"
        yield Finding("FAIL", "settings", f"Nothing is valid from a recording. {cure}.")
    setup = load_setup(config)
    yield from _model(setup)
    if running:
        yield from daemon_findings(running, setup)
    else:
        yield from _camera(setup)
        yield from port_findings(config)
    if not any(config.modbus.settings()):
        yield Finding(
            "FAIL", "modbus", "No Modbus link is configured. Add [modbus.tcp], for example."
        )
    yield from _recorder(config)


def _model(setup: Setup) -> Iterator[Finding]:
    if setup.fault or not setup.model:
        yield Finding("FAIL", "model", setup.fault.message if setup.fault else "none")
        return
    named = f"{setup.model.record.method}, id {setup.id}"
    if setup.model.passed_dust_check and setup.model.recogniser.notices_change:
        yield Finding("ok", "model", f"{named}, passed its dust check")
    else:
        grade: Literal["note", "FAIL"] = "note" if setup.config.bench else "FAIL"
        why = Reason.BENCH_METHOD if setup.model.passed_dust_check else Reason.FAILED_DUST_CHECK
        yield Finding(grade, "model", f"{named}. {why.meaning}.")
    if setup.geometry is None:
        cure = "Measure it in `seamwatch calibrate`, or add [geometry]"
        yield Finding("FAIL", "geometry", f"There is none, so no height is valid. {cure}.")
    elif setup.geometry.landmark is None:
        cure = "Mark a fixed part in `seamwatch calibrate`"
        yield Finding("note", "geometry", f"A knocked camera would not be noticed. {cure}.")
    else:
        yield Finding("ok", "geometry", f"measured for {setup.geometry.camera}")
    if setup.geometry and setup.geometry.lens_position is None:
        cure = "Give the lens's position under Measure"
        withheld = "Heights are withheld, not corrected, when the face is nearer or further"
        yield Finding("note", "geometry", f"{withheld}. {cure}.")


def _camera(setup: Setup) -> Iterator[Finding]:
    camera = setup.config.require_camera()
    setup.warm_up()
    judge, feed = Judge(setup, kind=camera.kind, remember=False), Feed(camera, setup.max_age_s)
    verdict: Verdict | None = None
    arrivals, computes, latencies = list[float](), list[float](), list[float]()
    deadline_s = time.monotonic() + FIRST_FRAME_S + 5
    try:
        while time.monotonic() < deadline_s:
            if frame := feed.take(0.05):
                arrivals.append(time.monotonic())
                verdict = judge.judge(frame, len(arrivals))
                computes.append(time.monotonic() - arrivals[-1])
                latencies.append(time.monotonic() - frame.captured_s)
                deadline_s = arrivals[0] + _WATCH_S
            elif feed.fault:
                break
        fault, dropped = feed.fault, feed.dropped
    finally:
        feed.stop()
    if verdict is None or (fault and not (fault.final and fault.reason is Reason.NO_FRAMES)):
        yield Finding("FAIL", "camera", fault.message if fault else Reason.NO_FRAMES.meaning)
        return
    if not fault and time.monotonic() - arrivals[-1] > setup.max_age_s + 2 / camera.fps:
        yield Finding("FAIL", "camera", f"{camera.name}: stopped giving frames. Check the cable.")
        return
    rate = (len(arrivals) - 1 + dropped) / (arrivals[-1] - arrivals[0]) if arrivals[1:] else 0
    yield Finding("ok", "camera", f"{verdict.signature}, {rate:.1f} frames/s")
    if setup.model:
        decision, problem = verdict.decision, verdict.fault.message if verdict.fault else None
        yield _picture(decision.state, decision.reason, problem)
    if verdict.reading and rate:
        yield _speed(_median_ms(computes), _median_ms(latencies), rate, setup)


def _median_ms(seconds: list[float]) -> float:
    return sorted(seconds)[len(seconds) // 2] * 1000


def _picture(state: State, reason: Reason, problem: str | None) -> Finding:
    if state is State.FAULT or reason in _LASTING:
        return Finding("FAIL", "picture", problem or reason.meaning)
    if state is State.SEEING and reason in _NOT_THE_PICTURES:
        return Finding("ok", "picture", "clear enough to judge")
    return Finding("note", "picture", problem or reason.meaning)


def _speed(compute_ms: float, latency_ms: float, fps: float, setup: Setup) -> Finding:
    oldest_ms = latency_ms + max(compute_ms, 1000 / fps)
    limit_ms = setup.config.limits.max_age_ms
    text = f"{compute_ms:.0f} ms a frame; a decision gets {oldest_ms:.0f} of {limit_ms:.0f} ms old"
    if oldest_ms > limit_ms or compute_ms > _SLOWEST_TURN_MS:
        cure = "Set a smaller camera.size" if compute_ms > 1000 / fps else "Raise camera.fps"
        return Finding("FAIL", "speed", f"{text}, so readings would be too old. {cure}.")
    return Finding("ok", "speed", text)


def port_findings(config: Config) -> Iterator[Finding]:
    tcp, rtu, client = config.modbus.settings()

    def listen() -> Finding:
        assert tcp
        server = TcpServer(Exchange(), tcp, writable=False)
        try:
            server.start()
        except BridgeError as error:
            # The unit lets the service open port 502, but not its user at a shell.
            if not (isinstance(error.__cause__, PermissionError) and tcp.port < 1024):
                raise
            only = f"Only the service may open TCP port {tcp.port}"
            return Finding("note", "modbus", f"{only}. Check again while the service runs.")
        server.stop()
        return Finding("ok", "modbus", f"TCP port {tcp.port} on {tcp.host} is free")

    def open_serial() -> Finding:
        assert rtu
        open_line(rtu).close()
        return Finding("ok", "modbus", f"{rtu.port} opens")

    def read_plc() -> Finding:
        assert client
        probe(client)
        return Finding("ok", "modbus", f"the PLC at {client.host} answers")

    for settings, attempt in ((tcp, listen), (rtu, open_serial), (client, read_plc)):
        try:
            if settings:
                yield attempt()
        except BridgeError as error:
            yield Finding("FAIL", "modbus", str(error))
    if config.metrics.enabled:
        listen_on = config.metrics.listen
        family = socket.AF_INET6 if ":" in listen_on.host else socket.AF_INET
        try:
            socket.create_server(listen_on, family=family).close()
        except OSError, TypeError:
            yield Finding(
                "note", "metrics", f"{listen_on} is not free. Set another metrics.listen."
            )


def daemon_findings(status: dict[str, Any], setup: Setup) -> Iterator[Finding]:
    plc, camera = status["plc"], status["camera"]
    if status["loop_idle_ms"] > HUNG_MS:
        yield Finding("FAIL", "daemon", "its decision loop has stopped. Restart it.")
        return
    if status["bench"] and not setup.config.bench:
        yield Finding("FAIL", "daemon", "still runs with bench = true. Reload it.")
    elif plc["model_id"] == setup.id:
        yield Finding("ok", "daemon", "is running, so what follows is its own report")
    else:
        stale = "runs another model or geometry than the files give. Reload it"
        yield Finding("note", "daemon", f"{stale}. What follows is its own report.")
    if camera["problem"]:
        yield Finding("FAIL", "camera", camera["problem"])
    else:
        yield Finding("ok", "camera", f"{camera['name']}, {camera['fps']} frames/s")
        state, reason = State[plc["state"].upper()], Reason[plc["reason"].upper()]
        yield _picture(state, reason, status["problem"])
    if camera["fps"] and status["model"]:
        yield _speed(status["compute_ms"]["p50"], status["latency_ms"]["p50"], camera["fps"], setup)
    for name, link in status["links"].items():
        good = Finding("ok", "modbus", f"{name}, {link['requests']} requests")
        yield Finding("FAIL", "modbus", link["problem"]) if link["problem"] else good
    if recorder_problem := (status["recorder"] or {}).get("problem"):
        yield Finding("FAIL", "recorder", recorder_problem)
    reported = {
        recorder_problem,
        camera["problem"],
        *(link["problem"] for link in status["links"].values()),
    }
    for thread in status["threads"].values():
        if thread["problem"] and thread["problem"] not in reported:
            # One that never raised an unexpected exception only lacks a port or a disk.
            yield Finding("FAIL" if thread["restarts"] else "note", "daemon", thread["problem"])


def _recorder(config: Config) -> Iterator[Finding]:
    settings = config.recorder
    if not settings.enabled:
        return
    folder = settings.folder
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Finding("FAIL", "recorder", f"{folder}: not writable. Set another recorder.folder.")
    elif (free_mb := shutil.disk_usage(nearest).free / 1e6) < settings.keep_free_mb:
        yield Finding("FAIL", "recorder", f"{folder}: only {free_mb:.0f} MB left. Free some space.")
    else:
        yield Finding("ok", "recorder", f"{folder}, {free_mb:.0f} MB free")
