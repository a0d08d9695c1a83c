"""Oversized or wild input is refused in one line that names the limit, or takes bounded work."""

import base64
import json
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from calibration.decision_logs import make_lines, pack_members, write_log_file
from seamwatch import clips, files
from seamwatch.errors import InputError
from seamwatch.images import encode
from seamwatch.logs import table
from seamwatch.logs.plc_log import read_plc_log
from seamwatch_calibration.reporting.daemon_record import daemon_record, with_log
from seamwatch_calibration.reporting.findings import Findings
from seamwatch_calibration.reporting.tape import read_tape
from seamwatch_calibration.reporting.trial.alignment import MotionTrace, align
from seamwatch_calibration.reporting.trial.judging import Span, divide
from seamwatch_calibration.reporting.trial.sources import Source
from seamwatch_calibration.site.frames import list_frames
from seamwatch_calibration.site.label.collecting import add_file, add_path
from seamwatch_calibration.site.release.restoring import restore
from seamwatch_calibration.web.errors import explain
from support import refusal

MANY_VALUES = b"[" + b"{}," * files.MAX_JSON_VALUES + b"{}]"


@contextmanager
def assert_peak_memory(max_mb):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < max_mb * 2**20
    finally:
        tracemalloc.stop()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_plc_log(path, first_row="", last_row=""):
    """The travel of `make_lines`, with a cut at 1100 mm."""
    rows = (f"2027-02-01T00:10:{second:02}Z,{5 + second / 10:.1f},1100\n" for second in range(60))
    path.write_text("time,position_m,roof_cut_mm\n" + first_row + "".join(rows) + last_row)
    return path


def test_a_row_dated_1970_is_refused_by_its_line(site, tmp_path):
    path = write_plc_log(tmp_path / "log.csv", "1970-01-01T00:00:00Z,5,1100\n")
    assert refusal("site", "trial", site.root, tmp_path, "--plc", path).endswith(
        "log.csv: line 2 makes the log span over 366 days. Correct its time, or delete the row."
    )


@pytest.mark.parametrize(
    ("last_row", "expected"),
    [
        ("2099-01-01T00:00:00Z,11,1100", "line 62 makes the log span over 366 days"),
        ("2027-02-01T00:11:00Z,4294967295,1100", "line 62: '4294967295' .* limit of ±10,000\\."),
        ("2027-02-01T00:11:00Z,11,-3.4e38", 'line 62: .* "roof_cut_mm" is beyond the limit'),
        (f"2027-02-01{' ' * 300}00:11,11,1100", "line 62 has a cell of over 200 characters"),
    ],
    ids=["date", "position", "height", "cell"],
)
def test_a_wild_cell_is_refused_by_its_line(tmp_path, last_row, expected):
    with pytest.raises(InputError, match=expected):
        read_plc_log(write_plc_log(tmp_path / "log.csv", last_row=last_row))


def test_a_row_months_early_changes_neither_the_volumes_nor_the_memory(site, tmp_path):
    write_log_file(site.root, b"".join(pack_members(make_lines(1))))
    path = write_plc_log(tmp_path / "log.csv", "2026-03-01T00:00:00Z,5,1100\n")
    record = daemon_record(site)
    with assert_peak_memory(5):
        figures = Findings(with_log(record, path, (), None)).figures
    assert figures["stone_m3"] == pytest.approx(1.0 * 0.1 * 0.8, abs=0.001)


def test_a_trial_takes_no_memory_for_time_without_rows_or_footage(tmp_path):
    log = read_plc_log(write_plc_log(tmp_path / "log.csv", "2026-03-01T00:00:00Z,5,1100\n"))
    source = Source(Path("a.mp4"), 10, 60, None)
    with assert_peak_memory(50):
        (placed,) = align([MotionTrace(np.empty((0, 2)), 60, None)], log, log.end_s - 59)
        stretches = divide([Span(source, -1e9, -1e9 + 30), Span(source, -100, -40)], log, 40)
    assert placed.start_s == log.end_s - 59
    assert [stretch.start_s for stretch in stretches] == [-1e9, -100, -60]


def test_sampled_times_stand_for_every_grid_point(tmp_path):
    (path := tmp_path / "log.csv").write_text("time_s,position_m\n0,1\n1,2\n2,2\n3,2\n4,3\n")
    times, weights = read_plc_log(path).sample_times(0.5, 3.6, 0.25)
    assert times.tolist() == [0.5, 0.75, 1.375, 2.375, 3, 3.25, 3.5]
    assert weights.tolist() == [1, 1, 4, 4, 1, 1, 1]


