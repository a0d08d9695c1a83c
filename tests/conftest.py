"""Rules for every test. Shared helpers are in `support.py`."""

import fcntl
import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support import UNOBTAINABLE_PREFIX

# Matrices here are small, so BLAS threads would only spin against the other workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Calibration lowers its own priority to 10, and parallel workers at 0 would starve it.
os.nice(max(0, 9 - os.nice(0)))
_SHARED_MODELS = {"model_path", "checked_once"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Order the files so that no worker waits for a shared model, or ends alone on a slow file."""
    first_paths = {
        next((item.path for item in items if name in item.fixturenames), None)
        for name in _SHARED_MODELS
    }
    dependent_paths = {item.path for item in items if _SHARED_MODELS & set(item.fixturenames)}
    slow_paths = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(
        key=lambda item: (
            item.path not in first_paths,
            item.path in dependent_paths,
            item.path not in slow_paths,
        )
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every tool that it can, so any other skip there hides a test."""
    report = yield
    hidden = report.skipped and not hasattr(report, "wasxfail")
    if hidden and os.environ.get("CI") and UNOBTAINABLE_PREFIX not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="module", autouse=True)
def freeze_heap():
    """A collection over all of Numba's objects would pause the threads that simulate the PLC."""
    gc.freeze()


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Gives a folder that `build` has filled. Parallel workers share it, as training is slow."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    base = Path(os.environ.get("SEAMWATCH_TEST_CACHE", base))

    def folder(name, build):
        with (base / f"{name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.fstat(lock.fileno()).st_size:
                shutil.rmtree(base / name, ignore_errors=True)
                (base / name).mkdir()
                build(base / name)
                print("built", file=lock, flush=True)
        return base / name

    return folder


@pytest.fixture(scope="session")
def calibration_folder(build_once):
    """Labelled frames of the simulated face, as images/ and masks/."""
    from seamwatch_calibration.simulator import write_calibration

    return build_once("calibration", write_calibration)


@pytest.fixture(scope="session")
def compiled_kernels(calibration_folder, build_once):
    """Fills Numba's cache once. Otherwise each worker would compile the same kernels."""
    from seamwatch.vision.pipeline import Pipeline
    from seamwatch_calibration.labelled import load_labelled
    from seamwatch_calibration.training import train_model

    def compile_kernels(_):
        labelled = load_labelled([calibration_folder])
        Pipeline(train_model(labelled, settings={"draft": True}, held_out=labelled)).warm_up()

    build_once(f"kernels-{sys.implementation.cache_tag}", compile_kernels)


@pytest.fixture(scope="session")
def model_path(calibration_folder, compiled_kernels, build_once):
    """The default method at its full size. It is trained once, where `train` would do so twice."""
    from seamwatch.vision.classify.model_file import save_model
    from seamwatch_calibration.labelled import Labelled, load_labelled
    from seamwatch_calibration.simulator import write_calibration
    from seamwatch_calibration.training import train_model

    def train(directory):
        labelled = load_labelled([calibration_folder])
        write_calibration(directory / "longer", len(labelled.examples) + 2)
        unseen = load_labelled([directory / "longer"]).examples[-2:]
        model = train_model(labelled, held_out=Labelled(labelled.classes, unseen))
        save_model(model, directory / "site.model")

    return build_once("model", train) / "site.model"
