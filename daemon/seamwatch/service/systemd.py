"""Telling systemd that we are ready and alive. Without systemd, nothing is sent."""

import os
import socket
from contextlib import suppress

_PINGS_AN_INTERVAL = 4
_LONGEST_START_S = 900


class Notifier:
    def __init__(self, now_s: float) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        interval_s = int(os.environ.get("WATCHDOG_USEC") or 4e6) / 1e6
        self._period_s = min(1.0, interval_s / _PINGS_AN_INTERVAL)
        self._started_s = self._next_s = now_s
        self._ready = False

    def ping(self, now_s: float, *, ready: bool) -> None:
        """Only the decision loop calls this, so that no healthy thread can hide a hung loop."""
        if ready and not self._ready:
            self._ready = self.send("READY=1")
        if now_s >= self._next_s:
            self._next_s = now_s + self._period_s
            if ready:
                self.send("WATCHDOG=1")
            elif now_s - self._started_s < _LONGEST_START_S:
                # The first start after an upgrade compiles every kernel.
                self.send("EXTEND_TIMEOUT_USEC=30000000")

    def send(self, message: str) -> bool:
        if self._address:
            with suppress(OSError):
                return bool(self._socket.sendto(message.encode(errors="replace"), self._address))
        return False