@pytest.mark.parametrize("start", [b"", b"time_s,position_m,roof_mm\n0,1,2\n"])
@pytest.mark.parametrize("read", [read_plc_log, lambda path: read_tape(path, (), None, None)])
def test_a_3_gb_line_is_refused(tmp_path, start, read):
    with (path := tmp_path / "a.csv").open("wb") as file:
        file.write(start)
        file.truncate(3 * 2**30)
    expected = r"a\.csv: line [13] has over 50,000 characters\. Export"
    with assert_peak_memory(2), pytest.raises(InputError, match=expected):
        read(path)
    path.unlink()


@pytest.mark.parametrize("limit", ["MAX_FILE_CHARACTERS", "_MAX_LINES"])
def test_empty_lines_count_towards_the_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(table, limit, 5000)
    with pytest.raises(InputError, match=r"has over .*5,000 .* Export a shorter time"):
        read_plc_log(write_plc_log(tmp_path / "log.csv", last_row="\n" * 5000))


def test_a_clip_index_with_too_many_entries_is_refused_in_both_languages(site, tmp_path):
    path = write_zip(tmp_path / "upload.zip", {"clip.json": b'{"frames":%b}' % MANY_VALUES})
    with assert_peak_memory(10), pytest.raises(InputError) as raised:
        add_file(site, path, "a.zip")
    assert str(raised.value).startswith("a.zip: holds over 500,000 JSON values. Check")
    assert explain(raised.value, "en") == str(raised.value)
    assert explain(raised.value, "zh").startswith("a.zip：含有超过 500,000 个 JSON 值")


def test_a_clip_with_a_wild_time_or_an_oversized_member_is_refused(tmp_path, monkeypatch):
    frames = [{"captured_s": 5}, {"captured_s": 1e9}]
    index = json.dumps({"boot": 1, "sequence": 1, "trigger": "fault", "frames": frames})
    with pytest.raises(InputError, match=r"a\.zip: .* span over 3600 s"):
        clips.read_clip(write_zip(tmp_path / "a.zip", {"clip.json": index}))
    monkeypatch.setattr(clips, "MAX_MEMBER_MEGABYTES", 1)
    with pytest.raises(InputError, match=r"a\.zip: holds over 1 MB in one file"):
        clips.read_clip(write_zip(tmp_path / "a.zip", {"clip.json": index + " " * 2**20}))


def test_an_oversized_zip_directory_is_refused_before_it_is_parsed(site, tmp_path):
    path = write_zip(tmp_path / "a.zip", {f"{index:060000}": "" for index in range(80)})
    members = {"seamwatch-site.json": "{}", "check/a.model": path.read_bytes()}
    outer_path = write_zip(tmp_path / "b.zip", members)
    for read in (
        lambda: clips.read_clip(path),
        lambda: restore(site, path, "a.zip", same_camera=True),
        lambda: restore(site, outer_path, "a.zip", same_camera=True),
    ):
        expected = r"a\.zip: holds over 4 MB of zip directory"
        with assert_peak_memory(2), pytest.raises(InputError, match=expected):
            read()


@pytest.mark.parametrize(
    ("content", "expected"),
    [(MANY_VALUES, "500,000 JSON values"), (b" " * (2**24 + 1), "16 MB in one file")],
    ids=["values", "bytes"],
)
def test_a_backup_with_an_oversized_json_file_is_refused(site, tmp_path, content, expected):
    path = write_zip(tmp_path / "a.zip", {"seamwatch-site.json": "{}", "check/check.json": content})
    with assert_peak_memory(5), pytest.raises(InputError, match=f"a.zip: holds over {expected}"):
        restore(site, path, "a.zip", same_camera=True)


def test_a_labelme_file_is_limited_by_its_points_and_not_by_its_picture(site, tmp_path):
    picture = np.random.default_rng(0).integers(256, size=(60, 80), dtype=np.uint8)
    # Bytes after a PNG's end stand in for a large photograph.
    embedded = base64.b64encode(encode(picture) + bytes(27 * 10**6)).decode()
    shape = {"label": "coal", "points": [[0, 0], [79, 29]], "shape_type": "rectangle"}
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"shapes": [{**shape, "points": [[1, 1]] * 200_000}]}))
    with pytest.raises(InputError, match=r"a\.json: holds over 500,000 JSON values"):
        list(add_path(site, path))
    path.write_text(json.dumps({"shapes": [{**shape, "points": [[1, 1]] * 5001}]}))
    with pytest.raises(InputError, match=r"a\.json: shapes #1 points has over 5,000 items"):
        list(add_path(site, path))
    assert not list_frames(site)
    path.write_text(json.dumps({"shapes": [shape], "imageData": embedded}))
    (frame,) = add_file(site, path, path.name)
    assert np.array_equal(frame.image(), picture)
    assert np.count_nonzero(frame.mask()) == 80 * 30
