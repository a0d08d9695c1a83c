"""Fits the probability that a line is wrong, on invented sites alone, and writes its weights.

Each site is calibrated as a real one is, and then run through passes on a face that has drifted.
Run it after any change to the recogniser, the tracer or a line's features.
"""

import argparse
import itertools
import json
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import cv2
import numpy as np
from materials import further_along, invent_site, leaning_to, photograph
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from seamwatch.vision.arrays import CELL, COAL, FACE_CLASSES, ROCK, WORKING_MM
from seamwatch.vision.augment.degrade import Rng, log_uniform
from seamwatch.vision.augment.swatches import Palette, cut_palette
from seamwatch.vision.classify.methods import find_method
from seamwatch.vision.classify.recogniser import Example, Recogniser, TrainingSet
from seamwatch.vision.contacts import integrity
from seamwatch.vision.contacts.features import VOUCHED_STRIPS, Features
from seamwatch.vision.contacts.integrity import Kind
from seamwatch.vision.contacts.seam import MOST_RISK
from seamwatch.vision.contacts.tracing import Line, Tracer
from seamwatch.vision.frontend.pose import UsualMotion
from seamwatch.vision.frontend.rectify import UNMEASURED, Rectifier, project
from seamwatch.vision.frontend.stage import FrontEnd
from seamwatch.vision.reading import View
from seamwatch_calibration import passes

SITES, TEST_SITES, FRAMES = 56, 8, 8
PASSES = {"field": 200, "mpsc": 15}
"""`mpsc` stands for the methods that judge whole tiles."""
NETWORKS, NODES = 8, 48
LAYOUTS = {"seam": 0.45, "roof": 0.1, "floor": 0.05, "coal": 0.27, "rock": 0.13}
STAINS = ("wet", "bed", "stone_dust", "shadow")
DECOYS = {
    "seam": (
        *passes.DECOYS,
        "throw",
        "canopy",
        "stone_dust",
        "good_cut",
        "good_cut",
        "band",
        "plate",
        "plate",
    ),
    "coal": (*STAINS, "stone_dust", "shadow", "band", "hose", "heap", "thin_rock", *["canopy"] * 3),
    "rock": (*STAINS, "wet", "wet", "bed", "hose", "canopy"),
}
AIR = {"dust": 0.33, "spray": 0.15, "blur": 0.2, "lamp": 0.2, "noise": 0.08, "codec": 0.3}
NEAR_ENOUGH_MM = {Kind.CONTACT: 80, Kind.BAND: 40, Kind.THIN_ROCK: 60, Kind.EDGE: 60}


def palette_of(rng: Rng, site: tuple, drift: float) -> Palette:
    pictures = []
    for value, material, other in zip((COAL, ROCK), site, site[::-1], strict=True):
        here, patchiness = further_along(rng, material, drift), rng.uniform(0.3, 0.6 + drift / 2)
        # Dull coal looks like shale, and broken rock a little like coal.
        alike = rng.integers(1, 3) * (rng.random() < drift * (0.5 if value == COAL else 0.15))
        for index in range(5):
            own = leaning_to(here, other, rng.uniform(0.5, 1)) if index < alike else here
            image = photograph(rng, further_along(rng, own, patchiness)).astype(np.uint8)
            pictures.append((image, np.full(image.shape, value, np.uint8)))
    return cut_palette(pictures, 3, rng)


def calibrate(rng: Rng, site: tuple, method: str) -> Recogniser:
    palette, examples = palette_of(rng, site, 0), []
    for _ in range(6):
        scene = passes.build(rng, palette, (480, 400), 0, 150, drift=0)
        scene.width -= 9
        pair = next(passes.film(scene, 1)).image, scene.canvas.mask[:, :-9]
        examples.append(Example("", lambda pair=pair: pair))
    kind = find_method(method)
    return kind.train(TrainingSet(examples, FACE_CLASSES[:2]), kind.settings_type())


def any_pass(rng: Rng, palette: Palette) -> tuple[passes.Pass, tuple[str, ...], str]:
    layout = rng.choice(list(LAYOUTS), p=list(LAYOUTS.values()))
    count = rng.choice((0, 1, 1, 1, 1, 2)) if layout == "seam" else rng.choice((1, 1, 2))
    decoys = tuple(rng.choice(DECOYS.get(layout, DECOYS["seam"]), count))
    size = (
        int(rng.choice((280, 480, 480))),
        int(rng.choice((280, 400))) if layout == "seam" else int(rng.choice((216, 320))),
    )
    thin = {"good_cut", "thin_rock"} & set(decoys)
    band_mm = rng.choice((log_uniform(rng, 30, 70), log_uniform(rng, 30, 250), 45 if thin else 150))
    scene = passes.build(
        rng, palette, size, FRAMES, band_mm, layout=layout, decoys=decoys, drift=0.4
    )
    harshness = rng.choice((0.5, 0.8, 2.2))  # Troubles come together while the drum cuts.
    air = tuple(name for name, share in AIR.items() if rng.random() < share * harshness)
    return scene, air, " ".join([layout, *decoys, *air])


