"""Client mode: for a PLC that cannot poll, we write block 0 to it and read block 100 from it."""

from contextlib import suppress

from seamwatch_bridge.codes import Flag, Reason, State
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.link import Link
from seamwatch_bridge.poller import Poller
from seamwatch_bridge.registers import (
    PLC_BLOCK,
    PLC_HEARTBEAT,
    STATUS_BLOCK,
    STEERING_INPUTS,
    Status,
)
from seamwatch_bridge.settings import ClientSettings
from seamwatch_bridge.steering import (
    CORRECTION_BLOCKS,
    TARGET_BLOCK,
    TARGETS,
    Advice,
    Basis,
    Targets,
)

_TIMEOUT_S = 0.4
"""An answer later than this would be too old to date the arm's height by."""
_LONGEST_WRITE = 123


def _connect(settings: ClientSettings) -> Poller:
    return Poller.tcp(settings.host, settings.port, settings.unit, _TIMEOUT_S)


def probe(settings: ClientSettings) -> None:
    """Raises BridgeError unless the blocks exist in the PLC. Writes nothing."""
    with _connect(settings) as plc:
        plc.read(settings.read_address, len(PLC_BLOCK))
        plc.read(settings.write_address, len(STATUS_BLOCK))
        for address, count in (
            (settings.drums_address, len(STEERING_INPUTS)),
            (settings.targets_address, len(TARGET_BLOCK)),
            (settings.corrections_address, 1),
        ):
            if address is not None:
                plc.read(address, count)


class PushClient(Link):
    def __init__(self, exchange: Exchange, settings: ClientSettings) -> None:
        super().__init__("Modbus client", exchange)
        self.settings = settings
        self._pieces = 0

    def _work(self) -> None:
        # A heartbeat that changed while we could not read it may have stopped long since.
        self._exchange.forget_plc_heartbeat()
        with _connect(self.settings) as plc:
            while not self._stopping.is_set():
                self._swap_blocks(plc)
                self.health.requests += 2
                self.health.connections = 1
                self._thread.clear_problem()
                self._stopping.wait(self.settings.period_s)
            self._withdraw(plc, Reason.STOPPED)

    def _swap_blocks(self, plc: Poller) -> None:
        # Reading first makes the connection, so the block is not kept waiting with its age fixed.
        try:
            words = plc.read(self.settings.read_address, len(PLC_BLOCK))
            if self.settings.drums_address is not None:
                words += plc.read(self.settings.drums_address, len(STEERING_INPUTS))
            self._exchange.write(PLC_HEARTBEAT.address, words)
            plc.write(self.settings.write_address, self._exchange.status(pushed=True).words())
            if self.settings.targets_address is not None:
                plc.write(self.settings.targets_address, self._exchange.targets().words())
            # One piece each turn, so that a long face does not delay block 0.
            if pieces := self._corrections():
                self._pieces += 1
                plc.write(*pieces[self._pieces % len(pieces)])
        except BridgeError:
            self.health.connections = 0
            with suppress(BridgeError):
                self._withdraw(plc, Reason.PLC_HEARTBEAT_LOST, Flag.PLC_HEARTBEAT_LOST)
            raise

    def _corrections(self, *, blank: bool = False) -> list[tuple[int, list[int]]]:
        """The address and the words of each request that they need."""
        if (start := self.settings.corrections_address) is None:
            return []
        pairs = self._exchange.corrections()
        words = [
            block.encode(None if blank else pair[side].mm)
            for side, block in enumerate(CORRECTION_BLOCKS[:2])
            for pair in pairs
        ]
        firsts = range(0, len(words), _LONGEST_WRITE)
        return [(start + first, words[first : first + _LONGEST_WRITE]) for first in firsts]

    def _withdraw(self, plc: Poller, reason: Reason, flags: Flag = Flag.NONE) -> None:
        """Leave no valid bit behind in the PLC."""
        last = self._exchange.status()
        blank = Status(
            heartbeat=last.heartbeat,
            frames=last.frames,
            state=State.FAULT,
            reason=reason,
            flags=last.flags | flags,
            model_id=last.model_id,
        )
        plc.write(self.settings.write_address, blank.words())
        if self.settings.targets_address is not None:
            none = (Advice(Basis.CAMERA),) * len(TARGETS)
            targets = Targets(heartbeat=blank.heartbeat, flags=blank.flags, advice=none)
            plc.write(self.settings.targets_address, targets.words())
        for piece in self._corrections(blank=True):
            plc.write(*piece)
