"""Slips, a weak link and damaged files, on a phone and a tablet, in both languages."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from calibration import kit
from calibration.tablet import VIEWS, tablets
from calibration.weak_link import WeakLink
from seamwatch.deployment import INDEX, read_releases
from seamwatch.images import encode, write_image
from seamwatch.vision.arrays import COAL, OTHER, ROCK
from seamwatch_calibration.site.folder import Site, store
from seamwatch_calibration.site.frames import add_frame, list_frames
from seamwatch_calibration.site.label.painting import Stroke, draw, undo_steps
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.measure.lens import Board
from seamwatch_calibration.site.release import archive
from support import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    with kit.Tool(tmp_path_factory.mktemp("browsed")) as tool:
        yield tool


@pytest.fixture
def site(tool):
    """The tool keeps nothing of a site in memory, so one process serves every test."""
    site = Site(tool.root)
    with site.locked():  # The last test's final stroke may still be on its way.
        for folder in (site.frames, site.survey, site.check, site.deployed):
            shutil.rmtree(folder, ignore_errors=True)
    return site


@pytest.fixture
def link(tool):
    link = WeakLink(tool.url)
    yield link
    link.close()


@pytest.fixture(params=["phone-en", "tablet-zh"])  # Other files take the other two views.
def tablet(request, browser, site, tool, link):
    with tablets(browser, link.url, tool.key, request.param) as [tablet]:
        yield tablet


def test_slips_in_measuring_are_caught_and_no_mark_is_lost(tablet, site, link, face):
    survey.take_still(site, kit.parked(face, 0, 1)[0], kit.CAMERA)
    tablet.tap("step.measure")
    tablet.tap("measure.body")
    for name, row, mm in (("upper", 60, 2100), ("lower", 420, 400), ("proof", 120, 1800)):
        tablet.type(f"measure.{name}", mm)  # which selects the point
        tablet.drag([(340, row)])
    tablet.tap("measure.position")
    for box, mm in zip(tablet.page.locator("input").all(), (1200, 2500, 100, 100), strict=True):
        box.fill(str(mm))
    tablet.tap("measure.areas")
    tablet.drag([(420, 180), (500, 260)])
    tablet.page.reload()
    tablet.tap("measure.save")
    tablet.sees("refusal.landmark_on_face")
    tablet.tap("measure.areas")
    tablet.drag([kit.BRACKET[:2], kit.BRACKET[2:]])
    tablet.tap("measure.ignored")
    tablet.drag([(20, 20), (620, 460)])
    tablet.tap("measure.save")
    tablet.sees("refusal.face_ignored")
    tablet.look("measure-areas")
    tablet.page.locator("button.narrow").last.tap()
    tablet.tap("measure.save")
    tablet.sees("refusal.proof_blind", height=400)
    expect(tablet.button("measure.second_proof")).to_be_in_viewport(ratio=1)
    tablet.look("measure-misread")
    tablet.drag([(340, 340)])
    tablet.type("measure.second_proof", 70_000)
    tablet.tap("measure.save")
    tablet.sees("wanted.less_than_equal", limit=30_000)
    expect(tablet.page.locator("#message")).to_contain_text(tablet.words("field.second_proof"))
    tablet.type("measure.second_proof", 700)
    tablet.type("measure.lower", 300)
    link.lose_reply("PUT /api/survey/plan")
    tablet.tap("measure.save")
    tablet.sees("measure.agreed")
    assert link.caught == 1 and tablet.page.locator("#message").is_hidden()
    assert survey.current_geometry(site).heights_mm([(320, 420)]) == pytest.approx(300, abs=5)
    tablet.look("measure-saved")
    tablet.tap("measure.position")
    tablet.look("measure-position")

    saved = survey.read_survey(site)
    views = {"boards": (Board(pattern=(3, 3), corners=[(9, 9)]),), "boards_changed": True}
    store(site.survey / survey.FILE, saved.model_copy(update=views))
    tablet.page.reload()
    tablet.sees("measure.boards_changed")
    tablet.tap("measure.lens")
    tablet.look("measure-lens")
    tablet.tap("measure.clear")
    tablet.sees("measure.clear_boards_sure", count=1)
    tablet.look("measure-question")
    tablet.answer("page.yes")
    tablet.sees("measure.agreed")
    assert survey.current_geometry(site) == saved.geometry


def test_no_stroke_is_lost_or_misplaced_on_a_weak_link(tablet, site, link, face):
    first, second = (add_frame(site, kit.parked(face, left, 1)[0], "") for left in (0, 700))
    tablet.tap("step.paint")
    tablet.has_picture()
    with link.stalled():
        for row in (100, 200, 300):
            tablet.drag([(100, row), (200, row), (300, row)])
        tablet.sees("paint.saving", count=3)
        tablet.look("paint-stalled")
        tablet.tap("page.next")
        tablet.sees("page.unsent", count=3)
        address = tablet.page.url
        tablet.page.goto("about:blank")
        assert not first.painted()
    tablet.page.goto(address)
    wait_for(lambda: first.mask()[[100, 200, 300], 200].all())

    tablet.tap("step.paint")
    tablet.has_picture()
    with link.stalled(f"{first.id}/paint"):
        tablet.tap("frame.number", number=1)
        tablet.sees("paint.loading")
        assert tablet.page.locator("#picture image").count() == 0
        tablet.drag([(400, 400), (500, 400)])
    tablet.has_picture()
    link.lose_reply("/undo")
    tablet.tap("paint.undo")
    tablet.tap("material.other")
    finger, palm = [(x, 50) for x in range(100, 600, 80)], [(500, 400)] * 7
    tablet.drag(finger, palm, late=4, step_s=0.2)
    wait_for(lambda: first.mask()[50, 570] == OTHER)
    tablet.sees("paint.needs_both")
    assert first.mask()[[50, 100, 200, 300], 200].tolist() == [OTHER, COAL, COAL, 0]
    assert not first.mask()[400].any() and not second.painted() and len(undo_steps(first)) == 3
    assert link.caught == 1 and tablet.page.locator("#message, dialog").first.is_hidden()

    draw(first, Stroke(value=COAL, radius=5, points=[(20, 20)]))
    tablet.drag([(100, 440), (200, 440)])
    tablet.sees("paint.conflict", count=1)
    tablet.answer("paint.add_mine")
    wait_for(lambda: first.mask()[[20, 440], [20, 150]].all())


def labelme(picture):
    shapes = [{"label": "coal", "points": [[0, 0], [99, 99]], "shape_type": "rectangle"}]
    return json.dumps({"shapes": shapes, "imagePath": picture}).encode()


def test_labels_reach_only_their_own_picture_and_every_file_is_accounted_for(
    tablet, site, link, face
):
    day_1, day_2, third = (encode(kit.parked(face, left, 1)[0]) for left in kit.PLACES[:3])
    tablet.tap("step.collect")
    tablet.sees("collect.none")
    with link.stalled("/upload/"):
        tablet.pick(("001.png", day_1))
        tablet.sees("page.uploading", name="001.png")
        tablet.pick(("001.json", labelme("001.png")))
        tablet.look("collect-uploading")
    tablet.sees("refusal.labelme_picture", name="001.json")
    tablet.sees("collect.added", count=1)
    tablet.idle()
    assert not list_frames(site)[0].painted()

    bad = [(f"bad{number}.{kind}", b"?") for number, kind in enumerate(["png", "mp4", "json"] * 2)]
    tablet.pick(
        ("001.json", labelme("001.png")),
        ("001.png", day_2),
        ("again.png", day_1),
        ("3.png", encode(face.mask(0))),
        ("3.bmp", third),
        ("phone.heic", b"\0\0\0\x18ftypheic"),
        *bad,
    )
    tablet.sees("collect.added", count=2)
    tablet.sees("collect.known", count=1)
    tablet.sees("file.heic", name="phone.heic")
    assert all(name in tablet.page.inner_text("#message") for name, _ in bad)
    tablet.speaks_its_language("#message")
    tablet.idle()
    tablet.look("collect-refused")
    assert [len(frame.painted()) for frame in list_frames(site)] == [0, 1, 2]

    tablet.tap("frame.number", number=1)
    tablet.has_picture()
    tablet.pick(("mask.jpg", encode(face.mask(0), ".jpg")))
    tablet.sees("file.lossy_mask")
    tablet.pick(("002.json", labelme("002.png")))
    tablet.sees("refusal.labelme_other", picture="002.png")
    tablet.answer("page.cancel")
    tablet.idle()
    assert not list_frames(site)[0].painted()
    tablet.tap("step.measure")
    tablet.sees("measure.from_frame")
    tablet.look("measure-start")


def test_rolling_back_and_restoring_say_what_is_so(tablet, released, link, tmp_path):
    archive.back_up(released, tmp_path / "site.zip")
    with link.cut("/api/"):
        tablet.tap("step.deploy")
        tablet.sees("page.offline")
        tablet.sees("page.loading")
    roll_back = tablet.button("deploy.roll_back", number=2)
    roll_back.scroll_into_view_if_needed()
    tablet.sees_no("page.offline")
    expect(tablet.page.locator("nav .done")).to_have_count(4)  # Deploy needs a running service.
    tablet.look("deploy")
    box = roll_back.bounding_box()
    for _ in range(2):
        tablet.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    link.lose_reply("/rollback")
    tablet.answer("page.yes")
    tablet.sees("deploy.release", number=4)
    tablet.tap("deploy.put_back", "#history")
    tablet.answer("page.yes")
    tablet.sees("deploy.release", number=5)
    assert [it.restores for it in read_releases(released.root)[3:]] == [2, 3] and link.caught == 1

    tablet.tap("step.check")
    report = tablet.page.frame_locator("iframe").locator(".verdict")
    expect(report).to_contain_text(tablet.words("report.passed"))
    assert tablet.page.frames[1].locator(".wide").evaluate("it => it.scrollWidth <= it.clientWidth")
    expect(tablet.page.locator("#verdict")).to_be_in_viewport()
    tablet.look("check")
    frame = list_frames(released)[0]
    for path in (frame.mask_path, released.deployed / INDEX):
        path.write_bytes(bytes(100))
    expect(report).to_contain_text(tablet.words("check.outdated"))
    tablet.tap("step.collect")
    tablet.sees("frame.paint_damaged")
    tablet.tap("frame.number", number=1)
    tablet.sees("paint.damaged")
    tablet.look("paint-damaged")
    tablet.tap("step.deploy")
    tablet.sees("deploy.list_damaged")
    tablet.look("deploy-damaged")
    backup = "site.zip", (tmp_path / "site.zip").read_bytes()
    tablet.pick(backup, button=1)
    tablet.answer("page.yes")
    tablet.sees("restore.frames", frames=0, painted=1)
    tablet.sees("deploy.release", number=3)
    tablet.pick(backup)
    tablet.sees("restore.frames", frames=0, painted=0)
    tablet.speaks_its_language()


def test_a_check_outlasts_a_bad_link_and_swapped_paint_fails_it(browser, tool, link, checked):
    for frame in list_frames(checked):
        write_image(frame.mask_path, np.uint8([0, ROCK, COAL])[frame.mask()])
    kit.skip_training(checked)
    with tablets(browser, link.url, tool.key, "phone-zh") as [tablet]:
        link.lose_reply("/api/check", silently=True)
        tablet.tap("step.check")
        with checked.locked("check"):  # which holds the check up for as long as the cut lasts
            tablet.tap("check.run")
            tablet.sees("check.running")
            with link.cut():
                tablet.sees("page.offline")
                tablet.look("check-offline")
        tablet.sees("report.failed")
    for view in VIEWS:
        with tablets(browser, tool.url, tool.key, view) as [tablet]:
            tablet.tap("step.check")
            tablet.sees("failure.swapped")
            tablet.look("check-swapped")
            tablet.tap("step.deploy")
            tablet.sees("refusal.check_failed")
            expect(tablet.button("deploy.deploy", "main")).to_be_disabled()


def test_a_wrong_key_gets_a_message(browser, tool):
    page = browser.new_page(viewport={"width": 390, "height": 720})
    page.goto(tool.url)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Access key").fill("wrong")
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_have_text(re.compile("key is wrong.*密钥错误"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
