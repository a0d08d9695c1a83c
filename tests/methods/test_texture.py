import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from methods.kit import texture
from seamwatch.vision.classify.methods._texture import lbp_codes, lbp_histograms, statistics
from support import require_module

pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=3, max_side=20))


@pytest.fixture(scope="module")
def reference():
    return require_module("skimage").feature


@pytest.mark.parametrize("kind", range(3))
def test_lbp_is_scikit_images(reference, kind):
    image = texture(kind, 0, (70, 90))
    theirs = reference.local_binary_pattern(image, 8, 1, "uniform")[1:-1, 1:-1].astype(int)
    # It interpolates in floating point, so rounding decides where a 2 × 2 block is level.
    assert (lbp_codes(image) != theirs).mean() < 0.002
    wanted = np.bincount(theirs.ravel(), minlength=10) / theirs.size
    assert lbp_histograms(image, image.shape, 1)[0, 0] == pytest.approx(wanted, abs=0.002)


@given(st.permutations(range(256)))
def test_lbp_is_exactly_scikit_images_without_ties(reference, values):
    image = np.array(values, np.uint8).reshape(16, 16)
    assert (
        lbp_codes(image) == reference.local_binary_pattern(image, 8, 1, "uniform")[1:-1, 1:-1]
    ).all()


@given(pictures)
def test_lbp_ignores_turns_and_exposure(image):
    assert (lbp_codes(np.rot90(image)) == np.rot90(lbp_codes(image))).all()
    assert (lbp_codes(image // 4 * 2 + 9) == lbp_codes(image // 4)).all()


@given(pictures, st.sampled_from([2, 16, 64]))
def test_cooccurrence_is_scikit_images(reference, image, levels):
    angles = np.arange(4) * np.pi / 4
    counts = reference.graycomatrix(image // (256 // levels), [1], angles, levels, symmetric=True)
    counts = counts.sum(axis=3, keepdims=True)
    wanted = [
        reference.graycoprops(counts, n)[0, 0]
        for n in ("ASM", "entropy", "contrast", "homogeneity")
    ]
    found = statistics(image, image.shape, 1, levels)[0, 0, 6:]
    assert found == pytest.approx([*wanted, counts.max() / counts.sum()], abs=1e-9)


@given(pictures)
def test_grey_statistics_are_scipys(image):
    greys = image.ravel().astype(float)
    skew, kurtosis = (stats.skew(greys), stats.kurtosis(greys)) if greys.std() else (0, 0)
    uniformity = ((np.bincount(image.ravel()) / image.size) ** 2).sum()
    wanted = [(greys > greys.mean()).mean(), greys.mean(), greys.var(), skew, uniformity, kurtosis]
    assert statistics(image, image.shape, 1, 8)[0, 0, :6] == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("describe", [lbp_histograms, lambda *where: statistics(*where, 16)])
def test_a_window_of_a_frame_is_described_as_the_tile_alone(describe):
    frame = texture(1, 0, (45, 61))
    found = describe(frame, (20, 24), 7)
    assert found.shape[:2] == (4, 6)
    for row, column in np.ndindex(4, 6):
        tile = frame[7 * row : 7 * row + 20, 7 * column : 7 * column + 24]
        assert (describe(tile, tile.shape, 1)[0, 0] == found[row, column]).all()
