"""Build the archive that installs seamwatch on a 64-bit Raspberry Pi with no internet.

Run it on any computer that can reach PyPI and conda-forge:  make bundle
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

from bundle_interpreter import build_interpreter
from bundle_layout import PROJECT_DIRECTORY, assemble_bundle, normalize_member
from bundle_target import MACHINE
from bundle_wheels import collect_wheels


def build_bundle(extras: list[str], build_directory: Path, output_directory: Path) -> Path:
    bundle_directory, prefix = build_directory / "bundle", build_directory / "python"
    build_interpreter(prefix, build_directory / "packages")
    collect_wheels(PROJECT_DIRECTORY, extras, bundle_directory / "wheels")
    name = f"seamwatch-{assemble_bundle(bundle_directory, prefix, extras)}-{MACHINE}"
    temporary_path = build_directory / "bundle.tar"
    with tarfile.open(temporary_path, "w") as archive:  # The large members are compressed already.
        archive.add(bundle_directory, name, filter=normalize_member)
    return temporary_path.replace(output_directory / f"{name}.tar")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "release",
        nargs="?",
        type=str.lower,
        choices=["bookworm", "trixie"],
        help="ignored: one bundle serves both",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=PROJECT_DIRECTORY / "dist", help="output directory"
    )
    parser.add_argument("--unetpp", action="store_true", help="include what UNet++ needs to run")
    options = parser.parse_args()
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        temporary_directory = tempfile.TemporaryDirectory(dir=options.output.resolve())
    except OSError as error:
        parser.exit(2, f"{options.output}: {error.strerror}. Choose another directory with -o.\n")
    with temporary_directory as build_directory:
        extras = ["unetpp"] if options.unetpp else []
        print(build_bundle(extras, Path(build_directory), options.output))


if __name__ == "__main__":
    main()
