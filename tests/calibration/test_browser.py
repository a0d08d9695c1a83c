"""The ordinary path through the tool, in Chromium and by touch."""

import re
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from calibration import kit
from calibration.tablet import tablets
from daemon.rig import HEIGHTS
from seamwatch.deployment import read_releases
from seamwatch.images import encode
from seamwatch.recorder.store import list_clips
from seamwatch.vision.arrays import COAL, ROCK
from seamwatch_bridge.codes import Reason
from seamwatch_calibration.site.frames import add_frame, list_frames
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.release.deploying import deploy
from support import wait_for

pytestmark = pytest.mark.slow

TRAINING_MS = 900_000
"""The tool gives way to every other process, so on a busy computer it trains slowly."""


def measure(tablet):
    tablet.tap("Measure")
    expect(tablet.page.locator("img.live")).to_be_visible()
    tablet.look("2-measure-start")
    tablet.tap("Take a still")
    tablet.tap("Body")
    for name, row, off_mm in (("Upper", 60, 0), ("Lower", 420, 0), ("Check", 330, 60)):
        tablet.tap(f"{name} point")
        tablet.page.get_by_label(f"{name} point, mm", exact=True).fill(
            str(kit.height_mm(row) + off_mm)
        )
        tablet.drag([(340, row)])
    tablet.tap("Save")
    tablet.sees("Still missing: Fixed machine part")
    tablet.drag([kit.BRACKET[:2], kit.BRACKET[2:]])
    tablet.tap("Save")
    tablet.sees("Still missing: the lens's height and distance")
    typed = {"Lens, above the datum": 1700, "Lens, square to the face": 2500}
    for label, mm in (
        typed | {f"Along the face: {name} point": 100 for name in ("Upper", "Lower")}
    ).items():
        tablet.page.get_by_label(label).fill(str(mm))
    tablet.tap("Save")
    tablet.sees(re.compile(r"The check point is (59|60|61) mm off"))
    tablet.look("2-measure-refused")
    tablet.tap("Heights")
    tablet.page.get_by_label("Check point, mm", exact=True).fill(str(kit.height_mm(330)))
    tablet.drag([(200, 200), (170, 200), (170, 200)], [(400, 200)] * 3, late=2)
    tablet.tap("Save")
    tablet.sees("No camera at that lens position")
    tablet.tap("Position")
    tablet.page.get_by_label("Lens, above the datum").fill("1200")
    tablet.tap("Save")
    tablet.sees("Saved. Check point: 0 mm off")
    tablet.look("2-measure-position")
    tablet.tap("Show the whole picture")
    tablet.look("2-measure")
    tablet.tap("Lens")
    tablet.tap("Take a view")
    tablet.sees("no checkerboard with 9 by 6 inner corners")
    tablet.look("2-measure-lens")


def move_to(shearer, site, face, left):
    frames = kit.parked(face, left)
    np.load(shearer.scene.path, mmap_mode="r+")[:] = frames  # the fake camera maps this file
    wait_for(lambda: (live := site.live()) and abs(live.image - frames[0].astype(int)).mean() < 5)


def paint(tablet, face):
    for number, left in enumerate(kit.PLACES, 1):
        tablet.tap(f"Frame {number}")
        tablet.has_picture()
        for stroke in kit.six_strokes(face, left):
            tablet.tap({COAL: "Coal", ROCK: "Rock"}[stroke.value])
            tablet.drag([*stroke.points[::2]])
    expect(tablet.page.locator("#status")).to_have_text("Saved")
    expect(tablet.page.locator("#regions image")).to_be_visible()
    tablet.look("4-paint")
    tablet.tap("Uncertainty")
    expect(tablet.page.locator("#doubt image")).to_be_visible()
    tablet.look("4-paint-doubt")


