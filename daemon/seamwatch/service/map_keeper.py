"""Gives the exchange a face map that fits the settings in force, and keeps it on the disk."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seamwatch.config import Config
from seamwatch.errors import InputError
from seamwatch.files import write_atomically
from seamwatch.service.journal import log
from seamwatch_bridge.exchange import Exchange
from seamwatch_bridge.steering import Basis
from seamwatch_bridge.supervision import SupervisedThread

if TYPE_CHECKING:
    from seamwatch.deciding.setup import Setup
    from seamwatch.steering.memory import Memory
    from seamwatch.steering.steerer import Steerer

_LAST_WRITE_S = 3.0


def map_path(config: Config) -> Path:
    return config.recorder.folder / f"{config.path.stem}.map" / "face"


def save_map(config: Config, steerer: Steerer) -> None:
    """Leave a map where the daemon of `config` will find it."""
    _write(map_path(config), steerer.memory, steerer.layout.signature)


def _write(path: Path, memory: Memory, signature: str) -> None:
    from seamwatch.steering import map_file

    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, map_file.to_bytes(memory, signature))


class MapKeeper:
    """Only its own thread writes, so the disk can never delay a decision."""

    def __init__(self, config: Config, exchange: Exchange, every_s: float = 10.0) -> None:
        self._exchange, self._path = exchange, map_path(config)
        self._setup: Setup | None = None
        self._steerer: Steerer | None = None
        self._steers = False
        self._saved: tuple[Steerer, int] | None = None
        self._stored = self._read()
        self._thread = SupervisedThread(
            "Face map writer",
            self._save,
            interval_s=every_s,
            retry_s=every_s,
            expected_errors=(InputError,),
            finalize=self._save,
        )
        self._thread.start()

    def keep_up(self, setup: Setup) -> None:
        """Call it between two decisions, on the thread that makes them."""
        if setup is self._setup:
            return
        self._setup, self._path = setup, map_path(setup.config)
        self._steers = bool(setup.config.steering and setup.geometry)
        with self._exchange.held():
            if self._steers:
                self._steerer = self._steerer_for(setup)
            self._exchange.steer_by(self._steerer if self._steers else None)

    def describe(self) -> dict[str, Any] | None:
        if not (self._steers and (steerer := self._steerer)):
            return None
        from seamwatch.steering.review import describe

        with self._exchange.held():
            memory, withheld = steerer.memory.copy(), self._exchange.steering_refusal()
        return describe(memory, steerer.layout, withheld)

    def summary(self) -> dict[str, Any] | None:
        """For `status`."""
        if not (self._setup and self._setup.config.steering):
            return None
        valid = [
            sum(own.mm is not None for own in side)
            for side in zip(*self._exchange.corrections(), strict=True)
        ]
        return {
            "targets": self._exchange.targets().as_dict(),
            "corrected_shields": dict(zip(("roof", "floor"), valid, strict=False)),
            "problem": self._thread.problem,
        }

    def stop(self) -> None:
        self._thread.stop(_LAST_WRITE_S)

    def _read(self) -> bytes | None:
        with suppress(OSError):
            for draft in self._path.parent.glob(".*.part"):
                draft.unlink()
        try:
            return self._path.read_bytes()
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError:
            return b""

    def _steerer_for(self, setup: Setup) -> Steerer:
        # Imported here, so that Modbus answers while NumPy loads.
        from seamwatch.steering import map_file
        from seamwatch.steering.layout import Layout
        from seamwatch.steering.memory import Memory
        from seamwatch.steering.steerer import Steerer

        assert setup.geometry
        layout, old = Layout.of(setup.config, setup.rules, setup.geometry.checksum), self._steerer
        if old and old.layout.signature == layout.signature:
            old.configure(layout)
            return old
        if old:
            memory = Memory.blank(layout.cells, Basis.GEOMETRY_CHANGED)
        elif self._stored is None:
            memory = Memory.blank(layout.cells)
        else:
            memory = map_file.from_bytes(self._stored, layout)
        if memory.pass_number is None and memory.emptied is not Basis.NOT_SEEN:
            log.warning("%s: %s.", self._path, memory.emptied.meaning)
        return Steerer(layout, memory)

    def _save(self) -> None:
        # A map that nothing was added to leaves the old file, in case the change is undone.
        if not (steerer := self._steerer) or not steerer.changes:
            return
        with self._exchange.held():
            memory, state = steerer.memory.copy(), (steerer, steerer.changes)
        if state == self._saved:
            return
        try:
            _write(self._path, memory, steerer.layout.signature)
        except (InputError, OSError) as error:
            raise InputError(f"the face map cannot be saved: {error}") from None
        self._saved = state
