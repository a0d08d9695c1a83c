"""Putting the daemon together, and taking it apart."""

import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack
from functools import partial
from socketserver import BaseServer
from typing import Any

from seamwatch.config import Config
from seamwatch.control.server import start_control_server
from seamwatch.control.server_thread import start_server_thread
from seamwatch.errors import InputError
from seamwatch.service.journal import log, logging_to_stderr
from seamwatch.service.loader import Loader
from seamwatch.service.loop import DecisionLoop
from seamwatch.service.map_keeper import MapKeeper
from seamwatch.service.signals import Signals
from seamwatch.service.status import describe
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.links import Links

_SWITCH_THREADS_S = 0.0005
_STOP_TIMEOUT_S = 1.0


def serve(config: Config, signals: Signals) -> None:
    """Until a signal says to stop. Raises InputError if the TCP port cannot be opened."""
    config.require_camera()
    # Modbus replies share the interpreter with the loop, and would wait 5 ms for each turn at it.
    sys.setswitchinterval(_SWITCH_THREADS_S)
    exchange = Exchange(config.rules(arm_mounted=False))
    links = Links(exchange, *config.modbus.settings())
    with logging_to_stderr(), ExitStack() as stack:
        try:
            links.start()
        except BridgeError as error:
            raise InputError(f"{config.path}: {error}") from None
        loop = DecisionLoop(config, exchange)
        stack.callback(loop.stop)
        keeper = MapKeeper(config, exchange)
        stack.callback(keeper.stop)
        stack.callback(links.stop)
        loader = Loader(loop, links)
        desk = _Desk(loop, exchange, links, keeper, loader)
        control_thread = start_control_server(config.path, desk.answers)
        stack.callback(control_thread.stop, _STOP_TIMEOUT_S)
        start_server_thread("Metrics server", partial(_serve_metrics, loop, desk.status))
        stack.callback(exchange.withdraw)
        if not any(config.modbus.settings()):
            log.warning("%s has no [modbus] section, so no PLC gets any data.", config.path)
        loader.start()
        while not signals.stop:
            loop.turn()
            if loop.judge:
                keeper.keep_up(loop.judge.setup)
            if signals.take_reload():
                loader.request_reload()
        log.info("stopped")


def _serve_metrics(
    loop: DecisionLoop, get_status: Callable[[], dict[str, Any]]
) -> Generator[BaseServer]:
    """Yields the server for as long as the [metrics] section is unchanged."""
    settings = loop.config.metrics
    if settings.enabled:
        # Imported here, so that a failure is this thread's alone.
        from seamwatch.service.metrics import open_metrics_server

        with open_metrics_server(settings.listen, get_status) as server:
            while loop.config.metrics == settings:
                yield server


class _Desk:
    """Answers the control socket and Prometheus, each on the thread that asks."""

    def __init__(
        self,
        loop: DecisionLoop,
        exchange: Exchange,
        links: Links,
        keeper: MapKeeper,
        loader: Loader,
    ) -> None:
        self._loop, self._exchange, self._links, self._keeper = loop, exchange, links, keeper
        self._loader = loader
        self.answers = {
            "status": self.status,
            "frame": self.frame,
            "profile": self.profile,
            "map": keeper.describe,
            "reload": self.reload,
        }

    def status(self) -> dict[str, Any]:
        return describe(self._loop, self._loader, self._links) | {
            "steering": self._keeper.summary()
        }

    def frame(self) -> bytes:
        verdict = self._loop.verdict
        if verdict is None or verdict.decision.captured_s is None:
            return b""
        from seamwatch.control.snapshot import Snapshot

        return Snapshot(
            verdict.image,
            verdict.reading,
            verdict.view,
            verdict.decision.captured_s,
            verdict.signature,
        ).to_bytes()

    def profile(self) -> list[dict[str, Any]]:
        return [
            {"shield": shield, "roof_mm": roof_mm, "floor_mm": floor_mm, "age_s": age_s}
            for shield, (roof_mm, floor_mm, age_s) in enumerate(self._exchange.profile(), 1)
        ]

    def reload(self) -> dict[str, Any]:
        self._loader.reload()
        return self.status()
