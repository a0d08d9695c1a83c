"""Beside a running daemon, every screen is usable and nothing stays green once it is untrue."""

import re
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect

from calibration import kit
from calibration.tablet import VIEWS, tablets
from calibration.weak_link import WeakLink
from daemon.rig import HEIGHTS
from seamwatch.recorder.store import list_clips
from seamwatch_bridge.codes import Reason
from seamwatch_calibration.site.label.collecting import live_picture
from seamwatch_calibration.site.texts import Refusal
from support import wait_for

pytestmark = pytest.mark.slow


def aim(tablet):
    tablet.sees("aim.visibility")
    tablet.look("aim")
    if tablet.page.viewport_size["width"] < 700:
        tablet.drag([(320, row) for row in range(460, 0, -90)], step_s=0.2)
        expect(tablet.text("aim.visibility")).to_be_in_viewport()
    tablet.text("aim.registers").tap()
    tablet.sees("register.roof_sigma_mm")
    tablet.speaks_its_language()


def review(tablet, link):
    """The releases' datums lie 500 mm apart."""

    def floor_mm():
        expect(tablet.page.locator("#replayed")).to_contain_text(re.compile(r"\d+ mm.*\d+ mm"))
        return int(re.findall(r"(\d+) mm", tablet.page.inner_text("#replayed"))[1])

    tablet.tap("step.review")
    with tablet.page.expect_response(re.compile("release=3")), link.stalled("release=3"):
        tablet.page.locator("button.clip", has_text=tablet.words("clip.request")).tap()
        tablet.sees("review.replaying")
        tablet.page.locator("select").select_option("1")
        first_mm = floor_mm()
    assert floor_mm() == pytest.approx(first_mm, abs=100) and first_mm < 1000
    tablet.look("review")


def test_green_lasts_only_while_it_is_true(browser, released, shearer):
    layout = {"camera_offset_cm": 0, "first_shield_cm": 100, "shield_pitch_cm": 175, "shields": 20}
    shearer.configure(face=layout, recorder={"before_s": 1, "after_s": 0})
    shearer.start().until(lambda told: HEIGHTS in told.valid)
    with shearer.plc() as plc:
        for beat, _ in enumerate(shearer.watch(2)):
            plc.write(104, [int(beat > 0)])
    wait_for(lambda: any("request" in it.name for it in list_clips(released.root / "recordings")))

    with kit.Tool(released.root) as tool, ExitStack() as stack:
        link, every = WeakLink(tool.url), []
        stack.callback(link.close)
        for view in VIEWS:
            every += stack.enter_context(tablets(browser, link.url, tool.key, view))
            aim(tablet := every[-1])
            review(tablet, link)
            tablet.tap("step.deploy")
            tablet.sees("deploy.running")
        with link.cut():
            for tablet in every:
                tablet.sees_no("deploy.running")
        shearer.plc_stopped.set()
        for tablet in every:
            tablet.sees("deploy.withheld", reason=".*PLC.*")
            assert tablet.page.locator("main .good").count() == 0
            tablet.tap("step.measure")
            tablet.sees("measure.agreed")

        frames = np.load(shearer.scene.path, mmap_mode="r+")
        frames[:] = np.roll(frames, -12, axis=1)
        for tablet in every:
            tablet.sees("refusal.landmark_lost")
            expect(tablet.text("refusal.landmark_lost")).to_be_in_viewport(ratio=1)
            tablet.sees_no("measure.agreed")
            tablet.look("measure-moved")
            tablet.tap("step.deploy")
            tablet.sees("deploy.fault")
            expect(tablet.page.locator("nav .done")).to_have_count(3)
            tablet.look("deploy-fault")
            tablet.tap("step.aim")
            tablet.sees("reason.camera_moved")
            tablet.speaks_its_language("#told")
            tablet.tap("step.check")

        shearer.camera("frozen")
        shearer.until_reason(Reason.FROZEN)
        with pytest.raises(Refusal, match="no live picture"):
            live_picture(released)
        for tablet in every:
            tablet.tap("step.aim")
            tablet.sees("aim.no_picture")
            tablet.sees_no("aim.visibility")
            tablet.look("aim-frozen")


@pytest.mark.parametrize("mode", ["frozen", "block"])
def test_with_no_model_a_dead_camera_gives_no_still(site, shearer, mode):
    shearer.start()
    wait_for(site.live, 90)
    shearer.camera(mode)
    wait_for(lambda: (site.status()["plc"]["age_ms"] or 0) > 1100)
    assert site.live() is None
    if mode == "frozen":
        shearer.until_reason(Reason.FROZEN)
