import json
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

from daemon.rig import GEOMETRY, HEIGHTS, read_log
from seamwatch.clips import read_clip
from seamwatch.config.schema import Recorder as Settings
from seamwatch.deciding.judge import Verdict
from seamwatch.errors import InputError
from seamwatch.geometry import CameraSignature
from seamwatch.images import read_grey
from seamwatch.recorder import recorder as recording
from seamwatch.recorder.decision_log import DecisionLog
from seamwatch.recorder.store import Store, list_clips, list_logs, list_thumbnails
from seamwatch.recorder.thumbnails import read_thumbnails
from seamwatch.vision.reading import Reading, View
from seamwatch_bridge.codes import Material, Reason, State
from seamwatch_bridge.decision import Decision
from seamwatch_bridge.plc_inputs import PlcInputs
from seamwatch_bridge.settings import Rules
from seamwatch_bridge.validity import judge
from support import json_lines, wait_for


def test_replay_of_a_clip_agrees_with_the_log(site):
    site.configure(
        geometry={**GEOMETRY, "mount": "arm"},
        camera={"source": "picamera:0", "fps": 15},
        recorder={"before_s": 1.5, "after_s": 0.5},
    )
    site.start().until(lambda told: told.frames)
    recordings, beats = site.folder / "recordings", iter(range(60_000))
    with site.plc() as plc:

        def scan(request):
            plc.write(100, [next(beats), 0, 0, 700, request])
            return plc.status()

        since = wait_for(lambda: HEIGHTS in (told := scan(0)).valid and told).frames
        wait_for(lambda: scan(0).frames > since + 35)
        wait_for(lambda: scan(1) and list_clips(recordings))
    site.stop()

    (path,) = list_clips(recordings)
    clip, log = read_clip(path), {line["captured_s"]: line for line in read_log(recordings)}
    assert path.name.endswith("-request.zip")
    logged = [log[round(frame.captured_s, 3)] for frame in clip.index.frames]
    assert {line["model_id"] for line in logged} == {clip.index.model_id}
    replayed = json_lines("replay", "--config", site.config, path)
    compared = 0
    for then, now in zip(logged, replayed, strict=True):
        for name in ("roof", "floor"):
            if None not in (then[f"{name}_mm"], now[f"{name}_mm"]):
                assert now[f"{name}_px"] == pytest.approx(then[f"{name}_px"], abs=2)
                assert now[f"{name}_mm"] == pytest.approx(then[f"{name}_mm"], abs=11)
                compared += 1
    assert compared > len(logged)


class Shift:
    """A recorder that is given ten frames a second, on a clock of its own."""

    def __init__(self, folder, side=48, **settings):
        self.folder, self.now, self.frame = folder, 100.0, 0
        self.image = np.full((side, side), 90, np.uint8)
        self.recorder = recording.Recorder(Settings(folder=folder, **settings))

    def run(self, seconds, state=State.SEEING, reason=Reason.NONE, request=False):
        signature = CameraSignature(source="camera", size=self.image.shape)
        for index in range(round(seconds * 10)):
            self.now, self.frame = round(self.now + 0.1, 1), self.frame + 1
            decision = Decision(state, reason, self.frame, self.now, material=Material.COAL)
            told = judge(decision, Rules(bench=True), self.now, PlcInputs(), PlcInputs())
            verdict = Verdict(decision, self.image, signature, View(), Reading())
            self.recorder.add(decision, verdict, told, PlcInputs(), Rules(), self.now)
            self.recorder.watch(told, self.now, None, requested=request and index == 0)
        return self

    def clips(self, count, last=False):
        wait_for(lambda: self.recorder.health()["clips"] >= count)
        if last:
            self.recorder.close(30)
        indexes = [read_clip(path).index for path in list_clips(self.folder)]
        return [(c.trigger, c.frames[0].captured_s, c.frames[-1].captured_s) for c in indexes]


def about(trigger, first_s, last_s):
    return trigger, pytest.approx(first_s, abs=0.11), pytest.approx(last_s, abs=0.11)


def test_clips_surround_events_and_a_returning_doubt_waits_its_turn(tmp_path):
    shift = Shift(tmp_path, quiet_s=60).run(10)
    shift.run(1, State.BLIND, Reason.DUST).run(9).clips(1)
    shift.run(1, State.BLIND, Reason.GLARE).run(9)
    shift.run(20, State.FAULT, Reason.CAMERA_MOVED).clips(2)
    shift.run(30, request=True).clips(3)
    assert shift.run(3, State.BLIND, Reason.DUST).clips(4, last=True) == [
        about("doubt", 105.1, 112.1),
        about("fault", 125.1, 132.1),
        about("request", 145.1, 152.1),
        about("doubt", 175.1, 182.1),
    ]
    assert [line["frame"] for line in read_log(tmp_path)] == list(range(1, shift.frame + 1))


