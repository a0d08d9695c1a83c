"""Starting, changing and stopping the links that a site has configured."""

from dataclasses import replace
from typing import Self

from seamwatch_bridge.client import PushClient
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.link import Link, LinkHealth
from seamwatch_bridge.rtu import RtuServer
from seamwatch_bridge.settings import ClientSettings, RtuSettings, TcpSettings
from seamwatch_bridge.tcp import TcpServer


class Links:
    def __init__(
        self,
        exchange: Exchange,
        tcp: TcpSettings | None = None,
        rtu: RtuSettings | None = None,
        client: ClientSettings | None = None,
    ) -> None:
        self._exchange = exchange
        self._first_settings = tcp, rtu, client
        self._tcp: TcpServer | None = None
        self._rtu: RtuServer | None = None
        self._client: PushClient | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Raises BridgeError if the TCP port cannot be opened. The other links keep trying."""
        self.reconfigure(*self._first_settings)

    def stop(self) -> None:
        self._exchange.withdraw()
        self.reconfigure(None, None, None)

    def reconfigure(
        self, tcp: TcpSettings | None, rtu: RtuSettings | None, client: ClientSettings | None
    ) -> None:
        """Restart only what has changed. After a BridgeError everything is as it was."""
        # Block 100 has one author: the PLC that we read it from, or else a named writer.
        self._change_tcp(tcp, writable=client is None)
        if rtu and (client or (tcp and tcp.writer)):
            rtu = replace(rtu, writable=False)
        if client != (self._client and self._client.settings):
            self._client = _swap(
                self._client, PushClient(self._exchange, client) if client else None
            )
        if rtu != (self._rtu and self._rtu.settings):
            self._rtu = _swap(self._rtu, RtuServer(self._exchange, rtu) if rtu else None)

    def health(self) -> dict[str, LinkHealth]:
        links = {"tcp": self._tcp, "rtu": self._rtu, "client": self._client}
        return {name: link.get_health() for name, link in links.items() if link}

    def _change_tcp(self, settings: TcpSettings | None, writable: bool) -> None:
        old = self._tcp
        if old and settings and _place(old.settings) == _place(settings):
            old.configure(settings, writable)
            return
        new = TcpServer(self._exchange, settings, writable) if settings else None
        if old and settings and old.settings.port == settings.port:
            # Two addresses may not share a port, so the old one has to go first.
            try:
                self._tcp = _swap(old, new)
            except BridgeError:
                self._tcp = _swap(None, TcpServer(self._exchange, old.settings, old.writable))
                raise
        else:
            self._tcp = _swap(None, new)
            _swap(old, None)


def _place(settings: TcpSettings) -> tuple[str, int]:
    return settings.host, settings.port


def _swap[NewLink: Link | None](old: Link | None, new: NewLink) -> NewLink:
    if old:
        old.stop()
    if isinstance(new, Link):
        new.start()
    return new
