"""The `site` commands that no other test runs, and a site as release 0.1 stored it."""

import os
from pathlib import Path

import numpy as np
import pytest

from calibration import kit
from daemon.videos import write_video
from seamwatch.deployment import geometry_file_name, read_releases, read_stored
from seamwatch.geometry import Geometry
from seamwatch.images import encode, write_image
from seamwatch_calibration.simulator import write_pass
from seamwatch_calibration.site.access import access_key
from seamwatch_calibration.site.check import checking, report
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.frames import list_frames
from seamwatch_calibration.site.measure import survey
from support import json_lines, refusal, seamwatch


def test_add_label_list_and_remove(face, tmp_path):
    site, photo, mask = tmp_path / "new site", tmp_path / "顶板 [red].JPG", tmp_path / "mask.png"
    write_image(photo, kit.parked(face, 0, 1)[0])
    write_image(mask, face.mask(0))
    assert "顶板 [red].JPG" in seamwatch("site", "add", site, photo).stdout
    [line] = json_lines("site", "label", site, 1, mask)
    assert (line["coal_px"], line["rock_px"]) == tuple(np.bincount(face.mask(0).ravel())[1:])
    seamwatch("site", "remove", site, line["frame"])
    assert json_lines("site", "frames", site) == []
    assert "is not a folder" in refusal("site", "frames", tmp_path / "typo")


def test_what_is_written_belongs_to_the_sites_owner(site, face):
    """Only under root, as with sudo, can the two differ."""
    owner = os.geteuid() or 4321
    os.chown(site.root, owner, -1)
    access_key(site)
    kit.measure_and_paint(site, face, [0])
    assert {path.stat().st_uid for path in site.root.rglob("*")} == {owner}


def test_replay_uses_the_checked_model_and_the_measured_geometry(checked, face, tmp_path):
    survey.measure(checked, kit.plan(landmark=None))
    shots = write_pass(tmp_path / "pass", face, 10, start=kit.UNSEEN_PLACE)
    last = json_lines("site", "replay", checked.root, tmp_path / "pass")[-1]
    assert last["roof_mm"] == pytest.approx(kit.height_mm(shots[-1].roof), abs=25)


def test_a_site_of_format_1_still_opens():
    site = Site(Path(__file__).with_name("stored"))
    [frame], [release] = list_frames(site), read_releases(site.root)
    assert (frame.note().name, frame.painted()) == ("顶板.png", {1, 2})
    path = site.deployed / release.geometry
    assert geometry_file_name(path.read_bytes()) == release.geometry
    geometry = read_stored(path, Geometry)
    assert geometry == survey.current_geometry(site)
    assert geometry.heights_mm([(320, 100)]) == pytest.approx(1900)
    assert geometry.landmark.shape == (24, 24)
    check = checking.read_check(site)
    assert check.passed and "Valid readings" in report.as_html(site, check, "en")


def test_one_bad_file_of_a_folder_is_named_and_holds_up_no_other(face, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(50))
    write_image(tmp_path / "in/2.png", face.mask(0))
    (tmp_path / "in/3.jfif").write_bytes(encode(kit.parked(face, 0, 1)[0], ".jpg"))
    write_video(tmp_path / "in/4.MP4", kit.parked(face, 500, 1))
    done = seamwatch("site", "add", tmp_path / "site", tmp_path / "in", status=2)
    heic, mask = done.stderr.splitlines()
    assert "1.heic: is HEIC" in heic and "2.png: is a mask" in mask
    names = [frame.note().name for frame in list_frames(Site(tmp_path / "site"))]
    assert names == ["3.jfif", "4.MP4 #1"]


@pytest.mark.slow
def test_no_command_replaces_a_file_that_it_did_not_make(checked, tmp_path):
    checked.config_path.write_text("threads = 1\n")
    model = checking.model_path(checked, checking.read_check(checked))
    masks = checked.frames / "masks"
    for name in ("macerals.csv", "plot.png"):
        (tmp_path / name).write_text("mine")
    before = kit.contents(tmp_path)
    for words in (
        ("site", "backup", checked.root, checked.config_path),
        ("site", "check", checked.root, "--report", checked.config_path),
        ("train", checked.frames, "-o", checked.config_path),
        ("segment", "--model", model, "-o", masks, checked.frames / "images"),
        ("compare", checked.frames, "-o", tmp_path / "plot.png"),
        ("macerals", "--model", model, "-o", tmp_path, masks),
    ):
        assert "this command did not make it" in refusal(*words)
    assert kit.contents(tmp_path) == before
