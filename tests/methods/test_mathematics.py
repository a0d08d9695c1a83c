"""The equations that the papers print, or leave to be derived."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.svm import SVC

from seamwatch.vision.classify.methods import _elm, _locality, _sliding, _svm
from seamwatch.vision.classify.methods.lbp_deelm import LbpDeelmSettings, evolve, survives
from seamwatch.vision.classify.recogniser import no_progress

generators = st.integers(0, 1000).map(np.random.default_rng)


def objective(samples, atoms, codes, beta):
    distances = ((samples[:, None] - atoms) ** 2).sum(axis=2)
    return ((samples - codes @ atoms) ** 2).sum() + beta * (codes**2 * distances).sum()


@given(generators, st.sampled_from([0.001, 0.5]))
def test_a_code_is_the_best_on_its_nearest_atoms_that_sums_to_one(rng, beta):
    sample, atoms = rng.normal(size=(1, 8)), rng.normal(size=(20, 8))
    code = _locality.local_codes(sample, atoms, 5, beta)[0]
    used = np.flatnonzero(code)
    assert set(used) == set(np.argsort(((atoms - sample) ** 2).sum(axis=1))[:5])
    assert code.sum() == pytest.approx(1)
    slopes = approx_fprime(code, lambda other: objective(sample, atoms, other[None], beta))
    assert np.ptp(slopes[used]) < 1e-4


@given(generators)
def test_the_dictionary_step_reaches_the_minimum(rng):
    samples = rng.normal(size=(30, 4))
    codes = _locality.local_codes(samples, samples[:6] + 0.3, 3, 0.3)
    atoms = _locality.best_atoms(samples, codes, 0.3).ravel()
    slopes = approx_fprime(atoms, lambda flat: objective(samples, flat.reshape(6, 4), codes, 0.3))
    assert np.abs(slopes).max() < 1e-4


def test_learning_lowers_the_objective_and_survives_repeated_samples():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(200, 6))
    start, learned = samples[:20], _locality.learn_atoms(samples, 20, 3, 0.001, rng)
    before, after = (
        objective(samples, atoms, _locality.local_codes(samples, atoms, 3, 0.001), 0.001)
        for atoms in (start, learned)
    )
    assert after < 0.75 * before
    repeated = samples[:2].repeat(20, axis=0)
    atoms = _locality.learn_atoms(repeated, 20, 3, 0.001, rng)
    rebuilt = _locality.local_codes(repeated, atoms, 3, 0.001) @ atoms
    assert rebuilt == pytest.approx(repeated, abs=1e-3)


@given(generators)
def test_the_elm_is_sigmoid_and_least_squares(rng):
    features, labels = rng.normal(size=(60, 4)), np.arange(60) % 3
    inputs = _elm.random_inputs(rng, 4, 7)
    nodes = _elm.hidden(features, inputs)
    assert nodes == pytest.approx(expit(features @ inputs[:4] + inputs[4]))
    wanted = np.linalg.lstsq(nodes, np.eye(3)[labels], rcond=None)[0]
    assert _elm.output_weights(nodes, labels) == pytest.approx(wanted)


def test_a_rare_class_weighs_as_much_as_a_common_one():
    labels = np.array([0] * 90 + [1] * 10)
    assert _elm.output_weights(np.ones((100, 1)), labels)[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("nodes", [5, 30, 60])
def test_an_elm_that_learned_noise_is_not_sure(nodes):
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(50, 6)), np.arange(50) % 2
    machine = _elm.fit(features, labels, _elm.random_inputs(rng, 6, nodes))
    assert _sliding.softmax(_elm.logits(features, machine)).max() < 0.8


def test_the_smaller_norm_survives_only_a_level_cost():
    parent = np.array([[1.0, 5]] * 4)
    trial = np.array([[0.9, 9], [0.99, 9], [1.01, 1], [1.1, 1]])
    assert survives(trial, parent, 0.02).tolist() == [True, False, True, False]


def test_evolution_beats_its_first_generation_and_keeps_within_bounds():
    def judge(inputs):
        return float(np.mean((inputs - 0.9) ** 2)), 0.0

    def best(generations):
        settings = LbpDeelmSettings(nodes=1, population=40, spread=0.5, generations=generations)
        return evolve(judge, settings, np.random.default_rng(0), no_progress)

    assert judge(best(40))[0] < judge(best(0))[0] / 3
    assert np.abs(best(40)).max() <= 1


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_runs_from_arrays_as_scikit_learns_does(classes, monkeypatch):
    monkeypatch.setattr(_svm, "_search", lambda *_: (0.5, 2.0))
    rng = np.random.default_rng(0)
    labels = np.arange(280) % classes
    features = 2 * np.eye(classes)[labels] + rng.normal(size=(280, classes))
    logits = _svm.logits(features[80:], _svm.fit(features[:80], labels[:80], 0))
    theirs = SVC(gamma=0.5, C=2).fit(features[:80], labels[:80]).predict(features[80:])
    outright = logits.max(axis=1) > 0
    assert outright.mean() > 0.9
    assert (logits.argmax(axis=1) == theirs)[outright].all()
