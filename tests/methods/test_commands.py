"""Every command works with every method, and loads no library that it does not need."""

import json
import subprocess
import sys

import pytest

from methods.kit import set_options
from seamwatch.images import read_mask
from seamwatch_calibration.simulator import Face, write_calibration, write_pass
from support import refusal

SESSION = """
import contextlib, io, json, sys
from seamwatch.cli import main
outputs = []
for words in json.loads(sys.argv[1]):
    sys.argv = ["seamwatch", *words]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            main()
        except SystemExit as end:
            assert not end.code, words
    outputs.append(output.getvalue())
print(json.dumps([outputs, sorted({"onnx", "onnxruntime", "sklearn", "torch"} & set(sys.modules))]))
"""


def session(*commands):
    """Each command's output, from one process, and the heavy libraries which that loaded."""
    line = [sys.executable, "-c", SESSION, json.dumps(commands, default=str)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def face(tmp_path_factory):
    folder = tmp_path_factory.mktemp("face")
    write_calibration(folder / "labelled", frames=3)
    return folder, write_pass(folder / "pass", Face(3), 4)


@pytest.mark.slow
def test_train_classify_evaluate_segment_and_replay(method, face, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (folder, shots), model = face, tmp_path / "site.model"
    labelled, frames = folder / "labelled", folder / "pass"
    _, loaded = session(["train", labelled, "-o", model, "--method", method, *set_options(method)])
    assert method == "unetpp" or set(loaded) <= {"sklearn"}

    (labels, scores, _, replayed), loaded = session(
        ["classify", "--model", model, "--json", frames],
        ["evaluate", "--model", model, "--json", labelled],
        ["segment", "--model", model, "-o", tmp_path, frames],
        ["replay", "--model", model, "--json", "--fps", "10", frames],
    )
    assert loaded == ["onnxruntime"] * (method == "unetpp")
    assert len([json.loads(line)["label"] for line in labels.splitlines()]) == 4
    assert json.loads(scores)["accuracy"] > 0.7
    assert read_mask(tmp_path / "00000.png").shape == (480, 640)
    for line, shot in zip(map(json.loads, replayed.splitlines()), shots, strict=True):
        assert line["state"] == "seeing"
        for found, true in ((line["roof_px"], shot.roof), (line["floor_px"], shot.floor)):
            assert found is None or abs(found - true) < 16


def test_a_model_of_minerals_may_not_judge_a_face(mineral_model, face):
    assert "coal" in refusal("replay", "--model", mineral_model, face[0] / "pass")
