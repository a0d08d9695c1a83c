"""The Modbus RTU server."""

import termios
import time
from contextlib import closing

from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.link import Link
from seamwatch_bridge.rtu_framer import RtuFramer
from seamwatch_bridge.serial_line import SerialLine, open_line
from seamwatch_bridge.settings import RtuSettings

_BITS_PER_CHARACTER = 11
_SHORTEST_GAP_S = 0.00175
_BATCH_GAP_S = 0.05
"""Three batches of an FTDI adapter at its default latency of 16 ms."""
_TOO_LATE_S = 0.5


class RtuServer(Link):
    def __init__(self, exchange: Exchange, settings: RtuSettings) -> None:
        super().__init__("Modbus RTU", exchange)
        self.settings = settings

    def _work(self) -> None:
        with closing(open_line(self.settings)) as line:
            self._thread.clear_problem()
            self.health.connections = 1
            try:
                self._serve(line)
            except (OSError, termios.error) as error:
                raise BridgeError(
                    f"{self.settings.port}: the serial port has gone. Check the adapter's plug."
                ) from error
            finally:
                self.health.connections = 0

    def _serve(self, line: SerialLine) -> None:
        framer = RtuFramer(self.settings.unit)
        gap_s = max(3.5 * _BITS_PER_CHARACTER / self.settings.baud, _SHORTEST_GAP_S)
        earliest_arrival_s = time.monotonic()
        while not self._stopping.is_set():
            listening_s = time.monotonic()
            if data := line.receive(gap_s if framer.in_step else gap_s + _BATCH_GAP_S):
                framer.feed(data)
                earliest_arrival_s = listening_s
            elif request := framer.silence():
                # If we were held up, the master has given up and may be talking to another unit.
                if time.monotonic() - earliest_arrival_s < _TOO_LATE_S:
                    line.send(framer.frame_reply(self._answer(request, self.settings.writable)))
            elif line.replaced():
                return
