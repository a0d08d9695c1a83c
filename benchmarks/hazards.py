"""Roof, floor and marker on the simulated face, through spray, shadows and hoses."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from seamwatch.vision.arrays import Array, Floats
from seamwatch.vision.augment.degrade import Rng, cloud, to_grey, veil, with_noise
from seamwatch.vision.classify.model_file import Model
from seamwatch.vision.pipeline import Pipeline
from seamwatch_calibration.labelled import load_labelled
from seamwatch_calibration.simulator import Face, film, write_calibration
from seamwatch_calibration.training import train_model

FRAMES, SETTLE, WRONG_PX = 30, 5, 20
ROWS, COLUMNS = np.mgrid[:480, -320:320].astype(np.float32)
Hazard = Callable[[Floats], Array]


def nothing(rng: Rng) -> Hazard:
    return np.asarray


def spray(rng: Rng) -> Hazard:
    """Small, dense clouds and bright drops, new in every frame."""

    def sprayed(picture: Floats) -> Array:
        depth = np.maximum(0.3 + 0.5 * cloud(rng, picture.shape, (30, 50)), 0)
        return veil(picture, depth, 220) + 120 * (cloud(rng, picture.shape, (6, 1.5)) > 2.4)

    return sprayed


def shadow(rng: Rng) -> Hazard:
    """The machine's own, with a hard edge along the seam."""
    beyond = rng.choice((-1, 1)) * (ROWS - rng.uniform(60, 420) - rng.uniform(-0.1, 0.1) * COLUMNS)
    light = 1 - rng.uniform(0.3, 0.65) * np.clip(0.5 + beyond / rng.uniform(2, 12), 0, 1)
    return lambda picture: picture * light


def hose(rng: Rng) -> Hazard:
    """It hangs along the seam, and sways."""
    sag = ROWS - rng.uniform(60, 420) - rng.uniform(-4e-4, 4e-4) * COLUMNS**2
    radius, grey = rng.uniform(8, 25), rng.uniform(20, 170)
    braid = 1 + 0.1 * np.sin(0.8 * COLUMNS + ROWS)

    def hung(picture: Floats) -> Array:
        roundness = 1 - ((sag + rng.uniform(-3, 3)) / radius) ** 2
        return np.where(roundness > 0, grey * braid * (0.5 + 0.7 * abs(roundness) ** 0.5), picture)

    return hung


def count(model: Model, seed: int, dust: float, make: Callable[[Rng], Hazard]) -> Counter[str]:
    """Of four faces in turn, two have a band, one has none, and one is plain coal or rock."""
    only = ("coal", "rock")[seed // 4 % 2] if seed % 4 == 3 else None
    face = Face(2000 + seed, length=900, band=seed % 4 < 2, only=only)
    rng, pipeline, counts = np.random.default_rng(seed), Pipeline(model), Counter[str]()
    hazard = make(rng)
    for index, shot in enumerate(film(face, FRAMES, step_px=8, dust=dust, seed=seed)):
        frame = to_grey(with_noise(rng, hazard(shot.image.astype(np.float32)), 1))
        reading = pipeline.step(frame, index / 10)
        for edge, kind in ("roof", "contact"), ("floor", "contact"), ("marker", "marker"):
            said, true = getattr(reading, edge), getattr(shot, edge)
            due = true is not None and index >= SETTLE
            counts[f"{kind} readings"] += 1
            counts[f"{kind} due"] += due
            counts[f"{kind} given"] += due and said is not None
            counts[f"{kind} wrong"] += bool(said and abs(said.row - (true or np.inf)) > WRONG_PX)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=24)
    faces = range(parser.parse_args().faces)
    with tempfile.TemporaryDirectory() as name:
        write_calibration(Path(name), 12)
        model = train_model(load_labelled([Path(name)]))
    print("| Pass | Roof and floor: available | wrong | Marker: available | wrong |")
    for title, dust, make in (
        ("Clear air", 0.0, nothing),
        ("Dust", 0.45, nothing),
        ("Spray", 0.0, spray),
        ("A hard shadow", 0.0, shadow),
        ("A hose along the seam", 0.0, hose),
    ):
        totals = sum((count(model, seed, dust, make) for seed in faces), Counter[str]())
        cells = (
            f"{totals[f'{kind} given'] / totals[f'{kind} due']:.2f} "
            f"| {totals[f'{kind} wrong'] / totals[f'{kind} readings']:.3f}"
            for kind in ("contact", "marker")
        )
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
