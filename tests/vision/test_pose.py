"""Heights from a camera that no longer stands as it was measured."""

import cmath
from dataclasses import replace

import cv2
import numpy as np
import pytest

from seamwatch.geometry import Lens
from seamwatch.vision.augment.degrade import to_grey, with_noise
from seamwatch.vision.classify.model_file import load_model
from seamwatch.vision.frontend.motion_fit import MotionFit
from seamwatch.vision.frontend.pose import UsualMotion
from seamwatch.vision.frontend.rectify import FacePlane
from seamwatch.vision.pipeline import Pipeline
from seamwatch.vision.reading import Travel, View
from seamwatch_calibration.simulator import Face

LENS_MM, DISTANCE_MM, START_MM, TOP_MM = 1500, 2400, 3000, 3200
FACE = Face(21, (1800, 720), 1800)
WALL = FACE.view(0)


@pytest.fixture(scope="module")
def model(model_path):
    model = load_model(model_path)
    return replace(model, record=model.record.model_copy(update={"mm_per_px": 5.0}))


class Camera:
    def __init__(self, model, size=(640, 480), yaw=0, usual=None, **plane):
        self.size, self.yaw, self.time_s, self.rng = size, yaw, 0.0, np.random.default_rng(0)
        measured = {"lens_height_mm": LENS_MM, "plumbed": True} | plane
        plane = FacePlane(self.homography(0, 1, 0, 0), **measured)
        self.pipeline = Pipeline(model, plane=plane, usual=usual)

    def homography(self, along, distance, roll, rise):
        (width, height), away = self.size, distance * DISTANCE_MM
        rays = np.array([[1, 0, -width / 2], [0, -1, (height - 1) / 2], [0, 0, 0.7 * width]])
        turns = (cv2.Rodrigues(np.radians(turn))[0] for turn in ((0, self.yaw, 0), (0, 0, roll)))
        onto = np.array([[away, 0, along], [0, away, LENS_MM + rise], [0, 0, 1]])
        return onto @ next(turns) @ next(turns) @ rays

    def to_wall(self, along, distance=1.0, roll=0, rise=0):
        to_face = self.homography(START_MM + along, distance, roll, rise)
        return np.array([[0.2, 0, 0], [0, -0.2, TOP_MM / 5], [0, 0, 1]]) @ to_face

    def film(self, *place, light=1):
        to_wall, flags = self.to_wall(*place), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        picture = cv2.warpPerspective(WALL, to_wall, self.size, None, flags, cv2.BORDER_REFLECT)
        return to_grey(with_noise(self.rng, picture * light, 1.5))

    def step(self, along, distance=1.0, roll=0, rise=0, told=None, dark=False, fps=10):
        """The reading, and its roof's error. `told` is the PLC's position, if that is not true."""
        place = along, distance, roll, rise
        frame, to_wall = self.film(*place, light=0.02 if dark else 1), self.to_wall(*place)
        self.time_s += 1 / fps
        arm = rise if self.pipeline._plane.on_arm else 0
        travel = Travel(round(along if told is None else told, -1), arm)
        reading = self.pipeline.step(frame, self.time_s, travel)
        if not reading.roof:
            return reading, None
        seen = np.array([[(self.size[0] // 2, reading.roof.row)]])
        column, row = cv2.perspectiveTransform(seen, to_wall)[0, 0]
        assert row == pytest.approx(FACE.roof[round(column)], abs=4)
        return reading, reading.roof.mm + arm - (TOP_MM - 5 * FACE.roof[round(column)])

    def haul(self, start=0, frames=14, **pose):
        return [self.step(start + 20 * index, **pose) for index in range(frames)][-1]


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(
    ("yaw", "distance", "roll"), [(0, 0.82, 0), (0, 1.22, 0), (0, 1, 24), (25, 1.15, -18)]
)
def test_distance_and_roll_are_measured_and_corrected(model, sense, yaw, distance, roll):
    camera = Camera(model, yaw=yaw)
    steps = [camera.step(20 * i, distance, roll, told=sense * 20 * i) for i in range(18)]
    assert not steps[2][0].pose_confirmed
    for reading, error in steps[10:]:
        assert reading.pose_confirmed and abs(error) < min(30, 3 * reading.roof.sigma_mm)
    assert (reading.distance, abs(reading.roll_deg)) == pytest.approx(
        (distance, abs(roll)), 0.03, 1
    )


def test_an_arm_that_rises_and_turns_is_followed(model):
    camera = Camera(model, on_arm=True)
    steps = [camera.step(18 * i, 0.9, 10 + 0.4 * i, rise=6 * i) for i in range(25)]
    assert all(reading.pose_confirmed and abs(error) < 20 for reading, error in steps[12:])


def test_an_oblique_camera_on_a_turned_arm_owns_up_to_its_doubt(model):
    assert Camera(model, yaw=25, on_arm=True).haul(roll=15)[0].roof.sigma_mm > 100


@pytest.mark.parametrize(("size", "fps"), [((480, 360), 5), ((1440, 1080), 25)])
def test_resolution_and_frame_rate_change_no_height(model, size, fps):
    camera = Camera(model, size)
    reading, error = [camera.step(200 * i / fps, 1.1, fps=fps) for i in range(2 * fps)][-1]
    assert reading.pose_confirmed and abs(error) < 15


def test_a_pose_holds_while_parked_and_through_a_blind_spell(model):
    camera = Camera(model)
    camera.haul(distance=1.2)
    for index in range(40):
        reading, error = camera.step(260, 1.2, told=260 + 10 * (index % 2), dark=10 < index < 30)
    assert reading.pose_confirmed and abs(error) < 20


@pytest.mark.parametrize(
    "upset",
    [
        {"along": 280, "told": 900},
        {"along": 500, "told": 260},
        {"along": 260, "rise": 60},
        {"along": 260, "roll": 20},
        {"along": 2500},
    ],
    ids=["position jumps", "picture slides", "camera sinks", "camera is knocked", "blind travel"],
)
def test_what_the_plc_does_not_explain_ends_the_pose(model, upset):
    camera = Camera(model)
    assert camera.haul()[0].pose_confirmed
    assert not any(camera.step(**upset)[0].pose_confirmed for _ in range(3))


def test_a_picture_that_stands_while_the_plc_travels_is_never_confirmed(model):
    camera = Camera(model)
    camera.haul()
    confirmed = [camera.step(260, told=260 + 20 * i)[0].pose_confirmed for i in range(40)]
    assert not any(confirmed[8:])


def test_a_face_that_falls_back_in_mid_pass_gives_no_wrong_height(model):
    camera = Camera(model)
    steps = [camera.step(20 * i, np.interp(i, (20, 45), (1, 1.25))) for i in range(60)]
    errors = [error for reading, error in steps if reading.pose_confirmed and reading.roof]
    assert len(errors) > 45 and np.abs(errors).max() < 30


def test_without_the_lenss_position_a_changed_ratio_withholds_heights(model):
    usual, old = UsualMotion(), {"lens_height_mm": None, "plumbed": False}
    camera = Camera(model, usual=usual, **old)
    reading, error = [camera.step(20 * i, roll=6, told=20.6 * i) for i in range(60)][-1]
    assert reading.pose_confirmed and abs(error) < 15
    assert abs(usual.pose) == pytest.approx(1.03, 0.01)
    for change in ({"distance": 0.85, "roll": 6}, {"roll": 0}):
        restarted = Camera(model, usual=replace(usual), **old)
        steps = [restarted.step(20 * i, told=20.6 * i, **change) for i in range(15)]
        assert not any(reading.pose_confirmed for reading, _ in steps)


def test_a_change_that_was_refused_is_never_learned_as_the_usual(model):
    camera = Camera(model, lens_height_mm=None, plumbed=False)
    camera.haul(frames=50)
    further = [camera.step(1000 + 50 * i, 1.2)[0].pose_confirmed for i in range(70)]
    assert not any(further)


@pytest.mark.parametrize("column", [30, 320])
def test_a_wide_lens_is_undone_up_to_the_rim(model, column):
    lens = Lens(focal=450, centre=(320, 240), k1=-0.2, k2=0.02)
    ideal = lens.undistort(np.mgrid[:480, :640][::-1].reshape(2, -1).T)
    x, y = np.float32(np.nan_to_num(ideal + np.array([400, 120]))).T.reshape(2, 480, 640)
    frame = to_grey(cv2.remap(WALL, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
    plane = FacePlane(np.array([[5, 0, 0], [0, -5, TOP_MM - 600], [0, 0, 1.0]]), lens)
    roof = Pipeline(model, View(column), plane=plane).step(frame, 0).roof
    place = round(float(x[round(roof.row), column]))
    assert roof.mm == pytest.approx(TOP_MM - 5 * FACE.roof[place], abs=15)


@pytest.mark.parametrize("plumbed", [True, False])
@pytest.mark.parametrize("wrong", [{"distance": 1.2}, {"distance": 0.88}, {"roll": 25}])
def test_a_pose_that_is_wrong_from_the_start_is_not_learned_as_the_usual(model, plumbed, wrong):
    old = {"lens_height_mm": None, "plumbed": plumbed}
    assert Camera(model, **old).haul()[0].pose_confirmed
    assert not Camera(model, **old).haul(**wrong)[0].pose_confirmed
    stored = UsualMotion(
        cmath.rect(wrong.get("distance", 1), np.radians(wrong.get("roll", 0))), 4e3
    )
    assert not Camera(model, usual=stored, **old).haul(**wrong)[0].pose_confirmed


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(("distance", "rows"), [(0.8, 200), (1.25, 200), (0.85, 330), (1, 200)])
def test_a_roof_outside_the_plane_of_the_rest_owns_up_to_its_error(model, sense, distance, rows):
    """The top rows of the picture lie at another distance. The pose follows the larger part."""
    camera, checked = Camera(model), 0
    for along in range(0, sense * 600, sense * 20):
        frame = camera.film(along)
        frame[:rows] = camera.film(along, distance)[:rows]
        reading = camera.pipeline.step(frame, abs(along) / 200, Travel(along))
        if reading.pose_confirmed and (roof := reading.roof):
            true_mm = TOP_MM - 5 * FACE.roof[round((START_MM + along) / 5)]
            assert abs(roof.mm - true_mm) < 1.5 * roof.sigma_mm + 10
            assert roof.sigma_mm < 1.5 * abs(roof.mm - true_mm) + 40
            checked += 1
    assert checked > 10


def test_a_jolt_counts_against_the_frame_that_shows_it():
    motion = MotionFit()
    for step in range(30):
        motion.add(complex(25 * step, 10 * (-1) ** step), complex(25 * step), step / 10)
    assert motion.fit.shake_mm < 15
    motion.add(complex(750, 55), complex(750), 3)
    assert motion.fit.shake_mm > 30


@pytest.mark.parametrize("delay_s", [-0.1, 0, 0.1, 0.25])
@pytest.mark.parametrize("speeds", [(1, 1, 0, 0, 1, 1), (1, 1, 0, 0, -1, -1), (0, 0, 1, 1, 1, 1)])
def test_a_late_position_is_not_taken_for_a_changed_distance(speeds, delay_s):
    """Through a stop, a turn and a start, at 15 m/min."""
    ticks = np.arange(-1, 12, 0.01)
    path_mm = np.cumsum(np.interp(ticks, (0, 3, 5, 6, 8, 11), speeds)) * 2.5
    motion, fits = MotionFit(), []
    for time_s in np.arange(0, 11, 0.1):
        seen_mm, told_mm = np.interp((time_s, time_s - delay_s), ticks, path_mm)
        motion.add(complex(seen_mm), complex(told_mm // 10 * 10), time_s)
        fits.append(motion.fit)
    first = next(index for index, fit in enumerate(fits) if fit)
    assert np.interp(first / 10, ticks, path_mm) - path_mm[100] < 400
    assert all(fits[first:])
    errors = np.array([abs(fit.ratio) - 1 for fit in fits[first:]])
    assert np.abs(errors).max() < 0.1
    assert np.mean(np.abs(errors) < [2 * fit.distance_sigma + 0.01 for fit in fits[first:]]) > 0.85


def test_a_slow_shearers_first_pose_moves_no_height_by_100_mm():
    """At 3 m/min in whole centimetres, with the contact 750 mm above the lens."""
    for seed in range(100):
        rng, motion, frame = np.random.default_rng(seed), MotionFit(), 0
        start_mm = rng.uniform(0, 10)
        while not motion.fit:
            seen = complex(5 * frame + rng.normal(0, 3), rng.normal(0, 3))
            motion.add(seen, complex(round(5 * frame + start_mm, -1)), frame / 10)
            frame += 1
        assert 750 * abs(motion.fit.ratio) == pytest.approx(750, abs=100)
