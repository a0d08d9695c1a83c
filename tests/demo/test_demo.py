"""`seamwatch demo`, as a newcomer runs it but for a shorter training."""

import os
import re
import signal
import subprocess
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest

from calibration.kit import SHORT_TRAINING_CODE
from seamwatch.files import refuse_foreign
from seamwatch.images import read_colour
from seamwatch_calibration.demo.longwall import Cut
from support import COMMAND, refusal, seamwatch, wait_for


@pytest.mark.slow
def test_the_demo_steers_better_than_memory_offers_the_tool_and_leaves_only_its_picture(
    tmp_path, compiled_kernels, monkeypatch
):
    hook = f"import sys\nif 'check' in sys.orig_argv: {SHORT_TRAINING_CODE}"
    (tmp_path / "sitecustomize.py").write_text(hook)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    line = [*COMMAND, "demo", "--seconds", "8", "--passes", "3", "--browser"]
    scratch, pipe = {**os.environ, "TMPDIR": str(tmp_path)}, subprocess.PIPE
    with subprocess.Popen(
        line, cwd=tmp_path, env=scratch, stdout=pipe, stderr=pipe, text=True
    ) as demo:
        try:
            # Off a terminal the tool keeps its key back, and names the command that shows it.
            hint = next(row for row in demo.stderr if "seamwatch site key" in row)
            url = seamwatch("site", "key", hint.split()[-1], env=scratch).stdout.split()[0]

            def page():
                with suppress(httpx.TransportError):
                    return httpx.get(url, follow_redirects=True, trust_env=False)

            assert wait_for(page).status_code == 200
            children = psutil.Process(demo.pid).children(recursive=True)
            assert {"run", "calibrate"} <= {word for child in children for word in child.cmdline()}
        finally:
            demo.send_signal(signal.SIGTERM)
            said = demo.communicate()[0]
    assert psutil.wait_procs(children, timeout=20)[1] == []
    assert re.search(r"m  clear +\d+ +\d+ +\d+ +\d+ .*follows both", said)
    assert re.search(r"m  white-out +- +\d+ +- +\d+ .*memory", said)
    assert int(re.search(r"worst (\d+) mm", said)[1]) <= 100
    off_mm = re.findall(r"^ +\d(?: +[\d.]+){5} +(\d+)$", said, re.M)
    assert len(off_mm) == 4 and int(off_mm[-1]) < int(off_mm[0]) / 2
    totals = [float(word) for word in re.search(r"^ all(.*)", said, re.M)[1].split()]
    assert sum(totals[3:5]) < sum(totals[:2])
    assert read_colour(tmp_path / "seamwatch-demo.png").shape[0] == 420 + 480
    assert not list(tmp_path.glob("seamwatch-demo-*"))
    refuse_foreign(tmp_path / "seamwatch-demo.png", b"seamwatch demo")


def test_rock_and_coal_are_counted_on_the_right_side_of_each_drum():
    seam_mm = np.array([[2000], [0]]) + np.zeros(200)  # 1 m
    too_high = Cut(seam_mm + 100, seam_mm)
    too_wide = Cut(np.add(seam_mm, [[100], [-50]]), seam_mm)
    assert (too_high.stone_m3, too_high.coal_left_m3) == pytest.approx((0.08, 0.08))
    assert (too_wide.stone_m3, too_wide.coal_left_m3) == pytest.approx((0.12, 0))


def test_a_picture_that_cannot_be_written_is_refused_at_once(tmp_path):
    assert "cannot be written" in refusal("demo", "-o", tmp_path / "missing/demo.png")
    (mine := tmp_path / "mine.png").write_bytes(b"my own picture")
    assert "did not make it" in refusal("demo", "-o", mine)
