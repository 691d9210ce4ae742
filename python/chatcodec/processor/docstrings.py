"""Splits a docstring in the Google, NumPy or Sphinx style into a summary and parameter notes."""

import inspect
import re
from collections.abc import Collection
from typing import NamedTuple

_PARAMETER_TITLES = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments"
_OTHER_TITLES = "Returns|Return|Yields|Raises|Examples|Example|Notes|Note|Warning|See Also"
_TITLE = re.compile(rf"(?:(?P<parameters>{_PARAMETER_TITLES})|{_OTHER_TITLES}):?", re.IGNORECASE)
_UNDERLINE = re.compile(r"-{3,}")
_GOOGLE_ENTRY = re.compile(r"[-*\s]*(?P<names>\w+)\s*(?:\(.*?\))?\s*:(?P<text>.*)")
_NUMPY_ENTRY = re.compile(r"\**(?P<names>\w+(?:,\s*\w+)*)\s*(?::.*)?(?P<text>)")
_SPHINX_ENTRY = re.compile(r":(?:param|arg|keyword)\s+(?:[^:]*\s)?(?P<names>\w+):(?P<text>.*)")
_SPHINX_TYPE = re.compile(r":type\s.*")


class Docstring(NamedTuple):
    description: str
    parameters: dict[str, str]


def read_docstring(text: str | None, names: Collection[str]) -> Docstring:
    """What is said of the parameters in `names`. All the rest is the description."""
    lines = inspect.cleandoc(text or "").splitlines()
    description: list[str] = []
    notes: dict[str, list[str]] = {}
    entry_pattern: re.Pattern[str] | None = None
    note: list[str] | None = None
    entry_indent = title_indent = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        words = line.strip()
        indent = len(line) - len(line.lstrip())
        if note is not None and (not words or indent > entry_indent):
            note.append(words)
        elif title := _TITLE.fullmatch(words):
            note = entry_pattern = None
            title_indent = indent
            if title["parameters"]:
                is_numpy = _UNDERLINE.fullmatch(following.strip())
                entry_pattern = _NUMPY_ENTRY if is_numpy else _GOOGLE_ENTRY
            else:
                description.append(line)
        elif entry_pattern and (not words or _UNDERLINE.fullmatch(words)):
            continue
        elif _SPHINX_TYPE.fullmatch(words):
            note, entry_indent = [], indent
        elif (entry := _entry(words, entry_pattern)) and (
            entry.re is not _GOOGLE_ENTRY or indent > title_indent or entry["names"] in names
        ):
            note, entry_indent = [entry["text"].strip()], indent
            notes.update(dict.fromkeys(re.findall(r"\w+", entry["names"]), note))
        else:
            note = entry_pattern = None
            description.append(line)
    joined = {name: " ".join(filter(None, note)) for name, note in notes.items() if name in names}
    return Docstring("\n".join(description).strip(), {k: v for k, v in joined.items() if v})


def _entry(words: str, pattern: re.Pattern[str] | None) -> re.Match[str] | None:
    return _SPHINX_ENTRY.fullmatch(words) or (pattern.fullmatch(words) if pattern else None)
