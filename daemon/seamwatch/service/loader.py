"""Loading settings and models beside the loop, which only ever sees ones that are ready."""

import gc
import os
import threading
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from seamwatch.config import Camera, Config, SourceKind, load_config
from seamwatch.errors import InputError
from seamwatch.fault import Fault
from seamwatch.service.journal import log
from seamwatch.service.loop import Change, DecisionLoop
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.errors import BridgeError
from seamwatch_bridge.links import Links
from seamwatch_bridge.supervision import SupervisedThread

if TYPE_CHECKING:
    from seamwatch.deciding.judge import Judge

_HAND_OVER_S = 5.0
_POLL_S = 0.5


def _is_absent(camera: Camera) -> bool:
    is_a_path = camera.kind in (SourceKind.V4L2, SourceKind.RECORDING)
    return is_a_path and not os.access(camera.source, os.F_OK)


class Loader:
    def __init__(self, loop: DecisionLoop, links: Links) -> None:
        self.reloads = 0
        self.refusal: str | None = None
        """Why the last reload was refused, if it was."""
        self._loop = loop
        self._links = links
        self._lock = threading.Lock()
        self._loaded = self._reload_requested = self._differed = False
        # Essential, as only this thread notices that a release was withdrawn.
        self._thread = SupervisedThread("Loader", self._poll, interval_s=_POLL_S, essential=True)

    def start(self) -> None:
        self._thread.start()

    def request_reload(self) -> None:
        """Reload on the loader's own thread. A refusal goes to the log and to `refusal`."""
        self._reload_requested = True

    def reload(self) -> None:
        """Raises InputError if the new settings are bad. Working ones are then kept."""
        with self._lock:
            self._load_initial()
            try:
                self._reload()
            except Exception as error:
                expected = isinstance(error, BridgeError | InputError)
                self.refusal = str(error) if expected else f"The reload failed with {error!r}."
                log.error("Reload refused: %s", self.refusal, exc_info=not expected)
                raise InputError(self.refusal) from None
            self.refusal = None
            self.reloads += 1

    def _poll(self) -> None:
        with self._lock:
            self._load_initial()
            self._follow_deployed()
        if self._reload_requested:
            self._reload_requested = False
            with suppress(InputError):
                self.reload()

    def _load_initial(self) -> None:
        """Load the settings that the daemon was started with. A bad model is handed over too."""
        if not self._loaded:
            self._hand_over(self._prepare(self._loop.config))
            self._loaded = True
            # What is loaded stays for good, and the collector need never pause to walk it.
            gc.freeze()

    def _follow_deployed(self) -> None:
        """A deployment or a rollback may be cut off before it can ask for a reload."""
        differs = self._differs_from_deployed()
        # At the second poll, as the tool undoes a deployment whose reload is refused.
        if differs and (self._differed or self._thread.problem):
            log.info("deployed/ names another release, so that is being loaded")
            # Even if it is bad: a release that was withdrawn must not go on steering.
            self._hand_over(self._prepare(self._loop.config))
        self._differed = differs and not self._differed

    def _differs_from_deployed(self) -> bool:
        from seamwatch.deciding.setup import deployed_release

        judge = self._loop.judge
        with suppress(InputError):
            return bool(judge and deployed_release(judge.setup.config) != judge.setup.release)
        return False

    def _reload(self) -> None:
        loop = self._loop
        config = load_config(loop.config.path)
        camera = config.require_camera()
        if camera.source != loop.feed.camera.source and _is_absent(camera):
            raise InputError(f"{camera.name}: does not exist. Check camera.source.")
        judge, old, seen = self._prepare(config), loop.judge, loop.verdict
        same_picture = seen and camera == loop.config.camera
        fault = judge.misfit(seen.signature) if seen and same_picture else judge.setup.fault
        # With nothing that works to keep, new settings still help to aim the camera.
        if fault and old and not (old.misfit(seen.signature) if seen else old.setup.fault):
            raise InputError(fault.message)
        self._links.reconfigure(*config.modbus.settings())
        self._hand_over(judge)
        if fault and not fault.final:
            raise InputError(fault.message)
        log.info("Reloaded %s: id %d", config.path, judge.setup.id)

    def _prepare(self, config: Config) -> Judge:
        # Imported here, so that Modbus answers while Numba loads.
        from seamwatch.deciding.judge import Judge
        from seamwatch.deciding.setup import Setup, load_setup

        setup = Setup(config)
        try:
            setup = load_setup(config)
            setup.warm_up()
        except InputError as error:
            setup = replace(setup, model=None, fault=Fault(Reason.BAD_MODEL, str(error)))
        except Exception as error:
            log.exception("The model could not be started")
            failed = f"{config.path}: its model fails to start ({error!r}). Train it again."
            setup = replace(setup, model=None, fault=Fault(Reason.BAD_MODEL, failed))
        return Judge(setup, kind=config.require_camera().kind, previous=self._loop.judge)

    def _hand_over(self, judge: Judge) -> None:
        change = Change(judge)
        self._loop.changes.put(change)
        change.in_force.wait(_HAND_OVER_S)
