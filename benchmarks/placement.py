"""How far the camera's place, the light and the PLC's inputs may stray, one thing at a time.

A pinhole camera is measured and trained as on a site. It then films passes over invented faces,
which are replayed with a PLC log and the default settings.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fit_integrity import palette_of
from hazards import spray
from materials import invent_site

from seamwatch.cameras.footage import Footage, Still
from seamwatch.config import Config
from seamwatch.deciding.replay import replay
from seamwatch.deciding.setup import Setup
from seamwatch.geometry import CameraSignature, Geometry, LensPosition, Size
from seamwatch.logs.plc_log import PlcLog
from seamwatch.vision.arrays import COAL, FACE_CLASSES, ROCK, WORKING_MM, Array, Floats, Grey
from seamwatch.vision.augment.canvas import Canvas
from seamwatch.vision.augment.degrade import Rng, cloud, to_grey, veil, with_noise
from seamwatch.vision.augment.swatches import Palette
from seamwatch.vision.classify.model_file import Model
from seamwatch.vision.frontend.rectify import project_all
from seamwatch_calibration import passes
from seamwatch_calibration.labelled import Labelled
from seamwatch_calibration.site.check.rectifying import FaceView
from seamwatch_calibration.site.check.scoring import WRONG_MM
from seamwatch_calibration.site.label.drafts import held_example
from seamwatch_calibration.site.measure.fitting import fit_geometry
from seamwatch_calibration.site.measure.plan import Mark, Plan
from seamwatch_calibration.training import train_model

DISTANCE_MM, VIEW_HEIGHT_MM, SEAM_MM = 2000, 2400, 1500
STRIP = 800, 1400
"""Rows and columns of a simulated face, whose middle row is the datum."""
START_MM = 1500
BENCH_TOP_MM = -300
DECOYS = ((), ("band",), ("wet",), ("bed",))
TO_STRIP = np.array([[1 / WORKING_MM, 0, 0], [0, -1 / WORKING_MM, STRIP[0] / 2], [0, 0, 1]])


@dataclass(frozen=True)
class Camera:
    """As it was measured. Its axis meets the middle of the seam, where its scale is `mm_per_px`."""

    mm_per_px: float = 5
    width_mm: float = 3200
    turn_deg: float = 0
    tilt_deg: float = 0

    @property
    def size(self) -> Size:
        return round(self.width_mm / self.mm_per_px), round(VIEW_HEIGHT_MM / self.mm_per_px)

    @property
    def lens_height_mm(self) -> float:
        return -DISTANCE_MM * math.tan(math.radians(self.tilt_deg))

    def sees(
        self, along_mm: float = 0, rise_mm: float = 0, further: float = 0, roll_deg: float = 0
    ) -> Array:
        """The homography from the face, in mm along and up, to the picture."""
        turn, tilt, roll = np.radians([self.turn_deg, self.tilt_deg, roll_deg])
        focal = DISTANCE_MM / math.cos(turn) / math.cos(tilt) / self.mm_per_px
        lens = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        axes = [cv2.Rodrigues(own)[0] for own in np.diag([-tilt, -turn, roll])]
        height_mm, distance_mm = self.lens_height_mm + rise_mm, DISTANCE_MM * (1 + further)
        to_ray = np.array([[1, 0, -along_mm], [0, -1, height_mm], [0, 0, distance_mm]])
        return lens @ axes[2] @ axes[0] @ axes[1] @ to_ray

    def film(self, strip: Array, homography: Array, how: int = cv2.INTER_LINEAR) -> Array:
        to_picture = homography @ np.linalg.inv(TO_STRIP)
        return cv2.warpPerspective(strip, to_picture, self.size, None, how, cv2.BORDER_REFLECT)

    def resolved(self, strip: Floats, smear_mm: float = 0) -> Floats:
        """Each pixel averages its patch of face, and the travel during the exposure."""
        slants = np.cos(np.radians([self.turn_deg, self.tilt_deg]))
        along, up = np.maximum((self.mm_per_px / slants) ** 2 - WORKING_MM**2, 0)
        for axis, length_mm in ((1, math.sqrt(along + smear_mm**2)), (0, math.sqrt(up))):
            # A box of this length, under the strip's own linear interpolation.
            places = np.linspace(-0.5, 0.5, 33) * length_mm / WORKING_MM
            taps = np.maximum(1 - np.abs(np.arange(-9, 10)[:, None] - places), 0).mean(axis=1)
            strip = cv2.filter2D(strip, -1, np.expand_dims(np.trim_zeros(taps), 1 - axis))
        return strip


@dataclass(frozen=True)
class Installation:
    """The usual one, from which each step departs."""

    camera: Camera = Camera()
    lens_position: bool = True
    rock_mm: float | None = None
    """Steel covers all beyond this much rock."""
    seconds: float = 5
    counted_from_s: float = 1.5
    """For availability. Wrong heights count from the first frame."""
    speed_m_min: float = 15
    stops: bool = False
    fps: float = 10
    exposure_ms: float = 10
    grey: float = 100
    noise: float = 1.5
    dust: tuple[float, float] = (0, 0.45)
    """The light that is lost, on alternate passes."""
    spray: bool = False
    mud: float = 0
    shake_mm: float = 0
    bench_mm: float = 0
    """How much nearer the uncut foot of the face stands."""
    ignored: tuple = ()
    change_s: tuple[float, float] = (2.5, 5.5)
    """Between these times the next three change steadily."""
    further: float = 0
    roll_deg: float = 0
    arm_mm: float = 0
    arm_scale: float = 1
    plc_scale: float = 1
    plc_step_cm: float = 1
    plc_period_s: float = 0.1
    plc_delay_s: float = 0

    def travel_mm(self, time_s: Array) -> Array:
        """The speed swings by 10% every 4 s. A stop takes 2 s, lasts 1 s, and is left in 2 s."""
        ticks = np.arange(-2, self.seconds + 1, 0.01)
        share = 1 + 0.1 * np.cos(ticks * np.pi / 2)
        if self.stops:
            share *= np.interp(ticks, (2, 4, 5, 7), (1, 0, 0, 1))
        travel_mm = np.cumsum(share) * 0.01 * self.speed_m_min / 0.06
        return START_MM + np.interp(time_s, ticks, travel_mm)

    def plc_log(self, rng: Rng, times: Array) -> PlcLog:
        """At each frame, the value that was last written."""
        phase_s = rng.uniform(0, self.plc_period_s)
        written_s = times - (times + phase_s) % self.plc_period_s
        true_s, step_mm = written_s - self.plc_delay_s, 10 * self.plc_step_cm
        lines = {"position": self.travel_mm(true_s) * self.plc_scale // step_mm * step_mm}
        if self.arm_mm:
            lines["arm"] = np.rint(self.arm_scale * self.arm_mm * self.changed(true_s))
        held = {name: (np.r_[times, 99], np.r_[own, own[-1]]) for name, own in lines.items()}
        return PlcLog(held, 0, self.seconds)

    def changed(self, time_s: Array) -> Array:
        return np.interp(time_s, self.change_s, (0, 1))


def seam(rng: Rng, palette: Palette, drift: float, decoys: tuple[str, ...] = ()) -> passes.Pass:
    """The seam does not dip, as the shearer follows it."""
    canvas = Canvas(rng, palette, STRIP, COAL, drift)
    scene, rock, columns = passes.Pass(canvas, STRIP[1], 30), canvas.sheet(ROCK), range(STRIP[1])
    for polarity in (1, -1):
        line = canvas.line(0, 0.8)
        line -= np.polyval(np.polyfit(columns, line, 1), columns)
        line += STRIP[0] / 2 - polarity * SEAM_MM / WORKING_MM / 2
        canvas.lay(rock, canvas.beyond(line, polarity, 1.5), ROCK)
        scene.truths.append(passes.Truth(passes.Kind.CONTACT, polarity, line))
    for name in decoys:
        passes.DECOYS[name](scene, 1)
    return scene


@cache
def materials_of(site: int) -> tuple:
    """These seeds take no part in any fitting."""
    return invent_site(np.random.default_rng([site, 31]))


@cache
def face_of(site: int, number: int, rock_mm: float | None) -> passes.Pass:
    """Further along than the calibration, so that coal and rock have changed a little."""
    rng = np.random.default_rng([site, 32, number])
    decoys = DECOYS[(site + number) % len(DECOYS)]
    scene = seam(rng, palette_of(rng, materials_of(site), 0.5), 0.4, decoys)
    for truth in map(scene.contact, (1, -1) if rock_mm else ()):
        edge = truth.rows - truth.polarity * rock_mm / WORKING_MM
        scene.canvas.cover(scene.canvas.beyond(edge, truth.polarity))
    return scene


def measured(camera: Camera, lens_position: bool = True, mount: str = "body") -> Geometry:
    """By the tool's own fit, from points that are tapped exactly."""

    def mark(along_mm: float, height_mm: float) -> Mark:
        column, row = project_all(camera.sees(), np.array([(along_mm, height_mm)], float))[0]
        return Mark(column=column, row=row, height_mm=height_mm, along_mm=along_mm)

    width, height = camera.size
    across = np.array([(share * width, height / 2) for share in (0.3, 0.5, 0.7)])
    left, middle, right = project_all(np.linalg.inv(camera.sees()), across)[:, 0]
    staffs = (left, right) if camera.turn_deg or camera.tilt_deg else (middle,)
    position = LensPosition(height_mm=camera.lens_height_mm, distance_mm=DISTANCE_MM)
    plan = Plan(
        mount=mount,
        marks=[mark(along_mm, height_mm) for along_mm in staffs for height_mm in (750, -750)],
        proof=mark(middle, 400),
        second_proof=mark(middle, -400),
        landmark=None,
        lens_position=position if lens_position else None,
    )
    return fit_geometry(plan, None, CameraSignature(source="simulated", size=camera.size), None)


