"""The daemon's side of the control socket."""

import fcntl
import json
import logging
import socketserver
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from seamwatch.control.server_thread import ThreadingServerMixIn, start_server_thread
from seamwatch.errors import InputError
from seamwatch.runtime_paths import is_ours, runtime_folder, socket_name
from seamwatch_bridge.supervision import SupervisedThread

Answers = Mapping[str, Callable[[], Any]]
"""For each request, what gives its JSON, or its payload as bytes."""

_LONGEST_REQUEST = 1024


class _Handler(socketserver.StreamRequestHandler):
    timeout = 5
    server: _Server

    def handle(self) -> None:
        with suppress(OSError):
            reply, payload = self._reply(self.rfile.readline(_LONGEST_REQUEST))
            self.wfile.write(json.dumps(reply).encode() + b"\n" + payload)

    def _reply(self, request: bytes) -> tuple[dict[str, Any], bytes]:
        answers = self.server.answers
        try:
            give = answers[json.loads(request)["ask"]]
        except KeyError, RecursionError, TypeError, ValueError:
            return {"error": f'Send {{"ask": NAME}}, with one of: {", ".join(answers)}.'}, b""
        try:
            answer = give()
        except InputError as error:
            return {"error": str(error)}, b""
        except Exception as error:
            logging.getLogger("seamwatch").exception("A control request failed")
            return {"error": f"The daemon is running, but the request failed with {error!r}."}, b""
        return (
            ({"answer": None}, answer) if isinstance(answer, bytes) else ({"answer": answer}, b"")
        )


class _Server(ThreadingServerMixIn, socketserver.UnixStreamServer):
    request_queue_size = 64
    answers: Answers


def start_control_server(config_path: Path, answers: Answers) -> SupervisedThread:
    def open_server() -> Generator[_Server]:
        with ExitStack() as stack:
            try:
                path = _lock_socket_path(config_path, stack)
                # Renamed once it listens, so that no client finds a socket that refuses it.
                temporary_path = path.with_suffix(".part")
                temporary_path.unlink(missing_ok=True)
                server = stack.enter_context(_Server(str(temporary_path), _Handler))
                temporary_path.chmod(0o660)
                temporary_path.replace(path)
            except OSError as error:
                raise InputError(
                    f"No control socket, so `status` cannot reach this daemon: {error}"
                ) from None
            server.answers = answers
            # Cleaners of /tmp delete old files.
            while path.exists():
                yield server

    return start_server_thread("Control socket", open_server)


def _lock_socket_path(config_path: Path, stack: ExitStack) -> Path:
    """Raises OSError if there is no directory for the socket, or another daemon has it."""
    directory = runtime_folder()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not is_ours(directory):
        raise PermissionError(f"{directory} belongs to another user")
    path = directory / socket_name(config_path)
    # The lock dies with its process, and so tells a live socket from one that a crash left.
    lock = stack.enter_context(path.with_suffix(".lock").open("w"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BlockingIOError("another daemon runs this configuration") from None
    for created_path in (path.with_suffix(".lock"), path):
        stack.callback(created_path.unlink, missing_ok=True)
    return path
