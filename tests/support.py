"""Helpers that tests of every part use."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "seamwatch"]
UNOBTAINABLE_PREFIX = "unobtainable: "


def seamwatch(*words, status=0, **options):
    """Run the real command, and check its exit status."""
    line = [*COMMAND, *map(str, words)]
    done = subprocess.run(line, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(*words):
    return [json.loads(line) for line in seamwatch(*words, "--json").stdout.splitlines()]


def refusal(*words):
    """The one line with which the command refuses bad input."""
    lines = seamwatch(*words, status=2).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]


def need_tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def skip_unobtainable(reason):
    """A skip that CI accepts, for what it cannot install."""
    pytest.skip(f"{UNOBTAINABLE_PREFIX}{reason}")


def require_module(name):
    if name in ("onnxruntime", "skimage") and sys.version_info >= (3, 15) and not find_spec(name):
        skip_unobtainable(f"{name} has no build for Python 3.15")
    return pytest.importorskip(name)


def need_reference(relative):
    """A file of the reference photographs and yardstick, which may not be redistributed."""
    path = Path(os.environ.get("SEAMWATCH_REFERENCE", ROOT.parent / "shared")) / relative
    return path if path.exists() else pytest.skip(f"{relative} is not in SEAMWATCH_REFERENCE")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value
