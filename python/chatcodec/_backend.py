"""Chooses the backend: Rust, unless `CHATCODEC_BACKEND` says otherwise or it is not built.

Shared code calls `current_backend`. That is the chosen backend, except during a call of
`chatcodec.reference`, which switches its thread to the Python backend.
"""

import os
import warnings
from _thread import _local
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Literal, ParamSpec, TypeVar

_NATIVE = "chatcodec._native"
_P = ParamSpec("_P")
_T = TypeVar("_T")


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
            "chatcodec's Rust extension is not built, or this is not the main interpreter; "
            "using the much slower Python backend",
            RuntimeWarning,
            stacklevel=2,
        )
        return "python"
    return "rust"


BACKEND = _choose()

if TYPE_CHECKING:
    from chatcodec import _native as backend
    from chatcodec import _native as current_backend
else:
    backend = import_module(_NATIVE if BACKEND == "rust" else "chatcodec._pure")
    # A `threading.local`: class attributes are the defaults, and each thread can override them.
    _names = {name: staticmethod(getattr(backend, name)) for name in backend.__all__}
    current_backend = type("CurrentBackend", (_local,), _names)()


def call_on(
    module: ModuleType, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
) -> _T:
    """Call `function` with `module` as this thread's current backend."""
    covering = vars(current_backend)
    before = covering.copy()
    covering |= {name: getattr(module, name) for name in module.__all__}
    try:
        return function(*args, **kwargs)
    finally:
        covering.clear()
        covering |= before


__all__ = ["BACKEND", "backend", "call_on", "current_backend"]