def mosaics(rng: Rng, scene: passes.Pass, air: tuple[str, ...]) -> Iterator[tuple]:
    """One early mosaic and the last one, each with the strip's point at its top left corner."""
    size = scene.width, scene.canvas.shape[0]
    front = FrontEnd(Rectifier(UNMEASURED, size, View()), UsualMotion())
    wanted = rng.integers(FRAMES - 2), FRAMES - 1
    for index, shot in enumerate(passes.film(scene, FRAMES, air)):
        if not front.step(shot.image, index * passes.FRAME_S, None).blind and index in wanted:
            mosaic = front.mosaic
            corner = project(np.linalg.inv(mosaic.homography), 0j) + shot.left
            yield mosaic.picture, mosaic.frames, corner


def kind_of(line: Line, truths: list[passes.Truth], corner: complex) -> Kind:
    """By its worst error over the strips that it vouches for."""
    strips = round(line.place) + np.arange(-VOUCHED_STRIPS, VOUCHED_STRIPS + 1)
    columns = np.rint(corner.real + CELL * (strips + 0.5) - 0.5).astype(int)
    rows, kind, least_mm = line.edge.rows[strips] - 0.5 + corner.imag, Kind.FALSE, np.inf
    for truth in truths:
        error_mm = WORKING_MM * np.abs(rows - truth.rows[columns]).max()
        if truth.polarity == line.edge.polarity and error_mm < min(
            NEAR_ENOUGH_MM[truth.kind], least_mm
        ):
            kind, least_mm = truth.kind, error_mm
    return kind


def lines_of_site(seed: int, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The features of every line, and its true kind."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    rng = np.random.default_rng([seed, 7])
    site = invent_site(rng)
    recogniser, features, kinds = calibrate(rng, site, method), [], []
    for index in range(PASSES[method]):
        if index % 10 == 0:
            palette = palette_of(rng, site, rng.uniform(0.3, 1.5))
        scene, air, _ = any_pass(rng, palette)
        for picture, frames, corner in mosaics(rng, scene, air):
            column = np.array([(picture.shape[1] / 2, row) for row in (0, len(picture))])
            tracer = Tracer(picture, recogniser.evidence(picture), frames, column, scene.band_rows)
            for line in (
                *tracer.against_rock(),
                *tracer.against_anything(1),
                *tracer.against_anything(-1),
            ):
                features.append(line.features)
                kinds.append(kind_of(line, scene.truths, corner))
    return np.reshape(features, (-1, len(Features._fields))), np.array(kinds, int)


def fit(features: np.ndarray, kinds: np.ndarray) -> dict:
    """Several small networks, whose mean logits are one network of all their nodes."""
    features = features.copy()
    # Models of format 1, and the other methods, have no codes to compare.
    without = np.random.default_rng(0).random(len(features)) < 0.15
    features[without, Features._fields.index("has_texture") :] = 0
    # A contact whose coal the recogniser takes for rock cannot be told from a stain on rock.
    unseen_coal = features[:, Features._fields.index("coal_inside")] < -np.log(2)
    kinds = np.where((kinds == Kind.CONTACT) & unseen_coal, Kind.FALSE, kinds)
    centre, spread = features.mean(axis=0), features.std(axis=0)
    options = {"alpha": 0.1, "max_iter": 60, "learning_rate_init": 0.004, "batch_size": 512}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [
            MLPClassifier((NODES,), random_state=seed, **options).fit(
                (features - centre) / spread, kinds
            )
            for seed in range(NETWORKS)
        ]
    hidden = np.hstack([own.coefs_[0] for own in networks]) / spread[:, None]
    hidden_bias = np.hstack([own.intercepts_[0] for own in networks]) - centre @ hidden
    return {
        "hidden": dict(zip(Features._fields, hidden.round(5).tolist(), strict=True)),
        "hidden_bias": hidden_bias.round(5).tolist(),
        "out": (np.vstack([own.coefs_[1] for own in networks]) / NETWORKS).round(5).tolist(),
        "out_bias": np.mean([own.intercepts_[1] for own in networks], axis=0).round(5).tolist(),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with ProcessPoolExecutor() as pool:
        sites = list(pool.map(partial(lines_of_site, method="field"), range(SITES + TEST_SITES)))
        by_tiles = list(pool.map(partial(lines_of_site, method="mpsc"), range(SITES)))
    weights = fit(*map(np.concatenate, zip(*sites[:SITES], *by_tiles, strict=True)))
    integrity.WEIGHTS.write_text(json.dumps(weights) + "\n")
    features, kinds = map(np.concatenate, zip(*sites[SITES:], strict=True))
    risk = np.array([1 - integrity.probabilities(own)[Kind.CONTACT] for own in features])
    print("On sites left out of the fit\n| Stated risk | Lines | Mean stated | Truly wrong |")
    for low, high in itertools.pairwise((0, MOST_RISK / 4, MOST_RISK, 0.1, 0.5, 1)):
        own = (low < risk) & (risk <= high)
        wrong = np.mean(kinds[own] != Kind.CONTACT)
        print(f"| {low:g} to {high:g} | {own.sum()} | {risk[own].mean():.3f} | {wrong:.3f} |")


if __name__ == "__main__":
    main()
