"""Backing up and restoring, of sites that are whole and of damaged ones."""

import json
import re
import stat
import zipfile
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest

from calibration import kit
from seamwatch.deployment import INDEX, load_deployment, read_releases
from seamwatch.errors import InputError
from seamwatch.vision.arrays import OTHER
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.access import access_key
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.frames import list_frames
from seamwatch_calibration.site.label.painting import Stroke, draw, undo, undo_steps
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.release import archive
from seamwatch_calibration.site.release.damage import damaged_names
from seamwatch_calibration.site.release.deploying import deploy, roll_back
from seamwatch_calibration.site.release.restoring import SETTINGS_COPY, Restored, restore
from seamwatch_calibration.site.texts import Refusal
from support import refusal, seamwatch


def test_a_backup_carries_paint_and_only_on_request_geometry(checked, tmp_path):
    checked.config_path.write_text("threads = 2\n")
    release, key = deploy(checked), access_key(checked)
    seamwatch("site", "backup", checked.root, tmp_path / "site.zip")
    with zipfile.ZipFile(tmp_path / "site.zip") as packed:
        assert not any(key.encode() in packed.read(name) for name in packed.namelist())

    seamwatch("site", "restore", tmp_path / "other", tmp_path / "site.zip")
    other = Site(tmp_path / "other")
    assert [it.revision() for it in list_frames(other)] == [
        it.revision() for it in list_frames(checked)
    ]
    assert "not been measured" in refusal("site", "check", other.root)
    assert not other.deployed.exists() and not other.config_path.exists()
    assert (other.root / SETTINGS_COPY).read_text() == "threads = 2\n"

    for _ in range(2):
        restore(other, tmp_path / "site.zip", "site.zip", same_camera=True)
    assert (len(list_frames(other)), read_releases(other.root)) == (4, (release,))
    assert load_deployment(other.root).geometry == survey.current_geometry(other)


def test_a_restore_puts_the_backups_release_in_service_and_adds_its_paint(checked, tmp_path):
    first, frame = deploy(checked), list_frames(checked)[0]
    backed_up = frame.mask()
    archive.back_up(checked, tmp_path / "site.zip")
    kit.check_with_datum(checked, 500)
    deploy(checked)
    draw(frame, Stroke(value=0, radius=60, points=[(300, 100)]))
    draw(frame, Stroke(value=OTHER, radius=60, points=[(500, 100)]))
    newer = frame.mask() == OTHER
    done = [restore(checked, tmp_path / "site.zip", "site.zip", same_camera=True) for _ in range(2)]
    assert done == [Restored(painted=1, covered=1), Restored(covered=1)]
    assert [(it.id, it.restores) for it in read_releases(checked.root)[2:]] == [(first.id, 1)]
    assert (frame.mask() == np.where(newer, OTHER, backed_up)).all()


SCREENS = "overview live survey survey/standing frames check releases damage clips profile backup"
HARMS = {
    "cut short": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "zeroed": lambda content: content[:40] + bytes(len(content[40:])),
}


