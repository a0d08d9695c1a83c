"""How every Numba kernel is compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from seamwatch.vision.kernels.cache import SealedCache

# Sums may be fused and reordered, but NaN and infinity keep their meaning. Kernels are serial
# and release the GIL, because Numba's own thread pool aborts when two threads enter it.
_POLICY = {
    "fastmath": {"arcp", "contract", "nsz", "reassoc"},
    "error_model": "numpy",
    "nogil": True,
}

# The only files whose code or constants other files compile in. Numba would miss a change in them.
_CALLED_ACROSS_FILES = (
    "kernels/jit.py",
    "kernels/simd.py",
    "sparse/omp.py",
    "contacts/sums.py",
    "contacts/profiles.py",
)


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None if nothing is writable."""
    here = Path(__file__).parent.parent
    sources = b"".join((here / name).read_bytes() for name in _CALLED_ACROSS_FILES)
    home = os.environ.get("HOME")
    places = [os.environ.get("NUMBA_CACHE_DIR"), f"{here}/__pycache__", home and f"{home}/.cache"]
    for place in filter(None, places):
        folder = Path(place, f"seamwatch-{hashlib.sha256(sources).hexdigest()[:12]}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    return None


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    compiled = numba.njit(**_POLICY)(function)
    if folder := cache_folder():
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = SealedCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return cast(F, compiled)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a part of a kernel. It may not allocate, and so counts no references."""
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(**options, **_POLICY)(function))
