"""train, classify, segment and evaluate, as users run them."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from seamwatch import pooled_codes
from seamwatch.images import read_grey, read_mask, write_image
from seamwatch.vision.classify.model_file import load_model
from seamwatch_calibration.simulator import Face, film
from support import COMMAND, json_lines, need_reference, refusal, seamwatch


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiles")
    for name in ("coal", "rock"):
        (root / name).mkdir()
        for shot in film(Face(50, (48, 48), 500, only=name), 8, step_px=50):
            write_image(root / name / f"{shot.left}.png", shot.image)
    return root


@pytest.fixture(scope="module")
def mpsc_path(calibration_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("mpsc") / "mpsc.model"
    done = seamwatch("train", calibration_folder, "-o", path, "--method", "mpsc")
    assert "Held out (2 pictures): accuracy 0.9" in done.stdout
    return path


def test_classify_labels_each_picture_in_a_folder(model_path, tiles):
    answers = json_lines("classify", "--model", model_path, tiles)
    assert [answer["label"] for answer in answers] == ["coal"] * 8 + ["rock"] * 8
    assert all(answer["sure"] and 0.8 <= answer["confidence"] <= 1 for answer in answers)
    assert answers[1]["path"] == str(tiles / "coal/50.png")


@pytest.mark.parametrize("method", ["model_path", "mpsc_path"])
def test_a_blank_picture_has_a_label_but_is_not_sure(request, method, tmp_path):
    for grey in (0, 120, 255):
        write_image(tmp_path / f"blank{grey}.png", np.full((48, 48), grey, np.uint8))
        write_image(tmp_path / f"dot{grey}.png", np.full((1, 1), grey, np.uint8))
    for answer in json_lines("classify", "--model", request.getfixturevalue(method), tmp_path):
        assert answer["label"] in ("coal", "rock") and not answer["sure"]


def test_segment_writes_a_mask_of_the_pictures_size(model_path, tmp_path):
    face = Face(51, (333, 1111), 333)
    write_image(tmp_path / "煤.jpg", next(film(face, 1)).image)
    for _ in range(2):  # It may replace a mask of its own.
        seamwatch(
            "segment", "--model", model_path, "-o", tmp_path / "new/masks", tmp_path / "煤.jpg"
        )
    assert np.mean(read_mask(tmp_path / "new/masks/煤.png") == face.mask(0)) > 0.98


def test_segment_overwrites_neither_a_picture_nor_its_own_mask(model_path, tiles, tmp_path):
    line = refusal("segment", "--model", model_path, "-o", tiles / "coal", tiles / "coal")
    assert "overwrite" in line
    assert "Rename one" in refusal("segment", "--model", model_path, "-o", tmp_path, tiles)
    assert not list(tmp_path.iterdir())


def test_evaluate_scores_folders_by_picture_and_masks_by_pixel(
    model_path, tiles, calibration_folder
):
    assert json_lines("evaluate", "--model", model_path, tiles) == [{"accuracy": 1, "macro_f1": 1}]
    scores = json_lines("evaluate", "--model", model_path, calibration_folder)[0]
    assert 0.95 < scores["miou"] < scores["macro_f1"] < 1


def test_the_published_method_fails_the_dust_check(mpsc_path):
    check = load_model(mpsc_path).record.dust_check
    assert not check.passed and check.dust_wrong > 0.1 and check.clear_wrong < 0.02


def test_sliding_windows_vote_as_the_published_tiles_do(mpsc_path, calibration_folder):
    mpsc, frame = load_model(mpsc_path).recogniser, read_grey(calibration_folder / "images/00.png")
    members = mpsc.arrays["members"]
    tiles = np.array([frame[y : y + 48, x : x + 48] for y in range(0, 433, 12) for x in (0, 12)])
    pooled = pooled_codes(tiles, mpsc.arrays["dictionaries"][members], 7)
    distances = np.linalg.norm(pooled[:, :, None] - mpsc.arrays["prototypes"][members], axis=-1)
    coal = (distances.argmin(axis=-1) == 0).mean(axis=1).reshape(-1, 2).mean(axis=1)
    # A cell lies midway between four windows.
    cells = mpsc.score_map(frame[:, :60])[2:-2, 2, 0]
    np.testing.assert_allclose(cells, (coal[:-1] + coal[1:]) / 2, atol=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--method", "feild"), "Choose from field"),
        (("--set", "atom=3"), "field takes members, atoms"),
        (("--method", "mpsc", "--set", "nonzeros=20"), "may not exceed atoms"),
        (("-o", "missing/site.model"), "folder that exists"),
    ],
)
def test_bad_options_leave_no_model(tiles, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal("train", tiles, "-o", "site.model", *options)
    assert not list(tmp_path.iterdir())


def test_two_dots_of_paint_are_too_little(calibration_folder, tmp_path):
    mask = np.zeros((480, 640), np.uint8)
    mask[240:243, 300:303], mask[40:43, 300:303] = 1, 2
    (tmp_path / "images").symlink_to(calibration_folder / "images")
    (tmp_path / "masks").mkdir()
    write_image(tmp_path / "masks/00.png", mask)
    assert "Too little is labelled" in refusal("train", tmp_path, "-o", tmp_path / "site.model")


def test_training_shows_progress_on_a_terminal(tiles, tmp_path):
    terminal, side = pty.openpty()
    words = ["train", tiles, "-o", tmp_path / "site.model", "--method", "mpsc"]
    subprocess.run([*COMMAND, *words], stderr=side, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"Training mpsc" in os.read(terminal, 4096)
    os.close(terminal)
    os.close(side)


def test_help_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "seamwatch", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "click" in loaded and "calibrate" in done.stdout
    assert not loaded & {"cv2", "fastapi", "numba", "numpy", "pymodbus", "sklearn"}


@pytest.mark.slow
def test_the_published_method_on_real_photographs(tmp_path):
    lumps, yardstick = need_reference("data/lumps"), need_reference("facebench.py")
    words = ["tiles", lumps / "a", lumps / "b", "--test", lumps / "c", "--method", "mpsc", "--json"]
    line = [sys.executable, yardstick, *words, "--command", " ".join(COMMAND)]
    scores = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    assert scores["clean"]["accuracy"] >= 0.86
