import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from daemon.rig import TOLERANCE_MM, Site, height_mm
from seamwatch_calibration.simulator import Face, write_pass


@dataclass
class Scene:
    """A short pass, as a folder of frames and as an array for the fake cameras."""

    shots: list
    folder: Path
    path: Path

    @property
    def frames(self):
        return np.load(self.path)

    def check(self, told):
        for name in ("roof", "floor"):
            truths = [height_mm(getattr(shot, name)) for shot in self.shots]
            if (mm := getattr(told, f"{name}_mm")) is not None:
                assert min(truths) - TOLERANCE_MM <= mm <= max(truths) + TOLERANCE_MM


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    shots = write_pass(folder / "frames", Face(seed=3, length=900), 20)
    np.save(folder / "frames.npy", [shot.image for shot in shots])
    return Scene(shots, folder / "frames", folder / "frames.npy")


@pytest.fixture
def new_site(tmp_path, model_path, scene):
    sites = []

    def make():
        sites.append(Site(tmp_path / f"site{len(sites)}", model_path, scene))
        return sites[-1]

    yield make
    for each in sites:
        each.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture(scope="session")
def other_model(model_path, tmp_path_factory):
    """Gives a copy of the model with changes to its record, and so another id."""
    from dataclasses import replace

    from seamwatch.vision.classify.model_file import load_model, save_model

    def make(**changes):
        model, path = load_model(model_path), tmp_path_factory.mktemp("other") / "other.model"
        save_model(replace(model, record=model.record.model_copy(update=changes)), path)
        return path

    return make


@pytest.fixture
def systemd(site):
    """A real notify socket. Gives what has come since it was last asked."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(str(site.runtime / "notify"))
        site.environment |= {"NOTIFY_SOCKET": listener.getsockname(), "WATCHDOG_USEC": "1000000"}

        def news():
            with suppress(BlockingIOError):
                while True:
                    yield listener.recv(4096).decode()

        yield lambda: list(news())
