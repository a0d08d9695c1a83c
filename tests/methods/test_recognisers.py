"""What all four methods promise."""

import numpy as np
import pytest

from methods.kit import TEXTURES, example, texture, texture_lesson, train
from seamwatch.errors import InputError
from seamwatch.vision.classify.methods import _sliding
from seamwatch.vision.classify.model_file import Model, Record, load_model, save_model
from seamwatch.vision.classify.recogniser import Example, TrainingSet
from seamwatch.vision.classify.segmentation import segment

SLIDING = ["lcsl", "pca-elm", "lbp-deelm"]


def test_it_learns_three_textures_and_answers_alike_from_its_file(method, tmp_path):
    recogniser = train(method, texture_lesson())
    save_model(Model(recogniser, Record(method=method)), tmp_path / "a.model")
    loaded = load_model(tmp_path / "a.model").recogniser
    unseen = [texture(kind, 99, (120, 200)) for kind in range(3)]
    assert [loaded.score(image).argmax() for image in unseen] == [0, 1, 2]
    stripes = np.hstack(unseen)
    assert (loaded.score_map(stripes) == recogniser.score_map(stripes)).all()
    assert segment(loaded, stripes)[60, [100, 300, 500]].tolist() == [1, 2, 3]

    for shape in [(1, 1), (1, 300), (300, 2), (47, 65)]:
        for image in (np.zeros(shape, np.uint8), stripes.T[: shape[0], : shape[1]]):
            scores = loaded.score_map(image)
            assert scores.dtype == np.float32 and scores.shape[2] == 3
            assert scores.min() >= 0 and scores.sum(axis=2).max() <= 1.0001


def test_a_seed_gives_one_model_even_from_one_picture_of_each_class(method):
    brief = {"steps": 2} if method == "unetpp" else {"tiles": 3}
    first, again, other = (
        Model(train(method, texture_lesson(1, seed=seed), **brief), Record(method=method)).checksum
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SLIDING)
def test_classes_that_look_the_same_draw_no_sure_answer(name):
    flat = np.full((20, 20), 90, np.uint8)
    recogniser = train(name, TrainingSet([example(flat, 1), example(flat, 2)], TEXTURES[:2]))
    assert recogniser.score(flat) == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize("name", ["pca-elm", "lbp-deelm"])
def test_a_picture_unlike_any_trained_on_is_left_undecided(name):
    checks = (np.indices((96, 96)).sum(axis=0) % 2 * 255).astype(np.uint8)
    recogniser = train(name, texture_lesson())
    assert recogniser.is_sure(texture(0, 99), recogniser.score(texture(0, 99)))
    assert not segment(recogniser, checks).any()


@pytest.mark.parametrize("name", SLIDING)
def test_a_class_of_specks_is_named(name):
    image, mask = texture(0, 0), np.ones((96, 96), np.uint8)
    mask[0, 0] = 2
    with pytest.raises(InputError, match="'coarse'"):
        train(name, TrainingSet([Example("specks", lambda: (image, mask))], TEXTURES[:2]))


def test_strips_leave_no_trace(monkeypatch):
    recogniser, image = train("pca-elm", texture_lesson()), texture(1, 9, (203, 150))
    whole = recogniser.score_map(image)
    monkeypatch.setattr(_sliding, "_WINDOWS_AT_ONCE", 40)
    assert recogniser.score_map(image) == pytest.approx(whole, abs=1e-5)


def test_lcsl_learns_its_atoms_from_the_auxiliary_pictures_however_few():
    def with_auxiliary(kind):
        auxiliary = [lambda: texture(kind, 5, (150, 130)), lambda: np.zeros((1, 3), np.uint8)]
        return train("lcsl", texture_lesson(auxiliary=auxiliary))

    fine, coarse = with_auxiliary(0), with_auxiliary(1)
    assert fine.arrays["atoms"].shape == (134, 64)
    assert not np.allclose(fine.arrays["atoms"], coarse.arrays["atoms"], atol=0.01)
    assert [coarse.score(texture(kind, 99)).argmax() for kind in range(3)] == [0, 1, 2]
