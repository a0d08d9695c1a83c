"""The Modbus TCP server: one thread, which no client can make wait."""

import errno
import os
import selectors
import socket
import struct
import time
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.link import Link, log
from seamwatch_bridge.settings import TcpSettings

_HEADER = struct.Struct(">HHH")
"""Transaction, protocol and length. The unit number counts as part of the message."""
_LONGEST_MESSAGE = 254
_IN_USE_S = 2.0
_REFUSAL_LOG_S = 60.0
_CURES = {
    errno.EADDRINUSE: "Stop the program that has it, or choose another port.",
    errno.EACCES: "Choose a port above 1023, or run as the systemd service.",
}
Address = IPv4Address | IPv6Address


@dataclass
class _Connection:
    address: Address
    active_s: float
    served: bool = False
    unread: bytes = b""


class _Access:
    def __init__(self, settings: TcpSettings) -> None:
        self._networks = [ip_network(entry, strict=False) for entry in settings.allow]
        self._writer = ip_address(settings.writer) if settings.writer else None
        self._several = sum(network.num_addresses for network in set(self._networks)) > 1

    def may_connect(self, address: Address) -> bool:
        if not self._networks:
            return address.is_loopback
        return any(address in network for network in self._networks)

    def may_write(self, address: Address) -> bool:
        return address == self._writer if self._writer else not self._several


class TcpServer(Link):
    """Answers any unit number: on TCP the address alone picks the device."""

    def __init__(self, exchange: Exchange, settings: TcpSettings, writable: bool = True) -> None:
        super().__init__("Modbus TCP", exchange)
        self._connections: dict[socket.socket, _Connection] = {}
        self._next_refusal_log_s = 0.0
        self.configure(settings, writable)

    def configure(self, settings: TcpSettings, writable: bool) -> None:
        """Change who may connect and write, without dropping those who still may."""
        self.settings, self._access, self.writable = settings, _Access(settings), writable

    def start(self) -> None:
        self._listener = _listen(self.settings.host, self.settings.port)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        super().start()

    def stop(self) -> None:
        super().stop()
        for peer in list(self._connections):
            self._drop(peer)
        self._selector.close()
        self._listener.close()

    def _work(self) -> None:
        while not self._stopping.is_set():
            for key, _ in self._selector.select(timeout=0.1):
                peer = key.fileobj
                assert isinstance(peer, socket.socket)
                if peer is self._listener:
                    self._accept()
                elif peer in self._connections and not self._serve(peer):
                    self._drop(peer)
            self._thread.clear_problem()

    def _accept(self) -> None:
        try:
            peer, (host, *_) = self._listener.accept()
        except BlockingIOError, ConnectionError:
            return
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        if not self._access.may_connect(address):
            peer.close()
            self._note_refusal(address)
            return
        while len(self._connections) >= self.settings.max_connections:
            self._drop(self._idlest())
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._selector.register(peer, selectors.EVENT_READ)
        self._connections[peer] = _Connection(address, time.monotonic())
        self.health.connections = len(self._connections)

    def _idlest(self) -> socket.socket:
        """A burst of new, silent connections must not push out one that is polling."""
        recent_s = time.monotonic() - _IN_USE_S

        def rank(peer: socket.socket) -> tuple[bool, float]:
            connection = self._connections[peer]
            return connection.served and connection.active_s > recent_s, connection.active_s

        return min(self._connections, key=rank)

    def _serve(self, peer: socket.socket) -> bool:
        """False if the connection is of no more use."""
        connection = self._connections[peer]
        if not self._access.may_connect(connection.address):
            return False
        try:
            received = peer.recv(1024)
            connection.unread += received
            replies = self._replies(connection)
            if not received or replies is None:
                return False
            # A full send buffer means that the peer has long stopped reading.
            return not replies or peer.send(replies) == len(replies)
        except OSError:
            return False

    def _replies(self, connection: _Connection) -> bytes | None:
        """To every whole request received. None if the peer does not speak Modbus."""
        replies = b""
        may_write = self.writable and self._access.may_write(connection.address)
        while len(connection.unread) >= _HEADER.size:
            transaction, protocol, length = _HEADER.unpack_from(connection.unread)
            if protocol != 0 or not 2 <= length <= _LONGEST_MESSAGE:
                return None
            if len(connection.unread) < (end := _HEADER.size + length):
                break
            reply = self._answer(connection.unread[_HEADER.size : end], may_write)
            replies += _HEADER.pack(transaction, 0, len(reply)) + reply
            connection.unread = connection.unread[end:]
            connection.served, connection.active_s = True, time.monotonic()
        return replies

    def _drop(self, peer: socket.socket) -> None:
        self._selector.unregister(peer)
        del self._connections[peer]
        self.health.connections = len(self._connections)
        peer.close()

    def _note_refusal(self, address: Address) -> None:
        self.health.refused += 1
        if time.monotonic() >= self._next_refusal_log_s:
            self._next_refusal_log_s = time.monotonic() + _REFUSAL_LOG_S
            log.warning("Modbus TCP refused %s. If that is the PLC, add it to `allow`.", address)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=128, dualstack_ipv6=host == "::"
        )
    except (OSError, TypeError, ValueError) as error:
        code = getattr(error, "errno", 0)
        cause = os.strerror(code) if code > 0 else "no such address"
        cure = _CURES.get(code, "Listen on an address of this computer, or 0.0.0.0.")
        raise BridgeError(f"Modbus TCP cannot listen on {host}:{port} ({cause}). {cure}") from error
    listener.setblocking(False)
    return listener
