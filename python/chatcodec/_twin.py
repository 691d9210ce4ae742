"""Chooses the twin that the package runs on: Rust, unless told otherwise or absent."""

import os
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Literal

_NATIVE = "chatcodec._native"


def _choose() -> Literal["rust", "python"]:
    wanted = os.environ.get("CHATCODEC_BACKEND", "").lower()
    if wanted == "python":
        return "python"
    if wanted not in ("", "rust"):
        raise ImportError(f"CHATCODEC_BACKEND must be 'rust' or 'python', not {wanted!r}")
    try:
        import_module(_NATIVE)
    except ModuleNotFoundError as error:
        # A broken extension must not pass for a missing one.
        if error.name != _NATIVE or wanted == "rust":
            raise
        warnings.warn(
            "chatcodec's Rust extension is not built; using the much slower Python backend",
            RuntimeWarning,
            stacklevel=2,
        )
        return "python"
    return "rust"


BACKEND = _choose()

if TYPE_CHECKING:
    from chatcodec import _native as twin
else:
    twin = import_module(_NATIVE if BACKEND == "rust" else "chatcodec._pure")

__all__ = ["BACKEND", "twin"]