def exposed(rng: Rng, picture: Floats, at: Installation) -> Grey:
    return to_grey(with_noise(rng, picture * np.float32(at.grey / picture.mean()), at.noise))


@cache
def trained(site: int, mm_per_px: float) -> Model:
    """On five frames in clear air from a square camera of that scale, with one more held out."""
    camera, rng = Camera(mm_per_px), np.random.default_rng([site, 33])
    palette, examples, view = palette_of(rng, materials_of(site), 0), [], camera.sees(2000)
    for number in range(6):
        canvas = seam(rng, palette, 0).canvas
        image = exposed(rng, camera.film(camera.resolved(canvas.picture), view), Installation())
        mask = camera.film(canvas.mask, view, cv2.INTER_NEAREST)
        examples.append(held_example(str(number), image, mask))
    training, held_out = (Labelled(FACE_CLASSES[:2], own) for own in (examples[1:], examples[:1]))
    face = FaceView(measured(camera), camera.size, WORKING_MM, held_out)
    model = train_model(face.rectified(training), held_out=face.held_out)
    scale = {"frame_size": None, "mm_per_px": WORKING_MM}
    return replace(model, record=model.record.model_copy(update=scale))


def frames(rng: Rng, at: Installation, scene: passes.Pass, lost: float, views: list) -> Iterator:
    camera, shape = at.camera, at.camera.size[::-1]
    strip = camera.resolved(scene.canvas.picture, at.speed_m_min / 60 * at.exposure_ms)
    strip = strip * np.float32(100 / strip[200:600].mean())
    grain = 650 / camera.mm_per_px, 1300 / camera.mm_per_px
    plumes = np.exp(0.3 * cloud(rng, (shape[0], 2 * shape[1]), grain))
    blots = cloud(rng, shape, (70, 70))
    mud = np.clip(0.5 + 3 * (blots - np.quantile(blots, 1 - at.mud)), 0, 1) if at.mud else None
    for index, view in enumerate(views):
        picture = camera.film(strip, view)
        if at.bench_mm:
            along_mm = at.travel_mm(index / at.fps)
            nearer = camera.sees(along_mm, further=-at.bench_mm / DISTANCE_MM)
            top = round(project_all(nearer, np.array([(along_mm, BENCH_TOP_MM)]))[0, 1])
            picture[top:] = camera.film(strip, nearer)[top:]
        if lost:
            sway = round(shape[1] / 2 * (1 + math.sin(index / at.fps)))
            picture = veil(picture, -math.log(1 - lost) * plumes[:, sway : sway + shape[1]], 165)
        if at.spray:
            picture = spray(rng)(picture).astype(np.float32)
        if at.mud:
            picture += mud * (50 - picture)
        yield Still(partial(exposed, rng, picture, at), index / at.fps)


