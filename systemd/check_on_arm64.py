"""Install a bundle on an arm64 Debian root under qemu-user, and compare it with the host.

    sudo .venv/bin/python systemd/check_on_arm64.py dist/seamwatch-VERSION-aarch64.tar WORK_DIR

`arm64_root.py` lists the requirements.
"""

import argparse
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from arm64_root import create_root, install_bundle, run_in_root

import seamwatch
from seamwatch_calibration.simulator import Face, film, write_calibration, write_pass

_CURRENT = "/opt/seamwatch/current"
_FAKES_DIRECTORY = Path(__file__).resolve().parent.parent / "tests/daemon/fakes"
_SERVICE_USER = "seamwatch"
_HOST_COMMAND = [sys.executable, "-m", "seamwatch"]
_PI_5_PAGE_SIZE = 16384
_PT_LOAD = 1


def _run_probe(root: Path, script_name: str, **environment: str) -> None:
    shutil.copy(Path(__file__).with_name(script_name), root / "trial")
    command = [f"{_CURRENT}/venv/bin/python", f"/trial/{script_name}"]
    print(run_in_root(root, *command, user=_SERVICE_USER, **environment), end="")


def _describe_current_release(root: Path) -> str:
    """Its directory, and the versions of seamwatch and Python that the service's user gets."""
    outputs = [
        run_in_root(root, f"{_CURRENT}/venv/bin/{name}", "--version", user=_SERVICE_USER).strip()
        for name in ("seamwatch", "python")
    ]
    return f"{(root / _CURRENT[1:]).readlink().name}: {', '.join(outputs)}"


def check_upgrade(root: Path, old_bundle: Path, new_bundle: Path) -> None:
    install_bundle(root, old_bundle)
    old_release = _describe_current_release(root)
    settings_path = root / "var/lib/seamwatch/camera1/seamwatch.toml"
    expected_settings = settings_path.read_text() + "# edited\n"
    settings_path.write_text(expected_settings)
    install_bundle(root, new_bundle)
    new_release = _describe_current_release(root)
    if new_release == old_release:
        sys.exit(f"FAILED: the upgrade left {old_release} in use")
    # The second switch is made by the old release's installer.
    for step, expected in (("Rolled back", old_release), ("Rolled forward", new_release)):
        run_in_root(root, f"{_CURRENT}/install", "--rollback")
        if (actual := _describe_current_release(root)) != expected:
            sys.exit(f"FAILED: expected {expected}, got {actual}")
        print(f"{step} to {actual}")
    if settings_path.read_text() != expected_settings:
        sys.exit(f"FAILED: {settings_path} changed")


def check_page_alignment(root: Path) -> None:
    """The Pi 5's kernel has 16 KiB pages, which qemu-user does not emulate."""
    release = root / (root / _CURRENT[1:]).readlink().relative_to("/")
    binary_count = 0
    for path in [(release / "python/bin/python3").resolve(), *release.rglob("*.so*")]:
        if not path.is_file() or path.is_symlink():
            continue
        if not (data := path.read_bytes()).startswith(b"\x7fELF"):
            continue
        binary_count += 1
        table_offset, entry_size, entry_count = struct.unpack_from("<Q14xHH", data, 32)
        for index in range(entry_count):
            kind, offset, address = struct.unpack_from(
                "<I4xQQ", data, table_offset + index * entry_size
            )
            if kind == _PT_LOAD and (address - offset) % _PI_5_PAGE_SIZE:
                sys.exit(f"FAILED: {path} is not aligned for {_PI_5_PAGE_SIZE}-byte pages")
    print(f"All {binary_count} binaries are aligned for {_PI_5_PAGE_SIZE}-byte pages")


