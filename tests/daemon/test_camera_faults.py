"""What cameras do underground, done to the real daemon."""

import grp
import os
import re
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from daemon.fakes.rtsp_camera import rtsp_camera
from daemon.rig import GEOMETRY, HEIGHTS, unprivileged
from seamwatch.deployment import FOLDER, INDEX, Index, Release, geometry_file_name, pair_id
from seamwatch.geometry import CameraSignature, Geometry
from seamwatch.landmark import Landmark
from seamwatch.vision.classify.model_file import load_model
from seamwatch_bridge.codes import Material, Reason, State, Valid
from seamwatch_calibration.simulator import Face, film
from support import COMMAND, seamwatch, wait_for


def test_a_camera_that_blocks_for_ever_is_killed_and_started_again(site):
    site.start().until_right()
    (capture,) = psutil.Process(site.process.pid).children()
    site.camera("block")
    wait_for(lambda: capture.status() == psutil.STATUS_STOPPED)
    blocked_s = time.monotonic()
    site.camera("live")
    first = told = site.read()
    while told.reason != Reason.NO_FRAMES:
        asked_s, told = time.monotonic(), site.read()
        assert not told.valid or asked_s - blocked_s < 0.5
    assert (told.state, told.roof_mm) == (State.FAULT, None)
    assert site.until(lambda told: told.heartbeat > first.heartbeat + 5)

    site.until_right()
    assert not capture.is_running()
    site.camera("block")
    site.until_reason(Reason.NO_FRAMES)
    site.stop()


def test_streams_that_give_no_frame_are_retried_and_leak_nothing(new_site, scene):
    def settled_usage(site, restarts):
        wait_for(lambda: site.ask("status")["camera"]["restarts"] >= restarts, 90)
        # The least over a moment, as a request or a restart holds a little more while it lasts.
        return np.min([site.usage() for _ in site.watch(0.3)], axis=0)

    with rtsp_camera(scene.frames[:1], mute=True) as camera:
        network, local = new_site(), new_site()
        url = f"rtsp://admin:s3cr@t@127.0.0.1:{camera.server_address[1]}/face?password=s3cr"
        network.configure(camera={"source": url, "latency_ms": 100})
        network.start()
        local.camera("mute")
        assert local.start().until_reason(Reason.NO_FRAMES).state == State.FAULT
        before = settled_usage(local, 1)
        assert (settled_usage(local, 3) <= before).all()
        assert {"cancel_all_and_flush", "configure"} <= {c["call"] for c in local.camera_calls()}

        assert network.until_reason(Reason.NO_CAMERA).age_ms is None
        wait_for(lambda: camera.sessions >= 2)
        family = psutil.Process(network.process.pid).children()
        shown = [network.ask("status"), [member.cmdline() for member in family]]
        network.stop()
    assert f"rtsp://127.0.0.1:{camera.server_address[1]}: gives no stream" in network.log
    assert "s3cr" not in f"{shown} {network.log}"


def test_a_repeated_frame_is_frozen_and_a_parked_shearer_is_not(site):
    site.camera("parked")
    start = site.start().until_right()
    site.until(lambda told: told.state == State.SEEING and told.frames > start.frames + 12)
    assert "reason 41" not in site.log

    site.camera("frozen")
    frozen = site.until_reason(Reason.FROZEN)
    assert (frozen.state, frozen.valid) == (State.FAULT, Valid.NONE)
    assert frozen.age_ms > 500
    wait_for(lambda: site.ask("status")["camera"]["restarts"])
    assert {(told.valid, told.frames) for told in site.watch(1)} == {(Valid.NONE, frozen.frames)}
    site.camera("live")
    site.until_right()


def test_frames_that_come_too_fast_are_dropped_and_counted(site):
    site.configure(camera={"source": "picamera:0", "fps": 1000})
    site.start().until_right()
    wait_for(lambda: site.ask("status")["camera"]["dropped"] > 50)
    # A queue of those frames would by now be older than the limit, and stay so.
    for _ in range(3):
        frames = site.read().frames
        site.until(lambda told, frames=frames: told.frames > frames + 20 and told.valid)
    status = site.ask("status")
    assert status["camera"]["received"] >= status["decided"] + status["camera"]["dropped"] - 5


def test_a_numpy_clash_or_an_absent_camera_is_named_and_outlived(site):
    site.camera("clash")
    assert site.start().until_reason(Reason.NO_CAMERA).state == State.FAULT
    wait_for(lambda: "clashes with the numpy of the system's Python" in site.log)
    assert "pip uninstall --break-system-packages numpy" in site.log
    site.camera("absent")
    wait_for(lambda: "Check the ribbon cable" in site.ask("status")["problem"])
    site.camera("live")
    site.until_right()


def test_rolling_flicker_on_plain_coal_is_no_contact(site):
    rows = np.arange(480)[:, None]
    frames = [
        shot.image * (1 + 0.4 * np.sin((rows + 23 * index) * 2 * np.pi / 330))
        for index, shot in enumerate(film(Face(seed=5, length=900, only="coal"), 20))
    ]
    site.camera("live", np.clip(frames, 0, 255).astype(np.uint8))
    site.configure(camera={"source": "picamera:0", "fps": 25})
    site.start()
    seen = []
    site.until(lambda told: seen.append(told) or told.frames >= 45)
    assert Material.COAL in {told.material for told in seen}
    assert not [told for told in seen if told.valid & ~Valid.MATERIAL]


