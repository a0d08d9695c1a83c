"""Noticing a knocked camera, and nothing else."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.kit import BRACKET, parked, with_bracket
from seamwatch.landmark import Landmark, LandmarkWatcher, PoorLandmark, Sighting
from seamwatch.vision.augment.degrade import add_dust, to_grey, veil, with_noise
from seamwatch_calibration.simulator import film

LEVER_PX = 265


@pytest.fixture(scope="module")
def still(face):
    return parked(face, 0, 1)[0]


@pytest.fixture(scope="module")
def landmark(still):
    return Landmark.mark(still, BRACKET, tolerance_px=3)


def watch(watcher, frames, start_s=0, clear=True):
    return [watcher.step(frame, start_s + at / 10, clear) for at, frame in enumerate(frames)]


def knocked(image, across, down, degrees=0):
    turn = cv2.getRotationMatrix2D((320, 240), degrees, 1)
    turn[:, 2] += across, down
    return cv2.warpAffine(image, turn, (640, 480), borderMode=cv2.BORDER_REPLICATE)


def test_a_moving_face_dust_a_dim_lamp_and_a_tremor_are_no_knock(face, landmark):
    rng = np.random.default_rng(0)
    frames = [
        to_grey(with_noise(rng, add_dust(rng, knocked(image, *rng.uniform(-1, 1, 2))) * light, 2))
        for image, light in zip(
            (with_bracket(shot.image) for shot in film(face, 40)),
            rng.uniform(0.25, 1.1, 40),
            strict=True,
        )
    ]
    assert set(watch(LandmarkWatcher(landmark, LEVER_PX), frames)) == {Sighting.IN_PLACE}


@pytest.mark.parametrize("glow", [2, 170], ids=["darkness", "white-out"])
def test_a_blind_camera_has_not_moved(still, landmark, glow):
    rng, watcher = np.random.default_rng(0), LandmarkWatcher(landmark)
    hidden = veil(still.astype(np.float32), 9, glow)
    frames = [to_grey(with_noise(rng, hidden, 2)) for _ in range(10)] * 20
    assert set(watch(watcher, frames, clear=False)) == {Sighting.UNSURE}
    assert watch(watcher, [still], 20) == [Sighting.IN_PLACE]


@given(st.integers(-150, 150), st.integers(5, 150), st.sampled_from([-1, 1]))
def test_a_knock_withholds_heights_at_once_and_becomes_a_fault(still, landmark, across, down, way):
    frame, watcher = knocked(still, across, way * down), LandmarkWatcher(landmark)
    assert [watcher.step(frame, at, True) for at in (0, 6)] == [Sighting.UNSURE, Sighting.MOVED]


@pytest.mark.parametrize("knock", [(0, -6, 0), (8, 0, 0), (0, 0, -2)])
def test_a_seen_shift_stays_a_fault(still, landmark, knock):
    watcher = LandmarkWatcher(landmark)
    assert watch(watcher, [knocked(still, *knock)] * 12)[-1] == Sighting.MOVED
    assert watch(watcher, [still], 2) == [Sighting.MOVED]


def test_coal_that_lay_on_the_part_is_forgiven(face, still, landmark):
    watcher = LandmarkWatcher(landmark)
    covered = [shot.image for shot in film(face, 6)] * 10
    assert watch(watcher, covered)[-1] == Sighting.MOVED
    assert watch(watcher, [still], 7) == [Sighting.IN_PLACE]


@pytest.mark.parametrize("edge", [0, 80], ids=["plain", "one edge"])
def test_a_part_that_could_hide_a_knock_is_refused(edge):
    plate = np.full((480, 640), 100, np.float32)
    plate[:, 50:] += edge
    with pytest.raises(PoorLandmark):
        Landmark.mark(to_grey(with_noise(np.random.default_rng(0), plate, 2)), BRACKET)


@pytest.mark.parametrize("degrees", [-12, -4, -1.5, 1.5, 3, 8])
def test_a_roll_about_the_part_itself_is_a_knock(still, landmark, degrees):
    turn = cv2.getRotationMatrix2D(tuple(np.reshape(BRACKET, (2, 2)).mean(axis=0)), degrees, 1)
    frame = cv2.warpAffine(still, turn, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    seen = watch(LandmarkWatcher(landmark, LEVER_PX), [frame] * 60)
    assert (seen[0], seen[-1]) == (Sighting.UNSURE, Sighting.MOVED)
