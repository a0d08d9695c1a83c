"""`site trial` on a simulated shift whose truth is known."""

import csv
import json
import shutil
import signal
import subprocess

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from calibration import kit
from calibration import shift as truth
from calibration.tablet import tablets
from daemon.videos import write_video
from seamwatch_calibration.demo.practice import with_bracket
from seamwatch_calibration.simulator import film
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.frames import list_frames
from support import COMMAND, json_lines, refusal, seamwatch, wait_for

CONFIRMING_MM = 150
"""No height is given until the shearer has travelled about this far in clear air."""


@pytest.fixture(scope="module")
def shift(model_path, tmp_path_factory):
    return truth.Shift(tmp_path_factory.mktemp("shift"), model_path)


@pytest.fixture(scope="module")
def figures(shift):
    return json_lines(*shift.trial_words(), "--survey", shift.tape)[0]


@pytest.fixture(scope="module")
def first_trial(shift, figures, tmp_path_factory):
    """The site as that trial left it."""
    return shutil.copytree(shift.site, tmp_path_factory.mktemp("tried") / "site")


def test_the_clocks_offset_is_found_from_the_motion(figures):
    assert figures["clock_offset_s"] == pytest.approx(truth.CLOCK_AHEAD_S, abs=0.3)
    assert figures["clock_offset_within_s"] <= 0.3
    starts = np.array([file["log_time_s"] for file in figures["files"]])
    assert starts - starts[0] == pytest.approx([start for start, _ in truth.FILES], abs=0.3)
    assert (figures["start"], figures["passes"]) == (str(truth.LOG_CLOCK), 2)


def test_availability_is_that_of_the_true_shift(figures):
    times = np.arange(0, truth.LEGS[-1][0], 0.01)
    steps = np.abs(np.gradient(truth.travel_mm(times)))
    filmed = truth.is_filmed(times)
    clear = filmed & ~truth.is_blind(times)
    travelled = np.cumsum(steps)
    seen = travelled - np.maximum.accumulate(np.where(clear, 0, travelled)) >= CONFIRMING_MM
    for way, weights in (("time", filmed), ("length", filmed * steps)):
        true = pytest.approx(np.average(seen, weights=weights), abs=0.01)
        assert figures[f"available_by_{way}"] == {"roof": true, "floor": true}
    assert figures["unrecorded_s"] == pytest.approx(5, abs=0.3)
    longest = figures["blind_spells"][0]
    assert (longest["reason"], longest["start"]) == ("dust", "2027-01-31 23:59:32")


def test_volumes_and_tape_errors_are_true(shift, figures):
    found = figures["stone_m3"], figures["coal_left_m3"]
    assert found == pytest.approx(shift.volumes_m3(), rel=0.1)
    assert figures["survey_errors_mm"] == pytest.approx([0] * 2 * len(truth.TAPED_MM), abs=15)


