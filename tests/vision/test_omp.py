"""The kernel against mathematics, a naive twin and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp_gram

import seamwatch
from seamwatch.images import read_grey
from seamwatch.vision.classify.recogniser import Example
from seamwatch.vision.classify.tiles import labelled_tiles
from seamwatch.vision.sparse.ksvd import learn_dictionary
from seamwatch.vision.sparse.omp import sparse_codes
from seamwatch_calibration.labelled import load_labelled
from seamwatch_calibration.simulator import Face, film
from support import need_reference


def unit(rows):
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def naive_patches(tile, height=6, width=6):
    corners = [(y, x) for y in range(0, 48, height) for x in range(0, 48, width)]
    return unit(
        np.array([tile[y : y + height, x : x + width].ravel("F") for y, x in corners], float)
    )


def naive_codes(patches, atoms, nonzeros):
    codes = np.zeros((len(patches), len(atoms)))
    for patch, code in zip(patches, codes, strict=True):
        chosen = []
        for _ in range(nonzeros):
            chosen.append(np.abs(atoms @ (patch - code @ atoms)).argmax())
            code[chosen] = np.linalg.lstsq(atoms[chosen].T, patch, rcond=None)[0]
    return codes


def sklearn_codes(patches, atoms, nonzeros):
    return orthogonal_mp_gram(atoms @ atoms.T, atoms @ patches.T, n_nonzero_coefs=nonzeros).T


def simulated_examples():
    face = Face(length=640)
    return [Example("face", lambda: (next(film(face, 1)).image, face.mask(0)))]


def real_examples():
    return load_labelled([need_reference("data/lumps/a")]).examples


@pytest.mark.parametrize("twin", [naive_codes, sklearn_codes])
@pytest.mark.parametrize("examples", [simulated_examples, real_examples])
def test_pooled_codes_agree_with_a_twin(examples, twin):
    rng = np.random.default_rng(0)
    tiles, _ = labelled_tiles(examples(), 48, 10, rng)
    pairs = [np.vstack([naive_patches(tiles[k]), naive_patches(tiles[-1 - k])]) for k in range(4)]
    dictionaries = np.array([learn_dictionary(pair, 14, 7, rng) for pair in pairs])
    expected = [
        [
            np.abs(twin(naive_patches(tile), atoms, 7)).max(axis=0)
            for atoms in dictionaries.astype(float)
        ]
        for tile in tiles[4:-4]
    ]
    pooled = seamwatch.pooled_codes(tiles[4:-4], dictionaries, 7)
    assert (pooled.shape, pooled.dtype) == ((12, 4, 14), np.float32)
    assert np.mean(np.abs(pooled - expected) < 1e-3) >= 0.995


def test_the_length_of_an_atom_changes_nothing():
    rng = np.random.default_rng(3)
    tiles, atoms = rng.integers(256, size=(2, 48, 48), dtype=np.uint8), rng.normal(size=(1, 14, 36))
    expected = seamwatch.pooled_codes(tiles, unit(atoms), 7)
    np.testing.assert_allclose(seamwatch.pooled_codes(tiles, atoms, 7), expected, atol=1e-5)


def test_oblong_patches_are_flattened_column_by_column():
    rng = np.random.default_rng(1)
    tile, atoms = rng.integers(256, size=(48, 48), dtype=np.uint8), unit(rng.normal(size=(14, 72)))
    expected = np.abs(naive_codes(naive_patches(tile, 12, 6), atoms, 7)).max(axis=0)
    pooled = seamwatch.pooled_codes(tile[None], atoms[None], 7, (12, 6))
    np.testing.assert_allclose(pooled[0, 0], expected, atol=1e-4)


@given(
    st.integers(0, 2**32), st.sampled_from([(9, 2), (16, 2), (14, 11), (20, 3)]), st.integers(1, 40)
)
def test_a_planted_code_is_recovered(seed, shape, count):
    rng, (atoms, nonzeros) = np.random.default_rng(seed), shape
    basis = np.linalg.qr(rng.normal(size=(36, 36)))[0][:atoms]
    dictionary = unit(basis + 0.01 * rng.normal(size=basis.shape))
    planted = np.zeros((count, atoms))
    for code in planted:
        signs = rng.choice((-1, 1), nonzeros)
        code[rng.choice(atoms, nonzeros, replace=False)] = signs * rng.uniform(1, 2, nonzeros)
    found = sparse_codes(planted @ dictionary, dictionary[None], nonzeros)[:, 0]
    np.testing.assert_allclose(found, planted, atol=1e-4)


@given(st.integers(0, 2**32), st.integers(1, 14), st.sampled_from([0, 1, 128, 255]))
def test_flat_patches_and_dependent_atoms_give_the_projection(seed, rank, grey):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(np.column_stack([np.ones(36), rng.normal(size=(36, rank - 1))]))[0].T
    atoms = basis[np.arange(14) % rank]
    pooled = seamwatch.pooled_codes(np.full((1, 48, 48), grey, np.uint8), atoms[None], 7)[0, 0]
    np.testing.assert_allclose(pooled, [grey > 0] + [0] * 13, atol=1e-4)


def test_ksvd_finds_planted_atoms():
    rng = np.random.default_rng(2)
    atoms = unit(rng.normal(size=(10, 36)))
    codes = np.array([rng.permutation([*rng.uniform(0.3, 1, 2), *[0] * 8]) for _ in range(600)])
    signals = (codes * rng.choice((-1, 1), codes.shape)) @ atoms
    learned = learn_dictionary(signals, 14, 2, rng, rounds=30)
    assert np.abs(atoms @ learned.T).max(axis=1).min() > 0.99


def test_ksvd_on_black_patches_gives_unit_atoms():
    atoms = learn_dictionary(np.zeros((5, 36)), 14, 7, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)


def test_read_only_strided_and_empty_tiles(calibration_folder):
    picture = read_grey(calibration_folder / "images/00.png")
    picture.flags.writeable = False
    atoms = unit(np.random.default_rng(0).random((2, 14, 36)))
    view = picture[None, 100:196:2, :48]
    expected = seamwatch.pooled_codes(view.copy(), atoms, 7)
    np.testing.assert_array_equal(seamwatch.pooled_codes(view, atoms, 7), expected)
    assert seamwatch.pooled_codes(view[:0], atoms, 7).shape == (0, 2, 14)


@pytest.mark.parametrize(
    ("tiles", "atoms", "nonzeros", "cause"),
    [
        (np.zeros((1, 48, 48)), np.ones((1, 14, 36)), 7, "uint8"),
        (np.zeros((1, 48, 48), np.uint8), np.ones((14, 36)), 7, r"\(L, K, values\)"),
        (np.zeros((1, 48, 48), np.uint8), np.ones((1, 14, 35)), 7, "35 values"),
        (np.zeros((1, 4, 4), np.uint8), np.ones((1, 14, 36)), 7, "4x4 tiles"),
        (np.zeros((1, 48, 48), np.uint8), np.ones((1, 14, 36)), 15, "15 non-zeros"),
        (np.zeros((1, 48, 48), np.uint8), np.full((1, 14, 36), np.nan), 7, "not finite"),
    ],
)
def test_wrong_arguments_are_named(tiles, atoms, nonzeros, cause):
    with pytest.raises(ValueError, match=cause):
        seamwatch.pooled_codes(tiles, atoms, nonzeros)