def check_kernel(root: Path) -> None:
    frame = next(film(Face(length=640), 1)).image
    tiles = frame[:, :624].reshape(10, 48, 13, 48).swapaxes(1, 2).reshape(-1, 48, 48)
    dictionaries = np.random.default_rng(0).normal(size=(15, 14, 36)).astype(np.float32)
    dictionaries /= np.linalg.norm(dictionaries, axis=2, keepdims=True)
    np.savez(root / "trial/inputs.npz", tiles=tiles, dictionaries=dictionaries)
    _run_probe(
        root,
        "arm64_probe.py",
        NUMBA_CACHE_DIR="/trial/probe-cache",  # Cached code cannot be inspected.
        NUMBA_CPU_NAME="cortex-a72",
        NUMBA_CPU_FEATURES="",
    )

    errors = abs(np.load(root / "trial/codes.npy") - seamwatch.pooled_codes(tiles, dictionaries, 7))
    fraction = float(np.mean(errors <= 1e-3))
    print(f"{fraction:.3%} of {errors.size} pooled codes are within 1e-3 of {os.uname().machine}'s")
    print(f"{np.mean(errors == 0):.3%} are identical; the largest difference is {errors.max():.2g}")
    listing = (root / "trial/kernels.s").read_text()
    neon_counts = Counter(re.findall(r"^\s+(f\w+)\s+v\d+\.4s", listing, re.MULTILINE))
    print("NEON instructions on four floats:", dict(neon_counts.most_common(6)))
    if fraction < 0.995 or neon_counts["fmla"] + neon_counts["fmul"] == 0:
        sys.exit("FAILED: the kernel's output differs, or it has no NEON instructions")


def check_pi_capture(root: Path) -> None:
    """Only the system's Python can import the fakes, as is true of apt's picamera2."""
    for name in ("libcamera.py", "picamera2.py"):
        shutil.copy(_FAKES_DIRECTORY / name, root / "usr/lib/python3/dist-packages")
    # apt's numpy needs the links that update-alternatives would have made.
    for name in ("blas", "lapack"):
        (root / f"usr/lib/aarch64-linux-gnu/lib{name}.so.3").symlink_to(f"{name}/lib{name}.so.3")
    np.save(root / "trial/scene.npy", [next(film(Face(length=640), 1)).image])
    (root / "trial/script.json").write_text(json.dumps({"mode": "frozen", "scene": "scene.npy"}))
    print("System", run_in_root(root, "python3", "--version"), end="")
    _run_probe(root, "arm64_camera_probe.py", FAKE_CAMERA="/trial")


def _parse_heights(replay_output: str) -> np.ndarray:
    rows = map(json.loads, replay_output.splitlines())
    return np.array([[row["roof_px"], row["floor_px"]] for row in rows], float)


def check_replay(root: Path, model: Path | None) -> None:
    """Compare the whole pipeline. If `model` is None, one is trained on the host."""
    trial_directory = root / "trial"
    if model is None:
        model = trial_directory / "trained.model"
        write_calibration(trial_directory / "labelled")
        subprocess.run(
            [*_HOST_COMMAND, "train", str(trial_directory / "labelled"), "-o", str(model)],
            check=True,
        )
    shutil.copyfile(model, trial_directory / "site.model")
    write_pass(trial_directory / "pass", Face(length=800), 20, dust=0.3)
    arguments = ["replay", "--model", "site.model", "--json", "pass"]
    expected = _parse_heights(
        subprocess.check_output([*_HOST_COMMAND, *arguments], cwd=trial_directory, text=True)
    )
    script = f"cd /trial && seamwatch {' '.join(arguments)}"
    actual = _parse_heights(
        run_in_root(root, "sh", "-c", script, user=_SERVICE_USER, NUMBA_CACHE_DIR="/trial/cache")
    )
    height_count = np.isfinite(expected).sum()
    print(
        f"Replay: {height_count} heights, at most {np.nanmax(abs(expected - actual)):.2f} px apart"
    )
    if not height_count or not np.allclose(expected, actual, atol=0.5, equal_nan=True):
        sys.exit("FAILED: the heights differ. Was the bundle built from this source tree?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("work_directory", type=Path, help="needs 3 GB")
    parser.add_argument("--release", choices=["bookworm", "trixie"], default="bookworm")
    parser.add_argument(
        "--upgrade-from",
        type=Path,
        metavar="OLD_BUNDLE",
        help="install this first, then upgrade, roll back and roll forward",
    )
    parser.add_argument(
        "--model", type=Path, help="a model of the simulated face, to skip training"
    )
    options = parser.parse_args()
    root = create_root(options.release, options.work_directory.resolve(), ["python3-numpy"])
    if options.upgrade_from:
        check_upgrade(root, options.upgrade_from, options.bundle)
    else:
        install_bundle(root, options.bundle)
    check_page_alignment(root)
    check_pi_capture(root)
    check_kernel(root)
    check_replay(root, options.model)
    print("ALL PASSED")


if __name__ == "__main__":
    main()
