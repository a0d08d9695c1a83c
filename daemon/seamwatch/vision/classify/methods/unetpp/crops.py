"""Random training crops, in which a rare class is not rare."""

from collections.abc import Iterator

import numpy as np

from seamwatch.vision.arrays import FACE_CLASSES, Array, Grey, Mask
from seamwatch.vision.augment.degrade import degrade
from seamwatch.vision.classify.methods.unetpp.channels import is_grey, with_channels
from seamwatch.vision.classify.methods.unetpp.settings import UnetppSettings
from seamwatch.vision.classify.recogniser import TrainingSet

MAX_PIXELS = 128_000_000
"""What is held in memory. Of a larger set, each picture gives its share as windows."""
_ANCHOR_SPACING = 256
"""One labelled pixel in this many may become the centre of a crop."""
_LIGHTING = np.array([[1, 1, 1], [-0.15, 0, 0.15], [0, 0.04, 0]])
"""How the log gains of B, G and R vary: with exposure, the lamp's warmth, and white balance."""


def _anchors(mask: Mask, rng: np.random.Generator) -> Array:
    """Rows of (class value, y, x), with at least one for each class in the mask."""
    found = [np.zeros((0, 3), np.intp)]
    for value in np.unique(mask[mask > 0]):
        places = np.flatnonzero(mask == value)
        y, x = np.divmod(rng.choice(places, -(-len(places) // _ANCHOR_SPACING)), mask.shape[1])
        found.append(np.column_stack([np.full_like(y, value), y, x]))
    return np.concatenate(found)


def _chances(values: Array, balance: float) -> Array:
    """For each anchor: a mix of every pixel being as likely, and every class."""
    counts = np.bincount(values)
    return np.asarray(
        balance / (counts[values] * np.count_nonzero(counts)) + (1 - balance) / len(values)
    )


def _window(shape: tuple[int, ...], y: int, x: int, side: int) -> tuple[slice, slice]:
    top = max(0, min(y - side // 2, shape[0] - side))
    left = max(0, min(x - side // 2, shape[1] - side))
    return slice(top, top + side), slice(left, left + side)


def _held(
    training_set: TrainingSet, colour: bool, side: int, rng: np.random.Generator
) -> Iterator[tuple[Grey, Mask]]:
    share = MAX_PIXELS // len(training_set.examples)
    for example in training_set.examples:
        image, mask = example.load()
        if colour and example.load_colour and not is_grey(coloured := example.load_colour()):
            image = coloured
        if mask.size <= share:
            yield image, mask
        elif len(anchors := _anchors(mask, rng)):
            count = max(1, share // side**2)
            for _, y, x in rng.choice(anchors, count, p=_chances(anchors[:, 0], 1)):
                window = _window(mask.shape, y, x, side)
                yield image[window].copy(), mask[window].copy()


class Crops:
    def __init__(self, training_set: TrainingSet, settings: UnetppSettings) -> None:
        self.settings = settings
        self.side = settings.crop * settings.cell
        self.rng = np.random.default_rng(training_set.seed)
        self.of_faces = training_set.classes in (FACE_CLASSES, FACE_CLASSES[:2])
        colour = settings.colour and not self.of_faces
        self.pictures = list(_held(training_set, colour, 2 * self.side, self.rng))
        self.any_grey = any(image.ndim == 2 for image, _ in self.pictures)
        self.channels = 3 if any(image.ndim == 3 for image, _ in self.pictures) else 1
        anchors = [_anchors(mask, self.rng) for _, mask in self.pictures]
        self.owners = np.repeat(np.arange(len(anchors)), [len(each) for each in anchors])
        self.anchors = np.concatenate(anchors)
        self.thresholds = _chances(self.anchors[:, 0], settings.balance).cumsum()[:-1]

    def batch(self) -> tuple[Grey, Mask]:
        """Pictures (batch, side, side, channels), and their cells' classes (batch, crop, crop)."""
        images, masks = zip(*(self._varied() for _ in range(self.settings.batch)), strict=True)
        # A cell takes the class of a random pixel, and so learns the shares of its pixels.
        cell = self.settings.cell
        y, x = self.rng.integers(cell, size=2)
        return np.stack(images), np.stack(masks)[:, y::cell, x::cell]

    def _varied(self) -> tuple[Grey, Mask]:
        image, mask = self._cut()
        gains = _LIGHTING[:, : self.channels].T @ self.rng.normal(0, self.settings.exposure, 3)
        image = np.minimum(image * np.exp(gains, dtype=np.float32) + 0.5, 255).astype(np.uint8)
        if self.of_faces and self.rng.random() < 0.5:
            image = degrade(self.rng, image[..., 0])[..., None]
        return image, mask

    def _cut(self) -> tuple[Grey, Mask]:
        index = np.searchsorted(self.thresholds, self.rng.random())
        image, mask = self.pictures[self.owners[index]]
        y, x = self.anchors[index, 1:] + self.rng.integers(-self.side // 3, self.side // 3, 2)
        window = _window(mask.shape, y, x, self.side)
        padding = [(0, self.side - side) for side in mask[window].shape]
        planes = np.dstack([with_channels(image[window], self.channels), mask[window]])
        planes = np.rot90(
            np.pad(planes, [*padding, (0, 0)], "symmetric"), int(self.rng.integers(4))
        )
        planes = planes[::-1] if self.rng.random() < 0.5 else planes
        return planes[..., :-1], planes[..., -1]
