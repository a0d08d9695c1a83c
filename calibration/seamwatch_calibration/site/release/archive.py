"""One zip file that backs up a site, or carries it to another shearer."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Container, Iterator
from pathlib import Path

from seamwatch.errors import InputError
from seamwatch.files import (
    ZIP_ERRORS,
    LimitExceeded,
    check_json_size,
    open_zip,
    refuse_foreign,
    sync_folder,
    zip_signature,
)
from seamwatch_calibration.site import limits
from seamwatch_calibration.site.folder import Site, Versioned
from seamwatch_calibration.site.release.damage import damaged_names
from seamwatch_calibration.site.texts import Refusal

MARK = "seamwatch-site.json"
_FILE_MB, _JSON_MB = 256, 16
_KEPT = re.compile(
    r"seamwatch\.toml|seamwatch-site\.json"
    r"|(frames/(images|masks|notes)|survey|check|deployed)/[0-9a-z][0-9a-z.-]{0,60}\.(png|json|model)"
)
"""Every name that goes in or comes out. None can lead outside, and the key is not among them."""


def back_up(site: Site, path: Path) -> tuple[Path, list[str]]:
    """Returns where it was written, and the damaged files that were left out.

    It then replaces no earlier backup, which may hold the only good copy of them.
    """
    refuse_foreign(path, zip_signature(MARK))
    try:
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as scratch:
            draft = Path(scratch, "site.zip")
            with site.locked("check"), site.locked("deploy"), site.locked():
                damaged = damaged_names(site)
                _pack(site, draft, damaged)
            if damaged and path.exists() and path.stat().st_size:
                path = path.with_stem(f"{path.stem}-incomplete")
                refuse_foreign(path, zip_signature(MARK))
            draft.chmod(0o600)  # the settings may hold a camera's password
            sync_folder(draft)
            draft.replace(path)
    except OSError as error:
        raise Refusal("unwritable", path=path, cause=error.strerror) from None
    return path, damaged


def _pack(site: Site, path: Path, left_out: Container[str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        packed.writestr(zipfile.ZipInfo(MARK), Versioned().model_dump_json())
        for file in _kept_files(site):
            if (name := file.relative_to(site.root).as_posix()) not in left_out:
                method = zipfile.ZIP_STORED if file.suffix == ".png" else None
                packed.write(file, name, method, compresslevel=1)
        if sum(member.file_size for member in packed.filelist) > limits.ARCHIVE_MB * 2**20:
            raise Refusal("site_large", limit=limits.ARCHIVE_MB)


def _kept_files(site: Site) -> Iterator[Path]:
    folders = (site.frames, site.survey, site.check, site.deployed)
    for file in (site.config_path, *sorted(file for each in folders for file in each.rglob("*"))):
        if _KEPT.fullmatch(file.relative_to(site.root).as_posix()) and file.is_file():
            yield file


def unpack(path: Path, name: str, folder: Path) -> None:
    """zipfile gives no more of a member than its stated size, so the stated sizes are the bound."""
    try:
        with open_zip(path) as packed:
            members = packed.infolist()
            if len(members) > limits.ARCHIVE_FILES:
                raise Refusal("archive_files", name=name, limit=limits.ARCHIVE_FILES)
            # A folder that was unzipped and zipped again puts its own name in front.
            mark = next((m.filename for m in members if m.filename.split("/")[-1] == MARK), None)
            if mark is None:
                raise Refusal("not_archive", name=name)
            inside = {m.filename.removeprefix(mark.removesuffix(MARK)): m for m in members}
            kept = {place: member for place, member in inside.items() if _KEPT.fullmatch(place)}
            sizes = [member.file_size for member in kept.values()]
            if max(sizes) > _FILE_MB * 2**20 or sum(sizes) > limits.ARCHIVE_MB * 2**20:
                raise Refusal("archive_swells", name=name, limit=limits.ARCHIVE_MB, each=_FILE_MB)
            if any(
                m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
            ):
                raise Refusal("not_archive", name=name)
            if 2 * sum(sizes) > shutil.disk_usage(folder).free:
                raise Refusal("disk_full", name=name)
            for place, member in kept.items():
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                _extract(packed, member, folder / place)
                _check_member_limits(folder / place)
    except LimitExceeded as error:
        raise LimitExceeded(name, error.kind, error.limit) from None
    except InputError:
        raise
    except ZIP_ERRORS:
        raise Refusal("not_archive", name=name) from None
    except OSError as error:
        raise Refusal("unreadable", path=name, cause=error.strerror) from None


def _check_member_limits(path: Path) -> None:
    """Before any parser reads it. Damage is left to the parser, as it loses only this file."""
    if path.suffix == ".json":
        if path.stat().st_size > _JSON_MB * 2**20:
            raise LimitExceeded(path, "zip_member", _JSON_MB)
        check_json_size(path.read_bytes(), path)
    elif path.suffix == ".model":
        try:
            with open_zip(path):
                pass
        except LimitExceeded:
            raise
        except (OSError, *ZIP_ERRORS):
            pass


def _extract(packed: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    """A member that is damaged becomes a file that is, and so takes no other with it."""
    try:
        with packed.open(member) as content, path.open("wb") as file:
            shutil.copyfileobj(content, file)
    except ZIP_ERRORS:
        path.write_bytes(b"\xff")