def test_a_device_that_the_user_may_not_open_is_named_with_its_group(site):
    ours, theirs = os.openpty()
    try:
        device = Path(os.ttyname(theirs))
        device.chmod(0o060 if os.getuid() else 0)
        cure = f"group {grp.getgrgid(device.stat().st_gid).gr_name}"
        site.settings["modbus"]["rtu"] = {"port": device, "parity": "N"}
        site.configure(camera={"source": device})
        site.start([*unprivileged(), *COMMAND]).until_reason(Reason.NO_CAMERA)
        status = site.ask("status")
        for problem in (status["problem"], status["links"]["rtu"]["problem"]):
            assert str(device) in problem and cure in problem
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_camera_of_another_resolution_gives_no_heights_even_after_a_restart(
    site, scene, other_model
):
    # Neither the model nor the settings say what the resolution was.
    site.configure(model=other_model(frame_size=None))
    site.start().until_right()
    site.camera("absent", [cv2.resize(frame, (800, 600)) for frame in scene.frames[:3]])
    psutil.Process(site.process.pid).children()[0].kill()
    site.until(lambda told: told.state == State.FAULT)
    site.camera("live")
    for _ in range(2):
        assert site.until_reason(Reason.WRONG_RESOLUTION).state == State.FAULT
        assert not [told for told in site.watch(0.3) if told.valid]
        assert "640x480" in (problem := site.ask("status")["problem"]) and "800x600" in problem
        site.stop()
        site.start()
    site.configure(geometry={**GEOMETRY, "mm_per_px": 4.0, "datum_row": 599})
    site.ask("reload")
    site.until(lambda told: told.state == State.SEEING)


def test_a_knocked_camera_is_a_fault_until_it_is_measured_again(site, scene, model_path):
    frames, box = scene.frames, (20, 20, 84, 84)
    bracket = np.kron(np.random.default_rng(0).integers(40, 200, (14, 14)), np.ones((8, 8)))
    frames[:, :112, :112] = bracket
    site.camera("live", frames)
    site.configure(model=None, geometry=None)

    def deploy(frame):
        signature = CameraSignature(source="picamera:0", size=(640, 480), native_size=(640, 480))
        measured = {"camera": signature, "landmark": Landmark.mark(frame, box)}
        geometry = Geometry.simple(**GEOMETRY).model_copy(update=measured)
        model, folder = load_model(model_path), site.folder / FOLDER
        content = geometry.model_dump_json().encode()
        release = Release(
            number=1,
            id=pair_id(model, geometry),
            when="",
            model=f"{model.checksum[:16]}.model",
            geometry=geometry_file_name(content),
        )
        folder.mkdir(exist_ok=True)
        (folder / release.model).write_bytes(model.to_bytes())
        (folder / release.geometry).write_bytes(content)
        (folder / INDEX).write_text(Index(releases=[release]).model_dump_json())
        return release.id

    deployed = deploy(frames[0])
    assert site.start().until_right().model_id == deployed
    site.camera("live", knock=12)
    hidden = site.until(lambda told: told.reason in (Reason.REFERENCE_HIDDEN, Reason.CAMERA_MOVED))
    assert not hidden.valid & HEIGHTS
    assert site.until_reason(Reason.CAMERA_MOVED).state == State.FAULT
    site.camera("live", knock=0)
    site.configure(camera={"source": "picamera:0", "gain": 2})
    site.ask("reload")
    assert site.until(lambda told: told.state != State.STARTING).reason == Reason.CAMERA_MOVED
    assert {told.reason for told in site.watch(0.5)} == {Reason.CAMERA_MOVED}

    deployed = deploy(frames[0] ^ 1)
    assert site.ask("reload")["plc"]["model_id"] == deployed
    site.until_right()

    # As after a rollback that was killed before it could ask for a reload.
    deployed = deploy(frames[0] ^ 2)
    site.until(lambda told: told.model_id == deployed and HEIGHTS in told.valid)
    index = site.folder / FOLDER / INDEX
    whole = index.read_text()
    index.write_text(re.sub(r"\w{16}\.model", f"{0:016}.model", whole))
    assert site.until_reason(Reason.BAD_MODEL).valid == Valid.NONE
    index.write_text(whole)
    site.until_right()

    site.configure(geometry=GEOMETRY)
    refusal = seamwatch(
        "status", "--reload", "--config", site.config, env=site.environment, status=2
    )
    assert "Remove [geometry]" in refusal.stderr


def test_a_pi_camera_in_the_place_of_another_is_a_fault_and_so_is_a_frozen_one_with_no_model(site):
    site.start().until_right()
    site.camera("live", id="/base/soc/i2c0mux/i2c@0/imx219@10")
    psutil.Process(site.process.pid).children()[0].kill()
    assert site.until_reason(Reason.BAD_GEOMETRY).valid == Valid.NONE
    assert "i2c@0" in (problem := site.ask("status")["problem"]) and "i2c@1" in problem
    site.stop()
    site.configure(model=None)
    site.camera("frozen")
    site.start().until_reason(Reason.FROZEN)
