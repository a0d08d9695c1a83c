"""`pooled_codes` beside SPAMS and scikit-learn, on the same patches and one thread.

Ours is timed from 8-bit tiles to pooled codes. The peers are given ready patches, and only code.
"""

import argparse
import timeit
import warnings
from pathlib import Path

import numpy as np
import spams
from sklearn.linear_model import orthogonal_mp_gram
from threadpoolctl import threadpool_limits

import seamwatch
from seamwatch.vision.classify.recogniser import Example
from seamwatch.vision.classify.tiles import labelled_tiles
from seamwatch.vision.sparse.ksvd import learn_dictionary
from seamwatch.vision.sparse.pooling import unit_patches
from seamwatch_calibration.labelled import load_labelled
from seamwatch_calibration.simulator import Face, film

MEMBERS, TILES, ROUNDS = 15, 100, 7
SHAPES = ((14, 7), (14, 2), (14, 13), (8, 4), (16, 8), (32, 3), (32, 8), (64, 8))


def compare(tiles: np.ndarray, atoms: int, nonzeros: int) -> str:
    rng = np.random.default_rng(0)
    pairs = (unit_patches(np.vstack([tiles[k], tiles[-1 - k]]), (6, 6)) for k in range(MEMBERS))
    dictionaries = np.array([learn_dictionary(pair, atoms, nonzeros, rng) for pair in pairs])
    patches = np.asfortranarray(unit_patches(np.vstack(list(tiles)), (6, 6)).T)
    columns = [np.asfortranarray(own.T) for own in dictionaries]

    def with_spams() -> list:
        options = {"L": nonzeros, "eps": 0.0, "lambda1": 0.0, "numThreads": 1}
        return [spams.omp(patches, own, **options) for own in columns]

    def with_sklearn() -> list:
        few = patches[:, :64]
        return [orthogonal_mp_gram(d.T @ d, d.T @ few, n_nonzero_coefs=nonzeros) for d in columns]

    found = np.mean([codes.nnz for codes in with_spams()]) / patches.shape[1]
    if found < 0.95 * nonzeros:
        raise SystemExit(f"SPAMS stopped early, at {found:.1f} non-zeros")
    runs = (
        (lambda: seamwatch.pooled_codes(tiles, dictionaries, nonzeros), patches.shape[1]),
        (with_spams, patches.shape[1]),
        (with_sklearn, 64),
        (lambda: seamwatch.pooled_codes(tiles[:10], dictionaries, nonzeros), 1e6 / MEMBERS),
    )
    # The contenders take turns, so that a slow spell of the machine falls on all of them.
    times = [[timeit.timeit(run, number=1) / n for run, n in runs] for _ in range(ROUNDS)]
    ours, peer, sklearn, ten_ms = np.median(times, axis=0) / MEMBERS * 1e9
    return (
        f"| {atoms} | {nonzeros} | {ours:.0f} | {peer:,.0f} | {peer / ours:.1f}× "
        f"| {sklearn:,.0f} | {ten_ms:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", nargs="?", type=Path, help="by default the simulated face")
    parser.add_argument("--headline", action="store_true", help="only K=14, T=7")
    options = parser.parse_args()
    face = Face(length=640)
    examples = [Example("face", lambda: (next(film(face, 1)).image, face.mask(0)))]
    examples = load_labelled([options.labelled]).examples if options.labelled else examples
    tiles, _ = labelled_tiles(examples, 48, TILES // 2, np.random.default_rng(0))
    print(
        "ns for a patch and dictionary\n| K | T | seamwatch | SPAMS | Ratio | scikit-learn |",
        end="",
    )
    print(" Ten tiles, ms |")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for shape in SHAPES[: 1 if options.headline else None]:
            print(compare(tiles, *shape), flush=True)


if __name__ == "__main__":
    main()
