"""Write the directory layout and the manifest that `install.py` reads."""

import json
import shutil
import tarfile
from pathlib import Path

from bundle_target import GLIBC_VERSION, MACHINE, PYTHON_VERSION
from packaging.utils import parse_wheel_filename

from install import INTERPRETER_ARCHIVE, MANIFEST, STARTER, SYSTEM_FILES, compute_checksum

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent


def normalize_member(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Make `member` root-owned and world-readable, whatever the builder's user and umask."""
    mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member.replace(mode=mode, uid=0, gid=0, uname="root", gname="root", deep=False)


def assemble_bundle(bundle_directory: Path, interpreter_prefix: Path, extras: list[str]) -> str:
    """Complete a `bundle_directory` that contains `wheels/`. Returns seamwatch's version."""
    # A nested archive keeps symlinks and modes if the bundle is unpacked on a FAT file system.
    with tarfile.open(bundle_directory / INTERPRETER_ARCHIVE, "w:xz") as archive:
        archive.add(interpreter_prefix, "python", filter=normalize_member)
    (bundle_directory / "system").mkdir()
    for name in [*SYSTEM_FILES, STARTER]:
        shutil.copy(PROJECT_DIRECTORY / "systemd" / name, bundle_directory / "system")
    shutil.copy(PROJECT_DIRECTORY / "systemd/install.py", bundle_directory / "install")
    (bundle_directory / "install").chmod(0o755)
    for name in ("docs", "monitoring", "firmware_bridge/plc"):
        shutil.copytree(PROJECT_DIRECTORY / name, bundle_directory / Path(name).name)
    (project_wheel,) = bundle_directory.glob("wheels/seamwatch-*.whl")
    version = str(parse_wheel_filename(project_wheel.name)[1])
    manifest = {
        "format": 2,
        "version": version,
        "extras": extras,
        "python": PYTHON_VERSION,
        "glibc": GLIBC_VERSION,
        "machine": MACHINE,
        "files": {
            path.relative_to(bundle_directory).as_posix(): compute_checksum(path)
            for path in sorted(bundle_directory.rglob("*"))
            if path.is_file()
        },
    }
    (bundle_directory / MANIFEST).write_text(json.dumps(manifest, indent=1))
    return version
