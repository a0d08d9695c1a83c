"""The simulated longwall with a scripted camera. `benchmarks/closed_loop.py` has the real one."""

from dataclasses import replace

import numpy as np
import pytest

from seamwatch.config import Config
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.decision import Decision, Gap, Height
from seamwatch_calibration.demo.longwall import Longwall, cut_by_memory, settings_for
from seamwatch_calibration.demo.seam import level_seam, make_seam

SEED, LENGTH_M, PASSES = 100, 21.0, 8


def camera(sight, time_s, _):
    """It sees nothing beyond the cut, and calls rock a contact only from 150 mm on."""
    at, gaps = np.clip(sight.column, 0, sight.cuts.shape[1] - 1), []
    for way, contact, cut in zip((1, -1), sight.contacts[:, at], sight.cuts[:, at], strict=True):
        rock = way * (cut - contact) > 0
        reason = Reason.THIN_ROCK if rock else Reason.COAL_TO_EDGE
        end = Height(contact if rock else cut, 6)
        gaps.append(None if way * (cut - contact) > 150 else Gap(reason, end))
    named = [
        None if gap else Height(mm, 6) for gap, mm in zip(gaps, sight.contacts[:, at], strict=True)
    ]
    marker = None if sight.marker is None else Height(sight.marker[at], 6)
    return Decision(
        State.SEEING, Reason.NONE, 1, time_s, *named, marker, *(gap or Gap() for gap in gaps)
    )


@pytest.mark.parametrize("thick", [False, True])
def test_steering_cuts_closer_to_the_seam_than_memory(thick):
    seam, sections = make_seam(SEED, LENGTH_M, PASSES, thick=thick), settings_for(LENGTH_M)
    if thick:
        distances_mm = np.abs(seam.contacts[0] - seam.marker[0]).mean(1)
        keys = "roof_coal_mm", "floor_coal_mm", "marker_to_roof_mm", "marker_to_floor_mm"
        sections["steering"] |= dict(zip(keys, (*seam.leave_mm, *distances_mm), strict=True))
    steered = list(Longwall(seam, SEED, Config.model_validate(sections)).passes(camera))
    ours, theirs = (
        sum(cut.stone_m3 + cut.coal_left_m3 for cut in cuts[1:])
        for cuts in (steered, cut_by_memory(seam, SEED))
    )
    assert ours < 0.65 * theirs


@pytest.mark.parametrize("seed", [0, 1])
def test_rock_that_is_not_there_does_not_open_the_cut_step_by_step(seed):
    """The recogniser now and then sees a strip of rock where coal meets the canopy."""
    strips_mm = np.random.default_rng(seed).uniform(-50, 35, (15, 9))

    def misled(sight, time_s, inputs):
        decision = camera(sight, time_s, inputs)
        strip_mm = strips_mm[sight.pass_number, np.clip(sight.column // 300, 0, 8)]
        end = Height(decision.roof_gap.coal_ends.mm - strip_mm, 8)
        return replace(decision, roof_gap=Gap(Reason.THIN_ROCK, end)) if strip_mm > 0 else decision

    config = Config.model_validate(settings_for(10.5))
    cuts = list(Longwall(level_seam(10.5, 14, 600), seed, config).passes(misled))
    opened_mm = (cuts[-1].outward_mm - cuts[0].outward_mm).sum(axis=0).mean()
    limits = config.steering
    assert limits.max_steps_mm / 2 < opened_mm < limits.max_steps_mm + limits.max_correction_mm
