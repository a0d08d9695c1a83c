#!/usr/bin/python3
"""Install, upgrade or roll back seamwatch. Needs no network, and never changes a site's data."""

# This runs under the system's Python, 3.11 on Bookworm, and may use only the standard library.
# Deferred annotations let an older Python reach the error message about the OS release.
from __future__ import annotations

import argparse
import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

MANIFEST = "bundle.json"
INTERPRETER_ARCHIVE = "python.tar.xz"
STARTER = "starter.toml"
# After a rollback the older installer switches forward again. That of 0.4.2 copies exactly these
# files from `system/` and links `venv/bin/seamwatch`, so a release must keep those paths.
SYSTEM_FILES = {
    "seamwatch@.service": "etc/systemd/system/seamwatch@.service",
    "seamwatch-calibrate@.service": "etc/systemd/system/seamwatch-calibrate@.service",
    "seamwatch-watchdog.conf": "etc/systemd/system.conf.d/seamwatch-watchdog.conf",
    "seamwatch-journal.conf": "etc/systemd/journald.conf.d/80-seamwatch.conf",
    "seamwatch-uvcvideo.conf": "etc/modprobe.d/seamwatch.conf",
    "60-seamwatch.rules": "etc/udev/rules.d/60-seamwatch.rules",
    "seamwatch.sysusers": "etc/sysusers.d/seamwatch.conf",
}
FIRST_SITE = "camera1"
_SELF_TEST = """
import ctypes, ssl, av, cv2, numpy, seamwatch, seamwatch.cli
seamwatch.pooled_codes(numpy.zeros((1, 48, 48), "uint8"), numpy.eye(36, dtype="float32")[None], 2)
"""
# An upper bound on installed size, with bytecode, over compressed size.
_EXPANSION_RATIO = 5


class InstallError(Exception):
    """One line with the cause and the remedy."""


def compute_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _print_message(text: str) -> None:
    print(text, file=sys.stderr)


def _run_command(*arguments: str | Path) -> str:
    result = subprocess.run(arguments, capture_output=True, text=True, errors="replace", cwd="/")
    if result.returncode:
        last_line = (result.stderr or result.stdout).strip().rpartition("\n")[2]
        cause = last_line or f"exit status {result.returncode}"
        raise InstallError(f"{Path(arguments[0]).name} failed: {cause}")
    return result.stdout


