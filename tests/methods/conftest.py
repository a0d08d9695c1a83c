import pytest

from methods.kit import QUICK, write_sections
from seamwatch.vision.classify.model_file import save_model
from seamwatch_calibration.labelled import load_labelled
from seamwatch_calibration.training import train_model
from support import require_module


@pytest.fixture(scope="session")
def torch():
    """On one thread: several only spin against each other on a busy machine."""
    for module in ("onnxruntime", "onnx"):
        require_module(module)
    library = require_module("torch")
    library.set_num_threads(1)
    return library


@pytest.fixture(params=QUICK)
def method(request):
    if request.param == "unetpp":
        request.getfixturevalue("torch")
    return request.param


@pytest.fixture(scope="session")
def sections(tmp_path_factory):
    """Micrographs that `mineral_model` has not trained on."""
    return write_sections(tmp_path_factory.mktemp("sections"), range(10, 14))


@pytest.fixture(scope="session")
def mineral_model(torch, sections, tmp_path_factory):
    folder = write_sections(tmp_path_factory.mktemp("minerals"), range(4))
    labelled, held_out = load_labelled([folder]), load_labelled([sections])
    model = train_model(labelled, "unetpp", settings=QUICK["unetpp"], held_out=held_out)
    save_model(model, folder / "minerals.model")
    return folder / "minerals.model"
