"""A simulated shearer to calibrate, and the tool as a real process."""

import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import httpx
import numpy as np

from seamwatch.deployment import pair_id
from seamwatch.geometry import CameraSignature
from seamwatch.vision.arrays import COAL, ROCK
from seamwatch.vision.classify.methods.field import training
from seamwatch.vision.classify.model_file import load_model
from seamwatch_calibration.demo.practice import BRACKET, with_bracket
from seamwatch_calibration.simulator import Face, film
from seamwatch_calibration.site.check import checking
from seamwatch_calibration.site.folder import store
from seamwatch_calibration.site.frames import add_frame, list_frames
from seamwatch_calibration.site.label.painting import Stroke, draw
from seamwatch_calibration.site.measure import survey
from seamwatch_calibration.site.measure.plan import Mark, Plan
from support import COMMAND, wait_for

SIZE = (640, 480)
CAMERA = CameraSignature(source="picamera:0", size=SIZE, native_size=SIZE)
PLACES = (0, 700, 1400, 2100)
UNSEEN_PLACE = 2800
_SHORT_TRAINING = 1500, 8  # scenes and epochs
STEP_PX = 4
"""Even, as the simulated rock's grain is two pixels wide and looks novel half a grain off."""
SHORT_TRAINING_CODE = f"import {training.__name__} as training; training._FULL = {_SHORT_TRAINING}"
SHORT_TRAINING_COMMAND = [
    sys.executable,
    "-c",
    f"{SHORT_TRAINING_CODE}; import seamwatch.cli; seamwatch.cli.main()",
]


def the_face():
    return Face(seed=11, length=3600)


def height_mm(row):
    return 5 * (480 - row)


def mark(column, row, off_mm=0):
    return Mark(column=column, row=row, height_mm=height_mm(row) + off_mm)


def plan(**changes):
    usual = {"mount": "body", "marks": (mark(320, 60), mark(320, 420)), "proof": mark(330, 150)}
    return Plan(**{**usual, "landmark": BRACKET, **changes})


def parked(face, left, frames=12):
    return np.array([with_bracket(shot.image) for shot in film(face, frames, 0, left)])


def hauling(face, left, frames=12):
    """A stretch of travel whose middle frame is at `left`."""
    shots = film(face, frames, STEP_PX, left - STEP_PX * (frames // 2))
    return np.array([with_bracket(shot.image) for shot in shots])


def six_strokes(face, left):
    """Along each side of the roof and of the floor, and one more in each material."""
    columns = np.arange(120, 630, 30)
    roof, floor = face.roof[left + columns], face.floor[left + columns]
    paths = [
        (ROCK, roof - 24), (COAL, roof + 24), (COAL, floor - 24), (ROCK, floor + 24),
        (COAL, (roof + floor) / 2), (ROCK, roof - 70),
    ]  # fmt: skip
    return [
        Stroke(value=value, radius=14, points=np.column_stack([columns, rows]).tolist())
        for value, rows in paths
    ]


def measure_and_paint(site, face, places=PLACES):
    survey.take_still(site, parked(face, 0, 1)[0], CAMERA)
    survey.measure(site, plan())
    for left in places:
        frame = add_frame(site, parked(face, left, 1)[0], f"at {left}.png")
        for stroke in six_strokes(face, left):
            draw(frame, stroke)


def move_datum(site, off_mm):
    marks = mark(320, 60, off_mm), mark(320, 420, off_mm)
    survey.measure(site, plan(marks=marks, proof=mark(330, 150, off_mm)))


def shorten_training():
    """A context in which `field` trains on a quarter of its scenes, enough for this plain face.

    `model_path` is trained at the full size.
    """
    return mock.patch.object(training, "_FULL", _SHORT_TRAINING)


def _amend_check(site, **changes):
    store(site.check / checking.FILE, checking.read_check(site).model_copy(update=changes))


def skip_training(site):
    """The next check, in any process, takes the last model as trained on the present paint."""
    paint = checking._paint_digest(list_frames(site), survey.current_geometry(site))
    _amend_check(site, paint=paint)


def skip_check(site):
    """The last verdict is taken to hold for the present geometry, for tests of what follows it."""
    geometry = survey.current_geometry(site)
    model = load_model(checking.model_path(site, checking.read_check(site)))
    setting = checking._setting_digest(site.config(), geometry)
    _amend_check(site, setting=setting, id=pair_id(model, geometry))


def check_with_datum(site, off_mm):
    move_datum(site, off_mm)
    skip_check(site)


def contents(folder):
    """Every file but the locks."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


class Tool:
    """`seamwatch calibrate` on a free loopback port, with its output in a file as in a journal."""

    def __init__(self, root, environment=None, command=COMMAND):
        self.root, self._log = Path(root), Path(f"{root}.tool.log")
        with self._log.open("w") as log:
            line = [*command, "calibrate", root, "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(line, stdout=log, stderr=log, env=environment)
        self.url = wait_for(self._announced, 90)

    def _announced(self):
        assert self.process.poll() is None, self.log
        return (found := re.search(r"http://[\d.:]+", self.log)) and found[0]

    @property
    def log(self):
        return self._log.read_text()

    @property
    def key(self):
        return (self.root / "access.key").read_text().strip()

    def client(self, let_in=True):
        client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        if let_in:
            assert client.get("/", params={"key": self.key}).status_code == 303
        return client

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        assert "Traceback" not in self.log, self.log
