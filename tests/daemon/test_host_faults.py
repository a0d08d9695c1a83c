"""What the computer does: clocks, power cuts, full and read-only disks, and a hung loop."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import seamwatch as package
from daemon.rig import unprivileged
from seamwatch.clips import read_clip
from seamwatch.recorder.store import list_clips
from seamwatch.vision.kernels.jit import cache_folder
from seamwatch_bridge.codes import Reason, State
from support import COMMAND, need_tool, wait_for

SHORT_CLIPS = {"before_s": 0.3, "after_s": 0.0}


def request_clip(site, plc):
    before = site.ask("status")["recorder"]
    plc.write(104, [0])
    plc.write(104, [1])

    def outcome():
        now = site.ask("status")["recorder"]
        return now != before and now

    return wait_for(outcome)


def test_the_wall_clock_may_jump_a_year_either_way(site):
    preload = [need_tool("faketime"), "-m", "now", "printenv", "LD_PRELOAD"]
    library = subprocess.run(preload, capture_output=True, text=True, check=True).stdout.strip()
    clock = site.folder / "clock"
    clock.write_text("+0d")
    site.configure(recorder=SHORT_CLIPS)
    # The fake camera sleeps, and libfaketime breaks Python's sleep when it spares that clock.
    site.start(
        [sys.executable, "-c", SPARING_CHILDREN],
        LD_PRELOAD=library,
        FAKETIME_TIMESTAMP_FILE=clock,
        FAKETIME_NO_CACHE=1,
        FAKETIME_DONT_FAKE_MONOTONIC=1,
        FAKETIME_FORCE_MONOTONIC_FIX=0,
    ).until_right()
    with site.plc() as plc:
        for offset in ("+365d", "-365d", "+0d"):
            clock.with_name("next").write_text(offset)
            clock.with_name("next").replace(clock)
            frames = site.read().frames
            site.until(lambda told, frames=frames: told.valid and told.frames > frames + 2)
            request_clip(site, plc)
    assert site.ask("status")["camera"]["restarts"] == 0
    site.camera("block")
    site.until_reason(Reason.NO_FRAMES)
    clips = [read_clip(path).index for path in list_clips(site.folder / "recordings")]
    ahead, behind, now = (clip.wall_clock for clip in clips if clip.trigger == "request")
    assert behind[:7] < now[:7] < ahead[:7]
    starts = [clip.frames[0].captured_s for clip in clips]
    assert starts == sorted(starts)


SPARING_CHILDREN = "import os, seamwatch.cli; del os.environ['LD_PRELOAD']; seamwatch.cli.main()"


@pytest.mark.slow
def test_it_starts_from_a_damaged_kernel_cache_and_from_a_read_only_install(new_site, tmp_path):
    """Both compile kernels, so they run side by side."""
    damaged, read_only = new_site(), new_site()

    install = tmp_path / "install"
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(package.__file__).parent, install / "seamwatch", ignore=unwanted)
    folders = [install, *(path for path in install.rglob("*") if path.is_dir()), read_only.folder]
    for name in ("stderr.txt", "calls.jsonl"):
        (read_only.folder / name).touch()
    for folder in folders:
        folder.chmod(0o555)
    try:
        read_only.start(
            [*unprivileged(), sys.executable, "-P", "-m", "seamwatch"],
            PYTHONPATH=f"{install}:{read_only.environment['PYTHONPATH']}",
            HOME=None,
            NUMBA_CACHE_DIR=None,
            RUNTIME_DIRECTORY=install / "run",
        )

        cache = tmp_path / "cache"
        shutil.copytree(cache_folder(), cache / cache_folder().name)
        code, indexes = sorted(cache.rglob("*.nbc")), sorted(cache.rglob("*.nbi"))
        assert code, "training the model should have filled the cache"
        for path in code[::6]:
            content = path.read_bytes()
            path.write_bytes(content[:1024] + bytes(4096) + content[5120:])
        for path in indexes[1::10]:
            path.write_bytes(b"")
        damaged.start(NUMBA_CACHE_DIR=cache)

        # Modbus is up long before the compiler is done.
        assert read_only.until(lambda told: told.heartbeat > 5).state == State.STARTING
        for site in (damaged, read_only):
            site.until(lambda told: told.state != State.STARTING, seconds=280)
            site.until_right()
        assert "No control socket" in read_only.log
        assert not [*install.rglob("__pycache__")]
        read_only.stop()
        assert "cannot be written" in read_only.log
    finally:
        for folder in folders:
            folder.chmod(0o755)


SAVING_FOR_EVER = """
import itertools, sys
from pathlib import Path
from seamwatch.files import write_atomically
target, *contents = map(Path, sys.argv[1:])
for content in itertools.cycle([path.read_bytes() for path in contents]):
    write_atomically(target, content)
    print(flush=True)
