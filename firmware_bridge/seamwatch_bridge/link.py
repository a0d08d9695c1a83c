"""What the three kinds of link share: a supervised thread, and a health report."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.replies import is_refusal, reply_to
from seamwatch_bridge.supervision import SupervisedThread

log = logging.getLogger("seamwatch_bridge")
_RETRY_S = 0.25


@dataclass
class LinkHealth:
    problem: str | None = None
    requests: int = 0
    refused: int = 0
    """Exception replies, and connections from addresses that are not allowed."""
    connections: int = 0


class Link(ABC):
    def __init__(self, name: str, exchange: Exchange) -> None:
        self.health = LinkHealth()
        self._exchange = exchange
        self._thread = SupervisedThread(
            name, self._work, interval_s=_RETRY_S, retry_s=_RETRY_S, expected_errors=(BridgeError,)
        )
        self._stopping = self._thread.stopping

    def get_health(self) -> LinkHealth:
        return replace(self.health, problem=self._thread.problem)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._thread.stop(timeout_s=3)

    @abstractmethod
    def _work(self) -> None:
        """Serve until stopping. After an exception it is called again."""

    def _answer(self, request: bytes, may_write: bool) -> bytes:
        reply = reply_to(request, self._exchange, may_write)
        self.health.requests += 1
        self.health.refused += is_refusal(reply)
        return reply
