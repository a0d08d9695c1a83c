"""The manual's commands, really run on the practice site. Only the ports and the length of
training are changed.
"""

import json
import shutil
import subprocess
from contextlib import ExitStack, suppress
from itertools import islice

import httpx
import pytest

from calibration.kit import SHORT_TRAINING_COMMAND
from docs import manual
from seamwatch.control.client import Daemon, NotRunning
from seamwatch.errors import InputError
from seamwatch.vision.classify.recogniser import no_progress
from seamwatch_calibration.demo.practice import write_practice_site
from support import COMMAND, ROOT, free_port, need_tool, wait_for

pytestmark = pytest.mark.slow


class Terminal:
    def __init__(self, folder):
        self.folder, self.site, self.jobs = folder, folder / "practice", ExitStack()
        self.modbus_port, self.tool_port = str(free_port()), free_port()
        self.said = {}

    def type(self, words, cwd=None, statuses=(0,)):
        line = [word.replace("5020", self.modbus_port) for word in words if word != "&"]
        if line[0] == "seamwatch":
            line[:1] = SHORT_TRAINING_COMMAND if words[1:3] == ["site", "check"] else COMMAND
        if words[1] == "plc":
            line.append(f"127.0.0.1:{self.modbus_port}")
        elif words[1] == "calibrate":
            line += ["--listen", f"127.0.0.1:{self.tool_port}"]
        if words[-1] == "&":
            job = self.jobs.enter_context(subprocess.Popen(line, cwd=self.folder))
            return self.jobs.callback(job.terminate)
        done = subprocess.run(line, cwd=cwd or self.folder, capture_output=True, text=True)
        assert done.returncode in statuses, (words, done.stdout, done.stderr)
        self.said.setdefault(words[2] if words[1] == "site" else words[1], []).append(done.stdout)
        return done.stdout

    def until(self, condition):
        """Wait, as a reader would, for the daemon to get there."""

        def reached():
            with suppress(NotRunning):
                return condition(Daemon(self.site).status()["plc"])

        wait_for(reached, 240)

    def move_ports(self):
        path = self.site / "seamwatch.toml"
        settings = path.read_text().replace("5020", self.modbus_port)
        path.write_text(f"{settings}[metrics]\nenabled = false\n")


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    """A reader who has typed the whole of the practice section."""
    need_tool("mbpoll")
    terminal = Terminal(tmp_path_factory.mktemp("manual"))
    lines = manual.shell_lines(manual.section("calibration.md", "Practising without a camera"))
    with terminal.jobs, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNTIME_DIRECTORY", str(tmp_path_factory.mktemp("run")))
        for words in lines:
            terminal.type(words)
            if words[1:3] == ["site", "practice"]:
                terminal.move_ports()
            elif words[1] == "calibrate":
                terminal.until(lambda plc: plc["reason"] == "bad_model" and plc["age_ms"])
            elif words[1:3] == ["site", "deploy"] or words[-1] == "practice/pass":
                terminal.until(lambda plc: plc["roof_mm"])
            elif words[-1] == "practice/pulled":
                terminal.until(lambda plc: plc["state"] == "fault")
        yield terminal


def test_the_practice_site_is_commissioned_by_the_manual_alone(terminal):
    said = terminal.said
    assert "agrees within 0.0 mm" in said["measure"][0]
    assert "Passed" in said["check"][0]
    assert "Release 1" in said["deploy"][0] and "is in service" in said["deploy"][0]
    assert "passed its dust check" in said["status"][0]
    assert "[18]:" in said["-0"][0]
    assert "fault" not in said["plc"][0]
    assert all(
        line.startswith("memory") and "fault" in line for line in said["plc"][1].splitlines()
    )
    key = (terminal.site / "access.key").read_text().strip()
    url = f"http://127.0.0.1:{terminal.tool_port}/?key={key}"
    assert httpx.get(url, follow_redirects=True, trust_env=False).status_code == 200


def test_a_practice_site_never_overwrites_a_folder(tmp_path):
    (tmp_path / "seamwatch.toml").write_text("mine")
    for root, cause in ((tmp_path, "not empty"), (tmp_path / "seamwatch.toml", "cannot be made")):
        with pytest.raises(InputError, match=cause):
            write_practice_site(root, no_progress)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_commands_on_models_run(terminal, model_path):
    """The page's first command takes minutes, so `model_path` stands in for its result."""
    train, *others = manual.shell_lines(manual.text_of(ROOT / "docs/models.md"))
    assert train == ["seamwatch", "train", "labelled", "-o", "site.model"]
    shutil.copy(model_path, terminal.site / "site.model")
    for words in others:
        terminal.type(words, terminal.site)
    assert "accuracy" in terminal.said["evaluate"][0]
    assert len([*map(json.loads, terminal.said["classify"][0].splitlines())]) == 4
    assert len([*terminal.site.glob("masks/*.png")]) == 4


def test_the_commands_on_watching_a_site_run(terminal, model_path):
    site = terminal.site
    shutil.copy(model_path, site / "site.model")
    (site / "footage").mkdir()
    for frame in islice(sorted(site.glob("pass/1*.png")), 5):
        shutil.copy(frame, site / "footage")
    clip = wait_for(lambda: min(site.glob("recordings/clips/*-fault.zip"), default=None))
    for words in manual.shell_lines(manual.text_of(ROOT / "docs/recorder.md")):
        words = [str(clip) if word.endswith("-fault.zip") else word for word in words]
        said = terminal.type(words, site, statuses=(0, 2) if words[1] == "check" else (0,))
        # On a loaded computer `check` may rightly find the daemon too slow.
        assert all("speed" in line for line in said.splitlines() if line.startswith("FAIL"))
    assert "ok    geometry" in terminal.said["check"][-1]
    assert json.loads(terminal.said["replay"][0].splitlines()[-1])["roof_px"]
    assert (site / "seen.mp4").stat().st_size


def test_the_commands_on_trials_and_reports_run(terminal):
    for words in manual.shell_lines(manual.section("reports.md", "Try it")):
        terminal.type(words)
    figures = json.loads((terminal.site / "reports/trial.json").read_text())
    assert figures["clock_offset_s"] == pytest.approx(-37, abs=0.3)
    assert max(abs(mm) for mm in figures["survey_errors_mm"] if mm is not None) < 20
    assert "Roof, by time" in terminal.said["report"][0]
