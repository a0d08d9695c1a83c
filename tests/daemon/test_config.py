import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daemon.rig import toml
from seamwatch.config import Config, SourceKind, load_config
from seamwatch.config.reference import all_fields, markdown
from seamwatch.errors import InputError
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import ClientSettings, RtuSettings, Shields, TcpSettings
from support import ROOT

SMALLEST = """\
model = "site.model"
[camera]
source = "picamera:0"
fps = 10
[geometry]
mount = "body"
mm_per_px = 5.0
datum_row = 479
[modbus.tcp]
listen = "127.0.0.1:5020"
[modbus.rtu]
port = "/dev/serial/by-id/usb-0"
parity = "E"
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("矿井") / "seamwatch.toml"

    def load(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path)

    return load


def test_the_smallest_file_gives_safe_defaults_and_paths_beside_it(load):
    config = load(SMALLEST)
    assert config.model == config.site / "site.model"
    assert config.recorder.folder == config.site / "recordings"
    assert config.camera.kind is SourceKind.PICAMERA
    assert config.metrics.listen.is_loopback
    rules = config.rules(arm_mounted=False)
    assert (rules.bench, rules.max_age_ms, rules.max_sigma_mm) == (False, 500, 50)
    assert config.modbus.settings() == (TcpSettings(), RtuSettings("/dev/serial/by-id/usb-0"), None)
    assert load_config(config.site) == config


def test_the_face_and_client_mode_reach_the_bridge(load):
    face = {"camera_offset_cm": -150, "first_shield_cm": 90, "shield_pitch_cm": 175, "shields": 120}
    client = {"connect": "[fd00::5]:502", "write_address": 200, "read_address": 300}
    config = load(toml({"face": face, "modbus": {"client": client}}))
    assert config.rules(arm_mounted=True).shields == Shields(90, 175, 120)
    assert config.modbus.settings()[2] == ClientSettings("fd00::5", 200, 300)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALLEST.replace("\n", "\r\n"),
        SMALLEST.replace("5.0", "5").replace("479", "479.0"),
        SMALLEST.replace('"E"', '"e"').replace('"body"', '"Body "'),
        SMALLEST.replace('"E"', '"even"'),
        SMALLEST.replace('"picamera:0"', "' picamera:0'  # 左摇臂"),
    ],
)
def test_files_as_people_save_them_mean_the_same(load, text):
    assert load(text) == load(SMALLEST)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("mm_per_px", "mm_per_pix", "mm_per_pix is not a setting. Did you mean mm_per_px?"),
        ("[camera]", "[Camera]", "Did you mean camera?"),
        ("fps = 10", "exposure = 10", "Did you mean exposure_ms?"),
        ("fps = 10", "bench = true", "It belongs above every section."),
        ("[modbus.tcp]", "[tcp]", "It belongs under [modbus]."),
        ("datum_row = 479", "", "[geometry] needs datum_row."),
        ("5.0", '"5 mm"', "geometry.mm_per_px must be a number, without quotes"),
        ("5.0", "5,0", "line 7, column 14). Write numbers with a decimal point"),
        ("5.0", "nan", "must be a finite number"),
        ("5.0", "-5", "must be greater than or equal to 0.01, not -5."),
        ('"body"', "“body”", "Retype U+201C"),
        ('"body"', '"boom"', "must be 'body' or 'arm'"),
        ('"site.model"', r'"C:\sites\a.model"', "Write paths with /"),
        ("fps = 10", "fps = 10\nfps = 5", "Give each key and each section once"),
        ("fps = 10", "size = [640]", "camera.size has the wrong number of values"),
        ("fps = 10", "exposure_ms = 14", "50 Hz lamps flicker. Use 10,"),
        ("fps = 10", "exposure_ms = 10\nmains_hz = 60", "Use 8.333,"),
        ("fps = 10", "loop = true", "only applies to a recording"),
        ("picamera:0", "rtsp://a:secret@10.0.0.5/", "needs latency_ms"),
        ("picamera:0", "http://a:secret@10.0.0.5/", "camera.source must be"),
        ('"picamera:0"', "rtsp://a:secret@10.0.0.5/", "text in quotes"),
        ("fps = 10", 'fps = "rtsp://a:secret@10.0.0.5/"', "must be a number"),
        ("fps = 10", "latency_ms = 600", "nothing could ever be valid"),
        ("127.0.0.1:5020", "0.0.0.0:502", "needs the PLC's address"),
        ("127.0.0.1:5020", "5020", "must be an address and a port"),
        ('5020"', '5020"\nallow = "10.0.0.2"', "must be a list in square brackets"),
        ('5020"', '5020"\nallow = ["10.0.0.2"]\nwriter = "10.0.0.3"', "Add it to allow"),
        ("[modbus.tcp]", "[face]\ncamera_offset_cm = 0\nshields = 9\n[modbus.tcp]", "also needs"),
        ("[modbus.tcp]", "[view]\nwindow = [9, 0, 5, 9]\n[modbus.tcp]", "left < right"),
        ("[modbus.tcp]", "[view]\nignored = [0, 0, 9, 9]\n[modbus.tcp]", "[[0, 0, 180, 24]]"),
        ("127.0.0.1:5020", "tcp://127.0.0.1:5020", "must be an address and a port"),
        ("127.0.0.1:5020", "[]:5020", "must be an address and a port"),
        ("127.0.0.1:5020", "127.0.0.1:502:5020", "must be an address and a port"),
        ("[camera]", "[[camera]]", "camera is a section"),
    ],
)  # fmt: skip
def test_a_mistake_gets_one_line_with_its_cure(load, old, new, words):
    with pytest.raises(InputError) as refusal:
        load(SMALLEST.replace(old, new))
    (line,) = str(refusal.value).splitlines()
    assert "seamwatch.toml: " in line and words in line
    assert "secret" not in line


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SMALLEST.encode("utf-16"), "Save it as UTF-8"),
        (b"#" * 300_000, "over 256 kB"),
        (b"a = " + b"[" * 2000, "not settings"),
        (b"a = " + b"1" * 5000, "not settings"),
    ],
    ids=["utf-16", "huge", "deep", "long number"],
)
def test_what_is_not_settings_is_refused(load, content, words):
    with pytest.raises(InputError, match=words):
        load(content)


values = st.recursive(
    st.booleans()
    | st.integers(-9, 70000)
    | st.floats(-9, 9e9)
    | st.text("ab1:/@.[] \n", max_size=9),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=5,
)


@settings(max_examples=15)
@given(values)
def test_any_value_under_any_key_loads_or_gets_one_line(load, value):
    for key, _ in all_fields():
        table = value
        for name in reversed(key):
            table = {name: table}
        try:
            assert isinstance(load(toml(table)), Config)
        except InputError as error:
            assert len(str(error).splitlines()) == 1


@given(
    st.text("ab:@/#?%.1", max_size=6),
    st.sampled_from(["u:{}@10.0.0.5:554/main", "10.0.0.5/user=u_password={}_x", "cam.lan/?pw={}"]),
)
def test_no_password_shows_in_a_camera_name(load, signs, pattern):
    url = "rtsp://" + pattern.format(f"SECRET{signs}SECRET")
    config = load(toml({"camera": {"source": url, "latency_ms": 100}}))
    assert "SECRET" not in config.camera.name + repr(config)


def manual(name):
    return (ROOT / "docs" / name).read_text()


def test_the_manual_lists_the_schema_and_its_examples_load(load):
    page = manual("configuration.md")
    assert markdown() in page, "Paste in what `seamwatch check --keys` prints."
    examples = re.findall(r"```toml\n(.*?)```", page, re.S)
    assert len(examples) >= 3
    for example in examples:
        load(example)


def test_the_manual_has_every_reason_code():
    listed = re.findall(r"^\| (\d+) \| `(\w+)` \|", manual("faults.md"), re.M)
    assert sorted(listed, key=lambda row: int(row[0])) == [
        (str(reason.value), reason.name.lower()) for reason in sorted(Reason)
    ]


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"absent\.toml: cannot be read"):
        load_config(Path("absent.toml"))
