"""Wu and Tian's table of patch size, sparsity and L, repeated on the lump photographs."""

import argparse
import timeit
from functools import partial

import numpy as np
import yardstick

import seamwatch
from seamwatch.vision.classify.methods.mpsc import Mpsc, MpscSettings
from seamwatch.vision.classify.recogniser import Example, TrainingSet
from seamwatch_calibration.labelled import load_labelled

DRAWS = 10
# Patch height and width, T, L, and the paper's accuracy and seconds for ten tiles.
ROWS = (
    (12, 12, 7, 15, 0.603, 1.88),
    (12, 6, 7, 15, 0.912, 1.89),
    (6, 6, 7, 15, 0.985, 2.74),
    (6, 6, 13, 21, 0.985, 5.71),
    (6, 6, 13, 3, 0.912, 0.87),
    (6, 6, 2, 19, 0.853, 1.79),
    (6, 6, 2, 5, 0.809, 0.49),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    yardstick.add_reference_argument(parser)
    reference = parser.parse_args().reference
    lumps, rng = reference / "data/lumps", np.random.default_rng(0)
    labelled = load_labelled([lumps / "a", lumps / "b"])
    examples = [Example(e.name, partial(tuple, e.load())) for e in labelled.examples]
    tiles, names = zip(*yardstick.load(reference, "facebench").pure_tiles(lumps / "c"), strict=True)
    tiles, is_rock = np.array(tiles, np.uint8), np.array(names) == "rock"
    print("| Patch | Sparsity | L | Paper | Ours | Paper, ms for ten tiles | Ours, ms |")
    for height, width, nonzeros, members, published, seconds in ROWS:
        settings = MpscSettings(
            patch_height=height, patch_width=width, nonzeros=nonzeros, members=members
        )
        arrays, scores = Mpsc.train(TrainingSet(examples, labelled.classes), settings).arrays, []
        for _ in range(DRAWS):
            drawn = rng.choice(settings.dictionaries, members, replace=False)
            mpsc = Mpsc(labelled.classes, settings, {**arrays, "members": drawn})
            right = np.array([mpsc.score(tile).argmax() for tile in tiles]) == is_rock
            scores.append((right[is_rock].mean() + right[~is_rock].mean()) / 2)
        words = tiles[:10], arrays["dictionaries"][drawn], nonzeros, (height, width)
        ms = 1e3 * min(timeit.repeat(partial(seamwatch.pooled_codes, *words), number=1, repeat=20))
        print(
            f"| {height}×{width} | {1 - nonzeros / settings.atoms:.2f} | {members} | {published} "
            f"| {np.mean(scores):.3f} ± {np.std(scores):.3f} | {1e3 * seconds:,.0f} | {ms:.2f} |"
        )


if __name__ == "__main__":
    main()
