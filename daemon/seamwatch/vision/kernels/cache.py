"""Numba's cache, made to survive a power cut and a full disk.

Numba trusts its files, and runs whatever machine code a half-written one holds. Here each file
ends with its own digest, which pickle never reads, and one that fails it is compiled again.
"""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

_DIGEST_BYTES = hashlib.sha256().digest_size


def _is_whole(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-_DIGEST_BYTES]).digest() == content[-_DIGEST_BYTES:]


class _SealedFiles(IndexDataCacheFile):  # type: ignore[misc]
    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    def _save_index(self, overloads: Any) -> None:
        # A new entry must not name the code left from a lost index, should its own write fail.
        for name in set(overloads.values()) - set(self._load_index().values()):
            Path(self._data_path(name)).unlink(missing_ok=True)
        super()._save_index(overloads)

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        draft = io.BytesIO()
        yield draft
        with super()._open_for_write(path) as stream:
            stream.write(draft.getvalue() + hashlib.sha256(draft.getvalue()).digest())


class SealedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _SealedFiles(self._cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
