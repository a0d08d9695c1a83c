"""The settings, the model and the geometry that decisions are made with."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seamwatch.config import Config
from seamwatch.config.schema import ManualView
from seamwatch.deployment import FOLDER, Release, load_geometry, pair_id, read_releases
from seamwatch.errors import InputError
from seamwatch.fault import Fault
from seamwatch.geometry import Geometry
from seamwatch.vision.classify.model_file import Model, load_model
from seamwatch.vision.frontend.pose import UsualMotion
from seamwatch.vision.pipeline import Pipeline
from seamwatch.vision.reading import View
from seamwatch_bridge.codes import Reason
from seamwatch_bridge.settings import Rules

_MOST_USEFUL_THREADS = 4


@dataclass(frozen=True)
class Setup:
    config: Config
    model: Model | None = None
    geometry: Geometry | None = None
    fault: Fault | None = None
    """Why there is no model. A setup without one still shows frames, for aiming the camera."""
    release: Release | None = None
    """The one that `deployed/` named, whether or not it could be loaded."""

    @cached_property
    def id(self) -> int:
        return pair_id(self.model, self.geometry) if self.model else 0

    @property
    def rules(self) -> Rules:
        return self.config.rules(arm_mounted=bool(self.geometry and self.geometry.mount == "arm"))

    @property
    def max_age_s(self) -> float:
        return self.config.limits.max_age_ms / 1000

    def decides_like(self, other: Setup) -> bool:
        keys = ("bench", "threads", "camera", "geometry", "view", "limits")
        return (
            (self.model and self.model.checksum) == (other.model and other.model.checksum)
            and (self.geometry, self.fault) == (other.geometry, other.fault)
            and all(getattr(self.config, key) == getattr(other.config, key) for key in keys)
        )

    @property
    def view(self) -> View:
        band_mm = self.config.limits.thickest_band_mm
        if self.geometry:
            return self.geometry.view(band_mm)
        given = self.config.view or ManualView()
        return View(given.column, given.window, given.ignored, band_mm)

    def pipeline(self, view: View, usual: UsualMotion | None = None) -> Pipeline:
        assert self.model
        # One core is left for capture and for Modbus.
        spare_cores = min(len(os.sched_getaffinity(0)) - 1, _MOST_USEFUL_THREADS)
        threads = self.config.threads or max(1, spare_cores)
        plane = self.geometry.plane if self.geometry else None
        return Pipeline(self.model, view, threads, plane, usual)

    def warm_up(self) -> None:
        """Compile or load every kernel, so that no frame has to wait for one."""
        if self.model:
            Pipeline(self.model).warm_up()


def deployed_release(config: Config) -> Release | None:
    releases = read_releases(config.site) if config.from_file else ()
    return releases[-1] if releases else None


def load_setup(config: Config, model_path: Path | None = None) -> Setup:
    """Never raises for a bad model or geometry. `model_path` overrides the site's model."""
    reason, release = Reason.BAD_MODEL, None
    try:
        release = deployed_release(config)
        reason = Reason.BAD_SETTINGS
        config.refuse_twice_given(
            model=bool(release and not model_path), geometry=bool(release and release.geometry)
        )
        reason = Reason.BAD_GEOMETRY
        geometry = load_geometry(config.site, release) if release else None
        reason = Reason.BAD_MODEL
        deployed = config.site / FOLDER / release.model if release else None
        model_path = model_path or config.model or deployed
        if model_path is None:
            cure = 'Run `seamwatch calibrate`, or set model = "FILE"'
            absent = Fault(reason, f"{config.path}: has no model yet. {cure}.", final=True)
            return Setup(config, fault=absent)
        model = load_model(model_path)
        if not model.recogniser.judges_faces:
            raise InputError(
                f"{model_path}: its classes are {list(model.recogniser.classes)}. "
                "Use a model trained on coal and rock."
            )
    except InputError as error:
        return Setup(config, fault=Fault(reason, str(error)), release=release)
    return Setup(config, model, geometry or manual_geometry(config), release=release)


def manual_geometry(config: Config) -> Geometry | None:
    if config.geometry is None:
        return None
    given, view = config.geometry, config.view or ManualView()
    return Geometry.simple(
        given.mount, given.mm_per_px, given.datum_row, view.column, view.window, view.ignored
    )
