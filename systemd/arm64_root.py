"""Create an arm64 Debian root file system, and run commands in it under qemu-user.

Needs Debian with qemu-user-static, and Linux 6.7 or later for a binfmt_misc rule that is private
to one namespace. Commands in the root have no network.
"""

import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Sequence
from pathlib import Path

_BASE_PACKAGES = ["base-files", "dash", "libc-bin", "libstdc++6", "python3", "systemd"]
_CHROOT_SCRIPT = """
read id_maps_written
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
mount --rbind /dev "$0/dev"
mount --rbind /proc "$0/proc"
user=$1
shift
exec chroot --userspec="$user" "$0" "$@"
"""


def _get_debian_mirror() -> str:
    """The mirror that the host's apt uses."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return subprocess.check_output(command, text=True).split()[0]


def _download_packages(release: str, packages: Sequence[str], apt_directory: Path) -> list[Path]:
    for name in ("lists/partial", "archives/partial", "empty"):
        (apt_directory / name).mkdir(parents=True, exist_ok=True)
    (apt_directory / "status").touch()
    (apt_directory / "sources.list").write_text(f"deb {_get_debian_mirror()} {release} main\n")
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": "root",
        "Dir::Cache": apt_directory,
        "Dir::State::Lists": apt_directory / "lists",
        "Dir::State::Status": apt_directory / "status",
        "Dir::Etc::SourceList": apt_directory / "sources.list",
        "Dir::Etc::SourceParts": apt_directory / "empty",
    }
    apt_get = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    subprocess.run([*apt_get, "update"], check=True)
    subprocess.run([*apt_get, "install", "--download-only", "-y", *packages], check=True)
    return sorted(apt_directory.glob("archives/*.deb"))


def create_root(release: str, work_directory: Path, extra_packages: Sequence[str]) -> Path:
    """Extract the packages of Debian `release`, without running their maintainer scripts."""
    root = work_directory / "root"
    packages = _download_packages(
        release, [*_BASE_PACKAGES, *extra_packages], work_directory / f"apt-{release}"
    )
    shutil.rmtree(root, ignore_errors=True)
    for name in ("bin", "sbin", "lib"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for package in packages:
        data = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
        subprocess.run(
            ["tar", "-x", "--keep-directory-symlink", "-C", root], input=data, check=True
        )
    (root / "trial").mkdir()
    (root / "trial").chmod(0o1777)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\ndialout:x:20:\nvideo:x:44:\n")
    return root


def run_in_root(root: Path, *command: str, user: str = "root", **environment: str) -> str:
    """Returns the standard output of `command`. Exits if its status is not 0."""
    accounts = (line.split(":") for line in (root / "etc/passwd").read_text().splitlines())
    (user_and_group,) = (f"{fields[2]}:{fields[3]}" for fields in accounts if fields[0] == user)
    # A Pi 4's core. By default qemu offers SVE, which no Pi has.
    environment |= {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "QEMU_CPU": "cortex-a72"}
    unshare = ["unshare", "--user", "--mount", "--net", "--keep-caps"]
    with subprocess.Popen(
        [*unshare, "sh", "-ec", _CHROOT_SCRIPT, str(root), user_and_group, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
    ) as child:
        proc_directory = Path("/proc", str(child.pid))
        while (proc_directory / "ns/user").readlink() == Path("/proc/self/ns/user").readlink():
            time.sleep(0.01)
        for name in ("uid_map", "gid_map"):
            (proc_directory / name).write_text("0 0 65536")
        output, _ = child.communicate("\n")
    if child.returncode:
        sys.exit(
            f"{output}FAILED on arm64 with status {child.returncode}: {' '.join(command)[:80]}"
        )
    return output


def install_bundle(root: Path, bundle: Path) -> None:
    """Run the bundle's installer, then delete the extracted bundle, as a user may."""
    with tarfile.open(bundle) as archive:
        archive.extractall(root / "trial/bundle", filter="data")
    (installer,) = root.glob("trial/bundle/*/install")
    print(run_in_root(root, "python3", f"/{installer.relative_to(root)}"), end="")
    shutil.rmtree(root / "trial/bundle")
