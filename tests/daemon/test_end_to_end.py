"""From pictures to an independent Modbus client."""

import subprocess
import sys

import pytest

from bridge.kit import mbpoll
from daemon.rig import HEIGHTS
from seamwatch_bridge.codes import Flag, Material, Valid
from seamwatch_bridge.registers import Status
from seamwatch_calibration.simulator import Face, write_pass
from support import json_lines, need_reference, seamwatch, wait_for


def poll(site):
    return Status.from_words(
        [*mbpoll("-t", 3, "-p", site.port, "-r", 0, "-c", 19, "127.0.0.1").values()]
    )


def assert_materials(site, folders):
    site.start().until(lambda told: told.frames)
    for material, folder in folders.items():
        site.configure(camera={"source": folder, "loop": True, "fps": 20})
        first = site.ask("reload")["decided"]
        told = []

        def enough(told=told, first=first):
            told.append(poll(site))
            return told[-1].frames >= first + 20 and any(each.valid for each in told)

        wait_for(enough, 60)
        assert {each.material for each in told if Valid.MATERIAL in each.valid} == {material}


def assert_heights_agree_with_replay(site, folder):
    # Slow enough that a busy computer drops no frame, as the tracker would then differ.
    site.configure(camera={"source": folder, "fps": 8})
    lines = json_lines("replay", "--config", site.config, folder)
    site.start().until(lambda told: told.frames)
    told = {}
    wait_for(lambda: told.update({(each := poll(site)).frames: each}) or each.state.name == "FAULT")
    dropped = site.ask("status")["camera"]["dropped"]
    valid = [each for each in told.values() if HEIGHTS in each.valid]
    assert len(valid) >= len(lines) // 4
    for each in valid:
        assert Flag.RECORDING in each.flags
        candidates = lines[each.frames - 1 : each.frames + dropped]
        near = pytest.approx((each.roof_mm, each.floor_mm), abs=25 if dropped else 0)
        assert near in [(line["roof_mm"], line["floor_mm"]) for line in candidates]


def test_simulated_coal_reads_as_coal_and_rock_as_rock(site, tmp_path):
    folders = {material: tmp_path / material.name for material in (Material.COAL, Material.ROCK)}
    for material, folder in folders.items():
        write_pass(folder, Face(seed=7, length=800, only=material.name.lower()), 8)
    assert_materials(site, folders)


def test_simulated_heights_agree_with_replay(site, scene):
    assert_heights_agree_with_replay(site, scene.folder)


@pytest.mark.slow
def test_real_textures_give_their_material_and_heights_that_agree_with_replay(site, tmp_path):
    yardstick, rocks = need_reference("facebench.py"), need_reference("data/sites/coking-siltstone")
    subprocess.run([sys.executable, "-B", yardstick, "make", rocks, tmp_path / "made"], check=True)
    seamwatch(
        "train", tmp_path / "made/calibration", "-o", tmp_path / "real.model", "--set", "draft=true"
    )
    site.configure(model=tmp_path / "real.model")
    assert_heights_agree_with_replay(site, tmp_path / "made/clean")
    site.stop()
    materials = Material.COAL, Material.ROCK
    assert_materials(site, {own: tmp_path / "made" / own.name.lower() for own in materials})
