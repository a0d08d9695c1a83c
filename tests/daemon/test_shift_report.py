"""`site report`, from the daemon's own log."""

import json
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from calibration.decision_logs import pack_members
from seamwatch_bridge.codes import Reason, Valid
from support import json_lines, refusal, seamwatch

MIDNIGHT_S = datetime(2027, 2, 1, tzinfo=UTC).timestamp()


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def test_availability_is_what_a_modbus_client_saw(site):
    site.configure(bench=None, face={"camera_offset_cm": 0})
    site.haul(30)
    site.start().until_right()
    time.sleep(1 - time.time() % 1)
    polls = []

    def poll(seconds):
        polls.extend((time.time(), Valid.ROOF in told.valid) for told in site.watch(seconds))

    poll(4)
    site.camera("mute")
    poll(3)
    site.camera("hauling")
    while not all(valid for _, valid in polls[-100:]):
        poll(1)
        assert len(polls) < 5000
    site.stop()
    times, valid = np.array(polls).T
    since, until = (datetime.fromtimestamp(at, UTC).isoformat() for at in times[[0, -1]])
    (figures,) = json_lines("site", "report", site.folder, "--since", since, "--until", until)
    # The client knows nothing of an interval in which the bit changed or its own polling paused.
    intervals_s = np.diff(times)
    is_known = (valid[1:] == valid[:-1]) & (intervals_s < 0.2)
    minimum, unknown = np.average([is_known * valid[1:], ~is_known], axis=1, weights=intervals_s)
    assert 0.1 < minimum <= minimum + unknown < 0.9
    assert minimum - 0.01 <= figures["available_by_time"]["roof"] <= minimum + unknown + 0.01
    assert figures["blind_spells"][0]["seconds"] > 2
    assert 'data-pass="' in (site.folder / "reports/shift.html").read_text()
    (clip, *_) = json_lines("site", "clips", site.folder)
    assert (clip["trigger"], Reason[clip["reason"].upper()] >= 40) == ("fault", True)
    assert clip["position_m"] == pytest.approx(30.3, abs=0.4)


def write_log(root, run, seconds, blind=(), offset_s=MIDNIGHT_S, synchronised=True):
    """A run that begins 100 s after the computer. With no offset, as 0.3.0 and older wrote it."""
    (root / "recordings/log").mkdir(parents=True, exist_ok=True)
    (root / "seamwatch.toml").write_text('[camera]\nsource = "picamera:0"\n')
    lines = [{"format": 1, "begun": "2027-02-01T00:01:40+00:00"}]
    for tenth in range(10 * seconds + 1):
        time_s, sees = 100 + tenth / 10, tenth // 10 not in blind
        line = {"reason": "none" if sees else "dust", "roof_mm": 1800 if sees else None}
        if offset_s is None:
            line |= {"captured_s": time_s - 0.02, "age_ms": 20}
        else:
            line |= {"time_s": time_s, "shearer_cm": 500 + tenth}
            line |= {"clock_offset_s": offset_s, "clock_synchronised": synchronised}
        lines.append(line)
    path = root / f"recordings/log/{run:06}-00001.jsonl.gz"
    path.write_bytes(b"".join(pack_members(lines)))
    return path


def test_a_span_is_cut_out_and_a_stopped_daemon_is_not_counted(tmp_path):
    write_log(tmp_path, 1, 100, blind=range(60, 80))
    write_log(tmp_path, 2, 100, offset_s=MIDNIGHT_S + 1000)
    span = "--since", "2027-02-01 00:02:30", "--until", "2027-02-01 00:18:50"
    (figures,) = json_lines("site", "report", tmp_path, *span)
    assert figures["seconds_by_reason"] == {"none": 60, "dust": 20}
    assert (figures["available_by_time"]["roof"], figures["unrecorded_s"]) == (0.75, 900)
    assert figures["blind_spells"] == [
        {"start": "2027-02-01 00:02:40", "seconds": 20, "reason": "dust"}
    ]
    assert (figures["clock_trusted"], figures["warnings"]) == (True, [])
    assert "2027-02-01 00:01:40" in refusal("site", "report", tmp_path, "--since", "2027-03-01")


def test_a_clock_that_cannot_be_trusted_is_named(tmp_path):
    write_log(tmp_path, 1, 50, synchronised=False)
    write_log(tmp_path, 2, 50, offset_s=MIDNIGHT_S - 3600, synchronised=False)
    done = seamwatch("site", "report", tmp_path, "--json")
    assert json.loads(done.stdout)["clock_trusted"] is False
    assert json.loads(done.stdout)["recorded_s"] == 100
    for words in ("no battery clock", "went back"):
        assert words in done.stderr
        assert words in (tmp_path / "reports/shift.html").read_text()


def test_an_older_log_and_a_torn_one_are_read(tmp_path):
    write_log(tmp_path, 1, 100, blind=range(10, 35), offset_s=None)
    (figures,) = json_lines("site", "report", tmp_path)
    assert (figures["available_by_time"]["roof"], figures["start"]) == (0.75, "2027-02-01 00:01:40")
    torn = write_log(tmp_path, 2, 1000, offset_s=MIDNIGHT_S + 500)
    torn.write_bytes(torn.read_bytes()[: torn.stat().st_size // 2])
    (figures,) = json_lines("site", "report", tmp_path)
    assert figures["recorded_s"] == pytest.approx(600, abs=50)
    assert [(loss["file"], loss["end"]) for loss in figures["log_losses"]] == [(torn.name, None)]
