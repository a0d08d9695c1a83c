"""The installer and the bundle's layout, with a stub interpreter and stub wheels for the host.

`systemd/check_on_arm64.py` installs the real bundle.
"""

import hashlib
import importlib
import json
import os
import platform
import shlex
import shutil
import stat
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import pip
import pytest

from seamwatch.config import load_config
from support import ROOT, need_tool

SYSTEM_PYTHON = "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
# An unmodified copy of the released installer, which performs the switch after a rollback.
INSTALLER_0_4_2 = Path(__file__).parent / "data/install-0.4.2"
# Logs its arguments, lists two units, and fails a restart while `systemctl.fail` exists.
FAKE_SYSTEMCTL = """#!/bin/sh
echo "$@" >> "$0.log"
case "$1 $2" in
    "list-units --state=activating") echo "seamwatch@slow.service loaded activating start" ;;
    list-units*) echo "seamwatch@camera1.service loaded active running" ;;
    "restart seamwatch@"*) [ ! -e "$0.fail" ] ;;
esac
"""


def import_script(name: str) -> ModuleType:
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "systemd")
        return importlib.import_module(name)


def write_script(path: Path, text: str, mode: int = 0o755) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def write_wheel(
    directory: Path, name: str, version: str, files: dict[str, str], requires: Sequence[str] = ()
) -> None:
    info = f"{name}-{version}.dist-info"
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    contents = {
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
        **files,
    }
    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in contents.items():
            wheel.writestr(path, content)


def write_stub_wheels(directory: Path, version: str, kernel: str = "lambda *_: 0") -> None:
    # Delegates to the host's pip, whose cached bytecode saves seconds on each installation.
    pip_main = f"""import runpy
runpy.run_path({str(Path(pip.__file__).with_name("__pip-runner__.py"))!r}, run_name="__main__")
"""
    write_wheel(directory, "pip", pip.__version__, {"pip/__main__.py": pip_main})
    files = {
        "av.py": "",
        "cv2.py": "",
        "numpy.py": "zeros = eye = lambda *_, **__: {None: 0}",
        "seamwatch/__init__.py": f"pooled_codes = {kernel}",
        "seamwatch/cli.py": f"def main(): print({version!r})",
        f"seamwatch-{version}.dist-info/entry_points.txt": "[console_scripts]\n"
        "seamwatch = seamwatch.cli:main",
    }
    write_wheel(directory, "seamwatch", version, files)


def build_bundle(
    directory: Path, version: str, kernel: str = "lambda *_: 0", **manifest_overrides: object
) -> Path:
    bundle, prefix = directory / f"安装 {version}", directory / f"python-{version}"
    write_stub_wheels(bundle / "wheels", version, kernel)
    # The modes are those of a builder whose umask is 077.
    launcher = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
    write_script(prefix / "bin/python3.x", launcher, 0o700)
    (prefix / "bin/python3").symlink_to("python3.x")
    write_script(prefix / "lib/module.py", "", 0o600)
    (prefix / "lib").chmod(0o700)
    import_script("bundle_layout").assemble_bundle(bundle, prefix, [])
    manifest = json.loads((bundle / "bundle.json").read_text())
    manifest |= {"machine": platform.machine(), "glibc": [2, 17]} | manifest_overrides
    (bundle / "bundle.json").write_text(json.dumps(manifest))
    return bundle


