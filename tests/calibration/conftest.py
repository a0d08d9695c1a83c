import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from calibration import kit
from daemon import rig
from seamwatch_calibration.site.check.checking import run_check
from seamwatch_calibration.site.folder import Site
from seamwatch_calibration.site.release.deploying import deploy
from support import need_tool


@pytest.fixture(scope="session")
def face():
    return kit.the_face()


@pytest.fixture(scope="module")
def browser():
    chromium = need_tool("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site", create=True)


@pytest.fixture(scope="session")
def checked_once(face, compiled_kernels, build_once):
    def check(folder):
        kit.measure_and_paint(site := Site(folder), face)
        with kit.shorten_training():
            run_check(site)

    return build_once("checked", check)


@pytest.fixture
def checked(checked_once, site):
    """A site that is measured, painted and checked, and not yet deployed."""
    shutil.copytree(checked_once, site.root, dirs_exist_ok=True)
    return site


@pytest.fixture(scope="session")
def released_once(checked_once, tmp_path_factory):
    site = Site(shutil.copytree(checked_once, tmp_path_factory.mktemp("released") / "site"))
    deploy(site)
    for off_mm in (500, 1000):
        kit.check_with_datum(site, off_mm)
        deploy(site)
    return site.root


@pytest.fixture
def released(released_once, site):
    """A site with three releases, whose datums lie 500 mm apart."""
    shutil.copytree(released_once, site.root, dirs_exist_ok=True)
    return site


@pytest.fixture
def shearer(site, face, tmp_path, monkeypatch):
    """The real daemon on the site, not yet started: no bench, no model and no geometry."""
    np.save(tmp_path / "scene.npy", kit.hauling(face, kit.UNSEEN_PLACE))
    shearer = rig.Site(site.root, None, SimpleNamespace(path=tmp_path / "scene.npy"))
    shearer.configure(bench=None, geometry=None)
    shearer.haul(5 * kit.STEP_PX)
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(shearer.runtime))
    yield shearer
    shearer.close()
