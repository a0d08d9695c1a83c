"""Starting, reloading and asking the real daemon."""

import errno
import itertools
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from daemon.rig import GEOMETRY, HEIGHTS, unprivileged
from seamwatch.checks import port_findings
from seamwatch.config import load_config
from seamwatch.control.snapshot import Snapshot
from seamwatch.errors import InputError
from seamwatch.vision.classify.model_file import load_model, save_model
from seamwatch_bridge.codes import Flag, Reason, State, Valid
from support import COMMAND, free_port, refusal, seamwatch, wait_for


def test_unreadable_settings_and_a_busy_port_are_refused_in_one_line(site):
    with socket.create_server(("127.0.0.1", site.port)):
        assert str(site.port) in refusal("run", "--config", site.config)
    site.configure(camera=None)
    assert "Add [camera]" in refusal("run", "--config", site.config)
    site.configure(modle="site.model")
    assert "Did you mean model?" in refusal("run", "--config", site.config)


@pytest.mark.parametrize(
    "words",
    [
        "classify --model m site/frames",
        "replay --model m site/clip.zip",
        "check --config site/seamwatch.toml",
        "site frames site/camera1",
    ],
)
def test_a_folder_of_another_user_is_refused_with_the_cure(tmp_path, words):
    (tmp_path / "site").mkdir(mode=0)
    line = [*unprivileged(), *COMMAND, *words.split()]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, check=False)
    (tmp_path / "site").chmod(0o700)
    (said,) = done.stderr.splitlines()
    assert done.returncode == 2 and words.split()[-1] in said and "sudo -u seamwatch" in said


def test_modbus_needs_no_heavy_library_and_status_not_even_pydantic():
    for module, heavy in [
        ("seamwatch.service.daemon", "numpy numba cv2"),
        ("seamwatch.commands.status, seamwatch.control.client", "numpy pydantic pymodbus"),
    ]:
        line = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
        loaded = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
        assert not set(loaded) & set(heavy.split())


def test_with_no_good_model_it_stays_up_says_why_and_shows_frames(site, model_path, scene):
    site.configure(model=None, geometry=None, camera={"source": "picamera:0", "rotation": 180})
    assert site.start().until_reason(Reason.BAD_MODEL).state == State.FAULT
    snapshot = Snapshot.from_bytes(wait_for(lambda: site.ask("frame")))
    assert snapshot.reading is None and snapshot.signature.rotation == 180
    assert any((snapshot.image[::-1, ::-1] ^ frame).max() <= 1 for frame in scene.frames)

    model = load_model(model_path)
    method = type(model.recogniser)
    wood = method(("straight", "arched"), model.recogniser.settings, model.recogniser.arrays)
    save_model(replace(model, recogniser=wood), site.folder / "wood.model")
    (site.folder / "torn.model").write_bytes(model_path.read_bytes()[:999])
    for name, words in [("wood.model", "trained on coal and rock"), ("torn.model", "damaged")]:
        site.configure(model=name, camera={"source": "picamera:0"})
        with pytest.raises(InputError, match=f"{name}: .*{words}"):
            site.ask("reload")
        site.until_reason(Reason.BAD_MODEL)

    site.configure(model=model_path)
    site.process.send_signal(signal.SIGHUP)
    assert site.until_reason(Reason.NO_GEOMETRY).valid == Valid.MATERIAL
    snapshot = wait_for(lambda: (s := Snapshot.from_bytes(site.ask("frame"))).reading.roof and s)
    assert snapshot.reading.roof.line.shape == (640,)


def test_a_reload_keeps_modbus_and_keeps_the_old_settings_if_the_new_are_bad(
    site, other_model, scene
):
    first = site.start().until_right()
    good = dict(site.settings)
    with site.plc() as plc, socket.create_server(("127.0.0.1", 0)) as busy:
        for bad, words in [
            ({"model": "absent.model"}, "cannot be read"),
            ({"model": other_model(frame_size=(320, 240)), "bench": False}, "trained on 320x240"),
            ({"bnech": True}, "Did you mean bench"),
            ({"view": {"window": [0, 0, 900, 99]}}, "view.window lies outside"),
            ({"camera": {"source": "absent.mp4"}}, "does not exist"),
            ({"modbus": {"tcp": {"listen": f"127.0.0.1:{busy.getsockname()[1]}"}}}, "port|use"),
        ]:
            site.settings = dict(good)
            site.configure(**bad)
            with pytest.raises(InputError, match=words):
                site.ask("reload")
            assert (plc.status().state, plc.status().model_id) == (State.SEEING, first.model_id)

        site.settings = dict(good)
        site.configure(model=other_model(seed=1))
        site.process.send_signal(signal.SIGHUP)
        states = set()
        wait_for(
            lambda: states.add((told := plc.status()).state) or told.model_id != first.model_id
        )
        assert states == {State.SEEING}
        site.until_right()

        site.configure(model=other_model(dust_check=None), bench=False)
        site.ask("reload")
        assert not site.until_reason(Reason.FAILED_DUST_CHECK).valid
        site.configure(model=good["model"])
        site.ask("reload")
        assert not site.until_reason(Reason.NO_TRAVEL).valid
        site.haul(30)
        assert not site.until_right().flags
        site.configure(camera={"source": scene.folder, "loop": True})
        site.ask("reload")
        told = site.until_reason(Reason.RECORDING)
        assert (told.valid, told.flags) == (Valid.NONE, Flag.RECORDING)
    assert site.log.count("Reload refused") == 6
    site.stop()
    assert not [*site.runtime.iterdir()]


