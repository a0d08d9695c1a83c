"""Deploying and rolling back."""

import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from calibration import kit
from daemon.rig import HEIGHTS
from seamwatch.control.client import NotRunning
from seamwatch.deciding.setup import load_setup
from seamwatch.deployment import INDEX, load_deployment, read_releases
from seamwatch.errors import InputError
from seamwatch_bridge.codes import Reason
from seamwatch_calibration.site.check.checking import read_check, run_check
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.release import deploying
from seamwatch_calibration.site.release.deploying import deploy, roll_back
from seamwatch_calibration.site.texts import Conflict, Refusal
from support import COMMAND, json_lines, seamwatch, wait_for


def test_model_and_geometry_swap_together_under_a_polling_plc(checked, shearer, face):
    first = deploy(checked)
    shearer.start().until(lambda told: HEIGHTS in told.valid)
    kit.check_with_datum(checked, 1000)
    seen, done = [], threading.Event()

    def poll():
        with shearer.plc() as plc:
            while not done.wait(0.005):
                seen.append(plc.status())

    def wait_for_roof(release):
        wait_for(lambda: seen and seen[-1].model_id == release.id and seen[-1].roof_mm, 90)

    with ThreadPoolExecutor() as pool:
        polling = pool.submit(poll)
        try:
            wait_for_roof(first)
            wait_for_roof(second := deploy(checked))
            wait_for_roof(roll_back(checked))
        finally:
            done.set()
        polling.result()
    true_mm = kit.height_mm(face.roof[kit.UNSEEN_PLACE + 320])
    expected = {first.id: true_mm, second.id: true_mm + 1000}
    assert all(abs(it.roof_mm - expected[it.model_id]) < 40 for it in seen if it.roof_mm)
    assert {told.model_id for told in seen} == set(expected)
    assert [it.restores for it in read_releases(checked.root)] == [None, None, 1]

    assert json.loads(seamwatch("site", "aim", checked.root).stdout)["visibility"] > 0.8
    assert json_lines("site", "grab", checked.root)[0]["frame"].startswith("0005-")

    shearer.configure(camera={"source": "missing.mp4"})
    before = kit.contents(checked.deployed)
    with pytest.raises(Refusal, match="keeps what it had"):
        deploy(checked)
    assert kit.contents(checked.deployed) == before
    assert read_releases(checked.root)[-1].id == shearer.read().model_id == first.id

    frames = np.load(shearer.scene.path, mmap_mode="r+")
    frames[:] = np.roll(frames, -12, axis=1)
    shearer.until(lambda told: told.reason == Reason.CAMERA_MOVED)
    with pytest.raises(Refusal, match="not where it was measured"):
        deploy(checked)


def test_a_second_try_repeats_a_rollback_that_no_daemon_heard_and_a_stale_tab_is_refused(released):
    assert deploy(released, 3).number == 3, "deploying twice makes one release"
    with pytest.raises(Conflict):
        deploy(released, after=2)
    with pytest.raises(Conflict):
        deploy(released, checked="0123456789abcdef.model")
    with pytest.raises(Conflict):
        roll_back(released, after=2)
    assert roll_back(released, 3) == roll_back(released) == roll_back(released, 3, to=2)
    again = seamwatch("site", "rollback", released.root)
    assert "Release 4" in again.stdout and "rollback to release 2, so this repeats" in again.stderr
    assert "Release 5" in seamwatch("site", "rollback", released.root, "--to", 1).stdout
    assert roll_back(released, to=3).restores == 3
    with pytest.raises(Refusal, match="no such earlier"):
        roll_back(released, to=9)
    restored = [line["restores"] for line in json_lines("site", "history", released.root)]
    assert restored == [None, None, None, 2, 1, 3]


def test_a_killed_rollback_is_finished_by_the_next_and_only_then_goes_further(released, shearer):
    first, second, third = read_releases(released.root)
    shearer.start().until(lambda told: told.model_id == third.id)
    shearer.process.send_signal(signal.SIGSTOP)
    with subprocess.Popen([*COMMAND, "site", "rollback", released.root]) as cut_off:
        wait_for(lambda: len(read_releases(released.root)) == 4, 90)
        cut_off.kill()
    shearer.process.send_signal(signal.SIGCONT)
    assert roll_back(released).id == shearer.read().model_id == second.id
    assert roll_back(released).id == shearer.read().model_id == first.id
    with pytest.raises(Refusal, match="no such earlier"):
        roll_back(released)

    shearer.process.send_signal(signal.SIGSTOP)
    with pytest.raises(NotRunning):  # and not after the minutes that a slow load is given
        ThreadPoolExecutor().submit(released.daemon.reload).result(60)


@pytest.mark.parametrize(
    "settings", ['model = "a.model"', '[geometry]\nmount = "body"\nmm_per_px = 5\ndatum_row = 0']
)
def test_nothing_is_deployed_that_the_settings_also_give(checked, settings):
    checked.config_path.write_text(settings)
    with pytest.raises(InputError, match="Remove"):
        deploy(checked)
    assert read_releases(checked.root) == ()


def test_an_edited_or_newer_deployment_is_refused(checked):
    geometry = checked.deployed / deploy(checked).geometry
    geometry.write_text(geometry.read_text().replace('"body"', '"arm"'))
    with pytest.raises(InputError, match="changed since it was deployed"):
        load_deployment(checked.root)
    (checked.deployed / INDEX).write_text('{"format": 2, "anything": []}')
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        load_deployment(checked.root)


def test_a_damaged_check_is_no_check_and_a_newer_one_is_refused(checked):
    (checked.check / "check.json").write_bytes(bytes(100))
    assert read_check(checked) is None
    (checked.check / "check.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        read_check(checked)


@pytest.mark.slow
def test_the_id_in_service_follows_a_geometry_in_the_settings(checked):
    settings = '[geometry]\nmount = "body"\nmm_per_px = 5\ndatum_row = {}'
    survey.take_still(checked, np.zeros((480, 640), np.uint8), kit.CAMERA)
    checked.config_path.write_text(settings.format(480))
    check, release = run_check(checked), deploy(checked)
    assert deploying.present_id(checked, release) == check.id
    checked.config_path.write_text(settings.format(400))
    assert deploying.present_id(checked, release) == load_setup(checked.config()).id != check.id
