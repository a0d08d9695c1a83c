"""SeamwatchCut and the simulated shearer's rules, held to one table and to each other."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge import matiec
from bridge.blocks import FOLDER, block_fixture, cases, check_input_types, outputs
from seamwatch_bridge.cut_controller import CutController
from seamwatch_bridge.registers import NO_HEIGHT
from seamwatch_bridge.steering import SIDES, Targets

OUTPUTS = ["HeightMm", "Follows", "Trusted"]
HEAD = ["MapVersion", "Heartbeat", "Flags", "TargetCm", "TargetPass", "ValidBits"]
CASES = cases("acceptance_cut.csv")
block = block_fixture("SeamwatchCut")


def in_python(scans):
    controller = CutController(SIDES[scans[0]["CutsFloor"]], scans[0]["Bench"])
    for scan in scans:
        words = [scan[name] & 0xFFFF for name in (*HEAD, *["Drum1Mm", "Drum2Mm"] * 2)]
        controller.take(Targets.from_words(words + [0] * 8), scan["TimeMs"] / 1000)
        height_mm = controller.scan(
            scan["ScanMs"],
            scan["Drum"],
            (scan["ShearerCm"], scan["PassNumber"]),
            scan["RememberedMm"],
            None if scan["CorrectionMm"] == NO_HEIGHT else scan["CorrectionMm"],
        )
        yield [height_mm, controller.follows, controller.trusted]


@pytest.mark.parametrize("case", CASES)
def test_acceptance(block, case):
    scans = CASES[case]
    expected = [[scan[name] for name in OUTPUTS] for scan in scans]
    assert list(in_python(scans)) == expected
    assert outputs(block, scans, OUTPUTS) == expected


def test_the_tag_list_has_the_types_that_the_block_takes():
    check_input_types("SeamwatchCut", range(200, 208))


any_height = st.sampled_from([NO_HEIGHT, -32767, -20, 1480, 1530, 32767])
any_scan = st.fixed_dictionaries(
    {
        "ScanMs": st.sampled_from([1, 10, 100, 499, 500, 70_000]),
        "MapVersion": st.sampled_from([1, 1, 1, 1, 1, 0, 2]),
        "Heartbeat": st.integers(0, 2),
        "Flags": st.sampled_from([0, 0, 1, 14]),
        "TargetCm": st.sampled_from([2500, 2500, 2550, 2551, 65535]),
        "ShearerCm": st.sampled_from([2500, 2500, 2500, 65535]),
        "TargetPass": st.sampled_from([7, 7, 7, 8, 65535]),
        "PassNumber": st.sampled_from([7, 7, 7, 65535]),
        "ValidBits": st.integers(0, 15),
        "Drum": st.sampled_from([1, 1, 2, 2, 0]),
        "RememberedMm": st.integers(1400, 1600),
        **dict.fromkeys(("Drum1Mm", "Drum2Mm", "CorrectionMm"), any_height),
    }
)


@given(scans=st.lists(any_scan, min_size=8, max_size=15), bench=st.booleans(), floor=st.booleans())
def test_both_agree_and_keep_their_limits_on_any_sequence(block, scans, bench, floor):
    now = 0
    for scan in scans:
        now += scan["ScanMs"]
        scan |= {"TimeMs": now, "Bench": bench, "CutsFloor": floor}
    found = outputs(block, scans, OUTPUTS)
    assert found == list(in_python(scans))
    offsets = [mm - scan["RememberedMm"] for (mm, *_), scan in zip(found, scans, strict=True)]
    assert max(map(abs, offsets)) <= 50
    for (before, after), scan in zip(pairwise([0, *offsets]), scans, strict=True):
        assert abs(after - before) <= 50 * min(scan["ScanMs"], 500) / 1000 + 1


# The interpreter cannot call one block from another.
def test_the_two_camera_example_gives_each_drum_its_own_target(tmp_path):
    text = "".join((FOLDER / f"{name}.st").read_text() for name in ("SeamwatchCut", "TwoCameras"))
    example = matiec.build(text, "TwoCameras", tmp_path)
    inputs = {"RoofVersion": 1, "RoofValid": 3, "Roof1Mm": 1510, "Roof2Mm": 1520}
    inputs |= {"FloorVersion": 1, "FloorValid": 12, "Floor1Mm": 570, "Floor2Mm": 560}
    inputs |= {"RememberedRoofMm": 1500, "RememberedFloorMm": 600, "ScanMs": 100}
    for leads, floor_alive, expected in (
        (1, 1, (570, 1520)),
        (0, 1, (1510, 560)),
        (0, 0, (1510, 600)),
    ):
        instance = example()
        for beat in range(12):
            beats = {"RoofHeartbeat": beat, "FloorHeartbeat": beat * floor_alive}
            values = instance.scan(100 * beat, inputs | beats | {"Drum2Leads": leads})
        assert (values["Drum1Mm"], values["Drum2Mm"]) == expected
