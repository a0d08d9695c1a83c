"""Small labelled sets, and settings that train in a moment."""

import sys

import cv2
import numpy as np

from seamwatch.images import write_image
from seamwatch.vision.classify.methods import find_method
from seamwatch.vision.classify.recogniser import Example, TrainingSet

QUICK = {
    "lcsl": {"tiles": 30},
    "pca-elm": {"tiles": 200},
    "lbp-deelm": {"tiles": 100, "population": 10, "generations": 3},
    "unetpp": {"width": 8, "steps": 50, "batch": 4, "learning_rate": 0.05},
}
TEXTURES = ("fine", "coarse", "streaked")
MINERALS = ("background", "镜质组", "=<b>x</b>")
TINTS = np.array([(40, 40, 40), (120, 140, 160), (175, 140, 139)])  # the last two are one grey


def texture(kind, seed, shape=(96, 96)):
    blur = [(0.4, 0.4), (2.5, 2.5), (5, 0.4)][kind]
    noise = np.random.default_rng([kind, seed]).standard_normal(shape)
    noise = cv2.GaussianBlur(noise, (0, 0), sigmaX=blur[0], sigmaY=blur[1])
    return np.clip(70 + 50 * kind + 15 * noise / noise.std(), 0, 255).astype(np.uint8)


def example(image, value):
    return Example("picture", lambda: (image, np.full(image.shape, value, np.uint8)), value)


def texture_lesson(pictures=4, **options):
    examples = [example(texture(k, seed), k + 1) for k in range(3) for seed in range(pictures)]
    return TrainingSet(examples, TEXTURES, **options)


def train(method, training_set, **settings):
    kind = find_method(method)
    return kind.train(training_set, kind.settings_type(**QUICK[method] | settings))


def write_textures(folder, seeds):
    for kind, name in enumerate(TEXTURES):
        (folder / name).mkdir(parents=True)
        for seed in seeds:
            write_image(folder / name / f"{seed}.png", texture(kind, seed))
    return folder


def section(seed, shape=(160, 208)):
    """A micrograph in BGR and its mask."""
    rng = np.random.default_rng(seed)
    grains = rng.random((4, 5, 3)).astype(np.float32)
    classes = cv2.resize(grains, shape[::-1], interpolation=cv2.INTER_CUBIC).argmax(axis=2)
    image = TINTS[classes] + rng.normal(0, 2, (*shape, 3))
    return image.astype(np.uint8), (classes + 1).astype(np.uint8)


def write_sections(folder, seeds):
    for index, name in enumerate(("images", "masks")):
        (folder / name).mkdir(parents=True)
        for seed in seeds:
            write_image(folder / name / f"{seed}.png", section(seed)[index])
    (folder / "classes.txt").write_text("\n".join(MINERALS), "utf-8")
    return folder


def set_options(method, prefix=""):
    return [f"--set={prefix}{name}={value}" for name, value in QUICK[method].items()]


def python_without(*modules):
    """The start of a command line that runs seamwatch as if these were not installed."""
    code = f"""
import sys
class Absent:
    def find_spec(name, *_):
        if name in {modules}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
from seamwatch.cli import main
main()
"""
    return [sys.executable, "-c", code]
