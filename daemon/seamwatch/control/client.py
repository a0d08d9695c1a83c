"""Asking a running daemon."""

import json
import select
import socket
import time
from pathlib import Path
from typing import Any

from seamwatch.errors import InputError
from seamwatch.runtime_paths import find_config, find_sockets

RELOAD_SECONDS = 180.0
_PATIENCE_S = 5.0
"""For a daemon that shows no sign of life."""
HUNG_MS = 1000
"""A status with a larger `loop_idle_ms` shows a loop that has stopped."""


class NotRunning(Exception):
    """No daemon answers. The message is one line."""


class UnresponsiveDaemonError(NotRunning):
    """A daemon holds the socket, but gives no reply."""


class Daemon:
    """The daemon that runs a configuration file, or a site folder's `seamwatch.toml`.

    It keeps no connection, so it outlives restarts and may be shared by threads.
    """

    def __init__(self, config_path: Path) -> None:
        self._config_path = find_config(config_path)

    def status(self) -> dict[str, Any]:
        """What the daemon knows. `plc` is block 0 as a PLC would read it now."""
        return dict(self._ask("status")[0])

    def profile(self) -> list[dict[str, Any]]:
        """`shield`, `roof_mm`, `floor_mm` and `age_s` for each shield; None where unmeasured."""
        return list(self._ask("profile")[0])

    def face_map(self) -> dict[str, Any] | None:
        """As `steering.review.describe` gives it. None without [steering]."""
        answer: dict[str, Any] | None = self._ask("map")[0]
        return answer

    def frame(self) -> bytes | None:
        """The latest frame and its reading, for `snapshot.Snapshot.from_bytes`."""
        return self._ask("frame")[1] or None

    def reload(self) -> dict[str, Any]:
        """Take up the settings and `deployed/` as they are now, and return the status.

        Raises InputError if they are bad, and the daemon then keeps the old ones.
        """
        return dict(self._ask("reload", RELOAD_SECONDS)[0])

    def _ask(self, name: str, seconds: float = _PATIENCE_S) -> tuple[Any, bytes]:
        problem = NotRunning(
            f"{self._config_path}: no daemon runs with it for this user. "
            "Start it, or ask again with sudo."
        )
        for path in find_sockets(self._config_path):
            try:
                return ask(path, name, seconds)
            except NotRunning as error:
                problem = error
        raise problem


def ask(path: Path, name: str, seconds: float = _PATIENCE_S) -> tuple[Any, bytes]:
    """The answer and the payload from one socket."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds)
            connection.connect(str(path))
            connection.sendall(json.dumps({"ask": name}).encode() + b"\n")
            if name == "reload":
                _wait_while_alive(connection, path, seconds)
            with connection.makefile("rb") as stream:
                reply, payload = json.loads(stream.readline()), stream.read()
    except PermissionError:
        raise NotRunning(f"{path}: belongs to another user. Use sudo.") from None
    except ConnectionRefusedError, FileNotFoundError:
        raise NotRunning(f"{path}: the daemon does not answer. Start it, or see its log.") from None
    except OSError, ValueError:
        raise UnresponsiveDaemonError(
            f"{path}: the daemon is running, but does not answer. See its log, or restart it."
        ) from None
    if "error" in reply:
        raise InputError(reply["error"])
    return reply["answer"], payload


def _wait_while_alive(connection: socket.socket, path: Path, seconds: float) -> None:
    """Loading a model may take minutes, but the daemon's loop goes on turning meanwhile."""
    deadline = time.monotonic() + seconds
    while not select.select([connection], [], [], 1)[0]:
        if (
            time.monotonic() > deadline
            or ask(path, "status")[0]["loop_idle_ms"] > _PATIENCE_S * 1e3
        ):
            raise TimeoutError
