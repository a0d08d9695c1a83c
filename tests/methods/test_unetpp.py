import subprocess
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score

from methods.kit import python_without, section, texture_lesson, train, write_textures
from seamwatch.errors import InputError
from seamwatch.vision.classify.methods.unetpp import Unetpp, crops
from seamwatch.vision.classify.methods.unetpp.blending import blended_scores
from seamwatch.vision.classify.methods.unetpp.settings import UnetppSettings
from seamwatch.vision.classify.model_file import load_model, save_model
from seamwatch.vision.classify.recogniser import Example, TrainingSet
from seamwatch.vision.classify.segmentation import segment


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
def test_the_lovasz_loss_of_hard_predictions_is_one_less_the_iou(torch, pairs):
    from seamwatch.vision.classify.methods.unetpp.lovasz import lovasz_softmax

    truth, said = np.transpose(pairs)
    iou = jaccard_score(truth, said, labels=np.unique(truth), average="macro")
    loss = lovasz_softmax(torch.eye(4)[said].T, torch.tensor(truth))
    assert float(loss) == pytest.approx(1 - iou, abs=1e-6)


def test_the_lovasz_loss_of_soft_predictions_is_the_mean_over_thresholds(torch):
    from seamwatch.vision.classify.methods.unetpp.lovasz import lovasz_softmax

    rng = np.random.default_rng(0)
    truth, chance = rng.integers(2, size=30), rng.integers(100, size=30) / 100
    thresholds = np.arange(0.005, 1, 0.01)
    hard = np.where(np.abs(truth - chance) > thresholds[:, None], 1 - truth, truth)
    wanted = np.mean([1 - jaccard_score(truth, said, average="macro") for said in hard])
    loss = lovasz_softmax(torch.tensor(np.stack([1 - chance, chance])), torch.tensor(truth))
    assert float(loss) == pytest.approx(wanted, abs=1e-6)


def test_muon_levels_singular_values(torch):
    from seamwatch.vision.classify.methods._muon import orthogonal

    uneven = np.random.default_rng(0).normal(size=(6, 20)) * np.geomspace(1, 50, 6)[:, None]
    values = np.linalg.svd(orthogonal(torch.tensor(uneven)).numpy(), compute_uv=False)
    assert values == pytest.approx(np.ones(6), abs=0.35)


@pytest.mark.parametrize("cell", [1, 3])
def test_the_graph_computes_what_torch_trained_and_every_head_is_supervised(torch, cell):
    from seamwatch.vision.classify.methods.unetpp.export import to_onnx
    from seamwatch.vision.classify.methods.unetpp.training import fit

    training_set, settings = texture_lesson(), UnetppSettings(width=4, cell=cell, steps=6, batch=2)
    network = fit(crops.Crops(training_set, settings), training_set, settings)
    assert [bool(head.weight.grad.any()) for head in network.heads] == [True] * 4
    arrays = {"graph": np.frombuffer(to_onnx(network), np.uint8), "knows_grey": np.array(True)}
    image = section(0)[0][: 32 * cell, : 48 * cell, 0].copy()
    with torch.no_grad():
        wanted = network(torch.tensor(image).float()[None, None])[-1].softmax(1)[0].permute(1, 2, 0)
    found = Unetpp(training_set.classes, settings, arrays).score_map(image)
    assert found == pytest.approx(wanted.numpy(), abs=1e-4)


@given(st.integers(1, 150), st.integers(1, 150))
def test_blending_counts_every_cell_once_and_hides_what_is_wrong_at_a_tiles_edge(height, width):
    def spoiled_at_edges(tile):
        assert max(tile.shape) <= 48 and tile.shape[0] % 16 == tile.shape[1] % 16 == 0
        return np.pad(tile[4:-4, 4:-4] / np.float32(255), [(4, 4), (4, 4), (0, 0)])

    image = np.random.default_rng(0).integers(256, size=(height + 8, width + 8, 1), dtype=np.uint8)
    found = blended_scores(spoiled_at_edges, image, 1, 1, tile=48, overlap=16)
    assert np.allclose(found[4:-4, 4:-4], image[4:-4, 4:-4] / 255, atol=1e-6)


def test_a_real_network_shows_no_grid(mineral_model):
    network, image = load_model(mineral_model).recogniser, section(50, (800, 900))[0]
    whole, blended, abutting = (
        blended_scores(network.score_tile, image, 4, 3, *tiling)
        for tiling in [(256, 64), (128, 64), (128, 0)]
    )
    assert np.abs(blended - whole).max() < min(0.05, np.abs(abutting - whole).max() / 5)


def test_fifty_megapixels_need_little_more_memory_than_their_scores():
    def plain(tile):
        return np.ones((tile.shape[0] // 4, tile.shape[1] // 4, 2), np.float32) / 2

    tracemalloc.start()
    scores = blended_scores(plain, np.broadcast_to(np.uint8(9), (6000, 8400, 3)), 4, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.shape == (1500, 2100, 2) and peak < scores.nbytes + 12e6


def test_colour_tells_apart_what_grey_cannot_and_a_grey_picture_is_left_undecided(mineral_model):
    model = load_model(mineral_model)
    assert model.recogniser.sees_colour and model.record.held_out["miou"] > 0.85
    grey = section(20)[0][..., 1]
    for image in (grey, np.dstack([grey] * 3)):
        assert not segment(model.recogniser, image).any()


def test_a_face_is_judged_in_grey_even_if_photographed_in_colour(torch):
    image, mask = section(0)
    photo = Example("photo", lambda: (image[..., 1], mask), load_colour=lambda: image)
    assert not train("unetpp", TrainingSet([photo], ("coal", "rock", "other")), steps=1).sees_colour


def test_a_set_too_large_to_hold_still_gives_crops_of_its_rarest_class(monkeypatch):
    monkeypatch.setattr(crops, "MAX_PIXELS", 600_000)
    mask = np.ones((1500, 1500), np.uint8)
    mask[900:916, 700:716] = 2
    training_set = TrainingSet([Example("large", lambda: (mask * 100, mask))], ("a", "b"))
    source = crops.Crops(training_set, UnetppSettings(batch=64, exposure=0, cell=1))
    assert sum(image.size for image, _ in source.pictures) <= 600_000
    images, masks = source.batch()
    assert (images[..., 0] == masks * 100).all()
    assert (masks == 2).any(axis=(1, 2)).mean() > 0.2


def test_a_graph_that_cannot_be_loaded_is_a_damaged_model(mineral_model, tmp_path):
    model = load_model(mineral_model)
    model.recogniser.arrays = {**model.recogniser.arrays, "graph": np.arange(99, dtype=np.uint8)}
    save_model(replace(model), tmp_path / "bad.model")
    with pytest.raises(InputError, match=r"bad\.model: damaged"):
        load_model(tmp_path / "bad.model")


def test_a_missing_extra_is_named(mineral_model, tmp_path):
    folder = write_textures(tmp_path, range(2))
    for words, extra in [
        (["train", folder, "--method", "unetpp", "-o", tmp_path / "new.model"], "unetpp-train"),
        (["classify", "--model", mineral_model, folder], "unetpp"),
    ]:
        line = [*python_without("torch", "onnxruntime"), *words]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        assert done.returncode == 2 and done.stderr.count("\n") == 1
        assert f'pip install ".[{extra}]"' in done.stderr
