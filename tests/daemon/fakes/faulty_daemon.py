"""The real command line, in which chosen functions raise for as long as a test requires.

Each file named `fail-NAME` beside FAKE_CAMERA's script makes `TARGETS[NAME]` raise. The file
`fail-import-MODULE` makes that import fail. SIGUSR1 prints the names of all threads.
"""

import functools
import json
import os
import pkgutil
import signal
import sys
import threading
from pathlib import Path

from seamwatch.cli import main

TARGETS = {
    "loader": "seamwatch.service.loader:Loader._differs_from_deployed",
    "first-load": "seamwatch.service.loader:Loader._prepare",
    "map": "seamwatch.service.map_keeper:_write",
    "servers": "socketserver:BaseServer.handle_request",
    "status": "seamwatch.service.daemon:describe",
    "modbus": "seamwatch_bridge.tcp:TcpServer._accept",
    "journal": "logging:StreamHandler.emit",
    "recorder": "seamwatch.recorder.writer:Writer._try_job",
}
_DIRECTORY = Path(os.environ["FAKE_CAMERA"])


def _inject_failure(name, target):
    module_name, _, path = target.partition(":")
    class_name, _, attribute = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module_name}:{class_name}")
    function = getattr(owner, attribute)

    @functools.wraps(function)
    def call_or_raise(*args, **kwargs):
        if (_DIRECTORY / f"fail-{name}").exists():
            (_DIRECTORY / f"raised-{name}").touch()
            raise MemoryError(f"injected into {name}")
        return function(*args, **kwargs)

    setattr(owner, attribute, call_or_raise)


class _FailingFinder:
    def find_spec(self, name, *_):
        if (_DIRECTORY / f"fail-import-{name}").exists():
            raise ImportError(f"injected into {name}")


def _write_thread_names(*_):
    names = [thread.name for thread in threading.enumerate()]
    (_DIRECTORY / "threads.json").write_text(json.dumps(names))


if __name__ == "__main__":
    sys.meta_path.insert(0, _FailingFinder())
    for item in TARGETS.items():
        _inject_failure(*item)
    signal.signal(signal.SIGUSR1, _write_thread_names)
    main()
