"""The status, as Prometheus metrics."""

import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from seamwatch.config.values import Address
from seamwatch.control.server_thread import ThreadingServerMixIn
from seamwatch.errors import InputError
from seamwatch_bridge.codes import Flag, Reason, State, Valid
from seamwatch_bridge.settings import CONTACTS

Values = float | None | Mapping[str, float | None]


def _family(name: str, meaning: str, values: Values, label: str | None = None) -> Metric:
    """A value that is unknown has no sample, as any stand-in would be plotted."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"seamwatch_{name}", meaning, labels=[label] if label else [])
    for key, value in values.items() if isinstance(values, Mapping) else [("", values)]:
        if value is not None:
            family.add_metric([key] if label else [], float(value))
    return family


def _scaled(thousandths: float | None) -> float | None:
    return None if thousandths is None else thousandths / 1000


def families(status: dict[str, Any]) -> Iterator[Metric]:
    plc, camera, links = status["plc"], status["camera"], status["links"]
    recorder = status["recorder"] or {}
    yield _family("state", "Register 4", State[plc["state"].upper()])
    yield _family("reason", "Register 5", Reason[plc["reason"].upper()])
    yield _family("model_id", "Register 18", plc["model_id"])
    for key, bits, meaning in (("valid", Valid, "Register 6"), ("flags", Flag, "Register 17")):
        names = (str(bit.name).lower() for bit in bits)
        yield _family(key, meaning, {name: name in plc[key] for name in names}, "bit")
    heights = {name: _scaled(plc[f"{name}_mm"]) for name in CONTACTS}
    yield _family("height_meters", "Above the datum, while valid", heights, "contact")
    yield _family("age_seconds", "Of the frame behind the decision", _scaled(plc["age_ms"]))
    yield _family("visibility_ratio", "Register 15", _scaled(plc["visibility"]))
    yield _family(
        "loop_idle_seconds", "Since the decision loop last ran", _scaled(status["loop_idle_ms"])
    )
    for key, meaning in (("compute", "To judge a frame"), ("latency", "From capture to register")):
        ranks = {rank: _scaled(ms) for rank, ms in (status[f"{key}_ms"] or {}).items()}
        yield _family(f"{key}_seconds", f"{meaning}, over the last 1000 frames", ranks, "rank")
    yield from _totals(status["totals"])
    yield _family("frames_decided_total", "Frames judged", status["decided"])
    yield _family("frames_dropped_total", "Frames overtaken by a newer one", camera["dropped"])
    yield _family("camera_restarts_total", "Restarts of capture", camera["restarts"])
    yield _family("reloads_total", "Reloads that succeeded", status["reloads"])
    working = {name: link["problem"] is None for name, link in links.items()}
    yield _family("modbus_up", "Whether the link works", working, "link")
    for key, meaning in (("requests", "Requests"), ("refused", "Requests and peers refused")):
        counts = {name: link[key] for name, link in links.items()}
        yield _family(f"modbus_{key}_total", meaning, counts, "link")
    restarts = {name: thread["restarts"] for name, thread in status["threads"].items()}
    yield _family("thread_restarts_total", "Restarts after an exception", restarts, "thread")
    yield _family("clips_total", "Clips saved", recorder.get("clips"))
    yield _family("recordings_lost_total", "Clips and log writes not saved", recorder.get("lost"))


def _totals(totals: dict[str, Any]) -> Iterator[Metric]:
    meaning = "Time for which registers 4 and 5 said this"
    seconds = CounterMetricFamily("seamwatch_seconds_total", meaning, labels=["state", "reason"])
    for *labels, value in totals["seconds"]:
        seconds.add_metric(labels, value)
    yield seconds
    yield _family("travel_meters_total", "The shearer's travel, by register 101", totals["meters"])
    for key, meaning in (("valid_seconds", "Time"), ("valid_meters", "Travel")):
        yield _family(f"{key}_total", f"{meaning} with a valid height", totals[key], "contact")


class _StatusCollector(Collector):
    def __init__(self, status: Callable[[], dict[str, Any]]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        return families(self._status())


class _Handler(WSGIRequestHandler):
    # Without it, each connection that is cut before its request holds a thread for good.
    timeout = 5

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""


class _Server(ThreadingServerMixIn, WSGIServer):
    def __init__(self, address: Address) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        super().__init__(address, _Handler)


def open_metrics_server(address: Address, get_status: Callable[[], dict[str, Any]]) -> WSGIServer:
    """Raises InputError if `address` cannot be bound."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(get_status))
    ProcessCollector(registry=registry)
    try:
        server = _Server(address)
    except (OSError, TypeError, UnicodeError) as error:
        raise InputError(
            f"No metrics on {address} ({error}). Set another metrics.listen."
        ) from None
    server.set_app(make_wsgi_app(registry))
    return server
