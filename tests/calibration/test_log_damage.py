"""A fault in the recordings loses only what it touches, and the report names the loss."""

import gzip
import json
import random
import time
import tracemalloc
import zlib
from contextlib import closing
from itertools import accumulate

import numpy as np
import pytest

from calibration import kit
from calibration.decision_logs import (
    LINE_S,
    MEMBER_LINES,
    MIDNIGHT_S,
    START_S,
    make_lines,
    pack_members,
    write_log_file,
)
from seamwatch.images import encode
from seamwatch.recorder.thumbnails import SIGNATURE, Header, read_thumbnails
from seamwatch_calibration.reporting.daemon_record import daemon_record
from seamwatch_calibration.reporting.decision_log import gzip_members
from seamwatch_calibration.reporting.decision_log import rows as log_rows
from seamwatch_calibration.reporting.findings import Findings
from seamwatch_calibration.reporting.page import as_html
from seamwatch_calibration.site.texts import Refusal
from support import seamwatch, wait_for

LINES = make_lines(12)
MEMBERS = pack_members(LINES)
FILE_NAME = "000001-00001.jsonl.gz"


@pytest.fixture(autouse=True)
def use_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def write_three_files(site, members):
    for sequence in range(3):
        write_log_file(site.root, b"".join(members[4 * sequence :][:4]), sequence + 1)