def _replace_atomically(path: Path, content: Path | bytes) -> None:
    """Write a file, or a symlink if `content` is a path. A power cut leaves the old or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.part")
    temporary_path.unlink(missing_ok=True)
    if isinstance(content, Path):
        temporary_path.symlink_to(content)
    else:
        with temporary_path.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
    temporary_path.replace(path)


def _check_platform(manifest: dict[str, Any]) -> None:
    if sys.maxsize < 2**32:
        raise InstallError("This system is 32-bit. Install the 64-bit Raspberry Pi OS.")
    if platform.machine() != manifest["machine"]:
        raise InstallError(
            f"This bundle is for {manifest['machine']}, but this computer is {platform.machine()}. "
            "Run the installer on the Raspberry Pi."
        )
    glibc_version = platform.libc_ver()[1]
    if [int(part) for part in re.findall(r"\d+", glibc_version)] < manifest["glibc"]:
        raise InstallError(
            f"This bundle needs glibc {'.'.join(map(str, manifest['glibc']))} or later, but this "
            f"system has {glibc_version or 'none'}. Install Raspberry Pi OS Bookworm or Trixie."
        )


def verify_bundle(bundle: Path) -> dict[str, Any]:
    """Check the platform and every checksum. Returns the manifest."""
    problem = "missing or damaged. Copy and unpack the bundle again."
    try:
        manifest: dict[str, Any] = json.loads((bundle / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InstallError(f"{bundle / MANIFEST}: {problem}") from error
    _check_platform(manifest)
    for name, expected in manifest["files"].items():
        if not (bundle / name).is_file() or compute_checksum(bundle / name) != expected:
            raise InstallError(f"{bundle / name}: {problem}")
    return manifest


def _create_environment(interpreter_archive: Path, wheels: list[Path], release: Path) -> None:
    """Extract the interpreter to `release/python`, and install `wheels` in `release/venv`."""
    with tarfile.open(interpreter_archive) as archive:
        # Bookworm's Python 3.11.2 has no extraction filters.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(release)
    interpreter = release / "python/bin/python3"
    # The service cannot write bytecode, so it would compile the standard library at every start.
    _run_command(interpreter, "-I", "-m", "compileall", "-q", release / "python/lib")
    _run_command(interpreter, "-I", "-m", "venv", "--without-pip", release / "venv")
    # pip runs from its own wheel.
    (pip,) = (wheel for wheel in wheels if wheel.name.startswith("pip-"))
    _run_command(
        *(release / "venv/bin/python", "-I", pip / "pip"),
        *("--isolated", "install", "--no-index", "--no-deps"),
        *(wheel for wheel in wheels if wheel != pip),
    )


class Installation:
    """Each release has a directory of its own, and the link `current` says which one runs."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "opt/seamwatch"
        self.sites = root / "var/lib/seamwatch"
        self.systemd_running = (root / "run/systemd/system").is_dir()

    def resolve_link(self, link: str) -> Path | None:
        return (self.home / link).resolve() if (self.home / link).exists() else None

    def install_bundle(self, bundle: Path) -> Path:
        manifest = verify_bundle(bundle)
        name = f"{manifest['version']}-{compute_checksum(bundle / MANIFEST)[:8]}"
        release = self.home / "releases" / name
        if release not in (self.resolve_link("current"), self.resolve_link("previous")):
            shutil.rmtree(release, ignore_errors=True)
            try:
                self._create_release(bundle, manifest, release)
            except BaseException:
                shutil.rmtree(release, ignore_errors=True)
                raise
        self._switch_release(release)
        for old in set(release.parent.iterdir()) - {release, self.resolve_link("previous")}:
            shutil.rmtree(old, ignore_errors=True)
        return release

    def roll_back(self) -> Path:
        if (previous := self.resolve_link("previous")) is None:
            raise InstallError(
                "There is no earlier release here. Install the older bundle instead."
            )
        self._switch_release(previous)
        return previous

    def add_site(self, name: str) -> None:
        settings = self.sites / name / "seamwatch.toml"
        if not settings.exists():
            starter = (self.home / "current/system" / STARTER).read_text()
            # Two cameras cannot share a port.
            port = 5020 + len(self.list_sites())
            starter = starter.replace("NAME", name).replace("5020", str(port))
            _replace_atomically(settings, starter.encode())
            # systemd gives the directory to the service's user when it first starts.
            _print_message(f"Wrote {settings}. Set the camera and the PLC's address there.")
        _run_command("systemctl", f"--root={self.root}", "enable", f"seamwatch@{name}.service")
        if self.systemd_running:
            _run_command("systemctl", "start", "--no-block", f"seamwatch@{name}.service")

    def list_sites(self) -> list[str]:
        return sorted(path.parent.name for path in self.sites.glob("*/seamwatch.toml"))

    def _create_release(self, bundle: Path, manifest: dict[str, Any], release: Path) -> None:
        wheels = [bundle / name for name in manifest["files"] if name.startswith("wheels/")]
        archives = [bundle / INTERPRETER_ARCHIVE, *wheels]
        required_bytes = _EXPANSION_RATIO * sum(path.stat().st_size for path in archives)
        if shutil.disk_usage(self.home).free < required_bytes:
            raise InstallError(
                f"{self.home}: needs {required_bytes >> 20} MB free. Delete old recordings."
            )
        _print_message(f"Installing seamwatch {manifest['version']}. This takes a few minutes.")
        for name in manifest["files"]:
            if bundle / name not in archives:
                (release / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(bundle / name, release / name)
        (release / "install").chmod(0o755)
        _create_environment(bundle / INTERPRETER_ARCHIVE, wheels, release)
        _print_message("Testing it.")
        _run_command(release / "venv/bin/python", "-I", "-c", _SELF_TEST)
        self._check_picamera2()
        os.sync()

    def _check_picamera2(self) -> None:
        """Pi capture runs under the system's Python. Other cameras do not need picamera2."""
        try:
            _run_command(self.root / "usr/bin/python3", "-I", "-c", "import picamera2")
        except (InstallError, OSError) as error:
            _print_message(
                f"picamera2 does not load in /usr/bin/python3 ({error}). "
                "A Pi camera needs: apt install python3-picamera2"
            )

    def _switch_release(self, release: Path) -> None:
        old, older = self.resolve_link("current"), self.resolve_link("previous")
        if release == old:
            self._activate_release(release)
            return
        running, starting = self._list_units("active,reloading"), self._list_units("activating")
        if old:
            _replace_atomically(self.home / "previous", old)
        self._activate_release(release)
        if starting:
            # Not waited for, as one that was failing already says nothing against this release.
            _run_command("systemctl", "restart", "--no-block", *starting)
        try:
            if running:
                _run_command("systemctl", "restart", *running)
        except InstallError as error:
            if old is None:
                raise
            self._activate_release(old)
            (self.home / "previous").unlink()
            if older:
                _replace_atomically(self.home / "previous", older)
            _run_command("systemctl", "restart", "--no-block", *running, *starting)
            raise InstallError(
                f"{release.name} did not start, so {old.name} is back in use. "
                "See why with: journalctl -u 'seamwatch@*' -n 50"
            ) from error

    def _activate_release(self, release: Path) -> None:
        for name, destination in SYSTEM_FILES.items():
            if (release / "system" / name).exists():
                _replace_atomically(
                    self.root / destination, (release / "system" / name).read_bytes()
                )
        _run_command(
            "systemd-sysusers", f"--root={self.root}", self.root / "etc/sysusers.d/seamwatch.conf"
        )
        _replace_atomically(self.home / "current", release)
        _replace_atomically(
            self.root / "usr/local/bin/seamwatch", self.home / "current/venv/bin/seamwatch"
        )
        os.sync()
        if self.systemd_running:
            _run_command("systemctl", "daemon-reexec")  # Also arms the hardware watchdog.
            _run_command("udevadm", "control", "--reload")
            _run_command("udevadm", "trigger", "--subsystem-match=dma_heap")
            _run_command("systemctl", "restart", "systemd-journald.service")
            _run_command("journalctl", "--flush")
            # The option in modprobe.d counts only from the driver's next load.
            if (nodrop := self.root / "sys/module/uvcvideo/parameters/nodrop").exists():
                nodrop.write_text("0")

    def _list_units(self, states: str) -> list[str]:
        if not self.systemd_running:
            return []
        pattern = ["seamwatch@*.service", "seamwatch-calibrate@*.service"]
        table = _run_command(
            "systemctl", "list-units", f"--state={states}", "--plain", "--no-legend", *pattern
        )
        return [row.split()[0] for row in table.splitlines()]


def _run_installer(options: argparse.Namespace) -> None:
    for name in options.site:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
            raise InstallError(
                f"{name!r} cannot name a service. Use letters a to z, digits, - and _."
            )
    os.umask(0o022)
    installation = Installation(options.root.resolve())
    installation.home.mkdir(parents=True, exist_ok=True)
    with (installation.home / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InstallError("Another installation is running. Wait for it to end.") from error
        script_directory = Path(__file__).resolve().parent
        if options.rollback:
            release = installation.roll_back()
        elif script_directory == installation.resolve_link("current"):
            release = script_directory
        else:
            release = installation.install_bundle(script_directory)
        for name in options.site or ([] if installation.list_sites() else [FIRST_SITE]):
            installation.add_site(name)
    print(f"seamwatch {release.name} is in use. Sites: {', '.join(installation.list_sites())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollback", action="store_true", help="go back to the previous release")
    parser.add_argument(
        "--site",
        action="append",
        default=[],
        metavar="NAME",
        help=f"set up and start a camera of this name (on a first install: {FIRST_SITE})",
    )
    parser.add_argument("--root", type=Path, default=Path("/"), help="install under this directory")
    try:
        _run_installer(parser.parse_args())
    except InstallError as error:
        parser.exit(2, f"install: {error}\n")
    except PermissionError as error:
        parser.exit(2, f"install: {error.filename}: permission denied. Run this with sudo.\n")
    except OSError as error:
        parser.exit(2, f"install: {error}. Check the disk and its free space, and run it again.\n")


if __name__ == "__main__":
    main()
