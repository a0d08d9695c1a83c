"""A model opens whole, or is refused."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamwatch.errors import InputError
from seamwatch.vision.classify.model_file import load_model
from seamwatch.vision.pipeline import Pipeline
from seamwatch_calibration.simulator import Face, film, write_calibration
from support import refusal, seamwatch


def rewritten(path, change):
    members = dict(np.load(path))
    change(members)
    archive = io.BytesIO()
    np.savez(archive, **members)
    return archive.getvalue()


def test_the_file_records_its_origin(model_path, calibration_folder):
    model = load_model(model_path)
    record = model.record
    assert (record.method, record.frame_size) == ("field", (640, 480))
    assert model.recogniser.classes == ("coal", "rock")
    assert record.training_data == (str(calibration_folder),)
    assert (record.training_images, record.held_out_images) == (6, 2)
    assert record.held_out["accuracy"] > 0.97 and model.passed_dust_check
    assert model.to_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("options", [("--method", "mpsc"), ("--set", "draft=true")])
@pytest.mark.slow
def test_the_same_data_and_seed_give_the_same_file(tmp_path, options):
    write_calibration(labelled := tmp_path / "labelled", frames=3, size=(320, 240))
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        seamwatch("train", labelled, "-o", tmp_path / name, "--seed", seed, *options)
    first, again, other = ((tmp_path / name).read_bytes() for name in "abc")
    assert first == again != other
    record = load_model(tmp_path / "a").record
    assert (record.training_images, record.held_out_images) == (3, 1)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_anywhere_never_gives_another_model(model_path, place, flip, cut):
    content = bytearray(model_path.read_bytes())
    index = int(place * len(content))
    content[index] ^= flip
    damaged = model_path.with_name("damaged.model")
    damaged.write_bytes(content[:index] if cut else content)
    try:
        assert load_model(damaged).checksum == load_model(model_path).checksum
    except InputError as error:
        assert "damaged.model" in str(error)


@pytest.mark.parametrize("name", ["field-1.npz", "mpsc-1.npz"])
def test_a_model_of_format_1_still_opens_and_finds_the_seam(name):
    """These were trained on the simulated face. Never write them again."""
    path = Path(__file__).parent / "stored" / name
    pipeline = Pipeline(model := load_model(path))
    # Its checksum names it in deployed/, and gives register 18.
    assert model.checksum == str(np.load(path)["checksum"])
    for index, shot in enumerate(film(Face(length=700), 6)):
        reading = pipeline.step(shot.image, index / 10)
    assert (reading.roof.row, reading.floor.row) == pytest.approx((shot.roof, shot.floor), abs=8)


def newer(members):
    header = json.loads(members["header"].tobytes()) | {"format": 3}
    members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (newer, "Upgrade seamwatch"),
        (lambda members: members["arrays/output"].fill(0), "damaged"),
        (lambda members: members.update(header=np.array([{}], object)), "damaged"),
    ],
)
def test_newer_edited_and_pickled_files_are_refused(model_path, tmp_path, change, cause):
    (tmp_path / "site.model").write_bytes(rewritten(model_path, change))
    (tmp_path / "frame.png").touch()
    line = refusal("classify", "--model", tmp_path / "site.model", tmp_path / "frame.png")
    assert "site.model" in line and cause in line