def build_bundle_0_4_2(directory: Path) -> Path:
    """It has no interpreter, and its manifest names the version of the Python that installs it."""
    bundle = directory / "0.4.2"
    write_stub_wheels(bundle / "wheels", "0.4.2")
    shutil.copy(INSTALLER_0_4_2, bundle / "install")
    write_script(bundle / "system/seamwatch@.service", "[Install]\nWantedBy=multi-user.target\n")
    for name in ("seamwatch.sysusers", "starter.toml"):
        shutil.copy(ROOT / "systemd" / name, bundle / "system")
    manifest = {
        "version": "0.4.2",
        "system": "bookworm",
        "python": platform.python_version().rpartition(".")[0],
        "machine": platform.machine(),
        "files": {
            str(path.relative_to(bundle)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in bundle.rglob("*")
            if path.is_file()
        },
    }
    (bundle / "bundle.json").write_text(json.dumps(manifest))
    return bundle


class TargetSystem:
    """A root directory that the installer is given with `--root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.current = root / "opt/seamwatch/current"
        self.python = sys.executable
        self.environment = dict(os.environ)

    def run_installer(self, directory: Path, *arguments: str, expected_status: int = 0) -> str:
        command = [self.python, directory / "install", "--root", self.root, *arguments]
        result = subprocess.run(
            command, capture_output=True, text=True, env=self.environment, umask=0o077
        )
        assert result.returncode == expected_status, result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr

    def get_version(self) -> str:
        return subprocess.check_output([self.root / "usr/local/bin/seamwatch"], text=True).strip()

    def list_releases(self) -> list[str]:
        releases = self.root.glob("opt/seamwatch/releases/*")
        return sorted(path.name.partition("-")[0] for path in releases)


@pytest.fixture
def target(tmp_path: Path) -> TargetSystem:
    need_tool("systemd-sysusers")
    need_tool("systemctl")
    return TargetSystem(tmp_path / "root")


def test_install_upgrade_and_rollback_keep_the_site(target: TargetSystem, tmp_path: Path) -> None:
    target.run_installer(build_bundle(tmp_path, "1.0"))
    assert target.get_version() == "1.0"
    assert "seamwatch:" in (target.root / "etc/passwd").read_text()
    # Trixie's own file, which this one must sort after, is 40-rpi-volatile-storage.conf.
    (journal_config,) = target.root.glob("etc/systemd/journald.conf.d/[5-9]*.conf")
    assert "Storage=persistent" in journal_config.read_text()
    enabled_units = (target.root / "etc/systemd/system/multi-user.target.wants").iterdir()
    assert [link.name for link in enabled_units] == ["seamwatch@camera1.service"]
    stderr = target.run_installer(target.current, "--rollback", expected_status=2)
    assert "no earlier release" in stderr

    settings = target.root / "var/lib/seamwatch/camera1/seamwatch.toml"
    settings.write_text("# edited")
    (target.root / "opt/seamwatch/releases/0.9-interrupted").mkdir()
    newer_bundle = build_bundle(tmp_path, "2.0")
    for _ in range(2):
        target.run_installer(newer_bundle, "--site", "camera1")
        assert (target.get_version(), target.list_releases()) == ("2.0", ["1.0", "2.0"])

    failing_bundle = build_bundle(tmp_path, "3.0", kernel="lambda *_: 1 / 0")
    assert "ZeroDivisionError" in target.run_installer(failing_bundle, expected_status=2)
    assert (target.get_version(), target.list_releases()) == ("2.0", ["1.0", "2.0"])

    target.run_installer(target.current, "--rollback")
    target.run_installer(target.current, "--site", "tailgate")
    assert (target.get_version(), settings.read_text()) == ("1.0", "# edited")
    assert ":5021" in (target.root / "var/lib/seamwatch/tailgate/seamwatch.toml").read_text()


def test_system_python_installs_a_world_readable_release_with_the_bundled_interpreter(
    target: TargetSystem, tmp_path: Path
) -> None:
    target.python = SYSTEM_PYTHON
    bundle = build_bundle(tmp_path, "1.0")
    target.run_installer(bundle)
    shutil.rmtree(bundle)
    assert target.get_version() == "1.0"
    release = target.current.resolve()
    assert (release / "venv/bin/python").resolve() == Path(sys.executable).resolve()
    assert "include-system-site-packages = false" in (release / "venv/pyvenv.cfg").read_text()
    assert list(release.glob("python/lib/__pycache__/module.*.pyc"))
    for path in [release, *release.rglob("*")]:
        mode = stat.S_IMODE(path.stat().st_mode)
        expected = stat.S_IROTH | (stat.S_IXOTH if mode & stat.S_IXUSR else 0)
        assert path.is_symlink() or mode & stat.S_IRWXO == expected, f"{path} has mode {mode:o}"


def test_0_4_2_upgrades_rolls_back_and_rolls_forward(target: TargetSystem, tmp_path: Path) -> None:
    unit = target.root / "etc/systemd/system/seamwatch@.service"
    target.run_installer(build_bundle_0_4_2(tmp_path))
    old_state = ("0.4.2", unit.read_text())
    new_state = ("1.0", (ROOT / "systemd" / unit.name).read_text())
    target.run_installer(build_bundle(tmp_path, "1.0"))
    assert (target.get_version(), unit.read_text()) == new_state

    target.run_installer(target.current, "--rollback")
    assert (target.get_version(), unit.read_text()) == old_state
    assert (target.current / "install").read_bytes() == INSTALLER_0_4_2.read_bytes()

    system_files = [target.root / path for path in import_script("install").SYSTEM_FILES.values()]
    for path in system_files:
        path.unlink()
    target.run_installer(target.current, "--rollback")
    assert (target.get_version(), unit.read_text()) == new_state
    assert all(path.exists() for path in system_files)


def test_a_release_that_does_not_start_is_rolled_back(target: TargetSystem, tmp_path: Path) -> None:
    target.run_installer(build_bundle(tmp_path, "1.0"))
    (target.root / "run/systemd/system").mkdir(parents=True)
    for name in ("systemctl", "udevadm", "journalctl"):
        write_script(tmp_path / name, FAKE_SYSTEMCTL)
    write_script(nodrop := target.root / "sys/module/uvcvideo/parameters/nodrop", "1", 0o644)
    (tmp_path / "systemctl.fail").touch()
    target.environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    stderr = target.run_installer(build_bundle(tmp_path, "2.0"), expected_status=2)
    assert "is back in use" in stderr
    assert target.get_version() == "1.0"
    calls = (tmp_path / "systemctl.log").read_text().splitlines()
    assert "restart --no-block seamwatch@slow.service" in calls
    assert calls[-1] == "restart --no-block seamwatch@camera1.service seamwatch@slow.service"
    assert (nodrop.read_text(), (tmp_path / "journalctl.log").exists()) == ("0", True)


def test_the_picamera2_hint_depends_on_the_system_python(
    target: TargetSystem, tmp_path: Path
) -> None:
    system_python = target.root / "usr/bin/python3"
    write_script(system_python, "#!/bin/sh\necho 'ValueError: numpy.dtype size' >&2; exit 1\n")
    stderr = target.run_installer(build_bundle(tmp_path, "1.0"))
    assert "numpy.dtype size" in stderr
    assert "apt install python3-picamera2" in stderr
    write_script(system_python, "#!/bin/sh\n")
    assert "picamera2" not in target.run_installer(build_bundle(tmp_path, "2.0"))


def test_an_incompatible_or_damaged_bundle_changes_nothing(
    target: TargetSystem, tmp_path: Path
) -> None:
    def get_error(bundle: Path, *arguments: str) -> str:
        (line,) = target.run_installer(bundle, *arguments, expected_status=2).splitlines()
        return line

    assert "is for vax, but" in get_error(build_bundle(tmp_path, "1.0", machine="vax"))
    assert "needs glibc 2.100 or later" in get_error(build_bundle(tmp_path, "2.0", glibc=[2, 100]))
    bundle = build_bundle(tmp_path, "3.0")
    assert "cannot name a service" in get_error(bundle, "--site", "../etc")
    next(bundle.glob("wheels/seamwatch*")).write_bytes(b"PK")
    assert ".whl: missing or damaged" in get_error(bundle)
    os.truncate(bundle / "python.tar.xz", 100)
    assert "python.tar.xz: missing or damaged" in get_error(bundle)
    assert target.list_releases() == []
    assert not (target.root / "etc").exists()


def test_markers_are_evaluated_for_the_bundled_interpreter(tmp_path: Path) -> None:
    python_version = (ROOT / ".python-version").read_text().strip()
    requires = [
        f'matching>=2; python_version == "{python_version}"',
        f'other; python_version != "{python_version}"',
        'arm; platform_machine == "aarch64"',
        'torch; extra == "train"',
        "Present",
    ]
    write_wheel(tmp_path, "present", "1", {}, requires)
    missing = import_script("bundle_wheels").find_missing_requirements(tmp_path)
    assert missing == ["arm", "matching>=2"]


def test_the_starter_settings_load_and_steer_nothing() -> None:
    config = load_config(ROOT / "systemd/starter.toml")
    assert (config.bench, config.geometry, config.model) == (False, None, None)
    assert config.modbus.tcp.listen.is_loopback
