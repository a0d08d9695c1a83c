"""Shares of area, and how far the pictures of one sample agree on them."""

from dataclasses import dataclass

from scipy import stats

from seamwatch.vision.arrays import Array

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Share:
    """In per cent. The interval is missing where the pictures cannot give one."""

    percent: float
    low: float | None = None
    high: float | None = None


def share(parts: Array, wholes: Array) -> Share | None:
    """From each picture's pixels of one class, and of all that count. None if none count.

    Neighbouring pixels are not independent, so the picture is the unit of sampling. The interval
    is Korn and Graubard's: a binomial one, for the number of points that would vary as much.
    """
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]
    if not (pictures := len(wholes)):
        return None
    ratio = float(parts.sum() / wholes.sum())
    if pictures == 1 or ratio in (0, 1):
        return Share(100 * ratio)
    residuals = (parts - ratio * wholes) / wholes.sum()
    variance = pictures / (pictures - 1) * (residuals**2).sum()
    tail = (1 - CONFIDENCE) / 2
    widening = (stats.t.ppf(tail, pictures - 1) / stats.norm.ppf(tail)) ** 2
    points = 1 / max(variance * widening / (ratio * (1 - ratio)), 1 / wholes.sum())
    hits, misses = points * ratio, points * (1 - ratio)
    low, high = stats.beta.ppf(tail, hits, misses + 1), stats.beta.isf(tail, hits + 1, misses)
    return Share(100 * ratio, 100 * float(low), 100 * float(high))


@dataclass(frozen=True)
class ClassShare:
    name: str
    pixels: int
    with_background: Share | None
    without_background: Share | None


@dataclass(frozen=True)
class Composition:
    """Undecided pixels are in no class's share."""

    classes: list[ClassShare]
    undecided_percent: float


def composition(counts: Array, classes: tuple[str, ...], background: frozenset[str]) -> Composition:
    """From pixel counts (pictures, 1 + classes), of which the first is the undecided."""
    decided = counts[:, 1:]
    material = decided[:, [name not in background for name in classes]].sum(axis=1)
    shares = [
        ClassShare(
            name,
            int(own.sum()),
            share(own, decided.sum(axis=1)),
            share(own, material) if background and name not in background else None,
        )
        for name, own in zip(classes, decided.T, strict=True)
    ]
    return Composition(shares, float(100 * counts[:, 0].sum() / counts.sum()))
