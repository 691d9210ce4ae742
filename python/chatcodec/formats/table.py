"""The formats by name. Each is imported when it is first used."""

from functools import cache
from importlib import import_module

from chatcodec.errors import FormatError
from chatcodec.formats.interface import Format
from chatcodec.vocabulary import (
    FORMATS,
    FRAMEWORKS,
    LOGS,
    PROVIDERS,
    READ_ONLY,
    RECOGNISED,
    STORED,
    WRITTEN,
)

_FOLDERS = (
    dict.fromkeys(PROVIDERS, "providers")
    | dict.fromkeys(FRAMEWORKS, "frameworks")
    | dict.fromkeys(LOGS, "logs")
)


@cache
def format_named(name: str) -> Format:
    """Any format but the stored one, which the twins read and write."""
    if name not in _FOLDERS:
        raise FormatError(f"expected one of the formats {', '.join(FORMATS)}, found {name!r}")
    module = import_module(f"chatcodec.formats.{_FOLDERS[name]}.{name.replace('-', '_')}")
    found: Format = module.FORMAT
    return found


def writer_named(name: str) -> Format:
    if name in READ_ONLY:
        error = FormatError(f"the {name} format is only read, and cannot be written")
        raise error._advise(f"write one of {', '.join(WRITTEN)}")
    return format_named(name)


def check_format(name: str) -> None:
    """Raise unless a reader can be asked for this format."""
    if name not in ("auto", STORED):
        format_named(name)


@cache
def foreign_formats() -> tuple[Format, ...]:
    """Those that are scored. The others are recognised without being imported."""
    return tuple(format_named(name) for name in _FOLDERS if name not in RECOGNISED)
