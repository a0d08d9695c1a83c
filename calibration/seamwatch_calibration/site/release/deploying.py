"""Putting a checked model and its geometry into service, and taking them out again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from seamwatch.control.client import HUNG_MS, NotRunning
from seamwatch.deciding.setup import manual_geometry
from seamwatch.deployment import (
    INDEX,
    Index,
    Release,
    geometry_file_name,
    load_release,
    pair_id,
    read_releases,
)
from seamwatch.errors import Damaged, InputError
from seamwatch.files import path_exists
from seamwatch.geometry import Geometry
from seamwatch.vision.classify.model_file import load_model
from seamwatch_calibration.site.check.checking import is_current, model_path, read_check
from seamwatch_calibration.site.folder import Site, now, store
from seamwatch_calibration.site.measure.sighting import objection
from seamwatch_calibration.site.measure.survey import read_survey
from seamwatch_calibration.site.release.damage import is_whole_file
from seamwatch_calibration.site.texts import Conflict, Refusal

_UNHEARD = ".unheard-"

State = Literal["waiting", "hung", "behind", "fault", "running"]


def deploy(site: Site, after: int | None = None, checked: str | None = None) -> Release:
    """`after` is the last release, and `checked` the check's model, as the caller saw them."""
    with site.locked("deploy"), site.locked():
        releases = history(site)
        _expect(releases, after)
        check = read_check(site)
        if check is None:
            raise Refusal("check_first")
        if checked not in (None, check.model):
            raise Conflict("checked_elsewhere")
        if not is_current(site, check):
            raise Refusal("check_again")
        model = load_model(model_path(site, check))
        if not (check.passed and model.passed_dust_check):
            raise Refusal("check_failed")
        files, geometry_name = {check.model: model.to_bytes()}, None
        if measured := read_survey(site).geometry:
            content = measured.model_dump_json(indent=1).encode()
            geometry_name = geometry_file_name(content)
            files[geometry_name] = content
        if releases and (releases[-1].model, releases[-1].geometry) == (check.model, geometry_name):
            # A second entry for one pair would make the next rollback change nothing.
            put_in_service(site, releases, measured, files)
            return releases[-1]
        release = Release(
            number=next_number(releases),
            id=check.id,
            when=now(),
            model=check.model,
            geometry=geometry_name,
            scores={
                f"{air}_{name}": round(value, 4)
                for air, scores in check.scores.items()
                for name, value in scores.model_dump(exclude_none=True).items()
            },
        )
        put_in_service(site, [*releases, release], measured, files)
    return release


def history(site: Site) -> tuple[Release, ...]:
    """Empty if the list is damaged, which must not stand in the way of a new release."""
    try:
        return read_releases(site.root)
    except Damaged:
        return ()


def is_usable(site: Site, release: Release) -> bool:
    return all(is_whole_file(site.deployed / name) for name in release.files)


def rollback_target(releases: Sequence[Release]) -> Release | None:
    """What was in service before the present pair first came, so rollbacks keep going back."""
    if not releases:
        return None
    origin = releases[-1].restores or releases[-1].number
    return next((release for release in reversed(releases) if release.number < origin), None)


def unfinished_rollback(site: Site) -> Release | None:
    """The last release, if a rollback made it and has not heard that the daemon took it up."""
    last = history(site)[-1:]
    unheard = last and last[0].restores and _unheard_path(site, last[0]).exists()
    return last[0] if unheard else None


def roll_back(site: Site, after: int | None = None, to: int | None = None) -> Release:
    """A second try finishes the first. Only `to` goes further back before a daemon has answered."""
    with site.locked("deploy"):
        releases = read_releases(site.root)
        if to is None:
            target = unfinished_rollback(site) or rollback_target(releases)
        else:
            target = next((release for release in releases if release.number == to), None)
        if target is None:
            raise Refusal("no_earlier")
        added = []
        if target.files != releases[-1].files:
            _expect(releases, after)
            added.append(brought_back(target, releases))
        release, geometry = [*releases, *added][-1], load_release(site.root, target).geometry
        unheard = _unheard_path(site, release)
        files = {unheard.name: b""} if added else {}
        if put_in_service(site, [*releases, *added], geometry, files):
            for path in site.deployed.glob(f"{_UNHEARD}*"):
                path.unlink()
    return release


def present_id(site: Site, release: Release) -> int:
    """What register 18 should show. A geometry in the settings may have changed since."""
    if release.geometry is None:
        with suppress(InputError):
            return pair_id(load_release(site.root, release).model, manual_geometry(site.config()))
    return release.id


def service_state(site: Site, release: Release) -> tuple[State, str]:
    """What the daemon does with the last release, and the reason that it gives the PLC."""
    status = site.status()
    if status is None:
        return "waiting", "none"
    told = status["plc"]
    if status["loop_idle_ms"] > HUNG_MS:
        return "hung", "none"
    if told["model_id"] != present_id(site, release):
        return "behind", told["reason"]
    return "fault" if told["state"] == "fault" else "running", told["reason"]


def next_number(releases: Sequence[Release]) -> int:
    return releases[-1].number + 1 if releases else 1


def brought_back(target: Release, releases: Sequence[Release]) -> Release:
    restores = target.restores or target.number
    changes = {"number": next_number(releases), "when": now(), "restores": restores}
    return target.model_copy(update=changes)


def put_in_service(
    site: Site, releases: Sequence[Release], geometry: Geometry | None, files: Mapping[str, bytes]
) -> bool:
    """Returns whether a daemon has taken it up. If it is refused, `deployed/` stays as it was.

    `geometry` is the last release's, and `files` are those that `deployed/` still lacks.
    """
    config = site.config()
    try:
        config.refuse_twice_given(model=True, geometry=geometry is not None)
    except InputError:
        raise Refusal("given_twice", path=site.config_path) from None
    # The daemon would only fault on such a pair, so the one in service is left to it.
    if geometry and (refusal := objection(site, geometry, in_dust_too=True)):
        raise refusal
    before = write_releases(site, releases, files)
    try:
        site.daemon.reload()
    except NotRunning:
        return False  # It reads deployed/ when it starts.
    except InputError as error:
        for path, content in reversed(before.items()):
            if content is None:
                path.unlink()
            else:
                store(path, content)
        raise Refusal("daemon_refused", cause=error) from None
    return True


def write_releases(
    site: Site, releases: Sequence[Release], files: Mapping[str, bytes]
) -> dict[Path, bytes | None]:
    """Returns what each file held before.

    The list comes last and is never missing, as the daemon may read it at any moment.
    """
    index, files = site.deployed / INDEX, dict(files)
    if path_exists(index) and not is_whole_file(index):
        files[f"{INDEX}.damaged"] = index.read_bytes()
    files[INDEX] = Index(releases=tuple(releases)).model_dump_json(indent=1).encode()
    before: dict[Path, bytes | None] = {}
    for name, content in files.items():
        path = site.deployed / name
        if (old := path.read_bytes() if path_exists(path) else None) != content:
            before[path] = old
            store(path, content)
    return before


def _expect(releases: Sequence[Release], after: int | None) -> None:
    if after not in (None, next_number(releases) - 1):
        raise Conflict("deployed_elsewhere")


def _unheard_path(site: Site, release: Release) -> Path:
    return site.deployed / f"{_UNHEARD}{release.number}"
