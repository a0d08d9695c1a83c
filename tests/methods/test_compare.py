import json
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from methods.kit import QUICK, python_without, set_options, write_textures
from seamwatch.errors import InputError
from seamwatch.images import read_colour
from seamwatch.vision.augment.degrade import add_dust
from seamwatch.vision.classify.methods import method_names
from seamwatch_calibration.commands.compare import command
from seamwatch_calibration.comparison.contest import Result, make_splits, repeatable
from seamwatch_calibration.comparison.ranking import rank


def compare(*words):
    return CliRunner().invoke(command, [*map(str, words)], catch_exceptions=False).stdout


def result(method, accuracy, dusty=0.5, frame_ms=10, dust_check=None):
    return Result(method, accuracy, accuracy, dusty, dusty, 1, frame_ms, None, dust_check)


@pytest.mark.slow
def test_every_installed_method_is_ranked_and_a_missing_one_explained(tmp_path):
    data, test = write_textures(tmp_path / "a", range(3)), write_textures(tmp_path / "b", [8, 9])
    quick = [word for method in QUICK for word in set_options(method, f"{method}.")]
    quick += ["--set=field.draft=true", "--set=mpsc.dictionaries=15"]
    line = [*python_without("torch"), "compare", data, "--test", test, "--json", *quick]
    done = subprocess.run(line, capture_output=True, text=True, check=False, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    results = {each["method"]: each for each in answer["results"]}
    assert sorted([*results, "unetpp"]) == method_names()
    assert "unetpp-train" in answer["skipped"]["unetpp"]
    assert results[answer["recommended"]]["accuracy"] == 1
    assert results["pca-elm"]["dust_accuracy"] < results["pca-elm"]["accuracy"]
    assert all(each["train_s"] > 0 and each["frame_ms"] > 0 for each in results.values())
    assert read_colour(tmp_path / "seamwatch-compare.png").std() > 10


def test_a_face_gets_the_dust_check_and_several_splits_a_spread(calibration_folder, tmp_path):
    plot = tmp_path / "plot.SVG"
    lines = compare(calibration_folder, "--method=pca-elm", "--splits=2", "-o", plot).splitlines()
    assert lines[0].endswith("dust check") and "±" in lines[1]
    assert lines[1].endswith("FAILED") == ("none may steer" in lines[-1])
    assert lines[-1].startswith("Recommended: pca-elm.") and b"<svg" in plot.read_bytes()


@pytest.mark.parametrize(
    ("results", "why"),
    [
        ([result("a", 0.9, 0.9), result("wins", 0.95)], "best accuracy."),
        ([result("a", 0.95, frame_ms=2), result("wins", 0.95, 0.8)], "steadier"),
        ([result("field", 0.95), result("wins", 0.945, frame_ms=2)], "faster"),
        ([result("a", 1, 1, 1, False), result("wins", 0.8, dust_check=True)], "that passed"),
        ([result("a", 1, 0.7, 1, True), result("wins", 0.9, 0.9, 9, True)], "dust and noise"),
        ([result("a", 1, 1, 1, True), result("field", 0.99, 1, 9, True)], "the default"),
        ([result("a", 0.7, dust_check=False), result("wins", 0.8, dust_check=False)], "none may"),
    ],
)
def test_the_recommendation(results, why):
    ordered, reason = rank(results)
    assert ordered == results[::-1] and why in reason


def test_every_method_meets_the_same_dust_in_grey_or_colour():
    grey = np.full((40, 50), 60, np.uint8)
    one, other = repeatable(add_dust, 3), repeatable(add_dust, 3)
    dusty = [one(grey) for _ in range(2)]
    assert (dusty[0] != dusty[1]).any()
    assert all((other(np.dstack([grey] * 3)) == each[..., None]).all() for each in dusty)


def test_splits_keep_training_and_test_pictures_apart(tmp_path):
    splits = make_splits([write_textures(tmp_path, range(4))], [], range(2))
    names = [[{e.name for e in part.examples} for part in (s.train, s.test)] for s in splits]
    assert all(len(test) == 3 and not train & test for train, test in names)
    assert names[0] != names[1]


def test_a_copy_of_a_training_picture_is_not_tested_on(tmp_path):
    data, test = write_textures(tmp_path / "data", [0, 1]), write_textures(tmp_path / "t", [1, 2])
    [only] = make_splits([data], [test], range(1))
    assert [example.name[-5:] for example in only.test.examples] == ["2.png"] * 3


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ([], "too few pictures"),
        (["--test", "data/../data"], "both trained and tested"),
        (["--method", "svm"], "no method 'svm'"),
        (["--set", "nodes=3"], "METHOD.NAME=VALUE"),
        (["--set", "pca-elm.nodes=none"], "nodes"),
        (["-o", "plot.doc"], "End it in"),
        (["-o", "nowhere/plot.png"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_before_any_training(words, why, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_textures(tmp_path / "data", [0])
    with pytest.raises(InputError, match=why):
        compare("data", *words)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
