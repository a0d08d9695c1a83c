"""Collect the wheels of seamwatch and its dependencies for the bundle's target platform."""

import email
import subprocess
import sys
import zipfile
from pathlib import Path

from bundle_target import GLIBC_VERSION, MACHINE, PYTHON_MINOR_VERSION, PYTHON_VERSION
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

_MARKER_ENVIRONMENT = {
    "python_version": PYTHON_MINOR_VERSION,
    "python_full_version": PYTHON_VERSION,
    "platform_machine": MACHINE,
    "platform_system": "Linux",
    "sys_platform": "linux",
    "os_name": "posix",
    "extra": "",
}


def _run_pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", *arguments], stdout=sys.stderr).returncode:
        sys.exit("make_bundle: pip failed, as shown above. Check that it can reach PyPI.")


def _download_wheels(requirements: list[str], constraints: Path, wheel_directory: Path) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, GLIBC_VERSION[1] + 1))]
    _run_pip(
        "download",
        "--quiet",
        "--only-binary=:all:",
        f"--python-version={PYTHON_VERSION}",
        *(f"--platform={tag}_{MACHINE}" for tag in tags),
        f"--constraint={constraints}",
        f"--dest={wheel_directory}",
        *requirements,
    )


def find_missing_requirements(wheel_directory: Path) -> list[str]:
    """pip evaluates environment markers for the host, so it may omit what the target needs."""
    wheels = list(wheel_directory.iterdir())
    present = {parse_wheel_filename(wheel.name)[0] for wheel in wheels}
    missing = set()
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            name = min((n for n in archive.namelist() if n.endswith("-info/METADATA")), key=len)
            metadata = email.message_from_bytes(archive.read(name))
        for requirement in map(Requirement, metadata.get_all("Requires-Dist", [])):
            applies = requirement.marker is None or requirement.marker.evaluate(_MARKER_ENVIRONMENT)
            if applies and canonicalize_name(requirement.name) not in present:
                missing.add(f"{requirement.name}{requirement.specifier}")
    return sorted(missing)


def collect_wheels(project_directory: Path, extras: list[str], wheel_directory: Path) -> None:
    _run_pip("wheel", "--quiet", "--no-deps", f"--wheel-dir={wheel_directory}", project_directory)
    (project_wheel,) = wheel_directory.iterdir()
    requirements = [f"{project_wheel}[{','.join(extras)}]" if extras else str(project_wheel), "pip"]
    while requirements:
        _download_wheels(requirements, project_directory / "constraints.txt", wheel_directory)
        requirements = find_missing_requirements(wheel_directory)
