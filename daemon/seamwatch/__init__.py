"""seamwatch tells coal from rock at a longwall face."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seamwatch.vision.sparse.pooling import pooled_codes

__all__ = ["pooled_codes"]


def __getattr__(name: str) -> Any:
    # Numba takes most of a second to import, and `--help` and `status` must not wait for it.
    if name == "pooled_codes":
        from seamwatch.vision.sparse.pooling import pooled_codes

        return pooled_codes
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