def test_the_csv_and_the_json_stand_beside_the_page(shift, figures, first_trial):
    page = first_trial / "reports/trial.html"
    assert json.loads(page.with_suffix(".json").read_text()) == figures
    with page.with_suffix(".csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["roof_mm"]]
    travelled = [1000 * (float(row["position_m"]) - shift.place_m(0)) for row in rows]
    errors = [float(row["roof_mm"]) for row in rows] - shift.contacts_mm(travelled)[0]
    assert len(rows) > 130
    assert np.abs(errors).max() < 25


def test_a_tape_point_with_no_height_or_a_wrong_one_is_shown_as_such(shift, figures, tmp_path):
    roof_mm = shift.contacts_mm(2000)[0]
    rows = f"{shift.place_m(2000)};{roof_mm + 200:.0f}\n300;1800\n".replace(".", ",")
    (tape := tmp_path / "tape.csv").write_text("Position_m;Roof_mm\n" + rows)
    (found,) = json_lines(*shift.trial_words(), "--survey", tape, "-o", tmp_path / "page.html")
    assert found["survey_errors_mm"] == [pytest.approx(-200, abs=15), None]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.slow
def test_the_page_opens_offline_and_keeps_names_as_text(
    shift, figures, browser, tmp_path, language
):
    name = "<img src=x onerror=alert(1)> & 记录.csv"
    log, page = shutil.copy2(shift.log, tmp_path / name), tmp_path / "page.html"
    options = "--survey", shift.tape, "--language", language, "-o", page
    seamwatch(*shift.trial_words(log=log), *options)
    tab, asked = browser.new_page(viewport={"width": 1100, "height": 720}), []
    tab.on("request", lambda it: it.url.startswith("data:") or asked.append(it.url))
    tab.goto(page.as_uri())
    assert asked == [page.as_uri()]
    assert name in tab.inner_text("body")
    assert ("顶板" in tab.inner_text("body")) == (language == "zh")
    for section in tab.locator("section").all():
        expect(section).to_be_in_viewport(ratio=1)
    assert f"{figures['available_by_time']['roof']:.1%}" in tab.inner_text("section")
    assert tab.locator(".strip").count() == 2
    assert tab.locator("circle.tape").count() == 2 * len(truth.TAPED_MM)
    assert tab.locator("figure").count() == tab.locator("figure img").count() >= 9
    assert tab.evaluate("[...document.images].every(it => it.naturalWidth > 0)")
    tab.close()


@pytest.mark.slow
def test_an_interrupted_trial_goes_on_where_it_was(shift, figures, first_trial, tmp_path):
    site = shutil.copytree(first_trial, tmp_path / "site")
    *done, last = sorted(site.glob("trials/*/judged-*.npz"), key=lambda path: path.name[-9:])
    written = {path: path.stat().st_mtime_ns for path in done}
    last.unlink()
    words = *shift.trial_words(site), "--survey", shift.tape
    process = subprocess.Popen([*COMMAND, *words], stderr=subprocess.DEVNULL)
    workers = wait_for(lambda: psutil.Process(process.pid).children()[1:])
    process.send_signal(signal.SIGKILL)
    process.wait()
    wait_for(lambda: not any(it.is_running() and it.status() != "zombie" for it in workers))
    assert json_lines(*words) == [figures]
    assert {*site.glob("trials/*/judged-*.npz")} == {*done, last}
    assert {path: path.stat().st_mtime_ns for path in done} == written


def test_a_log_of_another_shift_is_not_taken_for_this_one(shift, figures, tmp_path):
    rows = (f"2027-03-05 08:{s // 60:02}:{s % 60:02},{40 + s / 10:.1f}\n" for s in range(600))
    (log := tmp_path / "log.csv").write_text("time,position_m\n" + "".join(rows))
    site = shutil.copytree(shift.site, tmp_path / "site")
    assert "covers none of that time" in refusal(*shift.trial_words(site, log=log))


def test_bad_input_is_refused_before_any_work(shift, tmp_path):
    (notes := tmp_path / "notes.html").write_text("<p>Mine</p>")
    assert "notes.html" in refusal(*shift.trial_words(), "-o", notes)
    assert notes.read_text() == "<p>Mine</p>"
    assert "holds no video" in refusal(*shift.trial_words(footage=tmp_path))
    (log := tmp_path / "log.csv").write_text("time_s,speed_mm_s\n0,0\n1,100\n")
    assert "position" in refusal(*shift.trial_words(log=log))


@pytest.mark.parametrize("view", ["phone-zh", "tablet-en"])
@pytest.mark.slow
def test_review_unrolls_a_trial_and_a_tap_sends_its_frame_to_paint(
    shift, first_trial, browser, tmp_path, view
):
    root = shutil.copytree(first_trial, tmp_path / "site")
    with kit.Tool(root) as tool, tablets(browser, tool.url, tool.key, view) as (tablet,):
        tablet.page.goto(f"{tool.url}/#review")
        tablet.tap("records.trial")
        picture = tablet.page.locator(".strip image")
        expect(picture).to_be_visible()
        tablet.look("review-trial")
        tablet.speaks_its_language("#records")
        picture.tap(position={"x": picture.bounding_box()["width"] / 4, "y": 20})
        tablet.answer("records.paint")
        tablet.has_picture()
        assert "#paint" in tablet.page.url
    (frame,) = list_frames(Site(root))
    filmed = shift.frames(*truth.FILES[-1])
    nearest = np.argmin([np.abs(frame.image() - it.astype(int)).mean() for it in filmed])
    assert truth.travel_mm(truth.FILES[-1][0] + nearest / truth.FPS) == pytest.approx(2100, abs=400)


@pytest.mark.slow
def test_review_compares_a_new_model_with_the_one_in_service(released, face, browser, tmp_path):
    """They differ by their datums, so the tape tells them apart."""
    frames = [with_bracket(shot.image) for shot in film(face, 50, 6, kit.UNSEEN_PLACE - 300)]
    video, log, tape = (
        write_video(tmp_path / "a.mp4", frames),
        tmp_path / "a.csv",
        tmp_path / "b.csv",
    )
    log.write_text("time_s,position_m\n" + "".join(f"{s},{10 + 0.3 * s:.1f}\n" for s in range(6)))
    roof_mm = kit.height_mm(face.roof[kit.UNSEEN_PLACE - 300 + 320 + 240])
    tape.write_text(f"position_m,roof_mm\n11.2,{roof_mm:.0f}\n")
    kit.check_with_datum(released, 0)
    seamwatch("site", "trial", released.root, video, "--plc", log, "--survey", tape)
    with kit.Tool(released.root) as tool, tablets(browser, tool.url, tool.key) as (tablet,):
        tablet.page.goto(f"{tool.url}/#review")
        tablet.tap("records.trial")
        tablet.tap("records.compare")
        cells = tablet.page.locator("#records tr", has_text="tape").locator("td")
        expect(cells).to_have_count(3)
        errors = [float(text.split()[0]) for text in cells.all_inner_texts()[1:]]
    assert errors == pytest.approx([1000, 0], abs=20)
