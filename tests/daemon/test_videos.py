"""Video files as recorders and phones write them, and as cards and copies damage them."""

import json

import av
import numpy as np
import pytest

from daemon.rig import GEOMETRY, toml
from daemon.videos import encode_frames, write_video
from seamwatch.cameras.decoding import capture_ffmpeg_log
from seamwatch.cameras.footage import open_footage
from support import json_lines, seamwatch


@pytest.fixture(scope="module")
def images(scene):
    return [frame[100:220, :160] for frame in (*scene.frames, *scene.frames[::-1])]


def lost_frames(path, images):
    """Every other frame must be its own picture, at its own time."""
    stills = list(open_footage(path))
    for still in stills:
        if not still.lost:
            error = still.image.astype(int) - images[round(still.time_s * 10)]
            assert np.abs(error).reshape(15, 8, 20, 8).mean(axis=(1, 3)).max() < 9, still.time_s
    return sorted({*range(len(images))} - {round(s.time_s * 10) for s in stills if not s.lost})


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(
    ("codec", "options"),
    [("h264", {}), ("h264", {"tune": "psnr", "bf": "2", "b_strategy": "0"}), ("hevc", {})],
    ids=["h264", "b-frames", "hevc"],
)
def test_no_damaged_frame_is_given_and_the_rest_are(tmp_path, images, suffix, codec, options):
    path = write_video(tmp_path / f"pass{suffix}", images, codec, **options)
    assert lost_frames(path, images) == []
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for start in rng.integers(len(whole) // 4, len(whole) * 2 // 5, 4):
        path.write_bytes(whole[:start] + bytes(1024) + whole[start + 1024 :])
        lost = lost_frames(path, images)
        assert lost and lost[0] > 4 and lost[-1] < 30


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_missing_frame_spoils_those_that_are_drawn_from_it(tmp_path, images, codec):
    coded = encode_frames(images, codec)
    (path := tmp_path / f"pass.{codec}").write_bytes(b"".join(coded[:13] + coded[14:]))
    lost = [number for number, still in enumerate(open_footage(path)) if still.lost]
    assert lost == list(range(13, 19))


def test_an_sei_message_that_is_too_short_is_no_damage(tmp_path, images):
    sei_unit = b"\0\0\0\1\x06\x2d\x01\x80\x80"  # One byte of a frame packing message.
    coded = [sei_unit + frame for frame in encode_frames(images[:20])]
    (path := tmp_path / "pass.h264").write_bytes(b"".join(coded))
    with capture_ffmpeg_log(av.logging.WARNING) as log, av.open(str(path)) as video:
        list(video.decode())
    assert any(text.startswith("SEI type 45 overread") for *_, text in log)
    assert [still.lost for still in open_footage(path)] == [False] * 20


def test_replay_plays_on_past_damage_and_says_what_it_skipped(tmp_path, scene, model_path):
    path = write_video(tmp_path / "pass.mp4", scene.frames)
    with av.open(str(path)) as video:
        start = [packet.pos for packet in video.demux()][6] + 500
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + bytes(3000) + whole[start + 3000 :])
    done = seamwatch("replay", "--model", model_path, "--json", path)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["frame"] for line in lines if line["reason"] == "bad_frame"] == [6, 7, 8, 9]
    assert "frames 6 to 9 (0.6 s to 0.9 s) are damaged" in done.stderr
    assert lines[7]["roof_px"] is None
    assert lines[19]["roof_px"] == pytest.approx(scene.shots[19].roof, abs=5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_rotation_tag_is_obeyed(tmp_path, images, turns, mirrored):
    def tag(_, stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    path = write_video(tmp_path / "turned.mp4", images[:2], prepare=tag)
    upright = np.rot90(images[0], turns)[:, :: -1 if mirrored else 1]
    assert np.abs(next(iter(open_footage(path))).image.astype(int) - upright).mean() < 3


def test_a_longer_sound_track_is_no_damage(tmp_path, images):
    def add_sound(video, stream):
        sound = video.add_stream("pcm_s16le", 8000, layout="mono")
        for second in range(7):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 8000 * second
            video.mux(sound.encode(frame))

    assert lost_frames(write_video(tmp_path / "pass.mkv", images, prepare=add_sound), images) == []


def test_a_change_of_size_is_seen_and_nothing_is_stretched(tmp_path, scene, model_path):
    coded = encode_frames(scene.frames[:10]) + encode_frames(scene.frames[10:, 60:420])
    (path := tmp_path / "pass.h264").write_bytes(b"".join(coded))
    camera = {"source": "picamera:0", "size": [640, 480]}
    (config := tmp_path / "site.toml").write_text(toml({"camera": camera, "geometry": GEOMETRY}))
    lines = json_lines("replay", "--model", model_path, "--config", config, path)
    assert lines[9]["roof_mm"]
    assert {(line["reason"], line["roof_mm"]) for line in lines[10:]} == {
        ("wrong_resolution", None)
    }
