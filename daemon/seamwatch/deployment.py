"""Reading a site's `deployed/` folder.

Models and geometries are named after their content and never change. `releases.json` lists the
pairs that were deployed, the one in service last, so replacing that one file swaps both at once.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from seamwatch.errors import BadFile, Damaged, unreadable
from seamwatch.geometry import Geometry, Plain
from seamwatch.vision.classify.model_file import Model, load_model

FOLDER = "deployed"
INDEX = "releases.json"
FORMAT_VERSION = 1


class Release(Plain):
    number: Annotated[int, Field(ge=1)]
    id: int
    """What register 18 shows."""
    when: str
    """By the clock of the computer that deployed it. `number` gives the order."""
    model: Annotated[str, Field(pattern=r"^[0-9a-f]{16}\.model$")]
    geometry: Annotated[str, Field(pattern=r"^[0-9a-f]{16}\.geometry\.json$")] | None
    """None where the configuration gives the geometry."""
    restores: int | None = None
    """The release that a rollback brought back."""
    scores: dict[str, float] = Field(default_factory=dict)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.model, self.geometry) if self.geometry else (self.model,)


class Index(Plain):
    format: int = FORMAT_VERSION
    releases: tuple[Release, ...] = ()


@dataclass(frozen=True)
class Deployment:
    release: Release
    model: Model
    geometry: Geometry | None


def pair_id(model: Model, geometry: Geometry | None) -> int:
    """From 1 to 65535, and the same on every computer."""
    both = model.checksum + (geometry.checksum if geometry else "")
    return int(hashlib.sha256(both.encode()).hexdigest(), 16) % 65535 + 1


def geometry_file_name(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:16]}.geometry.json"


def read_stored[Stored: BaseModel](path: Path, kind: type[Stored]) -> Stored:
    """One of a site's JSON files. A newer `format` is refused before its fields are looked at."""
    try:
        text = path.read_text("utf-8-sig")
        if (version := json.loads(text).get("format", FORMAT_VERSION)) <= FORMAT_VERSION:
            return kind.model_validate_json(text)
    except OSError as error:
        raise unreadable(path, error) from None
    except AttributeError, RecursionError, TypeError, ValidationError, ValueError:
        raise Damaged(path, "damaged. Restore it from a backup of the site.") from None
    raise BadFile(
        path,
        f"has format {version}, and this seamwatch reads up to {FORMAT_VERSION}. "
        "Upgrade seamwatch.",
        "newer",
    )


def read_releases(site: Path) -> tuple[Release, ...]:
    """Oldest first. Empty if nothing was ever deployed."""
    path = site / FOLDER / INDEX
    try:
        path.lstat()
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return ()
    return read_stored(path, Index).releases


def read_geometry(path: Path) -> Geometry:
    geometry = read_stored(path, Geometry)
    if geometry_file_name(path.read_bytes()) != path.name:
        raise Damaged(path, "changed since it was deployed. Deploy again, or roll back.")
    return geometry


def load_geometry(site: Path, release: Release) -> Geometry | None:
    return read_geometry(site / FOLDER / release.geometry) if release.geometry else None


def load_release(site: Path, release: Release) -> Deployment:
    geometry = load_geometry(site, release)
    return Deployment(release, load_model(site / FOLDER / release.model), geometry)


def load_deployment(site: Path) -> Deployment | None:
    """The pair in service, or None if nothing was ever deployed."""
    releases = read_releases(site)
    return load_release(site, releases[-1]) if releases else None
