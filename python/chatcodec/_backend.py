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
# Its `module` is the backend that this thread has switched to. A subclass with defaults would be
# simpler, but free-threaded CPython takes a global lock for each use of one, and can hang at exit.
_switched = _local()


class _Chosen:
    """Has the chosen backend's names as attributes."""


class _Switchable(_Chosen):
    """The slower class that `current_backend` gets when a thread first switches."""

    def __getattribute__(self, name: str) -> object:
        module = vars(_switched).get("module")
        return getattr(module, name) if module else super().__getattribute__(name)


if TYPE_CHECKING:
    from chatcodec import _native as backend
    from chatcodec import _native as current_backend
else:
    backend = import_module(_NATIVE if BACKEND == "rust" else "chatcodec._pure")
    current_backend = _Chosen()
    vars(current_backend).update({name: getattr(backend, name) for name in backend.__all__})


def is_switched() -> bool:
    """Whether this thread's current backend is not the chosen one."""
    return vars(_switched).get("module") is not None


def call_on(
    module: ModuleType, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
) -> _T:
    """Call `function` with `module` as this thread's current backend."""
    before = vars(_switched).get("module")
    if module is not backend and not issubclass(type(current_backend), _Switchable):
        object.__setattr__(current_backend, "__class__", _Switchable)
    _switched.module = None if module is backend else module
    try:
        return function(*args, **kwargs)
    finally:
        _switched.module = before


__all__ = ["BACKEND", "backend", "call_on", "current_backend", "is_switched"]