def test_a_bad_frame_is_outlived_and_the_end_of_a_recording_is_no_frames(site, scene):
    frames = shutil.copytree(scene.folder, site.folder / "frames")
    (frames / "00003.png").write_bytes(b"torn")
    site.configure(camera={"source": "frames", "fps": 20})
    site.start()
    told = site.until_reason(Reason.NO_FRAMES)
    assert (told.state, told.valid) == (State.FAULT, Valid.NONE)
    status = site.ask("status")
    assert status["camera"]["received"] == 19 and "has ended" in status["problem"]


def test_an_arm_camera_fills_the_face_profile_and_metrics_and_status_show_it(site, scene):
    face = {"camera_offset_cm": 50, "first_shield_cm": 100, "shield_pitch_cm": 175, "shields": 4}
    metrics = f"127.0.0.1:{free_port()}"
    site.configure(geometry={**GEOMETRY, "mount": "arm"}, face=face, metrics={"listen": metrics})
    site.start().until_reason(Reason.ARM_UNKNOWN)
    done = threading.Event()

    def drive():
        with site.plc() as plc:
            for beat in itertools.takewhile(lambda _: not done.wait(0.03), itertools.count()):
                plc.write(100, [beat, 225, 0, 1000])

    (driver := threading.Thread(target=drive)).start()
    try:
        told = site.until(lambda told: HEIGHTS in told.valid)
        scene.check(replace(told, roof_mm=told.roof_mm - 1000, floor_mm=told.floor_mm - 1000))
        assert told.position_cm == 275
        profile = wait_for(lambda: (shields := site.ask("profile"))[1]["roof_mm"] and shields)
        assert [shield["shield"] for shield in profile if shield["roof_mm"]] == [2]
    finally:
        done.set()
        driver.join()

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{metrics}/metrics"
    ) as page:
        families = text_string_to_metric_families(page.read().decode())
    samples = {sample.name: sample.value for family in families for sample in family.samples}
    assert samples["seamwatch_model_id"] == told.model_id
    assert samples["seamwatch_frames_decided_total"] >= told.frames

    shown = seamwatch("status", "--config", site.folder, env=site.environment).stdout
    assert f"id {told.model_id}" in shown and "State     seeing" in shown
    status = json.loads(
        seamwatch("status", "--config", site.config, "--json", env=site.environment).stdout
    )
    assert status["registers"][18] == told.model_id
    assert {"daemon", "camera", "modbus"} <= set(check(site)["ok"])
    site.stop()
    absent = seamwatch("status", "--config", site.config, env=site.environment, status=1)
    assert "no daemon" in absent.stderr
    assert len(site.log.splitlines()) < 10


def test_check_tries_every_part_and_names_each_cure(site):
    site.configure(limits={"max_age_ms": 5000})
    passed = check(site)
    assert {"model", "camera", "picture", "modbus", "recorder"} <= set(passed["ok"])
    assert set(passed["FAIL"]) <= {"speed"}
    assert not (site.folder / "recordings").exists()

    site.camera("absent")
    site.settings["modbus"]["rtu"] = {"port": site.folder / "unplugged"}
    site.configure(geometry=None, recorder={"folder": "seamwatch.toml/recordings"})
    with socket.create_server(("127.0.0.1", site.port)):
        failed = check(site)["FAIL"]
    assert sorted(failed) == ["camera", "geometry", "modbus", "modbus", "recorder"]


def test_check_does_not_fail_a_port_that_only_the_service_may_open(site, monkeypatch):
    def forbidden(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(socket, "create_server", forbidden)
    site.configure(modbus={"tcp": {"listen": "127.0.0.1:502"}})
    ((grade, _, text),) = port_findings(load_config(site.config))
    assert grade == "note" and "while the service runs" in text


def check(site):
    """The parts under each grade. A busy computer may fail on speed."""
    line = [*COMMAND, "check", "--config", site.config]
    done = subprocess.run(line, capture_output=True, text=True, env=site.environment, check=False)
    graded = {"ok": [], "note": [], "FAIL": []}
    for grade, part, *_ in map(str.split, done.stdout.splitlines()):
        graded[grade].append(part)
    assert done.returncode == (2 if graded["FAIL"] else 0), done.stderr
    return graded
