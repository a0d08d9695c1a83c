"""The units, as systemd's own tools judge them."""

import re
import subprocess
import sys

import pytest

from support import ROOT, need_tool

UNITS = ["seamwatch@.service", "seamwatch-calibrate@.service"]
PROGRAM = "/opt/seamwatch/current/venv/bin/seamwatch"


def analyse(*words):
    line = [need_tool("systemd-analyze"), *words]
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.fixture(params=UNITS)
def instance(request, tmp_path):
    """`verify` wants the program to exist, so Python stands in for it."""
    text = (ROOT / "systemd" / request.param).read_text()
    assert f"ExecStart={PROGRAM} " in text
    path = tmp_path / request.param.replace("@", "@camera1")
    path.write_text(text.replace(PROGRAM, sys.executable))
    return path


def test_verify_is_clean(instance):
    done = analyse("verify", "--recursive-errors=no", instance)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_exposure_is_3_or_lower(instance):
    done = analyse("security", "--offline=true", instance)
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", done.stdout)[1]) <= 3.0


def test_the_hardening_spares_what_the_daemon_needs():
    lines = (ROOT / "systemd" / UNITS[0]).read_text().splitlines()
    unit = dict(line.split("=", 1) for line in lines if re.match(r"\w+=", line))
    assert not unit.keys() & {"MemoryDenyWriteExecute", "PrivateDevices", "ProcSubset"}
    assert (unit["Type"], unit["Restart"]) == ("notify", "always")
    assert unit["StartLimitIntervalSec"] == "0"
    assert unit["Environment"] == f"NUMBA_CACHE_DIR=/var/cache/{unit['CacheDirectory']}"