def true_heights_mm(scene: passes.Pass, view: Array, size: Size) -> list[float]:
    """Where the roof and the floor cross the measuring column."""
    column = np.array([(size[0] // 2, row) for row in np.linspace(0, size[1], 200)])
    along, rows = project_all(TO_STRIP @ np.linalg.inv(view), column).T
    heights = []
    for polarity in (1, -1):
        line = np.interp(along, range(STRIP[1]), scene.contact(polarity).rows)
        heights.append(WORKING_MM * (STRIP[0] / 2 - line[np.abs(line - rows).argmin()]))
    return heights


def errors_mm(at: Installation, site: int, number: int) -> tuple[Array, Array]:
    """Each frame's time, and the errors of its roof and floor. NaN where a height is invalid."""
    rng, scene = np.random.default_rng([site, 34, number]), face_of(site, number, at.rock_mm)
    times = np.arange(round(at.seconds * at.fps)) / at.fps
    shares = at.changed(times)
    rises = at.arm_mm * shares + rng.normal(0, at.shake_mm, len(times))
    views = [
        at.camera.sees(along_mm, rise_mm, share * at.further, share * at.roll_deg)
        for along_mm, rise_mm, share in zip(at.travel_mm(times), rises, shares, strict=True)
    ]
    model = trained(site, at.camera.mm_per_px)
    if not model.passed_dust_check:  # It could not be deployed.
        return times, np.full((len(times), 2), np.nan)
    geometry = measured(at.camera, at.lens_position, "arm" if at.arm_mm else "body")
    geometry = geometry.model_copy(update={"ignored": at.ignored})
    footage = Footage(lambda _: frames(rng, at, scene, at.dust[number % 2], views), at.fps, None)
    setup = Setup(Config(threads=1), model, geometry)
    judged = replay(setup, footage, Path(), at.plc_log(rng, times))
    said = np.array([(line["roof_mm"], line["floor_mm"]) for _, line in judged], float)
    return times, said - [true_heights_mm(scene, view, at.camera.size) for view in views]


class Sweep(NamedTuple):
    title: str
    field: str
    values: tuple
    others: dict | None = None

    def installation(self, value: object) -> Installation:
        if hasattr(Camera, self.field):
            return Installation(Camera(**{self.field: value}))
        return Installation(**{self.field: value, **(self.others or {})})


LONG = {"seconds": 7.5, "counted_from_s": Installation.change_s[1]}
UNPLACED = {**LONG, "lens_position": False}
FROM_START = {"lens_position": False, "change_s": (-2, -1)}
TURNED_FROM_START = {**FROM_START, "camera": Camera(turn_deg=30)}
FOOT_IGNORED = {"ignored": ((0, 310, 640, 480),)}
STOPPING = {"stops": True, "seconds": 8}
ARM = {"arm_mm": 200, "roll_deg": 8, **LONG}
SWEEPS = {
    "scale": Sweep("Scale, mm a pixel", "mm_per_px", (5, 10)),
    "width": Sweep("Width of face in view, mm", "width_mm", (1600, 1000, 600)),
    "rock": Sweep("Rock in view, mm", "rock_mm", (200, 150)),
    "turn": Sweep("Turned along the face, degrees", "turn_deg", (30, 45, 60)),
    "tilt": Sweep("Tilted upward, degrees", "tilt_deg", (15, 30)),
    "distance": Sweep("Change of distance", "further", (0, -0.2, 0.2, 0.4), LONG),
    "distance-unplaced": Sweep("The same, no lens position", "further", (0.05, 0.2), UNPLACED),
    "distance-at-start": Sweep("The same, from the start", "further", (0.1, 0.2), FROM_START),
    "turned-at-start": Sweep("The same, turned 30 degrees", "further", (0.15,), TURNED_FROM_START),
    "bench": Sweep("Uncut bench, mm nearer", "bench_mm", (100, 200, 400, 800)),
    "bench-ignored": Sweep("The same, ignored", "bench_mm", (400,), FOOT_IGNORED),
    "roll": Sweep("Change of roll, degrees", "roll_deg", (30,), LONG),
    "roll-unplaced": Sweep("The same, no lens position", "roll_deg", (3, 15), UNPLACED),
    "shake": Sweep("Shaking, mm RMS", "shake_mm", (10, 25, 50)),
    "arm": Sweep("Register 103 over the lens's rise", "arm_scale", (1, 1.25, 2), ARM),
    "speed": Sweep("Haulage speed, m/min", "speed_m_min", (3, 32)),
    "exposure": Sweep("Exposure at 32 m/min, ms", "exposure_ms", (20, 40, 80), {"speed_m_min": 32}),
    "fps": Sweep("Frames a second at 32 m/min", "fps", (5, 3), {"speed_m_min": 32}),
    "light": Sweep("Mean grey level", "grey", (10, 25, 50, 140, 180)),
    "noise": Sweep("Noise, grey levels", "noise", (10, 20)),
    "dust": Sweep("Light lost in dust", "dust", tuple((own, own) for own in (0, 0.7, 0.85))),
    "spray": Sweep("Spray", "spray", (True,)),
    "mud": Sweep("Share of the window under mud", "mud", (0.1, 0.3), {"seconds": 7.5}),
    "plc-scale": Sweep("PLC's travel over the true one", "plc_scale", (1.02, 1.1, 1.2)),
    "plc-step": Sweep("Step of the PLC's position, cm", "plc_step_cm", (5, 10)),
    "plc-period": Sweep("Time between the PLC's writes, s", "plc_period_s", (0.25, 0.5)),
    "plc-delay": Sweep("Delay of the position, s", "plc_delay_s", (0.25,)),
    "stop": Sweep("The same, through a stop", "plc_delay_s", (0, 0.05, 0.1, 0.25), STOPPING),
}


def row(at: Installation, sites: int) -> str:
    runs = [errors_mm(at, site, number) for site in range(sites) for number in range(2)]
    times, errors = map(np.concatenate, zip(*runs, strict=True))
    available = np.isfinite(errors[times >= at.counted_from_s]).mean()
    given = np.abs(errors[np.isfinite(errors)])
    if not len(given):
        return "0% | | |"
    wrong = f"{(given > WRONG_MM).sum()} of {len(given)}"
    return f"{available:.0%} | {wrong} | {np.median(given):.0f} | {given.max():.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=3, help="each is filmed in two passes")
    parser.add_argument("--only", nargs="+", choices=SWEEPS, default=SWEEPS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"| What | Value | Available | Over {WRONG_MM} mm off | Median, mm | Worst, mm |")
    for sweep in map(SWEEPS.get, arguments.only):
        for value in sweep.values:
            cells = row(sweep.installation(value), arguments.sites)
            print(f"| {sweep.title} | {value} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