def test_large_frames_shorten_a_clip_but_keep_its_event(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_FOOTAGE_BYTES", 12 * 48 * 48)
    ((_, first_s, last_s),) = Shift(tmp_path).run(10).run(5, request=True).clips(1, last=True)
    assert first_s < 110 < 110.2 < last_s < first_s + 1.2


def fill(store, *triggers):
    for trigger in triggers:
        store.save_clip(f"{store.boot:06}-{store.next_sequence():05}-{trigger}.zip", bytes(300_000))


def kept(folder):
    return [path.stem.lstrip("0") for path in list_clips(folder)]


@pytest.mark.parametrize("limit", ["cap", "disk"])
def test_the_oldest_unflagged_clip_goes_first_and_then_the_oldest_flagged(
    tmp_path, monkeypatch, limit
):
    def small_disk(folder):
        return SimpleNamespace(free=2e6 - sum(p.stat().st_size for p in folder.rglob("*.zip")))

    if limit == "disk":
        monkeypatch.setattr(shutil, "disk_usage", small_disk)
    settings = Settings(folder=tmp_path, **{"clips_mb" if limit == "cap" else "keep_free_mb": 1})
    store = Store(settings)
    (tmp_path / "clips/notes.txt").write_text("not ours")
    fill(store, "request", "doubt", "fault", "request")
    assert kept(tmp_path) == ["1-00001-request", "1-00003-fault", "1-00004-request"]
    with pytest.raises(InputError, match="another daemon"):
        Store(settings)
    store.close()
    fill(store := Store(settings), "request", "doubt")
    assert kept(tmp_path) == ["1-00004-request", "2-00001-request", "2-00002-doubt"]
    assert (tmp_path / "clips/notes.txt").exists()
    store.close()


def test_a_passing_error_leaves_no_lock_and_no_problem(tmp_path):
    # A directory with a draft's name cannot be unlinked, which fails after the lock is taken.
    (obstacle := tmp_path / "clips/.draft.part").mkdir(parents=True)
    shift = Shift(tmp_path, after_s=0).run(1).run(0.1, request=True)
    wait_for(lambda: shift.recorder.health()["lost"])
    assert "Is a directory" in shift.recorder.health()["problem"]
    obstacle.rmdir()
    assert shift.run(11).clips(1, last=True) == [about("request", 100.1, 101.1)]
    assert shift.recorder.health()["problem"] is None
    assert list(read_log(tmp_path))[-1]["frame"] == shift.frame


def test_the_log_keeps_to_its_cap_and_a_torn_file_still_reads(tmp_path):
    store, noise = Store(Settings(folder=tmp_path, log_mb=0.1)), np.random.default_rng(0)
    for frame in range(101):
        store.append_log([{"frame": frame, "noise": noise.bytes(3000).hex()}], "")
        assert sum(path.stat().st_size for path in list_logs(tmp_path)) <= 100_000
    store.close()
    newest = list_logs(tmp_path)[-1]
    newest.write_bytes(newest.read_bytes()[:-2000])
    frames = [line["frame"] for line in read_log(tmp_path)]
    assert len(frames) > 20 and frames == list(range(frames[0], 100))


def test_a_clip_opens_unzipped_and_a_newer_one_is_refused(tmp_path):
    Shift(tmp_path, after_s=0).run(1).run(0.1, request=True).clips(1, last=True)
    with zipfile.ZipFile(list_clips(tmp_path)[0]) as archive:
        archive.extractall(folder := tmp_path / "unzipped")
    assert len(list(read_clip(folder).images())) == 11
    # The least that a clip of format 1 holds, which every later release must still open.
    first = {
        "format": 1,
        "boot": 1,
        "sequence": 1,
        "trigger": "fault",
        "frames": [{"captured_s": 1}],
    }
    (folder / "clip.json").write_text(json.dumps(first))
    assert len(list(read_clip(folder).images())) == 1
    (folder / "clip.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="Upgrade seamwatch"):
        read_clip(folder)


def test_nothing_is_deleted_unless_that_frees_enough_and_then_it_is_logged(
    tmp_path, monkeypatch, caplog
):
    store = Store(Settings(folder=tmp_path, keep_free_mb=1))
    fill(store, "request", "doubt")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(InputError, match="something else has filled the disk"):
        store.append_log([{}], "")
    assert kept(tmp_path) == ["1-00001-request", "1-00002-doubt"]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=900_000))
    store.append_log([{}], "")
    store.close()
    assert kept(tmp_path) == ["1-00001-request"] and "deleted: 000001-00002-doubt" in caplog.text


def test_the_log_shows_a_lapse_that_a_held_up_loop_did_not_see():
    log, rules = DecisionLog(), Rules(bench=True)
    for now_s in (10, 13):
        decision = Decision(State.SEEING, Reason.NONE, now_s, now_s - 0.1, material=Material.COAL)
        log.decided(
            decision, None, judge(decision, rules, now_s, *[PlcInputs()] * 2), None, rules, now_s
        )
    assert [(line["time_s"], line["material"]) for line in log.lines] == [
        (10, "coal"),
        (10.401, "unknown"),
        (13, "coal"),
    ]
    assert log.lines[1]["reason"] == "stale"


def test_thumbnails_come_every_few_seconds_and_share_the_cap_of_the_clips(tmp_path):
    shift = Shift(tmp_path, side=640)
    for second in range(27):
        shift.run(1, reason=Reason.TOO_UNCERTAIN if second >= 21 else Reason.NONE)
        wait_for(shift.recorder._writer._jobs.empty)
    shift.clips(1, last=True)
    (path,) = list_thumbnails(tmp_path)
    found = list(read_thumbnails(path))
    assert [own.header.time_s for own in found] == pytest.approx(
        [100.1, 105.1, 110.1, 115.1, 120.1, 121.1, 126.1], abs=0.11
    )
    assert [read_grey(own.jpeg()).shape[0] for own in found] == [320] * 5 + [640, 320]
    path.write_bytes(path.read_bytes()[:-10])
    assert len(list(read_thumbnails(path))) == 6

    store = Store(Settings(folder=tmp_path, clips_mb=1))
    for _ in range(40):
        fill(store, "fault")
        store.append_thumbnails(bytes(20_000))
        sizes = [
            sum(own.stat().st_size for own in each(tmp_path))
            for each in (list_clips, list_thumbnails)
        ]
        assert sum(sizes) <= 10**6
    store.close()
    assert sizes[0] == 600_000 and 200_000 <= sizes[1] <= 250_000
