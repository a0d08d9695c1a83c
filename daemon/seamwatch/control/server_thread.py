"""Running a `socketserver` server on a supervised thread."""

import socketserver
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from seamwatch.errors import InputError
from seamwatch_bridge.supervision import SupervisedThread

_POLL_S = 0.1


class ThreadingServerMixIn(socketserver.ThreadingMixIn, socketserver.TCPServer):
    daemon_threads = True
    timeout = _POLL_S

    def get_request(self) -> tuple[Any, Any]:
        # socketserver ignores an OSError here, and would spin while descriptors are short.
        try:
            return super().get_request()
        except OSError as error:
            raise RuntimeError(f"accept() failed: {error}") from error


def start_server_thread(
    name: str, open_server: Callable[[], Generator[socketserver.BaseServer]]
) -> SupervisedThread:
    """`open_server` yields its server before each poll. It restarts when it ends or raises."""

    def serve_requests() -> None:
        with closing(open_server()) as servers:
            for server in servers:
                server.handle_request()
                if thread.stopping.is_set():
                    return
                thread.clear_problem()

    thread = SupervisedThread(
        name, serve_requests, interval_s=_POLL_S, retry_s=0.25, expected_errors=(InputError,)
    )
    thread.start()
    return thread
