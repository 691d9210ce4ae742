"""Each format's code, by name. `table.toml` lists them, and each is imported on first use."""

from functools import cache
from importlib import import_module

from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT, FORMATS, READ_ONLY
from chatcodec.errors import FormatError
from chatcodec.formats.interface import Format
from chatcodec.vocabulary import STORED


@cache
def format_named(name: str) -> Format:
    """The named format. The stored format has no `Format`: the backends read and write it."""
    if name not in DECLARATIONS:
        raise _unknown(name)
    module = import_module(f"chatcodec.formats.{DECLARATIONS[name].folder.replace('/', '.')}")
    found: Format = module.FORMAT
    return found


def writer_named(name: str) -> Format:
    if name in READ_ONLY:
        error = FormatError(f"the {name} format is only read, and cannot be written")
        raise error._advise(f"write another, such as {STORED} or {DEFAULT_FORMAT}")
    return format_named(name)


def check_format(name: str) -> None:
    """Raise unless a reader can be asked for this format."""
    if name not in ("auto", STORED):
        format_named(name)


def _unknown(name: object) -> FormatError:
    from difflib import get_close_matches  # Slow to import, and needed only for this error.

    similar = get_close_matches(str(name).lower(), FORMATS, cutoff=0.5)
    advice = f"did you mean {' or '.join(similar)}?" if similar else "docs/formats.md lists them"
    return FormatError(f"expected the name of a format, found {name!r}")._advise(advice)
