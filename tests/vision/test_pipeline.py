"""The whole pipeline on the simulated face: right, or nothing."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamwatch.images import list_images, read_grey
from seamwatch.vision.arrays import COAL
from seamwatch.vision.augment.degrade import cloud, to_grey, veil, with_noise
from seamwatch.vision.classify.methods.field import METHOD, FieldSettings
from seamwatch.vision.classify.model_file import Model, Record, load_model
from seamwatch.vision.classify.recogniser import Example, TrainingSet
from seamwatch.vision.pipeline import Pipeline
from seamwatch.vision.reading import Blindness, Material, Missing, View
from seamwatch_calibration.simulator import Face, film
from support import need_reference

ROWS = np.arange(480, dtype=np.float32)[:, None]


@pytest.fixture(scope="module")
def model(model_path):
    return load_model(model_path)


def read(model, frames, view=None, threads=1):
    pipeline = Pipeline(model, view, threads)
    return [pipeline.step(frame, index / 10) for index, frame in enumerate(frames)]


def shots_of(seed, frames=12, band=False, only=None, **options):
    return list(film(Face(seed, length=1300, band=band, only=only), frames, **options))


def check(readings, shots, edges=("roof", "floor"), within=3, least=0.9):
    for edge in edges:
        pairs = [(getattr(r, edge), getattr(s, edge)) for r, s in zip(readings, shots, strict=True)]
        errors = [abs(said.row - true) for said, true in pairs if said]
        assert max(errors, default=0) <= within, edge
        assert len(errors) >= least * len(shots), edge


def no_contacts(readings):
    return not any(reading.roof or reading.floor or reading.marker for reading in readings)


@pytest.mark.parametrize("dust", [0, 0.45])
@pytest.mark.parametrize(("start", "step"), [(0, 11), (600, -5), (200, 0)])
def test_heights_in_either_direction_and_parked(model, dust, start, step):
    shots = shots_of(start, start=start, step_px=step, dust=dust)
    readings = read(model, [shot.image for shot in shots])
    check(readings, shots)
    assert not any(r.marker or r.wash_lens or r.recalibrate for r in readings)


def test_the_line_follows_the_contact_across_the_frame(model):
    face = Face(3, length=700)
    roof = read(model, [shot.image for shot in film(face, 4, step_px=0)])[-1].roof
    assert np.nanmedian(np.abs(roof.line - face.roof[:640])) < 1
    assert np.isfinite(roof.line[88:552]).all()


def test_the_measuring_column_is_a_setting(model):
    face = Face(4, length=700)
    reading = read(model, [shot.image for shot in film(face, 3, step_px=0)], View(column=90))[-1]
    assert reading.floor.row == pytest.approx(face.floor[90], abs=3)


@pytest.mark.parametrize("seed", range(4))
def test_a_dirt_band_is_the_marker_and_never_a_contact(model, seed):
    shots = shots_of(seed, band=True, dust=0.1 * seed, step_px=20)
    check(
        read(model, [shot.image for shot in shots]), shots, ("roof", "floor", "marker"), least=0.7
    )


def test_a_band_alone_in_a_thick_seam_gives_no_contact(model):
    shots = shots_of(5, band=True)
    top, bottom = int(shots[0].roof) + 30, int(shots[0].floor) - 30
    readings = read(model, [shot.image[top:bottom].copy() for shot in shots])
    assert not any(reading.roof or reading.floor for reading in readings)


def test_a_contact_needs_more_rock_beyond_it_than_the_thickest_band(model):
    shot = shots_of(6, 1)[0]
    frames = [shot.image[int(shot.roof) - 60 :].copy()] * 2
    assert read(model, frames)[-1].roof.row == pytest.approx(60, abs=3)
    reading = read(model, frames, View(thickest_band_mm=350))[-1]
    assert reading.floor and not reading.roof


@pytest.mark.parametrize("only", ["coal", "rock"])
def test_plain_face_under_dust_flicker_and_shadow_has_no_contact(model, only):
    rng = np.random.default_rng(0)
    shots = shots_of(7, 16, only=only, dust=lambda index: 0.5 * (index >= 8))
    flicker = [s.image * (1 + 0.3 * np.sin(ROWS / 14 + rng.uniform(0, 7))) for s in shots]
    shadow = [shot.image * np.where(ROWS > 230, 0.5, 1) for shot in shots]
    for frames in (flicker, shadow):
        readings = read(model, map(to_grey, frames))
        assert no_contacts(readings)
        assert readings[4].material == Material[only.upper()]
        assert {r.material for r in readings} <= {Material[only.upper()], Material.UNKNOWN}


def test_a_window_across_the_roof_holds_both(model):
    shot = shots_of(8, 1)[0]
    window = (200, int(shot.roof) - 80, 440, int(shot.roof) + 80)
    reading = read(model, [shot.image], View(window=window))[0]
    assert reading.material == Material.BOTH
    assert reading.rock_share == pytest.approx(0.5, abs=0.1)


def with_plate(image, left, right, bottom):
    covered = image.astype(np.float32)
    covered[:bottom, left:right] = 120 + 0.1 * np.arange(right - left)
    covered[:bottom, left + 30 : right : 50] = 50
    return to_grey(with_noise(np.random.default_rng(int(image.sum())), covered, 1.5))


def test_a_guard_plate_is_bridged_with_a_wider_uncertainty(model):
    shots = shots_of(9, step_px=0)
    open_view = read(model, [shot.image for shot in shots])
    hidden = read(model, [with_plate(s.image, 250, 390, int(s.roof) + 60) for s in shots])
    check(hidden, shots, within=12)
    assert hidden[-1].roof.sigma > 2 * open_view[-1].roof.sigma
    assert hidden[-1].regions[5, 40] == 3


@pytest.mark.parametrize("grey", [60, 95, 180])
def test_a_bare_plate_over_coal_is_no_roof(model, grey):
    rng = np.random.default_rng(grey)
    frames = [np.where(ROWS < 150, grey, shot.image) for shot in shots_of(9, 8, only="coal")]
    readings = read(model, [to_grey(with_noise(rng, frame, 1.5)) for frame in frames])
    assert no_contacts(readings)
    assert (readings[-1].regions[:16, 12:68] == 3).mean() > 0.99


@pytest.mark.parametrize(
    ("rock_rows", "band_mm", "why"),
    [(0, 150, Missing.COAL_TO_EDGE), (20, 150, Missing.THIN_ROCK), (20, 40, None)],
)
def test_rock_under_a_canopy_is_a_roof_only_if_it_is_thicker_than_a_band(
    model, rock_rows, band_mm, why
):
    face, rng = Face(20, length=700), np.random.default_rng(0)
    steel = 150 + 12 * cloud(rng, (480, 640), (40, 25))
    picture = np.where(face.roof[:640] - rock_rows + (rock_rows == 0) > ROWS, steel, face.view(0))
    frames = [to_grey(with_noise(rng, picture, 1.5)) for _ in range(6)]
    reading = read(model, frames, View(thickest_band_mm=band_mm))[-1]
    line = reading.roof_gap.coal_ends if why else reading.roof
    assert line.row == pytest.approx(face.roof[320], abs=5) and reading.floor
    assert not why or (reading.roof, reading.roof_gap.why) == (None, why)


def test_a_missing_contact_is_not_in_view_or_hidden(model):
    frames = [shot.image for shot in shots_of(9, 4, only="coal")]
    reading = read(model, frames, View(ignored=((0, 0, 640, 120),)))[-1]
    assert (reading.roof_gap.why, reading.floor_gap.why) == (Missing.HIDDEN, Missing.NOT_IN_VIEW)


def test_black_coal_under_pale_rock_of_the_same_contrast_gives_its_roof():
    """Across this contact brightness and grain change alike, as they do across a shadow."""
    face = Face(22, length=3000)

    def shot(left):
        coal = face.mask(left) == COAL
        picture = face.view(left)
        return to_grey(np.where(coal, 0.3 * picture, 170 + 11 * (picture - 92))), face.mask(left)

    examples = [Example("", partial(shot, left)) for left in (0, 700, 1400)]
    recogniser = METHOD.train(TrainingSet(examples, ("coal", "rock")), FieldSettings(draft=True))
    frames = [shot(left)[0] for left in range(2200, 2230, 6)]
    roof = read(Model(recogniser, Record(method="field")), frames)[-1].roof
    assert roof.row == pytest.approx(face.roof[2224 + 320], abs=3)


def test_a_contact_seen_on_one_side_only_is_not_bridged(model):
    shots = shots_of(9)
    readings = read(model, [with_plate(s.image, 280, 640, int(s.roof) + 70) for s in shots])
    assert not any(reading.roof for reading in readings)
    check(readings, shots, ["floor"])


def test_light_spray_costs_few_heights(model):
    shots, rng = shots_of(19, 16), np.random.default_rng(0)
    clouds = (np.maximum(0.3 + 0.5 * cloud(rng, (480, 640), (30, 50)), 0) for _ in shots)
    frames = [to_grey(veil(s.image.astype(np.float32), next(clouds), 220)) for s in shots]
    check(read(model, frames), shots, within=6, least=0.6)


def test_an_ignored_area_gives_no_height(model):
    shots = shots_of(10, 4)
    readings = read(model, [shot.image for shot in shots], View(ignored=((0, 0, 640, 220),)))
    assert not any(reading.roof for reading in readings)
    check(readings, shots, ["floor"])


def test_a_fault_in_the_seam_is_followed(model):
    face, rng = Face(11, length=1100), np.random.default_rng(0)
    strip = np.hstack([face.view(0)[:, :480], np.roll(face.view(460), 45, axis=0)[:, 20:]])
    lefts = range(0, 330, 15)
    readings = read(model, [to_grey(with_noise(rng, strip[:, x : x + 640], 2)) for x in lefts])
    for left, reading in zip(lefts, readings, strict=True):
        true = face.roof[left + 320] + 45 * (left + 320 >= 480)
        if reading.roof or abs(left + 320 - 480) > 100:
            assert reading.roof.row == pytest.approx(true, abs=4)


def test_a_camera_that_bounces_leaves_no_lag(model):
    shots, drops = shots_of(12), [round(14 * np.sin(index / 1.5)) for index in range(12)]
    frames = [np.roll(shot.image, drop, axis=0) for shot, drop in zip(shots, drops, strict=True)]
    moved = [
        s._replace(roof=s.roof + d, floor=s.floor + d) for s, d in zip(shots, drops, strict=True)
    ]
    check(read(model, frames), moved)


def test_a_contact_that_vanishes_is_dropped_within_a_second(model):
    shots, coal = shots_of(13, 22, step_px=0), shots_of(13, 22, only="coal", step_px=0)
    frames = [shot.image for shot in shots]
    for frame, plain in zip(frames[8:], coal, strict=False):
        frame[:220] = plain.image[:220]
    readings = read(model, frames)
    assert readings[7].roof and not any(reading.roof for reading in readings[18:])


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: image * 0.002 + 150, Blindness.DUST),
        (lambda image: image * 0.03, Blindness.DARK),
        (lambda image: image * 5.0, Blindness.GLARE),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 4), Blindness.BLUR),
    ],
)
def test_a_lost_view_is_blind_with_its_reason(model, spoil, reason):
    frames, rng = [shot.image for shot in shots_of(14, 6)], np.random.default_rng(0)
    frames[4] = to_grey(with_noise(rng, spoil(frames[4].astype(np.float32)), 1))
    before, lost, after = read(model, frames)[3:]
    assert before.roof and after.roof
    assert (lost.blind, lost.material, lost.visibility) == (reason, Material.UNKNOWN, 0)
    assert no_contacts([lost])


def test_dirt_on_the_lens_is_masked_until_it_is_washed(model):
    shots, rng = shots_of(15, 44, step_px=15), np.random.default_rng(0)
    dirt = cv2.GaussianBlur(cv2.circle(np.zeros((480, 640)), (150, 150), 90, 1, -1), (0, 0), 5)
    frames = [to_grey(with_noise(rng, s.image * (1 - dirt) + 50 * dirt, 1.5)) for s in shots[:28]]
    readings = read(model, frames + [shot.image for shot in shots[28:]])
    assert [readings[index].wash_lens for index in (5, 27, 43)] == [False, True, False]
    assert readings[27].regions[19, 19] == 0
    check(readings, shots)


def test_smooth_rock_beside_a_tilted_contact_is_not_dirt(model):
    shots, tilt = shots_of(18, 32, step_px=18), np.float32([[1, 0, 0], [0.18, 1, -0.18 * 320]])
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    readings = read(model, [cv2.warpAffine(s.image, tilt, (640, 480), **options) for s in shots])
    assert not any(reading.wash_lens for reading in readings)
    check(readings, shots, within=4)


def test_a_face_unlike_the_calibration_asks_to_recalibrate(model):
    rng = np.random.default_rng(0)
    other = 110 + 30 * cloud(rng, (480, 900), (40, 1.3))
    other[240:] *= 0.5
    strange = [to_grey(with_noise(rng, other[:, x : x + 640], 2)) for x in range(0, 240, 8)]
    readings = read(model, strange + [shot.image for shot in shots_of(16, 22)])
    assert no_contacts(readings[:30])
    assert readings[29].recalibrate
    assert readings[-1].roof and not readings[-1].recalibrate


def test_pictures_from_other_mines_give_no_contact(model):
    rng = np.random.default_rng(0)
    for path in list_images(need_reference("data/underground")):
        picture = cv2.resize(read_grey(path), (640, 480))
        assert no_contacts(read(model, [to_grey(with_noise(rng, picture, 2)) for _ in range(6)]))


def test_threads_and_warming_up_change_nothing(model):
    frames = [shot.image for shot in shots_of(17, 6, band=True, dust=0.3)]
    warmed = Pipeline(model, threads=3)
    warmed.warm_up()
    assert [warmed.step(f, i / 10) for i, f in enumerate(frames)] == read(model, frames)


KERNELS_AFTER_WARMING = """
import sys, numba, pathlib
from seamwatch.vision.classify.model_file import Model, Record, load_model
from seamwatch.vision.arrays import COAL
from seamwatch.vision.classify.methods.field import METHOD, FieldSettings
from seamwatch.vision.classify.recogniser import Example, TrainingSet
from seamwatch.vision.pipeline import Pipeline
from seamwatch_calibration.simulator import Face, film

