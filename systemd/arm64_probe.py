"""Test the installed interpreter and run the kernel. `check_on_arm64.py` runs this in its root."""

import ctypes
import gc
import importlib
import platform
import ssl
import sys
import zoneinfo
from pathlib import Path

import cv2
import numba
import numpy as np

import seamwatch


def check_interpreter() -> None:
    prefix = Path(sys.base_prefix).resolve()
    assert prefix == Path("/opt/seamwatch/current/python").resolve(), prefix
    assert not any(path.endswith("dist-packages") for path in sys.path), sys.path
    modules = [path.name.partition(".")[0] for path in prefix.glob("lib/*/lib-dynload/*.so")]
    assert "_ssl" in modules, modules
    for name in modules:
        importlib.import_module(name)
    assert ssl.create_default_context().cert_store_stats()["x509_ca"] > 0
    assert Path(zoneinfo.TZPATH[0], "Asia/Shanghai").is_file(), zoneinfo.TZPATH
    assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda value: value + 1)(1) == 2
    mapped_files = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    print(
        "System libraries:",
        *sorted(Path(name).name for name in mapped_files if name.startswith("/usr/lib/")),
    )


def run_kernel() -> None:
    inputs = np.load("/trial/inputs.npz")
    np.save("/trial/codes.npy", seamwatch.pooled_codes(inputs["tiles"], inputs["dictionaries"], 7))
    with Path("/trial/kernels.s").open("w") as listing:
        for kernel in gc.get_objects():
            is_kernel = type(kernel) is numba.core.registry.CPUDispatcher
            if is_kernel and kernel.py_func.__module__.startswith("seamwatch"):
                listing.writelines(kernel.inspect_asm().values())


if __name__ == "__main__":
    print(
        f"{platform.machine()}, glibc {platform.libc_ver()[1]}, Python {platform.python_version()},"
        f" numpy {np.__version__}, OpenCV {cv2.__version__}, Numba {numba.__version__}"
    )
    check_interpreter()
    run_kernel()