"""


def test_a_save_that_is_cut_short_leaves_the_old_model_or_the_new(site, model_path, other_model):
    target, models = site.folder / "site.model", (model_path, other_model(seed=99))
    shutil.copy(model_path, target)
    site.configure(model=target.name)
    old_id = site.start().until_right().model_id
    old, new = (path.read_bytes() for path in models)
    line = [sys.executable, "-c", SAVING_FOR_EVER, target, *models]
    for delay_ms in range(7):
        with subprocess.Popen(line, stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            time.sleep(delay_ms / 1000)
            saver.kill()
        assert target.read_bytes() in (old, new)
        assert (site.ask("reload")["plc"]["model_id"] == old_id) == (target.read_bytes() == old)
    site.until_right()


def test_decisions_go_on_while_the_disk_refuses_every_write(site):
    site.configure(recorder=SHORT_CLIPS)
    site.start().until_right()
    daemon = psutil.Process(site.process.pid)
    roomy = daemon.rlimit(psutil.RLIMIT_FSIZE)
    with site.plc() as plc:
        daemon.rlimit(psutil.RLIMIT_FSIZE, (20_000, roomy[1]))
        assert "cannot be written" in request_clip(site, plc)["problem"]
        assert not [*(site.folder / "recordings/clips").iterdir()]
        site.until_right()
        daemon.rlimit(psutil.RLIMIT_FSIZE, roomy)
    # No other clip is requested: the one that failed is saved after the next write of the log.
    wait_for(lambda: site.ask("status")["recorder"]["problem"] is None)
    assert list_clips(site.folder / "recordings")


HANGING_ON_SIGUSR1 = """
import signal, threading, seamwatch.cli
signal.signal(signal.SIGUSR1, lambda *_: threading.Event().wait())
seamwatch.cli.main()
"""


def test_a_hung_loop_stops_the_heartbeat_and_the_watchdog(site, systemd):
    site.start([sys.executable, "-c", HANGING_ON_SIGUSR1])
    heard = []
    wait_for(lambda: heard.extend(systemd()) or heard.count("WATCHDOG=1") >= 3, 90)
    assert heard.index("READY=1") < heard.index("WATCHDOG=1")
    site.until_right()

    site.process.send_signal(signal.SIGUSR1)
    wait_for(lambda: site.ask("status")["loop_idle_ms"] > 600)
    systemd()
    blocks = list(site.watch(1.2))
    assert len({told.heartbeat for told in blocks}) == 1
    assert {(bool(told.valid), told.reason) for told in blocks} == {(False, Reason.STALE)}
    assert systemd() == []

    # This is what systemd then does.
    (capture,) = psutil.Process(site.process.pid).children()
    psutil.Process(site.process.pid).rlimit(psutil.RLIMIT_CORE, (0, 0))
    site.process.send_signal(signal.SIGABRT)
    site.process.wait(30)
    assert "service/loop.py" in site.log
    wait_for(lambda: has_ended(capture))
    site.start(COMMAND).until_right()
    assert site.ask("status")["plc"]["state"] == "seeing"
    heard = systemd()
    site.stop()
    assert "STOPPING=1" in heard + systemd()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