def compiled():
    modules = [own for name, own in sys.modules.items() if name.startswith("seamwatch.")]
    values = [value for module in modules for value in vars(module).values()]
    kernels = [own for own in values if isinstance(own, numba.core.dispatcher.Dispatcher)]
    return {(kernel.__name__, len(kernel.signatures)) for kernel in kernels}

pipeline = Pipeline(load_model(pathlib.Path(sys.argv[1])))
pipeline.warm_up()
warm = compiled()
for index, shot in enumerate(film(Face(1, length=900, band=True), 30, dust=lambda i: i / 25)):
    pipeline.step(shot.image, index / 10)
print(sorted(compiled() - warm), ("ring_steps", 1) in warm)
"""


def test_no_kernel_is_left_to_compile_on_a_live_frame(model_path):
    line = [sys.executable, "-c", KERNELS_AFTER_WARMING, model_path]
    assert subprocess.check_output(line, text=True) == "[] True\n"


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 200), st.integers(1, 260), st.integers(1, 150))
def test_any_frame_gives_a_finite_reading(model, seed, height, width, band):
    rng = np.random.default_rng(seed)
    frame = cv2.resize(next(film(Face(seed, (260, 200), 260), 1)).image, (width, height))
    frame[: rng.integers(height)] = rng.choice((0, 90, 255)) if seed % 2 else frame[0]
    view = replace(View(), column=int(rng.integers(width)), thickest_band_mm=5 * band)
    with np.errstate(all="raise", under="ignore"):
        readings = read(model, [frame, frame], view)
    for reading in readings:
        assert all(
            0 <= own <= 1 for own in (reading.visibility, reading.confidence, reading.rock_share)
        )
        for contact in filter(None, (reading.roof, reading.floor, reading.marker)):
            assert 0 < contact.row < height and 0 < contact.sigma < 20
