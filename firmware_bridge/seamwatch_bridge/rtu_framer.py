"""Finding our own requests in everything that a shared RS-485 bus carries.

USB adapters deliver bytes in batches, so short silences mean nothing. The framer follows every
unit's frames by their layout and CRC instead, which also keeps it from answering a request that
is only data inside another unit's frame. A request is answered only if it is the last thing on
the line: if anything follows it, the master has moved on and a reply would collide.
"""

from pymodbus.framer.base import FramerRTU
from pymodbus.pdu import DefinePDU

LONGEST_FRAME = 256
_SHORTEST_FRAME = 4
_EXCEPTION_FRAME = 5
_CRC = 2


def with_crc(message: bytes) -> bytes:
    return message + FramerRTU.compute_CRC(message).to_bytes(_CRC, "big")


def _intact(frame: bytes) -> bool:
    return _SHORTEST_FRAME <= len(frame) <= LONGEST_FRAME and with_crc(frame[:-_CRC]) == frame


def _frame_size(data: bytes, is_request: bool) -> int:
    """Of the frame of a known function that `data` starts with. Too large if not yet known."""
    size = DefinePDU.pdu_table[data[1]].calculatePduSize(is_request, data)
    return size + _CRC if size else len(data) + 1


class RtuFramer:
    """Call `feed` with bytes as they come, and `silence` when none have come for a while.

    While `in_step` with a request, 3.5 characters of silence are enough. Otherwise the silence
    must be longer than the gap between an adapter's batches.
    """

    def __init__(self, unit: int) -> None:
        self._unit = unit
        self._heard = b""
        """Everything since the last whole frame or silence."""
        self._lost = False
        """What was heard is no frame that we know, so nothing says where the next one begins."""
        self._request: bytes | None = None
        self._sent = b""
        self._line_echoes: bool | None = None

    @property
    def in_step(self) -> bool:
        """The last thing heard is a request for us, and began where a frame was due."""
        return self._request is not None

    def feed(self, data: bytes) -> None:
        self._heard += data
        self._request = None
        if self._awaiting_echo():
            return
        while not self._lost and (size := self._next_frame()) is not None:
            frame, self._heard = self._heard[:size], self._heard[size:]
            self._lost = not frame
            if frame and self._is_ours(frame) and not self._heard:
                self._request = frame[:-_CRC]
        self._heard = self._heard[-LONGEST_FRAME - 1 :]

    def silence(self) -> bytes | None:
        """The request that is owed a reply now, if any, without its CRC."""
        request = self._request or self._last_request()
        self._expect_no_echo()
        self._heard, self._lost, self._request = b"", False, None
        return request

    def frame_reply(self, reply: bytes) -> bytes:
        self._sent = with_crc(reply)
        return self._sent

    def _is_ours(self, frame: bytes) -> bool:
        return frame[0] == self._unit and 0 < frame[1] < 0x80

    def _next_frame(self) -> int | None:
        """The size of the frame that was heard first: 0 if it is none, None if it is unfinished."""
        data = self._heard[:LONGEST_FRAME]
        if len(data) < _SHORTEST_FRAME:
            return None
        if data[1] & 0x7F not in DefinePDU.pdu_table:
            return 0
        if data[1] & 0x80:
            sizes = [_EXCEPTION_FRAME]
        elif data[0] == self._unit:
            sizes = [_frame_size(data, True)]
        else:
            sizes = sorted((_frame_size(data, True), _frame_size(data, False)), reverse=True)
        for size in sizes:
            if size <= len(data) and _intact(data[:size]):
                return size
        return None if len(data) < min(sizes[0], LONGEST_FRAME) else 0

    def _last_request(self) -> bytes | None:
        """What is left at a silence: a frame of unknown layout, or noise and then a request."""
        whole = _intact(self._heard)
        if whole and self._heard[1] not in DefinePDU.pdu_table:
            return self._heard[:-_CRC] if self._is_ours(self._heard) else None
        for start in range(len(self._heard) - _SHORTEST_FRAME + 1):
            frame = self._heard[start:]
            known = self._is_ours(frame) and frame[1] in DefinePDU.pdu_table
            if known and _frame_size(frame, True) == len(frame) and _intact(frame):
                return frame[:-_CRC]
        return None

    def _awaiting_echo(self) -> bool:
        """Some two-wire adapters hear themselves, and a reply to function 6 is also a request."""
        if not self._sent:
            return False
        ambiguous = self._sent[1] == 6
        if self._heard.startswith(self._sent):
            if not (ambiguous and self._line_echoes is False):
                self._heard = self._heard.removeprefix(self._sent)
            if not ambiguous:
                self._line_echoes = True
            self._sent = b""
        elif not self._sent.startswith(self._heard):
            self._expect_no_echo()
        return bool(self._sent)

    def _expect_no_echo(self) -> None:
        if self._sent and self._line_echoes is None:
            self._line_echoes = False
        self._sent = b""