@pytest.mark.slow
def test_each_file_damaged_in_turn_takes_no_other_with_it(released, tmp_path):
    released.config_path.write_text('[camera]\nsource = "picamera:0"\nfps = 10\nrotation = 0\n')
    whole = kit.contents(released.root)
    archive.back_up(released, tmp_path / "good.zip")
    good = (tmp_path / "good.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "good.zip") as packed:
        names = [name for name in packed.namelist() if name != archive.MARK]
    assert len(names) == 22
    with kit.Tool(released.root) as tool:
        client = tool.client()
        for number, (name, harm) in enumerate(zip(names, cycle(HARMS.values()))):
            path = released.root / name
            path.write_bytes(harm(whole[path]))
            for screen in SCREENS.split():
                assert client.get(f"/api/{screen}").status_code == 200, (name, screen)
            assert client.get("/api/damage").json() == [name]
            for frame in client.get("/api/frames").json():
                opens = client.get(f"/api/frames/{frame['id']}/paint").is_success
                assert opens == (name != f"frames/images/{frame['id']}.png")

            written, lacking = archive.back_up(released, tmp_path / "good.zip")
            assert (written.name, lacking) == ("good-incomplete.zip", [name])
            assert (tmp_path / "good.zip").read_bytes() == good
            copy = Site(tmp_path / f"copy{number}", create=True)
            restore(copy, written, "", same_camera=True)
            came = set(kit.contents(copy.root).values())
            lost = {own for own in names if not is_among(released.root / own, whole, came)}
            assert lost <= {name, *useless_without(name, names)}, name

            if path == released.config_path:  # Only people write it.
                path.write_bytes(whole[path])
            restore(released, tmp_path / "good.zip", "", same_camera=True)
            assert damaged_names(released) == [], name
            assert all(it.paint() == whole[it.mask_path] for it in list_frames(released))
            assert load_deployment(released.root).geometry == survey.current_geometry(released)


def is_among(path, whole, contents):
    """Frames are numbered anew, and a note or a survey is stamped anew."""
    stamps = rb'"(added|revision)": .*'
    return re.sub(stamps, b"", whole[path]) in {re.sub(stamps, b"", own) for own in contents}


def useless_without(name, names):
    """Paint needs its picture, a step's files need its record, and a check needs its model."""
    if name.startswith("frames/images"):
        return [own for own in names if Path(name).stem in own]
    if name in ("survey/survey.json", "deployed/releases.json") or name.startswith("check"):
        return [own for own in names if own.startswith(name.partition("/")[0])]
    return []


def test_a_backup_with_damaged_members_gives_all_the_others(released, tmp_path):
    archive.back_up(released, tmp_path / "site.zip")
    content, (oldest, _, last) = (tmp_path / "site.zip").read_bytes(), read_releases(released.root)
    names = [f"deployed/{oldest.geometry}", f"frames/images/{list_frames(released)[1].id}.png"]
    with zipfile.ZipFile(tmp_path / "site.zip") as packed:
        for start in (packed.getinfo(name).header_offset + 200 for name in names):
            content = content[:start] + bytes(50) + content[start + 50 :]
    (tmp_path / "site.zip").write_bytes(content)
    words = "site", "restore", tmp_path / "new", tmp_path / "site.zip", "--same-camera"
    said = seamwatch(*words, status=1).stdout
    assert "paint came back: 3" in said and ", ".join(names) in said
    assert load_deployment(tmp_path / "new").release == last
    assert roll_back(Site(tmp_path / "new")).restores == 2
    said = seamwatch("site", "backup", tmp_path / "new", tmp_path / "site.zip", status=1).stderr
    assert f"lacks these damaged files: {names[0]}. The earlier backup is kept" in said


def test_no_older_release_steers_in_place_of_a_damaged_last_one(released, tmp_path):
    (released.deployed / read_releases(released.root)[-1].geometry).write_text("{")
    archive.back_up(released, tmp_path / "site.zip")
    new = Site(tmp_path / "new", create=True)
    assert restore(new, tmp_path / "site.zip", "", same_camera=True).releases == 3
    assert new.in_service() is None
    assert roll_back(new, to=1).id == new.in_service().release.id


@pytest.mark.parametrize("why", ["Remove that", "already has 3"])
def test_a_refused_restore_changes_nothing(released_once, site, tmp_path, monkeypatch, why):
    archive.back_up(Site(released_once), tmp_path / "site.zip")
    if why == "Remove that":
        site.config_path.write_text('model = "a.model"')
    else:
        monkeypatch.setattr(limits, "FRAMES", 3)
    before = kit.contents(site.root)
    with pytest.raises(Refusal, match=why):
        restore(site, tmp_path / "site.zip", "", same_camera=True)
    assert kit.contents(site.root) == before


def test_damaged_paint_and_a_damaged_list_are_mended_without_a_backup(released):
    first, second = list_frames(released)[:2]
    (released.deployed / INDEX).write_bytes(bytes(100))
    assert deploy(released).number == 1
    for path in (first.mask_path, undo_steps(first)[-1], second.mask_path):
        path.write_bytes(bytes(100))
    undo(first)
    draw(second, Stroke(value=OTHER, radius=5, points=[(20, 20)]))
    assert first.shows_both() and second.painted() == {OTHER}
    assert damaged_names(released) == []


def packed(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in {"seamwatch-site.json": '{"format": 1}', **members}.items():
            file.writestr(name, content)
    return path


def test_an_archive_writes_only_names_of_a_site(site, tmp_path):
    link = zipfile.ZipInfo("frames")
    link.external_attr = stat.S_IFLNK << 16
    odd = ["../out.json", str(tmp_path / "out.json"), "check/../../../out.json", "access.key", link]
    path = packed(tmp_path / "odd.zip", dict.fromkeys(odd, str(tmp_path)))
    assert restore(site, path, "odd.zip", same_camera=True) == Restored()
    files = [file for file in tmp_path.rglob("*") if not file.is_dir() and file.suffix != ".lock"]
    assert files == [path]


@pytest.mark.parametrize(
    ("members", "why"),
    [
        ({"check/a.model": bytes(2 * 2**20)}, "unpacks to over 1 MB"),
        ({f"{number}.txt": "" for number in range(20)}, "over 10 files"),
        (
            {"seamwatch-site.json": json.dumps({"format": 2})},
            "a.zip/seamwatch-site.json: has format 2",
        ),
    ],
)
def test_a_bad_archive_adds_nothing(site, tmp_path, monkeypatch, members, why):
    monkeypatch.setattr(limits, "ARCHIVE_MB", 1)
    monkeypatch.setattr(limits, "ARCHIVE_FILES", 10)
    with pytest.raises(InputError, match=why):
        restore(site, packed(tmp_path / "a.zip", members), "a.zip", same_camera=True)
    assert not [file for file in site.root.rglob("*") if file.is_file()]
