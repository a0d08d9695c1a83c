"""The site at a glance, and the live picture."""

import hashlib
import os
from dataclasses import asdict

from fastapi import APIRouter

from seamwatch.images import data_url
from seamwatch.vision.arrays import Grey
from seamwatch.vision.reading import Reading, View
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.check.checking import is_current, read_check
from seamwatch_calibration.site.check.holdout import FEWEST_FRAMES
from seamwatch_calibration.site.frames import list_frames
from seamwatch_calibration.site.label.layers import class_layer, lines
from seamwatch_calibration.site.measure.meters import read_meters
from seamwatch_calibration.site.measure.sighting import objection
from seamwatch_calibration.site.measure.survey import current_geometry
from seamwatch_calibration.site.release.deploying import history, is_usable, service_state
from seamwatch_calibration.site.texts import Language, Refusal, catalogue, printable
from seamwatch_calibration.web.common import Json, TheLanguage, TheSite
from seamwatch_calibration.web.errors import explain

router = APIRouter()


@router.get("/texts/{language}")
def texts(site: TheSite, language: Language) -> Json:
    """`site` keeps apart what a browser stores for the sites that one address has served."""
    stated = {name.lower(): value for name, value in vars(limits).items() if name.isupper()}
    name = hashlib.sha256(os.fsencode(site.root.resolve())).hexdigest()[:12]
    return {"texts": catalogue(language), "limits": stated, "site": name}


@router.get("/overview")
def overview(site: TheSite, language: TheLanguage) -> Json:
    """Which steps are done and still hold, and what is wrong with the settings."""
    frames, check, releases = list_frames(site), read_check(site), history(site)
    geometry, problem = current_geometry(site), None
    try:
        site.config()
    except Refusal as refusal:
        problem = explain(refusal, language)
    return {
        "name": printable(site.root.name),
        "problem": problem,
        "done": {
            "measure": geometry is not None and not objection(site, geometry),
            "collect": sum(frame.has_picture() for frame in frames) >= FEWEST_FRAMES,
            "paint": sum(frame.shows_both() for frame in frames) >= FEWEST_FRAMES,
            "check": check is not None and check.passed and is_current(site, check),
            "deploy": bool(releases)
            and is_usable(site, releases[-1])
            and service_state(site, releases[-1])[0] == "running",
        },
    }


@router.get("/live")
def live(site: TheSite) -> Json:
    status = site.status()
    if status is None:
        return {"plc": None}
    answer = {key: status[key] for key in ("plc", "problem", "meaning", "gaps")}
    if snapshot := site.live():
        answer["scene"] = scene(snapshot.image, snapshot.reading, snapshot.view)
        answer["meters"] = read_meters(snapshot.image)
    return answer


def scene(image: Grey, reading: Reading | None, view: View, quality: int = 85) -> Json:
    """A frame and what was read from it, as the page draws them."""
    height, width = image.shape
    return {
        "size": (width, height),
        "picture": data_url(image, ".jpg", quality),
        "regions": class_layer(reading.regions) if reading else None,
        "lines": lines(reading) if reading else {},
        "view": {
            **asdict(view),
            "column": view.column_in(width),
            "window": view.window_in(width, height),
        },
    }
