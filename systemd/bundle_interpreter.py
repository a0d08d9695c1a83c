"""Build the bundle's interpreter from conda-forge's CPython packages. Runs no target code."""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from bundle_target import GLIBC_VERSION, MACHINE, PYTHON_MINOR_VERSION, PYTHON_VERSION
from rattler.exceptions import GatewayError, InstallerError, SolverError
from rattler.package import BuildString

# CPython locates its library relative to the executable. Only the paths of the time zone
# database and the CA certificates are compiled in, and they resolve through `current`.
_RUNTIME_PREFIX = "/opt/seamwatch/current/python"
_EXCLUDED_PACKAGES = {
    # The linker, and the libraries of the excluded modules below.
    *(f"ld_impl_linux-{MACHINE}", "icu", "libsqlite", "ncurses", "readline", "tk"),
    # The interpreter links none of these, and manylinux wheels are built against the system's.
    *("_openmp_mutex", "libgcc", "libgomp", "libstdcxx"),
}
_STDLIB = f"lib/python{PYTHON_MINOR_VERSION}"
_EXCLUDED_MODULES = ("_curses", "_sqlite3", "_tkinter", "readline", "_test", "_ctypes_test")
_EXCLUDED_PATHS = (
    *(f"{_STDLIB}/lib-dynload/{module}*" for module in _EXCLUDED_MODULES),
    *(f"{_STDLIB}/{name}" for name in ("config-*", "curses", "idlelib", "sqlite3", "tkinter")),
    *("conda-meta", "etc", "include", "lib/cmake", "lib/pkgconfig", "lib/*.a"),
    *("share/info", "share/man", "share/python_compiler_compat"),
    "CACHEDIR.TAG",  # Backup tools skip a directory that contains it.
    "lib/libpython*",  # The executable is linked statically.
    "**/__pycache__",  # The installer compiles bytecode that matches the installed files' mtimes.
)


async def _install_packages(prefix: Path, cache_directory: Path) -> list[rattler.RepoDataRecord]:
    platform = rattler.Subdir(f"linux-{MACHINE}")
    system_versions = {
        "__glibc": ".".join(map(str, GLIBC_VERSION)),
        "__linux": "6.1",
        "__unix": "0",
    }
    solution = await rattler.solve(
        ["conda-forge"],
        # The build string excludes the free-threaded ABI.
        [f"python =={PYTHON_VERSION} *_cp{PYTHON_MINOR_VERSION.replace('.', '')}"],
        platforms=[platform, "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), BuildString("0")
            )
            for name, version in system_versions.items()
        ],
    )
    records = [record for record in solution if record.name.normalized not in _EXCLUDED_PACKAGES]
    await rattler.install(
        records,
        prefix,
        cache_dir=cache_directory,
        platform=platform,
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=_RUNTIME_PREFIX,
    )
    return records


def build_interpreter(prefix: Path, cache_directory: Path) -> None:
    """Install CPython in `prefix`, with each package's licence under `prefix/licenses`."""
    try:
        records = asyncio.run(_install_packages(prefix, cache_directory))
    except (GatewayError, InstallerError, SolverError) as error:
        sys.exit(f"{error}\nmake_bundle: cannot get Python {PYTHON_VERSION} from conda-forge.")
    for record in records:
        package = f"{record.name.normalized}-{record.version}-{record.build}"
        license_directory = cache_directory / package / "info/licenses"
        if not license_directory.is_dir():
            sys.exit(f"make_bundle: {package} has no licence file, so it cannot be redistributed.")
        shutil.copytree(license_directory, prefix / "licenses" / package)
    for pattern in _EXCLUDED_PATHS:
        for path in list(prefix.glob(pattern)):
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            else:
                path.unlink()
