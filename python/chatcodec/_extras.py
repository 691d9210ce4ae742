"""Imports of optional packages, with an error that names the extra to install."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        # A package that is there but broken keeps its own error.
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotFoundError(
            f"this needs the {module} package, from the '{extra}' extra: "
            f"pip install 'chatcodec[{extra}]'",
            name=error.name,
        ) from None
