import base64
import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from methods.kit import MINERALS, section, texture_lesson, train
from seamwatch.errors import InputError
from seamwatch.images import read_colour, write_image
from seamwatch.vision.classify.model_file import Model, Record, save_model
from seamwatch_calibration.commands.macerals import command
from seamwatch_calibration.macerals.shares import Share, composition, share
from seamwatch_calibration.text_table import text_table
from support import seamwatch


def macerals(model, *words):
    line = ["--model", *map(str, [model, *words])]
    return CliRunner().invoke(command, line, catch_exceptions=False).stdout


def test_shares_by_hand():
    counts = np.array([[10, 50, 30, 20], [0, 100, 0, 0], [20, 50, 120, 30]])
    found = composition(counts, ("resin", "a", "b"), frozenset({"resin"}))
    assert [own.with_background.percent for own in found.classes] == [50, 37.5, 12.5]
    assert [own.without_background.percent for own in found.classes[1:]] == [75, 25]
    assert found.classes[0].without_background is None
    assert found.undecided_percent == pytest.approx(100 * 30 / 430)


def test_no_interval_is_made_up():
    assert share(np.array([3]), np.array([10])) == Share(30)
    assert share(np.array([0, 0]), np.array([10, 10])) == Share(0)
    assert share(np.array([0, 0]), np.array([0, 0])) is None


@given(st.lists(st.tuples(st.integers(0, 10**8), st.integers(0, 10**8)), min_size=1, max_size=9))
def test_an_interval_holds_its_share_and_stays_within_0_and_100(pictures):
    parts, rests = np.transpose(pictures)
    found = share(parts, parts + rests)
    if found and found.low is not None:
        assert 0 <= found.low <= found.percent <= found.high <= 100


def test_far_from_the_ends_the_interval_is_students():
    parts = np.random.default_rng(0).normal(5e5, 2e4, 12).astype(int)
    found = share(parts, np.full(12, 10**6))
    wanted = stats.t.interval(0.95, 11, parts.mean() / 1e4, stats.sem(parts / 1e4))
    assert (found.low, found.high) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(("a", "b", "least"), [(4, 6, 0.93), (1, 30, 0.88)])
def test_intervals_cover_the_true_share(a, b, least):
    draws = (np.random.default_rng(0).beta(a, b, (400, 10)) * 1e6).astype(int)
    found = [share(parts, np.full(10, 10**6)) for parts in draws]
    assert least < np.mean([each.low < 100 * a / (a + b) < each.high for each in found]) < 0.99


def test_the_sample_agrees_with_its_masks_and_nothing_is_counted_twice(mineral_model, sections):
    again = sections / "images" / ".." / "images" / "10.png"
    done = seamwatch("macerals", "--model", mineral_model, "--json", sections, again)
    answer = json.loads(done.stdout)
    assert [Path(each["path"]).stem for each in answer["pictures"]] == ["10", "11", "12", "13"]
    counts = np.bincount(np.ravel([section(seed)[1] for seed in range(10, 14)]))[1:]
    classes = answer["sample"]["classes"]
    found = [own["with_background"]["percent"] for own in classes]
    assert found == pytest.approx(100 * counts / counts.sum(), abs=3)
    found = [own["without_background"]["percent"] for own in classes[1:]]
    assert found == pytest.approx(100 * counts[1:] / counts[1:].sum(), abs=3)


def test_the_report_keeps_names_as_text(mineral_model, sections, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1,[red].png", "<script>煤.PNG", "latin\udce9.png"]
    for name, seed in zip(names, (10, 11, 12), strict=True):
        shutil.copy(sections / "images" / f"{seed}.png", name)
    text = macerals(mineral_model, "-o", "new/report", *names)
    assert all(name in text for name in [*names[:2], *MINERALS])

    content = Path("new/report/macerals.csv").read_text("utf-8")
    assert content.startswith("\ufeff")
    rows = list(csv.DictReader(content[1:].splitlines()))
    assert [row["scope"] for row in rows] == ["sample"] * 3 + ["picture"] * 9
    assert (rows[5]["picture"], rows[5]["class"]) == (f"'{names[0]}", f"'{MINERALS[2]}")
    assert sum(float(row["percent"]) for row in rows[:3]) == pytest.approx(100, abs=0.01)
    assert float(rows[1]["low"]) < float(rows[1]["percent"]) < float(rows[1]["high"])

    page = Path("new/report/macerals.html").read_text("utf-8")
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;煤" in page
    pictures = [read_colour(base64.b64decode(s)) for s in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 6
    blue, _, red = pictures[1][section(10)[1] == 2].mean(axis=0)
    assert red > blue + 60, "the second class is orange"


def test_any_classes_can_be_the_background(mineral_model, sections):
    words = ["--background=BACKGROUND", f"--background={MINERALS[1]}", "--json", sections]
    classes = json.loads(macerals(mineral_model, *words))["sample"]["classes"]
    whole = {"percent": 100, "low": None, "high": None}
    assert [own["without_background"] for own in classes] == [None, None, whole]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["grey.png"], "grey.png: the model recognises none"),
        (["cut.png"], "cut.png: damaged"),
        (["--background=resin"], "no such class"),
        (["-o", "grey.png/report"], "not a folder"),
    ],
)
def test_bad_input_leaves_no_report(words, why, mineral_model, sections, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(Path("grey.png"), section(0)[0][..., 0].copy())
    Path("cut.png").write_bytes(Path("grey.png").read_bytes()[:200])
    with pytest.raises(InputError, match=why):
        macerals(mineral_model, "-o", "report", sections, *words)
    assert not Path("report").exists()


def test_any_method_will_do_but_no_model_of_a_face(sections, tmp_path):
    recogniser, path = train("pca-elm", texture_lesson()), tmp_path / "a.model"
    save_model(Model(recogniser, Record(method="pca-elm")), path)
    write_image(tmp_path / "a.png", texture_lesson().examples[-1].load()[0])
    assert macerals(path, tmp_path).splitlines()[-1].split() == ["streaked", "100.0", "-"]
    recogniser.classes = ("coal", "rock", "other")
    save_model(Model(recogniser, Record(method="pca-elm")), path)
    with pytest.raises(InputError, match="knows no macerals"):
        macerals(path, sections)


def test_chinese_names_line_up():
    assert text_table([["镜质组", "1"], ["a", "22"]]) == "镜质组   1\na       22"