def flip_bit(content, bit_index):
    flipped = bytearray(content)
    flipped[bit_index // 8] ^= 1 << bit_index % 8
    return bytes(flipped)


def check_record(site, lost_indices):
    """Asserts the roof, or no record, in the middle of each line's interval."""
    record = daemon_record(site)
    rows, figures = record.rows, Findings(record).figures
    times = MIDNIGHT_S + START_S + LINE_S * (np.arange(len(LINES)) + 0.5)
    sampled = rows[rows["time"].searchsorted(times) - 1]
    is_recorded = ~np.isin(np.arange(len(LINES)), lost_indices)
    # A run ends at the time of its last line, unless a loss shows that it went on.
    is_recorded[-1] = False
    roofs = np.array([line["roof_mm"] for line in LINES], float)
    np.testing.assert_array_equal(sampled["reason"] >= 0, is_recorded)
    np.testing.assert_array_equal(sampled["roof"], np.where(is_recorded, roofs, np.nan))
    assert figures["recorded_s"] == pytest.approx(LINE_S * is_recorded.sum())
    expected_fraction = np.isfinite(roofs[is_recorded]).mean()
    assert figures["available_by_time"]["roof"] == pytest.approx(expected_fraction, abs=1e-4)
    assert len(figures["warnings"]) == len(figures["log_losses"])
    return figures["log_losses"]


def test_any_flipped_bit_loses_its_member_only_and_is_named(site):
    rng = random.Random(22)
    for _ in range(60):
        index = rng.randrange(len(MEMBERS))
        bit_count = 8 * len(MEMBERS[index])
        # The gzip header and trailer are small, so they get a draw of their own.
        bit_index = rng.choice([rng.randrange(bit_count), rng.randrange(-64, 80) % bit_count])
        members = MEMBERS.copy()
        members[index] = flip_bit(members[index], bit_index)
        write_three_files(site, members)
        try:
            zlib.decompress(members[index], zlib.MAX_WBITS | 16)
        except zlib.error:
            (loss,) = check_record(site, range(index * MEMBER_LINES, (index + 1) * MEMBER_LINES))
            assert loss["file"] == f"000001-{index // 4 + 1:05}.jsonl.gz"
            assert loss["damaged_bytes"] == len(members[index])
            assert loss["damaged_lines"] == pytest.approx(MEMBER_LINES, rel=0.15)
            assert loss["seconds"] == (None if index in (0, 11) else 10)
        else:
            assert check_record(site, []) == []


def test_a_zeroed_sector_and_a_tear_lose_only_their_members(site):
    ends = list(accumulate(map(len, MEMBERS)))
    content = bytearray(b"".join(MEMBERS))
    del content[ends[8] - 300 : ends[8]]
    content[ends[2] - 256 : ends[2] + 256] = bytes(512)
    write_log_file(site.root, content)
    losses = check_record(site, [*range(200, 400), *range(800, 900)])
    assert [(loss["start"], loss["end"], loss["damaged_lines"]) for loss in losses] == [
        ("2027-02-01 00:10:20", "2027-02-01 00:10:40", 200),
        ("2027-02-01 00:11:20", "2027-02-01 00:11:30", 100),
    ]


def test_worker_processes_give_the_same_record(site, monkeypatch):
    monkeypatch.setattr(log_rows, "_MIN_PARALLEL_BYTES", 0)
    write_three_files(site, [*MEMBERS[:5], MEMBERS[5][9:], *MEMBERS[6:]])
    (loss,) = check_record(site, range(500, 600))
    assert loss["file"] == "000001-00002.jsonl.gz"


def test_a_file_or_a_run_with_no_intact_member_is_named(site):
    write_log_file(site.root, bytes(999), boot=2)
    with pytest.raises(Refusal, match=r"000002-00001\.jsonl\.gz: is damaged"):
        daemon_record(site)
    write_three_files(site, [*MEMBERS[:4], *[bytes(700)] * 4, *MEMBERS[8:]])
    losses = check_record(site, range(400, 800))
    assert [(loss["file"], loss["seconds"], loss["damaged_bytes"]) for loss in losses] == [
        ("000001-00002.jsonl.gz", 40, 2800),
        ("000002-00001.jsonl.gz", None, 999),
    ]


def test_only_losses_in_the_requested_span_are_named(site):
    write_three_files(site, [*MEMBERS[:4], MEMBERS[4][:-1], *MEMBERS[5:]])
    start_s = MIDNIGHT_S + START_S
    for since_s, until_s, loss_count in (0, 39, 0), (0, 45, 1), (45, 60, 1), (51, 60, 0):
        record = daemon_record(site, start_s + since_s, start_s + until_s)
        assert len(record.facts["log_losses"]) == loss_count
    with pytest.raises(Refusal, match=r"00002\.jsonl\.gz: damage lost"):
        daemon_record(site, start_s + 42, start_s + 48)


@pytest.mark.parametrize(
    "change",
    [
        {"roof_mm": "n/a"},
        {"roof_mm": 380073},
        {"shearer_cm": -1e30},
        {"reason": "dusk"},
        {"time_s": None},
        {"time_s": 0},
        {"time_s": START_S - 30},
        {"time_s": START_S + 150},
        {"time_s": 1e9},
        {"time_s": 1e300},
        {"clock_offset_s": 0, "clock_synchronised": True},
        {"clock_offset_s": MIDNIGHT_S + 3600, "clock_synchronised": True},
        {"clock_offset_s": 1e18},
        b'{"time_s":650,"reason":"none","roof_mm":18',
        b'{"reason":"none"}',
        b'{"reason":"\xff"}',
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_bad_line_is_counted_and_loses_only_itself(site, change):
    for index in (0, 1, 399, 400, 650, 1100, 1198, 1199):
        lines = LINES.copy()
        lines[index] = change if isinstance(change, bytes) else lines[index] | change
        write_three_files(site, pack_members(lines))
        (loss,) = check_record(site, [index])
        assert (loss["bad_lines"], loss["damaged_bytes"]) == (1, 0)


@pytest.mark.parametrize(("index", "error_s"), [(399, 5), (400, -5), (650, 3), (650, -3)])
def test_a_slightly_wrong_time_loses_only_its_line(site, index, error_s):
    lines = LINES.copy()
    lines[index] = lines[index] | {"time_s": lines[index]["time_s"] + error_s}
    write_three_files(site, pack_members(lines))
    assert len(check_record(site, [index])) == 1


def test_a_deeply_nested_line_is_a_bad_line(site):
    lines = [*LINES[:650], b'{"a":' + b"[" * 200_000, *LINES[651:]]
    write_log_file(site.root, b"".join(pack_members(lines)))
    assert len(check_record(site, [650])) == 1


def test_many_bad_lines_are_all_counted_in_a_few_warnings(site):
    lost_indices = range(5, 1200, 10)
    lines = [b"?" if index in lost_indices else line for index, line in enumerate(LINES)]
    write_log_file(site.root, b"".join(pack_members(lines)))
    losses = check_record(site, lost_indices)
    assert [loss["bad_lines"] for loss in losses] == [1, 1, 1, 1, 116]
    assert sum(loss["seconds"] for loss in losses) == pytest.approx(12)


@pytest.mark.parametrize(("member_count", "was_synchronised"), [(1, False), (6, True)])
def test_a_clock_that_was_set_is_no_bad_line(site, member_count, was_synchronised):
    lines = LINES.copy()
    for index in range(0, member_count * MEMBER_LINES, MEMBER_LINES):
        lines[index] = lines[index] | {"clock_offset_s": 0, "clock_synchronised": was_synchronised}
    write_three_files(site, pack_members(lines))
    record = daemon_record(site)
    assert [phrase.key for phrase in record.warnings] == ["basis.clock_set"]
    assert record.rows["time"][0] == MIDNIGHT_S + START_S


def test_a_legacy_line_without_a_frame_is_no_loss(site):
    lines = [{"format": 1, "begun": "2027-02-01T00:10:00+00:00"}]
    lines += [{"captured_s": None, "age_ms": None, "reason": "starting"}]
    lines += [{"captured_s": s, "age_ms": 20, "reason": "dust"} for s in (5, 65, 66, 67, 68)]
    write_log_file(site.root, b"".join(pack_members(lines)))
    figures = Findings(daemon_record(site)).figures
    assert (figures["start"], figures["recorded_s"]) == ("2027-02-01 00:10:00", 63)
    assert figures["log_losses"] == []


def test_a_gzip_bomb_takes_bounded_memory_and_spares_the_other_members(site, monkeypatch):
    monkeypatch.setattr(gzip_members, "MAX_MEMBER_BYTES", 2**20)
    bomb = gzip.compress(bytes(32 * 2**20), 1, mtime=0)
    write_log_file(site.root, b"".join([*MEMBERS[:5], bomb, *MEMBERS[6:]]))
    tracemalloc.start()
    try:
        (loss,) = check_record(site, range(500, 600))
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()
    assert loss["damaged_bytes"] == len(bomb)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILE_LINES", 350), ("MAX_FILE_BYTES", 27_000)])
def test_the_rest_of_a_file_past_its_limit_is_named_as_lost(site, monkeypatch, limit, value):
    monkeypatch.setattr(gzip_members, limit, value)
    write_log_file(site.root, b"".join(MEMBERS))
    (loss,) = check_record(site, range(300, 1200))
    assert loss["start"] == "2027-02-01 00:10:30"


def test_the_command_the_page_and_review_name_the_loss(site):
    english = (
        f"Decision log {FILE_NAME}: damage lost about 100 lines. "
        "10.0 s from 2027-02-01 00:10:30 to 2027-02-01 00:10:40 count as not recorded."
    )
    chinese = (
        f"判读日志 {FILE_NAME}：因损坏丢失约 100 行。"
        "2027-02-01 00:10:30 至 2027-02-01 00:10:40 之间有 10.0 秒计为无记录。"
    )
    write_log_file(site.root, b"".join([*MEMBERS[:3], flip_bit(MEMBERS[3], 999), *MEMBERS[4:]]))
    process = seamwatch("site", "report", site.root, "--language", "zh", "--json")
    assert chinese in process.stderr
    assert chinese in (site.root / "reports/shift.html").read_text()
    figures = json.loads(process.stdout)
    assert (figures["unrecorded_s"], figures["warnings"]) == (10, [english])
    with kit.Tool(site.root) as tool, closing(tool.client()) as client:
        client.post("/api/records/shift/open").raise_for_status()
        assert wait_for(lambda: client.get("/api/records").json()["opened"])["warnings"] == [
            english
        ]
        state = client.get("/api/records", headers={"Accept-Language": "zh"}).json()
        assert state["opened"]["warnings"] == [chinese]


JPEG = encode(np.random.default_rng(0).integers(256, size=(24, 32), dtype=np.uint8), ".jpg", 65)
THUMBNAILS = [
    Header(START_S + 5 * index, 5000 + 500 * index, 0, 1, 0, 1, False, 640, 480, 1).packed(JPEG)
    for index in range(5)
]


def test_a_flipped_bit_in_a_thumbnail_header_spares_the_other_thumbnails(tmp_path):
    path, header_bytes = tmp_path / "a.thumbnails", len(THUMBNAILS[2]) - len(JPEG)
    for bit_index in range(8 * (header_bytes + 3)):
        damaged, offsets = flip_bit(THUMBNAILS[2], bit_index), []
        path.write_bytes(b"".join([SIGNATURE, *THUMBNAILS[:2], damaged, *THUMBNAILS[3:]]))
        records = list(read_thumbnails(path, offsets.append))
        assert len(records) + len(offsets) == 5
        packed = [record.header.packed(record.jpeg()) for record in records]
        assert packed[:2] + packed[-2:] == THUMBNAILS[:2] + THUMBNAILS[3:]
        assert all(abs(record.header.width - 640) < 64 for record in records)


def test_a_report_names_damaged_thumbnails_and_keeps_the_others(site):
    write_log_file(site.root, b"".join(MEMBERS))
    late = Header(START_S + 99, 0, 0, 1, 0, 1, False, 640, 480, 1).packed(JPEG)
    path = site.root / "recordings/thumbnails/000001-00002.thumbnails"
    path.parent.mkdir()
    path.write_bytes(b"".join([bytes(512), THUMBNAILS[1], late, *THUMBNAILS[2:]]))
    record = daemon_record(site)
    assert [item.header.shearer_mm for item in record.thumbnails] == [5500, 6000, 6500, 7000]
    assert record.facts["damaged_thumbnail_files"] == [path.name]
    assert path.name in as_html(Findings(record), "en")