def test_from_an_empty_site_to_heights_on_modbus(browser, site, shearer, face):
    layout = {"camera_offset_cm": 0, "first_shield_cm": 100, "shield_pitch_cm": 175, "shields": 20}
    shearer.configure(face=layout, recorder={"before_s": 1, "after_s": 0})
    shearer.start()
    tool = kit.Tool(site.root, command=kit.SHORT_TRAINING_COMMAND)
    with tool, tablets(browser, tool.url, tool.key) as [tablet]:
        assert not shearer.until_reason(Reason.BAD_MODEL).valid
        tablet.sees("No usable model is deployed yet")
        tablet.sees("Visibility")
        tablet.look("1-aim-empty")
        measure(tablet)

        tablet.tap("Collect")
        for count, left in enumerate(kit.PLACES, 1):
            move_to(shearer, site, face, left)
            tablet.tap("Grab the live frame")
            expect(tablet.page.locator("figure")).to_have_count(count)
        tablet.look("3-collect")
        np.load(shearer.scene.path, mmap_mode="r+")[:] = kit.hauling(face, kit.UNSEEN_PLACE)

        tablet.tap("Paint")
        paint(tablet, face)

        tablet.tap("Check")
        tablet.tap("Train and check")
        expect(tablet.page.locator("#verdict")).to_be_visible(timeout=TRAINING_MS)
        assert "Passed" in tablet.page.locator("#verdict").inner_text()
        expect(tablet.page.frame_locator("iframe").locator("img").first).to_be_visible()
        tablet.look("5-check")

        tablet.tap("Measure")
        tablet.tap("Ranging arm")
        tablet.tap("Deploy")
        tablet.sees("changed and not saved")
        expect(tablet.page.locator("main button.primary")).to_be_disabled()
        tablet.tap("Measure")
        tablet.tap("Body")
        tablet.tap("Check")

        tablet.tap("Next: Deploy")
        tablet.page.locator("main").get_by_role("button", name="Deploy", exact=True).tap()
        [release] = wait_for(lambda: read_releases(site.root))
        tablet.sees(f"The PLC reads id {release.id}")
        tablet.look("6-deploy")

        told = shearer.until(lambda told: HEIGHTS in told.valid)
        assert told.model_id == release.id
        centre = kit.UNSEEN_PLACE + 320
        assert told.roof_mm == pytest.approx(kit.height_mm(face.roof[centre]), abs=40)
        assert told.floor_mm == pytest.approx(kit.height_mm(face.floor[centre]), abs=40)

        tablet.tap("Aim")
        expect(tablet.page.locator("#told")).to_contain_text(
            re.compile(rf"Roof\d+ mm.*{release.id}")
        )
        tablet.look("1-aim")
        shearer.plc_stopped.set()
        tablet.sees("Roof, not confirmed")
        tablet.look("1-aim-unconfirmed")
        shearer.plc_stopped.clear()
        shearer.haul(5 * kit.STEP_PX)
        shearer.until(lambda told: HEIGHTS in told.valid)
        tool.process.send_signal(signal.SIGSTOP)  # as when the tablet is out of range
        expect(tablet.page.locator("#told")).to_be_hidden()
        tool.process.send_signal(signal.SIGCONT)

        with shearer.plc() as plc:
            for beat, _ in enumerate(shearer.watch(2)):
                plc.write(104, [int(beat > 0)])
        wait_for(
            lambda: [
                *filter(lambda clip: "request" in clip.name, list_clips(site.root / "recordings"))
            ]
        )
        tablet.tap("Review")
        expect(tablet.page.locator(".chart path.roof")).to_be_attached()
        tablet.tap(re.compile("Asked for by the PLC"))
        expect(tablet.page.locator("#replayed")).to_contain_text(re.compile(r"Roof\d+ mm"))
        tablet.look("7-review")

        tablet.tap("Deploy")
        with tablet.page.expect_download() as download:
            tablet.page.get_by_text("Download a backup").tap()
        tablet.page.locator("input[type=file]").first.set_input_files(download.value.path())
        tablet.sees("Frames added or repaired: 0")
        survey.measure(site, kit.plan(column=300))
        kit.skip_check(site)
        deploy(site)
        tablet.page.reload()
        tablet.tap("Roll back to release 1")
        tablet.answer("Yes")
        expect(tablet.page.locator("#history")).to_contain_text("back to release 1")


def test_two_tabs_zoom_erase_undo_and_odd_names_in_chinese(browser, site, face):
    frame = add_frame(site, kit.parked(face, 0, 1)[0], "")
    name = "<img src=x onerror=alert(1)>顶板.png"
    with (
        kit.Tool(site.root) as tool,
        tablets(browser, tool.url, tool.key, "tablet-zh", 2) as [first, second],
    ):
        for tablet in (first, second):
            tablet.sees("服务未运行")
            tablet.tap("标注")
            tablet.sees("标注煤和岩石后")
        first.drag([(100, 240), (300, 240)])
        wait_for(frame.painted)

        second.tap("岩石")
        second.drag([(200, 200), (200, 280)])
        second.sees("paint.conflict")
        second.answer("paint.drop_mine")
        second.sees("paint.needs_both")
        assert frame.painted() == {COAL}

        second.drag([(300, 240), (200, 240)], [(340, 240), (440, 240)])
        assert float(second.page.locator(".stage > svg").get_attribute("viewBox").split()[2]) < 200
        second.tap("擦除")
        second.drag([(290, 225), (290, 255)])
        wait_for(lambda: frame.mask()[240, 290] == 0)
        assert frame.mask()[240, 280] == COAL, "zoomed in, the brush is finer"
        second.tap("撤销")
        wait_for(lambda: frame.mask()[240, 290] == COAL)

        second.tap("采集")
        picture = {
            "name": name,
            "mimeType": "image/png",
            "buffer": encode(kit.parked(face, 700, 1)[0]),
        }
        second.sees("上传文件")
        second.page.locator("input[type=file]").set_input_files(picture)
        expect(second.page.locator("figcaption").last).to_contain_text(name)
        assert second.page.locator("figcaption img").count() == 0
        assert len(list_frames(site)) == 2
        second.look("zh-collect")
        second.tap("测量")
        second.tap("第 1 帧")
        second.sees("无法确定这一帧来自哪台相机")
        second.tap("English")
        second.tap("Collect")
        second.tap("Delete")
        second.answer("Yes")
        wait_for(lambda: len(list_frames(site)) == 1)
