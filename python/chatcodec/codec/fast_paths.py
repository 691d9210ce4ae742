"""The public `loads` and `dumps`, wrapped in the backend's fast paths for the plainest calls."""

from collections.abc import Callable
from typing import Any

from chatcodec._backend import backend
from chatcodec.codec.dumps import dumps as _dumps
from chatcodec.codec.loads import loads as _loads
from chatcodec.history import MessageList


def _built_in_doc(function: Callable[..., Any]) -> str:
    """A built-in function carries its signature at the head of its docstring."""
    first = function.__code__.co_varnames[0]
    defaults = function.__kwdefaults__ or {}
    options = ", ".join(f"{key}={value!r}" for key, value in defaults.items())
    return f"{function.__name__}({first}, *, {options})\n--\n\n{function.__doc__ or ''}"


loads, dumps = backend.with_fast_paths(
    (_loads, _built_in_doc(_loads)),
    (_dumps, _built_in_doc(_dumps)),
    MessageList,
)
