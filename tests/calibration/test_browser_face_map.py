"""Review draws the running daemon's face map."""

import pytest
from playwright.sync_api import expect

from calibration import kit
from calibration.tablet import VIEWS, tablets
from daemon.rig import GEOMETRY
from seamwatch.config import load_config
from seamwatch.deciding.setup import load_setup
from seamwatch.service.map_keeper import save_map
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.decision import Decision, Height
from seamwatch_calibration.demo.longwall import Longwall, settings_for
from seamwatch_calibration.demo.seam import make_seam

pytestmark = pytest.mark.slow

LENGTH_M = 28.0


def camera(sight, time_s, _):
    """It sees both contacts, except in the last 7 m of the face."""
    if not 0 <= sight.column < 0.75 * sight.contacts.shape[1]:
        return Decision(State.BLIND, Reason.DUST, 1, time_s)
    roof, floor = (Height(mm, 5) for mm in sight.contacts[:, sight.column])
    return Decision(State.SEEING, Reason.NONE, 1, time_s, roof, floor)


def test_the_map_and_each_shield_s_figures_are_shown(browser, site, shearer, model_path):
    shearer.plc_stopped.set()
    shearer.configure(model=model_path, geometry=GEOMETRY, **settings_for(LENGTH_M))
    setup = load_setup(load_config(site.root))
    longwall = Longwall(make_seam(100, LENGTH_M, 3), 100, setup.config, setup.geometry.checksum)
    list(longwall.passes(camera))
    save_map(setup.config, longwall.steerer)
    second_mm = longwall.exchange.corrections()[1][0].mm
    shearer.start()

    with kit.Tool(site.root) as tool:
        for view in VIEWS[:3]:
            with tablets(browser, tool.url, tool.key, view) as (tablet,):
                tablet.tap("step.review")
                tablet.sees("map.pass", number=3)
                tablet.sees("map.withheld")
                page = tablet.page.locator("#face-map")
                expect(page.locator("[data-line=roof] path.cut")).to_have_count(4)
                expect(page.locator("[data-line=floor] .correction").first).to_be_attached()
                expect(page.locator("[data-line=marker]")).to_have_count(0)
                tablet.tap("map.next")
                tablet.sees("map.shield", number=2)
                roof = page.locator("[data-figure=correction] td").nth(1)
                expect(roof).to_have_text(f"{second_mm:+} mm")
                tablet.sees("map_basis.contact")
                tablet.look("face-map")
                page.locator("input").fill("16")
                expect(roof).to_have_text(tablet.words("plc.invalid"))
                tablet.sees("map_basis.not_seen")
                page.locator("[data-line=floor] svg").tap(position={"x": 60, "y": 40})
                tablet.sees_no("map.shield", number=16)
                tablet.speaks_its_language("#face-map")
