"""How long do the Review step's screens take, at a usual size and at about ten times it?

The real tool is sent the requests that its page sends, so the browser's drawing is not included.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import shifts
from calibration_tool import SETTINGS, opened_tool, running, wait_for_frames
from rig import free_port

from seamwatch_calibration.simulator import Face, write_pass

SIZES = ((8, 100, 20), (80, 999, 200))
"""Hours of log, shields and clips."""
STEERING = """
[geometry]
mount = "body"
mm_per_px = 5
datum_row = 479
[face]
camera_offset_cm = 0
first_shield_cm = 30
shield_pitch_cm = 60
shields = {shields}
[steering]
drum_1_offset_cm = -500
drum_2_offset_cm = 500
drum_1_diameter_mm = 1500
drum_2_diameter_mm = 1500
pans_mm = 0
"""


def run(site: Path, model: Path, hours: int, shields: int, clips: int) -> dict[str, float]:
    port = free_port()
    settings = SETTINGS.format(fps=10, port=port) + STEERING.format(shields=shields)
    (site / "seamwatch.toml").write_text(f'model = "{model.absolute()}"\n{settings}')
    write_pass(site / "pass", Face(length=900), 20)
    shifts.write_recordings(site, hours)
    shifts.write_clips(site, clips)
    with (
        running("run", "--config", site, stderr=subprocess.DEVNULL),
        opened_tool(site) as (page, _),
    ):
        wait_for_frames(port)
        assert len(page.do("face map", "GET", "face-map")["shields"]) == shields
        assert page.do("list the clips", "GET", "clips")["clips"]
        with page.timing("open the last shift"):
            page.ask("POST", "records/shift/open")
            while (state := page.ask("GET", "records"))["running"]:
                time.sleep(0.1)
        number = state["opened"]["passes"][-2]["number"]
        page.do("unroll a pass of 300 m", "GET", f"records/shift/figures?number={number}")
        with (
            page.timing("`site clips`"),
            running("site", "clips", site, stdout=subprocess.PIPE) as it,
        ):
            it.communicate()
    return {action: max(times) for action, times in page.seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="any model of a 640x480 camera")
    model = parser.parse_args().model
    for size in SIZES:
        with tempfile.TemporaryDirectory() as site:
            seconds = run(Path(site), model, *size)
        print("{} hours of log, {} shields, {} clips".format(*size))
        print(*(f"| {action} | {own:.2f} |" for action, own in seconds.items()), sep="\n")


if __name__ == "__main__":
    main()
