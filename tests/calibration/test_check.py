"""The verdict, and the frames that it rests on."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration import kit
from seamwatch.files import refuse_foreign
from seamwatch.geometry import Geometry, Lens
from seamwatch.images import write_image
from seamwatch.vision.arrays import COAL, OTHER, ROCK
from seamwatch.vision.classify.model_file import load_model
from seamwatch_calibration.simulator import Face, film
from seamwatch_calibration.site.check import checking, report
from seamwatch_calibration.site.check.brackets import brackets, errors_mm
from seamwatch_calibration.site.check.holdout import split_frames
from seamwatch_calibration.site.check.overlap import SquareView
from seamwatch_calibration.site.check.scoring import AIRS, Case, Tally
from seamwatch_calibration.site.check.swapped import swapped_frames
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.frames import add_frame, list_frames
from seamwatch_calibration.site.label.collecting import add_photo
from seamwatch_calibration.site.label.painting import Stroke, draw, lay_over
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.release.deploying import deploy
from seamwatch_calibration.site.texts import Refusal
from support import refusal, seamwatch


def test_six_strokes_on_four_frames_pass_on_a_frame_not_trained_on(checked):
    check = checking.read_check(checked)
    assert check.passed, check.failures
    assert (check.trained_on, check.held_out) == (3, (list_frames(checked)[2].id,))
    assert load_model(checking.model_path(checked, check)).record.training_images == 3
    assert min(scores.valid_share for scores in check.scores.values()) > 0.85
    assert check.scores["clear"].marker_valid_share > 0.5
    assert any(picture.decoy for picture in check.worst)
    assert 90 < check.gap_mm < 250


def test_paint_that_the_model_contradicts_fails_and_cannot_be_deployed(checked, face, tmp_path):
    """Only the held-out frame is changed, so a check on the training frames would still pass."""
    frame = list_frames(checked)[2]
    lay_over(frame, np.roll(face.mask(kit.PLACES[2]), 60, axis=0), "a roof 300 mm lower")
    assert "Check again" in refusal("site", "deploy", checked.root)
    kit.skip_training(checked)
    said = seamwatch("site", "check", checked.root, "--report", tmp_path / "report.html", status=1)
    assert "where the paint does not" in said.stdout and "Seen in: Frame 3." in said.stdout
    assert checking.read_check(checked).scores["painted"].error_mm == pytest.approx(300, abs=25)
    refuse_foreign(tmp_path / "report.html", report.SIGNATURE)
    assert "data:image/jpeg;base64," in (tmp_path / "report.html").read_text()
    with pytest.raises(Refusal, match="failed its check"):
        deploy(checked)
    assert not checked.deployed.exists()


@pytest.mark.parametrize("floor_rock", [np.s_[:0], np.s_[468:]], ids=["none", "far below"])
@pytest.mark.slow
def test_a_floor_that_no_paint_confirms_fails_beside_a_good_roof(checked, floor_rock):
    for frame in list_frames(checked):
        mask = frame.mask()
        mask[260:] = 0
        mask[floor_rock, 120:] = ROCK
        write_image(frame.mask_path, mask)
    kit.skip_training(checked)
    check = checking.run_check(checked)
    assert check.failures == ("unconfirmed",)
    assert "at most 300 mm apart" in report.advice(check, "en")[0]


@pytest.mark.parametrize(
    ("beds", "watch", "told"),
    [
        (["RRCCCCRR"], "both", True),
        (["RRCCCrCCCRR"], "both", True),
        (["RRCCCCRR"], "floor", True),
        (["R.C....C.R"], "both", True),
        (["RRCCC...", "...CCCRR"], "both", True),
        (["RRRCCC"], "roof", True),
        (["RRCCrCC"], "roof", True),
        (["CCCRRR"], "floor", True),
        (["RRRCCC"], "both", False),
        (["CCCRRR"], "both", False),
    ],
)
def test_paint_is_called_swapped_only_when_it_is(site, beds, watch, told):
    """Beds from the top: a capital is 300 mm, `r` a dirt band, and a dot is not painted."""
    geometry, thickness = Geometry.simple("body", 5, 600), {"r": 20}
    for swap, expected in (([0, COAL, ROCK], False), ([0, ROCK, COAL], told)):
        frames = []
        for number, own in enumerate(beds):
            values = [".CR".index(bed.upper()) for bed in own]
            column = np.repeat(np.uint8(swap)[values], [thickness.get(bed, 60) for bed in own])
            frames.append(add_frame(site, np.full((len(column), 50), number, np.uint8), ""))
            lay_over(frames[-1], column[:, None].repeat(50, axis=1), "")
        assert bool(swapped_frames(frames, geometry, watch, 150)) == expected


@pytest.mark.parametrize("watch", ["both", "roof", "floor"])
def test_a_dirt_band_in_a_thick_seam_is_not_swapped_paint(site, watch):
    frame = add_frame(site, np.zeros((300, 50), np.uint8), "")
    lay_over(
        frame, np.repeat(np.uint8([COAL, ROCK, COAL]), [130, 40, 130])[:, None].repeat(50, 1), ""
    )
    assert not swapped_frames([frame], Geometry.simple("body", 5, 300), watch, 150)


@pytest.mark.slow
def test_photos_collected_before_the_camera_was_known_are_checked_at_its_size(
    site, face, checked_once
):
    sizes = [(1280, 960), (320, 240), (960, 720), kit.SIZE, (480, 640)]
    for left, size in zip([*kit.PLACES, 2500], sizes, strict=True):
        frame = add_photo(site, cv2.resize(kit.parked(face, left, 1)[0], size), "photo.png")
        assert frame.size == size
        lay_over(frame, cv2.resize(face.mask(left), size, interpolation=cv2.INTER_NEAREST), "mask")
    survey.take_still(site, kit.parked(face, 0, 1)[0], kit.CAMERA)
    survey.measure(site, kit.plan())
    shutil.copytree(Site(checked_once).check, site.check)
    kit.skip_training(site)
    check = checking.run_check(site)
    assert (check.failures, check.trained_on, check.notes) == ((), 3, ("other_shape",))
    assert check.scores["painted"].error_mm < 15


@pytest.mark.slow
def test_a_face_with_only_thin_strips_of_rock_passes_with_a_note(site, face):
    survey.take_still(site, kit.parked(face, 0, 1)[0], kit.CAMERA)
    survey.measure(site, kit.plan(landmark=None))
    rows, steel = np.arange(480)[:, None], np.random.default_rng(0).normal(150, 2, (480, 640))
    for left in kit.PLACES:
        seen = np.s_[left : left + 640]
        beyond = (rows < face.roof[seen] - 20) | (rows > face.floor[seen] + 20)
        image = np.where(beyond, steel, kit.parked(face, left, 1)[0]).astype(np.uint8)
        lay_over(add_frame(site, image, ""), np.where(beyond, np.uint8(OTHER), face.mask(left)), "")
    with kit.shorten_training():
        check = checking.run_check(site)
    assert (check.failures, check.notes) == ((), ("thin_rock",))


def test_a_contact_that_any_paint_shows_is_held_out(checked):
    frames = list_frames(checked)
    roof_alone = frames[2].mask()
    roof_alone[260:] = 0
    write_image(frames[2].mask_path, roof_alone)
    parts = split_frames(frames, survey.current_geometry(checked))
    training, held_out = ([it.name for it in part.examples] for part in parts)
    assert (training, held_out) == ([frames[1].id, frames[3].id], [frames[2].id, frames[0].id])


@pytest.mark.slow
def test_measuring_again_needs_a_new_check_beside_the_model_in_service(checked, monkeypatch):
    first = checking.read_check(checked)
    deploy(checked)
    kit.move_datum(checked, 500)
    monkeypatch.delattr(checking, "train_model")  # A new datum needs no new training.
    with pytest.raises(Refusal, match="Check again"):
        deploy(checked)
    second = checking.run_check(checked)
    assert (second.model, second.in_service) == (first.model, second.scores)
    assert second.id != first.id
    assert report.table(second, "en")[0][3:5] == ["New, clear", "In service, clear"]


def test_names_stay_text_in_the_report(checked):
    frame = list_frames(checked)[2]
    frame.note_path.write_text(frame.note().model_copy(update={"name": "<b>&"}).model_dump_json())
    page = report.as_html(checked, checking.read_check(checked), "zh")
    assert "&lt;b&gt;&amp;" in page and "<b>" not in page and "检验合格" in page


def test_what_a_held_out_frame_shows_is_not_trained_on(site, face):
    kit.measure_and_paint(site, face, (0, 1100, 1400, 1800))
    training, _ = split_frames(list_frames(site), survey.current_geometry(site))
    painted = [np.flatnonzero(example.load()[1].any(axis=0)) for example in training.examples]
    spans = [edge for columns in painted for edge in (columns[0], columns[-1])]
    assert spans == pytest.approx([106, 614, 106, 299, 240, 614], abs=3)


@pytest.mark.parametrize("travel_px", [40, 300, 1500])
def test_shared_face_is_found_through_a_wide_lens_at_an_angle(travel_px):
    homography = np.array([[1, 0, 0], [0, -1, 240], [-0.0006, 0, 1]])
    lens = Lens(focal=470, centre=(320, 240), k1=-0.27, k2=0.07)
    view = SquareView(Geometry(mount="body", homography=homography.tolist(), lens=lens), kit.SIZE)
    wall = next(film(Face(size=(3000, 480), length=3000), 1)).image
    ideal = lens.undistort(np.mgrid[:480, :640][::-1].reshape(2, -1).T + 0.5)
    along, up = cv2.perspectiveTransform(ideal[None], homography)[0].T.astype(np.float32)
    along, rows = along.reshape(480, 640), 240 - up.reshape(480, 640)
    own, other = (
        view.thumbnail(cv2.remap(wall, along + left, rows, cv2.INTER_LINEAR))
        for left in (100, 100 + travel_px)
    )
    assert np.mean(view.shared(own, other) == (along > along[240, 0] + travel_px)) > 0.97


@pytest.mark.parametrize(
    ("places", "why"), [((0, 700), "at least 3 frames"), ((0, 3, 5, 8), "same piece of face")]
)
def test_a_check_with_nothing_unseen_is_refused(site, face, places, why):
    kit.measure_and_paint(site, face, places)
    with pytest.raises(Refusal, match=why):
        checking.run_check(site)


def test_a_stroke_or_a_limit_outdates_the_check(checked):
    check = checking.read_check(checked)
    assert checking.is_current(checked, check)
    checked.config_path.write_text("[limits]\nmax_uncertainty_mm = 80\n")
    assert not checking.is_current(checked, check)
    checked.config_path.unlink()
    draw(list_frames(checked)[0], Stroke(value=COAL, radius=4, points=[(20, 240)]))
    assert not checking.is_current(checked, check)
    page = report.as_html(checked, check, "en")
    assert "Out of date" in page and "may be deployed" not in page and "verdict passed" not in page


@pytest.mark.parametrize(
    ("edge", "row", "expected"),
    [
        ("roof", 25, [0, 0]),
        ("roof", 8, [60, 60]),
        ("roof", 45, [75, 0]),
        ("roof", 85, [275, 125, 25]),
        ("floor", 75, [0, 0]),
        ("floor", 50, [100, 100]),
        ("floor", 95, [75, 75]),
    ],
)
def test_a_line_errs_by_its_distance_from_the_painted_bracket(edge, row, expected):
    """Columns: strokes with a dirt band; the same without the upper coal; rock alone; no paint.

    The last two can confirm nothing, so they never count as right.
    """
    mask = np.zeros((100, 4), np.uint8)
    mask[10:20, :3] = mask[80:90, :3] = mask[52:56, :2] = ROCK
    mask[30:40, 0] = mask[60:70, :2] = COAL
    line = np.full(4, row, float)
    errors = errors_mm(line, brackets(mask)[edge], mask, Geometry.simple("body", 5, 100))
    assert errors == pytest.approx(expected)


@pytest.mark.parametrize(
    ("air", "bad", "count", "failure"),
    [
        *((air, {"contacts": Tally(2, 2, [5, 130])}, 6, f"wrong_{air}") for air in AIRS),
        ("clear", {"marker": Tally(1, 1, [130])}, 6, "wrong_clear"),
        ("painted", {"contacts": Tally(2, 0)}, 20, "few_painted"),
        ("clear", {"contacts": Tally(2, 0)}, 20, "few_clear"),
        ("dust", {"contacts": Tally(2, 0)}, 29, "few_dust"),
        ("painted", {"unconfirmed": True}, 6, "unconfirmed"),
    ],
)
def test_each_limit_fails_a_model_and_one_unlucky_draw_does_not(checked, air, bad, count, failure):
    model = load_model(checking.model_path(checked, checking.read_check(checked)))
    good = Case("plain", None, None, None, contacts=Tally(2, 2, [3, 4]))
    cases = {own: [good] * 30 for own in AIRS}
    cases[air][0] = replace(good, subject="hose", **bad)
    assert checking.failures(model, cases) == {}
    cases[air][:count] = cases[air][:1] * count
    assert checking.failures(model, cases) == {failure: ("hose",)}
